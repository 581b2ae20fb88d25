//! The files that commands read and write, other than shaders.

pub mod buffer;
pub mod bytecode;
mod jpeg;
pub mod npy;
pub mod output;
pub mod picture;
pub mod png;

use std::path::Path;

pub fn extension(path: &Path) -> String {
    let extension = path.extension().unwrap_or_default();
    extension.to_string_lossy().to_ascii_lowercase()
}
