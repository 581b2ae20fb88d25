//! Control flow: the stack of thread masks, and exports.

use super::{Mask, Wavefront, select, unmodelled};
use crate::Error;
use crate::isa::{Control, ControlKind, ControlOp, Export};

/// The threads that were active when a branch or loop began.
struct Entry {
    active: Mask,
    is_loop: bool,
    /// Those that have left the loop, or this pass through it.
    broken: Mask,
    continued: Mask,
}

/// The validator has shown that no pop finds this empty.
#[derive(Default)]
struct Stack(Vec<Entry>);

impl Stack {
    fn push(&mut self, active: Mask, is_loop: bool) {
        self.0.push(Entry {
            active,
            is_loop,
            broken: 0,
            continued: 0,
        });
    }

    fn innermost_loop(&mut self) -> Option<&mut Entry> {
        self.0.iter_mut().rfind(|entry| entry.is_loop)
    }

    /// The threads of the top entry that have not broken out since.
    fn waiting(&mut self) -> Mask {
        let left = self.innermost_loop().map_or(0, |e| e.broken | e.continued);
        self.0.last().map_or(0, |entry| entry.active & !left)
    }

    fn pop(&mut self, count: usize, active: &mut Mask) {
        for _ in 0..count {
            *active = self.waiting();
            self.0.pop();
        }
    }

    fn leave(&mut self, threads: Mask, for_good: bool) {
        match self.innermost_loop() {
            Some(entry) if for_good => entry.broken |= threads,
            Some(entry) => entry.continued |= threads,
            None => {}
        }
    }

    /// Ends a pass through a loop, and says whether there is another.
    fn end_pass(&mut self, active: &mut Mask) -> bool {
        let Some(entry) = self.0.last_mut() else {
            return false;
        };
        *active |= std::mem::take(&mut entry.continued);
        let repeats = *active != 0;
        if !repeats {
            *active = entry.active;
            self.0.pop();
        }
        repeats
    }
}

impl Wavefront<'_> {
    /// Says whether the program came to its end within the step limit.
    pub(super) fn run(&mut self, controls: &[Control]) -> Result<bool, Error> {
        let (mut stack, mut index, mut steps) = (Stack::default(), 0, 0);
        while let Some(control) = controls.get(index) {
            steps += 1;
            if steps + self.groups_executed > self.launch.step_limit {
                return Ok(false);
            }
            let jumps = self.step(control, 2 * index as u32, &mut stack)?;
            if control.end_of_program && !jumps {
                break;
            }
            index = if jumps {
                control.address as usize
            } else {
                index + 1
            };
        }
        Ok(true)
    }

    /// Runs one instruction, and says whether it jumps.
    fn step(&mut self, control: &Control, word: u32, stack: &mut Stack) -> Result<bool, Error> {
        use ControlOp::*;
        if control.condition != 0 {
            return Err(unmodelled(word, "conditions on boolean constants"));
        }
        if control.pushes() {
            stack.push(self.active, false);
        }
        let before = self.active;
        match control.op.kind() {
            ControlKind::Alu => self.run_alu_clause(control)?,
            ControlKind::Fetch => self.run_fetch_clause(control)?,
            ControlKind::Export if !control.export.relative => self.export(&control.export),
            _ => match control.op {
                Nop | CallFs | Push | Pop | Jump | Else => {}
                LoopStartDx10 | LoopEnd | LoopBreak | LoopContinue => {}
                op => return Err(unmodelled(word, op.name())),
            },
        }
        stack.pop(control.pops(), &mut self.active);
        match control.op {
            Else | AluElseAfter => self.active = stack.waiting() & !self.active,
            LoopStartDx10 if self.active == 0 => return Ok(true),
            LoopStartDx10 => stack.push(self.active, true),
            LoopEnd => return Ok(stack.end_pass(&mut self.active)),
            LoopBreak | LoopContinue => {
                stack.leave(std::mem::take(&mut self.active), control.op == LoopBreak);
            }
            AluBreak | AluContinue => stack.leave(before & !self.active, control.op == AluBreak),
            _ => {}
        }
        let jumps = matches!(control.op, Jump | Else) && self.active == 0;
        if jumps {
            stack.pop(control.pop_count.into(), &mut self.active);
        }
        Ok(jumps)
    }

    fn export(&mut self, export: &Export) {
        for thread in self.active_threads() {
            let thread = &mut self.threads[thread];
            for index in 0..=export.burst {
                let vector = thread.registers[usize::from(export.register + index)];
                let target = (export.kind, export.target + u32::from(index));
                let channels = thread.outputs.exports.entry(target).or_default();
                for (channel, selector) in channels.iter_mut().zip(export.swizzle) {
                    *channel = select(vector, selector).or(*channel);
                }
            }
        }
    }
}
