//! Holds each maths function to its promised accuracy, and prints the table in `docs/maths.md`.
//!
//! The truth is the standard library's 64-bit result. Every `SHADELANE_MATHS_STEP`th float is tried.

use std::f64::consts::LN_2;

use shadelane_ir::Op;

const QUICK_STEP: usize = 40_009;
/// Exponents for `pow`, and second coordinates for `atan`.
const OTHERS: [f32; 8] = [-7.0, -0.37, 1.0 / 2.2, 1.5, 2.2, 3.0, 32.0, 200.0];

/// The gap between floats of the size of `value`.
fn ulp(value: f64) -> f64 {
    let size = value.abs().max(f32::MIN_POSITIVE.into());
    f64::from_bits(size.to_bits() >> 52 << 52) * f64::from(f32::EPSILON)
}

/// The operands and the true result of one call.
#[derive(Clone, Copy)]
struct Call {
    x: f64,
    y: f64,
    truth: f64,
}

impl Call {
    fn ulps(self, count: f64) -> f64 {
        count * ulp(self.truth)
    }
}

/// Vulkan's bound for `exp` and `exp2`, which the hyperbolic functions inherit.
fn exponential_bound(call: Call) -> f64 {
    call.ulps(3.0 + 2.0 * call.x.abs())
}

fn logarithm_bound(call: Call) -> f64 {
    match (0.5..=2.0).contains(&call.x) {
        true => 2f64.powi(-21),
        false => call.ulps(3.0),
    }
}

/// What Vulkan's bounds allow `exp2(y * log2(x))`.
fn power_bound(call: Call) -> f64 {
    let (x, truth) = (call.x.abs(), call.x.abs().log2());
    let log_error = logarithm_bound(Call { x, truth, ..call });
    let product = call.y * truth;
    let product_error = call.y.abs() * log_error + ulp(product) / 2.0;
    exponential_bound(Call { x: product, ..call }) + call.truth.abs() * LN_2 * product_error
}

struct Function {
    op: Op,
    /// The largest `|x|` that the promise covers.
    reach: f32,
    truth: fn(f64, f64) -> f64,
    /// The largest error that is allowed.
    bound: fn(Call) -> f64,
}

fn function(op: Op, reach: f32, truth: fn(f64, f64) -> f64, bound: fn(Call) -> f64) -> Function {
    Function {
        op,
        reach,
        truth,
        bound,
    }
}

fn functions() -> Vec<Function> {
    let all = f32::INFINITY;
    let within_a_millionth: fn(Call) -> f64 = |_| 1e-6;
    // Vulkan allows these far more.
    let close: fn(Call) -> f64 = |call| call.ulps(16.0);
    let angle_within_a_millionth: fn(Call) -> f64 = |call| 1e-6 * (1.0 + call.truth.powi(2));
    vec![
        function(Op::Sqrt, all, |x, _| x.sqrt(), |call| call.ulps(0.5)),
        function(
            Op::InverseSqrt,
            all,
            |x, _| 1.0 / x.sqrt(),
            |call| call.ulps(2.0),
        ),
        function(Op::Sin, 1e4, |x, _| x.sin(), within_a_millionth),
        function(Op::Cos, 1e4, |x, _| x.cos(), within_a_millionth),
        function(Op::Tan, 1e4, |x, _| x.tan(), angle_within_a_millionth),
        function(Op::Asin, all, |x, _| x.asin(), close),
        function(Op::Acos, all, |x, _| x.acos(), close),
        function(Op::Atan, all, |x, _| x.atan(), close),
        function(Op::Atan2, all, f64::atan2, close),
        function(Op::Exp, all, |x, _| x.exp(), exponential_bound),
        function(Op::Exp2, all, |x, _| x.exp2(), exponential_bound),
        function(Op::Log, all, |x, _| x.ln(), logarithm_bound),
        function(Op::Log2, all, |x, _| x.log2(), logarithm_bound),
        function(Op::Pow, all, f64::powf, power_bound),
        function(Op::Sinh, all, |x, _| x.sinh(), close),
        function(Op::Cosh, all, |x, _| x.cosh(), close),
        function(Op::Tanh, all, |x, _| x.tanh(), close),
        function(Op::Asinh, all, |x, _| x.asinh(), close),
        function(Op::Acosh, all, |x, _| x.acosh(), close),
        function(Op::Atanh, all, |x, _| x.atanh(), close),
    ]
}

/// The largest errors so far.
#[derive(Default)]
struct Worst {
    ulps: f64,
    absolute: f64,
    /// As a part of the bound, and the operands that gave it.
    share: (f64, [f32; 2]),
}

impl Worst {
    fn add(&mut self, function: &Function, [x, y]: [f32; 2]) {
        let bits = function.op.evaluate([x.to_bits(), y.to_bits(), 0, 0]);
        let found = f32::from_bits(bits.expect("a pure op"));
        let truth = (function.truth)(x.into(), y.into());
        if !(truth as f32).is_finite() && truth as f32 == found || truth.is_nan() && found.is_nan()
        {
            return;
        }
        // An infinity counts as the first value that overflows.
        let limit = 2f64.powi(128);
        let error = (f64::from(found).clamp(-limit, limit) - truth.clamp(-limit, limit)).abs();
        let error = if error.is_nan() { f64::INFINITY } else { error };
        let bound = (function.bound)(Call {
            x: x.into(),
            y: y.into(),
            truth,
        });
        self.ulps = self.ulps.max(error / ulp(truth));
        self.absolute = self.absolute.max(error);
        let share = if error == f64::INFINITY {
            error
        } else {
            error / bound
        };
        if share > self.share.0 {
            self.share = (share, [x, y]);
        }
    }
}

#[test]
fn each_function_keeps_its_promise() {
    let step = std::env::var("SHADELANE_MATHS_STEP");
    let step = step.map_or(QUICK_STEP, |text| text.parse().expect("a whole number"));
    let edges = [0.0, 1e-45, 0.5, 1.0, 2.0, f32::MAX, f32::INFINITY];
    let mut broken = Vec::new();
    for function in functions() {
        let mut worst = Worst::default();
        let floats = (0..=u32::MAX).step_by(step).map(f32::from_bits);
        let floats = floats.chain(edges).chain(edges.map(|x| -x));
        let others = OTHERS.into_iter().cycle();
        for (x, y) in floats
            .zip(others)
            .filter(|(x, _)| x.is_nan() || x.abs() <= function.reach)
        {
            worst.add(&function, [x, y]);
        }
        let (name, (share, operands)) = (function.op.name(), worst.share);
        println!(
            "| `{name}` | {:.2} ULP | {:.1e} | {:.0}% of its bound, at {operands:?} |",
            worst.ulps,
            worst.absolute,
            share * 100.0
        );
        broken.extend((share > 1.0).then_some((name, operands)));
    }
    assert!(broken.is_empty(), "too far from the truth: {broken:?}");
}
