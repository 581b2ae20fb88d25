//! Surfaces and swapchains. A headless surface shows nothing, and an X11 one is sent its pixels.

pub mod surface;
mod x11;

use std::sync::Arc;

use ash::vk;
use parking_lot::Mutex;

use crate::abi::{self, Allocator, Handle, Outcome};
use crate::image::Image;
use crate::memory::Memory;
use crate::sync::{self, Counter};
pub use x11::Window;

/// The states of an image that is not free.
const ACQUIRED: u64 = 1;
const PRESENTING: u64 = 2;

pub struct Swapchain {
    images: Vec<SwapchainImage>,
    window: Option<Arc<Window>>,
    /// What the last presentation found of the window.
    health: Mutex<Outcome>,
}

struct SwapchainImage {
    handle: vk::Image,
    state: Counter,
    _memory: Memory,
}

impl Drop for SwapchainImage {
    fn drop(&mut self) {
        self.handle.release();
    }
}

impl Swapchain {
    pub fn image(&self, index: u32) -> &Image {
        self.images[index as usize].handle.get()
    }

    fn show(&self, index: u32) {
        if let Some(window) = &self.window {
            *self.health.lock() = window.show(self.image(index));
        }
        self.images[index as usize].state.set(0);
    }
}

pub fn create(
    _: vk::Device,
    info: &vk::SwapchainCreateInfoKHR,
    _: Allocator,
    swapchain: &mut vk::SwapchainKHR,
) -> Outcome {
    let description = vk::ImageCreateInfo::default()
        .image_type(vk::ImageType::TYPE_2D)
        .format(info.image_format)
        .extent(info.image_extent.into())
        .mip_levels(1)
        .array_layers(1)
        .samples(vk::SampleCountFlags::TYPE_1);
    let image = |_| {
        let image = Image::new(&description)?;
        let memory = Memory::new(image.bytes)?;
        image.memory.get_or_init(|| memory.part(0, image.bytes));
        Ok(SwapchainImage {
            handle: Handle::new(image),
            state: Counter::default(),
            _memory: memory,
        })
    };
    *swapchain = Handle::new(Swapchain {
        images: (0..info.min_image_count)
            .map(image)
            .collect::<Outcome<_>>()?,
        window: info.surface.get().clone(),
        health: Mutex::new(Ok(())),
    });
    Ok(())
}

/// The application may close its connection next, so no presentation may be left waiting.
pub fn destroy(device: vk::Device, swapchain: vk::SwapchainKHR, _: Allocator) {
    if let Some(own) = swapchain.try_get() {
        _ = sync::wait(sync::status(device), u64::MAX, || {
            own.images
                .iter()
                .all(|image| image.state.get() != PRESENTING)
        });
        swapchain.release();
    }
}

pub fn images(
    _: vk::Device,
    swapchain: vk::SwapchainKHR,
    count: &mut u32,
    first: *mut vk::Image,
) -> Outcome {
    abi::enumerate_with(count, first, &swapchain.get().images, |place, image| {
        *place = image.handle
    })
}

pub fn acquire(
    device: vk::Device,
    swapchain: vk::SwapchainKHR,
    timeout: u64,
    _: vk::Semaphore,
    fence: vk::Fence,
    index: &mut u32,
) -> Outcome {
    let swapchain = swapchain.get();
    let health = *swapchain.health.lock();
    if health == Err(vk::Result::ERROR_SURFACE_LOST_KHR) {
        return health;
    }
    let free = || {
        swapchain
            .images
            .iter()
            .position(|image| image.state.get() == 0)
    };
    match sync::wait(sync::status(device), timeout, || free().is_some()) {
        Err(vk::Result::TIMEOUT) if timeout == 0 => return Err(vk::Result::NOT_READY),
        waited => waited?,
    }
    *index = free().ok_or(vk::Result::NOT_READY)? as u32;
    swapchain.images[*index as usize].state.set(ACQUIRED);
    fence.try_get().inspect(|own| own.set(1));
    health
}

pub fn acquire2(
    device: vk::Device,
    info: &vk::AcquireNextImageInfoKHR,
    index: &mut u32,
) -> Outcome {
    acquire(
        device,
        info.swapchain,
        info.timeout,
        info.semaphore,
        info.fence,
        index,
    )
}

pub fn present(queue: vk::Queue, info: &vk::PresentInfoKHR) -> Outcome {
    let (count, mut outcome) = (info.swapchain_count, Ok(()));
    let mut results = abi::list_mut(info.p_results, count).iter_mut();
    for (swapchain, &index) in abi::list(info.p_swapchains, count)
        .iter()
        .zip(abi::list(info.p_image_indices, count))
    {
        let own: Arc<Swapchain> = swapchain.share();
        own.images[index as usize].state.set(PRESENTING);
        let health = *own.health.lock();
        let pushed = queue.get().push(move |_, _| {
            own.show(index);
            Ok(())
        });
        if let Some(result) = results.next() {
            *result = pushed.and(health).err().unwrap_or(vk::Result::SUCCESS);
        }
        outcome = outcome.and(pushed).and(health);
    }
    outcome
}
