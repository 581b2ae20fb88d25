use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use serde_json::json;
use shadelane::media::Picture;
use shadelane::{Format, Layout, Stage, Target};

use crate::console::{self, Usage};
use crate::engine::{EngineArguments, fastest};
use crate::inputs::InputArguments;
use crate::numbers;
use crate::source::SourceArguments;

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
    let (shader, mut inputs) = arguments.inputs.load(&arguments.file, &arguments.source)?;
    if matches!(shader.stage(), Stage::Compute { .. }) && arguments.groups.is_none() {
        bail!(Usage("a compute shader needs --groups".to_owned()));
    }
    let size @ [width, height] = arguments.size.unwrap_or_else(|| inputs.default_size());
    let layout = Layout::new(Format::Rgba8, width, height);

    let file = arguments.source.read(&arguments.file)?;
    let mut compile_time = Duration::MAX;
    for _ in 0..COMPILES {
        let start = Instant::now();
        let fresh = file.compile()?;
        let front_time = start.elapsed();
        let instance = inputs.bind(&fresh, size)?;
        let start = Instant::now();
        instance.prepare(&layout, &options)?;
        compile_time = compile_time.min(front_time + start.elapsed());
    }

    let instance = inputs.bind_and_warn(&shader, size)?;
    instance.prepare(&layout, &options)?;
    let run_time = match arguments.groups {
        Some(groups) => fastest(RUN_PERIOD, || Ok(instance.dispatch(groups, &options)?))?,
        None => {
            let mut picture = Picture::blank(layout)?;
            let target = Target::new(&mut picture.words, layout)?;
            fastest(RUN_PERIOD, || Ok(instance.render(&target, &options)?))?
        }
    };

    let [compile_ms, run_ms] = [compile_time, run_time].map(|time| time.as_nanos() as f64 / 1e6);
    match arguments.json {
        true => console::print(json!({"compile_ms": compile_ms, "run_ms": run_ms})),
        false => console::print(format_args!(
            "compile {compile_ms:.3} ms, run {run_ms:.3} ms ({})",
            options.backend.resolve()
        )),
    }
}
