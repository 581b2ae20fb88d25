//! An emitter that also knows the lane layout, and how widely each new value differs.

use std::ops::{Deref, DerefMut};

use shadelane_ir::{MemoryId, Op, Table, Value, math};
use shadelane_opt::{Divergence, Emitter};

use crate::Shape;
use crate::privatize::Privatized;
use crate::strided::PendingStores;

/// How much of the current step is within the job.
#[derive(Clone, Copy)]
pub(crate) struct Step {
    /// The lanes that are.
    pub whole: Value,
    /// Whether any lane is not. It is uniform.
    pub is_partial: Value,
}

pub(crate) struct Writer<'a> {
    emitter: Emitter<'a>,
    pub shape: Shape,
    divergences: Table<Value, Divergence>,
    pub lane: Value,
    /// The lane's place within its vector's tile.
    pub column: Value,
    pub row: Value,
    /// The vector's place in the step, or in the work group if that runs as a whole.
    pub vector: Value,
    /// The memory and row of the latest window.
    pub last_window: Option<(MemoryId, Value)>,
    pub step: Option<Step>,
    /// Whether the current code is seldom run, so that its size matters more than its speed.
    pub is_rare: bool,
    pub privatized: Vec<Privatized>,

    pub pending: Option<PendingStores>,
}

impl<'a> Writer<'a> {
    pub(crate) fn new(mut emitter: Emitter<'a>, shape: Shape) -> Self {
        let lane = emitter.op(Op::LaneIndex, &[]);
        let lane = emitter.assume_at_most(lane, shape.width - 1);
        let mut vector = emitter.op(Op::VectorIndex, &[]);
        if shape.gangs > 1 {
            let gang = emitter.op(Op::GangIndex, &[]);
            let first = emitter.op_constant(Op::IMul, gang, shape.vectors);
            vector = emitter.assume_at_most(vector, shape.vectors - 1);
            vector = emitter.op(Op::IAdd, &[first, vector]);
        }
        Self {
            column: emitter.op_constant(Op::URem, lane, shape.columns),
            row: emitter.op_constant(Op::UDiv, lane, shape.columns),
            vector: emitter.assume_at_most(vector, shape.group_vectors - 1),
            lane,
            emitter,
            shape,
            divergences: Table::default(),
            last_window: None,
            step: None,
            is_rare: false,
            privatized: Vec::new(),

            pending: None,
        }
    }

    pub(crate) fn into_emitter(self) -> Emitter<'a> {
        self.emitter
    }

    /// A construct's results and parameters vary until [`Writer::narrow`] says otherwise.
    pub(crate) fn divergence(&mut self, value: Value) -> Divergence {
        for index in self.divergences.len()..=value.index() {
            let inst = self.emitter.definition(Value::from(index));
            let divergence =
                Divergence::of(inst, self.emitter.memories(), |arg| self.divergences[arg]);
            self.divergences.push(divergence);
        }
        self.divergences[value]
    }

    /// Records that a new result or parameter differs no more widely than this.
    pub(crate) fn narrow(&mut self, value: Value, divergence: Divergence) {
        self.divergences[value] = self.divergence(value).min(divergence);
    }

    /// Whether `value` is the same in each lane of a vector.
    pub(crate) fn is_scalar(&mut self, value: Value) -> bool {
        self.divergence(value) < Divergence::Varying
    }

    /// Writes an op in simpler ones, unless the machine has it.
    pub(crate) fn expand(&mut self, op: Op, args: &[Value]) -> Option<Value> {
        match self.shape.machine.has_exponent_ops {
            _ if self.shape.has_whole(op) => None,
            true => math::expand(&mut self.emitter, op, args),
            false => math::expand_without_exponent_ops(self, op, args),
        }
    }

    /// `a op constant`, for an op that may be composite.
    pub(crate) fn by(&mut self, op: Op, a: Value, constant: u32) -> Value {
        let constant = self.word(constant);
        let expansion = self.expand(op, &[a, constant]);
        expansion.unwrap_or_else(|| self.op(op, &[a, constant]))
    }

    /// Starts an `if` whose first arm is seldom taken, and so is kept out of the way.
    pub(crate) fn begin_rare_if(&mut self, condition: Value) {
        self.begin_if(condition);
        if self.shape.is_native() {
            self.op(Op::Rare, &[]);
        }
    }

    pub(crate) fn add(&mut self, a: Value, b: Value) -> Value {
        self.op(Op::IAdd, &[a, b])
    }

    pub(crate) fn and(&mut self, a: Value, b: Value) -> Value {
        self.op(Op::BAnd, &[a, b])
    }

    pub(crate) fn or(&mut self, a: Value, b: Value) -> Value {
        self.op(Op::BOr, &[a, b])
    }

    pub(crate) fn not(&mut self, a: Value) -> Value {
        self.op(Op::BNot, &[a])
    }

    pub(crate) fn select(&mut self, condition: Value, a: Value, b: Value) -> Value {
        self.op(Op::Select, &[condition, a, b])
    }

    /// Whether no lane of `mask` is set.
    pub(crate) fn none(&mut self, mask: Value) -> Value {
        let any = self.op(Op::Any, &[mask]);
        self.not(any)
    }

    /// All ones where `mask` is set, and otherwise 0.
    pub(crate) fn mask_to_word(&mut self, mask: Value) -> Value {
        let (ones, zero) = (self.word(u32::MAX), self.word(0));
        self.select(mask, ones, zero)
    }

    /// Each lane's bit of `mask` from the lane that `from` names.
    pub(crate) fn permute_mask(&mut self, mask: Value, from: Value) -> Value {
        let word = self.mask_to_word(mask);
        let moved = self.op(Op::Permute, &[word, from]);
        self.by(Op::INe, moved, 0)
    }

    /// Shares `len` words among the vectors. `body` gets a row's start, and its lanes below `len`.
    pub(crate) fn for_rows(&mut self, len: Value, body: impl FnOnce(&mut Self, [Value; 2])) {
        let zero = self.word(0);
        self.count([zero, len], self.shape.group_lanes(), |this, base| {
            let offset = this.by(Op::IMul, this.vector, this.shape.width);
            let start = this.add(base, offset);
            let index = this.add(start, this.lane);
            let is_inside = this.op(Op::ULt, &[index, len]);
            body(this, [start, is_inside]);
        });
    }

    /// Runs `body` for `start`, `start + step` and so on below `end`, and always at least once.
    pub(crate) fn count(
        &mut self,
        [start, end]: [Value; 2],
        step: u32,
        body: impl FnOnce(&mut Self, Value),
    ) {
        let (label, counter) = self.begin_loop(&[start]);
        self.narrow(counter[0], Divergence::Uniform);
        if let (Some(0), Some(end @ 1..)) = (self.known(start), self.known(end)) {
            self.assume_at_most(counter[0], (end - 1) / step * step);
        }
        body(self, counter[0]);
        let next = self.by(Op::IAdd, counter[0], step);
        let is_done = self.op(Op::ULe, &[end, next]);
        self.break_if(is_done, label, &[]);
        self.end_loop(&[next], &[]);
    }
}

impl<'a> Deref for Writer<'a> {
    type Target = Emitter<'a>;

    fn deref(&self) -> &Emitter<'a> {
        &self.emitter
    }
}

impl<'a> DerefMut for Writer<'a> {
    fn deref_mut(&mut self) -> &mut Emitter<'a> {
        &mut self.emitter
    }
}
