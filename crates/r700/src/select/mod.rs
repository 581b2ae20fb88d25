//! Chooses the chip's instructions for a [`Unit`].
//!
//! Every value gets an instruction of its own, and a use that can absorb it as a modifier or a
//! fused multiply looks through to its operands. What is left unused is then removed.

mod alu;
mod compare;
mod fetch;
mod structure;

use rustc_hash::FxHashMap;
use shadelane_ir::{
    self as ir, Exit, Function, Label, MemoryId, Node, Op, Region, Span, Table, Value,
};
use shadelane_opt::{Divergence, Uniformity};

use crate::Error;
use crate::isa::GENERAL_REGISTERS;
use crate::machine::{Array, Code, Element, Inst, Kind, Pin, Reg, Src};
use crate::native::{ADD, Native};
use crate::unit::Unit;
use structure::{Branch, Exits, Stmt};

struct Selector<'a> {
    unit: &'a Unit,
    function: &'a Function,
    /// Whether to repeat a product in each add that reads it, even if it is needed anyway.
    repeats_products: bool,
    uniformity: Uniformity,
    uses: Table<Value, u32>,
    /// How many of its uses are adds.
    sums: Table<Value, u32>,
    /// The longest chain of instructions that leads to each value.
    depths: Table<Value, u32>,
    regs: Table<Value, Reg>,
    code: Code,
    arrays: FxHashMap<MemoryId, usize>,
    /// The open blocks and loops, outermost first.
    open: Vec<Open<'a>>,
    run: Run,
    span: Span,
    error: Option<Error>,
}

struct Open<'a> {
    label: Label,
    results: &'a [Value],
    is_loop: bool,
}

/// The instructions since control flow last parted or joined.
#[derive(Default)]
struct Run {
    insts: Vec<Inst>,
    /// Where each value of the run is computed.
    defined_at: FxHashMap<Value, usize>,
    /// The fetches, kills and `CUBE`s, by their ops and sources.
    shared: FxHashMap<fetch::Key, usize>,
    /// The last gradient fetch in each direction, and how many of its channels are taken.
    gradients: [Option<(usize, usize)>; 2],
}

pub(crate) fn select(unit: &Unit, repeats_products: bool) -> Result<Code, Error> {
    let function = unit.module.entry();
    let values = function.insts.len();
    let varying = vec![Divergence::Varying; function.params.len()];
    let mut selector = Selector {
        unit,
        function,
        repeats_products,
        uniformity: Uniformity::new(function, &unit.module.memories, &varying),
        uses: function.use_counts(),
        sums: Table::filled(0, values),
        depths: Table::filled(0, values),
        regs: (0..values).collect(),
        code: Code {
            pins: vec![Pin::default(); values],
            calls_fetch_shader: unit.calls_fetch_shader,
            ..Code::default()
        },
        arrays: FxHashMap::default(),
        open: Vec::new(),
        run: Run::default(),
        span: Span::default(),
        error: None,
    };
    for (param, home) in function.params.iter().zip(&unit.inputs) {
        selector.code.pins[param.index()] = Pin {
            register: Some(home.register),
            channel: Some(home.channel),
        };
    }
    function.walk_insts(|value, inst| {
        if Native::of(inst) == Some(ADD) {
            inst.args().iter().for_each(|&arg| selector.sums[arg] += 1);
        }
        let deepest = inst.args().iter().map(|&arg| selector.depths[arg]).max();
        selector.depths[value] = deepest.unwrap_or(0) + 1;
    });

    let mut body = selector.nodes(&function.body.nodes);
    selector.exports(function.body.exit.args());
    selector.end_run(&mut body);
    let mut code = selector.code;
    code.blocks = structure::flatten(body);
    code.remove_unused();
    selector.error.map_or(Ok(code), Err)
}

impl<'a> Selector<'a> {
    fn push(&mut self, inst: Inst) -> usize {
        let span = self.span;
        self.run.insts.push(Inst { span, ..inst });
        self.run.insts.len() - 1
    }

    fn end_run(&mut self, body: &mut Vec<Stmt>) {
        let insts = std::mem::take(&mut self.run).insts;
        if !insts.is_empty() {
            body.push(Stmt::Run(insts));
        }
    }

    fn nodes(&mut self, nodes: &'a [Node]) -> Vec<Stmt> {
        let mut body = Vec::new();
        for node in nodes {
            match node {
                Node::Inst(value) => {
                    self.inst(*value);
                    if self.function.insts[*value].op == Op::Discard {
                        self.leave_loops(&mut body);
                    }
                }
                Node::Call(call) => self.call(call),
                Node::If(node) => self.branch(node, &mut body),
                Node::Block(node) => self.block(node, &mut body),
                Node::Loop(node) => self.repeat(node, &mut body),
            }
        }
        body
    }

    /// Selects a whole region, whose yield goes to `receivers`.
    fn region(&mut self, region: &'a Region, receivers: &[Value]) -> Vec<Stmt> {
        let mut body = self.nodes(&region.nodes);
        match &region.exit {
            Exit::Yield(args) => self.assign(receivers, args),
            Exit::Break(label, args) => {
                let target = self.open.iter().find(|open| open.label == *label);
                self.assign(target.map_or(&[], |open| open.results), args);
                self.end_run(&mut body);
                body.push(Stmt::Break(*label));
            }
            Exit::Unreachable => {}
        }
        self.end_run(&mut body);
        body
    }

    /// Copies values to a construct's results or parameters, all at once.
    fn assign(&mut self, receivers: &[Value], args: &[Value]) {
        self.span = Span::default();
        let mut sources: Vec<Src> = args.iter().map(|&arg| self.modified(arg)).collect();
        for (index, source) in sources.iter_mut().enumerate() {
            let overwritten = |earlier: &Value| source.reg() == Some(earlier.index());
            if receivers[..index].iter().any(overwritten) {
                *source = self.copied(*source);
            }
        }
        for (receiver, source) in receivers.iter().zip(sources) {
            self.push(Inst::copy(receiver.index(), source));
        }
    }

    /// The outermost loop that a discarded pixel should leave, as the chip lets it run on.
    fn loop_left_by_discard(&self) -> Option<&Open<'a>> {
        let mut loops = self.open.iter().filter(|open| open.is_loop);
        loops.next().filter(|_| !self.unit.is_exact)
    }

    fn leave_loops(&mut self, body: &mut Vec<Stmt>) {
        if let Some(&Open { label, results, .. }) = self.loop_left_by_discard() {
            for result in results {
                self.push(Inst::copy(result.index(), Src::bits(0)));
            }
            self.end_run(body);
            body.push(Stmt::Break(label));
        }
    }

    fn branch(&mut self, node: &'a ir::If, body: &mut Vec<Stmt>) {
        self.span = self.function.insts[node.condition].span;
        let is_empty = |arm: &Region| *arm == Region::default();
        let only_discards = |arm: &Region| {
            let discards = |value: Value| self.function.insts[value].op == Op::Discard;
            matches!(arm.nodes[..], [Node::Inst(value)] if discards(value)) && arm.exit.yields()
        };
        if self.loop_left_by_discard().is_none() {
            for (arm, other, when) in [
                (&node.then, &node.otherwise, true),
                (&node.otherwise, &node.then, false),
            ] {
                if only_discards(arm) && is_empty(other) {
                    return self.kill(node.condition, when);
                }
            }
        }
        let (test, runs_then) = self.predicate(node.condition, !is_empty(&node.then));
        self.end_run(body);
        let mut arms = [&node.then, &node.otherwise].map(|arm| self.region(arm, &node.results));
        if !runs_then {
            arms.reverse();
        }
        body.push(Stmt::If(Box::new(Branch {
            test,
            arms,
            is_uniform: self.uniformity.is_uniform(node.condition),
        })));
    }

    fn inside(&mut self, open: Open<'a>, region: &'a Region, receivers: &[Value]) -> Vec<Stmt> {
        self.open.push(open);
        let body = self.region(region, receivers);
        self.open.pop();
        body
    }

    fn block(&mut self, node: &'a ir::Block, body: &mut Vec<Stmt>) {
        self.end_run(body);
        let open = Open {
            label: node.label,
            results: &node.results,
            is_loop: false,
        };
        let inside = self.inside(open, &node.body, &node.results);
        let exits = Exits::new(node.label, &mut self.code);
        let is_outer = |label| self.open.iter().any(|open| open.label == label);
        body.extend(exits.of_block(inside, is_outer));
    }

    fn repeat(&mut self, node: &'a ir::Loop, body: &mut Vec<Stmt>) {
        self.assign(&node.params, &node.initial);
        self.end_run(body);
        let open = Open {
            label: node.label,
            results: &node.results,
            is_loop: true,
        };
        let inside = self.inside(open, &node.body, &node.params);
        body.extend(Exits::new(node.label, &mut self.code).of_loop(inside));
    }

    /// `results` is empty if the program never ends.
    fn exports(&mut self, results: &[Value]) {
        self.span = Span::default();
        for target in &self.unit.exports {
            let values = target.results.map(|index| results.get(index?).copied());
            let sources = values.map(|value| value.map_or(Src::bits(0), |value| self.plain(value)));
            let kind = Kind::Export {
                kind: target.kind,
                index: target.index,
                written: target.results.map(|index| index.is_some()),
            };
            self.push(Inst::new(kind, &sources, None));
        }
    }

    /// The array that holds a memory, in the channel that has the fewest elements so far.
    fn array(&mut self, id: MemoryId) -> usize {
        let (memory, arrays) = (&self.unit.module.memories[id], &mut self.code.arrays);
        if memory.len as usize > GENERAL_REGISTERS {
            let message = format!(
                "`{}` is indexed by a variable, so it needs {} registers, and R700 has \
                 {GENERAL_REGISTERS}",
                memory.name, memory.len
            );
            self.error
                .get_or_insert(Error::at_source(self.span, message));
        }
        *self.arrays.entry(id).or_insert_with(|| {
            let load = |channel: &u8| -> u32 {
                let sharing = arrays.iter().filter(|array| array.channel == *channel);
                sharing.map(|array| u32::from(array.len)).sum()
            };
            let channel = (0..4).min_by_key(load).unwrap_or(0);
            let len = memory.len as u8;
            arrays.push(Array { len, channel });
            arrays.len() - 1
        })
    }

    /// A load or store of an array of registers. One that is known to miss does nothing.
    fn access(&mut self, value: Value, inst: &ir::Inst) -> Option<Inst> {
        let len = self.unit.module.memories[inst.memory()].len;
        let [index, stored, ..] = inst.operands;
        let sum = &self.function.insts[index];
        let added = self.function.constant(sum.operands[1]);
        let (index, offset) = match (self.function.constant(index), added) {
            (Some(offset), _) if offset < len => (None, offset),
            (Some(_), _) => {
                return (inst.op == Op::Load).then(|| Inst::copy(value.index(), Src::bits(0)));
            }
            (_, Some(offset)) if sum.op == Op::IAdd && offset < len => {
                (Some(sum.operands[0]), offset)
            }
            _ => (Some(index), 0),
        };
        let element = Element {
            array: self.array(inst.memory()),
            offset: offset as u8,
        };
        let index = index.map(|index| Src::of(self.regs[index]));
        Some(if inst.op == Op::Load {
            Inst::new(Kind::Load(element), index.as_slice(), Some(value.index()))
        } else {
            let sources: Vec<Src> = [self.modified(stored)].into_iter().chain(index).collect();
            Inst::new(Kind::Store(element), &sources, None)
        })
    }
}
