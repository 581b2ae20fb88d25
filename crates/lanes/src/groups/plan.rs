//! Decides which constructs a work group runs together, and where each value waits at a barrier.

use shadelane_ir::{Exit, Function, Label, Memory, MemoryId, Node, Op, Region, Table, Value};
use shadelane_opt::{Inflows, MAX_FIXPOINT_ROUNDS};

/// The most ops that are cheaper to repeat than a value is to save and load.
const MAX_RECOMPUTED: u32 = 12;

/// How a value gets to the code that reads it.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Placement {
    /// It is computed once for the whole group.
    Group,
    /// It is a short function of the lane and vector, computed wherever it is read.
    Recomputed,
    /// It is read only in the stretch that defines it.
    Stretch,
    /// It has this row of the saved memory.
    Saved(u32),
}

pub(super) struct Plan {
    pub placements: Table<Value, Placement>,
    pub row_count: u32,
    shared_labels: Table<Label, bool>,
}

struct Planner<'a> {
    function: &'a Function,
    memories: &'a Table<MemoryId, Memory>,
    inflows: Inflows,
    plan: Plan,
    /// The ops that recomputing each value takes.
    effort: Table<Value, u32>,
    /// The stretch that defines each value.
    stretches: Table<Value, u32>,
    stretch: u32,
}

impl Plan {
    pub(super) fn new(function: &Function, memories: &Table<MemoryId, Memory>) -> Self {
        let len = function.insts.len();
        let placements = function.insts.iter().map(|inst| match inst.op {
            Op::Const => Placement::Group,
            _ => Placement::Stretch,
        });
        let mut planner = Planner {
            function,
            memories,
            inflows: Inflows::new(function),
            plan: Plan {
                placements: placements.collect(),
                row_count: 0,
                shared_labels: Table::filled(false, function.label_count as usize),
            },
            effort: Table::filled(0, len),
            stretches: Table::filled(0, len),
            stretch: 1,
        };
        planner.find_shared(&function.body);
        for round in 1.. {
            let before = planner.plan.row_count;
            planner.classify(&function.body, round >= MAX_FIXPOINT_ROUNDS);
            if planner.plan.row_count == before {
                break;
            }
        }
        planner.save_crossings(&function.body);
        planner.plan
    }

    /// Whether a node is or holds a barrier, or leaves a construct that does.
    pub(super) fn is_shared(&self, function: &Function, node: &Node) -> bool {
        if let Node::Inst(value) = node {
            return function.insts[*value].op == Op::Barrier;
        }
        node.regions().any(|region| {
            matches!(region.exit, Exit::Break(label, _) if self.shared_labels[label])
                || region
                    .nodes
                    .iter()
                    .any(|inner| self.is_shared(function, inner))
        })
    }
}

impl Planner<'_> {
    fn is_shared(&self, node: &Node) -> bool {
        self.plan.is_shared(self.function, node)
    }

    /// Marks shared labels from the outside in, and hopes that the group shares all their values.
    fn find_shared(&mut self, region: &Region) {
        for node in region.nodes.iter().filter(|n| !matches!(n, Node::Inst(_))) {
            if !self.is_shared(node) {
                continue;
            }
            let mut joins = node.results().to_vec();
            match node {
                Node::Block(node) => self.plan.shared_labels[node.label] = true,
                Node::Loop(node) => {
                    self.plan.shared_labels[node.label] = true;
                    joins.extend(&node.params);
                }
                _ => {}
            }
            joins
                .iter()
                .for_each(|&join| self.plan.placements[join] = Placement::Group);
            node.regions().for_each(|inner| self.find_shared(inner));
        }
    }

    /// One round. Only what a loop carries back to its top needs another.
    fn classify(&mut self, region: &Region, gives_up: bool) {
        for node in &region.nodes {
            if let Node::Inst(value) = *node {
                self.plan.placements[value] = self.placement(value);
            } else if self.is_shared(node) {
                let (initial, params) = match node {
                    Node::Loop(node) => (&node.initial[..], &node.params[..]),
                    _ => Default::default(),
                };
                for (&first, &param) in initial.iter().zip(params) {
                    self.demote(param, gives_up || !self.is_group(first));
                }
                (node.regions()).for_each(|inner| self.classify(inner, gives_up));
                for &join in params.iter().chain(node.results()) {
                    let differs = self.inflows.of(join).any(|value| !self.is_group(value));
                    self.demote(join, differs);
                }
            }
        }
    }

    fn placement(&mut self, value: Value) -> Placement {
        let inst = &self.function.insts[value];
        let is_fixed = match inst.op {
            Op::Poll => true,
            Op::LoadOne => self.memories[inst.memory()].is_read_only(),
            op => op.is_pure(),
        };
        let placements = || inst.args().iter().map(|&arg| self.plan.placements[arg]);
        if !is_fixed
            || placements()
                .any(|placement| !matches!(placement, Placement::Group | Placement::Recomputed))
        {
            return Placement::Stretch;
        }
        let is_index = matches!(inst.op, Op::LaneIndex | Op::VectorIndex);
        if !is_index && placements().all(|placement| placement == Placement::Group) {
            return Placement::Group;
        }
        self.effort[value] = 1 + inst.args().iter().map(|&arg| self.effort[arg]).sum::<u32>();
        match self.effort[value] {
            ..=MAX_RECOMPUTED => Placement::Recomputed,
            _ => Placement::Stretch,
        }
    }

    fn is_group(&self, value: Value) -> bool {
        self.plan.placements[value] == Placement::Group
    }

    /// Saves a join that turns out to differ within the group.
    fn demote(&mut self, join: Value, differs: bool) {
        if differs && self.is_group(join) {
            self.save(join);
        }
    }

    fn save(&mut self, value: Value) {
        self.plan.placements[value] = Placement::Saved(self.plan.row_count);
        self.plan.row_count += 1;
    }

    fn read(&mut self, values: &[Value]) {
        for &value in values {
            let defined_in = self.stretches[value];
            if self.plan.placements[value] == Placement::Stretch
                && ![0, self.stretch].contains(&defined_in)
            {
                self.save(value);
            }
        }
    }

    fn save_crossings(&mut self, region: &Region) {
        let insts = &self.function.insts;
        for node in &region.nodes {
            self.read(node.args(insts));
            if self.is_shared(node) {
                // The operand of a negated test is read here too.
                if let Node::If(node) = node
                    && insts[node.condition].op == Op::BNot
                {
                    self.read(insts[node.condition].args());
                }
                for inner in node.regions() {
                    self.stretch += 1;
                    self.save_crossings(inner);
                }
                self.stretch += 1;
                continue;
            }
            for inner in node.regions() {
                inner.walk(&mut |nested| self.read(nested.args(insts)));
                inner.walk_exits(&mut |exit| self.read(exit.args()));
            }
            node.results()
                .iter()
                .for_each(|&v| self.stretches[v] = self.stretch);
        }
        self.read(region.exit.args());
    }
}
