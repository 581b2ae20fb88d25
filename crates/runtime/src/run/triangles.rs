//! Draws triangles with a fragment shader, from a vertex shader's outputs, as OpenGL would.

use super::render::Canvas;
use crate::error::require;
use crate::kernel::picture;
use crate::raster::{Draw, Indices, MAX_EXTENT, Pass, Rasterizer, State, Surface, Vertices};
use crate::{
    Allowance, Buffer, Encoding, Error, Instance, Outputs, Rect, RunOptions, Target, TexelFormat,
};

impl Instance<'_> {
    /// Draws triangles in order with this fragment shader. Each is three indices into `vertices`,
    /// whose outputs feed the inputs of the same names, interpolated with perspective.
    ///
    /// The viewport is the whole picture, and there is no depth test, culling or blending.
    pub fn draw_triangles(
        &self,
        vertices: &Outputs,
        triangles: &[[u32; 3]],
        target: &Target,
        options: &RunOptions,
    ) -> Result<(), Error> {
        // The last vertex gives the flat outputs.
        let indices = Vec::from_iter(triangles.iter().flat_map(|&[a, b, c]| [c, a, b]));
        self.draw_primitives(
            vertices,
            &indices,
            &State::opengl(target.picture),
            None,
            target,
            options,
        )
    }

    /// As [`Instance::draw_triangles`], with any state. `depths` is a writable float for each pixel
    /// of the whole picture, in the order of the shader's coordinates.
    pub fn draw_primitives(
        &self,
        vertices: &Outputs,
        indices: &[u32],
        state: &State,
        depths: Option<&Buffer>,
        target: &Target,
        options: &RunOptions,
    ) -> Result<(), Error> {
        let count = vertices.count();
        require!(
            indices
                .iter()
                .all(|&index| index < count || state.restarts && index == u32::MAX),
            "a triangle names a vertex past the {count} that there are"
        );
        let area = target.picture[0] as usize * target.picture[1] as usize;
        require!(
            depths.is_none_or(|own| own.atomics().is_some_and(|words| words.len() >= area)),
            "the depths must be a writable buffer of {area} floats"
        );
        let elements = u32::try_from(indices.len())
            .map_err(|_| Error::Input("there are too many indices".to_owned()))?;
        let mut draw = Draw::new(
            Vertices::Shaded(vertices),
            Some(self.clone().into()),
            elements,
            *state,
        );
        draw.indices = Some(Indices {
            buffer: Buffer::new(indices),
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
            pass.depth = depths.map(|own| {
                let whole = Surface::new(
                    own.clone(),
                    TexelFormat::even(1, 32, Encoding::Float),
                    target.picture,
                );
                Surface {
                    origin: top * whole.row_stride + left,
                    ..whole
                }
                .into()
            });
            let ([x, y], scissor) = (state.viewport.origin, state.scissor);
            draw.state.viewport.origin = [x - left as f32, y - top as f32];
            draw.state.scissor = Rect::new(
                scissor.x.saturating_sub(left),
                scissor.y.saturating_sub(top),
                scissor.width.saturating_sub(left.saturating_sub(scissor.x)),
                scissor.height.saturating_sub(top.saturating_sub(scissor.y)),
            );
            allowance
                .spend(|options| rasterizer.draw(&pass, std::slice::from_ref(&draw), options))?;
        }
        Ok(())
    }
}
