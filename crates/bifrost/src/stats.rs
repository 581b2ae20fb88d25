//! A program's cost: static, as Mesa's shader-db counts it, and weighted by how often loops run.

use shadelane_gpu::report::{self, Better};
use shadelane_gpu::{LoopCount, Paths, Runs, Step};

use crate::binary::{Program, Target, Tuple};
use crate::interface::{PreloadedMessage, TWO_THREAD_REGISTERS};
use crate::isa::{Flag, Message, Opcode, Operation, Unit};
use crate::validate::registers_used;

/// The units that can limit a shader's speed.
pub const UNITS: [&str; 4] = ["arith", "texture", "vary", "ldst"];

/// The cycles of each of [`UNITS`] that a tuple takes, for one thread on a Mali-G52.
pub fn cycles(tuple: &Tuple) -> [f64; 4] {
    let [fma, add] = tuple.instructions.map(|instruction| instruction.operation);
    let only_sends = fma.opcode == Opcode::Nop && add.counts_as_message();
    let channel = if add.has(Flag::F16) { 1.0 } else { 2.0 };
    let (texture, vary, ldst) = match add.message() {
        Some(Message::Texture) => (1.0, 0.0, 0.0),
        Some(Message::VaryingTexture) => (1.0, 4.0, 0.0),
        Some(Message::Varying) => (0.0, channel * f64::from(add.components()), 0.0),
        Some(Message::Attribute | Message::Load | Message::Store | Message::Atomic) => {
            (0.0, 0.0, 1.0)
        }
        _ => (0.0, 0.0, 0.0),
    };
    [
        f64::from(!only_sends) / 24.0,
        texture / 2.0,
        vary / 16.0,
        ldst,
    ]
}

/// Each loop's body counts once.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Stats {
    /// Without NOPs.
    pub instructions: u32,
    pub tuples: u32,
    pub clauses: u32,
    /// For each of [`UNITS`].
    pub cycles: [f64; 4],
    pub quadwords: u32,
    /// A bit for each register that it uses.
    pub registers: u64,
    /// The cost of the messages done before its start, in sixteenths of a cycle.
    pub preloads: u32,
    pub loops: u32,
    /// Stores and loads of values that did not fit in the registers. Only the compiler knows.
    pub spills: u32,
    pub fills: u32,
    /// Only the compiler knows these two as well.
    pub weighted: Option<Weighted>,
    pub loop_counts: Vec<LoopCount>,
}

/// Each clause counts as often as its loops run.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Weighted {
    pub tuples: f64,
    pub clauses: f64,
    /// For each of [`UNITS`].
    pub cycles: [f64; 4],
    /// The cycles of the busiest unit on the cheapest path, and on the costliest.
    pub paths: [f64; 2],
    /// Of the instructions that do arithmetic, the percentage that work on 16 bits.
    pub half_percent: f64,
}

/// `None` for what is no arithmetic, such as a move or a message.
fn is_half(operation: &Operation) -> Option<bool> {
    let only_moves = matches!(
        operation.opcode,
        Opcode::Nop | Opcode::Mov | Opcode::Mkvec | Opcode::DtselImm
    );
    let is_arithmetic =
        !only_moves && !operation.opcode.is_branch() && !operation.counts_as_message();
    is_arithmetic.then(|| {
        operation
            .flags
            .find(&[
                Flag::F16,
                Flag::V2f16,
                Flag::V2i16,
                Flag::V2s16,
                Flag::V2u16,
            ])
            .is_some()
    })
}

impl Weighted {
    /// `runs` has how often each clause runs.
    pub fn of(program: &Program, runs: &[Runs]) -> Self {
        let (mut all, mut by_width) = (Self::default(), [0.0; 2]);
        let step = |(at, &runs)| Step {
            successors: program.successors(at).unwrap_or_default(),
            runs,
        };
        let paths = Paths::new(runs.iter().enumerate().map(step).collect());
        for unit in 0..UNITS.len() {
            let own = paths.extremes(|at| {
                program.clauses()[at]
                    .tuples
                    .iter()
                    .map(|tuple| cycles(tuple)[unit])
                    .sum()
            });
            all.paths = [0, 1].map(|end| own[end].max(all.paths[end]));
        }
        for (clause, &Runs { most: runs, .. }) in program.clauses().iter().zip(runs) {
            all.clauses += runs;
            for tuple in &clause.tuples {
                all.tuples += runs;
                for is_half in tuple
                    .instructions
                    .iter()
                    .filter_map(|own| is_half(&own.operation))
                {
                    by_width[usize::from(is_half)] += runs;
                }
                for (sum, cycles) in all.cycles.iter_mut().zip(cycles(tuple)) {
                    *sum += cycles * runs;
                }
            }
        }
        all.half_percent = 100.0 * by_width[1] / f64::max(by_width[0] + by_width[1], 1.0);
        all
    }
}

fn busiest(cycles: [f64; 4]) -> (&'static str, f64) {
    let busier = |most: (_, f64), unit: (_, f64)| if unit.1 > most.1 { unit } else { most };
    UNITS.into_iter().zip(cycles).fold((UNITS[0], 0.0), busier)
}

impl Stats {
    pub fn of(program: &Program, preloaded: &[PreloadedMessage]) -> Self {
        let preload_cost = |message: &PreloadedMessage| match message.components {
            Some(components) => components * if message.fp16 { 1 } else { 2 },
            None => 12,
        };
        let mut stats = Self {
            clauses: program.clauses().len() as u32,
            quadwords: program.quadwords() as u32,
            preloads: preloaded.iter().map(preload_cost).sum(),
            ..Self::default()
        };
        for (index, clause) in program.clauses().iter().enumerate() {
            stats.registers |= registers_used(clause);
            let target = program.target(index);
            stats.loops += u32::from(matches!(target, Ok(Some(Target::Clause(t))) if t <= index));
            for tuple in &clause.tuples {
                let works = |&&unit: &&Unit| tuple.instruction(unit).opcode() != Opcode::Nop;
                stats.instructions += Unit::BOTH.iter().filter(works).count() as u32;
                stats.tuples += 1;
                for (sum, cycles) in stats.cycles.iter_mut().zip(cycles(tuple)) {
                    *sum += cycles;
                }
            }
        }
        stats
    }

    pub fn threads(&self) -> u32 {
        1 + u32::from(self.registers & !TWO_THREAD_REGISTERS == 0)
    }

    /// The busiest unit, and its cycles.
    pub fn bound(&self) -> (&'static str, f64) {
        busiest(self.cycles)
    }

    /// The static figures under Mesa's names, and the weighted ones.
    pub fn report(&self) -> report::Program {
        let (bound, cycles) = self.bound();
        let mut report = report::Program::default()
            .with("inst", self.instructions, Better::Neither)
            .with("tuples", self.tuples, Better::Lower)
            .with("clauses", self.clauses, Better::Lower)
            .with("cycles", cycles, Better::Lower);
        for (unit, cycles) in UNITS.into_iter().zip(self.cycles) {
            report = report.with(unit, cycles, Better::Neither);
        }
        report.bound = Some(bound);
        if let Some(weighted) = &self.weighted {
            let (bound, cycles) = busiest(weighted.cycles);
            report = report
                .with("weighted_tuples", weighted.tuples, Better::Lower)
                .with("weighted_clauses", weighted.clauses, Better::Lower)
                .with("weighted_cycles", cycles, Better::Lower)
                .with_paths(
                    ["shortest_path_cycles", "longest_path_cycles"],
                    weighted.paths,
                )
                .with("half_percent", weighted.half_percent, Better::Neither)
                .with_unknown_loops(&self.loop_counts);
            report.bound = Some(bound);
        }
        report
            .with("quadwords", self.quadwords, Better::Neither)
            .with("registers", self.registers.count_ones(), Better::Neither)
            .with("threads", self.threads(), Better::Higher)
            .with("preloads", self.preloads, Better::Neither)
            .with("loops", self.loops, Better::Neither)
            .with("spills", self.spills, Better::Lower)
            .with("fills", self.fills, Better::Lower)
    }
}
