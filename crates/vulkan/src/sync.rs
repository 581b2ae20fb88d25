//! Fences, events and semaphores, each of which is a counter.
//!
//! There is one queue, and it works in order. So a binary semaphore has always been signalled by
//! the time that it is waited for, and needs no state.

use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::time::{Duration, Instant};

use ash::vk;
use parking_lot::{Condvar, Mutex};

use crate::abi::{self, Allocator, Handle, Outcome};
use crate::queue::Status;

/// Every wait is woken by every change.
static LOCK: Mutex<()> = Mutex::new(());
static CHANGED: Condvar = Condvar::new();

#[derive(Default)]
pub struct Counter(AtomicU64);

impl Counter {
    pub fn get(&self) -> u64 {
        self.0.load(SeqCst)
    }

    pub fn set(&self, value: u64) {
        self.0.store(value, SeqCst);
        drop(LOCK.lock());
        CHANGED.notify_all();
    }
}

/// Waits until a condition on counters holds, the device is lost, or so many nanoseconds have passed.
pub fn wait(status: &Status, timeout: u64, is_met: impl Fn() -> bool) -> Outcome {
    let deadline = Instant::now() + Duration::from_nanos(timeout.min(1 << 60));
    let mut lock = LOCK.lock();
    loop {
        let is_over = is_met();
        status.check()?;
        if is_over {
            return Ok(());
        } else if Instant::now() >= deadline {
            return Err(vk::Result::TIMEOUT);
        }
        CHANGED.wait_until(&mut lock, deadline);
    }
}

pub fn status<'a>(device: vk::Device) -> &'a Status {
    &device.get().queue.get().status
}

pub fn create_fence(
    _: vk::Device,
    info: &vk::FenceCreateInfo,
    _: Allocator,
    fence: &mut vk::Fence,
) -> Outcome {
    *fence = Handle::new(Counter(
        u64::from(info.flags.contains(vk::FenceCreateFlags::SIGNALED)).into(),
    ));
    Ok(())
}

pub fn reset_fences(_: vk::Device, count: u32, first: *const vk::Fence) -> Outcome {
    abi::list(first, count)
        .iter()
        .for_each(|fence| fence.get().set(0));
    Ok(())
}

pub fn fence_status(device: vk::Device, fence: vk::Fence) -> Outcome {
    let is_signalled = fence.get().get() > 0;
    status(device).check()?;
    if is_signalled {
        Ok(())
    } else {
        Err(vk::Result::NOT_READY)
    }
}

pub fn wait_for_fences(
    device: vk::Device,
    count: u32,
    first: *const vk::Fence,
    all: vk::Bool32,
    timeout: u64,
) -> Outcome {
    let needed = if all == vk::FALSE { 1 } else { count as usize };
    wait(status(device), timeout, || {
        abi::list(first, count)
            .iter()
            .filter(|fence| fence.get().get() > 0)
            .count()
            >= needed
    })
}

pub fn event_status(_: vk::Device, event: vk::Event) -> Outcome {
    Err(if event.get().get() > 0 {
        vk::Result::EVENT_SET
    } else {
        vk::Result::EVENT_RESET
    })
}

pub fn set_event<const VALUE: u64>(_: vk::Device, event: vk::Event) -> Outcome {
    event.get().set(VALUE);
    Ok(())
}

pub fn create_semaphore(
    _: vk::Device,
    info: &vk::SemaphoreCreateInfo,
    _: Allocator,
    semaphore: &mut vk::Semaphore,
) -> Outcome {
    let timeline = abi::find::<vk::SemaphoreTypeCreateInfo>(info.p_next)
        .filter(|own| own.semaphore_type == vk::SemaphoreType::TIMELINE);
    *semaphore = Handle::new(timeline.map(|own| Counter(own.initial_value.into())));
    Ok(())
}

pub fn has_reached(semaphore: &Option<Counter>, value: u64) -> bool {
    semaphore.as_ref().is_none_or(|own| own.get() >= value)
}

pub fn semaphore_value(device: vk::Device, semaphore: vk::Semaphore, value: &mut u64) -> Outcome {
    *value = semaphore.get().as_ref().map_or(0, Counter::get);
    status(device).check()
}

pub fn signal_semaphore(_: vk::Device, info: &vk::SemaphoreSignalInfo) -> Outcome {
    info.semaphore
        .get()
        .iter()
        .for_each(|own| own.set(info.value));
    Ok(())
}

pub fn wait_for_semaphores(
    device: vk::Device,
    info: &vk::SemaphoreWaitInfo,
    timeout: u64,
) -> Outcome {
    let count = info.semaphore_count;
    let pairs = abi::list(info.p_semaphores, count)
        .iter()
        .zip(abi::list(info.p_values, count));
    let needed = if info.flags.contains(vk::SemaphoreWaitFlags::ANY) {
        1
    } else {
        count as usize
    };
    wait(status(device), timeout, || {
        pairs
            .clone()
            .filter(|&(own, &value)| has_reached(own.get(), value))
            .count()
            >= needed
    })
}
