//! What can go wrong, and where.

use std::fmt;

use shadelane_ir::Span;

/// A place in a binary.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Place {
    /// The byte at which the program starts.
    pub program: usize,
    /// The quadword of the program at which the clause starts: its number in the listing.
    pub clause: usize,
    pub tuple: Option<usize>,
}

impl Place {
    pub(crate) fn error(self, message: impl Into<String>) -> Error {
        Error::Binary(self, message.into())
    }

    pub(crate) fn in_tuple(self, tuple: usize) -> Self {
        let tuple = Some(tuple);
        Self { tuple, ..self }
    }
}

/// Why a shader cannot be compiled, or a binary cannot be read or run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Error {
    /// The binary breaks a rule of the hardware, when read or when run.
    Binary(Place, String),
    /// The shader needs what this back end lacks. The span is empty if no one place is at fault.
    Unsupported(Span, String),
    /// The workload or the interface does not fit the binary, or the run was stopped.
    Run(String),
}

impl Error {
    /// A limit that the shader passes as a whole.
    pub(crate) fn unsupported(message: impl ToString) -> Self {
        Error::Unsupported(Span::default(), message.to_string())
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Error::Binary(place, message) => {
                let byte = place.program + place.clause * 16;
                write!(f, "clause_{} (byte {byte})", place.clause)?;
                if let Some(tuple) = place.tuple {
                    write!(f, ", tuple {tuple}")?;
                }
                write!(f, ": {message}")
            }
            Error::Unsupported(_, message) | Error::Run(message) => f.write_str(message),
        }
    }
}

impl std::error::Error for Error {}
