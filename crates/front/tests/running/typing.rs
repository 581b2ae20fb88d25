//! What the checker decides, seen in values: literals, conversions, overloads and constants.

use shadelane_front::Language;

use crate::support::*;

fn sksl(globals: &str, body: &str) -> f32 {
    value_in(Language::Sksl, globals, body)
}

#[test]
fn integer_literals_stay_integers_until_they_meet_a_float() {
    assert_eq!(
        value_in_both("", "float r = 1 / 2 + 7 / 2 * one + 1 / 2.0;"),
        3.5
    );
    assert_eq!(sksl("", "float r = (one > 0 ? 7 : 9) / 2;"), 3.0);
    assert_eq!(value_in_both("", "float r = 010 + 0x10;"), 24.0);
}

#[test]
fn a_large_sksl_literal_keeps_its_value() {
    assert_eq!(sksl("", "float r = 3000000000 * one;"), 3e9);
    assert_eq!(sksl("", "float r = float(-3000000000);"), -3e9);
    assert_eq!(sksl("", "float r = float2(1, 3000000000).y;"), 3e9);
}

#[test]
fn an_sksl_literal_picks_the_overload_declared_first() {
    let (float, int) = (
        "float f(float x) { return 1; }",
        "float f(int x) { return 2; }",
    );
    assert_eq!(sksl(&format!("{float}{int}"), "float r = f(0);"), 1.0);
    assert_eq!(sksl(&format!("{int}{float}"), "float r = f(0);"), 2.0);
    assert_eq!(value(&format!("{float}{int}"), "float r = f(0);"), 2.0);
}

#[test]
fn sksl_widens_rather_than_narrows() {
    let globals = "float f(half x) { return 1; } float f(float x) { return 2; }";
    let body = "half h; float r = f(h) * 1000 + f(h * 2.0) * 100 + f(h * one) * 10 + f(sin(h));";
    assert_eq!(sksl(globals, body), 1121.0);
}

#[test]
fn a_function_of_the_source_replaces_a_built_in_one() {
    let globals = "float pow(float x, float y) { return 5.0; }";
    assert_eq!(
        value(globals, "float r = pow(2, 3) + pow(vec2(2), vec2(3)).x;"),
        13.0
    );
}

#[test]
fn constants_see_through_members_elements_and_swizzles() {
    let globals = "struct S { float a; vec3 v; };
        const S table[2] = S[2](S(1.0, vec3(2, 3, 4)), S(5.0, vec3(6, 7, 8)));
        const int N = int(table[1].v.zx[0] + mat2(1, 2, 3, 4)[1].x);";
    assert_eq!(
        value_in_both(
            globals,
            "float a[N]; a[10] = one; float r = float(N) * a[10];"
        ),
        11.0
    );
}

#[test]
fn an_initialiser_sees_the_outer_variable_of_its_name() {
    assert_eq!(
        value_in_both("float x = 3.0;", "float x = x + one; float r = x;"),
        4.0
    );
}

#[test]
fn an_array_takes_its_length_from_its_uses() {
    assert_eq!(
        value("", "float a[]; float r = a.length(); a[4] = one;"),
        5.0
    );
    let again = "float r = 0.0; float a[]; a[0] = one; float a[] = float[](r++, 2.0); r += a[1];";
    assert_eq!(value("", again), 3.0);
}

#[test]
fn a_condition_may_declare_a_variable() {
    assert_eq!(
        value(
            "",
            "float r = 0.0; while (bool more = r < 3.0) r += float(more);"
        ),
        3.0
    );
}

#[test]
fn operators_bind_as_in_c() {
    let body = "int i = int(one); float r = float(i + 2 * 3 << 1 | 5 & 4 ^ 1) - 8.0 / 4.0 / 2.0;";
    assert_eq!(value_in_both("", body), 14.0);
    assert_eq!(
        value_in_both(
            "",
            "float r = one > 0.0 || false ^^ true && true ? 1.0 : 2.0;"
        ),
        1.0
    );
}
