use std::path::PathBuf;

use anyhow::{Result, bail};
use shadelane::{Alpha, Format, Layout, Stage, Target};

use crate::console::Usage;
use crate::engine::EngineArguments;
use crate::faults::{FaultArguments, Subject};
use crate::files::output;
use crate::files::picture::{FileType, Picture};
use crate::inputs::InputArguments;
use crate::numbers;
use crate::source::SourceArguments;

/// Draw an SkSL effect, a fragment shader or a Shadertoy to a picture file
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  shadelane render effect.sksl -i photo=in.jpg,linear,mirror -u amount=0.5 -o out.png
  shadelane render filter.rtcf --src in.png -o out.png
  shadelane render shadertoy.glsl --size 3840x2160 --time 12.5 -o out.exr")]
pub struct Arguments {
    file: PathBuf,

    /// The picture to write: .png, .jpg or .exr
    #[arg(short, long, value_name = "OUT", required_unless_present = "find_nan")]
    output: Option<PathBuf>,

    /// [default: that of the first input picture, else 1280x720]
    #[arg(long, value_name = "WxH", value_parser = numbers::size)]
    size: Option<[u32; 2]>,

    /// Bits a channel in a PNG
    #[arg(long, value_name = "BITS", value_parser = ["8", "16"])]
    depth: Option<String>,

    /// Write an SkSL surface's premultiplied colours to a PNG as they are
    #[arg(long)]
    premultiplied: bool,

    /// Draw a variable, as it is just after this line, in place of the colour
    #[arg(long, value_name = "LINE:VARIABLE", value_parser = shown, conflicts_with = "find_nan")]
    show: Option<(u32, String)>,

    #[command(flatten)]
    faults: FaultArguments,

    #[command(flatten)]
    inputs: InputArguments,

    #[command(flatten)]
    source: SourceArguments,

    #[command(flatten)]
    engine: EngineArguments,
}

fn shown(text: &str) -> Result<(u32, String), &'static str> {
    let parts = text.split_once(':');
    let parts = parts.and_then(|(line, path)| Some((line.parse().ok()?, path.to_owned())));
    parts.ok_or("expected a line and a variable, such as 12:uv or 30:hit.normal")
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let file_type = (arguments.output.as_deref()).map_or(Ok(FileType::Png), FileType::of)?;
    let format = match (file_type, arguments.depth.as_deref()) {
        (FileType::Png, Some("16")) => Format::Rgba16,
        (FileType::Png | FileType::Jpeg, None | Some("8")) => Format::Rgba8,
        (FileType::Exr, None) => Format::Rgba32,
        _ => bail!(Usage("--depth is for PNG files".to_owned())),
    };
    // EXR's colours are premultiplied, and so is a picture over the black that JPEG lacks alpha for.
    let alpha = match file_type == FileType::Png && !arguments.premultiplied {
        true => Alpha::Straight,
        false => Alpha::Premultiplied,
    };
    let options = arguments.engine.start()?;
    let (shader, mut inputs) = arguments.inputs.load(&arguments.file, &arguments.source)?;
    if let Stage::Compute { .. } = shader.stage() {
        bail!("a compute shader cannot be rendered; use `shadelane run`");
    }
    let size @ [width, height] = arguments.size.unwrap_or_else(|| inputs.default_size());
    let mut picture = Picture::blank(Layout::new(format, width, height).with_alpha(alpha))?;
    let mut instance = inputs.bind_and_warn(&shader, size)?;
    let debugger = || arguments.source.read(&arguments.file)?.debugger();
    if let Some((line, path)) = &arguments.show {
        instance = debugger()?.show(&instance, *line, path)?;
    }
    let target = Target::new(&mut picture.words, picture.layout)?;
    if arguments.faults.find_nan {
        let report = debugger()?.render_finding_faults(&instance, &target, &options)?;
        arguments.faults.print(&report, Subject::Pixel)?;
    } else {
        instance.render(&target, &options)?;
    }
    match &arguments.output {
        Some(path) => output::write(path, |out| picture.write(file_type, out)),
        None => Ok(()),
    }
}
