//! Finds the work in a loop that follows from its counters and at most one pixel coordinate.
//!
//! The taps of a blur are such work. Once the loop is unrolled it can leave the pixel loop.

use rustc_hash::FxHashMap;
use shadelane_ir::{Function, Loop, Node, Value};

use crate::{Emitter, op_cost};

/// The coordinates that a value depends on, a bit each. Anything else counts as both.
pub(crate) type Axes = u8;

pub(crate) const NEITHER: Axes = 0;
pub(crate) const BOTH: Axes = 0b11;

/// The cost of that work in one iteration. `values` maps what is outside the loop to `emitter`'s values,
/// and the loop's parameters to their first ones.
pub(crate) fn cost(function: &Function, node: &Loop, values: &[Value], emitter: &Emitter) -> u32 {
    let outer = |value: Value| emitter.axes(values[value.index()]);
    let mut params: Vec<Axes> = node.params.iter().map(|&param| outer(param)).collect();
    loop {
        let mut axes: FxHashMap<Value, Axes> =
            node.params.iter().copied().zip(params.clone()).collect();
        let mut separable = 0;
        node.body.walk(&mut |node| match *node {
            Node::Inst(value) if emitter.is_movable(&function.insts[value]) => {
                let inst = &function.insts[value];
                let of = |arg: &Value| axes.get(arg).copied().unwrap_or_else(|| outer(*arg));
                let all = inst.args().iter().map(of).fold(NEITHER, |a, b| a | b);
                // What is uniform is already shared by the vectors of a step.
                separable += match all {
                    BOTH => 0,
                    NEITHER => op_cost(inst.op),
                    _ => 4 * op_cost(inst.op),
                };
                axes.insert(value, all);
            }
            _ => axes.extend(node.results().iter().map(|&result| (result, BOTH))),
        });
        let mut is_stable = true;
        for (param, next) in params.iter_mut().zip(node.body.exit.args()) {
            let next = axes.get(next).copied().unwrap_or_else(|| outer(*next));
            if next & !*param != 0 {
                (*param, is_stable) = (*param | next, false);
            }
        }
        if is_stable {
            return separable / 4;
        }
    }
}
