use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use clap::ValueEnum;
use shadelane::bifrost;
use shadelane::gpu::report::Report;

use crate::bytecode;
use crate::console::{self, Reported};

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
    let mut programs = &binary.programs[..];
    if let Some(number) = arguments.program {
        let count = programs.len();
        if !(1..=count).contains(&number) {
            bail!("{} has no program {number}: it holds {count}", name());
        }
        programs = &programs[number - 1..number];
    }
    let texts = programs.iter().map(|program| match arguments.stats {
        true => bifrost_report(name(), program).to_string(),
        false => format!("{program}\n"),
    });
    console::print(texts.collect::<String>().trim_end())?;
    bifrost::validate(&binary).with_context(name)
}

fn bifrost_report(file: String, program: &bifrost::Program) -> Report {
    const KNOWN_ONLY_TO_THE_COMPILER: [&str; 3] = ["spills", "fills", "preloads"];
    let mut figures = bifrost::Stats::of(program, &[]).report();
    let is_known = |name| !KNOWN_ONLY_TO_THE_COMPILER.contains(&name);
    figures.stats.retain(|&name, _| is_known(name));
    let part = match program.offset {
        0 => "main",
        _ => "varying",
    };
    Report {
        file,
        target: "bifrost",
        programs: [(part, figures)].into(),
        ..Report::default()
    }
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
