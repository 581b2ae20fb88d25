//! Compiles shaders, runs them on the reference interpreter, and compares values.

mod builtins;
mod conventions;
mod language;
mod limits;
mod linking;
mod memory;
mod peer_faults;
mod preprocessor;
mod support;
mod textures;
mod tracing;
mod typing;
