//! sRGB's curve, as minimax polynomials.

use shadelane_ir::{Op, Value};

use super::code::Code;

/// In the 8-bit level, highest power first. Its relative error is under 4e-4, and 255 gives just 1.
const TO_LINEAR: [f32; 6] = [
    9.899781e-14,
    -8.295397e-11,
    4.2163414e-8,
    7.848349e-6,
    1.3197082e-4,
    8.9151226e-4,
];
/// In the square root of the linear value. It is within 0.02 of an 8-bit level.
const FROM_LINEAR: [f32; 8] = [
    1.8439041,
    -7.5572877,
    12.843162,
    -11.812187,
    6.528078,
    -2.4257345,
    1.6239192,
    -0.043782764,
];
const TOE_SLOPE: f32 = 12.92;

fn polynomial(c: &Code, coefficients: &[f32], x: Value) -> Value {
    let first = c.constant(coefficients[0]);
    coefficients[1..]
        .iter()
        .fold(first, |sum, &next| c.fma(sum, x, next))
}

/// `level` is a float from 0 to 255.
pub fn to_linear(c: &Code, level: Value) -> Value {
    let curve = polynomial(c, &TO_LINEAR, level);
    c.select(
        c.flt(level, 11.0),
        c.fmul(level, 1.0 / 255.0 / TOE_SLOPE),
        curve,
    )
}

/// From 0 to 1, give or take the polynomial's error.
pub fn from_linear(c: &Code, linear: Value) -> Value {
    let linear = c.clamp(linear, 0.0, 1.0);
    let root = c.op(Op::Sqrt, &[linear]);
    c.select(
        c.fle(linear, 0.003_130_8),
        c.fmul(linear, TOE_SLOPE),
        polynomial(c, &FROM_LINEAR, root),
    )
}
