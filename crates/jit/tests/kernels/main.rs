//! Kernels written as IR text, on each instruction set that this CPU has.

mod harness;
mod memory;
mod ops;
