//! Command buffers, and the state that their commands run in.

pub mod blit;
pub mod draw;
mod rendering;
pub mod state;
pub mod transfer;

use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use ash::vk;
use parking_lot::RwLock;
use shadelane::raster::Rasterizer;

pub use rendering::*;

use crate::abi::{self, Handle, Outcome};
use crate::descriptor::BoundSets;
use crate::fixed_function::DynamicState;
use crate::memory::Words;
use crate::physical::{MAX_PUSH_CONSTANT_WORDS, MAX_VERTEX_BUFFERS};
use crate::pipeline::Pipeline;
use crate::queue::Status;

/// Its error says why the device is lost.
pub type Done = Result<(), String>;
type Command = Box<dyn Fn(&mut Executor) -> Done + Send + Sync>;

#[derive(Default)]
pub struct CommandBuffer(RwLock<Vec<Command>>);

pub fn record_fallible(
    buffer: vk::CommandBuffer,
    command: impl Fn(&mut Executor) -> Done + Send + Sync + 'static,
) {
    buffer.get().0.write().push(Box::new(command));
}

pub fn record(buffer: vk::CommandBuffer, command: impl Fn(&mut Executor) + Send + Sync + 'static) {
    record_fallible(buffer, move |executor| {
        command(executor);
        Ok(())
    });
}

#[derive(Default)]
struct BindPoint {
    pipeline: Option<Arc<Pipeline>>,
    sets: BoundSets,
}

/// What the commands of one primary command buffer have set so far.
pub struct Executor<'q> {
    status: &'q Status,
    rasterizer: &'q mut Rasterizer,
    /// Graphics, then compute.
    bind_points: [BindPoint; 2],
    push_constants: [u32; MAX_PUSH_CONSTANT_WORDS],
    /// Each with its offset.
    vertex_buffers: [Option<(Words, u32)>; MAX_VERTEX_BUFFERS],
    /// From the word where it starts: the indices to skip there, and whether each has 32 bits.
    index_buffer: Option<(Words, u32, bool)>,
    dynamic: DynamicState,
    inputs: draw::Inputs,
    pub samples_passed: Option<Arc<AtomicU64>>,
    pass: Option<OpenPass>,
    /// The pipelines that may have new faults to tell.
    watched: Vec<Arc<Pipeline>>,
}

impl Executor<'_> {
    pub fn run(buffer: &CommandBuffer, status: &Status, rasterizer: &mut Rasterizer) -> Done {
        let mut executor = Executor {
            status,
            rasterizer,
            bind_points: Default::default(),
            push_constants: [0; _],
            vertex_buffers: Default::default(),
            index_buffer: None,
            dynamic: DynamicState::default(),
            inputs: Default::default(),
            samples_passed: None,
            pass: None,
            watched: Vec::new(),
        };
        let done = executor.execute(buffer);
        for pipeline in executor.watched {
            pipeline
                .reporters
                .iter()
                .for_each(|own| own.tell_new(&pipeline.account));
        }
        done
    }

    fn execute(&mut self, buffer: &CommandBuffer) -> Done {
        buffer.0.read().iter().try_for_each(|command| command(self))
    }
}

pub fn allocate(
    _: vk::Device,
    info: &vk::CommandBufferAllocateInfo,
    first: *mut vk::CommandBuffer,
) -> Outcome {
    let pool = info.command_pool.get();
    abi::list_mut(first, info.command_buffer_count)
        .fill_with(|| pool.allocate(CommandBuffer::default().into()));
    Ok(())
}

pub fn free(_: vk::Device, pool: vk::CommandPool, count: u32, first: *const vk::CommandBuffer) {
    pool.get().free(abi::list(first, count));
}

/// It also begins one.
pub fn reset(buffer: vk::CommandBuffer) -> Outcome {
    buffer.get().0.write().clear();
    Ok(())
}

pub fn reset_pool(_: vk::Device, pool: vk::CommandPool, _: vk::CommandPoolResetFlags) -> Outcome {
    pool.get().for_each(|buffer| _ = reset(buffer));
    Ok(())
}

pub fn execute(commands: vk::CommandBuffer, count: u32, first: *const vk::CommandBuffer) {
    for secondary in abi::list(first, count).iter().map(|own| own.share()) {
        record_fallible(commands, move |executor| executor.execute(&secondary));
    }
}

/// Commands run one after another, so only a barrier within a pass has anything to do.
pub fn barrier(commands: vk::CommandBuffer) {
    record_fallible(commands, |executor| executor.flush_draws());
}

pub fn set_event<const VALUE: u64>(commands: vk::CommandBuffer, event: vk::Event) {
    let event = event.share();
    record(commands, move |_| event.set(VALUE));
}

pub fn wait_for_events(commands: vk::CommandBuffer, count: u32, first: *const vk::Event) {
    let events = Vec::from_iter(abi::list(first, count).iter().map(|own| own.share()));
    record_fallible(commands, move |executor| {
        executor
            .status
            .wait_until(|| events.iter().all(|own| own.get() > 0))
    });
}
