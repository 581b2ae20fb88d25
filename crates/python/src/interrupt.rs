//! Lets Ctrl-C stop a run.
//!
//! Python's handler only notes a signal for the interpreter, which is not running. So for the length
//! of a run, another handler also sets the run's flag. A thread that polled would cost each call a
//! wake-up; this costs two system calls.

use std::sync::atomic::{AtomicBool, Ordering};

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// Runs `work` with a flag that Ctrl-C sets. Only the main thread may call it.
pub fn watching<T>(work: impl FnOnce(&AtomicBool) -> T) -> T {
    INTERRUPTED.store(false, Ordering::Relaxed);
    #[cfg(unix)]
    let _handler = unix::Handler::install();
    work(&INTERRUPTED)
}

#[cfg(unix)]
#[expect(unsafe_code, reason = "signal handlers are set through libc")]
mod unix {
    use std::{mem, ptr};

    use libc::{SIG_DFL, SIG_IGN, SIGINT, c_int, sigaction};

    use super::{INTERRUPTED, Ordering};

    /// Holds the action that it replaced, and puts it back when dropped.
    pub struct Handler(sigaction);

    extern "C" fn on_interrupt(signal: c_int) {
        INTERRUPTED.store(true, Ordering::Relaxed);
        // SAFETY: Python documents this function as async-signal-safe, and as needing no GIL.
        unsafe { pyo3::ffi::PyErr_SetInterruptEx(signal) };
    }

    impl Handler {
        /// `None` if the process ignores the signal or dies of it, which stays so.
        pub fn install() -> Option<Self> {
            // SAFETY: zeroes are a valid `sigaction`, both pointers are to live values, and the
            // handler does only what is async-signal-safe.
            let replaced = unsafe {
                let (mut new, mut old): (sigaction, sigaction) = (mem::zeroed(), mem::zeroed());
                new.sa_sigaction = on_interrupt as extern "C" fn(c_int) as usize;
                new.sa_flags = libc::SA_ONSTACK;
                (sigaction(SIGINT, &new, &mut old) == 0).then(|| Self(old))
            };
            replaced.filter(|old| ![SIG_DFL, SIG_IGN].contains(&old.0.sa_sigaction))
        }
    }

    impl Drop for Handler {
        fn drop(&mut self) {
            // SAFETY: this is the action that the system gave.
            unsafe { sigaction(SIGINT, &self.0, ptr::null_mut()) };
        }
    }
}
