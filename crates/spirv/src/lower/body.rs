//! A function's steps, and the instructions of its blocks.

use std::collections::hash_map::Entry;

use std::ops::Range;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use shadelane_front::scalar::{self, Operand, Scalars};
use shadelane_front::tree::BinaryOp;
use shadelane_ir::{self as ir, Input, Label, Memory, Precision, Space, Stage, Type, Value};
use smallvec::smallvec;
use spirv::{Decoration, Op};

use super::pointer::Pointer;
use super::{Item, Reader};
use crate::binary::{Instruction, Result, require};
use crate::flow::{Block, BlockId, Case, Step, Structurer};
use crate::guards;
use crate::types::Ty;
use crate::usage::Survey;

/// What is worked out once about a function, however often it is lowered.
pub struct Plan {
    pub id: u32,
    pub result: Ty,
    /// The id and the type of each.
    pub parameters: Vec<(u32, Ty)>,
    pub usage: Survey,
    blocks: Vec<Block>,
    steps: Vec<Step>,
    /// The tests of loop guards, which never hold.
    guards: Vec<u32>,
}

/// One lowering of a function.
struct Frame<'p> {
    plan: &'p Plan,
    /// The open scopes and loops, by the block after each.
    labels: Vec<(BlockId, Label)>,
    on_return: Label,
    phis: FxHashMap<u32, Pointer>,
    /// How many instructions so far may have discarded the pixel.
    kills: u32,
}

impl Reader<'_> {
    /// `range` has the indices of a function's instructions, less its end.
    pub(super) fn plan(&mut self, range: Range<usize>) -> Result<Rc<Plan>> {
        let instructions = self.instructions;
        let [result, id] = instructions[range.start].take()?;
        let head = instructions[range.clone()]
            .iter()
            .take_while(|own| own.op != Op::Label);
        let mut parameters = Vec::new();
        for instruction in head.clone().filter(|own| own.op == Op::FunctionParameter) {
            self.current = instruction.index;
            let [ty, id] = instruction.take()?;
            parameters.push((id, self.ty(ty)?));
        }
        let has_switch = instructions[range.clone()]
            .iter()
            .any(|own| own.op == Op::Switch);
        let is_wide =
            |ty: u32| matches!(self.item(ty), Ok(Item::Type(Ty::Basic(ty))) if ty.scalar.is_wide());
        let results = instructions[range.clone()]
            .iter()
            .filter(|_| has_switch)
            .filter_map(|own| own.take().ok());
        let wide: Vec<u32> = results
            .filter(|&[ty, _]| is_wide(ty))
            .map(|[_, id]| id)
            .collect();
        let literal_words = |id| match self.constant_words(id) {
            Some((ty, _)) => ty.words().clamp(1, 2),
            None => 1 + usize::from(wide.contains(&id)),
        };
        let mut structurer = Structurer::new(instructions, &literal_words);
        let steps = structurer.structure(range.start + head.count()..range.end);
        let (blocks, current) = (structurer.blocks, structurer.current);
        self.current = current;
        let steps = steps?;
        let usage = Survey::of_function(instructions, &blocks, &steps);
        let guards = guards::find(instructions, &blocks, &usage, &|id, word| {
            self.constant_word(id, word)
        });
        Ok(Rc::new(Plan {
            id,
            result: self.ty(result)?,
            parameters,
            usage,
            blocks,
            steps,
            guards,
        }))
    }

    /// Lowers a function whose parameters are defined, and gives its result.
    pub(super) fn body(&mut self, plan: &Plan) -> Result<Scalars> {
        let types = plan.result.word_types()?;
        let on_return = self.builder.begin_block();
        let mut frame = Frame {
            plan,
            labels: Vec::new(),
            on_return,
            phis: FxHashMap::default(),
            kills: 0,
        };
        self.steps(&mut frame, &plan.steps)?;
        let zeros = self.zeros(&types);
        Ok(self.builder.end_block(&zeros).into())
    }

    fn steps(&mut self, frame: &mut Frame, steps: &[Step]) -> Result {
        let limit = shadelane_front::limits::NESTING as usize;
        require!(
            self.builder.depth() <= limit,
            "calls and constructs are nested more than {limit} deep"
        );
        for step in steps {
            if !self.builder.is_reachable() {
                break;
            }
            self.step(frame, step)?;
        }
        Ok(())
    }

    fn step(&mut self, frame: &mut Frame, step: &Step) -> Result {
        match *step {
            Step::Block(block) => {
                for instruction in &self.instructions[frame.plan.blocks[block].body.clone()] {
                    self.begin(instruction);
                    self.instruction(frame, instruction)?;
                    self.afford(0)?;
                }
                self.afford(frame.plan.blocks[block].body.len() / 4)?;
            }
            Step::Edge(from, to) => self.edge(frame, from, to)?,
            Step::If(test, ref then, ref otherwise) => {
                self.begin(&self.instructions[test.branch]);
                let mut condition = self.condition(self.instructions[test.branch].operands[0])?;
                if !test.holds {
                    condition = self.builder.op(ir::Op::BNot, &[condition]);
                }
                self.builder.begin_if(condition);
                self.steps(frame, then)?;
                self.builder.begin_else(&[]);
                self.steps(frame, otherwise)?;
                self.builder.end_if(&[]);
            }
            Step::Switch(index, ref cases) => self.switch(frame, index, cases)?,
            Step::Scope(after, ref body) => {
                frame.labels.push((after, self.builder.begin_block()));
                self.steps(frame, body)?;
                frame.labels.pop();
                self.builder.end_block(&[]);
            }
            Step::Loop(after, ref body) => self.repeat(frame, after, body)?,
            Step::Leave(target) => {
                let open = frame.labels.iter().rfind(|open| open.0 == target);
                self.builder
                    .break_to(open.ok_or("control flow is not structured here")?.1, &[]);
            }
            Step::Return(index) => {
                let values = match index.map(|index| &self.instructions[index]) {
                    Some(instruction) => {
                        self.begin(instruction);
                        self.value(instruction.take::<1>()?[0])?.1
                    }
                    None => self.zeros(&frame.plan.result.word_types()?),
                };
                self.check(&frame.plan.result, &values)?;
                self.builder.break_to(frame.on_return, &values);
            }
            Step::Kill => {
                frame.kills += 1;
                self.discard()?;
            }
        }
        Ok(())
    }

    fn repeat(&mut self, frame: &mut Frame, after: BlockId, body: &[Step]) -> Result {
        let (label, kills) = (self.builder.begin_loop(&[]).0, frame.kills);
        // A later store may come before the next iteration's.
        self.is_shared_memory_clear = false;
        self.source.forget_line();
        frame.labels.push((after, label));
        self.steps(frame, body)?;
        frame.labels.pop();
        // A helper would spin for ever in a loop whose only way out is `OpKill`.
        if frame.kills > kills && !self.options.unchecked {
            let is_discarded = self.is_discarded();
            self.builder.break_if(is_discarded, label, &[]);
        }
        self.builder.end_loop(&[], &[]);
        Ok(())
    }

    /// A run of `if`s. A case runs if it matches, or if the one before ran and fell into it.
    fn switch(&mut self, frame: &mut Frame, index: usize, cases: &[Case]) -> Result {
        self.begin(&self.instructions[index]);
        let selector = self.operand_as(
            self.instructions[index].operands[0],
            ir::interface::ScalarKind::Uint,
        )?;
        require!(selector.ty.is_scalar(), "its selector must be a scalar");
        let mut falls_in = None;
        for case in cases {
            let others = cases
                .iter()
                .filter(|other| !other.is_default)
                .flat_map(|other| &other.values);
            let is_match = match case.is_default {
                true => {
                    let is_other = self.matches(&selector, others);
                    self.builder.op(ir::Op::BNot, &[is_other])
                }
                false => self.matches(&selector, &case.values),
            };
            self.builder.begin_if(is_match);
            self.steps(frame, &case.entry)?;
            let runs = match falls_in {
                Some(fell) => {
                    self.builder.end_if(&[]);
                    let runs = self.builder.op(ir::Op::BOr, &[fell, is_match]);
                    self.builder.begin_if(runs);
                    runs
                }
                None => is_match,
            };
            self.steps(frame, &case.body)?;
            falls_in = self.builder.is_reachable().then_some(runs);
            self.builder.end_if(&[]);
        }
        Ok(())
    }

    fn matches<'v>(
        &mut self,
        selector: &Operand,
        values: impl IntoIterator<Item = &'v u64>,
    ) -> Value {
        let never = self.builder.bool(false);
        let (m, mask) = (
            &mut self.math(),
            u64::MAX >> (64 - selector.ty.scalar.bits()),
        );
        values.into_iter().fold(never, |any, &value| {
            let words = m.wide(value & mask)[..selector.values.len()].into();
            let is_equal = scalar::compare_each(
                m,
                BinaryOp::Equal,
                selector,
                &Operand {
                    ty: selector.ty,
                    values: words,
                },
            )[0];
            if any == never {
                is_equal
            } else {
                m.op(ir::Op::BOr, &[any, is_equal])
            }
        })
    }

    /// Each phi is a variable, which the edges into its block set.
    fn edge(&mut self, frame: &mut Frame, from: BlockId, to: BlockId) -> Result {
        let (blocks, instructions) = (&frame.plan.blocks, self.instructions);
        let head = instructions[blocks[to].body.clone()].iter();
        let head =
            head.take_while(|own| matches!(own.op, Op::Phi | Op::Line | Op::NoLine | Op::ExtInst));
        for phi in head.filter(|own| own.op == Op::Phi) {
            self.current = phi.index;
            self.afford(phi.operands.len() / 64)?;
            let pair = phi
                .from(2)
                .chunks_exact(2)
                .find(|pair| pair[1] == blocks[from].label);
            let (_, values) = self.value(
                pair.ok_or_else(|| format!("it has no value from %{}", blocks[from].label))?[0],
            )?;
            let variable = self.phi(frame, phi)?;
            self.store(&variable, &values)?;
        }
        Ok(())
    }

    fn phi(&mut self, frame: &mut Frame, phi: &Instruction) -> Result<Pointer> {
        let [ty, id] = phi.take()?;
        Ok(match frame.phis.entry(id) {
            Entry::Occupied(known) => known.get().clone(),
            Entry::Vacant(new) => new
                .insert(self.allocate(id, self.ty(ty)?, Space::Local)?)
                .clone(),
        })
    }

    /// Gives what follows an instruction's place and precision.
    fn begin(&mut self, instruction: &Instruction) {
        self.current = instruction.index;
        let has = |decoration| {
            instruction.op != Op::Store
                && instruction
                    .operands
                    .get(1)
                    .is_some_and(|&id| self.annotations.has(id, decoration))
        };
        self.builder.precision = match () {
            () if has(Decoration::NoContraction) => Precision::Precise,
            () if has(Decoration::RelaxedPrecision) => Precision::Half,
            () => Precision::Full,
        };
        self.locate_in_listing(instruction);
    }

    /// Rounds a result to 16 bits, where the caller asks for that and its precision is relaxed.
    pub(super) fn round_if_relaxed(&mut self, ty: &Ty, values: &mut [Value]) {
        let is_float = || matches!(ty, Ty::Basic(basic) if basic.scalar.is_float());
        if self.options.half && self.builder.precision == Precision::Half && is_float() {
            values
                .iter_mut()
                .for_each(|value| *value = self.builder.op(ir::Op::RoundHalf, &[*value]));
        }
    }

    fn instruction(&mut self, frame: &mut Frame, instruction: &Instruction) -> Result {
        let values = match instruction.op {
            Op::Load => return self.load_instruction(instruction),
            Op::Store => return self.store_instruction(instruction),
            Op::AccessChain | Op::InBoundsAccessChain => return self.access_chain(instruction),
            Op::ExtInst => return self.extended(instruction),
            Op::Line => return self.line(instruction),
            Op::NoLine | Op::Nop => return Ok(()),
            Op::Variable => {
                let usage = frame.plan.usage.get(instruction.take::<3>()?[1]).copied();
                return self.local(instruction, &usage.unwrap_or_default());
            }
            Op::CopyObject => {
                let [_, id, original] = instruction.take()?;
                let item = match self.item(original)? {
                    Item::Variable(_) => Item::Pointer(self.pointer(original)?),
                    other => other.clone(),
                };
                return self.set(id, item);
            }
            Op::CopyMemory => {
                let [to, from] = instruction.take()?;
                let (to, from) = (self.pointer(to)?, self.pointer(from)?);
                let values = self.load(&from)?;
                return self.store(&to, &values);
            }
            Op::ControlBarrier if matches!(self.module.stage, Stage::Compute { .. }) => {
                self.builder.op(ir::Op::Barrier, &[]);
                return Ok(());
            }
            Op::ControlBarrier | Op::MemoryBarrier => {
                self.builder.op(ir::Op::Fence, &[]);
                return Ok(());
            }
            Op::DemoteToHelperInvocation => return self.discard(),
            Op::IsHelperInvocationEXT => {
                let (began_so, is_discarded) = (self.input(Input::IsHelper), self.is_discarded());
                let began_so = self.math().with_word(ir::Op::INe, began_so, 0);
                smallvec![self.builder.op(ir::Op::BOr, &[began_so, is_discarded])]
            }
            Op::Undef => self.zeros(&self.ty(instruction.take::<1>()?[0])?.word_types()?),
            Op::Phi => {
                let variable = self.phi(frame, instruction)?;
                self.load(&variable)?
            }
            Op::ArrayLength => {
                let [_, _, block, member] = instruction.take()?;
                let block = self.pointer(block)?;
                let array = self.member(&block, member)?;
                smallvec![self.length_of(&array)?]
            }
            Op::FunctionCall => {
                frame.kills += u32::from(self.kills);
                self.call(instruction, &frame.plan.usage)?
            }
            Op::All if frame.plan.guards.contains(&instruction.take::<2>()?[1]) => {
                smallvec![self.builder.bool(false)]
            }
            _ => match self.compute(instruction)? {
                Some(values) => values,
                None if self.image(instruction)? || self.atomic(instruction)? => return Ok(()),
                None => self
                    .subgroup_op(instruction)?
                    .ok_or("it is not supported")?,
            },
        };
        self.define(instruction, values)
    }

    fn discard(&mut self) -> Result {
        require!(
            self.module.stage == Stage::Fragment,
            "only a fragment shader can discard"
        );
        self.builder.op(ir::Op::Discard, &[]);
        let (flag, index, yes) = (
            self.discard_flag(),
            self.builder.word(0),
            self.builder.bool(true),
        );
        self.builder.store(flag, index, yes);
        Ok(())
    }

    fn is_discarded(&mut self) -> Value {
        let (flag, index) = (self.discard_flag(), self.builder.word(0));
        self.builder.load(Type::Bool, flag, index)
    }

    fn discard_flag(&mut self) -> ir::MemoryId {
        let flag = || Memory {
            ty: Type::Bool,
            ..Memory::new("discarded", Space::Private, 1)
        };
        *self
            .discarded
            .get_or_insert_with(|| self.module.memories.push(flag()))
    }
}
