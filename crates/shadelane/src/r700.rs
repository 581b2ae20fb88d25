//! Reads, lists, checks and optimises AMD R700 bytecode. [`gpu`](crate::gpu) compiles to it.

pub use shadelane_r700::isa::Program;
pub use shadelane_r700::{
    Agreement, Error, Header, Optimized, Options, Place, Shader, Stats, optimize, read, verify,
};
