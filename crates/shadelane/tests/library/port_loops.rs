//! A port finds how long its loops really are, and fits the size that an older Skia takes.

use shadelane::{CompileOptions, PortOptions, Severity, Source};

use crate::porting::{assert_same_picture, lines_of, port, port_with};

fn toy(globals: &str, body: &str) -> String {
    format!(
        "{globals}
        void mainImage(out vec4 c, vec2 p) {{ float s = p.x / 64.0;
        {body}
        c = vec4(fract(s), p.y / 8.0, 0, 1); }}"
    )
}

/// The most that `check` has to say of a port.
fn complaints(text: &str) -> String {
    let checked = shadelane::check(&[Source::new("a.agsl", text)], &CompileOptions::default());
    checked.diagnostics.to_string()
}

#[test]
fn real_bounds_are_found() {
    for (body, header) in [
        (
            "float n = 0.0; while (s < 9.0 && n < 32.0) { s *= 1.1; n++; }",
            "pass < 32;",
        ),
        (
            "for (float i = 0.0; i++ < 20.0;) s += i / 64.0;",
            "pass < 21;",
        ),
        (
            "for (float d = 1.0; d < 100.0; d += d) s += 1.0 / d;",
            "pass < 7;",
        ),
        ("int n = 5; do s += 0.125; while (--n > 0);", "pass < 5;"),
        (
            "for (int i = 0; i < min(int(p.x), 6); i++) s += 0.125;",
            "i < 6;",
        ),
        (
            "for (int i = 0; i < int(3.0 + 2.0 * sin(p.x)); i++) s += 0.125;",
            "i < 5;",
        ),
        (
            "int n = int(p.x); if (n > 4) n = 4; for (int i = 0; i < n; i++) s += 0.125;",
            "i < 4;",
        ),
        (
            "for (int i = 0; i < 9; i++) for (int j = i; j < 9; j++) s += 0.125;",
            "pass < 9;",
        ),
        (
            "for (int i = 0, j = 10; i < j; i++, j--) s += 0.125;",
            "pass < 5;",
        ),
        (
            "for (int i = 0;; i++) { s += 0.125; if (i == 11) break; }",
            "i < 12;",
        ),
        (
            "for (int i = min(iFrame, 0) + 2; i < 8; i++) s += 0.125;",
            "pass < 6;",
        ),
    ] {
        let ported = assert_same_picture(&toy("", body), &[]);
        assert!(ported.text.contains(header), "{body}\n{}", ported.text);
        assert!(ported.warnings.is_empty(), "{body}: {}", ported.warnings);
    }
}

#[test]
fn a_counter_that_may_be_held_back_gives_no_bound() {
    for body in [
        "int n = 0; while (n < 3) { s += 0.125; if (s < 2.0) continue; n++; }",
        "int n = 0; while (n < 3) { s += 0.125; if (s > 2.0) n++; }",
        "int n = 0; while (n < 3) { s += 0.125; n++; if (s < 2.0) clear(n); }",
        "int n = 0; while (n < 3 || s < 2.0) { s += 0.125; n++; }",
        "for (uint n = 3u; n >= 0u; n--) { s += 0.125; if (s > 2.0) break; }",
    ] {
        let ported = assert_same_picture(&toy("void clear(out int n) { n = 0; }", body), &[]);
        assert_eq!(
            lines_of(&ported.warnings, Severity::Warning, "constant bound"),
            [3]
        );
        assert_eq!(complaints(&ported.text), "", "{body}");
    }
}

#[test]
fn a_function_is_copied_for_each_count_that_it_is_given() {
    let octaves =
        "float octaves(float x, int n) { for (int i = 0; i < n; i++) x += 0.125; return x; }";
    let text = toy(octaves, "s = octaves(s, 3) * octaves(s, 40);");
    let ported = assert_same_picture(&text, &[]).text;
    assert!(
        ported.contains("i < 3;") && ported.contains("i < 40;"),
        "{ported}"
    );
}

#[test]
fn a_loop_with_another_way_out_is_shortened_to_fit() {
    let march = "for (int i = 0; i < 9000; i++) { s += 0.125 * (1.0 + s); if (s > 5.0) break; }";
    let ported = assert_same_picture(&toy("", march), &[]);
    assert_eq!(
        lines_of(&ported.warnings, Severity::Warning, "of its 9000 passes"),
        [3]
    );
    assert_eq!(complaints(&ported.text), "");
    let (_, limit) = ported.text.split_once("MAX_PASSES = ").unwrap();
    let limit: u32 = limit[..limit.find(';').unwrap()].parse().unwrap();
    let one_more = ported
        .text
        .replace(&format!("= {limit};"), &format!("= {};", limit + 1));
    assert!(complaints(&one_more).contains("too large"));
}

#[test]
fn a_loop_that_needs_all_its_passes_is_refused_if_it_cannot_fit() {
    for body in [
        "for (int i = 0; i < 9000; i++) s += 0.125 * fract(s);",
        "int i = 0; while (i < 9000) { s += 0.125 * fract(s); i++; }",
    ] {
        let errors = port(&toy("", body)).unwrap_err();
        assert_eq!(lines_of(&errors, Severity::Error, "too large"), [3]);
        let any_size = PortOptions {
            any_size: true,
            ..PortOptions::default()
        };
        let ported = port_with(&toy("", body), any_size).unwrap();
        assert!(ported.warnings.is_empty() && ported.text.contains("< 9000;"));
    }
}

#[test]
fn what_an_older_skia_refuses_is_rewritten() {
    let globals = "/** A title. **/ float f(float x) { return x; } float f(float x);";
    let body = "vec2 atomic = p; atomic++; s += f((atomic--).x + (++atomic).y) / 32.0 + 1e-40;";
    let ported = assert_same_picture(&toy(globals, body), &[]);
    assert_eq!(complaints(&ported.text), "");
}
