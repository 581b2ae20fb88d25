//! The bits that scalars have in a buffer, where those of 8 and 16 bits share words.

use shadelane_ir::interface::ScalarKind;
use shadelane_ir::{AtomicOp, Builder, MemoryId, Op, Type, Value};

use super::{Math, Operand, Scalars};
use crate::types::{Basic, Scalar};

/// Brings a 32-bit number into the range of a narrower type: an integer wraps, and a float rounds.
pub fn normalize(m: &mut Math, scalar: Scalar, value: Value) -> Value {
    match (scalar.kind(), scalar.bits()) {
        (_, 32..) => value,
        (ScalarKind::Float, _) => m.op(Op::RoundHalf, &[value]),
        (ScalarKind::Int, bits) => {
            let at_top = m.with_word(Op::Shl, value, 32 - bits);
            m.with_word(Op::SShr, at_top, 32 - bits)
        }
        (_, bits) => m.with_word(Op::And, value, (1 << bits) - 1),
    }
}

/// The scalar in the low bits of a word.
pub fn from_bits(m: &mut Math, scalar: Scalar, word: Value) -> Value {
    match scalar {
        Scalar::Float16 => m.op(Op::HalfToF, &[word]),
        _ => normalize(m, scalar, word),
    }
}

/// A scalar's bits, with zeros above them.
fn to_bits(m: &mut Math, scalar: Scalar, value: Value) -> Value {
    match (scalar.kind(), scalar.bits()) {
        (ScalarKind::Float, 16) => m.op(Op::FToHalf, &[value]),
        (ScalarKind::Float, _) => m.op(Op::FloatBits, &[value]),
        (ScalarKind::Int, bits @ ..32) => m.with_word(Op::And, value, (1 << bits) - 1),
        _ => value,
    }
}

/// The same bits as another type of the same size. The first component has the lowest.
pub fn reinterpret(m: &mut Math, to: Basic, from: &Operand) -> Scalars {
    let [old, new] = [from.ty, to].map(|ty| ty.scalar.bits().min(32));
    let fields = from
        .values
        .iter()
        .map(|&value| to_bits(m, from.ty.scalar, value));
    let fields: Scalars = fields.collect();
    let mut words = Scalars::new();
    for parts in fields.chunks((new / old).max(1) as usize) {
        let placed = parts.iter().zip(0..).map(|(&part, index)| match index {
            0 => part,
            _ => m.with_word(Op::Shl, part, index * old),
        });
        let placed: Scalars = placed.collect();
        let whole = m.reduce(Op::Or, &placed);
        words.push(whole);
        words.extend((1..old / new).map(|index| m.with_word(Op::UShr, whole, index * new)));
    }
    words
        .into_iter()
        .map(|word| from_bits(m, to.scalar, word))
        .collect()
}

/// Where a scalar of 8 or 16 bits is in a memory.
#[derive(Clone, Copy)]
pub struct SubWord {
    pub word: Value,
    /// Its lowest bit, modulo 32.
    pub shift: Value,
}

impl SubWord {
    pub fn at_byte(m: &mut Math, byte: Value) -> Self {
        Self {
            word: m.with_word(Op::UShr, byte, 2),
            shift: m.with_word(Op::Shl, byte, 3),
        }
    }

    pub fn load(self, builder: &mut Builder, memory: MemoryId, scalar: Scalar) -> Value {
        let word = builder.load(Type::Word, memory, self.word);
        let low = builder.op(Op::UShr, &[word, self.shift]);
        from_bits(&mut Math::Emit(builder), scalar, low)
    }

    /// Other invocations may be storing to the rest of the word.
    pub fn store(self, builder: &mut Builder, memory: MemoryId, scalar: Scalar, value: Value) {
        let m = &mut Math::Emit(builder);
        let low = [to_bits(m, scalar, value), m.word((1 << scalar.bits()) - 1)];
        let [bits, mask] = low.map(|own| m.op(Op::Shl, &[own, self.shift]));
        builder.atomic(AtomicOp::Insert, memory, [self.word, bits, mask]);
    }
}
