//! Shades a piece's vertices, and turns its primitives into triangles that are ready to be drawn.
//!
//! A line is a rectangle and a point is a square, of two triangles each. Clipping makes no new
//! varyings: a corner carries the weights of the primitive's own vertices.

use std::ops::Range;

use bytemuck::cast;
use shadelane_ir::launch::Words;
use wide::f32x4;

use super::assembly::{Assembly, Piece};
use super::clip::{Corner, Point, SUBPIXEL_BITS, SUBPIXELS, View};
use super::link::{POINT_SIZE, Source, VARYINGS, W};
use super::prepare::Prepared;
use super::tile::TILE;
use super::{MAX_WIDTH, Topology};
use crate::Error;
use crate::budget::Budget;
use crate::buffer::as_atomic;
use crate::kernel::vertex;

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Triangle {
    /// In subpixels, clockwise with y down.
    pub corners: [[i32; 2]; 3],
    /// The least x and y of the pixels that it may cover, and those just past the greatest.
    pub bounds: [u16; 4],
    /// The depth, 1 / w, and the second and third vertices' weights over w: at the first corner,
    /// and their steps for a pixel in x and in y.
    pub planes: [[f32; 4]; 3],
    /// Places in the chunk's rows.
    pub vertices: [u16; 3],
    pub is_front_facing: bool,
}

impl Triangle {
    /// A word that takes a read of each of its cache lines.
    pub fn touched(&self) -> u32 {
        self.corners[0][0] as u32 ^ self.planes[0][3].to_bits() ^ u32::from(self.is_front_facing)
    }
}

/// Triangles that follow each other and touch the same tiles.
#[derive(Clone)]
pub struct Run {
    /// The first column and row of tiles, and the last.
    pub tiles: [u16; 4],
    pub triangles: Range<u16>,
}

/// All that a piece comes to.
#[derive(Default)]
pub struct Chunk {
    pub piece: Piece,
    /// For each vertex in turn, its w and its varyings.
    pub vertices: Vec<u32>,
    pub triangles: Vec<Triangle>,
    pub runs: Vec<Run>,
}

/// A thread's room to work in.
#[derive(Default)]
pub struct Scratch {
    assembly: Assembly,
    /// A row for each scalar that the vertices export.
    rows: Vec<u32>,
    corners: Vec<(Corner, bool)>,
}

impl Scratch {
    fn float(&self, row: usize, vertex: u16) -> f32 {
        f32::from_bits(self.rows[row * self.assembly.row_len + usize::from(vertex)])
    }

    #[inline(always)]
    fn position(&self, vertex: u16) -> [f32; 4] {
        [
            self.float(0, vertex),
            self.float(1, vertex),
            self.float(2, vertex),
            self.float(3, vertex),
        ]
    }

    fn shade(&mut self, draw: &Prepared, budget: &Budget) -> Result<(), Error> {
        let assembly = &self.assembly;
        self.rows.resize(draw.link.rows * assembly.row_len, 0);
        match &draw.source {
            Source::Shader(shader, parameters) => {
                let mut parameters = parameters.clone();
                parameters[vertex::ROW_LEN as usize] = assembly.row_len as u32;
                let own = [
                    Words::ReadOnly(&parameters),
                    Words::ReadOnly(&assembly.indices),
                    Words::Writable(as_atomic(&mut self.rows)?),
                ];
                shader.run(&own, [assembly.count, 1], budget)
            }
            Source::Arrays(arrays) => {
                for (row, &(words, stride)) in
                    self.rows.chunks_mut(assembly.row_len.max(1)).zip(arrays)
                {
                    for (word, &vertex) in row.iter_mut().zip(&assembly.indices) {
                        *word = words
                            .get((vertex as usize).saturating_mul(stride))
                            .copied()
                            .unwrap_or(0);
                    }
                }
                Ok(())
            }
        }
    }

    fn project(&mut self, view: &View) {
        let mut rows = self
            .rows
            .chunks(self.assembly.row_len)
            .map(|row| row.as_chunks().0);
        let [x, y, z, w]: [&[[u32; 4]]; 4] =
            std::array::from_fn(|_| rows.next().unwrap_or_default());
        self.corners.clear();
        for four in 0..self.assembly.count.div_ceil(4) {
            self.corners.extend(view.project([
                cast(x[four]),
                cast(y[four]),
                cast(z[four]),
                cast(w[four]),
            ]));
        }
    }
}

/// A corner, and the weights of the primitive's second and third vertices there.
type Vertex = (Corner, [f32; 2]);

/// The [`Triangle::planes`] through three vertices. They take the corners as they were before
/// snapping, unless those are in a line or turn the other way.
#[inline(always)]
fn planes([a, b, c]: [Vertex; 3], snapped_area: i64) -> [[f32; 4]; 3] {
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

impl Chunk {
    pub fn bytes(&self) -> usize {
        4 * self.vertices.capacity() + size_of::<Triangle>() * self.triangles.capacity()
    }

    pub fn fill(
        &mut self,
        draw: &Prepared,
        scratch: &mut Scratch,
        budget: &Budget,
    ) -> Result<(), Error> {
        scratch.assembly.assemble(draw.draw, &self.piece);
        self.triangles.clear();
        self.runs.clear();
        if scratch.assembly.count == 0 {
            return Ok(());
        }
        scratch.shade(draw, budget)?;
        let view = View::new(&draw.draw.state);
        scratch.project(&view);
        let corner = |vertex: u16| scratch.corners[usize::from(vertex)];
        for &vertices in &scratch.assembly.primitives {
            let [a, b, c] = [
                corner(vertices[0]),
                corner(vertices[1]),
                corner(vertices[2]),
            ];
            match draw.draw.state.topology {
                Topology::Points => self.add_point(draw, scratch, vertices, a),
                Topology::Lines | Topology::LineStrip => {
                    self.add_line(draw, scratch, vertices, &view)
                }
                _ if a.1 & b.1 & c.1 => {
                    let whole = [(a.0, [0.0; 2]), (b.0, [1.0, 0.0]), (c.0, [0.0, 1.0])];
                    self.add_triangle::<true>(draw, vertices, whole);
                }
                _ => {
                    let polygon = view.clip(&vertices.map(|vertex| scratch.position(vertex)));
                    for pair in polygon.windows(2).skip(1) {
                        let fan =
                            [&polygon[0], &pair[0], &pair[1]].map(|point| project(&view, point));
                        self.add_triangle::<true>(draw, vertices, fan);
                    }
                }
            }
        }
        if draw.shading.is_some() && !self.triangles.is_empty() {
            self.keep_vertices(draw, scratch);
        }
        Ok(())
    }

    /// A tile wants all of a few vertices, so each has its words together.
    fn keep_vertices(&mut self, draw: &Prepared, scratch: &Scratch) {
        let (stride, Assembly { count, row_len, .. }) =
            (draw.link.vertex_words(), &scratch.assembly);
        self.vertices.resize(count * stride, 0);
        for (word, row) in [W].into_iter().chain(VARYINGS..draw.link.rows).enumerate() {
            for (vertex, &value) in self
                .vertices
                .chunks_exact_mut(stride)
                .zip(&scratch.rows[row * row_len..])
            {
                vertex[word] = value;
            }
        }
    }

    fn add_point(
        &mut self,
        draw: &Prepared,
        scratch: &Scratch,
        vertices: [u16; 3],
        (centre, is_whole): (Corner, bool),
    ) {
        let [x, y, _, w] = scratch.position(vertices[0]);
        if !(is_whole && x.abs() <= w && y.abs() <= w) {
            return;
        }
        let radius = half_width(scratch.float(POINT_SIZE, vertices[0]));
        let corner = |sides: [f32; 2]| {
            (
                centre.moved(sides.map(|side| (2.0 * side - 1.0) * radius)),
                sides,
            )
        };
        self.add_quadrilateral(
            draw,
            vertices,
            [[0.0, 0.0], [1.0, 0.0], [1.0, 1.0], [0.0, 1.0]].map(corner),
        );
    }

    fn add_line(&mut self, draw: &Prepared, scratch: &Scratch, vertices: [u16; 3], view: &View) {
        let [(from, is_from_whole), (to, is_to_whole)] =
            [0, 1].map(|end| scratch.corners[usize::from(vertices[end])]);
        let (mut from, mut to) = ((from, [0.0; 2]), (to, [1.0, 0.0]));
        if !(is_from_whole && is_to_whole) {
            let ends = view.clip(&[scratch.position(vertices[0]), scratch.position(vertices[1])]);
            let [first, second] = &ends[..] else { return };
            (from, to) = (project(view, first), project(view, second));
        }
        let [across, down] = [0, 1].map(|axis| to.0.exact[axis] - from.0.exact[axis]);
        let scale = half_width(draw.draw.state.line_width) / (across * across + down * down).sqrt();
        if !scale.is_finite() {
            return;
        }
        let moved = |((corner, weights), side): (Vertex, f32)| {
            (
                corner.moved([-down * scale * side, across * scale * side]),
                weights,
            )
        };
        self.add_quadrilateral(
            draw,
            vertices,
            [(from, -1.0), (to, -1.0), (to, 1.0), (from, 1.0)].map(moved),
        );
    }

    fn add_quadrilateral(
        &mut self,
        draw: &Prepared,
        vertices: [u16; 3],
        [a, b, c, d]: [Vertex; 4],
    ) {
        for half in [[a, b, c], [a, c, d]] {
            self.add_triangle::<false>(draw, vertices, half);
        }
    }

    /// Only a polygon has a back, or a bias.
    #[inline(always)]
    fn add_triangle<const IS_POLYGON: bool>(
        &mut self,
        draw: &Prepared,
        vertices: [u16; 3],
        [a, b, c]: [Vertex; 3],
    ) {
        let state = &draw.draw.state;
        let [x1, y1, x2, y2] = [
            b.0.at[0] - a.0.at[0],
            b.0.at[1] - a.0.at[1],
            c.0.at[0] - a.0.at[0],
            c.0.at[1] - a.0.at[1],
        ];
        let area = i64::from(x1) * i64::from(y2) - i64::from(x2) * i64::from(y1);
        let is_front_facing = !IS_POLYGON || (area > 0) == state.is_clockwise_front;
        if area == 0 || IS_POLYGON && state.culls[usize::from(!is_front_facing)] {
            return;
        }
        let span = |axis: usize| {
            let (least, most) = (
                a.0.at[axis].min(b.0.at[axis]).min(c.0.at[axis]),
                a.0.at[axis].max(b.0.at[axis]).max(c.0.at[axis]),
            );
            let first = (least + draw.sample_inset - 1) >> SUBPIXEL_BITS;
            let end = ((most - draw.sample_inset) >> SUBPIXEL_BITS) + 1;
            (
                first.max(draw.scissor[axis]),
                end.min(draw.scissor[axis + 2]),
            )
        };
        let ((left, right), (top, bottom)) = (span(0), span(1));
        if (left >= right) | (top >= bottom) {
            return;
        }

        let mut planes = planes([a, b, c], area);
        if IS_POLYGON && let Some(bias) = state.depth_bias {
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

        let [width, height] = TILE;
        let tile = |place: i32, side: u32| (place as u32 / side) as u16;
        let tiles = [
            tile(left, width),
            tile(top, height),
            tile(right - 1, width),
            tile(bottom - 1, height),
        ];
        let number = self.triangles.len() as u16;
        match self.runs.last_mut() {
            Some(run) if run.tiles == tiles => run.triangles.end += 1,
            _ => self.runs.push(Run {
                tiles,
                triangles: number..number + 1,
            }),
        }
        self.triangles.push(Triangle {
            corners: if area > 0 {
                [a.0.at, b.0.at, c.0.at]
            } else {
                [a.0.at, c.0.at, b.0.at]
            },
            bounds: [left as u16, top as u16, right as u16, bottom as u16],
            planes,
            vertices,
            is_front_facing,
        });
    }
}

fn project(view: &View, point: &Point) -> Vertex {
    let [x, y, z, w, second, third] = point.map(|part| part as f32);
    (
        view.project([x, y, z, w].map(f32x4::splat))[0].0,
        [second, third],
    )
}

fn half_width(width: f32) -> f32 {
    if width >= 1.0 {
        width.min(MAX_WIDTH) / 2.0
    } else {
        0.5
    }
}
