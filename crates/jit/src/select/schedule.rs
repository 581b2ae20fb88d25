//! Cuts straight code into the chunks that the vectors of a step take turns at.
//!
//! A shader is mostly a chain of dependent operations, so one vector leaves the CPU waiting. The
//! CPU overlaps whatever is in its window, so turns can be a dozen instructions long. The values
//! that live only within a chunk then need registers for one vector, not for all, and so chunks
//! end where few values, and above all few masks, are live.

use shadelane_ir::{Op, Table, Type, Value};
use shadelane_lanes::Shape;

use super::patterns::Choices;

/// About how many waiting instructions a CPU looks through for one to run.
const WINDOW: usize = 96;
/// Mask registers are this much scarcer than vector registers.
const MASK_WEIGHT: i32 = 3;

pub(super) struct Scheduler {
    /// The readers that each value still waits for.
    unread: Table<Value, u32>,
    /// How long a chunk should be at most, unless that leaves more values live.
    usual: usize,
    /// For each instruction of the current run, the weight of what is live after it.
    live: Vec<i32>,
}

impl Scheduler {
    pub(super) fn new(choices: &Choices, shape: &Shape) -> Self {
        Self {
            unread: choices
                .readers
                .iter()
                .map(|forms| forms.iter().sum())
                .collect(),
            usual: match shape.gangs {
                1 => WINDOW / shape.vectors as usize,
                // Strips do the same job, and can then end anywhere.
                _ => 1,
            },
            live: Vec::new(),
        }
    }

    /// Splits a run of instructions. One that waits for every vector always starts a chunk.
    pub(super) fn chunks<'r>(&mut self, choices: &Choices, run: &'r [Value]) -> Vec<&'r [Value]> {
        let weight = |value: Value| match choices.function.insts[value].ty {
            _ if choices.is_shared[value] => 0,
            Type::Bool if choices.target.has_mask_registers => MASK_WEIGHT,
            Type::Void => 0,
            _ => 1,
        };
        let waits = |value: Value| {
            let inst = &choices.function.insts[value];
            // A uniform access runs only once, and must follow each vector's own earlier ones.
            let is_shared_access = inst.op.names_memory()
                && choices.uniformity.is_uniform(value)
                && !choices.memories[inst.memory()].is_read_only();
            is_shared_access
                || matches!(
                    inst.op,
                    Op::Barrier | Op::Any | Op::OneLane | Op::OtherVector
                )
        };
        let mut chunks = Vec::new();
        for mut rest in run.chunk_by(|_, &next| !waits(next)) {
            let mut live = 0;
            self.live.clear();
            for &value in rest {
                live += weight(value);
                for operand in choices.patterns[value].iter().flat_map(|p| p.operands()) {
                    self.unread[operand.0] -= 1;
                    live -= i32::from(self.unread[operand.0] == 0) * weight(operand.0);
                }
                self.live.push(live);
            }
            while rest.len() > self.usual {
                let live = &self.live[self.live.len() - rest.len()..];
                let lens = (self.usual * 2 / 5).max(1)..=rest.len().min(2 * self.usual);
                // Twice the usual length is as bad as two more live values.
                let harm = |&len: &usize| {
                    live[len - 1] * self.usual as i32 + 2 * len.saturating_sub(self.usual) as i32
                };
                let len = lens.rev().min_by_key(harm).unwrap_or(self.usual);
                chunks.extend(rest.split_off(..len));
            }
            chunks.push(rest);
        }
        chunks
    }
}
