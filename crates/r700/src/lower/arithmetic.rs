//! Writes the IR's arithmetic in the chip's ops.

use std::f32::consts::TAU;

use shadelane_ir::{Inst, Op, Precision, Value, math};
use shadelane_opt::Emitter;

use crate::isa::{AluOp, Condition, ONE};
use crate::native::{ADD, MUL, Native};
use crate::peephole::{native, native_operands};

const MAX: Native = Native::Alu(AluOp::MaxDx10);
const MIN: Native = Native::Alu(AluOp::MinDx10);

/// Emits the chip's ops for one instruction.
pub(super) struct Chip<'a, 'e> {
    pub emitter: &'a mut Emitter<'e>,
    /// Whether rules that differ for NaN and the sign of zero may be used.
    pub is_loose: bool,
}

impl math::Arithmetic for Chip<'_, '_> {
    type Value = Value;

    fn word(&mut self, bits: u32) -> Value {
        self.emitter.word(bits)
    }

    fn op(&mut self, op: Op, args: &[Value]) -> Value {
        Chip::op(self, op, args)
    }

    fn known(&self, value: Value) -> Option<u32> {
        self.emitter.known(value)
    }
}

impl<'a, 'e> Chip<'a, 'e> {
    /// The chip has no 16-bit arithmetic, so only `precise` on floats tells values apart.
    pub fn new(emitter: &'a mut Emitter<'e>, inst: &Inst) -> Self {
        let is_loose = inst.precision != Precision::Precise;
        let is_bound = !is_loose && inst.op.is_arithmetic();
        emitter.set_origin(
            inst.span,
            if is_bound {
                inst.precision
            } else {
                Precision::Full
            },
        );
        Self { emitter, is_loose }
    }

    pub fn native(&mut self, op: Native, args: &[Value]) -> Value {
        native(self.emitter, op, args)
    }

    pub fn alu(&mut self, op: AluOp, a: Value) -> Value {
        self.native(Native::Alu(op), &[a])
    }

    pub fn with(&mut self, op: Op, a: Value, bits: u32) -> Value {
        let b = self.emitter.word(bits);
        self.op(op, &[a, b])
    }

    pub fn op(&mut self, op: Op, args: &[Value]) -> Value {
        let [a, b, c] = [0, 1, 2].map(|index| args.get(index).copied().unwrap_or_default());
        match op {
            Op::FAdd => self.native(ADD, &[a, b]),
            Op::FSub => {
                let negated = self.op(Op::FNeg, &[b]);
                self.native(ADD, &[a, negated])
            }
            Op::FMul => self.native(MUL, &[a, b]),
            Op::Fma => self.stepped_mix(a, b, c).unwrap_or_else(|| {
                let product = self.native(MUL, &[a, b]);
                self.native(ADD, &[product, c])
            }),
            Op::FDiv => {
                let reciprocal = self.alu(AluOp::Recip, b);
                self.native(MUL, &[reciprocal, a])
            }
            Op::FMin => self
                .clamp(MIN, a, b)
                .unwrap_or_else(|| self.native(MIN, args)),
            Op::FMax => self
                .clamp(MAX, a, b)
                .unwrap_or_else(|| self.native(MAX, args)),
            Op::Sqrt => self.alu(AluOp::Sqrt, a),
            Op::InverseSqrt => self.alu(AluOp::RecipSqrt, a),
            Op::Exp2 => self.alu(AluOp::Exp, a),
            Op::Log2 => self.alu(AluOp::Log, a),
            Op::Floor => self.alu(AluOp::Floor, a),
            Op::Ceil => self.alu(AluOp::Ceil, a),
            Op::Trunc => self.alu(AluOp::Trunc, a),
            Op::RoundEven => self.alu(AluOp::Rndne, a),
            Op::Fract => self.alu(AluOp::Fract, a),
            Op::Sin => self.wave(AluOp::Sin, a),
            Op::Cos => self.wave(AluOp::Cos, a),
            Op::FEq => self.native(Native::Test(Condition::Equal), &[a, b]),
            Op::FNe => self.native(Native::Test(Condition::NotEqual), &[a, b]),
            Op::FLt => self.native(Native::Test(Condition::Greater), &[b, a]),
            Op::FLe => self.native(Native::Test(Condition::GreaterEqual), &[b, a]),
            Op::FToSInRange => self.emitter.op(Op::FToS, args),
            Op::FloatBits => a,
            Op::HalfToF => self.half_to_float(a),
            Op::IAbs => {
                let zero = self.emitter.word(0);
                let negated = self.op(Op::ISub, &[zero, a]);
                self.op(Op::SMax, &[a, negated])
            }
            Op::UDiv | Op::URem | Op::SDiv | Op::SRem => self.divide(op, a, b),
            Op::SMulHigh => self.emitter.op(op, args),
            _ => math::expand(self, op, args).unwrap_or_else(|| self.emitter.op(op, args)),
        }
    }

    /// The chip takes an angle in turns, within half a turn of 0.
    fn wave(&mut self, op: AluOp, radians: Value) -> Value {
        let turns = self.with(Op::FMul, radians, TAU.recip().to_bits());
        let whole = self.alu(AluOp::Rndne, turns);
        // If this were taken apart, rounding could leave it outside the range.
        let span = self.emitter.definition(turns).span;
        let negated = self.op(Op::FNeg, &[whole]);
        self.emitter.set_origin(span, Precision::Precise);
        let reduced = self.native(ADD, &[turns, negated]);
        self.emitter.set_origin(span, Precision::Full);
        self.alu(op, reduced)
    }

    /// The shared expansion multiplies a denormal for the smallest halves, which the chip flushes.
    fn half_to_float(&mut self, half: Value) -> Value {
        let normal = math::expand(self, Op::HalfToF, &[half]).expect("it is composite");
        let size = self.with(Op::And, half, 0x7fff);
        let count = self.op(Op::SToF, &[size]);
        let small = self.with(Op::FMul, count, 2f32.powi(-24).to_bits());
        let signed = self.op(Op::Or, &[small, normal]);
        let is_small = self.with(Op::ULt, size, 0x400);
        self.op(Op::Select, &[is_small, signed, normal])
    }

    /// `mix` by a weight that is 0 or 1, as `step` gives, is a select.
    fn stepped_mix(&mut self, a: Value, b: Value, from: Value) -> Option<Value> {
        let e = &self.emitter;
        let choice = [(a, b), (b, a)].into_iter().find_map(|(weight, distance)| {
            let [condition, yes, no, _] = e.operands_of(weight, Op::Select)?;
            let [x, y, ..] = native_operands(e, distance, ADD)?;
            let negates_from = |value| e.operands_of(value, Op::FNeg).is_some_and(|n| n[0] == from);
            let (to, _) = [(x, y), (y, x)]
                .into_iter()
                .find(|pair| negates_from(pair.1))?;
            match (e.known(yes)?, e.known(no)?) {
                (ONE, 0) => Some([condition, to, from]),
                (0, ONE) => Some([condition, from, to]),
                _ => None,
            }
        });
        choice
            .filter(|_| self.is_loose)
            .map(|choice| self.op(Op::Select, &choice))
    }

    /// The least and the most that a float can be, as far as `depth` definitions show.
    fn range(&self, value: Value, depth: u32) -> (f32, f32) {
        const ANY: (f32, f32) = (f32::NEG_INFINITY, f32::INFINITY);
        let inst = self.emitter.definition(value);
        let of = |index: usize| match depth {
            0 => ANY,
            _ => self.range(inst.operands[index], depth - 1),
        };
        match (inst.op, Native::of(inst)) {
            (Op::Const, _) => (f32::from_bits(inst.imm), f32::from_bits(inst.imm)),
            (Op::FAbs, _) => (0.0, f32::INFINITY),
            (_, Some(Native::Saturate | Native::Alu(AluOp::Fract))) => (0.0, 1.0),
            (_, Some(Native::Alu(AluOp::Sin | AluOp::Cos))) => (-1.0, 1.0),
            (_, Some(Native::Alu(AluOp::Exp))) => (0.0, f32::INFINITY),
            (_, Some(MAX)) => (of(0).0.max(of(1).0), of(0).1.max(of(1).1)),
            (_, Some(MIN)) => (of(0).0.min(of(1).0), of(0).1.min(of(1).1)),
            _ => ANY,
        }
    }

    /// A `min` with 1 or a `max` with 0, as the free clamp, if the other bound holds already.
    fn clamp(&mut self, op: Native, a: Value, b: Value) -> Option<Value> {
        let (bound, other, opposite) = if op == MIN {
            (ONE, 0, MAX)
        } else {
            (0, ONE, MIN)
        };
        let is = |value, bits| self.emitter.known(value) == Some(bits);
        let (value, _) = [(a, b), (b, a)]
            .into_iter()
            .find(|pair| is(pair.1, bound))?;
        let (low, high) = self.range(value, 3);
        if !self.is_loose || !(if op == MIN { low >= 0.0 } else { high <= 1.0 }) {
            return None;
        }
        let inner =
            native_operands(self.emitter, value, opposite).filter(|inner| is(inner[1], other));
        Some(self.native(Native::Saturate, &[inner.map_or(value, |inner| inner[0])]))
    }
}
