//! The names of numbered files.

use std::path::{Path, PathBuf, is_separator};

use crate::FileType;

/// A file name with a place for the frame's number.
pub struct Pattern {
    folder: PathBuf,
    before: String,
    digits: usize,
    after: String,
}

impl Pattern {
    /// Reads a picture's name with `%d`, `%04d` or `####` in it. A folder stands for `%04d.png`
    /// inside it. A mark that runs on into a word is no place, as in `take#2` and `100%done`.
    pub fn parse(path: &Path) -> Option<Self> {
        if is_folder(path) {
            return Self::parse(&path.join("%04d.png"));
        }
        FileType::of(path)
            .ok()
            .filter(|&own| own != FileType::Gif)?;
        let name = path.file_name()?.to_str()?;
        let runs_on = |after: &str| after.starts_with(char::is_alphanumeric);
        let printed = name.match_indices('%').find_map(|(at, _)| {
            let (width, after) = name[at + 1..].split_once('d')?;
            let digits = format!("0{width}").parse::<u8>().ok()?;
            let is_place = width.starts_with('0') || !runs_on(after);
            is_place.then_some((&name[..at], digits.into(), after))
        });
        let hashed = name.rmatch_indices('#').find_map(|(last, _)| {
            let (before, after) = (name[..last].trim_end_matches('#'), &name[last + 1..]);
            let digits = last + 1 - before.len();
            (digits > 1 || !runs_on(after)).then_some((before, digits, after))
        });
        let (before, digits, after) = printed.or(hashed)?;
        Some(Self {
            folder: path.parent()?.to_owned(),
            before: before.to_owned(),
            digits,
            after: after.to_owned(),
        })
    }

    pub fn path(&self, frame: u32) -> PathBuf {
        let (before, digits, after) = (&self.before, self.digits, &self.after);
        self.folder.join(format!("{before}{frame:0digits$}{after}"))
    }

    /// The frame whose file would have this path's name.
    pub fn frame_of(&self, path: &Path) -> Option<u32> {
        let name = path.file_name()?.to_str()?;
        let number = name.strip_prefix(&self.before)?.strip_suffix(&self.after)?;
        number.parse().ok()
    }

    pub fn folder(&self) -> &Path {
        if self.folder.as_os_str().is_empty() {
            Path::new(".")
        } else {
            &self.folder
        }
    }
}

/// Whether a path is a folder, or is spelled as one.
pub fn is_folder(path: &Path) -> bool {
    path.to_string_lossy().ends_with(is_separator) || path.is_dir()
}
