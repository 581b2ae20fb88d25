//! Finds where a whole run made NaNs and infinities, or met undefined input.

use std::sync::Arc;

use shadelane_debug::instrument::{FaultFinder, Hit};
use shadelane_runtime::Program;

use super::{Debugger, Problem, with_block};
use crate::{Error, Instance, RunOptions, Target};

/// One problem at one expression.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Fault {
    pub file: String,
    /// From 1.
    pub line: u32,
    /// From 1, in characters.
    pub column: u32,
    /// Its source text, on one line.
    pub expression: String,
    pub problem: Problem,
    /// How many pixels or invocations met it.
    pub count: u64,
    /// One of them to debug. A pixel's z is 0.
    pub example: [u32; 3],
    /// The example's values the first time, as text. An index is followed by the length.
    pub operands: Vec<String>,
    pub result: Option<String>,
}

/// All the faults of one run.
#[derive(Clone, Debug)]
pub struct Report {
    /// In source order.
    pub faults: Vec<Fault>,
    /// A bit for each pixel, by the shader's rows.
    marks: Vec<u32>,
    size: [u32; 2],
    is_flipped: bool,
}

impl Report {
    /// Whether this pixel met any of the faults.
    pub fn is_marked(&self, x: u32, y: u32) -> bool {
        let [width, height] = self.size;
        if x >= width || y >= height {
            return false;
        }
        let row = if self.is_flipped { height - 1 - y } else { y };
        let number = u64::from(row) * u64::from(width) + u64::from(x);
        let word = self.marks.get((number / 32) as usize);
        word.is_some_and(|word| word >> (number % 32) & 1 != 0)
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
        let size @ [width, height] = target.picture_size();
        let render = |instance: &Instance| instance.render(target, options);
        self.find_faults(instance, size, width.saturating_mul(height), render)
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
        self.find_faults(instance, [width, height], 0, dispatch)
    }

    fn find_faults(
        &self,
        instance: &Instance,
        size: [u32; 2],
        pixels: u32,
        run: impl FnOnce(&Instance) -> Result<(), Error>,
    ) -> Result<Report, Error> {
        let (finder, program) = self.finder.get_or_init(|| {
            let (finder, module) = FaultFinder::new(&self.marked);
            (finder, Arc::new(Program::new(module)))
        });
        let mut block = finder.block(size, pixels);
        run(&with_block(instance, program, &mut block)?)?;
        let findings = finder.read(&block);
        let faults = findings
            .hits
            .into_iter()
            .map(|hit| self.fault(hit, size[1]));
        Ok(Report {
            faults: faults.collect(),
            marks: findings.marks,
            size,
            is_flipped: self.is_flipped(),
        })
    }

    fn fault(&self, hit: Hit, height: u32) -> Fault {
        let sources = &self.shader.warnings().sources;
        let (place, [x, y, z]) = (sources.locate(hit.span), hit.example);
        let words: Vec<_> = sources.text(hit.span).split_whitespace().collect();
        Fault {
            file: place.map_or_else(String::new, |place| sources.file(place.file).name.clone()),
            line: place.map_or(0, |place| place.line),
            column: place.map_or(0, |place| place.column),
            expression: words.join(" "),
            problem: hit.problem,
            count: hit.count,
            example: [x, self.flip(y, height), z],
            operands: hit.operands,
            result: hit.result,
        }
    }
}
