//! Conversions, and the constructors of scalars, vectors and matrices.

use shadelane_ir::interface::ScalarKind;
use shadelane_ir::{Op, Value};

use super::{Math, Operand, Scalars};
use crate::types::Basic;

pub(crate) fn convert(m: &mut Math, value: Value, from: ScalarKind, to: ScalarKind) -> Value {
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

/// Builds a value from arguments that the checker has accepted. Spare components are dropped.
pub(crate) fn construct(m: &mut Math, ty: Basic, args: &[Operand]) -> Scalars {
    let (count, rows) = (ty.count() as usize, usize::from(ty.rows));
    let cells = (0..count).map(|index| (index / rows, index % rows));
    match args {
        [scalar] if scalar.values.len() == 1 => {
            let value = convert(m, scalar.values[0], scalar.kind(), ty.scalar.kind());
            let is_filled = |column, row| column == row || !ty.is_matrix();
            cells
                .map(|(column, row)| match is_filled(column, row) {
                    true => value,
                    false => m.float(0.0),
                })
                .collect()
        }
        [matrix] if matrix.ty.is_matrix() && ty.is_matrix() => {
            let is_given = |column, row| column < matrix.columns() && row < matrix.rows();
            cells
                .map(|(column, row)| match is_given(column, row) {
                    true => matrix.element(column, row),
                    false => m.float(f32::from(column == row)),
                })
                .collect()
        }
        _ => args
            .iter()
            .flat_map(|arg| arg.values.iter().map(|&value| (value, arg.kind())))
            .take(count)
            .map(|(value, kind)| convert(m, value, kind, ty.scalar.kind()))
            .collect(),
    }
}
