//! Which instructions of a block must come before which.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::mir::{Effect, Inst, Word};

pub type Edges = SmallVec<[usize; 6]>;

/// A register, or a kind of state from [`Effect`].
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Resource {
    Word(Word),
    State(u8),
}

#[derive(Default)]
struct History {
    writer: Option<usize>,
    readers_since: Edges,
}

fn states(set: u8) -> impl Iterator<Item = Resource> {
    let ordered = set & !Effect::OUTPUTS;
    (0..8)
        .filter(move |bit| ordered >> bit & 1 != 0)
        .map(Resource::State)
}

/// For each instruction, the earlier ones that it must follow. The writers of its operands come
/// first, in the operands' order. A branch follows everything.
pub fn dependencies(insts: &[Inst]) -> Vec<Edges> {
    let mut histories: FxHashMap<Resource, History> = FxHashMap::default();
    let mut is_followed = vec![false; insts.len()];
    let mut all = Vec::with_capacity(insts.len());
    for (index, inst) in insts.iter().enumerate() {
        let mut before = Edges::new();
        let mut follow = |earlier: usize| {
            if earlier != index && !before.contains(&earlier) {
                before.push(earlier);
            }
        };
        for resource in inst
            .uses()
            .map(Resource::Word)
            .chain(states(inst.effect.reads))
        {
            let history = histories.entry(resource).or_default();
            history.writer.into_iter().for_each(&mut follow);
            history.readers_since.push(index);
        }
        for resource in inst
            .defs()
            .map(Resource::Word)
            .chain(states(inst.effect.writes))
        {
            let history = histories.entry(resource).or_default();
            history
                .writer
                .replace(index)
                .into_iter()
                .for_each(&mut follow);
            history.readers_since.drain(..).for_each(&mut follow);
        }
        if inst.opcode().is_branch() {
            (0..index)
                .filter(|&earlier| !is_followed[earlier])
                .for_each(follow);
        }
        for &earlier in before.iter() {
            is_followed[earlier] = true;
        }
        all.push(before);
    }
    all
}
