//! What lowering needs to know of a back end.

use shadelane_ir::Op;

/// A vector machine.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Machine {
    /// The lanes in a vector: a power of two, and at least 4.
    pub width: u32,
    /// Whether it has instructions for `Scale`, `Exponent` and `Mantissa`.
    pub has_exponent_ops: bool,
    /// The composite ops that it runs whole, and that are not expanded.
    pub whole_ops: &'static [Op],
    /// It has these if a vector is one of the CPU's registers. Otherwise a step is one vector, and
    /// permutes, prefetches and rare branches do not pay.
    pub native: Option<&'static Weights>,
}

/// The fitted constants behind a CPU's first choice of shape. They never change a result.
#[derive(Debug, PartialEq)]
pub struct Weights {
    /// The vector registers that there are to allocate.
    pub registers: u32,
    /// A kernel with less code than this has a copy for each vector, in place of gangs.
    pub unrolled_size: u32,
    /// The gangs, and the vectors of each, that a kernel starts with: if it has less code than
    /// `large_size` or no divergence, and otherwise. The last are only tried.
    pub counts: [[u32; 2]; 3],
    pub large_size: u32,
    /// Vectors lie side by side if this many thousandths of the work follow from y alone.
    pub row_share: u32,
    /// A counted loop is unrolled if all its iterations together cost at most this.
    pub unroll_cost: u32,
    /// The same, for a loop that indexes an array, which unrolling may turn into values.
    pub unroll_indexing_cost: u32,
    /// Divergent code that costs this much is worth a branch around it.
    pub skip_cost: u32,
    /// What one gang loses to waiting, to spills, to divergence and to scattered loads, in
    /// hundredths of the terms of `Profile::overhead`.
    pub waiting: u32,
    pub spilling: u32,
    pub diverging: u32,
    pub gathering: u32,
}
