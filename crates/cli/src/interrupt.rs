//! Ctrl-C as a cancellation, so that a command removes its unfinished files.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;
use std::{fs, process, thread};

use anyhow::Result;
use shadelane::Error;
use signal_hook::consts::{SIGINT, SIGTERM};

/// The status of a process that a shell saw interrupted.
pub const STATUS: u8 = 130;
/// How long a command has to stop by itself.
const GRACE: Duration = Duration::from_millis(400);

static IS_SET: OnceLock<Arc<AtomicBool>> = OnceLock::new();
static UNFINISHED: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// A flag that any signal from now on sets. A second is no more than the first, since `timeout`
/// sends each twice.
pub fn flag() -> Result<&'static AtomicBool> {
    let mut is_new = false;
    let is_set = IS_SET.get_or_init(|| {
        is_new = true;
        Arc::default()
    });
    if is_new {
        for signal in [SIGINT, SIGTERM] {
            signal_hook::flag::register(signal, Arc::clone(is_set))?;
        }
        thread::Builder::new().spawn(end_if_stuck)?;
    }
    Ok(is_set)
}

/// Has a temporary file removed if the process must be ended before its owner can remove it.
pub fn remove_if_stuck(path: &Path) {
    let mut paths = unfinished();
    paths.retain(|earlier| earlier.exists());
    paths.push(path.to_owned());
}

fn unfinished() -> MutexGuard<'static, Vec<PathBuf>> {
    UNFINISHED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A compile, an encoder or a full pipe does not look at the flag.
fn end_if_stuck() {
    while check().is_ok() {
        thread::sleep(GRACE);
    }
    thread::sleep(GRACE);
    let paths = unfinished();
    for path in paths.iter() {
        _ = fs::remove_file(path);
    }
    process::exit(STATUS.into());
}

/// Fails if a signal has set the flag.
pub fn check() -> Result<(), Error> {
    match IS_SET
        .get()
        .is_some_and(|flag| flag.load(Ordering::Relaxed))
    {
        true => Err(Error::Cancelled),
        false => Ok(()),
    }
}
