//! Makes planned stages into numbered lines, with like ones joined into stages on several slots.

use std::fmt::Write;

use shadelane_ir::{Inst, Module, Op, Value};

use crate::Listing;
use crate::forms::{FORMS, Hole, Kind, MAX_WIDTH};
use crate::masks::{Plan, Planned};
use crate::names::Names;
use crate::operand::{Operand, list_text};
use shadelane_opt::slots::{Move, sequence};

struct Line {
    kind: Kind,
    width: usize,
    operands: Vec<Vec<Operand>>,
    texts: Vec<String>,
    /// The label that it is, or that it branches to.
    label: Option<usize>,
}

struct Printer<'a> {
    module: &'a Module,
    names: &'a Names,
    lines: Vec<Line>,
}

pub(crate) fn print(module: &Module, plan: &Plan) -> Listing {
    let mut printer = Printer {
        module,
        names: &Names::new(module, &plan.timeline, plan.values),
        lines: Vec::new(),
    };
    // Only the labels that are branched to are shown.
    let mut is_shown = vec![false; plan.labels];
    for planned in &plan.stages {
        if let Planned::Branch(_, label) = planned {
            is_shown[*label] = true;
        }
    }
    let is_next_write = |a: &Planned, b: &Planned| match (a, b) {
        (Planned::TraceWrite(a, _), Planned::TraceWrite(b, _)) => {
            let is_inside = module.debug.slots[b.imm as usize].component > 0;
            b.imm == a.imm + 1 && is_inside && a.operands[0] == b.operands[0]
        }
        _ => false,
    };
    for run in plan.stages.chunk_by(is_next_write) {
        if !matches!(run[0], Planned::Label(label) if !is_shown[label]) {
            printer.add(run);
        }
    }
    printer.finish(plan.labels)
}

impl Printer<'_> {
    fn operands(&self, values: &[Value]) -> Vec<Operand> {
        let operands = values.iter().map(|&value| self.names.operand(value));
        operands.cloned().collect()
    }

    fn add(&mut self, run: &[Planned]) {
        match &run[0] {
            Planned::Stage(kind, values, texts) => {
                let operands = values.iter().map(|list| self.operands(list)).collect();
                self.push(*kind, operands).texts.extend_from_slice(texts);
            }
            Planned::WithConstant(kind, values, bits) => {
                let operands = self.operands(values).into_iter();
                let operands = operands.chain([Operand::Constant(*bits)]);
                self.push(*kind, operands.map(|operand| vec![operand]).collect());
            }
            Planned::Copies { kind, to, from } => {
                let names = self.names;
                let moves = to.iter().zip(*from).map(|(&to, &from)| Move {
                    to: names.operand(to),
                    from: names.operand(from),
                });
                for Move { to, from } in sequence(moves, &names.spare) {
                    self.push(*kind, vec![vec![to.clone()], vec![from.clone()]]);
                }
            }
            Planned::Label(label) => self.push(Kind::Label, Vec::new()).label = Some(*label),
            Planned::Branch(when, label) => {
                self.push(Kind::Branch(*when), Vec::new()).label = Some(*label);
            }
            Planned::TraceWrite(first, mask) => {
                let value = |planned: &Planned| match planned {
                    Planned::TraceWrite(inst, _) => Some(inst.operands[1]),
                    _ => None,
                };
                let text = self.written(first, &Vec::from_iter(run.iter().filter_map(value)));
                let operands = vec![self.operands(&[*mask])];
                self.push(Kind::Trace(Op::TraceWrite), operands).texts = vec![text];
            }
        }
    }

    /// The variable that a trace stage records, and its new value if that is kept elsewhere.
    fn written(&self, first: &Inst, values: &[Value]) -> String {
        let slot = &self.module.debug.slots[first.imm as usize];
        let components = (u32::from(slot.component)..).take(values.len());
        let variable = Vec::from_iter(components.map(|at| Operand::Slot(slot.name.clone(), at)));
        let (width, size) = (Some(values.len()), (slot.columns * slot.rows).into());
        let name = list_text(&variable, width, |_| size);
        let (offset, values) = (self.operands(&first.operands[..1]), self.operands(values));
        let value = self.text(&values, width);
        match offset[0] {
            Operand::Constant(0) if values == variable => name,
            Operand::Constant(0) => format!("{name} = {value}"),
            _ => format!("Indirect({name} + {}) = {value}", self.text(&offset, None)),
        }
    }

    fn text(&self, list: &[Operand], width: Option<usize>) -> String {
        list_text(list, width, |name| self.names.size(name))
    }

    /// Joins a stage to the one before, if that is of its kind and writes nothing that it names.
    fn push(&mut self, kind: Kind, operands: Vec<Vec<Operand>>) -> &mut Line {
        let joins = |last: &&mut Line| {
            let is_written = |operand| last.operands[0].contains(operand);
            last.kind == kind
                && last.width < MAX_WIDTH
                && FORMS.of(kind).is_some_and(|form| form.has_widths())
                && !operands.iter().flatten().any(is_written)
        };
        if let Some(last) = self.lines.last_mut().filter(joins) {
            last.width += 1;
            for (list, more) in last.operands.iter_mut().zip(operands) {
                list.extend(more);
            }
        } else {
            self.lines.push(Line {
                kind,
                width: 1,
                operands,
                texts: Vec::new(),
                label: None,
            });
        }
        self.lines.last_mut().expect("there is a line")
    }

    /// Picks the name that Skia would give a copy, or an operator that works in place.
    fn refine(&self, line: &mut Line) {
        let is_uniform = |operand: &Operand| {
            let mut uniforms = self.module.interface.uniforms.iter();
            matches!(operand, Operand::Slot(name, _) if uniforms.any(|u| u.field.name == *name))
        };
        let is_constant = |operand: &Operand| matches!(operand, Operand::Constant(_));
        match (line.kind, &line.operands[..]) {
            (Kind::Copy, [_, from]) if from.iter().all(is_uniform) => line.kind = Kind::CopyUniform,
            (Kind::Copy, [_, from]) if from.iter().all(is_constant) => {
                let is_splat = from.len() > 1 && from.iter().all(|bits| *bits == from[0]);
                line.kind = if is_splat {
                    Kind::Splat
                } else {
                    Kind::CopyConstant
                };
            }
            (Kind::Compute(op), [to, first, _])
                if to == first && FORMS.of(Kind::Update(op)).is_some() =>
            {
                line.kind = Kind::Update(op);
                line.operands.remove(0);
            }
            _ => {}
        }
    }

    fn finish(mut self, labels: usize) -> Listing {
        let mut listing = Listing {
            text: String::new(),
            stages: 0,
            scalar_stages: 0,
        };
        let mut places = vec![0; labels];
        for (number, line) in (1isize..).zip(&self.lines) {
            match (line.kind, line.label) {
                (Kind::Label, Some(label)) => places[label] = number,
                _ => {
                    listing.stages += 1;
                    listing.scalar_stages += line.width;
                }
            }
        }
        for (number, mut line) in (1..).zip(std::mem::take(&mut self.lines)) {
            self.refine(&mut line);
            line.texts
                .extend(line.label.map(|label| match places[label] {
                    _ if line.kind == Kind::Label => format!("0x{label:08X}"),
                    place => format!("{:+} (label {label} at #{place})", place - number),
                }));
            let form = FORMS.of(line.kind).expect("each stage has a form");
            let (start, holes) = form.pieces(line.width);
            let mut text = format!("{number:5}. {:30} {start}", form.name(line.width));
            let (mut operands, mut texts) = (line.operands.iter(), line.texts.into_iter());
            for (hole, after) in holes {
                let filling = match hole {
                    Hole::Slots(width) => operands.next().map(|list| self.text(list, width)),
                    Hole::Text => texts.next(),
                };
                text.extend([&filling.expect("a stage fills its form"), after]);
            }
            _ = writeln!(listing.text, "{}", text.trim_end());
        }
        listing
    }
}
