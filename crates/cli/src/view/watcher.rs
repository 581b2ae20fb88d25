//! Notices when any of some files is saved. It polls, and so also sees an editor replace a file.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};
use std::{fs, thread};

const PERIOD: Duration = Duration::from_millis(30);

/// When a file was written, and its length. `None` while it is missing.
type Stamp = Option<(SystemTime, u64)>;

#[derive(Default)]
pub struct Watcher {
    files: Mutex<Vec<(PathBuf, Stamp)>>,
    /// It also cancels runs, so a save gets the view out of a shader that never ends.
    pub has_changed: AtomicBool,
}

fn stamp(path: &Path) -> Stamp {
    let metadata = fs::metadata(path).ok()?;
    Some((metadata.modified().ok()?, metadata.len()))
}

impl Watcher {
    pub fn start() -> Arc<Self> {
        let watcher = Arc::new(Self::default());
        let shared = Arc::clone(&watcher);
        thread::spawn(move || {
            loop {
                thread::sleep(PERIOD);
                let files = shared.files();
                if files.iter().any(|(path, seen)| stamp(path) != *seen) {
                    shared.has_changed.store(true, Ordering::Relaxed);
                }
            }
        });
        watcher
    }

    pub fn watch(&self, path: &Path) {
        self.files().push((path.to_owned(), stamp(path)));
    }

    /// Whether any file has changed. If so, none is watched any longer.
    pub fn take_change(&self) -> bool {
        let mut files = self.files();
        let has_changed = self.has_changed.swap(false, Ordering::Relaxed);
        if has_changed {
            files.clear();
        }
        has_changed
    }

    fn files(&self) -> MutexGuard<'_, Vec<(PathBuf, Stamp)>> {
        self.files.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
