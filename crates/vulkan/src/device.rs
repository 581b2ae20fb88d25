//! Instances, devices, and the pools that own other objects.

use std::ffi::c_char;

use ash::vk;
use parking_lot::Mutex;
use rustc_hash::FxHashSet;

use crate::abi::{self, Allocator, Function, Handle, Outcome};
use crate::physical::{self, API_VERSION, PhysicalDevice};
use crate::queue::Queue;

pub struct Instance {
    physical_device: vk::PhysicalDevice,
}

pub struct Device {
    pub queue: vk::Queue,
}

pub fn version(version: &mut u32) -> Outcome {
    *version = API_VERSION;
    Ok(())
}

pub fn create_instance(
    info: &vk::InstanceCreateInfo,
    _: Allocator,
    instance: &mut vk::Instance,
) -> Outcome {
    let physical_device = Handle::new(PhysicalDevice::new(info).into());
    *instance = Handle::new(Instance { physical_device }.into());
    Ok(())
}

pub fn destroy_instance(instance: vk::Instance, _: Allocator) {
    if let Some(own) = instance.try_get() {
        own.physical_device.release();
        instance.release();
    }
}

pub fn physical_devices(
    instance: vk::Instance,
    count: &mut u32,
    first: *mut vk::PhysicalDevice,
) -> Outcome {
    abi::enumerate(count, first, &[instance.get().physical_device])
}

pub fn physical_device_groups(
    instance: vk::Instance,
    count: &mut u32,
    first: *mut vk::PhysicalDeviceGroupProperties,
) -> Outcome {
    abi::enumerate_with(
        count,
        first,
        &[instance.get().physical_device],
        |group, &device| {
            (group.physical_device_count, group.physical_devices[0]) = (1, device);
            group.subset_allocation = vk::FALSE;
        },
    )
}

pub fn create(
    _: vk::PhysicalDevice,
    info: &vk::DeviceCreateInfo,
    _: Allocator,
    device: &mut vk::Device,
) -> Outcome {
    let names = abi::list(
        info.pp_enabled_extension_names,
        info.enabled_extension_count,
    );
    if !names
        .iter()
        .all(|&name| physical::has_extension(&abi::text(name)))
    {
        return Err(vk::Result::ERROR_EXTENSION_NOT_PRESENT);
    } else if !physical::has_features(info) {
        return Err(vk::Result::ERROR_FEATURE_NOT_PRESENT);
    }
    let queue = Handle::new(Queue::start()?.into());
    *device = Handle::new(Device { queue }.into());
    Ok(())
}

pub fn destroy(device: vk::Device, _: Allocator) {
    if let Some(own) = device.try_get() {
        own.queue.release();
        device.release();
    }
}

pub fn entry_point(_: vk::Device, name: *const c_char) -> Function {
    crate::entry_points::find(&abi::text(name))
}

pub fn queue(device: vk::Device, _family: u32, _index: u32, queue: &mut vk::Queue) {
    *queue = device.get().queue;
}

pub fn queue2(device: vk::Device, _: &vk::DeviceQueueInfo2, queue: &mut vk::Queue) {
    *queue = device.get().queue;
}

/// Command buffers or descriptor sets, which go when it does. It never runs out.
pub struct Pool<H: Handle>(Mutex<FxHashSet<H>>);

impl<H: Handle + Eq + std::hash::Hash> Pool<H> {
    pub fn allocate(&self, object: H::Object) -> H {
        let handle = H::new(object);
        self.0.lock().insert(handle);
        handle
    }

    pub fn free(&self, handles: &[H]) {
        let mut own = self.0.lock();
        handles
            .iter()
            .filter(|handle| own.remove(handle))
            .for_each(|handle| handle.release());
    }

    pub fn for_each(&self, visit: impl Fn(H)) {
        self.0.lock().iter().copied().for_each(visit);
    }
}

impl<H: Handle> Pool<H> {
    pub fn free_all(&self) {
        self.0.lock().drain().for_each(H::release);
    }
}

impl<H: Handle> Default for Pool<H> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<H: Handle> Drop for Pool<H> {
    fn drop(&mut self) {
        self.free_all();
    }
}

/// Any `vkCreate` command whose object starts the same whatever is asked for.
pub fn create_default<H: Handle<Object: Default>>(
    _: vk::Device,
    _: &vk::BaseInStructure,
    _: Allocator,
    handle: &mut H,
) -> Outcome {
    *handle = H::new(Default::default());
    Ok(())
}
