//! Where a pointer points, and how an index narrows that.

use shadelane_front::scalar::Offset;
use shadelane_ir::{MemoryId, Op, SamplerId, TextureId, Value};
use smallvec::SmallVec;

use super::{Cases, Handle, Item, Reader, only};
use crate::binary::{Instruction, Result, require};
use crate::types::{MatrixLayout, Ty};

/// A place in a block: so many words and so many bytes on from its start.
#[derive(Clone, Copy, Default)]
pub struct Address {
    pub words: Offset,
    /// Its constant is below 4.
    pub bytes: Offset,
}

impl Address {
    pub fn plus(self, bytes: u32) -> Self {
        let within = self.bytes.constant + bytes % 4;
        Self {
            words: self.words.plus(bytes / 4 + within / 4),
            bytes: Offset {
                constant: within % 4,
                ..self.bytes
            },
        }
    }
}

/// The families of descriptor.
#[derive(Clone, Copy)]
pub enum Descriptor {
    Block,
    Texture,
    Sampler,
}

#[derive(Clone, Copy)]
pub enum Home {
    /// One element of consecutive memories, as in the front end.
    Variable {
        first: MemoryId,
        element: Offset,
    },
    /// The words of a constant.
    Table {
        memory: MemoryId,
        offset: Offset,
    },
    Block {
        memory: MemoryId,
        address: Address,
        matrices: MatrixLayout,
        /// The bytes between a vector's components, if it is a matrix's column.
        step: Option<u32>,
    },
    /// An array of them, by the number of its first memory, texture or sampler.
    Descriptors(Descriptor, u32),
    Handle(Handle),
    /// For an atomic: a texture, and the first so many of these coordinates.
    Texel(TextureId, [Value; 3], usize),
}

impl Home {
    /// That of a descriptor or an array of them, which is of this type.
    pub fn of_descriptor(kind: Descriptor, number: u32, ty: &Ty) -> Self {
        match (ty, kind) {
            (Ty::Array(_), _) => Home::Descriptors(kind, number),
            (_, Descriptor::Block) => Home::of_block(MemoryId(number)),
            (_, Descriptor::Texture) => Home::Handle(Handle {
                texture: Some(TextureId(number)),
                sampler: None,
            }),
            (_, Descriptor::Sampler) => Home::Handle(Handle {
                texture: None,
                sampler: Some(SamplerId(number)),
            }),
        }
    }

    pub fn of_block(memory: MemoryId) -> Self {
        Home::Block {
            memory,
            address: Address::default(),
            matrices: MatrixLayout::default(),
            step: None,
        }
    }
}

#[derive(Clone)]
pub struct Pointer {
    /// Of what it points at.
    pub ty: Ty,
    pub homes: Cases<Home>,
    /// The variable's first trace slot, and the distance from it.
    pub slot: Option<(u32, Offset)>,
}

impl Pointer {
    pub fn new(ty: Ty, home: Home) -> Self {
        Self {
            ty,
            homes: only(home),
            slot: None,
        }
    }
}

/// How many descriptors a type holds.
pub fn descriptor_count(ty: &Ty) -> u32 {
    match ty {
        Ty::Array(array) => {
            descriptor_count(&array.element).saturating_mul(array.length.unwrap_or(1))
        }
        _ => 1,
    }
}

impl Reader<'_> {
    /// A global gets its home when it is first named.
    pub(super) fn pointer(&mut self, id: u32) -> Result<Pointer> {
        match *self.item(id)? {
            Item::Pointer(ref pointer) => Ok(pointer.clone()),
            Item::Variable(index) => {
                let user = std::mem::replace(&mut self.current, index);
                let pointer = self.global(&self.instructions[index])?;
                self.set_in(0, id, Item::Pointer(pointer.clone()))?;
                self.current = user;
                Ok(pointer)
            }
            _ => Err(format!("%{id} is not a pointer that is supported here")),
        }
    }

    pub(super) fn access_chain(&mut self, instruction: &Instruction) -> Result {
        let [_, id, base] = instruction.take()?;
        let mut pointer = self.pointer(base)?;
        for &index in instruction.from(3) {
            pointer = match pointer.ty {
                Ty::Struct(_) => self.member(&pointer, self.constant_integer(index)?)?,
                _ => {
                    let index = self.integer(index)?;
                    self.trace_index(&pointer, index)?;
                    let index = self.bounded(&pointer, index)?;
                    self.element(&pointer, index)?
                }
            };
        }
        self.set(id, Item::Pointer(pointer))
    }

    pub(super) fn member(&mut self, base: &Pointer, index: u32) -> Result<Pointer> {
        let member = match &base.ty {
            Ty::Struct(structure) => structure.members.get(index as usize),
            _ => None,
        };
        let member = member.ok_or_else(|| format!("there is no member {index}"))?;
        let mut homes = base.homes.clone();
        for (_, home) in &mut homes {
            match home {
                Home::Variable { first, .. } => first.0 += member.before.cells,
                Home::Table { offset, .. } => *offset = offset.plus(member.before.words),
                Home::Block {
                    address, matrices, ..
                } => {
                    *address =
                        address.plus(member.offset.ok_or("a member of a block has no Offset")?);
                    *matrices = member.matrices;
                }
                _ => return Err("it has no members".to_owned()),
            }
        }
        let slot = base
            .slot
            .map(|(first, at)| (first, at.plus(member.before.words)));
        Ok(Pointer {
            ty: member.ty.clone(),
            homes,
            slot,
        })
    }

    /// An index, held within its array. In one whose buffer decides its length, a wild one reads zero.
    fn bounded(&mut self, base: &Pointer, index: Value) -> Result<Offset> {
        let last = match (base.ty.indexed()?.1, &base.ty, base.homes[0].1) {
            (Some(length), ..) => length - 1,
            // A negative index would wrap onto the members before the array.
            (None, Ty::Array(array), Home::Block { address, .. }) if address.words.constant > 0 => {
                (1u32 << 31).div_ceil(array.stride.unwrap_or(0).div_ceil(4).max(1))
            }
            _ => u32::MAX,
        };
        Ok(match self.known(index) {
            Some(index) => Offset::new(index.min(last)),
            None if last == 0 => Offset::new(0),
            None if last == u32::MAX || self.options.unchecked => Offset::of(index),
            None => Offset::of(self.math().with_word(Op::UMin, index, last)),
        })
    }

    /// An element, a column or a component. The index is in range, and a constant or a value.
    pub(super) fn element(&mut self, base: &Pointer, index: Offset) -> Result<Pointer> {
        let (ty, length) = base.ty.indexed()?;
        let (words, mut homes) = (ty.size().words, SmallVec::new());
        for &(condition, home) in &base.homes {
            let home = match (home, &base.ty) {
                (Home::Variable { first, element }, Ty::Array(_)) => Home::Variable {
                    first,
                    element: self.math().scaled_sum(element, length.unwrap_or(1), index),
                },
                (Home::Variable { first, element }, _) => {
                    let home = |at| Home::Variable {
                        first: MemoryId(first.0 + at * words),
                        element,
                    };
                    self.add_cases(&mut homes, condition, index, length, home)?;
                    continue;
                }
                (Home::Descriptors(kind, first), _) => {
                    let home =
                        |at| Home::of_descriptor(kind, first + at * descriptor_count(&ty), &ty);
                    self.add_cases(&mut homes, condition, index, length, home)?;
                    continue;
                }
                (Home::Table { memory, offset }, _) => Home::Table {
                    memory,
                    offset: self.math().scaled_sum(index, words, offset),
                },
                (
                    Home::Block {
                        memory,
                        address,
                        matrices,
                        step,
                    },
                    whole,
                ) => {
                    let (stride, step) = match whole {
                        Ty::Array(array) => (
                            array
                                .stride
                                .ok_or("an array in a block has no ArrayStride")?,
                            None,
                        ),
                        _ => match whole.basic()? {
                            matrix if matrix.is_matrix() => {
                                let [column, row] = matrices.strides(matrix.scalar);
                                (column, Some(row))
                            }
                            vector => (step.unwrap_or(vector.scalar.bits() / 8), None),
                        },
                    };
                    Home::Block {
                        memory,
                        address: self.advance(address, index, stride),
                        matrices,
                        step,
                    }
                }
                _ => return Err("it has no elements".to_owned()),
            };
            homes.push((condition, home));
        }
        let slot = base
            .slot
            .map(|(first, at)| (first, self.math().scaled_sum(index, words, at)));
        Ok(Pointer { ty, homes, slot })
    }

    /// Adds a case for each value that an index may have.
    fn add_cases(
        &mut self,
        homes: &mut Cases<Home>,
        condition: Option<Value>,
        index: Offset,
        length: Option<u32>,
        home: impl Fn(u32) -> Home,
    ) -> Result {
        let length = length.unwrap_or(0);
        let Some(value) = index.dynamic else {
            require!(
                index.constant < length,
                "there is no part {}",
                index.constant
            );
            homes.push((condition, home(index.constant)));
            return Ok(());
        };
        for at in 0..length {
            let is_chosen = self.math().with_word(Op::IEq, value, at);
            homes.push((self.both(condition, Some(is_chosen)), home(at)));
        }
        self.afford(0)
    }

    fn advance(&mut self, address: Address, index: Offset, stride: u32) -> Address {
        let bytes = u64::from(index.constant) * u64::from(stride);
        let mut address = address.plus(bytes as u32 % 4);
        address.words = address.words.plus((bytes / 4).min(1 << 31) as u32);
        let dynamic = Offset {
            constant: 0,
            ..index
        };
        match stride % 4 {
            0 => address.words = self.math().scaled_sum(dynamic, stride / 4, address.words),
            _ => address.bytes = self.math().scaled_sum(dynamic, stride, address.bytes),
        }
        address
    }
}
