//! The optimiser that every back end shares.
//!
//! [`settle`] fixes what a program means, and runs on every path. After it, each pass keeps every
//! bit of every result, NaN payloads aside.
//!
//! Compile time is a feature, so there is no loop over many small passes. [`rewrite`] copies a
//! function through an [`Emitter`], which folds, shares and hoists as it goes, and it inlines,
//! unrolls and converts `if`s on the way. [`optimize`] does that a few times at most.

mod axes;
mod bounds;
mod cost;
mod dead;
mod early_exits;
mod emitter;
mod float_classes;
mod fold;
mod fuse;
mod late_exits;
mod limits;
mod liveness;
mod passes;
mod promote;
mod rename;
mod replay;
mod rewrite;
mod signed_zeros;
mod sink;
pub mod slots;
mod trips;
mod uniformity;

pub use axes::Axes;
pub use cost::{op_cost, region_cost};
pub use dead::{remove_dead_code, remove_dead_code_and_loops};
pub use emitter::Emitter;
pub use late_exits::defer_exits;
pub use limits::{MAX_INLINED_SIZE, MAX_NESTING, TooLarge, check_size};
pub use liveness::Inflows;
pub use passes::Passes;
pub use replay::replay_last_iterations;
pub use rewrite::{Lowering, rewrite};
pub use signed_zeros::relax_extrema;
pub use sink::sink;
pub use trips::{Counters, Evaluator, exit_tests, trip_count};
pub use uniformity::{Divergence, MAX_FIXPOINT_ROUNDS, Uniformity};

use shadelane_ir::{Module, Node};

/// How hard to trade size and registers for speed.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// Whether to move what a loop does not change out of it.
    pub hoist: bool,
    /// An `if` whose arms are pure and cost at most this together becomes selects.
    pub select_cost: u32,
    /// A counted loop is unrolled if all its iterations together cost at most this.
    pub unroll_cost: u32,
    /// The same, for a loop that indexes a variable, which unrolling may put in registers.
    pub unroll_indexing_cost: u32,
    /// The same, for a loop with much work that depends on no more than one coordinate of
    /// `GlobalId`. That suits a back end that loops over the pixels itself.
    pub unroll_separable_cost: u32,
    /// The most iterations of one loop that are unrolled.
    pub unroll_trips: u32,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            hoist: true,
            select_cost: 8,
            unroll_cost: 160,
            unroll_indexing_cost: 1200,
            unroll_separable_cost: 0,
            unroll_trips: 128,
        }
    }
}

impl Options {
    /// The same options with no unrolling.
    pub fn rolled(self) -> Self {
        Self {
            unroll_cost: 0,
            unroll_indexing_cost: 0,
            unroll_separable_cost: 0,
            ..self
        }
    }
}

/// Turns local variables into values, and decides which products are fused.
pub fn settle(module: &mut Module) {
    let mut promoter = promote::Promoter::default();
    for function in module.functions.iter_mut() {
        promoter.promote(function, &module.memories, promote::Scope::Locals);
        fuse::fuse_products(function);
    }
    fuse::keep_given_bits(module);
}

/// Each round can expose loops for the next to unroll, as when a bound is an outer index.
const MAX_ROUNDS: usize = 4;

/// Inlines everything into the entry point of a settled module, and optimises that.
///
/// If `passes` is stopped, it leaves the module valid but less optimised.
pub fn optimize(
    module: &mut Module,
    options: &Options,
    passes: &mut Passes,
) -> Result<(), TooLarge> {
    check_size(module)?;
    passes.run("inline", module, |module| {
        rewrite(module, &options.rolled(), &mut ());
    });
    for round in 1.. {
        if passes.check().is_err() {
            break;
        }
        let promoted = passes.run("promote", module, |module| {
            let entry = &mut module.functions[module.entry];
            promote::Promoter::default().promote(entry, &module.memories, promote::Scope::All)
        });
        passes.run("dead code", module, |module| {
            remove_dead_code(&mut module.functions[module.entry]);
        });
        let is_straight = || {
            let mut nodes = module.entry().body.nodes.iter();
            nodes.all(|node| matches!(node, Node::Inst(_)))
        };
        if !promoted && is_straight() || passes.check().is_err() {
            break;
        }
        let reshaped = passes.run("simplify", module, |module| {
            early_exits::nest(&mut module.functions[module.entry]);
            rewrite(module, options, &mut ())
        });
        if !reshaped || round == MAX_ROUNDS {
            passes.run("dead code", module, |module| {
                remove_dead_code(&mut module.functions[module.entry]);
            });
            break;
        }
    }
    Ok(())
}
