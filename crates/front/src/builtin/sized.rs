//! The functions that only types of 8, 16 and 64 bits have, or that 64 bits need a body for.

use shadelane_ir::interface::ScalarKind;
use shadelane_ir::{Op, Value};
use smallvec::smallvec;

use super::bits;
use super::patterns::*;
use super::row::Body::{Reinterpret, Whole};
use super::row::{Pattern, Row, row};
use crate::dialect::{Extension, NEVER, Since};
use crate::features::SIZED_TYPES;
use crate::operators::BinaryOp;
use crate::scalar::{self, Math, Operand, Scalars, wide};
use crate::types::Basic;
use crate::types::Scalar::{self, *};

const WIDE: &[Scalar] = &[Int64, Uint64];
const DOTS: Since = Since::glsl(NEVER, NEVER).or(&[Extension::IntegerDotProduct]);

const fn function(
    name: &'static str,
    result: Pattern,
    parameters: &'static [Pattern],
    body: fn(&mut Math, &[Operand]) -> Scalars,
) -> Row {
    row(name, result, parameters, SIZED_TYPES, Whole(body)).of(WIDE)
}

const fn cast(name: &'static str, result: Pattern, parameter: &'static [Pattern]) -> Row {
    row(name, result, parameter, SIZED_TYPES, Reinterpret)
}

fn extremum<const IS_MAX: bool>(m: &mut Math, args: &[Operand]) -> Scalars {
    wide::each([&args[0], &args[1]], |[a, b]| {
        wide::extremum(m, args[0].kind(), IS_MAX, a, b)
    })
}

fn clamp(m: &mut Math, args: &[Operand]) -> Scalars {
    wide::each([&args[0], &args[1], &args[2]], |[x, low, high]| {
        let raised = wide::extremum(m, args[0].kind(), true, x, low);
        wide::extremum(m, args[0].kind(), false, raised, high)
    })
}

fn abs(m: &mut Math, args: &[Operand]) -> Scalars {
    wide::each([&args[0]], |[x]| {
        let is_negative = wide::is_negative(m, x);
        wide::negate_if(m, is_negative, x)
    })
}

fn sign(m: &mut Math, args: &[Operand]) -> Scalars {
    let [low, high] = [u64::MAX, 1].map(|bits| m.wide(bits));
    wide::each([&args[0]], |[x]| {
        let raised = wide::extremum(m, ScalarKind::Int, true, x, low);
        wide::extremum(m, ScalarKind::Int, false, raised, high)
    })
}

fn choose(m: &mut Math, args: &[Operand]) -> Scalars {
    wide::each([&args[0], &args[1], &args[2]], |[a, b, takes_b]| {
        m.select_wide(takes_b[0], b, a)
    })
}

/// A count or a place, from what `function` makes of the two words.
fn of_words(
    m: &mut Math,
    x: &Operand,
    function: impl Fn(&mut Math, wide::Wide) -> Value,
) -> Scalars {
    wide::each([x], |[x]| {
        let result = function(m, x);
        [result, m.with_word(Op::SShr, result, 31)]
    })
}

fn bit_count(m: &mut Math, args: &[Operand]) -> Scalars {
    of_words(m, &args[0], |m, x| {
        let counts = x.map(|word| m.op(Op::CountOnes, &[word]));
        m.op(Op::IAdd, &counts)
    })
}

fn lowest_bit(m: &mut Math, args: &[Operand]) -> Scalars {
    of_words(m, &args[0], |m, x| {
        let [low, high] = x.map(|word| bits::lowest_bit(m, word));
        let high = m.with_word(Op::Or, high, 32);
        m.op(Op::UMin, &[low, high])
    })
}

fn highest_bit(m: &mut Math, args: &[Operand]) -> Scalars {
    of_words(m, &args[0], |m, x| {
        let sign = match args[0].kind() {
            ScalarKind::Int => m.with_word(Op::SShr, x[1], 31),
            _ => m.word(0),
        };
        let [low, high] = x.map(|word| {
            let differing = m.op(Op::Xor, &[word, sign]);
            bits::highest_bit(m, ScalarKind::Uint, differing)
        });
        let high = m.with_word(Op::Or, high, 32);
        m.op(Op::SMax, &[low, high])
    })
}

/// The dot product of two vectors of integers, of either sign, in the type `result`.
pub fn integer_dot(m: &mut Math, result: Scalar, factors: [&Operand; 2]) -> Operand {
    let ty = Basic::vector(result, 1);
    let [a, b] = factors.map(|own| {
        let ty = Basic {
            scalar: result,
            ..own.ty
        };
        Operand {
            ty,
            values: scalar::construct(m, ty, std::slice::from_ref(own)),
        }
    });
    let products = scalar::binary(m, BinaryOp::Multiply, &a, &b);
    let terms = products
        .chunks(result.words() as usize)
        .map(|words| Operand {
            ty,
            values: words.into(),
        });
    let sum = terms.reduce(|sum, term| Operand {
        ty,
        values: scalar::binary(m, BinaryOp::Add, &sum, &term),
    });
    sum.expect("a vector has components")
}

/// The four bytes of a word, signed if it is.
pub fn unpacked(m: &mut Math, word: &Operand) -> Operand {
    let ty = Basic::vector(
        if word.kind() == ScalarKind::Int {
            Int8
        } else {
            Uint8
        },
        4,
    );
    Operand {
        ty,
        values: scalar::reinterpret(m, ty, word),
    }
}

/// A sum of 32 bits or fewer that stops at the limits of its type.
pub fn saturating_sum(m: &mut Math, a: &Operand, b: &Operand) -> Scalars {
    let (ty, bits) = (Basic::vector(Int64, 1), a.ty.scalar.bits());
    let [x, y] = [a, b].map(|own| scalar::construct(m, ty, std::slice::from_ref(own)));
    let sum = wide::binary(
        m,
        BinaryOp::Add,
        ScalarKind::Int,
        [x[0], x[1]],
        [y[0], y[1]],
    );
    let least: i64 = if a.kind() == ScalarKind::Int {
        -1 << (bits - 1)
    } else {
        0
    };
    let [low, high] = [least, least + (1 << bits) - 1].map(|end| m.wide(end as u64));
    let raised = wide::extremum(m, ScalarKind::Int, true, sum, low);
    smallvec![wide::extremum(m, ScalarKind::Int, false, raised, high)[0]]
}

/// A third argument is added, with saturation.
fn packed_dot(m: &mut Math, args: &[Operand]) -> Scalars {
    let [a, b] = [0, 1].map(|index| unpacked(m, &args[index]));
    let is_signed = args[..2].iter().any(|own| own.kind() == ScalarKind::Int);
    let dot = integer_dot(m, if is_signed { Int } else { Uint }, [&a, &b]);
    match args.get(2) {
        Some(addend) => saturating_sum(m, &dot, addend),
        None => dot.values,
    }
}

#[rustfmt::skip]
pub(super) static ROWS: &[Row] = &[
    function("abs", T, &[T], abs).of(&[Int64]),
    function("sign", T, &[T], sign).of(&[Int64]),
    function("min", T, &[T, T_OR_1], extremum::<false>),
    function("max", T, &[T, T_OR_1], extremum::<true>),
    function("clamp", T, &[T, T_OR_1, T_OR_1], clamp),
    function("mix", T, &[T, T, BOOLS], choose),
    function("bitCount", T.of(Int64), &[T], bit_count),
    function("findLSB", T.of(Int64), &[T], lowest_bit),
    function("findMSB", T.of(Int64), &[T], highest_bit),

    cast("float16BitsToInt16", T.of(Int16), &[T.of(Float16)]),
    cast("float16BitsToUint16", T.of(Uint16), &[T.of(Float16)]),
    cast("int16BitsToFloat16", T.of(Float16), &[T.of(Int16)]),
    cast("uint16BitsToFloat16", T.of(Float16), &[T.of(Uint16)]),
    cast("halfBitsToInt16", T.of(Int16), &[T.of(Float16)]),
    cast("halfBitsToUint16", T.of(Uint16), &[T.of(Float16)]),
    cast("int16BitsToHalf", T.of(Float16), &[T.of(Int16)]),
    cast("uint16BitsToHalf", T.of(Float16), &[T.of(Uint16)]),
    cast("packFloat2x16", UINT, &[T2.of(Float16)]),
    cast("unpackFloat2x16", T2.of(Float16), &[UINT]),
    cast("packInt2x16", INT, &[T2.of(Int16)]),
    cast("packUint2x16", UINT, &[T2.of(Uint16)]),
    cast("packInt4x16", T1.of(Int64), &[T4.of(Int16)]),
    cast("packUint4x16", T1.of(Uint64), &[T4.of(Uint16)]),
    cast("packInt2x32", T1.of(Int64), &[T2.of(Int)]),
    cast("packUint2x32", T1.of(Uint64), &[T2.of(Uint)]),
    cast("unpackInt2x16", T2.of(Int16), &[INT]),
    cast("unpackUint2x16", T2.of(Uint16), &[UINT]),
    cast("unpackInt4x16", T4.of(Int16), &[T1.of(Int64)]),
    cast("unpackUint4x16", T4.of(Uint16), &[T1.of(Uint64)]),
    cast("unpackInt2x32", T2.of(Int), &[T1.of(Int64)]),
    cast("unpackUint2x32", T2.of(Uint), &[T1.of(Uint64)]),
    cast("pack16", T1.of(Int16), &[T2.of(Int8)]),
    cast("unpack8", T2.of(Int8), &[T1.of(Int16)]),
    cast("pack16", T1.of(Uint16), &[T2.of(Uint8)]),
    cast("unpack8", T2.of(Uint8), &[T1.of(Uint16)]),
    cast("pack32", T1.of(Int), &[T4.of(Int8)]),
    cast("unpack8", T4.of(Int8), &[T1.of(Int)]),
    cast("pack32", T1.of(Uint), &[T4.of(Uint8)]),
    cast("unpack8", T4.of(Uint8), &[T1.of(Uint)]),
    cast("pack32", T1.of(Int), &[T2.of(Int16)]),
    cast("unpack16", T2.of(Int16), &[T1.of(Int)]),
    cast("pack32", T1.of(Uint), &[T2.of(Uint16)]),
    cast("unpack16", T2.of(Uint16), &[T1.of(Uint)]),
    cast("pack64", T1.of(Int64), &[T4.of(Int16)]),
    cast("unpack16", T4.of(Int16), &[T1.of(Int64)]),
    cast("pack64", T1.of(Uint64), &[T4.of(Uint16)]),
    cast("unpack16", T4.of(Uint16), &[T1.of(Uint64)]),
    cast("pack64", T1.of(Int64), &[T2.of(Int)]),
    cast("unpack32", T2.of(Int), &[T1.of(Int64)]),
    cast("pack64", T1.of(Uint64), &[T2.of(Uint)]),
    cast("unpack32", T2.of(Uint), &[T1.of(Uint64)]),

    row("dotPacked4x8EXT", UINT, &[UINT, UINT], DOTS, Whole(packed_dot)),
    row("dotPacked4x8EXT", INT, &[INT, INT], DOTS, Whole(packed_dot)),
    row("dotPacked4x8EXT", INT, &[INT, UINT], DOTS, Whole(packed_dot)),
    row("dotPacked4x8EXT", INT, &[UINT, INT], DOTS, Whole(packed_dot)),
    row("dotPacked4x8AccSatEXT", UINT, &[UINT, UINT, UINT], DOTS, Whole(packed_dot)),
    row("dotPacked4x8AccSatEXT", INT, &[INT, INT, INT], DOTS, Whole(packed_dot)),
    row("dotPacked4x8AccSatEXT", INT, &[INT, UINT, INT], DOTS, Whole(packed_dot)),
    row("dotPacked4x8AccSatEXT", INT, &[UINT, INT, INT], DOTS, Whole(packed_dot)),
    row("dotEXT", T1, &[VECTOR, VECTOR], DOTS, Whole(|m, a| integer_dot(m, a[0].ty.scalar, [&a[0], &a[1]]).values))
        .of(&[Int, Uint, Int64, Uint64]),
];
