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
        gangs: 16,
        unrolled_size: 40,
        paired_size: 400,
        unroll_cost: 1000,
        skip_cost: 24,
        waiting: 210,
        spilling: 28,
        diverging: 4,
        gathering: 30,
    },
    strip_wait: 28,
    strip_len: 80,
    small_construct: 40,
};

pub(crate) static AVX512: Tuning = Tuning {
    lanes: Weights {
        registers: 31,
        gangs: 16,
        unrolled_size: 40,
        paired_size: 400,
        unroll_cost: 1000,
        skip_cost: 24,
        waiting: 210,
        spilling: 28,
        diverging: 4,
        gathering: 30,
    },
    strip_wait: 28,
    strip_len: 80,
    small_construct: 40,
};

/// Not fitted on an Arm CPU. It has AVX-512's figures, since it has as many registers.
pub(crate) static NEON: Tuning = Tuning {
    lanes: Weights {
        registers: 30,
        gangs: 16,
        unrolled_size: 40,
        paired_size: 400,
        unroll_cost: 1000,
        skip_cost: 24,
        waiting: 210,
        spilling: 28,
        diverging: 4,
        gathering: 30,
    },
    strip_wait: 28,
    strip_len: 80,
    small_construct: 40,
};
