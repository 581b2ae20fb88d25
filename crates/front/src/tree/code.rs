//! Expressions and statements.

use shadelane_ir::interface::ScalarKind;

use super::{BinaryOp, ExprId, FunctionId, List, Precision, StmtId, StructId, UnaryOp, VariableId};
use crate::builtin::Builtin;
use crate::names::Name;
use crate::source::Span;
use crate::types::Type;

/// An expression.
#[derive(Clone, Copy, Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub ty: Type,
    pub span: Span,
    /// Its scalars, if it is a constant. It then has no effects, and its operands need not run.
    pub value: Option<List<u32>>,
    /// What GLSL ES's rules or SkSL's narrow types give it. `None` if nothing in it has any.
    pub precision: Option<Precision>,
}

/// What an [`Expr`] computes. Operands run left to right.
#[derive(Clone, Copy, Debug)]
pub enum ExprKind {
    /// A number, `true` or `false`. Only in a tree with errors may it lack a value.
    Literal,
    Variable(VariableId),
    /// A member of a struct or block, by number. A bare member of a block is one too.
    Member(ExprId, u32),
    /// An array's element, a matrix's column or a vector's component. The index is an integer.
    Index(ExprId, ExprId),
    /// Of a vector or a scalar.
    Swizzle(ExprId, Swizzle),
    /// `.length()`, which is a constant unless a buffer or the array's uses decide it.
    Length(ExprId),
    Unary(UnaryOp, ExprId),
    /// The operands have the same kind of scalar, except in a shift. One may be a scalar and the
    /// other not. `Multiply` with a matrix and no scalar is the product of linear algebra.
    Binary(BinaryOp, ExprId, ExprId),
    /// `target = value`, or `target op= value`. Its result is what was stored.
    Assign(Option<BinaryOp>, ExprId, ExprId),
    /// `condition ? a : b`.
    Select(ExprId, ExprId, ExprId),
    /// `a, b`.
    Sequence(ExprId, ExprId),
    /// An implicit conversion of each scalar, to a type of the same shape.
    Convert(ExprId),
    /// A constructor or a braced initialiser. The arguments of an array or struct have exactly
    /// the types of its parts. Those of a scalar, vector or matrix are as written, with any kind
    /// of scalar, and the last may have more than is needed.
    Construct(List<ExprId>),
    /// An `in` argument has its parameter's type. An `out` or `inout` argument is a place, whose
    /// scalars may be of another kind, to be converted on the way.
    Call(FunctionId, List<ExprId>),
    /// Its arguments follow the rules of [`ExprKind::Call`].
    Builtin(Builtin, List<ExprId>),
    /// SkSL's `child.eval(arguments)`.
    Eval(VariableId, List<ExprId>),
    /// `debugPrintfEXT`, with its format in quotes.
    Print(Name, List<ExprId>),
}

/// One component of a [`Swizzle`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lane {
    Component(u8),
    Zero,
    One,
}

impl Lane {
    /// The bits of a lane that takes no component.
    pub(crate) fn constant(self, kind: ScalarKind) -> u32 {
        match (self, kind) {
            (Lane::Zero | Lane::Component(_), _) => 0,
            (Lane::One, ScalarKind::Float) => 1f32.to_bits(),
            (Lane::One, ScalarKind::Bool) => shadelane_ir::TRUE,
            (Lane::One, ScalarKind::Int | ScalarKind::Uint) => 1,
        }
    }
}

/// From one to four lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Swizzle {
    pub(crate) lanes: [Lane; 4],
    pub(crate) len: u8,
}

impl Swizzle {
    pub fn lanes(&self) -> &[Lane] {
        &self.lanes[..self.len.into()]
    }
}

/// A statement.
#[derive(Clone, Copy, Debug)]
pub struct Stmt {
    pub kind: StmtKind,
    pub span: Span,
}

/// What a [`Stmt`] does.
#[derive(Clone, Copy, Debug)]
pub enum StmtKind {
    /// A lone `;`, or a declaration that runs nothing, such as a prototype.
    Empty,
    /// Braces.
    Block(List<StmtId>),
    /// The variables of one declaration. Each gets its initialiser, or zero, every time it runs.
    Declare(List<VariableId>),
    /// A local struct's definition, with any variables that follow it.
    Struct(StructId, List<VariableId>),
    Expr(ExprId),
    If {
        condition: ExprId,
        then: StmtId,
        otherwise: Option<StmtId>,
    },
    For {
        start: Option<StmtId>,
        /// A condition that declares a variable is an assignment to it, and `declared` names it.
        condition: Option<ExprId>,
        declared: Option<VariableId>,
        step: Option<ExprId>,
        body: StmtId,
    },
    While {
        condition: ExprId,
        declared: Option<VariableId>,
        body: StmtId,
    },
    DoWhile {
        body: StmtId,
        condition: ExprId,
    },
    Switch(ExprId, List<Case>),
    Break,
    Continue,
    Discard,
    Return(Option<ExprId>),
}

/// A label of a `switch` and the statements up to the next, into which it falls.
#[derive(Clone, Copy, Debug)]
pub struct Case {
    /// A constant integer, or `None` for `default`.
    pub label: Option<ExprId>,
    pub span: Span,
    pub body: List<StmtId>,
}
