//! Copies the entry point through an [`Emitter`], reshaping control flow on the way.
//!
//! Calls are inlined, constant branches taken, small `if`s turned into selects, counted loops
//! unrolled, and blocks that nothing leaves early dissolved.

use shadelane_ir::{
    Block, Call, Callee, Exit, Function, FunctionId, If, Input, Inst, Label, Loop, Module, Node,
    Op, Precision, Region, Table, Type, Value,
};

use crate::axes::separable_cost;
use crate::{Axes, Emitter, Options, op_cost, region_cost, trip_count};

/// Unrolling stops once it has added this many times `unroll_indexing_cost` in all, or `MAX_UNROLLED`.
const UNROLL_BUDGET: u32 = 32;
const MAX_UNROLLED: u32 = 80_000;

/// Hoisting one part in this many of a loop's work is worth unrolling it for.
const SEPARABLE_SHARE: u32 = 12;

/// A back end's own rewrites. The operands that it sees are already in the new function.
pub trait Lowering {
    /// Gives what replaces an instruction, or `None` to keep it.
    fn inst(&mut self, _emitter: &mut Emitter<'_>, _inst: &Inst) -> Option<Value> {
        None
    }

    /// Gives what replaces a call of a texture or child, or `None` to keep it.
    fn call(&mut self, _: &mut Emitter<'_>, _: Callee, _args: &[Value]) -> Option<Vec<Value>> {
        None
    }
}

/// Lowers nothing.
impl Lowering for () {}

/// Replaces a module's functions with its entry point, inlined and simplified.
///
/// The module must pass [`crate::check_size`]. Dead code may remain. Says whether a loop or
/// branch went away, after which another round may find more.
pub fn rewrite(module: &mut Module, options: &Options, lowering: &mut dyn Lowering) -> bool {
    let entry = module.entry();
    let size = module.functions.iter().map(|f| f.insts.len()).sum();
    let mut emitter = Emitter::new(&entry.name, &module.memories, size, options.hoist);
    let local_size = module.local_size();
    let params = entry.params.iter().zip(&module.inputs);
    let params = params.map(|(&param, input)| {
        let param = emitter.param(entry.insts[param].ty);
        let bound = match *input {
            Input::LocalId(axis) => local_size[axis as usize].saturating_sub(1),
            Input::GlobalId(_) | Input::GroupId(_) | Input::GroupCount(_) => i32::MAX as u32,
            _ => u32::MAX,
        };
        if let Some(axes) = Axes::of_input(*input) {
            emitter.set_axes(param, axes);
        }
        emitter.assume_at_most(param, bound)
    });
    let params: Vec<Value> = params.collect();
    let mut rewriter = Rewriter {
        module,
        options,
        lowering,
        emitter,
        idle: module.functions.iter().map(|_| None).collect(),
        unroll_budget: MAX_UNROLLED.min(options.unroll_indexing_cost.saturating_mul(UNROLL_BUDGET)),
        reshaped: false,
    };
    let flow = rewriter.inline(module.entry, &params);
    let results = rewriter.yielded(flow, &entry.results);
    let reshaped = rewriter.reshaped;
    module.functions = vec![rewriter.emitter.finish(&results)].into();
    module.entry = FunctionId(0);
    reshaped
}

/// How copied code ends. The values are new ones.
enum Flow {
    Yield(Vec<Value>),
    /// A break that is not emitted yet, since its target may have been dissolved. The label is old.
    Break(Label, Vec<Value>),
    Unreachable,
}

/// A function that is being copied.
struct Source<'a> {
    function: &'a Function,
    values: Table<Value, Value>,
    labels: Table<Label, Label>,
    break_counts: Table<Label, u32>,
}

impl Source<'_> {
    fn map(&self, values: &[Value]) -> Vec<Value> {
        values.iter().map(|&value| self.values[value]).collect()
    }

    fn bind(&mut self, old: &[Value], new: &[Value]) {
        for (&old, &new) in old.iter().zip(new) {
            self.values[old] = new;
        }
    }

    fn types(&self, values: &[Value]) -> Vec<Type> {
        values.iter().map(|&v| self.function.insts[v].ty).collect()
    }
}

struct Rewriter<'a> {
    module: &'a Module,
    options: &'a Options,
    lowering: &'a mut dyn Lowering,
    emitter: Emitter<'a>,
    /// The tables of functions that were inlined before, to use again.
    idle: Table<FunctionId, Option<Source<'a>>>,
    unroll_budget: u32,
    reshaped: bool,
}

impl<'a> Rewriter<'a> {
    fn source(&mut self, function: &'a Function) -> Source<'a> {
        let labels = function.label_count as usize;
        let mut break_counts = Table::filled(0, labels);
        function.body.walk_exits(&mut |exit| {
            if let Exit::Break(label, _) = exit {
                break_counts[*label] += 1;
            }
        });
        let values = function.insts.iter().map(|inst| match inst.op {
            Op::Const => self.emitter.constant(inst.ty, inst.imm),
            _ => Value(0),
        });
        Source {
            function,
            values: values.collect(),
            labels: Table::filled(Label(0), labels),
            break_counts,
        }
    }

    fn inline(&mut self, id: FunctionId, args: &[Value]) -> Flow {
        let function = &self.module.functions[id];
        let mut source = self.idle[id]
            .take()
            .unwrap_or_else(|| self.source(function));
        source.bind(&function.params, args);
        let flow = self.region(&mut source, &function.body);
        self.idle[id] = Some(source);
        flow
    }

    /// Copies a region's nodes into the open region.
    fn region(&mut self, source: &mut Source<'a>, region: &Region) -> Flow {
        for node in &region.nodes {
            let flow = match node {
                Node::Inst(value) => {
                    self.inst(source, *value);
                    continue;
                }
                Node::Call(call) => self.call(source, call),
                Node::If(node) => self.branch(source, node),
                Node::Block(node) => self.block(source, node),
                Node::Loop(node) => self.repeat(source, node),
            };
            match flow {
                _ if !self.emitter.is_reachable() => return Flow::Unreachable,
                Flow::Yield(results) => source.bind(node.results(), &results),
                _ => return flow,
            }
        }
        match &region.exit {
            Exit::Yield(args) => Flow::Yield(source.map(args)),
            Exit::Break(label, args) => Flow::Break(*label, source.map(args)),
            Exit::Unreachable => Flow::Unreachable,
        }
    }

    /// Emits the break that a flow ends in, if any.
    fn emit_break(&mut self, source: &Source, flow: Flow) -> Flow {
        let Flow::Break(label, args) = flow else {
            return flow;
        };
        self.emitter.break_to(source.labels[label], &args);
        Flow::Unreachable
    }

    /// What a flow yields, or stand-ins where it does not.
    fn yielded(&mut self, flow: Flow, types: &[Type]) -> Vec<Value> {
        if let Flow::Yield(values) = flow {
            return values;
        }
        self.emitter.unreachable();
        self.emitter.zeros(types)
    }

    /// Copies a region as the whole of the open one.
    fn whole_region(
        &mut self,
        source: &mut Source<'a>,
        body: &Region,
        types: &[Type],
    ) -> Vec<Value> {
        let flow = self.region(source, body);
        let flow = self.emit_break(source, flow);
        self.yielded(flow, types)
    }

    fn inst(&mut self, source: &mut Source, value: Value) {
        let mut inst = source.function.insts[value];
        for arg in inst.args_mut() {
            *arg = source.values[*arg];
        }
        self.emitter.set_origin(inst.span, inst.precision);
        // What folds is not lowered, so that a counted loop's test always folds.
        let is_known = |&arg: &Value| self.emitter.known(arg).is_some();
        let folds = inst.op.is_pure() && inst.op.arity() > 0 && inst.args().iter().all(is_known);
        let lowered = match folds {
            true => None,
            false => self.lowering.inst(&mut self.emitter, &inst),
        };
        source.values[value] = lowered.unwrap_or_else(|| self.emitter.emit(inst));
    }

    fn call(&mut self, source: &Source, call: &Call) -> Flow {
        let args = source.map(&call.args);
        if let Callee::Function(id) = call.callee {
            return self.inline(id, &args);
        }
        let first = call.results.first().map(|&r| &source.function.insts[r]);
        let precision = first.map_or(Precision::Full, |result| result.precision);
        self.emitter.set_origin(call.span, precision);
        let lowered = self.lowering.call(&mut self.emitter, call.callee, &args);
        let types = source.types(&call.results);
        Flow::Yield(lowered.unwrap_or_else(|| self.emitter.call(call.callee, &args, &types)))
    }

    fn branch(&mut self, source: &mut Source<'a>, node: &If) -> Flow {
        let mut condition = source.values[node.condition];
        let (mut then, mut otherwise) = (&node.then, &node.otherwise);
        if let Some(bits) = self.emitter.known(condition) {
            self.reshaped = true;
            return self.region(source, if bits != 0 { then } else { otherwise });
        }
        let mut budget = self.options.select_cost;
        if self.is_speculable(source.function, node, &mut budget) {
            return self.select(source, node);
        }
        if then.exit.yields() && !otherwise.exit.yields() {
            condition = self.emitter.op(Op::BNot, &[condition]);
            (then, otherwise) = (otherwise, then);
        }
        self.emitter.begin_if(condition);
        if !then.exit.yields() {
            // The other arm is simply what comes next.
            self.whole_region(source, then, &[]);
            self.emitter.end_if(&[]);
            return self.region(source, otherwise);
        }
        let types = source.types(&node.results);
        let yielded = self.whole_region(source, then, &types);
        self.emitter.begin_else(&yielded);
        let yielded = self.whole_region(source, otherwise, &types);
        Flow::Yield(self.emitter.end_if(&yielded))
    }

    /// Whether both arms can run regardless, within `budget`.
    fn is_speculable(&self, function: &Function, node: &If, budget: &mut u32) -> bool {
        [&node.then, &node.otherwise].into_iter().all(|arm| {
            let mut is_cheap = |node: &Node| {
                let (is_safe, cost) = match node {
                    Node::Inst(value) => {
                        let inst = &function.insts[*value];
                        let is_fixed = || function.constant(inst.operands[0]).is_some();
                        let is_cheap = inst.op.is_pure() || is_fixed();
                        (self.emitter.is_movable(inst) && is_cheap, op_cost(inst.op))
                    }
                    Node::If(inner) if *budget > 0 => {
                        *budget -= 1;
                        let is_safe = self.is_speculable(function, inner, budget);
                        (is_safe, inner.results.len() as u32)
                    }
                    _ => (false, 0),
                };
                budget
                    .checked_sub(cost)
                    .map(|left| *budget = left)
                    .is_some()
                    && is_safe
            };
            arm.exit.yields() && arm.nodes.iter().all(&mut is_cheap)
        })
    }

    fn select(&mut self, source: &mut Source<'a>, node: &If) -> Flow {
        let condition = source.values[node.condition];
        let then = self.whole_region(source, &node.then, &[]);
        let otherwise = self.whole_region(source, &node.otherwise, &[]);
        let span = source.function.insts[node.condition].span;
        let pairs = node.results.iter().zip(then.into_iter().zip(otherwise));
        let selects = pairs.map(|(&result, (a, b))| {
            let precision = source.function.insts[result].precision;
            self.emitter.set_origin(span, precision);
            self.emitter.op(Op::Select, &[condition, a, b])
        });
        Flow::Yield(selects.collect())
    }

    fn block(&mut self, source: &mut Source<'a>, node: &Block) -> Flow {
        let ends_in_break = matches!(node.body.exit, Exit::Break(to, _) if to == node.label);
        let is_left_early = source.break_counts[node.label] > u32::from(ends_in_break);
        self.scope(
            source,
            node.label,
            &node.results,
            is_left_early,
            |this, source| this.region(source, &node.body),
        )
    }

    /// Copies code that stands for the construct `label`, in a block if it needs one.
    fn scope(
        &mut self,
        source: &mut Source<'a>,
        label: Label,
        results: &[Value],
        needs_block: bool,
        copy: impl FnOnce(&mut Self, &mut Source<'a>) -> Flow,
    ) -> Flow {
        if needs_block {
            source.labels[label] = self.emitter.begin_block();
        }
        let flow = match copy(self, source) {
            Flow::Break(to, args) if to == label => Flow::Yield(args),
            flow => flow,
        };
        if !needs_block {
            return flow;
        }
        let flow = self.emit_break(source, flow);
        let yielded = self.yielded(flow, &source.types(results));
        Flow::Yield(self.emitter.end_block(&yielded))
    }

    fn repeat(&mut self, source: &mut Source<'a>, node: &Loop) -> Flow {
        let initial = source.map(&node.initial);
        source.bind(&node.params, &initial);
        if let Some(trips) = self.trips_to_unroll(source, node, &initial) {
            return self.unroll(source, node, trips);
        }
        // A parameter that never changes stays bound to its first value.
        let next = node.body.exit.args();
        let changes = |&i: &usize| next[i] != node.params[i] && next[i] != node.initial[i];
        let changing: Vec<usize> = (0..node.params.len()).filter(changes).collect();
        let pick = |values: &[Value]| changing.iter().map(|&i| values[i]).collect::<Vec<_>>();
        let (label, params) = self.emitter.begin_loop(&pick(&initial));
        source.labels[node.label] = label;
        source.bind(&pick(&node.params), &params);
        let next = self.whole_region(source, &node.body, &source.types(&node.params));
        let results = source.types(&node.results);
        Flow::Yield(self.emitter.end_loop(&pick(&next), &results))
    }

    fn trips_to_unroll(&mut self, source: &Source, node: &Loop, initial: &[Value]) -> Option<u32> {
        if !node.body.exit.yields() {
            return Some(0);
        }
        if self.options.unroll_cost == 0 {
            return None;
        }
        let (mut indexes, mut has_loop) = (false, false);
        node.body.walk(&mut |node| match node {
            Node::Inst(value) => {
                let inst = &source.function.insts[*value];
                indexes |= matches!(inst.op, Op::Load | Op::Store)
                    && self.module.memories[inst.memory()].is_variable();
            }
            _ => has_loop |= matches!(node, Node::Loop(_)),
        });
        // Inner loops go first, so that the cost seen here is the real one.
        let mut allowance = match (indexes, has_loop) {
            (true, _) => self.options.unroll_indexing_cost,
            (false, false) => self.options.unroll_cost,
            (false, true) => 0,
        };
        let cost = region_cost(source.function, &node.body).max(1);
        let outer = |value: Value| self.emitter.axes(source.values[value]);
        let is_movable = |inst: &Inst| self.emitter.is_movable(inst);
        let separable = || separable_cost(source.function, node, outer, is_movable);
        let generous = self.options.unroll_separable_cost;
        if !has_loop && cost < generous && separable() * SEPARABLE_SHARE >= cost {
            allowance = allowance.max(generous);
        }
        let limit =
            (allowance.min(self.unroll_budget) / cost).clamp(1, self.options.unroll_trips.max(1));
        let known = initial.iter().map(|&value| self.emitter.known(value));
        let trips = trip_count(source.function, node, known.collect(), limit)?;
        // Even one trip copies the code ahead of the test twice.
        self.unroll_budget = self.unroll_budget.checked_sub(trips * cost)?;
        Some(trips)
    }

    fn unroll(&mut self, source: &mut Source<'a>, node: &Loop, trips: u32) -> Flow {
        self.reshaped = true;
        // With one break, in a test that the count rests on, the copies simply run on.
        let leaves = |arm: &Region| matches!(arm.exit, Exit::Break(to, _) if to == node.label);
        let mut exits = 0;
        node.body
            .walk_exits(&mut |exit| exits += u32::from(!exit.yields()));
        let is_test = |node: &Node| matches!(node, Node::If(test) if leaves(&test.then));
        let is_plain = exits == 1 && node.body.nodes.iter().any(is_test);
        self.scope(
            source,
            node.label,
            &node.results,
            !is_plain,
            |this, source| {
                for _ in 0..=trips {
                    match this.region(source, &node.body) {
                        Flow::Yield(next) => source.bind(&node.params, &next),
                        flow => return flow,
                    }
                }
                unreachable!("the folder and the trip count evaluate alike")
            },
        )
    }
}
