//! A disassembler, simulator, bytecode optimiser and compiler for AMD's R700 family of GPUs.
//!
//! A program is a list of control-flow instructions, some of which start a *clause* of fetches or
//! of ALU *groups*. A group issues up to five instructions together, in slots x, y, z, w and t.
//! The rules are those of the RV710.
//!
//! [`optimize`] lifts bytecode to the shared IR, and [`compile`] lowers a shader to the same few
//! ops. From there both go through one back end: selection, coalescing, and a search for the best
//! schedule. The validator checks whatever that emits, and the simulator runs it from its bytes.

mod compile;
mod draw;
mod edit;
mod error;
mod generate;
mod input;
mod interface;
pub mod isa;
mod lift;
mod listing;
mod lower;
mod machine;
mod native;
mod optimize;
mod peephole;
mod schedule;
mod select;
mod shape;
pub mod sim;
mod stats;
mod unit;
mod validate;
mod verify;

pub use compile::{Compiled, compile};
pub use draw::{Drawn, draw};
pub use error::{Error, Place};
pub use generate::Options;
pub use input::{Header, Shader, read};
pub use interface::Interface;
pub use optimize::{Optimized, optimize};
pub use stats::Stats;
pub use unit::Dumps;
pub use verify::{Agreement, verify};
