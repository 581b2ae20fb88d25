use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::ValueEnum;
use serde_json::json;
use shadelane::r700::{self, Optimized, Shader};

use crate::console;
use crate::{bytecode, output};

const VERIFIED_THREADS: u32 = 3000;

#[derive(Clone, Copy, ValueEnum)]
enum Target {
    /// AMD R700: a raw binary, or a Mesa log
    R700,
}

/// Optimise a GPU's machine code, keeping its results and its interface
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  shadelane opt shader.bin --target r700 -o better.bin --verify --stats
  shadelane opt bug-report.log --target r700 --dump-passes")]
pub struct Arguments {
    file: PathBuf,

    #[arg(long)]
    target: Target,

    /// Write the binary to this file, and no listing to standard output
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,

    /// Run the input and the output on random values, and fail if they differ
    #[arg(long)]
    verify: bool,

    /// Print the counts before and after in place of the code
    #[arg(long)]
    stats: bool,

    /// Print the counts as JSON
    #[arg(long)]
    json: bool,

    /// First print the program after each pass
    #[arg(long)]
    dump_passes: bool,

    /// Which program of a log, counting from 1
    #[arg(long, value_name = "N", default_value_t = 1)]
    program: usize,

    /// How many registers hold inputs, from R0. Saying so can free the others [default: all]
    #[arg(long, value_name = "N")]
    inputs: Option<u32>,

    /// How long to search for a schedule
    #[arg(long, value_name = "N", default_value_t = r700::Options::default().effort)]
    effort: u32,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let (Target::R700, name) = (arguments.target, arguments.file.display());
    let input = bytecode::read_r700(&arguments.file, Some(arguments.program))?.remove(0);
    let options = r700::Options {
        effort: arguments.effort,
        dump_passes: arguments.dump_passes,
        inputs: arguments.inputs,
    };
    let optimized = r700::optimize(&input.program, &options).with_context(|| name.to_string())?;
    console::print_passes(&optimized.dumps)?;
    if let Some(reason) = &optimized.unchanged {
        console::warn(format_args!("{name} is left as it is: {reason}"));
    }
    let (old, new) = (&input.program, &optimized.program);
    let is_changed = optimized.unchanged.is_none();
    let verified = (arguments.verify && is_changed)
        .then(|| r700::verify(old, new, optimized.inputs, VERIFIED_THREADS));
    let verified = verified
        .transpose()
        .with_context(|| format!("{name} fails --verify"))?;
    if let Some(agreement) = verified {
        console::say(format_args!("verified: {agreement}"));
    }
    if let Some(path) = &arguments.output {
        output::write(path, &new.to_bytes())?;
    }
    print(arguments, &input, optimized, verified)
}

fn print(
    arguments: &Arguments,
    input: &Shader,
    optimized: Optimized,
    verified: Option<r700::Agreement>,
) -> Result<()> {
    let output = match optimized.unchanged {
        Some(_) => input.clone(),
        None => Shader::from(optimized.program),
    };
    let (before, after) = (input.stats(), output.stats());
    if arguments.json {
        console::print(json!({
            "file": arguments.file.to_string_lossy(),
            "target": "r700",
            "before": before.report().stats,
            "after": after.report().stats,
            "unchanged": optimized.unchanged.map(|reason| reason.to_string()),
            "verified_threads": verified.map(|agreement| agreement.threads),
        }))
    } else if arguments.stats {
        let difference = after.difference(&before);
        console::print(format_args!(
            "src stats: {before}\nopt stats: {after}\ndiff: {difference}"
        ))
    } else if arguments.output.is_none() {
        console::print(output.to_string().trim_end())
    } else {
        Ok(())
    }
}
