//! Shader files, with their text and their includes.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use crate::{Included, MAX_SOURCE_BYTES};

/// Reads a file of at most [`MAX_SOURCE_BYTES`]. The error names it.
pub fn read_text(path: &Path) -> io::Result<String> {
    read_text_within(path, MAX_SOURCE_BYTES)
}

/// As [`read_text`], with another limit.
pub fn read_text_within(path: &Path, most_bytes: usize) -> io::Result<String> {
    let (name, bytes) = (path.display(), read_within(path, most_bytes)?);
    if let [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] | [1..=127, 0, _, 0, ..] | [0, 1..=127, 0, ..] =
        bytes[..]
    {
        let message = format!("{name} is in UTF-16; save it as UTF-8");
        return Err(io::Error::new(io::ErrorKind::InvalidData, message));
    }
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// As [`read_text`], for a SPIR-V module.
pub fn read_binary(path: &Path) -> io::Result<Vec<u8>> {
    read_within(path, MAX_SOURCE_BYTES)
}

fn read_within(path: &Path, most_bytes: usize) -> io::Result<Vec<u8>> {
    let (name, limit) = (path.display(), most_bytes as u64);
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(limit + 1).read_to_end(&mut bytes))
        .map_err(|error| io::Error::new(error.kind(), format!("cannot read {name}: {error}")))?;
    if bytes.len() > most_bytes {
        let message = format!("{name} is past the limit of {} MiB", limit >> 20);
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, message));
    }
    Ok(bytes)
}

/// Whether a file's name ends in this extension, in any case.
pub fn has_extension(path: &Path, wanted: &str) -> bool {
    (path.extension()).is_some_and(|own| own.eq_ignore_ascii_case(wanted))
}

/// The folder that holds a file; `.` for a bare name.
pub fn folder_of(file: &Path) -> &Path {
    let parent = file.parent();
    let parent = parent.filter(|parent| !parent.as_os_str().is_empty());
    parent.unwrap_or(Path::new("."))
}

/// The folders that `#include` may read.
#[derive(Clone, Copy, Debug)]
pub struct Includes<'a> {
    /// The shader's file, whose folder is one of them.
    pub shader: Option<&'a Path>,
    /// The others, in the order that they are searched.
    pub folders: &'a [PathBuf],
}

impl Includes<'_> {
    /// An [`Include`](crate::Include) that looks beside the includer and then in each of `folders`,
    /// and never leaves the allowed ones.
    pub fn find(&self, wanted: &str, includer: &str) -> Result<Included, String> {
        let given = || self.folders.iter().map(PathBuf::as_path);
        let places = [folder_of(Path::new(includer))].into_iter().chain(given());
        let mut found = places.filter_map(|folder| folder.join(wanted).canonicalize().ok());
        let allowed = self.shader.map(folder_of).into_iter().chain(given());
        let allowed: Vec<_> = allowed.filter_map(|f| f.canonicalize().ok()).collect();
        let path = found.find(|path| allowed.iter().any(|folder| path.starts_with(folder)));
        let path = path.ok_or_else(|| {
            format!("`{wanted}` is not in the shader's folder, nor in an include folder")
        })?;
        Ok(Included {
            text: read_text(&path).map_err(|error| error.to_string())?,
            name: path.to_string_lossy().into_owned(),
        })
    }
}
