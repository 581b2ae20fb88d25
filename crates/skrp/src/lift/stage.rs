//! What each stage does to one lane.

use shadelane_ir::text::names::{self, ATOMICS, INPUTS, OUTPUTS};
use shadelane_ir::{Builder, Callee, Input, Op, Output, Stage, TRUE, Type, Value};

use super::Lifter;
use crate::forms::{Kind, Mask};
use crate::parse::Parsed;
use crate::texture;

const MASKS: [Mask; 3] = [Mask::Condition, Mask::Loop, Mask::Return];

impl Lifter<'_> {
    pub(super) fn stage(&mut self, stage: &Parsed) -> Result<(), String> {
        // These read the slots that they write.
        let is_update = matches!(
            stage.kind,
            Kind::Update(_) | Kind::CopyMasked | Kind::Continue
        );
        let writes = stage.kind.writes_first_operand();
        let lists = stage.operands[usize::from(writes && !is_update)..].iter();
        let args: Vec<_> = lists
            .map(|list| self.read(list))
            .collect::<Result<_, _>>()?;
        if !writes {
            return self.effect(stage, &args.concat());
        }
        let results = self.results(stage, &args)?;
        self.write(&stage.operands[0], &results)
    }

    fn results(&mut self, stage: &Parsed, args: &[Vec<Value>]) -> Result<Vec<Value>, String> {
        let (slots, flat) = (0..stage.operands[0].len(), args.concat());
        let across = |slot: usize| Vec::from_iter(args.iter().map(|list| list[slot]));
        let mut inputs = |port: fn(u32) -> Input| -> Result<_, _> {
            (slots.clone().map(|at| self.input(port(at as u32)))).collect()
        };
        Ok(match stage.kind {
            Kind::StoreCoordinates => inputs(Input::FragCoord)?,
            Kind::StoreSource => inputs(Input::Source)?,
            Kind::StoreDestination => inputs(Input::Destination)?,
            Kind::StoreInput => {
                let input = names::read(INPUTS, stage.texts[0]).ok_or("there is no such input")?;
                vec![self.input(input)?]
            }
            // A colour filter or blender is not told where it is.
            Kind::StoreDevice => {
                let [zero, one] = [0.0, 1.0].map(|number| self.code.float(number));
                let [x, y] = [0, 1].map(|axis| self.input(Input::FragCoord(axis)).unwrap_or(zero));
                vec![x, y, zero, one]
            }
            Kind::Compute(op) | Kind::Update(op) => {
                slots.map(|at| self.compute(op, across(at))).collect()
            }
            Kind::Not => flat.into_iter().map(|value| self.not(value)).collect(),
            Kind::CopyMasked => {
                let is_active = self.is_active();
                let merge = |at: usize| {
                    self.code
                        .op(Op::Select, &[is_active, args[1][at], args[0][at]])
                };
                slots.map(merge).collect()
            }
            Kind::StoreMask(mask) => vec![self.get(mask as u32)],
            Kind::Continue => {
                let active = self.mask_off(Mask::Loop);
                vec![self.code.op(Op::Or, &[flat[0], active])]
            }
            Kind::LoadUniform => self.access(Op::Load, stage, &flat)?,
            Kind::Effect(op) if op.names_memory() => self.access(op, stage, &flat)?,
            Kind::Effect(op) => self.if_active(1, |code| vec![code.op(op, &flat)]),
            Kind::Invoke(kind) => {
                let mut children = self.module.interface.children.iter();
                let found = children.position(|c| c.name == stage.texts[0] && c.stage == kind);
                let id = found.ok_or("no such child is declared")?.into();
                self.call(Callee::Child(id), &flat, slots.len())
            }
            Kind::Texture => {
                let textures = &self.module.interface.textures;
                let found = textures.iter().position(|t| t.name == stage.texts[0]);
                let id = found.ok_or("no such texture is declared")?.into();
                let declared = &textures[id];
                let counts = Some([flat.len(), slots.len()]);
                let op = texture::parse(id, stage.texts[1]);
                let op = op.filter(|&op| texture::signature(op, declared) == counts);
                let op = op.ok_or("this texture cannot be used in that way")?;
                self.call(Callee::Texture(op), &flat, slots.len())
            }
            // The copies.
            _ => flat,
        })
    }

    fn effect(&mut self, stage: &Parsed, args: &[Value]) -> Result<(), String> {
        match stage.kind {
            Kind::InitMasks => MASKS
                .into_iter()
                .for_each(|mask| self.set_word(mask as u32, TRUE)),
            Kind::LoadMask(mask) => self.set(mask as u32, args[0]),
            Kind::MergeCondition | Kind::MergeInverseCondition => {
                let is_inverse = stage.kind == Kind::MergeInverseCondition;
                let test = if is_inverse {
                    self.not(args[1])
                } else {
                    args[1]
                };
                let merged = self.code.op(Op::And, &[args[0], test]);
                self.set(Mask::Condition as u32, merged);
            }
            Kind::MergeLoop => self.update(Mask::Loop, Op::And, args[0]),
            Kind::Reenable => self.update(Mask::Loop, Op::Or, args[0]),
            Kind::MaskOff(mask) => drop(self.mask_off(mask)),
            Kind::LoadSource => {
                for (channel, &value) in (0..).zip(args) {
                    self.output(Output::Color(channel), value);
                }
            }
            Kind::LoadOutput => {
                let output = names::read(OUTPUTS, stage.texts[0]);
                let output = output.filter(|_| self.module.stage == Stage::Fragment);
                self.output(
                    output.ok_or("this kind of program has no such output")?,
                    args[0],
                );
            }
            Kind::Effect(Op::Store) => drop(self.access(Op::Store, stage, args)?),
            Kind::Effect(Op::Barrier) => {
                return Err("only a compute shader has barriers".to_owned());
            }
            Kind::Effect(op) => drop(self.if_active(0, |code| vec![code.op(op, args)])),
            // Labels and trace stages change nothing, and branches belong to the flow.
            _ => {}
        }
        Ok(())
    }

    /// Every slot is a word, and true is all ones.
    fn compute(&mut self, op: Op, mut args: Vec<Value>) -> Value {
        let (zero, ones) = (self.code.word(0), self.code.word(TRUE));
        if op == Op::Select {
            args[0] = self.code.op(Op::INe, &[args[0], zero]);
        }
        let result = self.code.op(op, &args);
        match self.code.ty(result) {
            Type::Bool => self.code.op(Op::Select, &[result, ones, zero]),
            _ => result,
        }
    }

    fn not(&mut self, value: Value) -> Value {
        let ones = self.code.word(TRUE);
        self.code.op(Op::Xor, &[value, ones])
    }

    fn update(&mut self, mask: Mask, op: Op, operand: Value) {
        let old = self.get(mask as u32);
        let new = self.code.op(op, &[old, operand]);
        self.set(mask as u32, new);
    }

    fn execution_mask(&mut self) -> Value {
        let [condition, looping, returning] = MASKS.map(|mask| self.get(mask as u32));
        let both = self.code.op(Op::And, &[condition, looping]);
        self.code.op(Op::And, &[both, returning])
    }

    /// Takes the lane out of a mask if it is active, and gives the execution mask from before.
    fn mask_off(&mut self, mask: Mask) -> Value {
        let active = self.execution_mask();
        let inactive = self.not(active);
        self.update(mask, Op::And, inactive);
        active
    }

    pub(super) fn is_active(&mut self) -> Value {
        let args = [self.execution_mask(), self.code.word(0)];
        self.code.op(Op::INe, &args)
    }

    /// Gives the first `results` of what `work` gives, or zeros to a lane that is not active.
    fn if_active(
        &mut self,
        results: usize,
        work: impl FnOnce(&mut Builder) -> Vec<Value>,
    ) -> Vec<Value> {
        let (is_active, zero) = (self.is_active(), self.code.word(0));
        self.code.begin_if(is_active);
        let values = work(&mut self.code);
        self.code.begin_else(&values[..results]);
        self.code.end_if(&vec![zero; results])
    }

    fn call(&mut self, callee: Callee, args: &[Value], results: usize) -> Vec<Value> {
        let types = vec![Type::Word; results];
        self.if_active(results, |code| code.call(callee, args, &types))
    }

    fn access(&mut self, op: Op, stage: &Parsed, args: &[Value]) -> Result<Vec<Value>, String> {
        let name = stage.texts[stage.texts.len() - 1];
        let id = *(self.memories.get(name)).ok_or_else(|| format!("`{name}` is not declared"))?;
        let memory = &self.module.memories[id];
        if op.has_effect() && memory.is_read_only() || op == Op::Atomic && memory.is_variable() {
            return Err(format!("this stage cannot write to `{name}`"));
        }
        let mut inst = self.code.inst(op, id.0, args);
        if op == Op::Atomic {
            inst.atomic =
                names::read(ATOMICS, stage.texts[0]).ok_or("there is no such atomic op")?;
        }
        Ok(match op.has_effect() {
            true => self.if_active((op == Op::Atomic).into(), |code| vec![code.push(inst)]),
            false => vec![self.code.push(inst)],
        })
    }
}
