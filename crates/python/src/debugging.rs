//! Finds a shader's faults, and traces one pixel or invocation.

use pyo3::prelude::*;
use shadelane::debug;
use shadelane::media::Picture;
use shadelane::{Format, Layout, Stage};

use crate::inputs::{Inputs, When};
use crate::running::Engine;

/// The fields of a `Fault`.
pub type FaultRow = (
    String,
    u32,
    u32,
    String,
    String,
    u64,
    [u32; 3],
    Vec<String>,
    Option<String>,
    Option<String>,
    Option<u64>,
);

/// The log, the trace as JSON, and the colour of a pixel that was not discarded.
pub type TraceRow = (String, String, Option<[f32; 4]>);

pub fn fault_row(own: debug::Fault) -> FaultRow {
    let (problem, (pass, frame)) = (
        own.problem.to_string(),
        own.occasion.map(|own| (own.pass, own.frame)).unzip(),
    );
    (
        own.file,
        own.line,
        own.column,
        own.expression,
        problem,
        own.count,
        own.example,
        own.operands,
        own.result,
        pass.flatten(),
        frame,
    )
}

pub fn trace_row(trace: debug::Trace, color: Option<[f32; 4]>) -> TraceRow {
    (trace.log().to_string(), trace.to_json(), color)
}

/// A picture's size, and a compute shader's work groups.
#[derive(FromPyObject, Clone, Copy)]
pub struct Extent([u32; 2], [u32; 3]);

#[pyclass(frozen)]
pub struct Debugger(pub debug::Debugger);

#[pymethods]
impl Debugger {
    fn find_faults(
        &self,
        py: Python,
        inputs: &Inputs,
        extent: Extent,
        when: When,
        engine: Engine,
    ) -> PyResult<Vec<FaultRow>> {
        let Extent(size @ [width, height], groups) = extent;
        let report = engine.run(py, inputs.writes_nothing(), |options| {
            let instance = inputs.instance_at(size, when)?;
            if let Stage::Compute { .. } = instance.stage() {
                return Ok(self.0.dispatch_finding_faults(&instance, groups, options)?);
            }
            let mut picture = Picture::blank(Layout::new(Format::Rgba8, width, height))?;
            Ok(self
                .0
                .render_finding_faults(&instance, &picture.target()?, options)?)
        })?;
        Ok(report.faults.into_iter().map(fault_row).collect())
    }

    fn trace(
        &self,
        py: Python,
        inputs: &Inputs,
        place: [u32; 3],
        extent: Extent,
        when: When,
        engine: Engine,
    ) -> PyResult<TraceRow> {
        let (Extent(size, groups), [x, y, _]) = (extent, place);
        engine.run(py, inputs.writes_nothing(), |options| {
            let instance = inputs.instance_at(size, when)?;
            let (trace, color) = match instance.stage() {
                Stage::Compute { .. } => (
                    self.0.trace_invocation(&instance, place, groups, options)?,
                    None,
                ),
                _ => {
                    let traced = self.0.trace_pixel(&instance, [x, y], size, options)?;
                    (traced.trace, traced.color)
                }
            };
            Ok(trace_row(trace, color))
        })
    }
}
