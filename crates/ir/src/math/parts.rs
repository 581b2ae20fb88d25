//! The ops on a float's exponent and mantissa, for machines that have no instructions for them.

use super::{Arithmetic, Maths, SIGN};
use crate::Op;

const MANTISSA_BITS: u32 = 23;
const MANTISSA: u32 = (1 << MANTISSA_BITS) - 1;
const EXPONENT: u32 = !(SIGN | MANTISSA);
const BIAS: f32 = 127.0;
/// A denormal's bits, read as an integer, are its value times two to this power.
const DENORMAL_SHIFT: f32 = 149.0;

/// Scaling by this power of two gives 0, as by any lower one.
pub(super) const LEAST_DOUBLINGS: f32 = -152.0;
/// Adding it to a power leaves, in the low bits, the sum of two factors' exponent fields. At the
/// least power both factors are 0, so that nothing underflows, which takes CPUs many cycles.
pub(super) const TO_FIELDS: f32 = super::ROUNDER - LEAST_DOUBLINGS;
/// Those factors are too small by this much, 2^102.
pub(super) const RAISE: f32 = (1u128 << (2.0 * BIAS + LEAST_DOUBLINGS) as u32) as f32;

/// Passes every op on, but writes `Scale`, `Exponent` and `Mantissa` in others.
pub(super) struct WithoutExponentOps<'a, A>(pub &'a mut A);

impl<A: Arithmetic> Arithmetic for WithoutExponentOps<'_, A> {
    type Value = A::Value;

    const HAS_EXPONENT_OPS: bool = false;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn word(&mut self, bits: u32) -> A::Value {
        self.0.word(bits)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn op(&mut self, op: Op, args: &[A::Value]) -> A::Value {
        match expand(self.0, op, args) {
            Some(value) => value,
            None => self.0.op(op, args),
        }
    }

    fn known(&self, value: A::Value) -> Option<u32> {
        self.0.known(value)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn split_for_log(&mut self, x: A::Value) -> Option<[A::Value; 2]> {
        self.0.split_for_log(x)
    }
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn expand<A: Arithmetic>(
    arithmetic: &mut A,
    op: Op,
    args: &[A::Value],
) -> Option<A::Value> {
    let mut m = Maths(arithmetic);
    match op {
        Op::Scale => Some(m.scale(args[0], args[1])),
        Op::Exponent => Some(m.exponent(args[0])),
        Op::Mantissa => Some(m.mantissa(args[0])),
        _ => None,
    }
}

impl<V: Copy, A: Arithmetic<Value = V>> Maths<'_, A> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn scale(&mut self, a: V, n: V) -> V {
        let raised = self.with_float(Op::FMul, a, RAISE);
        let fields = self.with_float(Op::FAdd, n, TO_FIELDS);
        self.scale_raised(raised, fields)
    }

    /// Multiplies by two halves of the power. The first product is exact, unless the result overflows.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn scale_raised(&mut self, a: V, fields: V) -> V {
        let half = self.with_word(Op::Shl, fields, MANTISSA_BITS - 1);
        let first = self.with_word(Op::And, half, EXPONENT);
        let both = self.with_word(Op::Shl, fields, MANTISSA_BITS);
        let second = self.binary(Op::ISub, both, first);
        let partial = self.binary(Op::FMul, a, first);
        self.binary(Op::FMul, partial, second)
    }

    /// Whether `a` is a denormal or zero, and a normal float or zero with its significant bits.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn normalize(&mut self, a: V) -> (V, V) {
        let size = self.unary(Op::FAbs, a);
        let is_tiny = self.with_word(Op::SLt, size, MANTISSA + 1);
        let raised = self.unary(Op::SToF, size);
        (is_tiny, self.select(is_tiny, raised, size))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn exponent(&mut self, a: V) -> V {
        let (is_tiny, normal) = self.normalize(a);
        let field = self.with_word(Op::UShr, normal, MANTISSA_BITS);
        let field = self.unary(Op::SToF, field);
        // Only zero's field is 0, and only an infinity's or a NaN's is all ones.
        let is_zero = self.with_word(Op::IEq, normal, 0);
        let tiny_bias = self.float(BIAS + DENORMAL_SHIFT);
        let tiny_bias = self.replace_if(is_zero, f32::INFINITY, tiny_bias);
        let bias = self.float(BIAS);
        let bias = self.select(is_tiny, tiny_bias, bias);
        let exponent = self.binary(Op::FSub, field, bias);
        let is_finite = self.with_word(Op::SLt, normal, EXPONENT);
        self.select(is_finite, exponent, normal)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn mantissa(&mut self, a: V) -> V {
        let least = 0.75f32.to_bits();
        let (_, normal) = self.normalize(a);
        let above = self.with_word(Op::ISub, normal, least);
        let above = self.with_word(Op::And, above, MANTISSA);
        let mantissa = self.with_word(Op::IAdd, above, least);
        let mantissa = self.times_sign(mantissa, a);
        let is_valid = self.constant_first(Op::FLe, 0.0, a);
        let nan = self.float(f32::NAN);
        self.select(is_valid, mantissa, nan)
    }
}
