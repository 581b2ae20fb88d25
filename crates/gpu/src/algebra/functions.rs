//! Maths functions in terms of the few that GPUs have, to GLSL's accuracy and no more.
//!
//! The polynomials are minimax fits of the absolute error.

use std::f32::consts::{FRAC_PI_2, LN_2, LOG2_E, PI};

use shadelane_ir::{Op, Value};

use super::Floats;

/// `acos(x) / sqrt(1 - x)` from 0 to 1, which makes `acos` right to 6e-6.
const ARC_COSINE: [f32; 5] = [
    FRAC_PI_2,
    -0.21436654,
    0.08602126,
    -0.038224135,
    0.010044139,
];
/// `atan(x) / x` as a polynomial in `x * x` from 0 to 1, which makes `atan` right to 1.2e-5.
const ARC_TANGENT: [f32; 5] = [0.9998663, -0.33030444, 0.18015787, -0.08515411, 0.020843966];
/// Whole powers up to this one take fewer products than a logarithm and an exponential do.
const MAX_MULTIPLIED_POWER: f32 = 16.0;

impl Floats<'_, '_> {
    pub(super) fn function(&mut self, op: Op, args: &[Value]) -> Option<Value> {
        let (x, y) = (args[0], args[args.len() - 1]);
        Some(match op {
            Op::FDiv if self.known(x) != Some(1.0) => {
                let scale = self.reciprocal(y);
                self.op(Op::FMul, &[x, scale])
            }
            Op::Exp => self.exponential(x, 1.0),
            Op::Log => self.logarithm(x, 1.0),
            Op::Pow => self.power(x, y),
            Op::Tan => {
                let sides = [Op::Sin, Op::Cos].map(|side| self.op(side, &[x]));
                self.op(Op::FDiv, &sides)
            }
            Op::Asin => {
                let angle = self.arc_cosine_of_size(x);
                let size = self.subtract_from(FRAC_PI_2, angle);
                self.with_sign_of(x, size)
            }
            Op::Acos => {
                let angle = self.arc_cosine_of_size(x);
                self.reflect_if_negative(x, angle)
            }
            Op::Atan => {
                let one = self.emitter.float(1.0);
                self.arc_tangent(x, one)
            }
            Op::Atan2 => self.arc_tangent(x, y),
            Op::Sinh | Op::Cosh => {
                let rising = self.exponential(x, 1.0);
                let falling = self.reciprocal(rising);
                let combine = if op == Op::Sinh { Op::FSub } else { Op::FAdd };
                let twice = self.op(combine, &[rising, falling]);
                self.with(Op::FMul, twice, 0.5)
            }
            // This form gives ±1 where the exponential overflows.
            Op::Tanh => {
                let power = self.exponential(x, 2.0);
                let sum = self.with(Op::FAdd, power, 1.0);
                let share = self.reciprocal(sum);
                self.polynomial(share, &[1.0, -2.0])
            }
            Op::Asinh => {
                let size = self.op(Op::FAbs, &[x]);
                let size = self.area(size, 1.0);
                self.with_sign_of(x, size)
            }
            Op::Acosh => self.area(x, -1.0),
            Op::Atanh => {
                let sides = [self.with(Op::FAdd, x, 1.0), self.subtract_from(1.0, x)];
                let ratio = self.op(Op::FDiv, &sides);
                self.logarithm(ratio, 0.5)
            }
            _ => return None,
        })
    }

    fn subtract_from(&mut self, total: f32, x: Value) -> Value {
        let total = self.emitter.float(total);
        self.op(Op::FSub, &[total, x])
    }

    /// The coefficients start with the constant term.
    fn polynomial(&mut self, x: Value, coefficients: &[f32]) -> Value {
        let terms: Vec<Value> = coefficients
            .iter()
            .map(|&c| self.emitter.float(c))
            .collect();
        let horner = |sum, term| self.op(Op::Fma, &[sum, x, term]);
        terms.into_iter().rev().reduce(horner).unwrap_or(x)
    }

    /// `exp(rate * x)`
    fn exponential(&mut self, x: Value, rate: f32) -> Value {
        let power = self.with(Op::FMul, x, rate * LOG2_E);
        self.op(Op::Exp2, &[power])
    }

    /// `scale * log(x)`
    fn logarithm(&mut self, x: Value, scale: f32) -> Value {
        let power = self.op(Op::Log2, &[x]);
        self.with(Op::FMul, power, scale * LN_2)
    }

    /// `log(x + sqrt(x * x + shift))`
    fn area(&mut self, x: Value, shift: f32) -> Value {
        let shift = self.emitter.float(shift);
        let square = self.op(Op::Fma, &[x, x, shift]);
        let root = self.op(Op::Sqrt, &[square]);
        let sum = self.op(Op::FAdd, &[x, root]);
        self.logarithm(sum, 1.0)
    }

    fn power(&mut self, base: Value, exponent: Value) -> Value {
        match self.known(exponent) {
            Some(0.0) => self.emitter.float(1.0),
            Some(0.5) => self.op(Op::Sqrt, &[base]),
            Some(-0.5) => self.op(Op::InverseSqrt, &[base]),
            Some(n) if n.fract() == 0.0 && n.abs() <= MAX_MULTIPLIED_POWER => {
                let (times, mut power) = (n.abs() as u32, base);
                for bit in (0..times.ilog2()).rev() {
                    power = self.op(Op::FMul, &[power, power]);
                    if times >> bit & 1 != 0 {
                        power = self.op(Op::FMul, &[power, base]);
                    }
                }
                if n < 0.0 {
                    self.reciprocal(power)
                } else {
                    power
                }
            }
            _ => {
                let logarithm = self.op(Op::Log2, &[base]);
                let power = self.op(Op::FMul, &[logarithm, exponent]);
                self.op(Op::Exp2, &[power])
            }
        }
    }

    fn if_negative(&mut self, x: Value, then: Value, otherwise: Value) -> Value {
        let is_negative = self.with(Op::FLt, x, 0.0);
        self.op(Op::Select, &[is_negative, then, otherwise])
    }

    fn with_sign_of(&mut self, x: Value, size: Value) -> Value {
        let negated = self.op(Op::FNeg, &[size]);
        self.if_negative(x, negated, size)
    }

    fn reflect_if_negative(&mut self, x: Value, angle: Value) -> Value {
        let reflected = self.subtract_from(PI, angle);
        self.if_negative(x, reflected, angle)
    }

    fn arc_cosine_of_size(&mut self, x: Value) -> Value {
        let size = self.op(Op::FAbs, &[x]);
        let rest = self.subtract_from(1.0, size);
        let factors = [
            self.op(Op::Sqrt, &[rest]),
            self.polynomial(size, &ARC_COSINE),
        ];
        self.op(Op::FMul, &factors)
    }

    fn arc_tangent(&mut self, y: Value, x: Value) -> Value {
        let [rise, run] = [y, x].map(|side| self.op(Op::FAbs, &[side]));
        let sides = [Op::FMin, Op::FMax].map(|pick| self.op(pick, &[rise, run]));
        let slope = self.op(Op::FDiv, &sides);
        // The origin gives 0 / 0, which this turns into 0.
        let slope = self.with(Op::FMax, slope, 0.0);
        let square = self.op(Op::FMul, &[slope, slope]);
        let series = self.polynomial(square, &ARC_TANGENT);
        let shallow = self.op(Op::FMul, &[slope, series]);
        let steep = self.subtract_from(FRAC_PI_2, shallow);
        let is_steep = self.op(Op::FLt, &[run, rise]);
        let angle = self.op(Op::Select, &[is_steep, steep, shallow]);
        let angle = self.reflect_if_negative(x, angle);
        self.with_sign_of(y, angle)
    }
}
