//! Programs of the kinds that other shader compilers have got wrong.

use crate::{glsl, render};

/// The value of `r` after `body`. The uniform `one` keeps the work from being folded away.
fn answer(globals: &str, body: &str) -> f32 {
    let text = format!(
        "#version 330\nuniform float one = 1.0;\nout vec4 color;\n{globals}
        void main() {{ {body} color = vec4(r); }}"
    );
    render(&glsl(&text), 1, 1)[0][0]
}

#[test]
fn an_inner_loops_counter_starts_afresh() {
    let body = "float r = 0.; for (int j = 0; j < 3; j++) for (int i = 0; i < 2; i++) r += one;";
    assert_eq!(answer("", body), 6.0);
}

#[test]
fn logical_operators_skip_their_right_side() {
    let globals = "float r = 0.; bool hit() { r += 1.; return true; }";
    let body = "bool b = one > 0. || hit(); b = one < 0. && hit();";
    assert_eq!(answer(globals, body), 0.0);
}

#[test]
fn a_conditional_runs_one_arm() {
    let body = "float a = 0., b = 0., t = one > 0. ? (a += 2.) : (b += 5.), r = a + b + t;";
    assert_eq!(answer("", body), 4.0);
}

#[test]
fn a_matrix_is_built_from_one_vector() {
    assert_eq!(
        answer("", "float r = mat2(vec4(1, 2, 3, 4) * one)[1][0];"),
        3.0
    );
}

#[test]
fn a_constant_may_swizzle() {
    let globals = "const vec2 K = mix(vec2(2, 4).yx, vec2(0).xy, .5);";
    assert_eq!(answer(globals, "float r = K.x;"), 2.0);
}

#[test]
fn cases_take_named_constants_and_breaks_in_braces() {
    let body = "float r = 0.;
        switch (int(one)) { case A: { r = 5.; break; } case B: { r += 1.; } default: { r += 2.; break; } }";
    assert_eq!(answer("const int A = 0, B = 1;", body), 3.0);
}

#[test]
fn a_macros_argument_is_expanded_once() {
    let globals = "struct S { float k; }; const S s = S(3.);
        #define k s.k
        #define TWICE(x) (2. * (x))";
    assert_eq!(answer(globals, "float r = TWICE(k);"), 6.0);
}

#[test]
fn a_long_loop_runs_to_its_end() {
    let body = "float r = 0.; for (int i = 0; i < int(one) * 100000; i++) r += 1.;";
    assert_eq!(answer("", body), 100_000.0);
}

#[test]
fn tokens_paste_inside_a_condition() {
    let globals = "#define PASTE(a, b) a##b
        #define JOIN(a, b) PASTE(a, b)
        #define ID B
        #define ON_B 1
        #if JOIN(ON_, ID)
        const float r = 1.;
        #else
        const float r = 0.;
        #endif";
    assert_eq!(answer(globals, ""), 1.0);
}

#[test]
fn both_sides_may_update_a_swizzle() {
    let body = "vec3 v = vec3(1, 2, 3); mat2 m = mat2(one);
        v.zx += ++m[0].yx; float r = v.x * 10. + v.z;";
    assert_eq!(answer("", body), 34.0);
}

#[test]
fn atan_of_zero_and_a_negative_is_pi() {
    let r = answer("", "float r = atan(one - 1., -one);");
    assert!((r - std::f32::consts::PI).abs() < 1e-6, "{r}");
}

#[test]
fn a_counter_outlives_its_loop() {
    let body = "int i; for (i = 0; i < 9; i++) if (float(i) > one + 1.) break; float r = float(i);";
    assert_eq!(answer("", body), 3.0);
}

#[test]
fn a_constructed_array_is_indexed_at_run_time() {
    let body = "float w[3] = float[3](1., 2., 4.); float r = w[int(one)];";
    assert_eq!(answer("", body), 2.0);
}
