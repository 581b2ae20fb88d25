//! Shades a piece's vertices, and finds where they are in the window.

use bytemuck::cast;
use shadelane_ir::launch::{Job, Words};

use super::assembly::Assembly;
use super::clip::{Corner, View};
use super::link::{Link, Source, VARYINGS, W};
use super::prepare::{Prepared, vertex_parameters};
use crate::Error;
use crate::budget::Budget;
use crate::buffer::as_atomic;
use crate::kernel::vertex;

/// The piece that a thread is setting up.
#[derive(Default)]
pub struct Shaded {
    pub assembly: Assembly,
    /// A row for each scalar that the vertices export.
    rows: Vec<u32>,
    corners: Vec<(Corner, bool)>,
}

impl Shaded {
    /// With whether it needs no clipping.
    #[inline(always)]
    pub fn corner(&self, vertex: u16) -> (Corner, bool) {
        self.corners[usize::from(vertex)]
    }

    pub fn float(&self, row: usize, vertex: u16) -> f32 {
        f32::from_bits(self.rows[row * self.assembly.row_len + usize::from(vertex)])
    }

    #[inline(always)]
    pub fn position(&self, vertex: u16) -> [f32; 4] {
        [
            self.float(0, vertex),
            self.float(1, vertex),
            self.float(2, vertex),
            self.float(3, vertex),
        ]
    }

    pub fn shade(&mut self, draw: &Prepared, view: u32, budget: &Budget) -> Result<(), Error> {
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

    pub fn project(&mut self, view: &View) {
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

    /// Writes each vertex's w and varyings together, since a tile wants all of a few vertices.
    pub fn interleave(&self, link: &Link, vertices: &mut [u32]) {
        for (word, row) in [W].into_iter().chain(VARYINGS..link.rows).enumerate() {
            let values = &self.rows[row * self.assembly.row_len..];
            for (vertex, &value) in vertices.chunks_exact_mut(link.vertex_words()).zip(values) {
                vertex[word] = value;
            }
        }
    }
}
