//! The raster pipeline: a flat list of stages over slots, run on many lanes at once.
//!
//! [`compile`] makes a [kernel](shadelane_ir::launch) into stages that need no executable memory.
//! [`listing`] writes and reads stages in the notation of Skia's `.skrp` files.

mod engine;
pub mod listing;
mod slots;

pub use engine::{Program, Simd, compile};
pub use shadelane_lanes::Error;
