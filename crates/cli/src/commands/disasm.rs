use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::ValueEnum;

use crate::console::{self, Reported};
use crate::files::bytecode;

#[derive(Clone, Copy, ValueEnum)]
enum Target {
    /// AMD R700: a raw binary, or a Mesa log
    R700,
}

/// List a GPU's machine code, and check it against the chip's rules
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  shadelane disasm shader.bin --target r700
  shadelane disasm bug-report.log --target r700 --stats")]
pub struct Arguments {
    file: PathBuf,

    #[arg(long)]
    target: Target,

    /// Only this program of a log, counting from 1
    #[arg(long, value_name = "N")]
    program: Option<usize>,

    /// Print counts in place of the code
    #[arg(long)]
    stats: bool,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    match arguments.target {
        Target::R700 => list_r700(arguments),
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
