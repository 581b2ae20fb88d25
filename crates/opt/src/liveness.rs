//! Finds the values and constructs that a function's effects and results depend on.

use shadelane_ir::{Callee, Exit, Function, Label, Loop, Node, Op, Region, Table, Value};

use crate::trip_count;

/// A loop that nothing needs is removed only if it is seen to end within this many passes.
const PROVABLE_TRIPS: u32 = 1024;

const NONE: u32 = u32::MAX;

/// For each result or parameter of a construct, the values that flow into it.
pub struct Inflows {
    first: Table<Value, u32>,
    /// A source, and the link to the same value's next one.
    links: Vec<(Value, u32)>,
}

impl Inflows {
    pub fn new(function: &Function) -> Self {
        let mut inflows = Self {
            first: Table::filled(NONE, function.insts.len()),
            links: Vec::new(),
        };
        let mut targets = Table::filled(&[][..], function.label_count as usize);
        inflows.region(&function.body, &[], &mut targets);
        inflows
    }

    pub fn of(&self, value: Value) -> impl Iterator<Item = Value> + '_ {
        let link = |index: u32| self.links.get(index as usize);
        std::iter::successors(link(self.first[value]), move |(_, next)| link(*next))
            .map(|&(source, _)| source)
    }

    fn connect(&mut self, from: &[Value], to: &[Value]) {
        for (&source, &value) in from.iter().zip(to) {
            self.links.push((source, self.first[value]));
            self.first[value] = self.links.len() as u32 - 1;
        }
    }

    fn region<'a>(
        &mut self,
        region: &'a Region,
        yield_to: &[Value],
        targets: &mut Table<Label, &'a [Value]>,
    ) {
        for node in &region.nodes {
            let mut yield_to = node.results();
            match node {
                Node::Inst(_) | Node::Call(_) => continue,
                Node::If(_) => {}
                Node::Block(node) => targets[node.label] = &node.results,
                Node::Loop(node) => {
                    targets[node.label] = &node.results;
                    self.connect(&node.initial, &node.params);
                    yield_to = &node.params;
                }
            }
            node.regions()
                .for_each(|inner| self.region(inner, yield_to, targets));
        }
        match &region.exit {
            Exit::Yield(args) => self.connect(args, yield_to),
            Exit::Break(label, args) => self.connect(args, targets[*label]),
            Exit::Unreachable => {}
        }
    }
}

/// Whether trace markers keep what they read alive.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Markers {
    Count,
    Ignore,
}

/// What a function needs.
pub(crate) struct Liveness {
    pub values: Table<Value, bool>,
    /// For each node that is not an instruction, in the order of [`Region::walk`].
    pub constructs: Vec<bool>,
    pub inflows: Inflows,
}

struct Construct<'a> {
    node: &'a Node,
    parent: u32,
    /// The constructs that end in a break to this one.
    breakers: Vec<u32>,
}

struct Search<'a> {
    function: &'a Function,
    markers: Markers,
    constructs: Vec<Construct<'a>>,
    /// The construct whose result or parameter each value is.
    owners: Table<Value, u32>,
    labels: Table<Label, u32>,
    pending_values: Vec<Value>,
    pending_constructs: Vec<u32>,
}

impl Liveness {
    pub(crate) fn new(function: &Function, markers: Markers) -> Self {
        Self::with_loops(function, markers, is_finite)
    }

    /// `ends` says whether a loop that nothing needs may be taken to end.
    pub(crate) fn with_loops(
        function: &Function,
        markers: Markers,
        ends: fn(&Function, &Loop) -> bool,
    ) -> Self {
        let mut search = Search {
            function,
            markers,
            constructs: Vec::new(),
            owners: Table::filled(NONE, function.insts.len()),
            labels: Table::filled(NONE, function.label_count as usize),
            pending_values: function.body.exit.args().to_vec(),
            pending_constructs: Vec::new(),
        };
        search.survey(&function.body, NONE);
        let mut live = Self {
            values: Table::filled(false, function.insts.len()),
            constructs: vec![false; search.constructs.len()],
            inflows: Inflows::new(function),
        };
        search.spread(&mut live);
        // An endless loop must end in an error, not vanish.
        for index in 0..search.constructs.len() {
            if let Node::Loop(node) = search.constructs[index].node
                && !live.constructs[index]
                && !ends(function, node)
            {
                search.pending_constructs.push(index as u32);
                search.spread(&mut live);
            }
        }
        live
    }
}

fn is_finite(function: &Function, node: &Loop) -> bool {
    let initial = node.initial.iter().map(|&value| function.constant(value));
    trip_count(function, node, initial.collect(), PROVABLE_TRIPS).is_some()
}

impl<'a> Search<'a> {
    /// Numbers the constructs, and queues the effects.
    fn survey(&mut self, region: &'a Region, parent: u32) {
        for node in &region.nodes {
            if let Node::Inst(value) = *node {
                let op = self.function.insts[value].op;
                if op.has_effect() && (self.markers == Markers::Count || !op.is_trace()) {
                    self.pending_values.push(value);
                    self.pending_constructs.push(parent);
                }
                continue;
            }
            let index = self.constructs.len() as u32;
            self.constructs.push(Construct {
                node,
                parent,
                breakers: Vec::new(),
            });
            node.results()
                .iter()
                .for_each(|&result| self.owners[result] = index);
            match node {
                Node::Block(node) => self.labels[node.label] = index,
                Node::Loop(node) => self.labels[node.label] = index,
                Node::Call(call) => match call.callee {
                    Callee::Function(_) => self.pending_constructs.push(index),
                    Callee::Texture(op) if op.action.has_effect() => {
                        self.pending_constructs.push(index);
                    }
                    Callee::Texture(_) | Callee::Child(_) => {}
                },
                Node::Inst(_) | Node::If(_) => {}
            }
            node.regions().for_each(|inner| self.survey(inner, index));
        }
        if let Exit::Break(label, _) = region.exit {
            self.constructs[self.labels[label] as usize]
                .breakers
                .push(parent);
        }
    }

    fn spread(&mut self, live: &mut Liveness) {
        loop {
            if let Some(value) = self.pending_values.pop() {
                if std::mem::replace(&mut live.values[value], true) {
                    continue;
                }
                let inst = &self.function.insts[value];
                if inst.op == Op::Param {
                    self.pending_values.extend(live.inflows.of(value));
                    self.pending_constructs.push(self.owners[value]);
                }
                let unseen = inst.args().iter().filter(|&&arg| !live.values[arg]);
                self.pending_values.extend(unseen);
            } else if let Some(index) = self.pending_constructs.pop() {
                if index == NONE || std::mem::replace(&mut live.constructs[index as usize], true) {
                    continue;
                }
                let construct = &self.constructs[index as usize];
                self.pending_constructs.push(construct.parent);
                self.pending_constructs.extend(&construct.breakers);
                if let Node::If(_) | Node::Call(_) = construct.node {
                    let args = construct.node.args(&self.function.insts);
                    self.pending_values.extend(args);
                }
            } else {
                return;
            }
        }
    }
}
