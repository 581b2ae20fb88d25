//! Videos, sounds and runs of pictures, and the lengths that follow from them.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard};

use pyo3::prelude::*;
use shadelane::media::{self, Fit, Schedule};

use crate::errors::{InputError, media_error};
use crate::running::detached;

/// Its clones share one decoder, so that frames drawn one by one are read in order.
#[pyclass(frozen)]
#[derive(Clone)]
pub struct Footage(Arc<Mutex<media::Footage>>);

impl Footage {
    pub fn lock(&self) -> MutexGuard<'_, media::Footage> {
        self.0.lock().expect("no holder panics")
    }
}

#[pymethods]
impl Footage {
    /// `None` if the path is that of one picture.
    #[staticmethod]
    fn open(py: Python, path: PathBuf) -> PyResult<Option<Self>> {
        let opened = detached(py, || {
            media::Footage::is_at(&path).then(|| media::Footage::open(&path))
        })?;
        Ok(opened
            .transpose()
            .map_err(media_error)?
            .map(|own| Self(Arc::new(Mutex::new(own)))))
    }

    fn size(&self, py: Python) -> PyResult<Option<(u32, u32)>> {
        Ok(detached(py, || self.lock().size())?
            .map_err(media_error)?
            .map(Into::into))
    }
}

pub fn fit(word: Option<&str>) -> PyResult<Option<Fit>> {
    word.map(str::parse)
        .transpose()
        .map_err(InputError::new_err)
}

/// The frames, the rate, and the frames over which `progress` runs.
type Plan = ((u32, u32), f64, (u32, u32));

/// `lengths` is the duration and the overlap.
#[pyfunction]
pub fn plan(
    footage: Vec<PyRef<Footage>>,
    frames: Option<(u32, u32)>,
    lengths: (Option<f64>, Option<f64>),
    frames_per_second: Option<f64>,
    start: f64,
) -> PyResult<Plan> {
    let (duration, overlap) = lengths;
    let schedule = Schedule {
        frames: frames.map(|own| own.0..own.1),
        duration,
        frames_per_second,
        start,
        overlap,
    };
    let mut locks = Vec::from_iter(footage.iter().map(|own| own.lock()));
    let planned = schedule.plan(&mut Vec::from_iter(locks.iter_mut().map(|own| &mut **own)));
    let (frames, timeline) = planned.map_err(media_error)?;
    let transition = timeline.transition.unwrap_or_default();
    Ok((
        (frames.start, frames.end),
        timeline.frames_per_second,
        (transition.start, transition.end),
    ))
}
