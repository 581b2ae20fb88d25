//! Draws triangles with a fragment shader, from a vertex shader's outputs.

use std::ops::Range;

use shadelane_ir::float_mode::with_default_float_mode;
use shadelane_ir::interface::Interpolation;
use shadelane_ir::launch::{Job, Words};
use shadelane_ir::{Input, Stage};

use super::raster::{self, Outline, Position};
use super::render::Canvas;
use crate::error::require;
use crate::kernel::picture::locate;
use crate::kernel::{Launch, Shape, triangle};
use crate::{Error, Instance, Outputs, RunOptions, Target};

/// Where the vertex shader left one scalar that the fragment shader reads.
struct Feed<'o> {
    /// From the first vertex's word on.
    words: &'o [u32],
    stride: usize,
    is_flat: bool,
}

impl Feed<'_> {
    /// The value at the first vertex and its differences at the others; flat, the last vertex's.
    fn parameters(&self, corners: [u32; 3]) -> [u32; 3] {
        let words = corners.map(|vertex| self.words[vertex as usize * self.stride]);
        if self.is_flat {
            return [words[2], 0, 0];
        }
        // Equal infinities must not differ by NaN.
        let difference = |word: u32| match word == words[0] {
            true => 0,
            false => (f32::from_bits(word) - f32::from_bits(words[0])).to_bits(),
        };
        [words[0], difference(words[1]), difference(words[2])]
    }
}

impl Instance<'_> {
    /// Draws triangles in order with this fragment shader. Each is three indices into `vertices`,
    /// whose outputs feed the inputs of the same names, interpolated with perspective.
    ///
    /// The viewport is the whole picture. There is no depth test, culling or blending.
    pub fn draw_triangles(
        &self,
        vertices: &Outputs,
        triangles: &[[u32; 3]],
        target: &Target,
        options: &RunOptions,
    ) -> Result<(), Error> {
        with_default_float_mode(|| {
            self.printing(|this| this.draw(vertices, triangles, target, options))
        })
    }

    fn draw(
        &self,
        vertices: &Outputs,
        triangles: &[[u32; 3]],
        target: &Target,
        options: &RunOptions,
    ) -> Result<(), Error> {
        require!(
            self.stage() == Stage::Fragment,
            "only a fragment shader can draw triangles"
        );
        let count = vertices.count();
        require!(
            triangles.as_flattened().iter().all(|&index| index < count),
            "a triangle names a vertex past the {count} that there are"
        );
        let Ok(positions @ [_, ..]) = vertices.get::<[f32; 4]>("gl_Position") else {
            return Ok(());
        };
        let feeds = self.feeds(vertices);
        let canvas = Canvas::new(target, self.program().module());
        let budget = options.budget();
        for &corners in triangles {
            let triangle = corners.map(|index| positions[index as usize].map(f64::from));
            let Some(outline) = Outline::new(triangle, target.picture) else {
                continue;
            };
            let job = Job {
                x: overlap(outline.bounds(0), &canvas.job.x),
                y: overlap(outline.bounds(1), &canvas.job.y),
                z: 0..1,
            };
            let anchor = [0, 1].map(|axis| outline.bounds(axis).start);
            let mut parameters = canvas.parameters.to_vec();
            parameters.extend(anchor);
            parameters.push(outline.is_front_facing.into());
            parameters.extend(geometry(triangle, anchor, target.picture).map(f32::to_bits));
            debug_assert_eq!(parameters.len(), triangle::VARYINGS as usize);
            for feed in &feeds {
                parameters.extend(feed.as_ref().map_or([0; 3], |f| f.parameters(corners)));
            }
            let spans: Vec<_> = (anchor[1]..job.y.end)
                .map(|row| outline.span(row))
                .flat_map(|span| [span.start, span.len() as u32])
                .collect();

            let words = [
                Words::ReadOnly(&parameters),
                Words::Writable(target.words),
                Words::ReadOnly(&spans),
            ];
            let mut launch = Launch::new(Shape::Triangle(target.layout.format), &words);
            self.describe(&mut launch);
            let kernel = self
                .program()
                .kernel(&mut launch, options.backend, &budget)?;
            kernel.run(&job, &launch.words, &budget)?;
        }
        Ok(())
    }

    /// The feed of each input of the entry point. One with none is zero.
    fn feeds<'o>(&self, vertices: &'o Outputs) -> Vec<Option<Feed<'o>>> {
        let varyings = &self.interface().inputs;
        let feed = |&input: &Input| {
            let Input::Varying(word) = input else {
                return None;
            };
            let (index, scalar) = locate(varyings, word)?;
            let words: &[u32] = vertices.get(&varyings[index].field.name).ok()?;
            let stride = words.len() / vertices.count() as usize;
            ((scalar as usize) < stride).then(|| Feed {
                words: &words[scalar as usize..],
                stride,
                is_flat: varyings[index].interpolation == Interpolation::Flat,
            })
        };
        self.program().module().inputs.iter().map(feed).collect()
    }
}

/// The parameters from `triangle::PLANES` up to `triangle::VARYINGS`.
fn geometry(
    triangle: [Position; 3],
    anchor: [u32; 2],
    size: [u32; 2],
) -> impl Iterator<Item = f32> {
    let [x, y] = anchor.map(|place| f64::from(place) + 0.5);
    let planes = raster::planes(triangle, size).into_iter();
    let planes = planes.flat_map(move |[dx, dy, base]| [base + dx * x + dy * y, dx, dy]);
    let w = [triangle[1][3], triangle[2][3]];
    planes.chain(w).map(|number| number as f32)
}

fn overlap(a: Range<u32>, b: &Range<u32>) -> Range<u32> {
    a.start.max(b.start)..a.end.min(b.end)
}
