//! Gives each variable a home.

use shadelane_ir::interface::ScalarKind;
use shadelane_ir::{self as ir, Memory, MemoryId, Space, Value};

use super::Lowering;
use super::place::{Home, Place, Words};
use crate::limits;
use crate::resources::{Binding, Fallible, refuse};
use crate::scalar::Offset;
use crate::source::Span;
use crate::tree::{Flags, List, Storage, Variable, VariableId};
use crate::types::Type;

/// A memory's name is only for listings, and a variable may have a great many memories.
const LONGEST_NAME: usize = 64;

impl Lowering<'_> {
    /// A global gets its home when it is first named.
    pub(super) fn variable(&mut self, id: VariableId) -> Fallible<Place> {
        let id = self.program.variable(id);
        let variable = &self.tree[id];
        let home = match self.homes[id] {
            Some(home) => home,
            None => self.global_home(id)?,
        };
        self.homes[id] = Some(home);
        let is_shared = matches!(
            variable.qualifiers.storage,
            Storage::Buffer | Storage::Shared
        );
        Ok(Place {
            slot: match variable.is_written && !is_shared {
                true => self.slot_of(id)?,
                false => None,
            },
            is_precise: variable.qualifiers.flags.has(Flags::PRECISE),
            ..Place::new(variable.ty, home)
        })
    }

    /// The value that a variable has all its life, if that is known now.
    pub(super) fn lasting_value(&self, variable: &Variable) -> Option<List<u32>> {
        let is_own = matches!(
            variable.qualifiers.storage,
            Storage::Local | Storage::Global
        );
        let initializer = variable
            .initializer
            .filter(|_| is_own && !variable.is_written);
        variable.value.or_else(|| self.tree[initializer?].value)
    }

    fn global_home(&mut self, id: VariableId) -> Fallible<Home> {
        let variable = &self.tree[id];
        if let Some(words) = self.lasting_value(variable) {
            return Ok(Home::Constant(words, 0));
        }
        Ok(match self.resources.bindings.get(&id) {
            Some(&Binding::Uniform {
                offset,
                first_handle,
            }) => {
                let memory = self.resources.interface.uniform_memory.unwrap_or_default();
                Home::Words(Words {
                    to_handle: first_handle.wrapping_sub(offset),
                    ..Words::tight(memory, Offset::new(offset))
                })
            }
            Some(&Binding::Blocks {
                first,
                count,
                rules,
            }) => Home::Words(Words {
                count,
                rules,
                ..Words::tight(first, Offset::default())
            }),
            _ => {
                let space = match variable.qualifiers.storage {
                    Storage::Shared => Space::Shared,
                    _ => Space::Private,
                };
                self.allocate(&self.tree[variable.name], variable.ty, space, variable.span)?
            }
        })
    }

    /// Starts the life of a local or parameter, with `values` or as zero.
    pub(super) fn define(&mut self, id: VariableId, values: Option<&[Value]>) -> Fallible {
        let variable = &self.tree[id];
        let contents = self.tree.types.contents(variable.ty);
        // Opaque values stay out of memory, so that their handles stay constants.
        let may_be_indexed = contents.has_array && !contents.has_opaque;
        match values {
            Some(values) if !variable.is_written && !may_be_indexed => {
                self.homes[id] = Some(self.keep(values));
                if variable.qualifiers.flags.has(Flags::PRECISE) {
                    self.body.precise.extend_from_slice(values);
                }
                self.trace_variable(id, values)
            }
            _ => {
                self.give_memory(id)?;
                self.initialize(id, values)
            }
        }
    }

    pub(super) fn give_memory(&mut self, id: VariableId) -> Fallible {
        let variable = &self.tree[id];
        let name = &self.tree[variable.name];
        self.homes[id] = Some(self.allocate(name, variable.ty, Space::Local, variable.span)?);
        Ok(())
    }

    /// Sets a variable that has a memory to `values`, or to zero.
    pub(super) fn initialize(&mut self, id: VariableId, values: Option<&[Value]>) -> Fallible {
        let mut place = self.variable(id)?;
        place.slot = self.slot_of(id)?;
        match values {
            Some(values) => self.write(&place, values),
            None => self.clear(&place)?,
        }
        Ok(())
    }

    pub(super) fn allocate(
        &mut self,
        name: &str,
        ty: Type,
        space: Space,
        span: Span,
    ) -> Fallible<Home> {
        let (total, limit, what) = match space {
            Space::Shared => (
                &mut self.shared_scalars,
                limits::SHARED_SCALARS,
                "shared variables",
            ),
            _ => (
                &mut self.variable_scalars,
                limits::VARIABLE_SCALARS,
                "variables",
            ),
        };
        *total += u64::from(self.tree.types.scalars(ty));
        if *total > limit {
            return refuse(
                span,
                format!("the {what} pass the limit of {limit} scalars"),
            );
        }
        let first = MemoryId::from(self.resources.memories.len());
        self.add_memories(&mut name.to_owned(), ty, 1, &space);
        let element = Offset::default();
        Ok(Home::Variable { first, element })
    }

    /// Adds the memories for a part of which a variable has `len`, named after `path`.
    fn add_memories(&mut self, path: &mut String, ty: Type, len: u32, space: &Space) {
        let tree = self.tree;
        let end = path.len();
        match ty {
            Type::Array(id) => {
                let len = len * tree[id].length.unwrap_or(1);
                self.add_memories(path, tree[id].element, len, space);
            }
            Type::Struct(id) => {
                for member in &tree[id].members {
                    path.push('.');
                    path.extend(tree[member.name].chars().take(LONGEST_NAME));
                    self.add_memories(path, member.ty, len, space);
                    path.truncate(end);
                }
            }
            _ => {
                let label = &path[..path.floor_char_boundary(LONGEST_NAME)];
                let basic = ty.basic();
                let is_bool = basic.is_some_and(|basic| basic.scalar.kind() == ScalarKind::Bool);
                let (columns, rows) = basic.map_or((1, 1), |basic| (basic.columns, basic.rows));
                let words = basic.map_or(1, |basic| basic.scalar.words() as usize);
                for at in (0..columns * rows).flat_map(|at| std::iter::repeat_n(at, words)) {
                    let mut name = String::with_capacity(label.len() + ".0x".len());
                    name += label;
                    name.extend((rows > 1).then_some('.'));
                    name.extend((columns > 1).then(|| char::from(b'0' + at / rows)));
                    name.extend((rows > 1).then(|| ['x', 'y', 'z', 'w'][usize::from(at % rows)]));
                    let mut memory = Memory::new(name, space.clone(), len);
                    if is_bool && len == 1 && memory.is_variable() {
                        memory.ty = ir::Type::Bool;
                    }
                    self.resources.memories.push(memory);
                }
            }
        }
    }
}
