//! The values of constant expressions, by the code that also emits their instructions.

use shadelane_ir::Value;
use smallvec::{SmallVec, smallvec};

use crate::scalar::{self, Math, Operand, Scalars};
use crate::tree::{BinaryOp, Expr, ExprId, ExprKind, Tree};

/// Appends the scalars of an operator, conversion, basic constructor or built-in call.
///
/// Gives `false`, and appends nothing, if it is none of those or is not constant.
pub fn evaluate(tree: &Tree, expr: &Expr, out: &mut Vec<u32>) -> bool {
    let values = scalars(tree, expr);
    out.extend(values.iter().flatten().map(|value| value.0));
    values.is_some()
}

fn scalars(tree: &Tree, expr: &Expr) -> Option<Scalars> {
    let m = &mut Math::Constants;
    let operand = |id: ExprId| Some(Operand::constant(tree[id].ty.basic()?, tree.constant(id)?));
    let operands = |ids: &[ExprId]| -> Option<SmallVec<[Operand; 4]>> {
        ids.iter().map(|&id| operand(id)).collect()
    };
    Some(match expr.kind {
        ExprKind::Unary(op, id) if !op.writes() => scalar::unary(m, op, &operand(id)?),
        ExprKind::Binary(op @ (BinaryOp::Equal | BinaryOp::NotEqual), left, right) => {
            let values = |id| Some(tree.constant(id)?.iter().copied().map(Value).collect());
            let (a, b): (Scalars, Scalars) = (values(left)?, values(right)?);
            let kinds = scalar::kinds(&tree.types, tree[left].ty);
            if a.is_empty() || kinds.is_empty() || b.is_empty() {
                return None;
            }
            smallvec![scalar::equal(m, op, kinds, &a, &b)]
        }
        ExprKind::Binary(op, left, right) => {
            scalar::binary(m, op, &operand(left)?, &operand(right)?)
        }
        ExprKind::Convert(id) => scalar::construct(m, expr.ty.basic()?, &[operand(id)?]),
        ExprKind::Construct(args) => {
            scalar::construct(m, expr.ty.basic()?, &operands(&tree[args])?)
        }
        ExprKind::Builtin(builtin, args) if builtin.is_foldable() => {
            builtin.apply(m, &operands(&tree[args])?, expr.ty)
        }
        _ => return None,
    })
}
