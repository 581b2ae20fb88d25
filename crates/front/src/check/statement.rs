//! Statements.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Checker;
use super::function::Target;
use crate::source::Span;
use crate::tree::{Case, ExprId, ExprKind, List, Stmt, StmtId, StmtKind, VariableId};
use crate::types::Type;
use crate::{Stage, ast, features};

const BOUNDED_LOOP: &str =
    "write `for (int i = 0; i < MOST; i++) { if (!(condition)) break; ... }`";

impl Checker<'_> {
    pub(super) fn add_statement(&mut self, kind: StmtKind, span: Span) -> StmtId {
        self.tree.stmts.push(Stmt { kind, span })
    }

    fn statements(&mut self, statements: &[ast::Stmt]) -> List<StmtId> {
        let mut checked = SmallVec::<[StmtId; 12]>::new();
        for statement in statements {
            checked.push(self.statement(statement));
        }
        self.tree.stmt_lists.add(checked)
    }

    fn scoped_statements(&mut self, statements: &[ast::Stmt]) -> List<StmtId> {
        self.scopes.open();
        let checked = self.statements(statements);
        self.scopes.close();
        checked
    }

    /// The body of a function or loop, which shares the scope of its header.
    pub(super) fn body_statements(&mut self, statements: &[ast::Stmt]) -> List<StmtId> {
        match self.dialect.is_lenient {
            true => self.scoped_statements(statements),
            false => self.statements(statements),
        }
    }

    fn statement(&mut self, statement: &ast::Stmt) -> StmtId {
        let span = statement.span;
        let kind = match &statement.kind {
            ast::StmtKind::Error => {
                self.body.has_errors = true;
                StmtKind::Empty
            }
            ast::StmtKind::Empty => StmtKind::Empty,
            ast::StmtKind::Block(statements) => StmtKind::Block(self.scoped_statements(statements)),
            ast::StmtKind::Declaration(declaration) => self.declaration(declaration),
            ast::StmtKind::Expr(id) => self.expression_statement(*id),
            ast::StmtKind::If(condition, then, otherwise) => StmtKind::If {
                condition: self.condition(*condition),
                then: self.branch(then),
                otherwise: otherwise.as_ref().map(|otherwise| self.branch(otherwise)),
            },
            ast::StmtKind::For(parts) => self.for_loop(parts),
            ast::StmtKind::While(condition, body) => self.while_loop(condition, body, span),
            ast::StmtKind::DoWhile(body, condition) => self.do_loop(body, *condition, span),
            ast::StmtKind::Switch(selector, cases) => self.switch(*selector, cases),
            ast::StmtKind::Break => self.jump(StmtKind::Break, span),
            ast::StmtKind::Continue => self.jump(StmtKind::Continue, span),
            ast::StmtKind::Discard => self.jump(StmtKind::Discard, span),
            ast::StmtKind::Return(value) => self.return_statement(*value, span),
        };
        self.add_statement(kind, span)
    }

    fn expression_statement(&mut self, id: ast::ExprId) -> StmtKind {
        // GLSL lets a struct's name stand alone, as a declaration of nothing.
        if !self.is_sksl() && self.expression_as_type(id).is_some() {
            return StmtKind::Empty;
        }
        StmtKind::Expr(self.expression(id))
    }

    fn branch(&mut self, statement: &ast::Stmt) -> StmtId {
        self.check_needs_no_braces(statement);
        self.scopes.open();
        let checked = self.statement(statement);
        self.scopes.close();
        checked
    }

    fn check_needs_no_braces(&mut self, statement: &ast::Stmt) {
        if self.is_sksl() && matches!(statement.kind, ast::StmtKind::Declaration(_)) {
            self.error(statement.span, "a declaration here needs braces around it");
        }
    }

    fn loop_body(&mut self, body: &ast::Stmt) -> StmtId {
        self.check_needs_no_braces(body);
        self.body.targets.push(Target::Loop);
        let checked = match &body.kind {
            ast::StmtKind::Block(statements) => {
                let statements = self.body_statements(statements);
                self.add_statement(StmtKind::Block(statements), body.span)
            }
            _ => self.statement(body),
        };
        self.body.targets.pop();
        checked
    }

    fn loop_condition(&mut self, condition: &ast::Condition) -> (ExprId, Option<VariableId>) {
        let variables = match condition {
            ast::Condition::Expr(id) => return (self.condition(*id), None),
            ast::Condition::Declaration(variables) => variables,
        };
        let span = variables.span;
        let StmtKind::Declare(declared) = self.variables(variables) else {
            return (self.fail(span, "a condition must be a `bool`"), None);
        };
        let id = self.tree[declared][0];
        let variable = &mut self.tree.variables[id];
        let Some(value) = variable.initializer.take() else {
            return (self.poison(span), None);
        };
        (variable.is_written, variable.value) = (true, None);
        let target = self.variable(id, span);
        let assignment = self.add(ExprKind::Assign(None, target, value), self.ty(target), span);
        (self.coerce(assignment, Type::BOOL), Some(id))
    }

    fn for_loop(&mut self, parts: &ast::For) -> StmtKind {
        self.scopes.open();
        let has_start = !matches!(parts.start.kind, ast::StmtKind::Empty);
        let start = has_start.then(|| self.statement(&parts.start));
        let condition = parts
            .condition
            .as_ref()
            .map(|condition| self.loop_condition(condition));
        let (condition, declared) = condition.unzip();
        let step = parts.step.map(|step| self.expression(step));
        let is_restricted = !self.has(features::DYNAMIC_FLOW);
        let index =
            is_restricted.then(|| self.check_sksl_loop(start, condition, step, parts.header));
        self.body
            .loop_indices
            .extend(index.flatten().map(|index| (index, None)));
        let body = self.loop_body(&parts.body);
        if index.flatten().is_some() {
            self.leave_sksl_loop(parts.body.span);
        }
        self.scopes.close();
        StmtKind::For {
            start,
            condition,
            declared: declared.flatten(),
            step,
            body,
        }
    }

    fn while_loop(&mut self, condition: &ast::Condition, body: &ast::Stmt, span: Span) -> StmtKind {
        self.require_or(features::WHILE_LOOPS, "`while` loops", span, BOUNDED_LOOP);
        self.scopes.open();
        let (condition, declared) = self.loop_condition(condition);
        let body = self.loop_body(body);
        self.scopes.close();
        StmtKind::While {
            condition,
            declared,
            body,
        }
    }

    fn do_loop(&mut self, body: &ast::Stmt, condition: ast::ExprId, span: Span) -> StmtKind {
        self.require_or(features::WHILE_LOOPS, "`do` loops", span, BOUNDED_LOOP);
        self.scopes.open();
        let body = self.loop_body(body);
        self.scopes.close();
        let condition = self.condition(condition);
        StmtKind::DoWhile { body, condition }
    }

    fn switch(&mut self, selector: ast::ExprId, cases: &[ast::Case]) -> StmtKind {
        let mut selector = self.expression(selector);
        if self.is_sksl() || !self.is_integer(selector) {
            selector = self.coerce(selector, Type::INT);
        }
        self.scopes.open();
        self.body.targets.push(Target::Switch);
        let mut seen = FxHashMap::<Option<u32>, Span>::default();
        let mut checked = Vec::with_capacity(cases.len());
        for &ast::Case {
            label,
            span,
            ref body,
        } in cases
        {
            let label = label.map(|label| self.case_label(label, self.ty(selector)));
            self.check_case(label, span, &mut seen);
            let body = self.statements(body);
            checked.push(Case { label, span, body });
        }
        self.body.targets.pop();
        self.scopes.close();
        if let Some(last) = cases.last().filter(|last| last.body.is_empty())
            && !(self.is_sksl() || self.dialect.is_lenient)
        {
            self.error(last.span, "the last label needs a statement")
                .help("add `break;`");
        }
        StmtKind::Switch(selector, self.tree.cases.add(checked))
    }

    fn case_label(&mut self, label: ast::ExprId, selector: Type) -> ExprId {
        let label = self.expression(label);
        // Converting the selector instead would compare the same bits.
        let converts_selector = self.ty(label) == Type::UINT && self.has(features::INT_TO_UINT);
        let label = if converts_selector {
            label
        } else {
            self.coerce(label, selector)
        };
        if self.tree[label].value.is_none() && !self.is_poison(label) {
            return self.fail(self.span(label), "a `case` needs a constant");
        }
        label
    }

    fn check_case(
        &mut self,
        label: Option<ExprId>,
        span: Span,
        seen: &mut FxHashMap<Option<u32>, Span>,
    ) {
        let value = match label.map(|label| self.tree.constant(label)) {
            Some(None) => return,
            value => value.flatten().map(|words| words[0]),
        };
        if let Some(earlier) = seen.insert(value, span) {
            self.error(span, "this label comes twice")
                .note(earlier, "first here");
        } else if self.is_sksl() && value.is_some() && seen.contains_key(&None) {
            self.error(span, "`default` must be the last label");
        }
    }

    fn jump(&mut self, kind: StmtKind, span: Span) -> StmtKind {
        let targets = &self.body.targets;
        let (problem, help) = match kind {
            StmtKind::Break if targets.is_empty() => {
                ("`break` must be in a loop or a `switch`", None)
            }
            StmtKind::Continue if !targets.contains(&Target::Loop) => {
                ("`continue` must be in a loop", None)
            }
            StmtKind::Continue if self.is_sksl() && targets.last() == Some(&Target::Switch) => (
                "`continue` cannot leave a `switch`",
                Some("set a flag, and test it after the `switch`"),
            ),
            StmtKind::Discard if self.is_sksl() => {
                ("SkSL does not have `discard`", Some("return `half4(0)`"))
            }
            StmtKind::Discard if self.dialect.stage != Stage::Fragment => {
                ("only a fragment shader can `discard`", None)
            }
            _ => return kind,
        };
        self.error(span, problem).help = help.map(str::to_owned);
        self.body.has_errors = true;
        kind
    }

    fn return_statement(&mut self, value: Option<ast::ExprId>, span: Span) -> StmtKind {
        self.body.has_return = true;
        let value = value.map(|value| self.expression(value));
        let result = self.body.result.unwrap_or(Type::Error);
        let converts = self.has(features::PACK_420.sksl(100));
        StmtKind::Return(match value {
            None if matches!(result, Type::Void | Type::Error) => None,
            None => Some(self.fail(
                span,
                format!("this function must return `{}`", self.spell(result)),
            )),
            Some(value) if self.is_poison(value) || result == Type::Error => Some(value),
            Some(value) if result == Type::Void => {
                Some(self.fail(self.span(value), "a `void` function returns no value"))
            }
            Some(value) if !converts && self.ty(value) != result => {
                Some(self.mismatch(value, result))
            }
            Some(value) => Some(self.coerce(value, result)),
        })
    }
}
