//! Gives each spilled value a slot in the frame, shared with those that are never live with it.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::lifetimes::Lifetimes;
use crate::frame::Frame;
use crate::machine::{Class, Code, Place};
use crate::target::Target;

const SMALL_SLOT: u32 = 8;

/// The home of each value that has one.
pub(super) fn assign(
    code: &Code,
    lifetimes: &Lifetimes,
    is_spilled: &[bool],
    target: &Target,
    frame: &mut Frame,
) -> Vec<Option<Place>> {
    // An edge writes a parameter's slot, so that is in use from the first edge to the last.
    let (mut start, mut end) = (lifetimes.start.clone(), lifetimes.end.clone());
    for edge in &code.edges {
        for param in &code.labels[edge.label as usize].params {
            start[param.index()] = start[param.index()].min(edge.position);
            end[param.index()] = end[param.index()].max(edge.position);
        }
    }
    let mut homes: Vec<Option<Place>> = code.vars.iter().map(|info| info.fixed).collect();
    let needs_slot = |&var: &usize| is_spilled[var] && homes[var].is_none();
    let mut spilled: Vec<usize> = (0..homes.len()).filter(needs_slot).collect();
    spilled.sort_unstable_by_key(|&var| start[var]);

    let is_one_word = |var: usize| code.vars[var].is_splat && target.has_broadcast_operands;
    let is_small = |var: usize| code.vars[var].class != Class::Vector || is_one_word(var);
    for (small, size) in [(true, SMALL_SLOT), (false, target.lanes.width * 4)] {
        let mut in_use = BinaryHeap::new();
        for &var in spilled.iter().filter(|&&var| is_small(var) == small) {
            let offset = match in_use.peek() {
                Some(&Reverse((last, offset))) if last < start[var] => {
                    in_use.pop();
                    offset
                }
                _ => frame.add_slot(size),
            };
            in_use.push(Reverse((end[var], offset)));
            homes[var] = Some(if is_one_word(var) {
                Place::Splat(offset)
            } else {
                Place::Frame(offset)
            });
        }
    }
    homes
}
