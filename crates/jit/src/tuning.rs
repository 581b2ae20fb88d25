//! The fitted constants, in one table a target. None changes a result.
//!
//! `bench/fit.py` fits a table to a folder of shaders, and rewrites it here.

use shadelane_lanes::Weights;

pub(crate) struct Tuning {
    pub lanes: Weights,
    /// A strip is full once an instruction would wait this many cycles for its operands.
    pub strip_wait: u32,
    /// Or once it has this many instructions for each vector.
    pub strip_len: u32,
    /// A construct of up to this many instructions for each vector may stand within a strip.
    pub small_construct: u32,
}

pub(crate) static AVX2: Tuning = Tuning {
    lanes: Weights {
        registers: 15,
        unrolled_size: 40,
        counts: [[16, 2], [32, 1], [4, 4]],
        large_size: 670,
        row_share: 15,
        unroll_cost: 500,
        unroll_indexing_cost: 10_000,
        skip_cost: 24,
        waiting: 210,
        spilling: 28,
        diverging: 4,
        gathering: 30,
    },
    strip_wait: 28,
    strip_len: 60,
    small_construct: 28,
};

pub(crate) static AVX512: Tuning = Tuning {
    lanes: Weights {
        registers: 31,
        unrolled_size: 40,
        counts: [[8, 2], [16, 1], [4, 4]],
        large_size: 100_000,
        row_share: 80,
        unroll_cost: 500,
        unroll_indexing_cost: 10_000,
        skip_cost: 24,
        waiting: 210,
        spilling: 28,
        diverging: 4,
        gathering: 30,
    },
    strip_wait: 36,
    strip_len: 110,
    small_construct: 28,
};

/// Not fitted on an Arm CPU. It has AVX-512's figures, since it has as many registers, and twice
/// the gangs for its narrow vectors.
pub(crate) static NEON: Tuning = Tuning {
    lanes: Weights {
        registers: 30,
        unrolled_size: 40,
        counts: [[16, 2], [32, 1], [8, 4]],
        large_size: 100_000,
        row_share: 80,
        unroll_cost: 500,
        unroll_indexing_cost: 10_000,
        skip_cost: 24,
        waiting: 210,
        spilling: 28,
        diverging: 4,
        gathering: 30,
    },
    strip_wait: 36,
    strip_len: 110,
    small_construct: 28,
};
