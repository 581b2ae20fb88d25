//! Writes a program's words.

use std::ops::Range;

use super::Program;
use super::bits::Bits;
use super::layout::{self, Codec, Parse};

/// Packs the fields of one instruction.
#[derive(Default)]
struct Writer {
    words: [u32; 4],
    current: usize,
}

impl Writer {
    fn put(&mut self, bits: Range<u32>, value: u32) {
        debug_assert!(u64::from(value) >> bits.len() == 0, "{value} in {bits:?}");
        self.words[self.current] |= value << bits.start;
    }
}

impl Codec for Writer {
    fn word(&mut self, index: usize) {
        self.current = index;
    }

    fn field<T: Bits>(&mut self, bits: Range<u32>, value: &mut T) {
        self.put(bits, value.to_bits());
    }

    fn choice<T>(&mut self, bits: Range<u32>, _: &str, code: u32, _: Parse<T>) -> Option<T> {
        self.put(bits, code);
        None
    }

    fn peek(&self, _: Range<u32>, known: u32) -> u32 {
        known
    }
}

fn pack<T: Clone>(layout: fn(&mut Writer, &mut T), instruction: &T) -> [u32; 4] {
    let mut writer = Writer::default();
    layout(&mut writer, &mut instruction.clone());
    writer.words
}

impl Program {
    /// The words, with each clause at its address and zeros between.
    pub fn to_words(&self) -> Vec<u32> {
        let mut words = vec![0; self.words as usize];
        let mut put = |at: u32, new: &[u32]| words[at as usize..][..new.len()].copy_from_slice(new);
        for (control, index) in self.controls.iter().zip(0..) {
            put(2 * index, &pack(layout::control, control)[..2]);
            for (mut at, group) in control.placed_groups() {
                for alu in &group.instructions {
                    put(at, &pack(layout::alu, alu)[..2]);
                    at += 2;
                }
                put(at, &group.literals);
            }
            for (at, fetch) in control.placed_fetches() {
                put(at, &pack(layout::fetch, fetch));
            }
        }
        words
    }

    /// The little-endian bytes that a driver uploads.
    pub fn to_bytes(&self) -> Vec<u8> {
        let words = self.to_words().into_iter();
        words.flat_map(u32::to_le_bytes).collect()
    }
}
