//! One test binary, so that it links once.

mod bytecode;
mod compiler;
mod gpu_corpus;
mod optimizer;
mod random;
mod rules;
mod support;
