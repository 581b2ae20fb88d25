//! Packs the programs of a shader into one binary, and completes its interface.

use shadelane_gpu::Loops;
use shadelane_ir::Stage;

use super::allocate::Allocated;
use super::fau::PushTable;
use super::pack::pack;
use super::{Compiled, schedule};
use crate::binary::{Binary, Clause, Flow, Program};
use crate::interface::{Interface, PreloadedMessage, RenderTarget, VaryingProgram};
use crate::stats::Weighted;
use crate::{Error, Stats, validate_with};

/// How much longer a program is taken to run at one thread, which hides half the latency.
const ONE_THREAD_SLOWDOWN: f64 = 1.25;

/// A program that is ready to pack.
pub struct Built {
    pub program: Allocated,
    pub loops: Loops,
    pub preloaded_messages: Vec<PreloadedMessage>,
    /// The bits of a channel of each render target.
    pub target_bits: Vec<u32>,
}

impl Built {
    /// About how long it runs, in tuples.
    pub fn cost(&self, threads: u32) -> f64 {
        let clause_cost = |clause: &schedule::Clause| {
            clause.tuples.len() as f64 + f64::from(schedule::CLAUSE_COST)
        };
        let Allocated { code, schedule, .. } = &self.program;
        let blocks = code.blocks.iter().zip(&schedule.0);
        let cost: f64 = blocks
            .map(|(block, clauses)| block.weight() * clauses.iter().map(clause_cost).sum::<f64>())
            .sum();
        cost * if threads == 1 {
            ONE_THREAD_SLOWDOWN
        } else {
            1.0
        }
    }
}

pub fn assemble(
    mut interface: Interface,
    pushed: &PushTable,
    programs: &[Built],
    stage: Stage,
) -> Result<Compiled, Error> {
    let pushed_words = pushed.words.iter();
    interface.push = pushed_words.map(|word| (word.ubo, word.offset)).collect();
    let mut binary = Binary::default();
    let (mut all_stats, mut all_charges) = (Vec::new(), Vec::new());
    for (built, name) in programs.iter().zip(["main", "varying"]) {
        let packed = pack(
            &built.program,
            pushed,
            &built.loops,
            stage == Stage::Fragment,
        );
        binary.push(packed.clauses);
        let program = &binary.programs[binary.programs.len() - 1];
        let spills = &built.program.spills;
        let stats = Stats {
            spills: spills.stores,
            fills: spills.loads,
            weighted: Some(Weighted::of(program, &packed.runs)),
            loop_counts: built.loops.counts(),
            ..Stats::of(program, &built.preloaded_messages)
        };
        let registers = 64 / stats.threads();
        let preloaded = built.program.preloaded.clone();
        if program.offset == 0 {
            (interface.registers, interface.preloaded) = (registers, preloaded);
        } else {
            interface.varying_program = Some(VaryingProgram {
                offset: program.offset,
                registers,
                preloaded,
            });
        }
        interface.thread_local_bytes = interface.thread_local_bytes.max(spills.bytes);
        if stage == Stage::Fragment {
            interface.targets = Some(render_targets(program, &built.target_bits));
            interface.preloaded_messages = Some(built.preloaded_messages.clone());
        }
        all_stats.push((name, stats));
        all_charges.extend(packed.charges);
    }
    validate_with(&binary, &interface)?;
    Ok(Compiled {
        bytes: binary.encode()?,
        binary,
        interface,
        stats: all_stats,
        charges: all_charges,
    })
}

fn render_targets(program: &Program, target_bits: &[u32]) -> Vec<RenderTarget> {
    let clauses = program.clauses().iter().enumerate();
    let blends = clauses.filter(|(_, clause)| Clause::blend_target(clause.last_tuple()).is_some());
    let return_offsets = blends.map(|(index, clause)| match clause.header.flow {
        Flow::End => 0,
        _ => 16 * program.place(index + 1).clause as u32,
    });
    let targets = return_offsets.zip(target_bits);
    targets
        .map(|(return_offset, &bits)| RenderTarget {
            bits,
            return_offset,
        })
        .collect()
}
