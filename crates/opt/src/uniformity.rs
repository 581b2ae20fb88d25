//! Which values, and which control flow, are the same for invocations that run together.

use shadelane_ir::{Exit, Function, Inst, Label, Memory, MemoryId, Node, Op, Region, Table, Value};

/// Each round carries divergence one step along a chain of variables that a loop shifts. After this
/// many an analysis takes them all to diverge, which is safe, and keeps its time linear.
pub const MAX_FIXPOINT_ROUNDS: u32 = 64;

/// How widely a value differs among the active invocations that step together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Divergence {
    Uniform,
    /// The same within a vector, but not across the vectors that step together.
    PerVector,
    Varying,
}

impl Divergence {
    /// The divergence of an instruction, given those of its operands.
    pub fn of(
        inst: &Inst,
        memories: &Table<MemoryId, Memory>,
        arg: impl Fn(Value) -> Self,
    ) -> Self {
        let widest = || inst.args().iter().map(|&value| arg(value)).max();
        match inst.op {
            Op::Any | Op::AnyNearby | Op::OneLane => Divergence::Uniform,
            Op::VectorIndex => Divergence::PerVector,
            Op::FirstLane => arg(inst.operands[0]).min(Divergence::PerVector),
            Op::Load if memories[inst.memory()].is_variable() => Divergence::Varying,
            Op::LoadPairs | Op::StoreHalf => Divergence::Varying,
            Op::LaneIndex | Op::LoadRow | Op::StoreRow | Op::Ddx | Op::Ddy => Divergence::Varying,
            op if op.is_subgroup_op() => Divergence::Varying,
            Op::Atomic | Op::AtomicLanes | Op::Param => Divergence::Varying,
            _ => widest().unwrap_or(Divergence::Uniform),
        }
    }
}

/// The divergence of each value of a function, and the labels that invocations reach apart.
pub struct Uniformity {
    divergences: Table<Value, Divergence>,
    divergent: Table<Label, bool>,
}

impl Uniformity {
    /// `params` are the divergences of the function's parameters. Any call's results vary.
    pub fn new(
        function: &Function,
        memories: &Table<MemoryId, Memory>,
        params: &[Divergence],
    ) -> Self {
        let mut analysis = Analysis {
            function,
            memories,
            found: Uniformity {
                divergences: Table::filled(Divergence::Uniform, function.insts.len()),
                divergent: Table::filled(false, function.label_count as usize),
            },
            open: Vec::new(),
            divergent_labels: 0,
        };
        for (&param, &divergence) in function.params.iter().zip(params) {
            analysis.found.divergences[param] = divergence;
        }
        // A label that turns out divergent makes the breaks that cross it so, even earlier ones.
        loop {
            let before = analysis.divergent_labels;
            analysis.region(&function.body, &[]);
            if analysis.divergent_labels == before {
                return analysis.found;
            }
        }
    }

    #[inline]
    pub fn divergence(&self, value: Value) -> Divergence {
        self.divergences[value]
    }

    #[inline]
    pub fn is_uniform(&self, value: Value) -> bool {
        self.divergences[value] == Divergence::Uniform
    }

    /// Whether some invocations may break out of this block or loop while others stay.
    ///
    /// A break is divergent if it leaves an `if` whose condition is not uniform, or passes out of
    /// a construct that is divergent.
    pub fn is_divergent(&self, label: Label) -> bool {
        self.divergent[label]
    }
}

enum Open<'a> {
    If { is_divergent: bool },
    Target(Label, &'a [Value]),
}

struct Analysis<'a> {
    function: &'a Function,
    memories: &'a Table<MemoryId, Memory>,
    found: Uniformity,
    open: Vec<Open<'a>>,
    divergent_labels: u32,
}

impl<'a> Analysis<'a> {
    /// Widens each of `to` to its source's divergence. Says whether any changed.
    fn flow(&mut self, from: &[Value], to: &[Value]) -> bool {
        let mut changed = false;
        for (&from, &to) in from.iter().zip(to) {
            let divergences = &mut self.found.divergences;
            changed |= divergences[from] > divergences[to];
            divergences[to] = divergences[to].max(divergences[from]);
        }
        changed
    }

    fn vary(&mut self, values: &[Value]) {
        for &value in values {
            self.found.divergences[value] = Divergence::Varying;
        }
    }

    /// Says whether what the region yields widened any of `yield_to`.
    fn region(&mut self, region: &'a Region, yield_to: &[Value]) -> bool {
        region.nodes.iter().for_each(|node| self.node(node));
        match &region.exit {
            Exit::Yield(args) => return self.flow(args, yield_to),
            Exit::Break(label, args) => self.leave(*label, args),
            Exit::Unreachable => {}
        }
        false
    }

    fn leave(&mut self, label: Label, args: &[Value]) {
        let mut is_divergent = false;
        let results = self.open.iter().rev().find_map(|open| {
            is_divergent |= match *open {
                Open::Target(target, results) if target == label => return Some(results),
                Open::Target(inner, _) => self.found.divergent[inner],
                Open::If { is_divergent } => is_divergent,
            };
            None
        });
        let results = results.expect("a break has a target");
        self.flow(args, results);
        if is_divergent && !std::mem::replace(&mut self.found.divergent[label], true) {
            self.divergent_labels += 1;
            self.vary(results);
        }
    }

    fn node(&mut self, node: &'a Node) {
        match node {
            Node::Inst(value) => {
                let inst = &self.function.insts[*value];
                let divergence =
                    Divergence::of(inst, self.memories, |arg| self.found.divergences[arg]);
                self.found.divergences[*value] = divergence;
                return;
            }
            Node::Call(call) => return self.vary(&call.results),
            Node::If(node) => {
                let is_divergent = !self.found.is_uniform(node.condition);
                self.open.push(Open::If { is_divergent });
                self.region(&node.then, &node.results);
                self.region(&node.otherwise, &node.results);
                if is_divergent {
                    self.vary(&node.results);
                }
            }
            Node::Block(node) => {
                self.open.push(Open::Target(node.label, &node.results));
                self.region(&node.body, &node.results);
            }
            Node::Loop(node) => {
                self.open.push(Open::Target(node.label, &node.results));
                self.flow(&node.initial, &node.params);
                let mut rounds = 0;
                while self.region(&node.body, &node.params) {
                    rounds += 1;
                    if rounds == MAX_FIXPOINT_ROUNDS {
                        self.vary(&node.params);
                    }
                }
            }
        }
        self.open.pop();
    }
}
