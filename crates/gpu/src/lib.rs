//! What the R700 and Bifrost back ends share.
//!
//! GPU targets follow GLSL's own rules rather than the CPU back ends' promise of the same bits
//! everywhere. Each has a compiler, which gives a [`report::Report`], and a simulator, which turns
//! a [`Workload`] into [`Results`].

mod algebra;
pub mod baseline;
mod defaults;
mod depth;
mod divide;
mod effect;
mod loops;
mod paths;
mod random;
pub mod report;
mod slots;
#[cfg(feature = "testing")]
pub mod testing;
mod texture;
mod workload;

pub use algebra::relax;
pub use defaults::Defaults;
pub use depth::{LateDepth, late_depth};
pub use divide::signed_division;
pub use effect::effect_as_fragment;
pub use loops::{LoopCount, Loops, Runs};
pub use paths::{Paths, Step};
pub use random::Random;
pub use slots::{Slot, check_locations, slots};
pub use texture::{CubeCoordinates, Filter, Texture, Wrap, cube_coordinates};
pub use workload::{Image, Port, Results, UniformValue, Workload};

/// The most values that may be live at the edges of a program's blocks, added over all blocks.
/// Register allocation takes time and memory in proportion to that sum.
pub const MAX_LIVE_VALUES: usize = 1 << 22;

/// The message for a program past [`MAX_LIVE_VALUES`].
pub fn too_many_live_values() -> String {
    format!(
        "too many values are live across too many branches: their product passes the limit of \
         {MAX_LIVE_VALUES}"
    )
}
