//! Exponentials, logarithms, powers and the hyperbolic functions.

use std::f32::consts::{LN_2, LOG2_E};

use super::parts::{LEAST_DOUBLINGS, RAISE, TO_FIELDS};
use super::{Arithmetic, Maths, SIGN};
use crate::Op;

#[expect(clippy::approx_constant, reason = "fitted, and only close to ln 2")]
const EXP2: [f32; 6] = [
    1.0,
    0.693147,
    0.24022247,
    0.055507112,
    0.009671294,
    0.0013269407,
];
const EXP: [f32; 6] = [
    1.0,
    0.9999997,
    0.49999145,
    0.1666765,
    0.041898564,
    0.008289581,
];
const LOG2: [f32; 8] = [
    1.4426953,
    -0.72135043,
    0.48084688,
    -0.3603455,
    0.29010263,
    -0.2505709,
    0.20376828,
    -0.09583784,
];
const SINH: [f32; 3] = [0.16666718, 0.008330223, 0.00020376634];
const TANH: [f32; 4] = [-0.3333315, 0.1332601, -0.053054318, 0.017259574];

/// Past this, `x * x + 1` is `x * x`.
const HUGE: f32 = 1e9;

impl<V: Copy, A: Arithmetic<Value = V>> Maths<'_, A> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn exp2(&mut self, x: V) -> V {
        let x = self.limit(x, LEAST_DOUBLINGS, 160.0);
        self.exponential(x, EXP2, |m, whole| m.binary(Op::FSub, x, whole))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn exp(&mut self, x: V) -> V {
        let x = self.limit(x, LEAST_DOUBLINGS * LN_2, 110.0);
        let doublings = self.with_float(Op::FMul, x, LOG2_E);
        self.exponential(doublings, EXP, |m, whole| m.add_multiple(x, whole, -LN_2))
    }

    /// Two to the power of the nearest whole number of `doublings`, times a polynomial in the rest.
    #[inline(always)]
    fn exponential(
        &mut self,
        doublings: V,
        coefficients: [f32; 6],
        rest: impl FnOnce(&mut Self, V) -> V,
    ) -> V {
        if A::HAS_EXPONENT_OPS {
            let whole = self.unary(Op::RoundEven, doublings);
            let rest = rest(self, whole);
            let power = self.polynomial(rest, &coefficients);
            return self.binary(Op::Scale, power, whole);
        }
        let fields = self.with_float(Op::FAdd, doublings, TO_FIELDS);
        let whole = self.with_float(Op::FSub, fields, TO_FIELDS);
        let rest = rest(self, whole);
        let raised = self.polynomial(rest, &coefficients.map(|term| term * RAISE));
        self.scale_raised(raised, fields)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn split_for_log(&mut self, x: V) -> [V; 2] {
        let mantissa = self.unary(Op::Mantissa, x);
        let exponent = self.unary(Op::Exponent, x);
        let is_halved = self.with_float(Op::FLt, mantissa, 1.0);
        let next = self.with_float(Op::FAdd, exponent, 1.0);
        [mantissa, self.select(is_halved, next, exponent)]
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn log2(&mut self, x: V) -> V {
        let [mantissa, exponent] = match self.0.split_for_log(x) {
            Some(parts) => parts,
            None => self.split_for_log(x),
        };
        let rest = self.with_float(Op::FSub, mantissa, 1.0);
        let slope = self.polynomial(rest, &LOG2);
        self.fma(slope, rest, exponent)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn log(&mut self, x: V) -> V {
        let log2 = self.log2(x);
        self.with_float(Op::FMul, log2, LN_2)
    }

    /// The tests on `y` alone fold away when it is a constant, as it mostly is.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn pow(&mut self, x: V, y: V) -> V {
        let is_whole = self.is_whole(y);
        let size = self.unary(Op::FAbs, x);
        let is_lowest = self.with_float(Op::FEq, x, f32::NEG_INFINITY);
        let may_be_negative = self.binary(Op::BOr, is_whole, is_lowest);
        let base = self.select(may_be_negative, size, x);
        let log = self.log2(base);
        let product = self.binary(Op::FMul, log, y);

        // Zero times infinity would be NaN, where C gives 1.
        let y_size = self.unary(Op::FAbs, y);
        let is_finite = self.with_float(Op::FLt, y_size, f32::INFINITY);
        let is_wild = self.unary(Op::BNot, is_finite);
        let base_is_one = self.with_float(Op::FEq, base, 1.0);
        let is_one = self.binary(Op::BAnd, is_wild, base_is_one);
        let y_is_zero = self.with_float(Op::FEq, y, 0.0);
        let is_one = self.binary(Op::BOr, is_one, y_is_zero);
        let product = self.replace_if(is_one, 0.0, product);
        let power = self.exp2(product);

        let half = self.with_float(Op::FMul, y, 0.5);
        let is_even = self.is_whole(half);
        let is_odd = self.binary(Op::BXor, is_whole, is_even);
        let is_odd = self.binary(Op::BAnd, is_whole, is_odd);
        let (sign, none) = (self.0.word(SIGN), self.0.word(0));
        let sign = self.select(is_odd, sign, none);
        let sign = self.binary(Op::And, x, sign);
        let power = self.binary(Op::Or, power, sign);

        let is_square = self.with_float(Op::FEq, y, 2.0);
        let square = self.binary(Op::FMul, x, x);
        let power = self.select(is_square, square, power);
        let is_first = self.with_float(Op::FEq, y, 1.0);
        self.select(is_first, x, power)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn is_whole(&mut self, x: V) -> V {
        let whole = self.unary(Op::Floor, x);
        self.binary(Op::FEq, whole, x)
    }

    /// `exp(size) / 2` and `exp(-size) / 2`.
    fn half_exponentials(&mut self, size: V) -> (V, V) {
        // Squaring last keeps the values just below overflow.
        let half = self.with_float(Op::FMul, size, 0.5);
        let root = self.exp(half);
        let half_root = self.with_float(Op::FMul, root, 0.5);
        let rising = self.binary(Op::FMul, half_root, root);
        (rising, self.constant_first(Op::FDiv, 0.25, rising))
    }

    pub(super) fn sinh(&mut self, x: V) -> V {
        let size = self.unary(Op::FAbs, x);
        let (rising, falling) = self.half_exponentials(size);
        let large = self.binary(Op::FSub, rising, falling);
        self.odd_function(x, 1.0, &SINH, large)
    }

    pub(super) fn cosh(&mut self, x: V) -> V {
        let size = self.unary(Op::FAbs, x);
        let (rising, falling) = self.half_exponentials(size);
        self.binary(Op::FAdd, rising, falling)
    }

    pub(super) fn tanh(&mut self, x: V) -> V {
        let size = self.unary(Op::FAbs, x);
        let twice = self.binary(Op::FAdd, size, size);
        let rising = self.exp(twice);
        let sum = self.with_float(Op::FAdd, rising, 1.0);
        let gap = self.constant_first(Op::FDiv, 2.0, sum);
        let large = self.constant_first(Op::FSub, 1.0, gap);
        self.odd_function(x, 0.5, &TANH, large)
    }

    /// The polynomial below `bound`, and `large` from there up, with the sign of `x`.
    fn odd_function(&mut self, x: V, bound: f32, coefficients: &[f32], large: V) -> V {
        let size = self.unary(Op::FAbs, x);
        let square = self.binary(Op::FMul, x, x);
        let small = self.odd_polynomial(size, square, coefficients);
        let is_small = self.with_float(Op::FLt, size, bound);
        let result = self.select(is_small, small, large);
        self.times_sign(result, x)
    }

    /// `log(1 + x)`, accurate near 0.
    fn log_one_plus(&mut self, x: V) -> V {
        let sum = self.with_float(Op::FAdd, x, 1.0);
        let log = self.log(sum);
        let kept = self.with_float(Op::FSub, sum, 1.0);
        let lost = self.binary(Op::FSub, x, kept);
        let correction = self.binary(Op::FDiv, lost, sum);
        let corrected = self.binary(Op::FAdd, log, correction);
        let is_moderate = self.with_float(Op::FLt, x, HUGE);
        self.select(is_moderate, corrected, log)
    }

    /// `log(1 + excess)`, or `log(2 * size)` where computing `excess` may have overflowed.
    fn inverse_hyperbolic(&mut self, size: V, excess: V) -> V {
        let is_huge = self.constant_first(Op::FLt, HUGE, size);
        let excess = self.select(is_huge, size, excess);
        let log = self.log_one_plus(excess);
        let doubled = self.with_float(Op::FAdd, log, LN_2);
        self.select(is_huge, doubled, log)
    }

    pub(super) fn asinh(&mut self, x: V) -> V {
        let size = self.unary(Op::FAbs, x);
        let square = self.binary(Op::FMul, x, x);
        let sum = self.with_float(Op::FAdd, square, 1.0);
        let root = self.unary(Op::Sqrt, sum);
        let divisor = self.with_float(Op::FAdd, root, 1.0);
        let root_less_one = self.binary(Op::FDiv, square, divisor);
        let excess = self.binary(Op::FAdd, size, root_less_one);
        let result = self.inverse_hyperbolic(size, excess);
        self.times_sign(result, x)
    }

    pub(super) fn acosh(&mut self, x: V) -> V {
        let below = self.with_float(Op::FSub, x, 1.0);
        let above = self.with_float(Op::FAdd, x, 1.0);
        let (low, high) = (self.unary(Op::Sqrt, below), self.unary(Op::Sqrt, above));
        let excess = self.fma(low, high, below);
        self.inverse_hyperbolic(x, excess)
    }

    pub(super) fn atanh(&mut self, x: V) -> V {
        let size = self.unary(Op::FAbs, x);
        let twice = self.binary(Op::FAdd, size, size);
        let rest = self.constant_first(Op::FSub, 1.0, size);
        let excess = self.binary(Op::FDiv, twice, rest);
        let log = self.log_one_plus(excess);
        let half = self.with_float(Op::FMul, log, 0.5);
        let is_outside = self.with_float(Op::FLt, rest, 0.0);
        let half = self.replace_if(is_outside, f32::NAN, half);
        self.times_sign(half, x)
    }
}
