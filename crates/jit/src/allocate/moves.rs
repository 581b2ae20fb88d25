//! Orders moves that must seem to happen at once.

use rustc_hash::FxHashMap;

use super::{Location, Move};

/// Orders `moves`, whose destinations all differ, so that none overwrites another's source.
pub(super) fn sequence(mut moves: Vec<Move>) -> Vec<Move> {
    if moves.len() < 2 {
        return moves;
    }
    let writers = moves.iter().enumerate();
    let writers: FxHashMap<_, _> = writers
        .map(|(i, step)| ((step.class, step.to), i))
        .collect();
    // The move that overwrites each one's source, and how many moves each must wait for.
    let overwriter = |step: &Move| writers.get(&(step.class, step.from)).copied();
    let overwriters: Vec<Option<usize>> = moves.iter().map(overwriter).collect();
    let mut waits = vec![0u32; moves.len()];
    overwriters
        .iter()
        .flatten()
        .for_each(|&index| waits[index] += 1);

    const DONE: u32 = u32::MAX;
    let mut ordered = Vec::with_capacity(moves.len() + 1);
    for first in 0..moves.len() {
        let mut next = Some(first);
        while let Some(index) = next.filter(|&index| waits[index] == 0) {
            ordered.push(moves[index]);
            waits[index] = DONE;
            next = overwriters[index];
            next.inspect(|&freed| waits[freed] -= 1);
        }
    }
    // Only cycles are left. Each is opened by setting one source aside.
    for first in 0..moves.len() {
        if waits[first] == DONE {
            continue;
        }
        let others = std::iter::successors(overwriters[first], |&index| overwriters[index]);
        let cycle: Vec<usize> = others.take_while(|&i| i != first).chain([first]).collect();
        let is_in_registers = |&index: &usize| matches!(moves[index].to, Location::Register(_));
        let aside = if cycle.iter().all(is_in_registers) {
            Location::Scratch
        } else {
            Location::Spare
        };
        ordered.push(Move {
            to: aside,
            ..moves[first]
        });
        moves[first].from = aside;
        for index in cycle {
            ordered.push(moves[index]);
            waits[index] = DONE;
        }
    }
    ordered
}
