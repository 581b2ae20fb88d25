//! Output files, which appear whole or not at all, even after a signal.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use shadelane::files::Output;

use crate::interrupt;

pub type Writer = BufWriter<File>;

/// A file that is written, but has not yet replaced the one at its path.
#[must_use]
pub struct Staged {
    path: PathBuf,
    output: Output,
}

pub fn write(path: &Path, fill: impl FnOnce(&mut Writer) -> Result<()>) -> Result<()> {
    stage(path, fill)?.commit()
}

pub fn stage(path: &Path, fill: impl FnOnce(&mut Writer) -> Result<()>) -> Result<Staged> {
    let staged = || {
        // From here on, a signal must let the temporary file be removed.
        interrupt::flag()?;
        let (file, output) = Output::create(path)?;
        if let Some(temporary) = output.temporary() {
            interrupt::remove_if_stuck(temporary);
        }
        let mut writer = BufWriter::new(file);
        fill(&mut writer)?;
        writer.flush()?;
        interrupt::check()?;
        let path = path.to_owned();
        anyhow::Ok(Staged { path, output })
    };
    staged().with_context(|| format!("cannot write {}", path.display()))
}

impl Staged {
    /// Where another program should write its contents.
    pub fn written_at(&self) -> &Path {
        self.output.temporary().unwrap_or(&self.path)
    }

    pub fn commit(self) -> Result<()> {
        let done = interrupt::unbroken(|| self.output.commit());
        done.with_context(|| format!("cannot write {}", self.path.display()))
    }
}
