//! The IR as text, both ways. Spans, the interface and debug tables are left out.
//!
//! ```text
//! stage compute 1 1 1
//! entry f0
//! inputs global_id.0
//! memory m0 "out" writable word 0
//!
//! function f0 "main" (%1) -> () {
//!     %5 = loop L0 (%2 = 0, %3 = 1.0) {
//!         %4:bool = ule %1, %2
//!         if %4 {
//!             break L0 %3
//!         }
//!         %6 = iadd %2, 1
//!         %7 = fmul.half %3, 0.5
//!         yield %6, %7
//!     }
//!     store m0 %1, %5
//! }
//! ```
//!
//! A value is a word unless its definition says `:bool`. A constant stands where it is used, as
//! `true`, `false`, an integer, a float or `0x` and its bits. `;` starts a comment.

pub mod names;
mod parse;
mod print;

pub use parse::{ParseError, parse};
