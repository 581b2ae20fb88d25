//! Gives each spilled value a slot in the frame, shared with those that are never live with it.

use crate::frame::Frame;
use crate::live_ranges::{LiveRanges, share_slots};
use crate::machine::{Class, Code, Place};
use crate::target::Target;

const SMALL_SLOT: u32 = 8;

/// The place in memory of each value that has one.
pub(super) fn assign(
    code: &Code,
    ranges: &LiveRanges,
    is_spilled: &[bool],
    target: &Target,
    frame: &mut Frame,
) -> Vec<Option<Place>> {
    // An edge writes a parameter's slot, so that is in use from the first edge to the last.
    let (mut start, mut end) = (ranges.start.clone(), ranges.end.clone());
    for edge in code.instructions.iter().filter_map(|i| code.edge_of(i)) {
        for param in &code.labels[edge.label as usize].params {
            start[param.index()] = start[param.index()].min(edge.position);
            end[param.index()] = end[param.index()].max(edge.position);
        }
    }
    let mut slots = Vec::from_iter(code.vars.iter().map(|info| info.fixed.or(info.kept_in)));
    let needs_slot = |&var: &usize| is_spilled[var] && slots[var].is_none();
    let spilled: Vec<usize> = (0..slots.len()).filter(needs_slot).collect();

    let is_one_word = |var: usize| code.vars[var].is_splat && target.has_broadcast_operands;
    let is_small = |var: usize| code.vars[var].class != Class::Vector || is_one_word(var);
    for (small, size) in [(true, SMALL_SLOT), (false, target.lanes.width * 4)] {
        let alike = spilled.iter().filter(|&&var| is_small(var) == small);
        let extents = alike.map(|&var| ((start[var], end[var]), var)).collect();
        for (var, offset) in share_slots(extents, || frame.add_slot(size)) {
            slots[var] = Some(match is_one_word(var) {
                true => Place::Splat(offset),
                false => Place::Frame(offset),
            });
        }
    }
    slots
}
