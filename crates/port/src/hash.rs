//! Finds hashes such as `fract(sin(x) * 43758.5)`, which magnify the last bit of their argument.

use rustc_hash::FxHashSet;
use shadelane_front::tree::{BinaryOp, ExprId, ExprKind, StmtId};

use crate::porter::Porter;
use crate::walk;

const LARGE_FACTOR: f32 = 100.0;

impl Porter<'_> {
    pub fn warn_of_hashes(&mut self, body: StmtId) {
        let tree = self.tree;
        let all = || walk::expressions(tree, body);
        if !all().any(|id| matches!(walk::builtin_name(tree, id), Some("fract" | "mod"))) {
            return;
        }
        let is_wave = |id: ExprId| {
            let name = walk::builtin_name(tree, id);
            tree[id].value.is_none() && matches!(name, Some("sin" | "cos" | "tan"))
        };
        let initializers = walk::statements(tree, body)
            .flat_map(|id| tree.declared(id))
            .filter_map(|&variable| Some((variable, tree[variable].initializer?)));
        let assignments = all().filter_map(|id| match tree[id].kind {
            ExprKind::Assign(None, target, value) => Some((tree.variable(target)?, value)),
            _ => None,
        });
        let definitions: Vec<_> = initializers.chain(assignments).collect();
        let holding = |holds: &dyn Fn(ExprId) -> bool| -> FxHashSet<_> {
            let found = definitions.iter().filter(|&&(_, value)| holds(value));
            found.map(|&(variable, _)| variable).collect()
        };
        let is_fract = |id| walk::builtin_name(tree, id) == Some("fract");
        let holders = holding(&is_wave);
        let fractions = holding(&|value| walk::within(tree, [value]).any(is_fract));
        let has_fraction = |root| {
            let mut variables = walk::within(tree, [root]).filter_map(|id| tree.variable(id));
            variables.any(|id| fractions.contains(&id))
        };
        let has_wave = |root| {
            let is_held = |id| tree.variable(id).is_some_and(|id| holders.contains(&id));
            walk::within(tree, [root]).any(|id| is_wave(id) || is_held(id))
        };
        for id in all() {
            if is_fract(id)
                && let ExprKind::Binary(BinaryOp::Multiply, a, b) = tree[tree.operands(id)[0]].kind
                && has_fraction(a)
                && has_fraction(b)
            {
                self.warn(
                    tree[id].span,
                    "a hash built on `fract` may give other noise in Skia",
                    "it depends on which products are fused with sums, and so on the device",
                );
            }
            let (ExprKind::Binary(BinaryOp::Multiply, a, b)
            | ExprKind::Assign(Some(BinaryOp::Multiply), a, b)) = tree[id].kind
            else {
                continue;
            };
            let is_large = |id| self.all_floats(id, |factor| factor.abs() >= LARGE_FACTOR);
            if is_large(a) && has_wave(b) || is_large(b) && has_wave(a) {
                self.warn(
                    tree[id].span,
                    "a hash built on `sin` or `cos` may give other noise in Skia",
                    "it depends on the last bit of its angle, and so on the device",
                );
            }
        }
    }
}
