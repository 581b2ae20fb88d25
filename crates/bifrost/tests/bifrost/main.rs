//! The Bifrost back end, from source text and from bytes.

mod compiled_corpus;
mod faults;
mod mesa_binaries;
mod programs;
mod support;
