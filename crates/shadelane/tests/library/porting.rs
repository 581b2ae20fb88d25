//! A port must draw what its original draws.

use shadelane::{
    Alpha, Backend, CompileOptions, Diagnostics, Filter, Format, Language, Layout, PortOptions,
    Ported, Sampler, Severity, Shader, Source, Stage, Target, Texture, Wrap,
};

use crate::{Color, on};

const SIZE: [u32; 2] = [8, 6];

const FOR_A_CPU: PortOptions = PortOptions {
    accurate_maths: true,
    any_size: true,
};

pub fn port(text: &str) -> Result<Ported, Diagnostics> {
    port_with(text, PortOptions::default())
}

pub fn port_with(text: &str, port: PortOptions) -> Result<Ported, Diagnostics> {
    let options = CompileOptions {
        language: Language::Glsl,
        ..CompileOptions::default()
    };
    shadelane::port_to_sksl_with(Source::new("original", text), &options, port)
}

/// The picture in straight alpha, with a small translucent picture for each sampler or child.
fn draw(shader: &Shader, uniforms: &[(&str, f32)]) -> Vec<Color> {
    let texel = |at: u8| [at * 20, 250 - at * 15, at % 2 * 200, 255 - at * 8].map(f32::from);
    let texels: Vec<Color> = (0..12).map(|at| texel(at).map(|c| c / 255.0)).collect();
    let layout = |[w, h]: [u32; 2]| Layout::new(Format::Rgba32, w, h).with_alpha(Alpha::Straight);
    let sampler = Sampler::new(Filter::Nearest, Wrap::Repeat);
    let picture = || {
        Texture::new(&texels, layout([4, 3]))
            .unwrap()
            .with_sampler(sampler)
    };
    let mut instance = shader.instance();
    for texture in shader.interface().textures.iter() {
        instance.set_texture(&texture.name, picture()).unwrap();
    }
    for child in shader.interface().children.iter() {
        instance.set_child(&child.name, picture()).unwrap();
    }
    for &(name, value) in uniforms {
        instance.set_uniform(name, &[value]).unwrap();
    }
    instance.set_frame(SIZE, 1.5);
    let mut pixels = vec![[0.0; 4]; (SIZE[0] * SIZE[1]) as usize];
    let target = Target::new(&mut pixels, layout(SIZE)).unwrap();
    instance.render(&target, &on(Backend::Pipeline)).unwrap();
    pixels
}

#[track_caller]
pub fn assert_same_picture(original: &str, uniforms: &[(&str, f32)]) -> Ported {
    assert_draws(original, port(original).unwrap(), uniforms)
}

#[track_caller]
fn assert_draws(original: &str, ported: Ported, uniforms: &[(&str, f32)]) -> Ported {
    let effect = Shader::sksl(&ported.text).unwrap();
    assert_eq!(effect.stage(), Stage::Shader);
    let want = draw(&Shader::glsl(original).unwrap(), uniforms);
    assert!(
        want.iter().any(|pixel| *pixel != want[0]),
        "the picture is flat"
    );
    let got = draw(&effect, uniforms);
    for (got, want) in got.iter().zip(&want) {
        let is_near = |at: usize| (got[at] - want[at].clamp(0.0, 1.0)).abs() < 1e-3;
        assert!(
            (0..4).all(is_near),
            "{got:?}, not {want:?}\n{}",
            ported.text
        );
    }
    ported
}

pub fn lines_of(diagnostics: &Diagnostics, severity: Severity, words: &str) -> Vec<u32> {
    let found = diagnostics.iter().filter(|d| d.severity == severity);
    let found = found.filter(|d| d.message.contains(words));
    found.map(|d| d.line).collect()
}

#[test]
fn loops_of_every_form() {
    let ported = assert_same_picture(include_str!("porting/loops.glsl"), &[]);
    let unbounded = lines_of(&ported.warnings, Severity::Warning, "constant bound");
    assert!(unbounded.contains(&10) && !unbounded.contains(&7));
}

#[test]
fn arrays_and_computed_indices() {
    assert_same_picture(include_str!("porting/arrays.glsl"), &[]);
}

#[test]
fn integers_keep_all_their_bits() {
    let text = include_str!("porting/integers.glsl");
    assert_draws(text, port_with(text, FOR_A_CPU).unwrap(), &[]);
}

#[test]
fn a_shift_by_a_constant_takes_no_loop() {
    let text = "void mainImage(out vec4 c, vec2 p) {
        ivec2 n = ivec2(p) * -715827881;
        uvec2 u = uvec2(n) << 3;
        c = vec4((n >> 29).x + 4, (u >> 29u).y, (u.x >> 2) / 134217728u, 8) / 8.0;
    }";
    let ported = assert_same_picture(text, &[]).text;
    assert!(ported.contains("* 8") && ported.contains("glsl_floor_divide(n, 536870912)"));
}

#[test]
fn functions_that_version_100_lacks() {
    let text = include_str!("porting/maths.glsl");
    let accurate = assert_draws(text, port_with(text, FOR_A_CPU).unwrap(), &[]);
    assert!(accurate.text.contains("glsl_sin("));
    let ported = assert_same_picture(text, &[]);
    let helpers = [
        "glsl_sin(",
        "glsl_cos(",
        "glsl_pow(",
        "glsl_log(",
        "glsl_atan(",
    ];
    assert!(!helpers.iter().any(|name| ported.text.contains(name)));
    assert_eq!(lines_of(&ported.warnings, Severity::Warning, "hash"), [1]);
}

#[test]
fn samplers_become_children() {
    assert_same_picture(include_str!("porting/textures.glsl"), &[]);
}

#[test]
fn derivatives_come_from_the_neighbours() {
    assert_same_picture(include_str!("porting/derivatives.glsl"), &[]);
}

#[test]
fn a_plain_shader_keeps_its_uniforms() {
    let uniforms = [("amount", 0.7), ("isBright", 1.0), ("unused", 3.0)];
    assert_same_picture(include_str!("porting/plain.frag"), &uniforms);
}

#[test]
fn a_transition_says_what_its_defaults_were() {
    let text = "uniform float edge; // = 0.25
        vec4 transition(vec2 uv) {
            return uv.y * ratio < progress + edge ? getToColor(uv) : getFromColor(uv.yx);
        }";
    let ported = assert_same_picture(text, &[("progress", 0.4), ("edge", 0.25)]);
    assert!(ported.text.contains("set edge to 0.25"));
    assert_eq!(lines_of(&ported.warnings, Severity::Warning, "`edge`"), [1]);
}

#[test]
fn the_example_keeps_its_names_and_comments() {
    let original = include_str!("../../../../examples/rings.glsl");
    let ported = assert_same_picture(original, &[]);
    assert!(ported.text.starts_with("// A Shadertoy: three metal rings"));
    assert!(
        ported
            .text
            .contains("surface's number.\nfloat2 field(float3 p) {\n")
    );
    assert!(ported.warnings.is_empty());
    let as_saved_on_windows = format!("\u{feff}{}", original.replace('\n', "\r\n"));
    assert_eq!(port(&as_saved_on_windows).unwrap().text, ported.text);
}

#[test]
fn no_function_is_called_within_its_own_later_arguments() {
    let text = "float blend(float a, float b) { return 0.25 * a + 0.5 * b; }
        float dim(float a) { return blend(a, 0.0); }
        void mainImage(out vec4 c, vec2 p) {
            ivec2 i = ivec2(p);
            c = vec4(blend(p.x, dim(p.y)), blend(dim(p.x), p.y), i.x ^ (i.y ^ 2), 8) / 8.0;
        }";
    let ported = assert_same_picture(text, &[]).text;
    for call in [
        "blend_outer(p.x, dim(",
        "blend(dim(",
        "glsl_xor_outer(i.x, ",
    ] {
        assert!(ported.contains(call), "{ported}");
    }
}

#[test]
fn an_argument_that_changes_during_the_call_is_copied() {
    let text = "float seed;
        float next(float old) { seed += 1.0; return old; }
        void mainImage(out vec4 c, vec2 p) { seed = p.x; c = vec4(next(seed), seed, 0, 9) / 9.0; }";
    assert!(
        assert_same_picture(text, &[])
            .text
            .contains("next(glsl_copy = seed)")
    );
}

#[test]
fn the_calls_beside_a_side_effect_keep_their_turns() {
    let text = "float seed;
        float next() { return seed += 0.125; }
        float twice() { return next() + next(); }
        float peek() { return seed; }
        float scaled(float x) { return x / 16.0; }
        void mainImage(out vec4 c, vec2 p) {
            seed = scaled(p.x);
            c = vec4(peek(), twice(), peek(), 1);
        }";
    let ported = assert_same_picture(text, &[]).text;
    let kept: Vec<_> = ported
        .lines()
        .filter(|line| line.starts_with("noinline"))
        .collect();
    assert_eq!(
        kept,
        ["next", "twice", "peek"].map(|name| format!("noinline float {name}() {{"))
    );
}

#[test]
fn the_right_side_of_an_update_runs_first() {
    let text = "float total;
        float halve() { return total *= 0.5; }
        void mainImage(out vec4 c, vec2 p) {
            ivec2 i = ivec2(p);
            i.yx ^= i += 1;
            total = p.x;
            total += halve();
            p.y += p.y *= 0.25;
            c = vec4(total, p.y, i) / 16.0;
        }";
    assert_same_picture(text, &[]);
}

#[test]
fn the_left_side_of_greater_than_runs_first() {
    let text = "void mainImage(out vec4 c, vec2 p) {
        float a = p.x;
        c = vec4(a > (a = p.y), a < (a += 1.0), p.x > p.y, 1);
    }";
    let ported = assert_same_picture(text, &[]).text;
    for test in [
        "glsl_copy = a, glsl_copy > (a = p.y)",
        ", a < (a += 1.0)",
        ", p.x > p.y",
    ] {
        assert!(ported.contains(test), "{ported}");
    }
}

#[test]
fn whole_powers_of_a_negative_base_keep_their_sign() {
    let text = "void mainImage(out vec4 c, vec2 p) {
        float x = p.x / 4.0 - 1.0;
        c = vec4(pow(x, 3.0), pow(x, 6.0), pow(x, 5.0), 1) * 0.5 + 0.5;
    }";
    let ported = assert_same_picture(text, &[]).text;
    assert!(ported.contains("glsl_cube(x), glsl_even_power(x, 6.0), glsl_odd_power(x, 5.0)"));
}

#[test]
fn scalars_that_move_within_a_variable_go_through_a_copy() {
    let text = "vec2 swap(vec2 v) { return vec2(v.y, v.x); }
        vec2 fold(vec2 v) { v.x = abs(v.x - 4.0); return v; }
        void mainImage(out vec4 c, vec2 p) {
            p = swap(p);
            p = fold(p);
            c = p.xyxx / 8.0;
            c = vec4(0.5, c.xy, 1);
            c.yz = c.xy;
            c.xy = c.yx;
            c = vec4(c.rgb, 1);
        }";
    let ported = assert_same_picture(text, &[]).text;
    let copied = ported
        .lines()
        .filter(|line| line.starts_with("    glsl_copy"));
    let values: Vec<_> = copied.filter_map(|line| line.split(" = ").nth(1)).collect();
    assert_eq!(
        values,
        ["swap(p), p", "float4(0.5, c.xy, 1), c", "c.xy, c.yz"]
    );
}

#[test]
fn whole_powers_and_logarithms_go_through_exact_helpers() {
    let text = "void mainImage(out vec4 c, vec2 p) {
        vec2 n = floor(p);
        float digit = mod(floor(123456.0 / pow(10.0, n.y)), 10.0);
        c = vec4(digit, floor(log2(exp2(n.x))), log(p.x + p.y) + pow(-2.0, -n.x) + 1.0, 9) / 9.0;
    }";
    let ported = assert_draws(text, port_with(text, FOR_A_CPU).unwrap(), &[]).text;
    assert!(ported.contains("glsl_log2(glsl_exp2(n.x))"), "{ported}");
}

#[test]
fn continue_leaves_a_switch() {
    let text = "void mainImage(out vec4 c, vec2 p) {
        c = vec4(0);
        for (int i = 0; i < 4; i++) {
            switch (i) {
                case 0: if (p.x > 3.0) continue; break;
                case 1: switch (int(p.y)) { case 2: continue; } c.g += 0.5; break;
                case 2: for (int j = 0; j < 3; j++) { if (j == 1) continue; c.b += 0.25; }
            }
            c.r += 0.2;
        }
    }";
    assert_same_picture(text, &[]);
}

#[test]
fn what_only_skia_refuses_is_rewritten() {
    let text = "const float BLUR = 0.0;
        float distance = 0.5;
        void lighten(inout vec4 c, float by) { c += by; }
        void mainImage(out vec4 c, vec2 p) {
            int lowest = -2147483648;
            c = vec4(BLUR > 0.0 ? p.x / BLUR : distance, lowest < int(p.x), 0, 1) / 2.0;
            p.x > 4.0 ? lighten(c, 0.1) : lighten(c, 0.3);
        }";
    assert_same_picture(text, &[]);
}

#[test]
fn a_rounded_quotient_is_hidden_from_skia_where_an_inverse_would_miss() {
    let text = "void mainImage(out vec4 c, vec2 p) {
        c = vec4(floor((p.x + 38.5) / 41.0), floor(p.y / 4.0), p.x / 41.0, 1);
    }";
    let ported = assert_same_picture(text, &[]).text;
    for quotient in ["glsl_divide(p.x + 38.5, 41.0)", "p.y / 4.0", "p.x / 41.0"] {
        assert!(ported.contains(quotient), "{ported}");
    }
}

#[test]
fn a_hash_of_fractions_gets_a_warning() {
    let text = "void mainImage(out vec4 c, vec2 p) {
        p = 50.0 * fract(p * 0.318 + 0.7);
        c = vec4(fract(p.x * (p.x + p.y)));
    }";
    let warnings = port(text).unwrap().warnings;
    assert_eq!(lines_of(&warnings, Severity::Warning, "hash"), [3]);
}

#[test]
fn a_long_sum_stays_within_skias_depth() {
    let sum = (1..200)
        .map(|n| format!(" + p.x / {n}e3"))
        .collect::<String>();
    let text = format!("void mainImage(out vec4 c, vec2 p) {{ c = vec4(0.0{sum}); }}");
    assert_same_picture(&text, &[]);
}

#[test]
fn what_cannot_be_ported_is_named_with_its_line() {
    let cases = [
        (
            "uniform samplerCube sky;",
            "c = texture(sky, p.xyy);",
            "kind of sampler",
        ),
        (
            "",
            "c = unpackHalf2x16(uint(p.x)).xyxy;",
            "`unpackHalf2x16`",
        ),
        (
            "",
            "while (p.x > 1.0) p.x -= 1.0 + fwidth(p.y);",
            "derivative",
        ),
        ("", "c.xy = mat3x2(p.x) * p.xyy;", "non-square"),
        ("", "c.x = 1.0 + (p[int(p.y)] = 2.0);", "computed index"),
    ];
    for (global, statement, words) in cases {
        let text = format!("{global}\nvoid mainImage(out vec4 c, vec2 p) {{\n{statement}\n}}");
        let errors = port(&text).unwrap_err();
        assert_eq!(lines_of(&errors, Severity::Error, words), [3], "{errors}");
    }
}

#[test]
fn code_that_never_runs_need_not_be_portable() {
    let text = "uint packed_color(vec2 v) { return packHalf2x16(v); }
        void mainImage(out vec4 c, vec2 p) { c = p.xyxy / 8.0; }";
    assert!(!assert_same_picture(text, &[]).text.contains("packed_color"));
}
