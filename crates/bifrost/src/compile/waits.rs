//! Gives each message a scoreboard slot, and each clause the waits that its successors need.
//!
//! The slots are used in turn, so that independent messages are in flight together.

use super::mir::Effect;
use crate::binary::{Clause, Header};
use crate::isa::{Message, Opcode, Unit};
use crate::validate::waits_for_older_pixels;

const GENERAL_SLOTS: usize = Header::DEPTH_SLOT as usize;
/// In place of a kind of [`Effect`]: a quad must load its varyings one at a time.
const INTERPOLATOR: u8 = 128;

/// The registers and other state that some messages read and write.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Traffic {
    pub reads: u64,
    pub writes: u64,
    pub effect: Effect,
}

impl Traffic {
    fn add(&mut self, other: &Traffic) {
        self.reads |= other.reads;
        self.writes |= other.writes;
        self.effect.reads |= other.effect.reads;
        self.effect.writes |= other.effect.writes;
    }
}

/// What must have happened before a clause starts.
#[derive(Clone, Copy, Default, PartialEq)]
struct Need {
    slots: u8,
    staging_barrier: bool,
}

/// `traffic` is that of each clause's own message.
pub fn set_waits(clauses: &mut [Clause], traffic: &[Traffic], successors: &[Vec<usize>]) {
    let mut traffic = traffic.to_vec();
    let mut turn = 0;
    for (clause, traffic) in clauses.iter_mut().zip(&mut traffic) {
        traffic.effect.reads &= !Effect::PIXEL;
        traffic.effect.writes &= !(Effect::PIXEL | Effect::OUTPUTS);
        let message = clause.header.message;
        if matches!(message, Some(Message::Varying | Message::VaryingTexture)) {
            traffic.effect.writes |= INTERPOLATOR;
        }
        clause.header.slot = match message {
            None | Some(Message::AlphaTest | Message::DepthStencil | Message::Blend) => 0,
            Some(Message::Barrier) => Header::COLOR_SLOT,
            Some(_) => {
                turn += 1;
                ((turn - 1) % GENERAL_SLOTS) as u8
            }
        };
    }

    // What may be in flight in each slot at the start of each clause. It only ever grows.
    let mut in_flight = vec![[Traffic::default(); GENERAL_SLOTS]; clauses.len()];
    let mut needs = vec![Need::default(); clauses.len()];
    let mut pending: std::collections::BTreeSet<usize> = (0..clauses.len()).collect();
    while let Some(index) = pending.pop_first() {
        let mut slots = in_flight[index];
        needs[index] = wait(&clauses[index], &traffic[index], &mut slots);
        if let Some(slot) = slots.get_mut(clauses[index].header.slot as usize) {
            slot.add(&traffic[index]);
        }
        for &next in &successors[index] {
            let before = in_flight[next];
            for (known, more) in in_flight[next].iter_mut().zip(&slots) {
                known.add(more);
            }
            pending.extend((in_flight[next] != before).then_some(next));
        }
    }

    for (clause, successors) in clauses.iter_mut().zip(successors) {
        let header = &mut clause.header;
        if header.message == Some(Message::Barrier) {
            header.waits |= 1 << header.slot;
        }
        for need in successors.iter().map(|&next| needs[next]) {
            header.waits |= need.slots;
            header.staging_barrier |= need.staging_barrier;
        }
    }
}

/// Works out what a clause needs, and takes what that finishes out of `slots`.
fn wait(clause: &Clause, own: &Traffic, slots: &mut [Traffic; GENERAL_SLOTS]) -> Need {
    let reads = clause
        .tuples
        .iter()
        .fold(own.reads, |set, tuple| set | tuple.read_set());
    let writes = clause
        .tuples
        .iter()
        .fold(own.writes, |set, tuple| set | tuple.write_set());
    let message = clause
        .message_tuple()
        .map(|at| clause.tuples[at].instruction(Unit::Add).opcode());
    let mut need = Need {
        slots: message.map_or(0, waits_for_older_pixels),
        staging_barrier: false,
    };
    for (index, slot) in slots.iter_mut().enumerate() {
        let depends = slot.writes & (reads | writes) != 0
            || slot.effect.writes & (own.effect.reads | own.effect.writes) != 0
            || slot.effect.reads & own.effect.writes != 0;
        // A blend shader may overwrite registers, and a barrier comes after everything.
        let drains = matches!(message, Some(Opcode::Blend | Opcode::Barrier));
        if depends || drains && *slot != Traffic::default() {
            need.slots |= 1 << index;
            *slot = Traffic::default();
        }
    }
    if slots.iter().any(|slot| slot.reads & writes != 0) {
        need.staging_barrier = true;
        slots.iter_mut().for_each(|slot| slot.reads = 0);
    }
    need
}
