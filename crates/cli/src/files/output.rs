//! Output files, which appear whole or not at all.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use shadelane::files::folder_of;
use tempfile::TempPath;

use crate::interrupt;

pub type Writer = BufWriter<File>;

/// A file that is written, but has not yet replaced the one at its path.
#[must_use]
pub struct Staged {
    path: PathBuf,
    /// `None` for a pipe or device, which is written directly.
    temporary: Option<TempPath>,
}

pub fn write(path: &Path, fill: impl FnOnce(&mut Writer) -> Result<()>) -> Result<()> {
    stage(path, fill)?.commit()
}

pub fn stage(path: &Path, fill: impl FnOnce(&mut Writer) -> Result<()>) -> Result<Staged> {
    let staged = || {
        let (file, staged) = create(path)?;
        let mut writer = BufWriter::new(file);
        fill(&mut writer)?;
        writer.flush()?;
        interrupt::check()?;
        anyhow::Ok(staged)
    };
    staged().with_context(|| format!("cannot write {}", path.display()))
}

fn create(path: &Path) -> Result<(File, Staged)> {
    let existing = fs::metadata(path).ok();
    if existing.as_ref().is_some_and(|old| !old.is_file()) {
        let (path, temporary) = (path.to_owned(), None);
        return Ok((File::create(&path)?, Staged { path, temporary }));
    }
    // From here on, Ctrl-C must let the temporary file be removed.
    interrupt::flag()?;
    // A link stays a link, and the file behind it is replaced.
    let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let (file, temporary) = tempfile::Builder::new()
        .prefix(".shadelane-")
        .make_in(folder_of(&path), |path| File::create_new(path))?
        .into_parts();
    interrupt::remove_if_stuck(&temporary);
    if let Some(old) = existing {
        file.set_permissions(old.permissions())?;
    }
    let temporary = Some(temporary);
    Ok((file, Staged { path, temporary }))
}

impl Staged {
    /// Where another program should write its contents.
    pub fn written_at(&self) -> &Path {
        self.temporary.as_deref().unwrap_or(&self.path)
    }

    pub fn commit(self) -> Result<()> {
        let moved = self
            .temporary
            .map_or(Ok(()), |file| file.persist(&self.path));
        moved.with_context(|| format!("cannot write {}", self.path.display()))
    }
}
