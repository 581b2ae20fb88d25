//! Pictures, animations, snapshots and arrays, in memory and in files.
//!
//! The command line and the Python package both do their work through this, so a file that one writes
//! means the same to the other. It prints nothing: a [`Scene`] tells its caller of [`Event`]s.

#![warn(missing_docs)]

mod array;
mod drawing;
mod error;
mod memory;
mod output;
mod picture;
mod snapshot;

pub use array::{Array, Number, Padding};
pub use drawing::{Destination, Event, Pixels, Scene, Subject};
pub use error::{Error, Result};
pub use memory::Memory;
pub use output::{Identity, Staged, Writer, abandon_unfinished, stage, write};
pub use picture::{Background, FileType, Picture};
pub use snapshot::{Comparison, Snapshot, Verdict};

/// In lower case.
fn extension(path: &std::path::Path) -> String {
    let extension = path.extension().unwrap_or_default();
    extension.to_string_lossy().to_ascii_lowercase()
}
