//! Moves values to the thread's own memory when the registers cannot hold them all.
//!
//! Whole vectors are spilled, since a message moves four words for the price of one. The accesses
//! to a spilled vector fall into *visits*, runs that lie close together in one block. Each visit
//! has registers of its own, with one load before it and one store after.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::liveness::Liveness;
use super::mir::{Action, Arg, Code, Effect, Inst, Vector, Word, access};
use crate::isa::{Flag, Opcode};

/// Accesses this many instructions apart or fewer are one visit. A low limit means that earlier
/// rounds failed, so their visits are cut finer.
fn visit_gap(limit: u32) -> u32 {
    match limit {
        56.. => 12,
        44.. => 4,
        _ => 0,
    }
}

/// What has been spilled so far.
#[derive(Clone, Default)]
pub struct Spills {
    /// The end of what is in use of the thread's memory.
    pub bytes: u32,
    pub stores: u32,
    pub loads: u32,
}

/// A vector, and the points after the first and last instruction of each visit to it.
struct Candidate {
    vector: Vector,
    visits: Vec<(u32, u32)>,
    /// What it is a copy of, if that can be read again instead.
    source: Option<Arg>,
    cost: f64,
}

impl Candidate {
    fn is_visited_at(&self, point: u32) -> bool {
        let after = self
            .visits
            .partition_point(|&(first, _)| first <= point + 1);
        after > 0 && point <= self.visits[after - 1].1
    }
}

fn is_live_at(ranges: &[Range<u32>], point: u32) -> bool {
    let after = ranges.partition_point(|range| range.start <= point);
    after > 0 && point < ranges[after - 1].end
}

impl Spills {
    /// `bytes` is how much of the thread's memory arrays take.
    pub fn new(bytes: u32) -> Self {
        Self {
            bytes,
            ..Self::default()
        }
    }

    /// Spills until no more than `limit` words are live at once. Says whether it spilled anything.
    pub fn relieve(&mut self, code: &mut Code, limit: u32) -> bool {
        let liveness = Liveness::of(code);
        let chosen = choose(
            Self::candidates(code, &liveness, visit_gap(limit)),
            &liveness,
            limit,
        );
        let mut before: FxHashMap<u32, Vec<Inst>> = FxHashMap::default();
        let mut after: FxHashMap<u32, Vec<Inst>> = FxHashMap::default();
        for candidate in &chosen {
            for &(first, last) in &candidate.visits {
                let (load, store) = self.visit(code, &liveness, candidate, first, last);
                before.entry(first).or_default().extend(load);
                after.entry(last).or_default().extend(store);
            }
            self.bytes += u32::from(candidate.source.is_none()) * 4 * candidate.vector.len;
        }
        for (block, &start) in code.blocks.iter_mut().zip(&liveness.starts) {
            for (point, inst) in (start + 1..).zip(std::mem::take(&mut block.insts)) {
                block
                    .insts
                    .extend(before.remove(&point).into_iter().flatten());
                // A visit may end at the branch, and its store must then come first.
                let is_branch = inst.opcode().is_branch();
                let at = block.insts.len();
                block
                    .insts
                    .extend(after.remove(&point).into_iter().flatten());
                block
                    .insts
                    .insert(if is_branch { block.insts.len() } else { at }, inst);
            }
        }
        !chosen.is_empty()
    }

    fn candidates(code: &Code, liveness: &Liveness, gap: u32) -> Vec<Candidate> {
        let blank = |vector| Candidate {
            vector,
            visits: Vec::new(),
            source: None,
            cost: 0.0,
        };
        let mut all: FxHashMap<Word, (Candidate, u32)> = FxHashMap::default();
        for (block, &start) in code.blocks.iter().zip(&liveness.starts) {
            for (point, inst) in (start + 1..).zip(&block.insts) {
                let accesses = inst
                    .uses()
                    .map(|w| (w, false))
                    .chain(inst.defs().map(|w| (w, true)));
                for (word, is_write) in accesses.filter(|(word, _)| !word.is_physical()) {
                    let vector = code.vector_of(word);
                    let (candidate, writes) = all.entry(vector.first).or_insert((blank(vector), 0));
                    match candidate.visits.last_mut() {
                        Some((_, last)) if *last > start && point - *last <= gap => *last = point,
                        _ => {
                            candidate.visits.push((point, point));
                            candidate.cost += block.weight();
                        }
                    }
                    if is_write {
                        *writes += 1;
                        let is_constant = inst.opcode() == Opcode::Mov && inst.as_copy().is_none();
                        let is_all = is_constant && *writes == 1 && vector.len == 1;
                        candidate.source = is_all.then(|| inst.action.args[0]);
                    }
                }
            }
        }
        let mut all: Vec<Candidate> = all.into_values().map(|(candidate, _)| candidate).collect();
        all.retain(|candidate| candidate.visits.len() > 1);
        all.sort_by_key(|candidate| candidate.vector.first);
        all
    }

    /// Gives a visit its own vector, and gives the load and the store that it needs.
    fn visit(
        &mut self,
        code: &mut Code,
        liveness: &Liveness,
        candidate: &Candidate,
        first: u32,
        last: u32,
    ) -> (Option<Inst>, Option<Inst>) {
        let (old, new) = (candidate.vector, code.new_vector(candidate.vector.len));
        let (block, step) = liveness.locate(first);
        let insts = &mut code.blocks[block].insts[step.unwrap_or(0)..][..=(last - first) as usize];
        let lane =
            |word: Word| Some(word.0.wrapping_sub(old.first.0)).filter(|&lane| lane < old.len);
        let bits = |set: u32, word: Word| lane(word).map_or(set, |lane| set | 1 << lane);
        let (mut read, mut written) = (0, 0);
        for inst in insts.iter_mut() {
            read |= inst.uses().fold(0, bits) & !written;
            written = inst.defs().fold(written, bits);
            inst.rename(|word| lane(word).map_or(word, |lane| new.word(lane)));
        }
        let span = insts[0].span;
        if let Some(source) = candidate.source {
            return (
                (read != 0).then(|| Inst::mov(new.first, source, span)),
                None,
            );
        }
        let is_live = |word: &Word| is_live_at(&liveness.ranges[word.index()], last);
        let kept = written & old.words().filter(is_live).fold(0, bits);
        let extent = |set: u32| {
            (set != 0).then(|| (set.trailing_zeros(), set.ilog2() + 1 - set.trailing_zeros()))
        };
        // The store writes back the words between those that changed, too.
        let stored = extent(kept).map_or(0, |(start, len)| ((1 << len) - 1) << start);
        let transfer = |opcode, (start, len): (u32, u32)| {
            let address = [Arg::Constant(self.bytes + 4 * start), Arg::Constant(0)];
            let action = Action::new(access(opcode, len, Some(Flag::Tl)), &address, None);
            (Inst::new(action, span), Vector::new(new.word(start), len))
        };
        let load = extent(read | stored & !written).map(|extent| {
            let (inst, results) = transfer(Opcode::Load, extent);
            let effect = Effect::reading(Effect::SPILLS);
            Inst {
                results,
                effect,
                ..inst
            }
        });
        let store = extent(kept).map(|extent| {
            let (inst, staged) = transfer(Opcode::Store, extent);
            let effect = Effect::writing(Effect::SPILLS);
            Inst {
                staged,
                effect,
                ..inst
            }
        });
        self.loads += u32::from(load.is_some());
        self.stores += u32::from(store.is_some());
        (load, store)
    }
}

/// Goes through the program, and wherever too much is live takes what is cheapest for its size.
fn choose(mut candidates: Vec<Candidate>, liveness: &Liveness, limit: u32) -> Vec<Candidate> {
    let mut pressure = liveness.pressure();
    let ranges = |word: Word| &liveness.ranges[word.index()];
    let first_point = |candidate: &Candidate| {
        let starts = candidate
            .vector
            .words()
            .filter_map(|word| ranges(word).first());
        starts.map(|range| range.start).min()
    };
    candidates.sort_by_cached_key(|candidate| std::cmp::Reverse(first_point(candidate)));
    let (mut open, mut chosen) = (Vec::new(), Vec::new());
    for point in 0..liveness.points() as u32 {
        while let Some(next) = candidates.pop_if(|next| first_point(next) <= Some(point)) {
            open.push(next);
        }
        while pressure[point as usize] > limit {
            let goes_on = |word: Word| ranges(word).last().is_some_and(|range| range.end > point);
            open.retain(|candidate| candidate.vector.words().any(goes_on));
            let worth = |candidate: &Candidate| {
                let words = candidate.vector.words();
                let freed = words
                    .filter(|&word| is_live_at(ranges(word), point))
                    .count();
                let next = candidate.visits.iter().find(|visit| visit.0 > point);
                let distance = next.map_or(u32::MAX, |visit| visit.0 - point).min(256);
                let price = if candidate.source.is_some() { 0.1 } else { 1.0 } * candidate.cost;
                (freed > 0 && !candidate.is_visited_at(point))
                    .then(|| freed as f64 * f64::from(distance).powf(0.25) / price)
            };
            let worths = open
                .iter()
                .enumerate()
                .filter_map(|(at, candidate)| Some((at, worth(candidate)?)));
            let Some((best, _)) = worths.max_by(|a, b| a.1.total_cmp(&b.1)) else {
                break;
            };
            let best = open.swap_remove(best);
            for range in best.vector.words().flat_map(ranges) {
                let between_visits = range.clone().filter(|&at| !best.is_visited_at(at));
                between_visits.for_each(|at| pressure[at as usize] -= 1);
            }
            chosen.push(best);
        }
    }
    chosen
}
