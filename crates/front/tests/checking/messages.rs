//! How errors look, and the limits that give them.

use shadelane_front::limits;

use crate::{errors, outcome};

fn shown(name: &str, text: &str) -> String {
    let outcome = outcome(name, text);
    let diagnostics = outcome.diagnostics.iter();
    let shown: Vec<_> = diagnostics
        .map(|one| one.render(&outcome.sources, false))
        .collect();
    shown.join("\n")
}

#[test]
fn an_error_shows_its_line_with_carets_and_help() {
    let text = "half4 main(float2 coord) {\n    /* größe */ return cord.xyxy;\n}";
    let wanted = "\
error: unknown variable `cord`
 --> a.sksl:2:24
  |
2 |     /* größe */ return cord.xyxy;
  |                        ^^^^
  |
  = help: did you mean `coord`?";
    assert_eq!(shown("a.sksl", text), wanted);
}

#[test]
fn a_note_shares_the_excerpt_of_its_error() {
    let wanted = "\
error: `a` is declared twice in one scope
 --> a.frag:2:5
  |
1 | float a;
  |       - first declared here
2 | int a;
  |     ^";
    assert_eq!(shown("a.frag", "float a;\nint a;"), wanted);
}

#[test]
fn an_error_in_a_macro_shows_its_definition() {
    let wanted = "\
error: expected `float`, found `bool`
 --> a.frag:3:11
  |
2 | #define OUTER INNER
  |         ----- in the expansion of this macro
3 | float a = OUTER;
  |           ^^^^^
  |
  = help: convert it with `float(...)`";
    let text = "#define INNER true\n#define OUTER INNER\nfloat a = OUTER;";
    assert_eq!(shown("a.frag", text), wanted);
}

#[test]
fn a_file_in_utf_16_gets_one_error() {
    let text: String = "void f() {}\nvoid g() {}"
        .chars()
        .flat_map(|letter| [letter, '\0'])
        .collect();
    let found = errors("a.frag", &text);
    assert!(
        matches!(&found[..], [(1, message)] if message.contains("UTF-8")),
        "{found:?}"
    );
}

#[test]
fn a_vast_line_is_not_quoted() {
    let text = format!("{}float a = b;", " ".repeat(100_000));
    let shown = shown("a.frag", &text);
    assert!(shown.contains("a.frag:1:100011"), "{shown}");
    assert!(!shown.contains("float"), "{shown}");
}

#[test]
fn a_continued_line_keeps_the_lines_of_the_file() {
    let found = errors("a.frag", "flo\\\nat a = \\\n  true;");
    assert!(
        matches!(&found[..], [(3, message)] if message.contains("found `bool`")),
        "{found:?}"
    );
}

#[test]
fn a_missing_brace_gives_one_error() {
    let text = "void f() { if (true) {\n}\nvoid g() {}\nvoid h() {}";
    let found = errors("a.sksl", text);
    assert!(
        matches!(&found[..], [(3, message)] if message.contains("`}` may be missing")),
        "{found:?}"
    );
}

#[test]
fn errors_stop_at_the_limit() {
    let text = format!("void f() {{ {} }}", "1 = 2;\n".repeat(10 * limits::ERRORS));
    assert_eq!(errors("a.frag", &text).len(), limits::ERRORS);
}

#[test]
fn sksl_nests_exactly_as_deep_as_in_skia() {
    // The text before and after `p;`, and how often Skia lets it repeat.
    let shapes = [
        ("p + ", "", 48),
        ("{", "}", 24),
        ("if (true) ", "", 48),
        ("p = ", "", 48),
    ];
    for (before, after, most) in shapes {
        let count_errors = |count: usize| {
            let (before, after) = (before.repeat(count), after.repeat(count));
            errors(
                "a.sksl",
                &format!("void f(float p) {{ {before} p; {after} }}"),
            )
            .len()
        };
        assert_eq!(
            [count_errors(most), count_errors(most + 1)],
            [0, 1],
            "{before}"
        );
    }
}

#[test]
fn any_depth_of_nesting_gives_one_error() {
    for opening in [
        "(",
        "{",
        "- ",
        "a[",
        "f(",
        "a + ",
        "a ? a : ",
        "if (a) ",
        "struct S { ",
        "do ",
    ] {
        let found = errors(
            "a.frag",
            &format!("void f() {{ {} }}", opening.repeat(5000)),
        );
        assert!(
            matches!(&found[..], [(1, message)] if message.contains("nested more than")),
            "{opening}: {found:?}"
        );
    }
}

#[test]
fn constants_cannot_grow_without_end() {
    let mut text = "struct S0 { float a; }; const S0 c0 = S0(1.0);".to_owned();
    for (below, level) in (0..24).zip(1..) {
        text += &format!("struct S{level} {{ S{below} a, b; }};");
        text += &format!("const S{level} c{level} = S{level}(c{below}, c{below});");
    }
    let found = errors("a.frag", &text);
    assert!(
        found[0].1.contains("the constants here come to more than"),
        "{found:?}"
    );
}

#[test]
fn an_error_names_the_version_or_extension_that_is_wanted() {
    for (text, words) in [
        (
            "#version 100\nvoid main() { mediump float x = 1; }",
            "#version 330",
        ),
        (
            "#version 330\n#extension GL_NV_mesh_shader : require",
            "Shadelane does not have",
        ),
        (
            "#version 330\n#extension GL_EXT_frag_depth : require",
            "but for GLSL ES",
        ),
    ] {
        let shown = shown("a.frag", text);
        assert!(shown.contains(words), "{shown}");
    }
}
