//! The rules of ALU clauses: slots, read ports, constants, forwarding and temporaries.

use super::{Faults, is_temporary};
use crate::isa::ports::{self, CONSTANT_PORTS, Conflict, Ports, Read};
use crate::isa::{
    Alu, AluOp, CLAUSE_SLOTS, Control, GENERAL_REGISTERS, Group, Operand, Slots, Source, TRANS,
    slot_letter, swizzle,
};

/// What the earlier groups of a clause have left for the next.
#[derive(Default)]
struct Clause {
    /// The slots that the previous group filled.
    forwarded: [bool; 5],
    /// A bit for each channel of each temporary that has been written.
    temporaries: u16,
    /// The elements of AR that have been loaded.
    address: [bool; 4],
}

fn temporary_bit(register: u8, channel: u8) -> u16 {
    1 << ((register - GENERAL_REGISTERS as u8) * 4 + channel)
}

pub(super) fn check_clause(control: &Control, word: u32, faults: &mut Faults) {
    let size: usize = control.groups.iter().map(Group::size).sum();
    let message = "an ALU clause must have 1 to 128 slots";
    faults.add_if(!(1..=CLAUSE_SLOTS).contains(&size), word, message);

    let mut clause = Clause::default();
    for (word, group) in control.placed_groups() {
        check_slots(group, word, faults);
        check_combination(group, word, faults);
        check_ports(group, word, faults);
        check_constant_ports(control, group, word, faults);
        for (alu, word) in group.instructions.iter().zip((word..).step_by(2)) {
            for source in alu.sources() {
                if let Some(fault) = clause.source_fault(source, control, group) {
                    faults.add(word, fault);
                }
            }
            if alu.uses_address() && clause.address.get(usize::from(alu.index_mode)) == Some(&false)
            {
                let element = swizzle::letter(alu.index_mode);
                faults.add(
                    word,
                    format!("no MOVA earlier in the clause loads AR.{element}"),
                );
            }
            faults.add_if(alu.predicate == 1, word, "predicate select 1 is reserved");
            let updates = alu.updates_mask || alu.updates_predicate;
            let stray = updates && !alu.op.is_predicate() && !alu.op.is_kill();
            faults.add_if(stray, word, "only PRED_SET updates the mask or predicate");
        }
        clause.advance(group);
    }
}

impl Clause {
    fn source_fault(&self, source: &Source, control: &Control, group: &Group) -> Option<String> {
        let (channel, letter) = (source.channel, swizzle::letter(source.channel));
        match source.operand() {
            Operand::Register(register) if is_temporary(register) => {
                let number = usize::from(register) - GENERAL_REGISTERS;
                (self.temporaries & temporary_bit(register, channel) == 0)
                    .then(|| format!("T{number}.{letter} is read before this clause writes it"))
            }
            Operand::Constant { window, offset } => control.locks[usize::from(window)]
                .vector(offset)
                .is_none()
                .then(|| format!("KC{window}[{offset}] is outside what the clause locks")),
            Operand::Literal => (usize::from(channel) >= group.literals.len())
                .then(|| format!("the group has no literal {letter}")),
            Operand::PreviousVector => (!self.forwarded[usize::from(channel)])
                .then(|| format!("no group just before in the clause gives PV.{letter}")),
            Operand::PreviousScalar => (!self.forwarded[TRANS])
                .then(|| "no group just before in the clause gives PS".to_owned()),
            Operand::Invalid => Some(format!("{} is not a source select", source.select)),
            Operand::Register(_) | Operand::Inline(_) => None,
        }
    }

    fn advance(&mut self, group: &Group) {
        self.forwarded = [false; 5];
        for (slot, alu) in group.slots() {
            // A reduction forwards its result in x alone.
            let reduces = alu.op.slots() == Slots::Four && alu.op != AluOp::CubeFace;
            self.forwarded[slot] = !reduces || slot == 0;
            if let Some(element) = self.address.get_mut(slot) {
                *element |= alu.op.loads_address();
            }
            if alu.writes && is_temporary(alu.register) {
                self.temporaries |= temporary_bit(alu.register, alu.channel);
            }
        }
    }
}

fn check_slots(group: &Group, word: u32, faults: &mut Faults) {
    let mut previous = None;
    for ((slot, alu), index) in group.slots().zip(0..) {
        let (word, name, letter) = (word + 2 * index, alu.op.name(), slot_letter(slot));
        if previous == Some(slot) {
            faults.add(word, format!("{name} needs slot {letter}, which is taken"));
        } else if previous > Some(slot) {
            faults.add(
                word,
                format!("{name} in slot {letter} is out of slot order"),
            );
        } else if slot == TRANS && matches!(alu.op.slots(), Slots::Vector | Slots::Four) {
            faults.add(word, format!("{name} cannot run in slot t"));
        }
        previous = Some(slot);

        let target = |alu: &Alu| {
            alu.writes
                .then_some((alu.register, alu.channel, alu.relative))
        };
        let mut earlier = group.instructions[..index as usize].iter();
        let twice = alu.writes && earlier.any(|other| target(other) == target(alu));
        faults.add_if(twice, word, "the group writes this register channel twice");
        let is_last = index as usize + 1 == group.instructions.len();
        let message = "LAST must be set on the last instruction of a group alone";
        faults.add_if(alu.last != is_last, word, message);
    }
    let odd = group.literals.len() != group.literals_read().next_multiple_of(2);
    faults.add_if(odd, word, "the literals are not those that the group reads");
}

/// Checks which ops may stand together.
fn check_combination(group: &Group, word: u32, faults: &mut Faults) {
    let ops = || group.instructions.iter().map(|alu| alu.op);
    let count = |test: fn(AluOp) -> bool| ops().filter(|&op| test(op)).count();
    if let Some(op) = ops().find(|op| op.slots() == Slots::Four) {
        let slots = group
            .slots()
            .filter(|&(slot, alu)| slot < TRANS && alu.op == op);
        if slots.count() != 4 {
            faults.add(
                word,
                format!("{} must fill all four vector slots", op.name()),
            );
        }
    }
    let predicates = count(AluOp::is_predicate);
    faults.add_if(predicates > 1, word, "a group has more than one PRED_SET");
    let mixed = predicates > 0 && count(AluOp::is_kill) > 0;
    faults.add_if(mixed, word, "a group has both a PRED_SET and a KILL");
    let uses_address = group.instructions.iter().any(Alu::uses_address);
    let both = uses_address && count(AluOp::loads_address) > 0;
    faults.add_if(both, word, "a group both loads and uses AR");
}

fn check_ports(group: &Group, word: u32, faults: &mut Faults) {
    let mut ports = Ports::default();
    for ((slot, alu), word) in group.slots().zip((word..).step_by(2)) {
        let (code, letter) = (alu.bank_swizzle, slot_letter(slot));
        let Some(&cycles) = ports::swizzles(slot).get(usize::from(code)) else {
            faults.add(word, format!("slot {letter} has no bank swizzle {code}"));
            continue;
        };
        let mut reads = [Read::Nothing; 3];
        for (read, source) in reads.iter_mut().zip(alu.sources()) {
            *read = match source.operand() {
                Operand::Register(register) => Read::Register {
                    register: u32::from(register) | u32::from(source.relative) << 8,
                    channel: source.channel,
                },
                Operand::PreviousVector | Operand::PreviousScalar => Read::Forwarded,
                _ => Read::Constant,
            };
        }
        let message = match ports.take(slot, &reads, cycles) {
            Ok(()) => continue,
            Err(Conflict::Port { cycle, channel }) => format!(
                "the read port of channel {} already reads another register in cycle {cycle}",
                swizzle::letter(channel)
            ),
            Err(Conflict::ThreeConstants) => "slot t cannot read three constants".to_owned(),
            Err(Conflict::BeforeConstants { source }) => {
                format!("slot t reads source {source} in a cycle that its constants take")
            }
        };
        faults.add(word, message);
    }
}

fn check_constant_ports(control: &Control, group: &Group, word: u32, faults: &mut Faults) {
    let mut halves = Vec::new();
    for source in group.instructions.iter().flat_map(Alu::sources) {
        if let Operand::Constant { window, offset } = source.operand() {
            let lock = control.locks[usize::from(window)];
            let half = (lock.buffer, lock.vector(offset), source.channel / 2);
            if !halves.contains(&half) {
                halves.push(half);
            }
        }
    }
    if halves.len() > CONSTANT_PORTS {
        let count = halves.len();
        faults.add(
            word,
            format!("the group reads {count} constant halves through two ports"),
        );
    }
}
