//! Notices when any of some files is saved. It looks when it is asked, and so also sees an editor
//! replace a file.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// When a file was written, and its length. `None` while it is missing.
type Stamp = Option<(SystemTime, u64)>;

#[derive(Default)]
pub struct Watcher(BTreeMap<PathBuf, Stamp>);

fn stamp(path: &Path) -> Stamp {
    let metadata = fs::metadata(path).ok()?;
    Some((metadata.modified().ok()?, metadata.len()))
}

impl Watcher {
    /// The same files as they are now.
    pub fn renewed(&self) -> Self {
        Self(
            self.0
                .keys()
                .map(|path| (path.clone(), stamp(path)))
                .collect(),
        )
    }

    /// Adds a file that has just been read. It is compared with how `before` found it, so that a
    /// save between the reading and this call is not missed.
    pub fn watch(&mut self, path: &Path, before: &Self) {
        let seen = before.0.get(path).copied().unwrap_or_else(|| stamp(path));
        self.0.insert(path.to_owned(), seen);
    }

    pub fn has_changed(&self) -> bool {
        self.0.iter().any(|(path, seen)| stamp(path) != *seen)
    }
}
