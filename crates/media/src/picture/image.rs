//! Pictures as the layered textures and the storage images that a shader declares.

use std::path::Path;

use shadelane_ir::interface::{Dimension, ScalarKind, Texture as Declared};
use shadelane_runtime::{Format, Layout, RowOrder};

use super::{FileType, Picture};
use crate::array::npy;
use crate::error::ensure;
use crate::{Result, Staged, output};

/// The format that stores an image with this qualifier. Those with no match get 32 bits a channel,
/// and the kernel rounds them to their own width.
fn image_format(declared: &Declared) -> Option<Format> {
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

impl Picture {
    /// Its layout, cut into the layers that a sampler or image needs: squares, from the top down.
    pub fn layout_for(&self, declared: &Declared) -> Result<Layout> {
        let layout @ Layout { width, height, .. } = self.layout;
        let side = match (declared.dimension, declared.is_array) {
            _ if layout.layers > 1 => return Ok(layout),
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
            "`{}` has layers, so its picture must be a column of squares, not {width}x{height}",
            declared.name
        );
        Ok(Layout {
            height: side,
            layers: height / side,
            ..layout
        })
    }

    /// Zeros for a storage image, of a width, a height and layers.
    pub fn blank_image(declared: &Declared, [width, height, layers]: [u32; 3]) -> Result<Self> {
        let layout = Layout::new(image_format(declared).unwrap_or_default(), width, height);
        Self::blank(layout.with_layers(layers))
    }

    /// The picture in the layers and the format of a storage image.
    pub fn into_image(mut self, declared: &Declared) -> Result<Self> {
        self.layout = self.layout_for(declared)?;
        match image_format(declared).filter(|&format| format != self.layout.format) {
            Some(format) if holds_wide_integers(format, declared.kind) => {
                self.converted(format, |c| f32::from_bits((c * 255.0).round() as u32))
            }
            Some(format) => self.converted(format, |channel| channel),
            None => Ok(self),
        }
    }

    /// Writes a storage image whose channels are of this kind.
    pub fn stage_image(&self, kind: ScalarKind, path: &Path) -> Result<Staged> {
        let (file_type, format) = (FileType::of(path)?, self.layout.format);
        let level = |channel: f32| match kind {
            ScalarKind::Int => channel.to_bits().cast_signed() as f32 / 255.0,
            _ => channel.to_bits() as f32 / 255.0,
        };
        output::stage(path, |out| match (file_type, format) {
            (FileType::Npy, Format::Rgba16Float) => {
                self.converted(Format::Rgba32, |c| c)?.write(file_type, out)
            }
            (FileType::Npy, _) => npy::write_picture(self, kind, out),
            _ if holds_wide_integers(format, kind) => {
                self.converted(Format::Rgba32, level)?.write(file_type, out)
            }
            _ => self.write(file_type, out),
        })
    }
}
