//! The bodies of the functions that work on each component alone.

use shadelane_ir::{Op, Value};

use crate::scalar::Math;

const SIGN: u32 = 0x8000_0000;
const EXPONENT: u32 = 0x7f80_0000;
const MANTISSA_BITS: u32 = 23;
const EXPONENT_BIAS: u32 = 127;

pub(super) fn sign(m: &mut Math, x: Value) -> Value {
    let zero = m.float(0.0);
    let is_negative = m.op(Op::FLt, &[x, zero]);
    let is_positive = m.op(Op::FLt, &[zero, x]);
    let at_most_zero = m.select_words(is_negative, (-1f32).to_bits(), 0);
    let one = m.float(1.0);
    m.select(is_positive, one, at_most_zero)
}

pub(super) fn integer_sign(m: &mut Math, x: Value) -> Value {
    let raised = m.with_word(Op::SMax, x, -1i32 as u32);
    m.with_word(Op::SMin, raised, 1)
}

/// The product is rounded, because fused `mod(1., .1)` is just below zero.
pub(super) fn modulo(m: &mut Math, x: Value, y: Value) -> Value {
    let quotient = m.op(Op::FDiv, &[x, y]);
    let whole = m.op(Op::Floor, &[quotient]);
    let multiple = m.unfused_product(y, whole);
    m.sub(x, multiple)
}

/// Unlike `a + (b - a) * t`, this form is exact at both ends however far apart they are.
pub(super) fn mix(m: &mut Math, a: Value, b: Value, t: Value) -> Value {
    let share_of_a = m.subtract_product(a, t, a);
    m.fma(t, b, share_of_a)
}

pub(super) fn step(m: &mut Math, edge: Value, x: Value) -> Value {
    let is_below = m.op(Op::FLt, &[x, edge]);
    m.select_words(is_below, 0, 1f32.to_bits())
}

/// The edges are nearly always uniform, so their reciprocal leaves the pixel loop. The curve is
/// flat enough at the top to reach 1 exactly all the same.
pub(super) fn smoothstep(m: &mut Math, low: Value, high: Value, x: Value) -> Value {
    let width = m.sub(high, low);
    let scale = m.reciprocal(width);
    let distance = m.sub(x, low);
    let t = m.mul(distance, scale);
    let t = m.clamp(t, 0.0, 1.0);
    let square = m.mul(t, t);
    let (minus_two, three) = (m.float(-2.0), m.float(3.0));
    let slope = m.fma(t, minus_two, three);
    m.mul(square, slope)
}

pub(super) fn is_infinite(m: &mut Math, x: Value) -> Value {
    let size = m.op(Op::FAbs, &[x]);
    m.with_float(Op::FEq, size, f32::INFINITY)
}

/// The fraction and the whole part, both with the sign of `x`.
pub(super) fn modf(m: &mut Math, x: Value) -> [Value; 2] {
    let whole = m.op(Op::Trunc, &[x]);
    let is_whole = m.op(Op::FEq, &[x, whole]);
    let signed_zero = m.with_word(Op::And, x, SIGN);
    let fraction = m.sub(x, whole);
    [m.select(is_whole, signed_zero, fraction), whole]
}

/// A significand in [0.5, 1) and its power of two. Zero, infinity and NaN stay, with power 0.
pub(super) fn frexp(m: &mut Math, x: Value) -> [Value; 2] {
    const DENORMAL_SHIFT: u32 = 24;
    const BIAS: u32 = EXPONENT_BIAS - 1;
    let size = m.op(Op::FAbs, &[x]);
    let is_denormal = m.with_float(Op::FLt, size, f32::MIN_POSITIVE);
    let enlarged = m.with_float(Op::FMul, x, (1 << DENORMAL_SHIFT) as f32);
    let normal = m.select(is_denormal, enlarged, x);

    let field = m.with_word(Op::And, normal, EXPONENT);
    let field = m.with_word(Op::UShr, field, MANTISSA_BITS);
    let bias = m.select_words(is_denormal, BIAS + DENORMAL_SHIFT, BIAS);
    let power = m.op(Op::ISub, &[field, bias]);
    let significand = m.with_word(Op::And, normal, !EXPONENT);
    let significand = m.with_word(Op::Or, significand, BIAS << MANTISSA_BITS);

    let is_finite = m.with_float(Op::FLt, size, f32::INFINITY);
    let is_not_zero = m.with_float(Op::FNe, x, 0.0);
    let splits = m.op(Op::BAnd, &[is_finite, is_not_zero]);
    let zero = m.word(0);
    [
        m.select(splits, significand, x),
        m.select(splits, power, zero),
    ]
}

/// Scales in three steps, because the power of two itself may not be a float.
pub(super) fn ldexp(m: &mut Math, x: Value, power: Value) -> Value {
    // Going down, a step stops a mantissa short of the denormals, and the odd step goes first.
    // So only the last step can round a result that is not zero.
    const LOWEST_STEP: i32 = -102;
    let mut left = power;
    let steps = [(); 3].map(|()| {
        let raised = m.with_word(Op::SMax, left, LOWEST_STEP as u32);
        let step = m.with_word(Op::SMin, raised, EXPONENT_BIAS);
        left = m.op(Op::ISub, &[left, step]);
        step
    });
    steps.into_iter().rev().fold(x, |scaled, step| {
        let field = m.with_word(Op::IAdd, step, EXPONENT_BIAS);
        let factor = m.with_word(Op::Shl, field, MANTISSA_BITS);
        m.unfused_product(scaled, factor)
    })
}

pub(super) fn fwidth(m: &mut Math, x: Value) -> Value {
    let slopes = [Op::Ddx, Op::Ddy].map(|op| {
        let slope = m.op(op, &[x]);
        m.op(Op::FAbs, &[slope])
    });
    m.op(Op::FAdd, &slopes)
}

/// Applies `curve` to the size of `x`, and keeps its sign.
fn keeping_sign(m: &mut Math, x: Value, curve: fn(&mut Math, Value) -> Value) -> Value {
    let size = m.op(Op::FAbs, &[x]);
    let curved = curve(m, size);
    let sign = m.with_word(Op::And, x, SIGN);
    m.op(Op::Or, &[curved, sign])
}

pub(super) fn srgb_to_linear(m: &mut Math, x: Value) -> Value {
    keeping_sign(m, x, |m, x| {
        let is_dark = m.with_float(Op::FLt, x, 0.04045);
        let dark = m.with_float(Op::FMul, x, 1.0 / 12.92);
        let (scale, offset) = (m.float(1.0 / 1.055), m.float(0.055 / 1.055));
        let base = m.fma(x, scale, offset);
        let bright = m.with_float(Op::Pow, base, 2.4);
        m.select(is_dark, dark, bright)
    })
}

pub(super) fn linear_to_srgb(m: &mut Math, x: Value) -> Value {
    keeping_sign(m, x, |m, x| {
        let is_dark = m.with_float(Op::FLt, x, 0.0031308);
        let dark = m.with_float(Op::FMul, x, 12.92);
        let root = m.with_float(Op::Pow, x, 1.0 / 2.4);
        // The offset is taken from the rounded scale, so that white stays 1.
        let (scale, offset) = (m.float(1.055), m.float(1.0 - 1.055));
        let bright = m.fma(root, scale, offset);
        m.select(is_dark, dark, bright)
    })
}
