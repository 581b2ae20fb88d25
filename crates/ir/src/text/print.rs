//! Writes a module as text.

use std::fmt::{self, Display, Formatter};

use super::names::{self, spell};
use crate::{
    Callee, Exit, Function, Inst, Module, Node, Op, Precision, Region, Space, Stage, TextureAction,
    Type, Value,
};

impl Display for Module {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.stage {
            Stage::Compute {
                local_size: [x, y, z],
            } => writeln!(f, "stage compute {x} {y} {z}")?,
            stage => writeln!(f, "stage {}", spell(names::STAGES, &stage, 0))?,
        }
        writeln!(f, "entry {}", self.entry)?;
        let input = |&input: &_| spell(names::INPUTS, &input, names::input_number(input));
        let output = |&output: &_| spell(names::OUTPUTS, &output, names::output_number(output));
        if !self.inputs.is_empty() {
            writeln!(f, "inputs {}", list(self.inputs.iter().map(input)))?;
        }
        if !self.outputs.is_empty() {
            writeln!(f, "outputs {}", list(self.outputs.iter().map(output)))?;
        }
        for (id, memory) in self.memories.entries() {
            write!(f, "memory {id} {} ", quoted(&memory.name))?;
            if let Space::Constant(words) = &memory.space {
                writeln!(f, "constant {}", list(words.iter().copied().map(word)))?;
            } else {
                let space = spell(names::SPACES, &memory.space, 0);
                let ty = spell(names::TYPES, &memory.ty, 0);
                writeln!(f, "{space} {ty} {}", memory.len)?;
            }
        }
        for (id, function) in self.functions.entries() {
            write!(f, "\nfunction {id} {function}")?;
        }
        Ok(())
    }
}

impl Display for Function {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mut printer = Printer { f, function: self };
        let params = printer.definitions(&self.params);
        let results = list(self.results.iter().map(|ty| spell(names::TYPES, ty, 0)));
        let name = quoted(&self.name);
        writeln!(printer.f, "{name} ({params}) -> ({results}) {{")?;
        printer.region(&self.body, 1)?;
        writeln!(f, "}}")
    }
}

fn list(items: impl Iterator<Item = String>) -> String {
    items.collect::<Vec<_>>().join(", ")
}

fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace(['"', '\n', '\r'], " "))
}

/// Spells a word as whichever of an integer and a float it more likely is.
fn word(bits: u32) -> String {
    let (integer, float) = (bits as i32, f32::from_bits(bits));
    if integer.unsigned_abs() < 1 << 22 {
        integer.to_string()
    } else if (1e-12..1e12).contains(&float.abs()) {
        format!("{float:?}")
    } else {
        format!("{bits:#010x}")
    }
}

fn callee(callee: Callee) -> String {
    match callee {
        Callee::Function(id) => id.to_string(),
        Callee::Child(id) => id.to_string(),
        Callee::Texture(op) => {
            let action = match op.action {
                TextureAction::Atomic(atomic) => spell(names::ATOMICS, &atomic, 0),
                TextureAction::Gather(channel) => spell(names::ACTIONS, &op.action, channel.into()),
                action => spell(names::ACTIONS, &action, 0),
            };
            let level = spell(names::LEVELS, &op.level, 0);
            let compares = if op.compares { " compares" } else { "" };
            let offset = if op.offset { " offset" } else { "" };
            let sampler = op.sampler.map_or(String::new(), |id| format!(" with {id}"));
            format!("{} {action} {level}{compares}{offset}{sampler}", op.texture)
        }
    }
}

struct Printer<'a, 'f> {
    f: &'a mut Formatter<'f>,
    function: &'a Function,
}

impl Printer<'_, '_> {
    fn line(&mut self, depth: usize, text: &str) -> fmt::Result {
        writeln!(self.f, "{:1$}{2}", "", depth * 4, text.trim_end())
    }

    fn operand(&self, value: Value) -> String {
        match self.function.insts.get(value.index()) {
            Some(inst) if inst.op == Op::Const && inst.ty == Type::Bool => {
                (inst.imm != 0).to_string()
            }
            Some(inst) if inst.op == Op::Const => word(inst.imm),
            _ => value.to_string(),
        }
    }

    fn operands(&self, values: &[Value]) -> String {
        list(values.iter().map(|&value| self.operand(value)))
    }

    fn definition(&self, value: Value) -> String {
        match self.function.insts[value].ty {
            Type::Void => String::new(),
            Type::Bool => format!("{value}:bool"),
            Type::Word => value.to_string(),
        }
    }

    fn definitions(&self, values: &[Value]) -> String {
        list(values.iter().map(|&value| self.definition(value)))
    }

    fn inst(&self, inst: &Inst) -> String {
        let mut text = inst.op.name().to_owned();
        if matches!(inst.op, Op::Atomic | Op::AtomicLanes) {
            text += &format!(".{}", spell(names::ATOMICS, &inst.atomic, 0));
        }
        if inst.precision != Precision::Full {
            text += &format!(".{}", spell(names::PRECISIONS, &inst.precision, 0));
        }
        if inst.op.names_memory() {
            text += &format!(" {}", inst.memory());
        } else if inst.imm != 0 {
            text += &format!(" #{}", inst.imm as i32);
        }
        format!("{text} {}", self.operands(inst.args()))
    }

    fn heading(&self, node: &Node) -> String {
        match node {
            Node::Inst(value) => self.inst(&self.function.insts[*value]),
            Node::Call(call) => {
                format!(
                    "call {} ({})",
                    callee(call.callee),
                    self.operands(&call.args)
                )
            }
            Node::If(node) => format!("if {} {{", self.operand(node.condition)),
            Node::Block(node) => format!("block {} {{", node.label),
            Node::Loop(node) => {
                let pairs = node.params.iter().zip(&node.initial);
                let pair = |(&p, &v)| format!("{} = {}", self.definition(p), self.operand(v));
                format!("loop {} ({}) {{", node.label, list(pairs.map(pair)))
            }
        }
    }

    fn region(&mut self, region: &Region, depth: usize) -> fmt::Result {
        for node in &region.nodes {
            let results = self.definitions(node.results());
            let equals = if results.is_empty() { "" } else { " = " };
            self.line(depth, &format!("{results}{equals}{}", self.heading(node)))?;
            let mut regions = node.regions();
            if let Some(first) = regions.next() {
                self.region(first, depth + 1)?;
                if let Some(second) = regions.find(|region| **region != Region::default()) {
                    self.line(depth, "} else {")?;
                    self.region(second, depth + 1)?;
                }
                self.line(depth, "}")?;
            }
        }
        let args = self.operands(region.exit.args());
        match &region.exit {
            Exit::Yield(values) if values.is_empty() => Ok(()),
            Exit::Yield(_) => self.line(depth, &format!("yield {args}")),
            Exit::Break(label, _) => self.line(depth, &format!("break {label} {args}")),
            Exit::Unreachable => self.line(depth, "unreachable"),
        }
    }
}
