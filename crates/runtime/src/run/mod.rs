//! The ways to run an instance.

mod batch;
mod dispatch;
mod render;
mod triangles;

pub use batch::{Batch, Outputs};
