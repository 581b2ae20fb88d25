//! The inexact algebra must make programs smaller and keep their values close.

use shadelane_front::{Language, Options, Source, compile};
use shadelane_gpu::relax;
use shadelane_ir::launch::Watch;
use shadelane_ir::{Module, Op, reference};
use shadelane_opt::{Passes, optimize, settle};

/// A function of floats, as it is settled and as it is relaxed.
fn both(function: &str) -> [Module; 2] {
    let options = Options {
        language: Language::Glsl,
        entry: Some("f"),
        ..Options::default()
    };
    let text = format!("#version 450\n{function}");
    let outcome = compile(&[Source::new("test", &text)], &options);
    let mut exact = outcome
        .value
        .unwrap_or_else(|| panic!("{:?}", outcome.diagnostics));
    settle(&mut exact);
    let (mut relaxed, options, passes) =
        (exact.clone(), Default::default(), &mut Passes::default());
    optimize(&mut relaxed, &options, passes).unwrap();
    relax(&mut relaxed, &options, passes);
    [exact, relaxed]
}

/// Compares the two on inputs between -1 and 1, and gives how many adds and products are left.
fn check(function: &str) -> usize {
    let [exact, relaxed] = both(function);
    let input = |index: usize| (index as f32 * 0.731 + 0.1).sin() * 0.99;
    let arguments = |lane: usize| {
        let count = exact.inputs.len();
        (0..count)
            .map(|at| input(lane * count + at).to_bits())
            .collect()
    };
    let inputs: Vec<Vec<u32>> = (0..64).map(arguments).collect();
    let [want, got] = [&exact, &relaxed].map(|module| {
        let results = reference::invoke(module, &inputs, &[], &Watch::default()).unwrap();
        Vec::from_iter(results.into_iter().flatten().flatten().map(f32::from_bits))
    });
    for (want, got) in want.into_iter().zip(got) {
        assert!(
            (want - got).abs() <= 3e-5 * want.abs().max(1.0),
            "{function}: {got}, not {want}"
        );
    }
    let mut count = 0;
    relaxed.entry().walk_insts(|_, inst| {
        let is_native = matches!(
            inst.op,
            Op::InverseSqrt | Op::Exp2 | Op::Log2 | Op::Sin | Op::Cos
        );
        assert!(
            is_native || !inst.op.is_composite(),
            "{function}: {:?} is left",
            inst.op
        );
        count += usize::from(matches!(inst.op, Op::FAdd | Op::FSub | Op::FMul | Op::Fma));
    });
    count
}

#[test]
fn functions_are_approximated() {
    let calls = "exp(4.*x) log(x+1.) pow(x+1.,y) pow(x,7.) pow(x+2.,-3.) tan(x) asin(x) acos(x)
        atan(9.*x) atan(x,y) atan(0.*x,abs(y)) sinh(x) cosh(x) tanh(99.*x) asinh(x) acosh(x+2.)
        atanh(x) x/y mix(x,3.,y) mix(2.,x,y)";
    for call in calls.split_whitespace() {
        check(&format!("float f(float x, float y) {{ return {call}; }}"));
    }
}

#[test]
fn products_are_fused_and_regrouped() {
    assert_eq!(
        check("vec4 f(mat4 m, vec3 p) { return m * vec4(p, 1); }"),
        12
    );
    assert_eq!(
        check("vec4 f(mat4 a, mat4 b, vec4 p) { return a * b * p; }"),
        32
    );
    assert_eq!(
        check("vec4 f(mat4 a, mat4 b, mat4 c, vec3 p) { return a * b * c * vec4(p, 1); }"),
        44
    );
    assert_eq!(check("vec3 f(vec3 a, vec3 b) { return cross(a, b); }"), 6);
    assert_eq!(
        check("float f(float x) { return (x * 3. * 5. + 0.) / 7.; }"),
        1
    );
}

#[test]
fn precise_arithmetic_is_kept() {
    assert_eq!(
        check("float f(float x, float y) { precise float z = x * y - y * 3. + x * 0.; return z; }"),
        5
    );
}

#[test]
fn a_remainder_is_not_regrouped() {
    for remainder in ["mod(big, 256.)", "big - floor(big * (1. / 289.)) * 289."] {
        check(&format!(
            "float f(float x, float y) {{
                float big = floor(abs(x) * 1e5) * 64.;
                return ({remainder}) + y + x * y;
            }}"
        ));
    }
}
