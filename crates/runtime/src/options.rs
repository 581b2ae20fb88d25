//! Where a shader runs, and what may stop it.

use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use shadelane_ir::launch::now;

use crate::budget::Budget;
use crate::{Backend, Error};

/// Where a shader runs, and what may stop it.
#[derive(Clone, Copy, Debug)]
pub struct RunOptions<'a> {
    /// What runs the shader.
    pub backend: Backend,
    /// The most threads to use, counting the caller's; 0 for as many as the current rayon pool has.
    pub threads: usize,
    /// A run that takes longer, with any compiling that it needs, ends in an error. The default is a minute.
    pub time_limit: Duration,
    /// Setting this flag, from any thread, ends the run in an error.
    pub cancelled: Option<&'a AtomicBool>,
}

impl<'a> RunOptions<'a> {
    /// The limits of a call that starts now.
    pub(crate) fn budget(&self) -> Budget<'a> {
        Budget::starting_now(self.time_limit, self.cancelled, self.threads)
    }
}

impl Default for RunOptions<'_> {
    fn default() -> Self {
        Self {
            backend: Backend::Auto,
            threads: 0,
            time_limit: Duration::from_secs(60),
            cancelled: None,
        }
    }
}

/// One time limit for a job of many runs.
#[derive(Clone, Copy, Debug)]
pub struct Allowance<'a> {
    options: RunOptions<'a>,
    start: Option<Instant>,
}

impl<'a> Allowance<'a> {
    /// The limit is that of `options`.
    pub fn starting_now(options: &RunOptions<'a>) -> Self {
        Self {
            options: *options,
            start: now(),
        }
    }

    /// Gives `work` the time that is left, unless there is none or the job is cancelled.
    pub fn spend<T>(
        &self,
        work: impl FnOnce(&RunOptions<'a>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let spent = self.start.map_or(Duration::ZERO, |start| start.elapsed());
        let left = RunOptions {
            time_limit: self.options.time_limit.saturating_sub(spent),
            ..self.options
        };
        let done = left.budget().check().and_then(|()| work(&left));
        done.map_err(|error| match error {
            Error::TimedOut(_) => Error::TimedOut(self.options.time_limit),
            other => other,
        })
    }
}
