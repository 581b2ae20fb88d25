//! What selection must know of each value before it starts: which kind of register computes it,
//! and whether it can be a signalling NaN.

use shadelane_ir::{Function, Node, Op, Table, Value};
use shadelane_opt::{Inflows, Spread, Uniformity};

/// The operands of an op that must be scalars, as a count from the first.
pub(super) fn scalar_operands(op: Op) -> usize {
    match op {
        Op::LoadOne => 2,
        Op::LoadRow | Op::StoreRow | Op::LoadWindow => 1,
        _ => 0,
    }
}

pub(super) fn is_integer_comparison(op: Op) -> bool {
    use Op::*;
    matches!(op, IEq | INe | SLt | SLe | ULt | ULe)
}

fn has_scalar_form(op: Op) -> bool {
    use Op::*;
    is_integer_comparison(op)
        || matches!(op, Param | Select | LoadOne | BAnd | BOr | BXor | BNot)
        || matches!(
            op,
            IAdd | ISub | IMul | UMulHigh | SMin | SMax | UMin | UMax
        )
        || matches!(op, And | Or | Xor | Shl | SShr | UShr)
}

/// Marks the values that scalar registers compute: those that addresses and branches rest on.
///
/// Any other uniform value is a vector from the start, since a vector op will read it.
pub(super) fn scalars(
    function: &Function,
    uniformity: &Uniformity,
    inflows: &Inflows,
) -> Table<Value, bool> {
    let mut is_scalar = Table::filled(false, function.insts.len());
    let mut wanted: Vec<Value> = Vec::new();
    function.body.walk(&mut |node| match node {
        Node::If(node) => wanted.push(node.condition),
        Node::Inst(value) => {
            let inst = &function.insts[*value];
            is_scalar[*value] = matches!(inst.op, Op::Any | Op::FirstLane | Op::Length);
            let count = match inst.op {
                Op::Any => 1,
                op => scalar_operands(op),
            };
            wanted.extend(&inst.operands[..count]);
        }
        _ => {}
    });
    while let Some(value) = wanted.pop() {
        let inst = &function.insts[value];
        let is_possible = has_scalar_form(inst.op) && uniformity.spread(value) < Spread::Varying;
        if is_possible && !std::mem::replace(&mut is_scalar[value], true) {
            wanted.extend(inst.args());
            wanted.extend(inflows.of(value));
        }
    }
    is_scalar
}

/// Finds whether a value can be a signalling NaN, by looking back for bits that were not computed.
pub(super) struct Signals {
    /// The values that an earlier search cleared, or that this one has reached.
    is_cleared: Table<Value, bool>,
    may_signal: Table<Value, bool>,
}

impl Signals {
    pub(super) fn new(function: &Function) -> Self {
        Self {
            is_cleared: Table::filled(false, function.insts.len()),
            may_signal: Table::filled(false, function.insts.len()),
        }
    }

    pub(super) fn may_signal(
        &mut self,
        function: &Function,
        inflows: &Inflows,
        start: Value,
    ) -> bool {
        const MAX_SEARCH: usize = 256;
        if function.insts[start].op.is_arithmetic() {
            return false;
        }
        let is_sign = |value: Value| {
            let inst = &function.insts[value];
            let constant = function.constant(inst.operands[1]);
            matches!(
                (inst.op, constant),
                (Op::And, Some(0x8000_0000)) | (Op::Shl, Some(31))
            )
        };
        let (mut pending, mut reached) = (vec![start], Vec::new());
        let mut found = false;
        while let Some(value) = pending.pop().filter(|_| !found) {
            if std::mem::replace(&mut self.is_cleared[value], true) {
                continue;
            }
            reached.push(value);
            let inst = &function.insts[value];
            let [a, b, c, _] = inst.operands;
            match inst.op {
                _ if self.may_signal[value] || reached.len() > MAX_SEARCH => found = true,
                Op::Const => found = f32::from_bits(inst.imm).is_nan(),
                Op::Param => pending.extend(inflows.of(value)),
                Op::Select => pending.extend([b, c]),
                Op::FNeg | Op::FAbs | Op::Permute => pending.push(a),
                Op::Xor | Op::Or if is_sign(b) => pending.push(a),
                Op::Xor | Op::Or if is_sign(a) => pending.push(b),
                op => found = !(op.is_arithmetic() || matches!(op, Op::FMin | Op::FMax)),
            }
        }
        if found {
            reached
                .into_iter()
                .for_each(|value| self.is_cleared[value] = false);
            self.may_signal[start] = true;
        }
        found
    }
}
