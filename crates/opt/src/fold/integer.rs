//! Integer rules, many of which rest on known bounds.

use shadelane_ir::{Inst, Op, Value};

use crate::Emitter;
use crate::bounds::fill_below;

impl Emitter<'_> {
    /// Whether `value` means the same as a signed and as an unsigned integer.
    pub(super) fn is_natural(&self, value: Value) -> bool {
        self.bound(value) <= i32::MAX as u32
    }

    pub(super) fn fold_integer(&mut self, inst: &Inst) -> Option<Value> {
        use Op::*;
        let [a, b, ..] = inst.operands;
        if inst.op == IAbs {
            return self.is_natural(a).then_some(a);
        }
        if inst.op.arity() != 2 || inst.op.is_arithmetic() {
            return None;
        }
        let are_natural = self.is_natural(a) && self.is_natural(b);
        Some(match inst.op {
            ISub | Xor if a == b => self.word(0),
            And | Or | SMin | SMax | UMin | UMax if a == b => a,
            Shl | SShr | UShr if self.known(a) == Some(0) => a,
            SDiv if are_natural => self.op(UDiv, &[a, b]),
            SRem if are_natural => self.op(URem, &[a, b]),
            SMin if are_natural => self.op(UMin, &[a, b]),
            SMax if are_natural => self.op(UMax, &[a, b]),
            SShr if self.is_natural(a) => self.op(UShr, &[a, b]),
            ISub if self.known(b).is_none() => match self.operands_of(a, IAdd)? {
                [x, y, ..] | [y, x, ..] if y == b => x,
                _ => return None,
            },
            op => return self.fold_with_constant(op, a, self.known(b)?),
        })
    }

    fn fold_with_constant(&mut self, op: Op, a: Value, constant: u32) -> Option<Value> {
        use Op::*;
        let bound = self.bound(a);
        Some(match (op, constant) {
            (IAdd | Or | Xor | UMax | Shl | SShr | UShr, 0) | (IMul | UDiv | SDiv, 1) => a,
            (IMul | And | UMin | UMulHigh, 0) | (Or, u32::MAX) => self.word(constant),
            (ISub, _) => self.op_constant(IAdd, a, constant.wrapping_neg()),
            (IMul, _) if constant.is_power_of_two() => self.op_constant(Shl, a, constant.ilog2()),
            (UDiv, _) if constant.is_power_of_two() => self.op_constant(UShr, a, constant.ilog2()),
            (URem, _) if constant.is_power_of_two() => self.op_constant(And, a, constant - 1),
            (Shl | SShr | UShr, 32..) => self.op_constant(op, a, constant % 32),
            (UMin, _) if bound <= constant => a,
            (URem, _) if bound < constant => a,
            (And, _) if fill_below(bound) & !constant == 0 => a,
            (UDiv, _) if bound < constant => self.word(0),
            (UShr, _) if bound >> constant == 0 => self.word(0),
            (IAdd | IMul | And | Or | Xor | UMin | UMax | SMin | SMax, _) => {
                let [inner, first, ..] = self.operands_of(a, op)?;
                let both = op.evaluate([self.known(first)?, constant, 0, 0])?;
                self.op_constant(op, inner, both)
            }
            _ => return None,
        })
    }
}
