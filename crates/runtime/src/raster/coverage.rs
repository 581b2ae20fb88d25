//! Finds the samples that a triangle covers in a tile, a [block](super::block) at a time.
//!
//! An edge's *function* is exact, in integers, and is not negative on the triangle's side. A sample
//! right on an edge is covered if that is a top or left one, so triangles that share an edge share
//! no sample and leave none out.

use fearless_simd::prelude::*;
use fearless_simd::{f32x4, f32x16, i32x4, i32x16};
use shadelane_ir::samples;

use super::block::{self, COLUMNS, Place, ROWS, Rejected};
use super::clip::{SUBPIXEL_BITS, SUBPIXELS};
use super::triangle::{Outline, Triangle};
use crate::kernel::fragment::TILE;

/// In a box that is larger than this each way, each column of blocks is first narrowed to its span.
const NARROW: i32 = 16;
/// Edges that are shorter than this many subpixels each way need no more than 32 bits.
const SHORT: i32 = 96 * SUBPIXELS;

/// Negative in no row of a block, in its upper one, in its lower one, and in both.
static ROWS_LEFT_OUT: [[i32; 16]; 4] = {
    let (mut table, mut lane) = ([[0; 16]; 4], 0);
    while lane < 16 {
        (table[1][lane], table[2][lane], table[3][lane]) = (ROWS[lane] - 1, -ROWS[lane], -1);
        lane += 1;
    }
    table
};

/// Where a sample is in its pixel, in subpixels.
#[inline(always)]
fn sample_offset<const SAMPLES: usize>(sample: usize) -> [i32; 2] {
    let [x, y] = if SAMPLES == 1 {
        samples::CENTRE
    } else {
        samples::FOUR[sample]
    };
    [x as i32 * SUBPIXELS / 16, y as i32 * SUBPIXELS / 16]
}

/// The same, in pixels.
#[inline(always)]
fn sample_place<const SAMPLES: usize>(sample: usize) -> [f32; 2] {
    let [x, y] = sample_offset::<SAMPLES>(sample);
    [x as f32 / SUBPIXELS as f32, y as f32 / SUBPIXELS as f32]
}

impl Triangle {
    /// The corner of a tile, in pixels from the first corner of the triangle.
    #[inline(always)]
    pub fn tile_corner(&self, origin: [i32; 2]) -> [f32; 2] {
        let side = |axis: usize| {
            (origin[axis] * SUBPIXELS - self.corners[axis][0]) as f32 / SUBPIXELS as f32
        };
        [side(0), side(1)]
    }

    /// Its bounds within a tile, from the tile's corner.
    #[inline(always)]
    pub fn bounds_in(&self, origin: [i32; 2]) -> [i32; 4] {
        let bound = |index: usize| i32::from(self.bounds[index]) - origin[index % 2];
        [
            bound(0).max(0),
            bound(1).max(0),
            bound(2).min(TILE[0] as i32),
            bound(3).min(TILE[1] as i32),
        ]
    }

    /// The x and y of each first sample of the block at this pixel, from the triangle's first corner.
    #[inline(always)]
    pub fn offsets<S: Simd, const SAMPLES: usize>(
        &self,
        simd: S,
        block: [i32; 2],
    ) -> [f32x16<S>; 2] {
        let ([x, y], [right, lower]) = (self.tile_corner(block), sample_place::<SAMPLES>(0));
        let columns: f32x16<S> = i32x16::load_array(simd, COLUMNS).to_float();
        let rows: f32x16<S> = i32x16::load_array(simd, ROWS).to_float();
        [columns + right + x, rows + lower + y]
    }

    /// The depth at one sample of the pixels with these [offsets](Self::offsets).
    #[inline(always)]
    pub fn depths<S: Simd, const SAMPLES: usize>(
        &self,
        [x, y]: [f32x16<S>; 2],
        sample: usize,
    ) -> f32x16<S> {
        let (first, own) = (sample_place::<SAMPLES>(0), sample_place::<SAMPLES>(sample));
        let (x, y) = (x - (first[0] - own[0]), y - (first[1] - own[1]));
        // The steps are mostly far smaller than the depth, so only the last sum loses anything.
        y * self.planes[2][0] + x * self.planes[1][0] + self.planes[0][0]
    }
}

/// A triangle's three edges, a lane each. One whose words are all 0 leaves nothing out.
#[derive(Clone, Copy)]
struct Edges<S: Simd, const SAMPLES: usize> {
    /// The function at each sample of the first pixel.
    start: [i32x4<S>; SAMPLES],
    across: i32x4<S>,
    down: i32x4<S>,
}

impl<S: Simd, const SAMPLES: usize> Edges<S, SAMPLES> {
    /// `None` if the box of pixels at `first` is plainly outside.
    #[inline(always)]
    fn new(simd: S, triangle: &Triangle, first: [i32; 2], size: [i32; 2]) -> Option<Self> {
        let zero = i32x4::splat(simd, 0);
        let mut edges = Self {
            start: [zero; SAMPLES],
            across: zero,
            down: zero,
        };
        if triangle.outline != Outline::Triangle {
            return Some(edges);
        }
        let [xs, ys] = triangle.corners;
        let from = |[a, b, c]: [i32; 3]| i32x4::load_array(simd, [a, b, c, a]);
        let to = |[a, b, c]: [i32; 3]| i32x4::load_array(simd, [b, c, a, b]);
        let (across, down) = (from(ys) - to(ys), to(xs) - from(xs));
        let is_top_left = across.simd_gt(0) | across.simd_eq(0) & down.simd_gt(0);
        let bias = (!is_top_left).to_vector();
        let x = i32x4::splat(simd, first[0] * SUBPIXELS) - from(xs);
        let y = i32x4::splat(simd, first[1] * SUBPIXELS) - from(ys);
        (edges.across, edges.down) = (across, down);
        if across.abs().max(down.abs()).simd_lt(SHORT).all_true() {
            let at_corner = across * x + down * y + bias;
            for (sample, start) in edges.start.iter_mut().enumerate() {
                let [right, lower] = sample_offset::<SAMPLES>(sample);
                *start = (at_corner + across * right + down * lower) >> SUBPIXEL_BITS;
            }
            return Some(edges);
        }
        let mut starts = [[0; 4]; SAMPLES];
        let mut crosses = [0; 4];
        for edge in 0..3 {
            let [a, b] = [i64::from(across[edge]), i64::from(down[edge])];
            let at_corner = a * i64::from(x[edge]) + b * i64::from(y[edge]) + i64::from(bias[edge]);
            let (whole, wide, high) = (
                at_corner >> SUBPIXEL_BITS,
                a * i64::from(size[0]),
                b * i64::from(size[1]),
            );
            if whole + wide.max(0) + high.max(0) < 0 {
                return None;
            }
            // An edge that does not cross the box may have a function that does not fit.
            crosses[edge] = -i32::from(whole + wide.min(0) + high.min(0) < 0);
            for (sample, start) in starts.iter_mut().enumerate() {
                let [right, lower] = sample_offset::<SAMPLES>(sample);
                start[edge] = ((at_corner + a * i64::from(right) + b * i64::from(lower))
                    >> SUBPIXEL_BITS) as i32;
            }
        }
        let crosses = i32x4::load_array(simd, crosses);
        for (own, start) in edges.start.iter_mut().zip(starts) {
            *own = i32x4::load_array(simd, start) & crosses;
        }
        (edges.across, edges.down) = (across & crosses, down & crosses);
        Some(edges)
    }

    /// The rows, of so many, that may be inside in the column of blocks at `x`.
    #[inline(always)]
    fn span(&self, x: i32, height: i32) -> [i32; 2] {
        let float = |words: i32x4<S>| -> f32x4<S> { words.to_float() };
        let (across, down) = (float(self.across), float(self.down));
        let best = float(self.start[0])
            + 1.0
            + (across * (x - 1) as f32).max(across * (x + block::WIDTH) as f32);
        let (crossing, whole) = (-best / down, f32x4::splat(down.simd, height as f32));
        let first = self.down.simd_gt(0).select(crossing - 1.0, whole * 0.0);
        let end = self.down.simd_lt(0).select(crossing + 2.0, whole);
        let row = |places: f32x4<S>| -> i32x4<S> { places.max(0.0).min(whole).to_int() };
        [row(first).reduce_max() & -2, row(end).reduce_min()]
    }

    /// One's function over the block at `x` and `y`, at the first sample.
    #[inline(always)]
    fn over_block(&self, edge: usize, [x, y]: [i32; 2]) -> i32x16<S> {
        let (simd, start) = (
            self.down.simd,
            self.start[0] + self.across * x + self.down * y,
        );
        let lower = -i32x16::load_array(simd, ROWS) & self.down[edge];
        i32x16::load_array(simd, COLUMNS) * self.across[edge] + start[edge] + lower
    }
}

/// Calls `visit` with each block that may be covered: its place, its [offsets](Triangle::offsets),
/// and for each sample the pixels that it or `sample_mask` leaves out.
#[inline(always)]
pub fn for_each_block<S: Simd, const SAMPLES: usize>(
    simd: S,
    triangle: &Triangle,
    origin: [i32; 2],
    sample_mask: u32,
    mut visit: impl FnMut(Place, [f32x16<S>; 2], [Rejected<S>; SAMPLES]),
) {
    let [left, top, right, bottom] = triangle.bounds_in(origin);
    let (x0, y0) = (left & -block::WIDTH, top & -2);
    let (first, size) = ([origin[0] + x0, origin[1] + y0], [right - x0, bottom - y0]);
    let Some(edges) = Edges::<S, SAMPLES>::new(simd, triangle, first, size) else {
        return;
    };
    let is_large = triangle.outline == Outline::Triangle && size[0].min(size[1]) > NARROW;
    let mut x = 0;
    while x < size[0] {
        let [mut y, end] = if is_large {
            edges.span(x, size[1])
        } else {
            [0, size[1]]
        };
        let mut functions = [
            edges.over_block(0, [x, y]),
            edges.over_block(1, [x, y]),
            edges.over_block(2, [x, y]),
        ];
        let mut offsets = triangle.offsets::<S, SAMPLES>(simd, [first[0] + x, first[1] + y]);
        let mut place = Place::at([x0 + x, y0 + y]);
        // The bounds hold the scissor, so they are edges too.
        let columns = i32x16::load_array(simd, COLUMNS) + (x0 + x - left);
        let is_aside = columns | (i32x16::splat(simd, right - left - 1) - columns);
        while y < end {
            let rows = usize::from(y0 + y < top) | usize::from(y + 1 == size[1]) << 1;
            let is_off = is_aside | i32x16::load_array_ref(simd, &ROWS_LEFT_OUT[rows]);
            let mut outside = [Rejected(is_off); SAMPLES];
            for (sample, Rejected(outside)) in outside.iter_mut().enumerate() {
                let shift = edges.start[sample] - edges.start[0];
                *outside |= (sample_mask >> sample & 1) as i32 - 1;
                for (edge, &function) in functions.iter().enumerate() {
                    *outside |= function + shift[edge];
                }
            }
            visit(place, offsets, outside);
            for (edge, function) in functions.iter_mut().enumerate() {
                *function += 2 * edges.down[edge];
            }
            offsets[1] += 2.0;
            (place, y) = (place.below(), y + 2);
        }
        x += block::WIDTH;
    }
}
