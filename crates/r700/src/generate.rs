//! The back end that the optimiser and the compiler share: from units to the best program.

use std::fmt::Display;

use shadelane_gpu::{MAX_LIVE_VALUES, too_many_live_values};

use crate::isa::{GENERAL_REGISTERS, MAX_WORDS, Program};
use crate::machine::{Liveness, coalesce, tie};
use crate::schedule::{Form, schedule};
use crate::select::select;
use crate::unit::{Dumps, Unit};
use crate::{Error, Place, Shader};

/// How `optimize` and `compile` work.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// How long to search for a schedule, in thousands of instructions placed. At 0 it tries
    /// three schedules of each form of the program.
    pub effort: u32,
    /// Whether to keep the program after each pass.
    pub dump_passes: bool,
    /// For `optimize`: how many registers hold a value at the start, from R0. The bytes do not
    /// say, so by default any may.
    pub inputs: Option<u32>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            effort: 400,
            dump_passes: false,
            inputs: None,
        }
    }
}

fn record(dumps: &mut Option<Dumps>, name: &'static str, program: &dyn Display) {
    if let Some(dumps) = dumps {
        dumps.push((name, program.to_string()));
    }
}

/// Schedules each of `units`, which all compute the same, and gives the best program with the
/// dumps and the unit that led to it. It has at most `register_limit` registers if any schedule does.
pub(crate) fn generate<'u>(
    units: &'u [Unit],
    register_limit: u32,
    options: &Options,
) -> Result<(Program, Dumps, &'u Unit), Error> {
    let (mut forms, mut trails) = (Vec::<Form>::new(), Vec::new());
    for (unit, repeats_products) in units.iter().flat_map(|unit| [(unit, true), (unit, false)]) {
        let mut dumps = unit.dumps.clone();
        let mut code = select(unit, repeats_products)?;
        // Each instruction takes two words at least.
        if code.insts().count() > MAX_WORDS / 2 {
            return Err(too_long());
        }
        if Liveness::within(&code, MAX_LIVE_VALUES).is_none() {
            return Err(Error::new(Place::Program, too_many_live_values()));
        }
        record(&mut dumps, "select", &code);
        coalesce(&mut code);
        record(&mut dumps, "coalesce", &code);
        let classes = tie(&mut code);
        let form = Form::new(code, classes);
        record(&mut dumps, "tie", &form.code);
        if forms
            .iter()
            .all(|other| other.code.blocks != form.code.blocks)
        {
            forms.push(form);
            trails.push((dumps, unit));
        }
    }
    let work = options.effort as usize * 1000;
    let Some((form, program)) = schedule(&forms, register_limit, work) else {
        let message = format!("it needs more than the {GENERAL_REGISTERS} registers that R700 has");
        return Err(Error::new(Place::Program, message));
    };
    if program.words as usize > MAX_WORDS {
        return Err(too_long());
    }
    let ((mut dumps, unit), shader) = (trails.swap_remove(form), Shader::from(program));
    record(&mut dumps, "schedule", &shader);
    shader.program.validate()?;
    Ok((shader.program, dumps.unwrap_or_default(), unit))
}

fn too_long() -> Error {
    let message = format!("the program would be longer than the limit of {MAX_WORDS} words");
    Error::new(Place::Program, message)
}
