//! The composite ops, each written once in terms of simpler ones.
//!
//! The same code computes a value for the constant folder and the interpreter, and emits
//! instructions for a back end, so they cannot disagree on a bit. The polynomials are minimax fits
//! whose coefficients were rounded one at a time.
//!
//! The common ones are always inlined, so that the raster pipeline's loops over them vectorise.

mod bits;
mod exponential;
mod parts;
mod trigonometry;

use crate::Op;

const SIGN: u32 = 0x8000_0000;
/// Adding it rounds a float to a whole number, which is then in the low bits.
pub const ROUNDER: f32 = 12_582_912.0;

/// Something that applies simple ops: to numbers, or by emitting instructions.
pub trait Arithmetic {
    type Value: Copy;

    /// Whether it takes `Scale`, `Exponent` and `Mantissa` as they are.
    const HAS_EXPONENT_OPS: bool = true;

    fn word(&mut self, bits: u32) -> Self::Value;

    fn op(&mut self, op: Op, args: &[Self::Value]) -> Self::Value;

    /// The bits of `value`, if they are known now.
    fn known(&self, value: Self::Value) -> Option<u32>;

    /// What [`split_for_log`] gives, from an emitter that has a quicker way to it.
    #[inline(always)]
    fn split_for_log(&mut self, _: Self::Value) -> Option<[Self::Value; 2]> {
        None
    }
}

/// Writes a composite op in ops that are not composite. Gives `None` for any other op.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn expand<A: Arithmetic>(arithmetic: &mut A, op: Op, args: &[A::Value]) -> Option<A::Value> {
    if !op.is_composite() {
        return None;
    }
    let mut m = Maths(arithmetic);
    let (a, b) = (args[0], args[args.len().min(2) - 1]);
    Some(match op {
        Op::FloatBits => m.float_bits(a),
        Op::FMinNsz | Op::FMaxNsz => {
            let is_nan = m.binary(Op::FNe, b, b);
            let b = m.select(is_nan, a, b);
            m.first_if_less(op == Op::FMinNsz, a, b)
        }
        Op::PseudoMin | Op::PseudoMax => m.first_if_less(op == Op::PseudoMin, a, b),
        Op::Fract => {
            let whole = m.unary(Op::Floor, a);
            m.binary(Op::FSub, a, whole)
        }
        Op::InverseSqrt => {
            let root = m.unary(Op::Sqrt, a);
            m.constant_first(Op::FDiv, 1.0, root)
        }
        Op::Sin => m.sin(a),
        Op::Cos => m.cos(a),
        Op::Tan => m.tan(a),
        Op::Asin => m.asin(a),
        Op::Acos => m.acos(a),
        Op::Atan => {
            let one = m.float(1.0);
            m.atan2(a, one)
        }
        Op::Atan2 => m.atan2(a, b),
        Op::Sinh => m.sinh(a),
        Op::Cosh => m.cosh(a),
        Op::Tanh => m.tanh(a),
        Op::Asinh => m.asinh(a),
        Op::Acosh => m.acosh(a),
        Op::Atanh => m.atanh(a),
        Op::Exp => m.exp(a),
        Op::Exp2 => m.exp2(a),
        Op::Log => m.log(a),
        Op::Log2 => m.log2(a),
        Op::Pow => m.pow(a, b),
        Op::FToHalf => m.float_to_half(a),
        Op::HalfToF => m.half_to_float(a),
        Op::RoundHalf => m.round_half(a),
        Op::SDiv => m.signed_quotient(a, b),
        Op::UDiv => m.unsigned_quotient(a, b),
        Op::SRem => m.signed_remainder(a, b),
        Op::URem => m.unsigned_remainder(a, b),
        Op::SMulHigh => m.signed_high_product(a, b),
        Op::CountOnes => m.count_ones(a),
        Op::LeadingZeros => m.leading_zeros(a),
        Op::ReverseBits => m.reverse_bits(a),
        _ => unreachable!("{op:?} is composite, and needs an expansion"),
    })
}

/// Like [`expand`], for a machine that also lacks `Scale`, `Exponent` and `Mantissa`.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn expand_without_exponent_ops<A: Arithmetic>(
    arithmetic: &mut A,
    op: Op,
    args: &[A::Value],
) -> Option<A::Value> {
    match parts::expand(arithmetic, op, args) {
        None => expand(&mut parts::WithoutExponentOps(arithmetic), op, args),
        part => part,
    }
}

/// A mantissa in [0.75, 1.5), and the power of two that makes `x` of it, in integer ops.
pub fn split_for_log<A: Arithmetic>(arithmetic: &mut A, x: A::Value) -> [A::Value; 2] {
    Maths(&mut parts::WithoutExponentOps(arithmetic)).split_for_log(x)
}

/// The value of a composite op's expansion.
pub fn evaluate(op: Op, args: [u32; 4]) -> Option<u32> {
    expand(&mut Numbers, op, &args)
}

struct Numbers;

impl Arithmetic for Numbers {
    type Value = u32;

    #[inline(always)]
    fn word(&mut self, bits: u32) -> u32 {
        bits
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn op(&mut self, op: Op, args: &[u32]) -> u32 {
        let args = std::array::from_fn(|i| args.get(i).copied().unwrap_or(0));
        op.evaluate_simple(args).expect("a simple op")
    }

    fn known(&self, _: u32) -> Option<u32> {
        None
    }
}

/// Shorthand that the expansions share.
struct Maths<'a, A>(&'a mut A);

impl<V: Copy, A: Arithmetic<Value = V>> Maths<'_, A> {
    #[inline(always)]
    fn float(&mut self, value: f32) -> V {
        self.0.word(value.to_bits())
    }

    #[inline(always)]
    fn unary(&mut self, op: Op, a: V) -> V {
        self.0.op(op, &[a])
    }

    #[inline(always)]
    fn binary(&mut self, op: Op, a: V, b: V) -> V {
        self.0.op(op, &[a, b])
    }

    #[inline(always)]
    fn with_word(&mut self, op: Op, a: V, b: u32) -> V {
        let b = self.0.word(b);
        self.binary(op, a, b)
    }

    #[inline(always)]
    fn with_float(&mut self, op: Op, a: V, b: f32) -> V {
        self.with_word(op, a, b.to_bits())
    }

    #[inline(always)]
    fn constant_first(&mut self, op: Op, a: f32, b: V) -> V {
        let a = self.float(a);
        self.binary(op, a, b)
    }

    #[inline(always)]
    fn fma(&mut self, a: V, b: V, c: V) -> V {
        self.0.op(Op::Fma, &[a, b, c])
    }

    /// `a * factor + addend`.
    #[inline(always)]
    fn add_multiple(&mut self, addend: V, a: V, factor: f32) -> V {
        let factor = self.float(factor);
        self.fma(a, factor, addend)
    }

    /// `a * factor + addend`.
    #[inline(always)]
    fn linear(&mut self, a: V, factor: f32, addend: f32) -> V {
        let addend = self.float(addend);
        self.add_multiple(addend, a, factor)
    }

    #[inline(always)]
    fn select(&mut self, condition: V, a: V, b: V) -> V {
        self.0.op(Op::Select, &[condition, a, b])
    }

    #[inline(always)]
    fn replace_if(&mut self, condition: V, constant: f32, otherwise: V) -> V {
        let constant = self.float(constant);
        self.select(condition, constant, otherwise)
    }

    /// `a` if it is less than `b`, or with `is_less` false, greater. Otherwise `b`.
    #[inline(always)]
    fn first_if_less(&mut self, is_less: bool, a: V, b: V) -> V {
        let (low, high) = if is_less { (a, b) } else { (b, a) };
        let wins = self.binary(Op::FLt, low, high);
        self.select(wins, a, b)
    }

    /// Clamps. Unlike `min` and `max`, it keeps a NaN.
    #[inline(always)]
    fn limit(&mut self, a: V, low: f32, high: f32) -> V {
        let above = self.constant_first(Op::FLt, high, a);
        let a = self.replace_if(above, high, a);
        let below = self.with_float(Op::FLt, a, low);
        self.replace_if(below, low, a)
    }

    /// Negates `a` if the sign bit of `sign` is set.
    #[inline(always)]
    fn times_sign(&mut self, a: V, sign: V) -> V {
        let sign = self.with_word(Op::And, sign, SIGN);
        self.binary(Op::Xor, a, sign)
    }

    /// The coefficients start with the constant term.
    #[inline(always)]
    fn polynomial(&mut self, x: V, coefficients: &[f32]) -> V {
        let (&last, rest) = coefficients.split_last().expect("a coefficient");
        let mut sum = self.float(last);
        for &coefficient in rest.iter().rev() {
            let coefficient = self.float(coefficient);
            sum = self.fma(sum, x, coefficient);
        }
        sum
    }

    /// `x + x^3 * polynomial(square)`.
    #[inline(always)]
    fn odd_polynomial(&mut self, x: V, square: V, coefficients: &[f32]) -> V {
        let cube = self.binary(Op::FMul, x, square);
        let sum = self.polynomial(square, coefficients);
        self.fma(sum, cube, x)
    }
}
