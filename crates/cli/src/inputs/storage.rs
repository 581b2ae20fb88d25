//! The buffers and images that a shader may write, and that can be saved afterwards.

use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::{Context, Result};
use shadelane::interface::ScalarKind;
use shadelane::media::{self, Array, Picture, Staged};
use shadelane::{Binding, Buffer, Instance, Texture};

use crate::numbers::{self, Named};

#[derive(Clone)]
pub enum BufferArgument {
    Zeros(u64),
    File(PathBuf),
}

#[derive(Clone)]
pub enum ImageArgument {
    Zeros([u32; 3]),
    File(PathBuf),
}

impl FromStr for BufferArgument {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.strip_prefix("zeros:").map(str::parse) {
            Some(bytes) => bytes.map(Self::Zeros).or(Err("expected zeros:BYTES")),
            None => Ok(Self::File(text.into())),
        }
    }
}

impl FromStr for ImageArgument {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.strip_prefix("zeros:") {
            Some(size) => numbers::extent(size).map(Self::Zeros),
            None => Ok(Self::File(text.into())),
        }
    }
}

/// The contents of a block or image, or of all that share a binding.
struct Stored<T> {
    /// As they are in the shader.
    names: Vec<String>,
    contents: T,
}

pub struct Storage {
    buffers: Vec<Stored<Array>>,
    images: Vec<Stored<(Picture, ScalarKind)>>,
}

fn binding(text: &str) -> Binding<'_> {
    text.parse().map_or(Binding::Name(text), Binding::Number)
}

impl Storage {
    pub fn load(
        shader: &Instance,
        buffers: &[Named<BufferArgument>],
        images: &[Named<ImageArgument>],
    ) -> Result<Self> {
        let buffer = |Named { name, value }: &Named<BufferArgument>| {
            let blocks = shader.blocks(binding(name))?;
            let block = blocks[0];
            Ok(Stored {
                names: blocks.iter().map(|block| block.name.clone()).collect(),
                contents: match value {
                    BufferArgument::Zeros(bytes) => Array::zeroed(*bytes, block)?,
                    BufferArgument::File(path) => Array::open(path, block)?,
                },
            })
        };
        let image = |Named { name, value }: &Named<ImageArgument>| {
            let images = shader.images(binding(name))?;
            let declared = images[0];
            let picture = match value {
                ImageArgument::Zeros(size) => Picture::blank_image(declared, *size)?,
                ImageArgument::File(path) => Picture::open(path)?.into_image(declared)?,
            };
            Ok(Stored {
                names: images.iter().map(|image| image.name.clone()).collect(),
                contents: (picture, declared.kind),
            })
        };
        Ok(Self {
            buffers: buffers.iter().map(buffer).collect::<Result<_>>()?,
            images: images.iter().map(image).collect::<Result<_>>()?,
        })
    }

    pub fn first_image_size(&self) -> Option<[u32; 2]> {
        Some(self.images.first()?.contents.0.size())
    }

    pub fn bind<'a>(&'a mut self, instance: &mut Instance<'a>) -> Result<()> {
        for Stored { names, contents } in &mut self.buffers {
            let buffer = Buffer::writable(&mut contents.words)?;
            for name in names {
                instance.set_buffer(name.as_str(), buffer.clone())?;
            }
        }
        for Stored { names, contents } in &mut self.images {
            let texels = Buffer::writable(&mut contents.0.words)?;
            let image = Texture::from_buffer(texels, contents.0.layout)?;
            for name in names {
                instance.set_image(name.as_str(), image.clone())?;
            }
        }
        Ok(())
    }

    /// Checks that a buffer can be saved, and gives the index for [`Storage::stage_buffer`].
    pub fn find_buffer(&self, shader: &Instance, wanted: &str) -> Result<usize> {
        let name = &shader.block(binding(wanted))?.name;
        let index = self
            .buffers
            .iter()
            .rposition(|stored| stored.names.contains(name));
        index.with_context(|| {
            format!("to be saved, `{name}` needs -b {wanted}=zeros:BYTES or a file")
        })
    }

    pub fn find_image(&self, shader: &Instance, wanted: &str) -> Result<usize> {
        let name = &shader.image(binding(wanted))?.name;
        let index = self
            .images
            .iter()
            .rposition(|stored| stored.names.contains(name));
        index.with_context(|| {
            format!("to be saved, `{name}` needs --image {wanted}=zeros:WxH or a file")
        })
    }

    pub fn stage_buffer(&self, index: usize, path: &Path) -> media::Result<Staged> {
        self.buffers[index].contents.stage(path)
    }

    pub fn stage_image(&self, index: usize, path: &Path) -> media::Result<Staged> {
        let (picture, kind) = &self.images[index].contents;
        picture.stage_image(*kind, path)
    }
}
