//! Turns a schedule and its registers into a program.

use shadelane_ir::Span;

use super::allocate::Allocation;
use super::bundle::Item;
use super::flow::Flow;
use super::graph::{Graph, Node, Role};
use super::list::{Clause, Placed, Schedule};
use crate::isa::{
    Alu, AluOp, Control, ControlOp, Export, Fetch, Group, LINE_VECTORS, Lock, Operand, Program,
    Slots, Source, TRANS, swizzle,
};
use crate::machine::{Element, Kind, Origin, Src};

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
    let program = emitter.program(None);
    if program.registers() >= allocation.registers {
        return program;
    }
    // The end of an array may be reached only by an index. The bytes hold no count of registers,
    // so whoever counts those that are named would give the program too few.
    emitter.program(Some(naming(allocation.registers as u8 - 1)))
}

fn alone(alu: Alu) -> Group {
    Group {
        instructions: vec![Alu { last: true, ..alu }],
        literals: Vec::new(),
    }
}

/// A clause that does nothing but read a register.
fn naming(register: u8) -> Control {
    let mut read = Alu {
        op: AluOp::Mov,
        ..Alu::default()
    };
    read.sources[0] = Source::new(Operand::Register(register), 0);
    Control {
        groups: vec![alone(read)],
        ..Control::new(ControlOp::Alu)
    }
}

impl Emitter<'_> {
    fn program(&self, first_clause: Option<Control>) -> Program {
        let mut flow = Flow::default();
        if self.graph.code.calls_fetch_shader {
            flow.push(ControlOp::CallFs);
        }
        flow.controls.extend(first_clause);
        let mut clauses = self.schedule.clauses.iter().peekable();
        for (index, block) in self.graph.code.blocks.iter().enumerate() {
            while let Some(clause) = clauses.next_if(|clause| clause.block == index) {
                flow.controls.push(self.clause(clause));
            }
            flow.end_block(block.end);
        }
        Program::from_controls(flow.controls)
    }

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
        control.within = self.graph.code.blocks[clause.block].within;
        if clause.role == Role::Alu {
            control.locks = clause
                .lines
                .locks()
                .expect("each line was checked as it came");
            let groups = placed.chunk_by(|a, b| a.tick == b.tick);
            let groups = groups.map(|group| self.group(group, placed[0].tick, control.locks));
            for group in groups {
                let writes_by_index = group.instructions.iter().any(|alu| alu.relative);
                control.groups.push(group);
                // The RV770 needs a group of nothing before that register is read.
                if writes_by_index {
                    control.groups.push(alone(Alu {
                        op: AluOp::Nop,
                        ..Alu::default()
                    }));
                }
            }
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
