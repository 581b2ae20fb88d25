//! Conversions, and the constructors of scalars, vectors and matrices.

use shadelane_ir::interface::ScalarKind;
use shadelane_ir::{Op, Value};

use super::{Math, Operand, Scalars, normalize, wide};
use crate::types::{Basic, Scalar};

pub fn convert(m: &mut Math, value: Value, from: ScalarKind, to: ScalarKind) -> Value {
    use ScalarKind::*;
    match (from, to) {
        (Float, Float) | (Bool, Bool) | (Int | Uint, Int | Uint) => value,
        (Float, Int) => m.op(Op::FToS, &[value]),
        (Float, Uint) => m.op(Op::FToU, &[value]),
        (Float, Bool) => m.with_float(Op::FNe, value, 0.0),
        (Int, Float) => m.op(Op::SToF, &[value]),
        (Uint, Float) => m.op(Op::UToF, &[value]),
        (Int | Uint, Bool) => m.with_word(Op::INe, value, 0),
        (Bool, Float) => m.select_words(value, 1f32.to_bits(), 0),
        (Bool, Int | Uint) => m.select_words(value, 1, 0),
    }
}

/// Appends one component of an operand as another type.
fn append(m: &mut Math, from: &Operand, index: usize, to: Scalar, out: &mut Scalars) {
    let ([low, high], scalar) = (from.wide_at(index), from.ty.scalar);
    let word = match (scalar.is_wide(), to.kind()) {
        _ if scalar.is_wide() && to.is_wide() => return out.extend([low, high]),
        _ if scalar.is_float() && to.is_wide() => {
            return out.extend(wide::from_float(m, to.kind(), low));
        }
        (true, ScalarKind::Float) => wide::to_float(m, scalar.kind(), [low, high]),
        (true, ScalarKind::Bool) => {
            let any = m.op(Op::Or, &[low, high]);
            convert(m, any, ScalarKind::Uint, ScalarKind::Bool)
        }
        _ => convert(m, low, scalar.kind(), to.kind()),
    };
    out.push(if scalar == to {
        word
    } else {
        normalize(m, to, word)
    });
    if to.is_wide() {
        out.push(match scalar.kind() {
            ScalarKind::Int => m.with_word(Op::SShr, word, 31),
            _ => m.word(0),
        });
    }
}

/// Builds a value from arguments that the checker has accepted. Spare components are dropped.
pub fn construct(m: &mut Math, ty: Basic, args: &[Operand]) -> Scalars {
    let (count, rows) = (ty.count() as usize, usize::from(ty.rows));
    let cells = (0..count).map(|index| (index / rows, index % rows));
    let mut out = Scalars::new();
    match args {
        [scalar] if scalar.ty.is_scalar() => {
            let mut value = Scalars::new();
            append(m, scalar, 0, ty.scalar, &mut value);
            for (column, row) in cells {
                match column == row || !ty.is_matrix() {
                    true => out.extend_from_slice(&value),
                    false => out.push(m.float(0.0)),
                }
            }
        }
        [matrix] if matrix.ty.is_matrix() && ty.is_matrix() => {
            for (column, row) in cells {
                match column < matrix.columns() && row < matrix.rows() {
                    true => append(m, matrix, column * matrix.rows() + row, ty.scalar, &mut out),
                    false => out.push(m.float(f32::from(column == row))),
                }
            }
        }
        _ => {
            let components = args
                .iter()
                .flat_map(|arg| (0..arg.ty.count() as usize).map(move |index| (arg, index)));
            for (arg, index) in components.take(count) {
                append(m, arg, index, ty.scalar, &mut out);
            }
        }
    }
    out
}
