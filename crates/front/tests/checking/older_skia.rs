//! What only some releases of Skia refuse. Each case was run on CanvasKit 0.33, 0.38 and 0.39.

use shadelane_front::older_skia::UnrolledSize;
use shadelane_front::{Options, Source, compile, typed};

use crate::outcome;

fn effect(globals: &str, body: &str) -> String {
    format!("{globals}\nhalf4 main(float2 p) {{ {body}\nreturn half4(1); }}")
}

fn warnings(name: &str, text: &str) -> Vec<String> {
    let checked = outcome(name, text);
    assert!(checked.value.is_some(), "{text}: {:?}", checked.diagnostics);
    let placed = |found: &shadelane_front::Diagnostic| {
        format!("{}: {}", checked.sources.line(found.span), found.message)
    };
    checked.diagnostics.iter().map(placed).collect()
}

#[test]
fn each_refusal_is_a_warning_of_check_alone() {
    for (globals, body, line, words) in [
        ("\u{feff}", "", 1, "byte-order mark"),
        ("/** A title. **/", "", 1, "even number of stars"),
        ("#version 300 // Loops.", "", 1, "comment on the line"),
        ("\x0c", "", 1, "form feed"),
        ("", "p++;", 2, "vector or matrix"),
        ("", "mat2x2 m;", 2, "name for the type"),
        ("", "float atomic;", 2, "this name"),
        ("", "p.x = 1e-40;", 2, "this small"),
        ("", "p = normalize(float2(0));", 2, "constant zero"),
        ("void f() {} void f();", "", 1, "prototype after"),
        ("void f(int a); void f(int b) {}", "", 1, "prototype's"),
        (
            "struct S { int n; }; const S s = S(2);",
            "float a[s.n];",
            2,
            "member",
        ),
        (
            "const float2 v = mat2(2) * vec2(3);",
            "for (float i = 0; i < v.x; i++) {}",
            2,
            "product",
        ),
    ] {
        let text = effect(globals, body);
        let found = warnings("a.sksl", &text);
        assert_eq!(found.len(), 1, "{text}: {found:?}");
        assert!(
            found[0].starts_with(&format!("{line}: ")) && found[0].contains(words),
            "{found:?}"
        );
        let compiled = compile(&[Source::new("a.sksl", &text)], &Options::default());
        assert!(compiled.value.is_some() && compiled.diagnostics.is_empty());
    }
}

#[test]
fn their_neighbours_get_none() {
    for (globals, body) in [
        ("/**/ /** A title. ***/ // \x0c **/", ""),
        (
            "void f(int a); void f(int a); void f(int a) {}",
            "p.x++; mat2 m; p.y = 1.2e-38;",
        ),
        (
            "const mat2 m = mat2(2) * 3;",
            "for (float i = 0; i < m[0].x; i++) {}",
        ),
        (
            "#version 300",
            "for (int i = 0; i < 90000; i++) p += p * p;",
        ),
    ] {
        assert_eq!(warnings("a.sksl", &effect(globals, body)), [""; 0]);
    }
}

#[test]
fn android_takes_no_version_line() {
    for version in ["#version 100", "#version 300"] {
        let found = warnings("a.agsl", &effect(version, ""));
        assert!(
            found.len() == 1 && found[0].starts_with("1: Android"),
            "{found:?}"
        );
    }
}

/// Each count is Skia's own, found by how many iterations it takes around the statement.
#[test]
fn nodes_are_counted_as_skia_counts_them() {
    let size = |body: &str| {
        let globals = "const float3 K = float3(1, 2, 3); float f(float x) { return x; }";
        let text = effect(globals, &format!("float3 v; half3 h; {body}"));
        let checked = typed(Source::new("a.sksl", &text), &Options::default());
        UnrolledSize::of(&checked.value.unwrap().tree)
            .unwrap()
            .nodes
    };
    for (statement, nodes) in [
        ("float a;", 0),
        ("p += 1;", 3),
        ("v = v * K;", 5),
        ("h = v;", 4),
        ("p.x = f(p.x);", 8),
        ("if (p.x > 1) p.x = 1;", 9),
        ("for (int j = 0; j < 2; j++) { p.x += 1; }", 21),
        ("v = unpremul(half4(h, 1)).xyz;", 19),
    ] {
        assert_eq!(size(statement) - size(""), nodes, "{statement}");
    }
}

#[test]
fn a_main_that_unrolls_too_far_names_its_loops() {
    let blur = |radius: u32| {
        let each = |name| format!("\nfor (int {name} = -{radius}; {name} <= {radius}; {name}++)");
        let taps = format!(
            "half4 sum; {}{} sum += image.eval(p + float2(x, y));",
            each("y"),
            each("x")
        );
        outcome("a.agsl", &effect("uniform shader image;", &taps))
    };
    assert!(blur(38).diagnostics.is_empty());
    let checked = blur(41);
    let [warning] = &checked.diagnostics[..] else {
        panic!("{:?}", checked.diagnostics);
    };
    assert!(warning.message.contains("too large") && checked.value.is_some());
    let lines = warning
        .notes
        .iter()
        .map(|note| checked.sources.line(note.0));
    assert_eq!(Vec::from_iter(lines), [3, 4]);
}
