//! Draws triangles with a fragment shader, from a vertex shader's outputs, as OpenGL would.

use super::render::Canvas;
use crate::error::require;
use crate::kernel::picture;
use crate::raster::{Draw, Indices, MAX_EXTENT, Pass, Rasterizer, State, Surface, Vertices};
use crate::{Allowance, Buffer, Error, Instance, Outputs, Rect, RunOptions, Target};

impl Instance<'_> {
    /// Draws triangles in order with this fragment shader. Each is three indices into `vertices`,
    /// whose outputs feed the inputs of the same names, interpolated with perspective.
    ///
    /// The viewport is the whole picture, and there is no depth test, culling or blending: for those,
    /// and for points and lines, see [`Rasterizer`].
    pub fn draw_triangles(
        &self,
        vertices: &Outputs,
        triangles: &[[u32; 3]],
        target: &Target,
        options: &RunOptions,
    ) -> Result<(), Error> {
        let count = vertices.count();
        require!(
            triangles.as_flattened().iter().all(|&index| index < count),
            "a triangle names a vertex past the {count} that there are"
        );
        let elements = u32::try_from(3 * triangles.len())
            .map_err(|_| Error::Input("there are too many triangles".to_owned()))?;
        let state = State {
            is_depth_signed: true,
            is_clockwise_front: true,
            ..State::new(target.picture)
        };
        let mut draw = Draw::new(
            Vertices::Shaded(vertices),
            Some(self.clone().into()),
            elements,
            state,
        );
        draw.indices = Some(Indices {
            // The last vertex gives the flat outputs.
            buffer: Buffer::owned(triangles.iter().flat_map(|&[a, b, c]| [c, a, b]).collect()),
            is_wide: true,
            base_vertex: 0,
        });

        let (module, allowance) = (self.program().module(), Allowance::starting_now(options));
        let Canvas { job, parameters } = Canvas::new(target, module);
        let format = target.layout.format.texels(picture::color_kind(module));
        let [origin, row_stride] =
            [picture::ORIGIN, picture::ROW_STRIDE].map(|word| parameters[word as usize]);
        let is_flipped = module.interface.origin_upper_left && !module.interface.is_y_down;
        let mut rasterizer = Rasterizer::default();
        // A picture may be larger than a pass, and is then drawn in blocks.
        let blocks = |side: &std::ops::Range<u32>| {
            (side.start / MAX_EXTENT * MAX_EXTENT..side.end).step_by(MAX_EXTENT as usize)
        };
        for (left, top) in
            blocks(&job.y).flat_map(|top| blocks(&job.x).map(move |left| (left, top)))
        {
            let (x, y) = (
                job.x.start.saturating_sub(left),
                job.y.start.saturating_sub(top),
            );
            let [right, bottom] =
                [job.x.end - left, job.y.end - top].map(|end| end.min(MAX_EXTENT));
            let mut pass = Pass::new(Rect::new(x, y, right - x, bottom - y));
            let surface = Surface {
                texels: Buffer::shared(target.words),
                format,
                origin: origin
                    .wrapping_add(top.wrapping_mul(row_stride))
                    .wrapping_add(left * format.words()),
                row_stride,
                sample_stride: 0,
            };
            pass.colors.push(Some(surface.into()));
            pass.coordinates = match is_flipped {
                true => [left as f32, (target.picture[1] - top) as f32, -1.0],
                false => [left as f32, top as f32, 1.0],
            };
            draw.state.viewport.origin = [-(left as f32), -(top as f32)];
            allowance
                .spend(|options| rasterizer.draw(&pass, std::slice::from_ref(&draw), options))?;
        }
        Ok(())
    }
}
