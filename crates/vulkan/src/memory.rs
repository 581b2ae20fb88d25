//! Device memory, and buffers.

use std::ffi::c_void;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use ash::vk;
use shadelane::raster::{BoundTexture, Swizzle, ViewLayout};

use crate::abi::{self, Allocator, Handle, Outcome};
use crate::format::Format;

/// Some words of device memory, which stay for as long as anything holds them.
pub type Words = shadelane::Buffer<'static>;

pub const ALIGNMENT: u64 = 64;
pub const MAX_ALLOCATION: u64 = 1 << 32;

/// The system hands out pages only as they are touched, so it would not refuse in time by itself.
static ALLOCATED: AtomicU64 = AtomicU64::new(0);

pub struct Memory {
    words: Words,
    size: u64,
}

impl Memory {
    pub fn new(size: u64) -> Outcome<Self> {
        let fits = size <= MAX_ALLOCATION && ALLOCATED.load(Relaxed) + size <= abi::total_memory();
        let all = fits
            .then(|| Words::zeroed((size + ALIGNMENT).div_ceil(4) as usize))
            .flatten();
        let all = all.ok_or(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY)?;
        let padding = address(&all).align_offset(ALIGNMENT as usize);
        ALLOCATED.fetch_add(size, Relaxed);
        Ok(Self {
            words: part(&all, padding as u64, size),
            size,
        })
    }

    pub fn part(&self, offset: u64, size: u64) -> Words {
        part(&self.words, offset, size)
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        ALLOCATED.fetch_sub(self.size, Relaxed);
    }
}

fn address(words: &Words) -> *mut u8 {
    words
        .atomics()
        .unwrap_or_default()
        .as_ptr()
        .cast_mut()
        .cast()
}

/// The words that hold some bytes. The size may be `WHOLE_SIZE`.
pub fn part(words: &Words, offset: u64, size: u64) -> Words {
    words.part(offset as usize / 4..offset.saturating_add(size).div_ceil(4) as usize)
}

pub fn allocate(
    _: vk::Device,
    info: &vk::MemoryAllocateInfo,
    _: Allocator,
    memory: &mut vk::DeviceMemory,
) -> Outcome {
    *memory = Handle::new(Memory::new(info.allocation_size)?);
    Ok(())
}

pub fn map(
    _: vk::Device,
    memory: vk::DeviceMemory,
    offset: u64,
    _size: u64,
    _: vk::MemoryMapFlags,
    data: &mut *mut c_void,
) -> Outcome {
    *data = address(&memory.get().words)
        .wrapping_add(offset as usize)
        .cast();
    Ok(())
}

pub fn commitment(_: vk::Device, memory: vk::DeviceMemory, bytes: &mut u64) {
    *bytes = memory.get().size;
}

pub fn requirements(size: u64) -> vk::MemoryRequirements {
    vk::MemoryRequirements {
        size: size.next_multiple_of(4),
        alignment: ALIGNMENT,
        memory_type_bits: 1,
    }
}

pub fn put_requirements(size: u64, all: &mut vk::MemoryRequirements2) {
    all.memory_requirements = requirements(size);
    if let Some(own) = abi::find_mut::<vk::MemoryDedicatedRequirements>(all.p_next) {
        (
            own.prefers_dedicated_allocation,
            own.requires_dedicated_allocation,
        ) = (vk::FALSE, vk::FALSE);
    }
}

pub struct Buffer {
    size: u64,
    words: OnceLock<Words>,
}

impl Buffer {
    pub fn words(&self) -> &Words {
        self.words.get().expect("the buffer is bound to memory")
    }

    /// A size from an offset on, which may be `WHOLE_SIZE`.
    pub fn size(&self, offset: u64, size: u64) -> u64 {
        size.min(self.size.saturating_sub(offset))
    }
}

pub fn create_buffer(
    _: vk::Device,
    info: &vk::BufferCreateInfo,
    _: Allocator,
    buffer: &mut vk::Buffer,
) -> Outcome {
    if info.size > MAX_ALLOCATION {
        return Err(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY);
    }
    *buffer = Handle::new(Buffer {
        size: info.size,
        words: OnceLock::new(),
    });
    Ok(())
}

pub fn buffer_requirements(_: vk::Device, buffer: vk::Buffer, needs: &mut vk::MemoryRequirements) {
    *needs = requirements(buffer.get().size);
}

pub fn buffer_requirements2(
    _: vk::Device,
    info: &vk::BufferMemoryRequirementsInfo2,
    needs: &mut vk::MemoryRequirements2,
) {
    put_requirements(info.buffer.get().size, needs);
}

pub fn bind_buffer(
    _: vk::Device,
    buffer: vk::Buffer,
    memory: vk::DeviceMemory,
    offset: u64,
) -> Outcome {
    let buffer = buffer.get();
    buffer
        .words
        .get_or_init(|| memory.get().part(offset, buffer.size));
    Ok(())
}

pub fn bind_buffers(
    device: vk::Device,
    count: u32,
    infos: *const vk::BindBufferMemoryInfo,
) -> Outcome {
    abi::list(infos, count)
        .iter()
        .try_for_each(|info| bind_buffer(device, info.buffer, info.memory, info.memory_offset))
}

pub fn create_buffer_view(
    _: vk::Device,
    info: &vk::BufferViewCreateInfo,
    _: Allocator,
    view: &mut vk::BufferView,
) -> Outcome {
    let (buffer, format) = (info.buffer.get(), Format::of(info.format)?.texels(0));
    let size = buffer.size(info.offset, info.range);
    let layout = ViewLayout {
        format,
        swizzle: Swizzle::IDENTITY,
        size: [(size / u64::from(format.bytes())) as u32, 1, 1],
        samples: 1,
        starts: &[0],
    };
    *view = Handle::new(Arc::new(BoundTexture::view(
        part(buffer.words(), info.offset, size),
        &layout,
    )));
    Ok(())
}
