//! Several units of one stage, and a vertex stage against a fragment stage.

use shadelane_front::{Language, Outcome, Source, compile, link};
use shadelane_ir::{Module, Output};

use crate::support::*;

fn units(texts: [&str; 2]) -> Outcome<Module> {
    compile(
        &texts.map(|text| Source::new("unit", text)),
        &testing(Language::Glsl),
    )
}

fn stages(version: &str, outputs: &str, inputs: &str) -> Outcome<[Module; 2]> {
    let text = |declarations, body| {
        format!("#version {version}\n{declarations}\nvoid main() {{ {body} }}")
    };
    let vertex = text(outputs, "gl_Position = vec4(1);");
    let fragment = text(inputs, "a;");
    link(
        &[Source::new("v", &vertex)],
        &[Source::new("f", &fragment)],
        &glsl(),
    )
}

#[test]
fn units_share_functions_globals_and_structs() {
    let module = settled(accepted(units([
        "struct S { float f; }; float g; float a[]; float add(S s);
            float test() { a[0] = 1.; float r = add(S(2.)); return r + g; }",
        "struct S { float f; }; float g = 10.; float a[];
            float add(S s) { a[3] = 5.; g += s.f; return a[0] + a[3]; }",
    ])));
    assert_eq!(floats(&module, &[]), [18.0]);
}

#[test]
fn units_must_agree() {
    for (first, second, wanted) in [
        ("float g;", "int g;", "differ in type, `float` and `int`"),
        ("float g = 1.;", "float g = 2.;", "differ in initialiser"),
        ("uniform float g;", "float g;", "differ in qualifiers"),
        (
            "uniform B { int a; };",
            "uniform B { int b; };",
            "differ in their members",
        ),
        ("void f() {}", "void f() {}", "`f` is defined in two units"),
        (
            "void f(); void g() { f(); }",
            "void g(); void f() { g(); }",
            "calls itself",
        ),
        ("int f();", "void f() {}", "declared differently"),
    ] {
        let message = refusal(units([&format!("{first} void test() {{}}"), second]));
        assert!(message.contains(wanted), "{message}");
    }
    let message = refusal(units([
        "void f(); void test() { f(); }",
        "void f(int i) {}",
    ]));
    assert_eq!(message, "1: `f` is never defined");
}

#[test]
fn an_input_takes_the_name_of_the_output_at_its_location() {
    let outputs = "layout(location = 0) out vec2 a; layout(location = 1) out vec3 b;";
    let [_, fragment] = accepted(stages("450", outputs, "layout(location = 1) in vec3 a;"));
    assert_eq!(fragment.interface.inputs[0].field.name, "b");
}

#[test]
fn stages_must_agree() {
    let overlap =
        "layout(location = 0) out vec3 a; layout(location = 0, component = 2) out float b;";
    for (version, outputs, inputs, wanted) in [
        ("330", "", "in float a;", "no output for `a`"),
        ("330", "out vec2 a;", "in vec3 a;", "differ in type"),
        (
            "330",
            "flat out float a;",
            "in float a;",
            "differ in interpolation",
        ),
        (
            "120",
            "varying float a;",
            "varying float a;",
            "never writes `a`",
        ),
        ("330", "uniform int a;", "uniform uint a;", "differ in type"),
        (
            "300 es",
            "uniform float a;",
            "uniform lowp float a;",
            "differ in precision",
        ),
        ("450", overlap, "float a;", "cannot share location 0"),
        (
            "450",
            "layout(location = 1) uniform int b[2];",
            "layout(location = 2) uniform int a;",
            "location 2",
        ),
    ] {
        let message = refusal(stages(version, outputs, inputs));
        assert!(message.contains(wanted), "{message}");
    }
}

#[test]
fn colours_go_to_their_targets() {
    let text = "#version 450\nout float free; layout(location = 0) out vec2 pair[2];
        void main() { free = 5.; pair[0] = vec2(1, 2); pair[1] = vec2(3, 4); }";
    let module = module(text, &glsl());
    assert_eq!(module.outputs, [8, 0, 1, 4, 5].map(Output::Color));
    assert_eq!(floats(&module, &[]), [5.0, 1.0, 2.0, 3.0, 4.0]);
}

#[test]
fn the_fixed_function_colour_is_clamped_at_the_vertex() {
    let text =
        "#version 110\nvoid main() { gl_FrontColor = vec4(-1, .5, 2, 1); gl_Position = vec4(3); }";
    let module = module(text, &glsl());
    let outputs = module.outputs.iter().zip(floats(&module, &[]));
    let varyings = outputs.filter(|(port, _)| matches!(port, Output::Varying(_)));
    assert_eq!(
        Vec::from_iter(varyings.map(|(_, value)| value)),
        [0.0, 0.5, 1.0, 1.0]
    );
}

#[test]
fn a_prototype_joins_the_closest_overload() {
    let module = settled(accepted(units([
        "float f(int a, int b); float test() { return f(3, 4); }",
        "float f(float a, float b) { return 0.; } float f(float a, int b) { return a / 2. + b; }",
    ])));
    assert_eq!(floats(&module, &[]), [5.5]);
}

#[test]
fn a_call_that_a_constant_rules_out_needs_no_definition() {
    assert_eq!(
        value(
            "void missing();",
            "if (sqrt(4.) != 2.) missing(); float r = one;"
        ),
        1.0
    );
}

#[test]
fn an_invariant_input_needs_an_invariant_output() {
    let input = "invariant varying float a;";
    let output = "varying float a; void f() { a = 1.; }";
    assert!(refusal(stages("120", output, input)).contains("differ in `invariant`"));
    accepted(stages(
        "120",
        &format!("#pragma STDGL invariant(all)\n{output}"),
        input,
    ));
}

#[test]
fn blocks_meet_at_their_locations() {
    let outputs =
        "layout(location = 0) out A { vec4 a; } x; layout(location = 1) out B { vec4 a; } y;";
    let [_, fragment] = accepted(stages(
        "450",
        outputs,
        "layout(location = 1) in A { vec4 a; };",
    ));
    assert_eq!(fragment.interface.inputs[0].field.name, "B.a");
}
