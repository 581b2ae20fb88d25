//! Rewrites a [kernel](shadelane_ir::launch) for a vector machine, once for every CPU back end.
//!
//! The result is still the IR, with three differences. It runs a whole job, with its own loops over
//! the invocations, so the optimiser hoists work to once a job, a column or a row. Each value
//! stands for several vectors of invocations, and every branch is taken by all of them, so
//! divergence has become masks and selects. And composite ops and memory accesses have become
//! simple ops and [lane ops](shadelane_ir::Op::is_lane_op), with their bounds checks.

mod address;
mod atomics;
mod cells;
mod demand;
mod grid;
mod groups;
mod irregular;
mod logarithms;
mod machine;
mod masks;
mod memory;
mod privatize;
mod profile;
mod prologue;
mod quads;
mod records;
mod repeatable;
mod shape;
mod storage;
mod strided;
mod subgroups;
mod variables;
mod writer;

use std::fmt;

use shadelane_ir::launch::{Job, Stopped};
use shadelane_ir::{Input, Memory, MemoryId, Module, Op, Space};
use shadelane_opt::{Divergence, Options, Passes, TooLarge, Uniformity};
use shadelane_opt::{
    defer_exits, optimize, relax_extrema, remove_dead_code, replay_last_iterations, sink,
};

pub use atomics::Atomics;
use cells::Cells;
pub use machine::{Machine, Weights};
use masks::Plan;
use profile::Profile;
use prologue::Prologue;
pub use shape::{Layout, Shape};
pub use storage::{MAX_SCRATCH_WORDS, Storage, check_scratch};

/// A loop whose work follows one coordinate is unrolled up to this cost, so that the work can leave
/// the loop over the pixels.
const UNROLL_SEPARABLE_COST: u32 = 3600;

/// A kernel in lane form.
pub struct Lowered {
    /// Its one function takes and gives nothing. Variables have become shared memory, with an
    /// element for each lane.
    pub module: Module,
    pub shape: Shape,
    /// The uniform memory that must hold [`job_words`]. The kernel's own memories keep their ids.
    pub job: MemoryId,
}

/// The most instructions in lane form or in machine code. Each takes up to 350 bytes to compile.
const MAX_INSTRUCTIONS: usize = 2_000_000;

/// Why a kernel cannot be lowered.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Error {
    TooLarge(TooLarge),
    /// Arrays and shared memory need this many words for the invocations that run together.
    TooMuchMemory(u64),
    /// It comes to more than this, which is [`Shape::most_instructions`].
    TooManyInstructions(usize),
    Stopped(Stopped),
}

impl From<Stopped> for Error {
    fn from(why: Stopped) -> Self {
        Error::Stopped(why)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Error::TooLarge(error) => error.fmt(f),
            Error::TooManyInstructions(most) => write!(
                f,
                "the shader passes the limit of {most} instructions once its calls are \
                 inlined, and its branches and memory accesses are spelled out for SIMD lanes"
            ),
            Error::Stopped(_) => f.write_str("compiling was stopped"),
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

/// Optimises a settled kernel, and rewrites it for `machine` in its likeliest shape.
pub fn lower(module: Module, machine: &Machine, passes: &mut Passes) -> Result<Lowered, Error> {
    let kernel = Optimized::new(module, machine, passes)?;
    kernel.lower(kernel.shapes()[0], passes)
}

/// A kernel that is optimised for a machine, and can be lowered in any number of shapes.
pub struct Optimized {
    module: Module,
    machine: Machine,
    profile: Profile,
    is_repeatable: bool,
}

impl Optimized {
    /// `module` is a settled kernel.
    pub fn new(mut module: Module, machine: &Machine, passes: &mut Passes) -> Result<Self, Error> {
        let mut options = Options::default();
        if profile::is_two_dimensional(&module) {
            options.unroll_separable_cost = UNROLL_SEPARABLE_COST;
        }
        if let Some(weights) = machine.native.filter(|_| !module.needs_groups()) {
            options.unroll_cost = weights.unroll_cost;
            options.unroll_indexing_cost = weights.unroll_indexing_cost;
        }
        optimize(&mut module, &options, passes).map_err(Error::TooLarge)?;
        passes.check()?;
        let mut uniformity = uniformity_of(&module);
        let defer =
            |module: &mut Module| defer_exits(&mut module.functions[module.entry], &uniformity);
        if !module.needs_groups() && passes.run("late exits", &mut module, defer) {
            optimize(&mut module, &options.rolled(), passes).map_err(Error::TooLarge)?;
            uniformity = uniformity_of(&module);
        }
        if machine.whole_ops.contains(&Op::FMinNsz) {
            let relax = |module: &mut Module| relax_extrema(&mut module.functions[module.entry]);
            passes.run("signed zeros", &mut module, relax);
        }
        let replay = |module: &mut Module| {
            replay_last_iterations(&mut module.functions[module.entry], &module.memories)
        };
        if passes.run("replay", &mut module, replay) {
            uniformity = uniformity_of(&module);
        }
        passes.check()?;
        passes.record("optimised", &module);
        Ok(Self {
            is_repeatable: machine.native.is_some() && repeatable::is_repeatable(&module),
            profile: Profile::new(&module, &uniformity, machine),
            machine: *machine,
            module,
        })
    }

    pub fn module(&self) -> &Module {
        &self.module
    }

    /// Whether a job gives the right results when it is run again, even after a run whose floats
    /// were wrong.
    pub fn is_repeatable(&self) -> bool {
        self.is_repeatable
    }

    /// The shapes that are worth timing, the likeliest first. There is at least one.
    pub fn shapes(&self) -> Vec<Shape> {
        Shape::candidates(&self.module, &self.profile, &self.machine)
    }

    /// Compiles in a shape or, if that makes too much code, in the one that makes the least.
    pub fn in_shape_or_smallest<T>(
        &self,
        shape: Shape,
        mut compile: impl FnMut(Shape) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let smallest = self.shape(Layout::Row, 1, 1);
        match compile(shape) {
            Err(Error::TooManyInstructions(_)) if shape.gangs * shape.vectors > 1 => {
                compile(smallest)
            }
            result => result,
        }
    }

    /// A shape by its layout and its counts of gangs and vectors, which are powers of two up to 32.
    pub fn shape(&self, layout: Layout, gangs: u32, vectors: u32) -> Shape {
        Shape::new(&self.module, &self.machine, layout, [gangs, vectors])
    }

    /// Rewrites the kernel in lane form.
    pub fn lower(&self, shape: Shape, passes: &mut Passes) -> Result<Lowered, Error> {
        let kernel = &self.module;
        let mut memories = storage::widen_variables(kernel, &shape)?;
        let job = memories.push(Memory::new("job", Space::Uniform, 6));
        let privatized = privatize::find(kernel, &mut memories);
        let prologue = match shape.group {
            Some(_) => Prologue::default(),
            None => Prologue::find(kernel, &mut memories),
        };
        let plan = Plan {
            kernel,
            // One vector has no others to share a table with.
            cells: match shape.group_vectors {
                1 => &Cells::default(),
                _ => self.profile.cells(),
            },
            prologue: &prologue,
        };
        let mut module = Module {
            functions: vec![grid::write_job(plan, &memories, job, privatized, &shape)].into(),
            memories,
            stage: kernel.stage,
            ..Module::default()
        };
        let check_size = |module: &Module| match shape.is_overrun_by(module.entry()) {
            true => Err(Error::TooManyInstructions(shape.most_instructions())),
            false => Ok(()),
        };
        check_size(&module)?;
        passes.run("masks", &mut module, |_| ());
        passes.check()?;
        let remove_dead =
            |module: &mut Module| remove_dead_code(&mut module.functions[module.entry]);
        passes.run("dead code", &mut module, remove_dead);
        if shape.group_vectors > shape.vectors * shape.gangs {
            passes.run("barriers", &mut module, |module| {
                groups::split(module, &shape)
            })?;
            check_size(&module)?;
            passes.run("dead code", &mut module, remove_dead);
        }
        passes.run("sink", &mut module, |module| {
            sink(&mut module.functions[module.entry])
        });
        passes.check()?;
        Ok(Lowered { module, shape, job })
    }
}

/// What is the same for a step, as far as can be told before its shape is chosen.
fn uniformity_of(kernel: &Module) -> Uniformity {
    let divergences = kernel.inputs.iter().map(|input| match input {
        Input::GroupId(_) => Divergence::Uniform,
        _ => Divergence::Varying,
    });
    Uniformity::new(
        kernel.entry(),
        &kernel.memories,
        &Vec::from_iter(divergences),
    )
}
