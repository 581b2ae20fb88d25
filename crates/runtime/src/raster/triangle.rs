//! A triangle that is ready to be drawn, and the planes that interpolate over it.

use wide::f32x4;

use super::clip::{Corner, SUBPIXELS};

/// What a [`Triangle`] covers.
#[derive(Clone, Copy, PartialEq)]
pub enum Outline {
    /// What is within both its edges and its bounds.
    Triangle,
    /// All of its bounds.
    Rectangle,
    /// The same, and it is shaded straight into the tile.
    InPlace,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Triangle {
    /// The x of each, and the y, in subpixels. They turn clockwise with y down.
    pub corners: [[i32; 3]; 2],
    /// The least x and y of the pixels that it may cover, and those just past the greatest.
    pub bounds: [u16; 4],
    /// The depth, 1 / w, and the second and third vertices' weights over w: at the first corner,
    /// and their steps for a pixel in x and in y.
    pub planes: [[f32; 4]; 3],
    /// Places among the chunk's vertices.
    pub vertices: [u16; 3],
    pub is_front_facing: bool,
    pub outline: Outline,
}

impl Triangle {
    /// A word that takes a read of each of its cache lines.
    pub fn touched(&self) -> u32 {
        self.corners[0][0] as u32 ^ self.planes[0][3].to_bits() ^ u32::from(self.is_front_facing)
    }
}

/// A corner, and the weights of the primitive's second and third vertices there.
pub type Vertex = (Corner, [f32; 2]);

/// The [`Triangle::planes`] through three vertices. They take the corners as they were before
/// snapping, unless those are in a line or turn the other way.
#[inline(always)]
pub fn planes([a, b, c]: [Vertex; 3], snapped_area: i64) -> [[f32; 4]; 3] {
    let values = |(corner, [second, third]): Vertex| {
        f32x4::from_array([
            corner.depth,
            corner.inverse_w,
            second * corner.inverse_w,
            third * corner.inverse_w,
        ])
    };
    let snapped = |own: Vertex| {
        [
            own.0.at[0] as f32 / SUBPIXELS as f32,
            own.0.at[1] as f32 / SUBPIXELS as f32,
        ]
    };
    let sides =
        |[a, b, c]: [[f32; 2]; 3]| (a, [b[0] - a[0], b[1] - a[1], c[0] - a[0], c[1] - a[1]]);
    let (mut first, [mut x1, mut y1, mut x2, mut y2]) = sides([a.0.exact, b.0.exact, c.0.exact]);
    let (mut area, snapped_area) = (
        x1 * y2 - x2 * y1,
        snapped_area as f32 / (SUBPIXELS * SUBPIXELS) as f32,
    );
    if area * snapped_area < 0.5 * snapped_area * snapped_area {
        (first, [x1, y1, x2, y2]) = sides([snapped(a), snapped(b), snapped(c)]);
        area = snapped_area;
    }
    let (to_b, to_c, scale) = (values(b) - values(a), values(c) - values(a), 1.0 / area);
    let across = (to_b * y2 - to_c * y1) * scale;
    let down = (to_c * x1 - to_b * x2) * scale;
    let base =
        values(a) + (across * (snapped(a)[0] - first[0]) + down * (snapped(a)[1] - first[1]));
    [base.to_array(), across.to_array(), down.to_array()]
}

/// The vertices of a triangle that was not clipped.
#[inline(always)]
pub fn whole([a, b, c]: [Corner; 3]) -> [Vertex; 3] {
    [(a, [0.0; 2]), (b, [1.0, 0.0]), (c, [0.0, 1.0])]
}

/// Twice the area, in subpixels. It is positive for a triangle that turns clockwise.
#[inline(always)]
pub fn area([(a, _), (b, _), (c, _)]: [Vertex; 3]) -> i64 {
    let side = |to: Corner, axis: usize| i64::from(to.at[axis] - a.at[axis]);
    side(b, 0) * side(c, 1) - side(c, 0) * side(b, 1)
}
