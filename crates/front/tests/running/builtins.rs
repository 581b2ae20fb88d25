//! Each function's value, at run time and as a constant.

use shadelane_front::Language;

use crate::support::*;

/// The words of `call`, whose `$` stand for its argument. It runs, and it is folded, alike.
fn words(result: &str, call: &str, ty: &str, literal: &str) -> Vec<u32> {
    let run = |body: String| {
        let text = format!("{result} test() {{ {body} }}");
        invoke(&module(&text, &testing(Language::Glsl)), &[], &[])
    };
    let call = call.replace('$', "x");
    let computed = run(format!("{ty} x; x = {ty}({literal}); return {call};"));
    let folded = run(format!(
        "const {ty} x = {ty}({literal}); const {result} r = {call}; return r;"
    ));
    assert_eq!(computed, folded, "{call} at run time and folded");
    computed
}

#[track_caller]
fn assert_near(result: &str, call: &str, (ty, literal): (&str, &str), wanted: &[f32]) {
    let got: Vec<_> = words(result, call, ty, literal)
        .into_iter()
        .map(f32::from_bits)
        .collect();
    let is_near = |(a, b): (&f32, &f32)| (a - b).abs() <= 2e-6 * b.abs();
    assert!(
        got.len() == wanted.len() && got.iter().zip(wanted).all(is_near),
        "{call}: {got:?}"
    );
}

#[test]
fn functions_of_one_float() {
    let x = 0.75f32;
    for (call, wanted) in [
        ("radians($)", x.to_radians()),
        ("degrees($)", x.to_degrees()),
        ("sin($)", x.sin()),
        ("acos($)", x.acos()),
        ("atan($, -2.)", x.atan2(-2.0)),
        ("tanh($)", x.tanh()),
        ("pow(-$, 2.)", x * x),
        ("exp2($)", x.exp2()),
        ("inversesqrt($)", 1.0 / x.sqrt()),
        ("sign(-$) + sign($ - $) * 4. + sign($) * 2.", 1.0),
        ("fract(-$)", 0.25),
        ("roundEven($ + 1.75)", 2.0),
        ("mod(-$, 2.)", 1.25),
        ("mod($ + .25, .1)", 0.0),
        (
            "clamp($, 1., 2.) + clamp($, 0., .5) + clamp($, 0., 1.)",
            2.25,
        ),
        ("mix(2., 6., $)", 5.0),
        ("mix(1e20, $, 1.)", x),
        ("step($, $) + step(1., $) * 2.", 1.0),
        ("smoothstep(.5, 1.5, $)", 0.15625),
        ("smoothstep(1.5, .5, $)", 0.84375),
        ("ldexp($, 128)", 1.5 * 2f32.powi(127)),
        ("ldexp($, -140)", f32::from_bits(384)),
        ("length(-$) + normalize(-$)", -0.25),
    ] {
        assert_near("float", call, ("float", ".75"), &[wanted]);
    }
}

#[test]
fn smoothstep_reaches_one_exactly() {
    let text = "float test(float edge){return smoothstep(0., edge, edge);}";
    let module = module(text, &testing(Language::Glsl));
    for edge in 1..200 {
        assert_eq!(floats(&module, &[edge as f32 * 0.37]), [1.0]);
    }
}

#[test]
fn functions_of_vectors() {
    let x = ("vec3", "3, 0, -4");
    assert_near("vec3", "normalize($)", x, &[0.6, 0.0, -0.8]);
    assert_near(
        "vec2",
        "vec2(length($), distance($, vec3(3, 3, 0)))",
        x,
        &[5.0, 5.0],
    );
    assert_near("vec3", "cross($, vec3(1, 2, 3))", x, &[8.0, -13.0, 6.0]);
    assert_near("vec3", "cross($ / 7., $ / 7.)", x, &[0.0; 3]);
    assert_near("vec3", "reflect($, vec3(0, 0, 1))", x, &[3.0, 0.0, 4.0]);
    assert_near(
        "vec3",
        "faceforward($, vec3(1), vec3(1))",
        x,
        &[-3.0, 0.0, 4.0],
    );
    let bent = [0.3, 0.0, -(0.91f32.sqrt())];
    assert_near("vec3", "refract($ / 5., vec3(0, 0, 1), .5)", x, &bent);
    assert_near("vec3", "refract($ / 5., vec3(0, 0, 1), 2.)", x, &[0.0; 3]);
    assert_near(
        "vec3",
        "mix($, vec3(9), lessThan($, vec3(1)))",
        x,
        &[3.0, 9.0, 9.0],
    );
    let outer = [3.0, 0.0, -4.0, 6.0, 0.0, -8.0];
    assert_near("mat2x3", "outerProduct($, vec2(1, 2))", x, &outer);
}

#[test]
fn inverses_and_determinants() {
    let m2 = ("mat2", "1, 2, 3, 4");
    assert_near("mat2", "inverse($)", m2, &[-2.0, 1.0, 1.5, -0.5]);
    let m3 = ("mat3", "1, 2, 3, 0, 1, 4, 5, 6, 0");
    let inverse = [-24.0, 18.0, 5.0, 20.0, -15.0, -4.0, -5.0, 4.0, 1.0];
    assert_near("mat3", "inverse($)", m3, &inverse);
    let m4 = ("mat4", "1, 0, 2, -1, 3, 0, 0, 5, 2, 1, 4, -3, 1, 0, 5, 0");
    assert_near("float", "determinant($)", m4, &[30.0]);
    assert_near(
        "float",
        "determinant(inverse($) * $ + mat4(1))",
        m4,
        &[16.0],
    );
}

#[test]
fn functions_of_bits() {
    for (call, wanted) in [
        ("bitfieldExtract($, 28, 4)", 0x8),
        ("uint(bitfieldExtract(int($), 28, 4))", 0xffff_fff8),
        (
            "bitfieldExtract($, 0, 32) + bitfieldExtract($, 32, 0)",
            0x8000_1230,
        ),
        ("bitfieldInsert($, 0xffu, 8, 4)", 0x8000_1f30),
        (
            "bitfieldInsert($, 7u, 0, 32) + bitfieldInsert(1u, $, 4, 0)",
            8,
        ),
        ("bitfieldReverse($)", 0x0c48_0001),
        ("uint(bitCount($))", 5),
        ("uint(findLSB($) * 100 + findLSB($ - $))", 399),
        ("uint(findMSB($) * 100 + findMSB(int($)))", 3130),
        ("packUnorm4x8(unpackUnorm4x8($))", 0x8000_1230),
        ("packSnorm4x8(unpackSnorm4x8($))", 0x8100_1230),
        ("packSnorm2x16(vec2(-1, .5)) + $ - $", 0x4000_8001),
        ("packHalf2x16(unpackHalf2x16($))", 0x8000_1230),
        ("min($, 5u) + uint(min(int($), 5))", 0x8000_1235),
    ] {
        assert_eq!(
            words("uint", call, "uint", "0x80001230u"),
            [wanted],
            "{call}"
        );
    }
}

#[test]
fn functions_with_out_arguments() {
    for (body, wanted) in [
        ("float w; float r=modf(-2.5*one,w)*100.; r+=w;", -52.0),
        ("int e; float r=frexp(-12.*one,e)*100.; r+=e;", -71.0),
        ("int e; float r=frexp(ldexp(one,-140),e); r+=e;", -138.5),
        ("int e; float r=frexp(one-1.,e); r+=e;", 0.0),
        (
            "uint c; float r=uaddCarry(~0u,uint(one)*3u,c)*10u; r+=c;",
            21.0,
        ),
        (
            "uint c; float r=int(usubBorrow(1u,uint(one)*3u,c))*10; r+=c;",
            -19.0,
        ),
        (
            "int h,l; imulExtended(-65536*int(one),65537,h,l); float r=h+l;",
            -65538.0,
        ),
    ] {
        assert_eq!(value("", body), wanted, "{body}");
    }
}

#[test]
fn sksl_colours() {
    let value = |body| value_in(Language::Sksl, "", body);
    assert_eq!(value("float r=unpremul(half4(.25*one,0,0,.5)).r;"), 0.5);
    assert!((value("float r=toLinearSrgb(half3(-.5*one)).r;") + 0.214041).abs() < 1e-6);
    assert!((value("float r=fromLinearSrgb(half3(.214041*one)).r;") - 0.5).abs() < 1e-6);
    assert_eq!(
        value("float r=fromLinearSrgb(toLinearSrgb(half3(one))).r;"),
        1.0
    );
}
