//! Statements. `continue`, `return` and `switch` become breaks out of blocks.

use shadelane_ir::{Label, Op, SiteKind, Value};

use super::place::Home;
use super::{Lowering, Target};
use crate::resources::Fallible;
use crate::scalar::Scalars;
use crate::tree::{Case, ExprId, StmtId, StmtKind, VariableId};
use crate::types::Type;

/// The parts that the three kinds of loop are made of.
#[derive(Default)]
struct LoopParts {
    declared: Option<VariableId>,
    test_before: Option<ExprId>,
    step: Option<ExprId>,
    test_after: Option<ExprId>,
}

impl Lowering<'_> {
    /// Gives the result, which is zero if the body ends with no `return`.
    pub(super) fn function_body(&mut self, body: StmtId, result: Type) -> Fallible<Scalars> {
        let tree = self.tree;
        let StmtKind::Block(statements) = tree[body].kind else {
            unreachable!("a body is a block");
        };
        let (statements, last_return) = match tree[statements].split_last() {
            Some((&last, rest)) if matches!(tree[last].kind, StmtKind::Return(_)) => {
                (rest, Some(last))
            }
            _ => (&tree[statements], None),
        };
        let returns_early = statements.iter().any(|&id| tree.may_return(id));
        self.body.on_return = returns_early.then(|| self.begin_block());
        self.open_scope(tree[body].span);
        self.statements(statements)?;
        let last = last_return.filter(|_| self.builder.is_reachable());
        let values = match last.map(|id| (tree[id].kind, tree[id].span)) {
            Some((StmtKind::Return(value), span)) => {
                self.trace_line(span);
                self.returned(value)?
            }
            _ => {
                self.afford(result, tree[body].span)?;
                self.zeros(result)
            }
        };
        self.close_scope(tree[body].span);
        Ok(match returns_early {
            true => self.builder.end_block(&values).into(),
            false => values,
        })
    }

    fn statements(&mut self, ids: &[StmtId]) -> Fallible {
        ids.iter().try_for_each(|&id| self.statement(id))
    }

    fn statement(&mut self, id: StmtId) -> Fallible {
        let tree = self.tree;
        let statement = &tree[id];
        if !self.builder.is_reachable() {
            return Ok(());
        }
        self.builder.span = statement.span;
        if !matches!(
            statement.kind,
            StmtKind::Empty | StmtKind::Block(_) | StmtKind::For { .. }
        ) {
            self.trace_line(statement.span);
        }
        let mut parts = LoopParts::default();
        match statement.kind {
            StmtKind::Empty => {}
            StmtKind::Block(body) => {
                self.open_scope(statement.span);
                self.statements(&tree[body])?;
                self.close_scope(statement.span);
            }
            StmtKind::Declare(variables) | StmtKind::Struct(_, variables) => {
                tree[variables]
                    .iter()
                    .try_for_each(|&id| self.declare(id))?;
            }
            StmtKind::Expr(expr) => drop(self.expression(expr)?),
            StmtKind::If {
                condition,
                then,
                otherwise,
            } => self.branch(condition, then, otherwise)?,
            StmtKind::For {
                start,
                condition,
                declared,
                step,
                body,
            } => {
                self.open_scope(statement.span);
                match start {
                    Some(start) => self.statement(start)?,
                    None => self.trace_line(statement.span),
                }
                (parts.declared, parts.test_before, parts.step) = (declared, condition, step);
                self.repeat(body, parts)?;
                self.close_scope(statement.span);
            }
            StmtKind::While {
                condition,
                declared,
                body,
            } => {
                (parts.declared, parts.test_before) = (declared, Some(condition));
                self.repeat(body, parts)?;
            }
            StmtKind::DoWhile { body, condition } => {
                parts.test_after = Some(condition);
                self.repeat(body, parts)?;
            }
            StmtKind::Switch(selector, cases) => self.switch(selector, &tree[cases])?,
            StmtKind::Break => self.jump(self.body.on_break, &[]),
            StmtKind::Continue => self.jump(self.body.on_continue, &[]),
            StmtKind::Discard => self.discard(),
            StmtKind::Return(value) => {
                let values = self.returned(value)?;
                self.jump(self.body.on_return, &values);
            }
        }
        Ok(())
    }

    fn declare(&mut self, id: VariableId) -> Fallible {
        let variable = &self.tree[id];
        if let Some(words) = self.lasting_value(variable) {
            self.homes[id] = Some(Home::Constant(words, 0));
            return self.trace_contents(id);
        }
        let mut values = self.initial_values(id)?;
        if let Some(values) = values.as_mut().filter(|_| self.rounds_halves) {
            self.round(variable.ty, variable.precision(), values);
        }
        self.define(id, values.as_deref())?;
        match values {
            Some(_) => Ok(()),
            None => self.trace_output(id, SiteKind::OutputBegins),
        }
    }

    fn initial_values(&mut self, id: VariableId) -> Fallible<Option<Scalars>> {
        let variable = &self.tree[id];
        // SkSL lets an initialiser name its own variable, which is still zero.
        self.homes[id] = None;
        let values = variable
            .initializer
            .map(|id| self.expression(id))
            .transpose();
        self.builder.span = variable.span;
        values
    }

    fn returned(&mut self, value: Option<ExprId>) -> Fallible<Scalars> {
        let values = self.flatten(value.as_slice())?;
        if self.body.has_precise_result {
            self.body.precise.extend_from_slice(&values);
        }
        self.trace_result(&values);
        Ok(values)
    }

    fn branch(&mut self, condition: ExprId, then: StmtId, otherwise: Option<StmtId>) -> Fallible {
        let condition = self.expression(condition)?[0];
        match self.known(condition) {
            Some(0) => return self.statements(otherwise.as_slice()),
            Some(_) => return self.statement(then),
            None => {}
        }
        self.builder.begin_if(condition);
        self.statement(then)?;
        if let Some(otherwise) = otherwise {
            self.builder.begin_else(&[]);
            self.statement(otherwise)?;
        }
        self.builder.end_if(&[]);
        Ok(())
    }

    fn repeat(&mut self, body: StmtId, parts: LoopParts) -> Fallible {
        if let Some(declared) = parts.declared {
            self.give_memory(declared)?;
        }
        let label = self.builder.begin_loop(&[]).0;
        self.leave_unless(parts.test_before, label)?;

        let outer = (self.body.on_break, self.body.on_continue);
        let continues = self.tree.may_continue(body);
        self.body.on_break = Some(self.target(label));
        self.body.on_continue = continues.then(|| self.begin_block());
        self.statement(body)?;
        if continues {
            self.builder.end_block(&[]);
        }
        (self.body.on_break, self.body.on_continue) = outer;

        if let Some(last) = parts.step.or(parts.test_after) {
            self.trace_line(self.tree[last].span);
        }
        self.flatten(parts.step.as_slice())?;
        self.leave_unless(parts.test_after, label)?;
        self.leave_if_discarded(
            label,
            parts.test_before.or(parts.test_after),
            parts.step.is_some(),
        );
        self.builder.end_loop(&[], &[]);
        Ok(())
    }

    fn leave_unless(&mut self, condition: Option<ExprId>, label: Label) -> Fallible {
        let Some(condition) = condition else {
            return Ok(());
        };
        let holds = self.expression(condition)?[0];
        match self.known(holds) {
            Some(0) => self.builder.break_to(label, &[]),
            Some(_) => {}
            None => {
                let fails = self.builder.op(Op::BNot, &[holds]);
                self.builder.break_if(fails, label, &[]);
            }
        }
        Ok(())
    }

    /// A run of `if`s in one block. A case runs if it matches, or if the one before fell into it.
    fn switch(&mut self, selector: ExprId, cases: &[Case]) -> Fallible {
        let tree = self.tree;
        let selector = self.expression(selector)?[0];
        // A later case sees the variables of an earlier one, whose declaration it may have skipped.
        let statements = cases.iter().flat_map(|case| &tree[case.body]);
        for &id in statements.flat_map(|&id| tree.declared(id)) {
            self.define(id, None)?;
        }

        let target = self.begin_block();
        let outer = self.body.on_break.replace(target);
        let mut falls_in = None;
        // Each test is made at its case, so that few are live at once.
        for (at, case) in cases.iter().enumerate() {
            let is_match = match case.label {
                Some(label) => self.matches(selector, label)?,
                // An earlier case that matched has either left or fallen through to here.
                None => self.matches_none(selector, &cases[at + 1..])?,
            };
            let runs =
                falls_in.map_or(is_match, |fell| self.builder.op(Op::BOr, &[fell, is_match]));
            falls_in = Some(runs);
            if !case.body.is_empty() {
                self.builder.begin_if(runs);
                tree[case.body]
                    .iter()
                    .try_for_each(|&id| self.case_statement(id))?;
                falls_in = self.builder.is_reachable().then_some(runs);
                self.builder.end_if(&[]);
            }
        }
        self.body.on_break = outer;
        self.builder.end_block(&[]);
        Ok(())
    }

    fn matches(&mut self, selector: Value, label: ExprId) -> Fallible<Value> {
        let label = self.expression(label)?[0];
        Ok(self.builder.op(Op::IEq, &[selector, label]))
    }

    fn matches_none(&mut self, selector: Value, cases: &[Case]) -> Fallible<Value> {
        let mut none = self.builder.bool(true);
        for label in cases.iter().filter_map(|case| case.label) {
            let label = self.expression(label)?[0];
            let differs = self.builder.op(Op::INe, &[selector, label]);
            none = self.builder.op(Op::BAnd, &[none, differs]);
        }
        Ok(none)
    }

    /// As [`Lowering::statement`], but the variables that it declares have their memories.
    fn case_statement(&mut self, id: StmtId) -> Fallible {
        let tree = self.tree;
        let variables = tree.declared(id);
        if variables.is_empty() {
            return self.statement(id);
        }
        self.trace_line(tree[id].span);
        for &id in variables {
            let values = tree[id]
                .initializer
                .map(|id| self.expression(id))
                .transpose()?;
            self.initialize(id, values.as_deref())?;
        }
        Ok(())
    }

    fn target(&self, label: Label) -> Target {
        let scopes = self.body.scopes;
        Target { label, scopes }
    }

    fn begin_block(&mut self) -> Target {
        let label = self.builder.begin_block();
        self.target(label)
    }

    fn jump(&mut self, target: Option<Target>, values: &[Value]) {
        let target = target.expect("the checker allows a jump only where it has a target");
        self.leave_scopes(self.body.scopes - target.scopes);
        self.builder.break_to(target.label, values);
    }
}
