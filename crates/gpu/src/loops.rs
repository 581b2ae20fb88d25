//! How often each loop runs, so that a cost can weigh the code in it.
//!
//! A loop's count is known if its counters alone make it leave. Any other way out is taken never to
//! happen, so the count is the most that it can be. An inner loop whose bounds follow an outer
//! counter is counted for each value of that. A loop with no known count is taken to run once.

use std::collections::BTreeMap;

use shadelane_ir::{Exit, Function, Label, Loop, Node, Op, Region, Span, Value};
use shadelane_opt::{Counters, Evaluator, exit_tests};

/// The most iterations that are run to count all of a program's loops.
const FUEL: u32 = 1 << 22;

/// One loop of a compiled program.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LoopCount {
    /// Where its test is.
    pub span: Span,
    /// Its mean iterations each time that it is entered, if they are known.
    pub iterations: Option<f64>,
}

/// How often some code runs, if it is reached.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Runs {
    /// Where each loop that can be left early is left in its first iteration.
    pub least: f64,
    /// Where none is left early.
    pub most: f64,
}

impl Runs {
    const ONCE: Self = Self {
        least: 1.0,
        most: 1.0,
    };

    fn plus(self, other: Self) -> Self {
        Self {
            least: self.least + other.least,
            most: self.most + other.most,
        }
    }
}

#[derive(Clone, Copy, Debug, Default)]
struct Totals {
    span: Span,
    is_loop: bool,
    is_unknown: bool,
    entries: f64,
    runs: Runs,
}

/// The counts of a function's loops.
#[derive(Clone, Debug, Default)]
pub struct Loops(BTreeMap<u32, Totals>);

impl Loops {
    /// `evaluate` gives the result of an instruction, which may be one of the target's own.
    pub fn count(function: &Function, evaluate: Evaluator) -> Self {
        let mut survey = Survey {
            counters: Counters::new(function, evaluate),
            loops: Self::default(),
            fuel: FUEL,
        };
        survey.region(&function.body, Runs::ONCE);
        survey.loops
    }

    /// How often the body of a loop or block runs in all. Code in neither runs once.
    pub fn runs(&self, within: Option<Label>) -> Runs {
        let totals = within.and_then(|label| self.0.get(&label.0));
        totals.map_or(Runs::ONCE, |totals| totals.runs)
    }

    pub fn counts(&self) -> Vec<LoopCount> {
        let loops = self.0.values().filter(|totals| totals.is_loop);
        let count = |totals: &Totals| LoopCount {
            span: totals.span,
            iterations: (!totals.is_unknown).then_some(totals.runs.most / totals.entries),
        };
        loops.map(count).collect()
    }
}

struct Survey<'a> {
    counters: Counters<'a>,
    loops: Loops,
    fuel: u32,
}

impl Survey<'_> {
    fn region(&mut self, region: &Region, runs: Runs) {
        self.fuel = self.fuel.saturating_sub(region.nodes.len() as u32 / 16);
        for node in &region.nodes {
            if let Node::Loop(node) = node {
                self.repeat(node, runs);
                continue;
            }
            if let Node::Block(node) = node {
                let totals = self.loops.0.entry(node.label.0).or_default();
                totals.runs = totals.runs.plus(runs);
            }
            node.regions().for_each(|inner| self.region(inner, runs));
        }
    }

    fn repeat(&mut self, node: &Loop, entries: Runs) {
        let function = self.counters.function;
        let tests = single_tests(function, node);
        let spans = tests.iter().map(|test| function.insts[test.0].span);
        let span = spans.filter(|&own| own != Span::default()).min();
        let iterations = self.iterations(node, &tests, &mut |_| {});
        let totals = self.loops.0.entry(node.label.0).or_default();
        let inner = labels_inside(&node.body);
        let count = f64::from(iterations.unwrap_or(1));
        let may_leave_early = tests.len().max(ways_out(node, &inner)) > 1;
        let runs = Runs {
            least: entries.least * if may_leave_early { 1.0 } else { count },
            most: entries.most * count,
        };
        *totals = Totals {
            span: span.unwrap_or_default(),
            is_loop: true,
            is_unknown: totals.is_unknown || iterations.is_none(),
            entries: totals.entries + entries.most,
            runs: totals.runs.plus(runs),
        };

        let before = Vec::from_iter(inner.iter().map(|label| self.loops.0.get(label).copied()));
        self.region(&node.body, runs);
        let has_unknown = inner.iter().any(|label| self.loops.0[label].is_unknown);
        let Some(count) = iterations.filter(|&count| has_unknown && count < self.fuel / 64) else {
            return;
        };
        // The inner bounds may follow this loop's counters, so take its iterations one by one.
        for (label, totals) in inner.into_iter().zip(before) {
            self.loops.0.insert(label, totals.unwrap_or_default());
        }
        let mut states = Vec::new();
        self.iterations(node, &tests, &mut |params| states.push(params.to_vec()));
        for (number, params) in states.into_iter().take(count as usize).enumerate() {
            let least = if may_leave_early && number > 0 {
                0.0
            } else {
                entries.least
            };
            self.counters.set(&node.params, params);
            self.region(&node.body, Runs { least, ..entries });
        }
        self.counters.set(&node.params, std::iter::repeat(None));
    }

    /// How often the bulk of a loop's body runs, if that is known.
    fn iterations(
        &mut self,
        node: &Loop,
        tests: &[(Value, bool, bool)],
        each: &mut dyn FnMut(&[Option<u32>]),
    ) -> Option<u32> {
        let initial = node.initial.iter().map(|&value| self.counters.known(value));
        let outcomes = tests.iter().map(|test| (test.0, test.1)).collect();
        let mut spent = 0;
        let ended = self
            .counters
            .run(node, initial.collect(), outcomes, self.fuel, |params| {
                spent += 1;
                each(params);
            });
        self.fuel = self.fuel.saturating_sub(spent);
        let (repeats, condition) = ended?;
        let is_at_top = tests.iter().any(|test| Some(test.0) == condition && test.2);
        Some((repeats + u32::from(!is_at_top)).max(1))
    }
}

fn ways_out(node: &Loop, inner: &[u32]) -> usize {
    let mut count = 0;
    let leaves = |region: &&Region| matches!(region.exit, Exit::Break(label, _) if !inner.contains(&label.0));
    node.body
        .walk(&mut |own| count += own.regions().filter(leaves).count());
    count + usize::from(leaves(&&node.body))
}

fn labels_inside(region: &Region) -> Vec<u32> {
    let mut labels = Vec::new();
    region.walk(&mut |node| match node {
        Node::Loop(node) => labels.push(node.label.0),
        Node::Block(node) => labels.push(node.label.0),
        _ => {}
    });
    labels
}

/// A loop's exit tests with `&&` and `||` taken apart, so that one unknown side does not hide the
/// other. Each has the outcome that leaves, and whether most of the body comes after it.
fn single_tests(function: &Function, node: &Loop) -> Vec<(Value, bool, bool)> {
    let nodes = &node.body.nodes;
    let size = |node: &Node| 1 + node.regions().map(Region::size).sum::<usize>();
    let half = nodes.iter().map(size).sum::<usize>() / 2;
    let mut tests = Vec::new();
    for (at, condition, outcome) in exit_tests(node) {
        let is_at_top = nodes[..at].iter().map(size).sum::<usize>() <= half && at + 1 < nodes.len();
        let mut pending = vec![(condition, outcome)];
        while let Some((value, outcome)) = pending.pop().filter(|_| tests.len() < 64) {
            let inst = &function.insts[value];
            let [a, b, ..] = inst.operands;
            match (inst.op, outcome) {
                (Op::BNot, _) => pending.push((a, !outcome)),
                (Op::BOr, true) | (Op::BAnd, false) => pending.extend([(b, outcome), (a, outcome)]),
                _ => match short_circuit(function, nodes, value, outcome) {
                    Some(sides) => pending.extend(sides),
                    None => tests.push((value, outcome, is_at_top)),
                },
            }
        }
    }
    tests
}

/// The two sides of a `&&` or `||` that is a branch, if either alone gives `outcome`.
fn short_circuit(
    function: &Function,
    nodes: &[Node],
    result: Value,
    outcome: bool,
) -> Option<[(Value, bool); 2]> {
    let branch = nodes.iter().find_map(|node| match node {
        Node::If(branch) if branch.results.contains(&result) => Some(branch),
        _ => None,
    })?;
    let index = branch.results.iter().position(|&own| own == result)?;
    let (Exit::Yield(then), Exit::Yield(otherwise)) = (&branch.then.exit, &branch.otherwise.exit)
    else {
        return None;
    };
    let is_outcome = |value| {
        function
            .constant(value)
            .is_some_and(|bits| (bits != 0) == outcome)
    };
    match (then[index], otherwise[index]) {
        (fixed, other) if is_outcome(fixed) => Some([(other, outcome), (branch.condition, true)]),
        (other, fixed) if is_outcome(fixed) => Some([(other, outcome), (branch.condition, false)]),
        _ => None,
    }
}
