//! The GLSL that each convention adds to a source.

use crate::hosts::COLOR_OUTPUT;
use crate::hosts::table::{FACE_UNIFORM, SAMPLE_RATE, SOUND_SIDE};
use crate::{Dialect, features};

/// A name, and the declaration that a source gets unless it declares that uniform itself.
pub(super) type Declaration = (&'static str, &'static str);

pub(super) const SHADERTOY: &[Declaration] = &[
    ("iResolution", "uniform vec3 iResolution;"),
    ("iTime", "uniform float iTime;"),
    ("iTimeDelta", "uniform float iTimeDelta;"),
    ("iFrameRate", "uniform float iFrameRate;"),
    ("iFrame", "uniform int iFrame;"),
    ("iMouse", "uniform vec4 iMouse;"),
    ("iDate", "uniform vec4 iDate;"),
    ("iSampleRate", "uniform float iSampleRate;"),
    ("iChannelTime", "uniform float iChannelTime[4];"),
    ("iChannelResolution", "uniform vec3 iChannelResolution[4];"),
    ("iChannel0", "uniform sampler2D iChannel0;"),
    ("iChannel1", "uniform sampler2D iChannel1;"),
    ("iChannel2", "uniform sampler2D iChannel2;"),
    ("iChannel3", "uniform sampler2D iChannel3;"),
];

const TRANSITION: &[Declaration] = &[
    ("from", "uniform sampler2D from;"),
    ("to", "uniform sampler2D to;"),
    ("progress", "uniform float progress;"),
    ("u_resolution", "uniform vec2 u_resolution;"),
    ("ratio", "float ratio;"),
];

/// What glslViewer and the Book of Shaders' editor give a source that names it.
pub(super) const VIEWER: &[Declaration] = &[
    ("u_time", "uniform float u_time;"),
    ("u_resolution", "uniform vec2 u_resolution;"),
    ("u_mouse", "uniform vec2 u_mouse;"),
    ("v_texcoord", "in vec2 v_texcoord;"),
];

/// What the site once had, for a source that names it.
pub(super) const EARLY_SHADERTOY: &[Declaration] =
    &[("iGlobalTime", "uniform highp float iGlobalTime;")];

/// The site's assertions. One that fails paints the pixel red, or green, blue or yellow by its number.
const ASSERTIONS: &str = "\
vec4 shadelane_failed = vec4(0.0);
void st_assert(bool holds, int number) {
    vec4 mark = vec4(number == 0, number == 1, number == 2, number < 0 || number > 2);
    if (!holds) shadelane_failed += mark;
}
void st_assert(bool holds) { st_assert(holds, 0); }
";
const SHOW_FAILURES: &str = "\
if (shadelane_failed.w > 0.0) c.rgb = vec3(1.0, 1.0, 0.0);
else if (shadelane_failed.z > 0.0) c.rgb = vec3(0.0, 0.0, 1.0);
else if (shadelane_failed.y > 0.0) c.rgb = vec3(0.0, 1.0, 0.0);
else if (shadelane_failed.x > 0.0) c.rgb = vec3(1.0, 0.0, 0.0);
";

/// Makes a function of a macro. The empty macro keeps the function's own name from expanding.
pub(super) const IMAGE_FROM_MACRO: &str = "\
#ifdef mainImage
#define shadelane_nothing
void mainImage shadelane_nothing (out vec4 imageColor, vec2 imageCoord) {
    mainImage(imageColor, imageCoord);
}
#endif
";

/// The way from a cube's centre to the point `p` of a face, whose first row is at y = -1.
const FACE_DIRECTION: &str = "\
face == 0 ? vec3(1.0, -p.y, -p.x) : face == 1 ? vec3(-1.0, -p.y, p.x) :
face == 2 ? vec3(p.x, 1.0, p.y) : face == 3 ? vec3(p.x, -1.0, -p.y) :
face == 4 ? vec3(p.x, -p.y, 1.0) : vec3(-p.x, -p.y, -1.0)";

/// The function of the source that `main` calls.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Call {
    Image { keeps_alpha: bool },
    Cube,
    Sound { takes_sample: bool },
    Transition,
}

/// The text that goes before a source, and the text that goes after it.
pub(super) fn wrapping(
    call: Call,
    dialect: &Dialect,
    asserts: bool,
    has_uniform: impl Fn(&str) -> bool,
) -> [String; 2] {
    let is_modern = dialect.has(features::MODERN);
    let (color, sample) = match is_modern {
        true => (COLOR_OUTPUT, "texture"),
        false => ("gl_FragColor", "texture2D"),
    };
    let mut before = String::new();
    if dialect.is_es() {
        before += "precision highp float; precision highp int; precision highp sampler2D;\n";
    }
    if dialect.is_es() && is_modern {
        before += "precision highp sampler3D;\n";
    }
    if is_modern {
        before += &format!("out vec4 {COLOR_OUTPUT};\n");
    }
    let declarations = if call == Call::Transition {
        TRANSITION
    } else {
        SHADERTOY
    };
    let missing = declarations.iter().filter(|(name, _)| !has_uniform(name));
    before.extend(missing.flat_map(|(_, declaration)| [declaration, "\n"]));

    before += if asserts && call != Call::Transition {
        ASSERTIONS
    } else {
        ""
    };
    let body = match call {
        Call::Image { keeps_alpha } => {
            let shown = if keeps_alpha { "c" } else { "vec4(c.rgb, 1.0)" };
            let failures = if asserts && !keeps_alpha {
                SHOW_FAILURES
            } else {
                ""
            };
            format!(
                "vec4 c = vec4(0.0); mainImage(c, gl_FragCoord.xy); {failures}{color} = {shown};"
            )
        }
        Call::Cube => {
            before += &format!("uniform int {FACE_UNIFORM};\n");
            format!(
                "int face = {FACE_UNIFORM}; vec2 p = gl_FragCoord.xy / iResolution.xy * 2.0 - 1.0;
                 vec4 c = vec4(0.0);
                 mainCubemap(c, gl_FragCoord.xy, vec3(0.0), normalize({FACE_DIRECTION}));
                 {color} = c;"
            )
        }
        Call::Sound { takes_sample } => {
            let (block, number) = (
                SOUND_SIDE * SOUND_SIDE,
                if takes_sample { "n, " } else { "" },
            );
            format!(
                "int n = int(gl_FragCoord.y) * {SOUND_SIDE} + int(gl_FragCoord.x);
                 int first = n / {block} * {block};
                 float t = float(first) / {SAMPLE_RATE}.0 + float(n - first) / {SAMPLE_RATE}.0;
                 {color} = vec4(mainSound({number}t), 0.0, 1.0);"
            )
        }
        Call::Transition => {
            for (function, sampler) in [("getFromColor", "from"), ("getToColor", "to")] {
                before +=
                    &format!("vec4 {function}(vec2 uv) {{ return {sample}({sampler}, uv); }}\n");
            }
            let ratio = if has_uniform("ratio") {
                ""
            } else {
                "ratio = u_resolution.x / u_resolution.y;"
            };
            format!("{ratio} {color} = transition(gl_FragCoord.xy / u_resolution);")
        }
    };
    [before, format!("void main() {{ {body} }}\n")]
}
