//! `shadelane._native`, which the Python package in `python/` wraps.
//!
//! Python turns its users' values into lists of numbers and well-laid-out arrays. This half borrows
//! those arrays, and runs the library on them without the GIL.

mod array;
mod debugging;
mod errors;
mod footage;
mod inputs;
mod interrupt;
mod padding;
mod pictures;
mod program;
mod project;
mod running;
mod snapshot;
mod source;

use std::ffi::OsString;

use pyo3::prelude::*;

/// Runs the `shadelane` command, and gives its exit status.
#[pyfunction]
fn run_command(py: Python, words: Vec<OsString>) -> u8 {
    py.detach(|| shadelane_cli::run(words))
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use crate::{
        array::is_borrowable,
        debugging::Debugger,
        footage::{Footage, plan},
        inputs::Inputs,
        padding::Padding,
        pictures::{read_picture, write_picture},
        program::{Field, Program, Resource},
        project::{Player, Project},
        run_command,
        running::{after_fork, backends},
        snapshot::{compare, expect},
        source::SourceText,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
