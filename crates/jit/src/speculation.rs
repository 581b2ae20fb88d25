//! Decides which jobs try a kernel's speculative code.
//!
//! AVX2's `min`, `max` and conversions to integers are wrong only for operands that also raise the
//! CPU's sticky flag for invalid operations, such as a NaN. So a kernel that can be run twice gets
//! a second form, in which each is the bare instruction. If a job raises the flag, the exact form
//! runs it again. A shader that makes NaNs mostly makes them all over, so each failure keeps more
//! of the next jobs from trying.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

/// The most jobs between two tries.
const MAX_PAUSE: u32 = 255;

/// Threads may race on it, since it only decides speed.
#[derive(Default)]
pub(crate) struct Backoff {
    jobs_left: AtomicU32,
    pause: AtomicU32,
}

impl Backoff {
    pub(crate) fn allows_try(&self) -> bool {
        let count_down = |left: u32| left.checked_sub(1);
        (self.jobs_left.fetch_update(Relaxed, Relaxed, count_down)).is_err()
    }

    pub(crate) fn record(&self, has_failed: bool) {
        let pause = self.pause.load(Relaxed);
        if has_failed {
            self.jobs_left.store(pause, Relaxed);
            self.pause.store((2 * pause + 1).min(MAX_PAUSE), Relaxed);
        } else if pause > 0 {
            self.pause.store(pause / 2, Relaxed);
        }
    }
}
