//! What operators, conversions and constructors do to scalars.
//!
//! The checker evaluates constants with this code and the lowering emits instructions with it, so
//! the two cannot disagree on a bit. A vector or matrix is a flat list, matrices by column.

mod bytes;
mod construct;
mod derived;
mod offset;
mod operator;
pub mod wide;

use shadelane_ir::interface::ScalarKind;
use shadelane_ir::{Builder, Op, Precision, Value};
use smallvec::SmallVec;

use crate::types::{Basic, Type, Types};

pub use bytes::{SubWord, from_bits, normalize, reinterpret};
pub use construct::{construct, convert};
pub use derived::Derived;
pub(crate) use derived::lane_mask;
pub use offset::Offset;
pub use operator::{binary, compare_each, comparison, equal, unary};

/// The words of one value, in order.
pub type Scalars = SmallVec<[Value; 4]>;

/// A scalar, vector or matrix.
#[derive(Clone, Debug)]
pub struct Operand {
    pub ty: Basic,
    pub values: Scalars,
}

impl Operand {
    pub fn constant(ty: Basic, words: &[u32]) -> Self {
        let values = words.iter().copied().map(Value).collect();
        Self { ty, values }
    }

    pub fn kind(&self) -> ScalarKind {
        self.ty.scalar.kind()
    }

    pub fn columns(&self) -> usize {
        self.ty.columns.into()
    }

    pub fn rows(&self) -> usize {
        self.ty.rows.into()
    }

    /// A component. A scalar stands for every component.
    pub fn at(&self, index: usize) -> Value {
        self.values[index.min(self.values.len() - 1)]
    }

    /// A component as two words. One of 32 bits has its word twice.
    pub fn wide_at(&self, index: usize) -> wide::Wide {
        let each = self.ty.scalar.words() as usize;
        let first = index.min(self.ty.count() as usize - 1) * each;
        [self.values[first], self.values[first + each - 1]]
    }

    pub fn element(&self, column: usize, row: usize) -> Value {
        self.values[column * self.rows() + row]
    }
}

/// Applies ops, now or at run time.
pub enum Math<'a> {
    /// Each [`Value`] holds the bits themselves.
    Constants,
    Emit(&'a mut Builder),
}

impl Math<'_> {
    pub fn word(&mut self, bits: u32) -> Value {
        match self {
            Math::Constants => Value(bits),
            Math::Emit(builder) => builder.word(bits),
        }
    }

    /// The bits of a value, if it is a constant.
    pub fn known(&self, value: Value) -> Option<u32> {
        match self {
            Math::Constants => Some(value.0),
            Math::Emit(builder) => builder.function().constant(value),
        }
    }

    pub fn float(&mut self, value: f32) -> Value {
        self.word(value.to_bits())
    }

    pub fn op(&mut self, op: Op, args: &[Value]) -> Value {
        match self {
            Math::Constants => {
                let args = std::array::from_fn(|i| args.get(i).map_or(0, |arg| arg.0));
                // Only a derivative has no evaluator, and that of a constant is zero.
                Value(op.evaluate(args).unwrap_or(0))
            }
            Math::Emit(builder) => builder.op(op, args),
        }
    }

    /// An op that reads `Inst::imm`, and that no constant has.
    pub fn op_with(&mut self, op: Op, imm: u32, args: &[Value]) -> Value {
        match self {
            Math::Constants => unreachable!("{op:?} has no constant value"),
            Math::Emit(builder) => builder.op_with(op, imm, args),
        }
    }

    pub fn with_word(&mut self, op: Op, a: Value, b: u32) -> Value {
        let b = self.word(b);
        self.op(op, &[a, b])
    }

    pub fn with_float(&mut self, op: Op, a: Value, b: f32) -> Value {
        self.with_word(op, a, b.to_bits())
    }

    pub fn mul(&mut self, a: Value, b: Value) -> Value {
        self.op(Op::FMul, &[a, b])
    }

    pub fn sub(&mut self, a: Value, b: Value) -> Value {
        self.op(Op::FSub, &[a, b])
    }

    pub fn neg(&mut self, a: Value) -> Value {
        self.op(Op::FNeg, &[a])
    }

    pub fn fma(&mut self, a: Value, b: Value, c: Value) -> Value {
        self.op(Op::Fma, &[a, b, c])
    }

    /// `c - a * b`, rounded once.
    pub fn subtract_product(&mut self, c: Value, a: Value, b: Value) -> Value {
        let negated = self.neg(a);
        self.fma(negated, b, c)
    }

    /// A product that is rounded whatever uses it.
    pub fn unfused_product(&mut self, a: Value, b: Value) -> Value {
        let Math::Emit(builder) = self else {
            return self.mul(a, b);
        };
        let mut product = builder.inst(Op::FMul, 0, &[a, b]);
        product.precision = Precision::Precise;
        builder.push(product)
    }

    pub fn reciprocal(&mut self, a: Value) -> Value {
        let one = self.float(1.0);
        self.op(Op::FDiv, &[one, a])
    }

    pub fn select(&mut self, condition: Value, a: Value, b: Value) -> Value {
        self.op(Op::Select, &[condition, a, b])
    }

    pub fn select_words(&mut self, condition: Value, a: u32, b: u32) -> Value {
        let (a, b) = (self.word(a), self.word(b));
        self.select(condition, a, b)
    }

    pub fn clamp(&mut self, a: Value, low: f32, high: f32) -> Value {
        let raised = self.with_float(Op::FMax, a, low);
        self.with_float(Op::FMin, raised, high)
    }

    /// Combines `values`, of which there is at least one, from the left.
    pub fn reduce(&mut self, op: Op, values: &[Value]) -> Value {
        let rest = values[1..].iter();
        rest.fold(values[0], |sum, &value| self.op(op, &[sum, value]))
    }

    /// The sum of `len` products, of which there is at least one.
    pub fn sum_of_products(&mut self, len: usize, pair: impl Fn(usize) -> [Value; 2]) -> Value {
        let [a, b] = pair(0);
        let first = self.mul(a, b);
        (1..len).fold(first, |sum, index| {
            let [a, b] = pair(index);
            self.fma(a, b, sum)
        })
    }

    pub fn dot(&mut self, a: &[Value], b: &[Value]) -> Value {
        self.sum_of_products(a.len(), |index| [a[index], b[index]])
    }
}

/// Picks the form of an op for floats, signed or unsigned integers.
pub(crate) fn by_kind(kind: ScalarKind, [float, signed, unsigned]: [Op; 3]) -> Op {
    match kind {
        ScalarKind::Float => float,
        ScalarKind::Int => signed,
        ScalarKind::Uint | ScalarKind::Bool => unsigned,
    }
}

/// The kind of each scalar of a type, in order. An opaque value is an unsigned handle.
pub(crate) fn kinds(types: &Types, ty: Type) -> SmallVec<[ScalarKind; 16]> {
    match ty {
        Type::Basic(basic) => SmallVec::from_elem(basic.scalar.kind(), basic.words() as usize),
        Type::Array(id) => {
            let element = kinds(types, types[id].element);
            let count = types.scalars(ty) as usize;
            element.iter().copied().cycle().take(count).collect()
        }
        Type::Struct(id) => {
            let members = types[id].members.iter();
            members.flat_map(|member| kinds(types, member.ty)).collect()
        }
        _ => SmallVec::from_elem(ScalarKind::Uint, types.scalars(ty) as usize),
    }
}
