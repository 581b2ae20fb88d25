//! The ways to run an instance.

mod batch;
mod dispatch;
mod raster;
mod render;
mod triangles;

use std::sync::atomic::AtomicBool;
use std::time::Duration;

pub use batch::{Batch, Outputs};

use crate::Backend;

/// Where a shader runs, and what may stop it.
#[derive(Clone, Copy, Debug)]
pub struct RunOptions<'a> {
    /// What runs the shader.
    pub backend: Backend,
    /// The most threads to use, counting the caller's; 0 for as many as the current rayon pool has.
    pub threads: usize,
    /// A run that takes longer ends in an error. The default is a minute.
    pub time_limit: Duration,
    /// Setting this flag, from any thread, ends the run in an error.
    pub cancelled: Option<&'a AtomicBool>,
}

impl Default for RunOptions<'_> {
    fn default() -> Self {
        Self {
            backend: Backend::Auto,
            threads: 0,
            time_limit: Duration::from_secs(60),
            cancelled: None,
        }
    }
}
