//! Decodes, validates and simulates Mali Bifrost binaries. [`gpu`](crate::gpu) compiles to them.

pub use shadelane_bifrost::binary::Program;
pub use shadelane_bifrost::{Binary, Error, Interface, Place, Run, Stats, simulate, validate};
pub use shadelane_gpu::{Filter, Image, Port, Results, Texture, UniformValue, Workload, Wrap};
pub use shadelane_ir::launch::Watch;
