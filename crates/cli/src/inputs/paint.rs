//! The value of `-i`, `--src` and `--dst`: a picture, footage, a colour or an effect.

use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::Result;
use shadelane::interface::{Convention, Interface};
use shadelane::media::{Feed, Fit, Footage, Picture};
use shadelane::{Color, Dialect, Paint, Sampling, Shader, Texture};

use crate::console;
use crate::numbers::Numbers;
use crate::source::SourceArguments;

#[derive(Clone)]
pub enum PaintArgument {
    Color([f32; 4]),
    File(PathBuf, Sampling, Option<Fit>),
}

pub enum LoadedPaint {
    Color([f32; 4]),
    Picture(Picture, Sampling, Option<Fit>),
    Footage(Box<Feed>, Sampling),
    Effect(Shader),
}

impl FromStr for PaintArgument {
    type Err = String;

    fn from_str(mut text: &str) -> Result<Self, String> {
        if let Ok(Color(color)) = text.trim_start_matches("color:").parse() {
            return Ok(Self::Color(color));
        }
        if let Some(channels) = text.strip_prefix("color:") {
            return match channels.parse::<Numbers>()?.0[..] {
                [r, g, b] => Ok(Self::Color([r, g, b, 1.0].map(|c| c as f32))),
                [r, g, b, a] => Ok(Self::Color([r, g, b, a].map(|c| c as f32))),
                _ => Err("expected color:R,G,B,A".to_owned()),
            };
        }
        // Options are taken from the end, since a path may have commas of its own.
        let (mut sampling, mut fit) = (Sampling::default(), None);
        while let Some((rest, option)) = text.rsplit_once(',') {
            if option.contains('.') {
                break;
            }
            match option.parse() {
                Ok(own) => fit = Some(own),
                Err(_) => {
                    sampling = sampling
                        .with(option)
                        .map_err(|error| format!("{error}, nor fit, cover or stretch"))?
                }
            }
            text = rest;
        }
        Ok(Self::File(text.into(), sampling, fit))
    }
}

impl PaintArgument {
    /// Its file, if that is a shader and not a picture.
    pub fn effect_file(&self) -> Option<&Path> {
        match self {
            Self::File(path, ..) if Dialect::of_file(path).is_some() => Some(path),
            _ => None,
        }
    }

    pub fn load(&self, name: &str, source: &SourceArguments) -> Result<LoadedPaint> {
        Ok(match self {
            Self::Color(color) => LoadedPaint::Color(*color),
            Self::File(path, ..) if self.effect_file().is_some() => {
                let effect = source.for_child().read(path)?.compile()?;
                console::show(effect.warnings());
                LoadedPaint::Effect(effect)
            }
            Self::File(path, sampling, fit) if Footage::is_at(path) => {
                let mut feed = Feed::new(name, Footage::open(path)?);
                feed.fit = *fit;
                LoadedPaint::Footage(Box::new(feed), *sampling)
            }
            Self::File(path, sampling, fit) => {
                LoadedPaint::Picture(Picture::open(path)?, *sampling, *fit)
            }
        })
    }
}

impl LoadedPaint {
    pub fn picture(&self) -> Option<&Picture> {
        match self {
            Self::Picture(picture, ..) => Some(picture),
            Self::Footage(feed, _) => feed.picture(),
            Self::Color(_) | Self::Effect(_) => None,
        }
    }

    /// Its size, if a render with none of its own should take it.
    pub fn leading_size(&mut self, convention: Convention) -> Result<Option<[u32; 2]>> {
        Ok(match self {
            Self::Footage(feed, _) => feed.footage.size()?,
            _ => self
                .picture()
                .map(Picture::size)
                .filter(|&size| convention.takes_size_from(size)),
        })
    }

    /// Scales a picture to the frame, if that was asked for.
    pub fn fit_to(&mut self, size: [u32; 2]) -> Result<()> {
        if let Self::Picture(picture, _, Some(fit)) = self
            && picture.size() != size
        {
            *picture = picture.fitted(size, *fit)?;
        }
        Ok(())
    }

    /// For the child or sampler `name`, or for an operand if the shader has none of that name.
    pub fn paint(&self, interface: &Interface, name: &str) -> Result<Paint<'_>> {
        Ok(match self {
            Self::Color(color) => Paint::Color(*color),
            Self::Effect(effect) => effect.instance().into(),
            // It is bound anew for each frame.
            Self::Footage(..) => Paint::Color([0.0; 4]),
            Self::Picture(picture, sampling, _) => {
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
