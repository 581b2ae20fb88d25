//! The disassembly, in Mesa's syntax to the character.

use std::fmt;

use super::{Binary, Clause, FAU_BLEND_DESCRIPTORS, Operand, Part, Program, Tuple};
use crate::isa::Unit;

const SPECIAL_NAMES: [&str; 7] = [
    "#0",
    "lane_id",
    "warp_id",
    "core_id",
    "framebuffer_size",
    "atest_datum",
    "sample",
];

/// Each program numbers its clauses from 0.
impl fmt::Display for Binary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, program) in self.programs.iter().enumerate() {
            write!(f, "{}{program}", if index > 0 { "\n" } else { "" })?;
        }
        Ok(())
    }
}

impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (clause, &start) in self.clauses.iter().zip(&self.starts) {
            let gap = if start > 0 { "\n" } else { "" };
            writeln!(f, "{gap}clause_{start}:\n{}\n{{", clause.header)?;
            for tuple in &clause.tuples {
                for unit in Unit::BOTH {
                    write_instruction(f, clause, start, tuple, unit)?;
                }
            }
            writeln!(f, "}}")?;
        }
        Ok(())
    }
}

fn write_instruction(
    f: &mut fmt::Formatter<'_>,
    clause: &Clause,
    start: usize,
    tuple: &Tuple,
    unit: Unit,
) -> fmt::Result {
    let instruction = tuple.instruction(unit);
    let form = instruction.form;
    write!(f, "    {}{}", unit.sigil(), form.name)?;
    instruction
        .suffixes(None)
        .try_for_each(|suffix| write!(f, ".{suffix}"))?;
    match tuple.writes[unit as usize] {
        Some(write) => {
            let part = match write.part {
                Part::Whole => "",
                Part::Low => ".h0",
                Part::High => ".h1",
            };
            write!(f, " r{}:t{}{part}", write.register, unit as u8)?;
        }
        None => write!(f, " t{}", unit as u8)?,
    }
    for (index, &source) in instruction.sources().iter().enumerate() {
        f.write_str(", ")?;
        write_operand(f, clause.operand(tuple, unit, source), start)?;
        if !form.allows(index, source) {
            f.write_str("(INVALID)")?;
        }
        instruction
            .suffixes(Some(index))
            .try_for_each(|suffix| write!(f, ".{suffix}"))?;
    }
    for ((name, _), value) in form.immediates.iter().zip(instruction.operation.immediates) {
        write!(f, ", {name}:{value}")?;
    }
    if form.opcode.has_staging() {
        write!(f, ", @r{}", clause.header.staging_register)?;
    }
    writeln!(f)
}

fn write_operand(f: &mut fmt::Formatter<'_>, operand: Operand, start: usize) -> fmt::Result {
    match operand {
        Operand::Register(register) => write!(f, "r{register}"),
        Operand::Missing => f.write_str("(MISSING)"),
        Operand::Zero => f.write_str("#0"),
        Operand::ThisFma => f.write_str("t"),
        Operand::Previous(unit) => write!(f, "t{}", unit as u8),
        Operand::Uniform(word) => write!(f, "u{}.w{}", word / 2, word % 2),
        Operand::Constant(bits) => match f32::from_bits(bits) {
            value if !value.is_nan() => write!(f, "{bits:#010x} /* {:.6} */", f64::from(value)),
            value if value.is_sign_negative() => write!(f, "{bits:#010x} /* -nan */"),
            _ => write!(f, "{bits:#010x} /* nan */"),
        },
        Operand::Address { offset, high } => {
            write!(f, "clause_{}", start as i64 + offset / 16)?;
            f.write_str(if high { " >> 32" } else { "" })
        }
        Operand::Special { index, high } => {
            match (
                SPECIAL_NAMES.get(index as usize),
                index.wrapping_sub(FAU_BLEND_DESCRIPTORS),
            ) {
                (Some(name), _) => f.write_str(name)?,
                (None, target @ 0..8) => write!(f, "blend_descriptor_{target}")?,
                (None, _) => write!(f, "reserved{index}")?,
            }
            f.write_str(if high { ".y" } else { ".x" })
        }
    }
}
