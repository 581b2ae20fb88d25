//! The types of both languages.

mod spelling;

use rustc_hash::FxHashMap;
use shadelane_ir::interface::{Dimension, ScalarKind};
use shadelane_ir::{SiteType, Table};

use crate::Stage;
use crate::ids::{ArrayId, StructId};
use crate::names::Name;
use crate::qualifiers::Qualifiers;
use crate::source::Span;

/// The type of a component. `Half`, `Short` and `Ushort` are SkSL's, and 32 bits wide too.
///
/// One of 8 or 16 bits is held in a word, as the 32-bit number that equals it. One of 64 bits is two
/// words, the low one first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scalar {
    Float,
    Half,
    Int,
    Short,
    Uint,
    Ushort,
    Bool,
    Float16,
    Int8,
    Uint8,
    Int16,
    Uint16,
    Int64,
    Uint64,
}

impl Scalar {
    /// The number of this kind and width, if there is one.
    pub fn sized(kind: ScalarKind, bits: u32) -> Option<Self> {
        use Scalar::*;
        let numbers = [
            Float, Int, Uint, Float16, Int8, Uint8, Int16, Uint16, Int64, Uint64,
        ];
        numbers
            .into_iter()
            .find(|own| (own.kind(), own.bits()) == (kind, bits))
    }

    /// Its width in a buffer.
    pub fn bits(self) -> u32 {
        match self {
            Scalar::Int8 | Scalar::Uint8 => 8,
            Scalar::Float16 | Scalar::Int16 | Scalar::Uint16 => 16,
            Scalar::Int64 | Scalar::Uint64 => 64,
            _ => 32,
        }
    }

    pub fn is_wide(self) -> bool {
        self.bits() == 64
    }

    /// How many words hold it.
    pub fn words(self) -> u32 {
        self.bits().div_ceil(32)
    }

    pub fn kind(self) -> ScalarKind {
        match self {
            Scalar::Float | Scalar::Half | Scalar::Float16 => ScalarKind::Float,
            Scalar::Int | Scalar::Short | Scalar::Int8 | Scalar::Int16 | Scalar::Int64 => {
                ScalarKind::Int
            }
            Scalar::Uint | Scalar::Ushort | Scalar::Uint8 | Scalar::Uint16 | Scalar::Uint64 => {
                ScalarKind::Uint
            }
            Scalar::Bool => ScalarKind::Bool,
        }
    }

    pub fn is_float(self) -> bool {
        self.kind() == ScalarKind::Float
    }

    pub fn is_integer(self) -> bool {
        matches!(self.kind(), ScalarKind::Int | ScalarKind::Uint)
    }

    pub fn is_narrow(self) -> bool {
        matches!(self, Scalar::Half | Scalar::Short | Scalar::Ushort)
    }

    pub fn name(self) -> &'static str {
        match self {
            Scalar::Float => "float",
            Scalar::Half => "half",
            Scalar::Int => "int",
            Scalar::Short => "short",
            Scalar::Uint => "uint",
            Scalar::Ushort => "ushort",
            Scalar::Bool => "bool",
            Scalar::Float16 => "float16_t",
            Scalar::Int8 => "int8_t",
            Scalar::Uint8 => "uint8_t",
            Scalar::Int16 => "int16_t",
            Scalar::Uint16 => "uint16_t",
            Scalar::Int64 => "int64_t",
            Scalar::Uint64 => "uint64_t",
        }
    }
}

/// A scalar, vector or matrix. A vector is one column.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Basic {
    pub scalar: Scalar,
    pub columns: u8,
    pub rows: u8,
}

impl Basic {
    /// A vector, or a scalar if `rows` is 1.
    pub const fn vector(scalar: Scalar, rows: u8) -> Self {
        Self {
            scalar,
            columns: 1,
            rows,
        }
    }

    pub fn count(self) -> u32 {
        u32::from(self.columns * self.rows)
    }

    /// How many words hold it.
    pub fn words(self) -> u32 {
        self.count() * self.scalar.words()
    }

    /// As the debugger shows it. A scalar of 64 bits is its two words, and a vector is rows of those.
    pub fn traced(self) -> SiteType {
        let (kind, columns, rows) = match (self.scalar.is_wide(), self.is_matrix()) {
            (true, _) if self.is_scalar() => (ScalarKind::Uint, 2, 1),
            (true, _) => (ScalarKind::Uint, self.rows, 2),
            (_, true) => (self.scalar.kind(), self.columns, self.rows),
            _ => (self.scalar.kind(), self.rows, 1),
        };
        SiteType {
            kind,
            columns,
            rows,
        }
    }

    pub fn is_scalar(self) -> bool {
        self.rows == 1
    }

    pub fn is_vector(self) -> bool {
        self.columns == 1 && self.rows > 1
    }

    pub fn is_matrix(self) -> bool {
        self.columns > 1
    }

    pub fn has_shape_of(self, other: Basic) -> bool {
        (self.columns, self.rows) == (other.columns, other.rows)
    }

    /// The same shape with other components.
    pub fn of(self, scalar: Scalar) -> Type {
        Type::Basic(Basic { scalar, ..self })
    }
}

/// A sampler or storage image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Texture {
    pub dimension: Dimension,
    pub kind: ScalarKind,
    pub is_array: bool,
    pub is_shadow: bool,
    pub is_image: bool,
    pub is_multisample: bool,
    /// Whether it is a `texture2D` or the like, which has no sampler.
    pub is_separate: bool,
}

impl Texture {
    /// The plain sampler of floats with this shape.
    pub const fn sampler(dimension: Dimension) -> Texture {
        Texture {
            dimension,
            kind: ScalarKind::Float,
            is_array: false,
            is_shadow: false,
            is_image: false,
            is_multisample: false,
            is_separate: false,
        }
    }
}

/// A type. Within one unit, two types are the same exactly if they are equal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    /// Of what has been reported as wrong. A tree that passed the checker has none.
    Error,
    Void,
    Basic(Basic),
    Array(ArrayId),
    /// A struct or an interface block.
    Struct(StructId),
    Texture(Texture),
    /// Vulkan's `sampler` or `samplerShadow`, which has no texture.
    Sampler,
    AtomicCounter,
    /// An SkSL `shader`, `colorFilter` or `blender`.
    Child(Stage),
}

impl Type {
    pub const FLOAT: Type = Type::vector(Scalar::Float, 1);
    pub const INT: Type = Type::vector(Scalar::Int, 1);
    pub const UINT: Type = Type::vector(Scalar::Uint, 1);
    pub const BOOL: Type = Type::vector(Scalar::Bool, 1);

    /// A vector, or a scalar if `rows` is 1.
    pub const fn vector(scalar: Scalar, rows: u8) -> Type {
        Type::matrix(scalar, 1, rows)
    }

    pub const fn matrix(scalar: Scalar, columns: u8, rows: u8) -> Type {
        Type::Basic(Basic {
            scalar,
            columns,
            rows,
        })
    }

    pub fn basic(self) -> Option<Basic> {
        match self {
            Type::Basic(basic) => Some(basic),
            _ => None,
        }
    }

    /// The components of a scalar, vector or matrix.
    pub fn scalar(self) -> Option<Scalar> {
        self.basic().map(|basic| basic.scalar)
    }

    pub fn is_array(self) -> bool {
        matches!(self, Type::Array(_))
    }

    pub fn is_opaque(self) -> bool {
        matches!(
            self,
            Type::Texture(_) | Type::Sampler | Type::AtomicCounter | Type::Child(_)
        )
    }
}

/// An array type. In `float a[2][3]`, the length is 2 and the element is `float[3]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Array {
    pub element: Type,
    /// `None` if a buffer decides it, or the highest index used.
    pub length: Option<u32>,
}

/// A struct, or the members of an interface block.
#[derive(Clone, Debug)]
pub struct Struct {
    pub name: Name,
    pub span: Span,
    pub members: Vec<Member>,
    pub is_block: bool,
}

/// A field of a struct or block. In a block, it has inherited the block's qualifiers.
#[derive(Clone, Debug)]
pub struct Member {
    pub name: Name,
    pub span: Span,
    pub ty: Type,
    pub qualifiers: Qualifiers,
}

/// What is known of all that a type holds, so that no question needs a walk.
#[derive(Clone, Copy, Debug, Default)]
pub struct Contents {
    /// An opaque value counts as one, one of 64 bits as two, and an array of no length as having one element.
    pub scalars: u32,
    /// How many arrays and structs lie within each other.
    pub depth: u32,
    /// The same, counting structs alone.
    pub struct_depth: u32,
    pub has_array: bool,
    pub has_unsized_array: bool,
    pub has_opaque: bool,
    pub has_bool: bool,
    pub has_integer: bool,
    pub has_matrix: bool,
    /// Scalars of 8 or 16 bits.
    pub has_small: bool,
    /// Scalars of 64 bits.
    pub has_wide: bool,
}

/// The arrays and structs of a program.
#[derive(Clone, Debug, Default)]
pub struct Types {
    arrays: Table<ArrayId, (Array, Contents)>,
    array_ids: FxHashMap<Array, ArrayId>,
    structs: Table<StructId, (Struct, Contents)>,
}

impl Types {
    pub fn array_of(&mut self, element: Type, length: Option<u32>) -> Type {
        let array = Array { element, length };
        let contents = self.array_contents(array);
        let id = self.array_ids.entry(array);
        Type::Array(*id.or_insert_with(|| self.arrays.push((array, contents))))
    }

    pub fn add_struct(&mut self, definition: Struct) -> StructId {
        let contents = self.struct_contents(&definition);
        self.structs.push((definition, contents))
    }

    /// The qualifiers of a block's member, which a later declaration may add to.
    pub fn member_qualifiers(&mut self, id: StructId, member: u32) -> &mut Qualifiers {
        &mut self.structs[id].0.members[member as usize].qualifiers
    }

    /// Gives new types to the members of a block. `instance` is the block, or an array of it.
    pub fn set_member_types(&mut self, instance: Type, types: &[Type]) {
        match instance {
            Type::Array(id) => {
                self.set_member_types(self[id].element, types);
                self.arrays[id].1 = self.array_contents(self[id]);
            }
            Type::Struct(id) => {
                let members = self.structs[id].0.members.iter_mut();
                members.zip(types).for_each(|(member, &ty)| member.ty = ty);
                self.structs[id].1 = self.struct_contents(&self[id]);
            }
            _ => {}
        }
    }

    fn array_contents(&self, array: Array) -> Contents {
        let mut contents = self.contents(array.element);
        contents.scalars = contents.scalars.saturating_mul(array.length.unwrap_or(1));
        contents.depth += 1;
        contents.has_array = true;
        contents.has_unsized_array |= array.length.is_none();
        contents
    }

    fn struct_contents(&self, definition: &Struct) -> Contents {
        let mut all = Contents::default();
        for member in &definition.members {
            let one = self.contents(member.ty);
            all.scalars = all.scalars.saturating_add(one.scalars);
            all.depth = all.depth.max(one.depth + 1);
            all.struct_depth = all.struct_depth.max(one.struct_depth + 1);
            all.has_array |= one.has_array;
            all.has_unsized_array |= one.has_unsized_array;
            all.has_opaque |= one.has_opaque;
            all.has_bool |= one.has_bool;
            all.has_integer |= one.has_integer;
            all.has_matrix |= one.has_matrix;
            all.has_small |= one.has_small;
            all.has_wide |= one.has_wide;
        }
        all
    }

    pub fn as_array(&self, ty: Type) -> Option<Array> {
        match ty {
            Type::Array(id) => Some(self[id]),
            _ => None,
        }
    }

    /// What an index picks from: an array, or a matrix or vector as if it were one.
    pub fn indexed(&self, ty: Type) -> Option<Array> {
        let (element, length) = match ty {
            Type::Basic(basic) if basic.is_matrix() => {
                (Type::vector(basic.scalar, basic.rows), basic.columns)
            }
            Type::Basic(basic) if basic.is_vector() => (Type::vector(basic.scalar, 1), basic.rows),
            _ => return self.as_array(ty),
        };
        let length = Some(length.into());
        Some(Array { element, length })
    }

    pub fn as_struct(&self, ty: Type) -> Option<&Struct> {
        match ty {
            Type::Struct(id) => Some(&self[id]),
            _ => None,
        }
    }

    /// The type with all its array dimensions taken off.
    pub fn innermost(&self, mut ty: Type) -> Type {
        while let Type::Array(id) = ty {
            ty = self[id].element;
        }
        ty
    }

    pub fn contents(&self, ty: Type) -> Contents {
        match ty {
            Type::Array(id) => self.arrays[id].1,
            Type::Struct(id) => self.structs[id].1,
            Type::Basic(basic) => Contents {
                scalars: basic.words(),
                has_small: basic.scalar.bits() < 32,
                has_wide: basic.scalar.is_wide(),
                has_bool: basic.scalar == Scalar::Bool,
                has_integer: basic.scalar.is_integer(),
                has_matrix: basic.is_matrix(),
                ..Contents::default()
            },
            _ => Contents {
                scalars: ty.is_opaque().into(),
                has_opaque: ty.is_opaque(),
                ..Contents::default()
            },
        }
    }

    /// How many words a value has, in order of element, member, column and row.
    pub fn scalars(&self, ty: Type) -> u32 {
        self.contents(ty).scalars
    }

    /// The scalars that come before a member.
    pub fn member_offset(&self, id: StructId, member: u32) -> u32 {
        let before = &self[id].members[..member as usize];
        before.iter().map(|member| self.scalars(member.ty)).sum()
    }
}

impl std::ops::Index<ArrayId> for Types {
    type Output = Array;

    fn index(&self, id: ArrayId) -> &Array {
        &self.arrays[id].0
    }
}

impl std::ops::Index<StructId> for Types {
    type Output = Struct;

    fn index(&self, id: StructId) -> &Struct {
        &self.structs[id].0
    }
}

/// Whether an argument could be a parameter's, if its scalars were converted.
pub(crate) fn has_shape(argument: Type, parameter: Type) -> bool {
    match (argument, parameter) {
        (Type::Basic(argument), Type::Basic(parameter)) => argument.has_shape_of(parameter),
        _ => argument == parameter,
    }
}
