//! Estimates how well one vector of invocations uses a CPU: its registers, and its units.

use shadelane_ir::{Function, Node, Op, Region, Table, Value};
use shadelane_opt::{Uniformity, op_cost};

/// How many times a loop is taken to repeat.
pub(crate) const ASSUMED_TRIPS: f32 = 8.0;
/// How many simple instructions a CPU looks ahead.
const WINDOW: usize = 96;

/// Averages over the time that a function runs.
pub(crate) struct Demand {
    /// The varying values that are live. One that only passes through a loop does not count there,
    /// since it can wait in memory.
    pub registers: f32,
    /// The instructions that could start in a cycle, on a CPU with any number of units.
    pub parallelism: f32,
}

pub(crate) fn estimate(function: &Function, uniformity: &Uniformity) -> Demand {
    let mut survey = Survey {
        function,
        uniformity,
        last_seen: Table::filled(None, function.insts.len()),
        work: 0.0,
        loop_start: 0.0,
        occupancy: 0.0,
        ready: Table::filled(0.0, function.insts.len()),
        retired: [0.0; WINDOW],
        issued: 0,
        cycles: 0.0,
    };
    survey.define(&function.params);
    survey.region(&function.body, 1.0);
    Demand {
        registers: (survey.occupancy / survey.work.max(1.0)) as f32,
        parallelism: (survey.work / survey.cycles.max(1.0)) as f32,
    }
}

/// About how many cycles an op's result takes.
fn latency(op: Op) -> f64 {
    match op {
        Op::FMul | Op::Fma => 4.0,
        Op::Load => 12.0,
        _ => 3.0 * f64::from(op_cost(op)),
    }
}

struct Survey<'a> {
    function: &'a Function,
    uniformity: &'a Uniformity,
    /// The work that was done when each varying value was last defined or read.
    last_seen: Table<Value, Option<f64>>,
    work: f64,
    /// The work that was done when the innermost open loop began, or the latest loop ended.
    loop_start: f64,
    /// The sum over values of the work during which they were live.
    occupancy: f64,
    /// The cycle in which each value is ready.
    ready: Table<Value, f64>,
    /// The cycle in which each of the latest instructions left the window.
    retired: [f64; WINDOW],
    issued: usize,
    cycles: f64,
}

impl Survey<'_> {
    fn define(&mut self, values: &[Value]) {
        for &value in values.iter().filter(|&&v| !self.uniformity.is_uniform(v)) {
            self.last_seen[value] = Some(self.work);
            self.ready[value] = self.cycles;
        }
    }

    fn read(&mut self, values: &[Value]) {
        for &value in values {
            if let Some(seen) = &mut self.last_seen[value] {
                self.occupancy += self.work - seen.max(self.loop_start);
                *seen = self.work;
            }
        }
    }

    fn inst(&mut self, value: Value, weight: f64) {
        let inst = &self.function.insts[value];
        let cost = op_cost(inst.op);
        self.work += weight * f64::from(cost);
        self.read(inst.args());
        self.define(&[value]);
        let operands = inst.args().iter().map(|&arg| self.ready[arg]);
        let start = operands.fold(self.retired[self.issued % WINDOW], f64::max);
        self.ready[value] = start + weight * latency(inst.op);
        self.cycles = self.cycles.max(self.ready[value]);
        for _ in 0..cost {
            self.retired[self.issued % WINDOW] = self.cycles;
            self.issued += 1;
        }
    }

    fn region(&mut self, region: &Region, weight: f64) {
        for node in &region.nodes {
            if let Node::Inst(value) = *node {
                if !self.uniformity.is_uniform(value) {
                    self.inst(value, weight);
                }
                continue;
            }
            self.read(node.args(&self.function.insts));
            if let Node::Loop(node) = node {
                self.loop_start = self.work;
                self.define(&node.params);
                self.region(&node.body, (weight * f64::from(ASSUMED_TRIPS)).min(1e7));
                self.loop_start = self.work;
            } else {
                node.regions().for_each(|inner| self.region(inner, weight));
            }
            self.define(node.results());
        }
        self.read(region.exit.args());
    }
}
