//! Moves an array's numbers to and from the gaps of a block's layout.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use pyo3::prelude::*;

use crate::array::Array;
use crate::errors::InputError;

#[pyclass(frozen)]
pub struct Padding(pub shadelane::media::Padding);

#[pymethods]
impl Padding {
    fn words(&self) -> u64 {
        self.0.words()
    }

    fn spread(&self, dense: &Bound<PyAny>, padded: &Bound<PyAny>) -> PyResult<()> {
        self.each(dense, padded, |from, to| {
            to.store(from.load(Relaxed), Relaxed)
        })
    }

    fn gather(&self, dense: &Bound<PyAny>, padded: &Bound<PyAny>) -> PyResult<()> {
        self.each(dense, padded, |to, from| {
            to.store(from.load(Relaxed), Relaxed)
        })
    }
}

impl Padding {
    /// Gives `work` each number, and its word in the block.
    fn each(
        &self,
        dense: &Bound<PyAny>,
        padded: &Bound<PyAny>,
        work: impl Fn(&AtomicU32, &AtomicU32),
    ) -> PyResult<()> {
        let (dense, padded) = (Array::new(dense)?, Array::new(padded)?);
        let words = dense.writable_words().zip(padded.writable_words());
        let (dense, padded) = words.ok_or_else(|| InputError::new_err("an array is read-only"))?;
        let places = self.0.places().map_while(|word| padded.get(word));
        (dense.iter().zip(places)).for_each(|(number, word)| work(number, word));
        Ok(())
    }
}
