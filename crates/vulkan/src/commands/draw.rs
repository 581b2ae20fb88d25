//! Draws and dispatches.

use std::sync::Arc;
use std::time::Instant;

use ash::vk;
use shadelane::interface::Interface;
use shadelane::raster::{Attribute, Draw, Indices, Vertices};
use shadelane::{Error, Instance};

use super::{BindPoint, Done, Executor, record_fallible};
use crate::abi::{self, Handle};
use crate::fixed_function::VertexInput;
use crate::memory::Words;
use crate::settings::SETTINGS;

/// The arguments of a draw. It has a base vertex if it is indexed.
#[derive(Clone, Copy)]
struct Call {
    elements: [u32; 2],
    instances: [u32; 2],
    base_vertex: Option<i32>,
    number: u32,
}

/// The inputs of the last draw, for as long as no command changes them.
#[derive(Default)]
pub(super) struct Inputs {
    /// The vertex shader's and the fragment shader's.
    shaders: [Option<Arc<Instance<'static>>>; 2],
    pub attributes: Option<Arc<[Attribute<'static>]>>,
}

impl Inputs {
    /// Forgets the shaders that take something which has changed.
    pub fn forget(&mut self, is_stale: impl Fn(&Interface) -> bool) {
        for shader in &mut self.shaders {
            shader.take_if(|own| is_stale(own.interface()));
        }
    }

    pub fn forget_set(&mut self, set: u32) {
        self.forget(|own| {
            own.blocks.iter().any(|own| own.set == set)
                || own.textures.iter().any(|own| own.set == set)
                || own.samplers.iter().any(|own| own.set == set)
        });
    }
}

/// Why a run has lost the device.
pub(super) fn explain(what: impl std::fmt::Display, error: Error) -> String {
    let hint = match error {
        Error::TimedOut(_) => ". SHADELANE_TIME_LIMIT, or --time-limit, sets the seconds",
        _ => "",
    };
    format!("in {what}, {error}{hint}")
}

fn bound(
    shader: &Instance<'static>,
    point: &BindPoint,
    push_constants: &[u32],
) -> Instance<'static> {
    let mut instance = shader.clone();
    instance.set_descriptors(&point.sets, push_constants);
    instance
}

impl Executor<'_> {
    fn dispatch(&self, first: [u32; 3], groups: [u32; 3]) -> Done {
        let (point, start) = (&self.bind_points[1], Instant::now());
        let pipeline = point
            .pipeline
            .as_ref()
            .ok_or("a dispatch has no pipeline")?;
        let done = bound(&pipeline.first, point, &self.push_constants).dispatch_from(
            first,
            groups,
            &SETTINGS.run,
        );
        pipeline.account.charge(start.elapsed());
        done.map_err(|error| explain(&pipeline.account, error))
    }

    fn draw(&mut self, call: Call) -> Done {
        if call.elements[1] == 0 || call.instances[1] == 0 {
            return Ok(());
        }
        let point = &self.bind_points[0];
        let pipeline = point.pipeline.as_ref().ok_or("a draw has no pipeline")?;
        let fixed_function = pipeline
            .fixed_function
            .as_ref()
            .ok_or("a draw has a compute pipeline")?;
        let attribute = |input: &VertexInput| {
            let (buffer, start) = self.vertex_buffers[input.binding].clone()?;
            let &VertexInput {
                location,
                format,
                offset,
                stride,
                is_instanced,
                ..
            } = input;
            Some(Attribute {
                location,
                format,
                buffer,
                offset: start.wrapping_add(offset),
                stride,
                is_instanced,
            })
        };
        let Inputs {
            shaders: [vertex, fragment],
            attributes,
        } = &mut self.inputs;
        let shared = |known: &mut Option<Arc<_>>, shader| {
            Arc::clone(
                known.get_or_insert_with(|| Arc::new(bound(shader, point, &self.push_constants))),
            )
        };
        let attributes = attributes
            .get_or_insert_with(|| fixed_function.inputs.iter().filter_map(attribute).collect());
        let mut draw = Draw {
            vertices: Vertices::Shader(shared(vertex, &pipeline.first), Arc::clone(attributes)),
            fragment: pipeline
                .fragment
                .as_ref()
                .map(|shader| shared(fragment, shader)),
            indices: None,
            elements: call.elements,
            instances: call.instances,
            number: call.number,
            state: fixed_function.state(&self.dynamic),
            samples_passed: self.samples_passed.clone(),
            time_spent: SETTINGS.profiles.then(Arc::default),
        };
        if let Some(base_vertex) = call.base_vertex {
            let (buffer, skipped, is_wide) = self
                .index_buffer
                .clone()
                .ok_or("an indexed draw has no indices")?;
            draw.indices = Some(Indices {
                buffer,
                is_wide,
                base_vertex,
            });
            draw.elements[0] = draw.elements[0].wrapping_add(skipped);
        }
        self.add_draw(draw, fixed_function.samples, Arc::clone(&pipeline.account))
    }
}

fn read<const N: usize>(words: &Words, offset: u64) -> [u32; N] {
    let mut values = [0; N];
    abi::read_bytes(
        words,
        offset as usize,
        bytemuck::cast_slice_mut(&mut values),
    );
    values
}

pub fn dispatch(commands: vk::CommandBuffer, x: u32, y: u32, z: u32) {
    dispatch_from(commands, 0, 0, 0, x, y, z);
}

pub fn dispatch_from(
    commands: vk::CommandBuffer,
    first_x: u32,
    first_y: u32,
    first_z: u32,
    x: u32,
    y: u32,
    z: u32,
) {
    record_fallible(commands, move |executor| {
        executor.dispatch([first_x, first_y, first_z], [x, y, z])
    });
}

pub fn dispatch_indirect(commands: vk::CommandBuffer, buffer: vk::Buffer, offset: u64) {
    let words = buffer.get().words().clone();
    record_fallible(commands, move |executor| {
        executor.dispatch([0; 3], read(&words, offset))
    });
}

pub fn draw(
    commands: vk::CommandBuffer,
    count: u32,
    instances: u32,
    first: u32,
    first_instance: u32,
) {
    let call = Call {
        elements: [first, count],
        instances: [first_instance, instances],
        base_vertex: None,
        number: 0,
    };
    record_fallible(commands, move |executor| executor.draw(call));
}

pub fn draw_indexed(
    commands: vk::CommandBuffer,
    count: u32,
    instances: u32,
    first: u32,
    base_vertex: i32,
    first_instance: u32,
) {
    let call = Call {
        elements: [first, count],
        instances: [first_instance, instances],
        base_vertex: Some(base_vertex),
        number: 0,
    };
    record_fallible(commands, move |executor| executor.draw(call));
}

pub fn draw_indirect<const IS_INDEXED: bool>(
    commands: vk::CommandBuffer,
    buffer: vk::Buffer,
    offset: u64,
    count: u32,
    stride: u32,
) {
    draw_counted::<IS_INDEXED>(
        commands,
        buffer,
        offset,
        vk::Buffer::null(),
        0,
        count,
        stride,
    );
}

pub fn draw_counted<const IS_INDEXED: bool>(
    commands: vk::CommandBuffer,
    buffer: vk::Buffer,
    offset: u64,
    counts: vk::Buffer,
    count_offset: u64,
    most: u32,
    stride: u32,
) {
    let (words, counts) = (
        buffer.get().words().clone(),
        counts.try_get().map(|own| own.words().clone()),
    );
    record_fallible(commands, move |executor| {
        let count = counts
            .as_ref()
            .map_or(most, |own| most.min(read::<1>(own, count_offset)[0]));
        (0..count).try_for_each(|number| {
            let start = offset + u64::from(number) * u64::from(stride);
            let [count, instances, first, fourth] = read(&words, start);
            let [first_instance] = if IS_INDEXED {
                read(&words, start + 16)
            } else {
                [fourth]
            };
            let base_vertex = IS_INDEXED.then_some(fourth.cast_signed());
            executor.draw(Call {
                elements: [first, count],
                instances: [first_instance, instances],
                base_vertex,
                number,
            })
        })
    });
}
