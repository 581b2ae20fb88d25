//! Finds the assignments that move scalars about within one variable, as `v = vec2(v.y, v.x)` does.
//!
//! Skia's CPU code copies such scalars one at a time, and so reads some that it has overwritten.

use rustc_hash::FxHashSet;
use shadelane_front::tree::{
    ExprId, ExprKind, FunctionId, Lane, StmtId, StmtKind, Swizzle, Tree, UnaryOp, VariableId,
};

use crate::porter::Porter;
use crate::walk;

/// Any other swizzle is an operation of its own, which Skia gets right.
fn is_a_run(swizzle: Swizzle) -> bool {
    swizzle.lanes().windows(2).all(|pair| match *pair {
        [Lane::Component(a), Lane::Component(b)] => a + 1 == b,
        _ => false,
    })
}

/// Whether some of a value's scalars may come unchanged from a variable that passes a test.
fn copies(tree: &Tree, id: ExprId, is_source: &dyn Fn(VariableId) -> bool) -> bool {
    let holds = |id: ExprId| copies(tree, id, is_source);
    match tree[id].kind {
        ExprKind::Variable(variable) => is_source(variable),
        ExprKind::Swizzle(_, swizzle) if tree.root(id).is_some() && !is_a_run(swizzle) => false,
        ExprKind::Member(inner, _)
        | ExprKind::Index(inner, _)
        | ExprKind::Swizzle(inner, _)
        | ExprKind::Sequence(_, inner)
        | ExprKind::Unary(UnaryOp::Plus, inner) => holds(inner),
        ExprKind::Select(condition, a, b) => {
            tree[condition].value.is_some() && (holds(a) || holds(b))
        }
        ExprKind::Construct(parts) | ExprKind::Call(_, parts) => {
            tree[parts].iter().copied().any(holds)
        }
        _ => false,
    }
}

/// The functions that may give back their caller's scalars in other places, once they are inlined.
pub fn shufflers(tree: &Tree) -> FxHashSet<FunctionId> {
    let shuffles = |&id: &FunctionId| {
        let is_callers = |variable: VariableId| match tree[variable].is_written {
            true => !tree[variable].qualifiers.storage.is_in_function(),
            false => tree[tree[id].parameters].contains(&variable),
        };
        let returns_copies = |id: StmtId| match tree[id].kind {
            StmtKind::Return(Some(value)) => {
                tree.variable(value).is_none() && copies(tree, value, &is_callers)
            }
            _ => false,
        };
        tree[id]
            .body
            .is_some_and(|body| walk::statements(tree, body).any(returns_copies))
    };
    tree.units[0]
        .functions
        .iter()
        .copied()
        .filter(shuffles)
        .collect()
}

impl Porter<'_> {
    /// Whether `target = value` may read a scalar of `variable` after storing to it.
    pub fn overlaps(&self, variable: VariableId, target: ExprId, value: ExprId) -> bool {
        let tree = self.tree;
        let is_global = !tree[variable].qualifiers.storage.is_in_function();
        let is_copied = |&id: &ExprId| {
            is_global && matches!(tree[id].kind, ExprKind::Call(..))
                || copies(tree, id, &|source| source == variable)
        };
        // The first scalars of a whole value are read before any is stored.
        let may_shift = matches!(tree[target].kind, ExprKind::Swizzle(..));
        match tree[value].kind {
            _ if tree.types.scalars(tree[target].ty) == 1 => false,
            ExprKind::Construct(parts) => tree[parts]
                .iter()
                .skip(usize::from(!may_shift))
                .any(is_copied),
            ExprKind::Call(function, _) => self.shufflers.contains(&function) && is_copied(&value),
            _ => (may_shift || tree.root(value).is_none()) && is_copied(&value),
        }
    }
}
