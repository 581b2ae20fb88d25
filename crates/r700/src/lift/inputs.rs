//! Works out how many registers hold inputs, which the bytes do not say.
//!
//! Any register that is read before it is written is taken for an input, with one exception.
//! A translator with no register allocator, such as Mesa's first, gives each output and variable a
//! register above the inputs. It exports all four channels even if it wrote fewer, and leaves a
//! variable unset on the paths that do not need it. Passing those channels on would keep every
//! register below them allocated.

use std::collections::BTreeSet;

use shadelane_ir::{Function, Node, Op, Table, Value};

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

/// Which values something computes with, rather than only passing them on.
fn computed_with(function: &Function) -> Table<Value, bool> {
    let mut is_read = Table::filled(false, function.insts.len());
    function.body.walk(&mut |node| {
        let args = match node {
            Node::Inst(value) if function.insts[*value].op == Op::Select => &[],
            Node::Loop(_) => &[],
            _ => node.args(&function.insts),
        };
        args.iter().for_each(|&arg| is_read[arg] = true);
    });
    is_read
}

/// `unit` is the program in SSA form, with every register as an input and no dead code.
///
/// The count is below the program's registers only if the code has all the marks of such a
/// translator. It uses no clause temporary. It has a first register that is written and is no
/// input, and writes at most one below that. And what it reads unwritten above that is only
/// passed on, from registers that it writes too.
pub(crate) fn count_inputs(program: &Program, unit: &Unit) -> u32 {
    let (function, written) = (unit.module.entry(), written_registers(program));
    let (uses, is_computed_with) = (function.use_counts(), computed_with(function));
    let inputs = function.params.iter().zip(&unit.inputs);
    let read = inputs.filter(|&(&param, _)| uses[param] > 0);
    let read: Vec<(Value, u8)> = read.map(|(&param, home)| (param, home.register)).collect();

    let all = program.registers();
    let is_scratch = |&register: &u8| register > 0 && read.iter().all(|input| input.1 != register);
    let Some(first) = written.iter().copied().take(2).find(is_scratch) else {
        return all;
    };
    let mut above = read.iter().filter(|input| input.1 > first).peekable();
    let is_unallocated = above.peek().is_some()
        && above.all(|(param, register)| !is_computed_with[*param] && written.contains(register))
        && written.iter().all(|&register| u32::from(register) < all);
    if is_unallocated { first.into() } else { all }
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
