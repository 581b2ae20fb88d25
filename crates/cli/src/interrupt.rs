//! Ctrl-C as a cancellation, so that a command removes its unfinished files.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use anyhow::Result;
use shadelane::Error;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

/// The status of a process that a shell saw interrupted.
pub const STATUS: u8 = 130;

static IS_SET: OnceLock<Arc<AtomicBool>> = OnceLock::new();

/// A flag that the first signal from now on sets. A second ends the process at once.
pub fn flag() -> Result<&'static AtomicBool> {
    let mut is_new = false;
    let is_set = IS_SET.get_or_init(|| {
        is_new = true;
        Arc::default()
    });
    for signal in [SIGINT, SIGTERM].into_iter().filter(|_| is_new) {
        flag::register_conditional_shutdown(signal, STATUS.into(), Arc::clone(is_set))?;
        flag::register(signal, Arc::clone(is_set))?;
    }
    Ok(is_set)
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
