//! What each word means in each dialect.

mod reserved;
mod types;

use shadelane_ir::interface::Interpolation;

use crate::dialect::{Dialect, NEVER, Since};
use crate::features::{self, MODERN};
use crate::tree::{Flags, Precision};
use crate::types::Type;
use reserved::{is_private_modifier, is_reserved};
use types::is_double_type;

pub use types::{builtin_type, late_type};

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
        _ if dialect.frees_late_words() => Word::Name,
        _ if is_reserved(spelling, meaning.map(|(word, _)| word), dialect) => Word::Reserved,
        _ => Word::Name,
    }
}

/// Whether a program may give this name to something of its own.
pub fn is_name(spelling: &str, dialect: &Dialect) -> bool {
    matches!(classify(spelling, dialect), Word::Name)
}

pub fn is_type(spelling: &str, dialect: &Dialect) -> bool {
    matches!(classify(spelling, dialect), Word::Type(_))
}

/// What a word means wherever it means something, and where that is.
pub fn meaning(spelling: &str) -> Option<(Word, Since)> {
    let keyword = |keyword| (Word::Keyword(keyword), Since::ALWAYS);
    let modifier = |modifier, since| (Word::Modifier(modifier), since);
    let flag = |flags, since| modifier(Modifier::Flag(flags), since);
    let precision = |precision| modifier(Modifier::Precision(precision), features::PRECISION);
    let interpolation = |kind, since| modifier(Modifier::Interpolation(kind), since);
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
        "precise" => flag(Flags::PRECISE, features::GPU_SHADER5),
        "centroid" => flag(Flags::CENTROID, Since::glsl(120, 300)),
        "sample" => flag(Flags::SAMPLE, features::PER_SAMPLE),
        "devicecoherent"
        | "queuefamilycoherent"
        | "workgroupcoherent"
        | "subgroupcoherent"
        | "nonprivate" => flag(Flags::COHERENT, features::MEMORY_SCOPES),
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
            (Word::Unsupported("64-bit floats"), Since::glsl(400, NEVER))
        }
        _ => builtin_type(spelling).map(|(ty, since)| (Word::Type(ty), since))?,
    })
}
