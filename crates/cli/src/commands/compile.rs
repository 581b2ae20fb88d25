use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::ValueEnum;
use serde_json::{Map, json};
use shadelane::{Format, Isa, Layout, Listing, Shader, gpu};

use super::compile_gpu;
use crate::console::{self, Usage};
use crate::files::output;
use crate::inputs::{InputArguments, Inputs};
use crate::source::SourceArguments;

#[derive(Clone, Copy, ValueEnum)]
enum Target {
    /// The optimised intermediate representation
    Ir,
    /// Raster pipeline stages in Skia's notation, which `render` can run
    Skrp,
    /// AVX-512 assembly
    #[value(name = "x86-64")]
    X86,
    /// AVX2 assembly
    #[value(name = "x86-64-avx2")]
    X86Avx2,
    /// NEON assembly
    Aarch64,
    /// AMD R700 bytecode
    R700,
    /// Arm Mali Bifrost machine code
    Bifrost,
}

/// Print the code that a shader compiles to
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  shadelane compile effect.sksl --target ir --dump-passes
  shadelane compile effect.sksl --target x86-64 -o effect.asm
  shadelane compile light.frag --target r700 -o light.bin --json
  shadelane compile light.frag --target bifrost --stats
  shadelane compile shaders/* --target r700 --baseline old.json")]
pub struct Arguments {
    /// A GPU target takes any number
    #[arg(required = true, value_name = "FILE")]
    pub files: Vec<PathBuf>,

    #[arg(long)]
    target: Target,

    /// Write the code to this file, and not to standard output
    #[arg(short, long, value_name = "OUT")]
    pub output: Option<PathBuf>,

    /// Print counts in place of the code
    #[arg(long)]
    pub stats: bool,

    /// Print the counts as JSON, with the interface for a GPU
    #[arg(long)]
    pub json: bool,

    /// For skrp: add the trace mask for this pixel, and the trace stages
    #[arg(long, value_name = "X,Y", value_parser = crate::numbers::pixel)]
    trace: Option<[u32; 2]>,

    /// First print the program after each pass
    #[arg(long)]
    pub dump_passes: bool,

    /// For a GPU: compare with what --json printed before, and fail if a shader costs more
    #[arg(long, value_name = "OLD.json")]
    pub baseline: Option<PathBuf>,

    /// For R700: how long to search for a schedule [default: 400]
    #[arg(long, value_name = "N")]
    pub effort: Option<u32>,

    #[command(flatten)]
    pub inputs: InputArguments,

    #[command(flatten)]
    pub source: SourceArguments,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    if arguments.trace.is_some() && !matches!(arguments.target, Target::Skrp) {
        return Err(console::Usage("--trace is for --target skrp".to_owned()).into());
    }
    let load = || match (&arguments.files[..], &arguments.baseline) {
        ([file], None) => arguments.inputs.load(file, &arguments.source),
        _ => bail!(Usage(
            "several files and --baseline are for GPU targets".into()
        )),
    };
    let listing = match arguments.target {
        Target::R700 => return compile_gpu::run(arguments, gpu::Target::R700),
        Target::Bifrost => return compile_gpu::run(arguments, gpu::Target::Bifrost),
        Target::Ir => Listing::ir(&load()?.0, arguments.dump_passes)?,
        Target::Skrp => {
            load()?;
            let marked = arguments.source.read(&arguments.files[0])?.debugger()?;
            Listing::skrp(&marked, arguments.trace, arguments.dump_passes)?
        }
        Target::X86 => assembly(load()?, Isa::Avx512, arguments.dump_passes)?,
        Target::X86Avx2 => assembly(load()?, Isa::Avx2, arguments.dump_passes)?,
        Target::Aarch64 => assembly(load()?, Isa::Neon, arguments.dump_passes)?,
    };
    console::print_passes(&listing.passes)?;
    if let Some(path) = &arguments.output {
        output::write(path, |out| Ok(out.write_all(listing.text.as_bytes())?))?;
    }
    let mut stats = listing.stats.iter();
    if arguments.json {
        let stats: Map<_, _> = stats.map(|&(name, n)| (name.into(), n.into())).collect();
        let target = arguments.target.to_possible_value().expect("it has a name");
        let file = arguments.files[0].to_string_lossy();
        console::print(json!({"file": file, "target": target.get_name(), "stats": stats}))
    } else if arguments.stats {
        stats.try_for_each(|(name, count)| console::print(format_args!("{name}: {count}")))
    } else if arguments.output.is_none() {
        console::print(listing.text.trim_end())
    } else {
        Ok(())
    }
}

/// The code that `render` to an 8-bit PNG, or `run`, would use.
fn assembly(
    (shader, mut inputs): (Shader, Inputs),
    isa: Isa,
    with_passes: bool,
) -> Result<Listing> {
    let layout = Layout::new(Format::Rgba8, 1, 1);
    let instance = inputs.bind_with_stand_ins(&shader)?;
    Ok(Listing::assembly(&instance, &layout, isa, with_passes)?)
}
