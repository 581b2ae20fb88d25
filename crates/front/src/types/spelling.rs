//! How each language writes a type.

use std::fmt::Write;

use shadelane_ir::interface::{Dimension, ScalarKind};

use super::{Basic, Texture, Type, Types};
use crate::names::{Name, Names};
use crate::{Language, Stage};

impl Types {
    /// The type as a language spells it.
    pub fn name(&self, ty: Type, names: &Names, language: Language) -> String {
        let mut name = match self.innermost(ty) {
            Type::Error | Type::Array(_) => "?".to_owned(),
            Type::Void => "void".to_owned(),
            Type::Basic(basic) => basic_name(basic, language),
            Type::Struct(id) if self[id].name == Name::NONE => "struct".to_owned(),
            Type::Struct(id) => names[self[id].name].to_owned(),
            Type::Texture(texture) => texture_name(texture),
            Type::Sampler => "sampler".to_owned(),
            Type::AtomicCounter => "atomic_uint".to_owned(),
            Type::Child(Stage::ColorFilter) => "colorFilter".to_owned(),
            Type::Child(Stage::Blender) => "blender".to_owned(),
            Type::Child(_) => "shader".to_owned(),
        };
        let mut ty = ty;
        while let Some(array) = self.as_array(ty) {
            let length = array.length.map(|length| length.to_string());
            let _ = write!(name, "[{}]", length.unwrap_or_default());
            ty = array.element;
        }
        name
    }
}

fn glsl_prefix(kind: ScalarKind) -> &'static str {
    match kind {
        ScalarKind::Float => "",
        ScalarKind::Int => "i",
        ScalarKind::Uint => "u",
        ScalarKind::Bool => "b",
    }
}

fn basic_name(basic: Basic, language: Language) -> String {
    let prefix = match basic.scalar.bits() {
        32 => glsl_prefix(basic.scalar.kind()).to_owned(),
        bits => format!("{}{bits}", &basic.scalar.name()[..1]),
    };
    let scalar = basic.scalar.name();
    match (language, basic.columns, basic.rows) {
        (_, 1, 1) => scalar.to_owned(),
        (Language::Sksl, 1, rows) => format!("{scalar}{rows}"),
        (Language::Sksl, columns, rows) => format!("{scalar}{columns}x{rows}"),
        (_, 1, rows) => format!("{prefix}vec{rows}"),
        (_, columns, rows) if columns == rows => format!("{prefix}mat{columns}"),
        (_, columns, rows) => format!("{prefix}mat{columns}x{rows}"),
    }
}

fn texture_name(texture: Texture) -> String {
    let only_if = |condition: bool, text: &'static str| if condition { text } else { "" };
    let dimension = match texture.dimension {
        Dimension::D1 => "1D",
        Dimension::D2 => "2D",
        Dimension::D3 => "3D",
        Dimension::Cube => "Cube",
        Dimension::Rect => "2DRect",
        Dimension::Buffer => "Buffer",
    };
    [
        glsl_prefix(texture.kind),
        match (texture.is_image, texture.is_separate) {
            (true, _) => "image",
            (_, true) => "texture",
            _ => "sampler",
        },
        dimension,
        only_if(texture.is_multisample, "MS"),
        only_if(texture.is_array, "Array"),
        only_if(texture.is_shadow, "Shadow"),
    ]
    .concat()
}

impl Type {
    /// GLSL's name for a type that is no array or struct.
    pub fn glsl_name(self) -> String {
        Types::default().name(self, &Names::default(), Language::Glsl)
    }
}
