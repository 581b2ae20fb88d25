//! Output files, which appear whole or not at all, even after a signal.

use std::io::Write;
use std::path::Path;

use anyhow::Result;
use shadelane::media::{self, Staged};

use crate::interrupt;

pub fn write(path: &Path, contents: &[u8]) -> Result<()> {
    write_all([|| media::stage(path, |out| Ok(out.write_all(contents)?))])
}

/// Writes every file, and only then lets any take its place.
pub fn write_all(
    files: impl IntoIterator<Item = impl FnOnce() -> media::Result<Staged>>,
) -> Result<()> {
    // From here on, a signal must let the temporary files be removed.
    interrupt::flag()?;
    let staged: Vec<_> = files
        .into_iter()
        .map(|stage| stage())
        .collect::<Result<_, _>>()?;
    interrupt::check()?;
    Ok(staged.into_iter().try_for_each(Staged::commit)?)
}
