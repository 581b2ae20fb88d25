//! What can go wrong with a file.

use std::path::Path;
use std::{fmt, io};

use shadelane_runtime::{Allowance, RunOptions};

/// Why a picture, an array or an animation could not be read, drawn or written.
#[derive(Debug)]
#[non_exhaustive]
pub enum Error {
    /// What was asked for makes no sense, whatever the files hold.
    Request(String),
    /// A file cannot be read or written, or its contents do not fit. The message names it.
    File(io::Error),
    /// The shader did not run to its end.
    Run(shadelane_runtime::Error),
}

/// A result with this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    pub(crate) fn invalid(why: impl fmt::Display) -> Self {
        Self::File(io::Error::new(io::ErrorKind::InvalidData, why.to_string()))
    }

    /// Runs `work` within what is left of an allowance.
    pub(crate) fn within(
        allowance: &Allowance,
        work: impl FnOnce(&RunOptions) -> Result<()>,
    ) -> Result<()> {
        allowance.spend(|options| match work(options) {
            Err(Self::Run(error)) => Err(error),
            other => Ok(other),
        })?
    }

    /// Says what could not be done to which file.
    pub(crate) fn at(self, verb: &str, path: &Path) -> Self {
        let Self::File(error) = self else {
            return self;
        };
        let message = format!("cannot {verb} {}: {error}", path.display());
        Self::File(io::Error::new(error.kind(), message))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Request(message) => f.write_str(message),
            Self::File(error) => error.fmt(f),
            Self::Run(error) => error.fmt(f),
        }
    }
}

impl std::error::Error for Error {}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::File(error)
    }
}

impl From<shadelane_runtime::Error> for Error {
    fn from(error: shadelane_runtime::Error) -> Self {
        Self::Run(error)
    }
}

impl From<Error> for shadelane_runtime::Error {
    fn from(error: Error) -> Self {
        match error {
            Error::Run(error) => error,
            other => Self::Input(other.to_string()),
        }
    }
}

macro_rules! from_codecs {
    ($($error:ty),*) => {$(
        impl From<$error> for Error {
            fn from(error: $error) -> Self {
                Self::invalid(error)
            }
        }
    )*};
}

from_codecs!(
    gif::EncodingError,
    hound::Error,
    image::ImageError,
    jpeg_encoder::EncodingError,
    png::DecodingError,
    png::EncodingError
);

/// Returns an error for what a file holds.
macro_rules! bail {
    ($($message:tt)*) => {
        return Err($crate::Error::invalid(format_args!($($message)*)))
    };
}

macro_rules! ensure {
    ($holds:expr, $($message:tt)*) => {
        let holds: bool = $holds;
        if !holds {
            $crate::error::bail!($($message)*);
        }
    };
}

/// Returns an [`Error::Request`].
macro_rules! refuse {
    ($($message:tt)*) => {
        return Err($crate::Error::Request(format!($($message)*)))
    };
}

pub(crate) use {bail, ensure, refuse};
