//! Picks the cheapest way for a vector to load or store, and adds the bounds check.
//!
//! Gathers and scatters are slow, and nearly every index is tame: the same in each lane, a step
//! from one lane to the next, or at least close to its neighbours. The first two are seen here. The
//! last is tested as the kernel runs, and the test is hoisted with the index.

use shadelane_ir::{Inst, MemoryId, Op, Value};

use crate::address::Affine;
use crate::writer::Writer;

/// The most whole-vector accesses that are still faster than a gather or scatter.
const MAX_ROWS: u32 = 4;
/// The same, for the words from one lane to the next.
const MAX_STRIDE: u32 = 8;
/// The words in a cache line, and how far ahead to ask for those of a stream.
const LINE_WORDS: u32 = 16;
const STREAM_WORDS: u32 = 512;

/// One of the whole-vector accesses that together make up an affine one.
struct Piece {
    start: Value,
    /// The lanes whose word is in this piece.
    served: Value,
}

impl Writer<'_> {
    pub(crate) fn is_in_range(&mut self, memory: MemoryId, index: Value) -> Value {
        let len = self.op_with(Op::Length, memory.0, &[]);
        self.op(Op::ULt, &[index, len])
    }

    pub(crate) fn load(&mut self, memory: MemoryId, index: Value, active: Value) -> Value {
        if !self.memories()[memory].is_read_only() {
            self.flush_stores();
        }
        let is_in_range = self.is_in_range(memory, index);
        if self.is_scalar(index) {
            let len = match self.known(is_in_range) {
                Some(1..) => self.word(u32::MAX),
                _ => self.op_with(Op::Length, memory.0, &[]),
            };
            return self.op_with(Op::LoadOne, memory.0, &[index, len]);
        }
        let mask = self.and(active, is_in_range);
        let gather = |this: &mut Self| this.op_with(Op::Gather, memory.0, &[index, mask]);
        let affine = self.affine(index);
        let Some((affine, clamped)) = affine.filter(|(affine, _)| self.is_regular(affine)) else {
            let affine = affine.map(|(affine, _)| affine);
            return match self.shape.is_native() {
                true => self.load_irregular(memory, index, affine, &[0], active)[0],
                false => gather(self),
            };
        };
        let is_astray = self.and(active, clamped);
        // Outside the branch, the members of an element share their loads.
        let member = (affine.per_column != 1).then(|| self.load_strided(memory, &affine));
        let rows = |this: &mut Self| {
            if let Some(member) = member {
                return member;
            }
            let is_plain = this.not(clamped);
            let mask = this.and(is_in_range, is_plain);
            let pieces = this.consecutive_pieces(&affine).into_iter();
            pieces.fold(this.word(0), |others, piece| {
                let mask = this.and(mask, piece.served);
                this.prefetch(memory, piece.start, 1);
                let row = this.op_with(Op::LoadRow, memory.0, &[piece.start, mask]);
                this.op(Op::Or, &[others, row])
            })
        };
        let must_gather = self.op(Op::Any, &[is_astray]);
        self.slow_or_fast(must_gather, gather, rows)
    }

    /// Asks for the words that a later step will want, given where this one starts in a buffer.
    ///
    /// Masked accesses do not wake the CPU's own prefetcher, and nor does a walk down columns.
    pub(crate) fn prefetch(&mut self, memory: MemoryId, start: Value, stride: u32) {
        let is_buffer = self.memories()[memory].fixed_len().is_none();
        if !is_buffer || !self.shape.is_native() {
            return;
        }
        let ahead = match self.shape.is_planar {
            true => (2 * self.shape.grain()[0] * stride).max(2 * LINE_WORDS),
            false => STREAM_WORDS * stride.min(4),
        };
        let index = self.by(Op::IAdd, start, ahead);
        self.op_with(Op::Prefetch, memory.0, &[index]);
    }

    /// Branches between two ways to make one access. A store gives `Value(0)`.
    pub(crate) fn slow_or_fast(
        &mut self,
        is_slow: Value,
        slow: impl FnOnce(&mut Self) -> Value,
        fast: impl FnOnce(&mut Self) -> Value,
    ) -> Value {
        if self.known(is_slow) == Some(0) {
            return fast(self);
        }
        self.flush_stores();
        self.begin_rare_if(is_slow);
        let value = slow(self);
        self.begin_else(&[value]);
        let value = fast(self);
        self.flush_stores();
        self.end_if(&[value])[0]
    }

    /// A store or an atomic op.
    pub(crate) fn write(&mut self, inst: &Inst, active: Value) -> Value {
        let (memory, [index, value, expected, _]) = (inst.memory(), inst.operands);
        let is_in_range = self.is_in_range(memory, index);
        let mask = self.and(active, is_in_range);
        if inst.op == Op::Atomic {
            self.flush_stores();
            let mask = self.apply_privately(inst, mask);
            let old = self.emit(Inst {
                op: Op::AtomicLanes,
                operands: [index, value, expected, mask],
                ..*inst
            });
            let zero = self.word(0);
            return self.select(mask, old, zero);
        }
        self.merge_before(inst, mask);
        let store = |this: &mut Self, op, place, mask| {
            this.flush_stores();
            this.op_with(op, memory.0, &[place, value, mask]);
            Value(0)
        };
        let scatter = |this: &mut Self| store(this, Op::Scatter, index, mask);
        let Some((affine, clamped)) = self.affine(index) else {
            // The active lanes' words may still turn out consecutive.
            let start = self.op(Op::FirstLane, &[index]);
            let expected = self.add(start, self.lane);
            let is_astray = self.op(Op::INe, &[index, expected]);
            let is_astray = self.and(mask, is_astray);
            let must_scatter = self.op(Op::Any, &[is_astray]);
            let row = |this: &mut Self| store(this, Op::StoreRow, start, mask);
            return self.slow_or_fast(must_scatter, scatter, row);
        };
        if !self.is_regular(&affine) {
            return scatter(self);
        }
        if affine.per_column != 1 {
            self.store_strided(memory, &affine, clamped, [index, value, active]);
            return Value(0);
        }
        let rows = |this: &mut Self| {
            for piece in this.consecutive_pieces(&affine) {
                let mask = this.and(mask, piece.served);
                this.prefetch(memory, piece.start, 1);
                store(this, Op::StoreRow, piece.start, mask);
            }
            Value(0)
        };
        let is_astray = self.and(active, clamped);
        let must_scatter = self.op(Op::Any, &[is_astray]);
        let checked = |this: &mut Self| this.slow_or_fast(must_scatter, scatter, rows);
        if let Some(step) = self.step.filter(|step| step.whole == active)
            && self.shape.is_native()
        {
            let pieces = self.consecutive_pieces(&affine);
            let mut hazards = vec![step.is_partial, must_scatter];
            for piece in &pieces {
                hazards.push(self.overhangs(memory, piece.start, self.shape.width));
            }
            let is_hazardous = hazards.into_iter().rev().reduce(|a, b| self.or(a, b));
            let unchecked = |this: &mut Self| this.store_unchecked(memory, &pieces, value);
            return self.slow_or_fast(is_hazardous.expect("there is one"), checked, unchecked);
        }
        checked(self)
    }

    /// Stores every lane, where each piece is wholly in range. Masked stores are slow on most CPUs.
    fn store_unchecked(&mut self, memory: MemoryId, pieces: &[Piece], value: Value) -> Value {
        for (piece, half) in pieces.iter().zip(0..) {
            self.prefetch(memory, piece.start, 1);
            if pieces.len() == 2 {
                let start = self.by(Op::IAdd, piece.start, half * self.shape.columns);
                let half = self.word(half);
                self.op_with(Op::StoreHalf, memory.0, &[start, value, half]);
            } else {
                self.op_with(Op::StoreRow, memory.0, &[piece.start, value, piece.served]);
            }
        }
        Value(0)
    }

    /// Whether the rows of a vector follow one another in memory, like one long row.
    fn is_one_row(&self, affine: &Affine) -> bool {
        let row_len = affine.per_column.wrapping_mul(self.shape.columns);
        self.shape.rows() == 1 || self.known(affine.per_row) == Some(row_len)
    }

    /// Whether a few whole-vector accesses can do the job.
    pub(crate) fn is_regular(&self, affine: &Affine) -> bool {
        match affine.per_column {
            1 => self.is_one_row(affine) || self.shape.rows() <= MAX_ROWS,
            2..=MAX_STRIDE => self.is_one_row(affine) && self.shape.is_native(),
            _ => false,
        }
    }

    /// The pieces of an access in which each row of lanes has consecutive words.
    fn consecutive_pieces(&mut self, affine: &Affine) -> Vec<Piece> {
        let start = self.start(affine);
        if self.is_one_row(affine) {
            let served = self.bool(true);
            return vec![Piece { start, served }];
        }
        let gap = self.by(Op::ISub, affine.per_row, self.shape.columns);
        let rows = 0..self.shape.rows();
        let piece = |row| {
            let offset = self.by(Op::IMul, gap, row);
            Piece {
                start: self.add(start, offset),
                served: self.by(Op::IEq, self.row, row),
            }
        };
        rows.map(piece).collect()
    }
}
