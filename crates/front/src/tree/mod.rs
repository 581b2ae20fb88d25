//! The typed tree: a checked program, as it was written.
//!
//! Names are resolved, every conversion is a node, and a constant expression carries its value
//! beside its operands. Nothing else is rewritten. All the units of a program share one [`Tree`],
//! so that linking only has to say which ids mean the same thing.

mod code;
mod declaration;
mod query;

use std::marker::PhantomData;
use std::ops::Index;

use shadelane_ir::Table;

pub use crate::ids::{ArrayId, ExprId, FunctionId, StmtId, StructId, VariableId};
pub use crate::operators::{BinaryOp, UnaryOp};
pub use crate::qualifiers::{Flags, Layout, MatrixOrder, Packing, Precision, Qualifiers, Storage};
pub use code::{Case, Expr, ExprKind, Lane, Stmt, StmtKind, Swizzle};
pub use declaration::{BuiltinVariable, Function, Item, Unit, Variable};

use crate::names::Names;
use crate::types::Types;

/// A run of items in a [`Pool`].
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct List<T> {
    start: u32,
    len: u32,
    item: PhantomData<T>,
}

impl<T> Clone for List<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for List<T> {}

impl<T> List<T> {
    pub const EMPTY: Self = Self::new(0, 0);

    const fn new(start: u32, len: u32) -> Self {
        let item = PhantomData;
        Self { start, len, item }
    }

    pub fn len(self) -> usize {
        self.len as usize
    }

    pub fn is_empty(self) -> bool {
        self.len == 0
    }

    /// The `len` items from `offset` on.
    pub fn part(self, offset: u32, len: u32) -> Self {
        debug_assert!(offset + len <= self.len);
        Self::new(self.start + offset, len)
    }
}

/// Many short lists in one allocation.
#[derive(Clone, Debug)]
pub struct Pool<T>(Vec<T>);

impl<T> Default for Pool<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Pool<T> {
    pub fn add(&mut self, items: impl IntoIterator<Item = T>) -> List<T> {
        let start = self.0.len();
        self.0.extend(items);
        List::new(start as u32, (self.0.len() - start) as u32)
    }
}

impl<T> Index<List<T>> for Pool<T> {
    type Output = [T];

    fn index(&self, list: List<T>) -> &[T] {
        &self.0[list.start as usize..][..list.len()]
    }
}

/// The checked units of a program. Every id and list indexes it directly: `tree[id]`.
#[derive(Clone, Debug, Default)]
pub struct Tree {
    pub units: Vec<Unit>,
    pub names: Names,
    pub types: Types,
    pub variables: Table<VariableId, Variable>,
    pub functions: Table<FunctionId, Function>,
    pub exprs: Table<ExprId, Expr>,
    pub stmts: Table<StmtId, Stmt>,
    pub expr_lists: Pool<ExprId>,
    pub stmt_lists: Pool<StmtId>,
    pub variable_lists: Pool<VariableId>,
    pub cases: Pool<Case>,
    /// The bits of constants, a word for each scalar. A bool is 0 or [`shadelane_ir::TRUE`].
    pub words: Pool<u32>,
}

macro_rules! index_tree {
    ($($field:ident[$index:ty] -> $output:ty,)*) => {$(
        impl Index<$index> for Tree {
            type Output = $output;

            #[inline]
            fn index(&self, index: $index) -> &$output {
                &self.$field[index]
            }
        }
    )*};
}

index_tree! {
    names[crate::names::Name] -> str,
    types[ArrayId] -> crate::types::Array,
    types[StructId] -> crate::types::Struct,
    variables[VariableId] -> Variable,
    functions[FunctionId] -> Function,
    exprs[ExprId] -> Expr,
    stmts[StmtId] -> Stmt,
    expr_lists[List<ExprId>] -> [ExprId],
    stmt_lists[List<StmtId>] -> [StmtId],
    variable_lists[List<VariableId>] -> [VariableId],
    cases[List<Case>] -> [Case],
    words[List<u32>] -> [u32],
}
