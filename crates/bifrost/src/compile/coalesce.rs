//! Removes copies by giving both ends one word, wherever they never hold different values at once.
//!
//! A scalar can join a vector, and anything can join the hardware's registers, which are one long
//! vector. So this also gathers a message's operands and meets the calling conventions.

use std::collections::BTreeMap;

use super::liveness::Liveness;
use super::mir::{Code, Inst, MAX_VECTOR, REGISTERS, Word};
use crate::interface::TWO_THREAD_REGISTERS;

/// For each range in which a word is live, by its start: its end, and which value it holds.
type Lane = BTreeMap<u32, (u32, u32)>;

/// Words that will lie side by side.
#[derive(Default)]
struct Group {
    lanes: Vec<Lane>,
    members: Vec<Word>,
}

struct Coalescer {
    groups: Vec<Group>,
    /// The group and lane of each word. Group 0 is the hardware's registers.
    homes: Vec<(usize, usize)>,
}

pub fn coalesce(code: &mut Code) {
    let mut coalescer = Coalescer::new(code);
    let mut copies: Vec<(u32, (Word, Word))> = Vec::new();
    for block in &code.blocks {
        let own = block.insts.iter().filter_map(Inst::as_copy);
        copies.extend(own.map(|copy| (block.depth, copy)));
    }
    copies.sort_by_key(|&(depth, _)| std::cmp::Reverse(depth));
    for (_, (dest, source)) in copies {
        coalescer.merge(dest, source);
    }

    let mut merged = Code::default();
    let sizes = coalescer
        .groups
        .iter()
        .skip(1)
        .map(|group| group.lanes.len() as u32);
    let firsts: Vec<u32> = [0]
        .into_iter()
        .chain(sizes.map(|len| merged.new_vector(len).first.0))
        .collect();
    merged.blocks = std::mem::take(&mut code.blocks);
    for block in &mut merged.blocks {
        block.insts.retain_mut(|inst| {
            inst.rename(|word| {
                let (group, lane) = coalescer.homes[word.index()];
                Word(firsts[group] + lane as u32)
            });
            inst.as_copy().is_none_or(|(dest, source)| dest != source)
        });
    }
    *code = merged;
}

/// For each word that is written once, the first word in the chain of copies that it comes from.
fn origins(code: &Code) -> Vec<Option<u32>> {
    let mut writes = vec![0; code.word_count()];
    for word in code.insts().flat_map(Inst::defs) {
        writes[word.index()] += 1;
    }
    let is_fixed = |word: u32| word >= REGISTERS && writes[word as usize] == 1;
    let mut origins: Vec<_> = (0..writes.len() as u32)
        .map(|w| is_fixed(w).then_some(w))
        .collect();
    for (dest, source) in code.insts().filter_map(Inst::as_copy) {
        if is_fixed(dest.0) && is_fixed(source.0) {
            origins[dest.index()] = origins[source.index()];
        }
    }
    origins
}

impl Coalescer {
    fn new(code: &Code) -> Self {
        let (liveness, origins) = (Liveness::of(code), origins(code));
        let mut unknowns = code.word_count() as u32;
        let mut lane = |word: Word| -> Lane {
            let ranges = liveness.ranges[word.index()].iter().map(|range| {
                let (block, step) = liveness.locate(range.start);
                let copy = step.and_then(|step| code.blocks[block].insts[step].as_copy());
                let value = origins[word.index()].or_else(|| origins[copy?.1.index()]);
                unknowns += 1;
                (range.start, (range.end, value.unwrap_or(unknowns)))
            });
            ranges.collect()
        };
        let mut homes = vec![(0, 0); code.word_count()];
        let vectors = [code.vector_of(Word(0))].into_iter().chain(code.vectors());
        let groups = vectors.enumerate().map(|(group, vector)| {
            for (lane, word) in vector.words().enumerate() {
                homes[word.index()] = (group, lane);
            }
            let lanes: Vec<Lane> = vector.words().map(&mut lane).collect();
            let is_used = group == 0 || lanes.iter().any(|lane| !lane.is_empty());
            Group {
                lanes: if is_used { lanes } else { Vec::new() },
                members: vector.words().collect(),
            }
        });
        let groups = groups.collect();
        Self { groups, homes }
    }

    fn merge(&mut self, a: Word, b: Word) {
        let mut ends = [a, b].map(|word| self.homes[word.index()]);
        // The second group moves into the first.
        ends.sort_by_key(|&(group, lane)| {
            let Group { lanes, members } = &self.groups[group];
            std::cmp::Reverse((group == 0, lane, lanes.len(), members.len()))
        });
        let [(kept, kept_lane), (moved, moved_lane)] = ends;
        let Some(shift) = kept_lane.checked_sub(moved_lane).filter(|_| kept != moved) else {
            return;
        };
        let end = shift + self.groups[moved].lanes.len();
        let is_allowed = |lane: usize| match kept {
            0 => TWO_THREAD_REGISTERS
                .checked_shr(lane as u32)
                .is_some_and(|set| set & 1 != 0),
            _ => lane < MAX_VECTOR as usize,
        };
        let mut pairs = self.groups[kept]
            .lanes
            .iter()
            .skip(shift)
            .zip(&self.groups[moved].lanes);
        if !(shift..end).all(is_allowed) || pairs.any(|(a, b)| clash(a, b)) {
            return;
        }
        let Group { lanes, members } = std::mem::take(&mut self.groups[moved]);
        let group = &mut self.groups[kept];
        group.lanes.resize(group.lanes.len().max(end), Lane::new());
        for (into, lane) in group.lanes[shift..].iter_mut().zip(lanes) {
            for (start, rest) in lane {
                occupy(into, start, rest);
            }
        }
        for word in &members {
            self.homes[word.index()] = (kept, self.homes[word.index()].1 + shift);
        }
        group.members.extend(members);
    }
}

fn overlapping(lane: &Lane, start: u32, end: u32) -> impl Iterator<Item = (u32, (u32, u32))> {
    let earlier = lane.range(..end).rev().map(|(&start, &rest)| (start, rest));
    earlier.take_while(move |&(_, (other_end, _))| other_end > start)
}

fn clash(a: &Lane, b: &Lane) -> bool {
    let (few, many) = if a.len() < b.len() { (a, b) } else { (b, a) };
    few.iter().any(|(&start, &(end, value))| {
        overlapping(many, start, end).any(|(_, other)| other.1 != value)
    })
}

/// Adds a range, and joins it with those that it overlaps, which hold the same value.
fn occupy(lane: &mut Lane, mut start: u32, (mut end, value): (u32, u32)) {
    for (other_start, (other_end, _)) in overlapping(lane, start, end).collect::<Vec<_>>() {
        lane.remove(&other_start);
        (start, end) = (start.min(other_start), end.max(other_end));
    }
    lane.insert(start, (end, value));
}
