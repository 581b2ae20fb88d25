//! Ctrl-C as a cancellation, so that a long render removes its unfinished files.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, LazyLock};

use anyhow::Result;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

/// The status of a process that a shell saw interrupted.
pub const STATUS: u8 = 130;

/// A flag that the first signal sets. A second ends the process at once.
pub fn flag() -> Result<&'static AtomicBool> {
    static IS_SET: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);
    for signal in [SIGINT, SIGTERM] {
        flag::register_conditional_shutdown(signal, STATUS.into(), Arc::clone(&IS_SET))?;
        flag::register(signal, Arc::clone(&IS_SET))?;
    }
    Ok(&IS_SET)
}
