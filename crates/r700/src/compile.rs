//! The compiler: from a vertex shader, fragment shader or SkSL effect to a program.

use shadelane_gpu::{LoopCount, Loops, Runs};
use shadelane_ir::Module;

use crate::generate::generate;
use crate::isa::{GENERAL_REGISTERS, Program};
use crate::lower::lower;
use crate::optimize::SELECT_COSTS;
use crate::peephole::result_of;
use crate::shape::{Style, reshape};
use crate::unit::{Dumps, Unit};
use crate::{Error, Interface, Options};

/// From the fewest slots to the shortest chains.
const STYLES: [Style; 6] = [
    style(4, 2.0, true),
    style(i32::MIN, 0.0, true),
    style(1, 2.0, true),
    style(1, 4.0, false),
    style(4, 4.0, false),
    style(i32::MAX, 4.0, false),
];

/// A program with more values than this is tried in one form only.
const LARGE: usize = 4000;

const fn style(slack: i32, haste: f32, always_shares: bool) -> Style {
    Style {
        slack,
        haste,
        always_shares,
    }
}

/// A compiled shader.
#[derive(Clone, Debug)]
pub struct Compiled {
    pub program: Program,
    pub interface: Interface,
    pub dumps: Dumps,
    pub loops: Vec<LoopCount>,
    /// How often each of the program's control-flow instructions runs.
    pub runs: Vec<Runs>,
}

/// Compiles a settled module. As on any GPU, its floats follow GLSL's rules and not IEEE's.
pub fn compile(module: &Module, options: &Options) -> Result<Compiled, Error> {
    let eager = shadelane_opt::Options {
        hoist: true,
        select_cost: 8,
        unroll_cost: 1200,
        unroll_indexing_cost: 2400,
        unroll_separable_cost: 0,
        unroll_trips: 32,
    };
    // Unrolling and hoisting lengthen both the program and the lives of its values.
    let sparing = shadelane_opt::Options {
        hoist: false,
        unroll_cost: 1,
        unroll_trips: 128,
        ..eager
    };
    compile_with(module, &eager, options).or_else(|_| compile_with(module, &sparing, options))
}

fn compile_with(
    module: &Module,
    shared: &shadelane_opt::Options,
    options: &Options,
) -> Result<Compiled, Error> {
    let (lowered, interface) = lower(module.clone(), shared, options.dump_passes.then(Dumps::new))?;
    let is_large = lowered.module.entry().insts.len() > LARGE;
    let tried = |all: usize| {
        if is_large || options.effort == 0 {
            1
        } else {
            all
        }
    };
    let mut converted: Vec<Unit> = Vec::new();
    for &select_cost in &SELECT_COSTS[..tried(SELECT_COSTS.len())] {
        let select_cost = if shared.hoist {
            select_cost
        } else {
            shared.select_cost
        };
        let shared = shadelane_opt::Options {
            select_cost,
            ..shared.rolled()
        };
        let mut unit = lowered.clone();
        unit.optimize(&shared)?;
        unit.simplify(&shared);
        if converted.iter().all(|other| other.module != unit.module) {
            converted.push(unit);
        }
    }
    let shared = shadelane_opt::Options {
        select_cost: 0,
        ..shared.rolled()
    };
    let mut units = Vec::new();
    for unit in &converted {
        for &style in &STYLES[..tried(STYLES.len())] {
            let mut unit = unit.clone();
            unit.run("reshape", |module| {
                reshape(&mut module.functions[module.entry], style)
            });
            unit.simplify(&shared);
            units.push(unit);
        }
    }
    let (program, dumps, unit) = generate(&units, GENERAL_REGISTERS as u32, options)?;
    let loops = Loops::count(unit.module.entry(), result_of);
    Ok(Compiled {
        runs: (program.controls.iter())
            .map(|control| loops.runs(control.within))
            .collect(),
        loops: loops.counts(),
        program,
        interface,
        dumps,
    })
}
