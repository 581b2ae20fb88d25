//! A shader's inputs for one call, and the ways to run it on them.

use pyo3::prelude::*;
use pyo3::types::PyByteArray;
use shadelane::interface::Convention;
use shadelane::media::{self, Exposure, Feed, Fit, Picture, Playback, Scene};
use shadelane::{
    Alpha, Batch, Buffer, Color, Error, Instance, Layout, Moment, Paint, RowOrder, Sampling,
    Shader, Texture, Timeline,
};

use crate::array::Array;
use crate::errors::run_error;
use crate::footage::{self, Footage};
use crate::pictures::Film;
use crate::program::Program;
use crate::running::Engine;

/// The inputs that have been given, in order.
#[pyclass]
pub struct Inputs {
    shader: Shader,
    given: Vec<(String, Value)>,
}

enum Value {
    Uniform(Vec<f64>),
    Block(Array),
    Picture(Array, Layout, Sampling, Option<Fit>),
    Footage(Footage, Sampling, Option<Fit>),
    Tint(Color),
    Sampler(Sampling),
    Color([f32; 4]),
    Effect(Inputs),
}

/// The start time and the frame rate; in an animation, also the frame and the range that it is in.
#[derive(FromPyObject, Clone, Copy)]
pub struct When(f64, f64, Option<(u32, u32, u32)>);

impl When {
    fn moment(self) -> Moment {
        match self {
            Self(start, frames_per_second, None) => Moment::at(start, frames_per_second),
            Self(.., Some((frame, first, end))) => self.timeline(first..end).moment(frame),
        }
    }

    fn timeline(self, frames: std::ops::Range<u32>) -> Timeline {
        Timeline {
            frames_per_second: self.1,
            start: self.0,
            transition: Some(frames),
        }
    }
}

/// The words for a sampler, and how the picture is fitted.
#[derive(FromPyObject)]
pub struct Reading(Vec<String>, Option<String>);

impl Reading {
    pub fn parse(&self) -> PyResult<(Sampling, Option<Fit>)> {
        Ok((sampling(&self.0)?, footage::fit(self.1.as_deref())?))
    }
}

/// The samples and the shutter.
#[derive(FromPyObject, Clone, Copy)]
pub struct Blur(Option<u32>, f64);

impl From<Blur> for Exposure {
    fn from(Blur(samples, shutter): Blur) -> Self {
        Self { samples, shutter }
    }
}

fn sampling(words: &[String]) -> PyResult<Sampling> {
    let add = |sampling: Sampling, word: &String| sampling.with(word);
    (words.iter().try_fold(Sampling::default(), add)).map_err(run_error)
}

fn alpha(is_premultiplied: bool) -> Alpha {
    match is_premultiplied {
        true => Alpha::Premultiplied,
        false => Alpha::Straight,
    }
}

#[pymethods]
impl Inputs {
    #[new]
    fn new(program: &Program) -> Self {
        Self {
            shader: program.0.clone(),
            given: Vec::new(),
        }
    }

    fn uniform(&mut self, name: String, numbers: Vec<f64>) {
        self.given.push((name, Value::Uniform(numbers)));
    }

    fn block(&mut self, name: String, array: &Bound<PyAny>) -> PyResult<()> {
        self.given.push((name, Value::Block(Array::new(array)?)));
        Ok(())
    }

    fn picture(
        &mut self,
        name: String,
        pixels: &Bound<PyAny>,
        reading: Reading,
        is_premultiplied: bool,
        is_upright: bool,
    ) -> PyResult<()> {
        let array = Array::new(pixels)?;
        let layout = array.layout().map_err(run_error)?;
        let layout = layout.with_alpha(alpha(is_premultiplied));
        let layout = layout.with_rows(match is_upright {
            true => RowOrder::Picture,
            false => RowOrder::Coordinate,
        });
        let (sampling, fit) = reading.parse()?;
        let picture = Value::Picture(array, layout, sampling, fit);
        self.given.push((name, picture));
        Ok(())
    }

    fn footage(&mut self, name: String, footage: &Footage, reading: Reading) -> PyResult<()> {
        let (sampling, fit) = reading.parse()?;
        self.given
            .push((name, Value::Footage(footage.clone(), sampling, fit)));
        Ok(())
    }

    fn tint(&mut self, name: String, color: &str) -> PyResult<()> {
        self.given
            .push((name, Value::Tint(color.parse().map_err(run_error)?)));
        Ok(())
    }

    fn sampler(&mut self, name: String, words: &str) -> PyResult<()> {
        self.given.push((
            name,
            Value::Sampler(Sampling::parse(words).map_err(run_error)?),
        ));
        Ok(())
    }

    fn color(&mut self, name: String, color: [f32; 4]) {
        self.given.push((name, Value::Color(color)));
    }

    /// Takes the inputs out of `effect`.
    fn effect(&mut self, name: String, effect: &mut Inputs) {
        let (shader, given) = (effect.shader.clone(), std::mem::take(&mut effect.given));
        self.given
            .push((name, Value::Effect(Self { shader, given })));
    }

    /// Draws in `pixels` the part of a picture that starts at `origin`. As `dispatch` does, it
    /// gives the names of the inputs that were left out.
    fn render(
        &self,
        pixels: &Bound<PyAny>,
        place: ([u32; 2], [u32; 2]),
        when: When,
        form: (bool, Blur),
        engine: Engine,
    ) -> PyResult<Vec<String>> {
        let (array, (origin, size), (is_premultiplied, blur)) = (Array::new(pixels)?, place, form);
        engine.run(pixels.py(), self.writes_nothing(), |options| {
            let layout = array.layout()?.with_alpha(alpha(is_premultiplied));
            let target = array.target(layout)?.as_tile(origin, size)?;
            let instance = self.instance_at(size, when)?;
            let gaps = gaps(&instance);
            match Exposure::from(blur) {
                plain if plain == Exposure::default() => instance.render(&target, options)?,
                exposure => exposure.draw(
                    &mut Playback::at(instance, when.moment()),
                    0,
                    &target,
                    options,
                )?,
            }
            Ok(gaps)
        })
    }

    /// Draws an animation to a file. Gives the inputs that were left out, and any warnings.
    fn save_frames(
        &self,
        py: Python,
        film: Film,
        picture: ([u32; 2], Option<Vec<u8>>, bool, bool),
        when: When,
        engine: Engine,
    ) -> PyResult<(Vec<String>, Vec<String>)> {
        let ((size, profile, is_premultiplied, follows_sizes), (first, end)) =
            (picture, film.frames);
        engine.run(py, self.writes_nothing(), |options| {
            let mut instance = self.instance(size, None)?;
            instance.set_moment(size, when.moment());
            let gaps = gaps(&instance);
            let transition = when.2.map_or(first..end, |own| own.1..own.2);
            let playback =
                Playback::new(instance, when.timeline(transition)).with_feeds(self.feeds(""));
            let mut scene = Scene::new(playback, size).over(first..end);
            scene.follows_sizes = follows_sizes;
            (scene.profile, scene.pixels.premultiplied) = (profile.clone(), is_premultiplied);
            Ok((gaps, film.write(scene, options)?))
        })
    }

    fn dispatch(
        &self,
        py: Python,
        groups: [u32; 3],
        size: Option<[u32; 2]>,
        when: When,
        engine: Engine,
    ) -> PyResult<Vec<String>> {
        engine.run(py, false, |options| {
            let instance = self.instance_at(size.unwrap_or_default(), when)?;
            instance.dispatch(groups, options)?;
            Ok(gaps(&instance))
        })
    }

    /// Calls a function `count` times, and gives the bytes of each result.
    fn call<'py>(
        &self,
        py: Python<'py>,
        count: u32,
        arguments: Vec<Bound<PyAny>>,
        engine: Engine,
    ) -> PyResult<Vec<Bound<'py, PyByteArray>>> {
        let arrays = arguments
            .iter()
            .map(Array::new)
            .collect::<PyResult<Vec<_>>>()?;
        let interface = self.shader.interface();
        let outputs = engine.run(py, self.writes_nothing(), |options| {
            let mut batch = Batch::new(count);
            for (parameter, array) in interface.inputs.iter().zip(&arrays) {
                batch = batch.with_input(&parameter.field.name, array.words());
            }
            Ok(self
                .instance([1, 1], Some(Moment::at(0.0, Moment::USUAL_RATE)))?
                .run_batch(&batch, options)?)
        })?;
        let results = interface.outputs.iter().map(|result| {
            let bytes = outputs.get(&result.field.name).map_err(run_error)?;
            Ok(PyByteArray::new(py, bytes))
        });
        results.collect()
    }
}

impl Inputs {
    pub fn instance_at(&self, size: [u32; 2], when: When) -> Result<Instance<'_>, Error> {
        let mut instance = self.instance(size, Some(when.moment()))?;
        instance.set_moment(size, when.moment());
        Ok(instance)
    }

    pub fn writes_nothing(&self) -> bool {
        let interface = self.shader.interface();
        let has_images = interface.textures.iter().any(|texture| texture.is_image);
        interface.blocks.is_empty() && !has_images || self.shader.instance().written().is_empty()
    }

    /// The footage of this shader and of its children, whose paths start with `prefix`.
    fn feeds(&self, prefix: &str) -> Vec<Feed> {
        let feeds = self.given.iter().flat_map(|(name, value)| match value {
            Value::Footage(footage, sampling, fit) => {
                let mut feed = Feed::new(format!("{prefix}{name}"), footage.lock().clone());
                (feed.sampler, feed.fit) = (
                    sampling.sampler_for(&feed.footage, Convention::of(self.shader.interface())),
                    *fit,
                );
                vec![feed]
            }
            Value::Effect(effect) => effect.feeds(&format!("{prefix}{name}.")),
            _ => Vec::new(),
        });
        feeds.collect()
    }

    /// With no moment, footage is left for the caller to bind.
    fn instance(&self, size: [u32; 2], moment: Option<Moment>) -> Result<Instance<'_>, Error> {
        let convention = Convention::of(self.shader.interface());
        let mut instance = self.shader.instance();
        for (name, value) in &self.given {
            let is_written = || instance.written().contains(&name.as_str());
            let paint = match value {
                Value::Uniform(numbers) => {
                    instance.set_uniform(name, numbers)?;
                    continue;
                }
                Value::Sampler(sampling) => {
                    instance.set_sampler(name, sampling.sampler(convention))?;
                    continue;
                }
                Value::Block(array) => {
                    let buffer = array.buffer(is_written);
                    instance.set_buffer(name.as_str(), buffer)?;
                    continue;
                }
                Value::Tint(color) => {
                    instance.set_color(name, *color)?;
                    continue;
                }
                Value::Footage(footage, sampling, fit) => match moment {
                    None => Paint::Color([0.0; 4]),
                    Some(Moment {
                        seconds,
                        frames_per_second,
                        ..
                    }) => {
                        let mut footage = footage.lock();
                        let (sampler, fit) = (
                            sampling.sampler_for(&footage, convention),
                            fit.filter(|_| !footage.is_sound()),
                        );
                        owned(footage.picture_at(seconds, frames_per_second)?, size, fit)?
                            .with_sampler(sampler)
                            .into()
                    }
                },
                Value::Picture(array, layout, sampling, fit @ Some(_)) => {
                    let picture = Picture {
                        layout: layout.with_stride(layout.width),
                        ..array.picture()?
                    };
                    owned(&picture, size, *fit)?
                        .with_sampler(sampling.sampler(convention))
                        .into()
                }
                Value::Picture(array, layout, sampling, None) => {
                    let sampler = sampling.sampler(convention);
                    // SkSL writes to no input, and plain words are searched for alpha much faster.
                    let texels = match self.shader.interface().textures.is_empty() {
                        true => Buffer::new(array.words()),
                        false => array.buffer(is_written),
                    };
                    Paint::Image(Texture::from_buffer(texels, *layout)?.with_sampler(sampler))
                }
                Value::Color(color) => Paint::Color(*color),
                Value::Effect(effect) => Paint::Effect(effect.instance(size, moment)?),
            };
            instance.set_input(name, paint)?;
        }
        Ok(instance)
    }
}

/// A copy of a picture, scaled to the frame if that was asked for.
fn owned(picture: &Picture, size: [u32; 2], fit: Option<Fit>) -> media::Result<Texture<'static>> {
    let fitted = fit
        .filter(|_| picture.size() != size)
        .map(|fit| picture.fitted(size, fit))
        .transpose()?;
    let picture = fitted.as_ref().unwrap_or(picture);
    Ok(Texture::from_buffer(
        Buffer::owned(picture.words.to_vec()),
        picture.layout,
    )?)
}

/// The names of all the inputs that have been given nothing.
fn gaps(instance: &Instance) -> Vec<String> {
    let gaps = instance.gaps();
    [gaps.uniforms, gaps.resources].concat()
}
