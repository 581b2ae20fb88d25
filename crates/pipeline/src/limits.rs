//! `min`, `max` and the two together, which are in nearly every shader and every pixel format.
//!
//! Their rules for NaN and -0 take several instructions. But a bound is mostly uniform, and unless
//! it is one of those two values a plain comparison gives the same bits.

use shadelane_ir::Op;
use shadelane_ir::math::Arithmetic;

use crate::arithmetic::{Lane, each_lane};
use crate::simd::{Routine, Simd, Work};
use crate::stage::{Action, Machine, Slot, Stage};

pub(crate) fn routine(action: Action, simd: Simd) -> Option<Routine> {
    match action {
        Action::Op(Op::FMax) => Some(simd.routine::<Limit<true, false>>()),
        Action::Op(Op::FMin) => Some(simd.routine::<Limit<false, true>>()),
        Action::Pair(pair) if (pair.first, pair.second) == (Op::FMax, Op::FMin) => {
            Some(simd.routine::<Limit<true, true>>())
        }
        _ => None,
    }
}

/// The operands are the value, and then the bounds that it has.
struct Limit<const LOW: bool, const HIGH: bool>;

impl<const LOW: bool, const HIGH: bool> Work for Limit<LOW, HIGH> {
    #[inline(always)]
    fn run<const HAS_FMA: bool>(stage: &Stage, machine: &mut Machine) -> bool {
        let last = usize::from(LOW) + usize::from(HIGH);
        let is_plain = |slot: Slot, losing_zero: f32| {
            let bits = machine.row(slot).scalar();
            !slot.is_wide() && !f32::from_bits(bits).is_nan() && bits != losing_zero.to_bits()
        };
        if (!LOW || is_plain(stage.args[1], -0.0)) && (!HIGH || is_plain(stage.args[last], 0.0)) {
            return each_lane(
                stage,
                machine,
                last + 1,
                #[inline(always)]
                |[value, low, high, _]| {
                    let [value, low, high] = [value, low, high].map(f32::from_bits);
                    let raised = if !LOW || value > low { value } else { low };
                    (if !HIGH || raised < high { raised } else { high }).to_bits()
                },
            );
        }
        each_lane(
            stage,
            machine,
            last + 1,
            #[inline(always)]
            |[mut value, low, high, _]| {
                if LOW {
                    value = Lane::<HAS_FMA>.op(Op::FMax, &[value, low]);
                }
                if HIGH {
                    value = Lane::<HAS_FMA>.op(Op::FMin, &[value, high]);
                }
                value
            },
        )
    }
}
