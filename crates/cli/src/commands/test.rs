use std::path::PathBuf;

use anyhow::{Result, ensure};
use shadelane::files::read_text;
use shadelane::shader_test;

use crate::console::{self, Reported};
use crate::engine::EngineArguments;

/// Run shader tests in piglit's .shader_test format
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  shadelane test tests/*.shader_test")]
pub struct Arguments {
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,

    #[command(flatten)]
    engine: EngineArguments,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let options = arguments.engine.start()?;
    let mut failed = 0;
    for path in &arguments.files {
        let name = path.to_string_lossy();
        let message = match read_text(path).map(|text| shader_test::run(&name, &text, &options)) {
            Ok(Ok(())) => continue,
            Ok(Err(failure)) if failure.line == 0 => format!("{name}: {}", failure.message),
            Ok(Err(failure)) => format!("{name}:{}: {}", failure.line, failure.message),
            Err(error) => format!("{error:#}"),
        };
        console::say(format_args!("FAIL {message}"));
        failed += 1;
    }
    let passed = arguments.files.len() - failed;
    console::print(format_args!("{passed} passed, {failed} failed"))?;
    ensure!(failed == 0, Reported);
    Ok(())
}
