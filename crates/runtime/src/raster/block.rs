//! A *block* is 8x2 pixels of a tile, which are four quads. It is the rasteriser's vector.
//!
//! ```text
//! its lanes, and the bits of a mask        the same pixels in a line of a batch
//! | 0  1 |  2  3 |  4  5 |  6  7 |         | 0 1 8 9 | 2 3 10 11 | 4 5 12 13 | 6 7 14 15 |
//! | 8  9 | 10 11 | 12 13 | 14 15 |
//! ```

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use fearless_simd::prelude::*;
use fearless_simd::{Level, i32x8, i32x16, i64x4, mask32x16};

use crate::Backend;
use crate::kernel::fragment::{LINE_LEAD, LINE_WORDS, PLANE_WORDS, TILE};

pub const WIDTH: i32 = 8;
/// Each lane's place in its block.
pub const COLUMNS: [i32; 16] = [0, 1, 2, 3, 4, 5, 6, 7, 0, 1, 2, 3, 4, 5, 6, 7];
pub const ROWS: [i32; 16] = [0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1, 1, 1];

/// The instructions that blocks are worked on with: none wider than the back end's own.
pub fn level(backend: Backend) -> Level {
    match backend.resolve() {
        Backend::Reference => Level::baseline(),
        #[cfg(target_arch = "x86_64")]
        Backend::Jit(shadelane_jit::Isa::Avx2) => Level::new()
            .as_avx2()
            .map_or(Level::baseline(), Simd::level),
        _ => Level::new(),
    }
}

/// Which of a tile's blocks, counted along its rows.
#[derive(Clone, Copy, Default)]
pub struct Place(u8);

impl Place {
    pub const COUNT: usize = 256;
    const ACROSS: usize = TILE[0] as usize / WIDTH as usize;

    /// The block that starts at this pixel.
    #[inline(always)]
    pub fn at([x, y]: [i32; 2]) -> Self {
        Self((y * (Self::ACROSS as i32 / 2) + (x >> WIDTH.ilog2())) as u8)
    }

    #[inline(always)]
    pub fn below(self) -> Self {
        Self(self.0.wrapping_add(Self::ACROSS as u8))
    }

    #[inline(always)]
    pub fn index(self) -> usize {
        self.0.into()
    }

    #[inline(always)]
    pub fn corner(self) -> [i32; 2] {
        let (column, row) = (self.index() % Self::ACROSS, self.index() / Self::ACROSS);
        [column as i32 * WIDTH, row as i32 * 2]
    }

    /// Where it starts in a plane.
    #[inline(always)]
    pub fn word(self) -> usize {
        let [x, y] = self.corner();
        y as usize * TILE[0] as usize + x as usize
    }
}

/// The samples of a block: 16 bits for the first sample of each pixel, and so on.
pub type Samples = u64;

#[inline(always)]
pub fn pixels<S: Simd>(simd: S, samples: Samples, sample: usize) -> mask32x16<S> {
    mask32x16::from_bitmask(simd, samples >> (16 * sample))
}

/// Negative in the pixels that are left out. Signs are joined, tested and gathered with no comparison.
#[derive(Clone, Copy)]
pub struct Rejected<S: Simd>(pub i32x16<S>);

impl<S: Simd> Rejected<S> {
    #[inline(always)]
    pub fn all_but(simd: S, samples: Samples, sample: usize) -> Self {
        Self(!pixels(simd, samples, sample).to_vector())
    }

    /// The others, as one sample of each pixel.
    #[inline(always)]
    pub fn rest(self, sample: usize) -> Samples {
        (self.0.simd_lt(0).to_bitmask() ^ 0xffff) << (16 * sample)
    }

    /// `new`, but `old` in these pixels.
    #[inline(always)]
    pub fn keep(self, old: i32x16<S>, new: i32x16<S>) -> i32x16<S> {
        self.0.simd_lt(0).select(old, new)
    }
}

/// The quads from the first to the last that has one of these samples. There must be one.
#[inline(always)]
pub fn quads<const SAMPLES: usize>(mut samples: Samples) -> Range<usize> {
    if SAMPLES > 1 {
        samples |= samples >> 32;
        samples |= samples >> 16;
    }
    let columns = (samples | samples >> 8) as u8;
    (columns | 0x80).trailing_zeros() as usize / 2..(columns | 1).ilog2() as usize / 2 + 1
}

/// One word of one sample of each pixel of a tile, by rows.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Plane(pub [i32; PLANE_WORDS]);

impl Plane {
    /// The 8x2 pixels from this word on.
    #[inline(always)]
    pub fn get<S: Simd>(&self, simd: S, word: usize) -> i32x16<S> {
        let upper = i32x8::from_slice(simd, &self.0[word..][..8]);
        upper.combine(i32x8::from_slice(
            simd,
            &self.0[word + TILE[0] as usize..][..8],
        ))
    }

    #[inline(always)]
    pub fn set<S: Simd>(&mut self, word: usize, block: i32x16<S>) {
        let (upper, lower) = block.split();
        upper.store_slice(&mut self.0[word..][..8]);
        lower.store_slice(&mut self.0[word + TILE[0] as usize..][..8]);
    }
}

/// A word for each pixel of a batch, by quads. A block may start a little before its first.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Line(pub [i32; LINE_WORDS]);

impl Line {
    /// The block whose quad `skipped` is the line's `quad`.
    #[inline(always)]
    pub fn get<S: Simd>(&self, simd: S, quad: usize, skipped: usize) -> i32x16<S> {
        let words = &self.0[LINE_LEAD + 4 * quad - 4 * skipped..][..16];
        let (left, right) = i32x16::from_slice(simd, words).split();
        let (upper, lower) = left
            .bitcast::<i64x4<S>>()
            .deinterleave(right.bitcast::<i64x4<S>>());
        upper
            .bitcast::<i32x8<S>>()
            .combine(lower.bitcast::<i32x8<S>>())
    }

    /// Writes the four quads from `quad` on.
    #[inline(always)]
    pub fn set<S: Simd>(&mut self, quad: usize, block: i32x16<S>) {
        let (upper, lower) = block.split();
        let (left, right) = upper
            .bitcast::<i64x4<S>>()
            .interleave(lower.bitcast::<i64x4<S>>());
        let quads = left
            .bitcast::<i32x8<S>>()
            .combine(right.bitcast::<i32x8<S>>());
        quads.store_slice(self.four_quads(quad));
    }

    #[inline(always)]
    pub fn four_quads(&mut self, quad: usize) -> &mut [i32] {
        &mut self.0[LINE_LEAD + 4 * quad..][..16]
    }
}
