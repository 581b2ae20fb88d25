mod for_gpu;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use clap::ValueEnum;
use serde_json::{Map, json};
use shadelane::files::read_text;
use shadelane::{Format, Isa, Layout, Listing, gpu};

use crate::console::{self, Usage};
use crate::inputs::InputArguments;
use crate::output;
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

impl Target {
    fn isa(self) -> Option<Isa> {
        match self {
            Target::X86 => Some(Isa::Avx512),
            Target::X86Avx2 => Some(Isa::Avx2),
            Target::Aarch64 => Some(Isa::Neon),
            _ => None,
        }
    }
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
    /// A shader, or IR text in a .ir file. A GPU target takes any number of shaders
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
    let is_ir = |file: &PathBuf| shadelane::files::has_extension(file, "ir");
    let reads_ir = matches!(arguments.target, Target::Ir) || arguments.target.isa().is_some();
    if !reads_ir && arguments.files.iter().any(is_ir) {
        bail!(Usage(
            "IR text compiles only to ir, x86-64, x86-64-avx2 and aarch64".into()
        ));
    }
    let file = match (arguments.target, &arguments.files[..], &arguments.baseline) {
        (Target::R700, ..) => return for_gpu::run(arguments, gpu::Target::R700),
        (Target::Bifrost, ..) => return for_gpu::run(arguments, gpu::Target::Bifrost),
        (_, [file], None) => file,
        _ => bail!(Usage(
            "several files and --baseline are for GPU targets".into()
        )),
    };
    let listing = match is_ir(file) {
        true => {
            let isa = arguments.target.isa();
            Listing::from_ir(&read_text(file)?, isa, arguments.dump_passes)
                .with_context(|| file.display().to_string())?
        }
        false => of_shader(file, arguments)?,
    };
    console::print_passes(&listing.passes)?;
    if let Some(path) = &arguments.output {
        output::write(path, listing.text.as_bytes())?;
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

fn of_shader(file: &Path, arguments: &Arguments) -> Result<Listing> {
    let (shader, mut inputs) = arguments.inputs.load(file, &arguments.source)?;
    let with_passes = arguments.dump_passes;
    if let Target::Skrp = arguments.target {
        let marked = arguments.source.read(file)?.debugger()?;
        return Ok(Listing::skrp(&marked, arguments.trace, with_passes)?);
    }
    let Some(isa) = arguments.target.isa() else {
        return Ok(Listing::ir(&shader, with_passes)?);
    };
    // The code that `render` to an 8-bit PNG, or `run`, would use.
    let layout = Layout::new(Format::Rgba8, 1, 1);
    let instance = inputs.bind_with_stand_ins(&shader)?;
    Ok(Listing::assembly(&instance, &layout, isa, with_passes)?)
}
