//! Types, and how many words and memories a value of each takes.

use std::rc::Rc;

use shadelane_front::limits;
use shadelane_front::types::{self, Basic, Scalar};
use shadelane_ir::Type;
use spirv::StorageClass;

use crate::binary::{Result, require};

#[derive(Clone)]
pub enum Ty {
    Void,
    Basic(Basic),
    Array(Rc<Array>),
    Struct(Rc<Struct>),
    Pointer(StorageClass, Rc<Ty>),
    /// With or without a sampler.
    Image(Image),
    Sampler,
    Function,
}

pub struct Array {
    pub element: Ty,
    /// `None` if a buffer decides it.
    pub length: Option<u32>,
    /// In bytes, in a block.
    pub stride: Option<u32>,
    size: Size,
}

pub struct Struct {
    pub id: u32,
    pub members: Vec<Member>,
    size: Size,
}

pub struct Member {
    pub ty: Ty,
    /// In bytes, in a block.
    pub offset: Option<u32>,
    pub matrices: MatrixLayout,
    /// The size of the members before it.
    pub before: Size,
}

/// How the matrices of a member lie in a block.
#[derive(Clone, Copy, Default)]
pub struct MatrixLayout {
    pub stride: u32,
    pub is_row_major: bool,
}

#[derive(Clone, Copy)]
pub struct Image {
    pub texture: types::Texture,
    /// As GLSL spells it.
    pub format: Option<&'static str>,
    pub is_subpass_input: bool,
}

#[derive(Clone, Copy, Default)]
pub struct Size {
    /// The words of a value. An array of no length counts as one element, and an opaque type as one word.
    pub words: u32,
    /// The memories of a variable: its words, if each array had one element.
    pub cells: u32,
    depth: u32,
}

impl MatrixLayout {
    /// The bytes between a matrix's columns, and between its rows.
    pub fn strides(self, scalar: Scalar) -> [u32; 2] {
        let strides = [self.stride, scalar.bits() / 8];
        if self.is_row_major {
            [strides[1], strides[0]]
        } else {
            strides
        }
    }
}

impl Size {
    fn nested(self) -> Result<Self> {
        let limit = limits::TYPE_NESTING;
        require!(
            self.depth < limit,
            "types are nested more than {limit} deep"
        );
        Ok(Self {
            depth: self.depth + 1,
            ..self
        })
    }
}

impl Ty {
    pub fn array(element: Ty, length: Option<u32>, stride: Option<u32>) -> Result<Self> {
        require!(element.is_data(), "an array cannot hold that type");
        let mut size = element.size().nested()?;
        size.words = size.words.saturating_mul(length.unwrap_or(1));
        Ok(Ty::Array(Rc::new(Array {
            element,
            length,
            stride,
            size,
        })))
    }

    /// Fills in where each member starts.
    pub fn structure(id: u32, mut members: Vec<Member>) -> Result<Self> {
        let mut size = Size::default();
        for member in &mut members {
            require!(member.ty.is_data(), "a struct cannot hold that type");
            let own = member.ty.size();
            member.before = size;
            size = Size {
                words: size.words.saturating_add(own.words),
                cells: size.cells.saturating_add(own.cells),
                depth: size.depth.max(own.depth),
            };
        }
        require!(size.words > 0, "a struct needs a member");
        Ok(Ty::Struct(Rc::new(Struct {
            id,
            members,
            size: size.nested()?,
        })))
    }

    fn is_data(&self) -> bool {
        !matches!(self, Ty::Void | Ty::Pointer(..) | Ty::Function)
    }

    #[inline]
    pub fn size(&self) -> Size {
        let words = match self {
            Ty::Array(array) => return array.size,
            Ty::Struct(structure) => return structure.size,
            Ty::Basic(basic) => basic.words(),
            Ty::Void => 0,
            _ => 1,
        };
        Size {
            words,
            cells: words,
            depth: 0,
        }
    }

    #[inline]
    pub fn words(&self) -> usize {
        self.size().words as usize
    }

    #[inline]
    pub fn basic(&self) -> Result<Basic> {
        match self {
            Ty::Basic(basic) => Ok(*basic),
            _ => Err("it needs a scalar, a vector or a matrix".to_owned()),
        }
    }

    /// What an index picks from an array, a matrix or a vector, and how many of those there are.
    pub fn indexed(&self) -> Result<(Ty, Option<u32>)> {
        let (rows, scalar, count) = match *self {
            Ty::Array(ref array) => return Ok((array.element.clone(), array.length)),
            Ty::Basic(basic) if basic.is_matrix() => (basic.rows, basic.scalar, basic.columns),
            Ty::Basic(basic) if basic.is_vector() => (1, basic.scalar, basic.rows),
            _ => return Err("it indexes a type that has no parts".to_owned()),
        };
        Ok((Ty::Basic(Basic::vector(scalar, rows)), Some(count.into())))
    }

    /// The part at a constant index, and its first word.
    pub fn part(&self, index: u32) -> Result<(Ty, usize)> {
        let missing = || format!("there is no part {index}");
        if let Ty::Struct(structure) = self {
            let member = structure.members.get(index as usize).ok_or_else(missing)?;
            return Ok((member.ty.clone(), member.before.words as usize));
        }
        let (element, length) = self.indexed()?;
        require!(length.is_some_and(|length| index < length), "{}", missing());
        let start = index as usize * element.words();
        Ok((element, start))
    }

    /// The type with all its array dimensions taken off.
    pub fn innermost(&self) -> &Ty {
        match self {
            Ty::Array(array) => array.element.innermost(),
            other => other,
        }
    }

    /// The type of each word of a value.
    pub fn word_types(&self) -> Result<Vec<Type>> {
        let limit = limits::VARIABLE_SCALARS;
        require!(
            self.words() as u64 <= limit,
            "a value passes the limit of {limit} scalars"
        );
        let mut types = Vec::with_capacity(self.words());
        self.append_types(&mut types).map(|()| types)
    }

    fn append_types(&self, types: &mut Vec<Type>) -> Result {
        match self {
            Ty::Void => {}
            Ty::Basic(basic) => types.extend(std::iter::repeat_n(
                word_type(basic.scalar),
                basic.words() as usize,
            )),
            Ty::Array(array) if array.length.is_some() => {
                let start = types.len();
                array.element.append_types(types)?;
                let first = start..types.len();
                (1..array.length.unwrap_or(1))
                    .for_each(|_| types.extend_from_within(first.clone()));
            }
            Ty::Struct(structure) => {
                (structure.members.iter()).try_for_each(|member| member.ty.append_types(types))?;
            }
            _ => return Err("a value cannot have that type".to_owned()),
        }
        Ok(())
    }
}

pub fn word_type(scalar: Scalar) -> Type {
    if scalar == Scalar::Bool {
        Type::Bool
    } else {
        Type::Word
    }
}
