//! The questions about a tree that several of its readers ask.

use super::{ExprId, ExprKind, FunctionId, StmtId, StmtKind, Tree, VariableId};
use crate::Language;
use crate::source::Span;
use crate::types::Type;

impl Tree {
    /// The scalars of an expression, if it is constant.
    pub fn constant(&self, id: ExprId) -> Option<&[u32]> {
        self[id].value.map(|words| &self[words])
    }

    pub fn operands(&self, id: ExprId) -> Vec<ExprId> {
        use ExprKind::*;
        match self[id].kind {
            Literal | Variable(_) => Vec::new(),
            Member(a, _) | Swizzle(a, _) | Length(a) | Unary(_, a) | Convert(a) => vec![a],
            Index(a, b) | Binary(_, a, b) | Assign(_, a, b) | Sequence(a, b) => vec![a, b],
            Select(a, b, c) => vec![a, b, c],
            Construct(list) | Call(_, list) | Builtin(_, list) | Eval(_, list) | Print(_, list) => {
                self[list].to_vec()
            }
        }
    }

    /// The variable that an expression names.
    pub fn variable(&self, id: ExprId) -> Option<VariableId> {
        match self[id].kind {
            ExprKind::Variable(variable) => Some(variable),
            _ => None,
        }
    }

    /// An expression, the one of which it is a member, element or swizzle, and so on outwards.
    pub fn path(&self, id: ExprId) -> impl Iterator<Item = ExprId> {
        std::iter::successors(Some(id), |&id| match self[id].kind {
            ExprKind::Member(whole, _)
            | ExprKind::Index(whole, _)
            | ExprKind::Swizzle(whole, _) => Some(whole),
            _ => None,
        })
    }

    /// The variable that an expression is, or is part of.
    pub fn root(&self, id: ExprId) -> Option<VariableId> {
        self.variable(self.path(id).last()?)
    }

    /// Where a variable is first used, or else where it is declared.
    pub(crate) fn first_mention(&self, id: VariableId) -> Span {
        self[id]
            .first_use
            .map_or(self[id].span, |expr| self[expr].span)
    }

    /// The variables that a statement itself declares.
    pub fn declared(&self, id: StmtId) -> &[VariableId] {
        match self[id].kind {
            StmtKind::Declare(variables) | StmtKind::Struct(_, variables) => &self[variables],
            _ => &[],
        }
    }

    /// Whether a statement holds a `return`.
    pub fn may_return(&self, id: StmtId) -> bool {
        self.may_jump(id, Jump::Return)
    }

    /// Whether a statement holds a `continue` that leaves it.
    pub fn may_continue(&self, id: StmtId) -> bool {
        self.may_jump(id, Jump::Continue)
    }

    /// Whether a statement holds a `break` that leaves it.
    pub fn may_break(&self, id: StmtId) -> bool {
        self.may_jump(id, Jump::Break)
    }

    fn may_jump(&self, id: StmtId, jump: Jump) -> bool {
        let any = |ids: &[StmtId]| ids.iter().any(|&id| self.may_jump(id, jump));
        match self[id].kind {
            StmtKind::Return(_) => jump == Jump::Return,
            StmtKind::Break => jump == Jump::Break,
            StmtKind::Switch(..) if jump == Jump::Break => false,
            StmtKind::Continue => jump == Jump::Continue,
            StmtKind::Block(body) => any(&self[body]),
            StmtKind::If {
                then, otherwise, ..
            } => any(&[then]) || any(otherwise.as_slice()),
            StmtKind::Switch(_, cases) => self[cases].iter().any(|case| any(&self[case.body])),
            StmtKind::For { body, .. }
            | StmtKind::While { body, .. }
            | StmtKind::DoWhile { body, .. } => jump == Jump::Return && any(&[body]),
            _ => false,
        }
    }

    pub fn type_name(&self, ty: Type, language: Language) -> String {
        self.types.name(ty, &self.names, language)
    }

    /// A function's name and the types of its parameters, such as `f(vec2, int)`.
    pub(crate) fn signature(&self, id: FunctionId, language: Language) -> String {
        let spell = |&id: &VariableId| self.type_name(self[id].ty, language);
        let types: Vec<_> = self[self[id].parameters].iter().map(spell).collect();
        format!("{}({})", &self[self[id].name], types.join(", "))
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Jump {
    Return,
    Continue,
    Break,
}
