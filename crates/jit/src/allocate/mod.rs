//! Register allocation, in one pass forwards.
//!
//! When registers run out, the value whose next read is furthest off gives way, as in Belady's
//! rule. A value that ever gives way is stored once, where it is defined, so its slot is good on
//! every path. Each label takes its registers from the edge most often taken to it, and the other
//! edges get the moves that make them agree.
//!
//! ```text
//! with two registers          r0 r1
//! a = load                    a         stored at once, since it is evicted below
//! b = load                    a  b
//! c = b * b                   c  b      `a` is evicted: its next use is further off than `b`'s
//! d = c + b                   d
//! e = d * a                   e         `a` is read from its slot, as a memory operand on x86
//! ```

mod joins;
mod moves;
mod slots;
mod uses;

use crate::frame::Frame;
use crate::live_ranges::LiveRanges;
use crate::machine::{Action, Class, Code, Instruction, MAX_OPERANDS, Place, Var};
use crate::target::Target;
use uses::{NEVER, Uses};

const NO_REGISTER: u8 = u8::MAX;
/// An operand that is read again this soon is worth a spare register.
const SOON: u32 = 48;

/// Where a value is: in a register, or else in its slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Location {
    Register(u8),
    Memory(Var),
    /// The encoder's own register of the class.
    Scratch,
    /// A slot that no value owns, for when the encoder needs its own register too.
    Spare,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Move {
    pub class: Class,
    pub to: Location,
    pub from: Location,
}

/// The registers of one instruction.
#[derive(Clone, Copy)]
pub(crate) struct Assignment {
    pub result: u8,
    operands: [u8; MAX_OPERANDS],
    /// The operands to load from memory first, a bit each.
    pub loads: u8,
}

impl Assignment {
    #[inline]
    pub(crate) fn operand(&self, instruction: &Instruction, index: usize) -> Location {
        match self.operands[index] {
            NO_REGISTER => Location::Memory(instruction.operands[index]),
            register => Location::Register(register),
        }
    }
}

pub(crate) struct Allocation {
    /// One for each instruction.
    pub assignments: Vec<Assignment>,
    /// For each edge, moves to make in this order.
    pub edge_moves: Vec<Vec<Move>>,
    /// For each label, where its parameters arrive.
    pub params: Vec<Vec<Location>>,
    /// Each value's place outside the registers. One that has one and is defined in a register
    /// must be stored at once.
    pub slots: Vec<Option<Place>>,
    pub spare: Place,
}

/// Which value each register of each class holds.
type Registers = [[Var; 32]; 3];

struct Allocator<'a> {
    code: &'a Code,
    target: &'a Target,
    ranges: LiveRanges,
    uses: Uses,
    position: u32,
    holders: Registers,
    /// The registers of each class that hold nothing.
    free: [u32; 3],
    registers: Vec<u8>,
    /// The start of the latest loop that keeps each value in a register from one iteration to the next.
    resident_in: Vec<u32>,
    is_spilled: Vec<bool>,
    /// The register in which each loop parameter arrives.
    arrives_in: Vec<u8>,
    /// The start and end of each open loop.
    loops: Vec<(u32, u32)>,
    joins: joins::Joins,
}

pub(crate) fn allocate(code: &Code, target: &Target, frame: &mut Frame) -> Allocation {
    let vars = code.vars.len();
    let ranges = LiveRanges::new(code);
    let mut allocator = Allocator {
        code,
        target,
        uses: Uses::new(code, &ranges),
        ranges,
        position: 0,
        holders: [[Var::NONE; 32]; 3],
        free: target.registers,
        registers: vec![NO_REGISTER; vars],
        resident_in: vec![NEVER; vars],
        is_spilled: code
            .vars
            .iter()
            .map(|info| info.kept_in.is_some())
            .collect(),
        arrives_in: vec![NO_REGISTER; vars],
        loops: vec![(0, NEVER)],
        joins: joins::Joins::new(code),
    };
    let steps = (0..).zip(&code.instructions);
    let assignments = steps.map(|(position, instruction)| allocator.step(position, instruction));
    let assignments = assignments.collect();
    let slots = slots::assign(
        code,
        &allocator.ranges,
        &allocator.is_spilled,
        target,
        frame,
    );
    Allocation {
        assignments,
        edge_moves: allocator.joins.edge_moves,
        params: allocator.joins.params,
        slots,
        spare: Place::Frame(frame.add_slot(target.lanes.width * 4)),
    }
}

/// The numbers of the set bits.
fn members(mut set: u32) -> impl Iterator<Item = u8> {
    std::iter::from_fn(move || {
        let lowest = (set != 0).then(|| set.trailing_zeros() as u8);
        set &= set.wrapping_sub(1);
        lowest
    })
}

impl Allocator<'_> {
    #[inline]
    fn class(&self, var: Var) -> usize {
        self.code.vars[var.index()].class as usize
    }

    #[inline]
    fn hold(&mut self, var: Var, register: u8) {
        let class = self.class(var);
        debug_assert_eq!(
            self.registers[var.index()],
            NO_REGISTER,
            "{var:?} is held twice"
        );
        self.holders[class][register as usize] = var;
        self.free[class] &= !(1 << register);
        self.registers[var.index()] = register;
    }

    /// Takes a value out of its register, if it has one.
    #[inline]
    fn release(&mut self, var: Var) {
        let register = std::mem::replace(&mut self.registers[var.index()], NO_REGISTER);
        if register != NO_REGISTER {
            let class = self.class(var);
            self.holders[class][register as usize] = Var::NONE;
            self.free[class] |= 1 << register;
        }
    }

    fn evict(&mut self, var: Var) {
        self.is_spilled[var.index()] = true;
        self.release(var);
    }

    #[inline]
    fn dies_here(&self, var: Var) -> bool {
        self.ranges.end[var.index()] <= self.position
    }

    /// How little it costs to take a value's register: mostly, how far off its next use is.
    #[inline]
    fn eviction_score(&self, var: Var) -> u64 {
        let (index, (start, end)) = (var.index(), self.loops[self.loops.len() - 1]);
        let next = self.uses.next[index];
        let is_resident = self.resident_in[index] == start;
        let used_at = match next <= end {
            true => u64::from(next),
            false if is_resident => u64::from(end) + 1,
            false => u64::from(next.min(self.ranges.end[index])) + (1 << 24),
        };
        // A value that is already in memory needs no store, and can often be read from there. But
        // one that the loop keeps would have to be loaded again on the way back.
        let info = &self.code.vars[index];
        let factor = match info.fixed.is_some() || info.is_splat {
            true if is_resident => 2,
            true => 8,
            false if info.kept_in.is_some() => 8,
            false => 1 + u64::from(self.is_spilled[index]),
        };
        (used_at - u64::from(self.position).min(used_at) + 1) * factor
    }

    /// The most dispensable value in a register outside `locked`.
    fn victim(&self, class: usize, locked: u32) -> Var {
        let candidates = members(self.target.registers[class] & !self.free[class] & !locked);
        let holders = candidates.map(|register| self.holders[class][register as usize]);
        let victim = holders.max_by_key(|&var| self.eviction_score(var));
        victim.expect("an instruction has fewer operands than a class has registers")
    }

    /// A free register outside `locked`, made free if need be.
    #[inline]
    fn vacate(&mut self, class: usize, locked: u32) -> u8 {
        if self.free[class] & !locked == 0 {
            self.evict(self.victim(class, locked));
        }
        (self.free[class] & !locked).trailing_zeros() as u8
    }

    fn step(&mut self, position: u32, instruction: &Instruction) -> Assignment {
        self.position = position;
        while self.loops.pop_if(|(_, end)| *end < position).is_some() {}
        let mut assignment = Assignment {
            result: NO_REGISTER,
            operands: [NO_REGISTER; MAX_OPERANDS],
            loads: 0,
        };
        if instruction.action == Action::Label {
            self.arrive(instruction.imm as usize);
            return assignment;
        }
        let constraints = (self.target.constraints)(instruction);
        let operands = instruction.operands();
        let mut locked = [0u32; 3];
        for (index, &var) in operands.iter().enumerate() {
            self.uses.next[var.index()] = self.uses.following[position as usize][index];
            let register = self.registers[var.index()];
            locked[self.class(var)] |= 1u32.checked_shl(register.into()).unwrap_or(0);
        }
        let mut from_memory = 0;
        for (index, &var) in operands.iter().enumerate().rev() {
            if self.registers[var.index()] == NO_REGISTER {
                let class = self.class(var);
                let may_stay = constraints.memory >> index & 1 != 0;
                let is_repeated = operands[..index].contains(&var);
                if may_stay
                    && from_memory < constraints.memory_limit
                    && !is_repeated
                    && !self.is_worth_loading(var)
                {
                    from_memory += 1;
                    continue;
                }
                let register = self.vacate(class, locked[class]);
                self.hold(var, register);
                locked[class] |= 1 << register;
                assignment.loads |= 1 << index;
            }
            assignment.operands[index] = self.registers[var.index()];
        }
        if let Action::Jump | Action::Branch(_) = instruction.action {
            self.depart(instruction.imm as usize);
        }

        // A register is reusable only if every operand in it is.
        let (mut reusable, mut barred) = (0u32, 0u32);
        let result_class = self
            .code
            .vars
            .get(instruction.result.index())
            .map(|v| v.class as usize);
        for (index, &var) in operands.iter().enumerate() {
            let bit = 1u32
                .checked_shl(assignment.operands[index].into())
                .unwrap_or(0);
            let dies = self.dies_here(var);
            if Some(self.class(var)) == result_class {
                match constraints.reusable >> index & 1 != 0 {
                    true if dies => reusable |= bit,
                    true => {}
                    false => barred |= bit,
                }
            }
            if dies {
                self.release(var);
            }
        }
        if let Some(class) = result_class {
            let barred = if constraints.is_destructive {
                barred & !reusable
            } else {
                barred
            };
            let reusable = reusable & !barred;
            let locked = locked[class] & !reusable;
            let preferred = if constraints.is_destructive {
                reusable
            } else {
                0
            };
            assignment.result = self.define(instruction.result, preferred, locked);
        }
        assignment
    }

    /// Whether a vector that could be read from memory will soon be used again, and there is room.
    #[inline]
    fn is_worth_loading(&self, var: Var) -> bool {
        const VECTOR: usize = Class::Vector as usize;
        let loop_end = self.loops[self.loops.len() - 1].1;
        let next = self.uses.next[var.index()];
        if self.class(var) != VECTOR || next > self.position.saturating_add(SOON).min(loop_end) {
            return false;
        }
        let idle = self.held(VECTOR).filter(|&held| self.is_idle(held)).count();
        self.free[VECTOR].count_ones() + idle as u32 > 1
    }

    /// Whether a value is in memory too, and the current loop has no more use for its register.
    fn is_idle(&self, var: Var) -> bool {
        let (index, (start, end)) = (var.index(), self.loops[self.loops.len() - 1]);
        let is_in_memory = self.is_spilled[index] || self.code.vars[index].fixed.is_some();
        is_in_memory && self.uses.next[index] > end && self.resident_in[index] != start
    }

    #[inline]
    fn define(&mut self, var: Var, preferred: u32, locked: u32) -> u8 {
        let class = self.class(var);
        let hint = self.arrives_in.get(self.uses.hints[var.index()].index());
        let wanted = hint.and_then(|&register| 1u32.checked_shl(register.into()));
        let choices = if preferred != 0 {
            preferred
        } else {
            self.free[class] & !locked
        };
        let register = match wanted.filter(|wanted| wanted & choices != 0) {
            Some(wanted) => wanted.trailing_zeros() as u8,
            None if choices != 0 => choices.trailing_zeros() as u8,
            None => self.vacate(class, locked),
        };
        if !self.dies_here(var) {
            self.hold(var, register);
        }
        register
    }
}
