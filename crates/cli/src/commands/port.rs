use std::path::PathBuf;

use anyhow::Result;

use crate::console;
use crate::output;
use crate::source::SourceArguments;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Language {
    #[value(alias = "agsl")]
    Sksl,
}

/// Rewrite a GLSL fragment shader, Shadertoy or transition for Skia and Android
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  shadelane port shadertoy.glsl --to sksl -o effect.sksl
  shadelane port wipe.glsl --to agsl -D SOFT_EDGE")]
pub struct Arguments {
    file: PathBuf,

    /// The language to write; agsl is the same as sksl
    #[arg(long, value_name = "LANGUAGE", default_value = "sksl")]
    to: Language,

    /// The file to write [default: standard output]
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,

    /// Replace sin, pow and their like, which are rough on Skia's CPU back end; slow on a GPU
    #[arg(long)]
    accurate_maths: bool,

    /// Ignore the limit on unrolled size of Skia before 2024, and so of Android 13 to 15
    #[arg(long)]
    any_size: bool,

    #[command(flatten)]
    source: SourceArguments,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let file = arguments.source.read(&arguments.file)?;
    let port = shadelane::PortOptions {
        accurate_maths: arguments.accurate_maths,
        any_size: arguments.any_size,
    };
    let ported = file.with_options(false, |units, options| match arguments.to {
        Language::Sksl => shadelane::port_to_sksl_with(units[0], options, port),
    })?;
    console::show(&ported.warnings);
    match &arguments.output {
        Some(path) => output::write(path, ported.text.as_bytes()),
        None => console::print_exactly(ported.text.trim_end()),
    }
}
