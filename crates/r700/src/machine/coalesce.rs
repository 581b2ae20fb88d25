//! Removes the copies at the joins of control flow, by giving both sides one register.

use std::collections::BTreeMap;
use std::ops::Range;

use super::{Code, Inst, Kind, Liveness, Origin, Pin, Reg};

/// Merges the registers of each copy whose lives do not overlap, in the hottest blocks first.
pub(crate) fn coalesce(code: &mut Code) {
    postpone_copied(code);
    let mut lives = lives(code);
    let mut merged_into: Vec<Reg> = (0..code.pins.len()).collect();
    let find = |merged_into: &[Reg], mut reg: Reg| {
        while merged_into[reg] != reg {
            reg = merged_into[reg];
        }
        reg
    };
    let mut blocks: Vec<_> = code.blocks.iter().collect();
    blocks.sort_by(|a, b| b.frequency.total_cmp(&a.frequency));
    let insts = blocks.into_iter().flat_map(|block| &block.insts);
    for (to, from) in insts.filter_map(Inst::as_copy) {
        let [to, from] = [to, from].map(|reg| find(&merged_into, reg));
        let [small, large] = match lives[to].len() < lives[from].len() {
            true => [to, from],
            false => [from, to],
        };
        let is_pinned = |reg: Reg| code.pins[reg] != Pin::default();
        if to == from || (is_pinned(to) && is_pinned(from)) || overlap(&lives[small], &lives[large])
        {
            continue;
        }
        if is_pinned(small) {
            code.pins[large] = std::mem::take(&mut code.pins[small]);
        }
        merged_into[small] = large;
        let moved = std::mem::take(&mut lives[small]);
        lives[large].extend(moved);
    }
    for block in &mut code.blocks {
        block.insts.retain_mut(|inst| {
            inst.results = inst.results.map(|reg| Some(find(&merged_into, reg?)));
            for source in &mut inst.sources {
                if let Origin::Reg(reg) = &mut source.origin {
                    *reg = find(&merged_into, *reg);
                }
            }
            inst.as_copy().is_none_or(|(to, from)| to != from)
        });
    }
}

/// The start and the end of each range in which a register is live.
type Life = BTreeMap<usize, usize>;

fn overlap(few: &Life, many: &Life) -> bool {
    few.iter().any(|(&start, &end)| {
        let last_before = many.range(..end).next_back();
        last_before.is_some_and(|(_, &other_end)| other_end > start)
    })
}

/// Where each register holds a value: from just after a write up to the last read of it.
fn lives(code: &Code) -> Vec<Life> {
    let liveness = Liveness::new(code);
    let mut lives: Vec<Vec<Range<usize>>> = vec![Vec::new(); code.pins.len()];
    let extend = |life: &mut Vec<Range<usize>>, time: usize| {
        for range in life.last_mut().into_iter() {
            range.end = time + 1;
        }
    };
    let mut time = 0;
    for (index, block) in code.blocks.iter().enumerate() {
        for &reg in &liveness.live_in[index] {
            lives[reg].push(time..time + 1);
        }
        for inst in &block.insts {
            inst.reads().for_each(|reg| extend(&mut lives[reg], time));
            time += 1;
            for reg in inst.writes() {
                lives[reg].push(time..time + 1);
            }
        }
        for &reg in &liveness.live_out[index] {
            extend(&mut lives[reg], time);
        }
        time += 1;
    }
    let ends = |range: Range<usize>| (range.start, range.end);
    let as_life = |ranges: Vec<_>| ranges.into_iter().map(ends).collect();
    lives.into_iter().map(as_life).collect()
}

/// Moves each instruction whose result gets copied down to its first use.
///
/// A loop's next value can take the old one's register only if it comes after the old one's uses.
fn postpone_copied(code: &mut Code) {
    let mut writes = vec![0; code.pins.len()];
    for reg in code.insts().flat_map(Inst::writes) {
        writes[reg] += 1;
    }
    let mut is_copied = vec![false; code.pins.len()];
    for (_, from) in code.insts().filter_map(Inst::as_copy) {
        is_copied[from] = true;
    }
    let mut waiting_at: Vec<Option<usize>> = vec![None; code.pins.len()];
    for block in &mut code.blocks {
        let mut waiting: Vec<Option<Inst>> = Vec::new();
        let mut released = 0;
        for inst in std::mem::take(&mut block.insts) {
            // This may overwrite what those that wait still read, and a test ends the block.
            let overwrites = inst.writes().any(|reg| writes[reg] > 1);
            if overwrites || inst.op().is_some_and(|op| op.is_predicate()) {
                block
                    .insts
                    .extend(waiting[released..].iter_mut().filter_map(Option::take));
                released = waiting.len();
            }
            for at in inst.reads().filter_map(|reg| waiting_at[reg].take()) {
                block.insts.extend(waiting[at].take());
            }
            let is_pure = matches!(inst.kind, Kind::Alu { .. }) && !overwrites;
            match inst.results {
                [Some(reg), None, None, None] if is_pure && is_copied[reg] => {
                    waiting_at[reg] = Some(waiting.len());
                    waiting.push(Some(inst));
                }
                _ => block.insts.push(inst),
            }
        }
        block.insts.extend(waiting.into_iter().flatten());
        for reg in block.insts.iter().flat_map(Inst::writes) {
            waiting_at[reg] = None;
        }
    }
}
