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
/// The longest variable that is indexed by selects when lanes disagree on the index.
const MAX_SELECTED_LEN: u32 = 8;

/// One of the whole-vector accesses that together make up an affine one.
struct Piece {
    start: Value,
    /// The lanes whose word is in this piece.
    served: Value,
}

impl Writer<'_> {
    fn is_in_range(&mut self, memory: MemoryId, index: Value) -> Value {
        let len = self.op_with(Op::Length, memory.0, &[]);
        self.op(Op::ULt, &[index, len])
    }

    pub(crate) fn load(&mut self, memory: MemoryId, index: Value, active: Value) -> Value {
        let is_in_range = self.is_in_range(memory, index);
        if self.is_scalar(index) {
            let len = match self.known(is_in_range) {
                Some(1..) => self.word(u32::MAX),
                _ => self.op_with(Op::Length, memory.0, &[]),
            };
            return self.op_with(Op::LoadOne, memory.0, &[index, len]);
        }
        if let Some(affine) = self.affine(index) {
            if let Some(pieces) = self.consecutive_pieces(&affine) {
                return pieces.into_iter().fold(self.word(0), |others, piece| {
                    let mask = self.and(is_in_range, piece.served);
                    let row = self.op_with(Op::LoadRow, memory.0, &[piece.start, mask]);
                    self.op(Op::Or, &[others, row])
                });
            }
            if self.is_strided(&affine) {
                return self.load_strided(memory, &affine);
            }
        }
        let mask = self.and(active, is_in_range);
        match self.shape.permutes {
            true => self.load_nearby(memory, index, mask),
            false => self.op_with(Op::Gather, memory.0, &[index, mask]),
        }
    }

    /// A store or an atomic op.
    pub(crate) fn write(&mut self, inst: &Inst, active: Value) -> Value {
        let (memory, [index, value, expected, _]) = (inst.memory(), inst.operands);
        let is_in_range = self.is_in_range(memory, index);
        let mask = self.and(active, is_in_range);
        if inst.op == Op::Atomic {
            let old = self.emit(Inst {
                op: Op::AtomicLanes,
                operands: [index, value, expected, mask],
                ..*inst
            });
            let zero = self.word(0);
            return self.select(mask, old, zero);
        }
        let affine = self.affine(index);
        if let Some(pieces) = affine.and_then(|affine| self.consecutive_pieces(&affine)) {
            for piece in pieces {
                let mask = self.and(mask, piece.served);
                self.op_with(Op::StoreRow, memory.0, &[piece.start, value, mask]);
            }
        } else if let Some(affine) = affine.filter(|affine| self.is_strided(affine)) {
            self.store_strided(memory, &affine, value, active);
        } else if affine.is_some() {
            self.op_with(Op::Scatter, memory.0, &[index, value, mask]);
        } else {
            self.store_nearby(memory, index, value, mask);
        }
        Value(0)
    }

    /// Whether the rows of a vector follow one another in memory, like one long row.
    fn is_one_row(&self, affine: &Affine) -> bool {
        let row_len = affine.per_column.wrapping_mul(self.shape.columns);
        self.shape.rows() == 1 || self.known(affine.per_row) == Some(row_len)
    }

    fn is_strided(&self, affine: &Affine) -> bool {
        self.shape.permutes
            && (2..=MAX_ROWS).contains(&affine.per_column)
            && self.is_one_row(affine)
    }

    /// The pieces of an access in which each row of lanes has consecutive words.
    fn consecutive_pieces(&mut self, affine: &Affine) -> Option<Vec<Piece>> {
        let start = (affine.per_column == 1).then(|| self.start(affine))?;
        if self.is_one_row(affine) {
            let served = self.bool(true);
            return Some(vec![Piece { start, served }]);
        }
        let rows = Some(self.shape.rows()).filter(|&rows| rows <= MAX_ROWS)?;
        let gap = self.by(Op::ISub, affine.per_row, self.shape.columns);
        let piece = |row| {
            let offset = self.by(Op::IMul, gap, row);
            Piece {
                start: self.add(start, offset),
                served: self.by(Op::IEq, self.row, row),
            }
        };
        Some((0..rows).map(piece).collect())
    }

    /// The start of one whole vector of a strided access, and which of its words are in range.
    ///
    /// The members of one element have the same vectors, so they share this work.
    fn strided_row(&mut self, memory: MemoryId, affine: &Affine, row: u32) -> [Value; 2] {
        let element = affine.constant - affine.constant % affine.per_column;
        let start = self.by(
            Op::IAdd,
            affine.base,
            element.wrapping_add(row * self.shape.width),
        );
        let index = self.add(start, self.lane);
        [start, self.is_in_range(memory, index)]
    }

    fn load_strided(&mut self, memory: MemoryId, affine: &Affine) -> Value {
        let element = self.by(Op::IMul, self.lane, affine.per_column);
        let word = self.by(Op::IAdd, element, affine.constant % affine.per_column);
        let mut result = None;
        for row in 0..affine.per_column {
            let args = self.strided_row(memory, affine, row);
            let words = self.op_with(Op::LoadRow, memory.0, &args);
            let picked = self.op(Op::Permute, &[words, word]);
            let is_earlier = self.by(Op::ULt, word, row * self.shape.width);
            result =
                Some(result.map_or(picked, |earlier| self.select(is_earlier, earlier, picked)));
        }
        result.expect("a stride is at least 2")
    }

    fn store_strided(&mut self, memory: MemoryId, affine: &Affine, value: Value, active: Value) {
        for row in 0..affine.per_column {
            let [start, is_in_range] = self.strided_row(memory, affine, row);
            let word = self.by(Op::IAdd, self.lane, row * self.shape.width);
            let owner = self.by(Op::UDiv, word, affine.per_column);
            let member = self.by(Op::URem, word, affine.per_column);
            let is_member = self.by(Op::IEq, member, affine.constant % affine.per_column);
            let is_active = self.permute_mask(active, owner);
            let mask = self.and(is_active, is_in_range);
            let mask = self.and(mask, is_member);
            let words = self.op(Op::Permute, &[value, owner]);
            self.op_with(Op::StoreRow, memory.0, &[start, words, mask]);
        }
    }

    /// Loads two whole vectors and permutes them if all the lanes' words are there, or gathers.
    fn load_nearby(&mut self, memory: MemoryId, index: Value, mask: Value) -> Value {
        let (width, window) = (self.shape.width, 2 * self.shape.width);
        let is_in_range = self.is_in_range(memory, index);
        let is_padded = !self.memories()[memory].is_bound();
        let zero = self.word(0);
        if is_padded && self.memories()[memory].len <= window {
            let word = self.op_with(Op::LoadWindow, memory.0, &[zero, index]);
            return self.select(is_in_range, word, zero);
        }

        // Centred between the end lanes, the window also holds mirrored and jittered indices.
        let (base, rest) = self.split_sum(index);
        let last = self.by(Op::Permute, rest, width - 1);
        let ends = self.add(rest, last);
        let middle = self.by(Op::SShr, ends, 1);
        let first = self.by(Op::ISub, middle, width - 1);
        let first = self.op(Op::FirstLane, &[first]);
        let offset = self.op(Op::ISub, &[rest, first]);
        let start = self.add(base, first);
        let size = self.word(window);
        let is_far = self.op(Op::ULe, &[size, offset]);
        let mut must_gather = self.op(Op::Any, &[is_far]);
        if !(is_padded && self.known(is_in_range).is_some_and(|bits| bits != 0)) {
            let len = self.op_with(Op::Length, memory.0, &[]);
            let room = self.by(Op::UMax, len, window - 1);
            let starts = self.by(Op::ISub, room, window - 1);
            let overhangs = self.op(Op::ULe, &[starts, start]);
            let overhangs = self.op(Op::Any, &[overhangs]);
            must_gather = self.or(must_gather, overhangs);
        }
        self.begin_if(must_gather);
        let gathered = self.op_with(Op::Gather, memory.0, &[index, mask]);
        self.begin_else(&[gathered]);
        let permuted = self.op_with(Op::LoadWindow, memory.0, &[start, offset]);
        self.end_if(&[permuted])[0]
    }

    /// Stores one whole vector if the active lanes' words turn out consecutive, or scatters.
    fn store_nearby(&mut self, memory: MemoryId, index: Value, value: Value, mask: Value) {
        let start = self.op(Op::FirstLane, &[index]);
        let expected = self.add(start, self.lane);
        let is_astray = self.op(Op::INe, &[index, expected]);
        let is_astray = self.and(mask, is_astray);
        let must_scatter = self.op(Op::Any, &[is_astray]);
        self.begin_if(must_scatter);
        self.op_with(Op::Scatter, memory.0, &[index, value, mask]);
        self.begin_else(&[]);
        self.op_with(Op::StoreRow, memory.0, &[start, value, mask]);
        self.end_if(&[]);
    }

    /// A load or store of a variable of `len` elements. Each element is a row of all the lanes.
    pub(crate) fn access_variable(&mut self, inst: &Inst, len: u32, active: Value) -> Value {
        let (memory, [index, value, ..]) = (inst.memory().0, inst.operands);
        let is_load = inst.op == Op::Load;
        let own = self.by(Op::IMul, self.vector, self.shape.width);
        let start_of = |this: &mut Self, element| {
            let row = this.by(Op::IMul, element, this.shape.group_lanes());
            this.add(row, own)
        };
        let access = |this: &mut Self, [load, store]: [Op; 2], place, mask| match is_load {
            true => this.op_with(load, memory, &[place, mask]),
            false => {
                let mask = this.and(active, mask);
                this.op_with(store, memory, &[place, value, mask])
            }
        };
        let is_in_range = self.by(Op::ULt, index, len);
        if self.is_scalar(index) {
            let start = start_of(self, index);
            access(self, [Op::LoadRow, Op::StoreRow], start, is_in_range)
        } else if len > MAX_SELECTED_LEN {
            let start = start_of(self, index);
            let word = self.add(start, self.lane);
            access(self, [Op::Gather, Op::Scatter], word, is_in_range)
        } else {
            (0..len).fold(self.word(0), |others, element| {
                let is_chosen = self.by(Op::IEq, index, element);
                let element = self.word(element);
                let start = start_of(self, element);
                let word = access(self, [Op::LoadRow, Op::StoreRow], start, is_chosen);
                if is_load {
                    self.op(Op::Or, &[others, word])
                } else {
                    word
                }
            })
        }
    }
}
