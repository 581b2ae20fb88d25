//! Writes the jumps, pushes and pops between the clauses.

use crate::isa::{Control, ControlKind, ControlOp};
use crate::machine::End;

/// The control-flow instructions so far.
#[derive(Default)]
pub(super) struct Flow {
    pub controls: Vec<Control>,
    /// The `JUMP` or `ELSE` of each open branch.
    branches: Vec<usize>,
    /// The start and the breaks of each open loop.
    loops: Vec<(usize, Vec<usize>)>,
    /// The last place that something jumps to.
    landing: usize,
}

impl Flow {
    pub fn push(&mut self, op: ControlOp) -> usize {
        self.controls.push(Control::new(op));
        self.controls.len() - 1
    }

    fn aim(&mut self, jump: usize, target: usize, pop_count: u8) {
        let control = &mut self.controls[jump];
        (control.address, control.pop_count) = (target as u32, pop_count);
        self.landing = self.landing.max(target);
    }

    pub fn end_block(&mut self, end: End) {
        match end {
            End::If => {
                let test = self.controls.last_mut().expect("the test is in a clause");
                test.op = ControlOp::AluPushBefore;
                let jump = self.push(ControlOp::Jump);
                self.branches.push(jump);
            }
            End::Else => {
                let otherwise = self.push(ControlOp::Else);
                self.branches.push(otherwise);
            }
            End::Join => self.end_branch(),
            End::Loop => {
                let start = self.push(ControlOp::LoopStartDx10);
                self.loops.push((start, Vec::new()));
            }
            End::Break => {
                let jump = self.push(ControlOp::LoopBreak);
                self.loops.last_mut().expect("a loop is open").1.push(jump);
            }
            End::Repeat => {
                let (start, breaks) = self.loops.pop().expect("a loop is open");
                let end = self.push(ControlOp::LoopEnd);
                breaks.into_iter().for_each(|jump| self.aim(jump, end, 0));
                self.aim(end, start + 1, 0);
                self.aim(start, end + 1, 0);
            }
            End::Program => self.end_program(),
        }
    }

    fn end_branch(&mut self) {
        let mut last_jump = self.branches.pop().expect("the branch has an ELSE");
        let jump = self.branches.pop().expect("the branch has a JUMP");
        if last_jump + 1 == self.controls.len() {
            self.controls.pop();
            last_jump = jump;
        } else {
            self.aim(jump, last_jump, 0);
        }
        let is_passed_by = self.landing >= self.controls.len();
        match self.controls.last_mut() {
            Some(last) if last.op == ControlOp::Alu && !is_passed_by => {
                last.op = ControlOp::AluPopAfter;
            }
            _ => {
                let pop = self.push(ControlOp::Pop);
                self.aim(pop, pop + 1, 1);
            }
        }
        self.aim(last_jump, self.controls.len(), 1);
    }

    fn end_program(&mut self) {
        let mut finished = Vec::new();
        for control in self.controls.iter_mut().rev() {
            if control.op == ControlOp::Export && !finished.contains(&control.export.kind) {
                finished.push(control.export.kind);
                control.op = ControlOp::ExportDone;
            }
        }
        let last = self.controls.last_mut();
        let last = last.filter(|last| last.op.kind() == ControlKind::Export);
        last.expect("a program ends with an export").end_of_program = true;
    }
}
