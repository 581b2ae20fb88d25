//! The instructions that build values, and take them apart.

use shadelane_front::scalar::Scalars;
use shadelane_ir::{self as ir, Type};
use spirv::Op;

use super::Reader;
use crate::binary::{Instruction, Result, require};
use crate::types::{Ty, word_type};

impl Reader<'_> {
    /// The result of an instruction that only computes, if it is one.
    pub(super) fn compute(&mut self, instruction: &Instruction) -> Result<Option<Scalars>> {
        Ok(Some(match instruction.op {
            Op::CopyLogical => self.value(instruction.take::<3>()?[2])?.1,
            Op::CompositeConstruct => {
                let mut values = Scalars::new();
                for &part in instruction.from(2) {
                    values.extend(self.value(part)?.1);
                }
                values
            }
            Op::CompositeExtract => {
                let (whole, values) = self.value(instruction.take::<3>()?[2])?;
                values[locate(whole, instruction.from(3))?].into()
            }
            Op::CompositeInsert => {
                let [_, _, part, whole] = instruction.take()?;
                let ((_, part), (whole, mut values)) = (self.value(part)?, self.value(whole)?);
                let place = locate(whole, instruction.from(4))?;
                require!(place.len() == part.len(), "the new part has another type");
                values[place].copy_from_slice(&part);
                values
            }
            Op::VectorShuffle => self.shuffle(instruction)?,
            Op::VectorExtractDynamic | Op::VectorInsertDynamic => self.at_index(instruction)?,
            Op::Select => self.select(instruction)?,
            _ => return self.arithmetic(instruction),
        }))
    }

    fn shuffle(&mut self, instruction: &Instruction) -> Result<Scalars> {
        let [_, _, a, b] = instruction.take()?;
        let (a, b) = (self.operand(a)?, self.operand(b)?);
        let each = a.ty.scalar.words() as usize;
        let mut values = Scalars::new();
        for &index in instruction.from(4) {
            let mut components = a.values.chunks(each).chain(b.values.chunks(each));
            match components.nth(index as usize) {
                Some(component) => values.extend_from_slice(component),
                None if index == u32::MAX => {
                    values.extend(self.zeros(&[word_type(a.ty.scalar); 2][..each]))
                }
                None => return Err(format!("there is no component {index}")),
            }
        }
        Ok(values)
    }

    /// An index past the end names the last component.
    fn at_index(&mut self, instruction: &Instruction) -> Result<Scalars> {
        let vector = self.operand(instruction.take::<4>()?[2])?;
        let (each, last) = (vector.ty.scalar.words() as usize, vector.ty.count() - 1);
        let index = self.integer(instruction.operands[instruction.operands.len() - 1])?;
        let part = match instruction.op {
            Op::VectorInsertDynamic => Some(self.operand(instruction.operands[3])?),
            _ => None,
        };
        let is_alike = part
            .as_ref()
            .is_none_or(|part| part.ty.is_scalar() && part.ty.scalar == vector.ty.scalar);
        require!(is_alike, "the new component has another type");
        let m = &mut self.math();
        let index = m.with_word(ir::Op::UMin, index, last);
        let mut values: Scalars = if part.is_some() {
            vector.values.clone()
        } else {
            vector.values[..each].into()
        };
        for (at, &old) in vector.values.iter().enumerate() {
            let is_chosen = m.with_word(ir::Op::IEq, index, (at / each) as u32);
            match &part {
                Some(part) => values[at] = m.select(is_chosen, part.values[at % each], old),
                None => values[at % each] = m.select(is_chosen, old, values[at % each]),
            }
        }
        Ok(values)
    }

    fn select(&mut self, instruction: &Instruction) -> Result<Scalars> {
        let [_, _, conditions, a, b] = instruction.take()?;
        let [conditions, a, b] = [
            self.value(conditions)?.1,
            self.value(a)?.1,
            self.value(b)?.1,
        ];
        let type_of = |&value| self.builder.ty(value);
        let fits = conditions.iter().all(|own| type_of(own) == Type::Bool)
            && a.iter().map(type_of).eq(b.iter().map(type_of))
            && !conditions.is_empty()
            && a.len().is_multiple_of(conditions.len());
        require!(fits, "its operands do not fit each other");
        let (each, m) = (a.len() / conditions.len(), &mut self.math());
        Ok((0..a.len())
            .map(|at| m.select(conditions[at / each], a[at], b[at]))
            .collect())
    }
}

/// The words of the part that a path of indices names.
fn locate(mut ty: Ty, path: &[u32]) -> Result<std::ops::Range<usize>> {
    let mut start = 0;
    for &index in path {
        let (part, offset) = ty.part(index)?;
        (ty, start) = (part, start + offset);
    }
    Ok(start..start + ty.words())
}
