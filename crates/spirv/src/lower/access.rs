//! Loads, stores and atomics.

use shadelane_front::scalar::{self, Offset, Scalars, SubWord};
use shadelane_front::types::{Basic, Scalar};
use shadelane_ir::interface::ScalarKind;
use shadelane_ir::{self as ir, AtomicOp, MemoryId, Space, Type, Value};
use smallvec::smallvec;
use spirv::Op;

use super::pointer::{Address, Home, Pointer};
use super::{Item, Reader};
use crate::binary::{Instruction, Result, require};
use crate::types::{Ty, word_type};

/// Larger arrays are cleared by loops.
const MOST_UNROLLED: usize = 256;

/// Where one word of a value is.
struct Cell {
    memory: MemoryId,
    index: Value,
    /// The lowest bit of a scalar that shares its word.
    shift: Option<Value>,
}

impl Reader<'_> {
    pub(super) fn load_instruction(&mut self, instruction: &Instruction) -> Result {
        let [_, id, pointer] = instruction.take()?;
        let pointer = self.pointer(pointer)?;
        let handle = |&(condition, home): &(_, Home)| match home {
            Home::Handle(handle) => Some((condition, handle)),
            _ => None,
        };
        if let Some(handles) = pointer.homes.iter().map(handle).collect() {
            return self.set(id, Item::Handle(handles));
        }
        let values = self.load(&pointer)?;
        self.define(instruction, values)
    }

    pub(super) fn store_instruction(&mut self, instruction: &Instruction) -> Result {
        let [pointer, value] = instruction.take()?;
        let pointer = self.pointer(pointer)?;
        let is_shared = matches!(pointer.homes[0].1, Home::Variable { first, .. } if self.module.memories[first].space == Space::Shared);
        match (pointer.homes[0].1, self.constant_words(value)) {
            // This is the one store that the table stands for.
            (Home::Table { .. }, _) => Ok(()),
            // Compilers of WGSL clear shared memory, which starts as zero here anyway.
            (_, Some((_, words)))
                if words.is_empty() && is_shared && self.is_shared_memory_clear =>
            {
                Ok(())
            }
            (_, Some((_, words))) if words.is_empty() => self.clear(&pointer),
            _ => {
                let (_, values) = self.value(value)?;
                self.store(&pointer, &values)
            }
        }
    }

    pub(super) fn load(&mut self, pointer: &Pointer) -> Result<Scalars> {
        if let ([(None, home)], Ty::Basic(ty)) = (&pointer.homes[..], &pointer.ty) {
            return (0..ty.words())
                .map(|word| self.load_word(*home, *ty, word))
                .collect();
        }
        self.choose(
            pointer.homes.clone(),
            &pointer.ty.word_types()?,
            |this, home| {
                let mut values = Scalars::new();
                this.each_part(
                    &Pointer::new(pointer.ty.clone(), home),
                    &mut |this, part| {
                        values.extend(this.load(part)?);
                        Ok(())
                    },
                )?;
                Ok(values)
            },
        )
    }

    pub(super) fn store(&mut self, pointer: &Pointer, values: &[Value]) -> Result {
        self.check(&pointer.ty, values)?;
        self.trace_writes(pointer.slot, values);
        let store = |this: &mut Self, home| {
            let mut rest = values.iter();
            this.each_part(
                &Pointer::new(pointer.ty.clone(), home),
                &mut |this, part| {
                    let ty = part.ty.basic()?;
                    let mut words = (0..ty.words()).zip(&mut rest);
                    words.try_for_each(|(word, &value)| {
                        this.store_word(part.homes[0].1, ty, word, value)
                    })
                },
            )?;
            Ok(Scalars::new())
        };
        self.choose(pointer.homes.clone(), &[], store).map(drop)
    }

    pub(super) fn clear(&mut self, pointer: &Pointer) -> Result {
        match &pointer.ty {
            Ty::Array(array) if pointer.ty.words() > MOST_UNROLLED => {
                let length = array.length.ok_or("an array of no length cannot be set")?;
                let start = self.builder.word(0);
                let (label, counter) = self.builder.begin_loop(&[start]);
                let is_done = self.math().with_word(ir::Op::IEq, counter[0], length);
                self.builder.break_if(is_done, label, &[]);
                let element = self.element(pointer, Offset::of(counter[0]))?;
                self.clear(&element)?;
                let next = self.math().with_word(ir::Op::IAdd, counter[0], 1);
                self.builder.end_loop(&[next], &[]);
                self.afford(0)
            }
            Ty::Struct(structure) => (0..structure.members.len() as u32).try_for_each(|index| {
                let member = self.member(pointer, index)?;
                self.clear(&member)
            }),
            ty => {
                let zeros = self.zeros(&ty.word_types()?);
                self.store(pointer, &zeros)?;
                self.afford(0)
            }
        }
    }

    /// Visits the scalars, vectors and matrices of a value, in order.
    fn each_part(
        &mut self,
        pointer: &Pointer,
        visit: &mut dyn FnMut(&mut Self, &Pointer) -> Result,
    ) -> Result {
        let count = match &pointer.ty {
            Ty::Array(array) => array.length.unwrap_or(0),
            Ty::Struct(structure) => structure.members.len() as u32,
            _ => return visit(self, pointer),
        };
        for index in 0..count {
            let part = match pointer.ty {
                Ty::Array(_) => self.element(pointer, Offset::new(index))?,
                _ => self.member(pointer, index)?,
            };
            self.each_part(&part, visit)?;
        }
        self.afford(0)
    }

    fn cell(&mut self, home: Home, ty: Basic, word: u32) -> Result<Cell> {
        let (memory, offset) = match home {
            Home::Variable { first, element } => (MemoryId(first.0 + word), element),
            Home::Table { memory, offset } => (memory, offset.plus(word)),
            Home::Block {
                memory,
                address,
                matrices,
                step,
            } => {
                let [column, row] = match ty.is_matrix() {
                    true => matrices.strides(ty.scalar),
                    false => [0, step.unwrap_or(ty.scalar.bits() / 8)],
                };
                let (at, rows) = (word / ty.scalar.words(), u32::from(ty.rows));
                let address = address
                    .plus(column.wrapping_mul(at / rows))
                    .plus(row.wrapping_mul(at % rows));
                return Ok(self.block_cell(
                    memory,
                    address.plus(word % ty.scalar.words() * 4),
                    ty.scalar,
                ));
            }
            _ => return Err("that is not memory".to_owned()),
        };
        Ok(Cell {
            memory,
            index: self.math().value_of(offset),
            shift: None,
        })
    }

    fn block_cell(&mut self, memory: MemoryId, address: Address, scalar: Scalar) -> Cell {
        let m = &mut self.math();
        let (index, shift) = match address.bytes.dynamic {
            None => (address.words, m.word(8 * address.bytes.constant)),
            Some(_) => {
                let byte = m.value_of(address.bytes);
                let place = SubWord::at_byte(m, byte);
                (
                    m.scaled_sum(Offset::of(place.word), 1, address.words),
                    place.shift,
                )
            }
        };
        Cell {
            memory,
            index: m.value_of(index),
            shift: (scalar.bits() < 32).then_some(shift),
        }
    }

    fn load_word(&mut self, home: Home, ty: Basic, word: u32) -> Result<Value> {
        let Cell {
            memory,
            index,
            shift,
        } = self.cell(home, ty, word)?;
        if let Some(shift) = shift {
            return Ok(SubWord { word: index, shift }.load(&mut self.builder, memory, ty.scalar));
        }
        let stored = self.module.memories[memory].ty;
        let value = self.builder.load(stored, memory, index);
        Ok(match stored == word_type(ty.scalar) {
            true => value,
            false => scalar::convert(&mut self.math(), value, ScalarKind::Uint, ScalarKind::Bool),
        })
    }

    fn store_word(&mut self, home: Home, ty: Basic, word: u32, mut value: Value) -> Result {
        let Cell {
            memory,
            index,
            shift,
        } = self.cell(home, ty, word)?;
        self.note_store(memory)?;
        if self.builder.ty(value) != self.module.memories[memory].ty {
            value = self.math().select_words(value, 1, 0);
        }
        match shift {
            Some(shift) => {
                SubWord { word: index, shift }.store(&mut self.builder, memory, ty.scalar, value)
            }
            None => self.builder.store(memory, index, value),
        }
        Ok(())
    }

    fn note_store(&mut self, memory: MemoryId) -> Result {
        match &mut self.module.memories[memory].space {
            Space::Buffer { writable } => {
                require!(
                    *writable || !self.uniform_blocks.contains(&memory),
                    "it writes to a uniform block"
                );
                *writable = true;
            }
            Space::Shared => self.is_shared_memory_clear = false,
            Space::Local | Space::Private => {}
            Space::Uniform | Space::Constant(_) => {
                return Err("it writes to what is read-only".to_owned());
            }
        }
        Ok(())
    }

    /// How many parts an index can pick from.
    pub(super) fn length_of(&mut self, pointer: &Pointer) -> Result<Value> {
        let stride = match (&pointer.ty, pointer.ty.indexed()?.1) {
            (_, Some(length)) => return Ok(self.builder.word(length)),
            (Ty::Array(array), None) => array.stride.filter(|&stride| stride > 0),
            _ => None,
        };
        let length = |this: &mut Self, home| {
            let (
                Home::Block {
                    memory, address, ..
                },
                Some(stride),
            ) = (home, stride)
            else {
                return Err("it needs an array in a block".to_owned());
            };
            let words = this.builder.op_with(ir::Op::Length, memory.0, &[]);
            let (m, start) = (&mut this.math(), address.words.constant);
            let end = m.with_word(ir::Op::UMax, words, start);
            let words = m.with_word(ir::Op::ISub, end, start);
            if stride % 4 == 0 {
                return Ok(smallvec![m.with_word(ir::Op::UDiv, words, stride / 4)]);
            }
            let bytes = m.with_word(ir::Op::Shl, words, 2);
            let end = m.with_word(ir::Op::UMax, bytes, address.bytes.constant);
            let bytes = m.with_word(ir::Op::ISub, end, address.bytes.constant);
            Ok(smallvec![m.with_word(ir::Op::UDiv, bytes, stride)])
        };
        Ok(self.choose(pointer.homes.clone(), &[Type::Word], length)?[0])
    }

    /// Lowers an atomic instruction, if it is one.
    pub(super) fn atomic(&mut self, instruction: &Instruction) -> Result<bool> {
        let [zero, one, minus_one] = [0, 1, u32::MAX].map(|bits| self.builder.word(bits));
        let mut given = |at: usize| {
            let operand = self.operand(
                *instruction
                    .operands
                    .get(at)
                    .ok_or("it has too few operands")?,
            )?;
            require!(
                operand.ty.is_scalar()
                    && operand.ty.scalar.bits() == 32
                    && operand.ty.scalar != Scalar::Bool,
                "only atomics of 32 bits are supported"
            );
            Ok(operand.values[0])
        };
        let (op, value, expected) = match instruction.op {
            Op::AtomicLoad => (AtomicOp::Or, zero, zero),
            Op::AtomicStore => (AtomicOp::Swap, given(3)?, zero),
            Op::AtomicIIncrement => (AtomicOp::Add, one, zero),
            Op::AtomicIDecrement => (AtomicOp::Add, minus_one, zero),
            Op::AtomicCompareExchange | Op::AtomicCompareExchangeWeak => {
                (AtomicOp::CompareSwap, given(6)?, given(7)?)
            }
            Op::AtomicExchange => (AtomicOp::Swap, given(5)?, zero),
            Op::AtomicIAdd => (AtomicOp::Add, given(5)?, zero),
            Op::AtomicISub => {
                let value = given(5)?;
                (
                    AtomicOp::Add,
                    self.builder.op(ir::Op::ISub, &[zero, value]),
                    zero,
                )
            }
            Op::AtomicSMin => (AtomicOp::SMin, given(5)?, zero),
            Op::AtomicSMax => (AtomicOp::SMax, given(5)?, zero),
            Op::AtomicUMin => (AtomicOp::UMin, given(5)?, zero),
            Op::AtomicUMax => (AtomicOp::UMax, given(5)?, zero),
            Op::AtomicAnd => (AtomicOp::And, given(5)?, zero),
            Op::AtomicOr => (AtomicOp::Or, given(5)?, zero),
            Op::AtomicXor => (AtomicOp::Xor, given(5)?, zero),
            _ => return Ok(false),
        };
        let is_store = instruction.op == Op::AtomicStore;
        let pointer = self.pointer(instruction.take::<3>()?[if is_store { 0 } else { 2 }])?;
        let ty = pointer.ty.basic()?;
        require!(
            ty.is_scalar() && ty.scalar.bits() == 32 && ty.scalar != Scalar::Bool,
            "only atomics of 32 bits are supported"
        );
        let old = self.choose(pointer.homes, &[Type::Word], |this, home| {
            if let Home::Texel(texture, coordinates, count) = home {
                return Ok(this.image_atomic(
                    texture,
                    op,
                    &[&coordinates[..count], &[value, expected]].concat(),
                ));
            }
            let Cell { memory, index, .. } = this.cell(home, ty, 0)?;
            require!(
                !this.module.memories[memory].is_variable(),
                "an atomic needs a buffer or shared memory"
            );
            if instruction.op != Op::AtomicLoad {
                this.note_store(memory)?;
            }
            // Whole words are loaded and stored at once anyway.
            Ok(smallvec![match instruction.op {
                Op::AtomicLoad => this.builder.load(Type::Word, memory, index),
                Op::AtomicStore => {
                    this.builder.store(memory, index, value);
                    zero
                }
                _ => this.builder.atomic(op, memory, [index, value, expected]),
            }])
        })?;
        if !is_store {
            self.define(instruction, old)?;
        }
        Ok(true)
    }
}
