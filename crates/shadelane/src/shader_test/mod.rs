//! Runs tests in the `.shader_test` format of piglit, Mesa's test suite.
//!
//! ```
//! let test = "
//! [require]
//! GLSL >= 1.10
//! SIZE 8 8
//!
//! [fragment shader]
//! uniform vec4 color;
//! void main() { gl_FragColor = color.bgra; }
//!
//! [test]
//! uniform vec4 color 1 0 0 1
//! draw rect -1 -1 2 2
//! probe all rgba 0 0 1 1
//! ";
//! shadelane::shader_test::run("swap.shader_test", test, &Default::default())?;
//! # Ok::<(), shadelane::shader_test::Failure>(())
//! ```

mod command;
mod draw;
mod fixed_function;
mod program;
mod script;
mod state;
mod surface;
mod uniform;

use std::fmt;

use shadelane_runtime::Allowance;

use crate::RunOptions;

/// Why a test failed, or could not be read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure {
    /// The line of the test's file, from 1; 0 if the fault has no one line.
    pub line: u32,
    /// What was expected and what came, or why the file cannot run.
    pub message: String,
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            0 => f.write_str(&self.message),
            line => write!(f, "line {line}: {}", self.message),
        }
    }
}

impl std::error::Error for Failure {}

/// What a step gives; the caller knows its line.
type Step<T = ()> = Result<T, Box<dyn std::error::Error>>;

fn at_line<T>(line: u32, step: Step<T>) -> Result<T, Failure> {
    step.map_err(|error| Failure {
        line,
        message: error.to_string(),
    })
}

/// Runs a test up to its first failure. `name` is what compiler messages call the file.
///
/// The time limit is for the whole test.
pub fn run(name: &str, text: &str, options: &RunOptions) -> Result<(), Failure> {
    let allowance = Allowance::starting_now(options);
    let script = script::Script::parse(text)?;
    let linked = at_line(0, program::link(name, &script))?;
    let mut commands = script.commands.iter();
    let expects_error = commands.any(|(_, command)| *command == command::Command::Link(false));
    if let (Err(errors), false) = (&linked, expects_error) {
        return at_line(0, Err(format!("linking failed\n{errors}").into()));
    }
    let mut state = at_line(0, state::State::new(&script, linked.ok(), allowance))?;
    let mut commands = script.commands.iter();
    commands.try_for_each(|(line, command)| at_line(*line, state.run(command)))
}
