use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use clap::ValueEnum;
use shadelane::bifrost;
use shadelane::gpu::report::Report;

use crate::console::{self, Reported};
use crate::files::bytecode;

#[derive(Clone, Copy, ValueEnum)]
enum Target {
    /// AMD R700: a raw binary, or a Mesa log
    R700,
    /// Arm Mali Bifrost: a raw binary
    Bifrost,
}

/// List a GPU's machine code, and check it against the chip's rules
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  shadelane disasm shader.bin --target r700
  shadelane disasm shader.bin --target bifrost
  shadelane disasm bug-report.log --target r700 --stats")]
pub struct Arguments {
    file: PathBuf,

    #[arg(long)]
    target: Target,

    /// Only this program of a log or binary, counting from 1
    #[arg(long, value_name = "N")]
    program: Option<usize>,

    /// Print counts in place of the code
    #[arg(long)]
    stats: bool,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    match arguments.target {
        Target::R700 => list_r700(arguments),
        Target::Bifrost => list_bifrost(arguments),
    }
}

fn list_bifrost(arguments: &Arguments) -> Result<()> {
    let name = || arguments.file.display().to_string();
    let binary = bifrost::Binary::decode(&bytecode::read(&arguments.file)?).with_context(name)?;
    let mut shown = binary.clone();
    if let Some(number) = arguments.program {
        let (program, count) = (
            binary.programs.get(number.wrapping_sub(1)),
            binary.programs.len(),
        );
        let program = program.with_context(|| format!("{} has programs 1 to {count}", name()))?;
        shown.programs = vec![program.clone()];
    }
    let report = |program: &bifrost::binary::Program| {
        let mut figures = bifrost::Stats::of(program, &[]).report();
        // A binary alone does not tell these.
        figures
            .stats
            .retain(|name, _| !["spills", "fills", "preloads"].contains(name));
        let part = if program.offset == 0 {
            "main"
        } else {
            "varying"
        };
        let programs = [(part, figures)].into();
        Report {
            file: name(),
            target: "bifrost",
            programs,
            ..Report::default()
        }
        .to_string()
    };
    let text = match arguments.stats {
        true => shown.programs.iter().map(report).collect(),
        false => shown.to_string(),
    };
    console::print(text.trim_end())?;
    bifrost::validate(&binary).with_context(name)
}

fn list_r700(arguments: &Arguments) -> Result<()> {
    let shaders = bytecode::read_r700(&arguments.file, arguments.program)?;
    let mut is_valid = true;
    for (shader, number) in shaders.iter().zip(1..) {
        match arguments.stats {
            true => console::print(shader.stats())?,
            false => console::print(shader.to_string().trim_end())?,
        }
        let which = match shaders.len() {
            1 => String::new(),
            _ => format!(", program {number}"),
        };
        for fault in shader.faults() {
            console::say(format_args!(
                "error: {}{which}: {fault}",
                arguments.file.display()
            ));
            is_valid = false;
        }
    }
    if !is_valid {
        bail!(Reported);
    }
    Ok(())
}
