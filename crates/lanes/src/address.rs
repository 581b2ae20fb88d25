//! Takes an index apart, to see how it changes from lane to lane.

use shadelane_ir::{Inst, Op, Value};

use crate::writer::Writer;

/// How far to follow operands.
const MAX_DEPTH: u32 = 8;

/// `base + constant + column * per_column + row * per_row`, where the lane gives `column` and
/// `row`, and the rest is the same across a vector.
#[derive(Clone, Copy)]
pub(crate) struct Affine {
    pub base: Value,
    pub constant: u32,
    pub per_column: u32,
    pub per_row: Value,
}

impl Writer<'_> {
    /// The index as if nothing in it were clamped, and the lanes where a clamp does change it.
    pub(crate) fn affine(&mut self, index: Value) -> Option<(Affine, Value)> {
        let mut clamped = self.bool(false);
        let affine = self.affine_within(index, MAX_DEPTH, &mut clamped)?;
        Some((affine, clamped))
    }

    fn affine_within(&mut self, index: Value, depth: u32, clamped: &mut Value) -> Option<Affine> {
        let (zero, one) = (self.word(0), self.word(1));
        let term = |base, constant, per_column, per_row| {
            Some(Affine {
                base,
                constant,
                per_column,
                per_row,
            })
        };
        if self.is_scalar(index) {
            return match self.known(index) {
                Some(constant) => term(zero, constant, 0, zero),
                None => term(index, 0, 0, zero),
            };
        } else if index == self.column {
            return term(zero, 0, 1, zero);
        } else if index == self.row {
            return term(zero, 0, 0, one);
        } else if index == self.lane {
            let columns = self.shape.columns;
            return term(zero, 0, 1, self.word(columns));
        }
        let (inst, depth) = (*self.definition(index), depth.checked_sub(1)?);
        let [mut a, mut b, ..] = inst.operands;
        match inst.op {
            op @ (Op::IAdd | Op::ISub) => {
                let (a, b) = (
                    self.affine_within(a, depth, clamped)?,
                    self.affine_within(b, depth, clamped)?,
                );
                let combine = |a, b| op.evaluate([a, b, 0, 0]);
                term(
                    self.op(op, &[a.base, b.base]),
                    combine(a.constant, b.constant)?,
                    combine(a.per_column, b.per_column)?,
                    self.op(op, &[a.per_row, b.per_row]),
                )
            }
            op @ (Op::IMul | Op::Shl) => {
                if op == Op::IMul && self.is_scalar(a) {
                    (a, b) = (b, a);
                }
                let a = self
                    .is_scalar(b)
                    .then(|| self.affine_within(a, depth, clamped))??;
                let per_row = self.op(op, &[a.per_row, b]);
                if let Some(factor) = self.known(b) {
                    let scale = |a| op.evaluate([a, factor, 0, 0]);
                    let base = self.op(op, &[a.base, b]);
                    return term(base, scale(a.constant)?, scale(a.per_column)?, per_row);
                }
                let start = self.start(&a);
                let base = self.op(op, &[start, b]);
                term(base, 0, 0, per_row).filter(|_| a.per_column == 0)
            }
            Op::UMin | Op::SMin | Op::SMax if self.is_scalar(a) || self.is_scalar(b) => {
                let free = if self.is_scalar(b) { a } else { b };
                let is_changed = self.op(Op::INe, &[index, free]);
                *clamped = self.or(*clamped, is_changed);
                self.affine_within(free, depth, clamped)
            }
            _ => None,
        }
    }

    /// The index in lane 0.
    pub(crate) fn start(&mut self, affine: &Affine) -> Value {
        self.by(Op::IAdd, affine.base, affine.constant)
    }

    /// Emits an instruction so that what depends on the vector's number alone is added last.
    ///
    /// The vectors of a step then share the rest, and an address takes that part for free.
    pub(crate) fn emit_offset_last(&mut self, inst: Inst) -> Value {
        let [a, b, ..] = inst.operands;
        let scales = matches!(inst.op, Op::IMul | Op::Shl) && self.known(b).is_some();
        if !(scales || inst.op == Op::IAdd) {
            return self.emit(inst);
        }
        let ([a, a_offset], [b, b_offset]) = (self.split_offset(a), self.split_offset(b));
        if scales {
            let [rest, offset] =
                [a, a_offset].map(|part| self.op(inst.op, &[part, inst.operands[1]]));
            return self.add(rest, offset);
        }
        let (rest, offset) = (self.add(a, b), self.add(a_offset, b_offset));
        self.add(rest, offset)
    }

    fn split_offset(&mut self, value: Value) -> [Value; 2] {
        let zero = self.word(0);
        match self.operands_of(value, Op::IAdd) {
            _ if self.is_offset(value, 4) => [zero, value],
            Some([rest, offset, ..] | [offset, rest, ..]) if self.is_offset(offset, 4) => {
                [rest, offset]
            }
            _ => [value, zero],
        }
    }

    fn is_offset(&self, value: Value, depth: u32) -> bool {
        let inst = self.definition(value);
        let mut args = inst.args().iter();
        match inst.op {
            Op::Const | Op::VectorIndex => true,
            Op::IAdd | Op::IMul | Op::Shl => {
                depth > 0 && args.all(|&a| self.is_offset(a, depth - 1))
            }
            _ => false,
        }
    }

    /// Splits a sum into the terms that are the same across a vector, and the rest.
    pub(crate) fn split_sum(&mut self, index: Value) -> (Value, Value) {
        self.split_within(index, MAX_DEPTH / 2)
    }

    fn split_within(&mut self, index: Value, depth: u32) -> (Value, Value) {
        let zero = self.word(0);
        if self.is_scalar(index) {
            return (index, zero);
        }
        let Some([a, b, ..]) = self.operands_of(index, Op::IAdd).filter(|_| depth > 0) else {
            return (zero, index);
        };
        let (a, b) = (
            self.split_within(a, depth - 1),
            self.split_within(b, depth - 1),
        );
        (self.add(a.0, b.0), self.add(a.1, b.1))
    }
}
