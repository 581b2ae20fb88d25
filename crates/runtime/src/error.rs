//! What can go wrong once a shader has compiled.

use std::fmt;
use std::time::Duration;

/// Why an input was refused, or a run did not finish.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Error {
    /// A uniform, buffer, picture or size does not fit the shader.
    Input(String),
    /// The back end cannot run this shader, or cannot run on this machine.
    Backend(String),
    /// The run passed this time limit. Its output is incomplete.
    TimedOut(Duration),
    /// The run was cancelled. Its output is incomplete.
    Cancelled,
}

impl Error {
    /// A back end's refusal.
    pub fn backend(why: impl fmt::Display) -> Self {
        Error::Backend(why.to_string())
    }

    /// There is no `what` called `name`; the message lists those that there are.
    pub(crate) fn unknown<T: fmt::Display>(
        what: &str,
        name: impl fmt::Display,
        known: impl IntoIterator<Item = T>,
    ) -> Self {
        let known: Vec<_> = known.into_iter().map(|name| name.to_string()).collect();
        Error::Input(match known.is_empty() {
            true => format!("the shader has no {what} `{name}`, nor any other"),
            false => format!(
                "the shader has no {what} `{name}`; it has {}",
                known.join(", ")
            ),
        })
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Error::Input(message) | Error::Backend(message) => f.write_str(message),
            Error::TimedOut(limit) => write!(
                f,
                "the shader passed its time limit of {limit:?}; it may have an endless loop"
            ),
            Error::Cancelled => f.write_str("the run was cancelled"),
        }
    }
}

impl std::error::Error for Error {}

/// Returns an [`Error::Input`] unless the condition holds.
macro_rules! require {
    ($holds:expr, $($message:tt)*) => {
        let holds: bool = $holds;
        if !holds {
            return Err($crate::Error::Input(format!($($message)*)));
        }
    };
}

pub(crate) use require;
