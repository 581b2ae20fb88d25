//! Compares pictures.

use std::path::PathBuf;

use pyo3::prelude::*;
use shadelane::media::{Comparison, Snapshot, Verdict};

use crate::array::Array;
use crate::errors::{media_error, run_error};
use crate::running::detached;

/// The count of differing pixels, the largest difference and its place, those in words, and the
/// bytes of the difference picture if any pixel differs.
type Difference = (u64, f32, (u32, u32), String, Option<Vec<u8>>);

#[pyfunction]
pub fn compare(
    actual: &Bound<PyAny>,
    expected: &Bound<PyAny>,
    tolerance: f32,
) -> PyResult<Difference> {
    let (py, actual, expected) = (actual.py(), Array::new(actual)?, Array::new(expected)?);
    let verdict = py.detach(|| {
        let found = Comparison::new(
            actual.words(),
            expected.words(),
            actual.layout()?,
            tolerance,
        )?;
        let picture = || found.picture().flat_map(u32::to_le_bytes).collect();
        let picture = (found.different > 0).then(picture);
        let (worst, words) = (found.worst.into(), found.to_string());
        Ok((found.different, found.largest, worst, words, picture))
    });
    verdict.map_err(run_error)
}

/// Says how a picture fails its snapshot test, if it does.
#[pyfunction]
pub fn expect(
    actual: &Bound<PyAny>,
    golden: PathBuf,
    limits: (f32, u64),
    update: Option<bool>,
) -> PyResult<Option<String>> {
    let (array, mut snapshot) = (Array::new(actual)?, Snapshot::new(golden));
    (snapshot.tolerance, snapshot.allowed_pixels) = limits;
    snapshot.update = update.unwrap_or(snapshot.update);
    let verdict = detached(actual.py(), || snapshot.check(&array.picture()?))?;
    Ok(match verdict.map_err(media_error)? {
        Verdict::Failed(fault) => Some(fault.to_string()),
        Verdict::Passed | Verdict::Updated => None,
    })
}
