//! Gives each variable a home.

use shadelane_front::limits;
use shadelane_front::scalar::Offset;
use shadelane_front::types::Scalar;
use shadelane_ir::{Memory, MemoryId, Space, Stage, Type};
use spirv::StorageClass;

use super::pointer::{Home, Pointer};
use super::{Item, Reader};
use crate::binary::{Instruction, Result, require};
use crate::types::Ty;
use crate::usage::{Survey, Usage};

impl Reader<'_> {
    /// The storage class of a variable, and the type of what it holds.
    pub(super) fn declared(&self, variable: &Instruction) -> Result<(StorageClass, Ty)> {
        match self.ty(variable.take::<3>()?[0])? {
            Ty::Pointer(class, ty) => Ok((class, Ty::clone(&ty))),
            _ => Err("a variable's type must be a pointer".to_owned()),
        }
    }

    pub(super) fn global(&mut self, variable: &Instruction) -> Result<Pointer> {
        let ((class, ty), [_, id]) = (self.declared(variable)?, variable.take()?);
        let space = match class {
            StorageClass::Private if matches!(ty, Ty::Array(_)) && !variable.from(3).is_empty() => {
                let survey = self
                    .global_usage
                    .get_or_insert_with(|| Survey::of_module(self.instructions));
                let usage = survey.get(id).copied().unwrap_or_default();
                match self.table(&ty, &usage) {
                    Some(table) => return Ok(table),
                    None => Space::Private,
                }
            }
            StorageClass::Private | StorageClass::Input | StorageClass::Output => Space::Private,
            StorageClass::Workgroup if matches!(self.module.stage, Stage::Compute { .. }) => {
                Space::Shared
            }
            StorageClass::PushConstant => return self.push_constants(id, ty),
            StorageClass::Uniform | StorageClass::StorageBuffer | StorageClass::UniformConstant => {
                return self.descriptors(id, class, ty);
            }
            _ => {
                return Err(format!(
                    "a global of the storage class {class:?} is not supported here"
                ));
            }
        };
        let is_traced = space == Space::Private;
        let mut pointer = self.allocate(id, ty, space)?;
        if is_traced {
            pointer.slot = self.slots_of(id, &pointer.ty)?;
        }
        Ok(pointer)
    }

    pub(super) fn local(&mut self, variable: &Instruction, usage: &Usage) -> Result {
        let ((_, ty), [_, id]) = (self.declared(variable)?, variable.take()?);
        if let Some(table) = self.table(&ty, usage) {
            return self.set(id, Item::Pointer(table));
        }
        let mut pointer = self.allocate(id, ty, Space::Local)?;
        let slot = if usage.is_argument() {
            None
        } else {
            self.slots_of(id, &pointer.ty)?
        };
        // A variable that is set at the top would be carried round every loop that it is used in.
        match variable.from(3).first().filter(|&&value| {
            self.constant_words(value)
                .is_none_or(|own| !own.1.is_empty())
        }) {
            _ if usage.is_set_first() => {}
            Some(&value) => {
                let (_, values) = self.value(value)?;
                self.store(
                    &Pointer {
                        slot,
                        ..pointer.clone()
                    },
                    &values,
                )?;
            }
            None if self.options.unchecked && matches!(pointer.ty, Ty::Array(_)) => {}
            None => self.clear(&pointer)?,
        }
        pointer.slot = slot;
        self.set(id, Item::Pointer(pointer))
    }

    /// A read-only memory for an array that only ever holds one constant. That is how compilers index one.
    fn table(&mut self, ty: &Ty, usage: &Usage) -> Option<Pointer> {
        let constant = usage.only_value().filter(|_| matches!(ty, Ty::Array(_)))?;
        let (_, words) = self
            .constant_words(constant)
            .filter(|(_, words)| words.len() == ty.words())?;
        let words = words.clone();
        let table = || {
            self.module.memories.push(Memory::new(
                "table",
                Space::Constant(words.to_vec()),
                words.len() as u32,
            ))
        };
        let memory = *self.tables.entry(constant).or_insert_with(table);
        Some(Pointer::new(
            ty.clone(),
            Home::Table {
                memory,
                offset: Offset::default(),
            },
        ))
    }

    /// One memory for each scalar of the innermost parts, as long as the arrays around that part.
    pub(super) fn allocate(&mut self, id: u32, ty: Ty, space: Space) -> Result<Pointer> {
        // Variables with no array become values, so they count only as instructions.
        let size = ty.size();
        if size.words > size.cells || space == Space::Shared {
            let (total, limit, what) = match space {
                Space::Shared => (
                    &mut self.variable_words[0],
                    limits::SHARED_SCALARS,
                    "shared variables",
                ),
                _ => (
                    &mut self.variable_words[1],
                    limits::VARIABLE_SCALARS,
                    "variables",
                ),
            };
            *total += u64::from(size.words);
            require!(
                *total <= limit,
                "the {what} pass the limit of {limit} scalars"
            );
        }
        self.afford(size.cells as usize)?;
        let first = MemoryId::from(self.module.memories.len());
        let name = self
            .annotations
            .name(id)
            .filter(|_| space != Space::Local || size.words > size.cells)
            .unwrap_or_default()
            .to_owned();
        self.add_memories(&name, &ty, 1, &space)?;
        Ok(Pointer::new(
            ty,
            Home::Variable {
                first,
                element: Offset::default(),
            },
        ))
    }

    fn add_memories(&mut self, name: &str, ty: &Ty, len: u32, space: &Space) -> Result {
        match ty {
            Ty::Array(array) => {
                let length = array
                    .length
                    .ok_or("only a buffer may have an array of no length")?;
                self.add_memories(name, &array.element, len * length, space)
            }
            Ty::Struct(structure) => (structure.members.iter())
                .try_for_each(|member| self.add_memories(name, &member.ty, len, space)),
            Ty::Basic(basic) => {
                let mut memory = Memory::new(name, space.clone(), len);
                if basic.scalar == Scalar::Bool && len == 1 && memory.is_variable() {
                    memory.ty = Type::Bool;
                }
                (0..basic.words()).for_each(|_| _ = self.module.memories.push(memory.clone()));
                Ok(())
            }
            _ => Err("a variable of that type is not supported".to_owned()),
        }
    }
}
