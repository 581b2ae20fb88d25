//! AMD's R700 family, as the RV710 implements it.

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
mod random;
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
