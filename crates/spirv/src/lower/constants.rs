//! Constants, and the values that the caller gives to those that it may set.

use std::rc::Rc;

use shadelane_front::scalar::{Math, from_bits};
use shadelane_front::specialization;
use shadelane_front::types::Scalar;
use shadelane_ir::{Builder, TRUE, Value};
use spirv::{BuiltIn, Decoration, Op};

use super::{Item, Reader};
use crate::binary::{Instruction, Result, require};
use crate::types::Ty;

impl Reader<'_> {
    pub(super) fn constant(&mut self, instruction: &Instruction) -> Result {
        let words = match instruction.op {
            Op::ConstantNull | Op::Undef => Vec::new(),
            Op::ConstantTrue | Op::SpecConstantTrue => self.scalar(instruction, &[TRUE])?,
            Op::ConstantFalse | Op::SpecConstantFalse => self.scalar(instruction, &[0])?,
            Op::Constant | Op::SpecConstant => self.scalar(instruction, instruction.from(2))?,
            Op::ConstantComposite | Op::SpecConstantComposite => self.evaluate(Instruction {
                op: Op::CompositeConstruct,
                ..*instruction
            })?,
            Op::SpecConstantOp => {
                let [ty, id, op] = instruction.take()?;
                let (op, operands) = (
                    Op::from_u32(op).ok_or("its opcode is unknown")?,
                    [&[ty, id], instruction.from(3)].concat(),
                );
                self.evaluate(Instruction {
                    op,
                    operands: &operands,
                    index: instruction.index,
                })?
            }
            _ => return Err("it is not supported here".to_owned()),
        };
        let [ty, id] = instruction.take()?;
        if let (Some(true), Ok(size)) = (
            self.annotations
                .get(id, Decoration::BuiltIn)
                .map(|own| own == BuiltIn::WorkgroupSize as u32),
            words[..].try_into(),
        ) {
            self.module.stage = shadelane_ir::Stage::Compute { local_size: size };
        }
        self.set_in(0, id, Item::Constant(self.ty(ty)?, words.into()))
    }

    fn scalar(&self, instruction: &Instruction, literal: &[u32]) -> Result<Vec<u32>> {
        let [ty, id] = instruction.take()?;
        let ty = self.ty(ty)?.basic()?;
        let is_bool = !matches!(instruction.op, Op::Constant | Op::SpecConstant);
        let fits = ty.is_scalar()
            && literal.len() == ty.words() as usize
            && is_bool == (ty.scalar == Scalar::Bool);
        require!(fits, "its value does not fit its type");
        let word = |&word: &u32| from_bits(&mut Math::Constants, ty.scalar, Value(word)).0;
        Ok(self
            .specialized(id, ty.scalar)
            .unwrap_or_else(|| literal.iter().map(word).collect()))
    }

    /// What the caller gives for a constant, by its number or its name.
    fn specialized(&self, id: u32, scalar: Scalar) -> Option<Vec<u32>> {
        let number = self.annotations.get(id, Decoration::SpecId)?;
        let mut given = self
            .options
            .specialization
            .iter()
            .filter(|own| own.0 == number)
            .map(|own| own.1);
        if let Some(&(_, number)) = self
            .options
            .overrides
            .iter()
            .rfind(|own| Some(own.0) == self.annotations.name(id))
        {
            return Some(specialization::words_of_number(scalar, number).to_vec());
        }
        let (low, high) = match scalar.is_wide() {
            true => (given.next()?, given.next()),
            false => (given.next_back()?, None),
        };
        Some(specialization::words(scalar, low, high).to_vec())
    }

    /// Refuses a value for a constant that the module lacks.
    pub(super) fn check_overrides(&self) -> Result {
        let ids = self
            .instructions
            .iter()
            .filter_map(|own| own.operands.get(1).copied());
        let names = ids
            .filter(|&id| self.annotations.has(id, Decoration::SpecId))
            .map(|id| self.annotations.name(id));
        let unknown = self
            .options
            .overrides
            .iter()
            .find(|own| !names.clone().any(|name| name == Some(own.0)));
        unknown.map_or(Ok(()), |own| Err(specialization::unknown(own.0)))
    }

    /// Lowers an instruction on constants by itself, and runs that.
    fn evaluate(&mut self, instruction: Instruction) -> Result<Vec<u32>> {
        let outer = std::mem::replace(&mut self.builder, Builder::new(""));
        let values = self
            .compute(&instruction)?
            .ok_or("that operation cannot give a constant")?;
        self.check(&self.ty(instruction.take::<1>()?[0])?, &values)?;
        let function = self.builder.function();
        let words = function
            .evaluate(&values)
            .ok_or("that operation cannot give a constant")?;
        self.work_done += function.insts.len();
        self.builder = outer;
        self.afford(0).map(|()| words)
    }

    pub(super) fn constant_words(&self, id: u32) -> Option<(&Ty, &Rc<[u32]>)> {
        match self.item(id) {
            Ok(Item::Constant(ty, words)) => Some((ty, words)),
            _ => None,
        }
    }

    /// One word of a constant.
    pub(super) fn constant_word(&self, id: u32, word: u32) -> Option<u32> {
        let (ty, words) = self.constant_words(id)?;
        ((word as usize) < ty.words()).then(|| words.get(word as usize).copied().unwrap_or(0))
    }

    pub(super) fn constant_integer(&self, id: u32) -> Result<u32> {
        let is_integer = matches!(self.constant_words(id), Some((Ty::Basic(ty), _)) if ty.is_scalar() && ty.scalar.is_integer());
        let low = self
            .constant_word(id, 0)
            .filter(|_| is_integer && self.constant_word(id, 1).unwrap_or(0) == 0);
        low.ok_or_else(|| format!("%{id} is not a constant integer of 32 bits"))
    }
}
