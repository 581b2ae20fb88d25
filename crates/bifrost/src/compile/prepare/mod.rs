//! All that happens while the program is still IR.

mod arrays;
mod loops;
mod lower;
mod parts;
mod perspective;
mod point_size;

use shadelane_gpu::{effect_as_fragment, relax};
use shadelane_ir::interface::BlockKind;
use shadelane_ir::{Module, Op, Space};
use shadelane_opt::{
    Options, Passes, optimize, remove_dead_code, remove_dead_code_and_loops, rewrite, sink,
};

pub use lower::size_query;
pub use parts::{Part, parts};
pub use perspective::undo_perspective;
pub use point_size::clamp_point_size;

use crate::Error;

/// A branch costs about three tuples and a clause or two, and a divergent one runs both arms.
const SELECT_COST: u32 = 16;
const UNROLL_COST: u32 = 800;
/// A loop with barriers spends its time in those, so copying it only makes the program longer.
const UNROLL_COST_WITH_BARRIERS: u32 = 48;

/// Gives a module of one function, whose ops the selector all knows.
pub fn prepare(source: &Module, hoist: bool, passes: &mut Passes) -> Result<Module, Error> {
    let mut module = source.clone();
    if let Some((span, feature)) = module.cpu_only_feature() {
        return Err(Error::Unsupported(
            span,
            format!("Bifrost has no {feature}"),
        ));
    }
    effect_as_fragment(&mut module).map_err(|(span, message)| Error::Unsupported(span, message))?;
    // A load outside a storage buffer faults, so none may move ahead of the test that guards it.
    for block in module
        .interface
        .blocks
        .iter()
        .filter(|block| block.kind != BlockKind::Uniform)
    {
        module.memories[block.memory].space = Space::Buffer { writable: true };
    }
    let options = Options {
        hoist,
        select_cost: SELECT_COST,
        unroll_cost: match module.has_inst(|inst| inst.op == Op::Barrier) {
            true => UNROLL_COST_WITH_BARRIERS,
            false => UNROLL_COST,
        },
        ..Options::default()
    };
    optimize(&mut module, &options, passes).map_err(Error::unsupported)?;
    if passes.run("small arrays", &mut module, arrays::index_by_selects) {
        optimize(&mut module, &options.rolled(), passes).map_err(Error::unsupported)?;
    }
    passes.run("lower", &mut module, |module| {
        let textures = module.interface.textures.clone();
        rewrite(module, &options.rolled(), &mut lower::Native { textures });
    });
    relax(&mut module, &options, passes);
    Ok(module)
}

/// The last steps, for each program that a prepared module is split into.
pub fn finish(module: &mut Module, hoist: bool, passes: &mut Passes) {
    let options = Options {
        hoist,
        select_cost: SELECT_COST,
        ..Options::default()
    };
    passes.run("rotate loops", module, |module| {
        let entry = &mut module.functions[module.entry];
        remove_dead_code_and_loops(entry);
        loops::test_at_bottom(entry);
        rewrite(module, &options.rolled(), &mut ());
        let entry = &mut module.functions[module.entry];
        remove_dead_code(entry);
        sink(entry);
    });
}
