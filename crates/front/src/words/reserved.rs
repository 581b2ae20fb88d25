//! The words that mean nothing in a dialect, and still cannot be names there.

use shadelane_ir::interface::Dimension;

use super::Word;
use super::types::{after_texture_stem, is_double_type, texture_shape};
use crate::dialect::{Dialect, NEVER, Since, Version};
use crate::features::MODERN;
use crate::types::{Texture, Type};

#[rustfmt::skip]
const ALWAYS_RESERVED: &[&str] = &[
    "asm", "class", "union", "enum", "typedef", "template", "this", "goto", "inline", "noinline",
    "volatile", "public", "static", "extern", "external", "interface", "long", "short", "half",
    "fixed", "unsigned", "input", "output", "hvec2", "hvec3", "hvec4", "fvec2", "fvec3", "fvec4",
    "dvec2", "dvec3", "dvec4", "double", "sampler3DRect", "sizeof", "cast", "namespace", "using",
    "switch", "default", "sampler1D", "sampler3D", "sampler1DShadow", "sampler2DShadow",
    "sampler2DRect", "sampler2DRectShadow",
];

/// `elsewhere` is what the word means in the dialects that have it.
pub(super) fn is_reserved(spelling: &str, elsewhere: Option<Word>, dialect: &Dialect) -> bool {
    let since = match spelling {
        _ if ALWAYS_RESERVED.contains(&spelling) => return true,
        "packed" => {
            return !matches!(
                dialect.version,
                Version::Es(300..) | Version::Desktop(330..)
            );
        }
        "row_major" => return dialect.version == Version::Desktop(130),
        "precision" | "lowp" | "mediump" | "highp" => Since::glsl(120, 100).sksl(100),
        "superp" | "flat" => Since::glsl(130, 100).sksl(100),
        "noperspective" | "common" | "partition" | "active" | "filter" | "image1DShadow"
        | "image2DShadow" | "image1DArrayShadow" | "image2DArrayShadow" => MODERN,
        "patch" | "sample" | "subroutine" | "coherent" | "restrict" => Since::glsl(NEVER, 300),
        "readonly" | "writeonly" | "atomic_uint" => Since::glsl(NEVER, 300).sksl(100),
        "resource" => Since::glsl(420, 300),
        "precise" => Since::glsl(NEVER, 310),
        _ if dialect.is_sksl() => return is_reserved_in_sksl(spelling, elsewhere),
        _ => match elsewhere {
            Some(Word::Type(Type::Texture(texture))) => reserved_texture(texture),
            _ => return false,
        },
    };
    dialect.has(since)
}

/// From when GLSL holds the name of a texture type in reserve.
fn reserved_texture(texture: Texture) -> Since {
    match texture.dimension {
        Dimension::Cube if texture.is_array => Since::glsl(NEVER, 310),
        Dimension::Rect => Since::glsl(NEVER, 300),
        _ if texture.is_multisample => Since::glsl(NEVER, 300),
        _ => MODERN,
    }
}

/// The qualifiers that Skia keeps for its own shaders. Like `shared`, no declaration may have them.
pub(super) fn is_private_modifier(spelling: &str) -> bool {
    matches!(
        spelling,
        "flat"
            | "noperspective"
            | "readonly"
            | "writeonly"
            | "buffer"
            | "workgroup"
            | "pixel_local"
    )
}

fn is_reserved_in_sksl(spelling: &str, elsewhere: Option<Word>) -> bool {
    let is_listed = matches!(
        spelling,
        "attribute"
            | "varying"
            | "invariant"
            | "atomicUint"
            | "sampler"
            | "samplerShadow"
            | "samplerExternalOES"
            | "readonlyTexture2D"
            | "writeonlyTexture2D"
            | "sk_Caps"
    );
    let texture = after_texture_stem(spelling, "texture");
    is_listed
        || spelling.starts_with("gl_")
        || is_double_type(spelling)
        || matches!(elsewhere, Some(Word::Type(Type::Texture(_))))
        || texture.is_some_and(|(kind, shape)| texture_shape(shape, kind, true).is_some())
        || matches!(
            after_texture_stem(spelling, "subpassInput"),
            Some((_, "" | "MS"))
        )
}
