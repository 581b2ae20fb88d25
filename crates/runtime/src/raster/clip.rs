//! From clip space to pixels: the viewport's transform, and clipping.
//!
//! Sides are clipped only at a guard band far outside any attachment. The scissor does the rest.

use smallvec::SmallVec;
use wide::{f32x4, i32x4};

use super::State;

/// The bits of a window coordinate that are below a pixel.
pub const SUBPIXEL_BITS: u32 = 8;
pub const SUBPIXELS: i32 = 1 << SUBPIXEL_BITS;
/// With the widest line, it spans under 2^15 pixels, so an edge's function fits 32 bits in a tile.
const GUARD_BAND: [f32; 2] = [-8000.0, 24000.0];

/// A vertex in the window.
#[derive(Clone, Copy, Default)]
pub struct Corner {
    /// In subpixels.
    pub at: [i32; 2],
    /// The same in pixels, before it was snapped.
    pub exact: [f32; 2],
    pub depth: f32,
    pub inverse_w: f32,
}

impl Corner {
    pub fn moved(self, [right, down]: [f32; 2]) -> Self {
        let exact = [self.exact[0] + right, self.exact[1] + down];
        let [x, y, ..] = snap(f32x4::from_array([exact[0], exact[1], 0.0, 0.0])).to_array();
        Self {
            at: [x, y],
            exact,
            ..self
        }
    }
}

/// A point of a primitive: its place in clip space, then the second and third vertices' weights.
pub type Point = [f64; 6];
pub type Polygon = SmallVec<[Point; 12]>;

pub struct View {
    scale: [f32; 3],
    offset: [f32; 3],
    /// The z of the near plane, over w. `None` if depths are not clipped.
    near: Option<f32>,
}

impl View {
    pub fn new(state: &State) -> Self {
        let ([x, y], [width, height]) = (state.viewport.origin, state.viewport.size);
        let [near, far] = state.viewport.depths;
        let (least_z, scale, offset) = match state.is_depth_signed {
            true => (-1.0, (far - near) / 2.0, (far + near) / 2.0),
            false => (0.0, far - near, near),
        };
        Self {
            scale: [width / 2.0, height / 2.0, scale],
            offset: [x + width / 2.0, y + height / 2.0, offset],
            near: (!state.clamps_depth).then_some(least_z),
        }
    }

    /// The corners of four vertices, and whether each needs no clipping.
    #[inline(always)]
    pub fn project(&self, position @ [_, _, z, w]: [f32x4; 4]) -> [(Corner, bool); 4] {
        let in_window = |axis: usize| position[axis] / w * self.scale[axis] + self.offset[axis];
        let (depth, inverse_w, [low, high]) =
            (in_window(2), f32x4::ONE / w, GUARD_BAND.map(f32x4::splat));
        let mut is_whole = w.simd_gt(f32x4::ZERO) & (depth * inverse_w).is_finite();
        if let Some(near) = self.near {
            is_whole &= z.simd_ge(w * near) & z.simd_le(w);
        }
        let mut side = |axis| {
            let place = in_window(axis);
            is_whole &= place.simd_ge(low) & place.simd_le(high);
            let exact = place.max(low).fast_min(high);
            (snap(exact).to_array(), exact.to_array())
        };
        let ((x, exact_x), (y, exact_y)) = (side(0), side(1));
        let (depth, inverse_w, is_whole) = (
            depth.to_array(),
            inverse_w.to_array(),
            is_whole.to_bitmask(),
        );
        let corner = |i: usize| Corner {
            at: [x[i], y[i]],
            exact: [exact_x[i], exact_y[i]],
            depth: depth[i],
            inverse_w: inverse_w[i],
        };
        std::array::from_fn(|i| (corner(i), is_whole >> i & 1 == 1))
    }

    /// What is left of a triangle, a line or a point.
    pub fn clip(&self, positions: &[[f32; 4]]) -> Polygon {
        if !positions.as_flattened().iter().all(|part| part.is_finite()) {
            return Polygon::new();
        }
        let point = |(index, &[x, y, z, w]): (usize, &[f32; 4])| {
            [
                x.into(),
                y.into(),
                z.into(),
                w.into(),
                (index == 1).into(),
                (index == 2).into(),
            ]
        };
        let mut polygon: Polygon = positions.iter().enumerate().map(point).collect();
        if let Some(near) = self.near {
            polygon = cut(&polygon, |p| p[2] - f64::from(near) * p[3]);
            polygon = cut(&polygon, |p| p[3] - p[2]);
        }
        for axis in 0..2 {
            let [scale, offset] = [self.scale[axis], self.offset[axis]].map(f64::from);
            let [low, high] = GUARD_BAND.map(f64::from);
            polygon = cut(&polygon, |p| p[axis] * scale + (offset - low) * p[3]);
            polygon = cut(&polygon, |p| (high - offset) * p[3] - p[axis] * scale);
        }
        polygon.retain(|point| point[3] as f32 > 0.0);
        polygon
    }
}

/// The nearest number of subpixels.
#[inline(always)]
fn snap(pixels: f32x4) -> i32x4 {
    (pixels * SUBPIXELS as f32).fast_round_int()
}

/// The part of a convex polygon or a line where `distance` is not negative.
fn cut(polygon: &[Point], distance: impl Fn(&Point) -> f64) -> Polygon {
    let mut kept = Polygon::new();
    for (index, from) in polygon.iter().enumerate() {
        let is_inside = distance(from) >= 0.0;
        if is_inside {
            kept.push(*from);
        }
        let (to, is_way_back) = (
            &polygon[(index + 1) % polygon.len()],
            polygon.len() == 2 && index == 1,
        );
        if is_inside != (distance(to) >= 0.0) && !is_way_back {
            // Always from the inside out, so that both triangles on an edge cut it alike.
            let (inner, outer) = if is_inside { (from, to) } else { (to, from) };
            let share = distance(inner) / (distance(inner) - distance(outer));
            kept.push(std::array::from_fn(|i| {
                inner[i] + (outer[i] - inner[i]) * share
            }));
        }
    }
    kept
}
