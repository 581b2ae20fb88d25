//! Integer division, which the chip lacks. It is exact, and undefined only for a divisor of 0.

use shadelane_gpu::signed_division;
use shadelane_ir::{Op, Value, math};

use super::arithmetic::Chip;
use crate::isa::AluOp;

/// A little under 2^32, so that the first estimate of `2^32 / y` is never too large.
const RECIPROCAL_SCALE: u32 = 0x4f7f_fffc;

impl Chip<'_, '_> {
    pub(super) fn divide(&mut self, op: Op, x: Value, y: Value) -> Value {
        let is_signed = matches!(op, Op::SDiv | Op::SRem);
        let is_remainder = matches!(op, Op::URem | Op::SRem);
        match self.emitter.known(y) {
            Some(divisor @ 2..=0x7fff_ffff) if is_signed => {
                let quotient = self.signed_quotient_by(x, divisor);
                if !is_remainder {
                    return quotient;
                }
                let multiple = self.with(Op::IMul, quotient, divisor);
                self.op(Op::ISub, &[x, multiple])
            }
            Some(_) if !is_signed => math::expand(self, op, &[x, y]).expect("it is composite"),
            _ if !is_signed => {
                let rough = self.op(Op::UToF, &[y]);
                self.unsigned_division(x, y, rough)[usize::from(is_remainder)]
            }
            _ => signed_division(self, op, [x, y], |chip, [x_size, y_size]| {
                let rough = chip.op(Op::SToF, &[y]);
                let rough = chip.op(Op::FAbs, &[rough]);
                chip.unsigned_division(x_size, y_size, rough)
            }),
        }
    }

    /// Granlund and Montgomery's method, with the smallest shift that is exact.
    fn signed_quotient_by(&mut self, x: Value, divisor: u32) -> Value {
        if divisor.is_power_of_two() {
            let raised = self.with(Op::IAdd, x, divisor - 1);
            let is_negative = self.with(Op::SLt, x, 0);
            let rounded = self.op(Op::Select, &[is_negative, raised, x]);
            return self.with(Op::SShr, rounded, divisor.ilog2());
        }
        let wide = u64::from(divisor);
        let multiplier = |shift: u32| (1u64 << (32 + shift)) / wide + 1;
        let is_exact = |&shift: &u32| multiplier(shift) * wide - (1 << (32 + shift)) <= 2 << shift;
        let shift = (0..divisor.ilog2())
            .find(is_exact)
            .unwrap_or(divisor.ilog2());
        let mut high = self.with(Op::SMulHigh, x, multiplier(shift) as u32);
        if multiplier(shift) > i32::MAX as u64 {
            high = self.op(Op::IAdd, &[high, x]);
        }
        let [floor, sign] =
            [(high, shift), (x, 31)].map(|(a, count)| self.with(Op::SShr, a, count));
        self.op(Op::ISub, &[floor, sign])
    }

    /// The quotient and the remainder. `rough` is `y` as a float.
    ///
    /// One step of Newton's method makes the reciprocal good enough that the quotient is at most
    /// two short, as in Rodeheffer's "Software Integer Division".
    fn unsigned_division(&mut self, x: Value, y: Value, rough: Value) -> [Value; 2] {
        let reciprocal = self.alu(AluOp::Recip, rough);
        let scaled = self.with(Op::FMul, reciprocal, RECIPROCAL_SCALE);
        let estimate = self.op(Op::FToU, &[scaled]);
        let zero = self.emitter.word(0);
        let negated = self.op(Op::ISub, &[zero, y]);
        let error = self.op(Op::IMul, &[negated, estimate]);
        let correction = self.op(Op::UMulHigh, &[estimate, error]);
        let inverse = self.op(Op::IAdd, &[estimate, correction]);

        let quotient = self.op(Op::UMulHigh, &[x, inverse]);
        let multiple = self.op(Op::IMul, &[quotient, y]);
        let mut both = [quotient, self.op(Op::ISub, &[x, multiple])];
        for _ in 0..2 {
            let [quotient, remainder] = both;
            let is_short = self.op(Op::ULe, &[y, remainder]);
            let (more, less) = (
                self.with(Op::IAdd, quotient, 1),
                self.op(Op::ISub, &[remainder, y]),
            );
            both = [
                self.op(Op::Select, &[is_short, more, quotient]),
                // The subtraction wraps unless the quotient was short.
                self.op(Op::UMin, &[remainder, less]),
            ];
        }
        both
    }
}
