//! Runs a compiled shader: binds its inputs, turns it into a kernel, and spreads the work over
//! threads.
//!
//! A [`Program`] is a module and the kernels made from it so far. An [`Instance`] is a program with
//! its inputs. Each way to run one describes itself as a launch: the *shapes* that decide what code
//! is needed (formats, samplers, linked effects) and the words that the code reads. Only a new list
//! of shapes compiles anything.
//!
//! Sampling, pixel formats and interpolation are all generated as IR, so every back end runs the
//! same definition of them.

#![warn(missing_docs)]

mod backend;
mod budget;
mod buffer;
mod color;
mod error;
mod format;
mod instance;
mod kernel;
mod layout;
mod options;
mod program;
pub mod raster;
mod run;
mod schedule;
mod target;
mod texel;
mod texture;
mod timeline;

pub use backend::Backend;
pub use buffer::Buffer;
pub use color::Color;
pub use error::Error;
pub use format::Format;
pub use instance::{Binding, Descriptors, Gaps, Instance, Paint, Slot};
pub use layout::{Alpha, Layout, MAX_SIDE, RowOrder};
pub use options::{Allowance, RunOptions};
pub use program::Program;
pub use run::{Batch, Outputs};
pub use target::{Rect, Target};
pub use texel::{Encoding, TexelFormat};
pub use texture::{
    BoundTexture, Compare, Filter, Sampler, SamplerState, Swizzle, Texture, ViewLayout, Wrap,
};
pub use timeline::{Moment, Timeline};
