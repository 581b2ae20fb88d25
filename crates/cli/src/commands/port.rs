use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;

use crate::console;
use crate::files::output;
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

    #[command(flatten)]
    source: SourceArguments,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let file = arguments.source.read(&arguments.file)?;
    let ported = file.with_options(false, |units, options| match arguments.to {
        Language::Sksl => shadelane::port_to_sksl(units[0], options),
    })?;
    console::show(&ported.warnings);
    match &arguments.output {
        Some(path) => output::write(path, |out| Ok(out.write_all(ported.text.as_bytes())?)),
        None => console::print_exactly(ported.text.trim_end()),
    }
}
