//! Privatises the atomics whose results nothing reads, as in histograms, counters and bounds.
//!
//! Nothing can see when those happen, so each thread keeps partial results of its own, and merges
//! them once a job. A locked instruction takes tens of cycles, and the threads would fight for the
//! same cache lines at every lane.
//!
//! In `dst[i] = x; atomicAdd(counts[bin], 1)`, the words of `counts` are privatised even if both
//! arrays are in one buffer. A store that may reach a privatised word merges that word first.

use std::ops::RangeInclusive;

use shadelane_ir::{
    AtomicOp, Function, Inst, Memory, MemoryId, Module, Node, Op, Region, Space, Table, Type, Value,
};

use crate::writer::Writer;

/// The most words of a buffer that are privatised. Atomics on the rest go straight there.
const MAX_WORDS: u32 = 4096;
/// How far to follow an index's operands.
const MAX_DEPTH: u32 = 6;

#[derive(Clone, Copy)]
pub(crate) struct Privatized {
    buffer: MemoryId,
    op: AtomicOp,
    /// The buffer's words from `start` on have the `len` partial results in `partials`.
    start: u32,
    len: u32,
    partials: MemoryId,
    /// Whether any store may reach those words.
    is_stored_to: bool,
}

/// The operand that changes nothing, for an op that may be regrouped.
fn identity(op: AtomicOp) -> Option<u32> {
    match op {
        AtomicOp::Add | AtomicOp::UMax | AtomicOp::Or | AtomicOp::Xor => Some(0),
        AtomicOp::UMin | AtomicOp::And => Some(u32::MAX),
        AtomicOp::SMin => Some(i32::MAX as u32),
        AtomicOp::SMax => Some(i32::MIN as u32),
        AtomicOp::Swap | AtomicOp::CompareSwap | AtomicOp::Insert => None,
    }
}

/// A load, store or atomic on a writable buffer.
struct Access<'a> {
    inst: &'a Inst,
    words: RangeInclusive<u32>,
    is_read: bool,
}

impl Access<'_> {
    /// The op, if this is an atomic that could wait.
    fn deferrable(&self) -> Option<AtomicOp> {
        let can_wait = self.inst.op == Op::Atomic && !self.is_read;
        Some(self.inst.atomic).filter(|&op| can_wait && identity(op).is_some())
    }
}

/// Finds such words, and adds a memory for each set of partial results.
pub(crate) fn find(kernel: &Module, memories: &mut Table<MemoryId, Memory>) -> Vec<Privatized> {
    /// Keeps the search linear.
    const MAX_TRIES: usize = 16;
    if !kernel.has_inst(|inst| inst.op == Op::Atomic) {
        return Vec::new();
    }
    let (function, uses) = (kernel.entry(), kernel.entry().use_counts());
    let is_access = |inst: &Inst| {
        matches!(inst.op, Op::Load | Op::Store | Op::Atomic)
            && kernel.memories[inst.memory()].space == (Space::Buffer { writable: true })
    };
    // A loop that reads could be waiting for an answer to the atomic.
    let is_read = |value| uses[value] > 0 && is_access(&function.insts[value]);
    if is_in_loop(&function.body, false, &is_read) {
        return Vec::new();
    }
    let mut accesses = Vec::new();
    function.walk_insts(|value, inst| {
        if is_access(inst) {
            accesses.push(Access {
                inst,
                words: interval(function, inst.operands[0], MAX_DEPTH),
                is_read: uses[value] > 0,
            });
        }
    });
    let mut seeds: Vec<&Access> = accesses
        .iter()
        .filter(|a| a.deferrable().is_some())
        .collect();
    seeds.sort_by_key(|seed| (seed.inst.memory(), *seed.words.start()));
    let mut found: Vec<Privatized> = Vec::new();
    let mut tries = 0..MAX_TRIES;
    for seed in seeds {
        let (buffer, start) = (seed.inst.memory(), *seed.words.start());
        let covers = |last: &Privatized| last.buffer == buffer && start - last.start < last.len;
        if found.last().is_some_and(covers) || tries.next().is_none() {
            continue;
        }
        if let Some((len, is_stored_to)) = extent(seed, &accesses) {
            found.push(Privatized {
                buffer,
                op: seed.inst.atomic,
                start,
                len,
                partials: memories.push(Memory::new("partials", Space::Shared, len)),
                is_stored_to,
            });
        }
    }
    found
}

/// Whether any instruction in a loop passes the test.
fn is_in_loop(region: &Region, is_inside: bool, test: &impl Fn(Value) -> bool) -> bool {
    region.nodes.iter().any(|node| match node {
        Node::Inst(value) => is_inside && test(*value),
        Node::Loop(node) => is_in_loop(&node.body, true, test),
        _ => node.regions().any(|arm| is_in_loop(arm, is_inside, test)),
    })
}

/// How many words from the first that `seed` reaches can be privatised, and whether they are
/// stored to.
fn extent(seed: &Access, accesses: &[Access]) -> Option<(u32, bool)> {
    let (buffer, start) = (seed.inst.memory(), *seed.words.start());
    // Two bindings may be the same words, so a read of another could tell.
    if accesses
        .iter()
        .any(|other| other.is_read && other.inst.memory() != buffer)
    {
        return None;
    }
    let reaching = accesses.iter();
    let reaching =
        reaching.filter(|other| other.inst.memory() == buffer && *other.words.end() >= start);
    let (alike, others): (Vec<_>, Vec<_>) =
        reaching.partition(|other| other.deferrable() == seed.deferrable());
    let limit = start.saturating_add(MAX_WORDS).min(i32::MAX as u32);
    let near = alike.iter().filter(|other| *other.words.start() < limit);
    let mut end = limit.min(
        near.map(|other| *other.words.end())
            .max()?
            .saturating_add(1),
    );

    // A kernel that reads could see another thread's flag, and then store.
    let may_store = !accesses.iter().any(|other| other.is_read);
    let mut is_stored_to = false;
    for other in others {
        match *other.words.start() {
            first if first > start => end = end.min(first),
            _ if may_store && other.inst.op == Op::Store => is_stored_to = true,
            _ => return None,
        }
    }
    Some((end - start, is_stored_to))
}

/// The least and the most that an index can be.
fn interval(function: &Function, value: Value, depth: u32) -> RangeInclusive<u32> {
    const ANY: RangeInclusive<u32> = 0..=u32::MAX;
    let inst = &function.insts[value];
    let operand = |index: usize| interval(function, inst.operands[index], depth - 1).into_inner();
    let monotonic = |op: fn(u32, u32) -> Option<u32>| {
        let (a, b) = (operand(0), operand(1));
        Some(op(a.0, b.0)?..=op(a.1, b.1)?)
    };
    let known = match (inst.op, function.constant(inst.operands[1])) {
        (Op::Const, _) => Some(inst.imm..=inst.imm),
        _ if function.params.contains(&value) => Some(0..=i32::MAX as u32),
        _ if depth == 0 => None,
        (Op::IAdd, _) => monotonic(u32::checked_add),
        (Op::IMul, _) => monotonic(u32::checked_mul),
        (Op::UMin, _) => monotonic(|a, b| Some(a.min(b))),
        (Op::Shl, Some(..32)) => monotonic(|a, count| a.checked_mul(1 << count)),
        (Op::UShr, Some(..32)) => monotonic(u32::checked_shr),
        (Op::And, Some(mask)) => Some(0..=mask),
        (Op::URem, Some(divisor @ 1..)) => Some(0..=divisor - 1),
        _ => None,
    };
    known.unwrap_or(ANY)
}

impl Writer<'_> {
    /// Runs `body` for each vector of partial results, with its start and the lanes that exist.
    fn for_partial_rows(&mut self, body: impl Fn(&mut Self, Privatized, [Value; 2])) {
        for set in self.privatized.clone() {
            let len = self.op_with(Op::Length, set.buffer.0, &[]);
            let len = self.by(Op::UMax, len, set.start);
            let len = self.by(Op::ISub, len, set.start);
            let len = self.by(Op::UMin, len, set.len);
            self.op(Op::Barrier, &[]);
            self.for_rows(len, |this, row| body(this, set, row));
            self.op(Op::Barrier, &[]);
        }
    }

    fn atomic_lanes(
        &mut self,
        atomic: AtomicOp,
        memory: MemoryId,
        [index, value, mask]: [Value; 3],
    ) -> Value {
        let args = [index, value, value, mask];
        let inst = Inst::new(Op::AtomicLanes, Type::Word, memory.0, &args);
        self.emit(Inst { atomic, ..inst })
    }

    fn identity(&mut self, set: Privatized) -> Value {
        self.word(identity(set.op).expect("only such ops are privatised"))
    }

    pub(crate) fn clear_partials(&mut self) {
        self.for_partial_rows(|this, set, [start, mask]| {
            let identity = this.identity(set);
            this.op_with(Op::StoreRow, set.partials.0, &[start, identity, mask]);
        });
    }

    pub(crate) fn merge_partials(&mut self) {
        self.for_partial_rows(|this, set, [start, mask]| {
            let partials = this.op_with(Op::LoadRow, set.partials.0, &[start, mask]);
            let place = this.add(start, this.lane);
            this.merge(set, place, partials, mask);
        });
    }

    fn merge(&mut self, set: Privatized, place: Value, partials: Value, mask: Value) {
        let (index, identity) = (self.by(Op::IAdd, place, set.start), self.identity(set));
        let is_changed = self.op(Op::INe, &[partials, identity]);
        let mask = self.and(mask, is_changed);
        self.atomic_lanes(set.op, set.buffer, [index, partials, mask]);
    }

    /// Each lane's place among the partial results, and the lanes of `mask` that have one.
    fn place_in(&mut self, set: Privatized, index: Value, mask: Value) -> [Value; 2] {
        let place = self.by(Op::ISub, index, set.start);
        let is_inside = self.by(Op::ULt, place, set.len);
        [place, self.and(mask, is_inside)]
    }

    /// Applies what it can of an atomic to partial results, and gives the lanes that are left.
    pub(crate) fn apply_privately(&mut self, atomic: &Inst, mut mask: Value) -> Value {
        let [index, value, ..] = atomic.operands;
        for set in self.privatized.clone() {
            if (set.buffer, set.op) == (atomic.memory(), atomic.atomic) {
                let [place, private] = self.place_in(set, index, mask);
                self.atomic_lanes(set.op, set.partials, [place, value, private]);
                mask = self.op(Op::BXor, &[mask, private]);
            }
        }
        mask
    }

    /// Merges the partial results of the words that a store is about to replace.
    pub(crate) fn merge_before(&mut self, store: &Inst, mask: Value) {
        for set in self.privatized.clone() {
            if set.buffer == store.memory() && set.is_stored_to {
                let [place, private] = self.place_in(set, store.operands[0], mask);
                let is_any = self.op(Op::Any, &[private]);
                self.flush_stores();
                self.begin_rare_if(is_any);
                let identity = self.identity(set);
                let taken =
                    self.atomic_lanes(AtomicOp::Swap, set.partials, [place, identity, private]);
                self.merge(set, place, taken, private);
                self.end_if(&[]);
            }
        }
    }
}
