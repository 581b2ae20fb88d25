//! Operators.

use super::Checker;
use super::place::Access;
use crate::source::{Span, join};
use crate::tree::{BinaryOp, ExprId, ExprKind, UnaryOp};
use crate::types::{Basic, Scalar, Type};
use crate::{Version, features};

/// The scalars that each operand is converted to, if it is basic, and the result.
struct Typing {
    left: Option<Scalar>,
    right: Option<Scalar>,
    result: Type,
}

impl Checker<'_> {
    pub(super) fn unary(&mut self, op: UnaryOp, operand: ExprId, span: Span) -> ExprId {
        let ty = self.ty(operand);
        let fits = match op {
            _ if ty == Type::Error => return self.poison(span),
            UnaryOp::Not => ty == Type::BOOL,
            UnaryOp::Complement => ty.scalar().is_some_and(Scalar::is_integer),
            _ => ty.scalar().is_some_and(|scalar| scalar != Scalar::Bool),
        };
        if !fits {
            let message = format!("`{}` does not apply to `{}`", op.spelling(), self.spell(ty));
            let error = self.error(span, message);
            if op == UnaryOp::Not && ty.scalar() == Some(Scalar::Bool) {
                error.help("write `not(v)`");
            }
            return self.poison(span);
        }
        if op == UnaryOp::Complement {
            self.require_or(features::INTEGER_OPERATORS, "`~`", span, "write `-x - 1`");
        }
        if op.writes() {
            self.store_to(operand, Access::Update);
        }
        self.add(ExprKind::Unary(op, operand), ty, span)
    }

    pub(super) fn binary(
        &mut self,
        op: BinaryOp,
        left: ExprId,
        right: ExprId,
        span: Span,
    ) -> ExprId {
        if self.is_poison(left) || self.is_poison(right) {
            return self.poison(span);
        }
        let Some(typing) = self.typing(op, left, right, self.common_scalar(left, right)) else {
            return self.operands_mismatch(op, "", left, right, span);
        };
        self.check_operator(op, left, right, span);
        let (left, right) = self.convert_pair((left, typing.left), (right, typing.right));
        if self.is_poison(left) || self.is_poison(right) {
            return self.poison(span);
        }
        self.add(ExprKind::Binary(op, left, right), typing.result, span)
    }

    fn convert_pair(
        &mut self,
        left: (ExprId, Option<Scalar>),
        right: (ExprId, Option<Scalar>),
    ) -> (ExprId, ExprId) {
        let stay_untyped = self.ty(left.0) == self.ty(right.0)
            && self.is_untyped(right.0)
            && self.is_untyped(left.0);
        let mut convert = |(id, scalar): (ExprId, Option<Scalar>)| match scalar {
            Some(scalar) if !stay_untyped => self.convert_scalars(id, scalar),
            _ => id,
        };
        (convert(left), convert(right))
    }

    /// The scalar of one operand to which the other converts, the cheaper way round.
    fn common_scalar(&self, left: ExprId, right: ExprId) -> Option<Scalar> {
        let (a, b) = (self.ty(left).scalar()?, self.ty(right).scalar()?);
        if a == b {
            return Some(a);
        }
        match (self.scalar_cost(right, a), self.scalar_cost(left, b)) {
            (Some(_), Some(_)) if self.is_untyped(right) => Some(a),
            (Some(_), Some(_)) if self.is_untyped(left) => Some(b),
            (Some(to_left), Some(to_right)) => Some(if to_right < to_left { b } else { a }),
            (Some(_), None) => Some(a),
            (None, to_right) => to_right.map(|_| b),
        }
    }

    fn typing(
        &self,
        op: BinaryOp,
        left: ExprId,
        right: ExprId,
        common: Option<Scalar>,
    ) -> Option<Typing> {
        use BinaryOp::*;
        let both = |result| Typing {
            left: common,
            right: common,
            result,
        };
        let (Type::Basic(a), Type::Basic(b)) = (self.ty(left), self.ty(right)) else {
            let is_comparable = matches!(op, Equal | NotEqual)
                && self.is_copyable(self.ty(left))
                && self.type_cost(self.ty(left), self.ty(right)).is_some();
            return is_comparable.then(|| both(Type::BOOL));
        };
        if matches!(op, ShiftLeft | ShiftRight) && !self.is_sksl() {
            let fits = a.scalar.is_integer()
                && b.scalar.is_integer()
                && (b.is_scalar() || a.has_shape_of(b));
            return fits.then_some(Typing {
                left: None,
                right: None,
                result: Type::Basic(a),
            });
        }
        let scalar = common?;
        let are_scalars = a.is_scalar() && b.is_scalar();
        let result = match op {
            Equal | NotEqual => a.has_shape_of(b).then_some(Type::BOOL),
            And | Or | Xor => (are_scalars && scalar == Scalar::Bool).then_some(Type::BOOL),
            _ if scalar == Scalar::Bool => None,
            Less | LessEqual | Greater | GreaterEqual => are_scalars.then_some(Type::BOOL),
            Add | Subtract | Multiply | Divide => Some(result_shape(op, a, b)?.of(scalar)),
            _ if scalar.is_integer() => Some(result_shape(op, a, b)?.of(scalar)),
            _ => None,
        };
        result.map(both)
    }

    /// Whether a whole value of the type can be assigned, compared or chosen.
    fn is_copyable(&self, ty: Type) -> bool {
        let contents = self.contents(ty);
        let structure = self.tree.types.as_struct(self.tree.types.innermost(ty));
        let is_block = structure.is_some_and(|structure| structure.is_block);
        ty != Type::Void && !contents.has_opaque && !contents.has_unsized_array && !is_block
    }

    /// Whether the rules against whole arrays cover a type. GLSL 1.10 lets a struct hide one.
    pub(super) fn counts_as_array(&self, ty: Type) -> bool {
        ty.is_array()
            || self.contents(ty).has_array && self.dialect.version != Version::Desktop(110)
    }

    /// The rules for an operator whose operands have the right types.
    fn check_operator(&mut self, op: BinaryOp, left: ExprId, right: ExprId, span: Span) {
        use BinaryOp::*;
        let instead = match op {
            Remainder => Some("write `a - a / b * b`, or `mod` on floats"),
            ShiftLeft => Some("multiply by a power of two"),
            ShiftRight => Some("divide by a power of two"),
            BitAnd | BitOr | BitXor => Some("take a bit out with `mod(floor(x / bit), 2.0)`"),
            _ => None,
        };
        if let Some(instead) = instead.filter(|_| !self.has(features::INTEGER_OPERATORS)) {
            let what = format!("`{}`", op.spelling());
            self.require_or(features::INTEGER_OPERATORS, &what, span, instead);
        }
        if matches!(op, Equal | NotEqual) && self.counts_as_array(self.ty(left)) {
            let instead = "compare the elements in a loop";
            self.require_or(
                features::ARRAY_VALUES,
                "comparison of arrays",
                span,
                instead,
            );
        }
        if self.is_sksl() {
            self.check_sksl_operands(op, left, right, span);
        }
    }

    #[cold]
    fn operands_mismatch(
        &mut self,
        op: BinaryOp,
        suffix: &str,
        left: ExprId,
        right: ExprId,
        span: Span,
    ) -> ExprId {
        let (a, b) = (self.spell_type_of(left), self.spell_type_of(right));
        let message = format!(
            "`{}{suffix}` does not apply to `{a}` and `{b}`",
            op.spelling()
        );
        let help = self
            .ty(left)
            .basic()
            .zip(self.ty(right).basic())
            .and_then(|(a, b)| match op {
                BinaryOp::Remainder if a.scalar.is_float() => Some("write `mod(a, b)`".to_owned()),
                _ if op.precedence() == BinaryOp::Less.precedence() && a.is_vector() => {
                    Some("compare vectors with `lessThan` and its like".to_owned())
                }
                _ if a.scalar.kind() == b.scalar.kind() => None,
                _ if b.scalar.is_float() && suffix.is_empty() => {
                    self.help_to_convert(left, a.of(b.scalar))
                }
                _ => self.help_to_convert(right, b.of(a.scalar)),
            });
        self.error(span, message).help = help;
        self.poison(span)
    }

    pub(super) fn assign(
        &mut self,
        op: Option<BinaryOp>,
        target: ExprId,
        value: ExprId,
        span: Span,
    ) -> ExprId {
        let access = op.map_or(Access::Write, |_| Access::Update);
        if !self.store_to(target, access) || self.is_poison(value) {
            return self.poison(span);
        }
        let ty = self.ty(target);
        let value = match op {
            None if self.cost(value, ty).is_none() => self.assignment_mismatch(ty, value, span),
            None => {
                self.check_copy(ty, "assignment of arrays", span);
                self.convert(value, ty)
            }
            Some(op) => {
                let scalar = ty
                    .scalar()
                    .filter(|&to| self.scalar_cost(value, to).is_some());
                let typing = self.typing(op, target, value, scalar);
                let Some(typing) = typing.filter(|typing| typing.result == ty) else {
                    return self.operands_mismatch(op, "=", target, value, span);
                };
                self.check_operator(op, target, value, span);
                typing
                    .right
                    .map_or(value, |to| self.convert_scalars(value, to))
            }
        };
        self.add(ExprKind::Assign(op, target, value), ty, span)
    }

    #[cold]
    fn assignment_mismatch(&mut self, ty: Type, value: ExprId, span: Span) -> ExprId {
        let (wanted, found) = (self.spell(ty), self.spell_type_of(value));
        let help = self.help_to_convert(value, ty);
        self.error(span, format!("cannot assign `{found}` to `{wanted}`"))
            .help = help;
        self.poison(span)
    }

    /// Checks that a whole value may be copied. `what` is the copy, if it is of an array.
    pub(super) fn check_copy(&mut self, ty: Type, what: &str, span: Span) {
        if !self.is_copyable(ty) {
            self.error(
                span,
                format!("a value of type `{}` cannot be copied", self.spell(ty)),
            );
        } else if ty.is_array() || self.is_sksl() && self.contents(ty).has_array {
            self.require_or(
                features::ARRAY_VALUES,
                what,
                span,
                "set the elements one by one",
            );
        }
    }

    pub(super) fn select(
        &mut self,
        condition: ExprId,
        then: ExprId,
        otherwise: ExprId,
        span: Span,
    ) -> ExprId {
        if [condition, then, otherwise]
            .iter()
            .any(|&id| self.is_poison(id))
        {
            return self.poison(span);
        }
        let common = self.common_scalar(then, otherwise);
        let ty = match (self.ty(then), self.ty(otherwise)) {
            (Type::Basic(a), Type::Basic(b)) => {
                common.filter(|_| a.has_shape_of(b)).map(|to| a.of(to))
            }
            (a, b) => self.type_cost(b, a).map(|_| a),
        };
        let Some(ty) = ty else {
            let (a, b) = (self.spell_type_of(then), self.spell_type_of(otherwise));
            let sides = join(self.span(then), self.span(otherwise));
            return self.fail(sides, format!("the two sides of `?:` are `{a}` and `{b}`"));
        };
        if ty != Type::Void || self.is_sksl() {
            self.check_copy(ty, "`?:` on arrays", span);
        }
        let (then, otherwise) = self.convert_pair((then, common), (otherwise, common));
        if self.is_poison(then) || self.is_poison(otherwise) || ty.is_opaque() {
            return self.poison(span);
        }
        self.add(ExprKind::Select(condition, then, otherwise), ty, span)
    }

    pub(super) fn sequence(&mut self, first: ExprId, second: ExprId, span: Span) -> ExprId {
        if self.is_poison(first) {
            return self.poison(span);
        }
        let is_refused = |ty: &Type| self.contents(*ty).has_array || ty.is_opaque();
        if let Some(ty) = [self.ty(first), self.ty(second)]
            .into_iter()
            .find(is_refused)
            && self.is_sksl()
        {
            return self.fail(span, format!("`,` does not apply to `{}`", self.spell(ty)));
        }
        self.add(ExprKind::Sequence(first, second), self.ty(second), span)
    }
}

/// The shape of what an arithmetic or bitwise operator gives.
fn result_shape(op: BinaryOp, a: Basic, b: Basic) -> Option<Basic> {
    let shape = |columns, rows| Basic { columns, rows, ..a };
    match (a.is_matrix(), b.is_matrix()) {
        _ if b.is_scalar() => Some(a),
        _ if a.is_scalar() => Some(b),
        (true, _) if op == BinaryOp::Multiply => {
            (a.columns == b.rows).then(|| shape(b.columns, a.rows))
        }
        (false, true) if op == BinaryOp::Multiply => {
            (a.rows == b.rows).then(|| shape(1, b.columns))
        }
        _ => a.has_shape_of(b).then_some(a),
    }
}
