//! Registers, and the arrays among them.
//!
//! Bytecode does not declare its arrays, so one is taken to be all that an index can reach. An
//! index can be negative: a compiler folds the 1 of `a[i + 1]` into the register that it names.

use std::collections::BTreeSet;
use std::ops::Range;

use shadelane_ir::{Memory, MemoryId, Op, Space, Type, Value};

use super::bounds::Bounds;
use super::{FILE, Lifter};
use crate::isa::{GENERAL_REGISTERS, swizzle};
use crate::unit::Home;

const LAST_REGISTER: i64 = GENERAL_REGISTERS as i64 - 1;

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
    /// Whether an index can pass every register. Its array may then end above all that are named.
    pub is_unbounded: bool,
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
    pub fn columns(&self) -> Vec<Column> {
        let mut reached = self.reached.clone();
        reached.sort_by_key(|column| (column.channel, column.registers.start));
        let mut columns: Vec<Column> = Vec::new();
        for column in reached {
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
        let Home { register, channel } = base;
        let Bounds { least, most } = Bounds::of(self.builder.function(), offset);
        let [first, last] = [least.min(0), most.max(0)].map(|step| i64::from(register) + step);
        self.survey.is_unbounded |= last > LAST_REGISTER;
        let [first, last] = [first, last].map(|end| end.clamp(0, LAST_REGISTER) as u8);
        self.survey.reached.push(Column {
            channel,
            registers: first.into()..u32::from(last) + 1,
        });
        let address = self.column(base).map(|(memory, row)| {
            let row = self.builder.word(row);
            (memory, self.builder.op(Op::IAdd, &[offset, row]))
        });
        let homes = (first..=last).map(|register| Home { register, channel });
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
        for home in homes {
            self.known[home.index()] = None;
        }
        if let Some((memory, index)) = address {
            self.builder.store(memory, index, value);
        }
    }
}
