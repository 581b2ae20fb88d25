//! The symbols that the loader looks for.

use std::ffi::c_char;

use ash::vk;

use super::Function;
use crate::entry_points;

/// At this version of its interface, the loader checks API versions itself.
const INTERFACE_VERSION: u32 = 5;

#[unsafe(no_mangle)]
extern "system" fn vk_icdNegotiateLoaderICDInterfaceVersion(version: &mut u32) -> vk::Result {
    *version = INTERFACE_VERSION.min(*version);
    vk::Result::SUCCESS
}

#[unsafe(no_mangle)]
extern "system" fn vk_icdGetInstanceProcAddr(_: vk::Instance, name: *const c_char) -> Function {
    entry_points::find(&super::text(name))
}

/// The loader knows each command of a physical device that there is here.
#[unsafe(no_mangle)]
extern "system" fn vk_icdGetPhysicalDeviceProcAddr(_: vk::Instance, _: *const c_char) -> Function {
    None
}
