//! The syntax tree of one unit. It knows no scopes, so a struct's name is a name like any other.

use shadelane_ir::Table;

use crate::names::Name;
use crate::source::Span;
use crate::tree::{BinaryOp, List, Pool, Precision, UnaryOp};
use crate::types::{Scalar, Type};
use crate::words::Modifier;

/// An expression of an [`Ast`].
pub type ExprId = usize;

#[derive(Debug, Default)]
pub struct Ast {
    pub declarations: Vec<Declaration>,
    pub exprs: Table<ExprId, Expr>,
    pub lists: Pool<ExprId>,
    /// The names in text that was skipped after a syntax error, which may have declared them.
    pub skipped_names: Vec<Name>,
}

#[derive(Clone, Copy, Debug)]
pub struct Identifier {
    pub name: Name,
    pub span: Span,
}

#[derive(Clone, Copy, Debug)]
pub struct Expr {
    pub kind: ExprKind,
    /// With any parentheses around it.
    pub span: Span,
    /// The longest way from it down to a leaf.
    pub height: u32,
}

#[derive(Clone, Copy, Debug)]
pub enum ExprKind {
    /// A number that has been reported as wrong.
    Error,
    /// A scalar and its words. Only one of 64 bits has a second.
    Literal(Scalar, [u32; 2]),
    /// Text in quotes, which the name still has.
    Quoted(Name),
    Name(Name),
    /// A built-in type, as in a constructor.
    Type(Type),
    Member(ExprId, Identifier),
    /// With no index, it can only be part of a type.
    Index(ExprId, Option<ExprId>),
    Call(ExprId, List<ExprId>),
    Unary(UnaryOp, ExprId),
    Binary(BinaryOp, ExprId, ExprId),
    Assign(Option<BinaryOp>, ExprId, ExprId),
    Select(ExprId, ExprId, ExprId),
    Sequence(ExprId, ExprId),
    /// An initialiser such as `{1, 2}`.
    Braces(List<ExprId>),
}

#[derive(Debug)]
pub struct Qualifier {
    pub modifier: Modifier,
    pub name: Name,
    pub span: Span,
    /// What is in the parentheses of [`Modifier::Layout`].
    pub layout: Vec<(Identifier, Option<ExprId>)>,
}

/// One pair of brackets in a declaration.
#[derive(Clone, Copy, Debug)]
pub struct Dimension {
    pub length: Option<ExprId>,
    pub span: Span,
}

#[derive(Debug)]
pub struct TypeName {
    pub base: BaseType,
    pub dimensions: Vec<Dimension>,
    /// Of the base.
    pub span: Span,
}

#[derive(Debug)]
pub enum BaseType {
    Builtin(Type),
    Named(Name),
    Struct(Identifier, Vec<Variables>),
}

#[derive(Debug)]
pub struct Declarator {
    pub identifier: Identifier,
    pub dimensions: Vec<Dimension>,
    pub initializer: Option<ExprId>,
}

/// Any number of variables or members, or one parameter.
#[derive(Debug)]
pub struct Variables {
    pub qualifiers: Vec<Qualifier>,
    pub ty: TypeName,
    pub declarators: Vec<Declarator>,
    pub span: Span,
}

#[derive(Debug)]
pub struct Function {
    pub qualifiers: Vec<Qualifier>,
    pub result: TypeName,
    pub identifier: Identifier,
    /// Each has one declarator, which may have no name.
    pub parameters: Vec<Variables>,
    pub header: Span,
    pub body: Option<(Vec<Stmt>, Span)>,
}

/// An interface block.
#[derive(Debug)]
pub struct Block {
    pub qualifiers: Vec<Qualifier>,
    pub identifier: Identifier,
    pub members: Vec<Variables>,
    pub instance: Option<Declarator>,
}

#[derive(Debug)]
pub enum Declaration {
    Variables(Variables),
    Function(Box<Function>),
    Block(Box<Block>),
    /// `precision mediump float;`
    Precision(Precision, TypeName),
    /// `layout(std140) uniform;`
    Defaults(Vec<Qualifier>, Span),
    /// `invariant a, b;`
    Requalify(Vec<Qualifier>, Vec<Identifier>),
}

#[derive(Debug)]
pub struct Stmt {
    pub kind: StmtKind,
    pub span: Span,
}

#[derive(Debug)]
pub enum StmtKind {
    /// What was skipped after a syntax error.
    Error,
    Empty,
    Block(Vec<Stmt>),
    Declaration(Box<Declaration>),
    Expr(ExprId),
    If(ExprId, Box<Stmt>, Option<Box<Stmt>>),
    For(Box<For>),
    While(Condition, Box<Stmt>),
    DoWhile(Box<Stmt>, ExprId),
    Switch(ExprId, Vec<Case>),
    Break,
    Continue,
    Discard,
    Return(Option<ExprId>),
}

#[derive(Debug)]
pub struct For {
    pub start: Stmt,
    pub condition: Option<Condition>,
    pub step: Option<ExprId>,
    pub header: Span,
    pub body: Stmt,
}

#[derive(Debug)]
pub enum Condition {
    Expr(ExprId),
    /// One variable with its initialiser.
    Declaration(Box<Variables>),
}

#[derive(Debug)]
pub struct Case {
    pub label: Option<ExprId>,
    pub span: Span,
    pub body: Vec<Stmt>,
}
