//! The pixels that a render writes.

use std::fmt;
use std::sync::atomic::AtomicU32;

use bytemuck::Pod;

use crate::buffer::as_atomic;
use crate::error::require;
use crate::{Error, Layout, MAX_SIDE};

/// A rectangle of pixels. `y` counts rows in memory order: from the top, in an upright picture.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rect {
    /// The first column.
    pub x: u32,
    /// The first row.
    pub y: u32,
    /// How many columns.
    pub width: u32,
    /// How many rows.
    pub height: u32,
}

impl Rect {
    /// The rectangle whose first pixel is (`x`, `y`).
    pub fn new(x: u32, y: u32, width: u32, height: u32) -> Self {
        Self {
            x,
            y,
            width,
            height,
        }
    }

    pub(crate) fn fits_in(&self, [width, height]: [u32; 2]) -> bool {
        self.x.saturating_add(self.width) <= width && self.y.saturating_add(self.height) <= height
    }
}

impl fmt::Display for Rect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "the {}x{} rectangle at {},{}",
            self.width, self.height, self.x, self.y
        )
    }
}

/// The caller's pixels, and the part of a picture to draw in them.
#[derive(Clone, Copy, Debug)]
pub struct Target<'a> {
    pub(crate) words: &'a [AtomicU32],
    pub(crate) layout: Layout,
    /// The pixels to write, within the buffer.
    pub(crate) clip: Rect,
    /// Where the buffer's first pixel lies in the whole picture.
    pub(crate) origin: [u32; 2],
    pub(crate) picture: [u32; 2],
    pub(crate) point: Option<[f32; 2]>,
}

impl<'a> Target<'a> {
    /// A whole picture. `pixels` must be aligned to four bytes.
    pub fn new<T: Pod>(pixels: &'a mut [T], layout: Layout) -> Result<Self, Error> {
        Self::shared(as_atomic(pixels)?, layout)
    }

    /// A whole picture in words that others hold too.
    pub fn shared(words: &'a [AtomicU32], layout: Layout) -> Result<Self, Error> {
        layout.check_fits(layout.words()?, words.len())?;
        require!(layout.layers == 1, "a target has one layer");
        Ok(Self {
            words,
            layout,
            clip: Rect::new(0, 0, layout.width, layout.height),
            origin: [0, 0],
            picture: [layout.width, layout.height],
            point: None,
        })
    }

    /// The width and height of the whole picture, of which the buffer may be a tile.
    pub fn picture_size(&self) -> [u32; 2] {
        self.picture
    }

    /// The buffer's own.
    pub fn layout(&self) -> Layout {
        self.layout
    }

    /// Where the buffer's first pixel lies in the whole picture.
    pub fn origin(&self) -> [u32; 2] {
        self.origin
    }

    /// Replaces a whole row of the buffer with pixels of its format.
    pub fn write_row(&self, y: u32, words: &[u32]) {
        let row = &self.words[self.layout.index(0, y, 0) as usize..][..words.len()];
        crate::buffer::write_words(words, row);
    }

    /// Runs the shader at this point of each pixel, in place of its centre (0.5, 0.5).
    pub fn sampled_at(self, point: Option<[f32; 2]>) -> Self {
        Self { point, ..self }
    }

    /// Draws only this part of the buffer, and leaves the rest as it is.
    pub fn clipped_to(self, clip: Rect) -> Result<Self, Error> {
        let Layout { width, height, .. } = self.layout;
        require!(
            clip.fits_in([width, height]),
            "{clip} is not inside the {width}x{height} target"
        );
        Ok(Self { clip, ..self })
    }

    /// Makes the buffer the tile at `origin` of a picture of size `picture`. It gets the bits that
    /// a render of the whole picture would put there.
    pub fn as_tile(self, origin: [u32; 2], picture: [u32; 2]) -> Result<Self, Error> {
        let tile = Rect::new(origin[0], origin[1], self.layout.width, self.layout.height);
        let [width, height] = picture;
        require!(
            width.max(height) <= MAX_SIDE,
            "a picture of {width}x{height} has a side past the limit of {MAX_SIDE}"
        );
        require!(
            tile.fits_in(picture),
            "{tile} is not inside the {width}x{height} picture"
        );
        Ok(Self {
            origin,
            picture,
            ..self
        })
    }
}
