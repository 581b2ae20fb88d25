//! Shows what a shader did.
//!
//! The front end leaves markers in a module on request. Each tool in [`instrument`] replaces them
//! with ordinary code, after fusing is settled, so it runs on any back end and changes no bit of
//! the result. A [`Trace`] is plain data, and the [`Player`] only replays it.

#![warn(missing_docs)]

pub mod instrument;
mod json;
mod log;
mod player;
mod trace;
mod variable;

pub use json::MAX_JSON_BYTES;
pub use log::Focus;
pub use player::{Frame, Move, Player};
pub use trace::{Event, MAX_EVENTS, Trace, TraceError, is_named};
pub use variable::{Variable, value_text};
