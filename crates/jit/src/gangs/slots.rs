//! Gives a slot in the gang's frame to each value that outlives its strip.
//!
//! A label's parameter is coalesced with its arguments wherever their live ranges do not overlap,
//! innermost loops first. A loop then updates its values in place, and a gang that skips some code
//! has nothing to copy.

use std::cmp::Reverse;

use smallvec::{SmallVec, smallvec};

use super::divergence::Divergence;
use super::strips::Role;
use crate::live_ranges::{LiveRanges, share_slots};
use crate::machine::{Action, Class, Code, Edge, Var};
use crate::target::Target;

/// Each value's offset if it has a slot, and the size of the frame.
pub(super) fn assign(
    code: &Code,
    divergence: &Divergence,
    ranges: &LiveRanges,
    roles: &[Role],
    target: &Target,
) -> (Vec<Option<u32>>, u32) {
    let is_between_strips = |edge: &&Edge| matches!(roles[edge.position as usize], Role::After(_));
    let mut edges: Vec<&Edge> = code.edges.iter().filter(is_between_strips).collect();
    let depths = loop_depths(code);
    edges.sort_by_key(|edge| Reverse(depths[edge.label as usize]));

    let is_at_hand = |var: Var, user: Role| {
        roles[ranges.start[var.index()] as usize] == Role::InStrip(user.strip())
    };
    let mut webs = Webs::new(ranges);
    for &edge in &edges {
        let ends_strip = code.instructions[edge.position as usize].action == Action::Jump;
        for (arg, param) in code.flows(edge).filter(|flow| divergence.varies(flow.1)) {
            let web = webs.of(param);
            // The edge writes the slot, so no other web may have it by then.
            webs.reserve(web, edge.position);
            let is_coalesced = divergence.varies(arg) && webs.coalesce(web, arg);
            let is_copied_at_once = ends_strip && is_at_hand(arg, roles[edge.position as usize]);
            if divergence.varies(arg) && !is_coalesced && !is_copied_at_once {
                webs.of(arg);
            }
        }
    }
    for (instruction, role) in code.instructions.iter().zip(roles) {
        let edge = code
            .edge_of(instruction)
            .filter(|_| matches!(role, Role::InStrip(_)));
        let args = edge.iter().flat_map(|edge| &edge.args);
        for &var in instruction.operands().iter().chain(args) {
            if divergence.varies(var) && !is_at_hand(var, *role) {
                webs.of(var);
            }
        }
    }
    webs.into_slots(code, target)
}

/// How many loops each label is in.
fn loop_depths(code: &Code) -> Vec<u32> {
    let mut depths = vec![0; code.labels.len()];
    let mut ends = Vec::new();
    for (position, instruction) in (0..).zip(&code.instructions) {
        if instruction.action == Action::Label {
            while ends.pop_if(|end| *end < position).is_some() {}
            ends.extend(code.labels[instruction.imm as usize].loop_end);
            depths[instruction.imm as usize] = ends.len() as u32;
        }
    }
    depths
}

/// Values that share a slot.
struct Web {
    /// Their live ranges, in order.
    members: SmallVec<[(u32, u32, Var); 2]>,
    /// The first and last position at which the slot is in use.
    extent: (u32, u32),
}

struct Webs<'a> {
    ranges: &'a LiveRanges,
    index: Vec<Option<usize>>,
    all: Vec<Web>,
}

impl<'a> Webs<'a> {
    fn new(ranges: &'a LiveRanges) -> Self {
        Self {
            ranges,
            index: vec![None; ranges.start.len()],
            all: Vec::new(),
        }
    }

    /// A value's web, which is new if it had none.
    fn of(&mut self, var: Var) -> usize {
        *self.index[var.index()].get_or_insert_with(|| {
            let start = self.ranges.start[var.index()];
            let end = self.ranges.end[var.index()].max(start + 1);
            self.all.push(Web {
                members: smallvec![(start, end, var)],
                extent: (start, end),
            });
            self.all.len() - 1
        })
    }

    fn reserve(&mut self, web: usize, position: u32) {
        let (first, last) = &mut self.all[web].extent;
        (*first, *last) = (position.min(*first), position.max(*last));
    }

    /// Joins a value's web to `web`, unless they interfere. It gets no web of its own by this.
    fn coalesce(&mut self, web: usize, var: Var) -> bool {
        let is_new = self.index[var.index()].is_none();
        let mut pair = [web, self.of(var)];
        pair.sort_by_key(|&web| self.all[web].members.len());
        let Ok([small, large]) = self.all.get_disjoint_mut(pair) else {
            return true;
        };
        let place = |web: &Web, start: u32| web.members.partition_point(|other| other.1 <= start);
        let overlaps = |&(start, end, _): &(u32, u32, Var)| {
            (large.members.get(place(large, start))).is_some_and(|next| next.0 < end)
        };
        if small.members.iter().any(overlaps) {
            if is_new {
                self.all.pop();
                self.index[var.index()] = None;
            }
            return false;
        }
        for member in std::mem::take(&mut small.members) {
            large.members.insert(place(large, member.0), member);
            self.index[member.2.index()] = Some(pair[1]);
        }
        let (first, last) = small.extent;
        self.reserve(pair[1], first);
        self.reserve(pair[1], last);
        true
    }

    fn into_slots(self, code: &Code, target: &Target) -> (Vec<Option<u32>>, u32) {
        let mut slots = vec![None; code.vars.len()];
        let mut size = 0;
        for (is_vector, bytes) in [(true, 4 * target.lanes.width), (false, 8)] {
            let webs = self.all.iter().filter(|web| {
                let mut classes = web.members.iter().map(|member| code.class(member.2));
                (classes.next()).is_some_and(|class| (class == Class::Vector) == is_vector)
            });
            let new_slot = || {
                size += bytes;
                size - bytes
            };
            let extents = webs.map(|web| (web.extent, web)).collect();
            for (web, offset) in share_slots(extents, new_slot) {
                (web.members.iter()).for_each(|member| slots[member.2.index()] = Some(offset));
            }
        }
        (slots, size)
    }
}
