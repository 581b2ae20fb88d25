//! Finds hashes such as `fract(sin(x) * 43758.5)`, which magnify the error of Skia's `sin`.

use rustc_hash::FxHashMap;
use shadelane_front::tree::{BinaryOp, ExprId, ExprKind, StmtId, VariableId};

use crate::porter::Porter;
use crate::walk;

/// Skia's `sin` is off by up to 2e-4. From this factor on, that can be seen.
const LARGE_FACTOR: f32 = 100.0;

impl Porter<'_> {
    /// Marks the sines and cosines of a function's hashes for the accurate helpers, and warns.
    pub fn find_hashes(&mut self, body: StmtId) {
        let tree = self.tree;
        let all = || walk::expressions(tree, body);
        if !all().any(|id| matches!(walk::builtin_name(tree, id), Some("fract" | "mod"))) {
            return;
        }
        let is_wave = |&id: &ExprId| {
            tree[id].value.is_none() && matches!(walk::builtin_name(tree, id), Some("sin" | "cos"))
        };
        let initializers = walk::statements(tree, body)
            .flat_map(|id| walk::declared(tree, id))
            .filter_map(|&variable| Some((variable, tree[variable].initializer?)));
        let assignments = all().filter_map(|id| match tree[id].kind {
            ExprKind::Assign(None, target, value) => Some((walk::variable(tree, target)?, value)),
            _ => None,
        });
        let mut held = FxHashMap::<VariableId, Vec<ExprId>>::default();
        for (variable, value) in initializers.chain(assignments) {
            if is_wave(&value) {
                held.entry(variable).or_default().push(value);
            }
        }
        for id in all() {
            let (ExprKind::Binary(BinaryOp::Multiply, a, b)
            | ExprKind::Assign(Some(BinaryOp::Multiply), a, b)) = tree[id].kind
            else {
                continue;
            };
            let is_large = |id| self.all_floats(id, |factor| factor.abs() >= LARGE_FACTOR);
            let scaled = match (is_large(a), is_large(b)) {
                (true, false) => b,
                (false, true) => a,
                _ => continue,
            };
            let mut waves: Vec<_> = walk::within(tree, [scaled]).filter(is_wave).collect();
            let variables = walk::within(tree, [scaled]).filter_map(|id| walk::variable(tree, id));
            waves.extend(variables.filter_map(|id| held.remove(&id)).flatten());
            if !waves.is_empty() {
                self.body.hash_waves.extend(waves);
                self.warn(
                    tree[id].span,
                    "a hash built on `sin` or `cos` may give other noise in Skia",
                    "the port brings an accurate sine, but the last bit of the angle matters too; \
                     a hash of `fract` and `dot` alone travels better",
                );
            }
        }
    }
}
