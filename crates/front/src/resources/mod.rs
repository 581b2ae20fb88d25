//! Gives a place to all that a program shares with its caller, and lists it in an [`Interface`].

mod fields;
mod varying;

use rustc_hash::FxHashMap;
use shadelane_ir::interface::{
    BlockKind, BufferBlock, Child, Interface, Sampler, Texture, Uniform,
};
use shadelane_ir::{ChildId, Memory, MemoryId, SamplerId, Space, Table, TextureId};

use crate::layout::{Layouts, Rules};
use crate::link::Program;
use crate::names::Name;
use crate::source::Span;
use crate::tree::{Flags, Storage, Tree, Variable, VariableId};
use crate::types::{self, Type};
use crate::{Diagnostic, SourceMap, limits};
use fields::{Depth, Leaf};

/// The result of a step that may pass a limit.
pub(crate) type Fallible<T = ()> = Result<T, Box<Diagnostic>>;

#[cold]
pub(crate) fn refuse<T>(span: Span, message: impl Into<String>) -> Fallible<T> {
    Err(Box::new(Diagnostic::error(span, message)))
}

/// Where a global of the interface lies.
#[derive(Clone, Copy)]
pub(crate) enum Binding {
    /// An opaque value among its scalars is known by a handle: `first_handle` plus its position.
    Uniform {
        offset: u32,
        first_handle: u32,
    },
    /// A block, or an array of them in consecutive memories.
    Blocks {
        first: MemoryId,
        count: u32,
        rules: Rules,
    },
    Child(ChildId),
    /// The number of its first word among the inputs or outputs.
    Varying(u32),
}

/// An atomic counter, or an array of them.
#[derive(Clone, Copy)]
pub(crate) struct Counters {
    pub first_handle: u32,
    pub count: u32,
    pub memory: MemoryId,
    pub offset: u32,
}

/// The interface of one stage, and what lowering needs to reach each part of it.
pub(crate) struct Resources<'a> {
    pub interface: Interface,
    pub memories: Table<MemoryId, Memory>,
    pub bindings: FxHashMap<VariableId, Binding>,
    /// The handle and the type of each texture. The handles ascend.
    pub textures: Table<TextureId, (u32, types::Texture)>,
    /// The handle of each separate sampler.
    pub samplers: Table<SamplerId, u32>,
    pub counters: Vec<Counters>,
    pub layouts: Layouts<'a>,
    tree: &'a Tree,
    program: &'a Program,
    sources: &'a SourceMap,
    uniform_words: u32,
    handles: u32,
    entries: usize,
}

impl<'a> Resources<'a> {
    pub fn new(tree: &'a Tree, program: &'a Program, sources: &'a SourceMap) -> Fallible<Self> {
        let is_flutter = program.convention == crate::hosts::Convention::Flutter;
        let mut resources = Self {
            interface: Interface {
                host: program.convention.host().map(str::to_owned),
                origin_upper_left: is_flutter,
                is_y_down: is_flutter,
                is_premultiplied: is_flutter,
                ..Interface::default()
            },
            memories: Table::default(),
            bindings: FxHashMap::default(),
            textures: Table::default(),
            samplers: Table::default(),
            counters: Vec::new(),
            layouts: Layouts::new(&tree.types),
            tree,
            program,
            sources,
            uniform_words: 0,
            handles: 0,
            entries: 0,
        };
        for &id in &program.globals {
            if matches!(
                tree[id].qualifiers.storage,
                Storage::Uniform | Storage::Buffer
            ) {
                let binding = resources.bind(&tree[id])?;
                resources.bindings.insert(id, binding);
            }
        }
        if resources.uniform_words > 0 {
            let memory = Memory::new("uniforms", Space::Uniform, resources.uniform_words);
            resources.interface.uniform_memory = Some(resources.memories.push(memory));
        }
        resources.bind_varyings()?;
        Ok(resources)
    }

    fn bind(&mut self, variable: &Variable) -> Fallible<Binding> {
        let tree = self.tree;
        let is_loose = variable.qualifiers.flags.has(Flags::PUSH_CONSTANT);
        match tree.types.innermost(variable.ty) {
            Type::Child(stage) => Ok(Binding::Child(self.interface.children.push(Child {
                name: tree[variable.name].to_owned(),
                stage: stage.to_ir([1; 3]),
            }))),
            ty @ Type::Struct(id) if tree[id].is_block && !is_loose => {
                self.bind_blocks(variable, ty, &tree[tree[id].name])
            }
            _ => self.bind_uniform(variable),
        }
    }

    fn bind_uniform(&mut self, variable: &Variable) -> Fallible<Binding> {
        let tree = self.tree;
        let (offset, first_handle) = (self.uniform_words, self.handles);
        let scalars = tree.types.scalars(variable.ty);
        if tree.types.contents(variable.ty).has_opaque {
            self.handles = self.handles.saturating_add(scalars);
        }
        let innermost = tree.types.innermost(variable.ty);
        if !innermost.is_opaque() {
            self.uniform_words = offset.saturating_add(scalars);
        }
        if self.uniform_words.max(self.handles) > limits::UNIFORM_SCALARS {
            let limit = limits::UNIFORM_SCALARS;
            return refuse(
                variable.span,
                format!("the uniforms pass the limit of {limit} scalars"),
            );
        }
        if innermost == Type::AtomicCounter {
            self.add_counters(variable, first_handle)?;
        } else {
            self.list_uniform(variable, offset, first_handle)?;
        }
        Ok(Binding::Uniform {
            offset,
            first_handle,
        })
    }

    fn list_uniform(&mut self, variable: &Variable, offset: u32, first_handle: u32) -> Fallible {
        let tree = self.tree;
        let qualifiers = &variable.qualifiers;
        let is_built_in = variable.builtin.is_some() || !self.sources.is_users(variable.span);
        let initial = variable.initializer.and_then(|id| tree.constant(id));
        let (set, mut unit) = (
            qualifiers.layout.set.unwrap_or(0),
            qualifiers.layout.binding,
        );
        let root = Leaf::root(&tree[variable.name], variable.ty, qualifiers, Rules::TIGHT);
        for leaf in self.leaves(root, Depth::Whole, variable.span)? {
            if let Type::Texture(texture) = leaf.ty {
                self.textures.push((first_handle + leaf.offset, texture));
                self.interface.textures.push(Texture {
                    name: leaf.name,
                    type_name: self.type_name(leaf.ty),
                    dimension: texture.dimension,
                    is_array: texture.is_array,
                    is_shadow: texture.is_shadow,
                    is_image: texture.is_image,
                    kind: texture.kind,
                    format: qualifiers.layout.format.map(|name| tree[name].to_owned()),
                    is_multisample: texture.is_multisample,
                    set,
                    element: 0,
                    binding: unit,
                    is_built_in,
                });
                unit = unit.map(|unit| unit.saturating_add(1));
            } else if leaf.ty == Type::Sampler {
                self.samplers.push(first_handle + leaf.offset);
                self.interface.samplers.push(Sampler {
                    name: leaf.name,
                    set,
                    binding: unit,
                    element: 0,
                });
                unit = unit.map(|unit| unit.saturating_add(1));
            } else if let Some(mut field) = self.field(leaf) {
                let initial = match initial {
                    Some(all) => {
                        let words = field.words().flat_map(|word| word..word + field.bits / 32);
                        Some(words.map(|word| all[word as usize]).collect())
                    }
                    None if variable.builtin.is_some() => fields::initial_state(&field),
                    None => None,
                };
                field.offset += offset;
                self.interface.uniforms.push(Uniform {
                    initial: initial.map(|words| fields::with_plain_bools(words, field.kind)),
                    field,
                    is_color: qualifiers.flags.has(Flags::COLOR),
                    is_built_in,
                });
            }
        }
        Ok(())
    }

    fn bind_blocks(&mut self, variable: &Variable, ty: Type, name: &str) -> Fallible<Binding> {
        let qualifiers = &variable.qualifiers;
        let rules = Rules::of_block(qualifiers, self.tree.types.contents(ty));
        let len = self.layouts.extent(ty, rules).size.div_ceil(rules.word());
        if len > limits::BLOCK_WORDS {
            let limit = limits::BLOCK_WORDS >> 18;
            return refuse(
                variable.span,
                format!("`{name}` passes the limit of {limit} MiB"),
            );
        }
        let (kind, depth) = match qualifiers.storage {
            Storage::Buffer => (BlockKind::Storage, Depth::FirstElements),
            _ => (BlockKind::Uniform, Depth::Whole),
        };
        let prefix = if variable.name == Name::NONE {
            ""
        } else {
            name
        };
        let leaves = self.leaves(
            Leaf::root(prefix, ty, qualifiers, rules),
            depth,
            variable.span,
        )?;
        let fields: Vec<_> = leaves
            .into_iter()
            .filter_map(|leaf| self.field(leaf))
            .collect();

        let last_array = self.last_array(ty, rules);

        let first = MemoryId::from(self.memories.len());
        let root = Leaf::root(name, variable.ty, qualifiers, Rules::TIGHT);
        let elements = self.leaves(root, Depth::Blocks, variable.span)?;
        let count = elements.len() as u32;
        self.count_entries(elements.len() * fields.len(), variable.span)?;
        for (element, index) in elements.into_iter().zip(0..) {
            // Lowering makes it writable if it finds a store.
            let space = Space::Buffer { writable: false };
            self.interface.blocks.push(BufferBlock {
                memory: self.memories.push(Memory::new(&element.name, space, 0)),
                name: element.name,
                kind,
                set: qualifiers.layout.set.unwrap_or(0),
                binding: qualifiers
                    .layout
                    .binding
                    .map(|binding| binding.saturating_add(index)),
                element: 0,
                len,
                fields: fields.clone(),
                last_array,
            });
        }
        Ok(Binding::Blocks {
            first,
            count,
            rules,
        })
    }

    fn add_counters(&mut self, variable: &Variable, first_handle: u32) -> Fallible {
        self.count_entries(1, variable.span)?;
        let layout = variable.qualifiers.layout;
        let binding = Some(layout.binding.unwrap_or(0));
        let blocks = &mut self.interface.blocks;
        let holds = |b: &BufferBlock| b.kind == BlockKind::AtomicCounters && b.binding == binding;
        let index = blocks.iter().position(holds).unwrap_or_else(|| {
            let name = format!("counters{}", layout.binding.unwrap_or(0));
            let memory = Memory::new(&name, Space::Buffer { writable: true }, 0);
            blocks.push(BufferBlock {
                name,
                kind: BlockKind::AtomicCounters,
                set: 0,
                binding,
                memory: self.memories.push(memory),
                element: 0,
                len: 0,
                fields: Vec::new(),
                last_array: None,
            });
            blocks.len() - 1
        });
        let count = self.tree.types.scalars(variable.ty);
        let offset = layout.offset.unwrap_or(0) / 4;
        let field = self.counter_field(variable, offset);
        let block = &mut self.interface.blocks[index];
        block.len = block.len.max(offset + count);
        block.fields.push(field);
        self.counters.push(Counters {
            first_handle,
            count,
            memory: block.memory,
            offset,
        });
        Ok(())
    }

    fn count_entries(&mut self, more: usize, span: Span) -> Fallible {
        self.entries += more;
        if self.entries > limits::INTERFACE_ENTRIES {
            let limit = limits::INTERFACE_ENTRIES;
            return refuse(
                span,
                format!("the interface passes the limit of {limit} named parts"),
            );
        }
        Ok(())
    }

    fn type_name(&self, ty: Type) -> String {
        self.tree.type_name(ty, self.program.language())
    }
}
