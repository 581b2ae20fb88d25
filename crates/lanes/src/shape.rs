//! How the invocations of a step are laid out in lanes, vectors and gangs.
//!
//! ```text
//! a row, 2 gangs of 1 x 4 lanes      a column, 2 gangs of 1 x 4 lanes in 2 x 2 tiles
//! | 0 1 2 3 | 0 1 2 3 |              | 0 1 |  gang 0
//!   gang 0    gang 1                 | 2 3 |
//!                                    | 0 1 |  gang 1
//!                                    | 2 3 |
//! ```
//!
//! In a row, what follows from y alone is uniform. Steps then go down, so what follows from x alone
//! is loop-invariant. A column has it the other way round, and its lanes diverge less.

use shadelane_ir::{Function, Jobs, Module, Op, subgroup};

use crate::MAX_INSTRUCTIONS;
use crate::machine::{Machine, Weights};
use crate::profile::{Profile, is_two_dimensional};

/// The most rows in a step. Tiles have half as many, since a square step lies in fewer cells.
const MAX_HEIGHT: u32 = 32;
/// Fewer gangs do not pay for the loops over them.
const MIN_GANGS: u32 = 4;
/// A kernel for strips starts with one gang up to this many times the usual size.
const STRIP_ALLOWANCE: u32 = 8;

/// The invocations that one iteration of a lowered kernel runs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shape {
    /// The lanes in a vector.
    pub width: u32,
    /// The vectors of a gang, which step together in registers.
    pub vectors: u32,
    /// The gangs of a step, which take turns.
    pub gangs: u32,
    /// A vector's lanes are rows of this many invocations.
    pub(crate) columns: u32,
    /// The vectors of a step are rows of this many.
    pub(crate) across: u32,
    /// The vectors of a work group, if it must run as a whole. Otherwise those of a step.
    pub(crate) group_vectors: u32,
    /// The size of a work group, if it must run as a whole.
    pub(crate) group: Option<[u32; 3]>,
    pub(crate) quads: bool,
    /// Whether jobs are likely to be more than a row high.
    pub(crate) is_planar: bool,
    pub(crate) machine: Machine,
}

/// Where the vectors of a step lie.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Layout {
    /// Side by side, each as flat as it may be.
    Row,
    /// One above another, each as flat as it may be.
    Column,
    /// In a block, each as square as it may be.
    Tiles,
}

impl Shape {
    /// `vectors` and `gangs` are powers of two. A work group that runs as a whole has one gang.
    pub(crate) fn new(
        kernel: &Module,
        machine: &Machine,
        layout: Layout,
        [gangs, vectors]: [u32; 2],
    ) -> Self {
        let (width, quads) = (machine.width, kernel.needs_quads());
        let columns = match layout {
            _ if kernel.jobs == Jobs::Strips => 2,
            Layout::Tiles => larger_root(width),
            _ if quads => width / 2,
            _ => width,
        };
        let across = match layout {
            _ if kernel.jobs == Jobs::Strips => 1,
            Layout::Row => gangs * vectors,
            // The vectors of a gang branch together, so a lone one is square.
            Layout::Tiles if gangs == 1 => larger_root(vectors * width) / columns,
            Layout::Tiles => (gangs * vectors * width / columns).div_ceil(MAX_HEIGHT / 2),
            Layout::Column => (gangs * vectors * width / columns).div_ceil(MAX_HEIGHT),
        };
        let shape = Self {
            width,
            vectors,
            gangs,
            columns,
            across,
            group_vectors: gangs * vectors,
            group: None,
            quads,
            is_planar: is_two_dimensional(kernel),
            machine: *machine,
        };
        match kernel.needs_groups() {
            true => {
                let has_subgroups = kernel.has_inst(|inst| inst.op.is_subgroup_op());
                shape.for_groups(
                    kernel.local_size(),
                    if has_subgroups { subgroup::SIZE } else { 1 },
                )
            }
            false => shape,
        }
    }

    /// The shapes that are worth timing, the likeliest first.
    pub(crate) fn candidates(kernel: &Module, profile: &Profile, machine: &Machine) -> Vec<Self> {
        let shape = |layout, counts| Self::new(kernel, machine, layout, counts);
        let is_planar = is_two_dimensional(kernel);
        let Some(weights) = machine.native else {
            let is_tiled = is_planar && profile.favours_tiles();
            return vec![shape(
                if is_tiled { Layout::Tiles } else { Layout::Row },
                [1, 1],
            )];
        };
        // A tile of more than two rows takes masked stores.
        let is_tiled = profile.favours_tiles() && machine.width / larger_root(machine.width) <= 2;
        let layouts = match () {
            () if !is_planar => &[Layout::Row][..],
            () if is_tiled => &[Layout::Tiles, Layout::Row, Layout::Column],
            () if kernel.jobs != Jobs::Patches && profile.favours_rows(weights) => {
                &[Layout::Row, Layout::Column, Layout::Tiles]
            }
            () => &[Layout::Column, Layout::Row, Layout::Tiles],
        };
        let unrolled = [1, profile.best_vectors(weights)];
        if kernel.needs_groups() {
            return vec![shape(Layout::Row, unrolled)];
        }
        let mut shapes = Vec::new();
        for counts in ranked_counts(kernel, profile, weights, unrolled) {
            for shape in layouts.iter().map(|&layout| shape(layout, counts)) {
                shapes.extend((!shapes.contains(&shape)).then_some(shape));
            }
        }
        shapes
    }

    /// Whether the two share their layout or their counts, and so are likely to be alike in speed.
    pub fn resembles(&self, other: &Self) -> bool {
        (self.gangs, self.vectors) == (other.gangs, other.vectors)
            || (self.columns, self.is_column()) == (other.columns, other.is_column())
    }

    /// A gang has `least_lanes` or more.
    fn for_groups(self, size: [u32; 3], least_lanes: u32) -> Self {
        let needed = size.iter().product::<u32>().div_ceil(self.width);
        let mut vectors = self.vectors;
        while needed.next_multiple_of(vectors) > needed + needed / 4 {
            vectors /= 2;
        }
        vectors = vectors.max(least_lanes / self.width);
        let rows_fit =
            self.width.is_multiple_of(size[0]) && size[1].is_multiple_of(self.width / size[0]);
        Self {
            vectors,
            gangs: 1,
            columns: if rows_fit { size[0] } else { self.width },
            across: vectors,
            group_vectors: needed.next_multiple_of(vectors),
            group: Some(size),
            ..self
        }
    }

    /// The most instructions that a kernel may come to in this shape, counting each vector's copy.
    /// The loops over gangs multiply them again, and so do those between barriers.
    pub fn most_instructions(&self) -> usize {
        match (self.gangs, self.group) {
            (1, None) => MAX_INSTRUCTIONS,
            (1, Some(_)) => MAX_INSTRUCTIONS / 2,
            _ => MAX_INSTRUCTIONS / 5,
        }
    }

    /// Whether a function in lane form is past [`Self::most_instructions`].
    pub(crate) fn is_overrun_by(&self, function: &Function) -> bool {
        function.insts.len() * self.vectors as usize > self.most_instructions()
    }

    pub(crate) fn is_native(&self) -> bool {
        self.machine.native.is_some()
    }

    pub(crate) fn has_whole(&self, op: Op) -> bool {
        self.machine.whole_ops.contains(&op)
    }

    /// Whether its vectors are one above another.
    pub(crate) fn is_column(&self) -> bool {
        self.group.is_none() && self.across < self.group_vectors
    }

    /// The rows of invocations in a vector.
    pub(crate) fn rows(&self) -> u32 {
        self.width / self.columns
    }

    /// The vector and the lane that are in the middle of a step.
    pub(crate) fn middle(&self) -> [u32; 2] {
        let [x, y] = self.grain().map(|side| side / 2);
        [
            y / self.rows() * self.across + x / self.columns,
            y % self.rows() * self.columns + x % self.columns,
        ]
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
                self.rows() * self.group_vectors / self.across,
            ],
        }
    }
}

/// The counts of gangs and vectors that are worth timing, the likeliest first.
fn ranked_counts(
    kernel: &Module,
    profile: &Profile,
    weights: &Weights,
    unrolled: [u32; 2],
) -> Vec<[u32; 2]> {
    let most = profile.most_vectors();
    let mut counts = weights
        .counts
        .map(|[gangs, vectors]| [gangs.min(most / vectors), vectors])
        .to_vec();
    if profile.size() >= weights.large_size.into() && profile.diverges() {
        counts.swap(0, 1);
    }
    counts.retain(|&[gangs, _]| gangs >= MIN_GANGS);
    // A strip is often too short to fill many gangs.
    let is_short = kernel.jobs == Jobs::Strips && !profile.mostly_diverges();
    let allowance = if is_short { STRIP_ALLOWANCE } else { 1 };
    let is_first = profile.size() < u64::from(weights.unrolled_size * allowance);
    counts.insert(if is_first { 0 } else { counts.len().min(2) }, unrolled);
    counts
}

/// The square root of a power of two, rounded up to one.
fn larger_root(area: u32) -> u32 {
    1 << area.ilog2().div_ceil(2)
}
