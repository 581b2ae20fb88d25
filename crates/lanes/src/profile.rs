//! A rough model of where a kernel's time goes, which the choice of shape rests on.

use shadelane_ir::{Input, Inst, Module, Node, Op, Region, Value};
use shadelane_opt::{Spread, Uniformity, op_cost, region_cost};

use crate::Machine;
use crate::demand::{self, ASSUMED_TRIPS, Demand};
use crate::storage::used_memories;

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
    size: u64,
}

pub(crate) struct Profile {
    work: Work,
    demand: Demand,
    array_words: u64,
}

impl Profile {
    pub(crate) fn new(kernel: &Module) -> Self {
        let spreads = kernel.inputs.iter().map(|input| match input {
            Input::GroupId(_) => Spread::Uniform,
            _ => Spread::Varying,
        });
        let spreads: Vec<_> = spreads.collect();
        let uniformity = Uniformity::new(kernel.entry(), &kernel.memories, &spreads);
        let mut work = Work::default();
        work.add(kernel, &uniformity, &kernel.entry().body, 1.0, false);
        let (used, memories) = (used_memories(kernel), kernel.memories.entries());
        let arrays = memories.filter(|(id, memory)| used[*id] && memory.is_variable());
        Self {
            work,
            demand: demand::estimate(kernel.entry(), &uniformity),
            array_words: arrays.map(|(_, memory)| u64::from(memory.len)).sum(),
        }
    }

    /// Neighbours diverge less than the ends of a long row, by about a quarter of such work.
    pub(crate) fn favours_tiles(&self) -> bool {
        let work = &self.work;
        work.divergent / 4.0 > work.varying_loads * GATHER_PENALTY + work.all / 16.0
    }

    pub(crate) fn best_vectors(&self, machine: &Machine) -> u32 {
        let work = &self.work;
        let is_allowed = |&vectors: &u32| {
            vectors <= machine.max_vectors
                && work.size * u64::from(vectors) <= MAX_SIZE
                && self.array_words * u64::from(vectors) <= MAX_ARRAY_WORDS
                && work.far_accesses * GATHER_PENALTY <= work.all
                && (vectors <= 4 || work.tight < work.all / 4.0)
        };
        let choices = [2, 4, 8].into_iter().filter(is_allowed).chain([1]);
        let time = |&vectors: &u32| self.overhead(vectors as f32, machine.registers as f32);
        choices
            .min_by(|a, b| time(a).total_cmp(&time(b)))
            .unwrap_or(1)
    }

    /// The time that a step of so many vectors loses, as a share of what its work needs.
    ///
    /// The weights are a fit to the timings of a hundred varied shaders on Zen 5.
    fn overhead(&self, vectors: f32, registers: f32) -> f32 {
        let Self { work, demand, .. } = self;
        let waiting = 2.1 / (demand.parallelism * vectors).max(0.01);
        let crowding = (demand.registers * vectors / registers).min(4.0);
        let spilling = 0.28 * (crowding - 0.8).max(0.0);
        let disagreeing = (0.04 * work.divergent + 0.3 * work.varying_loads) / work.all.max(1.0);
        waiting + spilling + disagreeing * vectors
    }
}

impl Work {
    fn add(
        &mut self,
        kernel: &Module,
        uniformity: &Uniformity,
        region: &Region,
        weight: f32,
        is_divergent: bool,
    ) {
        for node in &region.nodes {
            let (weight, diverges) = match node {
                Node::Inst(value) if !uniformity.is_uniform(*value) => {
                    self.add_inst(kernel, &kernel.entry().insts[*value], weight, is_divergent);
                    continue;
                }
                Node::Inst(_) | Node::Call(_) => continue,
                Node::If(node) => (weight, !uniformity.is_uniform(node.condition)),
                Node::Block(node) => (weight, uniformity.is_divergent(node.label)),
                Node::Loop(node) => {
                    let weight = (weight * ASSUMED_TRIPS).min(1e7);
                    let diverges = uniformity.is_divergent(node.label);
                    let cost = region_cost(kernel.entry(), &node.body);
                    if diverges && cost < TIGHT_LOOP {
                        self.tight += cost as f32 * weight;
                    }
                    (weight, diverges)
                }
            };
            for inner in node.regions() {
                self.add(kernel, uniformity, inner, weight, is_divergent || diverges);
            }
        }
    }

    fn add_inst(&mut self, kernel: &Module, inst: &Inst, weight: f32, is_divergent: bool) {
        let cost = op_cost(inst.op);
        let is_load = inst.op == Op::Load && !kernel.memories[inst.memory()].is_variable();
        self.size += u64::from(if is_load { LOAD_SIZE } else { cost });
        self.all += cost as f32 * weight;
        self.divergent += f32::from(is_divergent) * cost as f32 * weight;
        self.varying_loads += f32::from(is_load) * weight;
        self.far_accesses += f32::from(is_far_apart(kernel, inst)) * weight;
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
