//! Rounds `half`, `mediump` and `lowp` floats to 16 bits, as a phone's GPU may.
//!
//! Every expression of such a type is rounded, so a value is rounded wherever it was read from. So
//! is each step inside a built-in function or a matrix product, where `length` overflows.

use shadelane_ir::interface::ScalarKind;
use shadelane_ir::{self as ir, Function, Inst, Node, Op, Region, SiteKind, Table, Value};

use super::Lowering;
use super::expression::operand;
use crate::tree::{Expr, ExprKind, Precision};
use crate::types::Type;

impl Lowering<'_> {
    /// Says whether the values are of a type that is rounded.
    pub(super) fn round(
        &mut self,
        ty: Type,
        precision: Option<Precision>,
        values: &mut [Value],
    ) -> bool {
        let is_half = matches!(precision, Some(Precision::Low | Precision::Medium))
            && (ty.basic()).is_some_and(|basic| basic.scalar.kind() == ScalarKind::Float);
        for value in values.iter_mut().filter(|_| is_half) {
            *value = self.math().op(Op::RoundHalf, &[*value]);
        }
        is_half
    }

    pub(super) fn round_expression(&mut self, expr: &Expr, values: &mut [Value]) {
        let before = values[..].into();
        let may_narrow = !matches!(expr.kind, ExprKind::Binary(..) | ExprKind::Builtin(..));
        if self.round(expr.ty, expr.precision, values) && may_narrow {
            let operands = [operand(expr.ty, before)];
            self.trace_site(expr, SiteKind::Conversion, &operands, values);
        }
    }
}

pub(super) fn round_steps(function: &mut Function) {
    round_region(&mut function.body, &mut function.insts);
}

fn round_region(region: &mut Region, insts: &mut Table<Value, Inst>) {
    for mut node in std::mem::take(&mut region.nodes) {
        if let Node::Inst(value) = node
            && insts[value].precision == ir::Precision::Half
            && (insts[value].op.is_arithmetic() || insts[value].op == Op::Pow)
        {
            let mut inst = insts[value];
            inst.args_mut().iter_mut().for_each(|arg| {
                *arg = rounded_constant(insts, *arg).unwrap_or(*arg);
            });
            let exact = insts.push(inst);
            region.nodes.push(Node::Inst(exact));
            insts[value] = Inst {
                op: Op::RoundHalf,
                operands: [exact, Value(0), Value(0), Value(0)],
                ..inst
            };
        }
        for inner in node.regions_mut() {
            round_region(inner, insts);
        }
        region.nodes.push(node);
    }
}

/// A GLSL literal has no precision of its own. One that 16 bits cannot come near stays as it is,
/// since it may be an integer, or a scale inside a built-in function.
fn rounded_constant(insts: &mut Table<Value, Inst>, value: Value) -> Option<Value> {
    let constant = Some(insts[value]).filter(|inst| inst.op == Op::Const)?;
    let imm = Op::RoundHalf.evaluate([constant.imm, 0, 0, 0])?;
    (f32::from_bits(imm).is_normal()).then(|| insts.push(Inst { imm, ..constant }))
}
