//! Shades a piece's vertices, and turns its primitives into triangles that are ready to be drawn.
//!
//! A line is a rectangle and a point is a square, of two triangles each. Clipping makes no new
//! varyings: a corner carries the weights of the primitive's own vertices.

use std::iter::Peekable;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use bytemuck::cast;
use shadelane_ir::launch::{Job, Words};
use wide::f32x4;

use super::assembly::{Assembly, PIECE, Piece};
use super::clip::{Corner, Point, SUBPIXEL_BITS, SUBPIXELS, View};
use super::link::{POINT_SIZE, Source, VARYINGS, W};
use super::prepare::{Prepared, scissor, vertex_parameters};
use super::rectangle::Rectangle;
use super::{MAX_WIDTH, Pass, Topology};
use crate::Error;
use crate::budget::Budget;
use crate::buffer::as_atomic;
use crate::kernel::fragment::{Slopes, TILE};
use crate::kernel::vertex;

/// A rectangle of fewer pixels does not pay for a run of a kernel of its own.
const IN_PLACE_AREA: i32 = 256;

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
    /// Places in the chunk's rows.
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

/// Triangles that follow each other, touch the same tiles, and are shaded alike.
#[derive(Clone)]
pub struct Run {
    /// The first column and row of tiles, and the last.
    pub tiles: [u16; 4],
    pub triangles: Range<u16>,
    pub leader: u32,
    is_in_place: bool,
}

/// All that a piece comes to, or several small ones whose vertices are alike.
#[derive(Default)]
pub struct Chunk {
    pieces: Vec<Piece>,
    /// For each vertex in turn, its w and its varyings.
    pub vertices: Vec<u32>,
    pub triangles: Vec<Triangle>,
    pub runs: Vec<Run>,
    /// The fragment kernels that they need: each leader, and whether it is drawn in place.
    pub kernels: Vec<(u32, bool)>,
    /// Those of the piece that is being added.
    scissor: [i32; 4],
    first_vertex: u16,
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

    #[inline(always)]
    fn rectangle(&self, [a, b, c]: [u16; 3]) -> Option<Rectangle> {
        let corner = |vertex: u16| self.corners[usize::from(vertex)];
        let ([p, q, r], vertex) = ([corner(a), corner(b), corner(c)], |place| {
            (place, corner(place).0)
        });
        Rectangle::of([vertex(a), vertex(b), vertex(c)]).filter(|_| p.1 & q.1 & r.1)
    }

    fn shade(&mut self, draw: &Prepared, view: u32, budget: &Budget) -> Result<(), Error> {
        let assembly = &self.assembly;
        self.rows.resize(draw.link.rows * assembly.row_len, 0);
        match &draw.source {
            Source::Shader(shader) => {
                let mut parameters = vertex_parameters(draw.draw, view);
                parameters[vertex::ROW_LEN as usize] = assembly.row_len as u32;
                let own = [
                    Words::ReadOnly(&parameters),
                    Words::ReadOnly(&assembly.indices),
                    Words::Writable(as_atomic(&mut self.rows)?),
                ];
                shader.run(&own, &Job::over(0..assembly.count as u32, 0..1), budget)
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

    #[inline(always)]
    pub fn vertex(&self, place: u16, stride: usize) -> &[u32] {
        &self.vertices[usize::from(place) * stride..][..stride]
    }

    /// Takes the next piece, and those after it that fit. Gives their work.
    pub fn take_pieces(
        &mut self,
        pieces: &mut Peekable<impl Iterator<Item = Piece>>,
        draws: &[Prepared],
    ) -> usize {
        self.pieces.clear();
        let (stride, mut work) = (|piece: &Piece| draws[piece.draw].link.vertex_words(), 0);
        while let Some(piece) = pieces.next_if(|next| {
            (self.pieces.first()).is_none_or(|first| {
                work + next.work() <= PIECE as usize && stride(first) == stride(next)
            })
        }) {
            work += piece.work();
            self.pieces.push(piece);
        }
        work
    }

    pub fn fill(
        &mut self,
        pass: &Pass,
        draws: &[Prepared],
        scratch: &mut Scratch,
        budget: &Budget,
    ) -> Result<(), Error> {
        self.triangles.clear();
        self.runs.clear();
        self.kernels.clear();
        self.first_vertex = 0;
        for index in 0..self.pieces.len() {
            let draw = &draws[self.pieces[index].draw];
            draw.draw.timed(|| {
                scratch.assembly.assemble(draw.draw, &self.pieces[index]);
                self.add_piece(pass, draw, scratch, budget)
            })?;
            self.first_vertex += scratch.assembly.count as u16;
        }
        Ok(())
    }

    fn add_piece(
        &mut self,
        pass: &Pass,
        draw: &Prepared,
        scratch: &mut Scratch,
        budget: &Budget,
    ) -> Result<(), Error> {
        if scratch.assembly.count == 0 {
            return Ok(());
        }
        self.scissor = scissor(&draw.draw.state, pass.area);
        scratch.shade(draw, pass.view, budget)?;
        let view = View::new(&draw.draw.state);
        scratch.project(&view);
        let corner = |vertex: u16| scratch.corners[usize::from(vertex)];
        if draw.shading.is_some() {
            self.keep_vertices(draw, scratch);
        }
        let mut rest = &scratch.assembly.primitives[..];
        while let Some(&vertices) = rest.split_off_first() {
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
                    if !(draw.finds_rectangles
                        && self.add_rectangle(draw, scratch, vertices, &mut rest))
                    {
                        self.add_polygon(draw, vertices, whole([a.0, b.0, c.0]));
                    }
                }
                _ => {
                    let polygon = view.clip(&vertices.map(|vertex| scratch.position(vertex)));
                    for pair in polygon.windows(2).skip(1) {
                        let fan =
                            [&polygon[0], &pair[0], &pair[1]].map(|point| project(&view, point));
                        self.add_polygon(draw, vertices, fan);
                    }
                }
            }
        }

        Ok(())
    }

    /// A tile wants all of a few vertices, so each has its words together.
    fn keep_vertices(&mut self, draw: &Prepared, scratch: &Scratch) {
        let (stride, Assembly { count, row_len, .. }) =
            (draw.link.vertex_words(), &scratch.assembly);
        let start = usize::from(self.first_vertex) * stride;
        self.vertices
            .resize(self.vertices.len().max(start + count * stride), 0);
        for (word, row) in [W].into_iter().chain(VARYINGS..draw.link.rows).enumerate() {
            for (vertex, &value) in self.vertices[start..][..count * stride]
                .chunks_exact_mut(stride)
                .zip(&scratch.rows[row * row_len..])
            {
                vertex[word] = value;
            }
        }
    }

    /// Adds a triangle, perhaps with the next, as a rectangle. Says whether it is one.
    #[inline(always)]
    fn add_rectangle(
        &mut self,
        draw: &Prepared,
        scratch: &Scratch,
        vertices: [u16; 3],
        rest: &mut &[[u16; 3]],
    ) -> bool {
        let Some(own) = scratch.rectangle(vertices) else {
            return false;
        };
        let other = rest.first().and_then(|&next| scratch.rectangle(next));
        let other = other.filter(|other| other.is_other_half_of(&own));
        if other.is_none() && !own.is_whole_within(self.scissor) {
            return false;
        }
        let words = |place| self.vertex(self.first_vertex + place, draw.link.vertex_words());
        let Some(slopes) = own.slopes(other.as_ref(), &draw.link, words) else {
            return false;
        };
        *rest = &rest[usize::from(other.is_some())..];
        let ([a, b, c], state) = (own.vertices, &draw.draw.state);
        let is_front_facing = own.is_clockwise == state.is_clockwise_front;
        if !state.culls[usize::from(!is_front_facing)] {
            let corners = whole([a.1, b.1, c.1]);
            self.add::<true>(
                draw,
                [a.0, b.0, c.0],
                corners,
                is_front_facing,
                Some(slopes),
            );
        }
        true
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
        let [a, b, d, c] = [[0.0, 0.0], [1.0, 0.0], [1.0, 1.0], [0.0, 1.0]].map(corner);
        match draw.finds_rectangles {
            true => self.add::<false>(draw, vertices, [a, b, c], true, Some([0; 2])),
            false => self.add_quadrilateral(draw, vertices, [a, b, d, c]),
        }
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
            self.add::<false>(draw, vertices, half, true, None);
        }
    }

    #[inline(always)]
    fn add_polygon(&mut self, draw: &Prepared, vertices: [u16; 3], corners: [Vertex; 3]) {
        let state = &draw.draw.state;
        let is_front_facing = (area(corners) > 0) == state.is_clockwise_front;
        if !state.culls[usize::from(!is_front_facing)] {
            self.add::<true>(draw, vertices, corners, is_front_facing, None);
        }
    }

    /// With `slopes`, it stands for the [`Rectangle`] that it is half of. Only a polygon has a bias.
    #[inline(always)]
    fn add<const IS_POLYGON: bool>(
        &mut self,
        draw: &Prepared,
        vertices: [u16; 3],
        [a, b, c]: [Vertex; 3],
        is_front_facing: bool,
        slopes: Option<Slopes>,
    ) {
        let (state, area) = (&draw.draw.state, area([a, b, c]));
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
        let (leader, is_in_place) = (draw.leader as u32, outline == Outline::InPlace);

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
        let last = (self.runs.last_mut())
            .filter(|run| (run.leader, run.is_in_place) == (leader, is_in_place));
        if last.is_none() {
            self.kernels.push((leader, is_in_place));
        }
        match last {
            Some(run) if run.tiles == tiles => run.triangles.end += 1,
            _ => self.runs.push(Run {
                tiles,
                triangles: number..number + 1,
                leader,
                is_in_place,
            }),
        }
        let [second, third] = if area > 0 {
            [b.0.at, c.0.at]
        } else {
            [c.0.at, b.0.at]
        };
        self.triangles.push(Triangle {
            corners: [
                [a.0.at[0], second[0], third[0]],
                [a.0.at[1], second[1], third[1]],
            ],
            bounds: [left as u16, top as u16, right as u16, bottom as u16],
            planes,
            vertices: vertices.map(|own| self.first_vertex + own),
            is_front_facing,
            outline,
        });
    }
}

/// The vertices of a triangle that was not clipped.
#[inline(always)]
fn whole([a, b, c]: [Corner; 3]) -> [Vertex; 3] {
    [(a, [0.0; 2]), (b, [1.0, 0.0]), (c, [0.0, 1.0])]
}

/// Twice the area, in subpixels. It is positive for a triangle that turns clockwise.
#[inline(always)]
fn area([(a, _), (b, _), (c, _)]: [Vertex; 3]) -> i64 {
    let side = |to: Corner, axis: usize| i64::from(to.at[axis] - a.at[axis]);
    side(b, 0) * side(c, 1) - side(c, 0) * side(b, 1)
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
