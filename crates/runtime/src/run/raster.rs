//! The geometry of one triangle: the pixels that it covers, and the planes that interpolate over it.
//!
//! Coverage comes from the triangle clipped to the view volume, in exact fixed point, so triangles
//! that share an edge share no pixel and leave none out. Interpolation uses the homogeneous
//! coordinates of the whole triangle (Olano and Greer, 1997), so varyings are never clipped.

use std::ops::Range;

/// Steps of a window coordinate in a pixel.
const SUBPIXELS: i64 = 256;

/// A position in clip space.
pub type Position = [f64; 4];

/// A value that is linear in window coordinates: `x * self[0] + y * self[1] + self[2]`.
pub type Plane = [f64; 3];

/// The part of a triangle that is in view, with its corners counter-clockwise in fixed point.
pub struct Outline {
    corners: Vec<[i64; 2]>,
    pub is_front_facing: bool,
}

impl Outline {
    /// `None` if nothing of the triangle shows in a window of this size.
    pub fn new(triangle: [Position; 3], size: [u32; 2]) -> Option<Self> {
        if !triangle.as_flattened().iter().all(|part| part.is_finite()) {
            return None;
        }
        let mut polygon = triangle.to_vec();
        for axis in 0..3 {
            polygon = clip(&polygon, |p| p[3] - p[axis]);
            polygon = clip(&polygon, |p| p[3] + p[axis]);
        }
        let snap = |p: &Position| {
            [0, 1].map(|axis| {
                let across = (p[axis] / p[3]).clamp(-1.0, 1.0) * 0.5 + 0.5;
                (across * f64::from(size[axis]) * SUBPIXELS as f64).round() as i64
            })
        };
        let mut corners: Vec<_> = polygon.iter().filter(|p| p[3] > 0.0).map(snap).collect();
        let area: i128 = edges(&corners)
            .map(|(a, b)| i128::from(a[0] * b[1] - a[1] * b[0]))
            .sum();
        if area < 0 {
            corners.reverse();
        }
        (area != 0).then_some(Self {
            corners,
            is_front_facing: area > 0,
        })
    }

    /// The columns (axis 0) or rows (axis 1) that may have a covered pixel.
    pub fn bounds(&self, axis: usize) -> Range<u32> {
        let places = self.corners.iter().map(|corner| corner[axis]);
        let (low, high) = places.fold((i64::MAX, 0), |(low, high), p| (low.min(p), high.max(p)));
        first_centre(low, 1)..first_centre(high, 1)
    }

    /// The covered pixels of a row. A centre on a left or bottom edge is covered.
    pub fn span(&self, row: u32) -> Range<u32> {
        let y = i64::from(row) * SUBPIXELS + SUBPIXELS / 2;
        let mut span = 0..0;
        for (from, to) in edges(&self.corners) {
            let (low, high) = if from[1] < to[1] {
                (from, to)
            } else {
                (to, from)
            };
            if !(low[1]..high[1]).contains(&y) {
                continue;
            }
            let rise = high[1] - low[1];
            let column = first_centre(low[0] * rise + (high[0] - low[0]) * (y - low[1]), rise);
            match from[1] < to[1] {
                true => span.end = column,
                false => span.start = column,
            }
        }
        span
    }
}

/// The first pixel whose centre is at or past `numerator / denominator` subpixels.
fn first_centre(numerator: i64, denominator: i64) -> u32 {
    let pixel = denominator * SUBPIXELS;
    (numerator + pixel / 2 - 1).div_euclid(pixel) as u32
}

fn edges<T>(polygon: &[T]) -> impl Iterator<Item = (&T, &T)> {
    polygon.iter().zip(polygon.iter().cycle().skip(1))
}

/// The part of a convex polygon where `distance` is not negative.
fn clip(polygon: &[Position], distance: impl Fn(&Position) -> f64) -> Vec<Position> {
    let mut kept = Vec::with_capacity(polygon.len() + 1);
    for (from, to) in edges(polygon) {
        let is_inside = distance(from) >= 0.0;
        if is_inside {
            kept.push(*from);
        }
        if is_inside != (distance(to) >= 0.0) {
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

/// The planes of each vertex's weight over its w, and then the plane of the window depth.
pub fn planes(triangle: [Position; 3], size: [u32; 2]) -> [Plane; 4] {
    let [a, b, c] = triangle.map(|[x, y, _, w]| {
        let [width, height] = size.map(f64::from);
        [(x + w) * width / 2.0, (y + w) * height / 2.0, w]
    });
    let cross = |u: Plane, v: Plane| -> Plane {
        [(1, 2), (2, 0), (0, 1)].map(|(i, j)| u[i] * v[j] - u[j] * v[i])
    };
    let rows = [cross(b, c), cross(c, a), cross(a, b)];
    let determinant: f64 = (0..3).map(|i| rows[0][i] * a[i]).sum();
    let weights = rows.map(|row| row.map(|part| part / determinant));
    let depth = [0, 1, 2].map(|part| {
        let halfway = |vertex: usize| (triangle[vertex][2] + triangle[vertex][3]) / 2.0;
        (0..3).map(|i| weights[i][part] * halfway(i)).sum()
    });
    [weights[0], weights[1], weights[2], depth]
}
