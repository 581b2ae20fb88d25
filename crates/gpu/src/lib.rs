//! What the R700 and Bifrost back ends share.
//!
//! GPU targets follow GLSL's own rules rather than the CPU back ends' promise of the same bits
//! everywhere. Each has a compiler, which gives a [`report::Report`], and a simulator, which turns
//! a [`Workload`] into [`Results`].

mod algebra;
pub mod baseline;
mod effect;
pub mod report;
mod slots;
#[cfg(feature = "testing")]
pub mod testing;
mod texture;
mod workload;

pub use algebra::relax;
pub use effect::effect_as_fragment;
pub use slots::{Slot, slots};
pub use texture::{CubeCoordinates, Filter, Texture, Wrap, cube_coordinates};
pub use workload::{Port, Results, UniformValue, Workload};
