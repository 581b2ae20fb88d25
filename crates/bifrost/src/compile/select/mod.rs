//! Instruction selection: from structured IR to machine IR.
//!
//! Every op gets instructions of its own, which may look through to the ops that gave their
//! operands. Whatever that makes needless is removed afterwards as dead code.

mod atomic;
mod emit;
mod float;
mod half;
mod image;
mod inputs;
mod integer;
mod memory;
mod outputs;
mod texture;

use rustc_hash::FxHashMap;
use shadelane_ir::{self as ir, Function, If, Label, Module, Node, Op, Region, Table, Value};

use super::fau::Pairing;
use super::flow;
use super::layout::Layout;
use super::mir::{Arg, Code, Effect, Exit, Word};
use super::prepare::Part;
use crate::Error;
use crate::interface::PreloadedMessage;
use crate::isa::{Flag, Opcode};
use emit::{Emitter, Operand, action};

/// What to select one program from, and how.
pub struct Request<'a> {
    pub module: &'a Module,
    pub layout: &'a Layout,
    pub part: Part,
    pub pairing: Pairing,
    /// If 16-bit arithmetic is to be used: whether each input is declared to have no more.
    pub half_inputs: Option<&'a [bool]>,
}

pub struct Selected {
    pub code: Code,
    pub preloaded_messages: Vec<PreloadedMessage>,
    /// The bits of a channel of each render target.
    pub target_bits: Vec<u32>,
}

pub fn select(request: &Request) -> Result<Selected, Error> {
    let function = request.module.entry();
    let mut selector = Selector {
        request,
        function,
        uses: function.use_counts(),
        places: Table::filled(None, function.insts.len()),
        out: Emitter::new(request.pairing),
        labels: FxHashMap::default(),
        halves: half::Halves::new(request),
        accesses: memory::Accesses::default(),
        ports: inputs::Ports::default(),
    };
    selector.take_inputs();
    selector.prepare_buffers();
    selector.nodes(&function.body.nodes, None)?;
    selector.out.span = ir::Span::default();
    let target_bits = match &function.body.exit {
        ir::Exit::Yield(results) => selector.give_outputs(results),
        _ => Vec::new(),
    };
    let Emitter {
        mut code, order, ..
    } = selector.out;
    flow::reorder(&mut code, &order);
    flow::simplify(&mut code);
    flow::remove_dead_code(&mut code);
    Ok(Selected {
        preloaded_messages: inputs::preload_messages(&mut code),
        code,
        target_bits,
    })
}

/// A block that several edges lead to, and the words through which they pass it values.
#[derive(Clone)]
struct Join {
    block: usize,
    words: Vec<Word>,
    /// The loop around its construct.
    within: Option<Label>,
}

struct Selector<'a> {
    request: &'a Request<'a>,
    function: &'a Function,
    uses: Table<Value, u32>,
    places: Table<Value, Option<Operand>>,
    out: Emitter,
    labels: FxHashMap<Label, Join>,
    halves: half::Halves,
    accesses: memory::Accesses,
    ports: inputs::Ports,
}

impl<'a> Selector<'a> {
    /// Where a value is, with the marks that a float instruction can apply for free.
    fn float(&mut self, value: Value) -> Operand {
        let inst = &self.function.insts[value];
        match inst.op {
            Op::Const if inst.imm == (-0f32).to_bits() => Operand::minus_zero(),
            Op::Const => inst.imm.into(),
            Op::FNeg => self.float(inst.operands[0]).negated(),
            Op::FAbs => {
                self.places[value].unwrap_or_else(|| self.float(inst.operands[0]).absolute())
            }
            _ => {
                self.settle(value);
                self.places[value].expect("a value is defined before it is used")
            }
        }
    }

    /// The 32 bits of a value.
    fn word(&mut self, value: Value) -> Operand {
        let operand = self.float(value);
        self.out.plain(operand)
    }

    fn constant(&self, value: Value) -> Option<u32> {
        self.function.constant(value)
    }

    /// The operands of `value`, if `op` defines it.
    fn operands(&self, value: Value, op: Op) -> Option<[Value; 4]> {
        let inst = &self.function.insts[value];
        (inst.op == op).then_some(inst.operands)
    }

    /// The same, if nothing else needs `value`, so that folding it in saves an instruction.
    fn foldable(&self, value: Value, op: Op) -> Option<[Value; 4]> {
        self.operands(value, op).filter(|_| self.uses[value] == 1)
    }

    /// The first operand of `value` and its constant second one, if `op` defines it.
    fn with_constant(&self, value: Value, op: Op) -> Option<(Value, u32)> {
        let [a, b, ..] = self.operands(value, op)?;
        Some((a, self.constant(b)?))
    }

    /// Selects `nodes`. If `end` is given, it also ends the block, by the region's exit.
    fn nodes(
        &mut self,
        nodes: &'a [Node],
        end: Option<(&'a ir::Exit, &Join)>,
    ) -> Result<(), Error> {
        for (index, node) in nodes.iter().enumerate() {
            if let Node::Inst(value) = node {
                self.inst(*value, &nodes[index + 1..])?;
                continue;
            }
            if let Node::Call(call) = node {
                self.texture(call)?;
                continue;
            }
            self.finish_pending();
            match node {
                Node::If(test) if self.conditional_discard(test) => {}
                Node::If(test) => {
                    let leaves = !test.then.exit.yields() && test.otherwise == Region::default();
                    if let Some(end) = end.filter(|_| leaves && index + 1 == nodes.len()) {
                        return self.branch(
                            test.condition,
                            [(&test.then.nodes, &test.then.exit), (&[], end.0)],
                            end.1,
                        );
                    }
                    let join = self.join(test.results.len());
                    let arms = [&test.then, &test.otherwise].map(|arm| (&arm.nodes[..], &arm.exit));
                    self.branch(test.condition, arms, &join)?;
                    self.enter(&join, &test.results);
                }
                Node::Block(block) => {
                    let join = self.join(block.results.len());
                    self.labels.insert(block.label, join.clone());
                    self.region(&block.body.nodes, &block.body.exit, &join)?;
                    self.enter(&join, &block.results);
                }
                Node::Loop(repeat) => {
                    let (top, after) = (
                        self.join(repeat.params.len()),
                        self.join(repeat.results.len()),
                    );
                    self.labels.insert(repeat.label, after.clone());
                    self.pass(&repeat.initial, &top);
                    self.out.end_block(Exit::Goto(top.block));
                    self.out.loop_depth += 1;
                    self.out.within = Some(repeat.label);
                    self.enter(&top, &repeat.params);
                    self.region(&repeat.body.nodes, &repeat.body.exit, &top)?;
                    self.out.loop_depth -= 1;
                    self.out.within = after.within;
                    self.enter(&after, &repeat.results);
                }
                Node::Inst(_) | Node::Call(_) => {}
            }
        }
        self.finish_pending();
        if let Some((exit, yield_to)) = end {
            let target = self.leave(exit, yield_to);
            self.out.end_block(target.map_or(Exit::End, Exit::Goto));
        }
        Ok(())
    }

    fn region(
        &mut self,
        nodes: &'a [Node],
        exit: &'a ir::Exit,
        yield_to: &Join,
    ) -> Result<(), Error> {
        let outer = self.out.open_scope();
        self.nodes(nodes, Some((exit, yield_to)))?;
        self.out.close_scope(outer);
        Ok(())
    }

    /// Emits what was held back to be combined with something later.
    fn finish_pending(&mut self) {
        self.settle_all();
        self.flush_stores(u8::MAX);
    }

    fn join(&mut self, values: usize) -> Join {
        Join {
            block: self.out.new_block(),
            within: self.out.within,
            words: (0..values).map(|_| self.out.code.new_word()).collect(),
        }
    }

    fn enter(&mut self, join: &Join, values: &[Value]) {
        self.out.begin_block(join.block);
        self.out.span = ir::Span::default();
        for (&value, &word) in values.iter().zip(&join.words) {
            let own = self.out.code.new_word();
            self.out.copy(own, word.into());
            self.places[value] = Some(own.into());
        }
    }

    fn pass(&mut self, values: &[Value], join: &Join) {
        self.out.span = ir::Span::default();
        for (&value, &word) in values.iter().zip(&join.words) {
            let source = self.float(value);
            self.out.copy(word, source);
        }
    }

    fn destination(&self, exit: &ir::Exit, yield_to: &Join) -> Option<Join> {
        match exit {
            ir::Exit::Yield(_) => Some(yield_to.clone()),
            ir::Exit::Break(label, _) => Some(self.labels[label].clone()),
            ir::Exit::Unreachable => None,
        }
    }

    /// Passes an exit's values on, and gives the block that it leads to.
    fn leave(&mut self, exit: &ir::Exit, yield_to: &Join) -> Option<usize> {
        let join = self.destination(exit, yield_to)?;
        self.pass(exit.args(), &join);
        Some(join.block)
    }

    /// An empty arm gets no block: its values are passed ahead of the branch, taken or not.
    fn branch(
        &mut self,
        condition: Value,
        arms: [(&'a [Node], &'a ir::Exit); 2],
        yield_to: &Join,
    ) -> Result<(), Error> {
        let span = self.function.insts[condition].span;
        self.out.span = span;
        let (tested, flags) = self.zero_test(condition);
        let tested = self.out.register(tested);
        let mut direct = arms.map(|(nodes, exit)| {
            let join = self
                .destination(exit, yield_to)
                .filter(|_| nodes.is_empty());
            join.map(|join| join.block)
        });
        if direct[0] == direct[1] {
            direct[0] = None;
        }
        let [taken, other] = [0, 1].map(|arm| {
            let target = direct[arm].and_then(|_| self.leave(arms[arm].1, yield_to));
            target.unwrap_or_else(|| self.out.new_block())
        });
        self.out.span = span;
        let branch = self.out.inst(action(
            Opcode::Branchz,
            &flags,
            &[tested.into(), Arg::Target.into()],
        ));
        self.out.push(branch);
        self.out.end_block(Exit::Branch { taken, other });
        for (arm, block) in [taken, other]
            .into_iter()
            .enumerate()
            .filter(|&(arm, _)| direct[arm].is_none())
        {
            // An arm that leaves a loop runs once, however often the loop does.
            let within = self.out.within;
            if let ir::Exit::Break(label, _) = arms[arm].1 {
                self.out.within = self.labels[label].within;
            }
            self.out.begin_block(block);
            self.region(arms[arm].0, arms[arm].1, yield_to)?;
            self.out.within = within;
        }
        Ok(())
    }

    /// Selects `if condition { discard }`, if that is what `test` is.
    fn conditional_discard(&mut self, test: &If) -> bool {
        let is_discard = |value: Value| self.function.insts[value].op == Op::Discard;
        let discards = matches!(test.then.nodes[..], [Node::Inst(only)] if is_discard(only));
        let is_plain = discards
            && test.then.exit == ir::Exit::default()
            && test.otherwise == Region::default();
        if is_plain {
            self.out.span = self.function.insts[test.condition].span;
            let (operands, flag) = match self
                .comparison(test.condition)
                .filter(|c| c.ty == Flag::F32)
            {
                Some(comparison) => (
                    comparison.operands.map(|value| self.float(value)),
                    comparison.test,
                ),
                // `true` is a NaN, which is unequal to anything.
                None => ([self.word(test.condition), 0.into()], Flag::Ne),
            };
            self.discard(flag, operands);
        }
        is_plain
    }

    fn discard(&mut self, test: Flag, operands: [Operand; 2]) {
        self.flush_stores(u8::MAX);
        let mut inst = self
            .out
            .inst(action(Opcode::Discard, &[Flag::F32, test], &operands));
        inst.effect = Effect {
            reads: Effect::BUFFERS,
            writes: Effect::PIXEL,
        };
        self.out.push(inst);
    }

    /// `later` are the nodes after it in its region.
    fn inst(&mut self, value: Value, later: &[Node]) -> Result<(), Error> {
        let inst = &self.function.insts[value];
        self.out.span = inst.span;
        if self.places[value].is_some() || self.defer_half(value) {
            return Ok(());
        }
        self.places[value] = match inst.op {
            Op::FNeg => None,
            Op::FAbs => self.size_of_derivative(inst),
            Op::Discard => {
                self.discard(Flag::Eq, [0.into(); 2]);
                None
            }
            op if op.is_trace() => None,
            op if op.names_memory() || matches!(op, Op::Barrier | Op::Fence) => {
                self.access(value, later)
            }
            op => {
                let place = self.float_op(inst).or_else(|| self.integer_op(value));
                let unknown =
                    || Error::Unsupported(inst.span, format!("Bifrost has no `{}`", op.name()));
                Some(place.ok_or_else(unknown)?)
            }
        };
        Ok(())
    }
}
