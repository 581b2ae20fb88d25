//! Compares pictures.

use pyo3::prelude::*;
use shadelane::Comparison;

use crate::array::Array;
use crate::errors::run_error;

/// The count of differing pixels, the largest difference and its place, those in words, and the
/// bytes of the difference picture if any pixel differs.
type Verdict = (u64, f32, (u32, u32), String, Option<Vec<u8>>);

#[pyfunction]
pub fn compare(
    actual: &Bound<PyAny>,
    expected: &Bound<PyAny>,
    tolerance: f32,
) -> PyResult<Verdict> {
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
