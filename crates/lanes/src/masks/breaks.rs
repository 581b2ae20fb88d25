//! Blocks, loops and the breaks out of them: real branches, or lanes that wait for the rest.

use std::ops::Range;

use shadelane_ir::{Block, Exit, Label, Loop, Op, Region, Type, Value};
use shadelane_opt::region_cost;

use super::{ACTIVE, LIVE, Masker, Open};

/// A block or loop of the kernel that is being written.
#[derive(Clone)]
pub(super) struct BreakTarget<'a> {
    label: Label,
    written_as: Label,
    results: &'a [Value],
    /// Its part of the state. If it is divergent that is the parked lanes, then their results.
    parked: Range<usize>,
    /// The lanes that come out of it, if those are all that went in.
    entered: Option<Value>,
}

impl<'a> Masker<'a, '_> {
    /// Breaks out of `label`. `merging` has the active lanes, and none that are parked there.
    pub(super) fn leave(&mut self, label: Label, args: Vec<Value>, merging: Value) {
        let mut parks = false;
        let target = self.open.iter().rev().find_map(|open| {
            parks |= match open {
                Open::BreakTarget(target) if target.label == label => return Some(target.clone()),
                Open::BreakTarget(inner) => !inner.parked.is_empty(),
                Open::DivergentIf => true,
            };
            None
        });
        let target = target.expect("a break has a target");
        if parks {
            let results = self.results_with(&target, Some(args), merging);
            let parked = &mut self.state[target.parked.clone()];
            parked[1..].copy_from_slice(&results);
            let lanes = self
                .out
                .or(self.state[target.parked.start], self.state[ACTIVE]);
            self.state[target.parked.start] = lanes;
        } else {
            let carried = self.carried_out(&target, Some(args));
            self.out.break_to(target.written_as, &carried);
        }
        self.state[ACTIVE] = self.out.bool(false);
    }

    /// A target's results, if the lanes of `mask` arrive with `args`.
    fn results_with(
        &mut self,
        target: &BreakTarget,
        args: Option<Vec<Value>>,
        mask: Value,
    ) -> Vec<Value> {
        let parked = self.state[target.parked.clone()].to_vec();
        let parked = parked
            .split_first()
            .filter(|(lanes, _)| self.out.known(**lanes) != Some(0));
        match (args, parked) {
            (Some(args), Some((_, results))) => self.merge(mask, &args, results),
            (Some(args), None) => args,
            (None, Some((_, results))) => results.to_vec(),
            (None, None) => self.blanks(target.results),
        }
    }

    /// What a real branch to the end of `target` carries. With no `args`, no lane is active.
    fn carried_out(&mut self, target: &BreakTarget, args: Option<Vec<Value>>) -> Vec<Value> {
        let active = if args.is_some() {
            self.state[ACTIVE]
        } else {
            self.out.bool(false)
        };
        let mut carried = self.state[..target.parked.start].to_vec();
        carried[ACTIVE] = match (target.entered, self.state[target.parked.clone()].first()) {
            (Some(entered), _) => entered,
            (None, Some(&parked)) => self.out.or(parked, active),
            (None, None) => active,
        };
        carried.extend(self.results_with(target, args, active));
        carried
    }

    pub(super) fn leave_loop_if_idle(&mut self) {
        let Some(Open::BreakTarget(target)) = self.open.last() else {
            unreachable!("a loop's body is directly inside it");
        };
        let target = target.clone();
        let is_idle = self.out.none(self.state[ACTIVE]);
        let carried = self.carried_out(&target, None);
        self.out.break_if(is_idle, target.written_as, &carried);
    }

    /// Adds a construct's part to the state. Also gives the outer parts that its body changes.
    fn enter(
        &mut self,
        label: Label,
        body: &Region,
        results: &'a [Value],
    ) -> (BreakTarget<'a>, Vec<usize>) {
        let mut escapes: Vec<usize> = Vec::new();
        body.walk_exits(&mut |exit| {
            let outer = self.open.iter().find_map(|open| match (open, exit) {
                (Open::BreakTarget(outer), Exit::Break(to, _)) if outer.label == *to => Some(outer),
                _ => None,
            });
            if let Some(outer) = outer.filter(|outer| !escapes.contains(&outer.parked.start)) {
                escapes.extend(outer.parked.clone());
            }
        });
        let start = self.state.len();
        if self.uniformity.is_divergent(label) {
            let (nobody, blanks) = (self.out.bool(false), self.blanks(results));
            self.state.push(nobody);
            self.state.extend(blanks);
        }
        let target = BreakTarget {
            label,
            written_as: Label(0),
            results,
            parked: start..self.state.len(),
            entered: escapes.is_empty().then_some(self.state[ACTIVE]),
        };
        (target, escapes)
    }

    pub(super) fn block(&mut self, node: &'a Block) -> Vec<Value> {
        let (mut target, _) = self.enter(node.label, &node.body, &node.results);
        target.written_as = self.out.begin_block();
        self.open.push(Open::BreakTarget(target.clone()));
        let yielded = self.region(&node.body, &node.results, false);
        self.open.pop();
        let carried = self.carried_out(&target, yielded);
        self.state.truncate(target.parked.start);
        let carried = self.out.end_block(&carried);
        self.unpack(carried)
    }

    pub(super) fn repeat(&mut self, node: &'a Loop) -> Vec<Value> {
        let (mut target, mut changing) = self.enter(node.label, &node.body, &node.results);
        changing.extend(target.parked.clone());
        if self.discards {
            changing.push(LIVE);
        }
        if !changing.is_empty() {
            changing.push(ACTIVE);
        }
        let carried = |this: &Self, params: Vec<Value>| {
            let state = changing.iter().map(|&place| this.state[place]);
            state.chain(params).collect::<Vec<_>>()
        };
        let table = self.table_of(node);
        let mut initial = carried(self, self.map(&node.initial));
        initial.extend(table.map(|_| self.out.word(0)));
        let (label, params) = self.out.begin_loop(&initial);
        for (&place, &param) in changing.iter().zip(&params) {
            self.state[place] = param;
        }
        self.bind(&node.params, &params[changing.len()..]);
        let next_row = table.map(|table| self.begin_iteration(table, params[params.len() - 1]));
        target.written_as = label;
        self.open.push(Open::BreakTarget(target.clone()));
        let cost = region_cost(self.function, &node.body);
        self.out.op_with(Op::Poll, cost + 4, &[]);
        let next = self.region(&node.body, &node.params, true);
        self.open.pop();
        let next = next.unwrap_or_else(|| self.blanks(&node.params));
        let mut next = carried(self, next);
        next.extend(next_row);
        self.state.truncate(target.parked.start);
        let mut types: Vec<Type> = self.out.types(&self.state);
        types.extend(
            node.results
                .iter()
                .map(|&result| self.function.insts[result].ty),
        );
        let carried = self.out.end_loop(&next, &types);
        self.unpack(carried)
    }
}
