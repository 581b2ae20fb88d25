//! Blocks, push constants, textures and samplers, as the interface lists them.

use shadelane_front::limits;
use shadelane_front::types::Type;
use shadelane_ir::interface::{BlockKind, BufferBlock, LastArray, Sampler, Texture, Uniform};
use shadelane_ir::{Memory, Space};
use spirv::{Decoration, StorageClass};

use super::Reader;
use super::pointer::{Descriptor, Home, Pointer, descriptor_count};
use crate::binary::{Result, require};
use crate::types::{Image, Struct, Ty};

/// A variable index into an array of descriptors makes code for each.
const MAX_DESCRIPTORS: u32 = 1024;

/// Where one descriptor is bound.
#[derive(Clone, Copy)]
struct Slot {
    set: u32,
    binding: Option<u32>,
    element: u32,
}

/// The name of each element of an array of descriptors, or of a lone one.
fn element_names(name: String, ty: &Ty) -> Vec<String> {
    match ty {
        Ty::Array(array) => {
            let elements = 0..array.length.unwrap_or(1);
            elements
                .flat_map(|index| element_names(format!("{name}[{index}]"), &array.element))
                .collect()
        }
        _ => vec![name],
    }
}

impl Reader<'_> {
    pub(super) fn descriptors(
        &mut self,
        id: u32,
        class: StorageClass,
        mut ty: Ty,
    ) -> Result<Pointer> {
        let set = self
            .annotations
            .get(id, Decoration::DescriptorSet)
            .unwrap_or(0);
        let binding = self.annotations.get(id, Decoration::Binding);
        if let (Ty::Array(_), Ok((element, None))) = (&ty, ty.indexed()) {
            let given = self
                .options
                .descriptor_counts
                .iter()
                .find(|own| (own[0], Some(own[1])) == (set, binding));
            ty = Ty::array(
                element,
                Some(given.map_or(limits::OPEN_RESOURCES, |own| own[2].max(1))),
                None,
            )?;
        }
        require!(
            descriptor_count(&ty) <= MAX_DESCRIPTORS,
            "it passes the limit of {MAX_DESCRIPTORS} descriptors in an array"
        );
        let own_name = self.annotations.name(id).map(str::to_owned);
        let numbered = || format!("set{set}_binding{}", binding.unwrap_or(0));
        let slots = (0..).map(|element| Slot {
            set,
            binding,
            element,
        });
        let interface = &self.module.interface;
        let (kind, first) = match ty.innermost() {
            Ty::Struct(block) if class != StorageClass::UniformConstant => {
                let (first, name) = (self.module.memories.len(), self.block_name(id, block));
                let name = name.unwrap_or_else(numbered);
                // As in GLSL, the members of a block with no instance name stand by themselves.
                let prefix = if own_name.is_none() && self.is_from_glsl {
                    ""
                } else {
                    &name
                };
                let template = self.block(class, block, prefix)?;
                for (name, slot) in element_names(name, &ty).into_iter().zip(slots) {
                    self.add_block(name, slot, &template)?;
                }
                (Descriptor::Block, first)
            }
            &Ty::Image(image) => {
                let (first, names) = (
                    interface.textures.len(),
                    element_names(own_name.unwrap_or_else(numbered), &ty),
                );
                names
                    .into_iter()
                    .zip(slots)
                    .for_each(|(name, slot)| self.add_texture(name, slot, image));
                (Descriptor::Texture, first)
            }
            Ty::Sampler => {
                let (first, names) = (
                    interface.samplers.len(),
                    element_names(own_name.unwrap_or_else(numbered), &ty),
                );
                for (name, element) in names.into_iter().zip(0..) {
                    self.module.interface.samplers.push(Sampler {
                        name,
                        set,
                        binding,
                        element,
                    });
                }
                (Descriptor::Sampler, first)
            }
            _ => return Err("Vulkan has no uniforms outside blocks".to_owned()),
        };
        self.afford(16 * descriptor_count(&ty) as usize)?;
        let home = Home::of_descriptor(kind, first as u32, &ty);
        Ok(Pointer::new(ty, home))
    }

    /// GLSL names a block by its type. Other languages share types between blocks.
    fn block_name(&self, id: u32, block: &Struct) -> Option<String> {
        let mut names = [block.id, id];
        if !self.is_from_glsl {
            names.reverse();
        }
        let is_free = |name: &&str| {
            self.module
                .interface
                .blocks
                .iter()
                .all(|block| block.name != *name)
        };
        names
            .into_iter()
            .filter_map(|id| self.annotations.name(id))
            .find(is_free)
            .map(str::to_owned)
    }

    /// A block that is not yet named or bound.
    fn block(&mut self, class: StorageClass, block: &Struct, prefix: &str) -> Result<BufferBlock> {
        let is_storage = class == StorageClass::StorageBuffer
            || self.annotations.has(block.id, Decoration::BufferBlock);
        let (fields, len) = self.fields(block, prefix, is_storage)?;
        let has_small = fields.iter().any(|field| field.bits < 32);
        let mut last = (block, 0u32);
        let last_array = loop {
            let member = last.0.members.last().expect("a struct has a member");
            let offset = last.1.saturating_add(member.offset.unwrap_or(0) / 4);
            match &member.ty {
                Ty::Struct(inner) if last.0.members.len() == 1 => last = (inner, offset),
                Ty::Array(array) if !has_small => {
                    break array.stride.map(|stride| LastArray {
                        offset,
                        stride: stride / 4,
                    });
                }
                _ => break None,
            }
        };
        Ok(BufferBlock {
            name: String::new(),
            kind: if is_storage {
                BlockKind::Storage
            } else {
                BlockKind::Uniform
            },
            set: 0,
            binding: None,
            element: 0,
            memory: Default::default(),
            len,
            fields,
            last_array: last_array.filter(|last| last.stride > 0),
        })
    }

    fn add_block(&mut self, name: String, slot: Slot, template: &BufferBlock) -> Result {
        self.afford(16 * template.fields.len())?;
        // A store makes it writable.
        let memory =
            self.module
                .memories
                .push(Memory::new(&name, Space::Buffer { writable: false }, 0));
        if template.kind == BlockKind::Uniform {
            self.uniform_blocks.insert(memory);
        }
        let Slot {
            set,
            binding,
            element,
        } = slot;
        self.module.interface.blocks.push(BufferBlock {
            name,
            set,
            binding,
            element,
            memory,
            ..template.clone()
        });
        Ok(())
    }

    fn add_texture(
        &mut self,
        name: String,
        slot: Slot,
        Image {
            texture,
            format,
            is_subpass_input,
        }: Image,
    ) {
        let id = self.module.interface.textures.push(Texture {
            name,
            type_name: Type::Texture(texture).glsl_name(),
            dimension: texture.dimension,
            is_array: texture.is_array,
            is_shadow: texture.is_shadow,
            is_multisample: texture.is_multisample,
            is_image: texture.is_image,
            kind: texture.kind,
            format: format.map(str::to_owned),
            set: slot.set,
            binding: slot.binding,
            element: slot.element,
            is_built_in: false,
        });
        if is_subpass_input {
            self.subpass_inputs.insert(id);
        }
    }

    /// They are the loose uniforms, at the offsets that the module gives them.
    pub(super) fn push_constants(&mut self, id: u32, ty: Ty) -> Result<Pointer> {
        let Ty::Struct(block) = &ty else {
            return Err("push constants must be a block".to_owned());
        };
        require!(
            self.module.interface.uniform_memory.is_none(),
            "an entry point has one block of push constants"
        );
        let prefix = self.annotations.name(id).unwrap_or_default().to_owned();
        let (fields, len) = self.fields(block, &prefix, false)?;
        let limit = limits::UNIFORM_SCALARS;
        require!(
            len <= limit,
            "the push constants pass the limit of {limit} scalars"
        );
        let memory = self
            .module
            .memories
            .push(Memory::new("uniforms", Space::Uniform, len));
        let uniform = |field| Uniform {
            field,
            initial: None,
            is_color: false,
            is_built_in: false,
        };
        self.module.interface.uniforms = fields.into_iter().map(uniform).collect();
        self.module.interface.uniform_memory = Some(memory);
        Ok(Pointer::new(ty, Home::of_block(memory)))
    }
}
