//! What went wrong, and where.

use std::fmt;

use shadelane_ir::Span;
use shadelane_opt::TooLarge;

/// Bytecode that is invalid, or a shader that the chip cannot run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    pub place: Place,
    pub message: String,
}

/// Where an [`Error`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// The program as a whole.
    Program,
    /// A 32-bit word of the bytecode, numbered as in a listing.
    Word(usize),
    /// A line of a log, counted from 1.
    Line(usize),
    /// A stretch of a shader's source.
    Source(Span),
}

impl Error {
    pub(crate) fn new(place: Place, message: impl Into<String>) -> Self {
        let message = message.into();
        Self { place, message }
    }

    pub(crate) fn at_word(word: impl TryInto<usize>, message: impl Into<String>) -> Self {
        Self::new(word.try_into().map_or(Place::Program, Place::Word), message)
    }

    pub(crate) fn at_source(span: Span, message: impl Into<String>) -> Self {
        let generated = span == Span::default();
        let place = if generated {
            Place::Program
        } else {
            Place::Source(span)
        };
        Self::new(place, message)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.place {
            Place::Word(word) => write!(f, "word {word:04}: ")?,
            Place::Line(line) => write!(f, "line {line}: ")?,
            Place::Program | Place::Source(_) => {}
        }
        f.write_str(&self.message)
    }
}

impl From<TooLarge> for Error {
    fn from(error: TooLarge) -> Self {
        Self::new(Place::Program, error.to_string())
    }
}

impl std::error::Error for Error {}
