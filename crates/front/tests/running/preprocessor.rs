//! Macros, conditions, includes and the other directives.

use shadelane_front::{Included, Language, Options};

use crate::support::*;

fn holds(prologue: &str, condition: &str) -> bool {
    let globals = format!("{prologue}\n#if {condition}\n#define R 1.\n#else\n#define R 0.\n#endif");
    value(&globals, "float r=R;") == 1.0
}

#[test]
fn macros_expand_as_in_c() {
    for (globals, expression, wanted) in [
        ("#define F(x) x*2.\n#define G F", "G(3.)", 6.0),
        ("const float F=4.;\n#define F(x) x", "F+F(1.)+F\n(2.)", 7.0),
        (
            "const float A=1.,B=2.;\n#define A (B+10.)\n#define B (A*3.)",
            "A",
            13.0,
        ),
        (
            "const float g=5.;\n#define f(a) a*g\n#define g(a) f(a)",
            "f(2.)(9.)",
            90.0,
        ),
        ("#define P (3.)\n#define N() 2.", "P*N()", 6.0),
        ("#define S(a,b) a-b", "S(max(1.,5.),)2.", 3.0),
        (
            "#define C(a,b,c) a##b##c",
            "float(C(1,,3)+C(,,7)+C(,2,0)C(,,))",
            40.0,
        ),
        ("#define X 1\n#define X2 8.\n#define C(a) a##2", "C(X)", 8.0),
        ("#define OP(a,b) a##b", "float(1 OP(<,<) 4)", 16.0),
        ("#define L 1.+\\\n2. /* a\nb */ +4.", "L", 7.0),
        (
            "#define A 1.\n#define A  1.\n#undef A\n#define A 2.",
            "A",
            2.0,
        ),
        (
            "#define F(a) a",
            "F(\n#ifdef F\n3.\n#else\n4.\n#endif\n)",
            3.0,
        ),
    ] {
        assert_eq!(
            value(globals, &format!("float r={expression};")),
            wanted,
            "{globals}"
        );
    }
}

#[test]
fn conditions_follow_c() {
    for condition in [
        "1 + 2 * 3 == 7 && (1 + 2) * 3 == 9 && 7 - 2 - 1 == 4",
        "010 == 8 && 0x1F == 31 && 3u == 3",
        "-7 / 2 == -3 && -7 % 2 == -1 && ~0 == -1 && !5 == 0",
        "(1 << 4 | 3 & 2 ^ 1) == 19",
        "1 || 1 / 0",
        "defined A && defined(A) && !defined B && B == 0 && HAS_A",
        "__VERSION__ == 110 && !defined GL_ES && GL_ARB_gpu_shader5",
    ] {
        assert!(
            holds("#define A\n#define HAS_A defined(A)", condition),
            "{condition}"
        );
    }
    assert!(!holds("", "2 < 1"));
    assert!(holds(
        "#version 300 es\nprecision highp float;",
        "GL_ES && (1 || MISSING)"
    ));
}

#[test]
fn skipped_text_is_not_read() {
    let globals = "#if 0\n#if 1 / 0\n#nonsense @ 'x\n#else\n#error no\n#endif
        #elif 0\n#elif 1\nconst float r=1.;\n#elif 1/0\n#else\n#error no\n#endif\n#";
    assert_eq!(value(globals, ""), 1.0);
}

#[test]
fn line_renumbers_by_version() {
    let numbers = "#define TEN 10\n#line TEN 3\nconst float r=float(__LINE__*100+__FILE__);";
    assert_eq!(value(&format!("#version 330\n{numbers}"), ""), 1003.0);
    assert_eq!(value(&format!("#version 150\n{numbers}"), ""), 1103.0);
}

#[test]
fn faults_name_their_line() {
    for (text, wanted) in [
        ("\n#error stop here", "2: #error stop here"),
        ("\n#if 1", "2: this has no `#endif`"),
        ("#endif", "1: no `#if` is open"),
        ("#if 1\n#else\n#elif 1\n#endif", "3: only `#endif`"),
        ("#if 1 +\n#endif", "1: expected an integer"),
        ("#if 1.5\n#endif", "not an integer"),
        ("#if 1 / 0\n#endif", "division by zero"),
        (
            "#version 100\n#if MISSING\n#endif",
            "2: `MISSING` is not a macro",
        ),
        (
            "#define A 1\n#define A 2",
            "2: the macro `A` is defined again",
        ),
        ("#define F(a, a) a", "two parameters"),
        ("#define F(a) ## a", "a token on each side"),
        ("#define F(a) a ## +\nF(x)", "2: `##` gives `x+`"),
        (
            "#define F(a) a\nF(1, 2)",
            "2: the macro `F` takes 1 argument, not 2",
        ),
        ("#define F(a) a\nF(1", "never end"),
        ("#version 330\n#define GL_MINE", "reserved"),
        ("#undef __LINE__", "reserved"),
        ("float x;\n#version 330", "2: `#version` must come before"),
        ("#version 300", "`#version 300 es`"),
        ("#version 123", "expected a version"),
        (
            "#version 330\n#extension GL_FOO_bar : require",
            "2: Shadelane does not have the extension `GL_FOO_bar`",
        ),
        ("#frobnicate", "no directive `#frobnicate`"),
        ("#include \"a.glsl\"", "cannot include `a.glsl`"),
        ("#define BAD missing\n#line 50\nfloat x = BAD;", "3: "),
    ] {
        assert_refused(text, &glsl(), wanted);
    }
}

fn library(name: &str, from: &str) -> Result<Included, String> {
    let text = match (name, from) {
        ("lib/a.glsl", _) => "#pragma once\n#include \"b.glsl\"\nfloat a(){return B;}",
        ("b.glsl", "lib/a.glsl") => "\u{feff}#define B SCALE * 2.\r\n",
        ("loop.glsl", _) => "#include \"loop.glsl\"",
        ("open.glsl", _) => "\n\n#if 1",
        _ => return Err("there is no such file".to_owned()),
    };
    let (name, text) = (name.to_owned(), text.to_owned());
    Ok(Included { name, text })
}

#[test]
fn includes_and_definitions_come_from_the_caller() {
    let options = Options {
        include: Some(&library),
        defines: &[("SCALE", "3.")],
        ..testing(Language::Glsl)
    };
    let text = "#include \"lib/a.glsl\"\n#include <lib/a.glsl>\nfloat test(){return a();}";
    assert_eq!(floats(&module(text, &options), &[]), [6.0]);
    assert_refused(
        "#include \"b.glsl\"",
        &options,
        "1: cannot include `b.glsl`: there is no",
    );
    assert_refused(
        "#include \"loop.glsl\"",
        &options,
        "the includes lie more than",
    );
    assert_refused(
        "#include \"open.glsl\"\n#endif",
        &options,
        "no `#if` is open",
    );
}
