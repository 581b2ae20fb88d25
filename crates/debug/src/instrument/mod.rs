//! Replaces the markers of a settled module with code that records what they mark.
//!
//! The recording code is written as small functions, which the optimiser inlines. What it records
//! goes to one more storage block, which the caller binds under the name [`BLOCK`].

mod editor;
mod faults;
mod outputs;
mod record;
mod rules;
mod show;

use shadelane_ir::{Module, Node};

pub use editor::Role;
pub use faults::{FaultFinder, Hit};
pub use record::Recorder;
pub use rules::Problem;
pub use show::{Place, show};

/// No shader can declare a block of this name.
pub const BLOCK: &str = "[debugger]";

/// The module as it would be with no markers.
pub fn without_markers(module: &Module) -> Module {
    let mut module = module.clone();
    for function in module.functions.iter_mut() {
        editor::rewrite(function, |insts, node, out| {
            if !matches!(node, Node::Inst(value) if insts[value].op.is_trace()) {
                out.push(node);
            }
        });
    }
    module
}
