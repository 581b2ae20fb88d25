//! Occlusion queries and timestamps.

use std::ffi::c_void;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};
use std::time::Instant;

use ash::vk::{self, QueryResultFlags as Flags};

use crate::abi::{self, Allocator, Handle, Outcome};
use crate::commands::record;
use crate::sync::{self, Counter};

#[derive(Default)]
struct Query {
    value: Arc<AtomicU64>,
    is_available: Counter,
}

pub struct QueryPool(Vec<Query>);

impl QueryPool {
    fn range(&self, first: u32, count: u32) -> &[Query] {
        &self.0[first as usize..][..count as usize]
    }

    fn reset(&self, first: u32, count: u32) {
        for query in self.range(first, count) {
            query.value.store(0, Relaxed);
            query.is_available.set(0);
        }
    }

    fn are_available(&self, first: u32, count: u32) -> bool {
        self.range(first, count)
            .iter()
            .all(|query| query.is_available.get() > 0)
    }

    /// Gives `put` the offset and the bytes of each result.
    fn results(
        &self,
        [first, count]: [u32; 2],
        stride: u64,
        flags: Flags,
        mut put: impl FnMut(usize, &[u8]),
    ) {
        let width = if flags.contains(Flags::TYPE_64) { 8 } else { 4 };
        for (index, query) in self.range(first, count).iter().enumerate() {
            let (offset, is_available) = (index * stride as usize, query.is_available.get());
            if is_available > 0 || flags.contains(Flags::PARTIAL) {
                put(offset, &query.value.load(Relaxed).to_le_bytes()[..width]);
            }
            if flags.contains(Flags::WITH_AVAILABILITY) {
                put(offset + width, &is_available.to_le_bytes()[..width]);
            }
        }
    }

    /// With several views a query takes a place for each, and the first has the whole result.
    fn finish(&self, first: u32, views: u32) {
        self.range(first, views)
            .iter()
            .for_each(|query| query.is_available.set(1));
    }
}

pub fn create_pool(
    _: vk::Device,
    info: &vk::QueryPoolCreateInfo,
    _: Allocator,
    pool: &mut vk::QueryPool,
) -> Outcome {
    *pool = Handle::new(QueryPool(
        (0..info.query_count).map(|_| Query::default()).collect(),
    ));
    Ok(())
}

pub fn reset_on_host(_: vk::Device, pool: vk::QueryPool, first: u32, count: u32) {
    pool.get().reset(first, count);
}

#[expect(clippy::too_many_arguments, reason = "the command has them")]
pub fn results(
    device: vk::Device,
    pool: vk::QueryPool,
    first: u32,
    count: u32,
    size: usize,
    data: *mut c_void,
    stride: u64,
    flags: Flags,
) -> Outcome {
    let (pool, timeout) = (
        pool.get(),
        if flags.contains(Flags::WAIT) {
            u64::MAX
        } else {
            0
        },
    );
    let waited = sync::wait(sync::status(device), timeout, || {
        pool.are_available(first, count)
    });
    let data = abi::list_mut(data.cast::<u8>(), size as u32);
    pool.results([first, count], stride, flags, |offset, bytes| {
        data[offset..][..bytes.len()].copy_from_slice(bytes)
    });
    waited.map_err(|why| {
        if why == vk::Result::TIMEOUT {
            vk::Result::NOT_READY
        } else {
            why
        }
    })
}

pub fn reset(commands: vk::CommandBuffer, pool: vk::QueryPool, first: u32, count: u32) {
    let pool = pool.share();
    record(commands, move |_| pool.reset(first, count));
}

pub fn begin(
    commands: vk::CommandBuffer,
    pool: vk::QueryPool,
    index: u32,
    _: vk::QueryControlFlags,
) {
    let total = Arc::clone(&pool.get().0[index as usize].value);
    record(commands, move |executor| {
        executor.samples_passed = Some(Arc::clone(&total))
    });
}

pub fn end(commands: vk::CommandBuffer, pool: vk::QueryPool, index: u32) {
    let pool = pool.share();
    record(commands, move |executor| {
        let (pool, views) = (Arc::clone(&pool), executor.views());
        executor.samples_passed = None;
        executor.after_draws(move || pool.finish(index, views));
    });
}

/// `Stages` is the flags of either version of the command.
pub fn write_timestamp<Stages>(
    commands: vk::CommandBuffer,
    _: Stages,
    pool: vk::QueryPool,
    index: u32,
) {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    let pool = pool.share();
    LazyLock::force(&START);
    record(commands, move |executor| {
        let (pool, views) = (Arc::clone(&pool), executor.views());
        executor.after_draws(move || {
            pool.0[index as usize]
                .value
                .store(START.elapsed().as_nanos() as u64, Relaxed);
            pool.finish(index, views);
        });
    });
}

#[expect(clippy::too_many_arguments, reason = "the command has them")]
pub fn copy_results(
    commands: vk::CommandBuffer,
    pool: vk::QueryPool,
    first: u32,
    count: u32,
    buffer: vk::Buffer,
    start: u64,
    stride: u64,
    flags: Flags,
) {
    let (pool, words) = (pool.share(), buffer.get().words().clone());
    // What is not available by now never will be, so there is nothing to wait for.
    record(commands, move |_| {
        pool.results([first, count], stride, flags, |offset, bytes| {
            abi::write_bytes(&words, start as usize + offset, bytes)
        });
    });
}
