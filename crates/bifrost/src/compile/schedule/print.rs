//! A schedule as text, for `--dump-passes`.

use std::fmt;

use super::{Clause, Schedule};
use crate::compile::mir::{Code, Inst, Word};
use crate::isa::Unit;

impl Schedule {
    /// Writes it with `name` for each word.
    pub fn display(&self, code: &Code, name: impl Fn(Word) -> Word) -> impl fmt::Display {
        fmt::from_fn(move |f| {
            for (index, (clauses, block)) in self.0.iter().zip(&code.blocks).enumerate() {
                writeln!(f, "block{index} {{")?;
                for clause in clauses {
                    write_clause(f, clause, &name)?;
                }
                writeln!(f, "}} -> {}", block.exit)?;
            }
            Ok(())
        })
    }
}

fn write_clause(
    f: &mut fmt::Formatter<'_>,
    clause: &Clause,
    name: &impl Fn(Word) -> Word,
) -> fmt::Result {
    writeln!(f, "  clause")?;
    for (number, tuple) in clause.tuples.iter().enumerate() {
        for (unit, slot) in Unit::BOTH.into_iter().zip(&tuple.slots) {
            write!(f, "    {}", unit.sigil())?;
            let Some(slot) = slot else {
                writeln!(f, "NOP")?;
                continue;
            };
            let mut inst = Inst::new(slot.choice.action.clone(), slot.span);
            if let Some(message) = clause.message
                && (message.tuple, unit) == (number, Unit::Add)
            {
                (inst.staged, inst.results) = (message.staged, message.results);
            }
            inst.rename(name);
            let passes = inst.action.dest.is_some() && !slot.writes;
            let note = if passes { "  (passes through)" } else { "" };
            writeln!(f, "{inst}{note}")?;
        }
    }
    Ok(())
}
