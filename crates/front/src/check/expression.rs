//! Expressions: the walk over them, and names.

use smallvec::SmallVec;

use super::Checker;
use super::scope::Symbol;
use super::suggest::Role;
use crate::ast::{self, Identifier};
use crate::builtin;
use crate::source::Span;
use crate::tree::{Expr, ExprId, ExprKind, List, VariableId};
use crate::types::Type;

pub(super) type Arguments = SmallVec<[ExprId; 6]>;

impl Checker<'_> {
    pub(super) fn expression(&mut self, id: ast::ExprId) -> ExprId {
        let ast::Expr { kind, span, .. } = self.ast.exprs[id];
        match kind {
            ast::ExprKind::Error => self.poison(span),
            ast::ExprKind::Literal(scalar, words) => self.literal(
                Type::vector(scalar, 1),
                &words[..scalar.words() as usize],
                span,
            ),
            ast::ExprKind::Quoted(_) => {
                self.fail(span, "text in quotes is only for `debugPrintfEXT`")
            }
            ast::ExprKind::Name(name) => self.name(Identifier { name, span }),
            ast::ExprKind::Type(ty) => self.type_as_value(ty, span),
            ast::ExprKind::Member(base, member) => {
                let base = self.expression(base);
                self.member(base, member, span)
            }
            ast::ExprKind::Index(_, None) => self.fail(span, "an index is missing in `[]`"),
            ast::ExprKind::Index(base, Some(index)) => {
                let (base, index) = (self.expression(base), self.expression(index));
                self.index(base, index, span)
            }
            ast::ExprKind::Call(callee, arguments) => {
                if let Some(print) = self.print(callee, arguments, span) {
                    return print;
                }
                let arguments = self.arguments(arguments);
                self.call(callee, arguments, span)
            }
            ast::ExprKind::Unary(op, operand) => {
                let operand = self.expression(operand);
                self.unary(op, operand, span)
            }
            ast::ExprKind::Binary(op, left, right) => {
                let (left, right) = (self.expression(left), self.expression(right));
                self.binary(op, left, right, span)
            }
            ast::ExprKind::Assign(op, target, value) => {
                let (target, value) = (self.expression(target), self.expression(value));
                self.assign(op, target, value, span)
            }
            ast::ExprKind::Select(condition, then, otherwise) => {
                let condition = self.condition(condition);
                let (then, otherwise) = (self.expression(then), self.expression(otherwise));
                self.select(condition, then, otherwise, span)
            }
            ast::ExprKind::Sequence(first, second) => {
                let (first, second) = (self.expression(first), self.expression(second));
                self.sequence(first, second, span)
            }
            ast::ExprKind::Braces(_) => self.fail(span, "braces may only initialise a variable"),
        }
    }

    fn arguments(&mut self, list: List<ast::ExprId>) -> Arguments {
        let mut arguments = Arguments::new();
        for &argument in &self.ast.lists[list] {
            arguments.push(self.expression(argument));
        }
        arguments
    }

    pub(super) fn condition(&mut self, id: ast::ExprId) -> ExprId {
        let condition = self.expression(id);
        self.coerce(condition, Type::BOOL)
    }

    /// Adds an expression whose operands are right, with its value if they are constants.
    pub(super) fn add(&mut self, kind: ExprKind, ty: Type, span: Span) -> ExprId {
        let mut expr = Expr {
            kind,
            ty,
            span,
            value: None,
            precision: self.precision_of(kind, ty),
        };
        expr.value = self.fold(&expr);
        self.tree.exprs.push(expr)
    }

    pub(super) fn literal(&mut self, ty: Type, words: &[u32], span: Span) -> ExprId {
        let id = self.add(ExprKind::Literal, ty, span);
        self.tree.exprs[id].value = Some(self.tree.words.add(words.iter().copied()));
        id
    }

    /// Stands for an expression whose error has been reported.
    pub(super) fn poison(&mut self, span: Span) -> ExprId {
        self.add(ExprKind::Literal, Type::Error, span)
    }

    pub(super) fn variable(&mut self, id: VariableId, span: Span) -> ExprId {
        let expr = self.add(ExprKind::Variable(id), self.tree[id].ty, span);
        let variable = &mut self.tree.variables[id];
        variable.is_read = true;
        variable.first_use.get_or_insert(expr);
        expr
    }

    pub(super) fn name(&mut self, identifier: Identifier) -> ExprId {
        let Identifier { name, span } = identifier;
        match self.scopes.find(name) {
            Some(Symbol::Variable(id)) => return self.variable(id, span),
            Some(Symbol::Member(block, member)) => {
                let block = self.variable(block, span);
                return self.member_at(block, member, span);
            }
            Some(Symbol::Type(ty)) => return self.type_as_value(ty, span),
            Some(Symbol::Block) => {
                let message = "this is the name of a block, not of a variable";
                self.error(span, message)
                    .help("use its instance name, or with none a member's name");
                return self.poison(span);
            }
            Some(Symbol::Function) | None => {}
        }
        if let Some(id) = self.builtin_variable(identifier) {
            return self.variable(id, span);
        }
        let spelling = &self.tree.names[name];
        let is_function =
            self.overloads.contains_key(&name) || builtin::exists(spelling, &self.dialect);
        if is_function && !self.skipped_names.contains(&name) {
            let message =
                format!("`{spelling}` is a function, and has no value until it is called");
            return self.fail(span, message);
        }
        self.unknown(identifier, Role::Value);
        self.poison(span)
    }

    fn type_as_value(&mut self, ty: Type, span: Span) -> ExprId {
        if ty != Type::Error {
            let ty = self.spell(ty);
            let error = self.error(span, format!("expected a value, found the type `{ty}`"));
            error.help(format!("make one with `{ty}(...)`"));
        }
        self.poison(span)
    }
}
