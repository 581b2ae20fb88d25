//! Counts a loop's iterations by running its counters.

use shadelane_ir::{Exit, Function, Loop, Node, Op, Value};

/// How far to follow operands. Counters are short expressions.
const MAX_DEPTH: u32 = 5;

/// How many times the loop can repeat, if that is at most `limit`. Other breaks may leave sooner.
///
/// `params` holds the bits of each parameter on the first iteration, where they are known.
pub fn trip_count(
    function: &Function,
    node: &Loop,
    mut params: Vec<Option<u32>>,
    limit: u32,
) -> Option<u32> {
    let Exit::Yield(next) = &node.body.exit else {
        return Some(0);
    };
    // Each test, and the outcome that leaves the loop.
    let mut tests: Vec<(Value, bool)> = (node.body.nodes.iter())
        .filter_map(|node| match node {
            Node::If(test) if !test.then.exit.yields() => Some((test.condition, true)),
            Node::If(test) if !test.otherwise.exit.yields() => Some((test.condition, false)),
            _ => None,
        })
        .collect();
    let mut updated = params.clone();
    for trips in 0..=limit {
        let known = |value| evaluate(function, node, &params, value, MAX_DEPTH);
        let mut leaves = false;
        tests.retain(|&(condition, outcome)| {
            let bits = known(condition);
            leaves |= bits.is_some_and(|bits| (bits != 0) == outcome);
            bits.is_some()
        });
        if leaves || tests.is_empty() {
            return leaves.then_some(trips);
        }
        for (param, &value) in updated.iter_mut().zip(next) {
            *param = param.and_then(|_| known(value));
        }
        params.copy_from_slice(&updated);
    }
    None
}

fn evaluate(
    function: &Function,
    node: &Loop,
    params: &[Option<u32>],
    value: Value,
    depth: u32,
) -> Option<u32> {
    let inst = &function.insts[value];
    match inst.op {
        Op::Const => Some(inst.imm),
        Op::Param => params[node.params.iter().position(|&param| param == value)?],
        op if op.is_pure() && depth > 0 => {
            let mut args = [0; 4];
            for (bits, &arg) in args.iter_mut().zip(inst.args()) {
                *bits = evaluate(function, node, params, arg, depth - 1)?;
            }
            op.evaluate(args)
        }
        _ => None,
    }
}
