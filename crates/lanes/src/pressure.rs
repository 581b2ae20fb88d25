//! Estimates how many registers one vector of invocations keeps busy.

use shadelane_ir::{Function, Node, Region, Table, Value};
use shadelane_opt::{Uniformity, op_cost};

use crate::shape::ASSUMED_TRIPS;

/// The varying values that are live, averaged over the time that the function runs.
///
/// A value that only passes through a loop does not count there, since it can wait in memory.
pub(crate) fn typical(function: &Function, uniformity: &Uniformity) -> f32 {
    let mut survey = Survey {
        function,
        uniformity,
        last_seen: Table::filled(None, function.insts.len()),
        time: 0.0,
        loop_start: 0.0,
        occupancy: 0.0,
    };
    survey.define(&function.params);
    survey.region(&function.body, 1.0);
    (survey.occupancy / survey.time.max(1.0)) as f32
}

struct Survey<'a> {
    function: &'a Function,
    uniformity: &'a Uniformity,
    /// When each varying value was last defined or read.
    last_seen: Table<Value, Option<f64>>,
    time: f64,
    /// When the innermost open loop began, or the latest loop ended.
    loop_start: f64,
    /// The sum of the times that values were live.
    occupancy: f64,
}

impl Survey<'_> {
    fn define(&mut self, values: &[Value]) {
        for &value in values.iter().filter(|&&v| !self.uniformity.is_uniform(v)) {
            self.last_seen[value] = Some(self.time);
        }
    }

    fn read(&mut self, values: &[Value]) {
        for &value in values {
            if let Some(seen) = &mut self.last_seen[value] {
                self.occupancy += self.time - seen.max(self.loop_start);
                *seen = self.time;
            }
        }
    }

    fn region(&mut self, region: &Region, weight: f64) {
        for node in &region.nodes {
            if let Node::Inst(value) = node {
                self.time += weight * f64::from(op_cost(self.function.insts[*value].op));
            }
            self.read(node.args(&self.function.insts));
            if let Node::Loop(node) = node {
                self.loop_start = self.time;
                self.define(&node.params);
                self.region(&node.body, (weight * ASSUMED_TRIPS as f64).min(1e7));
                self.loop_start = self.time;
            } else {
                node.regions().for_each(|inner| self.region(inner, weight));
            }
            self.define(node.results());
        }
        self.read(region.exit.args());
    }
}
