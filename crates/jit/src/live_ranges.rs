//! The stretch of the code in which each virtual register is live.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::machine::{Action, Code, Place, Var};

pub(crate) struct LiveRanges {
    /// Where each is defined. One that is read from a gang's frame starts at its first use.
    pub start: Vec<u32>,
    /// Its last use, or the end of the outermost loop that uses it and does not define it.
    pub end: Vec<u32>,
}

impl LiveRanges {
    pub(crate) fn new(code: &Code) -> Self {
        let (mut starts, mut ends) = (vec![0; code.vars.len()], vec![0; code.vars.len()]);
        // The start and end of each open loop, outermost first.
        let mut loops: Vec<(u32, u32)> = Vec::new();
        for (position, instruction) in (0..).zip(&code.instructions) {
            while loops.pop_if(|(_, end)| *end < position).is_some() {}
            let mut read = |var: &Var| {
                let start = &mut starts[var.index()];
                if let (0, Some(Place::Gang(_))) = (*start, code.vars[var.index()].fixed) {
                    *start = position;
                }
                let entered = loops.iter().rev().take_while(|(header, _)| header > start);
                let end = entered.last().map_or(position, |&(_, end)| end + 1);
                ends[var.index()] = end.max(ends[var.index()]);
            };
            instruction.operands().iter().for_each(&mut read);
            if let Some(edge) = code.edge_of(instruction) {
                edge.args.iter().for_each(read);
            } else if instruction.action == Action::Label {
                let end = code.labels[instruction.imm as usize].loop_end;
                loops.extend(end.map(|end| (position, end)));
            }
            for var in code.definitions(instruction) {
                (starts[var.index()], ends[var.index()]) = (position, position);
            }
        }
        Self {
            start: starts,
            end: ends,
        }
    }
}

/// Gives each item a slot for its first to its last position, by linear scan.
pub(crate) fn share_slots<T>(
    mut items: Vec<((u32, u32), T)>,
    mut new_slot: impl FnMut() -> u32,
) -> impl Iterator<Item = (T, u32)> {
    items.sort_by_key(|item| item.0.0);
    let mut in_use = BinaryHeap::new();
    items.into_iter().map(move |((first, last), item)| {
        let slot = match in_use.peek() {
            Some(&Reverse((ended, slot))) if ended < first => {
                in_use.pop();
                slot
            }
            _ => new_slot(),
        };
        in_use.push(Reverse((last, slot)));
        (item, slot)
    })
}
