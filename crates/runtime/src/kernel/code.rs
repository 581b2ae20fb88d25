//! A builder whose calls nest, so that generated code reads as expressions.

use std::cell::{RefCell, RefMut};

use shadelane_ir::float_mode::with_default_float_mode;
use shadelane_ir::{Builder, Callee, Function, FunctionId, MemoryId, Op, SELDOM, Type, Value};

/// A value, or a number that becomes a constant.
pub trait Operand: Copy {
    fn value(self, code: &Code) -> Value;
}

impl Operand for Value {
    fn value(self, _: &Code) -> Value {
        self
    }
}

impl Operand for u32 {
    fn value(self, code: &Code) -> Value {
        code.builder().word(self)
    }
}

impl Operand for f32 {
    fn value(self, code: &Code) -> Value {
        code.builder().float(self)
    }
}

/// One function being written.
pub struct Code(RefCell<Builder>);

macro_rules! ops {
    ($($name:ident $op:ident ($($arg:ident),*);)*) => {$(
        pub fn $name(&self, $($arg: impl Operand),*) -> Value {
            self.op(Op::$op, &[$($arg.value(self)),*])
        }
    )*};
}

impl Code {
    ops! {
        select Select(condition, a, b);
        both BAnd(a, b);
        not BNot(a);
        any_nearby AnyNearby(a);
        fadd FAdd(a, b);
        fsub FSub(a, b);
        fmul FMul(a, b);
        fdiv FDiv(a, b);
        fma Fma(a, b, c);
        fneg FNeg(a);
        fabs FAbs(a);
        fmin FMin(a, b);
        fmax FMax(a, b);
        floor Floor(a);
        ceil Ceil(a);
        feq FEq(a, b);
        fne FNe(a, b);
        flt FLt(a, b);
        fle FLe(a, b);
        iadd IAdd(a, b);
        isub ISub(a, b);
        imul IMul(a, b);
        umax UMax(a, b);
        and And(a, b);
        or Or(a, b);
        shl Shl(a, count);
        sshr SShr(a, count);
        ushr UShr(a, count);
        umin UMin(a, b);
        ieq IEq(a, b);
        ult ULt(a, b);
        float_of SToF(a);
        int_of FToSInRange(a);
    }

    pub fn new(name: impl Into<String>) -> Self {
        Self(RefCell::new(Builder::new(name)))
    }

    pub fn builder(&self) -> RefMut<'_, Builder> {
        self.0.borrow_mut()
    }

    pub fn finish(self, results: &[Value]) -> Function {
        self.0.into_inner().finish(results)
    }

    /// The bits of values that follow from constants alone.
    pub fn evaluate(&self, values: &[Value]) -> Vec<u32> {
        let bits = with_default_float_mode(|| self.builder().function().evaluate(values));
        bits.expect("the code is pure")
    }

    pub fn op(&self, op: Op, args: &[Value]) -> Value {
        self.builder().op(op, args)
    }

    pub fn constant(&self, number: impl Operand) -> Value {
        number.value(self)
    }

    pub fn param(&self) -> Value {
        self.builder().param(Type::Word)
    }

    pub fn params(&self, count: usize) -> Vec<Value> {
        (0..count).map(|_| self.param()).collect()
    }

    /// As [`Code::any_nearby`], for what is seldom true.
    pub fn seldom_nearby(&self, condition: Value) -> Value {
        self.builder().op_with(Op::AnyNearby, SELDOM, &[condition])
    }

    /// NaN gives `low`.
    pub fn clamp(&self, a: Value, low: impl Operand, high: impl Operand) -> Value {
        self.fmin(self.fmax(a, low), high)
    }

    /// `a + offset`, with no instruction for an offset of 0.
    pub fn offset(&self, a: Value, offset: u32) -> Value {
        if offset == 0 { a } else { self.iadd(a, offset) }
    }

    /// `a * factor`, with no instruction for a factor of 1.
    pub fn scaled(&self, a: Value, factor: u32) -> Value {
        match factor {
            1 => a,
            _ if factor.is_power_of_two() => self.shl(a, factor.ilog2()),
            _ => self.imul(a, factor),
        }
    }

    /// Each of `a`, moved towards its match in `b` by `weight`.
    pub fn mix(&self, a: &[Value], b: &[Value], weight: Value) -> Vec<Value> {
        let mix = |(&a, &b)| self.fma(self.fsub(b, a), weight, a);
        a.iter().zip(b).map(mix).collect()
    }

    pub fn load(&self, memory: MemoryId, index: impl Operand) -> Value {
        let index = index.value(self);
        self.builder().load(Type::Word, memory, index)
    }

    pub fn length(&self, memory: MemoryId) -> Value {
        self.builder().op_with(Op::Length, memory.0, &[])
    }

    pub fn store(&self, memory: MemoryId, index: Value, value: Value) {
        self.builder().store(memory, index, value);
    }

    /// Calls a function that gives `results` words.
    pub fn call(&self, function: FunctionId, args: &[Value], results: usize) -> Vec<Value> {
        let types = vec![Type::Word; results];
        self.builder()
            .call(Callee::Function(function), args, &types)
    }

    pub fn choose(
        &self,
        condition: Value,
        then: impl FnOnce() -> Vec<Value>,
        otherwise: impl FnOnce() -> Vec<Value>,
    ) -> Vec<Value> {
        self.builder().begin_if(condition);
        let yielded = then();
        self.builder().begin_else(&yielded);
        let yielded = otherwise();
        self.builder().end_if(&yielded)
    }

    pub fn when(&self, condition: Value, then: impl FnOnce()) {
        self.builder().begin_if(condition);
        then();
        self.builder().end_if(&[]);
    }
}
