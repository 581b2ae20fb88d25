//! How variables are used, which decides what they need.

use rustc_hash::FxHashMap;
use spirv::Op;

use crate::binary::Instruction;
use crate::flow::{Block, Step};

#[derive(Clone, Copy, Default)]
pub struct Usage {
    pub reads: u32,
    /// With its initialiser.
    pub writes: u32,
    /// How many calls it is passed to.
    pub calls: u32,
    /// What was last stored to the whole of it.
    pub stored: Option<u32>,
    /// The run of steps in which that was.
    stored_in: u32,
    /// Whether each call that it is passed to comes straight after such a store.
    is_set_for_calls: bool,
    /// The run of steps that began with such a store, while every use has been within that.
    set_first_in: Option<u32>,
    is_used: bool,
}

impl Usage {
    /// Whether nothing can see what it holds at first.
    pub fn is_set_first(&self) -> bool {
        self.set_first_in.is_some() || !self.is_used
    }

    /// The only value that it ever has, once it is set.
    pub fn only_value(&self) -> Option<u32> {
        self.stored.filter(|_| (self.writes, self.calls) == (1, 0))
    }

    /// Whether it only passes a value to a function, as those that glslang calls `param` do.
    pub fn is_argument(&self) -> bool {
        self.reads == 0 && self.is_set_for_calls
    }
}

/// The usage of each variable, by its id.
#[derive(Default)]
pub struct Survey {
    usages: FxHashMap<u32, Usage>,
    /// The variable that each pointer points into.
    roots: FxHashMap<u32, u32>,
    /// Whether each run of steps so far is still open.
    is_open: Vec<bool>,
    run: u32,
}

impl Survey {
    /// Of all variables, with no regard to order.
    pub fn of_module(instructions: &[Instruction]) -> Self {
        let mut survey = Self {
            is_open: vec![false],
            ..Self::default()
        };
        instructions
            .iter()
            .for_each(|instruction| survey.note(instruction));
        survey
    }

    /// Of a function's own variables.
    pub fn of_function(instructions: &[Instruction], blocks: &[Block], steps: &[Step]) -> Self {
        let mut survey = Self::default();
        survey.steps(instructions, blocks, steps);
        survey
    }

    pub fn get(&self, variable: u32) -> Option<&Usage> {
        self.usages.get(&variable)
    }

    pub fn root(&self, pointer: u32) -> Option<u32> {
        self.roots.get(&pointer).copied()
    }

    fn steps(&mut self, instructions: &[Instruction], blocks: &[Block], steps: &[Step]) {
        let run = self.is_open.len();
        self.is_open.push(true);
        for step in steps {
            self.run = run as u32;
            match *step {
                Step::Block(block) => instructions[blocks[block].body.clone()]
                    .iter()
                    .for_each(|own| self.note(own)),
                _ => step
                    .inner()
                    .into_iter()
                    .for_each(|inner| self.steps(instructions, blocks, inner)),
            }
        }
        self.is_open[run] = false;
    }

    fn note(&mut self, instruction: &Instruction) {
        let run = self.run;
        match (instruction.op, instruction.operands) {
            (Op::Variable, &[_, id, _, ref initializer @ ..]) => {
                let usage = Usage {
                    writes: initializer.len() as u32,
                    stored: initializer.first().copied(),
                    stored_in: u32::MAX,
                    is_set_for_calls: true,
                    ..Usage::default()
                };
                self.usages.insert(id, usage);
                self.roots.insert(id, id);
            }
            (Op::AccessChain | Op::InBoundsAccessChain | Op::CopyObject, &[_, id, base, ..]) => {
                if let Some(root) = self.root(base) {
                    self.roots.insert(id, root);
                }
            }
            (Op::Load, &[_, _, pointer, ..]) => self.touch(pointer, |usage| usage.reads += 1),
            (Op::Store, &[pointer, value, ..]) => {
                if let Some(usage) = self.usages.get_mut(&pointer) {
                    (usage.stored, usage.stored_in) = (Some(value), run);
                    usage.set_first_in = usage.set_first_in.or((!usage.is_used).then_some(run));
                }
                self.touch(pointer, |usage| usage.writes += 1);
            }
            (Op::FunctionCall, _) => {
                for &pointer in instruction.from(3) {
                    self.touch(pointer, |usage| {
                        usage.calls += 1;
                        usage.is_set_for_calls &=
                            std::mem::replace(&mut usage.stored_in, u32::MAX) == run;
                    });
                }
            }
            (Op::CopyMemory, _) => instruction
                .operands
                .iter()
                .take(2)
                .for_each(|&pointer| self.update(pointer)),
            (Op::ExtInst, &[_, _, _, number, _, pointer]) if has_out_parameter(number) => {
                self.update(pointer)
            }
            _ => {}
        }
    }

    fn update(&mut self, pointer: u32) {
        self.touch(pointer, |usage| {
            (usage.reads, usage.writes) = (usage.reads + 1, usage.writes + 2)
        });
    }

    fn touch(&mut self, pointer: u32, note: impl FnOnce(&mut Usage)) {
        if let Some(usage) = self
            .roots
            .get(&pointer)
            .and_then(|root| self.usages.get_mut(root))
        {
            usage.set_first_in = usage.set_first_in.filter(|&run| self.is_open[run as usize]);
            usage.is_used = true;
            note(usage);
        }
    }
}

fn has_out_parameter(number: u32) -> bool {
    use spirv::GlslStd450Op::{Frexp, Modf};
    [Modf as u32, Frexp as u32].contains(&number)
}
