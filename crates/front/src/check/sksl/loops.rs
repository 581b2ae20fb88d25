//! Version 100's rules for loops and indices, which let a GPU driver unroll every loop.

use crate::check::Checker;
use crate::source::Span;
use crate::tree::{BinaryOp, ExprId, ExprKind, StmtId, StmtKind, UnaryOp, VariableId};
use crate::types::{Scalar, Type};
use crate::{features, limits};

/// What version 100 lacks, where, and what to write instead.
struct Refusal(&'static str, Span, &'static str);

const FORM: &str = "write `for (int i = 0; i < COUNT; i++)`, and work out other values from `i`";
const CONSTANT_BOUND: &str =
    "loop to a constant that is large enough, and leave early: `if (i >= count) break;`";

impl Checker<'_> {
    /// Checks the header of a `for`, and gives its index.
    pub(in crate::check) fn check_sksl_loop(
        &mut self,
        start: Option<StmtId>,
        condition: Option<ExprId>,
        step: Option<ExprId>,
        header: Span,
    ) -> Option<VariableId> {
        let index = start.and_then(|start| match self.tree[start].kind {
            StmtKind::Declare(variables) if variables.len() == 1 => Some(self.tree[variables][0]),
            _ => None,
        });
        let has_errors = condition.iter().chain(&step).any(|&id| self.is_poison(id))
            || index.is_some_and(|index| self.tree[index].ty == Type::Error);
        if has_errors {
            return index;
        }
        if let Err(Refusal(what, span, instead)) = self.loop_form(index, condition, step, header) {
            self.require_or(features::DYNAMIC_FLOW, what, span, instead);
        }
        index
    }

    fn loop_form(
        &mut self,
        index: Option<VariableId>,
        condition: Option<ExprId>,
        step: Option<ExprId>,
        header: Span,
    ) -> Result<(), Refusal> {
        let instead = "declare one index in the loop, as in `for (int i = 0; ...)`, \
                       and copy it to a variable outside if you need it later";
        let index = index.ok_or(Refusal(
            "loops that do not declare exactly one index",
            header,
            instead,
        ))?;
        let variable = &self.tree[index];
        if !variable
            .ty
            .basic()
            .is_some_and(|basic| basic.is_scalar() && basic.scalar != Scalar::Bool)
        {
            return Err(Refusal(
                "loop indices other than `int` and `float`",
                variable.span,
                FORM,
            ));
        }
        let first = variable.initializer.and_then(|value| self.number(value, 0));
        let instead =
            "start from a constant, and skip passes with `continue` or add the start to the index";
        let first = first.ok_or(Refusal(
            "loops that do not start from a constant",
            variable.span,
            instead,
        ))?;
        let condition =
            condition.ok_or(Refusal("loops with no condition", header, CONSTANT_BOUND))?;
        let (op, bound) = self.loop_bound(index, condition)?;
        let step = self.loop_step(
            index,
            step.ok_or(Refusal("loops with no step", header, FORM))?,
        )?;
        let count = iterations(first, op, bound, step);
        self.unit.loop_iterations.push((index, count as u32));
        if count >= limits::sksl::ITERATIONS.into() {
            let instead = "check that the step leads to the bound, or nest two shorter loops";
            return Err(Refusal("loops of 100,000 passes or more", header, instead));
        }
        // A float may step over its bound by a rounding error, so Skia ends the loop there too.
        let is_float = variable.ty.scalar().is_some_and(Scalar::is_float);
        if let ExprKind::Binary(op @ BinaryOp::NotEqual, ..) = &mut self.tree.exprs[condition].kind
            && is_float
        {
            *op = if step > 0.0 {
                BinaryOp::Less
            } else {
                BinaryOp::Greater
            };
        }
        self.note_unfolded(condition);
        Ok(())
    }

    fn names(&self, id: ExprId, variable: VariableId) -> bool {
        self.tree.variable(id) == Some(variable)
    }

    fn loop_bound(&self, index: VariableId, condition: ExprId) -> Result<(BinaryOp, f64), Refusal> {
        match self.tree[condition].kind {
            ExprKind::Binary(op, left, bound) if self.names(left, index) => {
                match self.number(bound, 0) {
                    Some(bound) => Ok((op, bound)),
                    None => Err(Refusal(
                        "loops whose bound is not a constant",
                        self.span(bound),
                        CONSTANT_BOUND,
                    )),
                }
            }
            _ => {
                let instead = "compare the index itself with a constant of its type, \
                               and test anything else in the body: `if (...) break;`";
                Err(Refusal(
                    "this form of loop condition",
                    self.span(condition),
                    instead,
                ))
            }
        }
    }

    fn loop_step(&self, index: VariableId, step: ExprId) -> Result<f64, Refusal> {
        let amount = match self.tree[step].kind {
            ExprKind::Unary(op, target) if self.names(target, index) => match op {
                UnaryOp::PreIncrement | UnaryOp::PostIncrement => Some(1.0),
                UnaryOp::PreDecrement | UnaryOp::PostDecrement => Some(-1.0),
                _ => None,
            },
            ExprKind::Assign(Some(op), target, amount) if self.names(target, index) => match op {
                BinaryOp::Add => self.number(amount, 0),
                BinaryOp::Subtract => self.number(amount, 0).map(|amount| -amount),
                _ => None,
            },
            _ => None,
        };
        let what = "loop steps other than `++`, `--`, and `+=` or `-=` a constant that is not zero";
        amount
            .filter(|&amount| amount != 0.0)
            .ok_or(Refusal(what, self.span(step), FORM))
    }

    pub(in crate::check) fn leave_sksl_loop(&mut self, body: Span) {
        if let Some((_, Some(write))) = self.body.loop_indices.pop() {
            let (what, instead) = (
                "loops whose body writes their index",
                "copy the index, and change the copy",
            );
            let error = features::missing(
                &self.dialect,
                features::DYNAMIC_FLOW,
                what,
                body,
                Some(instead),
            );
            self.diagnostics.push(error).note(write, "written here");
        }
    }

    pub(in crate::check) fn check_sksl_index(&mut self, index: ExprId) {
        if !self.is_known_when_unrolled(index) {
            let what = "indices other than those made of constants and loop indices";
            let instead = "loop over all the elements: \
                           `for (int i = 0; i < LENGTH; i++) if (i == wanted) x = a[i];`";
            let error = features::missing(
                &self.dialect,
                features::DYNAMIC_FLOW,
                what,
                self.span(index),
                Some(instead),
            );
            self.late_errors.push(error);
        }
    }

    fn is_known_when_unrolled(&self, id: ExprId) -> bool {
        let all = |ids: &[ExprId]| ids.iter().all(|&id| self.is_known_when_unrolled(id));
        self.tree[id].value.is_some()
            || match self.tree[id].kind {
                ExprKind::Variable(id) => self.body.loop_indices.iter().any(|entry| entry.0 == id),
                ExprKind::Member(a, _)
                | ExprKind::Swizzle(a, _)
                | ExprKind::Unary(_, a)
                | ExprKind::Convert(a) => all(&[a]),
                ExprKind::Index(a, b) | ExprKind::Binary(_, a, b) => all(&[a, b]),
                ExprKind::Select(a, b, c) => all(&[a, b, c]),
                ExprKind::Construct(parts) => all(&self.tree[parts]),
                _ => false,
            }
    }
}

/// How often `for (i = first; i op bound; i += step)` runs. The step is not zero.
fn iterations(first: f64, op: BinaryOp, bound: f64, step: f64) -> f64 {
    let steps = (bound - first) / step;
    match op {
        BinaryOp::Equal => f64::from(first == bound),
        BinaryOp::NotEqual if steps >= 0.0 && (steps as f32).fract() == 0.0 => steps,
        BinaryOp::Less | BinaryOp::LessEqual if first > bound => 0.0,
        BinaryOp::Greater | BinaryOp::GreaterEqual if first < bound => 0.0,
        BinaryOp::Less if step > 0.0 => steps.ceil(),
        BinaryOp::Greater if step < 0.0 => steps.ceil(),
        BinaryOp::LessEqual if step > 0.0 => steps.floor() + 1.0,
        BinaryOp::GreaterEqual if step < 0.0 => steps.floor() + 1.0,
        _ => f64::INFINITY,
    }
}
