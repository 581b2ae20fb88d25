//! Integers of 64 bits, as pairs of words.

use shadelane_ir::interface::ScalarKind;
use shadelane_ir::{Op, Type, Value};

use super::{Math, Operand, Scalars};
use crate::operators::BinaryOp;

/// The low word, then the high one.
pub type Wide = [Value; 2];

/// Applies `function` to each component. A scalar stands for every component.
pub fn each<const N: usize>(
    args: [&Operand; N],
    mut function: impl FnMut([Wide; N]) -> Wide,
) -> Scalars {
    let count = args.iter().map(|arg| arg.ty.count()).max().unwrap_or(0) as usize;
    (0..count)
        .flat_map(|index| function(args.map(|arg| arg.wide_at(index))))
        .collect()
}

impl Math<'_> {
    pub fn wide(&mut self, bits: u64) -> Wide {
        [self.word(bits as u32), self.word((bits >> 32) as u32)]
    }

    pub fn select_wide(&mut self, condition: Value, a: Wide, b: Wide) -> Wide {
        [0, 1].map(|word| self.select(condition, a[word], b[word]))
    }
}

fn wordwise(m: &mut Math, op: Op, a: Wide, b: Wide) -> Wide {
    [0, 1].map(|word| m.op(op, &[a[word], b[word]]))
}

fn add(m: &mut Math, a: Wide, b: Wide) -> Wide {
    let [low, high] = wordwise(m, Op::IAdd, a, b);
    let carries = m.op(Op::ULt, &[low, a[0]]);
    let carry = m.select_words(carries, 1, 0);
    [low, m.op(Op::IAdd, &[high, carry])]
}

fn subtract(m: &mut Math, a: Wide, b: Wide) -> Wide {
    let [low, high] = wordwise(m, Op::ISub, a, b);
    let borrows = m.op(Op::ULt, &[a[0], b[0]]);
    let borrow = m.select_words(borrows, 1, 0);
    [low, m.op(Op::ISub, &[high, borrow])]
}

fn multiply(m: &mut Math, a: Wide, b: Wide) -> Wide {
    let parts = [(Op::UMulHigh, 0, 0), (Op::IMul, 0, 1), (Op::IMul, 1, 0)];
    let parts = parts.map(|(op, i, j)| m.op(op, &[a[i], b[j]]));
    [m.op(Op::IMul, &[a[0], b[0]]), m.reduce(Op::IAdd, &parts)]
}

pub fn is_negative(m: &mut Math, a: Wide) -> Value {
    m.with_word(Op::SLt, a[1], 0)
}

pub fn negate_if(m: &mut Math, condition: Value, a: Wide) -> Wide {
    let zero = m.wide(0);
    let negated = subtract(m, zero, a);
    m.select_wide(condition, negated, a)
}

pub fn less(m: &mut Math, kind: ScalarKind, a: Wide, b: Wide) -> Value {
    let high = m.op(
        if kind == ScalarKind::Int {
            Op::SLt
        } else {
            Op::ULt
        },
        &[a[1], b[1]],
    );
    let (is_tied, low) = (m.op(Op::IEq, &[a[1], b[1]]), m.op(Op::ULt, &[a[0], b[0]]));
    m.select(is_tied, low, high)
}

pub fn comparison(m: &mut Math, op: BinaryOp, kind: ScalarKind, a: Wide, b: Wide) -> Value {
    let holds = match op {
        BinaryOp::Less | BinaryOp::GreaterEqual => less(m, kind, a, b),
        BinaryOp::Greater | BinaryOp::LessEqual => less(m, kind, b, a),
        _ => {
            let same = wordwise(m, Op::IEq, a, b);
            m.op(Op::BAnd, &same)
        }
    };
    match op {
        BinaryOp::Less | BinaryOp::Greater | BinaryOp::Equal => holds,
        _ => m.op(Op::BNot, &[holds]),
    }
}

/// Shifts by the low six bits of `count`.
fn shift(m: &mut Math, op: Op, [low, high]: Wide, count: Value) -> Wide {
    let (from, to, back, along) = match op {
        Op::Shl => (low, high, Op::UShr, Op::Shl),
        _ => (high, low, Op::Shl, Op::UShr),
    };
    // The bits that cross go in two steps, since one of 32 would be none.
    let (rest, crossing) = (m.with_word(Op::Xor, count, 31), m.with_word(back, from, 1));
    let crossing = m.op(back, &[crossing, rest]);
    let (moved, kept) = (m.op(op, &[from, count]), m.op(along, &[to, count]));
    let joined = m.op(Op::Or, &[kept, crossing]);
    let fill = match op {
        Op::SShr => m.with_word(op, high, 31),
        _ => m.word(0),
    };
    let word = m.with_word(Op::And, count, 32);
    let is_far = m.with_word(Op::INe, word, 0);
    let [to, from] = m.select_wide(is_far, [moved, fill], [joined, moved]);
    if op == Op::Shl {
        [from, to]
    } else {
        [to, from]
    }
}

/// One step of long division, on the remainder and on the dividend, which becomes the quotient.
fn divide_step(m: &mut Math, [rest, dividend]: [Wide; 2], divisor: Wide) -> [Wide; 2] {
    let (overflows, next) = (is_negative(m, rest), m.with_word(Op::UShr, dividend[1], 31));
    let [mut rest, mut quotient] = [rest, dividend].map(|own| add(m, own, own));
    rest[0] = m.op(Op::Or, &[rest[0], next]);
    let fits = comparison(m, BinaryOp::GreaterEqual, ScalarKind::Uint, rest, divisor);
    let fits = m.op(Op::BOr, &[fits, overflows]);
    let (reduced, bit) = (subtract(m, rest, divisor), m.select_words(fits, 1, 0));
    quotient[0] = m.op(Op::Or, &[quotient[0], bit]);
    [m.select_wide(fits, reduced, rest), quotient]
}

/// The remainder and the quotient of unsigned numbers.
fn divide(m: &mut Math, a: Wide, b: Wide) -> [Wide; 2] {
    let (zero, count) = (m.wide(0), m.word(64));
    let Math::Emit(builder) = m else {
        return (0..64).fold([zero, a], |state, _| divide_step(m, state, b));
    };
    let (label, state) = builder.begin_loop(&[zero[0], zero[1], a[0], a[1], count]);
    let is_done = builder.op(Op::IEq, &[state[4], zero[0]]);
    builder.break_if(is_done, label, &state[..4]);
    let m = &mut Math::Emit(builder);
    let next = divide_step(m, [[state[0], state[1]], [state[2], state[3]]], b);
    let left = m.with_word(Op::ISub, state[4], 1);
    let end = builder.end_loop(&[next.as_flattened(), &[left]].concat(), &[Type::Word; 4]);
    [[end[0], end[1]], [end[2], end[3]]]
}

/// As with 32 bits, `x / 0` is 0 and `x % 0` is `x`.
fn quotient_or_remainder(m: &mut Math, op: BinaryOp, kind: ScalarKind, a: Wide, b: Wide) -> Wide {
    let signs = [a, b].map(|own| match kind {
        ScalarKind::Int => is_negative(m, own),
        _ => m.op(Op::INe, &[own[0], own[0]]),
    });
    let sizes = [negate_if(m, signs[0], a), negate_if(m, signs[1], b)];
    let [remainder, quotient] = divide(m, sizes[0], sizes[1]);
    if op == BinaryOp::Remainder {
        return negate_if(m, signs[0], remainder);
    }
    let (differ, zero) = (m.op(Op::BXor, &signs), m.wide(0));
    let quotient = negate_if(m, differ, quotient);
    let is_by_zero = comparison(m, BinaryOp::Equal, kind, b, zero);
    m.select_wide(is_by_zero, zero, quotient)
}

/// An operator that gives a number.
pub fn binary(m: &mut Math, op: BinaryOp, kind: ScalarKind, a: Wide, b: Wide) -> Wide {
    match op {
        BinaryOp::Add => add(m, a, b),
        BinaryOp::Subtract => subtract(m, a, b),
        BinaryOp::Multiply => multiply(m, a, b),
        BinaryOp::ShiftLeft => shift(m, Op::Shl, a, b[0]),
        BinaryOp::ShiftRight if kind == ScalarKind::Int => shift(m, Op::SShr, a, b[0]),
        BinaryOp::ShiftRight => shift(m, Op::UShr, a, b[0]),
        BinaryOp::BitAnd => wordwise(m, Op::And, a, b),
        BinaryOp::BitOr => wordwise(m, Op::Or, a, b),
        BinaryOp::BitXor => wordwise(m, Op::Xor, a, b),
        _ => quotient_or_remainder(m, op, kind, a, b),
    }
}

/// The lesser of two, or with `is_max` the greater.
pub fn extremum(m: &mut Math, kind: ScalarKind, is_max: bool, a: Wide, b: Wide) -> Wide {
    let is_less = less(m, kind, a, b);
    if is_max {
        m.select_wide(is_less, b, a)
    } else {
        m.select_wide(is_less, a, b)
    }
}

/// The nearest float.
pub(super) fn to_float(m: &mut Math, kind: ScalarKind, a: Wide) -> Value {
    if kind == ScalarKind::Int {
        let sign = is_negative(m, a);
        let size = negate_if(m, sign, a);
        let size = to_float(m, ScalarKind::Uint, size);
        let negated = m.neg(size);
        return m.select(sign, negated, size);
    }
    // The top 32 bits are converted, with a last bit that says whether any below them is set.
    let zeros = m.op(Op::LeadingZeros, &[a[1]]);
    let [below, top] = shift(m, Op::Shl, a, zeros);
    let sticky = m.with_word(Op::UMin, below, 1);
    let top = m.op(Op::Or, &[top, sticky]);
    let (rounded, bias) = (m.op(Op::UToF, &[top]), m.word(127 + 32));
    let exponent = m.op(Op::ISub, &[bias, zeros]);
    let scale = m.with_word(Op::Shl, exponent, 23);
    m.unfused_product(rounded, scale)
}

/// Truncates and saturates; NaN gives 0.
pub(super) fn from_float(m: &mut Math, kind: ScalarKind, x: Value) -> Wide {
    const WORD: f32 = 4_294_967_296.0;
    let is_signed = kind == ScalarKind::Int;
    let size = if is_signed {
        m.op(Op::FAbs, &[x])
    } else {
        m.with_float(Op::FMax, x, 0.0)
    };
    let words = m.with_float(Op::FMul, size, 1.0 / WORD);
    let (high, word) = (m.op(Op::Floor, &[words]), m.float(WORD));
    let low = m.subtract_product(size, high, word);
    let exact = [low, high].map(|part| m.op(Op::FToU, &[part]));
    let (limit, most) = if is_signed {
        (WORD * WORD / 2.0, i64::MAX as u64)
    } else {
        (WORD * WORD, u64::MAX)
    };
    let (limit, mut most) = (m.float(limit), m.wide(most));
    let is_too_large = m.op(Op::FLe, &[limit, size]);
    if !is_signed {
        return m.select_wide(is_too_large, most, exact);
    }
    let (sign, least) = (m.with_float(Op::FLt, x, 0.0), m.wide(i64::MIN as u64));
    most = m.select_wide(sign, least, most);
    let exact = negate_if(m, sign, exact);
    m.select_wide(is_too_large, most, exact)
}
