//! GLSL's scalars and vectors.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Float,
    Int,
    Uint,
    Bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Type {
    pub kind: Kind,
    /// From 1 to 4.
    pub width: u32,
}

pub(crate) const FLOAT: Type = Kind::Float.times(1);
pub(crate) const INT: Type = Kind::Int.times(1);
pub(crate) const UINT: Type = Kind::Uint.times(1);
pub(crate) const BOOL: Type = Kind::Bool.times(1);

pub(crate) const COMPONENTS: [char; 4] = ['x', 'y', 'z', 'w'];

impl Kind {
    pub(crate) const fn times(self, width: u32) -> Type {
        Type { kind: self, width }
    }

    /// The letter that stands for it in a template.
    pub(crate) fn letter(self) -> char {
        match self {
            Kind::Float => 'f',
            Kind::Int => 'i',
            Kind::Uint => 'u',
            Kind::Bool => 'b',
        }
    }
}

impl Type {
    pub(crate) fn scalar(self) -> Type {
        self.kind.times(1)
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.kind, self.width) {
            (Kind::Float, 1) => f.write_str("float"),
            (Kind::Int, 1) => f.write_str("int"),
            (Kind::Uint, 1) => f.write_str("uint"),
            (Kind::Bool, 1) => f.write_str("bool"),
            (Kind::Float, width) => write!(f, "vec{width}"),
            (kind, width) => write!(f, "{}vec{width}", kind.letter()),
        }
    }
}
