//! Pictures in memory.

mod background;
mod fit;
mod image;
mod jpeg;
mod png_reader;
mod read;
mod write;

use std::path::Path;

use shadelane_runtime::{Format, Layout, Target, Texture};

use crate::error::{ensure, refuse};
use crate::extension;
use crate::{Memory, Result};
pub use background::Background;
pub use fit::Fit;
pub(crate) use write::{png_encoder, png_rows};

const MAX_SIDE: u32 = 65_535;
const MAX_PIXELS: u64 = 1 << 28;

/// Pixels of its own, with no gaps between rows.
#[derive(Debug)]
pub struct Picture {
    /// The pixels, as `layout` says.
    pub words: Memory,
    /// Their format and size.
    pub layout: Layout,
    /// The ICC profile of its file, if that has one for RGB. No colour is converted by it.
    pub profile: Option<Vec<u8>>,
}

/// A kind of file that a picture can be written to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FileType {
    /// 8 or 16 bits a channel.
    Png,
    /// 8 bits, with no alpha.
    Jpeg,
    /// 32-bit floats.
    Exr,
    /// NumPy's array of rows, columns and channels, in any format.
    Npy,
    /// 8 bits, with no loss.
    WebP,
    /// 8 or 16 bits.
    Tiff,
    /// 8 bits.
    Bmp,
    /// 256 colours.
    Gif,
}

impl FileType {
    /// The one that a path's extension names.
    pub fn of(path: &Path) -> Result<Self> {
        Ok(match extension(path).as_str() {
            _ if crate::is_standard_stream(path) => Self::Png,
            "png" => Self::Png,
            "jpg" | "jpeg" => Self::Jpeg,
            "exr" => Self::Exr,
            "npy" => Self::Npy,
            "webp" => Self::WebP,
            "tif" | "tiff" => Self::Tiff,
            "bmp" => Self::Bmp,
            "gif" => Self::Gif,
            _ => refuse!(
                "{} must end in .png, .jpg, .exr, .npy, .webp, .tiff or .bmp",
                path.display()
            ),
        })
    }

    /// The format in which it holds a picture of this one.
    pub fn holds(self, format: Format) -> Format {
        match (self, format) {
            (Self::Npy, _) | (Self::Png | Self::Tiff, Format::Rgba16) => format,
            (Self::Exr, _) => Format::Rgba32,
            _ => Format::Rgba8,
        }
    }
}

pub(crate) fn check_size(size: [u32; 3]) -> Result<()> {
    check_size_within(size, MAX_PIXELS)
}

pub(crate) fn check_size_within([width, height, layers]: [u32; 3], most: u64) -> Result<()> {
    let pixels = (u64::from(width) * u64::from(height)).saturating_mul(layers.into());
    ensure!(
        width.max(height) <= MAX_SIDE && pixels <= most,
        "a picture of {width}x{height} is past the limit of {MAX_SIDE} a side and {most} pixels"
    );
    Ok(())
}

impl Picture {
    /// Transparent black.
    pub fn blank(layout: Layout) -> Result<Self> {
        check_size([layout.width, layout.height, layout.layers])?;
        let layout = layout.with_stride(layout.width);
        Ok(Self {
            words: Memory::zeroed(layout.words()?)?,
            layout,
            profile: None,
        })
    }

    /// A copy of pixels that have no gaps between rows.
    pub fn from_bytes(bytes: &[u8], layout: Layout) -> Result<Self> {
        let mut picture = Self::blank(layout)?;
        if bytes.len() != picture.words.bytes().len() {
            refuse!("the pixels must fill their layout, with no gaps");
        }
        picture.words.bytes_mut().copy_from_slice(bytes);
        Ok(picture)
    }

    /// Its width and height.
    pub fn size(&self) -> [u32; 2] {
        [self.layout.width, self.layout.height]
    }

    /// For a shader to read.
    pub fn texture(&self) -> Result<Texture<'_>> {
        Ok(Texture::new(&self.words, self.layout)?)
    }

    /// For a shader to draw in.
    pub fn target(&mut self) -> Result<Target<'_>> {
        Ok(Target::new(&mut self.words, self.layout)?)
    }

    /// A copy in another format, with `convert` applied to each channel.
    pub fn converted(&self, format: Format, convert: impl Fn(f32) -> f32) -> Result<Self> {
        let from = self.layout.format;
        let mut copy = Self::blank(Layout {
            format,
            ..self.layout
        })?;
        copy.profile.clone_from(&self.profile);
        let pixels = copy.words.chunks_exact_mut(format.words());
        for (new, old) in pixels.zip(self.words.chunks_exact(from.words())) {
            let color = from.decode(|word| old[word as usize]).map(&convert);
            new.copy_from_slice(&format.encode(color)[..format.words()]);
        }
        Ok(copy)
    }
}
