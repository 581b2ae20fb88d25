//! A rough model of where a kernel's time goes, which the choice of shape rests on.

use shadelane_ir::{Input, Inst, Jobs, MemoryId, Module, Node, Op, Region, Table, Value};
use shadelane_opt::{Axes, Uniformity, op_cost, region_cost};

use crate::cells::{Cells, Role};
use crate::demand::{self, ASSUMED_TRIPS, Demand};
use crate::{Machine, Weights};

/// How much more a gather costs than a window, which only a row of lanes can use.
const GATHER_PENALTY: f32 = 40.0;
/// The size of the code for a load that may have to gather.
const LOAD_SIZE: u32 = 12;
/// The most code for all the vectors of a step, which bounds the time to compile it.
const MAX_SIZE: u64 = 32_000;
/// Above this many words of arrays for each lane, more vectors would only fill the cache.
const MAX_ARRAY_WORDS: u64 = 1024;
/// A divergent loop that costs less than this cannot hide the wait for a spilled mask.
const TIGHT_LOOP: u32 = 64;

/// The work of one vector. Each figure but the size counts an op in a loop several times.
#[derive(Default)]
struct Work {
    all: f32,
    /// The part that some lanes may skip, and the part of that in tight loops.
    divergent: f32,
    tight: f32,
    /// Loads whose index differs between lanes.
    varying_loads: f32,
    /// Accesses in which each lane has a cache line of its own.
    far_accesses: f32,
    /// The parts that follow from y alone, from x alone, and from a [cell](crate::cells).
    per_row: f32,
    per_column: f32,
    per_cell: f32,
    size: u64,
}

pub(crate) struct Profile {
    work: Work,
    cells: Cells,
    demand: Demand,
    array_words: u64,
}

impl Profile {
    pub(crate) fn new(kernel: &Module, uniformity: &Uniformity, machine: &Machine) -> Self {
        let axes = Axes::of_each(kernel, uniformity);
        let has_neighbours = is_two_dimensional(kernel) && !kernel.needs_groups();
        let cells = match machine.native.is_some() && has_neighbours {
            true => Cells::find(kernel, uniformity, &axes, machine.width),
            false => Cells::default(),
        };
        let mut survey = Survey {
            kernel,
            uniformity,
            axes: &axes,
            cells: &cells,
            work: Work::default(),
        };
        survey.region(&kernel.entry().body, 1.0, false);
        let (used, memories) = (used_memories(kernel), kernel.memories.entries());
        let arrays = memories.filter(|(id, memory)| used[*id] && memory.is_variable());
        Self {
            work: survey.work,
            cells,
            demand: demand::estimate(kernel.entry(), uniformity),
            array_words: arrays.map(|(_, memory)| u64::from(memory.len)).sum(),
        }
    }

    pub(crate) fn cells(&self) -> &Cells {
        &self.cells
    }

    /// Neighbours diverge less than the ends of a long row, and lie in fewer cells. But a tile
    /// shares less of the work that follows one coordinate, and has to gather.
    pub(crate) fn favours_tiles(&self) -> bool {
        let work = &self.work;
        let gain = work.divergent / 4.0 + work.per_cell / 5.0;
        let unshared = work.per_row + work.per_column / 4.0;
        gain > work.varying_loads * GATHER_PENALTY + work.all / 16.0 + unshared
    }

    /// Whether enough work follows from y alone, which a row shares even within loops.
    pub(crate) fn favours_rows(&self, weights: &Weights) -> bool {
        self.work.per_row * 1000.0 > self.work.all * weights.row_share as f32
    }

    pub(crate) fn diverges(&self) -> bool {
        self.work.divergent > 0.0
    }

    pub(crate) fn mostly_diverges(&self) -> bool {
        self.work.divergent > self.work.all / 2.0
    }

    /// The size of one vector's code.
    pub(crate) fn size(&self) -> u64 {
        self.work.size
    }

    /// The most vectors in a step whose arrays and cache lines do not push each other out.
    pub(crate) fn most_vectors(&self) -> u32 {
        match self.work.far_accesses * GATHER_PENALTY <= self.work.all {
            true => 1 << (MAX_ARRAY_WORDS / self.array_words.max(1)).max(1).ilog2(),
            false => 1,
        }
    }

    /// How many vectors a step of one gang should have.
    pub(crate) fn best_vectors(&self, weights: &Weights) -> u32 {
        let work = &self.work;
        let is_allowed = |&vectors: &u32| {
            vectors <= self.most_vectors()
                && work.size * u64::from(vectors) <= MAX_SIZE
                && (vectors <= 4 || work.tight < work.all / 4.0)
        };
        let choices = [2, 4, 8].into_iter().filter(is_allowed).chain([1]);
        let time = |&vectors: &u32| self.overhead(vectors as f32, weights);
        choices
            .min_by(|a, b| time(a).total_cmp(&time(b)))
            .unwrap_or(1)
    }

    /// The time that a step of so many vectors loses, as a share of what its work needs.
    fn overhead(&self, vectors: f32, weights: &Weights) -> f32 {
        let Self { work, demand, .. } = self;
        let weight = |hundredths: u32| hundredths as f32 / 100.0;
        let waiting = weight(weights.waiting) / (demand.parallelism * vectors).max(0.01);
        let crowding = (demand.registers * vectors / weights.registers as f32).min(4.0);
        let spilling = weight(weights.spilling) * (crowding - 0.8).max(0.0);
        let disagreeing = (weight(weights.diverging) * work.divergent
            + weight(weights.gathering) * work.varying_loads)
            / work.all.max(1.0);
        let tabulating = 2.0 * work.per_cell / work.all.max(1.0);
        waiting + spilling + disagreeing * vectors + tabulating / vectors
    }
}

/// Adds up a kernel's work.
struct Survey<'a> {
    kernel: &'a Module,
    uniformity: &'a Uniformity,
    axes: &'a Table<Value, Axes>,
    cells: &'a Cells,
    work: Work,
}

impl Survey<'_> {
    fn region(&mut self, region: &Region, weight: f32, is_divergent: bool) {
        let uniformity = self.uniformity;
        for node in &region.nodes {
            let (weight, diverges) = match node {
                Node::Inst(value) if !uniformity.is_uniform(*value) => {
                    self.inst(*value, weight, is_divergent);
                    continue;
                }
                Node::Inst(_) | Node::Call(_) => continue,
                Node::If(node) => (weight, !uniformity.is_uniform(node.condition)),
                Node::Block(node) => (weight, uniformity.is_divergent(node.label)),
                Node::Loop(node) => {
                    let weight = (weight * ASSUMED_TRIPS).min(1e7);
                    let diverges = uniformity.is_divergent(node.label);
                    let cost = region_cost(self.kernel.entry(), &node.body);
                    if diverges && cost < TIGHT_LOOP {
                        self.work.tight += cost as f32 * weight;
                    }
                    (weight, diverges)
                }
            };
            for inner in node.regions() {
                self.region(inner, weight, is_divergent || diverges);
            }
        }
    }

    fn inst(&mut self, value: Value, weight: f32, is_divergent: bool) {
        let (kernel, work, axes) = (self.kernel, &mut self.work, self.axes[value]);
        let inst = &kernel.entry().insts[value];
        let is_load = inst.op == Op::Load && !kernel.memories[inst.memory()].is_variable();
        work.size += u64::from(if is_load { LOAD_SIZE } else { op_cost(inst.op) });
        let cost = op_cost(inst.op) as f32 * weight;
        work.all += cost;
        work.divergent += f32::from(is_divergent) * cost;
        work.per_row += f32::from(axes.is_per_row()) * cost;
        work.per_column += f32::from(axes.is_per_column()) * cost;
        work.varying_loads += f32::from(is_load) * weight;
        work.far_accesses += f32::from(is_far_apart(kernel, inst)) * weight;
        if let Role::Starts(index) = self.cells.role(value) {
            work.per_cell += self.cells.lookups[index].cost as f32 * weight;
        }
    }
}

/// Whether an access steps far through a buffer from one invocation to the next, as when each has
/// a row of a matrix. More vectors would then only push each other's lines out of the cache.
fn is_far_apart(kernel: &Module, access: &Inst) -> bool {
    fn steps(kernel: &Module, value: Value, is_scaled: bool, depth: u32) -> bool {
        let function = kernel.entry();
        let inst = &function.insts[value];
        let is_scaled = match (inst.op, function.constant(inst.operands[1])) {
            (Op::Param, _) => {
                let mut params = function.params.iter().zip(&kernel.inputs);
                return is_scaled && params.any(|pair| pair == (&value, &Input::GlobalId(0)));
            }
            _ if depth == 0 => return false,
            (Op::IAdd | Op::ISub | Op::UMin, _) => is_scaled,
            (Op::Shl, Some(count)) => is_scaled || count >= 6,
            (Op::IMul, factor) => is_scaled || factor.is_none_or(|factor| factor >= 64),
            _ => return false,
        };
        let mut args = inst.args().iter();
        args.any(|&arg| steps(kernel, arg, is_scaled, depth - 1))
    }
    matches!(access.op, Op::Load | Op::Store) && steps(kernel, access.operands[0], false, 5)
}

/// Whether jobs are likely to be more than a row high.
pub(crate) fn is_two_dimensional(kernel: &Module) -> bool {
    match kernel.local_size() {
        _ if kernel.jobs == Jobs::Strips => false,
        [1, 1, _] => {
            let uses = kernel.entry().use_counts();
            let mut params = kernel.entry().params.iter().zip(&kernel.inputs);
            params.any(|(&param, &input)| input == Input::GlobalId(1) && uses[param] > 0)
        }
        [_, height, _] => height >= 4,
    }
}

/// Which memories the entry point names.
pub(crate) fn used_memories(module: &Module) -> Table<MemoryId, bool> {
    let mut used = Table::filled(false, module.memories.len());
    module.entry().walk_insts(|_, inst| {
        if inst.op.names_memory() {
            used[inst.memory()] = true;
        }
    });
    used
}
