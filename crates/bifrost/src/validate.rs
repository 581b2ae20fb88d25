//! Checks a binary against the rules that hold whichever way it runs.
//!
//! The decoder has already refused what no bits can mean. Whether each wait comes in time depends
//! on the path taken, so the simulator checks that.

use crate::binary::{
    Binary, Clause, FAU_ALPHA_TEST, FAU_UNIFORMS, Flow, Header, MAX_TUPLES_AND_CONSTANTS, Operand,
    Program, Tuple,
};
use crate::interface::{Interface, TWO_THREAD_REGISTERS, preload};
use crate::isa::{Message, Opcode, Source, Unit};
use crate::{Error, Place};

/// Where `BLEND` leaves the return address for a blend shader.
pub const BLEND_RETURN_REGISTER: u8 = 48;
/// A blend shader may overwrite the registers below this one.
pub const BLEND_SCRATCH: u8 = 16;

macro_rules! require {
    ($place:expr, $condition:expr, $($message:tt)*) => {
        if !$condition {
            return Err($place.error(format!($($message)*)));
        }
    };
}

/// Checks the rules that need no interface.
pub fn validate(binary: &Binary) -> Result<(), Error> {
    let ends = binary.programs.iter().skip(1).map(|next| next.offset);
    for (program, end) in binary.programs.iter().zip(ends.chain([binary.size])) {
        for (index, clause) in program.clauses().iter().enumerate() {
            check_clause(clause, program.place(index))?;
        }
        check_flow(program)?;
        let last = program.place(program.clauses().len() - 1);
        let is_padded = end < binary.size || program.offset + program.quadwords() * 16 <= end;
        require!(
            last,
            is_padded,
            "the GPU would prefetch past the end of the file"
        );
    }
    Ok(())
}

/// Checks a binary against its interface too.
pub fn validate_with(binary: &Binary, interface: &Interface) -> Result<(), Error> {
    validate(binary)?;
    for program in &binary.programs {
        let registers = match &interface.varying_program {
            Some(second) if second.offset == program.offset => second.registers,
            _ => interface.registers,
        };
        for (index, clause) in program.clauses().iter().enumerate() {
            let place = program.place(index);
            let outside = registers_used(clause) & !TWO_THREAD_REGISTERS;
            let register = outside.trailing_zeros();
            require!(
                place,
                registers > 32 || outside == 0,
                "r{register} is not among the 32 registers that the interface asks for"
            );
            for (index, tuple) in clause.tuples.iter().enumerate() {
                let pair = tuple.fau.wrapping_sub(FAU_UNIFORMS) as usize;
                let is_pushed = tuple.fau < FAU_UNIFORMS || 2 * pair < interface.push.len();
                require!(place.in_tuple(index), is_pushed, "u{pair} is not pushed");
            }
        }
    }
    Ok(())
}

/// A bit for each register that a clause names.
pub fn registers_used(clause: &Clause) -> u64 {
    let staging = clause.staging(2).unwrap_or_default();
    let add = |set, tuple: &Tuple| set | tuple.read_set() | tuple.write_set();
    clause
        .tuples
        .iter()
        .fold(staging.reads | staging.writes, add)
}

fn check_clause(clause: &Clause, place: Place) -> Result<(), Error> {
    for index in 0..clause.tuples.len() {
        check_tuple(clause, index, place.in_tuple(index))?;
    }
    let named = clause.tuples.iter().filter_map(Tuple::constant);
    let constants = named.fold(0u8, |set, n| set | 1 << n).count_ones() as usize;
    require!(
        place,
        clause.tuples.len() + constants <= MAX_TUPLES_AND_CONSTANTS,
        "it has more than {MAX_TUPLES_AND_CONSTANTS} tuples and constants together"
    );
    check_message(clause, place)
}

fn check_tuple(clause: &Clause, index: usize, place: Place) -> Result<(), Error> {
    let tuple = &clause.tuples[index];
    let previous = index.checked_sub(1).map(|index| &clause.tuples[index]);
    let is_last = index + 1 == clause.tuples.len();
    let [fma, add] = tuple.instructions;
    let is_paired = add.opcode().completes(fma.opcode());
    require!(
        place,
        is_paired.unwrap_or(!fma.opcode().starts_atomic()),
        "*{} and +{} are not the two halves of one operation",
        fma.form.name,
        add.form.name
    );
    let writes = tuple.writes.iter().flatten().count();
    require!(
        place,
        !is_last || writes < 2,
        "the last tuple may write only one register"
    );

    for unit in Unit::BOTH {
        let instruction = tuple.instruction(unit);
        let (operation, name) = (&instruction.operation, instruction.form.name);
        let is_placed = is_last || !operation.opcode.must_be_last();
        require!(place, is_placed, "{name} must be in the last tuple");
        for (number, &source) in instruction.sources().iter().enumerate() {
            let fault = if operation.may_read(instruction.form, unit == Unit::Fma, number, source) {
                operand_fault(clause.operand(tuple, unit, source), source, tuple, previous)
            } else {
                Some("comes from where this instruction cannot read".into())
            };
            if let Some(fault) = fault {
                return Err(place.error(format!("source {number} of {name} {fault}")));
            }
        }
    }
    Ok(())
}

fn operand_fault(
    operand: Operand,
    source: Source,
    tuple: &Tuple,
    previous: Option<&Tuple>,
) -> Option<String> {
    let has_result = |tuple: &Tuple, unit| {
        let operation = &tuple.instruction(unit).operation;
        operation.opcode != Opcode::Nop && !operation.counts_as_message()
    };
    Some(match operand {
        Operand::Missing if source <= Source::Port2 => "names a port that is off".into(),
        Operand::Missing => "names a constant that the clause lacks".into(),
        Operand::Special { index, .. } if index == 7 || index >= 16 => {
            format!("names the reserved FAU index {index}")
        }
        Operand::Register(register) if previous?.write_set() >> register & 1 != 0 => {
            format!("reads r{register} through a port while the tuple before is writing it")
        }
        Operand::Previous(_) if previous.is_none() => "passes through from another clause".into(),
        Operand::Previous(unit) if !has_result(previous?, unit) => {
            "passes through from an instruction with no result".into()
        }
        Operand::ThisFma if !has_result(tuple, Unit::Fma) => "passes through from a NOP".into(),
        _ => return None,
    })
}

fn check_message(clause: &Clause, place: Place) -> Result<(), Error> {
    let header = &clause.header;
    let adds = || {
        clause
            .tuples
            .iter()
            .map(|tuple| tuple.instruction(Unit::Add).operation)
    };
    let count = adds().filter(|add| add.counts_as_message()).count();
    require!(place, count < 2, "a clause may send only one message");
    let message = adds().find_map(|add| add.message());
    require!(
        place,
        header.message.filter(|&m| m != Message::Wide) == message,
        "the header names the wrong type of message"
    );
    let Some(index) = clause.message_tuple() else {
        return Ok(());
    };
    let (tuple, place) = (&clause.tuples[index], place.in_tuple(index));
    let staging = clause.staging(2).map_err(|message| place.error(message))?;
    let later = clause.tuples[index + 1..].iter();
    let own_fma = tuple.writes[Unit::Fma as usize].map_or(0, |write| 1 << write.register);
    let touched = later.fold(own_fma, |set, t| set | t.read_set() | t.write_set());
    let clash = touched & (staging.reads | staging.writes);
    let register = clash.trailing_zeros();
    require!(
        place,
        clash == 0,
        "the rest of the clause uses its staging register r{register}"
    );

    let result = tuple.writes[Unit::Add as usize].map(|write| write.register);
    let coverage = Some(Operand::Register(preload::COVERAGE));
    let (is_right, rule) = match tuple.instruction(Unit::Add).opcode() {
        Opcode::Barrier => (
            header.slot == Header::COLOR_SLOT && header.waits >> header.slot != 0,
            "BARRIER must use slot 7, and wait for it at once",
        ),
        Opcode::Atest => (
            header.slot == 0
                && tuple.fau == FAU_ALPHA_TEST
                && clause.operands(tuple, Unit::Add).next() == coverage,
            "ATEST must use slot 0, select its datum in FAU, and read r60",
        ),
        Opcode::ZsEmit => (header.slot == 0, "ZS_EMIT must use slot 0"),
        Opcode::Blend => (
            header.staging_register == 0 && result == Some(BLEND_RETURN_REGISTER),
            "BLEND must take its colour from r0, and write r48",
        ),
        _ => (
            header.slot < Header::DEPTH_SLOT,
            "this message must use a slot below 6",
        ),
    };
    require!(place, is_right, "{rule}");
    Ok(())
}

/// The slots that the clause before a message must wait for, because older pixels come first.
pub fn waits_for_older_pixels(opcode: Opcode) -> u8 {
    let (depth, color) = (1 << Header::DEPTH_SLOT, 1 << Header::COLOR_SLOT);
    match opcode {
        Opcode::Atest => depth,
        Opcode::Blend => depth | color,
        Opcode::LdTile | Opcode::StTile => color,
        _ => 0,
    }
}

fn check_flow(program: &Program) -> Result<(), Error> {
    let clauses = program.clauses();
    for (index, clause) in clauses.iter().enumerate() {
        let (header, place) = (&clause.header, program.place(index));
        let successors = program.successors(index)?;
        let stays_inside = successors.iter().all(|&next| next < clauses.len());
        require!(
            place,
            stays_inside,
            "the program runs on past its last clause"
        );
        require!(
            place,
            header.flow != Flow::End || successors.is_empty(),
            "the branch is never taken, because the clause ends the thread"
        );
        require!(
            place,
            successors.len() < 2 || !header.flow.keeps_threads(),
            "a clause with a conditional branch must be marked to reconverge"
        );
        require!(
            place,
            clause.falls_through() || !header.prefetches_next,
            "the next clause is prefetched, but cannot follow"
        );
        for next in successors.into_iter().map(|next| &clauses[next]) {
            let message = next.message_tuple().map(|index| &next.tuples[index]);
            let opcode = message.map_or(Opcode::Nop, |m| m.instruction(Unit::Add).opcode());
            let missing = waits_for_older_pixels(opcode) & !header.waits;
            let slot = missing.trailing_zeros();
            require!(
                place,
                missing == 0,
                "the next clause needs a wait for slot {slot}"
            );
        }
    }
    Ok(())
}
