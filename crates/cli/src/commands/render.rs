use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use shadelane::media::{Background, Destination, Event, FileType, Picture, Pixels, Scene};
use shadelane::{Format, Instance, RunOptions, Stage, project};

use crate::console::{self, Usage};
use crate::engine::EngineArguments;
use crate::faults::{FaultArguments, Subject};
use crate::inputs::InputArguments;
use crate::snapshot::{self, SnapshotArguments};
use crate::source::SourceArguments;
use crate::timing::TimingArguments;
use crate::{interrupt, numbers};

/// A picture of no more strips is done too soon for a progress bar.
const QUIET_STRIPS: u64 = 16;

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

    /// A .png, .jpg, .exr, .webp, .tiff or .npy; with --frames, a name such as frame-%04d.png, or a .gif, .apng, .mp4,
    /// .mov, .mkv or .webm
    #[arg(short, long, value_name = "OUT", required_unless_present_any = ["find_nan", "expect"])]
    output: Option<PathBuf>,

    /// [default: that of the first input picture, else 1280x720]
    #[arg(long, value_name = "WxH", value_parser = numbers::size)]
    size: Option<[u32; 2]>,

    /// Bits a channel in a PNG: 8 or 16
    #[arg(long, value_name = "BITS", value_parser = depth)]
    depth: Option<Format>,

    /// Write an SkSL surface's premultiplied colours to a PNG as they are
    #[arg(long)]
    premultiplied: bool,

    /// Show the picture over black, white, #RRGGBB or R,G,B [default: black in a JPEG or a video]
    #[arg(long, value_name = "COLOR")]
    background: Option<Background>,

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

fn depth(text: &str) -> Result<Format, &'static str> {
    match text {
        "8" => Ok(Format::Rgba8),
        "16" => Ok(Format::Rgba16),
        _ => Err("expected 8 or 16"),
    }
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
    let snapshot = arguments.snapshot.snapshot();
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
    let options = RunOptions {
        cancelled: Some(interrupt::flag()?),
        ..arguments.engine.start()?
    };
    let mut golden = None;
    if let Some(snapshot) = &snapshot {
        snapshot.protect(frames.clone(), is_animated, destination.as_ref())?;
        golden = snapshot
            .of_frame(frames.start, is_animated)?
            .read_golden()?;
    }
    let size = arguments.size.or(golden.as_ref().map(Picture::size));
    let bar = console::progress(if is_animated { "frames" } else { "strips" });
    let listener = |event: Event| match event {
        Event::Warning(text) => console::warn(text),
        Event::Progress(done, total) if is_animated || total > QUIET_STRIPS => {
            bar.set_length(total);
            bar.set_position(done);
        }
        Event::Progress(..) => {}
    };
    let (shader, mut inputs);
    let mut scene = if is_project {
        let mut player = arguments.inputs.play(file, source, size, timeline)?;
        if !timing.has_rate() {
            let most = destination
                .as_ref()
                .map(Destination::most_frames_per_second);
            player.step_at_site_rate(most.unwrap_or(f64::INFINITY));
        }
        if player.has_feedback() {
            let bar = console::progress("earlier frames");
            bar.set_length(player.step_of(frames.start) + 1);
            player.catch_up(frames.start, &options, || bar.inc(1))?;
        }
        player.into_scene(frames)
    } else {
        (shader, inputs) = arguments.inputs.load(file, source)?;
        if let Stage::Compute { .. } = shader.stage() {
            bail!("a compute shader cannot be rendered; use `shadelane run`");
        }
        let size = size.unwrap_or_else(|| inputs.default_size());
        let profile = inputs.profile();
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
        let mut scene = match is_animated {
            true => Scene::animation(instance, size, frames, timeline),
            false => Scene::still(instance, size),
        };
        scene.profile = profile;
        scene
    };

    scene.frames_per_second = scene.frames_per_second.filter(|_| is_animated);
    (scene.pixels, scene.options, scene.listener) = (arguments.pixels(), options, &listener);
    if let Some(destination) = destination {
        destination.write(&mut scene)?;
    }
    bar.finish_and_clear();
    snapshot.map_or(Ok(()), |own| snapshot::check(&own, &mut scene, golden))
}

impl Arguments {
    fn pixels(&self) -> Pixels {
        Pixels {
            format: self.depth,
            premultiplied: self.premultiplied,
            background: self.background,
        }
    }
}

fn find_faults(
    arguments: &Arguments,
    instance: &Instance,
    size: [u32; 2],
    options: &RunOptions,
) -> Result<()> {
    let file_type = (arguments.output.as_deref()).map_or(Ok(FileType::Png), FileType::of)?;
    let mut picture = Picture::blank(arguments.pixels().layout(file_type, size)?)?;
    let debugger = arguments.source.read(&arguments.file)?.debugger()?;
    let children = arguments.inputs.child_debuggers(&arguments.source)?;
    let target = picture.target()?;
    let report =
        debugger.render_finding_faults_in_children(instance, &children, &target, options)?;
    arguments.faults.print(&report, Subject::Pixel)?;
    if let Some(background) = arguments.pixels().background(file_type) {
        background.put_under_render(&mut picture, instance.stage());
    }
    Ok((arguments.output.as_ref()).map_or(Ok(()), |path| picture.save(path))?)
}
