//! Buffers that a kernel only adds to, such as histograms and counters.
//!
//! Nothing can see when those additions happen, so each thread keeps its own totals and adds them
//! once a job. Otherwise the threads would fight for the same cache lines at every lane.

use shadelane_ir::{AtomicOp, Inst, Memory, MemoryId, Module, Op, Space, Table, Value};

use crate::writer::Writer;

/// The words at the start of a buffer that get totals. Additions to the rest go straight there.
const TALLIED_WORDS: u32 = 4096;

#[derive(Clone, Copy)]
pub(crate) struct Tally {
    buffer: MemoryId,
    totals: MemoryId,
}

/// Finds such buffers, and adds a memory for the totals of each.
pub(crate) fn find(kernel: &Module, memories: &mut Table<MemoryId, Memory>) -> Vec<Tally> {
    if !kernel.has_inst(|inst| inst.op == Op::Atomic) {
        return Vec::new();
    }
    let uses = kernel.entry().use_counts();
    let (mut added_to, mut otherwise_written) = (Vec::new(), Vec::new());
    // Two bindings may be the same words, so a read of any could tell.
    let mut is_any_read = false;
    kernel.entry().walk_insts(|value, inst| {
        let is_access = matches!(inst.op, Op::Load | Op::Store | Op::Atomic);
        if is_access && kernel.memories[inst.memory()].space == (Space::Buffer { writable: true }) {
            is_any_read |= uses[value] > 0;
            match (inst.op, inst.atomic) {
                (Op::Atomic, AtomicOp::Add) => added_to.push(inst.memory()),
                _ => otherwise_written.push(inst.memory()),
            }
        }
    });
    added_to.sort_unstable();
    added_to.dedup();
    added_to.retain(|buffer| !is_any_read && !otherwise_written.contains(buffer));
    let tally = |buffer| Tally {
        buffer,
        totals: memories.push(Memory::new("totals", Space::Shared, TALLIED_WORDS)),
    };
    added_to.into_iter().map(tally).collect()
}

impl Writer<'_> {
    /// Runs `body` for each vector of a tally's words, with its start and the lanes that exist.
    fn for_tallied_rows(&mut self, body: impl Fn(&mut Self, Tally, [Value; 2])) {
        for tally in self.tallies.clone() {
            let len = self.op_with(Op::Length, tally.buffer.0, &[]);
            let len = self.by(Op::UMin, len, TALLIED_WORDS);
            self.for_rows(len, |this, row| body(this, tally, row));
            self.op(Op::Barrier, &[]);
        }
    }

    pub(crate) fn clear_tallies(&mut self) {
        self.for_tallied_rows(|this, tally, [start, mask]| {
            let zero = this.word(0);
            this.op_with(Op::StoreRow, tally.totals.0, &[start, zero, mask]);
        });
    }

    pub(crate) fn add_tallies(&mut self) {
        self.for_tallied_rows(|this, tally, [start, mask]| {
            let totals = this.op_with(Op::LoadRow, tally.totals.0, &[start, mask]);
            let (index, mask) = (this.add(start, this.lane), this.by(Op::INe, totals, 0));
            this.op_with(
                Op::AtomicLanes,
                tally.buffer.0,
                &[index, totals, totals, mask],
            );
        });
    }

    /// Adds what it can to a tally, and gives the lanes of `mask` that are left.
    pub(crate) fn tally(&mut self, atomic: &Inst, mask: Value) -> Value {
        let mut tallies = self.tallies.iter().copied();
        let Some(tally) = tallies.find(|tally| tally.buffer == atomic.memory()) else {
            return mask;
        };
        let [index, value, ..] = atomic.operands;
        let is_tallied = self.by(Op::ULt, index, TALLIED_WORDS);
        let tallied = self.and(mask, is_tallied);
        self.op_with(
            Op::AtomicLanes,
            tally.totals.0,
            &[index, value, value, tallied],
        );
        let is_beyond = self.not(is_tallied);
        self.and(mask, is_beyond)
    }
}
