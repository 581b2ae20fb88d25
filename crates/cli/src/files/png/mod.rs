//! PNG files on several cores. On one, they take several times as long as most shaders.

mod read;
mod write;

pub use read::Reader;
pub use write::{Animation, Stream, write};
