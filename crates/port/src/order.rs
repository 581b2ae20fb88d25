//! Skia runs a call that it inlines, with its arguments, ahead of the rest of the statement. So the
//! functions that are called beside a side effect are made `noinline`.

use rustc_hash::{FxHashMap, FxHashSet};
use shadelane_front::tree::{ExprId, ExprKind, FunctionId, Tree};

use crate::relay::Writers;
use crate::text::{Code, Lines};
use crate::walk;

pub struct Order {
    /// The functions that store to a global, or call one that does.
    with_effects: FxHashSet<FunctionId>,
    never_inlined: FxHashSet<String>,
}

impl Order {
    pub fn new(tree: &Tree, writers: &Writers) -> Self {
        let mut callers = FxHashMap::<_, Vec<_>>::default();
        for &caller in &tree.units[0].functions {
            for &(callee, _) in &tree[caller].calls {
                callers.entry(callee).or_default().push(caller);
            }
        }
        let mut pending: Vec<_> = writers.values().flatten().copied().collect();
        let mut with_effects = FxHashSet::default();
        while let Some(function) = pending.pop() {
            with_effects.insert(function);
            pending.extend(callers.remove(&function).into_iter().flatten());
        }
        Self {
            with_effects,
            never_inlined: FxHashSet::default(),
        }
    }

    /// Whether this one expression stores anything, leaving its operands aside.
    pub fn has_effect(&self, tree: &Tree, id: ExprId) -> bool {
        matches!(tree[id].kind, ExprKind::Call(function, _) if self.with_effects.contains(&function))
            || !walk::targets(tree, id).is_empty()
    }

    /// Takes note of the code for an expression that is no part of another.
    pub fn keep(&mut self, tree: &Tree, root: ExprId, code: &Code) {
        // The outermost assignment comes after all else.
        let is_last = |id: ExprId| id == root && matches!(tree[id].kind, ExprKind::Assign(..));
        if walk::within(tree, [root]).any(|id| !is_last(id) && self.has_effect(tree, id)) {
            let callees = code.callees().filter(|name| !name.is_empty());
            self.never_inlined.extend(callees.map(str::to_owned));
        }
    }

    pub fn mark(&self, port: &mut Lines) {
        port.qualify_functions("noinline ", |name| self.never_inlined.contains(name));
    }
}
