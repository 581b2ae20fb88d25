//! What a declaration says besides its type.

use shadelane_ir::interface::Interpolation;

use crate::names::Name;

/// The qualifiers of a variable, member or result, with the defaults in force filled in.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Qualifiers {
    pub storage: Storage,
    pub flags: Flags,
    pub precision: Option<Precision>,
    /// As written.
    pub interpolation: Option<Interpolation>,
    pub layout: Layout,
}

/// Where a variable lives.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Storage {
    #[default]
    Local,
    /// At file scope, with a copy for each invocation.
    Global,
    InParameter,
    OutParameter,
    InOutParameter,
    /// `in`, `attribute`, or a fragment shader's `varying`.
    Input,
    /// `out`, or a vertex shader's `varying`.
    Output,
    Uniform,
    Buffer,
    Shared,
}

impl Storage {
    /// Whether it is that of a local or a parameter.
    pub fn is_in_function(self) -> bool {
        use Storage::*;
        matches!(self, Local | InParameter | OutParameter | InOutParameter)
    }

    /// What goes before a parameter's type, with its space.
    pub fn parameter_prefix(self) -> &'static str {
        match self {
            Storage::OutParameter => "out ",
            Storage::InOutParameter => "inout ",
            _ => "",
        }
    }
}

/// GLSL ES's precisions. SkSL's narrow types are `Medium`, and its others `High`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Precision {
    Low,
    Medium,
    High,
}

/// The qualifiers that are only present or absent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Flags(u32);

impl Flags {
    pub const NONE: Flags = Flags(0);
    pub const CONST: Flags = Flags(1);
    pub const INVARIANT: Flags = Flags(1 << 1);
    pub const PRECISE: Flags = Flags(1 << 2);
    pub const CENTROID: Flags = Flags(1 << 3);
    pub const SAMPLE: Flags = Flags(1 << 4);
    pub const COHERENT: Flags = Flags(1 << 5);
    pub const VOLATILE: Flags = Flags(1 << 6);
    pub const RESTRICT: Flags = Flags(1 << 7);
    pub const READ_ONLY: Flags = Flags(1 << 8);
    pub const WRITE_ONLY: Flags = Flags(1 << 9);
    pub const INLINE: Flags = Flags(1 << 10);
    pub const NO_INLINE: Flags = Flags(1 << 11);
    /// SkSL's `layout(color)`.
    pub const COLOR: Flags = Flags(1 << 12);
    pub const PUSH_CONSTANT: Flags = Flags(1 << 13);
    pub const ORIGIN_UPPER_LEFT: Flags = Flags(1 << 14);
    pub const PIXEL_CENTER_INTEGER: Flags = Flags(1 << 15);
    /// A built-in variable that the source declares again.
    pub const REDECLARED: Flags = Flags(1 << 16);

    /// From `COHERENT` to `WRITE_ONLY`.
    pub const MEMORY: Flags = Flags(0b11111 << 5);

    /// Whether any of these is set.
    pub fn has(self, flags: Flags) -> bool {
        self.0 & flags.0 != 0
    }

    pub fn without(self, flags: Flags) -> Flags {
        Flags(self.0 & !flags.0)
    }
}

impl std::ops::BitOr for Flags {
    type Output = Flags;

    fn bitor(self, other: Flags) -> Flags {
        Flags(self.0 | other.0)
    }
}

impl std::ops::BitOrAssign for Flags {
    fn bitor_assign(&mut self, other: Flags) {
        self.0 |= other.0;
    }
}

impl std::ops::BitAnd for Flags {
    type Output = Flags;

    fn bitand(self, other: Flags) -> Flags {
        Flags(self.0 & other.0)
    }
}

/// The values in `layout(...)`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Layout {
    pub location: Option<u32>,
    pub component: Option<u32>,
    pub index: Option<u32>,
    pub binding: Option<u32>,
    pub set: Option<u32>,
    /// In bytes. Every atomic counter has one, written or not.
    pub offset: Option<u32>,
    pub align: Option<u32>,
    /// A specialisation constant keeps its initialiser's value.
    pub constant_id: Option<u32>,
    pub packing: Option<Packing>,
    pub matrix_order: Option<MatrixOrder>,
    /// An image's format, such as `rgba8`.
    pub format: Option<Name>,
    /// What `gl_FragDepth` promises, such as `depth_greater`.
    pub depth: Option<Name>,
}

/// How a block's members are laid out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Packing {
    Shared,
    Packed,
    Std140,
    Std430,
    /// With no padding.
    Scalar,
}

/// How a block's matrices are laid out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MatrixOrder {
    ColumnMajor,
    RowMajor,
}
