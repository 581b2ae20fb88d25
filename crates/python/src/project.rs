//! Multipass Shadertoys.

use std::path::PathBuf;

use pyo3::prelude::*;
use shadelane::project::{self, LoadError};
use shadelane::{CompileOptions, Timeline};

use crate::array::Array;
use crate::errors::{InputError, compile_error, run_error};
use crate::inputs::sampling;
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

    fn passes(&self) -> Vec<&'static str> {
        self.0.passes().map(|(name, _)| name).collect()
    }

    fn notes(&self) -> Vec<String> {
        self.0.notes().to_vec()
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

    fn picture(&mut self, name: &str, pixels: &Bound<PyAny>, sampler: Vec<String>) -> PyResult<()> {
        let (array, sampling) = (Array::new(pixels)?, sampling(&sampler)?);
        let bind = || (self.0).set_picture(name, array.words(), array.layout()?, sampling);
        detached(pixels.py(), bind)?.map_err(run_error)
    }

    /// Binds the project's picture files, and says what is missing.
    fn open_pictures(&mut self, py: Python) -> PyResult<Vec<String>> {
        detached(py, || self.0.open_pictures())?.map_err(run_error)?;
        Ok(self.0.gaps())
    }

    /// Draws an animation to a file, and gives any warnings.
    fn save_frames(
        &self,
        py: Python,
        film: Film,
        has_rate: bool,
        engine: Engine,
    ) -> PyResult<Vec<String>> {
        engine.run(py, true, |options| {
            let mut player = self.0.clone();
            if !has_rate {
                player.step_at_site_rate(film.destination()?.most_frames_per_second());
            }
            film.write(player.into_scene(film.frames.0..film.frames.1), options)
        })
    }

    fn render(&mut self, frame: u32, pixels: &Bound<PyAny>, engine: Engine) -> PyResult<()> {
        let array = Array::new(pixels)?;
        engine.run(pixels.py(), true, |options| {
            let target = array.target(array.layout()?)?;
            Ok(self.0.frame(frame, options)?.render(&target, options)?)
        })
    }
}
