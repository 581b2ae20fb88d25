//! Descriptor sets, their layouts and their updates.

use std::ffi::c_void;
use std::sync::Arc;

use ash::vk::{self, DescriptorType as Kind};
use parking_lot::Mutex;
use shadelane::raster::{BoundTexture, Descriptors, SamplerState, Slot};

use crate::abi::{self, Allocator, Handle, Outcome};
use crate::memory::{self, Words};
use crate::physical::MAX_SETS;

#[derive(Clone, Default)]
struct Descriptor {
    /// A whole buffer, and the offset and size of a part of it.
    buffer: Option<(Words, [u64; 2])>,
    texture: Option<Arc<BoundTexture<'static>>>,
    sampler: Option<SamplerState>,
    has_immutable_sampler: bool,
}

pub struct Binding {
    pub number: u32,
    pub count: u32,
    /// Its first descriptor in a set, and its first dynamic offset if it has those.
    first: usize,
    first_offset: Option<usize>,
}

/// Bindings lie in the order of their numbers, so a write that passes one's end goes on in the next.
pub struct SetLayout {
    pub bindings: Vec<Binding>,
    pub dynamic_offsets: usize,
    blank: Vec<Descriptor>,
}

pub struct Set {
    pub layout: Arc<SetLayout>,
    descriptors: Mutex<Vec<Descriptor>>,
}

impl SetLayout {
    fn binding(&self, number: u32) -> Option<&Binding> {
        let index = self
            .bindings
            .binary_search_by_key(&number, |own| own.number);
        Some(&self.bindings[index.ok()?])
    }

    fn place(&self, number: u32, element: u32) -> usize {
        self.binding(number)
            .expect("the layout has the binding")
            .first
            + element as usize
    }
}

pub fn create_layout(
    _: vk::Device,
    info: &vk::DescriptorSetLayoutCreateInfo,
    _: Allocator,
    handle: &mut vk::DescriptorSetLayout,
) -> Outcome {
    let mut given = abi::list(info.p_bindings, info.binding_count).to_vec();
    given.sort_by_key(|own| own.binding);
    let mut layout = SetLayout {
        bindings: Vec::new(),
        dynamic_offsets: 0,
        blank: Vec::new(),
    };
    for own in given {
        let (first, count) = (layout.blank.len(), own.descriptor_count);
        let is_dynamic = matches!(
            own.descriptor_type,
            Kind::UNIFORM_BUFFER_DYNAMIC | Kind::STORAGE_BUFFER_DYNAMIC
        );
        let first_offset = is_dynamic.then_some(layout.dynamic_offsets);
        layout.bindings.push(Binding {
            number: own.binding,
            count,
            first,
            first_offset,
        });
        layout.dynamic_offsets += if is_dynamic { count as usize } else { 0 };
        layout
            .blank
            .try_reserve(count as usize)
            .map_err(|_| vk::Result::ERROR_OUT_OF_HOST_MEMORY)?;
        layout
            .blank
            .resize(first + count as usize, Descriptor::default());
        if matches!(
            own.descriptor_type,
            Kind::SAMPLER | Kind::COMBINED_IMAGE_SAMPLER
        ) {
            for (descriptor, sampler) in layout.blank[first..]
                .iter_mut()
                .zip(abi::list(own.p_immutable_samplers, count))
            {
                (descriptor.sampler, descriptor.has_immutable_sampler) =
                    (Some(*sampler.get()), true);
            }
        }
    }
    *handle = Handle::new(layout);
    Ok(())
}

pub fn layout_support(
    _: vk::Device,
    _: &vk::DescriptorSetLayoutCreateInfo,
    support: &mut vk::DescriptorSetLayoutSupport,
) {
    support.supported = vk::TRUE;
}

pub fn allocate(
    _: vk::Device,
    info: &vk::DescriptorSetAllocateInfo,
    first: *mut vk::DescriptorSet,
) -> Outcome {
    let count = info.descriptor_set_count;
    for (set, layout) in abi::list_mut(first, count)
        .iter_mut()
        .zip(abi::list(info.p_set_layouts, count))
    {
        let descriptors = Mutex::new(layout.get().blank.clone());
        *set = info.descriptor_pool.get().allocate(Set {
            layout: layout.share(),
            descriptors,
        });
    }
    Ok(())
}

pub fn free(
    _: vk::Device,
    pool: vk::DescriptorPool,
    count: u32,
    first: *const vk::DescriptorSet,
) -> Outcome {
    pool.get().free(abi::list(first, count));
    Ok(())
}

pub fn reset_pool(
    _: vk::Device,
    pool: vk::DescriptorPool,
    _: vk::DescriptorPoolResetFlags,
) -> Outcome {
    pool.get().free_all();
    Ok(())
}

/// The three kinds of information that a write may hold.
enum Written {
    Buffer,
    TexelBuffer,
    Image,
}

fn written(kind: Kind) -> Written {
    match kind {
        Kind::UNIFORM_BUFFER
        | Kind::STORAGE_BUFFER
        | Kind::UNIFORM_BUFFER_DYNAMIC
        | Kind::STORAGE_BUFFER_DYNAMIC => Written::Buffer,
        Kind::UNIFORM_TEXEL_BUFFER | Kind::STORAGE_TEXEL_BUFFER => Written::TexelBuffer,
        _ => Written::Image,
    }
}

impl Set {
    fn write(&self, entry: &vk::DescriptorUpdateTemplateEntry, data: *const c_void) {
        let (first, kind) = (
            self.layout
                .place(entry.dst_binding, entry.dst_array_element),
            entry.descriptor_type,
        );
        let descriptors = &mut self.descriptors.lock()[first..][..entry.descriptor_count as usize];
        for (index, descriptor) in descriptors.iter_mut().enumerate() {
            let offset = entry.offset + index * entry.stride;
            match written(kind) {
                Written::Buffer => {
                    let info: vk::DescriptorBufferInfo = abi::read_at(data, offset);
                    let part = |own: &memory::Buffer| {
                        (
                            own.words().clone(),
                            [info.offset, own.size(info.offset, info.range)],
                        )
                    };
                    descriptor.buffer = info.buffer.try_get().map(part);
                }
                Written::TexelBuffer => {
                    descriptor.texture = abi::read_at::<vk::BufferView>(data, offset)
                        .try_get()
                        .cloned()
                }
                Written::Image => {
                    let info: vk::DescriptorImageInfo = abi::read_at(data, offset);
                    if kind != Kind::SAMPLER {
                        descriptor.texture = info
                            .image_view
                            .try_get()
                            .map(|view| Arc::clone(&view.texture));
                    }
                    if matches!(kind, Kind::SAMPLER | Kind::COMBINED_IMAGE_SAMPLER)
                        && !descriptor.has_immutable_sampler
                    {
                        descriptor.sampler = info.sampler.try_get().copied();
                    }
                }
            }
        }
    }
}

pub fn update(
    _: vk::Device,
    write_count: u32,
    writes: *const vk::WriteDescriptorSet,
    copy_count: u32,
    copies: *const vk::CopyDescriptorSet,
) {
    for write in abi::list(writes, write_count) {
        let (data, stride) = match written(write.descriptor_type) {
            Written::Buffer => (
                write.p_buffer_info.cast(),
                size_of::<vk::DescriptorBufferInfo>(),
            ),
            Written::TexelBuffer => (
                write.p_texel_buffer_view.cast(),
                size_of::<vk::BufferView>(),
            ),
            Written::Image => (
                write.p_image_info.cast(),
                size_of::<vk::DescriptorImageInfo>(),
            ),
        };
        let entry = vk::DescriptorUpdateTemplateEntry {
            dst_binding: write.dst_binding,
            dst_array_element: write.dst_array_element,
            descriptor_count: write.descriptor_count,
            descriptor_type: write.descriptor_type,
            offset: 0,
            stride,
        };
        write.dst_set.get().write(&entry, data);
    }
    for copy in abi::list(copies, copy_count) {
        let (from, to) = (copy.src_set.get(), copy.dst_set.get());
        let first = from.layout.place(copy.src_binding, copy.src_array_element);
        let copied = from.descriptors.lock()[first..][..copy.descriptor_count as usize].to_vec();
        let first = to.layout.place(copy.dst_binding, copy.dst_array_element);
        for (own, new) in to.descriptors.lock()[first..].iter_mut().zip(copied) {
            (own.buffer, own.texture) = (new.buffer, new.texture);
            if !own.has_immutable_sampler {
                own.sampler = new.sampler;
            }
        }
    }
}

pub fn create_template(
    _: vk::Device,
    info: &vk::DescriptorUpdateTemplateCreateInfo,
    _: Allocator,
    template: &mut vk::DescriptorUpdateTemplate,
) -> Outcome {
    *template = Handle::new(
        abi::list(
            info.p_descriptor_update_entries,
            info.descriptor_update_entry_count,
        )
        .to_vec(),
    );
    Ok(())
}

pub fn update_with_template(
    _: vk::Device,
    set: vk::DescriptorSet,
    template: vk::DescriptorUpdateTemplate,
    data: *const c_void,
) {
    template
        .get()
        .iter()
        .for_each(|entry| set.get().write(entry, data));
}

/// A set, and its dynamic offsets.
pub type BoundSet = (Arc<Set>, Box<[u32]>);

/// The sets of one bind point.
#[derive(Default)]
pub struct BoundSets(pub [Option<BoundSet>; MAX_SETS]);

impl BoundSets {
    /// Gives `read` a descriptor and its dynamic offset.
    fn read<T>(
        &self,
        [set, number, element]: Slot,
        read: impl FnOnce(&Descriptor, u32) -> Option<T>,
    ) -> Option<T> {
        let (set, offsets) = self.0.get(set as usize)?.as_ref()?;
        let binding = set
            .layout
            .binding(number)
            .filter(|own| element < own.count)?;
        let offset = binding
            .first_offset
            .map_or(0, |first| offsets[first + element as usize]);
        read(
            &set.descriptors.lock()[binding.first + element as usize],
            offset,
        )
    }
}

impl Descriptors<'static> for BoundSets {
    fn buffer(&self, slot: Slot) -> Option<Words> {
        self.read(slot, |descriptor, dynamic| {
            let (words, [offset, size]) = descriptor.buffer.as_ref()?;
            Some(memory::part(words, offset + u64::from(dynamic), *size))
        })
    }

    fn texture(&self, slot: Slot) -> Option<BoundTexture<'static>> {
        self.read(slot, |descriptor, _| {
            let texture = descriptor.texture.as_deref()?.clone();
            Some(
                descriptor
                    .sampler
                    .into_iter()
                    .fold(texture, BoundTexture::sampled_with),
            )
        })
    }

    fn sampler(&self, slot: Slot) -> Option<SamplerState> {
        self.read(slot, |descriptor, _| descriptor.sampler)
    }
}
