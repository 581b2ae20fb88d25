//! What one thread makes of some of the draws, for all the tiles to read.

use std::iter::Peekable;
use std::ops::Range;

use super::Pass;
use super::assembly::{PIECE, Piece};
use super::clip::View;
use super::prepare::Prepared;
use super::setup::Setup;
use super::shaded::Shaded;
use super::triangle::{Outline, Triangle};
use crate::Error;
use crate::budget::Budget;
use crate::kernel::fragment::TILE;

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
        shaded: &mut Shaded,
        budget: &Budget,
    ) -> Result<(), Error> {
        self.triangles.clear();
        self.runs.clear();
        self.kernels.clear();
        let mut first_vertex = 0;
        for index in 0..self.pieces.len() {
            let draw = &draws[self.pieces[index].draw];
            draw.draw.timed(|| {
                shaded.assembly.assemble(draw.draw, &self.pieces[index]);
                if shaded.assembly.count == 0 {
                    return Ok(());
                }
                shaded.shade(draw, pass.view, budget)?;
                let view = View::new(&draw.draw.state);
                shaded.project(&view);
                if draw.shading.is_some() {
                    let stride = draw.link.vertex_words();
                    let end = (first_vertex + shaded.assembly.count) * stride;
                    self.vertices.resize(self.vertices.len().max(end), 0);
                    shaded.interleave(&draw.link, &mut self.vertices[first_vertex * stride..end]);
                }
                let scissor = draw.draw.state.drawn_pixels(pass.area);
                Setup {
                    chunk: self,
                    draw,
                    shaded,
                    view,
                    scissor,
                    first_vertex: first_vertex as u16,
                }
                .add_primitives();
                first_vertex += shaded.assembly.count;
                Ok::<_, Error>(())
            })?;
        }
        Ok(())
    }

    #[inline(always)]
    pub fn push(&mut self, triangle: Triangle, leader: u32) {
        let ([left, top, right, bottom], [width, height]) =
            (triangle.bounds, TILE.map(|side| side as u16));
        let tiles = [
            left / width,
            top / height,
            (right - 1) / width,
            (bottom - 1) / height,
        ];
        let is_in_place = triangle.outline == Outline::InPlace;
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
        self.triangles.push(triangle);
    }
}
