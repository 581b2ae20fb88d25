//! GLSL samplers, images and buffers.

use std::fmt;

use shadelane_ir::interface::{self, BlockKind, Dimension};
use shadelane_ir::{SamplerId, Stage, TextureId};

use smallvec::SmallVec;

use crate::error::require;
use crate::program::Access;
use crate::texture::BoundTexture;
use crate::{Buffer, Error, Format, Instance, Layout, Paint, Sampler, Texture};

/// Picks a block or an image: by its `binding` number, which is 0 if it has none, or by its name.
///
/// A number picks all that are declared with it, if they are of one kind and one set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binding<'n> {
    /// The `binding` of its layout qualifier.
    Number(u32),
    /// The name of the block, and not of its instance; or that of the image.
    Name(&'n str),
}

impl From<u32> for Binding<'_> {
    fn from(number: u32) -> Self {
        Binding::Number(number)
    }
}

impl<'n> From<&'n str> for Binding<'n> {
    fn from(name: &'n str) -> Self {
        Binding::Name(name)
    }
}

impl fmt::Display for Binding<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Binding::Number(number) => number.fmt(f),
            Binding::Name(name) => name.fmt(f),
        }
    }
}

/// A block or image that a [`Binding`] may pick.
#[derive(Clone, Copy)]
struct Candidate<'i> {
    index: usize,
    name: &'i str,
    number: Option<u32>,
    /// A block's kind, and the set. Each has numbers of its own.
    family: (Option<BlockKind>, u32),
    /// Its place in an array that shares the number.
    element: u32,
}

impl fmt::Display for Candidate<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} (binding {})", self.name, self.number.unwrap_or(0))
    }
}

impl Binding<'_> {
    fn pick<'i>(
        self,
        what: &str,
        candidates: impl Iterator<Item = Candidate<'i>> + Clone,
    ) -> Result<SmallVec<[usize; 4]>, Error> {
        let matches = candidates.clone().filter(|candidate| match self {
            Binding::Number(number) => {
                candidate.number.unwrap_or(0) == number && candidate.element == 0
            }
            Binding::Name(name) => candidate.name == name,
        });
        let Some(first) = matches.clone().next() else {
            return Err(Error::unknown(what, self, candidates));
        };
        let is_alias = |other: &Candidate| {
            first.number.is_some() && (first.number, first.family) == (other.number, other.family)
        };
        match matches.clone().skip(1).find(|other| !is_alias(other)) {
            None => Ok(matches.map(|candidate| candidate.index).collect()),
            Some(second) => Err(Error::Input(format!(
                "binding {self} is ambiguous: give a name, such as `{}` or `{}`",
                first.name, second.name
            ))),
        }
    }
}

impl<'a> Instance<'a> {
    /// Binds a sampler. Until then it reads (0, 0, 0, 1).
    pub fn set_texture(&mut self, name: &str, texture: Texture<'a>) -> Result<(), Error> {
        let samplers = self.texture_candidates(false);
        let index = Binding::Name(name).pick("sampler", samplers)?[0];
        self.bind_texture(index.into(), texture)
    }

    /// Sets a sampler that is separate from any texture. Until then, each texture's own is used.
    pub fn set_sampler(&mut self, name: &str, sampler: Sampler) -> Result<(), Error> {
        let names = || self.interface().samplers.iter().map(|own| &own.name);
        let index = names()
            .position(|own| own == name)
            .ok_or_else(|| Error::unknown("separate sampler", name, names()))?;
        self.samplers[SamplerId::from(index)] = Some(sampler.into());
        if sampler.mipmap.is_some() {
            for (index, texture) in std::mem::take(&mut self.unsampled) {
                self.bind_texture(index.into(), texture)?;
            }
        }
        Ok(())
    }

    /// Binds whichever child, sampler or image has this name. A colour becomes a texture of one
    /// texel, and only a child takes an effect.
    pub fn set_paint(&mut self, name: &str, paint: impl Into<Paint<'a>>) -> Result<(), Error> {
        let textures = &self.interface().textures;
        let Some((id, declared)) = textures.entries().find(|(_, own)| own.name == name) else {
            return match self.stage() {
                Stage::Shader | Stage::ColorFilter | Stage::Blender => self.set_child(name, paint),
                _ => Err(Error::unknown(
                    "sampler",
                    name,
                    textures.iter().map(|own| &own.name),
                )),
            };
        };
        let texture = match paint.into() {
            Paint::Image(texture) => texture,
            Paint::Color(color) => {
                let faces = if declared.dimension == Dimension::Cube {
                    6
                } else {
                    1
                };
                let layout = Layout::new(Format::Rgba32, 1, 1).with_layers(faces as u32);
                Texture::from_buffer(Buffer::owned(color.map(f32::to_bits).repeat(faces)), layout)?
            }
            Paint::Effect(_) => {
                let message = format!("`{name}` takes a picture or a colour, not an effect");
                return Err(Error::Input(message));
            }
        };
        self.bind_texture(id, texture)
    }

    /// Binds a storage image. One that the shader writes needs a writable buffer.
    pub fn set_image<'n>(
        &mut self,
        binding: impl Into<Binding<'n>>,
        image: Texture<'a>,
    ) -> Result<(), Error> {
        let picked = binding
            .into()
            .pick("image", self.texture_candidates(true))?;
        (picked.into_iter()).try_for_each(|index| self.bind_texture(index.into(), image.clone()))
    }

    /// The declaration of a storage image.
    pub fn image<'n>(&self, binding: impl Into<Binding<'n>>) -> Result<&interface::Texture, Error> {
        Ok(self.images(binding)?[0])
    }

    /// As [`Instance::image`], with any others that share its binding.
    pub fn images<'n>(
        &self,
        binding: impl Into<Binding<'n>>,
    ) -> Result<Vec<&interface::Texture>, Error> {
        let picked = binding
            .into()
            .pick("image", self.texture_candidates(true))?;
        let declared = |index| &self.interface().textures[TextureId::from(index)];
        Ok(picked.into_iter().map(declared).collect())
    }

    /// The declaration of a uniform block, a storage block or a binding of atomic counters.
    pub fn block<'n>(
        &self,
        binding: impl Into<Binding<'n>>,
    ) -> Result<&interface::BufferBlock, Error> {
        Ok(self.blocks(binding)?[0])
    }

    /// As [`Instance::block`], with any others that share its binding.
    pub fn blocks<'n>(
        &self,
        binding: impl Into<Binding<'n>>,
    ) -> Result<Vec<&interface::BufferBlock>, Error> {
        let picked = self.block_indices(binding.into())?.into_iter();
        Ok(picked
            .map(|index| &self.interface().blocks[index])
            .collect())
    }

    /// Binds a uniform block, a storage block or a binding of atomic counters. One that the shader
    /// writes needs a writable buffer. Until then it reads as zero, and stores are dropped.
    pub fn set_buffer<'n>(
        &mut self,
        binding: impl Into<Binding<'n>>,
        buffer: Buffer<'a>,
    ) -> Result<(), Error> {
        let mut picked = self.block_indices(binding.into())?.into_iter();
        picked.try_for_each(|index| self.bind_block(index, buffer.clone()))
    }

    fn bind_block(&mut self, index: usize, buffer: Buffer<'a>) -> Result<(), Error> {
        let block = &self.interface().blocks[index];
        require!(
            buffer.is_writable() || self.program.usage.memories[block.memory] != Access::Written,
            "the shader writes to `{}`, so its buffer must be writable",
            block.name
        );
        // The last member's padding may be left out, as it is in a C struct.
        let ends = block.fields.iter().filter_map(|field| field.words().max());
        let (given, needed) = (buffer.words().len(), || ends.max().map_or(0, |end| end + 1));
        if block.kind == BlockKind::Uniform && given < block.len as usize {
            let needed = needed() as usize;
            require!(
                given >= needed,
                "the uniform block `{}` needs {} bytes, but its buffer has {}",
                block.name,
                needed * 4,
                given * 4
            );
        }
        self.blocks[index] = Some(buffer);
        self.member_origins.remove(&index);
        Ok(())
    }

    fn block_indices(&self, binding: Binding) -> Result<SmallVec<[usize; 4]>, Error> {
        let blocks = self.interface().blocks.iter().enumerate();
        let blocks = blocks.filter(|(_, block)| block.kind != BlockKind::Prints);
        let candidates = blocks.map(|(index, block)| Candidate {
            index,
            name: &block.name,
            number: block.binding,
            family: (Some(block.kind), block.set),
            element: block.element,
        });
        binding.pick("buffer", candidates)
    }

    fn texture_candidates(&self, images: bool) -> impl Iterator<Item = Candidate<'_>> + Clone {
        let textures = self.interface().textures.iter().enumerate();
        let wanted = textures.filter(move |(_, texture)| texture.is_image == images);
        wanted.map(|(index, texture)| Candidate {
            index,
            name: &texture.name,
            number: texture.binding,
            family: (None, texture.set),
            element: texture.element,
        })
    }

    fn bind_texture(&mut self, id: TextureId, texture: Texture<'a>) -> Result<(), Error> {
        let declared = &self.interface().textures[id];
        let access = self.program.usage.textures[id];
        let wants_mipmaps = self
            .samplers
            .iter()
            .flatten()
            .any(|state| state.sampler.mipmap.is_some());
        let texture = texture.with_mipmaps_if(wants_mipmaps);
        let kept = (!self.samplers.is_empty() && !wants_mipmaps).then(|| texture.clone());
        let bound = BoundTexture::for_glsl(
            texture,
            declared,
            access != Access::Unused,
            self.interface(),
        )?;
        require!(
            bound.texels.is_writable() || access != Access::Written,
            "the shader writes to `{}`, so its buffer must be writable",
            declared.name
        );
        self.unsampled
            .extend(kept.map(|texture| (id.index(), texture)));
        self.textures[id] = Some(bound);
        Ok(())
    }
}
