//! Removes what nothing needs: instructions, whole constructs, and their results and parameters.

use shadelane_ir::{Exit, Function, Label, Loop, Node, Region, Table, Value};

use crate::liveness::{Liveness, Markers};

/// Removes dead code. The function's own parameters and results stay.
pub fn remove_dead_code(function: &mut Function) {
    sweep(Liveness::new(function, Markers::Count), function);
}

/// The same, for a target with no time limit to report: any loop that can end is taken to.
pub fn remove_dead_code_and_loops(function: &mut Function) {
    let can_end = |_: &Function, node: &Loop| {
        let mut is_left = false;
        (node.body).walk_exits(&mut |exit| {
            is_left |= matches!(exit, Exit::Break(to, _) if *to == node.label)
        });
        is_left
    };
    sweep(
        Liveness::with_loops(function, Markers::Count, can_end),
        function,
    );
}

fn sweep(live: Liveness, function: &mut Function) {
    let mut sweeper = Sweeper {
        live,
        next_construct: 0,
        targets: Table::filled(Vec::new(), function.label_count as usize),
    };
    sweeper.region(&mut function.body, &[]);
}

struct Sweeper {
    live: Liveness,
    next_construct: usize,
    /// The results that each label had.
    targets: Table<Label, Vec<Value>>,
}

impl Sweeper {
    /// Drops each of `values` that flows into a dead one of `receivers`.
    fn keep_needed(&self, values: &mut Vec<Value>, receivers: &[Value]) {
        let mut receivers = receivers.iter();
        values.retain(|_| receivers.next().is_none_or(|&to| self.live.values[to]));
    }

    fn keep_live(&self, values: &mut Vec<Value>) {
        values.retain(|&value| self.live.values[value]);
    }

    fn region(&mut self, region: &mut Region, yield_to: &[Value]) {
        region.nodes.retain_mut(|node| match node {
            Node::Inst(value) => self.live.values[*value],
            _ => self.construct(node),
        });
        match &mut region.exit {
            Exit::Yield(args) => self.keep_needed(args, yield_to),
            Exit::Break(label, args) => self.keep_needed(args, &self.targets[*label]),
            Exit::Unreachable => {}
        }
    }

    /// Says whether the construct stays.
    fn construct(&mut self, node: &mut Node) -> bool {
        let is_needed = self.live.constructs[self.next_construct];
        self.next_construct += 1;
        match node {
            Node::Inst(_) | Node::Call(_) => {}
            Node::If(node) => {
                self.region(&mut node.then, &node.results);
                self.region(&mut node.otherwise, &node.results);
                self.keep_live(&mut node.results);
            }
            Node::Block(node) => {
                self.targets[node.label].clone_from(&node.results);
                self.region(&mut node.body, &node.results);
                self.keep_live(&mut node.results);
            }
            Node::Loop(node) => {
                self.targets[node.label].clone_from(&node.results);
                self.region(&mut node.body, &node.params);
                self.keep_needed(&mut node.initial, &node.params);
                self.keep_live(&mut node.params);
                self.keep_live(&mut node.results);
            }
        }
        is_needed
    }
}
