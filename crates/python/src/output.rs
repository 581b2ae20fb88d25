//! Output files.

use std::path::PathBuf;

use pyo3::prelude::*;
use shadelane::files::Output;

/// Writes a file whole or not at all.
#[pyfunction]
pub fn write_file(py: Python, path: PathBuf, contents: &[u8]) -> PyResult<()> {
    Ok(py.detach(|| Output::write(&path, contents))?)
}
