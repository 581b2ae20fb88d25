//! Loops. Version 100 has only `for`, over one index that goes between constants in equal steps.
//!
//! A loop keeps as much of its header as fits that form, and the rest moves into its body.

use rustc_hash::FxHashSet;
use shadelane_front::limits::sksl::ITERATIONS;
use shadelane_front::source::Span;
use shadelane_front::tree::{
    BinaryOp, ExprId, ExprKind, StmtId, StmtKind, Storage, Tree, UnaryOp, VariableId,
};
use shadelane_front::types::{Scalar, Type};

use crate::porter::Porter;
use crate::text::{Code, emit, open};
use crate::walk;

/// How many passes a loop gets when only the running shader knows how many it needs.
const PASS_LIMIT: u32 = 10_000;

/// The parts of a loop of any kind.
pub struct Loop {
    span: Span,
    start: Option<StmtId>,
    condition: Option<ExprId>,
    /// The variable that the condition declares.
    declared: Option<VariableId>,
    step: Option<ExprId>,
    body: StmtId,
    tests_first: bool,
}

impl Loop {
    pub fn at(tree: &Tree, id: StmtId) -> Option<Self> {
        let (start, condition, declared, step, body) = match tree[id].kind {
            StmtKind::For {
                start,
                condition,
                declared,
                step,
                body,
            } => (start, condition, declared, step, body),
            StmtKind::While {
                condition,
                declared,
                body,
            } => (None, Some(condition), declared, None, body),
            StmtKind::DoWhile { body, condition } => (None, Some(condition), None, None, body),
            _ => return None,
        };
        Some(Self {
            span: condition.map_or(tree[id].span, |id| tree[id].span),
            start,
            condition,
            declared,
            step,
            body,
            tests_first: !matches!(tree[id].kind, StmtKind::DoWhile { .. }),
        })
    }

    /// The conditions that `&&` joins, in order.
    fn tests(&self, tree: &Tree) -> Vec<ExprId> {
        let (mut pending, mut tests) = (Vec::from_iter(self.condition), Vec::new());
        while let Some(id) = pending.pop() {
            match tree[id].kind {
                ExprKind::Binary(BinaryOp::And, a, b) => pending.extend([b, a]),
                _ if tree.constant(id).is_some_and(|words| words[0] != 0) => {}
                _ => tests.push(id),
            }
        }
        tests
    }
}

/// An index that starts at a constant, and that only the loop's header moves, in equal steps.
struct Counter {
    variable: VariableId,
    first: f64,
    stride: f64,
    step: ExprId,
}

/// The variables that loops compare with, and that never change from a constant.
pub fn bound_variables(tree: &Tree) -> FxHashSet<VariableId> {
    let loops = (0..tree.stmts.len()).filter_map(|id| Loop::at(tree, id.into()));
    let bounds = (loops.flat_map(|parts| parts.tests(tree))).filter_map(|id| match tree[id].kind {
        ExprKind::Binary(_, _, bound) => tree.variable(bound),
        _ => None,
    });
    let is_constant = |&id: &VariableId| {
        let variable = &tree[id];
        let value = variable.initializer.and_then(|value| tree.constant(value));
        // Skia refuses a division by a constant zero, even one that never runs.
        matches!(value, Some(&[word]) if word != 0)
            && !variable.is_written
            && matches!(
                variable.qualifiers.storage,
                Storage::Local | Storage::Global
            )
    };
    bounds.filter(is_constant).collect()
}

impl Porter<'_> {
    pub fn repeat(&mut self, parts: &Loop) {
        let outer_flag = self.body.continue_flag.take();
        match self.counter(parts) {
            Some(counter) => self.counted_loop(parts, &counter),
            None => self.free_loop(parts),
        }
        self.body.continue_flag = outer_flag;
    }

    /// The value of a scalar that is constant in the port.
    fn known_number(&self, id: ExprId) -> Option<f64> {
        let variable = self.tree.variable(id).filter(|id| self.bounds.contains(id));
        let id = variable.map_or(Some(id), |variable| self.tree[variable].initializer)?;
        match (self.scalar(id)?, self.tree.constant(id)?) {
            (Scalar::Float, &[word]) => Some(f32::from_bits(word).into()),
            (Scalar::Int, &[word]) => Some((word as i32).into()),
            (Scalar::Uint, &[word]) => i32::try_from(word).ok().map(f64::from),
            _ => None,
        }
    }

    /// Shadertoys start from `min(iFrame, 0)` to keep drivers from unrolling. No frame is negative.
    fn is_hidden_zero(&self, id: ExprId) -> bool {
        let (tree, operands) = (self.tree, walk::operands(self.tree, id));
        let is_frame = |&id: &ExprId| {
            tree.variable(id).is_some_and(|variable| {
                &tree[tree[variable].name] == "iFrame" && self.is_uniform(variable)
            })
        };
        walk::builtin_name(tree, id) == Some("min")
            && operands.iter().any(is_frame)
            && operands.iter().any(|&id| tree.constant(id) == Some(&[0]))
    }

    fn counter(&self, parts: &Loop) -> Option<Counter> {
        let (tree, step) = (self.tree, parts.step.filter(|_| parts.declared.is_none())?);
        let &[variable] = tree.declared(parts.start?) else {
            return None;
        };
        let start = tree[variable].initializer?;
        let first = (self.known_number(start)).or(self.is_hidden_zero(start).then_some(0.0))?;
        let (target, stride) = match tree[step].kind {
            ExprKind::Unary(UnaryOp::PreIncrement | UnaryOp::PostIncrement, id) => (id, 1.0),
            ExprKind::Unary(UnaryOp::PreDecrement | UnaryOp::PostDecrement, id) => (id, -1.0),
            ExprKind::Assign(Some(BinaryOp::Add), id, by) => (id, self.known_number(by)?),
            ExprKind::Assign(Some(BinaryOp::Subtract), id, by) => (id, -self.known_number(by)?),
            _ => return None,
        };
        let others = walk::expressions(tree, parts.body).chain(walk::within(tree, parts.condition));
        let is_steady = tree.variable(target) == Some(variable)
            && (stride > 0.0 || stride < 0.0 && tree[variable].ty != Type::UINT)
            && (first + stride) as f32 != first as f32
            && (first.abs() + stride.abs() * f64::from(ITERATIONS)) < i32::MAX.into()
            && !walk::written(tree, others).any(|id| id == variable);
        is_steady.then_some(Counter {
            variable,
            first,
            stride,
            step,
        })
    }

    /// If a test holds the counter to a constant: the comparison, the constant, the most passes.
    fn bound(&self, counter: &Counter, test: ExprId) -> Option<(BinaryOp, ExprId, u64)> {
        let ExprKind::Binary(op, index, bound) = self.tree[test].kind else {
            return None;
        };
        let steps = (self.known_number(bound)? - counter.first) / counter.stride;
        let ends = match op {
            BinaryOp::Less | BinaryOp::LessEqual => counter.stride > 0.0,
            BinaryOp::Greater | BinaryOp::GreaterEqual => counter.stride < 0.0,
            _ => false,
        };
        let is_exact = self.tree[index].ty == Type::INT && matches!(op, BinaryOp::Less);
        // Rounding may give a float index one pass more.
        let passes = (steps.ceil() + if is_exact { 0.0 } else { 1.0 }).max(1.0);
        let is_counter = self.tree.variable(index) == Some(counter.variable);
        (is_counter && ends && passes < ITERATIONS.into()).then_some((op, bound, passes as u64))
    }

    fn counted_loop(&mut self, parts: &Loop, counter: &Counter) {
        let (tree, variable) = (self.tree, &self.tree[counter.variable]);
        let mut tests = parts.tests(tree);
        // The header runs first, so no test with effects may come before the one that goes there.
        let pure = tests
            .iter()
            .take_while(|&&id| !walk::may_have_effects(tree, id));
        let bound = (pure.enumerate()).find_map(|(at, &id)| Some((at, self.bound(counter, id)?)));
        let name = self.variable_name(counter.variable);
        let (condition, passes) = match bound {
            Some((at, (op, bound, passes))) => {
                tests.remove(at);
                let bound = self.whole_expression(bound);
                (Code::binary(op, Code::atom(&name), bound), passes)
            }
            None if variable.ty != Type::FLOAT && counter.stride == 1.0 && counter.first >= 0.0 => {
                let limit = self.pass_limit(parts.span);
                let end = match counter.first {
                    0.0 => limit,
                    first => format!("{first} + {limit}"),
                };
                (Code::atom(format!("{name} < {end}")), PASS_LIMIT.into())
            }
            None => return self.free_loop(parts),
        };
        let first = match variable.initializer {
            Some(start) if !self.is_hidden_zero(start) => self.whole_expression(start),
            _ => self.zero(variable.ty),
        };
        let declaration = self.declaration(variable.ty, &name);
        let step = self.whole_expression(counter.step);
        open!(
            self.out,
            "for ({declaration} = {first}; {condition}; {step})"
        );
        self.body.loops.push((Some(counter.variable), passes));
        self.leave_unless(&tests);
        self.contents(parts.body);
        self.body.loops.pop();
        self.out.close();
    }

    /// Counts the passes with an index of its own, and leaves the original's to the body.
    fn free_loop(&mut self, parts: &Loop) {
        let tree = self.tree;
        let declares = |&start: &StmtId| !tree.declared(start).is_empty();
        let needs_scope = parts.start.iter().any(declares);
        if needs_scope {
            self.out.open("");
        }
        if let Some(start) = parts.start {
            self.statement(start);
        }
        let (pass, limit) = (self.names.fresh("pass"), self.pass_limit(parts.span));
        open!(self.out, "for (int {pass} = 0; {pass} < {limit}; {pass}++)");
        self.body.loops.push((None, PASS_LIMIT.into()));
        if let Some(variable) = parts.declared {
            let name = self.variable_name(variable);
            emit!(self.out, "bool {name};");
        }

        let tests = parts.tests(tree);
        let (first_tests, last_tests) =
            tests.split_at(if parts.tests_first { tests.len() } else { 0 });
        let end_of_pass = |this: &mut Self| {
            if let Some(step) = parts.step {
                this.effect(step);
            }
            this.leave_unless(last_tests);
        };
        let ending: Vec<_> = last_tests.iter().copied().chain(parts.step).collect();
        let ends_at_top = !ending.is_empty() && !self.can_follow(parts.body, ending);
        if ends_at_top {
            open!(self.out, "if ({pass} > 0)");
            end_of_pass(self);
            self.out.close();
        }
        self.leave_unless(first_tests);
        self.contents(parts.body);
        if !ends_at_top {
            end_of_pass(self);
        }
        self.body.loops.pop();
        self.out.close();
        if needs_scope {
            self.out.close();
        }
    }

    /// Whether expressions can go at the end of a body: nothing skips them or hides their names.
    fn can_follow(&self, body: StmtId, expressions: Vec<ExprId>) -> bool {
        let tree = self.tree;
        let declared = (walk::body(tree, &body).iter()).flat_map(|&id| tree.declared(id));
        let hidden: FxHashSet<_> = declared.map(|&id| tree[id].name).collect();
        let mut used = walk::within(tree, expressions).filter_map(|id| tree.variable(id));
        !used.any(|id| hidden.contains(&tree[id].name)) && !tree.may_continue(body)
    }

    fn leave_unless(&mut self, tests: &[ExprId]) {
        for &test in tests {
            self.out.origin = self.tree[test].span;
            let fails = self.as_whole(test, |this| this.negation(test));
            emit!(self.out, "if ({fails}) break;");
        }
    }

    fn pass_limit(&mut self, span: Span) -> String {
        let name = self.pass_limit.get_or_insert_with(|| {
            let (name, out) = (self.names.fresh("MAX_PASSES"), &mut self.globals.added);
            out.line("// Ends the loops that had no constant bound. It may be up to 99999.");
            emit!(out, "const int {name} = {PASS_LIMIT};");
            name
        });
        let name = name.clone();
        let help = format!("`{name}` in the port sets that number");
        let message =
            format!("SkSL needs a constant bound, so this loop ends after {PASS_LIMIT} passes");
        self.warn(span, message, help);
        name
    }
}
