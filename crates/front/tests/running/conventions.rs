//! Shadertoys and gl-transitions, as they are pasted.

use shadelane_front::hosts::Convention;
use shadelane_ir::Module;
use shadelane_ir::interface::Dimension::{Cube, D2, D3};
use shadelane_ir::launch::Words;

use crate::support::*;

/// The colour at (3.5, 1.5), where every uniform is 2.
fn color(module: &Module) -> Vec<u32> {
    let uniforms = bits(&[2.0; 64]);
    let bindings = vec![Words::ReadOnly(&uniforms); module.memories.len()];
    invoke(module, &bits(&[3.5, 1.5, 0.0, 1.0]), &bindings)
}

const IMAGE: &str = "void mainImage(out vec4 c, vec2 p) { c = vec4(p, iTime, 0); }";

#[test]
fn a_shadertoy_gets_its_uniforms_and_an_opaque_colour() {
    for prologue in [
        "",
        "#version 100",
        "#version 330",
        "uniform float iTime;",
        "#if 0\nvoid main() {}\n#endif",
    ] {
        let module = module(&format!("{prologue}\n{IMAGE}"), &glsl());
        assert_eq!(Convention::of(&module.interface), Convention::Shadertoy);
        assert_eq!(color(&module), bits(&[3.5, 1.5, 2.0, 1.0]), "{prologue}");
    }
}

#[test]
fn a_shadertoy_may_have_the_habits_of_webgl_1() {
    let text = "float time = iGlobalTime * 2.0;
        float round(float x) { return floor(x); }
        float max(vec2 v) { return max(v.x, v.y); }
        vec4 unused(vec2 p) { return texture2D(iChannel0, p) + texture2DLodEXT(iChannel0, p, 0.); }
        void mainImage(out vec4 c, vec2 p) {
            float sample = round(p.x), smooth = max(round(p));
            c = vec4(sample, smooth, time, 0);
        }";
    assert_eq!(color(&module(text, &glsl())), bits(&[3.0, 4.0, 4.0, 1.0]));
    assert_refused(&format!("#version 300 es\n{text}"), &glsl(), "2: ");
}

#[test]
fn main_image_may_be_a_macro() {
    let text = "#define mainImage(c, p) \\\n float k = 2.; c = vec4(k * p, iTime, 0)";
    assert_eq!(color(&module(text, &glsl())), bits(&[7.0, 3.0, 2.0, 1.0]));
}

#[test]
fn the_first_use_of_a_channel_gives_its_shape() {
    let text = "vec4 fog(sampler3D volume, vec3 p) { return texture(volume, p); }
        void mainImage(out vec4 c, vec2 p) {
            c = texture(iChannel0, p) + texture(iChannel1, p.xyy) + fog(iChannel2, p.xyy);
            c += textureLod(iChannel1, p.yxx, 1.0) + texelFetch(iChannel3, ivec3(0), 0);
        }";
    let interface = module(text, &glsl()).interface;
    let shapes: Vec<_> = interface.textures.iter().map(|one| one.dimension).collect();
    assert_eq!(shapes, [D2, Cube, D3, D3]);
    let declared = format!("uniform sampler2D iChannel1;\n{text}");
    assert_refused(&declared, &glsl(), "4: no overload");
    let mixed = text.replace("iChannel1", "iChannel0");
    assert_refused(&mixed, &glsl(), "3: no overload");
}

#[test]
fn errors_keep_the_users_lines() {
    assert_refused(&format!("{IMAGE}\nfloat x = missing;"), &glsl(), "2: ");
}

#[test]
fn a_transition_gets_its_ratio_and_the_defaults_in_its_comments() {
    let text = "uniform float size; // = -0.5 or so\nuniform vec2 at /* = vec2(1, 2) */;
        uniform int plain; // no default
        vec4 transition(vec2 uv) { return vec4(uv, ratio, progress); }
        uniform bool last; // = true";
    let module = module(text, &glsl());
    assert_eq!(color(&module), bits(&[1.75, 0.75, 1.0, 2.0]));
    let own = module
        .interface
        .uniforms
        .iter()
        .filter(|uniform| !uniform.is_built_in);
    let initial: Vec<_> = own.map(|uniform| uniform.initial.clone()).collect();
    assert_eq!(
        initial,
        [
            Some(bits(&[-0.5])),
            Some(bits(&[1.0, 2.0])),
            None,
            Some(vec![1])
        ]
    );
}

#[test]
fn a_source_with_no_version_gets_the_viewers_names_that_it_lacks() {
    let text = "uniform float other, u_mouse; void main() { gl_FragColor = vec4(v_texcoord, u_time, u_mouse); }";
    assert_eq!(color(&module(text, &glsl())), bits(&[3.5, 1.5, 2.0, 2.0]));
    assert_refused(&format!("#version 110\n{text}"), &glsl(), "2: ");
}

#[test]
fn every_form_of_a_transitions_default_is_read() {
    for (declaration, defaults) in [
        ("uniform float a; // = 0.25", &[&[0.25][..]][..]),
        ("uniform float a/* = -2 */;", &[&[-2.0]]),
        ("uniform float a; /* = .5 */", &[&[0.5]]),
        ("uniform vec2 a; //= vec2(1, 2); // Size.", &[&[1.0, 2.0]]),
        ("uniform vec2 a; // = 3.0", &[&[3.0, 3.0]]),
        (
            "uniform float a /* = 1.0 */, b, c; // = 2.0",
            &[&[1.0], &[2.0], &[2.0]],
        ),
    ] {
        let text =
            format!("{declaration}\nvec4 transition(vec2 uv) {{ return vec4(uv * a, 0, 1); }}");
        let module = module(&text, &glsl());
        let uniforms = module.interface.uniforms.iter();
        let found = Vec::from_iter(uniforms.filter_map(|own| own.initial.clone()));
        assert_eq!(
            found,
            Vec::from_iter(defaults.iter().map(|own| bits(own))),
            "{declaration}"
        );
    }
}
