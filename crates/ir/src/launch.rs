//! The contract between the runtime and the CPU back ends.
//!
//! A back end runs a *kernel*: a module of the compute stage whose entry point takes only
//! `GlobalId`, `LocalId` and `GroupId`, gives no results, and calls nothing but functions. The
//! runtime rewrites every stage into that shape, so a pixel is the invocation at its coordinates,
//! and its colour is a store.
//!
//! A kernel with a derivative or a `discard` runs in quads, at even x and y. The invocations that
//! fill up a quad outside the job are helpers, which store nothing. Such a kernel has a local
//! size of 1, and no barrier or shared memory.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::time::Instant;

use crate::AtomicOp;

/// The most words that a bound memory may have. A longer one is cut to this.
pub const MAX_WORDS: usize = i32::MAX as usize;

/// A compiled kernel. Any number of threads may run it at once.
pub trait Kernel: Send + Sync {
    /// Runs each invocation of `job` once.
    ///
    /// `bindings` is indexed by memory id. Only the entries of bound memories are read. Words that
    /// it writes through one memory, it must not reach through another: the results would depend
    /// on the back end.
    ///
    /// # Panics
    ///
    /// If a bound memory has no entry, a writable buffer's is read-only, or a uniform memory's is
    /// too short.
    fn run(&self, job: &Job, bindings: &[Words<'_>], watch: &Watch<'_>) -> Result<(), Stopped>;

    /// Like [`run`](Kernel::run), but may also spend a little time and memory on getting faster.
    fn run_and_tune(
        &self,
        job: &Job,
        bindings: &[Words<'_>],
        watch: &Watch<'_>,
    ) -> Result<(), Stopped> {
        self.run(job, bindings, watch)
    }

    /// The width and height, in invocations, whose multiples leave no lane idle.
    fn grain(&self) -> [u32; 2];
}

/// A box of global invocation ids, each below 2^31. It must hold whole work groups.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Job {
    pub x: Range<u32>,
    pub y: Range<u32>,
    pub z: Range<u32>,
}

impl Job {
    /// A box that is one invocation deep.
    pub fn over(x: Range<u32>, y: Range<u32>) -> Self {
        Self { x, y, z: 0..1 }
    }
}

/// The words behind a bound memory.
#[derive(Clone, Copy, Debug)]
pub enum Words<'a> {
    ReadOnly(&'a [u32]),
    /// Atomic, because the threads that share it may race.
    Writable(&'a [AtomicU32]),
}

impl Default for Words<'_> {
    fn default() -> Self {
        Words::ReadOnly(&[])
    }
}

impl Words<'_> {
    #[inline]
    pub fn len(&self) -> usize {
        match self {
            Words::ReadOnly(words) => words.len().min(MAX_WORDS),
            Words::Writable(words) => words.len().min(MAX_WORDS),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The word at `index`, or 0 if there is none.
    #[inline]
    pub fn load(&self, index: u32) -> u32 {
        match self {
            _ if index as usize >= self.len() => 0,
            Words::ReadOnly(words) => words[index as usize],
            Words::Writable(words) => words[index as usize].load(Ordering::Relaxed),
        }
    }

    /// Sets the word at `index`, if there is one.
    #[inline]
    pub fn store(&self, index: u32, value: u32) {
        if let Some(word) = self.writable(index) {
            word.store(value, Ordering::Relaxed);
        }
    }

    /// Updates the word at `index` and gives its old value, or 0 if there is none.
    #[inline]
    pub fn atomic(&self, op: AtomicOp, index: u32, value: u32, expected: u32) -> u32 {
        let Some(word) = self.writable(index) else {
            return 0;
        };
        if op == AtomicOp::Add {
            return word.fetch_add(value, Ordering::SeqCst);
        }
        // Most minima and maxima change nothing, and then need no lock.
        let update = |old| Some(op.apply(old, value, expected)).filter(|&new| new != old);
        let (Ok(old) | Err(old)) = word.fetch_update(Ordering::SeqCst, Ordering::SeqCst, update);
        old
    }

    #[inline]
    fn writable(&self, index: u32) -> Option<&AtomicU32> {
        match self {
            Words::Writable(words) if (index as usize) < self.len() => Some(&words[index as usize]),
            _ => None,
        }
    }
}

/// What may end a run early. Kernels check it every millisecond or so.
#[derive(Clone, Copy, Debug, Default)]
pub struct Watch<'a> {
    pub deadline: Option<Instant>,
    pub cancelled: Option<&'a AtomicBool>,
}

impl Watch<'_> {
    pub fn check(&self) -> Result<(), Stopped> {
        if self
            .cancelled
            .is_some_and(|flag| flag.load(Ordering::Relaxed))
        {
            Err(Stopped::Cancelled)
        } else if self.deadline.is_some_and(|end| now() >= Some(end)) {
            Err(Stopped::TimedOut)
        } else {
            Ok(())
        }
    }
}

/// The time, if there is a clock. Bare WebAssembly has none, and so no time limits.
pub fn now() -> Option<Instant> {
    cfg!(not(all(target_family = "wasm", target_os = "unknown"))).then(Instant::now)
}

/// Why a run ended early.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stopped {
    TimedOut,
    Cancelled,
}
