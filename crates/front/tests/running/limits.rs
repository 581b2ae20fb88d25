//! Programs that would take too much time, memory or stack.

use shadelane_front::{Language, limits};

use crate::support::*;

/// Lines for 1 to `count`, given each number and the one before.
fn chain(count: usize, line: impl Fn(usize, usize) -> String) -> String {
    (1..=count).map(|n| line(n, n - 1) + "\n").collect()
}

#[test]
fn macros_cannot_grow_without_end() {
    let wide = "x ".repeat(2000);
    let doubling = chain(40, |n, before| format!("#define M{n} M{before} M{before}"));
    assert_refused(
        &format!("#define M0 {wide}\n{doubling} M40"),
        &glsl(),
        "tokens",
    );
    let nested = |depth| format!("{}x{}", "D(".repeat(depth), ")".repeat(depth));
    let pasting = "#define P(a) a##a\n#define D(a) P(a)\n";
    assert_refused(&format!("{pasting}{}", nested(60)), &glsl(), "tokens");
    assert_refused(&format!("#define D(a) a\n{}", nested(500)), &glsl(), "deep");
    assert_refused(
        &format!("#if {}1\n#endif", "(".repeat(5000)),
        &glsl(),
        "deep",
    );
}

#[test]
fn large_things_are_refused() {
    for (globals, body, wanted) in [
        ("", "float a[1000000];", "the variables pass"),
        ("uniform float a[2000000];", "", "the uniforms pass"),
        ("uniform sampler2D s[100000];", "", "the interface passes"),
        ("in vec4 v[2000];", "", "the inputs or outputs pass"),
        ("out vec4 c[9];", "", "targets"),
        ("buffer B { float a[9000000]; };", "a = a;", "instructions"),
    ] {
        assert_refused(
            &format!("{globals} void main() {{ {body} }}"),
            &glsl(),
            wanted,
        );
    }
}

#[test]
fn a_long_chain_of_calls_takes_no_stack() {
    let functions = chain(5000, |n, before| {
        format!("float f{n}() {{ return f{before}(); }}")
    });
    let text =
        format!("float f0() {{ return 1.; }} {functions} float test() {{ return f5000(); }}");
    assert_eq!(
        accepted(attempt(&text, &testing(Language::Glsl)))
            .functions
            .len(),
        5003
    );
}

#[test]
fn the_deepest_programs_fit_a_small_stack() {
    // The parser counts a call twice.
    let depth = limits::NESTING as usize - 10;
    let nest = |open: &str, close: &str| {
        let depth = if open.is_empty() { depth } else { depth / 2 };
        format!("{}one{}", open.repeat(depth), close.repeat(depth))
    };
    let bodies = [
        format!("float r = {};", nest("", "+one")),
        format!("float r = {};", nest("abs(", ")")),
        format!("float r = {};", nest("f(", ")")),
        format!("vec2 r = {};", nest("vec2(", ")")),
        format!("float r; {} r = one;", "if (one > 0.) ".repeat(depth)),
        format!("float r; {} r = one;", "for (; r < 1.;) ".repeat(depth)),
    ];
    for body in bodies {
        let text = format!("float f(float x) {{ return x; }} void test(float one) {{ {body} }}");
        let compile = move || drop(accepted(attempt(&text, &testing(Language::Glsl))));
        let thread = std::thread::Builder::new()
            .stack_size(2 << 20)
            .spawn(compile);
        thread.unwrap().join().unwrap();
    }
}
