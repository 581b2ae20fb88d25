//! Proves that an allocation keeps the code's data flow. Debug builds run it on every kernel.
//!
//! It shares nothing with the allocator. It runs the allocated code on symbols: each register and
//! slot holds the name of a value, and at a label it keeps only what every edge agrees on.

use rustc_hash::FxHashMap;

use crate::allocate::{Allocation, Location};
use crate::machine::{Action, Class, Code, Instruction, Place, Var};
use crate::target::Target;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Cell {
    Register(Class, u8),
    Scratch(Class),
    /// By its offset in the frame.
    Slot(u32),
    /// By its offset in the current gang's frame.
    GangSlot(u32),
}

/// The value that each cell is known to hold.
type State = FxHashMap<Cell, Var>;

struct Checker<'a> {
    code: &'a Code,
    allocation: &'a Allocation,
    target: &'a Target,
    /// For each label that has been reached, what holds on every edge so far.
    arrivals: Vec<Option<State>>,
    /// Whether a jump back has taken something away from the start of its loop.
    must_repeat: bool,
}

/// Gives what is wrong, if anything is.
pub(crate) fn check(code: &Code, allocation: &Allocation, target: &Target) -> Result<(), String> {
    let mut checker = Checker {
        code,
        allocation,
        target,
        arrivals: vec![None; code.labels.len()],
        must_repeat: true,
    };
    checker.check_slots()?;
    while std::mem::take(&mut checker.must_repeat) {
        let mut state = Some(State::default());
        for (position, instruction) in code.instructions.iter().enumerate() {
            state = checker
                .step(state, position, instruction)
                .map_err(|fault| format!("{fault}, at {position}: {instruction:?}"))?;
        }
    }
    Ok(())
}

impl Checker<'_> {
    fn class(&self, var: Var) -> Class {
        self.code.vars[var.index()].class
    }

    /// Slots must be the same or apart, for an offset to stand for one.
    fn check_slots(&self) -> Result<(), String> {
        let vector = 4 * self.target.lanes.width;
        let slots = self.code.vars.iter().zip(&self.allocation.slots);
        let slots = slots.filter_map(|(info, &slot)| Some((info.class, slot?)));
        let slots = slots.chain([(Class::Vector, self.allocation.spare)]);
        let extents = slots.filter_map(|slot| match slot {
            (Class::Vector, Place::Frame(offset)) => Some((offset, offset + vector)),
            (_, Place::Frame(offset) | Place::Splat(offset)) => Some((offset, offset + 8)),
            _ => None,
        });
        let mut extents: Vec<_> = extents.collect();
        extents.sort_unstable();
        extents.dedup();
        match extents.windows(2).find(|pair| pair[0].1 > pair[1].0) {
            Some(pair) => Err(format!("the slots {pair:?} overlap")),
            None => Ok(()),
        }
    }

    fn cell(&self, class: Class, location: Location) -> Result<Cell, String> {
        let place = match location {
            Location::Register(register) => {
                let allowed = self.target.registers[class as usize];
                return match allowed.checked_shr(register.into()) {
                    Some(rest) if rest & 1 == 1 => Ok(Cell::Register(class, register)),
                    _ => Err(format!("{class:?} register {register} is not free to use")),
                };
            }
            Location::Scratch => return Ok(Cell::Scratch(class)),
            Location::Spare => Some(self.allocation.spare),
            Location::Memory(var) if self.code.vars[var.index()].fixed.is_some() => None,
            Location::Memory(var) => self.allocation.slots[var.index()],
        };
        match place {
            Some(Place::Frame(offset) | Place::Splat(offset)) => Ok(Cell::Slot(offset)),
            Some(Place::Gang(offset)) => Ok(Cell::GangSlot(offset)),
            _ => Err(format!("{location:?} is no slot")),
        }
    }

    fn read(&self, state: &State, class: Class, from: Location) -> Result<Option<Var>, String> {
        match from {
            Location::Memory(var) if self.code.vars[var.index()].fixed.is_some() => {
                let newer = match self.code.vars[var.index()].fixed {
                    Some(Place::Gang(offset)) => state.get(&Cell::GangSlot(offset)),
                    _ => None,
                };
                Ok(Some(*newer.unwrap_or(&var)))
            }
            _ => Ok(state.get(&self.cell(class, from)?).copied()),
        }
    }

    fn expect(&self, state: &State, var: Var, at: Location) -> Result<(), String> {
        match self.read(state, self.class(var), at)? {
            Some(found) if found == var => Ok(()),
            found => Err(format!("{at:?} should hold {var:?}, and holds {found:?}")),
        }
    }

    fn copy(
        &self,
        state: &mut State,
        class: Class,
        to: Location,
        from: Location,
    ) -> Result<(), String> {
        let to = self.cell(class, to)?;
        match self.read(state, class, from)? {
            Some(var) => state.insert(to, var),
            None => state.remove(&to),
        };
        Ok(())
    }

    /// Puts a new value in its place, and in its slot if it has one.
    fn define(&self, state: &mut State, var: Var, at: Location) -> Result<(), String> {
        let slot = self.allocation.slots[var.index()].map(|_| Location::Memory(var));
        for location in [at].into_iter().chain(slot) {
            state.insert(self.cell(self.class(var), location)?, var);
        }
        Ok(())
    }

    /// The state after an instruction. There is none where nothing can reach.
    fn step(
        &mut self,
        state: Option<State>,
        position: usize,
        instruction: &Instruction,
    ) -> Result<Option<State>, String> {
        let index = instruction.imm as usize;
        if instruction.action == Action::Label {
            if state.is_some() {
                return Err("code runs into a label, with no edge".to_owned());
            }
            let Some(mut state) = self.arrivals[index].clone() else {
                return Ok(None);
            };
            let params = self.code.labels[index].params.iter();
            for (&param, &location) in params.zip(&self.allocation.params[index]) {
                self.define(&mut state, param, location)?;
            }
            return Ok(Some(state));
        }
        let Some(mut state) = state else {
            return Ok(None);
        };
        self.execute(&mut state, position, instruction)?;
        match instruction.action {
            Action::Jump => self.take_edge(state, index).map(|()| None),
            Action::Branch(_) => self.take_edge(state.clone(), index).map(|()| Some(state)),
            _ => Ok(Some(state)),
        }
    }

    fn execute(
        &self,
        state: &mut State,
        position: usize,
        instruction: &Instruction,
    ) -> Result<(), String> {
        let assignment = &self.allocation.assignments[position];
        let operands = instruction.operands().iter().enumerate();
        let operands = operands.map(|(i, &var)| (i, var, assignment.operand(instruction, i)));
        for (index, var, location) in operands.clone() {
            if assignment.loads >> index & 1 != 0 {
                self.copy(state, self.class(var), location, Location::Memory(var))?;
            }
        }
        let (result, register) = (instruction.result, Location::Register(assignment.result));
        let (mut in_memory, mut shared) = (0u8, 0u8);
        for (index, var, location) in operands {
            self.expect(state, var, location)?;
            let is_alike = result != Var::NONE && self.class(result) == self.class(var);
            in_memory |= u8::from(matches!(location, Location::Memory(_))) << index;
            shared |= u8::from(is_alike && location == register) << index;
        }
        let allowed = (self.target.constraints)(instruction);
        if in_memory & !allowed.memory != 0 || in_memory.count_ones() > allowed.memory_limit.into()
        {
            return Err("an operand should be in a register".to_owned());
        }
        let starts_as_operand = allowed.is_destructive && shared & allowed.reusable != 0;
        if shared & !allowed.reusable != 0 && !starts_as_operand {
            return Err("the result takes a register that is still needed".to_owned());
        }
        match instruction.action {
            Action::EnterGang => state.retain(|cell, _| !matches!(cell, Cell::GangSlot(_))),
            Action::StoreGang => {
                state.insert(Cell::GangSlot(instruction.imm), instruction.operands[0]);
            }
            _ => {}
        }
        match result {
            Var::NONE => Ok(()),
            _ => self.define(state, result, register),
        }
    }

    fn take_edge(&mut self, mut state: State, index: usize) -> Result<(), String> {
        let edge = &self.code.edges[index];
        for step in &self.allocation.edge_moves[index] {
            let is_in_memory = |at| matches!(at, Location::Memory(_) | Location::Spare);
            if is_in_memory(step.to) && is_in_memory(step.from) {
                state.remove(&Cell::Scratch(step.class));
            }
            self.copy(&mut state, step.class, step.to, step.from)?;
        }
        let label = edge.label as usize;
        for (&arg, &location) in edge.args.iter().zip(&self.allocation.params[label]) {
            self.expect(&state, arg, location)?;
        }
        for class in Class::ALL {
            state.remove(&Cell::Scratch(class));
        }
        let Some(agreed) = &mut self.arrivals[label] else {
            self.arrivals[label] = Some(state);
            return Ok(());
        };
        let known = agreed.len();
        agreed.retain(|cell, var| state.get(cell) == Some(var));
        let goes_back = self.code.labels[label].position < edge.position;
        self.must_repeat |= goes_back && agreed.len() < known;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Isa, allocate, frame, select};

    /// A loop that rotates more values than there are registers.
    fn allocated() -> (Code, Allocation) {
        let list =
            |item: &dyn Fn(usize) -> String| (0..20).map(item).collect::<Vec<_>>().join(", ");
        let text = format!(
            "stage compute 1 1 1
             inputs global_id.0
             memory m0 \"out\" writable word 0
             function f0 \"main\" (%id) -> () {{
                 loop L0 ({}) {{
                     %sum = imul %p0, %p7
                     %p20 = iadd %sum, %id
                     store m0 %id, %p20
                     %done:bool = ult %p3, %p20
                     if %done {{
                         break L0
                     }}
                     yield {}
                 }}
             }}",
            list(&|i| format!("%p{i} = {i}")),
            list(&|i| format!("%p{}", i + 1)),
        );
        let (kernel, target) = (
            shadelane_ir::text::parse(&text).unwrap(),
            Isa::Avx2.target(),
        );
        let lowered =
            shadelane_lanes::lower(kernel, &target.lanes, &mut Default::default()).unwrap();
        let mut frame = frame::Frame::new(&lowered);
        let code = select::select(&lowered, target, &mut frame).unwrap();
        let allocation = allocate::allocate(&code, target, &mut frame);
        (code, allocation)
    }

    fn fault_after(damage: impl FnOnce(&mut Allocation)) -> Option<String> {
        let (code, mut allocation) = allocated();
        damage(&mut allocation);
        check(&code, &allocation, Isa::Avx2.target()).err()
    }

    #[test]
    fn a_good_allocation_passes() {
        assert_eq!(fault_after(|_| {}), None);
    }

    #[test]
    fn moves_in_the_wrong_order_are_found() {
        let fault = fault_after(|a| a.edge_moves.iter_mut().for_each(|moves| moves.reverse()));
        assert!(fault.unwrap().contains("should hold"));
    }

    #[test]
    fn a_missing_reload_is_found() {
        let fault = fault_after(|a| a.assignments.iter_mut().for_each(|step| step.loads = 0));
        assert!(fault.unwrap().contains("should hold"));
    }

    #[test]
    fn the_encoders_own_register_is_refused() {
        let fault = fault_after(|a| a.assignments.iter_mut().for_each(|step| step.result = 15));
        assert!(fault.unwrap().contains("not free to use"));
    }
}
