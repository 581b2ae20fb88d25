//! The limits on a run: its threads, its time, and the flag that cancels it.

use std::sync::atomic::AtomicBool;
use std::time::Duration;

use shadelane_ir::launch::{Stopped, Watch, now};

use crate::Error;

/// The limits on one call of the library, which may launch several kernels.
pub(crate) struct Budget<'a> {
    pub watch: Watch<'a>,
    time_limit: Duration,
    pub threads: usize,
    /// Whether the work stays on the calling thread and allocates nothing, whatever it costs.
    pub is_small: bool,
}

impl<'a> Budget<'a> {
    pub fn starting_now(
        time_limit: Duration,
        cancelled: Option<&'a AtomicBool>,
        threads: usize,
    ) -> Self {
        Self {
            watch: Watch {
                deadline: now().and_then(|now| now.checked_add(time_limit)),
                cancelled,
            },
            time_limit,
            threads,
            is_small: false,
        }
    }

    pub fn check(&self) -> Result<(), Error> {
        self.watch.check().map_err(|why| self.error(why))
    }

    pub fn error(&self, why: Stopped) -> Error {
        match why {
            Stopped::Cancelled => Error::Cancelled,
            Stopped::TimedOut => Error::TimedOut(self.time_limit),
        }
    }

    pub fn on_calling_thread(self) -> Self {
        Self {
            is_small: true,
            ..self
        }
    }
}
