use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use shadelane::debug::Report;
use shadelane::media::{
    Background, Destination, Event, Exposure, Feed, FileType, Footage, Picture, Pixels, Playback,
    Scene, Schedule,
};
use shadelane::{Alpha, Format, RunOptions, Shader, Stage, Target, Timeline};

use crate::console::{self, Usage};
use crate::engine::EngineArguments;
use crate::faults::{FaultArguments, Subject};
use crate::inputs::{InputArguments, Inputs, Production};
use crate::show::ShowArguments;
use crate::snapshot::{self, SnapshotArguments};
use crate::source::{SourceArguments, SourceFile};
use crate::timing::TimingArguments;
use crate::{interrupt, numbers};

/// The length of a sound, as on Shadertoy, and the rate that counts its frames in samples.
const SOUND_SECONDS: f64 = 180.0;
const SOUND_RATE: f64 = 44_100.0;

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
  shadelane render toy.json --stand-ins --duration 10 --samples 4 -o out.mp4
  shadelane render effect.sksl -i photo=in.mp4 -o out.mp4
  shadelane render effect.sksl -i photo=holiday/ -o graded/
  shadelane render wipe.glsl -i from=a.png -i to=b.png --frames 0..30 -o out.gif
  shadelane render effect.sksl --size 256x256 --expect golden.png")]
pub struct Arguments {
    /// A shader, or a multipass Shadertoy as .json or .toml
    file: PathBuf,

    /// A .png, .jpg, .exr, .webp, .tiff or .npy; with --frames, a name such as frame-%04d.png, or a .gif, .apng, .mp4,
    /// .mov, .mkv, .webm, .y4m or .wav. - is standard output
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

    /// That of a JPEG or a video, from 1 to 100
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(1..=100))]
    quality: Option<u8>,

    /// Antialias, with the mean of so many points in each pixel
    #[arg(long, value_name = "N", conflicts_with = "find_nan")]
    samples: Option<u32>,

    /// Blur motion over this part of each frame's time, such as 0.5
    #[arg(long, value_name = "PART", conflicts_with = "find_nan")]
    shutter: Option<f64>,

    #[command(flatten)]
    show: ShowArguments,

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

/// What the output is to be, once the inputs are known.
struct Plan {
    is_animated: bool,
    /// Whether the rate was asked for, or is a video's.
    has_rate: bool,
    frames: Range<u32>,
    timeline: Timeline,
    destination: Option<Destination>,
    size: Option<[u32; 2]>,
    /// That of the first frame.
    golden: Option<Picture>,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let Arguments { source, inputs, .. } = arguments;
    let options = RunOptions {
        cancelled: Some(interrupt::flag()?),
        ..arguments.engine.start()?
    };
    let file = source.read(&arguments.file)?;
    match inputs.load_project(&file, source)? {
        Some(production) => render_project(arguments, &file, production, options),
        None => render_shader(arguments, &file, inputs.load_for(&file, source)?, options),
    }
}

fn render_shader(
    arguments: &Arguments,
    file: &SourceFile,
    loaded: (Shader, Inputs),
    options: RunOptions,
) -> Result<()> {
    let (shader, mut inputs) = loaded;
    if let Stage::Compute { .. } = shader.stage() {
        bail!("a compute shader cannot be rendered; use `shadelane run`");
    }
    let plan = arguments.plan(&mut inputs.footage())?;
    let size = plan.size.unwrap_or_else(|| inputs.default_size());
    let (profile, mut feeds) = (inputs.profile(), inputs.feeds());
    let mut instance = inputs.bind_and_warn(&shader, size)?;
    let still = arguments.timing.still(arguments.inputs.time);
    let first = if plan.is_animated {
        plan.timeline.moment(plan.frames.start)
    } else {
        still
    };
    if arguments.faults.find_nan {
        Feed::bind_all(&mut feeds, &mut instance, size, first, first)?;
        let (debugger, children) = (
            file.debugger()?,
            arguments.inputs.child_debuggers(&arguments.source)?,
        );
        return arguments.find_faults(size, instance.alpha(), |target| {
            Ok(debugger
                .render_finding_faults_in_children(&instance, &children, target, &options)?)
        });
    }
    if arguments.show.is_asked() {
        let (mut bound, mut feeds) = (instance.clone(), feeds.clone());
        Feed::bind_all(&mut feeds, &mut bound, size, first, first)?;
        instance = arguments
            .show
            .variant(file, &bound, size, arguments.has_floats(), &options)?
            .with_inputs_of(&instance)?;
    }
    let playback = match plan.is_animated {
        true => Playback::new(instance, plan.timeline.clone()),
        false => Playback::at(instance, still),
    };
    let mut scene = Scene::new(playback.with_feeds(feeds), size).over(plan.frames.clone());
    (scene.profile, scene.follows_sizes) = (profile, plan.size.is_none());
    arguments.finish(scene, plan, options)
}

fn render_project(
    arguments: &Arguments,
    file: &SourceFile,
    mut production: Production,
    options: RunOptions,
) -> Result<()> {
    let plan = arguments.plan(&mut production.footage())?;
    let is_sound = plan.destination.as_ref().is_some_and(Destination::is_sound);
    let draws = production.project.passes().next().is_some() || file.pass().is_some();
    ensure!(
        is_sound || draws,
        Usage("this shader has only a sound, which goes to a .wav".to_owned())
    );
    let mut player = production.play(plan.size, plan.timeline.clone())?;
    if !plan.has_rate {
        let most = plan
            .destination
            .as_ref()
            .map(Destination::most_frames_per_second);
        player.step_at_site_rate(most.unwrap_or(f64::INFINITY));
    }
    let frames = match plan.is_animated {
        true => arguments
            .schedule()
            .frames_at(player.timeline().frames_per_second)
            .filter(|_| !is_sound),
        false => None,
    };
    let (frames, size) = (frames.unwrap_or(plan.frames.clone()), player.shown_size());
    if arguments.faults.find_nan {
        let passes = file.each_pass()?;
        let debuggers = SourceFile::debuggers(&passes)?;
        let debuggers = Vec::from_iter(debuggers.iter().map(|(name, debugger)| (*name, debugger)));
        return arguments.find_faults(size, Alpha::Straight, |target| {
            Ok(player.render_finding_faults(frames.start, &debuggers, target, &options)?)
        });
    }
    if player.has_feedback() && !is_sound {
        let bar = console::progress("earlier frames");
        bar.set_length(player.step_of(frames.start) + 1);
        player.catch_up(frames.start, &options, || bar.inc(1))?;
    }
    if arguments.show.is_asked() {
        let variant = arguments.show.variant(
            file,
            &player.frame(frames.start, &options)?,
            size,
            arguments.has_floats(),
            &options,
        )?;
        player.show_variant(variant);
    }
    arguments.finish(player.into_scene(frames), plan, options)
}

impl Arguments {
    fn pixels(&self) -> Pixels {
        Pixels {
            format: self.depth,
            premultiplied: self.premultiplied,
            background: self.background,
            quality: self.quality,
        }
    }

    fn has_floats(&self) -> bool {
        let path = self
            .output
            .clone()
            .or(self.snapshot.snapshot().map(|own| own.golden));
        let file_type = path.and_then(|path| FileType::of(&path).ok());
        self.depth.is_none() && matches!(file_type, Some(FileType::Exr | FileType::Npy))
    }

    fn schedule(&self) -> Schedule {
        self.timing.schedule(self.inputs.time)
    }

    fn plan(&self, footage: &mut [&mut Footage]) -> Result<Plan> {
        let (output, snapshot) = (self.output.as_deref(), self.snapshot.snapshot());
        let is_sound = output.is_some_and(|path| shadelane::files::has_extension(path, "wav"));
        let named: Option<&Path> = output.or(snapshot.as_ref().map(|own| &*own.golden));
        let follows_footage =
            !footage.is_empty() && named.is_some_and(Destination::suggests_frames);
        let is_animated = self.timing.has_length() || follows_footage || is_sound;
        ensure!(
            !self.faults.find_nan || !is_animated,
            Usage("--find-nan takes one frame, at --time".to_owned())
        );
        let destination = output
            .map(|path| Destination::new(path, is_animated))
            .transpose()?;
        let mut schedule = self.schedule();
        if is_sound && schedule.frames.is_none() {
            (schedule.duration, schedule.frames_per_second) =
                (schedule.duration.or(Some(SOUND_SECONDS)), Some(SOUND_RATE));
        }
        let (frames, timeline) = if is_animated {
            schedule.plan(footage)?
        } else {
            let (timeline, frame) = Timeline::through(self.timing.still(self.inputs.time));
            (frame..frame + 1, timeline)
        };
        let mut golden = None;
        if let Some(snapshot) = &snapshot {
            snapshot.protect(frames.clone(), is_animated, destination.as_ref())?;
            golden = snapshot
                .of_frame(frames.start, is_animated)?
                .read_golden()?;
        }
        let has_rate = schedule.frames_per_second.is_some()
            || is_animated && (is_sound || !footage.is_empty());
        let size = self.size.or(golden.as_ref().map(Picture::size));
        Ok(Plan {
            is_animated,
            has_rate,
            frames,
            timeline,
            destination,
            size,
            golden,
        })
    }

    /// Writes the output, and checks the snapshot.
    fn finish(&self, scene: Scene, plan: Plan, options: RunOptions) -> Result<()> {
        let bar = console::progress(if plan.is_animated { "frames" } else { "strips" });
        let listener = |event: Event| match event {
            Event::Warning(text) => console::warn(text),
            Event::Progress(done, total) if plan.is_animated || total > Some(QUIET_STRIPS) => {
                total.into_iter().for_each(|total| bar.set_length(total));
                bar.set_position(done);
            }
            Event::Progress(..) => {}
        };
        let mut scene = scene;
        scene.frames_per_second = scene.frames_per_second.filter(|_| plan.is_animated);
        scene.exposure = Exposure {
            samples: self.samples,
            shutter: self.shutter.unwrap_or(0.0),
        };
        (scene.pixels, scene.options, scene.listener) = (self.pixels(), options, &listener);
        if let Some(destination) = &plan.destination {
            destination.write(&mut scene)?;
        }
        bar.finish_and_clear();
        let check = |own| snapshot::check(&own, &mut scene, plan.golden, self.faults.json);
        self.snapshot.snapshot().map_or(Ok(()), check)
    }

    fn find_faults(
        &self,
        size: [u32; 2],
        given: Alpha,
        search: impl FnOnce(&Target) -> Result<Report>,
    ) -> Result<()> {
        let file_type = self
            .output
            .as_deref()
            .map_or(Ok(FileType::Png), FileType::of)?;
        let mut picture = Picture::blank(self.pixels().layout(file_type, size)?)?;
        let report = search(&picture.target()?)?;
        if let Some(background) = self.pixels().background(file_type) {
            background.put_under_render(&mut picture, given);
        }
        self.output
            .as_ref()
            .map_or(Ok(()), |path| picture.save(path))?;
        self.faults.print(&report, Subject::Pixel)
    }
}
