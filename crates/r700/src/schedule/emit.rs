//! Turns a schedule and its registers into a program.

use shadelane_ir::Span;

use super::allocate::Allocation;
use super::bundle::Item;
use super::graph::{Graph, Node, Role};
use super::list::{Clause, Placed, Schedule};
use crate::isa::{
    Alu, AluOp, Control, ControlKind, ControlOp, Export, Fetch, Group, LINE_VECTORS, Lock, Operand,
    Program, Slots, Source, TRANS, swizzle,
};
use crate::machine::{Element, End, Kind, Origin, Src};

struct Emitter<'a> {
    graph: &'a Graph<'a>,
    schedule: &'a Schedule,
    allocation: &'a Allocation,
}

/// What the instructions of a group share.
struct Surroundings {
    tick: u32,
    clause_start: u32,
    locks: [Lock; 2],
    literals: Vec<u32>,
}

pub(super) fn emit(graph: &Graph, schedule: &Schedule, allocation: &Allocation) -> Program {
    let emitter = Emitter {
        graph,
        schedule,
        allocation,
    };
    let mut flow = Flow::default();
    if graph.code.calls_fetch_shader {
        flow.push(ControlOp::CallFs);
    }
    let mut clauses = schedule.clauses.iter().peekable();
    for (index, block) in graph.code.blocks.iter().enumerate() {
        while let Some(clause) = clauses.next_if(|clause| clause.block == index) {
            flow.controls.push(emitter.clause(clause));
        }
        flow.end_block(block.end);
    }
    Program::from_controls(flow.controls)
}

/// The control-flow instructions so far.
#[derive(Default)]
struct Flow {
    controls: Vec<Control>,
    /// The `JUMP` or `ELSE` of each open branch.
    branches: Vec<usize>,
    /// The start and the breaks of each open loop.
    loops: Vec<(usize, Vec<usize>)>,
    /// The last place that something jumps to.
    landing: usize,
}

impl Flow {
    fn push(&mut self, op: ControlOp) -> usize {
        self.controls.push(Control::new(op));
        self.controls.len() - 1
    }

    fn aim(&mut self, jump: usize, target: usize, pop_count: u8) {
        let control = &mut self.controls[jump];
        (control.address, control.pop_count) = (target as u32, pop_count);
        self.landing = self.landing.max(target);
    }

    fn end_block(&mut self, end: End) {
        match end {
            End::If => {
                let test = self.controls.last_mut().expect("the test is in a clause");
                test.op = ControlOp::AluPushBefore;
                let jump = self.push(ControlOp::Jump);
                self.branches.push(jump);
            }
            End::Else => {
                let otherwise = self.push(ControlOp::Else);
                self.branches.push(otherwise);
            }
            End::Join => self.end_branch(),
            End::Loop => {
                let start = self.push(ControlOp::LoopStartDx10);
                self.loops.push((start, Vec::new()));
            }
            End::Break => {
                let jump = self.push(ControlOp::LoopBreak);
                self.loops.last_mut().expect("a loop is open").1.push(jump);
            }
            End::Repeat => {
                let (start, breaks) = self.loops.pop().expect("a loop is open");
                let end = self.push(ControlOp::LoopEnd);
                breaks.into_iter().for_each(|jump| self.aim(jump, end, 0));
                self.aim(end, start + 1, 0);
                self.aim(start, end + 1, 0);
            }
            End::Program => self.end_program(),
        }
    }

    fn end_branch(&mut self) {
        let mut last_jump = self.branches.pop().expect("the branch has an ELSE");
        let jump = self.branches.pop().expect("the branch has a JUMP");
        if last_jump + 1 == self.controls.len() {
            self.controls.pop();
            last_jump = jump;
        } else {
            self.aim(jump, last_jump, 0);
        }
        let is_passed_by = self.landing >= self.controls.len();
        match self.controls.last_mut() {
            Some(last) if last.op == ControlOp::Alu && !is_passed_by => {
                last.op = ControlOp::AluPopAfter;
            }
            _ => {
                let pop = self.push(ControlOp::Pop);
                self.aim(pop, pop + 1, 1);
            }
        }
        self.aim(last_jump, self.controls.len(), 1);
    }

    fn end_program(&mut self) {
        let mut finished = Vec::new();
        for control in self.controls.iter_mut().rev() {
            if control.op == ControlOp::Export && !finished.contains(&control.export.kind) {
                finished.push(control.export.kind);
                control.op = ControlOp::ExportDone;
            }
        }
        let last = self.controls.last_mut();
        let last = last.filter(|last| last.op.kind() == ControlKind::Export);
        last.expect("a program ends with an export").end_of_program = true;
    }
}

impl Emitter<'_> {
    fn home(&self, value: usize) -> (u8, u8) {
        let reg = self.graph.values[value].reg;
        (
            self.allocation.classes[self.graph.class_of[reg]],
            self.schedule.channels[reg],
        )
    }

    fn element_home(&self, element: Element) -> (u8, u8) {
        let first = self.allocation.arrays[element.array];
        (
            first + element.offset,
            self.graph.code.arrays[element.array].channel,
        )
    }

    fn clause(&self, clause: &Clause) -> Control {
        let placed = &self.schedule.placed[clause.placed.clone()];
        let mut control = Control::new(ControlOp::Alu);
        if clause.role == Role::Alu {
            control.locks = clause
                .lines
                .locks()
                .expect("each line was checked as it came");
            let groups = placed.chunk_by(|a, b| a.tick == b.tick);
            let groups = groups.map(|group| self.group(group, placed[0].tick, control.locks));
            control.groups = groups.collect();
            return control;
        }
        for placed in placed {
            let Item::Node(id) = placed.item else {
                continue;
            };
            let node = &self.graph.nodes[id];
            match &node.inst.kind {
                Kind::Fetch(steps) => control.fetches.extend(self.fetches(node, steps)),
                &Kind::Export {
                    kind,
                    index,
                    written,
                } => {
                    let (register, selectors) = self.vector(node, 0);
                    let selector = |i: usize| {
                        if written[i] {
                            selectors[i]
                        } else {
                            swizzle::MASKED
                        }
                    };
                    control.op = ControlOp::Export;
                    control.export = Export {
                        kind,
                        target: index,
                        register,
                        swizzle: std::array::from_fn(selector),
                        element_size: 3,
                        ..Export::default()
                    };
                }
                _ => unreachable!("an ALU instruction is in an ALU clause"),
            }
        }
        if clause.role == Role::Fetch {
            let reads_buffers = control.fetches.iter().all(|fetch| fetch.op.reads_buffer());
            control.op = if reads_buffers {
                ControlOp::Vtx
            } else {
                ControlOp::Tex
            };
        }
        control
    }

    /// The register and the selectors of the four sources from `first`.
    fn vector(&self, node: &Node, first: usize) -> (u8, [u8; 4]) {
        let homes = [0, 1, 2, 3].map(|i| node.operands[first + i].map(|value| self.home(value)));
        let selectors = std::array::from_fn(|i| {
            let constant = node.inst.sources[first + i].free_selector();
            homes[i]
                .map(|home| home.1)
                .or(constant)
                .expect("the operands are tied")
        });
        (
            homes.iter().flatten().next().map_or(0, |home| home.0),
            selectors,
        )
    }

    fn fetches(&self, node: &Node, steps: &[Fetch]) -> Vec<Fetch> {
        let mut fetches = steps.to_vec();
        for (fetch, first) in fetches.iter_mut().zip((0..).step_by(4)) {
            let (register, selectors) = self.vector(node, first);
            let count = fetch.source_swizzle().len();
            for (own, selector) in fetch.source_swizzle[..count].iter_mut().zip(selectors) {
                *own = if *own == swizzle::MASKED {
                    *own
                } else {
                    selector
                };
            }
            (fetch.source, fetch.span) = (register, node.inst.span);
            (fetch.destination, fetch.destination_swizzle) = (0, [swizzle::MASKED; 4]);
        }
        let last = fetches.last_mut().expect("a fetch has a step");
        for (value, result) in node.results.into_iter().zip(0..) {
            if let Some((register, channel)) = value.map(|value| self.home(value)) {
                last.destination = register;
                last.destination_swizzle[usize::from(channel)] = result;
            }
        }
        fetches
    }

    fn group(&self, placed: &[Placed], clause_start: u32, locks: [Lock; 2]) -> Group {
        let mut around = Surroundings {
            tick: placed[0].tick,
            clause_start,
            locks,
            literals: Vec::new(),
        };
        let mut placed = placed.to_vec();
        placed.sort_by_key(|placed| (placed.is_trans, placed.channel));
        let mut instructions = Vec::new();
        for placed in placed {
            match placed.item {
                Item::Address(value) => {
                    let mut alu = blank(AluOp::MovaInt, placed, 0, Span::default());
                    alu.sources[0] = self.register_source(value, &around);
                    instructions.push(alu);
                }
                Item::Node(id) => {
                    let node = &self.graph.nodes[id];
                    let lanes = 0..if node.slots == Slots::Four { 4 } else { 1 };
                    instructions.extend(lanes.map(|i| self.alu(node, placed, i, &mut around)));
                }
            }
        }
        instructions.last_mut().expect("a group is not empty").last = true;
        let mut literals = around.literals;
        literals.resize(literals.len().next_multiple_of(2), 0);
        Group {
            instructions,
            literals,
        }
    }

    fn alu(&self, node: &Node, placed: Placed, lane: usize, around: &mut Surroundings) -> Alu {
        let op = node.inst.op().unwrap_or_default();
        let mut alu = blank(op, placed, lane, node.inst.span);
        let sources = node.inst.sources.iter().zip(&node.operands).skip(2 * lane);
        for (own, (&source, &value)) in alu.sources[..op.sources()].iter_mut().zip(sources) {
            *own = self.source(source, value, around);
        }
        if node.slots == Slots::Four {
            alu.channel = lane as u8;
        }
        for value in node.written() {
            let (life, (register, channel)) = (self.schedule.lives[value], self.home(value));
            if channel == alu.channel && life.held_until > life.written {
                (alu.register, alu.writes) = (register, true);
            }
        }
        match node.inst.kind {
            Kind::Alu {
                clamp,
                output_modifier,
                ..
            } => {
                (alu.clamp, alu.output_modifier) = (clamp, output_modifier);
            }
            Kind::Load(element) => {
                let (register, channel) = self.element_home(element);
                alu.sources[0] = Source::new(Operand::Register(register), channel);
                alu.sources[0].relative = node.index.is_some();
            }
            Kind::Store(element) => {
                (alu.register, alu.writes) = (self.element_home(element).0, true);
                alu.relative = node.index.is_some();
            }
            Kind::Fetch(_) | Kind::Export { .. } => {}
        }
        alu.updates_mask = node.role == Role::Predicate;
        alu
    }

    fn register_source(&self, value: usize, around: &Surroundings) -> Source {
        let (register, channel) = self.home(value);
        match self.schedule.lives[value].forwarded(around.tick, around.clause_start) {
            None => Source::new(Operand::Register(register), channel),
            Some(slot) if usize::from(slot) == TRANS => Source::new(Operand::PreviousScalar, 0),
            Some(slot) => Source::new(Operand::PreviousVector, slot),
        }
    }

    fn source(&self, source: Src, value: Option<usize>, around: &mut Surroundings) -> Source {
        let plain = match source.origin {
            Origin::Reg(_) => self.register_source(value.expect("it reads a value"), around),
            Origin::Constant { buffer, word } => {
                let mut windows = around.locks.into_iter().zip(0..);
                let operand = windows.find_map(|(lock, window)| {
                    let offset =
                        u32::from(word / 4).checked_sub(u32::from(lock.line) * LINE_VECTORS);
                    let offset = u8::try_from(offset?).ok()?;
                    lock.vector(offset).filter(|_| lock.buffer == buffer)?;
                    Some(Operand::Constant { window, offset })
                });
                Source::new(operand.expect("the clause locks it"), word as u8 % 4)
            }
            Origin::Bits(bits) if Operand::inline_index(bits).is_some() => {
                Source::new(Operand::Inline(bits), 0)
            }
            Origin::Bits(bits) => {
                let known = around.literals.iter().position(|&literal| literal == bits);
                let channel = known.unwrap_or_else(|| {
                    around.literals.push(bits);
                    around.literals.len() - 1
                });
                Source::new(Operand::Literal, channel as u8)
            }
        };
        Source {
            negate: source.negate,
            absolute: source.absolute,
            ..plain
        }
    }
}

/// An instruction in its slot, with no operands yet.
fn blank(op: AluOp, placed: Placed, lane: usize, span: Span) -> Alu {
    Alu {
        op,
        channel: placed.channel,
        bank_swizzle: placed.swizzles[lane],
        span,
        ..Alu::default()
    }
}
