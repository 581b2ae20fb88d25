//! The library's errors as the exceptions of `shadelane.errors`.

use pyo3::exceptions::PyInterruptedError;
use pyo3::{PyErr, import_exception};
use shadelane::{Diagnostics, Error, media};

import_exception!(shadelane.errors, BackendError);
import_exception!(shadelane.errors, CompileError);
import_exception!(shadelane.errors, InputError);
import_exception!(shadelane.errors, TimeLimitError);

/// The fields of a `Diagnostic`.
pub type Row = (&'static str, String, u32, u32, String, Option<String>);

pub fn rows(diagnostics: &Diagnostics) -> Vec<Row> {
    let rows = diagnostics.iter().map(|d| {
        let (file, message, help) = (d.file.into(), d.message.into(), d.help.map(Into::into));
        (d.severity_name(), file, d.line, d.column, message, help)
    });
    rows.collect()
}

pub fn compile_error(diagnostics: Diagnostics) -> PyErr {
    CompileError::new_err((diagnostics.to_string(), rows(&diagnostics)))
}

pub fn media_error(error: media::Error) -> PyErr {
    match error {
        media::Error::File(error) => error.into(),
        media::Error::Run(error) => run_error(error),
        other => InputError::new_err(other.to_string()),
    }
}

pub fn run_error(error: Error) -> PyErr {
    let message = error.to_string();
    match error {
        Error::Input(_) => InputError::new_err(message),
        Error::TimedOut(_) => TimeLimitError::new_err(message + "; time_limit= allows more"),
        Error::Cancelled => PyInterruptedError::new_err(message),
        _ => BackendError::new_err(message),
    }
}
