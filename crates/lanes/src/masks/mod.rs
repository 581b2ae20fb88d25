//! Turns divergent control flow into masks.
//!
//! Uniform branches stay as they are. A divergent `if` runs both arms and selects. A divergent
//! break parks its lanes: their results are merged into what the target will give, and they are
//! masked off until it ends. Inactive lanes go on computing values that nothing reads, so only
//! merges and memory accesses look at the mask.
//!
//! Costly code is skipped when no lane is active. So a loop, which is always costly, never starts
//! with an empty mask, and a uniform one never spins on behalf of nobody.

mod branches;
mod breaks;
mod grouped_loads;
mod lookups;
mod tables;

use shadelane_ir::{Exit, Function, Label, Module, Node, Op, Region, Table, Value};
use shadelane_opt::{Divergence, Uniformity, op_cost};

use crate::cells::{Cells, Role};
use crate::prologue::{Origin, Prologue};
use crate::writer::Writer;
use breaks::BreakTarget;

/// Code that costs this much is worth a branch around it, where a step is one gang.
const WORTH_SKIPPING: u32 = 14;

/// The place in the state of the lanes that are running the current code.
const ACTIVE: usize = 0;
/// The place in the state of the lanes that are not helpers.
const LIVE: usize = 1;

/// The masks that a step begins with.
#[derive(Clone, Copy)]
pub(crate) struct Start {
    pub active: Value,
    pub live: Value,
}

impl Start {
    pub(crate) fn all(mask: Value) -> Self {
        Self {
            active: mask,
            live: mask,
        }
    }
}

/// A kernel, and the parts of it that are not written where they stand.
#[derive(Clone, Copy)]
pub(crate) struct Plan<'a> {
    pub kernel: &'a Module,
    pub cells: &'a Cells,
    pub prologue: &'a Prologue<'a>,
}

/// Writes what a job does once. Gives the new value for each of the kernel's that it knows.
pub(crate) fn write_prologue(out: &mut Writer, plan: Plan) -> Table<Value, Value> {
    let function = plan.kernel.entry();
    let values = function.insts.iter().map(|inst| match inst.op {
        Op::Const => out.constant(inst.ty, inst.imm),
        _ => Value(0),
    });
    let values = values.collect();
    if plan.prologue.nodes.is_empty() && plan.prologue.tables.is_empty() {
        return values;
    }
    let plain = Plan {
        kernel: plan.kernel,
        cells: &Cells::default(),
        prologue: &Prologue::default(),
    };
    let divergences = vec![Divergence::Varying; function.params.len()];
    let start = Start::all(out.bool(true));
    let mut masker = Masker::new(out, plain, values, &divergences, start);
    (plan.prologue.nodes.iter()).for_each(|node| masker.node(node));
    (plan.prologue.tables.iter()).for_each(|table| masker.fill(table));
    masker.values
}

/// Writes the kernel's body for one step. `ids` are its parameters.
pub(crate) fn write_body(
    out: &mut Writer,
    plan: Plan,
    values: Table<Value, Value>,
    ids: &[Value],
    start: Start,
) {
    let function = plan.kernel.entry();
    let divergences: Vec<_> = ids.iter().map(|&id| out.divergence(id)).collect();
    let mut masker = Masker::new(out, plan, values, &divergences, start);
    masker.discards = masker.out.shape.quads && plan.kernel.has_inst(|inst| inst.op == Op::Discard);
    masker.step = masker.out.begin_block();
    if let (2.., Some(step)) = (masker.out.shape.gangs, masker.out.step) {
        // A gang that is wholly outside the job sits the step out.
        masker.out.begin_if(step.is_partial);
        let is_idle = masker.out.none(start.active);
        masker.out.break_if(is_idle, masker.step, &[]);
        masker.out.end_if(&[]);
    }
    masker.bind(&function.params, ids);
    masker.region(&function.body, &[], false);
    out.end_block(&[]);
}

enum Open<'a> {
    DivergentIf,
    BreakTarget(BreakTarget<'a>),
}

struct Masker<'a, 'w> {
    kernel: &'a Module,
    cells: &'a Cells,
    prologue: &'a Prologue<'a>,
    function: &'a Function,
    uniformity: Uniformity,
    out: &'a mut Writer<'w>,
    values: Table<Value, Value>,
    /// All that changes with control flow, which every real branch carries along.
    state: Vec<Value>,
    open: Vec<Open<'a>>,
    /// The mask of the whole step.
    whole: Value,
    discards: bool,
    /// The block around the whole step.
    step: Label,
    /// Where this iteration's row is in each whole table of the prologue, while its loop is open.
    row_starts: Vec<Option<Value>>,
    /// The loads ahead that have been written with an earlier one.
    preloaded: Vec<Value>,
}

impl<'a, 'w> Masker<'a, 'w> {
    fn new(
        out: &'a mut Writer<'w>,
        plan: Plan<'a>,
        values: Table<Value, Value>,
        divergences: &[Divergence],
        start: Start,
    ) -> Self {
        let function = plan.kernel.entry();
        Self {
            kernel: plan.kernel,
            cells: plan.cells,
            prologue: plan.prologue,
            function,
            uniformity: Uniformity::new(function, &plan.kernel.memories, divergences),
            out,
            values,
            state: vec![start.active, start.live],
            open: Vec::new(),
            whole: start.active,
            discards: false,
            step: Label(0),
            preloaded: Vec::new(),
            row_starts: vec![None; plan.prologue.tables.len()],
        }
    }

    fn map(&self, values: &[Value]) -> Vec<Value> {
        values.iter().map(|&value| self.values[value]).collect()
    }

    fn bind(&mut self, old: &[Value], new: &[Value]) {
        for (&old, &new) in old.iter().zip(new) {
            self.values[old] = new;
            self.out.narrow(new, self.uniformity.divergence(old));
        }
    }

    /// Stand-ins for values that no lane will read.
    fn blanks(&mut self, like: &[Value]) -> Vec<Value> {
        let blank = |&value: &Value| self.out.constant(self.function.insts[value].ty, 0);
        like.iter().map(blank).collect()
    }

    /// What a real branch carries: the state, then `values` or stand-ins for them.
    fn pack(&mut self, values: Option<Vec<Value>>, like: &[Value]) -> Vec<Value> {
        let values = values.unwrap_or_else(|| self.blanks(like));
        [&self.state[..], &values].concat()
    }

    fn unpack(&mut self, mut carried: Vec<Value>) -> Vec<Value> {
        let values = carried.split_off(self.state.len().min(carried.len()));
        carried.resize(self.state.len(), Value(0));
        self.state = carried;
        values
    }

    fn is_worth_skipping(&self, nodes: &[Node]) -> bool {
        let weights = self
            .out
            .shape
            .machine
            .native
            .filter(|_| self.out.shape.gangs > 1);
        let enough = weights.map_or(WORTH_SKIPPING, |weights| weights.skip_cost);
        self.cost_up_to(nodes, enough) >= enough
    }

    fn cost_up_to(&self, nodes: &[Node], limit: u32) -> u32 {
        let mut cost = 0;
        for node in nodes {
            cost += match node {
                _ if self.prologue.has(node) => 0,
                Node::Inst(value) => match self.function.insts[*value].op {
                    Op::Load if self.uniformity.is_uniform(*value) => 0,
                    Op::Load | Op::Store | Op::Barrier => limit,
                    op => op_cost(op),
                },
                Node::Loop(_) => limit,
                _ => node
                    .regions()
                    .map(|r| 1 + self.cost_up_to(&r.nodes, limit))
                    .sum(),
            };
            if cost >= limit {
                break;
            }
        }
        cost
    }

    /// Writes a region that yields to `like`. Gives what it yields, unless no lane does.
    fn region(&mut self, region: &'a Region, like: &[Value], is_loop: bool) -> Option<Vec<Value>> {
        let mut occupied = self.state[ACTIVE];
        let mut skip_to = None;
        let mut remaining = &region.nodes[..];
        while let Some((node, rest)) = remaining.split_first().filter(|_| self.is_running()) {
            if self.state[ACTIVE] != occupied && self.is_worth_skipping(remaining) {
                occupied = self.state[ACTIVE];
                self.out.flush_stores();
                if is_loop {
                    self.leave_loop_if_idle();
                } else {
                    let label = *skip_to.get_or_insert_with(|| self.out.begin_block());
                    let (is_idle, carried) = (self.out.none(occupied), self.pack(None, like));
                    self.out.break_if(is_idle, label, &carried);
                }
            }
            if !self.load_record(remaining) {
                self.node(node);
            }
            remaining = rest;
            let is_plain = |value: &Value| {
                let op = self.function.insts[*value].op;
                op.is_pure() || op.names_memory()
            };
            if !matches!(rest.first(), Some(Node::Inst(next)) if is_plain(next)) {
                self.out.flush_stores();
            }
        }
        let yielded = match &region.exit {
            Exit::Yield(args) if self.is_running() => Some(self.map(args)),
            Exit::Break(label, args) if self.is_running() => {
                self.leave(*label, self.map(args), self.state[ACTIVE]);
                None
            }
            _ => {
                self.state[ACTIVE] = self.out.bool(false);
                None
            }
        };
        if is_loop && self.discards {
            let running = self.out.whole_quads(self.state[LIVE]);
            self.state[ACTIVE] = self.out.and(self.state[ACTIVE], running);
        }
        if is_loop && self.state[ACTIVE] != occupied {
            self.leave_loop_if_idle();
        }
        if skip_to.is_none() {
            return yielded;
        }
        let carried = self.pack(yielded, like);
        let carried = self.out.end_block(&carried);
        Some(self.unpack(carried))
    }

    /// Writing stops once there is too much, since the result will be refused.
    fn is_running(&self) -> bool {
        !self.out.shape.is_overrun_by(self.out.function())
            && self.out.is_reachable()
            && self.out.known(self.state[ACTIVE]) != Some(0)
    }

    fn node(&mut self, node: &'a Node) {
        let results = match node {
            _ if self.prologue.has(node) => return,
            Node::Inst(value) => {
                return match self.cells.role(*value) {
                    Role::Plain => self.values[*value] = self.inst(*value),
                    Role::Starts(index) => self.look_up(&self.cells.lookups[index]),
                    Role::Covered => {}
                };
            }
            Node::Call(call) => panic!("a kernel cannot call {:?}", call.callee),
            Node::If(node) if self.uniformity.is_uniform(node.condition) => self.uniform_if(node),
            Node::If(node) => self.divergent_if(node),
            Node::Block(node) => self.block(node),
            Node::Loop(node) => self.repeat(node),
        };
        self.bind(node.results(), &results);
    }

    fn inst(&mut self, value: Value) -> Value {
        match self.prologue.origin(value) {
            Origin::Step => self.plain_inst(value),
            Origin::Prologue => self.values[value],
            Origin::Table(table, column) => self.column(value, table, column),
        }
    }

    fn plain_inst(&mut self, value: Value) -> Value {
        let mut inst = self.function.insts[value];
        for arg in inst.args_mut() {
            *arg = self.values[*arg];
        }
        let (out, active) = (&mut *self.out, self.state[ACTIVE]);
        out.set_origin(inst.span, inst.precision);
        match inst.op {
            Op::Ddx | Op::Ddy => {
                let active = Some(active).filter(|&mask| mask != self.whole);
                out.derivative(inst.op, inst.operands[0], active)
            }
            Op::AnyNearby => out.op(Op::Any, inst.args()),

            op if op.is_subgroup_op() => out.subgroup_op(&inst, active),
            Op::Discard => {
                let kept = out.not(active);
                self.state[LIVE] = out.and(self.state[LIVE], kept);
                let is_over = out.none(self.state[LIVE]);
                out.break_if(is_over, self.step, &[]);
                Value(0)
            }
            Op::Load | Op::Store if self.kernel.memories[inst.memory()].is_variable() => {
                let mask = if active == self.whole {
                    out.bool(true)
                } else {
                    active
                };
                out.access_variable(inst, &self.kernel.memories[inst.memory()], mask)
            }
            Op::Load => out.load(inst.memory(), inst.operands[0], active),
            Op::Store | Op::Atomic => {
                let mask = match out.shape.quads {
                    true => out.and(active, self.state[LIVE]),
                    false => active,
                };
                out.write(&inst, mask)
            }
            op if op.is_trace() => Value(0),
            op => (out.expand(op, inst.args())).unwrap_or_else(|| out.emit(inst)),
        }
    }
}
