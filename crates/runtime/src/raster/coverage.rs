//! Finds the samples that a triangle covers in a tile, a quad at a time.
//!
//! An edge's *function* is exact, in integers, and is not negative on the triangle's side. A sample
//! right on an edge is covered if that is a top or left one, so triangles that share an edge share
//! no sample and leave none out.

use shadelane_ir::samples;
use wide::{f32x4, i32x4};

use super::clip::{SUBPIXEL_BITS, SUBPIXELS};
use super::setup::Triangle;
use super::tile::TILE;
use crate::kernel::fragment::QUADS_ACROSS;

/// In a triangle that is wider than this many pixels, each row is first narrowed to its span.
const NARROW: i32 = 12;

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

/// `start` at the first pixel of a quad, and a step for each pixel in x and in y.
#[inline(always)]
fn over_quad(start: i32, across: i32, down: i32) -> i32x4 {
    i32x4::splat(start) + i32x4::from_array([0, across, down, across + down])
}

impl Triangle {
    /// The corner of a tile, in pixels from the first corner of the triangle.
    #[inline(always)]
    pub fn tile_corner(&self, origin: [i32; 2]) -> [f32; 2] {
        let side = |axis: usize| {
            (origin[axis] * SUBPIXELS - self.corners[0][axis]) as f32 / SUBPIXELS as f32
        };
        [side(0), side(1)]
    }

    /// The depth at one sample of each pixel of a quad, whose corner is measured as a tile's is.
    #[inline(always)]
    pub fn depths<const SAMPLES: usize>(&self, [x, y]: [f32x4; 2], sample: usize) -> f32x4 {
        let [right, lower] = sample_offset::<SAMPLES>(sample);
        let [right, lower] = [
            right as f32 / SUBPIXELS as f32,
            lower as f32 / SUBPIXELS as f32,
        ];
        let x = x + f32x4::from_array([right, right + 1.0, right, right + 1.0]);
        let y = y + f32x4::from_array([lower, lower, lower + 1.0, lower + 1.0]);
        y * self.planes[2][0] + self.planes[0][0] + x * self.planes[1][0]
    }
}

#[derive(Clone, Copy)]
struct Edge<const SAMPLES: usize> {
    /// The function at each sample of the first pixel.
    start: [i32; SAMPLES],
    across: i32,
    down: i32,
}

impl<const SAMPLES: usize> Edge<SAMPLES> {
    /// `None` if the box of pixels at `first` is wholly outside it.
    #[inline(always)]
    fn new(from: [i32; 2], to: [i32; 2], first: [i32; 2], size: [i32; 2]) -> Option<Self> {
        let (across, down) = (from[1] - to[1], to[0] - from[0]);
        let is_top_left = (across > 0) | (across == 0) & (down > 0);
        let [a, b] = [i64::from(across), i64::from(down)];
        let at_corner = a * i64::from(first[0] * SUBPIXELS - from[0])
            + b * i64::from(first[1] * SUBPIXELS - from[1])
            - i64::from(!is_top_left);
        if at_corner.unsigned_abs() >= 1 << (20 + SUBPIXEL_BITS) {
            // An edge that does not cross the box may have a function that does not fit.
            let [wide, high] = [a * i64::from(size[0]), b * i64::from(size[1])];
            let whole = at_corner >> SUBPIXEL_BITS;
            if whole + wide.max(0) + high.max(0) < 0 {
                return None;
            } else if whole + wide.min(0) + high.min(0) >= 0 {
                return Some(Self {
                    start: [0; SAMPLES],
                    across: 0,
                    down: 0,
                });
            }
        }
        let mut start = [0; SAMPLES];
        for (sample, start) in start.iter_mut().enumerate() {
            let [x, y] = sample_offset::<SAMPLES>(sample);
            *start = ((at_corner + a * i64::from(x) + b * i64::from(y)) >> SUBPIXEL_BITS) as i32;
        }
        Some(Self {
            start,
            across,
            down,
        })
    }

    /// Narrows a span to the pixels that may be inside, in the two rows from `y` on.
    #[inline(always)]
    fn narrow(&self, y: i32, inverse: f32, [start, end]: [f32; 2]) -> [f32; 2] {
        let best_row = if self.down > 0 { y + 2 } else { y - 1 };
        let crossing = (i64::from(self.start[0]) + i64::from(self.down) * i64::from(best_row) + 1)
            as f32
            * -inverse;
        match self.across {
            1.. if crossing - 1.0 > start => [crossing - 1.0, end],
            ..=-1 if crossing + 2.0 < end => [start, crossing + 2.0],
            _ => [start, end],
        }
    }
}

/// Calls `visit` with each quad that may be covered: its place, a count, its corner as [`Triangle::depths`]
/// takes it, and for each sample all ones in the pixels that are covered.
///
/// The count is 1 unless it `JOINS` the quads of a row that are wholly covered.
#[inline(always)]
pub fn for_each_quad<const SAMPLES: usize, const JOINS: bool>(
    triangle: &Triangle,
    origin: [i32; 2],
    mut visit: impl FnMut(usize, usize, [f32x4; 2], [i32x4; SAMPLES]),
) {
    let bound = |index: usize| i32::from(triangle.bounds[index]) - origin[index % 2];
    let (left, top) = (bound(0).max(0), bound(1).max(0));
    let (right, bottom) = (bound(2).min(TILE[0] as i32), bound(3).min(TILE[1] as i32));
    let (x0, y0) = (left & !1, top & !1);
    let (first, size) = ([origin[0] + x0, origin[1] + y0], [right - x0, bottom - y0]);
    let [a, b, c] = triangle.corners;
    let edge = |from, to| Edge::<SAMPLES>::new(from, to, first, size);
    let (Some(a), Some(b), Some(c)) = (edge(a, b), edge(b, c), edge(c, a)) else {
        return;
    };
    let edges = [a, b, c];
    let inverses = (size[0] > NARROW).then(|| {
        [
            1.0 / a.across as f32,
            1.0 / b.across as f32,
            1.0 / c.across as f32,
        ]
    });
    let corner = triangle.tile_corner(first);

    let mut y = 0;
    while y < size[1] {
        let (mut x, mut end) = (0, size[0]);
        if let Some([p, q, r]) = inverses {
            let span = c.narrow(y, r, b.narrow(y, q, a.narrow(y, p, [0.0, end as f32])));
            (x, end) = (span[0] as i32 & !1, span[1] as i32);
        }
        let mut functions = [[i32x4::ZERO; 3]; SAMPLES];
        for (sample, functions) in functions.iter_mut().enumerate() {
            for (function, edge) in functions.iter_mut().zip(&edges) {
                let offset = edge
                    .across
                    .wrapping_mul(x)
                    .wrapping_add(edge.down.wrapping_mul(y));
                *function = over_quad(
                    edge.start[sample].wrapping_add(offset),
                    edge.across,
                    edge.down,
                );
            }
        }
        // The bounds hold the scissor, so they are edges too.
        let rows = over_quad(y0 + y - top, 0, 1) | over_quad(size[1] - 1 - y, 0, -1);
        let mut sides = [
            over_quad((x0 - left).wrapping_add(x), 1, 0),
            over_quad(size[0] - 1 - x, -1, 0),
        ];
        let mut at = [
            f32x4::splat(corner[0] + x as f32),
            f32x4::splat(corner[1] + y as f32),
        ];
        let row = (y0 + y) as usize / 2 * QUADS_ACROSS;
        while x < end {
            let cover = |later: i32| {
                let outside = rows | (sides[0] + later) | (sides[1] - later);
                let mut covered = [outside; SAMPLES];
                for (covered, functions) in covered.iter_mut().zip(&functions) {
                    for (&function, edge) in functions.iter().zip(&edges) {
                        *covered |= function + edge.across.wrapping_mul(later);
                    }
                    *covered = covered.simd_gt(i32x4::splat(-1));
                }
                covered
            };
            let is_whole =
                |covered: [i32x4; SAMPLES]| covered.iter().all(|mask| mask.to_bitmask() == 15);
            let (covered, mut width) = (cover(0), 2);
            if JOINS && is_whole(covered) {
                // A triangle is convex, so all between two whole quads are whole.
                width = (end - x) & !1;
                while width > 2 && !is_whole(cover(width - 2)) {
                    width -= 2;
                }
                width = width.max(2);
            }
            visit(row + (x0 + x) as usize / 2, width as usize / 2, at, covered);
            for functions in &mut functions {
                for (function, edge) in functions.iter_mut().zip(&edges) {
                    *function += i32x4::splat(edge.across.wrapping_mul(width));
                }
            }
            sides = [sides[0] + width, sides[1] - width];
            at[0] += f32x4::splat(width as f32);
            x += width;
        }
        y += 2;
    }
}
