use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use shadelane::debug::{Focus, Trace};
use shadelane::media::Feed;
use shadelane::{Moment, Stage, Timeline};

use crate::console::{self, Usage};
use crate::engine::EngineArguments;
use crate::inputs::InputArguments;
use crate::numbers;
use crate::output;
use crate::source::SourceArguments;

/// Log the lines, calls and values of one pixel or invocation
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  shadelane trace effect.sksl --pixel 120,45 -i photo=in.jpg
  shadelane trace effect.sksl --pixel 120,45 -o trace.json
  shadelane trace scan.comp --invocation 70 --groups 64 -b 0=in.npy")]
pub struct Arguments {
    file: PathBuf,

    /// Write Skia's trace JSON, which `shadelane debug` opens, in place of the log
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,

    /// Log only this function's own lines
    #[arg(long = "function", value_name = "NAME", conflicts_with = "output")]
    functions: Vec<String>,

    /// Log only the writes to this variable
    #[arg(long = "variable", value_name = "NAME", conflicts_with = "output")]
    variables: Vec<String>,

    #[command(flatten)]
    subject: SubjectArguments,
}

/// Which run to trace.
#[derive(clap::Args)]
pub struct SubjectArguments {
    /// The pixel, from the top left of the picture
    #[arg(long, value_name = "X,Y", value_parser = numbers::pixel)]
    pixel: Option<[u32; 2]>,

    /// The picture's size [default: that of the first input picture, else 1280x720]
    #[arg(long, value_name = "WxH", value_parser = numbers::size, requires = "pixel")]
    size: Option<[u32; 2]>,

    /// The rate that frames are counted at
    #[arg(long, value_name = "N", default_value = "60", value_parser = crate::timing::rate)]
    fps: f64,

    /// A compute shader's invocation, by its global id
    #[arg(long, value_name = "X,Y,Z", value_parser = numbers::invocation, conflicts_with = "pixel")]
    invocation: Option<[u32; 3]>,

    /// How many work groups to run [default: just enough to reach the invocation]
    #[arg(long, value_name = "X,Y,Z", value_parser = numbers::groups, requires = "invocation")]
    groups: Option<[u32; 3]>,

    #[command(flatten)]
    inputs: InputArguments,

    #[command(flatten)]
    source: SourceArguments,

    #[command(flatten)]
    engine: EngineArguments,
}

impl SubjectArguments {
    pub fn has_pixel(&self) -> bool {
        self.pixel.is_some()
    }

    fn timing(&self) -> Moment {
        Moment::at(self.inputs.time, self.fps)
    }

    /// Gives the trace, and the colour of a pixel that was not discarded.
    pub fn trace(&self, path: &Path) -> Result<(Trace, Option<[f32; 4]>)> {
        let options = self.engine.start()?;
        let file = self.source.read(path)?;
        let no_pixel = || Usage("say which pixel to follow, with --pixel X,Y".to_owned());
        if let Some(mut production) = self.inputs.load_project(&file, &self.source)? {
            let (pixel, debugger) = (self.pixel.ok_or_else(no_pixel)?, file.debugger()?);
            let (timeline, frame) = Timeline::through(self.timing());
            let mut player = production.play(self.size, timeline)?;
            let size = player.shown_size();
            let traced =
                debugger.trace_pixel(&player.frame(frame, &options)?, pixel, size, &options)?;
            return Ok((traced.trace, traced.color));
        }
        let ((shader, mut inputs), debugger) =
            (self.inputs.load_for(&file, &self.source)?, file.debugger()?);
        let mut feeds = inputs.feeds();
        let size = self.size.unwrap_or_else(|| inputs.default_size());
        match (shader.stage(), self.pixel, self.invocation) {
            (Stage::Compute { local_size }, _, Some(id)) => {
                let enough = [0, 1, 2].map(|axis| (id[axis] / local_size[axis]).saturating_add(1));
                let instance = inputs.bind_and_warn(&shader, size)?;
                let groups = self.groups.unwrap_or(enough);
                let trace = debugger.trace_invocation(&instance, id, groups, &options)?;
                Ok((trace, None))
            }
            (Stage::Compute { .. }, ..) => bail!(Usage(
                "say which invocation to follow, with --invocation X,Y,Z".to_owned()
            )),
            (_, Some(pixel), _) => {
                let mut instance = inputs.bind_and_warn(&shader, size)?;
                Feed::bind_all(
                    &mut feeds,
                    &mut instance,
                    size,
                    self.timing(),
                    self.timing(),
                )?;
                let traced = debugger.trace_pixel(&instance, pixel, size, &options)?;
                Ok((traced.trace, traced.color))
            }
            _ => bail!(no_pixel()),
        }
    }
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let (trace, color) = arguments.subject.trace(&arguments.file)?;
    if let Some(path) = &arguments.output {
        return output::write(path, (trace.to_json() + "\n").as_bytes());
    }
    let names =
        Vec::from_iter((0..trace.functions().len() as u32).map(|own| trace.function_name(own)));
    if let Some(unknown) = arguments
        .functions
        .iter()
        .find(|name| !names.contains(&name.as_str()))
    {
        bail!(
            "the shader calls no function `{unknown}`; it has {}",
            names.join(", ")
        );
    }
    for variables in arguments.variables.chunks(1) {
        let focus = Focus {
            variables,
            ..Focus::default()
        };
        ensure!(
            trace.slots().iter().any(|slot| focus.has_slot(&slot.name)),
            "the shader has no variable `{}`",
            variables[0]
        );
    }
    let focus = Focus {
        functions: &arguments.functions,
        variables: &arguments.variables,
    };
    console::print(trace.log_of(focus).to_string().trim_end())?;
    match color {
        Some([r, g, b, a]) => console::print(format_args!("color = {:?}", (r, g, b, a))),
        None => Ok(()),
    }
}
