//! Picture files, and animations.

use std::io::Cursor;
use std::path::PathBuf;
use std::sync::Mutex;

use pyo3::prelude::*;
use pyo3::types::PyByteArray;
use shadelane::media::{self, Destination, Event, FileType, Picture, Scene};
use shadelane::{Alpha, Format, RunOptions};

use crate::array::Array;
use crate::errors::media_error;
use crate::inputs::Blur;
use crate::running::detached;

/// The bytes, their shape and NumPy's name for their type, any colour profile, and whether the
/// colours are premultiplied.
type Decoded<'py> = (
    Bound<'py, PyByteArray>,
    [u32; 3],
    &'static str,
    Option<Vec<u8>>,
    bool,
);

#[pyfunction]
pub fn read_picture(py: Python<'_>, path: PathBuf) -> PyResult<Decoded<'_>> {
    let Picture {
        words,
        layout,
        profile,
    } = detached(py, || Picture::open(path))?.map_err(media_error)?;
    let dtype = match layout.format {
        Format::Rgba8 => "uint8",
        Format::Rgba16 => "uint16",
        Format::Rgba16Float => "float16",
        _ => "float32",
    };
    let (bytes, shape) = (
        PyByteArray::new(py, words.bytes()),
        [layout.layers, layout.height, layout.width],
    );
    Ok((
        bytes,
        shape,
        dtype,
        profile,
        layout.alpha == Alpha::Premultiplied,
    ))
}

/// Writes a file, or with no path gives the bytes of a PNG.
#[pyfunction]
pub fn write_picture(
    pixels: &Bound<PyAny>,
    profile: Option<Vec<u8>>,
    path: Option<PathBuf>,
) -> PyResult<Vec<u8>> {
    let array = Array::new(pixels)?;
    let written = detached(pixels.py(), || {
        let (picture, mut bytes) = (
            Picture {
                profile,
                ..array.picture()?
            },
            Cursor::new(Vec::new()),
        );
        match path {
            Some(path) => picture.save(path)?,
            None => picture.write(FileType::Png, &mut bytes)?,
        }
        Ok(bytes.into_inner())
    });
    written?.map_err(media_error)
}

/// Where an animation goes, its frames, their depth, what is under them, and how well they are drawn.
#[derive(FromPyObject)]
pub struct Film {
    path: PathBuf,
    pub frames: (u32, u32),
    is_deep: bool,
    background: Option<String>,
    quality: Option<u8>,
    blur: Blur,
}

impl Film {
    pub fn destination(&self) -> media::Result<Destination> {
        Destination::new(&self.path, true)
    }

    /// Draws a scene to the file, and gives any warnings.
    pub fn write(&self, scene: Scene, options: &RunOptions) -> media::Result<Vec<String>> {
        let warnings = Mutex::new(Vec::new());
        let listener = |event: Event| {
            if let (Event::Warning(text), Ok(mut all)) = (event, warnings.lock()) {
                all.push(text.to_owned());
            }
        };
        let mut scene = scene;
        let background = self.background.as_deref().map(str::parse).transpose();
        scene.pixels.background =
            background.map_err(|why: &str| media::Error::Request(why.into()))?;
        (scene.pixels.quality, scene.exposure) = (self.quality, self.blur.into());
        scene.pixels.format = self.is_deep.then_some(Format::Rgba16);
        (scene.options, scene.listener) = (*options, &listener);
        self.destination()?.write(&mut scene)?;
        drop(scene);
        Ok(warnings.into_inner().unwrap_or_default())
    }
}
