//! Kernels written as IR text, on each instruction set that this CPU has.

mod harness;
mod listings;
mod memory;
mod ops;
