//! Registers, and the arrays among them.
//!
//! Bytecode does not declare its arrays. One is taken to start at the register that an indexed
//! operand names, since an index is never negative in a defined program. It reaches as far as
//! the index can, which is the last register unless the code bounds it.

use std::collections::BTreeSet;
use std::ops::Range;

use shadelane_ir::{Function, Memory, MemoryId, Op, Space, Type, Value};

use super::{FILE, Lifter};
use crate::isa::{GENERAL_REGISTERS, swizzle};
use crate::unit::Home;

const LAST_REGISTER: i32 = GENERAL_REGISTERS as i32 - 1;

/// One channel of consecutive registers.
#[derive(Clone, Debug)]
pub(super) struct Column {
    channel: u8,
    registers: Range<u32>,
}

impl Column {
    pub fn memory(&self) -> Memory {
        let name = format!(
            "R{}.{}",
            self.registers.start,
            swizzle::letter(self.channel)
        );
        Memory::new(name, Space::Local, self.registers.len() as u32)
    }
}

/// What a pass over the program saw of its registers.
#[derive(Default)]
pub(super) struct Survey {
    /// What each indexed operand can reach.
    reached: Vec<Column>,
    /// The channels that every thread has written so far, and those that one may have read first.
    written: BTreeSet<usize>,
    read_unwritten: BTreeSet<usize>,
}

impl Survey {
    pub fn reads_unwritten(&self, home: Home) -> bool {
        self.read_unwritten.contains(&home.index())
    }

    fn read(&mut self, home: Home) {
        if !self.written.contains(&home.index()) {
            self.read_unwritten.insert(home.index());
        }
    }

    /// The reaches, merged where they overlap.
    pub fn columns(&self, register_count: u32) -> Vec<Column> {
        let mut reached = self.reached.clone();
        reached.sort_by_key(|column| (column.channel, column.registers.start));
        let mut columns: Vec<Column> = Vec::new();
        for mut column in reached {
            column.registers.end = column.registers.end.min(register_count);
            match columns
                .last_mut()
                .filter(|last| last.channel == column.channel)
            {
                Some(last) if last.registers.contains(&column.registers.start) => {
                    last.registers.end = last.registers.end.max(column.registers.end);
                }
                _ => columns.push(column),
            }
        }
        columns
    }
}

/// The most that a signed value can be, as far as `depth` definitions show.
fn upper_bound(function: &Function, value: Value, depth: u32) -> Option<i32> {
    let inst = &function.insts[value];
    if inst.op == Op::Const {
        return Some(inst.imm as i32);
    }
    let depth = depth.checked_sub(1)?;
    let bound = |index: usize| upper_bound(function, inst.operands[index], depth);
    let natural = |index: usize| i32::try_from(function.constant(inst.operands[index])?).ok();
    let least = |a: Option<i32>, b: Option<i32>| a.into_iter().chain(b).min();
    match inst.op {
        Op::SMin => least(bound(0), bound(1)),
        Op::And | Op::UMin => least(natural(0), natural(1)),
        Op::SMax => Some(bound(0)?.max(bound(1)?)),
        Op::Select => Some(bound(1)?.max(bound(2)?)),
        Op::IAdd => bound(0)?.checked_add(bound(1)?),
        Op::IMul => (bound(0)?.checked_mul(natural(1)?)).filter(|&product| product >= 0),
        Op::Shl => bound(0)?.checked_mul(2i32.checked_pow(natural(1)? as u32)?),
        Op::UShr => i32::try_from(u32::MAX >> (natural(1)? % 32)).ok(),
        _ => None,
    }
}

impl Lifter<'_> {
    /// The memory and index of a register that lies in an array.
    pub(super) fn column(&self, home: Home) -> Option<(MemoryId, u32)> {
        let register = u32::from(home.register);
        let holds = |c: &Column| c.channel == home.channel && c.registers.contains(&register);
        let at = self.columns.iter().position(holds)?;
        Some((
            MemoryId::from(at + 2),
            register - self.columns[at].registers.start,
        ))
    }

    fn address(&mut self, home: Home) -> (MemoryId, Value) {
        let (memory, index) = self.column(home).unwrap_or((FILE, home.index() as u32));
        (memory, self.builder.word(index))
    }

    pub(super) fn load(&mut self, home: Home) -> Value {
        self.survey.read(home);
        let value = self.known[home.index()].unwrap_or_else(|| {
            let (memory, index) = self.address(home);
            self.builder.load(Type::Word, memory, index)
        });
        *self.known[home.index()].insert(value)
    }

    pub(super) fn store(&mut self, home: Home, value: Value) {
        let (memory, index) = self.address(home);
        self.builder.store(memory, index, value);
        self.known[home.index()] = Some(value);
    }

    /// A store by the program, rather than of an input.
    pub(super) fn write(&mut self, home: Home, value: Value) {
        if self.frames.is_empty() {
            self.survey.written.insert(home.index());
        }
        self.store(home, value);
    }

    /// The registers that an indexed operand can reach, and its address once arrays are known.
    fn indexed(&mut self, base: Home, offset: Value) -> (Vec<Home>, Option<(MemoryId, Value)>) {
        let bound = upper_bound(self.builder.function(), offset, 6).unwrap_or(i32::MAX);
        let last = (i32::from(base.register).saturating_add(bound.max(0))).min(LAST_REGISTER) as u8;
        let Home { register, channel } = base;
        self.survey.reached.push(Column {
            channel,
            registers: register.into()..u32::from(last) + 1,
        });
        let address = self.column(base).map(|(memory, first)| {
            let first = self.builder.word(first);
            (memory, self.builder.op(Op::IAdd, &[offset, first]))
        });
        let homes = (register..=last).map(|register| Home { register, channel });
        (homes.collect(), address)
    }

    pub(super) fn load_indexed(&mut self, base: Home, offset: Value) -> Value {
        let (homes, address) = self.indexed(base, offset);
        homes.into_iter().for_each(|home| self.survey.read(home));
        let (memory, index) = address.unwrap_or((FILE, offset));
        self.builder.load(Type::Word, memory, index)
    }

    pub(super) fn store_indexed(&mut self, base: Home, offset: Value, value: Value) {
        let (homes, address) = self.indexed(base, offset);
        homes
            .into_iter()
            .for_each(|home| self.known[home.index()] = None);
        if let Some((memory, index)) = address {
            self.builder.store(memory, index, value);
        }
    }
}
