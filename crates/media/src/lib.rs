//! Pictures, animations, snapshots and arrays, in memory and in files.
//!
//! The command line and the Python package both do their work through this, so a file that one writes
//! means the same to the other. It prints nothing: a [`Scene`] tells its caller of [`Event`]s.

#![warn(missing_docs)]

mod array;
mod drawing;
mod error;
mod ffmpeg;
mod footage;
mod memory;
mod numbering;
mod output;
mod picture;
mod snapshot;
mod yuv;

pub use array::{Array, Number, Padding};
pub use drawing::{
    Destination, Event, Exposure, Pixels, Playback, Sample, Scene, Schedule, Subject,
};
pub use error::{Error, Result};
pub use footage::{Feed, Footage};
pub use memory::Memory;
pub use output::{Identity, Staged, Writer, abandon_unfinished, stage, write};
pub use picture::{Background, FileType, Fit, Picture};
pub use snapshot::{Comparison, Difference, Failure, Snapshot, Verdict};

/// Whether a path is `-`, which stands for standard input or output.
pub fn is_standard_stream(path: &std::path::Path) -> bool {
    path.as_os_str() == "-"
}

/// In lower case.
fn extension(path: &std::path::Path) -> String {
    let extension = path.extension().unwrap_or_default();
    extension.to_string_lossy().to_ascii_lowercase()
}
