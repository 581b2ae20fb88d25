//! What a pass reads as one of its `iChannel`s, and how the site makes a texture of it.

use std::path::PathBuf;

use crate::interface::{Convention, Dimension};
use crate::{Buffer, Error, Format, Layout, RowOrder, Sampling, Texture};

#[derive(Clone, Debug)]
pub(super) struct Channel {
    pub feed: Feed,
    pub sampler_type: &'static str,
    pub sampling: Sampling,
    /// The site's `vflip`. `None` is upright.
    pub flips: Option<bool>,
    pub is_srgb: bool,
    /// Whether only the picture's red is kept.
    pub is_red: bool,
    /// Whether it is a sound or a video, whose `iChannelTime` runs.
    pub plays: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Feed {
    Buffer(usize),
    /// One file, or a cube's six.
    Files(Vec<PathBuf>),
    /// A keyboard, a video or the like, by the site's name for it.
    Live(String),
}

impl Channel {
    pub fn new(feed: Feed) -> Self {
        let is_cube = matches!(&feed, Feed::Files(faces) if faces.len() == 6);
        let plays =
            matches!(&feed, Feed::Live(kind) if kind == "video" || kind.starts_with("music"));
        Self {
            feed,
            sampler_type: if is_cube { "samplerCube" } else { "sampler2D" },
            sampling: Sampling::default(),
            flips: None,
            is_srgb: false,
            is_red: false,
            plays,
        }
    }

    /// The site's defaults: a picture has mipmaps and repeats, and a buffer does neither.
    pub fn convention(&self) -> Convention {
        match self.feed {
            Feed::Buffer(_) => Convention::Plain,
            Feed::Files(_) | Feed::Live(_) => Convention::Shadertoy,
        }
    }

    /// What the site has while no key is down, or no sound is heard.
    pub fn at_rest(&self) -> Option<Result<Texture<'static>, Error>> {
        let Feed::Live(kind) = &self.feed else {
            return None;
        };
        // A sound's rows are its spectrum and its wave.
        let (width, rows) = match kind.as_str() {
            "keyboard" => (256, &[0, 0, 0][..]),
            "music" | "musicstream" | "mic" => (512, &[0, 128][..]),
            _ => return None,
        };
        let row = |&red| std::iter::repeat_n(u32::from_le_bytes([red, 0, 0, 255]), width as usize);
        let texels = Buffer::owned(rows.iter().flat_map(row).collect());
        let layout = Layout::new(Format::Rgba8, width, rows.len() as u32);
        let texture = Texture::from_buffer(texels, layout.with_rows(RowOrder::Coordinate));
        Some(texture.map(|texture| texture.with_sampler(self.sampling.sampler(Convention::Plain))))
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
        Ok(texture.with_sampler(self.sampling.sampler(self.convention())))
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
