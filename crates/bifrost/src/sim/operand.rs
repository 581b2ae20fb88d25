//! What the marks on a source do to its bits.

use half::f16;

use crate::isa::{Mark, Marks, Opcode, Operation};

/// What an instruction takes a source for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reading {
    Float,
    /// Two 16-bit floats.
    Halves,
    Integer {
        signed: bool,
    },
}

/// The low `bits` bits of a word as a number.
pub fn extend(word: u32, bits: u32, signed: bool) -> i64 {
    let top = word << (32 - bits);
    match signed {
        true => i64::from(top as i32 >> (32 - bits)),
        false => i64::from(top >> (32 - bits)),
    }
}

/// The low half of a word, as a 16-bit float.
pub fn half_to_float(word: u32) -> f32 {
    f16::from_bits(word as u16).to_f32()
}

pub type Modifier = Box<dyn Fn(u32) -> u32>;

/// The width of the fields that a mark picks, and which it picks for each lane. Its name says.
fn picks(marks: Marks) -> Option<(u32, Vec<u32>)> {
    marks.iter().find_map(|(_, name)| {
        let (unit, digits) = name.split_at(1);
        let picks: Option<Vec<u32>> = digits.chars().map(|digit| digit.to_digit(10)).collect();
        Some((if unit == "H" { 16 } else { 8 }, picks?))
    })
}

/// What to apply to source `index` before the operation, if anything.
pub fn modifier(operation: &Operation, index: usize, reading: Reading) -> Option<Modifier> {
    use Opcode::*;
    let marks = operation.marks[index];
    let unmarked = match operation.opcode {
        V2s8ToV2f16 | V2s8ToV2s16 | V2u8ToV2f16 | V2u8ToV2u16 => Some((8, vec![0, 1])),
        _ => None,
    };
    let picks = picks(marks).or(unmarked);
    if marks.is_empty() && picks.is_none() {
        return None;
    }
    let sign = match reading {
        Reading::Halves => 0x8000_8000,
        _ => 0x8000_0000,
    };
    let when = |mark, bits: u32| if marks.has(mark) { bits } else { 0 };
    let keep = !when(Mark::Abs, sign);
    let flip = when(Mark::Neg, sign) | when(Mark::Not, u32::MAX);
    let Some((bits, picks)) = picks else {
        return Some(Box::new(move |word| word & keep ^ flip));
    };
    let signed = reading == Reading::Integer { signed: true };
    let lane_bits = 32 / picks.len() as u32;
    let widens = reading == Reading::Float;
    Some(Box::new(move |word| {
        let lanes = (0..).zip(&picks).map(|(lane, pick)| {
            let field = extend(word >> (pick * bits), bits, signed) as u32;
            (extend(field, lane_bits, false) as u32) << (lane * lane_bits)
        });
        let word = match (lanes.sum(), widens) {
            (half, true) => half_to_float(half).to_bits(),
            (word, false) => word,
        };
        word & keep ^ flip
    }))
}

/// Packs floats in pairs, as 16 bits each.
pub fn pack_halves(words: &[u32]) -> Vec<u32> {
    let half = |word: u32| u32::from(f16::from_f32(f32::from_bits(word)).to_bits());
    let pack = |pair: &[u32]| half(pair[0]) | pair.get(1).map_or(0, |&high| half(high) << 16);
    words.chunks(2).map(pack).collect()
}
