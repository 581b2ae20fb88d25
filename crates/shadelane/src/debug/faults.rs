//! Finds where a whole run made NaNs and infinities, or met undefined input.

use std::sync::Arc;

use shadelane_debug::instrument::{BLOCK, FaultFinder, Role};
use shadelane_runtime::Program;

use super::{Debugger, Problem, variant, with_block};
use crate::{Buffer, Error, Format, Instance, Layout, RunOptions, Target};

/// One problem at one expression.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Fault {
    /// The path of the child effect that it is in. Then `count` is of that effect's evaluations,
    /// and `example` is a point that it was evaluated at, or zero for a filter or blender.
    pub child: Option<String>,
    /// When it was first met, if several frames or passes were searched.
    pub occasion: Option<Occasion>,
    /// The name of the source.
    pub file: String,
    /// From 1.
    pub line: u32,
    /// From 1, in characters.
    pub column: u32,
    /// Its source text, on one line.
    pub expression: String,
    /// What went wrong.
    pub problem: Problem,
    /// How many pixels or invocations met it.
    pub count: u64,
    /// One of them to debug. A pixel's z is 0.
    pub example: [u32; 3],
    /// The example's values the first time, as text. An index is followed by the length.
    pub operands: Vec<String>,
    /// What the expression gave the example.
    pub result: Option<String>,
}

/// One draw among many.
#[derive(Clone, Debug, PartialEq)]
pub struct Occasion {
    /// The pass of a project.
    pub pass: Option<String>,
    /// What `iFrame` was.
    pub frame: u64,
    /// What `iTime` was.
    pub seconds: f64,
}

/// All the faults of one run.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// In source order: the shader's own, and then each child effect's.
    pub faults: Vec<Fault>,
}

impl Fault {
    /// Whether it is the same problem at the same expression.
    pub fn is_like(&self, other: &Fault) -> bool {
        fn key(own: &Fault) -> impl PartialEq {
            (
                &own.file,
                own.line,
                own.column,
                &own.expression,
                own.problem,
            )
        }
        key(self) == key(other)
    }
}

impl Report {
    /// Adds those faults of a later draw that are new. One that has no occasion gets this one.
    pub fn add_later(&mut self, later: Report, occasion: Option<&Occasion>) {
        for fault in later.faults {
            if self.faults.iter().all(|known| !known.is_like(&fault)) {
                self.faults.push(Fault {
                    occasion: fault.occasion.or(occasion.cloned()),
                    ..fault
                });
            }
        }
    }
}

/// Gathers the faults of any number of runs or draws of one shader.
pub struct FaultLog {
    debugger: Debugger,
    finder: FaultFinder,
    block: Buffer<'static>,
}

impl FaultLog {
    /// Also gives the instance whose runs, and those of its clones, are logged.
    pub fn new(debugger: Debugger) -> Result<(Self, Instance<'static>), Error> {
        let (finder, module) = FaultFinder::with_logs_of(1, &debugger.marked, Role::Root);
        let block = Buffer::owned_writable(&finder.block([0; 2]));
        let mut instance = variant(&debugger.shader.instance(), &Arc::new(Program::new(module)))?;
        instance.set_buffer(BLOCK, block.clone())?;
        Ok((
            Self {
                debugger,
                finder,
                block,
            },
            instance,
        ))
    }

    /// All so far. A vertex's example is its index and its instance.
    pub fn faults(&self) -> Vec<Fault> {
        self.debugger
            .read_faults(&self.finder, &self.block.to_vec(), [0; 2])
    }
}

impl Debugger {
    /// As [`Instance::render`], and with the same pixels.
    pub fn render_finding_faults(
        &self,
        instance: &Instance,
        target: &Target,
        options: &RunOptions,
    ) -> Result<Report, Error> {
        let render = |instance: &Instance| instance.render(target, options);
        self.find_faults(instance, target.picture_size(), render)
    }

    /// As [`Debugger::render_finding_faults`], and also searches the child effects at these paths,
    /// such as `image` or `image.filter`, each with the debugger of its source.
    pub fn render_finding_faults_in_children(
        &self,
        instance: &Instance,
        children: &[(&str, Debugger)],
        target: &Target,
        options: &RunOptions,
    ) -> Result<Report, Error> {
        let size = target.picture_size();
        let (mut searches, mut programs) = (Vec::new(), Vec::new());
        for (_, debugger) in children {
            let (finder, program) = debugger.finder(Role::Child);
            searches.push((finder.block(size), finder));
            programs.push(program);
        }
        let mut instance = instance.clone();
        for (((path, _), (block, _)), program) in children.iter().zip(&mut searches).zip(&programs)
        {
            let effect = path
                .split('.')
                .try_fold(&mut instance, Instance::child_mut)?;
            *effect = with_block(effect, program, block)?;
        }
        let mut report = self.render_finding_faults(&instance, target, options)?;
        drop(instance);
        for ((path, debugger), (block, finder)) in children.iter().zip(&searches) {
            let faults = debugger.read_faults(finder, block, size).into_iter();
            report.faults.extend(faults.map(|fault| Fault {
                child: Some((*path).to_owned()),
                ..fault
            }));
        }
        Ok(report)
    }

    /// How many events of a pixel's trace come before it first meets a fault, if it meets it.
    pub fn position_of(
        &self,
        fault: &Fault,
        instance: &Instance,
        pixel: [u32; 2],
        size: [u32; 2],
        options: &RunOptions,
    ) -> Result<Option<usize>, Error> {
        let (finder, module) = FaultFinder::with_logs_of(1, &self.marked, Role::Timed);
        let (mut block, mut color) = (finder.block(size), [0f32; 4]);
        let target =
            Target::new(&mut color, Layout::new(Format::Rgba32, 1, 1))?.as_tile(pixel, size)?;
        with_block(instance, &Arc::new(Program::new(module)), &mut block)?
            .render(&target, options)?;
        let mut faults = self.read_faults(&finder, &block, size).into_iter();
        Ok(faults
            .find(|own| own.is_like(fault))
            .map(|own| own.example[2] as usize))
    }

    /// As [`Instance::dispatch`], and with the same results.
    pub fn dispatch_finding_faults(
        &self,
        instance: &Instance,
        groups: [u32; 3],
        options: &RunOptions,
    ) -> Result<Report, Error> {
        let [width, height, _] = self.grid(groups);
        let dispatch = |instance: &Instance| instance.dispatch(groups, options);
        self.find_faults(instance, [width, height], dispatch)
    }

    fn find_faults(
        &self,
        instance: &Instance,
        size: [u32; 2],
        run: impl FnOnce(&Instance) -> Result<(), Error>,
    ) -> Result<Report, Error> {
        let (finder, program) = self.finder.get_or_init(|| self.finder(Role::Root));
        let mut block = finder.block(size);
        run(&with_block(instance, program, &mut block)?)?;
        let faults = self.read_faults(finder, &block, size);
        Ok(Report { faults })
    }

    fn finder(&self, role: Role) -> (FaultFinder, Arc<Program>) {
        let (finder, module) = FaultFinder::new(&self.marked, role);
        (finder, Arc::new(Program::new(module)))
    }

    fn read_faults(&self, finder: &FaultFinder, block: &[u32], size: [u32; 2]) -> Vec<Fault> {
        let sources = &self.shader.warnings().sources;
        let faults = finder.read(block).into_iter().map(|hit| {
            let (place, [x, y, z]) = (sources.locate(hit.span), hit.example);
            let words: Vec<_> = sources.text(hit.span).split_whitespace().collect();
            Fault {
                child: None,
                occasion: None,
                file: place.map_or_else(String::new, |place| sources.file(place.file).name.clone()),
                line: place.map_or(0, |place| place.line),
                column: place.map_or(0, |place| place.column),
                expression: words.join(" "),
                problem: hit.problem,
                count: hit.count,
                example: [x, self.flip(y, size[1]), z],
                operands: hit.operands,
                result: hit.result,
            }
        });
        faults.collect()
    }
}
