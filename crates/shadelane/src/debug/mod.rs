//! Shows what happened at any pixel or invocation.
//!
//! Pixels count from the top left of the upright picture, in both languages.
//!
//! ```
//! use shadelane::debug::{Debugger, Player};
//! use shadelane::{CompileOptions, RunOptions, Source};
//!
//! let text = "half4 main(float2 xy) {
//!     float fade = xy.x / 10;
//!     return half4(fade);
//! }";
//! let debugger = Debugger::compile(&[Source::new("fade", text)], &CompileOptions::default())?;
//! let instance = debugger.shader().instance();
//! let traced = debugger.trace_pixel(&instance, [2, 0], [10, 10], &RunOptions::default())?;
//! assert_eq!(traced.color, Some([0.25; 4]));
//!
//! let mut player = Player::new(traced.trace);
//! player.breakpoints_mut().insert(3);
//! player.run();
//! assert_eq!(player.variable("fade").unwrap().value, "0.25");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod expression;
mod faults;
mod lines;
mod probe;
mod stepper;

use std::sync::{Arc, OnceLock};

use shadelane_debug::instrument::{self, FaultFinder, Place, Recorder};
use shadelane_ir::Module;
use shadelane_runtime::Program;

pub use faults::{Fault, FaultLog, Occasion, Report};
pub use probe::Probe;
pub use shadelane_debug::instrument::Problem;
pub use shadelane_debug::{
    Event, Focus, Frame, MAX_EVENTS, MAX_JSON_BYTES, Move, Player, Trace, TraceError, Variable,
};
pub use shadelane_ir::TraceSlot;
pub use stepper::{Breakpoint, Spot, Stepper, Watch};

use crate::{
    Alpha, Buffer, CompileOptions, Diagnostics, Error, Format, Instance, Layout, RunOptions,
    Shader, Source, Stage, Target,
};

const OWN_SHARE: &str = "the shader itself is within the limit, but not with the code that the \
                         debugger adds to each line; debug a smaller part of it";

/// A shader, with all that is needed to look inside it.
///
/// Its tools take any instance of the same source, and give the bits that the instance would.
pub struct Debugger {
    /// Settled, with the front end's markers.
    marked: Module,
    shader: Shader,
    lines: Vec<String>,
    /// The name of each file among them, and how many lines come before it.
    files: Vec<(String, u32)>,
    recorder: OnceLock<Arc<Program>>,
    finder: OnceLock<(FaultFinder, Arc<Program>)>,
}

/// A pixel's trace and its result.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TracedPixel {
    /// Its lines, calls and values.
    pub trace: Trace,
    /// As the shader gave it, so premultiplied in SkSL. `None` if it was discarded.
    pub color: Option<[f32; 4]>,
}

impl Debugger {
    /// As [`Shader::compile`].
    pub fn compile(units: &[Source], options: &CompileOptions) -> Result<Self, Diagnostics> {
        let tracing = CompileOptions {
            trace: true,
            ..*options
        };
        let traced = Shader::compile(units, &tracing).map_err(|mut errors| {
            if let (Some(error), Ok(_)) = (errors.list.last_mut(), Shader::compile(units, options))
            {
                error.help(OWN_SHARE);
            }
            errors
        })?;
        let (mut marked, warnings) = (traced.module().clone(), traced.warnings().clone());
        let (lines, files) = lines::join_files(&mut marked, &warnings.sources);
        Ok(Self {
            lines,
            files,
            shader: Shader::from_settled(instrument::without_markers(&marked), warnings),
            marked,
            recorder: OnceLock::new(),
            finder: OnceLock::new(),
        })
    }

    /// The shader by itself, which runs at full speed.
    pub fn shader(&self) -> &Shader {
        &self.shader
    }

    /// Runs one pixel of a picture of this size.
    pub fn trace_pixel(
        &self,
        instance: &Instance,
        pixel @ [x, y]: [u32; 2],
        size @ [width, height]: [u32; 2],
        options: &RunOptions,
    ) -> Result<TracedPixel, Error> {
        if x >= width || y >= height {
            let message = format!("pixel {x},{y} is outside the {width}x{height} picture");
            return Err(Error::Input(message));
        }
        let mut color = [0f32; 4];
        let layout = Layout::new(Format::Rgba32, 1, 1).with_alpha(Alpha::Premultiplied);
        let target = Target::new(&mut color, layout)?.as_tile(pixel, size)?;
        let id = [x, self.flip(y, height), 0];
        let render = |instance: &Instance| instance.render(&target, options);
        let trace = self.record(instance, id, render)?;
        let color = (!trace.is_discarded()).then_some(color);
        Ok(TracedPixel { trace, color })
    }

    /// Runs a whole dispatch, and follows the invocation with this global id.
    pub fn trace_invocation(
        &self,
        instance: &Instance,
        id @ [x, y, z]: [u32; 3],
        groups: [u32; 3],
        options: &RunOptions,
    ) -> Result<Trace, Error> {
        let size @ [width, height, depth] = self.grid(groups);
        if (0..3).any(|axis| id[axis] >= size[axis]) {
            return Err(Error::Input(format!(
                "invocation {x},{y},{z} is outside the {width}x{height}x{depth} dispatch"
            )));
        }
        self.record(instance, id, |instance| instance.dispatch(groups, options))
    }

    /// An instance that draws a scalar or vector, such as `d`, `hit.normal` or `color.zw`, as it
    /// is just after the last time that each pixel runs `line`.
    pub fn show<'a>(
        &self,
        instance: &Instance<'a>,
        line: u32,
        path: &str,
    ) -> Result<Instance<'a>, Error> {
        self.show_place(
            instance,
            Place {
                line,
                path,
                range: None,
            },
        )
    }

    fn show_place<'a>(&self, instance: &Instance<'a>, place: Place) -> Result<Instance<'a>, Error> {
        let module = instrument::show(&self.marked, place).map_err(Error::Input)?;
        variant(instance, &Arc::new(Program::new(module)))
    }

    #[cfg(feature = "skrp")]
    pub(crate) fn marked(&self) -> &Module {
        &self.marked
    }

    fn record(
        &self,
        instance: &Instance,
        id: [u32; 3],
        run: impl FnOnce(&Instance) -> Result<(), Error>,
    ) -> Result<Trace, Error> {
        let build = || Arc::new(Program::new(Recorder::instrument(&self.marked)));
        let mut block = Recorder::block(id);
        let recording = with_block(instance, self.recorder.get_or_init(build), &mut block)?;
        run(&recording)?;
        let trace = Recorder::read(&self.marked.debug, &block, self.lines.clone());
        Ok(trace
            .map_err(|error| Error::Input(error.to_string()))?
            .with_files(self.files.clone()))
    }

    /// A picture's row as the shader counts it, or the other way about.
    fn flip(&self, y: u32, height: u32) -> u32 {
        match self.is_flipped() {
            true => height.saturating_sub(y + 1),
            false => y,
        }
    }

    fn is_flipped(&self) -> bool {
        self.marked.stage == Stage::Fragment && !self.marked.interface.origin_upper_left
    }

    /// The invocations along each axis of a dispatch.
    fn grid(&self, groups: [u32; 3]) -> [u32; 3] {
        let local_size = self.marked.local_size();
        [0, 1, 2].map(|axis| groups[axis].saturating_mul(local_size[axis]))
    }
}

/// The same inputs, for the shader with the debugger's code in it.
fn variant<'a>(instance: &Instance<'a>, program: &Arc<Program>) -> Result<Instance<'a>, Error> {
    let size = shadelane_opt::check_size(program.module());
    size.map_err(|too_large| Error::Backend(format!("{too_large}: {OWN_SHARE}")))?;
    instance.for_variant(Arc::clone(program))
}

fn with_block<'a>(
    instance: &Instance<'a>,
    program: &Arc<Program>,
    block: &'a mut [u32],
) -> Result<Instance<'a>, Error> {
    let mut instance = variant(instance, program)?;
    instance.set_buffer(instrument::BLOCK, Buffer::writable(block)?)?;
    Ok(instance)
}
