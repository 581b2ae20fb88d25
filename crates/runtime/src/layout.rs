//! Where a picture's pixels lie in memory.

use shadelane_ir::launch::MAX_WORDS;

use crate::error::require;
use crate::{Error, Format};

/// The longest side of a picture. A float still holds each pixel's centre exactly.
pub const MAX_SIDE: u32 = 1 << 22;

/// The size, format and arrangement of a picture, or of a stack of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    /// How each pixel is stored.
    pub format: Format,
    /// In pixels.
    pub width: u32,
    /// In pixels, of one layer.
    pub height: u32,
    /// Array layers, slices of a volume, or cube faces in the order +X -X +Y -Y +Z -Z. Each follows
    /// the one before, `height` rows on.
    pub layers: u32,
    /// Pixels from the start of one row to the start of the next.
    pub stride: u32,
    /// Whether the top row comes first.
    pub rows: RowOrder,
    /// Whether colours are premultiplied.
    pub alpha: Alpha,
}

/// Which row comes first in memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum RowOrder {
    /// The top row, as in picture files. GLSL's y points up, so it starts from the last row.
    #[default]
    Picture,
    /// The row at y = 0 in the shader's language, as OpenGL uploads and reads them.
    Coordinate,
}

/// Whether colours are stored multiplied by their alpha. SkSL computes with them so, and converts
/// as needed; GLSL reads and writes channels as they are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Alpha {
    /// As in PNG files.
    #[default]
    Straight,
    /// As in Skia's surfaces and EXR files.
    Premultiplied,
}

impl Layout {
    /// One upright picture with straight alpha, and no gap between rows.
    pub fn new(format: Format, width: u32, height: u32) -> Self {
        Self {
            format,
            width,
            height,
            layers: 1,
            stride: width,
            rows: RowOrder::Picture,
            alpha: Alpha::Straight,
        }
    }

    /// Makes it a stack of this many pictures.
    pub fn with_layers(self, layers: u32) -> Self {
        Self { layers, ..self }
    }

    /// Puts rows this many pixels apart.
    pub fn with_stride(self, stride: u32) -> Self {
        Self { stride, ..self }
    }

    /// Sets which row comes first.
    pub fn with_rows(self, rows: RowOrder) -> Self {
        Self { rows, ..self }
    }

    /// Sets whether colours are premultiplied.
    pub fn with_alpha(self, alpha: Alpha) -> Self {
        Self { alpha, ..self }
    }

    /// How many 32-bit words reach from the first pixel to the last.
    pub fn words(&self) -> Result<usize, Error> {
        let (width, height) = (self.width, self.height);
        require!(
            self.size().iter().all(|side| (1..=MAX_SIDE).contains(side)),
            "a picture of {width}x{height}x{} is out of range: a side is from 1 to {MAX_SIDE}",
            self.layers
        );
        require!(
            self.stride >= width,
            "a stride of {} pixels is less than the width, {width}",
            self.stride
        );
        let rows = u128::from(height) * u128::from(self.layers);
        let pixels = (rows - 1) * u128::from(self.stride) + u128::from(width);
        let words = pixels * self.format.words() as u128;
        require!(
            words <= MAX_WORDS as u128,
            "a picture of {width}x{height} is past the limit of 8 GiB"
        );
        Ok(words as usize)
    }

    pub(crate) fn size(&self) -> [u32; 3] {
        [self.width, self.height, self.layers]
    }

    pub(crate) fn check_fits(&self, needed: usize, words: usize) -> Result<(), Error> {
        require!(
            words >= needed,
            "a {}x{} {:?} picture needs {} bytes, but the buffer has {}",
            self.width,
            self.height,
            self.format,
            needed as u64 * 4,
            words as u64 * 4
        );
        Ok(())
    }

    /// Words from one row to the next.
    pub(crate) fn row_words(&self) -> u32 {
        self.stride.wrapping_mul(self.format.words() as u32)
    }

    /// The first word of a pixel, with rows counted in memory order.
    #[inline]
    pub(crate) fn index(&self, x: u32, y: u32, layer: u32) -> u32 {
        ((layer * self.height + y) * self.stride + x) * self.format.words() as u32
    }
}
