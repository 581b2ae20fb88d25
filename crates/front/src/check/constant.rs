//! The values of constant expressions.

use shadelane_ir::interface::ScalarKind;

use super::Checker;
use crate::dialect::Version;
use crate::tree::{BinaryOp, Expr, ExprId, ExprKind, Lane, List, UnaryOp};
use crate::types::{Scalar, Type};
use crate::{features, fold, limits};

impl Checker<'_> {
    /// The value of an expression, if the dialect takes it as a constant.
    pub(super) fn fold(&mut self, expr: &Expr) -> Option<List<u32>> {
        let value = |id: ExprId| self.tree[id].value;
        let scalars = || self.tree.types.scalars(expr.ty);
        match expr.kind {
            ExprKind::Variable(id) => self.tree[id].value,
            ExprKind::Member(base, member) => {
                let (whole, Type::Struct(id)) = (value(base)?, self.ty(base)) else {
                    return None;
                };
                Some(whole.part(self.tree.types.member_offset(id, member), scalars()))
            }
            ExprKind::Index(base, index) => {
                Some(value(base)?.part(self.tree.constant(index)?[0] * scalars(), scalars()))
            }
            ExprKind::Select(condition, then, otherwise) => {
                let chosen = if self.truth(condition)? {
                    then
                } else {
                    otherwise
                };
                value(chosen)
                    .filter(|_| self.is_sksl() || value(then).and(value(otherwise)).is_some())
            }
            ExprKind::Sequence(first, second) => {
                let may_be_constant = matches!(
                    self.dialect.version,
                    Version::Es(100) | Version::Desktop(..430)
                );
                value(first).and(value(second)).filter(|_| may_be_constant)
            }
            ExprKind::Binary(op @ (BinaryOp::And | BinaryOp::Or), left, _)
                if self.is_sksl() && self.truth(left) == Some(op == BinaryOp::Or) =>
            {
                value(left)
            }
            ExprKind::Binary(_, left, right) => {
                let operand = value(left).and(value(right))?;
                self.charge(operand.len(), expr)?;
                self.evaluate(expr)
            }
            ExprKind::Unary(_, operand)
            | ExprKind::Convert(operand)
            | ExprKind::Swizzle(operand, _) => {
                value(operand)?;
                self.evaluate(expr)
            }
            ExprKind::Builtin(..) if !self.has(features::CONSTANT_CALLS) => None,
            ExprKind::Construct(arguments) | ExprKind::Builtin(_, arguments) => {
                self.tree[arguments]
                    .iter()
                    .try_for_each(|&id| value(id).map(drop))?;
                self.charge(scalars() as usize, expr)?;
                self.evaluate(expr)
            }
            _ => None,
        }
    }

    /// Counts work against the limit, since a few words of source can name a vast constant.
    fn charge(&mut self, scalars: usize, expr: &Expr) -> Option<()> {
        let limit = limits::CONSTANT_SCALARS;
        let was_within = self.folded_scalars <= limit;
        self.folded_scalars += scalars;
        if was_within && self.folded_scalars > limit {
            let message = format!("the constants here come to more than {limit} scalars");
            self.error(expr.span, message);
        }
        (self.folded_scalars <= limit).then_some(())
    }

    /// Computes an expression whose operands are all constants.
    fn evaluate(&mut self, expr: &Expr) -> Option<List<u32>> {
        let (tree, words) = (&*self.tree, &mut self.words);
        words.clear();
        match expr.kind {
            ExprKind::Swizzle(base, swizzle) => {
                let base = tree.constant(base)?;
                let kind = expr.ty.scalar()?.kind();
                let each = expr.ty.scalar()?.words() as usize;
                for lane in swizzle.lanes() {
                    match *lane {
                        Lane::Component(at) => {
                            words.extend(&base[usize::from(at) * each..][..each])
                        }
                        _ => words.push(lane.constant(kind)),
                    }
                }
            }
            ExprKind::Construct(parts) if expr.ty.basic().is_none() => {
                for &part in &tree[parts] {
                    words.extend(tree.constant(part)?);
                }
            }
            ExprKind::Builtin(builtin, _)
                if builtin.takes_derivatives() && !self.dialect.is_sksl() =>
            {
                words.resize(tree.types.scalars(expr.ty) as usize, 0);
            }
            _ => fold::evaluate(tree, expr, words).then_some(())?,
        }
        // Skia leaves a call to run time if its result is not a number.
        let is_float_call =
            matches!(expr.kind, ExprKind::Builtin(..)) && expr.ty.scalar()?.is_float();
        let is_finite = |&word: &u32| f32::from_bits(word).is_finite();
        if self.dialect.is_sksl() && is_float_call && !words.iter().all(is_finite) {
            return None;
        }
        Some(self.tree.words.add(self.words.iter().copied()))
    }

    /// The value of a constant bool.
    pub(super) fn truth(&self, id: ExprId) -> Option<bool> {
        Some(self.tree.constant(id)?[0] != 0)
    }

    /// One scalar of a constant of a basic type, as a number.
    pub(super) fn number(&self, id: ExprId, index: usize) -> Option<f64> {
        let (words, scalar) = (self.tree.constant(id)?, self.ty(id).scalar()?);
        if scalar.is_wide() {
            let [low, high] = *words.as_chunks().0.get(index)?;
            let bits = u64::from(high) << 32 | u64::from(low);
            return Some(if scalar == Scalar::Int64 {
                bits as i64 as f64
            } else {
                bits as f64
            });
        }
        let word = *words.get(index)?;
        // SkSL's integer literals are not yet cut to the range of any type.
        let is_exact = self.is_sksl() && self.ty(id) == Type::INT;
        Some(match (self.tree[id].kind, scalar.kind()) {
            (ExprKind::Literal, _) if is_exact => word.into(),
            (ExprKind::Unary(UnaryOp::Negate, operand), _) if is_exact && self.is_untyped(id) => {
                0.0 - self.number(operand, index)?
            }
            (_, ScalarKind::Float) => f32::from_bits(word).into(),
            (_, ScalarKind::Int) => word.cast_signed().into(),
            (_, ScalarKind::Uint) => word.into(),
            (_, ScalarKind::Bool) => u8::from(word != 0).into(),
        })
    }

    /// The value of a constant scalar integer.
    pub(super) fn integer(&self, id: ExprId) -> Option<i64> {
        self.is_integer(id)
            .then(|| self.number(id, 0))?
            .map(|value| value as i64)
    }

    /// Whether it is a scalar integer of any kind.
    pub(super) fn is_integer(&self, id: ExprId) -> bool {
        let basic = self.ty(id).basic();
        basic.is_some_and(|basic| basic.is_scalar() && basic.scalar.is_integer())
    }
}
