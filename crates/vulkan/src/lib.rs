//! A Vulkan 1.2 driver for the system's loader, over Shadelane's runtime and rasteriser.
//!
//! `abi` turns the application's handles and pointers into Rust, and has all the `unsafe`. Every
//! other function is named in `entry_points`, and takes the arguments of the Vulkan command that it
//! is. Recording a command makes a closure, which the queue's thread calls.

#![cfg(all(target_os = "linux", target_pointer_width = "64"))]

mod abi;
mod commands;
mod compressed;
mod descriptor;
mod device;
mod entry_points;
mod fixed_function;
mod format;
mod image;
mod memory;
mod physical;
mod pipeline;
mod query;
mod queue;
mod render_pass;
mod report;
mod sampler;
mod settings;
mod sync;
mod window;
