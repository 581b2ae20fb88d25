//! The rules of the stack: every path reaches an instruction with the same entries on it.

use crate::Error;
use crate::isa::{ControlOp, Program};

/// An entry of the stack.
#[derive(Clone, Copy, PartialEq)]
enum Entry {
    Branch,
    /// Pushed by the instruction at this index.
    Loop(usize),
}

/// What is on the stack when control reaches an instruction.
#[derive(Clone, Copy)]
pub(crate) struct Depth {
    pub entries: usize,
    /// The start of the innermost loop.
    pub in_loop: Option<usize>,
}

/// The stack before each instruction, as control falls through them in order.
pub(crate) fn depths(program: &Program) -> Result<Vec<Depth>, Error> {
    let (mut stack, mut loops, mut depths) = (Vec::new(), Vec::new(), Vec::new());
    for (index, control) in program.controls.iter().enumerate() {
        let fault = |what: &str| Error::at_word(2 * index, format!("{} {what}", control.op.name()));
        depths.push(Depth {
            entries: stack.len(),
            in_loop: loops.last().copied(),
        });
        if control.pushes() {
            stack.push(Entry::Branch);
        }
        for _ in 0..control.pops() {
            if stack.pop() != Some(Entry::Branch) {
                return Err(fault("pops more than was pushed"));
            }
        }
        match control.op {
            op if op.starts_loop() => {
                stack.push(Entry::Loop(index));
                loops.push(index);
            }
            ControlOp::LoopEnd => match loops.pop() {
                None => return Err(fault("is outside any loop")),
                Some(start) if stack.pop() != Some(Entry::Loop(start)) => {
                    return Err(fault("comes before the POP of a branch inside its loop"));
                }
                Some(_) => {}
            },
            ControlOp::Else | ControlOp::AluElseAfter if stack.last() != Some(&Entry::Branch) => {
                return Err(fault("has no pushed state to swap with"));
            }
            ControlOp::LoopBreak
            | ControlOp::LoopContinue
            | ControlOp::AluBreak
            | ControlOp::AluContinue
                if loops.is_empty() =>
            {
                return Err(fault("is outside any loop"));
            }
            _ => {}
        }
        if control.end_of_program && !stack.is_empty() {
            return Err(fault("ends the program with entries still on the stack"));
        }
    }
    Ok(depths)
}

pub(super) fn check(program: &Program) -> Result<(), Error> {
    let depths = depths(program)?;
    let ends_loop = |index: usize, start: Option<usize>| {
        let op = program.controls.get(index).map(|control| control.op);
        op == Some(ControlOp::LoopEnd) && depths[index].in_loop == start
    };
    for (index, (control, depth)) in program.controls.iter().zip(&depths).enumerate() {
        let target = control.address as usize;
        let fault = match control.op {
            ControlOp::Jump | ControlOp::Else => match depths.get(target) {
                None => "jumps past the end of the program",
                Some(_) if target <= index => "jumps backwards",
                Some(there) if there.in_loop != depth.in_loop => "jumps into or out of a loop",
                Some(there) if there.entries + usize::from(control.pop_count) != depth.entries => {
                    "pops to a stack depth that is not its target's"
                }
                Some(_) => continue,
            },
            op if op.starts_loop() && !ends_loop(target.wrapping_sub(1), Some(index)) => {
                "must name the instruction after its LOOP_END"
            }
            ControlOp::LoopEnd if depth.in_loop != target.checked_sub(1) => {
                "must name the instruction after its LOOP_START"
            }
            ControlOp::LoopBreak | ControlOp::LoopContinue if !ends_loop(target, depth.in_loop) => {
                "must name the LOOP_END of its loop"
            }
            _ => continue,
        };
        let message = format!("{} {fault}", control.op.name());
        return Err(Error::at_word(2 * index, message));
    }
    Ok(())
}
