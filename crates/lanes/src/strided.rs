//! Arrays of vectors and structs, where each lane has one element and a member is a strided access.
//!
//! The elements of a vector of lanes fill a few whole vectors, which are permuted. Loads of several
//! members share those by value numbering. Stores wait for the other members, to go out together.
//!
//! Where a vector holds whole elements, each is *skewed*: rotated by its own number. A member's words
//! then all lie in different lanes, so blends can collect them, and one permute puts them in order.

use shadelane_ir::{MemoryId, Op, Value};

use crate::address::Affine;
use crate::writer::Writer;

/// The elements that a vector of lanes has.
#[derive(Clone, Copy, PartialEq)]
struct Elements {
    memory: MemoryId,
    base: Value,
    /// From `base` to lane 0's element.
    offset: u32,
    stride: u32,
}

/// Stores to some members of the same elements, which are not written yet.
pub(crate) struct PendingStores {
    elements: Elements,
    active: Value,
    /// The lanes whose index a clamp changes.
    clamped: Value,
    members: Vec<Member>,
}

struct Member {
    place: u32,
    index: Value,
    value: Value,
}

/// The elements of an access, and the member.
fn locate(memory: MemoryId, affine: &Affine) -> (Elements, u32) {
    let member = affine.constant % affine.per_column;
    let elements = Elements {
        memory,
        base: affine.base,
        offset: affine.constant - member,
        stride: affine.per_column,
    };
    (elements, member)
}

impl Writer<'_> {
    /// The start of one whole vector of the elements, and which of its words are in range.
    fn strided_row(&mut self, elements: Elements, row: u32) -> [Value; 2] {
        let offset = elements.offset.wrapping_add(row * self.shape.width);
        let start = self.by(Op::IAdd, elements.base, offset);
        let index = self.add(start, self.lane);
        [start, self.is_in_range(elements.memory, index)]
    }

    /// With fewer than four members, it saves nothing.
    fn can_skew(&self, stride: u32) -> bool {
        stride >= 4 && self.shape.width.is_multiple_of(stride)
    }

    fn rotate(&mut self, words: Value, lanes: u32) -> Value {
        if lanes == 0 {
            return words;
        }
        let from = self.by(Op::IAdd, self.lane, lanes);
        self.op(Op::Permute, &[words, from])
    }

    /// Each lane of result `n` is that of vector `step(n, lane)`, modulo their count.
    fn blend_diagonals(
        &mut self,
        mut vectors: Vec<Value>,
        step: fn(u32, u32) -> u32,
    ) -> Vec<Value> {
        let count = vectors.len() as u32;
        for distance in (0..count.ilog2()).map(|bit| 1 << bit) {
            let bit = self.by(Op::And, self.lane, distance);
            let stays = self.by(Op::IEq, bit, 0);
            let blend = |own| {
                let [near, far] = [own, step(own, distance) % count].map(|at| vectors[at as usize]);
                self.select(stays, near, far)
            };
            vectors = (0..count).map(blend).collect();
        }
        vectors
    }

    /// The whole vectors that hold every member of the elements.
    fn interleave(&mut self, members: &[Member]) -> Vec<Value> {
        let (stride, width) = (members.len() as u32, self.shape.width);
        let (lane, mut spread) = (self.lane, vec![Value(0); members.len()]);
        for member in members {
            let place = self.word(member.place);
            let row = self.op(Op::ISub, &[place, lane]);
            let row = self.by(Op::URem, row, stride);
            let column = self.add(lane, row);
            let column = self.by(Op::URem, column, width);
            let start = self.by(Op::IMul, row, width);
            let word = self.add(start, column);
            let owner = self.by(Op::UDiv, word, stride);
            spread[member.place as usize] = self.op(Op::Permute, &[member.value, owner]);
        }
        let skewed = self.blend_diagonals(spread, u32::wrapping_add);
        (0..)
            .zip(skewed)
            .map(|(row, words)| self.rotate(words, (width - row) % width))
            .collect()
    }

    pub(crate) fn load_strided(&mut self, memory: MemoryId, affine: &Affine) -> Value {
        let (elements, member) = locate(memory, affine);
        let element = self.by(Op::IMul, self.lane, elements.stride);
        let word = self.by(Op::IAdd, element, member);
        let load = |this: &mut Self, row| {
            let args = this.strided_row(elements, row);
            if member == 0 {
                this.prefetch(memory, args[0], elements.stride);
            }
            this.op_with(Op::LoadRow, memory.0, &args)
        };
        if self.can_skew(elements.stride) {
            let skewed = (0..elements.stride).map(|row| {
                let words = load(self, row);
                self.rotate(words, row)
            });
            let skewed = skewed.collect();
            let collected = self.blend_diagonals(skewed, u32::wrapping_sub)[member as usize];
            let row = self.by(Op::UDiv, word, self.shape.width);
            let place = self.op(Op::ISub, &[word, row]);
            return self.op(Op::Permute, &[collected, place]);
        }
        let pick = |this: &mut Self, row| {
            let words = load(this, row);
            this.op(Op::Permute, &[words, word])
        };
        (1..elements.stride).fold(pick(self, 0), |earlier, row| {
            let (picked, start) = (pick(self, row), row * self.shape.width);
            let start = self.word(start);
            let is_here = self.op(Op::ULe, &[start, word]);
            self.select(is_here, picked, earlier)
        })
    }

    /// The store happens at the next [`Writer::flush_stores`].
    pub(crate) fn store_strided(
        &mut self,
        memory: MemoryId,
        affine: &Affine,
        clamped: Value,
        [index, value, active]: [Value; 3],
    ) {
        let (elements, place) = locate(memory, affine);
        let is_alike = |other: &PendingStores| {
            (other.elements, other.active, other.clamped) == (elements, active, clamped)
        };
        if !self.pending.as_ref().is_some_and(is_alike) {
            self.flush_stores();
        }
        let pending = self.pending.get_or_insert(PendingStores {
            elements,
            active,
            clamped,
            members: Vec::new(),
        });
        pending.members.retain(|earlier| earlier.place != place);
        pending.members.push(Member {
            place,
            index,
            value,
        });
    }

    /// Must come before any branch, barrier or other access that could tell the difference.
    pub(crate) fn flush_stores(&mut self) {
        let Some(pending) = self.pending.take() else {
            return;
        };
        let is_astray = self.and(pending.active, pending.clamped);
        let must_scatter = self.op(Op::Any, &[is_astray]);
        let scatter = |this: &mut Self| {
            let memory = pending.elements.memory;
            for &Member { index, value, .. } in &pending.members {
                let is_in_range = this.is_in_range(memory, index);
                let mask = this.and(pending.active, is_in_range);
                this.op_with(Op::Scatter, memory.0, &[index, value, mask]);
            }
            Value(0)
        };
        self.slow_or_fast(must_scatter, scatter, |this| {
            this.store_rows(pending.elements, &pending.members, pending.active);
            Value(0)
        });
    }

    /// For each word of a row, the member at `place` of the lane `owner`, and whether it is stored.
    fn pick_members(
        &mut self,
        members: &[Member],
        [owner, place]: [Value; 2],
        is_whole: bool,
    ) -> (Value, Value) {
        let (mut words, mut is_written) = (None, self.bool(is_whole));
        for member in members {
            let is_member = self.by(Op::IEq, place, member.place);
            let moved = self.op(Op::Permute, &[member.value, owner]);
            words = Some(words.map_or(moved, |others| self.select(is_member, moved, others)));
            is_written = self.or(is_written, is_member);
        }
        (words.expect("a store is pending"), is_written)
    }

    fn store_rows(&mut self, elements: Elements, members: &[Member], active: Value) {
        let is_whole = members.len() == elements.stride as usize;
        let rows = (is_whole && self.can_skew(elements.stride)).then(|| self.interleave(members));
        for row in 0..elements.stride {
            let word = self.by(Op::IAdd, self.lane, row * self.shape.width);
            let owner = self.by(Op::UDiv, word, elements.stride);
            let place = self.by(Op::URem, word, elements.stride);
            let (words, is_written) = match &rows {
                Some(rows) => (rows[row as usize], self.bool(true)),
                None => self.pick_members(members, [owner, place], is_whole),
            };
            let is_active = self.permute_mask(active, owner);
            let [start, is_in_range] = self.strided_row(elements, row);
            let mask = self.and(is_active, is_written);
            let mask = self.and(mask, is_in_range);
            self.prefetch(elements.memory, start, elements.stride);
            self.op_with(Op::StoreRow, elements.memory.0, &[start, words, mask]);
        }
    }
}
