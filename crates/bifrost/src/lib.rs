//! A compiler, disassembler and simulator for Arm's Mali Bifrost GPUs, as in the Mali-G52.
//!
//! A Bifrost program is a list of *clauses*, each of up to eight *tuples*, each of one instruction
//! for the FMA unit and one for the ADD unit. Anything slow, such as a load, is a *message*: a
//! clause may send one, and a later clause gets its result after a wait.
//!
//! Arm publishes no manual. The opcodes and rules here are those that the Mesa project worked out.

pub mod binary;
mod compile;
mod error;
pub mod interface;
pub mod isa;
mod sim;
mod stats;
mod validate;

pub use binary::Binary;
pub use compile::{Compiled, compile};
pub use error::{Error, Place};
pub use interface::Interface;
pub use sim::{Run, simulate};
pub use stats::{Stats, UNITS};
pub use validate::{validate, validate_with};
