//! Drives the driver through the system's loader, for what wgpu does not reach.
//!
//! `.ci/vulkan` runs these under `shadelane vulkan`, with glslang on the path. It adds the validation
//! layer, but for the tests named `alone_`, which break its rules or need the process to themselves.

#![cfg(target_os = "linux")]
#![expect(
    unsafe_code,
    clippy::undocumented_unsafe_blocks,
    reason = "every Vulkan command is unsafe, and the validation layer checks them"
)]

mod device;
mod drawing;
mod gpu;
mod transfer;
