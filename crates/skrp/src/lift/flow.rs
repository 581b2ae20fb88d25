//! Gives a listing's branches a structure.
//!
//! Skia jumps into the middle of its loops, so they cannot simply become ours. Each straight run of
//! stages runs if it is the lane's next, and each backward branch gets a loop around what it spans.

use shadelane_ir::{Op, Value};

use super::{Lifter, NEXT_STAGE};
use crate::ReadError;
use crate::forms::{Kind, When};
use crate::parse::Parsed;

const MAX_LOOP_DEPTH: usize = 128;

fn is_branch(stage: &Parsed) -> bool {
    matches!(stage.kind, Kind::Branch(_))
}

/// For each stage that starts a loop, the last stage of that loop. The loops nest.
fn loop_ends(stages: &[Parsed]) -> Vec<Option<usize>> {
    let mut ends = vec![None; stages.len()];
    for (index, stage) in stages.iter().enumerate() {
        if is_branch(stage) && stage.target <= index {
            ends[stage.target] = Some(index);
        }
    }
    let mut later: Vec<(usize, usize)> = Vec::new();
    for (start, end) in ends.iter_mut().enumerate().rev() {
        let Some(end) = end else { continue };
        while let Some((_, inner_end)) = later.pop_if(|(inner, _)| *inner <= *end) {
            *end = inner_end.max(*end);
        }
        later.push((start, *end));
    }
    ends
}

impl Lifter<'_> {
    pub(super) fn flow(&mut self, stages: &[Parsed]) -> Result<(), ReadError> {
        let mut starts_run = vec![false; stages.len() + 1];
        for (index, stage) in stages.iter().enumerate().filter(|(_, s)| is_branch(s)) {
            (starts_run[stage.target], starts_run[index + 1]) = (true, true);
        }
        (starts_run[0], starts_run[stages.len()]) = (true, true);
        let (ends, mut loops) = (loop_ends(stages), Vec::new());
        for (index, stage) in stages.iter().enumerate() {
            let error = |message| ReadError {
                line: stage.line,
                message,
            };
            if let Some(end) = ends[index] {
                if loops.len() == MAX_LOOP_DEPTH {
                    return Err(error(format!(
                        "loops nest past the limit of {MAX_LOOP_DEPTH}"
                    )));
                }
                loops.push((index, end, self.code.begin_loop(&[]).0));
            }
            if starts_run[index] {
                let is_next = self.next_is_within(index, index);
                self.code.begin_if(is_next);
            }
            self.stage(stage).map_err(error)?;
            if starts_run[index + 1] {
                let mut next = self.code.word(index as u32 + 1);
                if let Kind::Branch(when) = stage.kind {
                    let is_taken = self.is_taken(when, stage).map_err(error)?;
                    let target = self.code.word(stage.target as u32);
                    next = self.code.op(Op::Select, &[is_taken, target, next]);
                }
                self.set(NEXT_STAGE, next);
                self.code.end_if(&[]);
            }
            while let Some((start, end, label)) = loops.pop_if(|(_, end, _)| *end == index) {
                let stays = self.next_is_within(start, end);
                let leaves = self.code.op(Op::BNot, &[stays]);
                self.code.break_if(leaves, label, &[]);
                self.code.end_loop(&[], &[]);
            }
        }
        Ok(())
    }

    fn next_is_within(&mut self, first: usize, last: usize) -> Value {
        let [start, length] = [first, last - first].map(|number| self.code.word(number as u32));
        let next = self.get(NEXT_STAGE);
        let distance = self.code.op(Op::ISub, &[next, start]);
        self.code.op(Op::ULe, &[distance, length])
    }

    fn is_taken(&mut self, when: When, stage: &Parsed) -> Result<Value, String> {
        let mut holds = self.is_active();
        match when {
            When::Always => return Ok(self.code.bool(true)),
            When::AnyActive | When::AllActive => return Ok(holds),
            When::NoneActive => {}
            When::NoActiveEqual => {
                let compared = self.read(&stage.operands.concat())?;
                let is_equal = self.code.op(Op::IEq, &compared);
                holds = self.code.op(Op::BAnd, &[holds, is_equal]);
            }
        }
        Ok(self.code.op(Op::BNot, &[holds]))
    }
}
