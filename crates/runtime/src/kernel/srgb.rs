//! sRGB's curve, as minimax polynomials.

use shadelane_ir::{Op, Value};

use super::code::Code;

/// In the encoded value, highest power first. Its relative error is under 4e-4.
const TO_LINEAR: [f32; 7] = [
    -0.08246236,
    0.30982453,
    -0.52789235,
    0.76583016,
    0.49945095,
    0.034373265,
    0.000876,
];
/// In the fourth root of the linear value. It is within 0.01 of an 8-bit level.
const FROM_LINEAR: [f32; 5] = [0.081330925, -0.3355055, 1.1226866, 0.19613345, -0.06461115];
const TOE_SLOPE: f32 = 12.92;

fn polynomial(c: &Code, coefficients: &[f32], x: Value) -> Value {
    let first = c.constant(coefficients[0]);
    coefficients[1..]
        .iter()
        .fold(first, |sum, &next| c.fma(sum, x, next))
}

/// `level` is a float from 0 to 255.
pub fn to_linear(c: &Code, level: Value) -> Value {
    let curve = c.fmin(polynomial(c, &TO_LINEAR, c.fmul(level, 1.0 / 255.0)), 1.0);
    c.select(
        c.flt(level, 11.0),
        c.fmul(level, 1.0 / 255.0 / TOE_SLOPE),
        curve,
    )
}

/// From 0 to 1, give or take the polynomial's error.
pub fn from_linear(c: &Code, linear: Value) -> Value {
    let linear = c.clamp(linear, 0.0, 1.0);
    let root = c.op(Op::Sqrt, &[c.op(Op::Sqrt, &[linear])]);
    c.select(
        c.fle(linear, 0.003_130_8),
        c.fmul(linear, TOE_SLOPE),
        polynomial(c, &FROM_LINEAR, root),
    )
}
