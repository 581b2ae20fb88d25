//! `shadelane._native`, which the Python package in `python/` wraps.
//!
//! Python turns its users' values into lists of numbers and well-laid-out arrays. This half borrows
//! those arrays, and runs the library on them without the GIL.

mod array;
mod errors;
mod inputs;
mod interrupt;
mod output;
mod padding;
mod program;
mod project;
mod running;
mod snapshot;
mod source;

use pyo3::prelude::*;

#[pymodule]
mod _native {
    #[pymodule_export]
    use crate::{
        array::is_borrowable,
        inputs::Inputs,
        output::write_file,
        padding::Padding,
        program::{Field, Program, Resource},
        project::{Player, Project},
        running::{after_fork, backends},
        snapshot::compare,
        source::SourceText,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
