//! The raster pipeline: runs kernels as a flat list of three-address stages, with no executable memory.
//!
//! `lanes` has already made divergence into masks, which are slots like any other, so every branch
//! here is taken by the whole batch. A stage is a pointer to a function that is compiled for this
//! CPU's vector instructions, and it works through up to 256 lanes for the price of one call.

mod arithmetic;
mod encode;
mod flatten;
mod lanes;
mod limits;
mod memory;
mod pairs;
mod simd;
mod stage;

use std::cell::Cell;
use std::fmt;

use shadelane_ir::Module;
use shadelane_ir::launch::{Job, Kernel, Stopped, Watch, Words};
pub use shadelane_lanes::Error;
use shadelane_lanes::{Shape, job_words};
use shadelane_opt::Passes;

use memory::Memories;
pub use simd::Simd;
use stage::{CHUNK_LANES, Chunk, MAX_LANES, Machine, Stage};

/// A thread keeps its slots and scratch memory between runs unless they have more words than this.
const KEPT_WORDS: usize = 1 << 20;
/// A batch is made narrower until its arrays have at most this many words.
const ROOMY_ARRAYS: u64 = 1 << 16;

thread_local! {
    static ARENAS: Cell<(Vec<u32>, Vec<u32>)> = const { Cell::new((Vec::new(), Vec::new())) };
}

/// The stages of one kernel.
pub struct Program {
    stages: Vec<Stage>,
    /// What the first slots hold, in every lane.
    constants: Vec<u32>,
    /// The size of all the slots together.
    chunks: usize,
    memories: Memories,
    shape: Shape,
}

/// Optimises a settled kernel, and makes it into stages that use these vector instructions.
pub fn compile(kernel: Module, simd: Simd, passes: &mut Passes) -> Result<Program, Error> {
    let machine = shadelane_lanes::Machine {
        width: batch_width(&kernel),
        native: None,
        has_exponent_ops: false,
        whole_ops: arithmetic::WHOLE_OPS,
    };
    let lowered = shadelane_lanes::lower(kernel, &machine, passes)?;
    let program = encode::encode(&lowered, flatten::flatten(lowered.module.entry()), simd);
    passes.record("stages", &program);
    Ok(program)
}

/// As wide as may be, unless a work group would leave lanes idle or arrays would fill the cache.
fn batch_width(kernel: &Module) -> u32 {
    let mut width = MAX_LANES as u64;
    if kernel.needs_groups() {
        let group: u32 = kernel.local_size().iter().product();
        width = width.min(group.next_power_of_two().into());
    }
    let variables = kernel.memories.iter().filter(|m| m.is_variable());
    let arrays = variables.filter(|memory| memory.len > 1);
    let array_words: u64 = arrays.map(|memory| u64::from(memory.len)).sum();
    let roomy = (ROOMY_ARRAYS / array_words.max(1)).next_power_of_two();
    width.min(roomy).max(CHUNK_LANES as u64) as u32
}

impl Kernel for Program {
    fn run(&self, job: &Job, bindings: &[Words<'_>], watch: &Watch<'_>) -> Result<(), Stopped> {
        let Some(job) = job_words(job) else {
            return Ok(());
        };
        let (mut arena, mut scratch) = ARENAS.take();
        // There is room to start on a cache line, and to view any slot as a whole row.
        let words = (self.chunks + 1) * CHUNK_LANES + MAX_LANES;
        arena.resize(arena.len().max(words), 0);
        let start = arena.as_ptr().align_offset(size_of::<Chunk>()) % CHUNK_LANES;
        let slots = &mut arena[start..];
        for (slot, &bits) in slots.chunks_exact_mut(CHUNK_LANES).zip(&self.constants) {
            slot.fill(bits);
        }
        let memories = self.memories.open(job, bindings, &mut scratch);
        let mut machine = Machine::new(slots, memories, watch);
        let mut next = 0;
        while let Some(stage) = self.stages.get(next) {
            next += 1;
            if stage.routine.call(stage, &mut machine) {
                next = stage.target as usize;
            }
        }
        let outcome = machine.outcome;
        if arena.len() + scratch.len() <= KEPT_WORDS {
            ARENAS.set((arena, scratch));
        }
        outcome
    }

    fn grain(&self) -> [u32; 2] {
        self.shape.grain()
    }
}

/// The stages as they run. `$` marks a slot with a word for each lane, and `u` a uniform one.
impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [columns, rows] = self.shape.grain();
        writeln!(f, "; batches of {columns} x {rows} invocations")?;
        for (index, stage) in self.stages.iter().enumerate() {
            write!(f, "{index:5}. ")?;
            stage.describe(f, &self.constants)?;
            writeln!(f)?;
        }
        Ok(())
    }
}
