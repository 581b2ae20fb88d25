//! Handles. Each is the address in an `Arc`, so what a command still needs outlives its handle.

use std::ffi::c_void;
use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use ash::vk;

use super::Allocator;
use crate::{
    commands, descriptor, device, image, memory, physical, pipeline, query, queue, render_pass,
    sync, window,
};

/// What the loader expects in the first word of a new dispatchable object.
const LOADER_MAGIC: usize = 0x01CD_C0DE;

/// An object whose first word belongs to the loader.
#[repr(C)]
pub struct Dispatchable<T> {
    loader: AtomicUsize,
    object: T,
}

impl<T> From<T> for Dispatchable<T> {
    fn from(object: T) -> Self {
        Self {
            loader: AtomicUsize::new(LOADER_MAGIC),
            object,
        }
    }
}

impl<T> Deref for Dispatchable<T> {
    type Target = T;
    fn deref(&self) -> &T {
        &self.object
    }
}

pub trait Handle: vk::Handle + Copy {
    type Object: Send + Sync + 'static;

    fn new(object: Self::Object) -> Self {
        Self::from_raw(Arc::into_raw(Arc::new(object)).expose_provenance() as u64)
    }

    /// `None` for the null handle.
    fn try_get<'a>(self) -> Option<&'a Self::Object> {
        super::optional(address(self))
    }

    fn get<'a>(self) -> &'a Self::Object {
        self.try_get().expect("the handle is not null")
    }

    fn try_share(self) -> Option<Arc<Self::Object>> {
        // SAFETY: a valid handle came from `new`, and keeps its own count.
        (!self.is_null())
            .then(|| Arc::clone(&ManuallyDrop::new(unsafe { Arc::from_raw(address(self)) })))
    }

    fn share(self) -> Arc<Self::Object> {
        self.try_share().expect("the handle is not null")
    }

    fn release(self) {
        if !self.is_null() {
            // SAFETY: a valid handle came from `new`, and is destroyed once.
            drop(unsafe { Arc::from_raw(address(self)) });
        }
    }
}

fn address<H: Handle>(handle: H) -> *const H::Object {
    std::ptr::with_exposed_provenance(handle.as_raw() as usize)
}

/// Any `vkDestroy` command of an object that holds only what Rust frees.
pub fn destroy<H: Handle>(_owner: *const c_void, handle: H, _: Allocator) {
    handle.release();
}

macro_rules! objects {
    ($($handle:ident: $object:ty,)*) => {$(
        impl Handle for vk::$handle {
            type Object = $object;
        }
    )*};
}

objects! {
    Instance: Dispatchable<device::Instance>,
    PhysicalDevice: Dispatchable<physical::PhysicalDevice>,
    Device: Dispatchable<device::Device>,
    Queue: Dispatchable<queue::Queue>,
    CommandBuffer: Dispatchable<commands::CommandBuffer>,
    CommandPool: device::Pool<vk::CommandBuffer>,
    DeviceMemory: memory::Memory,
    Buffer: memory::Buffer,
    BufferView: Arc<shadelane::raster::BoundTexture<'static>>,
    Image: image::Image,
    ImageView: image::View,
    Sampler: shadelane::raster::SamplerState,
    DescriptorSetLayout: descriptor::SetLayout,
    DescriptorPool: device::Pool<vk::DescriptorSet>,
    DescriptorSet: descriptor::Set,
    DescriptorUpdateTemplate: Vec<vk::DescriptorUpdateTemplateEntry>,
    ShaderModule: Vec<u32>,
    PipelineCache: (),
    PipelineLayout: Vec<[u32; 3]>,
    Pipeline: pipeline::Pipeline,
    RenderPass: render_pass::RenderPass,
    Framebuffer: render_pass::Framebuffer,
    QueryPool: query::QueryPool,
    Fence: sync::Counter,
    Event: sync::Counter,
    Semaphore: Option<sync::Counter>,
    SurfaceKHR: Option<Arc<window::Window>>,
    SwapchainKHR: window::Swapchain,
}
