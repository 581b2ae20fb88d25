//! Statements other than loops and `switch`.

use shadelane_front::source::Span;
use shadelane_front::tree::{ExprId, ExprKind, Flags, StmtId, StmtKind, Tree, VariableId};
use shadelane_front::types::Type;

use crate::array::Stored;
use crate::loops::Loop;
use crate::porter::Porter;
use crate::text::{Code, binding, emit, open};
use crate::walk;

/// Whether it is plain that the end of some statements is never reached.
pub fn always_leaves(tree: &Tree, statements: &[StmtId]) -> bool {
    statements.last().is_some_and(|&id| match tree[id].kind {
        StmtKind::Return(_) | StmtKind::Discard | StmtKind::Break | StmtKind::Continue => true,
        StmtKind::Block(list) => always_leaves(tree, &tree[list]),
        StmtKind::If {
            then,
            otherwise: Some(otherwise),
            ..
        } => always_leaves(tree, &[then]) && always_leaves(tree, &[otherwise]),
        _ => false,
    })
}

impl Porter<'_> {
    /// The statements of a body, without its braces.
    pub fn contents(&mut self, body: StmtId) {
        self.statements(walk::body(self.tree, &body));
        let end = self.tree[body].span.end;
        let brace = Span {
            start: end.saturating_sub(1),
            end,
        };
        self.comments.lead(self.body.start, brace, &mut self.out);
    }

    pub fn statements(&mut self, list: &[StmtId]) {
        for &id in list {
            let span = self.tree[id].span;
            self.comments.lead(self.body.start, span, &mut self.out);
            self.statement(id);
            self.comments.trail(span, &mut self.out);
        }
    }

    pub fn statement(&mut self, id: StmtId) {
        let tree = self.tree;
        self.out.origin = tree[id].span;
        match tree[id].kind {
            StmtKind::Empty => {}
            StmtKind::Block(_) => {
                self.out.open("");
                self.contents(id);
                self.out.close();
            }
            StmtKind::Declare(variables) | StmtKind::Struct(_, variables) => {
                tree[variables].iter().for_each(|&id| self.declare(id));
            }
            StmtKind::Expr(id) => self.effect(id),
            StmtKind::If {
                condition,
                then,
                otherwise,
            } => self.branch(condition, then, otherwise),
            StmtKind::For { .. } | StmtKind::While { .. } | StmtKind::DoWhile { .. } => {
                if let Some(parts) = Loop::at(tree, id) {
                    self.repeat(&parts);
                }
            }
            StmtKind::Switch(selector, cases) => self.switch(id, selector, &tree[cases]),
            StmtKind::Break => self.out.line("break;"),
            StmtKind::Continue => self.next_pass(),
            StmtKind::Discard => {
                let flag = self.discard_flag();
                emit!(self.out, "{flag} = true;");
                self.return_zero();
            }
            StmtKind::Return(None) => self.out.line("return;"),
            StmtKind::Return(Some(value)) => match self.body.result_parameter.clone() {
                Some(name) => {
                    self.store(Code::atom(name), tree[value].ty, Stored::Expression(value));
                    self.out.line("return;");
                }
                None => {
                    let value = self.whole_expression(value);
                    emit!(self.out, "return {value};");
                }
            },
        }
    }

    pub fn return_zero(&mut self) {
        match self.body.result {
            Some(ty) if ty != Type::Void && !self.holds_array(ty) => {
                let zero = self.zero(ty);
                emit!(self.out, "return {zero};");
            }
            _ => self.out.line("return;"),
        }
    }

    /// Declares a variable and gives it its value. A GPU would not start it at zero unasked.
    pub fn declare(&mut self, id: VariableId) {
        let (tree, variable) = (self.tree, &self.tree[id]);
        if self.holds_array(variable.ty) {
            let stored = variable
                .initializer
                .map_or(Stored::Zero, Stored::Expression);
            // The initialiser may name something that this variable is about to hide.
            let is_namesake = |part: ExprId| match tree[part].kind {
                ExprKind::Variable(other) => tree[other].name == variable.name,
                ExprKind::Call(function, _) => tree[function].name == variable.name,
                _ => false,
            };
            if walk::within(tree, variable.initializer).any(is_namesake) {
                self.rename(id);
            }
            let name = self.variable_name(id);
            let declaration = self.declaration(variable.ty, &name);
            emit!(self.out, "{declaration};");
            return self.store(Code::atom(name), variable.ty, stored);
        }
        let name = self.variable_name(id);
        let declaration = self.declaration(variable.ty, &name);
        let value = match variable.initializer {
            Some(value) => self.whole_expression(value),
            None => self.zero(variable.ty),
        };
        let is_constant = variable.qualifiers.flags.has(Flags::CONST) && variable.value.is_some()
            || self.bounds.contains(&id);
        let prefix = if is_constant { "const " } else { "" };
        let value = value.within(binding::ASSIGN);
        emit!(self.out, "{prefix}{declaration} = {value};");
    }

    fn branch(&mut self, condition: ExprId, then: StmtId, mut otherwise: Option<StmtId>) {
        let tree = self.tree;
        let condition = self.whole_expression(condition);
        let jump = match tree[then].kind {
            StmtKind::Break => Some("break"),
            StmtKind::Continue if self.body.continue_flag.is_none() => Some("continue"),
            _ => None,
        };
        if let (Some(jump), None) = (jump, otherwise) {
            return emit!(self.out, "if ({condition}) {jump};");
        }
        open!(self.out, "if ({condition})");
        self.contents(then);
        while let Some(next) = otherwise.take() {
            let builds_array = |id: ExprId| {
                matches!(tree[id].kind, ExprKind::Construct(_) | ExprKind::Call(..))
                    && self.holds_array(tree[id].ty)
            };
            match tree[next].kind {
                StmtKind::If {
                    condition,
                    then,
                    otherwise: rest,
                } if !walk::within(tree, [condition]).any(builds_array) => {
                    self.out.origin = tree[next].span;
                    let condition = self.whole_expression(condition);
                    self.out.reopen(format_args!("else if ({condition})"));
                    self.contents(then);
                    otherwise = rest;
                }
                _ => {
                    self.out.reopen("else");
                    self.contents(next);
                }
            }
        }
        self.out.close();
    }
}
