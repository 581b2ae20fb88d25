//! The buffers and images that a shader may write, and that can be saved afterwards.

use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::{Context, Result};
use shadelane::interface::{self, ScalarKind};
use shadelane::{Alpha, Binding, Buffer, Format, Instance, Layout, Texture};

use super::paint::layered;
use crate::drawing::Background;
use crate::files::buffer::{self, BufferFile};
use crate::files::npy;
use crate::files::output::{self, Staged, Writer};
use crate::files::picture::{FileType, Picture};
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
    kind: ScalarKind,
    contents: T,
}

pub struct Storage {
    buffers: Vec<Stored<BufferFile>>,
    images: Vec<Stored<Picture>>,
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
                kind: npy::scalar_kind(block).unwrap_or(ScalarKind::Uint),
                contents: match value {
                    BufferArgument::Zeros(bytes) => BufferFile::zeroed(*bytes)?,
                    BufferArgument::File(path) => BufferFile::read(path, block)?,
                },
            })
        };
        let image = |Named { name, value }: &Named<ImageArgument>| {
            let images = shader.images(binding(name))?;
            let declared = images[0];
            Ok(Stored {
                names: images.iter().map(|image| image.name.clone()).collect(),
                kind: declared.kind,
                contents: load_image(declared, value)?,
            })
        };
        Ok(Self {
            buffers: buffers.iter().map(buffer).collect::<Result<_>>()?,
            images: images.iter().map(image).collect::<Result<_>>()?,
        })
    }

    pub fn first_image_size(&self) -> Option<[u32; 2]> {
        let layout = self.images.first()?.contents.layout;
        Some([layout.width, layout.height])
    }

    pub fn bind<'a>(&'a mut self, instance: &mut Instance<'a>) -> Result<()> {
        for Stored {
            names, contents, ..
        } in &mut self.buffers
        {
            let buffer = Buffer::writable(&mut contents.words)?;
            for name in names {
                instance.set_buffer(name.as_str(), buffer.clone())?;
            }
        }
        for Stored {
            names, contents, ..
        } in &mut self.images
        {
            let texels = Buffer::writable(&mut contents.words)?;
            let image = Texture::from_buffer(texels, contents.layout)?;
            for name in names {
                instance.set_image(name.as_str(), image.clone())?;
            }
        }
        Ok(())
    }

    /// Checks that a buffer can be saved, and gives the index for [`Storage::save_buffer`].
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

    pub fn save_buffer(&self, index: usize, path: &Path) -> Result<Staged> {
        let Stored { kind, contents, .. } = &self.buffers[index];
        output::stage(path, |out| contents.write(path, *kind, out))
    }

    pub fn save_image(&self, index: usize, path: &Path) -> Result<Staged> {
        let Stored { kind, contents, .. } = &self.images[index];
        if buffer::is_npy(path) {
            return output::stage(path, |out| write_image_array(contents, *kind, out));
        }
        let file_type = FileType::of(path)?;
        let level = |channel: f32| match kind {
            _ if !holds_wide_integers(contents.layout.format, *kind) => channel,
            ScalarKind::Int => channel.to_bits() as i32 as f32 / 255.0,
            _ => channel.to_bits() as f32 / 255.0,
        };
        let copy = match file_type {
            FileType::Jpeg => {
                let mut opaque = contents.converted(Format::Rgba8, level)?;
                Background::BLACK.put_under(&mut opaque, Alpha::Straight);
                Some(opaque)
            }
            _ if holds_wide_integers(contents.layout.format, *kind) => {
                Some(contents.converted(Format::Rgba32, level)?)
            }
            _ => None,
        };
        let picture = copy.as_ref().unwrap_or(contents);
        output::stage(path, |out| picture.write(file_type, out))
    }
}

/// The format that stores an image with this qualifier. Those with no match get 32 bits a channel,
/// and the kernel rounds them to their own width.
fn image_format(declared: &interface::Texture) -> Option<Format> {
    Some(match declared.format.as_deref()? {
        "rgba8" | "rgba8i" | "rgba8ui" => Format::Rgba8,
        "rgba16" | "rgba16i" | "rgba16ui" => Format::Rgba16,
        "rgba16f" => Format::Rgba16Float,
        "r32f" | "r32i" | "r32ui" => Format::R32,
        _ => Format::Rgba32,
    })
}

/// Whether channels are 32-bit integers. In a picture file, those are levels from 0 to 255.
fn holds_wide_integers(format: Format, kind: ScalarKind) -> bool {
    kind != ScalarKind::Float && matches!(format, Format::Rgba32 | Format::R32)
}

fn load_image(declared: &interface::Texture, argument: &ImageArgument) -> Result<Picture> {
    let format = image_format(declared);
    let path = match argument {
        ImageArgument::File(path) => path,
        &ImageArgument::Zeros([width, height, layers]) => {
            let layout = Layout::new(format.unwrap_or_default(), width, height);
            return Picture::blank(layout.with_layers(layers));
        }
    };
    let mut picture = Picture::read(path)?;
    picture.layout = layered(picture.layout, declared)?;
    match format.filter(|&format| format != picture.layout.format) {
        Some(format) if holds_wide_integers(format, declared.kind) => {
            picture.converted(format, |c| f32::from_bits((c * 255.0).round() as u32))
        }
        Some(format) => picture.converted(format, |channel| channel),
        None => Ok(picture),
    }
}

/// Writes an image as an array of rows, columns and channels, with the top row first.
fn write_image_array(picture: &Picture, kind: ScalarKind, out: &mut Writer) -> Result<()> {
    let Layout { format, .. } = picture.layout;
    let sides = [
        picture.layout.layers,
        picture.layout.height,
        picture.layout.width,
        4,
    ];
    let sides = sides.map(u64::from);
    let shape = &sides[usize::from(sides[0] == 1)..];
    match format {
        Format::Rgba8 => npy::write(picture.words.bytes(), shape, out)?,
        Format::Rgba16 => npy::write::<u16>(bytemuck::cast_slice(&picture.words), shape, out)?,
        Format::Rgba16Float => {
            write_image_array(&picture.converted(Format::Rgba32, |c| c)?, kind, out)?;
        }
        Format::Rgba32 => npy::write_words(&picture.words, kind, shape, out)?,
        Format::R32 => npy::write_words(&picture.words, kind, &shape[..shape.len() - 1], out)?,
    }
    Ok(())
}
