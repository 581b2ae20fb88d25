//! Turns divergent control flow into masks.
//!
//! Uniform branches stay as they are. A divergent `if` runs both arms and selects. A divergent
//! break parks its lanes: their results are merged into what the target will give, and they are
//! masked off until it ends. Inactive lanes go on computing values that nothing reads, so only
//! merges and memory accesses look at the mask.
//!
//! Costly code is skipped when no lane is active. So a loop, which is always costly, never starts
//! with an empty mask, and a uniform one never spins on behalf of nobody.

mod breaks;
mod lookups;
mod tables;

use shadelane_ir::{Exit, Function, If, Label, Module, Node, Op, Region, Table, Value};
use shadelane_opt::{Spread, Uniformity, op_cost};

use crate::cells::{Cells, Role};
use crate::prologue::{Origin, Prologue};
use crate::records;
use crate::writer::Writer;
use breaks::Target;

/// Code that costs this much is worth a branch around it.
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
    let spreads = vec![Spread::Varying; function.params.len()];
    let start = Start::all(out.bool(true));
    let mut masker = Masker::new(out, plain, values, &spreads, start);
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
    let spreads: Vec<_> = ids.iter().map(|&id| out.spread(id)).collect();
    let mut masker = Masker::new(out, plan, values, &spreads, start);
    masker.discards = masker.out.shape.quads && plan.kernel.has_inst(|inst| inst.op == Op::Discard);
    masker.step = masker.out.begin_block();
    masker.bind(&function.params, ids);
    masker.region(&function.body, &[], false);
    out.end_block(&[]);
}

enum Open<'a> {
    DivergentIf,
    Target(Target<'a>),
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
    /// Where this pass's row is in each whole table of the prologue, while its loop is open.
    row_starts: Vec<Option<Value>>,
    /// The loads ahead that have been written with an earlier one.
    preloaded: Vec<Value>,
}

impl<'a, 'w> Masker<'a, 'w> {
    fn new(
        out: &'a mut Writer<'w>,
        plan: Plan<'a>,
        values: Table<Value, Value>,
        spreads: &[Spread],
        start: Start,
    ) -> Self {
        let function = plan.kernel.entry();
        Self {
            kernel: plan.kernel,
            cells: plan.cells,
            prologue: plan.prologue,
            function,
            uniformity: Uniformity::new(function, &plan.kernel.memories, spreads),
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
            self.out.narrow(new, self.uniformity.spread(old));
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
        self.cost_up_to(nodes, WORTH_SKIPPING) >= WORTH_SKIPPING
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

    /// Writes the first node, if it loads a member of a record, and the other members' loads too.
    fn load_record(&mut self, nodes: &[Node]) -> bool {
        let Node::Inst(value) = nodes[0] else {
            return false;
        };
        let load = &self.function.insts[value];
        if load.op != Op::Load || self.uniformity.is_uniform(value) {
            return false;
        }
        if let Some(place) = self.preloaded.iter().position(|&early| early == value) {
            self.preloaded.swap_remove(place);
            return true;
        }
        let (memory, index) = (load.memory(), self.values[load.operands[0]]);
        if !self.kernel.memories[memory].is_bound() || !self.out.may_have_records(index) {
            return false;
        }
        let members = records::members(self.function, value, &nodes[1..]);
        let words = (self.out).load_records(memory, index, &members, self.state[ACTIVE]);
        let loads: Vec<Value> = members.into_iter().flatten().collect();
        self.bind(&loads, &words);
        self.preloaded.extend(&loads[1..]);
        true
    }

    fn is_running(&self) -> bool {
        self.out.is_reachable() && self.out.known(self.state[ACTIVE]) != Some(0)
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

    fn uniform_if(&mut self, node: &'a If) -> Vec<Value> {
        let before = self.state.clone();
        self.out.begin_if(self.values[node.condition]);
        let yielded = self.region(&node.then, &node.results, false);
        let carried = self.pack(yielded, &node.results);
        self.out.begin_else(&carried);
        self.state = before;
        let yielded = self.region(&node.otherwise, &node.results, false);
        let carried = self.pack(yielded, &node.results);
        let carried = self.out.end_if(&carried);
        self.unpack(carried)
    }

    fn divergent_if(&mut self, node: &'a If) -> Vec<Value> {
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

    fn merge(&mut self, mask: Value, new: &[Value], old: &[Value]) -> Vec<Value> {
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
