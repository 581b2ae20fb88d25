//! One test binary, so that it links once.

mod gpu_corpus;
mod random;
mod support;
