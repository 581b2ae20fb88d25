//! Splits a kernel at its barriers into loops over the work group.
//!
//! Up to here all of a group's vectors step together, as in the reference interpreter, so a
//! barrier is met by all or none even in divergent code. The constructs that hold a barrier stay
//! that way. Each stretch between them becomes a loop that takes a few vectors at a time, and a
//! value that outlives its stretch is computed again or kept in memory.

mod plan;

use shadelane_ir::{
    Exit, Function, Label, Memory, MemoryId, Module, Node, Op, Region, Space, Table, Type, Value,
};
use shadelane_opt::{Divergence, Emitter, Uniformity};

use crate::storage::check_scratch;
use crate::writer::Writer;
use crate::{Error, Shape};
use plan::{Placement, Plan};

pub(crate) fn split(module: &mut Module, shape: &Shape) -> Result<(), Error> {
    let function = std::mem::take(&mut module.functions[module.entry]);
    let plan = Plan::new(&function, &module.memories);
    let len = u64::from(plan.row_count) * u64::from(shape.group_lanes());
    check_scratch(len)?;
    let saved = (module.memories).push(Memory::new("saved", Space::Shared, len as u32));
    let emitter = Emitter::new(&function.name, &module.memories, function.insts.len(), true);
    let step = Shape {
        group_vectors: shape.vectors,
        ..*shape
    };
    let mut splitter = Splitter {
        uniformity: Uniformity::new(&function, &module.memories, &[]),
        function: &function,
        plan: &plan,
        shape,
        saved,
        values: Table::filled((Value(0), 0), function.insts.len()),
        labels: Table::filled((Label(0), &[][..]), function.label_count as usize),
        stretch: 0,
        first_vector: Value(0),
    };
    let mut out = Writer::new(emitter, step);
    splitter.shared_region(&mut out, &function.body, &[]);
    let function = out.into_emitter().finish(&[]);
    module.functions[module.entry] = function;
    Ok(())
}

struct Splitter<'a> {
    function: &'a Function,
    uniformity: Uniformity,
    plan: &'a Plan,
    shape: &'a Shape,
    saved: MemoryId,
    /// Each value's copy, and the stretch that made it.
    values: Table<Value, (Value, u32)>,
    /// Each label's copy, and its results.
    labels: Table<Label, (Label, &'a [Value])>,
    stretch: u32,
    /// The first vector of the current iteration of a stretch.
    first_vector: Value,
}

/// Values that flow into a construct's results or parameters.
type Flow<'a> = (&'a [Value], &'a [Value]);

impl<'a> Splitter<'a> {
    /// Where the current vectors' part of a saved row starts. `vector` counts from the first.
    fn saved_start(&self, out: &mut Writer, row: u32, vector: Value) -> Value {
        let [first, own] =
            [self.first_vector, vector].map(|v| out.by(Op::IMul, v, self.shape.width));
        let offset = out.by(Op::IAdd, own, row * self.shape.group_lanes());
        out.add(first, offset)
    }

    fn save(&self, out: &mut Writer, old: Value, mut new: Value) {
        if let Placement::Saved(row) = self.plan.placements[old] {
            if self.function.insts[old].ty == Type::Bool {
                new = out.mask_to_word(new);
            }
            let args = [self.saved_start(out, row, out.vector), new, out.bool(true)];
            out.op_with(Op::StoreRow, self.saved.0, &args);
        }
    }

    fn read(&mut self, out: &mut Writer, value: Value) -> Value {
        let (inst, (copy, stretch)) = (&self.function.insts[value], self.values[value]);
        let row = match self.plan.placements[value] {
            _ if inst.op == Op::Const => return out.constant(inst.ty, inst.imm),
            Placement::Group => return copy,
            Placement::Recomputed => return self.copy_inst(out, value),
            Placement::Saved(row) if stretch != self.stretch => row,
            Placement::Saved(_) | Placement::Stretch => return copy,
        };
        let (op, vector, extent) = match self.uniformity.divergence(value) {
            Divergence::Uniform => (Op::LoadOne, out.word(0), out.word(u32::MAX)),
            Divergence::PerVector => (Op::LoadOne, out.vector, out.word(u32::MAX)),
            Divergence::Varying => (Op::LoadRow, out.vector, out.bool(true)),
        };
        let start = self.saved_start(out, row, vector);
        let word = out.op_with(op, self.saved.0, &[start, extent]);
        match inst.ty {
            Type::Bool => out.by(Op::INe, word, 0),
            _ => word,
        }
    }

    fn read_all(&mut self, out: &mut Writer, values: &[Value]) -> Vec<Value> {
        values.iter().map(|&value| self.read(out, value)).collect()
    }

    fn bind(&mut self, old: &[Value], new: &[Value]) {
        for (&old, &new) in old.iter().zip(new) {
            self.values[old] = (new, self.stretch);
        }
    }

    fn copy_inst(&mut self, out: &mut Writer, value: Value) -> Value {
        let mut inst = self.function.insts[value];
        if inst.op == Op::VectorIndex {
            return out.add(self.first_vector, out.vector);
        }
        for arg in inst.args_mut() {
            *arg = self.read(out, *arg);
        }
        out.emit_offset_last(inst)
    }

    /// Those of `values` that the whole group shares.
    fn shared(&self, values: &[Value]) -> Vec<Value> {
        let is_shared = |value: &Value| self.plan.placements[*value] == Placement::Group;
        values.iter().copied().filter(is_shared).collect()
    }

    /// The copies of what flows into values that the whole group shares.
    fn shared_args(&mut self, out: &mut Writer, (from, to): Flow) -> Vec<Value> {
        let plan = self.plan;
        let flows = from
            .iter()
            .zip(to)
            .filter(|(_, to)| plan.placements[**to] == Placement::Group);
        flows.map(|(&from, _)| self.read(out, from)).collect()
    }

    /// Copies a region that the whole group runs together, and gives what it yields.
    fn shared_region(
        &mut self,
        out: &mut Writer,
        region: &'a Region,
        yield_to: &'a [Value],
    ) -> Vec<Value> {
        let mut stretch = Vec::new();
        for node in &region.nodes {
            match node {
                Node::Inst(value) if self.plan.placements[*value] == Placement::Group => {
                    self.values[*value].0 = self.copy_inst(out, *value);
                }
                Node::Inst(value) if self.plan.placements[*value] == Placement::Recomputed => {}
                _ if !self.plan.is_shared(self.function, node) => stretch.push(node),
                _ => self.shared_node(out, &std::mem::take(&mut stretch), node),
            }
        }
        let flow = match &region.exit {
            Exit::Break(label, args) => (&args[..], self.labels[*label].1),
            exit => (exit.args(), yield_to),
        };
        self.run_stretch(out, &stretch, flow, None);
        let args = self.shared_args(out, flow);
        self.exit(out, &region.exit, args, &self.shared(yield_to))
    }

    /// Copies a barrier, or a construct that holds one, and the stretch before it.
    fn shared_node(&mut self, out: &mut Writer, before: &[&'a Node], node: &'a Node) {
        let flow: Flow = match node {
            Node::Loop(node) => (&node.initial, &node.params),
            _ => (&[], &[]),
        };
        let args = match node {
            Node::If(node) if self.plan.placements[node.condition] != Placement::Group => {
                // Lanes may only stay out of a branch if every vector of the group does.
                let test = &self.function.insts[node.condition];
                let is_negated = test.op == Op::BNot;
                let test = if is_negated {
                    test.operands[0]
                } else {
                    node.condition
                };
                let any = self.run_stretch(out, before, flow, Some(test));
                vec![if is_negated { out.not(any) } else { any }]
            }
            _ => {
                self.run_stretch(out, before, flow, None);
                match node {
                    Node::Inst(_) => return,
                    Node::If(node) => vec![self.read(out, node.condition)],
                    _ => self.shared_args(out, flow),
                }
            }
        };
        self.construct(out, node, &args, true);
    }

    /// Runs `nodes` for each few vectors, and saves `flow`. Says whether `test` held for any.
    fn run_stretch(
        &mut self,
        out: &mut Writer,
        nodes: &[&'a Node],
        flow: Flow,
        test: Option<Value>,
    ) -> Value {
        let initial = [out.word(0), out.bool(false)];
        let plan = self.plan;
        let is_saved =
            |&(from, to): &(&Value, &Value)| plan.placements[*to] != Placement::Group && from != to;
        let (from, to): (Vec<Value>, Vec<Value>) =
            flow.0.iter().zip(flow.1).filter(is_saved).unzip();
        if nodes.is_empty() && from.is_empty() && test.is_none() {
            return initial[1];
        }
        self.stretch += 1;
        let (label, params) = out.begin_loop(&initial);
        self.first_vector = params[0];
        for node in nodes {
            self.copy_node(out, node);
            for &result in node.results() {
                self.save(out, result, self.values[result].0);
            }
        }
        let holds = test.map_or(initial[1], |test| self.read(out, test));
        let any = out.or(params[1], holds);
        for (to, value) in to.into_iter().zip(self.read_all(out, &from)) {
            self.save(out, to, value);
        }
        let next = out.by(Op::IAdd, params[0], self.shape.vectors);
        let is_done = out.by(Op::IEq, next, self.shape.group_vectors);
        out.break_if(is_done, label, &[any]);
        self.stretch += 1;
        out.end_loop(&[next, any], &[Type::Bool])[0]
    }

    fn copy_node(&mut self, out: &mut Writer, node: &'a Node) {
        if let Node::Inst(value) = *node {
            self.values[value] = (self.copy_inst(out, value), self.stretch);
        } else {
            let args = self.read_all(out, node.args(&self.function.insts));
            self.construct(out, node, &args, false);
        }
    }

    fn copy_region(
        &mut self,
        out: &mut Writer,
        region: &'a Region,
        yield_to: &'a [Value],
    ) -> Vec<Value> {
        region
            .nodes
            .iter()
            .for_each(|node| self.copy_node(out, node));
        let args = self.read_all(out, region.exit.args());
        self.exit(out, &region.exit, args, yield_to)
    }

    fn exit(
        &self,
        out: &mut Writer,
        exit: &Exit,
        args: Vec<Value>,
        yield_to: &[Value],
    ) -> Vec<Value> {
        match exit {
            Exit::Yield(_) => return args,
            Exit::Break(label, _) => out.break_to(self.labels[*label].0, &args),
            Exit::Unreachable => out.unreachable(),
        }
        out.zeros(&self.types(yield_to))
    }

    fn types(&self, values: &[Value]) -> Vec<Type> {
        values.iter().map(|&v| self.function.insts[v].ty).collect()
    }

    /// Copies a construct. A shared one keeps only the results that the whole group shares.
    fn construct(&mut self, out: &mut Writer, node: &'a Node, args: &[Value], is_shared: bool) {
        let region = if is_shared {
            Self::shared_region
        } else {
            Self::copy_region
        };
        let kept = |this: &Self, values: &[Value]| match is_shared {
            true => this.shared(values),
            false => values.to_vec(),
        };
        let results = match node {
            Node::If(node) => {
                out.begin_if(args[0]);
                let yielded = region(self, out, &node.then, &node.results);
                out.begin_else(&yielded);
                let yielded = region(self, out, &node.otherwise, &node.results);
                out.end_if(&yielded)
            }
            Node::Block(node) => {
                self.labels[node.label] = (out.begin_block(), &node.results);
                let yielded = region(self, out, &node.body, &node.results);
                out.end_block(&yielded)
            }
            Node::Loop(node) => {
                let (label, params) = out.begin_loop(args);
                self.labels[node.label] = (label, &node.results);
                self.bind(&kept(self, &node.params), &params);
                let next = region(self, out, &node.body, &node.params);
                out.end_loop(&next, &self.types(&kept(self, &node.results)))
            }
            Node::Inst(_) | Node::Call(_) => unreachable!("only constructs have regions"),
        };
        self.bind(&kept(self, node.results()), &results);
    }
}
