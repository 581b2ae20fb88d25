//! Loads whose index is no plain step from lane to lane, such as a texture's or a table's.
//!
//! Each takes a few words at fixed offsets from the index, like the two taps of a linear filter.
//! The cheapest way that fits is, in order: a permute of a short table; a permute of a *window* of
//! two vectors, if a test finds all the lanes' words there; 64-bit loads of neighbouring words; and
//! a gather for each word.

use shadelane_ir::{MemoryId, Op, Value};

use crate::address::Affine;
use crate::writer::Writer;

impl Writer<'_> {
    /// The word at each of `offsets` from `index`. They are in order, and start with 0.
    pub(crate) fn load_irregular(
        &mut self,
        memory: MemoryId,
        index: Value,
        affine: Option<Affine>,
        offsets: &[u32],
        active: Value,
    ) -> Vec<Value> {
        if let Some(words) = self.load_from_table(memory, index, offsets) {
            return words;
        }

        let is_far_apart = affine.is_some_and(|affine| affine.per_column.wrapping_add(2) > 4);
        // The rows of a tile mostly read different rows of a picture.
        let spans_rows = offsets.len() > 1 && self.shape.rows() > 1;
        match is_far_apart || spans_rows || self.is_rare {
            true => self.load_scattered(memory, index, offsets, active),
            false => self.load_nearby(memory, index, offsets, active),
        }
    }

    /// Needs no test, where the memory is short or the index is known to stay within a window.
    fn load_from_table(
        &mut self,
        memory: MemoryId,
        index: Value,
        offsets: &[u32],
    ) -> Option<Vec<Value>> {
        let (window, table) = (2 * self.shape.width, &self.memories()[memory]);
        let is_padded = !table.is_bound();
        let len = table.fixed_len()?;
        let (base, rest) = match is_padded && len <= window {
            true => (0, index),
            false => {
                let (base, rest) = self.split_sum(index);
                let base = self.known(base).filter(|&base| base < len)?;
                let end = base + offsets[offsets.len() - 1] + if is_padded { 0 } else { window };
                (self.bound(rest) < window && end <= len).then_some((base, rest))?
            }
        };
        let load = |&offset: &u32| {
            let (start, zero) = (self.word(base + offset), self.word(0));
            let index = self.by(Op::IAdd, index, offset);
            let is_in_range = self.is_in_range(memory, index);
            let word = match (
                is_padded && len <= window,
                self.bound(rest) < self.shape.width,
            ) {
                (true, _) if len <= self.shape.width => self.permute_row(memory, zero, index),
                (true, _) => self.op_with(Op::LoadWindow, memory.0, &[zero, index]),
                (_, true) => self.permute_row(memory, start, rest),
                _ => self.op_with(Op::LoadWindow, memory.0, &[start, rest]),
            };
            self.select(is_in_range, word, zero)
        };
        Some(offsets.iter().map(load).collect())
    }

    fn permute_row(&mut self, memory: MemoryId, start: Value, lanes: Value) -> Value {
        let all = self.bool(true);
        let row = self.op_with(Op::LoadRow, memory.0, &[start, all]);
        self.op(Op::Permute, &[row, lanes])
    }

    /// Tries a window.
    fn load_nearby(
        &mut self,
        memory: MemoryId,
        index: Value,
        offsets: &[u32],
        active: Value,
    ) -> Vec<Value> {
        let (width, window) = (self.shape.width, 2 * self.shape.width);
        let reach = offsets[offsets.len() - 1];

        // Centred between the end lanes, the window also holds mirrored and jittered indices.
        let (base, rest) = self.split_sum(index);
        let last = self.by(Op::Permute, rest, width - 1);
        let ends = self.add(rest, last);
        let middle = self.by(Op::SShr, ends, 1);
        let first = self.by(Op::ISub, middle, width - 1);
        let first = self.op(Op::FirstLane, &[first]);
        let place = self.op(Op::ISub, &[rest, first]);
        let start = self.add(base, first);
        let size = self.word(window);
        let is_far = self.op(Op::ULe, &[size, place]);
        let mut misses = self.op(Op::Any, &[is_far]);
        let table = &self.memories()[memory];
        let fits = self
            .bound(index)
            .checked_add(reach)
            .is_some_and(|last| last < table.len);
        if table.is_bound() || !fits {
            let overhangs = self.overhangs(memory, start, window + reach);
            misses = self.or(misses, overhangs);
        }

        self.begin_rare_if(misses);
        let scattered = self.load_scattered(memory, index, offsets, active);
        self.begin_else(&scattered);
        // The texel beside this one has the same lines.
        if self.last_window.replace((memory, base)) != Some((memory, base)) {
            self.prefetch(memory, start, 1);
        }
        let load = |&offset: &u32| {
            let start = self.by(Op::IAdd, start, offset);
            self.op_with(Op::LoadWindow, memory.0, &[start, place])
        };
        let nearby: Vec<Value> = offsets.iter().map(load).collect();
        self.end_if(&nearby)
    }

    /// Whether, in any lane, some of `count` words from `start` are out of range.
    pub(crate) fn overhangs(&mut self, memory: MemoryId, start: Value, count: u32) -> Value {
        let len = self.op_with(Op::Length, memory.0, &[]);
        let room = self.by(Op::UMax, len, count - 1);
        let starts = self.by(Op::ISub, room, count - 1);
        let overhangs = self.op(Op::ULe, &[starts, start]);
        self.op(Op::Any, &[overhangs])
    }

    /// Loads each lane's words by themselves: in pairs where they are neighbours.
    pub(crate) fn load_scattered(
        &mut self,
        memory: MemoryId,
        index: Value,
        offsets: &[u32],
        active: Value,
    ) -> Vec<Value> {
        let gather = |this: &mut Self, offset: u32| {
            let index = this.by(Op::IAdd, index, offset);
            let is_in_range = this.is_in_range(memory, index);
            let mask = this.and(active, is_in_range);
            this.op_with(Op::Gather, memory.0, &[index, mask])
        };
        let gather_all = |this: &mut Self| offsets.iter().map(|&at| gather(this, at)).collect();
        let runs = || offsets.chunk_by(|a, b| a + 1 == *b);
        if runs().all(|run| run.len() == 1) {
            return gather_all(self);
        }
        let overhangs = self.overhangs(memory, index, offsets[offsets.len() - 1] + 1);
        self.begin_rare_if(overhangs);
        let gathered: Vec<Value> = gather_all(self);
        self.begin_else(&gathered);
        let mut words = Vec::new();
        for run in runs() {
            for pair in run.chunks(2) {
                match *pair {
                    [first, _] => words.extend(self.load_pair(memory, index, first)),
                    [last] if run.len() > 1 => {
                        words.push(self.load_pair(memory, index, last - 1)[1])
                    }
                    _ => words.push(gather(self, pair[0])),
                }
            }
        }
        self.end_if(&words)
    }

    fn load_pair(&mut self, memory: MemoryId, index: Value, offset: u32) -> [Value; 2] {
        let index = self.by(Op::IAdd, index, offset);
        let halves = [0, 1].map(|half| {
            let half = self.word(half);
            self.op_with(Op::LoadPairs, memory.0, &[index, half])
        });
        [0, 1].map(|word| self.op_with(Op::Unzip, word, &halves))
    }
}
