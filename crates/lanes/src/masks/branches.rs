//! An `if`: a real branch, or both arms and a select.

use shadelane_ir::{Exit, If, Op, Region, SELDOM, Value};

use super::{ACTIVE, Masker, Open};

impl<'a> Masker<'a, '_> {
    pub(super) fn uniform_if(&mut self, node: &'a If) -> Vec<Value> {
        let before = self.state.clone();
        let (test, was_rare) = (&self.function.insts[node.condition], self.out.is_rare);
        if (test.op, test.imm) == (Op::AnyNearby, SELDOM) {
            self.out.begin_rare_if(self.values[node.condition]);
            self.out.is_rare = true;
        } else {
            self.out.begin_if(self.values[node.condition]);
        }
        let yielded = self.region(&node.then, &node.results, false);
        self.out.is_rare = was_rare;
        let carried = self.pack(yielded, &node.results);
        self.out.begin_else(&carried);
        self.state = before;
        let yielded = self.region(&node.otherwise, &node.results, false);
        let carried = self.pack(yielded, &node.results);
        let carried = self.out.end_if(&carried);
        self.unpack(carried)
    }

    pub(super) fn divergent_if(&mut self, node: &'a If) -> Vec<Value> {
        let entered = self.state[ACTIVE];
        let condition = self.values[node.condition];
        let mut arms = [
            (&node.then, condition),
            (&node.otherwise, self.out.not(condition)),
        ];
        // The later arm merges inside its own branch, so let that be the one that may be skipped.
        if node.otherwise.nodes.is_empty() && node.then.exit.yields() {
            arms.reverse();
        }
        self.open.push(Open::DivergentIf);
        let mut merged = None;
        let mut remaining = self.out.bool(false);
        let mut keeps_all = true;
        for (index, (arm, condition)) in arms.into_iter().enumerate() {
            let mask = self.out.and(entered, condition);
            self.state[ACTIVE] = mask;
            match &arm.exit {
                // Lanes that stay will overwrite what they merge here, so the test need not wait.
                Exit::Break(label, args) if arm.nodes.is_empty() => {
                    let merging = if index == 0 { entered } else { mask };
                    self.leave(*label, self.map(args), merging);
                }
                _ => merged = self.arm(arm, condition, merged, &node.results),
            }
            keeps_all &= self.state[ACTIVE] == mask;
            remaining = self.out.or(remaining, self.state[ACTIVE]);
        }
        self.open.pop();
        self.state[ACTIVE] = if keeps_all { entered } else { remaining };
        merged.unwrap_or_else(|| self.blanks(&node.results))
    }

    /// Writes one arm of a divergent `if`, and merges what it yields with the other's.
    fn arm(
        &mut self,
        arm: &'a Region,
        condition: Value,
        other: Option<Vec<Value>>,
        like: &[Value],
    ) -> Option<Vec<Value>> {
        let skipped = self.is_worth_skipping(&arm.nodes).then(|| {
            let any = self.out.op(Op::Any, &[self.state[ACTIVE]]);
            self.out.begin_if(any);
            self.pack(other.clone(), like)
        });
        let merged = match (self.region(arm, like, false), other) {
            (Some(mine), Some(other)) => Some(self.merge(condition, &mine, &other)),
            (mine, other) => mine.or(other),
        };
        let Some(mut skipped) = skipped else {
            return merged;
        };
        if self.out.known(self.state[ACTIVE]) == Some(0) {
            skipped[ACTIVE] = self.state[ACTIVE];
        }
        let carried = self.pack(merged, like);
        self.out.begin_else(&carried);
        let carried = self.out.end_if(&skipped);
        Some(self.unpack(carried))
    }

    pub(super) fn merge(&mut self, mask: Value, new: &[Value], old: &[Value]) -> Vec<Value> {
        let merge = |(&new, &old): (&Value, &Value)| match self.out.operands_of(old, Op::Select) {
            Some([wider, same, ..]) if same == new && self.is_within(mask, wider, 4) => old,
            _ => self.out.select(mask, new, old),
        };
        new.iter().zip(old).map(merge).collect()
    }

    /// Whether `mask` is plainly a subset of `wider`.
    fn is_within(&self, mask: Value, wider: Value, depth: u32) -> bool {
        let parts = self.out.operands_of(mask, Op::BAnd).filter(|_| depth > 0);
        let is_within = |&part: &Value| self.is_within(part, wider, depth - 1);
        mask == wider || parts.is_some_and(|parts| parts[..2].iter().any(is_within))
    }
}
