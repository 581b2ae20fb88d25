//! What each word means in each dialect.

use shadelane_ir::interface::{Dimension, Interpolation, ScalarKind};

use crate::dialect::{Dialect, Extension, NEVER, Since, Stage, Version};
use crate::features::{self, MODERN};
use crate::tree::{Flags, Precision};
use crate::types::{Scalar, Texture, Type};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Word {
    Name,
    Keyword(Keyword),
    Modifier(Modifier),
    Type(Type),
    Reserved,
    /// Part of the language that this compiler leaves out, with what it belongs to.
    Unsupported(&'static str),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Keyword {
    Break,
    Case,
    Continue,
    Default,
    Discard,
    Do,
    Else,
    False,
    For,
    If,
    Precision,
    Return,
    Struct,
    Switch,
    True,
    While,
}

/// A word that comes before the type in a declaration.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Modifier {
    In,
    Out,
    InOut,
    Attribute,
    Varying,
    Uniform,
    Buffer,
    Shared,
    Flag(Flags),
    Interpolation(Interpolation),
    Precision(Precision),
    Layout,
}

pub fn classify(spelling: &str, dialect: &Dialect) -> Word {
    let meaning = meaning(spelling);
    match meaning {
        Some((word, since)) if dialect.has(since) => match word {
            Word::Modifier(Modifier::Attribute | Modifier::Varying)
                if !dialect.has_legacy_storage() =>
            {
                Word::Reserved
            }
            word => word,
        },
        // The checker refuses these, with a hint.
        Some((word @ Word::Type(_), since)) if dialect.is_sksl() && since.sksl != NEVER => word,
        _ if dialect.is_sksl() && is_private_modifier(spelling) => Word::Modifier(Modifier::Shared),
        _ if dialect.is_lenient => Word::Name,
        _ if is_reserved(spelling, meaning.map(|(word, _)| word), dialect) => Word::Reserved,
        _ => Word::Name,
    }
}

/// Whether a program may give this name to something of its own.
pub fn is_name(spelling: &str, dialect: &Dialect) -> bool {
    matches!(classify(spelling, dialect), Word::Name)
}

/// What a word means wherever it means something, and where that is.
pub fn meaning(spelling: &str) -> Option<(Word, Since)> {
    let keyword = |keyword| (Word::Keyword(keyword), Since::ALWAYS);
    let modifier = |modifier, since| (Word::Modifier(modifier), since);
    let flag = |flags, since| modifier(Modifier::Flag(flags), since);
    let precision = |precision| modifier(Modifier::Precision(precision), features::PRECISION);
    let interpolation = |kind, since| modifier(Modifier::Interpolation(kind), since);
    let gpu_shader5 = Since::glsl(400, 320).or(&[Extension::GpuShader5]);
    Some(match spelling {
        "break" => keyword(Keyword::Break),
        "continue" => keyword(Keyword::Continue),
        "discard" => keyword(Keyword::Discard),
        "do" => keyword(Keyword::Do),
        "else" => keyword(Keyword::Else),
        "false" => keyword(Keyword::False),
        "for" => keyword(Keyword::For),
        "if" => keyword(Keyword::If),
        "return" => keyword(Keyword::Return),
        "struct" => keyword(Keyword::Struct),
        "true" => keyword(Keyword::True),
        "while" => keyword(Keyword::While),
        "switch" => (Word::Keyword(Keyword::Switch), MODERN.sksl(100)),
        "case" => (Word::Keyword(Keyword::Case), MODERN.sksl(100)),
        "default" => (Word::Keyword(Keyword::Default), MODERN.sksl(100)),
        "precision" => (Word::Keyword(Keyword::Precision), Since::glsl(130, 100)),
        "in" => modifier(Modifier::In, Since::ALWAYS),
        "out" => modifier(Modifier::Out, Since::ALWAYS),
        "inout" => modifier(Modifier::InOut, Since::ALWAYS),
        "uniform" => modifier(Modifier::Uniform, Since::ALWAYS),
        "attribute" => modifier(Modifier::Attribute, Since::GLSL),
        "varying" => modifier(Modifier::Varying, Since::GLSL),
        "buffer" => modifier(Modifier::Buffer, features::STORAGE_BLOCKS),
        "shared" => modifier(Modifier::Shared, features::COMPUTE),
        "layout" => modifier(Modifier::Layout, features::LAYOUT.sksl(100)),
        "const" => flag(Flags::CONST, Since::ALWAYS),
        "invariant" => flag(Flags::INVARIANT, Since::glsl(120, 100)),
        "precise" => flag(Flags::PRECISE, features::PRECISE),
        "centroid" => flag(Flags::CENTROID, Since::glsl(120, 300)),
        "sample" => flag(Flags::SAMPLE, gpu_shader5),
        "coherent" => flag(Flags::COHERENT, features::MEMORY_QUALIFIERS),
        "volatile" => flag(Flags::VOLATILE, features::MEMORY_QUALIFIERS),
        "restrict" => flag(Flags::RESTRICT, features::MEMORY_QUALIFIERS),
        "readonly" => flag(Flags::READ_ONLY, features::MEMORY_QUALIFIERS),
        "writeonly" => flag(Flags::WRITE_ONLY, features::MEMORY_QUALIFIERS),
        "inline" => flag(Flags::INLINE, Since::SKSL),
        "noinline" => flag(Flags::NO_INLINE, Since::SKSL),
        "smooth" => interpolation(Interpolation::Smooth, MODERN),
        "flat" => interpolation(Interpolation::Flat, MODERN),
        "noperspective" => interpolation(Interpolation::NoPerspective, Since::glsl(130, NEVER)),
        "lowp" => precision(Precision::Low),
        "mediump" => precision(Precision::Medium),
        "highp" => precision(Precision::High),
        "patch" => (Word::Unsupported("tessellation"), Since::glsl(400, NEVER)),
        "subroutine" => (Word::Unsupported("subroutines"), Since::glsl(400, NEVER)),
        _ if is_double_type(spelling) => {
            (Word::Unsupported("64-bit types"), Since::glsl(400, NEVER))
        }
        _ => builtin_type(spelling).map(|(ty, since)| (Word::Type(ty), since))?,
    })
}

/// The type that a word names in some dialect.
pub fn builtin_type(spelling: &str) -> Option<(Type, Since)> {
    Some(match spelling {
        "void" => (Type::Void, Since::ALWAYS),
        "shader" => (Type::Child(Stage::Shader), Since::SKSL),
        "colorFilter" => (Type::Child(Stage::ColorFilter), Since::SKSL),
        "blender" => (Type::Child(Stage::Blender), Since::SKSL),
        "atomic_uint" => (Type::AtomicCounter, features::ATOMIC_COUNTERS),
        _ => return basic_type(spelling).or_else(|| texture_type(spelling)),
    })
}

/// A word such as `mat2x3` taken apart: its stem, and the sizes that follow.
fn split_sizes(spelling: &str) -> (&str, Option<u8>, Option<u8>) {
    let stem = |suffix: usize| &spelling[..spelling.len() - suffix];
    match *spelling.as_bytes() {
        [.., first @ b'2'..=b'4', b'x', second @ b'2'..=b'4'] => {
            (stem(3), Some(first - b'0'), Some(second - b'0'))
        }
        [.., size @ b'2'..=b'4'] => (stem(1), Some(size - b'0'), None),
        _ => (spelling, None, None),
    }
}

fn basic_type(spelling: &str) -> Option<(Type, Since)> {
    let (stem, first, second) = split_sizes(spelling);
    let (scalar, is_glsl_stem) = match stem {
        "float" => (Scalar::Float, false),
        "half" => (Scalar::Half, false),
        "int" => (Scalar::Int, false),
        "short" => (Scalar::Short, false),
        "uint" => (Scalar::Uint, false),
        "ushort" => (Scalar::Ushort, false),
        "bool" => (Scalar::Bool, false),
        "vec" | "mat" => (Scalar::Float, true),
        "ivec" => (Scalar::Int, true),
        "uvec" => (Scalar::Uint, true),
        "bvec" => (Scalar::Bool, true),
        _ => return None,
    };
    let (columns, rows) = match (first, second) {
        (None, _) if !is_glsl_stem => (1, 1),
        (Some(size), None) if stem == "mat" => (size, size),
        (Some(size), None) => (1, size),
        (Some(columns), Some(rows)) if matches!(stem, "mat" | "float" | "half") => (columns, rows),
        _ => return None,
    };
    let since = match second {
        _ if scalar.kind() == ScalarKind::Uint => features::UNSIGNED,
        Some(_) if columns == rows => features::NON_SQUARE_MATRICES.sksl(100),
        Some(_) => features::NON_SQUARE_MATRICES,
        None => Since::ALWAYS,
    };
    let is_in_glsl = is_glsl_stem || first.is_none() && !scalar.is_narrow();
    let since = match is_in_glsl {
        true => since,
        false => Since::SKSL.sksl(since.sksl),
    };
    Some((Type::matrix(scalar, columns, rows), since))
}

fn is_double_type(spelling: &str) -> bool {
    matches!(
        split_sizes(spelling),
        ("double", None, _) | ("dvec", Some(_), None) | ("dmat", Some(_), _)
    )
}

/// What follows `stem` in a word such as `usampler2D`, and the kind of its texels.
fn after_texture_stem<'a>(spelling: &'a str, stem: &str) -> Option<(ScalarKind, &'a str)> {
    let kinds = [
        ("", ScalarKind::Float),
        ("i", ScalarKind::Int),
        ("u", ScalarKind::Uint),
    ];
    kinds
        .into_iter()
        .find_map(|(prefix, kind)| Some((kind, spelling.strip_prefix(prefix)?.strip_prefix(stem)?)))
}

fn texture_type(spelling: &str) -> Option<(Type, Since)> {
    let sampler = after_texture_stem(spelling, "sampler");
    let (kind, shape) = sampler.or_else(|| after_texture_stem(spelling, "image"))?;
    let texture = texture_shape(shape, kind, sampler.is_none())?;
    Some((Type::Texture(texture), texture_since(texture)))
}

/// Reads the end of a texture type's name, such as `2DArrayShadow`.
fn texture_shape(shape: &str, kind: ScalarKind, is_image: bool) -> Option<Texture> {
    let mut rest = shape;
    let mut take = |suffix| rest.strip_suffix(suffix).map(|left| rest = left).is_some();
    let (is_shadow, is_array, is_multisample) = (take("Shadow"), take("Array"), take("MS"));
    let (dimension, may_be_array, may_be_shadow) = match rest {
        "2D" => (Dimension::D2, true, !is_multisample),
        _ if is_multisample => return None,
        "1D" => (Dimension::D1, true, true),
        "3D" => (Dimension::D3, false, false),
        "Cube" => (Dimension::Cube, true, true),
        "2DRect" => (Dimension::Rect, false, true),
        "Buffer" => (Dimension::Buffer, false, false),
        _ => return None,
    };
    let may_be_shadow = may_be_shadow && kind == ScalarKind::Float && !is_image;
    let texture = Texture {
        dimension,
        kind,
        is_array,
        is_shadow,
        is_image,
        is_multisample,
    };
    ((may_be_array || !is_array) && (may_be_shadow || !is_shadow)).then_some(texture)
}

fn texture_since(texture: Texture) -> Since {
    let is_float = texture.kind == ScalarKind::Float;
    let as_sampler = match (texture.dimension, texture.is_array, texture.is_shadow) {
        _ if texture.is_multisample && texture.is_array => Since::glsl(150, NEVER),
        _ if texture.is_multisample => Since::glsl(150, 310),
        (Dimension::Cube, true, _) => Since::glsl(400, 320).or(&[Extension::TextureCubeMapArray]),
        (Dimension::Rect, ..) if is_float => Since::glsl(110, NEVER),
        (Dimension::Rect, ..) => Since::glsl(140, NEVER),
        (Dimension::Buffer, ..) => Since::glsl(140, 320),
        (Dimension::D1, ..) if !is_float => Since::glsl(130, NEVER),
        _ if !is_float => MODERN,
        (Dimension::D1, true, _) => Since::glsl(130, NEVER).or(&[Extension::TextureArray]),
        (Dimension::D1, ..) => Since::glsl(110, NEVER),
        (_, true, _) => MODERN.or(&[Extension::TextureArray]),
        (Dimension::Cube, _, true) => MODERN,
        (_, _, true) => Since::glsl(110, 300),
        (Dimension::D3, ..) => Since::glsl(110, 300).or(&[Extension::EsTexture3D]),
        _ => Since::GLSL,
    };
    if !texture.is_image {
        return as_sampler;
    }
    let es = if texture.is_multisample {
        NEVER
    } else {
        as_sampler.es.max(features::IMAGES.es)
    };
    Since {
        es,
        ..features::IMAGES
    }
}

/// Whether a word that has no meaning in a dialect still cannot be a name there.
fn is_reserved(spelling: &str, elsewhere: Option<Word>, dialect: &Dialect) -> bool {
    let since = match spelling {
        "asm"
        | "class"
        | "union"
        | "enum"
        | "typedef"
        | "template"
        | "this"
        | "goto"
        | "inline"
        | "noinline"
        | "volatile"
        | "public"
        | "static"
        | "extern"
        | "external"
        | "interface"
        | "long"
        | "short"
        | "half"
        | "fixed"
        | "unsigned"
        | "input"
        | "output"
        | "hvec2"
        | "hvec3"
        | "hvec4"
        | "fvec2"
        | "fvec3"
        | "fvec4"
        | "dvec2"
        | "dvec3"
        | "dvec4"
        | "double"
        | "sampler3DRect"
        | "sizeof"
        | "cast"
        | "namespace"
        | "using"
        | "switch"
        | "default"
        | "sampler1D"
        | "sampler3D"
        | "sampler1DShadow"
        | "sampler2DShadow"
        | "sampler2DRect"
        | "sampler2DRectShadow" => Since::ALWAYS,
        "packed" => return !matches!(dialect.version, Version::Es(300..)),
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
fn is_private_modifier(spelling: &str) -> bool {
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
