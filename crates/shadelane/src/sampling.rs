//! Samplers as users name them.

use crate::interface::Convention;
use crate::{Error, Filter, Sampler, Wrap};

/// What was said of a picture's sampler. What was left unsaid follows the shader's convention.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Sampling {
    /// The filter, and whether it uses mipmaps.
    filter: Option<(Filter, bool)>,
    wrap: Option<Wrap>,
}

impl Sampling {
    /// Adds a filter (`nearest`, `linear`, `mipmap`) or a wrap (`clamp`, `repeat`, `mirror`, `decal`).
    pub fn with(mut self, word: &str) -> Result<Self, Error> {
        match word {
            "nearest" => self.filter = Some((Filter::Nearest, false)),
            "linear" => self.filter = self.filter.or(Some((Filter::Linear, false))),
            "mipmap" => self.filter = Some((Filter::Linear, true)),
            "clamp" => self.wrap = Some(Wrap::Clamp),
            "repeat" => self.wrap = Some(Wrap::Repeat),
            "mirror" => self.wrap = Some(Wrap::Mirror),
            "decal" => self.wrap = Some(Wrap::Decal),
            _ => {
                return Err(Error::Input(format!(
                    "`{word}` is not nearest, linear, mipmap, clamp, repeat, mirror or decal"
                )));
            }
        }
        Ok(self)
    }

    /// Words as for [`Sampling::with`], with commas between them.
    pub fn parse(words: &str) -> Result<Self, Error> {
        words
            .split(',')
            .try_fold(Self::default(), |sampling, word| sampling.with(word.trim()))
    }

    /// Takes what was left unsaid from `other`.
    pub fn or(self, other: Self) -> Self {
        Self {
            filter: self.filter.or(other.filter),
            wrap: self.wrap.or(other.wrap),
        }
    }

    /// As [`Sampling::sampler`]. A video or a sound is linear and clamped under any convention.
    #[cfg(feature = "media")]
    pub fn sampler_for(self, footage: &crate::media::Footage, convention: Convention) -> Sampler {
        self.sampler(footage.files().map_or(Convention::Plain, |_| convention))
    }

    /// The default is linear and clamped, or in a Shadertoy mipmapped and repeated.
    pub fn sampler(self, convention: Convention) -> Sampler {
        let is_shadertoy = convention == Convention::Shadertoy;
        let (filter, has_mipmaps) = self.filter.unwrap_or((Filter::Linear, is_shadertoy));
        let usual_wrap = match is_shadertoy {
            true => Wrap::Repeat,
            false => Wrap::Clamp,
        };
        Sampler {
            mipmap: has_mipmaps.then_some(Filter::Linear),
            ..Sampler::new(filter, self.wrap.unwrap_or(usual_wrap))
        }
    }
}
