//! Loops. Version 100 has only `for`, over one index that goes between constants in equal steps.
//!
//! A loop keeps as much of its header as fits that form, and the rest moves into its body.

use rustc_hash::{FxHashMap, FxHashSet};
use shadelane_front::limits::sksl::ITERATIONS;
use shadelane_front::source::Span;
use shadelane_front::tree::{
    BinaryOp, ExprId, ExprKind, StmtId, StmtKind, Storage, Tree, UnaryOp, VariableId,
};
use shadelane_front::types::{Scalar, Type};

use crate::porter::Porter;
use crate::text::{Code, emit, open};
use crate::trips::Trips;
use crate::walk;

/// The most passes that a loop gets when only the running shader knows how many it needs.
pub const MOST_PASSES: u32 = 10_000;

/// The parts of a loop of any kind.
pub struct Loop {
    id: StmtId,
    span: Span,
    pub start: Option<StmtId>,
    pub condition: Option<ExprId>,
    /// The variable that the condition declares.
    declared: Option<VariableId>,
    pub step: Option<ExprId>,
    pub body: StmtId,
    pub tests_first: bool,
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
            id,
            span: condition.map_or(tree[id].span, |id| tree[id].span),
            start,
            condition,
            declared,
            step,
            body,
            tests_first: !matches!(tree[id].kind, StmtKind::DoWhile { .. }),
        })
    }

    pub fn has_one_exit(&self, tree: &Tree) -> bool {
        self.tests(tree).len() == 1 && !tree.may_break(self.body) && !tree.may_return(self.body)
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

impl Counter {
    /// The test that ends its loop after a number of passes, which is a constant `int`.
    fn test_after(&self, name: &str, ty: Type, passes: &str) -> Code {
        let (compare, sign) = if self.stride > 0.0 {
            ('<', '+')
        } else {
            ('>', '-')
        };
        let number = |value: f64| match ty {
            Type::FLOAT => format!("{:?}", value as f32),
            _ => value.to_string(),
        };
        let mut end = match ty {
            Type::FLOAT => format!("float({passes})"),
            _ => passes.to_owned(),
        };
        if self.stride.abs() != 1.0 {
            end = format!("{} * {end}", number(self.stride.abs()));
        }
        if self.first != 0.0 || self.stride < 0.0 {
            end = format!("{} {sign} {end}", number(self.first));
        }
        Code::atom(format!("{name} {compare} {end}"))
    }
}

fn bounds(tree: &Tree) -> impl Iterator<Item = VariableId> {
    let loops = (0..tree.stmts.len()).filter_map(|id| Loop::at(tree, id.into()));
    (loops.flat_map(|parts| parts.tests(tree))).filter_map(|id| match tree[id].kind {
        ExprKind::Binary(_, _, bound) => tree.variable(bound).filter(|&id| !tree[id].is_written),
        _ => None,
    })
}

/// The parameters that loops compare with, and that are given more than one constant. A function has
/// a copy for each, as in `fbm(p, 3)` and `fbm(p, 9)`, so that no call pays for the longest.
pub fn bound_parameters(tree: &Tree) -> FxHashSet<VariableId> {
    const MOST_COPIES: usize = 8;
    let mut constants: FxHashMap<_, _> =
        bounds(tree).map(|id| (id, FxHashSet::default())).collect();
    for expression in tree.exprs.iter() {
        let ExprKind::Call(function, arguments) = expression.kind else {
            continue;
        };
        for (parameter, &argument) in tree[tree[function].parameters].iter().zip(&tree[arguments]) {
            if let Some(seen) = constants.get_mut(parameter) {
                seen.insert(tree.constant(argument));
            }
        }
    }
    constants.retain(|_, seen| (2..=MOST_COPIES).contains(&seen.len()));
    constants.into_keys().collect()
}

/// The variables that loops compare with, and that never change from a constant.
pub fn bound_variables(tree: &Tree) -> FxHashSet<VariableId> {
    let is_constant = |&id: &VariableId| {
        let variable = &tree[id];
        let value = variable.initializer.and_then(|value| tree.constant(value));
        // Skia refuses a division by a constant zero, even one that never runs.
        matches!(value, Some(&[word]) if word != 0)
            && matches!(
                variable.qualifiers.storage,
                Storage::Local | Storage::Global
            )
    };
    bounds(tree).filter(is_constant).collect()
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

    /// The constant that a parameter is in this copy of its function, or else the expression itself.
    fn as_given(&self, id: ExprId) -> ExprId {
        let mut constants = self.body.constants.iter();
        let given = constants.find(|given| Some(given.0) == self.tree.variable(id));
        given.map_or(id, |given| given.1)
    }

    /// The value of a scalar that is constant in the port.
    fn known_number(&self, id: ExprId) -> Option<f64> {
        let id = self.as_given(id);
        let variable = self.tree.variable(id).filter(|id| self.bounds.contains(id));
        let id = variable.map_or(Some(id), |variable| self.tree[variable].initializer)?;
        match (self.scalar(id)?, self.tree.constant(id)?) {
            (Scalar::Float, &[word]) => Some(f32::from_bits(word).into()),
            (Scalar::Int, &[word]) => Some((word as i32).into()),
            (Scalar::Uint, &[word]) => i32::try_from(word).ok().map(f64::from),
            _ => None,
        }
    }

    /// The code for what [`Self::known_number`] knows.
    fn known_code(&mut self, id: ExprId) -> Code {
        match self.tree.constant(self.as_given(id)) {
            Some(words) if self.as_given(id) != id => self.value(self.tree[id].ty, words),
            _ => self.whole_expression(id),
        }
    }

    /// Shadertoys start from `min(iFrame, 0)` to keep drivers from unrolling. No frame is negative.
    fn is_hidden_zero(&self, id: ExprId) -> bool {
        let (tree, operands) = (self.tree, self.tree.operands(id));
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
        // The step is written as it stands, so it cannot be a parameter.
        let known = |by| self.known_number(by).filter(|_| self.as_given(by) == by);
        let (target, stride) = match tree[step].kind {
            ExprKind::Unary(UnaryOp::PreIncrement | UnaryOp::PostIncrement, id) => (id, 1.0),
            ExprKind::Unary(UnaryOp::PreDecrement | UnaryOp::PostDecrement, id) => (id, -1.0),
            ExprKind::Assign(Some(BinaryOp::Add), id, by) => (id, known(by)?),
            ExprKind::Assign(Some(BinaryOp::Subtract), id, by) => (id, -known(by)?),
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
            Some((_, (.., passes))) if self.must_shorten(parts, passes) => {
                let (limit, _) = self.pass_limit(parts, false);
                (counter.test_after(&name, variable.ty, &limit), passes)
            }
            Some((at, (op, bound, passes))) => {
                tests.remove(at);
                let bound = self.known_code(bound);
                (Code::binary(op, Code::atom(&name), bound), passes)
            }
            None if variable.ty == Type::INT || counter.stride == 1.0 && counter.first >= 0.0 => {
                let (limit, passes) = self.pass_limit(parts, false);
                (counter.test_after(&name, variable.ty, &limit), passes)
            }
            None => return self.free_loop(parts),
        };
        let first = match variable.initializer {
            Some(start) if !self.is_hidden_zero(start) => self.known_code(start),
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

        self.out.origin = parts.span;
        let (pass, (limit, passes)) = (
            self.names.fresh("pass"),
            self.pass_limit(parts, ends_at_top),
        );
        open!(self.out, "for (int {pass} = 0; {pass} < {limit}; {pass}++)");
        self.body.loops.push((None, passes));
        if let Some(variable) = parts.declared {
            let name = self.variable_name(variable);
            emit!(self.out, "bool {name};");
        }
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

    /// Whether a loop with a bound and another way out must end sooner, for the port to fit.
    fn must_shorten(&self, parts: &Loop, passes: u64) -> bool {
        let (limit, trips) = (self.plan.pass_limit, self.plan.trips.get(&parts.id));
        limit < MOST_PASSES
            && passes > limit.into()
            && !parts.has_one_exit(self.tree)
            && trips.is_none_or(|trips| !trips.is_counted)
    }

    /// The bound for a loop whose header has none, and the most passes that it stands for.
    fn pass_limit(&mut self, parts: &Loop, ends_at_top: bool) -> (String, u64) {
        let (tree, limit) = (self.tree, self.plan.pass_limit);
        if let Some(trips) = self.plan.trips.get(&parts.id) {
            // What runs before the last test fails may take a pass of its own.
            let has_effects = |id| parts.tests_first && walk::may_have_effects(tree, id);
            let passes =
                trips.most + u32::from(ends_at_top || parts.condition.is_some_and(has_effects));
            if trips.is_counted || passes <= limit {
                return (passes.max(1).to_string(), passes.max(1).into());
            }
        }
        let name = self.pass_limit_name.get_or_insert_with(|| {
            let (name, out) = (self.names.fresh("MAX_PASSES"), &mut self.globals.added);
            out.line("// Ends the loops that have no constant bound, or too high a one.");
            out.line(match limit {
                MOST_PASSES => "// It may be up to 99999.",
                _ => "// Any more makes the effect too large for Skia before 2024.",
            });
            emit!(out, "const int {name} = {limit};");
            name
        });
        let name = name.clone();
        let mut help = format!("`{name}` in the port sets that number");
        if limit < MOST_PASSES {
            help += "; `--any-size` ports for Skia of 2024 or later, which has no limit on size";
        }
        let message = match self.plan.trips.get(&parts.id) {
            Some(Trips { most, .. }) => format!(
                "this loop ends after {limit} of its {most} passes, or the port is too large for \
                 Android 13 to 15"
            ),
            None => format!("SkSL needs a constant bound, so this loop ends after {limit} passes"),
        };
        self.warn(parts.span, message, help);
        (name, MOST_PASSES.into())
    }
}
