//! The value of `-i`, `--src` and `--dst`: a picture, a colour or an effect.

use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::Result;
use shadelane::interface::{Convention, Interface};
use shadelane::media::Picture;
use shadelane::{Dialect, Paint, Sampling, Shader, Texture};

use crate::console;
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
    /// Its file, if that is a shader and not a picture.
    pub fn effect_file(&self) -> Option<&Path> {
        match self {
            Self::File(path, _) if Dialect::of_file(path).is_some() => Some(path),
            _ => None,
        }
    }

    pub fn load(&self, source: &SourceArguments) -> Result<LoadedPaint> {
        Ok(match self {
            Self::Color(color) => LoadedPaint::Color(*color),
            Self::File(path, _) if self.effect_file().is_some() => {
                let effect = source.for_child().read(path)?.compile()?;
                console::show(effect.warnings());
                LoadedPaint::Effect(effect)
            }
            Self::File(path, sampling) => LoadedPaint::Picture(Picture::open(path)?, *sampling),
        })
    }
}

impl LoadedPaint {
    pub fn picture(&self) -> Option<&Picture> {
        match self {
            Self::Picture(picture, _) => Some(picture),
            Self::Color(_) | Self::Effect(_) => None,
        }
    }

    /// For the child or sampler `name`, or for an operand if the shader has none of that name.
    pub fn paint(&self, interface: &Interface, name: &str) -> Result<Paint<'_>> {
        Ok(match self {
            Self::Color(color) => Paint::Color(*color),
            Self::Effect(effect) => effect.instance().into(),
            Self::Picture(picture, sampling) => {
                let layout = match interface.textures.iter().find(|own| own.name == name) {
                    Some(declared) => picture.layout_for(declared)?,
                    None => picture.layout,
                };
                let sampler = sampling.sampler(Convention::of(interface));
                Texture::new(&picture.words, layout)?
                    .with_sampler(sampler)
                    .into()
            }
        })
    }
}
