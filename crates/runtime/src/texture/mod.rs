//! Pictures that a shader reads, and how it filters them.

mod bound;
mod mipmap;
mod premultiply;
mod sampler;

use std::borrow::Cow;

use bytemuck::Pod;
use shadelane_ir::launch::Words;

pub use bound::{BoundTexture, Swizzle, ViewLayout};
pub(crate) use bound::{TextureShape, descriptor};
pub use sampler::{Compare, Filter, Sampler, SamplerState, Wrap};

use crate::error::require;
use crate::{Buffer, Error, Layout, Target};

/// Pixels for a sampler, a storage image or an SkSL child shader.
#[derive(Clone, Debug)]
pub struct Texture<'a> {
    texels: Buffer<'a>,
    layout: Layout,
    levels: u32,
    sampler: Sampler,
    border: [f32; 4],
}

impl<'a> Texture<'a> {
    /// Pixels that a shader only reads.
    pub fn new<T: Pod>(pixels: &'a [T], layout: Layout) -> Result<Self, Error> {
        Self::from_buffer(Buffer::new(pixels), layout)
    }

    /// Pixels that are owned, or that a shader may write.
    pub fn from_buffer(texels: Buffer<'a>, layout: Layout) -> Result<Self, Error> {
        layout.check_fits(layout.words()?, texels.words().len())?;
        Ok(Self {
            texels,
            layout,
            levels: 1,
            sampler: Sampler::default(),
            border: [0.0; 4],
        })
    }

    /// Zeroed pixels of its own, which a shader may write. Clones share them.
    pub fn blank(layout: Layout) -> Result<Self, Error> {
        Self::from_buffer(Buffer::owned_writable(&vec![0u32; layout.words()?]), layout)
    }

    /// The memory that holds its pixels.
    pub fn buffer(&self) -> &Buffer<'a> {
        &self.texels
    }

    /// Its base level, to draw in, if a shader may write it.
    pub fn target(&self) -> Result<Target<'_>, Error> {
        let read_only = || Error::Input("the texture to draw in is read-only".to_owned());
        Target::shared(self.texels.atomics().ok_or_else(read_only)?, self.layout)
    }

    /// Sets how it is filtered and wrapped.
    pub fn with_sampler(self, sampler: Sampler) -> Self {
        Self { sampler, ..self }
    }

    pub(crate) fn with_mipmaps_if(mut self, are_wanted: bool) -> Self {
        self.sampler.mipmap = self.sampler.mipmap.or(are_wanted.then_some(Filter::Linear));
        self
    }

    /// Sets the colour that [`Wrap::Decal`] gives.
    pub fn with_border(self, border: [f32; 4]) -> Self {
        Self { border, ..self }
    }

    /// Says that the buffer holds this many mipmap levels, largest first, with no gaps.
    pub fn with_levels(self, levels: u32) -> Result<Self, Error> {
        let most = mipmap::level_count(&self.layout, true);
        require!(
            (1..=most).contains(&levels),
            "a texture of this size has from 1 to {most} levels, not {levels}"
        );
        require!(
            levels == 1 || self.layout.stride == self.layout.width,
            "a texture with mipmap levels cannot have gaps between its rows"
        );
        Ok(Self { levels, ..self })
    }

    /// The layout of its base level.
    pub fn layout(&self) -> Layout {
        self.layout
    }

    /// The words of one row of the base level.
    fn row(&self, y: u32, layer: u32) -> Cow<'_, [u32]> {
        let start = self.layout.index(0, y, layer);
        let end = start + self.layout.width * self.layout.format.words() as u32;
        match self.texels.words() {
            Words::ReadOnly(words) => words[start as usize..end as usize].into(),
            shared => (start..end).map(|index| shared.load(index)).collect(),
        }
    }
}
