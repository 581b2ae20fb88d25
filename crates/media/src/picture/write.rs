//! Writes picture files.

use std::borrow::Cow;
use std::io::{Seek, Write};
use std::path::Path;

use image::codecs::{tiff::TiffEncoder, webp::WebPEncoder};
use image::{ExtendedColorType, ImageEncoder, ImageFormat};
use shadelane_ir::interface::ScalarKind;
use shadelane_runtime::{Alpha, Format, Layout};

use super::{Background, FileType, Picture, jpeg};
use crate::array::npy;
use crate::{Result, output};

impl Picture {
    /// Writes the kind of file that the path's extension names, whole or not at all.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let file_type = FileType::of(path.as_ref())?;
        output::write(path.as_ref(), |out| self.write(file_type, out))
    }

    /// Writes the channels as they are, but over black in a JPEG. Layers go one under another.
    pub fn write(&self, file_type: FileType, out: &mut (impl Write + Seek)) -> Result<()> {
        self.write_at_quality(file_type, None, out)
    }

    /// As [`Picture::write`], with a JPEG's quality from 1 to 100.
    pub fn write_at_quality(
        &self,
        file_type: FileType,
        quality: Option<u8>,
        out: &mut (impl Write + Seek),
    ) -> Result<()> {
        let format = file_type.holds(self.layout.format);
        let loses_alpha = file_type == FileType::Jpeg && self.layout.alpha == Alpha::Straight;
        if format != self.layout.format || loses_alpha {
            let mut copy = match format == self.layout.format {
                true => Self::from_bytes(self.words.bytes(), self.layout)?,
                false => self.converted(format, |channel| channel)?,
            };
            if loses_alpha {
                Background::BLACK.put_under(&mut copy, Alpha::Straight);
                copy.layout.alpha = Alpha::Premultiplied;
            }
            copy.profile.clone_from(&self.profile);
            return copy.write_at_quality(file_type, quality, out);
        }
        let (width, height) = (self.layout.width, self.layout.height * self.layout.layers);
        let (bytes, profile) = (self.words.bytes(), self.profile.as_deref());
        let color = match format {
            Format::Rgba8 => ExtendedColorType::Rgba8,
            Format::Rgba16 => ExtendedColorType::Rgba16,
            _ => ExtendedColorType::Rgba32F,
        };
        let plain =
            |out, kind| image::write_buffer_with_format(out, bytes, width, height, color, kind);
        match file_type {
            FileType::Png => {
                let layout = Layout::new(format, width, height);
                let mut writer = png_encoder(layout, profile, out)?.write_header()?;
                writer.write_image_data(&png_rows(self)?)?;
                writer.finish()?;
            }
            FileType::Jpeg => jpeg::write(bytes, [width, height], profile, quality, out)?,
            FileType::Npy => npy::write_picture(self, ScalarKind::Float, out)?,
            FileType::WebP => {
                with_profile(WebPEncoder::new_lossless(out), profile)
                    .write_image(bytes, width, height, color)?;
            }
            FileType::Tiff => {
                with_profile(TiffEncoder::new(out), profile)
                    .write_image(bytes, width, height, color)?;
            }
            FileType::Exr => plain(out, ImageFormat::OpenExr)?,
            FileType::Bmp => plain(out, ImageFormat::Bmp)?,
            FileType::Gif => plain(out, ImageFormat::Gif)?,
        }
        Ok(())
    }
}

fn with_profile<E: ImageEncoder>(mut encoder: E, profile: Option<&[u8]>) -> E {
    if let Some(profile) = profile {
        encoder
            .set_icc_profile(profile.to_vec())
            .expect("the format holds one");
    }
    encoder
}

/// An encoder that is set for speed, since a smaller file takes longer than most shaders do.
pub(crate) fn png_encoder<'a, W: Write>(
    layout: Layout,
    profile: Option<&'a [u8]>,
    out: W,
) -> Result<png::Encoder<'a, W>> {
    let mut info = png::Info::with_size(layout.width, layout.height);
    info.color_type = png::ColorType::Rgba;
    info.icc_profile = profile.map(Cow::from);
    if layout.format == Format::Rgba16 {
        info.bit_depth = png::BitDepth::Sixteen;
    }
    let mut encoder = png::Encoder::with_info(out, info)?;
    encoder.set_compression(png::Compression::Fastest);
    Ok(encoder)
}

/// A picture's rows, in PNG's order of bytes.
pub(crate) fn png_rows(picture: &Picture) -> Result<Cow<'_, [u8]>> {
    let bytes = &picture.words.bytes()[..picture.layout.words()? * 4];
    let swapped = |channel: &[u8; 2]| u16::from_ne_bytes(*channel).to_be_bytes();
    Ok(match picture.layout.format {
        Format::Rgba16 => bytes.as_chunks().0.iter().flat_map(swapped).collect(),
        _ => bytes.into(),
    })
}
