//! The bytecode optimiser. It keeps every bit of every result, NaN payloads aside.

use crate::generate::generate;
use crate::isa::Program;
use crate::lift::lift;
use crate::sim::UNDEFINED;
use crate::unit::{Dumps, Unit};
use crate::{Error, Options, Place};

/// The most that the arms of a branch may cost together to become selects, for each form that is
/// tried. Five slots make spare work cheap, and a branch costs two clauses or more.
pub(crate) const SELECT_COSTS: [u32; 2] = [400, 40];

/// What [`optimize`] made of a program.
#[derive(Clone, Debug)]
pub struct Optimized {
    pub program: Program,
    /// Why `program` is the input as it was, if it is.
    pub unchanged: Option<Error>,
    /// How many registers hold a value at the start, for [`crate::verify`].
    pub inputs: u32,
    pub dumps: Dumps,
}

/// Gives a program with no more ALU groups and no more registers, and the same interface.
///
/// It fails only on a program that is not valid.
pub fn optimize(program: &Program, options: &Options) -> Result<Optimized, Error> {
    program.validate()?;
    let all = program.registers();
    let inputs = options.inputs.unwrap_or(all).min(all);
    let (rebuilt, dumps) = match rebuild(program, inputs, options) {
        Ok((rebuilt, dumps)) => (improvement(program, rebuilt), dumps),
        Err(reason) => (Err(reason), Dumps::new()),
    };
    Ok(Optimized {
        unchanged: rebuilt.as_ref().err().cloned(),
        program: rebuilt.unwrap_or_else(|_| program.clone()),
        inputs,
        dumps,
    })
}

/// Whoever made the bytecode has chosen what to unroll.
fn shared_options(select_cost: u32) -> shadelane_opt::Options {
    shadelane_opt::Options {
        select_cost,
        ..shadelane_opt::Options::default().rolled()
    }
}

/// Masks the channels of exports that nothing has written.
fn mask_undefined(unit: &mut Unit) {
    let function = unit.module.entry();
    let results = function.body.exit.args();
    let is_undefined = |result: &mut usize| {
        let value = results.get(*result);
        value.is_some_and(|&value| function.constant(value) == Some(UNDEFINED))
    };
    for target in &mut unit.exports {
        for result in &mut target.results {
            result.take_if(is_undefined);
        }
    }
}

fn rebuild(program: &Program, inputs: u32, options: &Options) -> Result<(Program, Dumps), Error> {
    let mut lifted = lift(program, inputs)?;
    lifted.dumps = options.dump_passes.then(Dumps::new);
    shadelane_opt::check_size(&lifted.module)?;
    lifted.run("lift", |_| {});
    lifted.run("ssa", shadelane_opt::settle);
    lifted.simplify(&shared_options(0));
    if inputs < program.registers() {
        mask_undefined(&mut lifted);
    }
    let mut units = Vec::new();
    for shared in SELECT_COSTS.map(shared_options) {
        let mut unit = lifted.clone();
        unit.optimize(&shared)?;
        unit.simplify(&shared);
        units.push(unit);
    }
    let (program, dumps, _) = generate(&units, program.registers(), options)?;
    Ok((program, dumps))
}

fn improvement(old: &Program, new: Program) -> Result<Program, Error> {
    let (before, after) = (old.stats(), new.stats());
    let main = [before, after].map(|stats| (stats.groups, stats.registers));
    let lesser = [before, after].map(|stats| (stats.fetch_clauses, stats.words));
    let is_no_worse = after.groups <= before.groups
        && after.registers <= before.registers
        && after.fetches <= before.fetches;
    if is_no_worse && (main[1], lesser[1]) < (main[0], lesser[0]) {
        return Ok(new);
    }
    let message = format!(
        "the best schedule found is no better: {} ALU groups and {} registers, against {} and {}",
        after.groups, after.registers, before.groups, before.registers
    );
    Err(Error::new(Place::Program, message))
}
