//! The bodies of the functions on bit fields and packed words.

use shadelane_ir::interface::ScalarKind;
use shadelane_ir::{Op, Value};
use smallvec::smallvec;

use crate::scalar::{Math, Scalars};

fn right_shift(kind: ScalarKind) -> Op {
    match kind {
        ScalarKind::Int => Op::SShr,
        _ => Op::UShr,
    }
}

fn subtract_from(m: &mut Math, total: u32, value: Value) -> Value {
    let total = m.word(total);
    m.op(Op::ISub, &[total, value])
}

/// A shift by 32 would be one by 0, so an empty field needs its own answer.
fn zero_if_empty(m: &mut Math, count: Value, value: Value) -> Value {
    let is_empty = m.with_word(Op::IEq, count, 0);
    m.select(is_empty, count, value)
}

pub(super) fn extract(m: &mut Math, kind: ScalarKind, [x, offset, count, _]: [Value; 4]) -> Value {
    let unused = subtract_from(m, 32, count);
    let above = m.op(Op::ISub, &[unused, offset]);
    let at_top = m.op(Op::Shl, &[x, above]);
    let field = m.op(right_shift(kind), &[at_top, unused]);
    zero_if_empty(m, count, field)
}

pub(super) fn insert(m: &mut Math, [base, field, offset, count]: [Value; 4]) -> Value {
    let unused = subtract_from(m, 32, count);
    let ones = m.word(u32::MAX);
    let ones = m.op(Op::UShr, &[ones, unused]);
    let ones = zero_if_empty(m, count, ones);
    let mask = m.op(Op::Shl, &[ones, offset]);
    let placed = m.op(Op::Shl, &[field, offset]);
    let changes = m.op(Op::Xor, &[base, placed]);
    let changes = m.op(Op::And, &[changes, mask]);
    m.op(Op::Xor, &[base, changes])
}

/// The highest bit that differs from the sign, or -1.
pub(super) fn highest_bit(m: &mut Math, kind: ScalarKind, mut x: Value) -> Value {
    if kind == ScalarKind::Int {
        let sign = m.with_word(Op::SShr, x, 31);
        x = m.op(Op::Xor, &[x, sign]);
    }
    let zeros = m.op(Op::LeadingZeros, &[x]);
    subtract_from(m, 31, zeros)
}

pub(super) fn lowest_bit(m: &mut Math, x: Value) -> Value {
    let negated = subtract_from(m, 0, x);
    let lowest = m.op(Op::And, &[x, negated]);
    highest_bit(m, ScalarKind::Uint, lowest)
}

pub(super) fn add_with_carry(m: &mut Math, _: ScalarKind, [a, b, ..]: [Value; 4]) -> [Value; 2] {
    let sum = m.op(Op::IAdd, &[a, b]);
    let wrapped = m.op(Op::ULt, &[sum, a]);
    [sum, m.select_words(wrapped, 1, 0)]
}

pub(super) fn subtract_with_borrow(
    m: &mut Math,
    _: ScalarKind,
    [a, b, ..]: [Value; 4],
) -> [Value; 2] {
    let difference = m.op(Op::ISub, &[a, b]);
    let wrapped = m.op(Op::ULt, &[a, b]);
    [difference, m.select_words(wrapped, 1, 0)]
}

/// How a float is held in part of a word.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Packing {
    Unorm,
    Snorm,
    Half,
}

impl Packing {
    /// The integer that stands for 1.
    fn scale(self, width: u32) -> f32 {
        ((1 << (width - u32::from(self == Packing::Snorm))) - 1) as f32
    }
}

/// Packs the components into one word, the first lowest.
pub(super) fn pack(m: &mut Math, packing: Packing, components: &[Value]) -> Scalars {
    let width = 32 / components.len() as u32;
    let field = |(&x, index): (&Value, u32)| {
        let bits = if packing == Packing::Half {
            m.op(Op::FToHalf, &[x])
        } else {
            let low = if packing == Packing::Snorm { -1.0 } else { 0.0 };
            let clamped = m.clamp(x, low, 1.0);
            let scaled = m.with_float(Op::FMul, clamped, packing.scale(width));
            let rounded = m.op(Op::RoundEven, &[scaled]);
            let whole = m.op(Op::FToSInRange, &[rounded]);
            m.with_word(Op::And, whole, (1 << width) - 1)
        };
        m.with_word(Op::Shl, bits, index * width)
    };
    let fields: Scalars = components.iter().zip(0..).map(field).collect();
    smallvec![m.reduce(Op::Or, &fields)]
}

pub(super) fn unpack(m: &mut Math, packing: Packing, word: Value, count: u32) -> Scalars {
    let width = 32 / count;
    let component = |index: u32| {
        let bits = if packing == Packing::Snorm {
            let at_top = m.with_word(Op::Shl, word, 32 - (index + 1) * width);
            m.with_word(Op::SShr, at_top, 32 - width)
        } else {
            let at_bottom = m.with_word(Op::UShr, word, index * width);
            m.with_word(Op::And, at_bottom, (1 << width) - 1)
        };
        if packing == Packing::Half {
            return m.op(Op::HalfToF, &[bits]);
        }
        let whole = m.op(Op::SToF, &[bits]);
        let scaled = m.with_float(Op::FDiv, whole, packing.scale(width));
        match packing {
            Packing::Snorm => m.with_float(Op::FMax, scaled, -1.0),
            _ => scaled,
        }
    };
    (0..count).map(component).collect()
}
