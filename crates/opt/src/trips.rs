//! Counts a loop's iterations by running its counters.

use shadelane_ir::{Exit, Function, Inst, Loop, Node, Op, Value};

/// How far to follow operands. Counters are short expressions.
const MAX_DEPTH: u32 = 5;

/// Gives the result of an instruction from the bits of its operands.
pub type Evaluator = fn(&Inst, [u32; 4]) -> Option<u32>;

/// How many times the loop can repeat, if that is at most `limit`. Other breaks may leave sooner.
///
/// `params` holds the bits of each parameter on the first iteration, where they are known.
pub fn trip_count(
    function: &Function,
    node: &Loop,
    params: Vec<Option<u32>>,
    limit: u32,
) -> Option<u32> {
    let counters = Counters::new(function, |inst, args| inst.op.evaluate(args));
    let tests = exit_tests(node).map(|(_, condition, outcome)| (condition, outcome));
    Some(
        counters
            .run(node, params, tests.collect(), limit, |_| {})?
            .0,
    )
}

/// Each test in a loop's own body that leaves it: its place there, its condition, and the outcome.
pub fn exit_tests(node: &Loop) -> impl Iterator<Item = (usize, Value, bool)> {
    let nodes = node.body.nodes.iter().enumerate();
    nodes.filter_map(|(at, node)| match node {
        Node::If(test) if !test.then.exit.yields() => Some((at, test.condition, true)),
        Node::If(test) if !test.otherwise.exit.yields() => Some((at, test.condition, false)),
        _ => None,
    })
}

/// Works out the values that follow from constants and from the counters of loops.
pub struct Counters<'a> {
    pub function: &'a Function,
    evaluate: Evaluator,
    /// The parameters of enclosing loops that are known.
    outer: Vec<(Value, u32)>,
}

impl<'a> Counters<'a> {
    pub fn new(function: &'a Function, evaluate: Evaluator) -> Self {
        Self {
            function,
            evaluate,
            outer: Vec::new(),
        }
    }

    /// Says what an enclosing loop's parameters are.
    pub fn set(&mut self, params: &[Value], bits: impl IntoIterator<Item = Option<u32>>) {
        self.outer.retain(|(param, _)| !params.contains(param));
        let known = params.iter().zip(bits);
        (self.outer).extend(known.filter_map(|(&param, bits)| Some((param, bits?))));
    }

    pub fn known(&self, value: Value) -> Option<u32> {
        self.value(&[], &[], value, MAX_DEPTH)
    }

    /// Runs a loop until one of `tests` has its outcome, and gives the repeats before that and the
    /// test. `each` sees the parameters of each iteration.
    pub fn run(
        &self,
        node: &Loop,
        mut params: Vec<Option<u32>>,
        mut tests: Vec<(Value, bool)>,
        limit: u32,
        mut each: impl FnMut(&[Option<u32>]),
    ) -> Option<(u32, Option<Value>)> {
        let mut updated = params.clone();
        for trips in 0..=limit {
            each(&params);
            let Exit::Yield(next) = &node.body.exit else {
                return Some((0, None));
            };
            let known = |value| self.value(&node.params, &params, value, MAX_DEPTH);
            let mut left_by = None;
            tests.retain(|&(condition, outcome)| {
                let bits = known(condition);
                if bits.is_some_and(|bits| (bits != 0) == outcome) {
                    left_by.get_or_insert(condition);
                }
                bits.is_some()
            });
            if left_by.is_some() || tests.is_empty() {
                return left_by.map(|_| (trips, left_by));
            }
            for (param, &value) in updated.iter_mut().zip(next) {
                *param = param.and_then(|_| known(value));
            }
            params.copy_from_slice(&updated);
        }
        None
    }

    fn value(
        &self,
        params: &[Value],
        bits: &[Option<u32>],
        value: Value,
        depth: u32,
    ) -> Option<u32> {
        let inst = &self.function.insts[value];
        match inst.op {
            Op::Const => Some(inst.imm),
            Op::Param => match params.iter().position(|&param| param == value) {
                Some(index) => bits[index],
                None => Some(self.outer.iter().find(|outer| outer.0 == value)?.1),
            },
            op if op.is_pure() && depth > 0 => {
                let mut args = [0; 4];
                for (known, &arg) in args.iter_mut().zip(inst.args()) {
                    *known = self.value(params, bits, arg, depth - 1)?;
                }
                (self.evaluate)(inst, args)
            }
            _ => None,
        }
    }
}
