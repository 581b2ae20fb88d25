//! What to write for a name that comes from another shading language, version or site.

use crate::names::Names;
use crate::types::{Type, Types};
use crate::{Dialect, Language, Stage, words};

pub(super) fn habit(spelling: &str, dialect: &Dialect) -> Option<String> {
    if let Some((ty @ Type::Basic(_), _)) = words::builtin_type(spelling) {
        let own = Types::default().name(ty, &Names::default(), Language::Glsl);
        let own = own.replace("half", "float").replace("short", "int");
        return (own != spelling && words::is_type(&own, dialect))
            .then(|| format!("write `{own}`"));
    }
    if let Some(ty) = usual_uniform(spelling) {
        return Some(format!("declare it: `uniform {ty} {spelling};`"));
    }
    let unsupported = unsupported(spelling).filter(|_| !dialect.is_sksl());
    let unsupported = unsupported.map(|what| format!("{what} not supported"));
    unsupported.or_else(|| rewrite(spelling, dialect).map(str::to_owned))
}

/// The type of a uniform that some site or viewer declares for its shaders.
fn usual_uniform(spelling: &str) -> Option<&'static str> {
    Some(match spelling {
        "iTime" | "u_time" | "uTime" => "float",
        "iResolution" => "vec3",
        "u_resolution" | "uResolution" | "u_mouse" => "vec2",
        "iMouse" => "vec4",
        _ => return None,
    })
}

/// The part of GLSL that a name belongs to, with its verb, if this compiler leaves that out.
fn unsupported(spelling: &str) -> Option<&'static str> {
    let has_any = |parts: &[&str]| parts.iter().any(|part| spelling.contains(part));
    Some(match spelling {
        "gl_PrimitiveID" | "gl_Layer" | "gl_ViewportIndex" | "gl_CullDistance" => {
            "primitives, layers and culling are"
        }
        "gl_SampleID" | "gl_SamplePosition" | "gl_SampleMask" | "gl_SampleMaskIn"
        | "gl_NumSamples" => "multisampling is",
        "double" => "64-bit types are",
        "sampler" | "samplerShadow" => "samplers apart from their textures are",
        _ if spelling.starts_with("subgroup") || has_any(&["gl_Subgroup", "gl_NumSubgroups"]) => {
            "subgroups are"
        }
        _ if has_any(&["8_t", "16_t", "64_t", "8vec", "16vec", "64vec"]) => {
            "types of 8, 16 and 64 bits are"
        }
        _ => return None,
    })
}

fn rewrite(spelling: &str, dialect: &Dialect) -> Option<&'static str> {
    Some(match (spelling, dialect.is_sksl()) {
        ("lerp", _) => "write `mix`",
        ("frac", _) => "write `fract`",
        ("atan2", _) => "write `atan(y, x)`",
        ("fmod", _) => "write `mod`",
        ("rsqrt", _) => "write `inversesqrt`",
        ("mul", _) => "write `a * b`",
        ("PI" | "M_PI", _) => "there is no constant for pi: declare one as `3.14159265`",
        ("saturate", false) => "write `clamp(x, 0.0, 1.0)`",
        ("texture2D" | "textureCube", false) => {
            "declare a `sampler2D` or `samplerCube`, and read it with `texture`"
        }
        ("gl_FragColor" | "gl_FragData", false) if dialect.stage == Stage::Fragment => {
            "declare an output, such as `out vec4 color;`"
        }
        ("texture" | "sample", true) => "call `image.eval(coord)` on a `uniform shader`, in pixels",
        ("sk_FragCoord", true) => "the position is the parameter of `half4 main(float2 coord)`",
        ("round" | "roundEven", _) => "write `floor(x + 0.5)`",
        ("trunc", _) => "write `sign(x) * floor(abs(x))`",
        ("modf", _) => "take the whole part as `sign(x) * floor(abs(x))`, and subtract it",
        ("sinh", _) => "write `(exp(x) - exp(-x)) / 2.0`",
        ("cosh", _) => "write `(exp(x) + exp(-x)) / 2.0`",
        ("tanh", _) => "write `1.0 - 2.0 / (exp(2.0 * x) + 1.0)`",
        ("asinh", _) => "write `log(x + sqrt(x * x + 1.0))`",
        ("acosh", _) => "write `log(x + sqrt(x * x - 1.0))`",
        ("atanh", _) => "write `0.5 * log((1.0 + x) / (1.0 - x))`",
        ("isnan", _) => "write `!(x < 0.0 || x >= 0.0)`",
        ("isinf", _) => "write `abs(x) > 3.4e38`",
        ("transpose", _) => "`v * m` is `transpose(m) * v`",
        ("determinant", _) => "for three columns, write `dot(m[0], cross(m[1], m[2]))`",
        ("outerProduct", _) => "make the matrix from the columns `a * b.x`, `a * b.y` and so on",
        ("dFdx" | "dFdy" | "fwidth", true) => "take the difference from the value one pixel away",
        _ => return None,
    })
}
