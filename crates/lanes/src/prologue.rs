//! Finds the uniform work that the emitter cannot hoist, but that one job need do only once.
//!
//! There are two kinds: whole branches and loops that read nothing but uniforms, such as those that
//! place a camera; and what a loop works out from its counters, such as where each particle
//! is, which goes into a table with a row for each iteration.

use shadelane_ir::{Exit, Label, Loop, Memory, MemoryId, Module, Node, Op, Region, Space};
use shadelane_ir::{Table, Type, Value};
use shadelane_opt::{exit_tests, op_cost, trip_count};

/// The most iterations of a loop that is run in advance, when it might not have been run at all.
const MAX_TRIPS: u32 = 1024;
/// The most words in all the tables, so that they stay in the nearest cache.
const MAX_WORDS: u32 = 6144;
/// A value whose longest chain of ops costs less is as quickly computed as loaded.
const MIN_CHAIN_COST: u32 = 3;
/// What a table must save on each iteration.
const MIN_SAVING: u32 = 12;

#[derive(Default)]
pub(crate) struct Prologue<'a> {
    /// What runs before the first step, in order.
    pub nodes: Vec<&'a Node>,
    pub tables: Vec<IterationTable<'a>>,
    /// Empty if there is no prologue.
    origins: Table<Value, Origin>,
}

/// Where a step gets a value.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Origin {
    Step,
    Prologue,
    /// A column of the table with this index.
    Table(usize, u32),
}

pub(crate) struct IterationTable<'a> {
    pub node: &'a Loop,
    pub memory: MemoryId,
    pub rows: u32,
    /// Whether the loop may make more iterations than there are rows.
    pub is_partial: bool,
    /// The steps that end the loop, each with the outcome that does.
    pub tests: Vec<(Value, bool)>,
    /// The places of the loop's parameters that change in the same way for every invocation.
    pub counters: Vec<usize>,
    /// What follows from those, in order, and the part of it that is stored.
    pub steps: Vec<Value>,
    pub columns: Vec<Value>,
}

impl<'a> Prologue<'a> {
    /// Adds a memory for each table.
    pub(crate) fn find(kernel: &'a Module, memories: &mut Table<MemoryId, Memory>) -> Self {
        let function = kernel.entry();
        let origins = function.insts.iter().map(|inst| match inst.op {
            Op::Const => Origin::Prologue,
            _ => Origin::Step,
        });
        let mut search = Search {
            kernel,
            memories,
            chain_costs: Table::filled(None, function.insts.len()),
            words_left: MAX_WORDS,
            is_certain: true,
            found: Self {
                origins: origins.collect(),
                ..Self::default()
            },
        };
        search.region(&function.body);
        let is_plain = |node: &&Node| matches!(node, Node::Inst(_));
        match search.found.tables.is_empty() && search.found.nodes.iter().all(is_plain) {
            true => Self::default(),
            false => search.found,
        }
    }

    pub(crate) fn origin(&self, value: Value) -> Origin {
        self.origins.get(value.index()).map_or(Origin::Step, |&o| o)
    }

    /// Whether a node has run by the time a step starts.
    pub(crate) fn has(&self, node: &Node) -> bool {
        let first = node.results().first();
        first.is_some_and(|&value| self.origin(value) == Origin::Prologue)
    }
}

struct Search<'a, 'm> {
    kernel: &'a Module,
    memories: &'m mut Table<MemoryId, Memory>,
    /// For each value that follows from the counters of the loop at hand.
    chain_costs: Table<Value, Option<u32>>,
    words_left: u32,
    /// Whether every invocation gets this far.
    is_certain: bool,
    found: Prologue<'a>,
}

impl<'a> Search<'a, '_> {
    fn are_early(&self, values: &[Value]) -> bool {
        (values.iter()).all(|&value| self.found.origins[value] == Origin::Prologue)
    }

    fn mark(&mut self, values: &[Value], origin: Origin) {
        (values.iter()).for_each(|&value| self.found.origins[value] = origin);
    }

    fn is_movable(&self, value: Value) -> bool {
        self.kernel.entry().insts[value].is_movable(self.memories)
    }

    fn trips(&self, node: &Loop, limit: u32) -> Option<u32> {
        let function = self.kernel.entry();
        let known = node.initial.iter().map(|&value| function.constant(value));
        trip_count(function, node, known.collect(), limit)
    }

    fn region(&mut self, region: &'a Region) {
        for node in &region.nodes {
            if !node.results().is_empty() && self.is_invariant(node, &mut Vec::new(), MAX_TRIPS) {
                self.found.nodes.push(node);
                continue;
            }
            self.mark(node.results(), Origin::Step);
            if let Node::Loop(node) = node {
                self.mark(&node.params, Origin::Step);
            }
            self.is_certain &= match *node {
                Node::Inst(value) => self.kernel.entry().insts[value].op != Op::Discard,
                _ => matches!(node, Node::Block(_)),
            };
            node.regions().for_each(|inner| self.region(inner));
            if let Node::Loop(node) = node {
                self.tabulate(node);
            }
        }
    }

    /// Marks the node's values as it goes. `labels` are those that it may break to, and `trips`
    /// is how often a loop may repeat.
    fn is_invariant(&mut self, node: &Node, labels: &mut Vec<Label>, mut trips: u32) -> bool {
        if !self.are_early(node.args(&self.kernel.entry().insts)) {
            return false;
        }
        let outer_labels = labels.len();
        match node {
            Node::Inst(value) if !self.is_movable(*value) => return false,
            Node::Call(_) => return false,
            Node::Block(node) => labels.push(node.label),
            Node::Loop(node) => {
                labels.push(node.label);
                self.mark(&node.params, Origin::Prologue);
                trips = match self.is_certain {
                    true => trips,
                    false => match self.trips(node, trips) {
                        Some(own) => trips / own.max(1),
                        None => return false,
                    },
                };
            }
            Node::Inst(_) | Node::If(_) => {}
        }
        let is_invariant = node.regions().all(|region| {
            (region.nodes.iter()).all(|node| self.is_invariant(node, labels, trips))
                && self.are_early(region.exit.args())
                && !matches!(&region.exit, Exit::Break(label, _) if !labels.contains(label))
        });
        labels.truncate(outer_labels);
        if is_invariant {
            self.mark(node.results(), Origin::Prologue);
        }
        is_invariant
    }

    /// Gives a loop a table, if that pays.
    fn tabulate(&mut self, node: &'a Loop) {
        let Exit::Yield(next) = &node.body.exit else {
            return;
        };
        let starts_early = |&place: &usize| self.are_early(&node.initial[place..=place]);
        let mut counters: Vec<usize> = (0..node.params.len()).filter(starts_early).collect();
        // Taking one parameter away can take others, so a long chain of them is given up on.
        for _ in 0..4 {
            let (steps, before) = (self.follow(node, &counters), counters.len());
            counters.retain(|&place| self.chain_cost(next[place]).is_some());
            let is_settled = counters.len() == before;
            if is_settled {
                self.add_table(node, &counters, &steps);
            }
            for &value in steps.iter().chain(&node.params) {
                self.chain_costs[value] = None;
            }
            if is_settled {
                return;
            }
        }
    }

    fn chain_cost(&self, value: Value) -> Option<u32> {
        self.chain_costs[value].or(self.are_early(&[value]).then_some(0))
    }

    /// The instructions that follow from some of a loop's parameters.
    fn follow(&mut self, node: &Loop, counters: &[usize]) -> Vec<Value> {
        for &place in counters {
            self.chain_costs[node.params[place]] = Some(0);
        }
        let mut steps = Vec::new();
        node.body.walk(&mut |node| {
            let Node::Inst(value) = *node else { return };
            let inst = &self.kernel.entry().insts[value];
            let longer = |longest: u32, &arg| Some(longest.max(self.chain_cost(arg)?));
            if self.found.origins[value] == Origin::Step
                && self.is_movable(value)
                && let Some(longest) = inst.args().iter().try_fold(0, longer)
            {
                // A load from the table is no cheaper than any other.
                let cost = if inst.op == Op::Load {
                    0
                } else {
                    op_cost(inst.op)
                };
                self.chain_costs[value] = Some(longest + cost);
                steps.push(value);
            }
        });
        steps
    }

    /// The costly steps that the rest of the loop reads.
    fn columns(&self, node: &Loop) -> Vec<Value> {
        let insts = &self.kernel.entry().insts;
        let mut read = Vec::new();
        node.body.walk(&mut |node| {
            let is_word_step =
                |value| self.chain_costs[value].is_some() && insts[value].ty == Type::Word;
            if !matches!(*node, Node::Inst(value) if is_word_step(value)) {
                read.extend(node.args(insts));
            }
        });
        node.body.walk_exits(&mut |exit| read.extend(exit.args()));
        read.retain(|&value| {
            insts[value].ty == Type::Word && self.chain_costs[value] >= Some(MIN_CHAIN_COST)
        });
        read.sort_unstable();
        read.dedup();
        read
    }

    fn add_table(&mut self, node: &'a Loop, counters: &[usize], steps: &[Value]) {
        let columns = self.columns(node);
        let (insts, width) = (&self.kernel.entry().insts, columns.len() as u32);
        let cost: u32 = steps.iter().map(|&step| op_cost(insts[step].op)).sum();
        if width == 0 || cost < 2 * width + MIN_SAVING {
            return;
        }
        let most = (self.words_left / width).min(MAX_TRIPS);
        let tests: Vec<(Value, bool)> = exit_tests(node)
            .map(|(_, condition, outcome)| (condition, outcome))
            .filter(|&(condition, _)| self.chain_costs[condition].is_some())
            .collect();
        if tests.is_empty() || most < 2 {
            return;
        }
        // The test that ends the loop is in one more iteration.
        let trips = self.trips(node, most - 1);
        let rows = trips.map_or(most, |trips| trips + 1);
        self.words_left -= rows * width;
        for (&value, column) in columns.iter().zip(0..) {
            self.found.origins[value] = Origin::Table(self.found.tables.len(), column);
        }
        let memory = Memory::new("iterations", Space::Shared, rows * width);
        self.found.tables.push(IterationTable {
            node,
            memory: self.memories.push(memory),
            rows,
            is_partial: trips.is_none(),
            tests,
            counters: counters.to_vec(),
            steps: steps.to_vec(),
            columns,
        });
    }
}
