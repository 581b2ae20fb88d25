//! Rules for comparisons, boolean operators and selects.

use shadelane_ir::{Inst, Op, TRUE, Type, Value};

use crate::Emitter;

impl Emitter<'_> {
    pub(super) fn fold_select(&mut self, inst: &Inst) -> Option<Value> {
        let [condition, a, b, _] = inst.operands;
        if let Some(bits) = self.known(condition) {
            return Some(if bits != 0 { a } else { b });
        }
        if a == b {
            return Some(a);
        }
        if let Some(opposite) = self.operand_of(condition, Op::BNot) {
            return Some(self.op(Op::Select, &[opposite, b, a]));
        }
        let same_choice = |value| {
            self.operands_of(value, Op::Select)
                .filter(|s| s[0] == condition)
        };
        match (same_choice(a), same_choice(b)) {
            (Some([_, a, ..]), _) => return Some(self.op(Op::Select, &[condition, a, b])),
            (_, Some([_, _, b, _])) => return Some(self.op(Op::Select, &[condition, a, b])),
            _ if inst.ty != Type::Bool => return None,
            _ => {}
        }
        let (op, negates, other) = match (self.known(a), self.known(b)) {
            (Some(TRUE), _) => (Op::BOr, false, b),
            (_, Some(0)) => (Op::BAnd, false, a),
            (Some(_), _) => (Op::BAnd, true, b),
            (_, Some(_)) => (Op::BOr, true, a),
            _ => return None,
        };
        let condition = match negates {
            true => self.op(Op::BNot, &[condition]),
            false => condition,
        };
        Some(self.op(op, &[condition, other]))
    }

    pub(super) fn fold_logic(&mut self, inst: &Inst) -> Option<Value> {
        use Op::*;
        let [a, b, ..] = inst.operands;
        let are_opposite =
            || self.operand_of(a, BNot) == Some(b) || self.operand_of(b, BNot) == Some(a);
        Some(match (inst.op, self.known(b)) {
            (BNot, _) => return self.opposite(a),
            (BAnd, Some(TRUE)) | (BOr | BXor, Some(0)) => a,
            (BAnd | BOr, Some(_)) => b,
            (BXor, Some(_)) => self.op(BNot, &[a]),
            (BAnd | BOr, _) if a == b => a,
            (BAnd | BOr, _) if are_opposite() => self.bool(inst.op == BOr),
            (BXor | INe | SLt | ULt | FLt, _) if a == b => self.bool(false),
            (IEq | SLe | ULe, _) if a == b => self.bool(true),
            (SLt | SLe, _) if self.is_natural(a) && self.is_natural(b) => {
                self.op(if inst.op == SLt { ULt } else { ULe }, &[a, b])
            }
            (ULt, Some(0)) => self.bool(false),
            (ULe, _) if self.known(a) == Some(0) => self.bool(true),
            (ULt | INe, Some(limit)) if self.bound(a) < limit => self.bool(true),
            (ULe, Some(limit)) if self.bound(a) <= limit => self.bool(true),
            (IEq, Some(limit)) if self.bound(a) < limit => self.bool(false),
            (IEq | INe | FEq | FNe | FLt | FLe | SLt | SLe | ULt | ULe, _) => {
                return self.compare_choice(inst.op, a, b);
            }
            _ => return None,
        })
    }

    /// `!value` with no `not`. Ordered float comparisons have no opposite, because of NaN.
    fn opposite(&mut self, value: Value) -> Option<Value> {
        use Op::*;
        let inst = *self.definition(value);
        let [a, b, ..] = inst.operands;
        let (op, args) = match inst.op {
            BNot => return Some(a),
            IEq => (INe, [a, b]),
            INe => (IEq, [a, b]),
            FEq => (FNe, [a, b]),
            FNe => (FEq, [a, b]),
            SLt => (SLe, [b, a]),
            SLe => (SLt, [b, a]),
            ULt => (ULe, [b, a]),
            ULe => (ULt, [b, a]),
            _ => return None,
        };
        self.set_origin(inst.span, inst.precision);
        Some(self.op(op, &args))
    }

    /// A comparison of a constant with a choice between constants, as `bool(float(b))` makes.
    fn compare_choice(&mut self, op: Op, a: Value, b: Value) -> Option<Value> {
        let side = usize::from(self.known(a).is_some());
        let (choice, constant) = [(a, b), (b, a)][side];
        let [condition, yes, no, _] = self.operands_of(choice, Op::Select)?;
        let outcome = |chosen| {
            let mut args = [self.known(constant)?; 4];
            args[side] = self.known(chosen)?;
            op.evaluate(args)
        };
        let [yes, no] = [outcome(yes)?, outcome(no)?].map(|bits| self.constant(Type::Bool, bits));
        Some(self.op(Op::Select, &[condition, yes, no]))
    }
}
