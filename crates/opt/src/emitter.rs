//! A builder that simplifies as it goes.
//!
//! Each pure op is folded, then shared with an equal one that is in scope, and otherwise placed
//! outside every loop that does not change its operands. That is constant folding, value numbering
//! and code motion in one step, with no analysis to keep up to date.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;
use shadelane_ir::{
    Builder, Callee, Function, Inst, Label, Memory, MemoryId, Op, Precision, Span, Table, Type,
    Value, math,
};

use crate::Axes;
use crate::bounds::upper_bound;

/// What is known of a value.
#[derive(Clone, Copy)]
struct Facts {
    /// The scope that defines it, and how deep that is.
    scope: u32,
    depth: u32,
    /// Its largest value as an unsigned integer.
    bound: u32,
    axes: Axes,
}

struct Scope {
    id: u32,
    is_loop: bool,
    label: Option<Label>,
    /// For each result, the value that every way out so far has given, if they agree.
    agreed: Option<Vec<Option<Value>>>,
}

/// An op, its precision and its immediate; and its operands.
type Key = (u64, u128);

/// Builds a function like [`Builder`], but simplified.
pub struct Emitter<'a> {
    builder: Builder,
    memories: &'a Table<MemoryId, Memory>,
    hoists: bool,
    facts: Table<Value, Facts>,
    scopes: Vec<Scope>,
    scope_count: u32,
    numbered: FxHashMap<Key, Value>,
}

impl<'a> Emitter<'a> {
    /// `size` is about how many instructions will come. `hoists` turns code motion on.
    pub fn new(
        name: &str,
        memories: &'a Table<MemoryId, Memory>,
        size: usize,
        hoists: bool,
    ) -> Self {
        let mut emitter = Self {
            builder: Builder::new(name),
            memories,
            hoists,
            facts: Table::default(),
            scopes: Vec::new(),
            scope_count: 0,
            numbered: FxHashMap::with_capacity_and_hasher(size, Default::default()),
        };
        emitter.builder.reserve(size);
        emitter.facts.reserve(size);
        emitter.open(None, false);
        emitter
    }

    pub fn finish(self, results: &[Value]) -> Function {
        self.builder.finish(results)
    }

    /// The instructions so far.
    #[inline]
    pub fn function(&self) -> &Function {
        self.builder.function()
    }

    pub fn memories(&self) -> &'a Table<MemoryId, Memory> {
        self.memories
    }

    /// The span and precision of what [`Emitter::op`] makes.
    pub fn origin(&self) -> (Span, Precision) {
        (self.builder.span, self.builder.precision)
    }

    /// Sets the span and precision of what [`Emitter::op`] makes.
    #[inline]
    pub fn set_origin(&mut self, span: Span, precision: Precision) {
        (self.builder.span, self.builder.precision) = (span, precision);
    }

    #[inline]
    pub fn definition(&self, value: Value) -> &Inst {
        &self.function().insts[value]
    }

    /// The bits of `value`, if it is a constant.
    #[inline]
    pub fn known(&self, value: Value) -> Option<u32> {
        self.function().constant(value)
    }

    /// The largest that `value` can be as an unsigned integer.
    #[inline]
    pub fn bound(&self, value: Value) -> u32 {
        self.facts[value].bound
    }

    pub(crate) fn axes(&self, value: Value) -> Axes {
        self.facts[value].axes
    }

    pub(crate) fn set_axes(&mut self, value: Value, axes: Axes) {
        self.facts[value].axes = axes;
    }

    /// Records that `value` is never above `bound`, in any invocation or lane.
    pub fn assume_at_most(&mut self, value: Value, bound: u32) -> Value {
        if bound == 0 {
            return self.word(0);
        }
        self.facts[value].bound = self.bound(value).min(bound);
        value
    }

    #[inline]
    pub fn is_reachable(&self) -> bool {
        self.builder.is_reachable()
    }

    pub fn types(&self, values: &[Value]) -> Vec<Type> {
        self.builder.types(values)
    }

    pub fn param(&mut self, ty: Type) -> Value {
        let value = self.builder.param(ty);
        self.adopt(0);
        value
    }

    pub fn constant(&mut self, ty: Type, bits: u32) -> Value {
        let value = self.builder.constant(ty, bits);
        self.adopt(0);
        value
    }

    pub fn word(&mut self, bits: u32) -> Value {
        self.constant(Type::Word, bits)
    }

    pub fn float(&mut self, value: f32) -> Value {
        self.word(value.to_bits())
    }

    pub fn bool(&mut self, value: bool) -> Value {
        self.constant(Type::Bool, if value { shadelane_ir::TRUE } else { 0 })
    }

    /// A zero of each type, for results that nothing will read.
    pub fn zeros(&mut self, types: &[Type]) -> Vec<Value> {
        types.iter().map(|&ty| self.constant(ty, 0)).collect()
    }

    pub fn op(&mut self, op: Op, args: &[Value]) -> Value {
        self.op_with(op, 0, args)
    }

    /// An op that reads `Inst::imm`.
    pub fn op_with(&mut self, op: Op, imm: u32, args: &[Value]) -> Value {
        self.emit(self.builder.inst(op, imm, args))
    }

    /// An op whose second operand is a constant word.
    pub fn op_constant(&mut self, op: Op, a: Value, b: u32) -> Value {
        let b = self.word(b);
        self.op(op, &[a, b])
    }

    /// Adds an instruction, or gives a value that is the same.
    pub fn emit(&mut self, mut inst: Inst) -> Value {
        self.set_origin(inst.span, inst.precision);
        if !self.is_movable(&inst) {
            return self.place(self.builder.depth(), inst);
        }
        if inst.op.commutes() {
            let [a, b, ..] = inst.operands;
            if (self.known(a).is_some(), a) > (self.known(b).is_some(), b) {
                inst.operands.swap(0, 1);
            }
        }
        if let Some(value) = self.fold(&inst) {
            return value;
        }
        let head = u64::from(inst.imm) << 32 | (inst.precision as u64) << 8 | inst.op as u64;
        let operands = (inst.operands.iter()).fold(0, |key, arg| key << 32 | u128::from(arg.0));
        let next = Value::from(self.facts.len());
        match self.numbered.entry((head, operands)) {
            Entry::Occupied(entry) if is_visible(self.facts[*entry.get()], &self.scopes) => {
                return *entry.get();
            }
            entry => entry.insert_entry(next),
        };
        self.place(self.invariant_depth(&inst), inst)
    }

    /// [`Inst::is_movable`], with this function's memories.
    #[inline]
    pub fn is_movable(&self, inst: &Inst) -> bool {
        inst.is_movable(self.memories)
    }

    /// The depth just outside the loops that change none of the operands.
    fn invariant_depth(&self, inst: &Inst) -> usize {
        let here = self.builder.depth();
        if !self.hoists {
            return here;
        }
        let depths = inst.args().iter().map(|&arg| self.facts[arg].depth);
        let ready = depths.max().unwrap_or(0) as usize;
        let outside_loop = (ready..here).find(|&depth| self.scopes[depth + 1].is_loop);
        outside_loop.unwrap_or(here)
    }

    /// Whether what depends on `value` alone would be placed outside some open loop.
    pub fn is_loop_invariant(&self, value: Value) -> bool {
        let inner = &self.scopes[self.facts[value].depth as usize + 1..];
        inner.iter().any(|scope| scope.is_loop)
    }

    fn place(&mut self, depth: usize, inst: Inst) -> Value {
        let bounds = inst.operands.map(|arg| self.facts[arg].bound);
        let axes = match self.is_movable(&inst) {
            true => Axes::of_operands(&inst, |arg| self.axes(arg)),
            false => Axes::BOTH,
        };
        self.facts.push(Facts {
            axes,
            scope: self.scopes[depth].id,
            depth: depth as u32,
            bound: upper_bound(&inst, bounds, self.known(inst.operands[1])),
        });
        self.builder.push_at(depth, inst)
    }

    /// Gives facts to the constants, parameters and results that the builder has just made.
    #[inline]
    fn adopt(&mut self, depth: usize) {
        for index in self.facts.len()..self.function().insts.len() {
            let known = self.known(Value::from(index));
            let depth = if known.is_some() { 0 } else { depth };
            self.facts.push(Facts {
                scope: self.scopes[depth].id,
                depth: depth as u32,
                bound: known.unwrap_or(u32::MAX),
                axes: if known.is_some() {
                    Axes::NEITHER
                } else {
                    Axes::BOTH
                },
            });
        }
    }

    pub fn call(&mut self, callee: Callee, args: &[Value], results: &[Type]) -> Vec<Value> {
        let results = self.builder.call(callee, args, results);
        self.adopt(self.builder.depth());
        results
    }

    pub fn begin_if(&mut self, condition: Value) {
        self.builder.begin_if(condition);
        self.open(None, false);
    }

    pub fn begin_else(&mut self, yielded: &[Value]) {
        self.agree(self.builder.depth(), yielded);
        self.builder.begin_else(yielded);
        self.scope_count += 1;
        self.scopes[self.builder.depth()].id = self.scope_count;
    }

    pub fn end_if(&mut self, yielded: &[Value]) -> Vec<Value> {
        self.agree(self.builder.depth(), yielded);
        let results = self.builder.end_if(yielded);
        self.close(results)
    }

    pub fn begin_block(&mut self) -> Label {
        let label = self.builder.begin_block();
        self.open(Some(label), false);
        label
    }

    pub fn end_block(&mut self, yielded: &[Value]) -> Vec<Value> {
        self.agree(self.builder.depth(), yielded);
        let results = self.builder.end_block(yielded);
        self.close(results)
    }

    pub fn begin_loop(&mut self, initial: &[Value]) -> (Label, Vec<Value>) {
        let (label, params) = self.builder.begin_loop(initial);
        self.open(Some(label), true);
        (label, params)
    }

    pub fn end_loop(&mut self, next: &[Value], results: &[Type]) -> Vec<Value> {
        let results = self.builder.end_loop(next, results);
        self.close(results)
    }

    pub fn break_to(&mut self, label: Label, results: &[Value]) {
        let depth = self
            .scopes
            .iter()
            .rposition(|scope| scope.label == Some(label));
        self.agree(depth.expect("the label is open"), results);
        self.builder.break_to(label, results);
    }

    pub fn break_if(&mut self, condition: Value, label: Label, results: &[Value]) {
        match self.known(condition) {
            Some(0) => {}
            Some(_) => self.break_to(label, results),
            None => {
                self.begin_if(condition);
                self.break_to(label, results);
                self.end_if(&[]);
            }
        }
    }

    pub fn unreachable(&mut self) {
        self.builder.unreachable();
    }

    fn open(&mut self, label: Option<Label>, is_loop: bool) {
        self.scope_count += 1;
        self.scopes.push(Scope {
            id: self.scope_count,
            is_loop,
            label,
            agreed: None,
        });
        self.adopt(self.builder.depth());
    }

    /// Notes one way out of the construct at `depth`.
    fn agree(&mut self, depth: usize, values: &[Value]) {
        if !self.is_reachable() {
            return;
        }
        let agreed = &mut self.scopes[depth].agreed;
        let agreed = agreed.get_or_insert_with(|| values.iter().copied().map(Some).collect());
        for (so_far, value) in agreed.iter_mut().zip(values) {
            so_far.take_if(|so_far| so_far != value);
        }
    }

    /// Ends a scope. A result that is always one outer value is that value.
    fn close(&mut self, mut results: Vec<Value>) -> Vec<Value> {
        let agreed = self.scopes.pop().and_then(|scope| scope.agreed);
        self.adopt(self.builder.depth());
        for (result, same) in results.iter_mut().zip(agreed.unwrap_or_default()) {
            let outer = same.filter(|&value| is_visible(self.facts[value], &self.scopes));
            *result = outer.unwrap_or(*result);
        }
        results
    }
}

#[inline]
fn is_visible(facts: Facts, scopes: &[Scope]) -> bool {
    let scope = scopes.get(facts.depth as usize);
    scope.is_some_and(|scope| scope.id == facts.scope)
}

impl math::Arithmetic for Emitter<'_> {
    type Value = Value;

    fn word(&mut self, bits: u32) -> Value {
        Emitter::word(self, bits)
    }

    fn op(&mut self, op: Op, args: &[Value]) -> Value {
        Emitter::op(self, op, args)
    }

    fn known(&self, value: Value) -> Option<u32> {
        Emitter::known(self, value)
    }
}
