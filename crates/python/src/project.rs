//! Multipass Shadertoys.

use std::path::PathBuf;

use pyo3::prelude::*;
use shadelane::debug::Debugger;
use shadelane::media::{Exposure, Feed, Picture};
use shadelane::project::{self, LoadError};
use shadelane::{CompileOptions, Format, Layout, Timeline};

use crate::array::Array;
use crate::debugging::{FaultRow, TraceRow, fault_row, trace_row};
use crate::errors::{InputError, compile_error, run_error};
use crate::footage::Footage;
use crate::inputs::{Blur, Reading};
use crate::pictures::Film;
use crate::running::{Engine, detached};

#[pyclass(frozen)]
pub struct Project(project::Project);

#[pymethods]
impl Project {
    #[new]
    fn new(py: Python, path: PathBuf) -> PyResult<Self> {
        match py.detach(|| project::Project::load(&path, &CompileOptions::default())) {
            Ok(project) => Ok(Self(project)),
            Err(LoadError::Compile(diagnostics)) => Err(compile_error(diagnostics)),
            Err(LoadError::File(message)) => Err(InputError::new_err(message)),
        }
    }

    fn passes(&self) -> Vec<&str> {
        self.0.passes().map(|(name, _)| name).collect()
    }

    fn declares(&self, uniform: &str) -> bool {
        self.0
            .passes()
            .any(|(_, shader)| shader.instance().uniform(uniform).is_some())
    }

    fn has_sampler(&self, name: &str) -> bool {
        self.0.passes().any(|(_, shader)| {
            shader
                .interface()
                .textures
                .iter()
                .any(|own| own.name == name)
        })
    }

    fn notes(&self) -> Vec<String> {
        self.0.notes().to_vec()
    }
}

impl Project {
    fn debugger(&self, pass: Option<&str>) -> PyResult<Debugger> {
        let compiled =
            self.0
                .sources()
                .with_pass(pass, &CompileOptions::default(), Debugger::compile);
        compiled.map_err(run_error)?.map_err(compile_error)
    }
}

#[pyclass]
pub struct Player(project::Player);

#[pymethods]
impl Player {
    #[new]
    fn new(project: &Project, size: [u32; 2], start: f64, fps: Option<f64>) -> PyResult<Self> {
        let timeline = Timeline {
            start,
            ..Timeline::new(fps.unwrap_or(Timeline::USUAL_RATE))
        };
        let mut player = project::Player::new(&project.0, size, timeline).map_err(run_error)?;
        if fps.is_none() {
            player.step_at_site_rate(f64::INFINITY);
        }
        Ok(Self(player))
    }

    fn uniform(&mut self, name: &str, numbers: Vec<f64>) -> PyResult<()> {
        self.0.set_uniform(name, &numbers).map_err(run_error)
    }

    fn tint(&mut self, name: &str, color: &str) -> PyResult<()> {
        color
            .parse()
            .and_then(|color| self.0.set_color(name, color))
            .map_err(run_error)
    }

    fn footage(&mut self, name: &str, footage: &Footage, reading: Reading) -> PyResult<()> {
        let (mut feed, sampling) = (Feed::new(name, footage.lock().clone()), reading.parse()?);
        feed.fit = sampling.1;
        self.0.set_feed(&feed, sampling.0).map_err(run_error)
    }

    /// Picks the pass to draw, and gives its size.
    fn show_pass(&mut self, name: Option<&str>) -> PyResult<(u32, u32)> {
        self.0.show_pass(name).map_err(run_error)?;
        Ok(self.0.shown_size().into())
    }

    fn frames_per_second(&self) -> f64 {
        self.0.timeline().frames_per_second
    }

    /// Searches one pass, or all.
    fn find_faults(
        &mut self,
        py: Python,
        project: &Project,
        pass: Option<&str>,
        frame: u32,
        engine: Engine,
    ) -> PyResult<Vec<FaultRow>> {
        let names = pass.map_or_else(|| project.passes(), |name| vec![name]);
        let debuggers: Vec<_> = names
            .iter()
            .map(|name| project.debugger(Some(name)))
            .collect::<PyResult<_>>()?;
        let (named, [width, height]) = (
            Vec::from_iter(names.into_iter().zip(&debuggers)),
            self.0.shown_size(),
        );
        let report = engine.run(py, true, |options| {
            let mut picture = Picture::blank(Layout::new(Format::Rgba8, width, height))?;
            Ok(self
                .0
                .render_finding_faults(frame, &named, &picture.target()?, options)?)
        })?;
        Ok(report.faults.into_iter().map(fault_row).collect())
    }

    fn trace(
        &mut self,
        py: Python,
        project: &Project,
        pass: Option<&str>,
        place: (u32, [u32; 2]),
        engine: Engine,
    ) -> PyResult<TraceRow> {
        let (debugger, (frame, pixel), size) =
            (project.debugger(pass)?, place, self.0.shown_size());
        engine.run(py, true, |options| {
            let traced =
                debugger.trace_pixel(&self.0.frame(frame, options)?, pixel, size, options)?;
            Ok(trace_row(traced.trace, traced.color))
        })
    }

    fn picture(&mut self, name: &str, pixels: &Bound<PyAny>, reading: Reading) -> PyResult<()> {
        let (array, (sampling, fit), size) = (Array::new(pixels)?, reading.parse()?, self.0.size());
        let bind = || match fit {
            Some(fit) => {
                let fitted = array.picture()?.fitted(size, fit)?;
                self.0
                    .set_picture(name, &fitted.words, fitted.layout, sampling)
            }
            None => self
                .0
                .set_picture(name, array.words(), array.layout()?, sampling),
        };
        detached(pixels.py(), bind)?.map_err(run_error)
    }

    /// Binds the project's picture files, and says what is missing.
    fn open_pictures(&mut self, py: Python, uses_stand_ins: bool) -> PyResult<Vec<String>> {
        if uses_stand_ins {
            detached(py, || self.0.use_stand_ins())?.map_err(run_error)?;
        }
        detached(py, || self.0.open_pictures())?.map_err(run_error)?;
        Ok(self.0.gaps())
    }

    /// Draws an animation to a file, and gives any warnings.
    fn save_frames(
        &self,
        py: Python,
        film: Film,
        has_rate: bool,
        duration: Option<f64>,
        engine: Engine,
    ) -> PyResult<Vec<String>> {
        engine.run(py, true, |options| {
            let mut player = self.0.clone();
            if !has_rate {
                player.step_at_site_rate(film.destination()?.most_frames_per_second());
            }
            let counted = duration
                .map(|seconds| (seconds * player.timeline().frames_per_second).round() as u32);
            film.write(
                player.into_scene(film.frames.0..counted.unwrap_or(film.frames.1)),
                options,
            )
        })
    }

    fn render(
        &mut self,
        frame: u32,
        pixels: &Bound<PyAny>,
        blur: Blur,
        engine: Engine,
    ) -> PyResult<()> {
        let array = Array::new(pixels)?;
        engine.run(pixels.py(), true, |options| {
            let target = array.target(array.layout()?)?;
            Exposure::from(blur).draw(&mut self.0, frame, &target, options)
        })
    }
}
