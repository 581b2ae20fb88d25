//! Lays a function in lane form out in a line, with jumps in place of its constructs.

use shadelane_ir::{Exit, Function, If, Label, Node, Op, Region, Table, Type, Value};
use smallvec::SmallVec;

use crate::pairs::Pair;
use shadelane_opt::slots::Timeline;

/// A place that can be jumped to, and the values that are defined on arriving there.
#[derive(Clone, Copy, Default)]
pub(crate) struct Join<'a> {
    pub id: usize,
    pub values: &'a [Value],
}

/// A jump that takes `args` to the values of a join.
#[derive(Clone, Copy)]
pub(crate) struct Edge<'a> {
    pub to: Join<'a>,
    pub args: &'a [Value],
}

pub(crate) enum Step<'a> {
    Inst(Value),
    /// The value that it defines, and its operands.
    Pair(Pair, Value, SmallVec<[Value; 4]>),
    Join(usize),
    Jump(Edge<'a>),
    /// Takes the edge if the condition has this truth.
    Branch(Value, bool, Edge<'a>),
}

pub(crate) struct Flat<'a> {
    pub steps: Vec<Step<'a>>,
    pub joins: usize,
    pub timeline: Timeline,
    pub uses: Table<Value, u32>,
    function: &'a Function,
    /// Where a break goes.
    exits: Table<Label, Join<'a>>,
}

pub(crate) fn flatten(function: &Function) -> Flat<'_> {
    let mut flat = Flat {
        steps: Vec::with_capacity(function.insts.len()),
        joins: 0,
        timeline: Timeline::new(function.insts.len()),
        uses: function.use_counts(),
        function,
        exits: Table::filled(Join::default(), function.label_count as usize),
    };
    let end = flat.new_join(&[]);
    flat.region(&function.body, end);
    flat.arrive(end);
    flat
}

impl<'a> Flat<'a> {
    fn new_join(&mut self, values: &'a [Value]) -> Join<'a> {
        let id = self.joins;
        self.joins += 1;
        Join { id, values }
    }

    fn arrive(&mut self, join: Join) {
        self.timeline.define(join.values);
        self.steps.push(Step::Join(join.id));
    }

    fn edge(&self, exit: &'a Exit, yield_to: Join<'a>) -> Option<Edge<'a>> {
        let (to, args) = match exit {
            Exit::Yield(args) => (yield_to, args),
            Exit::Break(label, args) => (self.exits[*label], args),
            Exit::Unreachable => return None,
        };
        Some(Edge { to, args })
    }

    fn jump(&mut self, edge: Edge<'a>) {
        self.timeline.copy(edge.args, edge.to.values);
        self.steps.push(Step::Jump(edge));
    }

    fn region(&mut self, region: &'a Region, yield_to: Join<'a>) {
        let mut nodes = region.nodes.iter().peekable();
        while let Some(node) = nodes.next() {
            if nodes.next_if(|next| self.add_pair(node, next)).is_none() {
                self.node(node);
            }
        }
        if let Some(edge) = self.edge(&region.exit, yield_to) {
            self.jump(edge);
        }
    }

    fn node(&mut self, node: &'a Node) {
        if let Node::Inst(value) = *node {
            return self.inst(value);
        }
        let end = self.new_join(node.results());
        match node {
            Node::Inst(_) | Node::Call(_) => unreachable!("lane form has no calls"),
            Node::If(node) => self.branch(node, end),
            Node::Block(node) => {
                self.exits[node.label] = end;
                self.region(&node.body, end);
            }
            Node::Loop(node) => {
                self.exits[node.label] = end;
                let (to, args) = (self.new_join(&node.params), &node.initial);
                self.jump(Edge { to, args });
                self.timeline.begin_loop();
                self.arrive(to);
                self.region(&node.body, to);
                self.timeline.end_loop();
            }
        }
        self.arrive(end);
    }

    /// Says whether the two nodes became one stage.
    fn add_pair(&mut self, first: &Node, second: &Node) -> bool {
        let (&Node::Inst(first), &Node::Inst(second)) = (first, second) else {
            return false;
        };
        let insts = &self.function.insts;
        let found = Pair::of(&insts[first], first, &insts[second]);
        let Some((pair, args)) = found.filter(|_| self.uses[first] == 1) else {
            return false;
        };
        self.timeline.read(&args);
        self.timeline.define(&[second]);
        self.steps.push(Step::Pair(pair, second, args));
        true
    }

    fn inst(&mut self, value: Value) {
        let inst = &self.function.insts[value];
        // What is left of a barrier is met by all the lanes of one batch at once.
        if inst.op == Op::Barrier {
            return;
        }
        self.timeline.read(inst.args());
        if inst.ty != Type::Void {
            self.timeline.define(&[value]);
        }
        self.steps.push(Step::Inst(value));
    }

    /// An arm with no code is only an edge of the branch. Taking it first ends its values' lives
    /// early, so the other arm can update them in place.
    fn branch(&mut self, node: &'a If, end: Join<'a>) {
        let is_bare = |arm: &Region| arm.nodes.is_empty() && arm.exit != Exit::Unreachable;
        let (truth, taken, following) = match is_bare(&node.then) {
            true => (true, &node.then, &node.otherwise),
            false => (false, &node.otherwise, &node.then),
        };
        let (to, args) = (self.new_join(&[]), &[]);
        let direct = self.edge(&taken.exit, end).filter(|_| is_bare(taken));
        let edge = direct.unwrap_or(Edge { to, args });
        self.timeline.read(&[node.condition]);
        self.timeline.copy(edge.args, edge.to.values);
        self.steps.push(Step::Branch(node.condition, truth, edge));
        self.region(following, end);
        if direct.is_none() {
            self.arrive(to);
            self.region(taken, end);
        }
    }
}
