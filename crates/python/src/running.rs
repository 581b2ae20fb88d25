//! Runs the library without the GIL.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use rayon::{ThreadPool, ThreadPoolBuilder};
use shadelane::{Backend, Error, RunOptions, media};

use crate::errors::{InputError, media_error, run_error};
use crate::interrupt;

/// A forked process has rayon's global pool, but none of its threads. It gets a pool of its own.
static IS_FORKED: AtomicBool = AtomicBool::new(false);
static POOL_SINCE_FORK: Mutex<Option<Arc<ThreadPool>>> = Mutex::new(None);

/// The back end, the most threads, the time limit, and whether this is the main thread.
#[derive(FromPyObject)]
pub struct Engine(PyBackedStr, usize, f64, bool);

/// Called in the child of a fork.
#[pyfunction]
pub fn after_fork() {
    IS_FORKED.store(true, Ordering::Relaxed);
    // Dropping a pool would signal threads that are gone.
    std::mem::forget(POOL_SINCE_FORK.lock().expect("no holder panics").take());
}

/// The names of the back ends that this machine can run.
#[pyfunction]
pub fn backends() -> Vec<&'static str> {
    let available = Backend::all().filter(|backend| backend.is_available());
    available.map(Backend::name).collect()
}

fn pool_since_fork() -> PyResult<Option<Arc<ThreadPool>>> {
    if !IS_FORKED.load(Ordering::Relaxed) {
        return Ok(None);
    }
    let mut pool = POOL_SINCE_FORK.lock().expect("no holder panics");
    if pool.is_none() {
        let built = ThreadPoolBuilder::new().build().map_err(Error::backend);
        *pool = Some(Arc::new(built.map_err(run_error)?));
    }
    Ok(pool.clone())
}

/// Runs `work` without the GIL, on threads that exist.
pub fn detached<T: Send>(py: Python, work: impl FnOnce() -> T + Send) -> PyResult<T> {
    let pool = pool_since_fork()?;
    Ok(py.detach(|| match pool {
        Some(pool) => pool.install(work),
        None => work(),
    }))
}

impl Engine {
    /// Runs `work` until it ends, or Ctrl-C raises an exception. If the program's own handler raises
    /// none, work that `is_repeatable` starts again.
    pub fn run<T: Send>(
        &self,
        py: Python,
        is_repeatable: bool,
        mut work: impl FnMut(&RunOptions) -> media::Result<T> + Send,
    ) -> PyResult<T> {
        let Self(ref backend, threads, seconds, is_main_thread) = *self;
        if seconds.is_nan() || seconds <= 0.0 {
            return Err(InputError::new_err("time_limit must be above 0"));
        }
        let options = RunOptions {
            backend: backend.parse().map_err(run_error)?,
            threads,
            time_limit: Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX),
            ..RunOptions::default()
        };
        loop {
            let done = match is_main_thread {
                true => interrupt::watching(|flag| {
                    let cancelled = Some(flag);
                    let options = RunOptions {
                        cancelled,
                        ..options
                    };
                    detached(py, || work(&options))
                })?,
                false => detached(py, || work(&options))?,
            };
            py.check_signals()?;
            if !(is_repeatable && matches!(done, Err(media::Error::Run(Error::Cancelled)))) {
                return done.map_err(media_error);
            }
        }
    }
}
