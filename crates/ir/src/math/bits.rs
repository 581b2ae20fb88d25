//! Integer division, bit counting and 16-bit floats, which vector units mostly lack.

use super::{Arithmetic, Maths, SIGN};
use crate::Op;

const QUIET_NAN: u32 = 0x7fc0_0000;
const INFINITY: u32 = 0x7f80_0000;
const HALF_INFINITY: u32 = 0x7c00;
const HALF_NAN: u32 = 0x7e00;
/// How many more mantissa bits a float has than a half.
const EXTRA_BITS: u32 = 13;
/// The difference between the exponent biases of a float and a half, in a float's place.
const REBIAS: u32 = (127 - 15) << 23;

impl<V: Copy, A: Arithmetic<Value = V>> Maths<'_, A> {
    fn word_if(&mut self, condition: V, word: u32, otherwise: V) -> V {
        let word = self.0.word(word);
        self.select(condition, word, otherwise)
    }

    fn word_minus(&mut self, word: u32, a: V) -> V {
        let word = self.0.word(word);
        self.binary(Op::ISub, word, a)
    }

    pub(super) fn float_bits(&mut self, x: V) -> V {
        let is_nan = self.binary(Op::FNe, x, x);
        self.word_if(is_nan, QUIET_NAN, x)
    }

    pub(super) fn float_to_half(&mut self, x: V) -> V {
        let size = self.with_word(Op::And, x, !SIGN);
        // A half's denormals are as far apart as the floats just above 0.5.
        let aligned = self.with_float(Op::FAdd, size, 0.5);
        let denormal = self.with_float(Op::ISub, aligned, 0.5);
        let kept = self.with_word(Op::UShr, size, EXTRA_BITS);
        let odd = self.with_word(Op::And, kept, 1);
        let biased = self.with_word(Op::IAdd, size, 0xfff_u32.wrapping_sub(REBIAS));
        let rounded = self.binary(Op::IAdd, biased, odd);
        let normal = self.with_word(Op::UShr, rounded, EXTRA_BITS);
        let normal = self.with_word(Op::UMin, normal, HALF_INFINITY);
        let is_denormal = self.with_word(Op::ULt, size, REBIAS + (1 << 23));
        let half = self.select(is_denormal, denormal, normal);
        let sign = self.with_word(Op::And, x, SIGN);
        let sign = self.with_word(Op::UShr, sign, 16);
        let half = self.binary(Op::Or, half, sign);
        let is_nan = self.binary(Op::FNe, x, x);
        self.word_if(is_nan, HALF_NAN, half)
    }

    pub(super) fn half_to_float(&mut self, half: V) -> V {
        let size = self.with_word(Op::And, half, 0x7fff);
        let placed = self.with_word(Op::Shl, size, EXTRA_BITS);
        let finite = self.with_word(Op::FMul, placed, REBIAS + (127 << 23));
        let special = self.with_word(Op::Or, placed, INFINITY);
        let is_finite = self.with_word(Op::ULt, size, HALF_INFINITY);
        let result = self.select(is_finite, finite, special);
        let sign = self.with_word(Op::Shl, half, 16);
        self.times_sign(result, sign)
    }

    /// Adds and takes away a number so large that only the bits of a half are left.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn round_half(&mut self, x: V) -> V {
        let size = self.unary(Op::FAbs, x);
        let power = self.with_word(Op::And, x, INFINITY);
        let power = self.with_word(Op::UMax, power, REBIAS + (1 << 23));
        let power = self.with_float(Op::UMin, power, 65536.0);
        let large = self.with_word(Op::IAdd, power, EXTRA_BITS << 23);
        let sum = self.binary(Op::FAdd, size, large);
        let rounded = self.binary(Op::FSub, sum, large);
        let overflows = self.constant_first(Op::FLt, 65504.0, rounded);
        let rounded = self.replace_if(overflows, f32::INFINITY, rounded);
        self.times_sign(rounded, x)
    }

    /// Granlund and Montgomery's division by an invariant integer.
    fn quotient_by_constant(&mut self, a: V, divisor: u32) -> V {
        if divisor == 0 {
            return self.0.word(0);
        }
        if divisor.is_power_of_two() {
            return self.with_word(Op::UShr, a, divisor.ilog2());
        }
        let (log, divisor) = (divisor.ilog2() + 1, u64::from(divisor));
        let magic = (((1 << log) - divisor) << 32) / divisor + 1;
        let estimate = self.with_word(Op::UMulHigh, a, magic as u32);
        let rest = self.binary(Op::ISub, a, estimate);
        let half_rest = self.with_word(Op::UShr, rest, 1);
        let sum = self.binary(Op::IAdd, estimate, half_rest);
        self.with_word(Op::UShr, sum, log - 1)
    }

    /// Multiplies by a reciprocal, so that a uniform divisor's part is hoisted.
    pub(super) fn unsigned_quotient(&mut self, a: V, divisor: V) -> V {
        if let Some(divisor) = self.0.known(divisor) {
            return self.quotient_by_constant(a, divisor);
        }
        // Just under 2^32, so that the reciprocal is never too large.
        let real = self.unary(Op::UToF, divisor);
        let rough = self.constant_first(Op::FDiv, 4_294_966_784.0, real);
        let rough = self.unary(Op::FToU, rough);
        let negated = self.word_minus(0, divisor);
        let error = self.binary(Op::IMul, negated, rough);
        let step = self.binary(Op::UMulHigh, rough, error);
        let reciprocal = self.binary(Op::IAdd, rough, step);

        // The estimate is at most two short.
        let mut quotient = self.binary(Op::UMulHigh, a, reciprocal);
        let product = self.binary(Op::IMul, quotient, divisor);
        let mut rest = self.binary(Op::ISub, a, product);
        for _ in 0..2 {
            let is_short = self.binary(Op::ULe, divisor, rest);
            let more = self.with_word(Op::IAdd, quotient, 1);
            let less = self.binary(Op::ISub, rest, divisor);
            quotient = self.select(is_short, more, quotient);
            rest = self.select(is_short, less, rest);
        }
        let is_zero = self.with_word(Op::IEq, divisor, 0);
        self.word_if(is_zero, 0, quotient)
    }

    pub(super) fn unsigned_remainder(&mut self, a: V, divisor: V) -> V {
        if let Some(divisor) = self.0.known(divisor).filter(|d| d.is_power_of_two()) {
            return self.with_word(Op::And, a, divisor - 1);
        }
        let quotient = self.unsigned_quotient(a, divisor);
        let product = self.binary(Op::IMul, quotient, divisor);
        self.binary(Op::ISub, a, product)
    }

    /// Negates the integer `a` if `sign` is negative.
    fn times_integer_sign(&mut self, a: V, sign: V) -> V {
        let all = self.with_word(Op::SShr, sign, 31);
        let flipped = self.binary(Op::Xor, a, all);
        self.binary(Op::ISub, flipped, all)
    }

    pub(super) fn signed_quotient(&mut self, a: V, divisor: V) -> V {
        let sizes = (self.unary(Op::IAbs, a), self.unary(Op::IAbs, divisor));
        let quotient = self.unsigned_quotient(sizes.0, sizes.1);
        let sign = self.binary(Op::Xor, a, divisor);
        self.times_integer_sign(quotient, sign)
    }

    pub(super) fn signed_remainder(&mut self, a: V, divisor: V) -> V {
        let sizes = (self.unary(Op::IAbs, a), self.unary(Op::IAbs, divisor));
        let remainder = self.unsigned_remainder(sizes.0, sizes.1);
        self.times_integer_sign(remainder, a)
    }

    pub(super) fn signed_high_product(&mut self, a: V, b: V) -> V {
        let mut high = self.binary(Op::UMulHigh, a, b);
        for (sign, other) in [(a, b), (b, a)] {
            let all = self.with_word(Op::SShr, sign, 31);
            let excess = self.binary(Op::And, all, other);
            high = self.binary(Op::ISub, high, excess);
        }
        high
    }

    /// The upper and the lower of each pair of `width`-bit fields, both in the lower's place.
    fn split_fields(&mut self, a: V, width: u32) -> (V, V) {
        let mask = u32::MAX / ((1 << width) + 1);
        let shifted = self.with_word(Op::UShr, a, width);
        let upper = self.with_word(Op::And, shifted, mask);
        (upper, self.with_word(Op::And, a, mask))
    }

    pub(super) fn count_ones(&mut self, mut a: V) -> V {
        for width in [1, 2, 4] {
            let (upper, lower) = self.split_fields(a, width);
            a = self.binary(Op::IAdd, upper, lower);
        }
        let sums = self.with_word(Op::IMul, a, 0x0101_0101);
        self.with_word(Op::UShr, sums, 24)
    }

    pub(super) fn reverse_bits(&mut self, mut a: V) -> V {
        for width in [1, 2, 4, 8, 16] {
            let (upper, lower) = self.split_fields(a, width);
            let raised = self.with_word(Op::Shl, lower, width);
            a = self.binary(Op::Or, upper, raised);
        }
        a
    }

    /// Reads the top bit's place from a float's exponent.
    pub(super) fn leading_zeros(&mut self, a: V) -> V {
        // With the bit after the top one cleared, the conversion cannot round up to a power of two.
        let next = self.with_word(Op::UShr, a, 1);
        let others = self.with_word(Op::Xor, next, u32::MAX);
        let sparse = self.binary(Op::And, a, others);
        let real = self.unary(Op::UToF, sparse);
        let exponent = self.with_word(Op::UShr, real, 23);
        let zeros = self.word_minus(127 + 31, exponent);
        self.with_word(Op::UMin, zeros, 32)
    }
}
