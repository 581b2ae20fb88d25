use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use shadelane::{Instance, RunOptions, Stage, Target, project};

use crate::console::Usage;
use crate::drawing::{Destination, PixelArguments, Scene, SnapshotArguments, TimingArguments};
use crate::engine::EngineArguments;
use crate::faults::{FaultArguments, Subject};
use crate::files::output;
use crate::files::picture::{FileType, Picture};
use crate::inputs::InputArguments;
use crate::source::SourceArguments;
use crate::{interrupt, numbers};

/// Draw an SkSL effect, a fragment shader or a Shadertoy to a picture or an animation
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  shadelane render effect.sksl -i photo=in.jpg,linear,mirror -u amount=0.5 -o out.png
  shadelane render filter.rtcf --src in.png -o out.png
  shadelane render shadertoy.glsl --size 3840x2160 --time 12.5 -o out.exr
  shadelane render project.toml --frames 0..300 --fps 60 -o out.mp4
  shadelane render wipe.glsl -i from=a.png -i to=b.png --frames 0..30 -o out.gif
  shadelane render effect.sksl --size 256x256 --expect golden.png")]
pub struct Arguments {
    /// A shader, or a multipass Shadertoy as .json or .toml
    file: PathBuf,

    /// A .png, .jpg or .exr; with --frames, a name such as frame-%04d.png, or a .gif, .apng, .mp4,
    /// .mov, .mkv or .webm
    #[arg(short, long, value_name = "OUT", required_unless_present_any = ["find_nan", "expect"])]
    output: Option<PathBuf>,

    /// [default: that of the first input picture, else 1280x720]
    #[arg(long, value_name = "WxH", value_parser = numbers::size)]
    size: Option<[u32; 2]>,

    #[command(flatten)]
    pixels: PixelArguments,

    /// Draw a variable, as it is just after this line, in place of the colour
    #[arg(long, value_name = "LINE:VARIABLE", value_parser = shown, conflicts_with = "find_nan")]
    show: Option<(u32, String)>,

    #[command(flatten)]
    faults: FaultArguments,

    #[command(flatten)]
    timing: TimingArguments,

    #[command(flatten)]
    snapshot: SnapshotArguments,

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
    let Arguments {
        file,
        timing,
        source,
        ..
    } = arguments;
    let (output, is_animated) = (arguments.output.as_deref(), timing.is_animated());
    let destination = output.map(|path| Destination::new(path, is_animated));
    let destination = destination.transpose()?;
    let snapshot = arguments.snapshot.plan(is_animated)?;
    let (find_nan, is_project) = (arguments.faults.find_nan, project::is_project(file));
    ensure!(
        !find_nan || !is_animated && snapshot.is_none(),
        Usage("--find-nan goes with neither --frames nor --expect".to_owned())
    );
    ensure!(
        !is_project || !find_nan && arguments.show.is_none(),
        Usage("--find-nan and --show take one shader, not a project".to_owned())
    );

    let (frames, timeline) = timing.plan(arguments.inputs.time);
    if let Some(snapshot) = &snapshot {
        snapshot.protect(frames.clone(), destination.as_ref())?;
    }
    let options = RunOptions {
        cancelled: Some(interrupt::flag()?),
        ..arguments.engine.start()?
    };
    let golden_size = || snapshot.as_ref()?.size(frames.start);
    let size = arguments.size.or_else(golden_size);
    let (shader, mut inputs);
    let mut scene = if is_project {
        let mut player = arguments.inputs.play(file, source, size, timeline)?;
        if !timing.has_rate() {
            // A GIF cannot hold 60 frames a second.
            let is_gif = matches!(destination, Some(Destination::Gif(_)));
            player.step_at_site_rate(if is_gif { 2 } else { 1 });
        }
        Scene::of_project(player, frames, options)?
    } else {
        (shader, inputs) = arguments.inputs.load(file, source)?;
        if let Stage::Compute { .. } = shader.stage() {
            bail!("a compute shader cannot be rendered; use `shadelane run`");
        }
        let size = size.unwrap_or_else(|| inputs.default_size());
        let mut instance = inputs.bind_and_warn(&shader, size)?;
        if let Some((line, path)) = &arguments.show {
            instance = source
                .read(file)?
                .debugger()?
                .show(&instance, *line, path)?;
        }
        if let Some(moment) = timing.still(arguments.inputs.time) {
            instance.set_moment(size, moment);
        }
        if find_nan {
            return find_faults(arguments, &instance, size, &options);
        }
        Scene::of_shader(instance, size, frames, timeline, is_animated, options)
    };

    if let Some(destination) = destination {
        destination.write(&mut scene, arguments.pixels)?;
    }
    snapshot.map_or(Ok(()), |snapshot| {
        snapshot.check(&mut scene, arguments.pixels)
    })
}

fn find_faults(
    arguments: &Arguments,
    instance: &Instance,
    size: [u32; 2],
    options: &RunOptions,
) -> Result<()> {
    let file_type = (arguments.output.as_deref()).map_or(Ok(FileType::Png), FileType::of)?;
    let mut picture = Picture::blank(arguments.pixels.layout(file_type, size)?)?;
    let target = Target::new(&mut picture.words, picture.layout)?;
    let debugger = arguments.source.read(&arguments.file)?.debugger()?;
    let children = arguments.inputs.child_debuggers(&arguments.source)?;
    let report =
        debugger.render_finding_faults_in_children(instance, &children, &target, options)?;
    arguments.faults.print(&report, Subject::Pixel)?;
    if let Some(background) = arguments.pixels.background(file_type) {
        background.put_under_render(&mut picture, instance.stage());
    }
    match &arguments.output {
        Some(path) => output::write(path, |out| picture.write(file_type, out)),
        None => Ok(()),
    }
}
