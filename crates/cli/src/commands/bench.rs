use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use serde_json::json;
use shadelane::media::{Feed, Picture};
use shadelane::{Format, Layout, Moment, RunOptions, Stage, Target, Timeline};

use crate::console::{self, Usage};
use crate::engine::{EngineArguments, fastest};
use crate::inputs::{InputArguments, Production};
use crate::numbers;
use crate::source::{SourceArguments, SourceFile};

const RUN_PERIOD: Duration = Duration::from_millis(500);
const COMPILES: usize = 5;

/// Time a shader's compilation, and its frame or dispatch
#[derive(clap::Args)]
#[command(after_help = "\
The compile time runs from source text to runnable code, with nothing cached, and is the best of
five. The run time is the best in half a second. Neither counts reading or writing files.

Examples:
  shadelane bench effect.sksl --size 1920x1080 --threads 1
  shadelane bench saxpy.comp --groups 4096 -b 0=zeros:4194304 --json")]
pub struct Arguments {
    file: PathBuf,

    /// [default: that of the first input picture, else 1280x720]
    #[arg(long, value_name = "WxH", value_parser = numbers::size, conflicts_with = "groups")]
    size: Option<[u32; 2]>,

    /// How many work groups of a compute shader to run
    #[arg(long, value_name = "X,Y,Z", value_parser = numbers::groups)]
    groups: Option<[u32; 3]>,

    /// Print {"compile_ms", "run_ms"}
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    inputs: InputArguments,

    #[command(flatten)]
    source: SourceArguments,

    #[command(flatten)]
    engine: EngineArguments,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let options = arguments.engine.start()?;
    let file = arguments.source.read(&arguments.file)?;
    let times = match arguments.inputs.load_project(&file, &arguments.source)? {
        Some(production) => time_project(arguments, &file, production, &options)?,
        None => time_shader(arguments, &file, &options)?,
    };
    let [compile_ms, run_ms] = times.map(|time| time.as_nanos() as f64 / 1e6);
    match arguments.json {
        true => console::print(json!({"compile_ms": compile_ms, "run_ms": run_ms})),
        false => console::print(format_args!(
            "compile {compile_ms:.3} ms, run {run_ms:.3} ms ({})",
            options.backend.resolve()
        )),
    }
}

/// A frame is all the passes, or the one that was asked for.
fn time_project(
    arguments: &Arguments,
    file: &SourceFile,
    mut production: Production,
    options: &RunOptions,
) -> Result<[Duration; 2]> {
    let (timeline, mut frame) =
        Timeline::through(Moment::at(arguments.inputs.time, Moment::USUAL_RATE));
    let mut player = production.play(arguments.size, timeline)?;
    let [width, height] = player.shown_size();
    let mut picture = Picture::blank(Layout::new(Format::Rgba8, width, height))?;
    let mut compile_time = Duration::ZERO;
    for pass in file.each_pass()? {
        let mut alone = player.clone();
        alone.show_pass(pass.pass())?;
        let inputs = alone.frame(0, options)?;
        let compile = |_| {
            let start = Instant::now();
            pass.compile()?
                .instance()
                .with_inputs_of(&inputs)?
                .prepare(&picture.layout, options)?;
            Ok(start.elapsed())
        };
        compile_time += (0..COMPILES)
            .map(compile)
            .collect::<Result<Vec<_>>>()?
            .into_iter()
            .min()
            .unwrap_or_default();
    }
    let target = picture.target()?;
    player.frame(frame, options)?.render(&target, options)?;
    let run_time = fastest(RUN_PERIOD, || {
        frame += u32::from(file.pass().is_none());
        Ok(player.frame(frame, options)?.render(&target, options)?)
    })?;
    Ok([compile_time, run_time])
}

fn time_shader(
    arguments: &Arguments,
    file: &SourceFile,
    options: &RunOptions,
) -> Result<[Duration; 2]> {
    let (shader, mut inputs) = arguments.inputs.load_for(file, &arguments.source)?;
    if matches!(shader.stage(), Stage::Compute { .. }) && arguments.groups.is_none() {
        bail!(Usage("a compute shader needs --groups".to_owned()));
    }
    let size @ [width, height] = arguments.size.unwrap_or_else(|| inputs.default_size());
    let layout = Layout::new(Format::Rgba8, width, height);

    let mut compile_time = Duration::MAX;
    for _ in 0..COMPILES {
        let start = Instant::now();
        let fresh = file.compile()?;
        let front_time = start.elapsed();
        let instance = inputs.bind(&fresh, size)?;
        let start = Instant::now();
        instance.prepare(&layout, options)?;
        compile_time = compile_time.min(front_time + start.elapsed());
    }

    let (mut feeds, moment) = (
        inputs.feeds(),
        Moment::at(arguments.inputs.time, Moment::USUAL_RATE),
    );
    let mut instance = inputs.bind_and_warn(&shader, size)?;
    Feed::bind_all(&mut feeds, &mut instance, size, moment, moment)?;
    instance.prepare(&layout, options)?;
    let run_time = match arguments.groups {
        Some(groups) => fastest(RUN_PERIOD, || Ok(instance.dispatch(groups, options)?))?,
        None => {
            let mut picture = Picture::blank(layout)?;
            let target = Target::new(&mut picture.words, layout)?;
            fastest(RUN_PERIOD, || Ok(instance.render(&target, options)?))?
        }
    };

    Ok([compile_time, run_time])
}
