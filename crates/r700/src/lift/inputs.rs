//! Works out how many registers hold inputs, which the bytes do not say.
//!
//! Any register that is read before it is written is taken for an input, with one exception.
//! A translator with no register allocator, such as Mesa's first, gives each output a register
//! and exports all four channels even if it wrote fewer. Passing those on would keep every
//! register below them allocated.

use std::collections::BTreeSet;

use crate::isa::Program;
use crate::sim::UNDEFINED;
use crate::unit::Unit;

fn written_registers(program: &Program) -> BTreeSet<u8> {
    let mut written = BTreeSet::new();
    for control in &program.controls {
        let alus = control.groups.iter().flat_map(|group| &group.instructions);
        written.extend(alus.filter(|alu| alu.writes).map(|alu| alu.register));
        written.extend(control.fetches.iter().map(|fetch| fetch.destination));
    }
    written
}

/// `unit` is the program in SSA form, with every register as an input and no dead code.
///
/// The count is that of the registers which are never written, if the code has all the marks of
/// such a translator: the register after them is no input, and whatever is read unwritten above
/// that only fills up an export of a register that the program writes in part.
pub(crate) fn count_inputs(program: &Program, unit: &Unit) -> u32 {
    let (function, written) = (unit.module.entry(), written_registers(program));
    let uses = function.use_counts();
    let first_written = written.first().copied().unwrap_or(u8::MAX);
    let mut read = function
        .params
        .iter()
        .zip(&unit.inputs)
        .filter(|&(&param, _)| uses[param] > 0);
    let is_unallocated = read.all(|(param, home)| {
        let exported = function
            .body
            .exit
            .args()
            .iter()
            .filter(|&result| result == param);
        let is_filler =
            exported.count() == uses[*param] as usize && written.contains(&home.register);
        home.register < first_written || (home.register > first_written && is_filler)
    });
    // An allocator would have used R0 again, or a clause temporary.
    let has_temporaries = written
        .last()
        .is_some_and(|&last| u32::from(last) >= program.registers());
    match is_unallocated && first_written > 0 && !has_temporaries {
        true => program.registers().min(first_written.into()),
        false => program.registers(),
    }
}

/// Masks the channels of exports that nothing has written.
pub(crate) fn mask_undefined(unit: &mut Unit) {
    let function = unit.module.entry();
    let results = function.body.exit.args();
    let is_undefined = |result: &mut usize| {
        results
            .get(*result)
            .is_some_and(|&value| function.constant(value) == Some(UNDEFINED))
    };
    for result in unit
        .exports
        .iter_mut()
        .flat_map(|target| &mut target.results)
    {
        result.take_if(is_undefined);
    }
}
