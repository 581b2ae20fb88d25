//! The words that name types.

use shadelane_ir::interface::{Dimension, ScalarKind};

use crate::dialect::{Extension, NEVER, Since, Stage};
use crate::features::{self, MODERN};
use crate::types::{Scalar, Texture, Type};

/// The type that a word names in some dialect.
pub fn builtin_type(spelling: &str) -> Option<(Type, Since)> {
    Some(match spelling {
        "void" => (Type::Void, Since::ALWAYS),
        "shader" => (Type::Child(Stage::Shader), Since::SKSL),
        "colorFilter" => (Type::Child(Stage::ColorFilter), Since::SKSL),
        "blender" => (Type::Child(Stage::Blender), Since::SKSL),
        "samplerExternalOES" => (
            Type::Texture(Texture::sampler(Dimension::D2)),
            features::EXTERNAL_IMAGES,
        ),
        "atomic_uint" => (Type::AtomicCounter, features::ATOMIC_COUNTERS),
        _ => return basic_type(spelling).or_else(|| texture_type(spelling)),
    })
}

/// The type that a word names where a program has not taken it for something of its own.
///
/// These came late, and older shaders call their variables `sampler` and their like.
pub fn late_type(spelling: &str) -> Option<(Type, Since)> {
    if matches!(spelling, "sampler" | "samplerShadow") {
        return Some((Type::Sampler, features::VULKAN));
    }
    if let Some((kind, shape)) = after_texture_stem(spelling, "texture") {
        let texture = texture_shape(shape, kind, true)?;
        let separate = Texture {
            is_image: false,
            is_separate: true,
            ..texture
        };
        return Some((Type::Texture(separate), features::VULKAN));
    }
    Some((sized_type(spelling)?, features::SIZED_TYPES))
}

/// `uint8_t`, `i64vec2`, `f16mat3` and their like.
fn sized_type(spelling: &str) -> Option<Type> {
    let (family, rest) = spelling.split_at(spelling.find(|letter: char| letter.is_ascii_digit())?);
    let (bits, shape) = rest.split_at(rest.find(|letter: char| !letter.is_ascii_digit())?);
    let kind = match (family, shape == "_t") {
        ("float", true) | ("f", false) => ScalarKind::Float,
        ("int", true) | ("i", false) => ScalarKind::Int,
        ("uint", true) | ("u", false) => ScalarKind::Uint,
        _ => return None,
    };
    let (columns, rows) = match split_sizes(shape) {
        ("_t", None, _) => (1, 1),
        ("vec", Some(rows), None) => (1, rows),
        ("mat", Some(columns), rows) if kind == ScalarKind::Float => {
            (columns, rows.unwrap_or(columns))
        }
        _ => return None,
    };
    Some(Type::matrix(
        Scalar::sized(kind, bits.parse().ok()?)?,
        columns,
        rows,
    ))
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

pub(super) fn is_double_type(spelling: &str) -> bool {
    matches!(
        split_sizes(spelling),
        ("double" | "float64_t", None, _)
            | ("dvec" | "f64vec", Some(_), None)
            | ("dmat" | "f64mat", Some(_), _)
    )
}

/// What follows `stem` in a word such as `usampler2D`, and the kind of its texels.
pub(super) fn after_texture_stem<'a>(
    spelling: &'a str,
    stem: &str,
) -> Option<(ScalarKind, &'a str)> {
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
pub(super) fn texture_shape(shape: &str, kind: ScalarKind, is_image: bool) -> Option<Texture> {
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
        is_separate: false,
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
