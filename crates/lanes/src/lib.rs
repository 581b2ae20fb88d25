//! Rewrites a [kernel](shadelane_ir::launch) for a vector machine, once for every CPU back end.
//!
//! The result is still the IR, with three differences. It runs a whole job, with its own loops over
//! the invocations, so the optimiser hoists work to once a job, a column or a row. Each value
//! stands for several vectors of invocations, and every branch is taken by all of them, so
//! divergence has become masks and selects. And composite ops and memory accesses have become
//! simple ops and [lane ops](shadelane_ir::Op::is_lane_op), with their bounds checks.

mod address;
mod atomics;
mod axes;
mod cells;
mod demand;
mod grid;
mod groups;
mod masks;
mod memory;
mod profile;
mod prologue;
mod quads;
mod records;
mod shape;
mod storage;
mod strided;
mod tally;
mod variables;
mod writer;

use std::fmt;

use shadelane_ir::launch::Job;
use shadelane_ir::{FunctionId, Input, Memory, MemoryId, Module, Space};
use shadelane_opt::{Options, Passes, Spread, TooLarge, Uniformity};
use shadelane_opt::{defer_exits, optimize, remove_dead_code, sink};

pub use atomics::Atomics;
use masks::Plan;
use profile::Profile;
use prologue::Prologue;
pub use shape::{Machine, Shape};
pub use storage::{MAX_SCRATCH_WORDS, Storage, check_scratch};

/// A kernel in lane form.
pub struct Lowered {
    /// Its one function takes and gives nothing. Variables have become shared memory, with an
    /// element for each lane.
    pub module: Module,
    pub shape: Shape,
    /// The uniform memory that must hold [`job_words`]. The kernel's own memories keep their ids.
    pub job: MemoryId,
}

/// Why a kernel cannot be lowered.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Error {
    TooLarge(TooLarge),
    /// Arrays and shared memory need this many words for the invocations that run together.
    TooMuchMemory(u64),
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Error::TooLarge(error) => error.fmt(f),
            Error::TooMuchMemory(words) => write!(
                f,
                "the variables need {} MiB for each thread, and the limit is {} MiB",
                words >> 18,
                MAX_SCRATCH_WORDS >> 18
            ),
        }
    }
}

impl std::error::Error for Error {}

/// The words that describe a job to a lowered kernel, or `None` if there is nothing to run.
pub fn job_words(job: &Job) -> Option<[u32; 6]> {
    let Job { x, y, z } = job;
    let is_empty = x.is_empty() || y.is_empty() || z.is_empty();
    (!is_empty).then_some([x.start, x.end, y.start, y.end, z.start, z.end])
}

/// Optimises a settled kernel, and rewrites it for `machine`.
pub fn lower(mut module: Module, machine: &Machine, passes: &mut Passes) -> Result<Lowered, Error> {
    let options = Options {
        unroll_separable_cost: if shape::is_two_dimensional(&module) {
            3600
        } else {
            0
        },
        ..Options::default()
    };
    optimize(&mut module, &options, passes).map_err(Error::TooLarge)?;
    let mut uniformity = uniformity_of(&module);
    let defer = |module: &mut Module| defer_exits(&mut module.functions[module.entry], &uniformity);
    if !module.needs_groups() && passes.run("late exits", &mut module, defer) {
        optimize(&mut module, &options.rolled(), passes).map_err(Error::TooLarge)?;
        uniformity = uniformity_of(&module);
    }
    let profile = Profile::new(&module, &uniformity, machine);
    let shape = Shape::choose(&module, &profile, machine);
    let cells = profile.into_cells(&shape);
    let mut memories = storage::widen_variables(&module, &shape)?;
    let job = memories.push(Memory::new("job", Space::Uniform, 6));
    let tallies = tally::find(&module, &mut memories);
    passes.run("masks", &mut module, |module| {
        let prologue = match shape.group {
            Some(_) => Prologue::default(),
            None => Prologue::find(module, &mut memories),
        };
        let plan = Plan {
            kernel: module,
            cells: &cells,
            prologue: &prologue,
        };
        module.functions[FunctionId(0)] = grid::write_job(plan, &memories, job, tallies, &shape);
        module.memories = memories;
        module.inputs.clear();
    });
    let remove_dead = |module: &mut Module| remove_dead_code(&mut module.functions[module.entry]);
    passes.run("dead code", &mut module, remove_dead);
    if shape.group_vectors > shape.vectors {
        passes.run("barriers", &mut module, |module| {
            groups::split(module, &shape)
        })?;
        passes.run("dead code", &mut module, remove_dead);
    }
    passes.run("sink", &mut module, |module| {
        sink(&mut module.functions[module.entry])
    });
    Ok(Lowered { module, shape, job })
}

/// What is the same for a step, as far as can be told before its shape is chosen.
fn uniformity_of(kernel: &Module) -> Uniformity {
    let spreads = kernel.inputs.iter().map(|input| match input {
        Input::GroupId(_) => Spread::Uniform,
        _ => Spread::Varying,
    });
    Uniformity::new(kernel.entry(), &kernel.memories, &Vec::from_iter(spreads))
}
