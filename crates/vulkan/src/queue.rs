//! The queue: a thread that does each submission in turn.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};

use ash::vk;
use shadelane::raster::Rasterizer;

use crate::abi::{self, Handle, Outcome};
use crate::commands::{Done, Executor};
use crate::report::say;
use crate::sync::{self, Counter};

/// Room to compile the deepest shader.
const STACK: usize = 8 << 20;

type Work = Box<dyn FnOnce(&Status, &mut Rasterizer) -> Done + Send>;

#[derive(Default)]
pub struct Status {
    is_lost: Counter,
    finished: Counter,
}

impl Status {
    pub fn check(&self) -> Outcome {
        if self.is_lost.get() == 0 {
            Ok(())
        } else {
            Err(vk::Result::ERROR_DEVICE_LOST)
        }
    }

    /// Holds the queue up until a condition on counters is met.
    pub fn wait_until(&self, is_met: impl Fn() -> bool) -> Done {
        sync::wait(self, u64::MAX, is_met)
            .map_err(|_| "it was destroyed while its queue waited".to_owned())
    }
}

pub struct Queue {
    pub status: Arc<Status>,
    submitted: AtomicU64,
    worker: Option<(mpsc::Sender<Work>, JoinHandle<()>)>,
}

impl Queue {
    pub fn start() -> Outcome<Self> {
        let (status, (sender, receiver)) = (Arc::<Status>::default(), mpsc::channel());
        let own = Arc::clone(&status);
        let thread = thread::Builder::new()
            .name("shadelane queue".to_owned())
            .stack_size(STACK);
        let thread = thread
            .spawn(move || serve(&own, receiver))
            .map_err(|_| vk::Result::ERROR_INITIALIZATION_FAILED)?;
        Ok(Self {
            status,
            submitted: AtomicU64::new(0),
            worker: Some((sender, thread)),
        })
    }

    pub fn push(
        &self,
        work: impl FnOnce(&Status, &mut Rasterizer) -> Done + Send + 'static,
    ) -> Outcome {
        self.status.check()?;
        self.submitted.fetch_add(1, Relaxed);
        let sent = self
            .worker
            .as_ref()
            .and_then(|(sender, _)| sender.send(Box::new(work)).ok());
        sent.ok_or(vk::Result::ERROR_DEVICE_LOST)
    }

    fn submit(&self, submissions: Vec<Submission>, fence: vk::Fence) -> Outcome {
        let fence = fence.try_share();
        self.push(move |status, rasterizer| {
            for Submission {
                waits,
                buffers,
                signals,
            } in submissions
            {
                status.wait_until(|| {
                    waits
                        .iter()
                        .all(|(own, value)| sync::has_reached(own, *value))
                })?;
                for buffer in buffers {
                    Executor::run(&buffer, status, rasterizer)?;
                }
                for (semaphore, value) in signals {
                    semaphore.iter().for_each(|own| own.set(value));
                }
            }
            fence.inspect(|own| own.set(1));
            Ok(())
        })
    }
}

fn serve(status: &Status, receiver: mpsc::Receiver<Work>) {
    let mut rasterizer = Rasterizer::default();
    for work in receiver.iter().take_while(|_| status.check().is_ok()) {
        let done = catch_unwind(AssertUnwindSafe(|| work(status, &mut rasterizer)));
        if let Err(why) = done
            .unwrap_or_else(|_| Err("a command was invalid, or the driver has a fault".to_owned()))
        {
            say(format_args!("the device is lost: {why}"));
            return status.is_lost.set(1);
        }
        status.finished.set(status.finished.get() + 1);
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        self.status.is_lost.set(1);
        if let Some((sender, thread)) = self.worker.take() {
            drop(sender);
            _ = thread.join();
        }
    }
}

/// A semaphore, and its value if it is a timeline.
type Point = (Arc<Option<Counter>>, u64);

struct Submission {
    waits: Vec<Point>,
    buffers: Vec<Arc<<vk::CommandBuffer as Handle>::Object>>,
    signals: Vec<Point>,
}

pub fn submit(
    queue: vk::Queue,
    count: u32,
    first: *const vk::SubmitInfo,
    fence: vk::Fence,
) -> Outcome {
    let points = |semaphores: &[vk::Semaphore], values: &[u64]| {
        let values = values.iter().copied().chain(std::iter::repeat(0));
        semaphores
            .iter()
            .map(|own| own.share())
            .zip(values)
            .collect()
    };
    let submission = |info: &vk::SubmitInfo| {
        let values = abi::find::<vk::TimelineSemaphoreSubmitInfo>(info.p_next)
            .copied()
            .unwrap_or_default();
        Submission {
            waits: points(
                abi::list(info.p_wait_semaphores, info.wait_semaphore_count),
                abi::list(
                    values.p_wait_semaphore_values,
                    values.wait_semaphore_value_count,
                ),
            ),
            buffers: abi::list(info.p_command_buffers, info.command_buffer_count)
                .iter()
                .map(|own| own.share())
                .collect(),
            signals: points(
                abi::list(info.p_signal_semaphores, info.signal_semaphore_count),
                abi::list(
                    values.p_signal_semaphore_values,
                    values.signal_semaphore_value_count,
                ),
            ),
        }
    };
    queue.get().submit(
        abi::list(first, count).iter().map(submission).collect(),
        fence,
    )
}

pub fn submit2(
    queue: vk::Queue,
    count: u32,
    first: *const vk::SubmitInfo2,
    fence: vk::Fence,
) -> Outcome {
    let points = |list: &[vk::SemaphoreSubmitInfo]| {
        list.iter()
            .map(|own| (own.semaphore.share(), own.value))
            .collect()
    };
    let submission = |info: &vk::SubmitInfo2| {
        let buffers = abi::list(info.p_command_buffer_infos, info.command_buffer_info_count);
        Submission {
            waits: points(abi::list(
                info.p_wait_semaphore_infos,
                info.wait_semaphore_info_count,
            )),
            buffers: buffers
                .iter()
                .map(|own| own.command_buffer.share())
                .collect(),
            signals: points(abi::list(
                info.p_signal_semaphore_infos,
                info.signal_semaphore_info_count,
            )),
        }
    };
    queue.get().submit(
        abi::list(first, count).iter().map(submission).collect(),
        fence,
    )
}

pub fn wait_idle(queue: vk::Queue) -> Outcome {
    let Queue {
        status, submitted, ..
    } = &**queue.get();
    sync::wait(status, u64::MAX, || {
        status.finished.get() >= submitted.load(Relaxed)
    })
}

pub fn wait_for_device(device: vk::Device) -> Outcome {
    wait_idle(device.get().queue)
}
