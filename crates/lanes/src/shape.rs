//! Chooses how invocations are laid out in lanes, and how many vectors step together.

use shadelane_ir::{Input, Inst, Module, Node, Op, Value};
use shadelane_opt::{Spread, Uniformity, op_cost};

use crate::pressure;
use crate::storage::used_memories;

/// What lowering needs to know of a back end.
#[derive(Clone, Copy, Debug)]
pub struct Machine {
    /// The lanes in a vector: a power of two, and at least 4.
    pub width: u32,
    /// The most vectors to step together: a power of two.
    pub max_vectors: u32,
    pub registers: u32,
    /// Whether a vector is one of the CPU's registers, so that permutes and prefetches pay.
    pub permutes: bool,
    /// Whether it has instructions for `Scale`, `Exponent` and `Mantissa`.
    pub has_exponent_ops: bool,
    /// The composite ops that it runs whole, and that are not expanded.
    pub whole_ops: &'static [Op],
}

/// The invocations that one pass through a lowered kernel runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    /// The lanes in a vector.
    pub width: u32,
    /// The vectors that step together.
    pub vectors: u32,
    /// A vector's lanes are rows of this many invocations.
    pub(crate) columns: u32,
    /// The vectors that step together are rows of this many.
    pub(crate) across: u32,
    /// The vectors of a work group, if it must run as a whole. Otherwise `vectors`.
    pub(crate) group_vectors: u32,
    /// The size of a work group, if it must run as a whole.
    pub(crate) group: Option<[u32; 3]>,
    pub(crate) quads: bool,
    pub(crate) permutes: bool,
    /// Whether jobs are likely to be more than a row high.
    pub(crate) is_planar: bool,
    pub(crate) has_exponent_ops: bool,
    pub(crate) whole_ops: &'static [Op],
}

/// What the choice rests on. Costs count an op in a loop several times.
#[derive(Default)]
struct Profile {
    cost: u64,
    /// The part of the cost that some lanes of a vector may skip.
    divergent_cost: u64,
    /// Loads whose index differs between lanes.
    scattered_loads: u64,
    /// Accesses in which each lane has a cache line of its own.
    far_accesses: u64,
    /// The cost of one copy of the code.
    size: u64,
}

/// How many times a loop is taken to repeat.
pub(crate) const ASSUMED_TRIPS: u64 = 8;
/// How much more a gather costs than a window, which only a row of lanes can use.
const GATHER_PENALTY: u64 = 40;
/// Above this many words of arrays for each invocation, more vectors would only fill the cache.
const ROOMY_ARRAYS: u64 = 1024;

impl Shape {
    pub(crate) fn choose(kernel: &Module, machine: &Machine) -> Self {
        let spreads = kernel.inputs.iter().map(|input| match input {
            Input::GroupId(_) => Spread::Uniform,
            _ => Spread::Varying,
        });
        let spreads: Vec<_> = spreads.collect();
        let uniformity = Uniformity::new(kernel.entry(), &kernel.memories, &spreads);
        let mut profile = Profile::default();
        profile.add(kernel, &uniformity, &kernel.entry().body, 1, false);
        let vectors = choose_vectors(kernel, machine, &uniformity, &profile);
        let shape = Self {
            width: machine.width,
            vectors,
            columns: machine.width,
            across: vectors,
            group_vectors: vectors,
            group: None,
            quads: kernel.needs_quads(),
            permutes: machine.permutes,
            is_planar: is_two_dimensional(kernel),
            has_exponent_ops: machine.has_exponent_ops,
            whole_ops: machine.whole_ops,
        };
        if kernel.needs_groups() {
            return shape.for_groups(kernel.local_size());
        }
        // Neighbours diverge less than the ends of a long row, by about a quarter of such work.
        let saves = profile.divergent_cost / 4;
        let loses = profile.scattered_loads * GATHER_PENALTY + profile.cost / 16;
        if shape.is_planar && saves > loses {
            shape.tiled(larger_root(shape.width))
        } else if shape.quads {
            shape.tiled(shape.width / 2)
        } else {
            shape
        }
    }

    /// Makes the whole step as nearly square as vectors of this many columns allow.
    fn tiled(self, columns: u32) -> Self {
        let across = larger_root(self.width * self.vectors) / columns;
        Self {
            columns,
            across: across.clamp(1, self.vectors),
            ..self
        }
    }

    fn for_groups(self, size: [u32; 3]) -> Self {
        let needed = size.iter().product::<u32>().div_ceil(self.width);
        let mut vectors = self.vectors;
        while needed.next_multiple_of(vectors) > needed + needed / 4 {
            vectors /= 2;
        }
        let rows_fit =
            self.width.is_multiple_of(size[0]) && size[1].is_multiple_of(self.width / size[0]);
        Self {
            vectors,
            columns: if rows_fit { size[0] } else { self.width },
            across: vectors,
            group_vectors: needed.next_multiple_of(vectors),
            group: Some(size),
            ..self
        }
    }

    /// The rows of invocations in a vector.
    pub(crate) fn rows(&self) -> u32 {
        self.width / self.columns
    }

    pub(crate) fn group_lanes(&self) -> u32 {
        self.group_vectors * self.width
    }

    /// The width and height of the invocations that run together.
    pub fn grain(&self) -> [u32; 2] {
        match self.group {
            Some([width, height, _]) => [width, height],
            None => [
                self.columns * self.across,
                self.rows() * self.vectors / self.across,
            ],
        }
    }
}

/// The square root of a power of two, rounded up to one.
fn larger_root(area: u32) -> u32 {
    1 << area.ilog2().div_ceil(2)
}

/// Whether jobs are likely to be more than a row high.
fn is_two_dimensional(kernel: &Module) -> bool {
    match kernel.local_size() {
        [1, 1, _] => {
            let uses = kernel.entry().use_counts();
            let mut params = kernel.entry().params.iter().zip(&kernel.inputs);
            params.any(|(&param, &input)| input == Input::GlobalId(1) && uses[param] > 0)
        }
        [_, height, _] => height >= 4,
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

fn choose_vectors(
    kernel: &Module,
    machine: &Machine,
    uniformity: &Uniformity,
    profile: &Profile,
) -> u32 {
    let used = used_memories(kernel);
    let variables = kernel
        .memories
        .entries()
        .filter(|(id, m)| used[*id] && m.is_variable());
    let array_words: u64 = variables.map(|(_, memory)| u64::from(memory.len)).sum();
    let pressure = pressure::typical(kernel.entry(), uniformity);
    let fits = |vectors: u32| {
        let (crowding, size) = match vectors {
            8 => (0.6, 100),
            4 => (2.0, 1500),
            _ => (2.0, 12000),
        };
        pressure * vectors as f32 <= crowding * machine.registers as f32
            && profile.size <= size
            && profile.far_accesses * GATHER_PENALTY <= profile.cost
            && array_words * u64::from(vectors) <= ROOMY_ARRAYS
            && (vectors < 8 || profile.divergent_cost + profile.scattered_loads == 0)
    };
    let mut choices = [8, 4, 2].into_iter().filter(|&n| n <= machine.max_vectors);
    choices.find(|&vectors| fits(vectors)).unwrap_or(1)
}

impl Profile {
    fn add(
        &mut self,
        kernel: &Module,
        uniformity: &Uniformity,
        region: &shadelane_ir::Region,
        weight: u64,
        is_divergent: bool,
    ) {
        for node in &region.nodes {
            let (weight, diverges) = match node {
                Node::Inst(value) => {
                    let inst = &kernel.entry().insts[*value];
                    if !uniformity.is_uniform(*value) {
                        let cost = u64::from(op_cost(inst.op));
                        let is_load =
                            inst.op == Op::Load && !kernel.memories[inst.memory()].is_variable();
                        self.size += if is_load { 12 } else { cost };
                        self.cost += cost * weight;
                        self.divergent_cost += u64::from(is_divergent) * cost * weight;
                        self.far_accesses += u64::from(is_far_apart(kernel, inst)) * weight;
                        self.scattered_loads += u64::from(is_load) * weight;
                    }
                    continue;
                }
                Node::Call(_) => continue,
                Node::If(node) => (weight, !uniformity.is_uniform(node.condition)),
                Node::Block(node) => (weight, uniformity.is_divergent(node.label)),
                Node::Loop(node) => (
                    (weight * ASSUMED_TRIPS).min(1 << 24),
                    uniformity.is_divergent(node.label),
                ),
            };
            for inner in node.regions() {
                self.add(kernel, uniformity, inner, weight, is_divergent || diverges);
            }
        }
    }
}
