//! Packs `mediump` and `half` arithmetic two to an instruction.
//!
//! The IR is scalar, so the pairs must be found again. An op that could be packed waits until a
//! like one turns up, as the next component of the same vector does, or until its value is needed.

use rustc_hash::FxHashSet;
use shadelane_ir::{Callee, Node, Op, Precision, Table, Value};

use super::emit::{Operand, half_constant};
use super::float::rounding;
use super::{Request, Selector};
use crate::compile::mir::Arg;
use crate::isa::{Flag, Mark, Opcode};

/// How many ops wait at most.
const MAX_WAITING: usize = 24;
const LARGEST_HALF: f32 = 65504.0;

pub struct Halves {
    /// For each value, whether it may have 16 bits. Empty if none may.
    is_narrow: Table<Value, bool>,
    waiting: Vec<Value>,
    /// The words that hold one value in both halves.
    doubled: FxHashSet<Arg>,
}

impl Halves {
    /// Texture coordinates stay wide whatever their precision, since 16 bits cannot tell the
    /// texels of a large picture apart.
    pub fn new(request: &Request) -> Self {
        let function = request.module.entry();
        let mut is_narrow = Table::default();
        if let Some(inputs) = request.half_inputs {
            is_narrow = function
                .insts
                .iter()
                .map(|inst| inst.precision == Precision::Half)
                .collect();
            for (&param, &is_half) in function.params.iter().zip(inputs) {
                is_narrow[param] = is_half;
            }
            let mut pending: Vec<Value> = Vec::new();
            function.body.walk(&mut |node| match node {
                Node::Call(call) if matches!(call.callee, Callee::Texture(_)) => {
                    pending.extend(&call.args)
                }
                _ => {}
            });
            let mut is_seen = Table::filled(false, function.insts.len());
            while let Some(value) = pending.pop() {
                if !std::mem::replace(&mut is_seen[value], true) {
                    is_narrow[value] = false;
                    pending.extend(function.insts[value].args());
                }
            }
        }
        Self {
            is_narrow,
            waiting: Vec::new(),
            doubled: FxHashSet::default(),
        }
    }

    pub fn is_narrow(&self, value: Value) -> bool {
        self.is_narrow.get(value.index()) == Some(&true)
    }
}

impl Selector<'_> {
    /// The value under any negations and absolute values.
    fn unsigned(&self, mut value: Value) -> Value {
        while matches!(self.function.insts[value].op, Op::FNeg | Op::FAbs) {
            value = self.function.insts[value].operands[0];
        }
        value
    }

    fn has_operands(&self, value: Value) -> bool {
        let mut args = self.function.insts[value].args().iter();
        args.all(|&arg| !self.halves.waiting.contains(&self.unsigned(arg)))
    }

    /// Whether two values are constants, or halves of one word, so that pairing them is free.
    fn lie_together(&self, a: Value, b: Value) -> bool {
        let word = |value| {
            Some(
                self.places[self.unsigned(value)]
                    .filter(|place| place.lane().is_some())?
                    .arg,
            )
        };
        self.constant(a).and(self.constant(b)).is_some() || word(a).is_some() && word(a) == word(b)
    }

    /// Takes charge of `value` if it can be packed.
    pub(super) fn defer_half(&mut self, value: Value) -> bool {
        use Op::*;
        let inst = &self.function.insts[value];
        let is_packable = matches!(inst.op, FAdd | FSub | FMul | Fma | Fract | FMin | FMax)
            || rounding(inst.op).is_some();
        let fits = |&arg: &Value| {
            self.constant(arg)
                .is_none_or(|bits| f32::from_bits(bits).abs() <= LARGEST_HALF)
        };
        if !is_packable || !self.halves.is_narrow(value) || !inst.args().iter().all(fits) {
            return false;
        }
        let suits = |&other: &Value| {
            let like = &self.function.insts[other];
            let is_free = || {
                like.args()
                    .iter()
                    .zip(inst.args())
                    .all(|(&a, &b)| self.lie_together(a, b))
            };
            like.op == inst.op && self.has_operands(other) && (like.span == inst.span || is_free())
        };
        let partner = self.halves.waiting.iter().position(suits);
        match partner.filter(|_| self.has_operands(value)) {
            Some(partner) => {
                let partner = self.halves.waiting.remove(partner);
                self.pack([partner, value]);
            }
            None => self.halves.waiting.push(value),
        }
        if self.halves.waiting.len() > MAX_WAITING {
            self.settle(self.halves.waiting[0]);
        }
        true
    }

    /// Emits `value` alone, if it is still waiting.
    pub(super) fn settle(&mut self, value: Value) {
        let Some(place) = self.halves.waiting.iter().position(|&other| other == value) else {
            return;
        };
        self.halves.waiting.remove(place);
        let inst = &self.function.insts[value];
        let operands: Vec<Operand> = inst.args().iter().map(|&arg| self.float(arg)).collect();
        // A 32-bit instruction can widen its operands for free, but narrowing one costs.
        if operands
            .iter()
            .all(|operand| operand.lane().is_some() || operand.known().is_some())
        {
            return self.pack([value; 2]);
        }
        let outer = std::mem::replace(&mut self.out.span, inst.span);
        self.places[value] = self.float_op(inst);
        self.out.span = outer;
    }

    pub(super) fn settle_all(&mut self) {
        while let Some(&first) = self.halves.waiting.first() {
            self.settle(first);
        }
    }

    fn pack(&mut self, values: [Value; 2]) {
        let [low, high] = values.map(|value| &self.function.insts[value]);
        let outer = std::mem::replace(&mut self.out.span, low.span);
        let operand = |(&a, &b): (&Value, &Value)| {
            let halves = [self.float(a), self.float(b)];
            self.pair(halves)
        };
        let operands: Vec<Operand> = low.args().iter().zip(high.args()).map(operand).collect();
        let is_last_use = [low, high]
            .iter()
            .all(|inst| self.uses[inst.operands[0]] == 1);
        let result = self.arithmetic(low, Flag::V2f16, &operands, is_last_use);
        self.places[values[1]] = result.map(|word| word.in_half(1));
        self.places[values[0]] = result.map(|word| word.in_half(0));
        if values[0] == values[1] {
            self.halves.doubled.extend(result.map(|word| word.arg));
        }
        self.out.span = outer;
    }

    /// Two floats as the halves of one operand.
    pub(super) fn pair(&mut self, halves: [Operand; 2]) -> Operand {
        let [a, b] = halves;
        match (halves.map(Operand::lane), a.known().zip(b.known())) {
            (_, Some((a, b))) => half_constant([a, b]),
            ([Some(low), Some(high)], _) if a.without_lane() == b.without_lane() => {
                let swizzle =
                    [[Some(Mark::H00), None], [Some(Mark::H10), Some(Mark::H11)]][low][high];
                let swizzle = swizzle.filter(|_| !self.halves.doubled.contains(&a.arg));
                swizzle.map_or(a.without_lane(), |mark| a.without_lane().marked(mark))
            }
            ([None, None], _) => self.out.pure(Opcode::V2f32ToV2f16, &[], &halves),
            _ => {
                let halves = halves.map(|half| {
                    let both = self.pair([half; 2]);
                    match half.lane() {
                        Some(_) if half.without_lane().marks.is_empty() => Operand {
                            marks: half.marks.without(Mark::H0),
                            ..half
                        },
                        _ => self.plain_pair(both),
                    }
                });
                self.out.pure(Opcode::Mkvec, &[Flag::V2i16], &halves)
            }
        }
    }

    /// The same two halves with no marks left to apply.
    pub(super) fn plain_pair(&mut self, pair: Operand) -> Operand {
        match pair.marks.is_empty() {
            true => pair,
            false => self
                .out
                .pure(Opcode::Fadd, &[Flag::V2f16], &[pair, Operand::minus_zero()]),
        }
    }
}
