//! What selection must know of each value before it starts: which kind of register computes it,
//! how it differs between the vectors of a step, and whether it can be a signalling NaN.

use shadelane_ir::{Function, Node, Op, Table, Value};
use shadelane_opt::{Divergence, Inflows, Uniformity};

/// The operands of an op that must be scalars, as a count from the first.
pub(super) fn scalar_operands(op: Op) -> usize {
    match op {
        Op::LoadOne => 2,
        Op::LoadRow | Op::StoreRow | Op::StoreHalf | Op::LoadWindow | Op::Prefetch => 1,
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
            is_scalar[*value] = matches!(
                inst.op,
                Op::Any | Op::FirstLane | Op::Length | Op::GangIndex
            );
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
        let is_possible =
            has_scalar_form(inst.op) && uniformity.divergence(value) < Divergence::Varying;
        if is_possible && !std::mem::replace(&mut is_scalar[value], true) {
            wanted.extend(inst.args());
            wanted.extend(inflows.of(value));
        }
    }
    is_scalar
}

/// Marks the values that all the vectors of a step have alike.
pub(super) fn shared(function: &Function, uniformity: &Uniformity) -> Table<Value, bool> {
    let mut is_shared = Table::filled(false, function.insts.len());
    for (value, inst) in function.insts.entries() {
        let follows_args = inst.op.is_pure() && inst.op != Op::VectorIndex;
        is_shared[value] = uniformity.is_uniform(value)
            || (follows_args && inst.args().iter().all(|&arg| is_shared[arg]));
    }
    is_shared
}

/// The values that are constant for each vector: functions of `VectorIndex` and constants.
pub(super) struct Known {
    /// Where each one's bits start. They are there for each vector in turn.
    starts: Table<Value, Option<u32>>,
    bits: Vec<u32>,
    vectors: u32,
}

impl Known {
    pub(super) fn new(function: &Function, vectors: u32) -> Self {
        let mut known = Self {
            starts: Table::filled(None, function.insts.len()),
            bits: Vec::new(),
            vectors,
        };
        for (value, inst) in function.insts.entries() {
            let is_foldable = inst.op.is_pure() && !inst.op.is_lane_op() && inst.op != Op::Length;
            if !(is_foldable || inst.op == Op::VectorIndex)
                || !inst.args().iter().all(|&arg| known.has(arg))
            {
                continue;
            }
            known.starts[value] = Some(known.bits.len() as u32);
            for vector in 0..vectors {
                let bits = match inst.op {
                    Op::Const => Some(inst.imm),
                    Op::VectorIndex => Some(vector),
                    op => op.evaluate(inst.operands.map(|arg| known.bits(arg, vector))),
                };
                known.bits.push(bits.expect("a pure op has an evaluator"));
            }
        }
        known
    }

    #[inline]
    pub(super) fn has(&self, value: Value) -> bool {
        self.starts[value].is_some()
    }

    pub(super) fn bits(&self, value: Value, vector: u32) -> u32 {
        self.bits[(self.starts[value].expect("it is known") + vector) as usize]
    }

    pub(super) fn is_below(&self, value: Value, limit: u32) -> bool {
        self.has(value) && (0..self.vectors).all(|vector| self.bits(value, vector) < limit)
    }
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
