//! Turns a piece's primitives into triangles that are ready to be drawn.
//!
//! A line is a rectangle of two triangles, and a point is a square. Clipping makes no new
//! varyings: a corner carries the weights of the primitive's own vertices.

use std::sync::atomic::Ordering::Relaxed;

use wide::f32x4;

use super::chunk::Chunk;
use super::clip::{Point, SUBPIXEL_BITS, View};
use super::link::POINT_SIZE;
use super::prepare::Prepared;
use super::rectangle::Rectangle;
use super::shaded::Shaded;
use super::triangle::{Outline, Triangle, Vertex, area, planes, whole};
use super::{MAX_WIDTH, Topology};
use crate::kernel::fragment::Slopes;

/// A rectangle of fewer pixels does not pay for a run of a kernel of its own.
const IN_PLACE_AREA: i32 = 256;

/// One piece, on its way into a chunk.
pub struct Setup<'s, 'd> {
    pub chunk: &'s mut Chunk,
    pub draw: &'s Prepared<'d>,
    pub shaded: &'s Shaded,
    pub view: View,
    /// The least x and y that may be drawn, and those just past the greatest.
    pub scissor: [i32; 4],
    /// Where its vertices start among the chunk's.
    pub first_vertex: u16,
}

impl Setup<'_, '_> {
    pub fn add_primitives(mut self) {
        let primitives = &self.shaded.assembly.primitives[..];
        match self.draw.draw.state.topology {
            Topology::Points => primitives.iter().for_each(|&own| self.add_point(own)),
            Topology::Lines | Topology::LineStrip => {
                primitives.iter().for_each(|&own| self.add_line(own))
            }
            _ => self.add_triangles(primitives),
        }
    }

    fn add_triangles(&mut self, mut rest: &[[u16; 3]]) {
        let shaded = self.shaded;
        while let Some(&vertices) = rest.split_off_first() {
            let [a, b, c] = [
                shaded.corner(vertices[0]),
                shaded.corner(vertices[1]),
                shaded.corner(vertices[2]),
            ];
            if !(a.1 & b.1 & c.1) {
                let polygon = self
                    .view
                    .clip(&vertices.map(|vertex| shaded.position(vertex)));
                for pair in polygon.windows(2).skip(1) {
                    let fan = [&polygon[0], &pair[0], &pair[1]].map(|point| self.project(point));
                    self.add_polygon(vertices, fan);
                }
            } else if !(self.draw.finds_rectangles && self.add_rectangle(vertices, &mut rest)) {
                self.add_polygon(vertices, whole([a.0, b.0, c.0]));
            }
        }
    }

    #[inline(always)]
    fn rectangle(&self, [a, b, c]: [u16; 3]) -> Option<Rectangle> {
        let [p, q, r] = [
            self.shaded.corner(a),
            self.shaded.corner(b),
            self.shaded.corner(c),
        ];
        Rectangle::of([(a, p.0), (b, q.0), (c, r.0)]).filter(|_| p.1 & q.1 & r.1)
    }

    /// Adds a triangle, perhaps with the next, as a rectangle. Says whether it is one.
    #[inline(always)]
    fn add_rectangle(&mut self, vertices: [u16; 3], rest: &mut &[[u16; 3]]) -> bool {
        let (Some(own), link, state) = (
            self.rectangle(vertices),
            &self.draw.link,
            &self.draw.draw.state,
        ) else {
            return false;
        };
        let other = rest.first().and_then(|&next| self.rectangle(next));
        let other = other.filter(|other| other.is_other_half_of(&own));
        // The scissor has no say, since it must not change the pixels that it keeps.
        if other.is_none() && !own.is_whole_within(state.viewport.pixels()) {
            return false;
        }
        let words = |place| {
            self.chunk
                .vertex(self.first_vertex + place, link.vertex_words())
        };
        let Some(slopes) = own.slopes(other.as_ref(), link, words) else {
            return false;
        };
        *rest = &rest[usize::from(other.is_some())..];
        let ([a, b, c], is_front_facing) =
            (own.vertices, own.is_clockwise == state.is_clockwise_front);
        if !state.culls[usize::from(!is_front_facing)] {
            let (vertices, corners) = ([a.0, b.0, c.0], whole([a.1, b.1, c.1]));
            self.add::<true>(vertices, corners, is_front_facing, Some(slopes));
        }
        true
    }

    fn add_point(&mut self, vertices: [u16; 3]) {
        let (centre, is_whole) = self.shaded.corner(vertices[0]);
        let [x, y, _, w] = self.shaded.position(vertices[0]);
        if !(is_whole && x.abs() <= w && y.abs() <= w) {
            return;
        }
        let radius = half_width(self.shaded.float(POINT_SIZE, vertices[0]));
        let corner = |sides: [f32; 2]| {
            let offset = sides.map(|side| (2.0 * side - 1.0) * radius);
            (centre.moved(offset), sides)
        };
        let [a, b, d, c] = [[0.0, 0.0], [1.0, 0.0], [1.0, 1.0], [0.0, 1.0]].map(corner);
        match self.draw.finds_rectangles {
            true => self.add::<false>(vertices, [a, b, c], true, Some([0; 2])),
            false => self.add_quadrilateral(vertices, [a, b, d, c]),
        }
    }

    fn add_line(&mut self, vertices: [u16; 3]) {
        let (shaded, [first, last, _]) = (self.shaded, vertices);
        let [(from, is_from_whole), (to, is_to_whole)] =
            [shaded.corner(first), shaded.corner(last)];
        let (mut from, mut to) = ((from, [0.0; 2]), (to, [1.0, 0.0]));
        if !(is_from_whole && is_to_whole) {
            let ends = self
                .view
                .clip(&[shaded.position(first), shaded.position(last)]);
            let [first, second] = &ends[..] else { return };
            (from, to) = (self.project(first), self.project(second));
        }
        let [across, down] = [0, 1].map(|axis| to.0.exact[axis] - from.0.exact[axis]);
        let scale =
            half_width(self.draw.draw.state.line_width) / (across * across + down * down).sqrt();
        if !scale.is_finite() {
            return;
        }
        let moved = |(corner, weights): Vertex, side: f32| {
            let offset = [-down * scale * side, across * scale * side];
            (corner.moved(offset), weights)
        };
        let corners = [
            moved(from, -1.0),
            moved(to, -1.0),
            moved(to, 1.0),
            moved(from, 1.0),
        ];
        self.add_quadrilateral(vertices, corners);
    }

    fn add_quadrilateral(&mut self, vertices: [u16; 3], [a, b, c, d]: [Vertex; 4]) {
        self.add::<false>(vertices, [a, b, c], true, None);
        self.add::<false>(vertices, [a, c, d], true, None);
    }

    #[inline(always)]
    fn add_polygon(&mut self, vertices: [u16; 3], corners: [Vertex; 3]) {
        let state = &self.draw.draw.state;
        let is_front_facing = (area(corners) > 0) == state.is_clockwise_front;
        if !state.culls[usize::from(!is_front_facing)] {
            self.add::<true>(vertices, corners, is_front_facing, None);
        }
    }

    /// With `slopes`, it stands for the [`Rectangle`] that it is half of. Only a polygon has a bias.
    #[inline(always)]
    fn add<const IS_POLYGON: bool>(
        &mut self,
        vertices: [u16; 3],
        [a, b, c]: [Vertex; 3],
        is_front_facing: bool,
        slopes: Option<Slopes>,
    ) {
        let (draw, area) = (self.draw, area([a, b, c]));
        let span = |axis: usize| {
            let (least, most) = (
                a.0.at[axis].min(b.0.at[axis]).min(c.0.at[axis]),
                a.0.at[axis].max(b.0.at[axis]).max(c.0.at[axis]),
            );
            let first = (least + draw.sample_inset - 1) >> SUBPIXEL_BITS;
            // A sample on the right side or the bottom is never covered.
            let end = ((most - draw.sample_inset - 1) >> SUBPIXEL_BITS) + 1;
            (
                first.max(self.scissor[axis]),
                end.min(self.scissor[axis + 2]),
            )
        };
        let ((left, right), (top, bottom)) = (span(0), span(1));
        if (area == 0) | (left >= right) | (top >= bottom) {
            return;
        }
        let outline = match slopes {
            Some(slopes)
                if draw.may_draw_in_place && (right - left) * (bottom - top) >= IN_PLACE_AREA =>
            {
                for (all, own) in draw.link.slopes.iter().zip(slopes) {
                    // A write would make the threads fight over it.
                    if own & !all.load(Relaxed) != 0 {
                        all.fetch_or(own, Relaxed);
                    }
                }
                Outline::InPlace
            }
            Some(_) => Outline::Rectangle,
            None => Outline::Triangle,
        };

        let mut planes = planes([a, b, c], area);
        if IS_POLYGON && let Some(bias) = draw.draw.state.depth_bias {
            let deepest = [a, b, c]
                .iter()
                .fold(0f32, |most, own| most.max(own.0.depth.abs()));
            let slope = planes[1][0].abs().max(planes[2][0].abs());
            let sum = slope * bias.slope + draw.depth_step(deepest) * bias.constant;
            planes[0][0] += match bias.clamp {
                limit if limit > 0.0 => sum.min(limit),
                limit if limit < 0.0 => sum.max(limit),
                _ => sum,
            };
        }

        let [second, third] = if area > 0 {
            [b.0.at, c.0.at]
        } else {
            [c.0.at, b.0.at]
        };
        let triangle = Triangle {
            corners: [
                [a.0.at[0], second[0], third[0]],
                [a.0.at[1], second[1], third[1]],
            ],
            bounds: [left as u16, top as u16, right as u16, bottom as u16],
            planes,
            vertices: vertices.map(|own| self.first_vertex + own),
            is_front_facing,
            outline,
        };
        self.chunk.push(triangle, draw.leader as u32);
    }

    fn project(&self, point: &Point) -> Vertex {
        let [x, y, z, w, second, third] = point.map(|part| part as f32);
        let corner = self.view.project([x, y, z, w].map(f32x4::splat))[0].0;
        (corner, [second, third])
    }
}

fn half_width(width: f32) -> f32 {
    if width >= 1.0 {
        width.min(MAX_WIDTH) / 2.0
    } else {
        0.5
    }
}
