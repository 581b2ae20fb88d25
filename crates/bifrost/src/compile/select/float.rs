//! 32-bit float arithmetic, and the functions built on the chip's tables.

use std::f32::consts::{FRAC_2_PI, FRAC_PI_2};

use shadelane_ir::{Inst, Op, Precision, Value};

use super::Selector;
use super::emit::{Operand, action, half_constant};
use crate::binary::FAU_LANE_ID;
use crate::compile::layout::Layout;
use crate::compile::mir::{Action, Arg};
use crate::compile::prepare::size_query;
use crate::isa::{Flag, Mark, Opcode};

/// `FEXP` takes a fixed-point number with this many bits of fraction.
const EXPONENT_FRACTION_BITS: u32 = 24;
/// In a sum with this the last place is a sixteenth, so quarter turns become the tables' index.
const TABLE_BIAS: f32 = 786432.0;
const CLAMPS: [Flag; 3] = [Flag::Clamp0Inf, Flag::Clamp01, Flag::ClampM11];

/// The flag that rounds as `op` does. Rounding to the nearest has none.
pub fn rounding(op: Op) -> Option<&'static [Flag]> {
    match op {
        Op::Floor => Some(&[Flag::Rtn]),
        Op::Ceil => Some(&[Flag::Rtp]),
        Op::Trunc => Some(&[Flag::Rtz]),
        Op::RoundEven => Some(&[]),
        _ => None,
    }
}

impl Selector<'_> {
    pub(super) fn fma(&mut self, operands: [Operand; 3]) -> Operand {
        self.out.pure(Opcode::Fma, &[Flag::F32], &operands)
    }

    pub(super) fn product(&mut self, a: Operand, b: Operand) -> Operand {
        self.fma([a, b, Operand::minus_zero()])
    }

    pub(super) fn sum(&mut self, a: Operand, b: Operand) -> Operand {
        self.out.pure(Opcode::Fadd, &[Flag::F32], &[a, b])
    }

    pub(super) fn reciprocal(&mut self, x: Operand) -> Operand {
        self.out.pure(Opcode::Frcp, &[Flag::F32], &[x])
    }

    /// An op that exists for both `ty`s, `F32` and `V2f16`. `is_last_use` is of the first operand.
    pub(super) fn arithmetic(
        &mut self,
        inst: &Inst,
        ty: Flag,
        operands: &[Operand],
        is_last_use: bool,
    ) -> Option<Operand> {
        let (a, b) = (operands[0], operands[operands.len() - 1]);
        Some(match inst.op {
            Op::FAdd => self.out.pure(Opcode::Fadd, &[ty], operands),
            Op::FSub => self.out.pure(Opcode::Fadd, &[ty], &[a, b.negated()]),
            Op::FMul => self
                .out
                .pure(Opcode::Fma, &[ty], &[a, b, Operand::minus_zero()]),
            Op::Fma => self.out.pure(Opcode::Fma, &[ty], operands),
            Op::Fract => {
                let whole = self.out.pure(Opcode::Fround, &[ty, Flag::Rtn], operands);
                self.out.pure(Opcode::Fadd, &[ty], &[a, whole.negated()])
            }
            Op::FMin | Op::FMax => self.bound(inst, ty, [a, b], is_last_use),
            op => self
                .out
                .pure(Opcode::Fround, &[&[ty], rounding(op)?].concat(), operands),
        })
    }

    /// A minimum or maximum, as a clamp on the instruction that gave `x` where that can be.
    fn bound(
        &mut self,
        inst: &Inst,
        ty: Flag,
        [x, limit]: [Operand; 2],
        is_last_use: bool,
    ) -> Operand {
        let constant = |value: f32| {
            if ty == Flag::F32 {
                value.into()
            } else {
                half_constant([value; 2])
            }
        };
        let source = match x.arg {
            Arg::Word(word) if x.marks.is_empty() && is_last_use => self.out.definition(word),
            _ => None,
        };
        let source = source.filter(|source| source.operation.has(ty));
        let is_clamped = |source: &Action| source.operation.flags.find(&CLAMPS).is_some();
        let is_max_with = |source: &Action, low: f32| {
            source.operation.opcode == Opcode::Fmax
                && !is_clamped(source)
                && source.args[1] == constant(low).arg
        };
        let unchanged = |x| action(Opcode::Fadd, &[ty], &[x, Operand::minus_zero()]);
        let clamped = |mut action: Action, clamp| {
            action.operation.flags = action.operation.flags.without(Flag::Clamp0Inf).with(clamp);
            action.ignores_nan = false;
            action
        };
        let folded = match (inst.op, source) {
            (Op::FMax, source) if limit == constant(0.0) => {
                let own = source
                    .filter(|source| !is_clamped(source))
                    .map(|source| clamped(source, Flag::Clamp0Inf));
                own.filter(|own| self.out.is_legal(own))
                    .or(Some(clamped(unchanged(x), Flag::Clamp0Inf)))
            }
            (Op::FMin, Some(source))
                if limit == constant(1.0) && source.operation.has(Flag::Clamp0Inf) =>
            {
                Some(clamped(source, Flag::Clamp01))
            }
            (Op::FMin, Some(source)) if limit == constant(1.0) && is_max_with(&source, -1.0) => {
                let (arg, marks) = (source.args[0], source.operation.marks[0]);
                Some(clamped(unchanged(Operand { arg, marks }), Flag::ClampM11))
            }
            _ => None,
        };
        let opcode = if inst.op == Op::FMin {
            Opcode::Fmin
        } else {
            Opcode::Fmax
        };
        self.out.compute(folded.unwrap_or_else(|| Action {
            ignores_nan: inst.precision != Precision::Precise,
            ..action(opcode, &[ty], &[x, limit])
        }))
    }

    pub(super) fn float_op(&mut self, inst: &Inst) -> Option<Operand> {
        use Op::*;
        let [a, b, ..] = inst.operands;
        Some(match inst.op {
            FAdd | FSub | FMul | Fma | Fract | FMin | FMax | Floor | Ceil | Trunc | RoundEven => {
                let operands: Vec<Operand> =
                    inst.args().iter().map(|&arg| self.float(arg)).collect();
                return self.arithmetic(inst, Flag::F32, &operands, self.uses[a] == 1);
            }
            FDiv => {
                let (dividend, divisor) = (self.float(a), self.float(b));
                let reciprocal = self.reciprocal(divisor);
                if dividend.known() == Some(1.0) {
                    reciprocal
                } else {
                    self.product(dividend, reciprocal)
                }
            }
            Sqrt | InverseSqrt => {
                let x = self.float(a);
                let inverse = self.out.pure(Opcode::Frsq, &[Flag::F32], &[x]);
                if inst.op == Sqrt {
                    self.reciprocal(inverse)
                } else {
                    inverse
                }
            }
            Exp2 => self.exponential(a),
            Log2 => self.logarithm(a),
            Sin | Cos => self.sine(a, inst.op == Cos),
            FToS | FToSInRange | FToU => {
                let opcode = if inst.op == FToU {
                    Opcode::F32ToU32
                } else {
                    Opcode::F32ToS32
                };
                let rounded = &self.function.insts[a];
                let (x, flags) = rounding(rounded.op)
                    .map_or((a, &[Flag::Rtz][..]), |flags| (rounded.operands[0], flags));
                let x = self.word(x);
                self.out.pure(opcode, flags, &[x])
            }
            FToHalf => {
                let x = self.word(a);
                self.out.pure(Opcode::V2f32ToV2f16, &[], &[x, 0.into()])
            }
            HalfToF => match self.field(a).filter(|field| field.bits == 16) {
                Some(field) => self.word(field.of).in_half(field.index),
                None => self.word(a).marked(Mark::H0),
            },
            Ddx | Ddy => {
                let step = self.step_across_quad(inst);
                let sign = self.sign_in_quad(inst.op);
                self.product(step, sign)
            }
            Native1 => {
                let (texture, axis) = size_query(inst);
                let size = Layout::texture_size(self.request.module, texture);
                self.request.layout.system_word(size, axis).into()
            }
            _ => return None,
        })
    }

    fn exponential(&mut self, power: Value) -> Operand {
        let one = Operand::from(1f32);
        let [a, b, c] = match (
            self.foldable(power, Op::FMul),
            self.foldable(power, Op::Fma),
        ) {
            (Some([a, b, ..]), _) => [self.float(a), self.float(b), Operand::minus_zero()],
            (_, Some([a, b, c, _])) => [a, b, c].map(|value| self.float(value)),
            _ => [self.float(power), one, Operand::minus_zero()],
        };
        let scaled = |x: Operand| {
            Some(x.known()? * (1 << EXPONENT_FRACTION_BITS) as f32).filter(|x| x.is_finite())
        };
        let wide = match (scaled(b), scaled(c)) {
            (Some(b), Some(0.0)) => self.product(a, b.into()),
            (Some(b), Some(c)) => self.fma([a, b.into(), c.into()]),
            _ => {
                // A fourth source could need a fourth port.
                let operands = [a, b, c, EXPONENT_FRACTION_BITS.into()];
                let is_crowded = operands[..3]
                    .iter()
                    .all(|operand| operand.known().is_none());
                match is_crowded {
                    true => {
                        let power = self.fma([a, b, c]);
                        self.product(power, scaled(one).unwrap_or_default().into())
                    }
                    false => self.out.pure(Opcode::FmaRscale, &[Flag::F32], &operands),
                }
            }
        };
        let fixed = self.out.pure(Opcode::F32ToS32, &[], &[wide]);
        self.out.pure(Opcode::Fexp, &[Flag::F32], &[fixed, wide])
    }

    /// With `x = m * 2^e`, the table gives `log2(m) / (m - 1)`.
    fn logarithm(&mut self, x: Value) -> Operand {
        let x = self.word(x);
        let exponent = self.out.pure(Opcode::Frexpe, &[Flag::F32, Flag::Log], &[x]);
        let exponent = self.out.pure(Opcode::S32ToF32, &[], &[exponent]);
        let distance = self
            .out
            .pure(Opcode::FaddLscale, &[Flag::F32], &[(-1f32).into(), x]);
        let slope = self.out.pure(Opcode::Flogd, &[Flag::F32], &[x]);
        self.fma([slope, distance, exponent])
    }

    /// The tables have 64 steps a turn. Two terms of Taylor's series cover the rest, to 2e-5.
    fn sine(&mut self, x: Value, is_cosine: bool) -> Operand {
        let x = self.float(x);
        let index = self.fma([x, FRAC_2_PI.into(), TABLE_BIAS.into()]);
        let quarters = self.sum(index, Operand::from(TABLE_BIAS).negated());
        let rest = self.fma([quarters, (-FRAC_PI_2).into(), x]);
        let [sine, cosine] = [Opcode::FsinTable, Opcode::FcosTable]
            .map(|table| self.out.pure(table, &[Flag::U6], &[index]));
        let (value, slope) = if is_cosine {
            (cosine, sine.negated())
        } else {
            (sine, cosine)
        };
        let half_back = self.product(rest, (-0.5f32).into());
        let mean_slope = self.fma([half_back, value, slope]);
        self.out.pure(
            Opcode::Fma,
            &[Flag::F32, Flag::ClampM11],
            &[rest, mean_slope, value],
        )
    }

    /// The neighbour's value less this pixel's.
    fn step_across_quad(&mut self, derivative: &Inst) -> Operand {
        let own = self.word(derivative.operands[0]);
        let own = self.out.register(own).into();
        let distance: u32 = if derivative.op == Op::Ddx { 1 } else { 2 };
        let flags = [Flag::I32, Flag::Xor, Flag::Subgroup4, Flag::Zero];
        let other = self
            .out
            .pure(Opcode::Clper, &flags, &[own, distance.into()]);
        self.sum(other, own.negated())
    }

    /// 1 for the first pixel of a quad's row or column, and -1 for the second.
    fn sign_in_quad(&mut self, derivative: Op) -> Operand {
        let lane = Arg::Special {
            index: FAU_LANE_ID,
            high: false,
        };
        let mut lane = self.out.register(lane.into()).into();
        if derivative == Op::Ddy {
            lane = self
                .out
                .pure(Opcode::RshiftOr, &[Flag::I32], &[lane, 0.into(), 1.into()]);
        }
        self.out.pure(
            Opcode::LshiftOr,
            &[Flag::I32],
            &[lane, 1f32.into(), 31.into()],
        )
    }

    /// The absolute value of a derivative needs no sign.
    pub(super) fn size_of_derivative(&mut self, inst: &Inst) -> Option<Operand> {
        let derivative = &self.function.insts[inst.operands[0]];
        let Arg::Word(signed) = self.places[inst.operands[0]]?.arg else {
            return None;
        };
        let product = self
            .out
            .definition(signed)
            .filter(|_| matches!(derivative.op, Op::Ddx | Op::Ddy))?;
        Some(Operand::from(product.args[0]).absolute())
    }
}
