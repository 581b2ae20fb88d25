//! What a pass reads as one of its `iChannel`s, and how the site makes a texture of it.

use std::path::PathBuf;

use crate::interface::{Convention, Dimension};
use crate::media::Picture;
use crate::{Buffer, Error, Format, Layout, RowOrder, Sampler, Sampling, Texture};

#[derive(Clone, Debug)]
pub(super) struct Channel {
    pub input: Input,
    pub kind: Medium,
    pub sampling: Sampling,
    /// The site's `vflip`. `None` is upright.
    pub flips: Option<bool>,
    pub is_srgb: bool,
    /// Whether only the picture's red is kept.
    pub is_red: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Input {
    /// What the pass of this name drew.
    Pass(String),
    /// One file, or a cube's six.
    Files(Vec<PathBuf>),
    /// A device or a stream, by the site's name for it.
    Live(String),
    /// The caller has given a picture or footage.
    Given,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Medium {
    Texture,
    Cube,
    Volume,
    Video,
    Sound,
    Keyboard,
}

impl Medium {
    pub fn unusual_sampler(self) -> Option<&'static str> {
        match self {
            Self::Cube => Some("samplerCube"),
            Self::Volume => Some("sampler3D"),
            _ => None,
        }
    }
}

impl Channel {
    pub fn new(input: Input) -> Self {
        let kind = match &input {
            Input::Files(faces) if faces.len() == 6 => Medium::Cube,
            Input::Pass(name) if name == super::sources::CUBE => Medium::Cube,
            _ => Medium::Texture,
        };
        Self {
            input,
            kind,
            sampling: Sampling::default(),
            flips: None,
            is_srgb: false,
            is_red: false,
        }
    }

    /// The pass that it reads, if it reads one.
    pub fn pass(&self) -> Option<&str> {
        match &self.input {
            Input::Pass(name) => Some(name),
            _ => None,
        }
    }

    /// Whether its `iChannelTime` runs.
    pub fn plays(&self) -> bool {
        matches!(self.kind, Medium::Video | Medium::Sound)
    }

    /// The site's defaults: a picture has mipmaps and repeats, and a buffer or a video does neither.
    pub fn sampler(&self) -> Sampler {
        let is_picture = self.pass().is_none() && !self.plays() && self.kind != Medium::Keyboard;
        self.sampling.sampler(if is_picture {
            Convention::Shadertoy
        } else {
            Convention::Plain
        })
    }

    /// What the site has while no key is down, or no sound is heard.
    pub fn at_rest(&self) -> Option<(Vec<u32>, Layout)> {
        // A sound's rows are its spectrum and its wave.
        let (width, rows) = match self.kind {
            Medium::Keyboard => (256, &[0, 0, 0][..]),
            Medium::Sound => (512, &[0, 128][..]),
            _ => return None,
        };
        let row = |&red| std::iter::repeat_n(u32::from_le_bytes([red, 0, 0, 255]), width as usize);
        let layout = Layout::new(Format::Rgba8, width, rows.len() as u32);
        Some((
            rows.iter().flat_map(row).collect(),
            layout.with_rows(RowOrder::Coordinate),
        ))
    }

    /// A frame of footage as this channel reads it. It is copied only if it must be converted.
    pub fn frame<'a>(&self, picture: &'a Picture) -> Result<Texture<'a>, Error> {
        if self.is_srgb {
            return self.texture(picture.words.to_vec(), picture.layout, Dimension::D2);
        }
        let rows = if self.flips == Some(false) {
            RowOrder::Coordinate
        } else {
            picture.layout.rows
        };
        Ok(
            Texture::new(&picture.words, picture.layout.with_rows(rows))?
                .with_sampler(self.sampler()),
        )
    }

    /// A picture as this channel reads it. A cube or volume is a column of squares.
    pub fn texture(
        &self,
        mut words: Vec<u32>,
        mut layout: Layout,
        dimension: Dimension,
    ) -> Result<Texture<'static>, Error> {
        if self.is_srgb || self.is_red {
            let (from, each) = (layout.format, layout.format.words());
            layout.format = if self.is_srgb { Format::Rgba32 } else { from };
            let converted = words.chunks_exact(each).flat_map(|pixel| {
                let mut color = from.decode(|word| pixel[word as usize]);
                if self.is_srgb {
                    color[..3].iter_mut().for_each(|part| *part = linear(*part));
                }
                if self.is_red {
                    color = [color[0], 0.0, 0.0, 1.0];
                }
                layout
                    .format
                    .encode(color)
                    .into_iter()
                    .take(layout.format.words())
            });
            words = converted.collect();
        }
        if dimension != Dimension::D2 && layout.height.is_multiple_of(layout.width) {
            (layout.layers, layout.height) = (layout.height / layout.width, layout.width);
        }
        match self.flips {
            Some(true) if dimension == Dimension::Cube => turn_cube_over(&mut words, layout),
            Some(false) => layout.rows = RowOrder::Coordinate,
            _ => {}
        }
        let texture = Texture::from_buffer(Buffer::owned(words), layout)?;
        Ok(texture.with_sampler(self.sampler()))
    }
}

/// Mirrors a cube in y: each face is upside down, and the top and bottom change places.
fn turn_cube_over(words: &mut Vec<u32>, layout: Layout) {
    let row = layout.stride as usize * layout.format.words();
    let faces: Vec<_> = words
        .chunks((row * layout.height as usize).max(1))
        .collect();
    if let [east, west, top, bottom, north, south] = faces[..] {
        let faces = [east, west, bottom, top, north, south].into_iter();
        let rows = faces.flat_map(|face| face.chunks(row).rev());
        *words = rows.flatten().copied().collect();
    }
}

/// The light that an sRGB channel stands for.
fn linear(encoded: f32) -> f32 {
    match encoded <= 0.04045 {
        true => encoded / 12.92,
        false => ((f64::from(encoded) + 0.055) / 1.055).powf(2.4) as f32,
    }
}
