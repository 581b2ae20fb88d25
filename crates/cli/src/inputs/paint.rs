//! The value of `-i`, `--src` and `--dst`: a picture, a colour or an effect.

use std::path::PathBuf;
use std::str::FromStr;

use anyhow::{Result, bail, ensure};
use shadelane::interface::{Convention, Dimension, Interface};
use shadelane::{Format, Layout, Paint, RowOrder, Sampling, Shader, Texture, files};

use crate::console;
use crate::files::picture::Picture;
use crate::numbers::Numbers;
use crate::source::SourceArguments;

#[derive(Clone)]
pub enum PaintArgument {
    Color([f32; 4]),
    File(PathBuf, Sampling),
}

pub enum LoadedPaint {
    Color([f32; 4]),
    Picture(Picture, Sampling),
    Effect(Shader),
}

impl FromStr for PaintArgument {
    type Err = String;

    fn from_str(mut text: &str) -> Result<Self, String> {
        if let Some(channels) = text.strip_prefix("color:") {
            return match channels.parse::<Numbers>()?.0[..] {
                [r, g, b] => Ok(Self::Color([r, g, b, 1.0].map(|c| c as f32))),
                [r, g, b, a] => Ok(Self::Color([r, g, b, a].map(|c| c as f32))),
                _ => Err("expected color:R,G,B,A".to_owned()),
            };
        }
        // Options are taken from the end, since a path may have commas of its own.
        let mut sampling = Sampling::default();
        while let Some((rest, option)) = text.rsplit_once(',') {
            if option.contains('.') {
                break;
            }
            sampling = sampling.with(option).map_err(|error| error.to_string())?;
            text = rest;
        }
        Ok(Self::File(text.into(), sampling))
    }
}

impl PaintArgument {
    pub fn load(&self, source: &SourceArguments) -> Result<LoadedPaint> {
        Ok(match self {
            Self::Color(color) => LoadedPaint::Color(*color),
            Self::File(path, _) if files::implied_by(path).is_some() => {
                let effect = source.for_child().read(path)?.compile()?;
                console::show(effect.warnings());
                LoadedPaint::Effect(effect)
            }
            Self::File(path, sampling) => LoadedPaint::Picture(Picture::read(path)?, *sampling),
        })
    }
}

impl LoadedPaint {
    pub fn size(&self) -> Option<[u32; 2]> {
        match self {
            Self::Picture(picture, _) => Some([picture.layout.width, picture.layout.height]),
            Self::Color(_) | Self::Effect(_) => None,
        }
    }

    /// For an SkSL child.
    pub fn paint(&self) -> Result<Paint<'_>> {
        Ok(match self {
            Self::Color(color) => Paint::Color(*color),
            Self::Effect(effect) => effect.instance().into(),
            Self::Picture(picture, sampling) => Texture::new(&picture.words, picture.layout)?
                .with_sampler(sampling.sampler(Convention::Plain))
                .into(),
        })
    }

    /// For the GLSL sampler `name`.
    pub fn texture(&self, interface: &Interface, name: &str) -> Result<Texture<'_>> {
        let declared = interface.textures.iter().find(|t| t.name == name);
        let shape = declared.map_or((Dimension::D2, false), |t| (t.dimension, t.is_array));
        match self {
            Self::Effect(_) => bail!("`{name}` is a sampler, so it takes a picture or a colour"),
            Self::Color(color) => {
                let faces = if shape.0 == Dimension::Cube { 6 } else { 1 };
                let texels = shadelane::Buffer::owned(color.map(f32::to_bits).repeat(faces));
                let layout = Layout::new(Format::Rgba32, 1, 1).with_layers(faces as u32);
                Ok(Texture::from_buffer(texels, layout)?)
            }
            Self::Picture(picture, sampling) => {
                let layout = layered(picture.layout, shape, name)?;
                let sampler = sampling.sampler(interface.convention);
                Ok(Texture::new(&picture.words, layout)?.with_sampler(sampler))
            }
        }
    }
}

/// Cuts a picture into the layers that a sampler or image needs: squares, from the top down.
pub fn layered(layout: Layout, shape: (Dimension, bool), name: &str) -> Result<Layout> {
    let Layout { width, height, .. } = layout;
    let side = match shape {
        (Dimension::Buffer, _) => {
            let row = Layout::new(layout.format, width * height, 1);
            return Ok(row.with_rows(RowOrder::Coordinate));
        }
        (Dimension::D1, true) => 1,
        (Dimension::D3 | Dimension::Cube, _) | (_, true) => width,
        (_, false) => return Ok(layout),
    };
    ensure!(
        height.is_multiple_of(side),
        "`{name}` has layers, so its picture must be a column of squares, not {width}x{height}"
    );
    Ok(Layout {
        height: side,
        layers: height / side,
        ..layout
    })
}
