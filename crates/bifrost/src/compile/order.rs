//! Orders the instructions of each block to need few registers, ahead of coalescing.
//!
//! No one order is best for every block, so a few are tried. All of them put a loop variable's new
//! value after the uses of its old one where they can, so that the two can share a register.

use rustc_hash::{FxHashMap, FxHashSet};

use super::dependencies::{Edges, dependencies};
use super::liveness::Liveness;
use super::mir::{Code, Inst, Word};

/// Below this pressure, the order of the source is kept.
const COMFORTABLE: usize = 24;

pub fn order(code: &mut Code) {
    let liveness = Liveness::of(code);
    // A join's own word, and the word that the join copies it to.
    let copied_to: FxHashMap<Word, Word> = code
        .insts()
        .filter_map(Inst::as_copy)
        .map(|(dest, source)| (source, dest))
        .collect();
    for (block, live_out) in code.blocks.iter_mut().zip(&liveness.live_out) {
        let mut graph = Graph {
            insts: &block.insts,
            before: dependencies(&block.insts),
            live_out: live_out.iter().copied().collect(),
        };
        graph.delay_updates(&copied_to);
        let has_effect = |inst: &Inst| inst.effect.writes != 0;
        let computes = |inst: &Inst| {
            let is_source = inst.results.len > 0 || inst.uses().next().is_none();
            has_effect(inst) || !is_source && inst.as_copy().is_none()
        };
        let mut best = graph.on_demand(computes);
        if graph.peak(&best) > COMFORTABLE {
            let others = [graph.on_demand(has_effect), graph.greedy(&best)];
            let all = [best].into_iter().chain(others);
            best = all
                .min_by_key(|order| graph.peak(order))
                .unwrap_or_default();
        }
        block.insts = best.iter().map(|&at| block.insts[at].clone()).collect();
    }
}

struct Graph<'a> {
    insts: &'a [Inst],
    before: Vec<Edges>,
    live_out: FxHashSet<Word>,
}

impl Graph<'_> {
    fn delay_updates(&mut self, copied_to: &FxHashMap<Word, Word>) {
        let mut readers: FxHashMap<Word, Vec<usize>> = FxHashMap::default();
        let mut writers: FxHashMap<Word, usize> = FxHashMap::default();
        for (index, inst) in self.insts.iter().enumerate() {
            for word in inst.uses() {
                readers.entry(word).or_default().push(index);
            }
            writers.extend(inst.defs().map(|word| (word, index)));
        }
        let copies = self.insts.iter().filter_map(Inst::as_copy);
        for (join, new) in copies.filter(|(join, _)| self.live_out.contains(join)) {
            let old_readers = copied_to.get(&join).and_then(|old| readers.get(old));
            let (Some(old_readers), Some(&update)) = (old_readers, writers.get(&new)) else {
                continue;
            };
            let mut is_clear = vec![false; self.insts.len()];
            for &reader in old_readers {
                if !self.depends_on(reader, update, &mut is_clear) {
                    self.before[update].push(reader);
                }
            }
        }
    }

    /// `is_clear` remembers the instructions that are known not to depend on `earlier`.
    fn depends_on(&self, inst: usize, earlier: usize, is_clear: &mut [bool]) -> bool {
        let depends = inst == earlier
            || !is_clear[inst]
                && self.before[inst]
                    .iter()
                    .any(|&next| self.depends_on(next, earlier, is_clear));
        is_clear[inst] = !depends;
        depends
    }

    /// Keeps the order of the instructions that pass `is_anchor`, and puts each other one just
    /// ahead of the first that needs it.
    fn on_demand(&self, is_anchor: impl Fn(&Inst) -> bool) -> Vec<usize> {
        let mut order = Vec::with_capacity(self.insts.len());
        let mut is_placed = vec![false; self.insts.len()];
        let all = || 0..self.insts.len();
        let anchors =
            all().filter(|&at| is_anchor(&self.insts[at]) && !self.insts[at].opcode().is_branch());
        let leaves_block = |&at: &usize| {
            self.insts[at]
                .defs()
                .any(|word| self.live_out.contains(&word))
        };
        for root in anchors.chain(all().filter(leaves_block)).chain(all()) {
            self.place(root, &mut is_placed, &mut order);
        }
        order
    }

    fn place(&self, inst: usize, is_placed: &mut [bool], order: &mut Vec<usize>) {
        if !std::mem::replace(&mut is_placed[inst], true) {
            // The operand that ends the longest chain is likely the latest.
            let mut before = self.before[inst].clone();
            before.sort_by_key(|&at| (self.before[at].is_empty(), std::cmp::Reverse(at)));
            for &at in before.iter() {
                self.place(at, is_placed, order);
            }
            order.push(inst);
        }
    }

    /// Always takes the instruction that adds the fewest live words, and of those the first in
    /// `hint`. A load counts as four, so that what is loaded gets used up first.
    fn greedy(&self, hint: &[usize]) -> Vec<usize> {
        let mut uses_left: FxHashMap<Word, usize> = FxHashMap::default();
        let all_uses = self.insts.iter().flat_map(Inst::uses);
        for word in all_uses.chain(self.live_out.iter().copied()) {
            *uses_left.entry(word).or_default() += 1;
        }
        let mut is_placed = vec![false; self.insts.len()];
        let (mut order, mut left) = (Vec::new(), hint.to_vec());
        while !left.is_empty() {
            let growth = |&(_, &at): &(usize, &usize)| {
                let inst = &self.insts[at];
                let is_last_use =
                    |word: &Word| uses_left[word] == inst.uses().filter(|w| w == word).count();
                let is_source = inst.results.len > 0 || inst.uses().next().is_none();
                let freed = inst.uses().filter(is_last_use).count() as i32;
                if is_source {
                    4
                } else {
                    inst.actions().filter(|a| a.dest.is_some()).count() as i32 - freed
                }
            };
            let is_ready =
                |&(_, &at): &(usize, &usize)| self.before[at].iter().all(|&b| is_placed[b]);
            let next = left.iter().enumerate().filter(is_ready).min_by_key(growth);
            let next = left.remove(next.map_or(0, |(place, _)| place));
            for word in self.insts[next].uses() {
                *uses_left.entry(word).or_default() -= 1;
            }
            is_placed[next] = true;
            order.push(next);
        }
        order
    }

    fn peak(&self, order: &[usize]) -> usize {
        let mut live = self.live_out.clone();
        let mut peak = live.len();
        for inst in order.iter().rev().map(|&at| &self.insts[at]) {
            live.extend(inst.defs());
            peak = peak.max(live.len());
            for word in inst.defs() {
                live.remove(&word);
            }
            live.extend(inst.uses());
        }
        peak.max(live.len())
    }
}
