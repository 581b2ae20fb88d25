//! Sine, cosine, tangent and their inverses.

use std::f32::consts::{FRAC_1_PI, FRAC_2_PI, FRAC_PI_2, PI};

use super::{Arithmetic, Maths, ROUNDER};
use crate::Op;

/// What the nearest float leaves out of pi.
const PI_REST: f32 = -8.742278e-8;

const SIN: [f32; 4] = [-0.1666666, 0.008333068, -0.00019809665, 2.605777e-6];
const TAN: [f32; 6] = [
    0.3333315,
    0.13338989,
    0.053395472,
    0.024487048,
    0.0030277593,
    0.009440489,
];
const ASIN: [f32; 4] = [0.16665563, 0.07540941, 0.040006828, 0.05001155];
const ATAN: [f32; 7] = [
    -0.33332393,
    0.19974229,
    -0.14041407,
    0.09968682,
    -0.06020597,
    0.024736002,
    -0.004823059,
];

impl<V: Copy, A: Arithmetic<Value = V>> Maths<'_, A> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn sin(&mut self, x: V) -> V {
        let rounded = self.linear(x, FRAC_1_PI, ROUNDER);
        let half_turns = self.with_float(Op::FSub, rounded, ROUNDER);
        self.sin_less_half_turns(x, half_turns, rounded)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn cos(&mut self, x: V) -> V {
        let shifted = self.linear(x, FRAC_1_PI, 0.5);
        let rounded = self.with_float(Op::FAdd, shifted, ROUNDER);
        let whole = self.with_float(Op::FSub, rounded, ROUNDER);
        let half_turns = self.with_float(Op::FSub, whole, 0.5);
        self.sin_less_half_turns(x, half_turns, rounded)
    }

    /// `sin(x - half_turns * pi)`, negated if `parity` is odd.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn sin_less_half_turns(&mut self, x: V, half_turns: V, parity: V) -> V {
        let angle = self.add_multiple(x, half_turns, -PI);
        let angle = self.add_multiple(angle, half_turns, -PI_REST);
        let square = self.binary(Op::FMul, angle, angle);
        let sine = self.odd_polynomial(angle, square, &SIN);
        let sign = self.with_word(Op::Shl, parity, 31);
        let sine = self.binary(Op::Xor, sine, sign);
        // Rounding can pass 1, and so can an angle too large to reduce.
        self.limit(sine, -1.0, 1.0)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn tan(&mut self, x: V) -> V {
        let rounded = self.linear(x, FRAC_2_PI, ROUNDER);
        let quarter_turns = self.with_float(Op::FSub, rounded, ROUNDER);
        let angle = self.add_multiple(x, quarter_turns, -FRAC_PI_2);
        let angle = self.add_multiple(angle, quarter_turns, -0.5 * PI_REST);
        let square = self.binary(Op::FMul, angle, angle);
        let tangent = self.odd_polynomial(angle, square, &TAN);
        let parity = self.with_word(Op::And, rounded, 1);
        let is_odd = self.with_word(Op::INe, parity, 0);
        let cotangent = self.constant_first(Op::FDiv, -1.0, tangent);
        self.select(is_odd, cotangent, tangent)
    }

    /// Whether `|x|` is over 0.5; and if so half of `acos(|x|)`, and otherwise `asin(|x|)`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn reduced_asin(&mut self, x: V) -> (V, V) {
        let size = self.unary(Op::FAbs, x);
        let is_large = self.constant_first(Op::FLt, 0.5, size);
        let half_rest = self.linear(size, -0.5, 0.5);
        let square = self.binary(Op::FMul, size, size);
        let square = self.select(is_large, half_rest, square);
        let root = self.unary(Op::Sqrt, half_rest);
        let sine = self.select(is_large, root, size);
        (is_large, self.odd_polynomial(sine, square, &ASIN))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn asin(&mut self, x: V) -> V {
        let (is_large, angle) = self.reduced_asin(x);
        let large = self.linear(angle, -2.0, FRAC_PI_2);
        let angle = self.select(is_large, large, angle);
        self.times_sign(angle, x)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn acos(&mut self, x: V) -> V {
        let (is_large, angle) = self.reduced_asin(x);
        let angle = self.times_sign(angle, x);
        let small = self.constant_first(Op::FSub, FRAC_PI_2, angle);
        let is_negative = self.with_float(Op::FLt, x, 0.0);
        let zero = self.float(0.0);
        let start = self.replace_if(is_negative, PI, zero);
        let large = self.add_multiple(start, angle, 2.0);
        self.select(is_large, large, small)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn atan2(&mut self, y: V, x: V) -> V {
        let (rise, run) = (self.unary(Op::FAbs, y), self.unary(Op::FAbs, x));
        let is_steep = self.binary(Op::FLt, run, rise);
        let smaller = self.select(is_steep, run, rise);
        let larger = self.select(is_steep, rise, run);
        // The least denormal stands in for 0, so that the origin has an angle.
        let larger = self.with_word(Op::UMax, larger, 1);
        let slope = self.binary(Op::FDiv, smaller, larger);
        let square = self.binary(Op::FMul, slope, slope);
        let angle = self.odd_polynomial(slope, square, &ATAN);
        let steep = self.constant_first(Op::FSub, FRAC_PI_2, angle);
        let angle = self.select(is_steep, steep, angle);
        let is_left = self.with_word(Op::SLt, x, 0);
        let left = self.constant_first(Op::FSub, PI, angle);
        let angle = self.select(is_left, left, angle);
        self.times_sign(angle, y)
    }
}
