//! Runs a shader at each pixel of a picture.

use shadelane_ir::launch::{Job, Words};
use shadelane_ir::{Module, Stage};

use crate::error::require;
use crate::instance::stage_name;
use crate::kernel::{self, Launch, Shape, picture};
use crate::{Alpha, Error, Instance, Layout, RowOrder, RunOptions, Target};

/// A picture of this many pixels or fewer is drawn by the calling thread alone.
const SMALL_PICTURE: usize = 64 * 64;

/// The pixels of a target, in the shader's coordinates, and the words that say where they are.
pub(super) struct Canvas {
    pub job: Job,
    pub parameters: [u32; picture::PARAMETERS as usize],
}

impl Canvas {
    pub fn new(target: &Target, shader: &Module) -> Self {
        let Target { layout, clip, .. } = target;
        let ([left, top], [width, height]) = (target.origin, target.picture);
        let rows = top + clip.y..top + clip.y + clip.height;
        let stride = layout.row_words();
        let (y, row_zero, row_stride) = match (shader.stage, layout.rows) {
            (Stage::Fragment, RowOrder::Picture) if !shader.interface.is_y_down => (
                height - rows.end..height - rows.start,
                height - 1 - top,
                stride.wrapping_neg(),
            ),
            _ => (rows, top.wrapping_neg(), stride),
        };
        let indent = left * layout.format.words() as u32;
        let mut parameters = [0; picture::PARAMETERS as usize];
        parameters[picture::ORIGIN as usize] = row_zero.wrapping_mul(stride).wrapping_sub(indent);
        parameters[picture::ROW_STRIDE as usize] = row_stride;
        parameters[picture::SIZE as usize] = (width as f32).to_bits();
        parameters[picture::SIZE as usize + 1] = (height as f32).to_bits();
        let point = target.point.unwrap_or_default().map(f32::to_bits);
        parameters[picture::POINT as usize..].copy_from_slice(&point);
        let x = left + clip.x..left + clip.x + clip.width;
        Self {
            job: Job { x, y, z: 0..1 },
            parameters,
        }
    }
}

impl Instance<'_> {
    /// Runs an SkSL effect or a fragment shader at each pixel of `target`, and replaces the pixel
    /// with its colour. A discarded pixel stays as it was.
    pub fn render(&self, target: &Target, options: &RunOptions) -> Result<(), Error> {
        self.printing(|this| this.render_once(target, options))
    }

    fn render_once(&self, target: &Target, options: &RunOptions) -> Result<(), Error> {
        let Canvas { job, parameters } = Canvas::new(target, self.program().module());
        let words = [Words::ReadOnly(&parameters), Words::Writable(target.words)];
        let mut launch = self.picture_launch(&target.layout, target.point.is_none(), words)?;
        let mut budget = options.budget();
        let kernel = self
            .program()
            .kernel(&mut launch, options.backend, &budget)?;
        if job.x.len().saturating_mul(job.y.len()) <= SMALL_PICTURE {
            budget = budget.on_calling_thread();
        }
        kernel.run(&job, &launch.words, &budget)
    }

    /// Compiles what the next run would, so that it starts at once. For a shader that renders,
    /// `layout` gives the target's format and alpha.
    pub fn prepare(&self, layout: &Layout, options: &RunOptions) -> Result<(), Error> {
        let mut launch = self.usual_launch(layout)?;
        self.program()
            .kernel(&mut launch, options.backend, &options.budget())
            .map(drop)
    }

    /// The kernel that a back end would be given: the shader with its sampling, its children and
    /// the stores of its results. `layout` is as for [`Instance::prepare`].
    pub fn kernel(&self, layout: &Layout) -> Result<Module, Error> {
        let mut launch = self.usual_launch(layout)?;
        launch.describe_overlaps();
        Ok(kernel::build(&launch))
    }

    /// A launch with the right shapes, and no words to run on.
    fn usual_launch(&self, layout: &Layout) -> Result<Launch<'_>, Error> {
        match self.stage() {
            Stage::Compute { .. } => Ok(self.dispatch_launch(&[0; 3])),
            Stage::Vertex => Ok(self.full_batch_launch()),
            _ => self.picture_launch(layout, true, Default::default()),
        }
    }

    fn picture_launch<'s>(
        &'s self,
        layout: &Layout,
        is_centred: bool,
        words: [Words<'s>; 2],
    ) -> Result<Launch<'s>, Error> {
        let stage = self.stage();
        require!(
            !matches!(stage, Stage::Vertex | Stage::Compute { .. }),
            "{} cannot be rendered",
            stage_name(stage)
        );
        let form = picture::Form {
            format: layout.format,
            unpremultiplies: self.alpha() == Alpha::Premultiplied
                && layout.alpha == Alpha::Straight,
            is_centred,
        };
        let mut launch = Launch::new(Shape::Picture(form), &words);
        self.describe(&mut launch);
        self.describe_operands(&mut launch);
        Ok(launch)
    }
}
