//! `AtomicLanes`, for the back ends to call.

use shadelane_ir::AtomicOp;
use shadelane_ir::launch::Words;

/// One atomic op for the active lanes of a vector, in lane order.
pub struct Atomics<'a> {
    pub op: AtomicOp,
    /// The active lanes, a bit each.
    pub lanes: u64,
    pub indices: &'a [u32],
    /// The operands going in, and the old words coming out.
    pub values: &'a mut [u32],
    pub expected: &'a [u32],
}

fn members(mut set: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (set != 0).then(|| set.trailing_zeros() as usize);
        set &= set.wrapping_sub(1);
        lowest
    })
}

impl Atomics<'_> {
    /// On memory that only this thread can see.
    pub fn on_own(self, words: &mut [u32]) {
        for lane in members(self.lanes) {
            if let Some(word) = words.get_mut(self.indices[lane] as usize) {
                let new = self.op.apply(*word, self.values[lane], self.expected[lane]);
                self.values[lane] = std::mem::replace(word, new);
            }
        }
    }

    /// On memory that threads share. Neighbouring lanes with one index take one turn at it.
    pub fn on_buffer(self, words: Words<'_>) {
        if self.op == AtomicOp::Insert {
            return self.insert(words);
        }
        let mut neighbours = self
            .indices
            .windows(2)
            .take((self.lanes | 1).ilog2() as usize);
        if self.op == AtomicOp::Add && neighbours.all(|pair| pair[0] != pair[1]) {
            // Little overlaps with a locked instruction, so the usual case has a loop of its own.
            for lane in members(self.lanes) {
                let (index, value) = (self.indices[lane], self.values[lane]);
                self.values[lane] = words.atomic(AtomicOp::Add, index, value, 0);
            }
            return;
        }
        let combines = !matches!(self.op, AtomicOp::CompareSwap);
        let mut lanes = members(self.lanes).peekable();
        while let Some(first) = lanes.next() {
            let index = self.indices[first];
            let (mut total, mut run) = (self.values[first], 1 << first);
            while let Some(lane) = lanes.next_if(|&lane| combines && self.indices[lane] == index) {
                total = self.op.apply(total, self.values[lane], 0);
                run |= 1 << lane;
            }
            let mut old = words.atomic(self.op, index, total, self.expected[first]);
            for lane in members(run) {
                let new = self.op.apply(old, self.values[lane], 0);
                self.values[lane] = std::mem::replace(&mut old, new);
            }
        }
    }

    /// Lanes that fill a word between them need no lock.
    fn insert(self, words: Words<'_>) {
        let mut lanes = members(self.lanes).peekable();
        while let Some(first) = lanes.next() {
            let index = self.indices[first];
            let (mut value, mut mask) = (self.values[first], self.expected[first]);
            while let Some(lane) = lanes.next_if(|&lane| self.indices[lane] == index) {
                value = self.op.apply(value, self.values[lane], self.expected[lane]);
                mask |= self.expected[lane];
            }
            match mask {
                u32::MAX => words.store(index, value),
                _ => _ = words.atomic(self.op, index, value, mask),
            }
        }
    }
}
