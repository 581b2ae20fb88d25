//! Expressions.

use shadelane_ir::{self as ir, Op, SiteKind};
use smallvec::{SmallVec, smallvec};

use super::Lowering;
use super::place::is_component;
use crate::Language;
use crate::resources::Fallible;
use crate::scalar::{self, Operand, Scalars};
use crate::tree::{BinaryOp, Expr, ExprId, ExprKind, Lane, Precision, UnaryOp};
use crate::types::Type;

/// How many nodes a side of `&&`, `||` or `?:` may have and still run when it is not needed.
const CHEAP_NODES: u32 = 8;

pub(super) fn operand(ty: Type, values: Scalars) -> Operand {
    let ty = ty
        .basic()
        .expect("an operand is a scalar, vector or matrix");
    Operand { ty, values }
}

impl Lowering<'_> {
    /// Gives the instructions that follow an expression's place and precision.
    pub(super) fn locate(&mut self, expr: &Expr) {
        self.builder.span = expr.span;
        self.set_precision(expr.precision);
    }

    pub(super) fn set_precision(&mut self, precision: Option<Precision>) {
        self.builder.precision = match precision {
            Some(Precision::Low | Precision::Medium) => ir::Precision::Half,
            _ => ir::Precision::Full,
        };
    }

    pub(super) fn expression(&mut self, id: ExprId) -> Fallible<Scalars> {
        let mut values = self.unrounded(id)?;
        if self.rounds_halves {
            self.round_expression(&self.tree[id], &mut values);
        }
        Ok(values)
    }

    fn unrounded(&mut self, id: ExprId) -> Fallible<Scalars> {
        let tree = self.tree;
        let expr = &tree[id];
        self.afford(expr.ty, expr.span)?;
        if let Some(words) = expr.value {
            let values = self.constants(expr.ty, words);
            self.trace_folded(expr, &values);
            return Ok(values);
        }
        match expr.kind {
            ExprKind::Literal => unreachable!("a literal has a value"),
            ExprKind::Swizzle(base, swizzle) if !swizzle.lanes().iter().all(is_component) => {
                self.swizzle_with_constants(expr, base, swizzle.lanes())
            }
            ExprKind::Variable(_)
            | ExprKind::Member(..)
            | ExprKind::Index(..)
            | ExprKind::Swizzle(..) => self.contents(id),
            ExprKind::Length(array) => self.length(expr, array),
            ExprKind::Unary(op, target) if op.writes() => self.step(expr, op, target),
            ExprKind::Unary(op, inner) => self.unary(expr, op, inner),
            ExprKind::Binary(op @ (BinaryOp::And | BinaryOp::Or), left, right) => {
                self.short_circuit(expr, op, left, right)
            }
            ExprKind::Binary(op, left, right) => self.binary(expr, op, left, right),
            ExprKind::Assign(None, target, value) => self.assign(expr, target, value),
            ExprKind::Assign(Some(op), target, value) => self.update(expr, op, target, value),
            ExprKind::Select(condition, a, b) => self.select(expr, condition, [a, b]),
            ExprKind::Sequence(first, second) => {
                self.expression(first)?;
                self.expression(second)
            }
            ExprKind::Convert(inner) => self.construct(expr, &[inner]),
            ExprKind::Construct(args) => self.construct(expr, &tree[args]),
            ExprKind::Call(function, args) => self.call(expr, function, &tree[args]),
            ExprKind::Builtin(builtin, args) => self.builtin(expr, builtin, &tree[args]),
            ExprKind::Print(format, args) => self.print(expr, &tree[format], &tree[args]),
            ExprKind::Eval(child, args) => self.eval(expr, child, &tree[args]),
        }
    }

    pub(super) fn operand(&mut self, id: ExprId) -> Fallible<Operand> {
        Ok(operand(self.tree[id].ty, self.expression(id)?))
    }

    /// The scalars of several expressions, end to end.
    pub(super) fn flatten(&mut self, ids: &[ExprId]) -> Fallible<Scalars> {
        let mut values = Scalars::new();
        for &id in ids {
            values.extend(self.expression(id)?);
        }
        Ok(values)
    }

    fn contents(&mut self, id: ExprId) -> Fallible<Scalars> {
        let place = self.place(id)?;
        self.trace_read(id, &place)?;
        self.locate(&self.tree[id]);
        Ok(self.read(&place))
    }

    fn swizzle_with_constants(
        &mut self,
        expr: &Expr,
        base: ExprId,
        lanes: &[Lane],
    ) -> Fallible<Scalars> {
        let base = self.operand(base)?;
        self.locate(expr);
        let kind = base.kind();
        let value = |lane: &Lane| match *lane {
            Lane::Component(at) => base.at(at.into()),
            _ => self
                .builder
                .constant(super::ir_type(kind), lane.constant(kind)),
        };
        Ok(lanes.iter().map(value).collect())
    }

    fn length(&mut self, expr: &Expr, of: ExprId) -> Fallible<Scalars> {
        let place = self.place(of)?;
        self.locate(expr);
        Ok(smallvec![self.length_of(&place)])
    }

    fn unary(&mut self, expr: &Expr, op: UnaryOp, inner: ExprId) -> Fallible<Scalars> {
        let inner = self.operand(inner)?;
        self.locate(expr);
        Ok(scalar::unary(&mut self.math(), op, &inner))
    }

    fn step(&mut self, expr: &Expr, op: UnaryOp, target: ExprId) -> Fallible<Scalars> {
        let place = self.place(target)?;
        self.trace_read(target, &place)?;
        self.locate(expr);
        let old = operand(place.ty, self.read(&place));
        let new = scalar::unary(&mut self.math(), op, &old);
        self.write(&place, &new);
        Ok(match op {
            UnaryOp::PostIncrement | UnaryOp::PostDecrement => old.values,
            _ => new,
        })
    }

    fn binary(
        &mut self,
        expr: &Expr,
        op: BinaryOp,
        left: ExprId,
        right: ExprId,
    ) -> Fallible<Scalars> {
        let (a, b) = (self.expression(left)?, self.expression(right)?);
        let (left, right) = (self.tree[left].ty, self.tree[right].ty);
        self.locate(expr);
        if matches!(op, BinaryOp::Equal | BinaryOp::NotEqual) {
            let kinds = scalar::kinds(&self.tree.types, left);
            return Ok(smallvec![scalar::equal(
                &mut self.math(),
                op,
                kinds,
                &a,
                &b
            )]);
        }
        Ok(self.operator(expr, op, [operand(left, a), operand(right, b)]))
    }

    fn operator(&mut self, expr: &Expr, op: BinaryOp, operands: [Operand; 2]) -> Scalars {
        let values = scalar::binary(&mut self.math(), op, &operands[0], &operands[1]);
        self.trace_site(expr, SiteKind::Operation(op.spelling()), &operands, &values);
        values
    }

    fn assign(&mut self, expr: &Expr, target: ExprId, value: ExprId) -> Fallible<Scalars> {
        let place = self.place(target)?;
        let mut values = self.expression(value)?;
        self.locate(expr);
        if self.rounds_halves {
            self.round_expression(expr, &mut values);
        }
        self.write(&place, &values);
        Ok(values)
    }

    /// If the right side changes the target, Skia uses the value from before, and GLSL's
    /// compilers the value from after.
    fn update(
        &mut self,
        expr: &Expr,
        op: BinaryOp,
        target: ExprId,
        value: ExprId,
    ) -> Fallible<Scalars> {
        let place = self.place(target)?;
        self.locate(expr);
        let before = (self.program.language() == Language::Sksl).then(|| self.read(&place));
        let right = self.operand(value)?;
        self.trace_read(target, &place)?;
        self.locate(expr);
        let left = operand(place.ty, before.unwrap_or_else(|| self.read(&place)));
        let values = self.operator(expr, op, [left, right]);
        self.write(&place, &values);
        Ok(values)
    }

    fn short_circuit(
        &mut self,
        expr: &Expr,
        op: BinaryOp,
        left: ExprId,
        right: ExprId,
    ) -> Fallible<Scalars> {
        if self.is_cheap(right, &mut { CHEAP_NODES }) {
            return self.binary(expr, op, left, right);
        }
        let left = self.expression(left)?[0];
        self.locate(expr);
        let needs_right = match op {
            BinaryOp::And => left,
            _ => self.builder.op(Op::BNot, &[left]),
        };
        self.builder.begin_if(needs_right);
        let right = self.expression(right)?;
        self.builder.begin_else(&right);
        let settled = self.builder.bool(op == BinaryOp::Or);
        Ok(self.builder.end_if(&[settled]).into())
    }

    fn select(&mut self, expr: &Expr, condition: ExprId, [a, b]: [ExprId; 2]) -> Fallible<Scalars> {
        let condition = self.expression(condition)?[0];
        if let Some(bits) = self.known(condition) {
            return self.expression(if bits != 0 { a } else { b });
        }
        if [a, b]
            .iter()
            .all(|&side| self.is_cheap(side, &mut { CHEAP_NODES }))
        {
            let pairs = self.expression(a)?.into_iter().zip(self.expression(b)?);
            self.locate(expr);
            return Ok(pairs
                .map(|(a, b)| self.math().select(condition, a, b))
                .collect());
        }
        self.builder.begin_if(condition);
        let a = self.expression(a)?;
        self.builder.begin_else(&a);
        let b = self.expression(b)?;
        self.locate(expr);
        Ok(self.builder.end_if(&b).into())
    }

    /// Whether an expression has no effect, cannot fail, and costs less than a branch.
    fn is_cheap(&self, id: ExprId, nodes: &mut u32) -> bool {
        let expr = &self.tree[id];
        let Some(left) = nodes.checked_sub(1) else {
            return false;
        };
        *nodes = left;
        let is_small = expr.ty.basic().is_some_and(|basic| !basic.is_matrix());
        match expr.kind {
            _ if !is_small => false,
            _ if expr.value.is_some() => true,
            // A search for faults must not see a side that is not taken.
            _ if self.trace.is_some() => false,
            ExprKind::Variable(_) => true,
            ExprKind::Swizzle(inner, _) | ExprKind::Convert(inner) => self.is_cheap(inner, nodes),
            ExprKind::Unary(op, inner) => !op.writes() && self.is_cheap(inner, nodes),
            ExprKind::Binary(BinaryOp::Divide | BinaryOp::Remainder, ..) => false,
            ExprKind::Binary(_, a, b) => self.is_cheap(a, nodes) && self.is_cheap(b, nodes),
            _ => false,
        }
    }

    fn construct(&mut self, expr: &Expr, args: &[ExprId]) -> Fallible<Scalars> {
        let Type::Basic(basic) = expr.ty else {
            return self.flatten(args);
        };
        let operands = self.operands(args)?;
        self.locate(expr);
        let values = scalar::construct(&mut self.math(), basic, &operands);
        self.trace_conversion(expr, &operands, &values);
        Ok(values)
    }

    pub(super) fn operands(&mut self, ids: &[ExprId]) -> Fallible<SmallVec<[Operand; 4]>> {
        let mut operands = SmallVec::new();
        for &id in ids {
            operands.push(self.operand(id)?);
        }
        Ok(operands)
    }
}
