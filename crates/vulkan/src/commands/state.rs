//! The commands that bind and set.

use std::ffi::c_void;
use std::sync::Arc;

use ash::vk;
use shadelane::raster::{DepthBias, Stencil};

use super::record;
use crate::abi::{self, Handle};
use crate::{fixed_function, memory};

pub fn bind_pipeline(
    commands: vk::CommandBuffer,
    point: vk::PipelineBindPoint,
    pipeline: vk::Pipeline,
) {
    let pipeline = pipeline.share();
    record(commands, move |executor| {
        executor.bind_points[point.as_raw() as usize].pipeline = Some(Arc::clone(&pipeline));
        executor.inputs = Default::default();
        if !pipeline.reporters.is_empty()
            && !executor
                .watched
                .iter()
                .any(|own| Arc::ptr_eq(own, &pipeline))
        {
            executor.watched.push(Arc::clone(&pipeline));
        }
    });
}

#[expect(clippy::too_many_arguments, reason = "the command has them")]
pub fn bind_sets(
    commands: vk::CommandBuffer,
    point: vk::PipelineBindPoint,
    _: vk::PipelineLayout,
    first: u32,
    count: u32,
    sets: *const vk::DescriptorSet,
    offset_count: u32,
    offsets: *const u32,
) {
    let mut offsets = abi::list(offsets, offset_count);
    for (set, number) in abi::list(sets, count).iter().zip(first as usize..) {
        let own = offsets
            .split_off(..set.get().layout.dynamic_offsets)
            .expect("each dynamic buffer has an offset");
        let bound = (set.share(), Box::from(own));
        record(commands, move |executor| {
            executor.bind_points[point.as_raw() as usize].sets.0[number] = Some(bound.clone());
            executor.inputs.forget_set(number as u32);
        });
    }
}

pub fn push_constants(
    commands: vk::CommandBuffer,
    _: vk::PipelineLayout,
    _: vk::ShaderStageFlags,
    offset: u32,
    size: u32,
    data: *const c_void,
) {
    let words: Vec<u32> = bytemuck::pod_collect_to_vec(abi::list(data.cast::<u8>(), size));
    record(commands, move |executor| {
        executor.push_constants[offset as usize / 4..][..words.len()].copy_from_slice(&words);
        executor.inputs.forget(|own| !own.uniforms.is_empty());
    });
}

pub fn bind_vertex_buffers(
    commands: vk::CommandBuffer,
    first: u32,
    count: u32,
    buffers: *const vk::Buffer,
    offsets: *const u64,
) {
    for ((buffer, &offset), number) in abi::list(buffers, count)
        .iter()
        .zip(abi::list(offsets, count))
        .zip(first as usize..)
    {
        let bound = buffer
            .try_get()
            .map(|own| (own.words().clone(), offset as u32));
        record(commands, move |executor| {
            executor.vertex_buffers[number] = bound.clone();
            executor.inputs.attributes = None;
        });
    }
}

pub fn bind_index_buffer(
    commands: vk::CommandBuffer,
    buffer: vk::Buffer,
    offset: u64,
    ty: vk::IndexType,
) {
    let words = memory::part(buffer.get().words(), offset, vk::WHOLE_SIZE);
    let bound = (words, (offset % 4 / 2) as u32, ty == vk::IndexType::UINT32);
    record(commands, move |executor| {
        executor.index_buffer = Some(bound.clone())
    });
}

pub fn set_viewport(
    commands: vk::CommandBuffer,
    _first: u32,
    _count: u32,
    viewport: &vk::Viewport,
) {
    let viewport = fixed_function::viewport(viewport);
    record(commands, move |executor| {
        executor.dynamic.viewport = viewport
    });
}

pub fn set_scissor(commands: vk::CommandBuffer, _first: u32, _count: u32, &scissor: &vk::Rect2D) {
    record(commands, move |executor| executor.dynamic.scissor = scissor);
}

pub fn set_line_width(commands: vk::CommandBuffer, width: f32) {
    record(commands, move |executor| {
        executor.dynamic.line_width = width
    });
}

pub fn set_depth_bias(commands: vk::CommandBuffer, constant: f32, clamp: f32, slope: f32) {
    record(commands, move |executor| {
        executor.dynamic.depth_bias = DepthBias {
            constant,
            slope,
            clamp,
        }
    });
}

pub fn set_blend_constants(commands: vk::CommandBuffer, &color: &[f32; 4]) {
    record(commands, move |executor| {
        executor.dynamic.blend_constant = color
    });
}

fn set_stencil(
    commands: vk::CommandBuffer,
    faces: vk::StencilFaceFlags,
    value: u32,
    field: fn(&mut Stencil) -> &mut u8,
) {
    record(commands, move |executor| {
        let both = executor
            .dynamic
            .stencil
            .iter_mut()
            .zip([vk::StencilFaceFlags::FRONT, vk::StencilFaceFlags::BACK]);
        both.filter(|(_, face)| faces.contains(*face))
            .for_each(|(own, _)| *field(own) = value as u8);
    });
}

pub fn set_stencil_compare_mask(
    commands: vk::CommandBuffer,
    faces: vk::StencilFaceFlags,
    mask: u32,
) {
    set_stencil(commands, faces, mask, |face| &mut face.compare_mask);
}

pub fn set_stencil_write_mask(commands: vk::CommandBuffer, faces: vk::StencilFaceFlags, mask: u32) {
    set_stencil(commands, faces, mask, |face| &mut face.write_mask);
}

pub fn set_stencil_reference(
    commands: vk::CommandBuffer,
    faces: vk::StencilFaceFlags,
    reference: u32,
) {
    set_stencil(commands, faces, reference, |face| &mut face.reference);
}
