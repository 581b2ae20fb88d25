//! Shades a piece's vertices, and turns its primitives into triangles that are ready to be drawn.
//!
//! A line is a parallelogram and a point is a square, of two triangles each. Clipping makes no new
//! varyings: a corner carries the weights of the primitive's own vertices.

use std::ops::Range;

use shadelane_ir::launch::Words;
use wide::f32x4;

use super::assembly::{Assembly, Piece};
use super::clip::{Corner, Point, SUBPIXEL_BITS, SUBPIXELS, View, snap};
use super::link::{POINT_SIZE, Source};
use super::prepare::Prepared;
use super::tile::TILE;
use super::{MAX_WIDTH, Topology};
use crate::Error;
use crate::budget::Budget;
use crate::buffer::as_atomic;
use crate::kernel::vertex;

#[derive(Clone, Copy)]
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
    /// A row of `row_len` words for each scalar that the vertices export.
    pub rows: Vec<u32>,
    pub row_len: usize,
    pub triangles: Vec<Triangle>,
    pub runs: Vec<Run>,
}

/// A thread's room to work in.
#[derive(Default)]
pub struct Scratch {
    assembly: Assembly,
    corners: Vec<(Corner, bool)>,
}

/// A corner, and the values of the four planes there.
type Vertex = ([i32; 2], f32x4);

fn weighted(corner: Corner, [second, third]: [f32; 2]) -> Vertex {
    let Corner {
        at,
        depth,
        inverse_w,
    } = corner;
    (
        at,
        f32x4::from_array([depth, inverse_w, second * inverse_w, third * inverse_w]),
    )
}

impl Chunk {
    pub fn bytes(&self) -> usize {
        4 * self.rows.capacity() + size_of::<Triangle>() * self.triangles.capacity()
    }

    pub fn word(&self, row: usize, vertex: u16) -> u32 {
        self.rows[row * self.row_len + usize::from(vertex)]
    }

    fn position(&self, vertex: u16) -> [f32; 4] {
        [0, 1, 2, 3].map(|row| f32::from_bits(self.word(row, vertex)))
    }

    pub fn fill(
        &mut self,
        draw: &Prepared,
        scratch: &mut Scratch,
        budget: &Budget,
    ) -> Result<(), Error> {
        let Scratch { assembly, corners } = scratch;
        assembly.assemble(draw.draw, &self.piece);
        self.triangles.clear();
        self.runs.clear();
        self.shade(draw, assembly, budget)?;
        if draw.scissor[0] >= draw.scissor[2] || draw.scissor[1] >= draw.scissor[3] {
            return Ok(());
        }

        let view = View::new(&draw.draw.state);
        corners.clear();
        corners
            .extend((0..assembly.count as u16).map(|vertex| view.project(self.position(vertex))));
        let corner = |vertex: u16| corners[usize::from(vertex)];
        for &vertices in &assembly.primitives {
            let [a, b, c] = [
                corner(vertices[0]),
                corner(vertices[1]),
                corner(vertices[2]),
            ];
            match draw.draw.state.topology {
                Topology::Points => self.add_point(draw, vertices, a),
                Topology::Lines | Topology::LineStrip => self.add_line(draw, vertices, &view),
                _ if a.1 & b.1 & c.1 => {
                    let whole = [
                        weighted(a.0, [0.0; 2]),
                        weighted(b.0, [1.0, 0.0]),
                        weighted(c.0, [0.0, 1.0]),
                    ];
                    self.add_triangle::<true>(draw, vertices, whole);
                }
                _ => {
                    let polygon = view.clip(&vertices.map(|vertex| self.position(vertex)));
                    for pair in polygon.windows(2).skip(1) {
                        let fan =
                            [&polygon[0], &pair[0], &pair[1]].map(|point| project(&view, point));
                        self.add_triangle::<true>(draw, vertices, fan);
                    }
                }
            }
        }
        Ok(())
    }

    fn shade(
        &mut self,
        draw: &Prepared,
        assembly: &Assembly,
        budget: &Budget,
    ) -> Result<(), Error> {
        self.row_len = assembly.row_len;
        self.rows.resize(draw.link.rows * self.row_len, 0);
        match &draw.source {
            Source::Shader(shader, parameters) => {
                let mut parameters = parameters.clone();
                parameters[vertex::ROW_LEN as usize] = self.row_len as u32;
                let own = [
                    Words::ReadOnly(&parameters),
                    Words::ReadOnly(&assembly.indices),
                    Words::Writable(as_atomic(&mut self.rows)?),
                ];
                shader.run(&own, [assembly.count, 1], budget)
            }
            Source::Arrays(arrays) => {
                for (row, &(words, stride)) in self.rows.chunks_mut(self.row_len.max(1)).zip(arrays)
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

    fn add_point(
        &mut self,
        draw: &Prepared,
        vertices: [u16; 3],
        (centre, is_whole): (Corner, bool),
    ) {
        let [x, y, _, w] = self.position(vertices[0]);
        if !(is_whole && x.abs() <= w && y.abs() <= w) {
            return;
        }
        let radius = half_width(f32::from_bits(self.word(POINT_SIZE, vertices[0])));
        let corner = |sides: [i32; 2]| {
            let at = [0, 1].map(|axis| centre.at[axis] + (2 * sides[axis] - 1) * radius);
            weighted(Corner { at, ..centre }, sides.map(|side| side as f32))
        };
        self.add_quadrilateral(draw, vertices, [[0, 0], [1, 0], [1, 1], [0, 1]].map(corner));
    }

    fn add_line(&mut self, draw: &Prepared, vertices: [u16; 3], view: &View) {
        let ends = view.clip(&[self.position(vertices[0]), self.position(vertices[1])]);
        let [from, to] = &ends[..] else { return };
        let (from, to) = (project(view, from), project(view, to));
        let minor_axis = usize::from(from.0[0].abs_diff(to.0[0]) >= from.0[1].abs_diff(to.0[1]));
        let radius = half_width(draw.draw.state.line_width);
        let moved = |(mut vertex, side): (Vertex, i32)| {
            vertex.0[minor_axis] += side * radius;
            vertex
        };
        self.add_quadrilateral(
            draw,
            vertices,
            [(from, -1), (to, -1), (to, 1), (from, 1)].map(moved),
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
            b.0[0] - a.0[0],
            b.0[1] - a.0[1],
            c.0[0] - a.0[0],
            c.0[1] - a.0[1],
        ];
        let area = i64::from(x1) * i64::from(y2) - i64::from(x2) * i64::from(y1);
        let is_front_facing = !IS_POLYGON || (area > 0) == state.is_clockwise_front;
        if area == 0 || IS_POLYGON && state.culls[usize::from(!is_front_facing)] {
            return;
        }
        let span = |axis: usize| {
            let (least, most) = (
                a.0[axis].min(b.0[axis]).min(c.0[axis]),
                a.0[axis].max(b.0[axis]).max(c.0[axis]),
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

        let (to_b, to_c, scale) = (b.1 - a.1, c.1 - a.1, SUBPIXELS as f32 / area as f32);
        let across = (to_b * y2 as f32 - to_c * y1 as f32) * scale;
        let down = (to_c * x1 as f32 - to_b * x2 as f32) * scale;
        let mut planes = [a.1.to_array(), across.to_array(), down.to_array()];
        if IS_POLYGON && let Some(bias) = state.depth_bias {
            let deepest = [a, b, c]
                .iter()
                .fold(0f32, |most, own| most.max(own.1.to_array()[0].abs()));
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
                [a.0, b.0, c.0]
            } else {
                [a.0, c.0, b.0]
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
    weighted(view.project([x, y, z, w]).0, [second, third])
}

/// In subpixels.
fn half_width(width: f32) -> i32 {
    snap(
        if width >= 1.0 {
            width.min(MAX_WIDTH)
        } else {
            1.0
        } / 2.0,
    )
}
