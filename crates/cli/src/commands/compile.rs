use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use clap::ValueEnum;
use serde_json::{Map, json};
use shadelane::{Format, Isa, Layout, Listing, Shader};

use crate::console;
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
}

/// Print the code that a shader compiles to
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  shadelane compile effect.sksl --target ir --dump-passes
  shadelane compile effect.sksl --target x86-64 -o effect.asm")]
pub struct Arguments {
    file: PathBuf,

    #[arg(long)]
    target: Target,

    /// Write the code to this file, and not to standard output
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,

    /// Print counts in place of the code
    #[arg(long)]
    stats: bool,

    /// Print the counts as JSON
    #[arg(long)]
    json: bool,

    /// For skrp: add the trace mask for this pixel, and the trace stages
    #[arg(long, value_name = "X,Y", value_parser = crate::numbers::pixel)]
    trace: Option<[u32; 2]>,

    /// First print the program after each pass
    #[arg(long)]
    dump_passes: bool,

    #[command(flatten)]
    inputs: InputArguments,

    #[command(flatten)]
    source: SourceArguments,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    if arguments.trace.is_some() && !matches!(arguments.target, Target::Skrp) {
        return Err(console::Usage("--trace is for --target skrp".to_owned()).into());
    }
    let (shader, mut inputs) = arguments.inputs.load(&arguments.file, &arguments.source)?;
    let listing = match arguments.target {
        Target::Ir => Listing::ir(&shader, arguments.dump_passes)?,
        Target::Skrp => {
            let marked = arguments.source.read(&arguments.file)?.debugger()?;
            Listing::skrp(&marked, arguments.trace, arguments.dump_passes)?
        }
        Target::X86 => assembly(&shader, &mut inputs, Isa::Avx512, arguments.dump_passes)?,
        Target::X86Avx2 => assembly(&shader, &mut inputs, Isa::Avx2, arguments.dump_passes)?,
        Target::Aarch64 => assembly(&shader, &mut inputs, Isa::Neon, arguments.dump_passes)?,
    };
    for (pass, program) in &listing.passes {
        console::print(format_args!("; after {pass}\n{program}"))?;
    }
    if let Some(path) = &arguments.output {
        output::write(path, |out| Ok(out.write_all(listing.text.as_bytes())?))?;
    }
    let mut stats = listing.stats.iter();
    if arguments.json {
        let stats: Map<_, _> = stats.map(|&(name, n)| (name.into(), n.into())).collect();
        let target = arguments.target.to_possible_value().expect("it has a name");
        let file = arguments.file.to_string_lossy();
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
fn assembly(shader: &Shader, inputs: &mut Inputs, isa: Isa, with_passes: bool) -> Result<Listing> {
    let layout = Layout::new(Format::Rgba8, 1, 1);
    let instance = inputs.bind_with_stand_ins(shader)?;
    Ok(Listing::assembly(&instance, &layout, isa, with_passes)?)
}
