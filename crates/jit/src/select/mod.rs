//! Instruction selection: from lane form to the machine layer, with a copy of each instruction for
//! each vector of a step. A uniform value has only one.

mod branches;
mod forms;
mod patterns;
mod schedule;
mod variables;

use shadelane_ir::{Exit, If, Label, Node, Region, Table, Value};
use shadelane_lanes::Lowered;

use crate::frame::Frame;
use crate::machine::{Action, Code, Edge, LabelInfo, Var};
use crate::target::Target;
use patterns::{Choices, Operand};
use schedule::Scheduler;
use variables::Writer;

/// `None` if the code is longer than its shape allows.
pub(crate) fn select(kernel: &Lowered, target: &Target, frame: &mut Frame) -> Option<Code> {
    let function = kernel.module.entry();
    let mut choices = Choices::new(kernel, target);
    let mut selector = Selector {
        decisions: std::mem::take(&mut choices.decisions),
        scheduler: Scheduler::new(&choices, &kernel.shape),
        out: Writer::new(&choices, kernel.shape.vectors, frame),
        choices: &choices,
        is_cold: false,
        most_instructions: kernel.shape.most_instructions(),
        targets: Table::filled(Join::default(), function.label_count as usize),
    };
    let end = selector.join(&[]);
    selector.region(&function.body, end, true);
    selector.bind(end);
    (!selector.is_full()).then_some(selector.out.code)
}

/// A machine label, and the IR values that its parameters stand for.
#[derive(Clone, Copy, Default)]
struct Join<'a> {
    label: u32,
    values: &'a [Value],
}

struct Selector<'a> {
    choices: &'a Choices<'a>,
    decisions: Vec<branches::Decision>,
    scheduler: Scheduler,
    out: Writer<'a>,
    targets: Table<Label, Join<'a>>,
    /// Whether the current code is in an arm that is seldom taken.
    is_cold: bool,
    most_instructions: usize,
}

impl<'a> Selector<'a> {
    fn join(&mut self, values: &'a [Value]) -> Join<'a> {
        let mut params = Vec::new();
        for &value in values {
            params.extend((0..self.out.copies(value)).map(|copy| self.out.define(value, copy)));
        }
        let labels = &mut self.out.code.labels;
        labels.push(LabelInfo {
            params,
            ..LabelInfo::default()
        });
        let label = labels.len() as u32 - 1;
        Join { label, values }
    }

    fn info(&mut self, join: Join) -> &mut LabelInfo {
        &mut self.out.code.labels[join.label as usize]
    }

    fn position(&self) -> u32 {
        self.out.code.instructions.len() as u32
    }

    fn is_full(&self) -> bool {
        self.position() as usize > self.most_instructions
    }

    fn bind(&mut self, join: Join) {
        self.info(join).position = self.position();
        self.info(join).is_cold = self.is_cold;
        self.out.push(Action::Label, Var::NONE, &[], join.label);
        for &value in join.values {
            (0..self.out.copies(value)).for_each(|copy| self.out.convert(value, copy));
        }
    }

    /// A jump or a branch. Gives its edge.
    fn transfer(&mut self, action: Action, operands: &[Var], to: Join, values: &[Value]) -> u32 {
        let mut args = Vec::new();
        for (&value, &param) in values.iter().zip(to.values) {
            let operand = Operand(value, self.choices.native(param));
            args.extend((0..self.out.copies(param)).map(|copy| self.out.read(operand, copy)));
        }
        let edge = self.out.code.edges.len() as u32;
        let (label, position) = (to.label, self.position());
        self.out.code.edges.push(Edge {
            label,
            args,
            position,
        });
        self.out.push(action, Var::NONE, operands, edge);
        edge
    }

    fn destination(&self, exit: &Exit, yield_to: Join<'a>) -> Option<Join<'a>> {
        match exit {
            Exit::Yield(_) => Some(yield_to),
            Exit::Break(label, _) => Some(self.targets[*label]),
            Exit::Unreachable => None,
        }
    }

    /// `is_main` says that this is the usual way to `yield_to`.
    fn region(&mut self, region: &'a Region, yield_to: Join<'a>, is_main: bool) {
        self.nodes(region);
        if let Some(to) = self
            .destination(&region.exit, yield_to)
            .filter(|_| !self.is_full())
        {
            let edge = self.transfer(Action::Jump, &[], to, region.exit.args());
            if is_main && region.exit.yields() {
                self.info(to).main_edge = Some(edge);
            }
        }
    }

    fn nodes(&mut self, region: &'a Region) {
        let mut run = Vec::new();
        for node in &region.nodes {
            if let Node::Inst(value) = *node {
                if self.choices.patterns[value].is_some() {
                    run.push(value);
                } else {
                    self.out.provide(value);
                }
                continue;
            }
            self.run(&run);
            run.clear();
            if self.is_full() {
                return;
            }
            self.construct(node);
            if self.is_full() {
                return;
            }
        }
        self.run(&run);
    }

    fn run(&mut self, run: &[Value]) {
        for chunk in self.scheduler.chunks(self.choices, run) {
            if self.is_full() {
                return;
            }
            for copy in 0..self.out.vectors {
                for &value in chunk {
                    if copy < self.out.copies(value) {
                        self.out.instruction(value, copy);
                    }
                }
            }
        }
    }

    fn construct(&mut self, node: &'a Node) {
        match node {
            Node::If(node) => self.branch(node),
            Node::Block(node) => {
                let end = self.join(&node.results);
                self.targets[node.label] = end;
                self.region(&node.body, end, true);
                self.bind(end);
            }
            Node::Loop(node) => {
                let (start, end) = (self.join(&node.params), self.join(&node.results));
                self.targets[node.label] = end;
                let entry = self.transfer(Action::Jump, &[], start, &node.initial);
                self.info(start).main_edge = Some(entry);
                self.bind(start);
                self.region(&node.body, start, false);
                self.info(start).loop_end = Some(self.position() - 1);
                self.bind(end);
            }
            Node::Inst(_) | Node::Call(_) => unreachable!("lane form has no calls"),
        }
    }

    fn branch(&mut self, node: &'a If) {
        let decision = self.decisions.pop().expect("each `if` was decided");
        let [near, far] = decision.layout.arms(node);
        let end = self.join(&node.results);
        // An arm that does nothing is only an edge.
        let direct = self
            .destination(&far.exit, end)
            .filter(|_| far.nodes.is_empty());
        let (to, args) = match direct {
            Some(to) => (to, far.exit.args()),
            None => (self.join(&[]), &[][..]),
        };
        for test in &decision.tests {
            for (action, operands) in self.out.tests(test) {
                self.transfer(action, &operands, to, args);
            }
        }
        if direct.is_some() && !far.exit.yields() && near.exit.yields() && end.values.is_empty() {
            return self.nodes(near);
        }
        self.region(near, end, true);
        if direct.is_none() {
            let was_cold = self.is_cold;
            self.is_cold |= decision.layout.is_cold;
            self.bind(to);
            self.region(far, end, false);
            self.is_cold = was_cold;
        }
        self.bind(end);
    }
}
