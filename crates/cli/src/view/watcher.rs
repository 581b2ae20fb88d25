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
    pub fn watch(&mut self, path: &Path) {
        self.0.entry(path.to_owned()).or_insert_with(|| stamp(path));
    }

    pub fn has_changed(&self) -> bool {
        self.0.iter().any(|(path, seen)| stamp(path) != *seen)
    }
}
