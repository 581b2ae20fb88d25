//! One module a command, each with its `Arguments` and its `run`.

pub mod bench;
pub mod check;
pub mod compile;
pub mod completions;
pub mod debug;
pub mod disasm;
pub mod opt;
pub mod peak;
pub mod port;
pub mod render;
pub mod run;
pub mod test;
pub mod trace;
pub mod view;
pub mod vulkan;
