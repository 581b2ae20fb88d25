//! What a caller hands the rasteriser: the attachments of a pass, and its draws.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, AtomicU64};

use super::State;
use crate::{Buffer, Instance, Outputs, Rect, TexelFormat};

/// No pixel of a pass lies this far from the origin.
pub const MAX_EXTENT: u32 = 16384;

/// Pixels that a pass reads or writes. Rows that lie outside the buffer are left out.
#[derive(Clone, Debug)]
pub struct Surface<'a> {
    /// It must be writable.
    pub texels: Buffer<'a>,
    /// A depth is one channel: a 32-bit float, or 16 bits of `Unorm`. A stencil value is 8 bits.
    pub format: TexelFormat,
    /// The word of pixel (0, 0). Like the strides, it wraps around, so that it may be negative.
    pub origin: u32,
    /// The words from one row to the next.
    pub row_stride: u32,
    /// The words from one sample of a pixel to the next.
    pub sample_stride: u32,
}

impl<'a> Surface<'a> {
    /// Rows with no gaps, and then the same again for each further sample.
    pub fn new(texels: Buffer<'a>, format: TexelFormat, [width, height]: [u32; 2]) -> Self {
        let row_stride = width.wrapping_mul(format.words());
        Self {
            texels,
            format,
            origin: 0,
            row_stride,
            sample_stride: row_stride.wrapping_mul(height),
        }
    }

    /// The words of `width` pixels from (`x`, `y`) on, or none.
    pub(super) fn row(&self, [x, y]: [u32; 2], sample: usize, width: u32) -> &[AtomicU32] {
        let words = self.format.words();
        let steps = [
            (x, words),
            (y, self.row_stride),
            (sample as u32, self.sample_stride),
        ];
        let offsets = steps.map(|(count, stride)| count.wrapping_mul(stride));
        let start = offsets.into_iter().fold(self.origin, u32::wrapping_add) as usize;
        let row = self
            .texels
            .atomics()
            .and_then(|all| all.get(start..)?.get(..(width * words) as usize));
        row.unwrap_or_default()
    }
}

/// A surface, and what happens to it at the two ends of a pass.
#[derive(Clone, Debug)]
pub struct Attachment<'a> {
    /// It has the pass's number of samples.
    pub surface: Surface<'a>,
    /// The texel that it starts as, from [`TexelFormat::encode`], in place of what it holds.
    pub clear: Option<[u32; 4]>,
    /// Whether anything needs it after the pass.
    pub is_kept: bool,
    /// Gets the mean of each pixel's samples, or the first for integers, depths and stencil values.
    pub resolve: Option<Surface<'a>>,
}

impl<'a> From<Surface<'a>> for Attachment<'a> {
    fn from(surface: Surface<'a>) -> Self {
        Self {
            surface,
            clear: None,
            is_kept: true,
            resolve: None,
        }
    }
}

/// The attachments that a list of draws share.
#[derive(Clone, Debug)]
pub struct Pass<'a> {
    /// The pixels that may change, within [`MAX_EXTENT`].
    pub area: Rect,
    /// 1 or 4.
    pub samples: u32,
    /// One for each location of the fragment shaders' outputs.
    pub colors: Vec<Option<Attachment<'a>>>,
    /// With none, every depth test passes.
    pub depth: Option<Attachment<'a>>,
    /// With none, every stencil test passes.
    pub stencil: Option<Attachment<'a>>,
    /// What `gl_ViewIndex` reads.
    pub view: u32,
    /// The `gl_FragCoord` of the area's coordinates (0, 0), and 1 or -1 for the way that its y runs.
    pub coordinates: [f32; 3],
}

impl Pass<'_> {
    /// One sample a pixel, and no attachments yet.
    pub fn new(area: Rect) -> Self {
        Self {
            area,
            samples: 1,
            colors: Vec::new(),
            depth: None,
            stencil: None,
            view: 0,
            coordinates: [0.0, 0.0, 1.0],
        }
    }
}

/// One input of a vertex shader. What lies outside its buffer reads as zero.
#[derive(Clone, Debug)]
pub struct Attribute<'a> {
    /// The input's `location`.
    pub location: u32,
    /// How each value is stored.
    pub format: TexelFormat,
    /// Where the values are.
    pub buffer: Buffer<'a>,
    /// In bytes.
    pub offset: u32,
    /// In bytes.
    pub stride: u32,
    /// Whether each instance has a value, and not each vertex.
    pub is_instanced: bool,
}

/// Where the vertices of a draw come from.
#[derive(Clone, Debug)]
pub enum Vertices<'a> {
    /// A vertex shader, and its attributes.
    Shader(Arc<Instance<'a>>, Arc<[Attribute<'a>]>),
    /// What [`Instance::run_batch`] gave.
    Shaded(&'a Outputs),
}

/// The indices of a draw. Those outside the buffer read as zero.
#[derive(Clone, Debug)]
pub struct Indices<'a> {
    /// Where they are.
    pub buffer: Buffer<'a>,
    /// Whether each has 32 bits, and not 16.
    pub is_wide: bool,
    /// Added to each.
    pub base_vertex: i32,
}

/// One draw call. Those in a row that share their shaders' `Arc`s and their state are cheaper.
#[derive(Clone, Debug)]
pub struct Draw<'a> {
    /// They feed the fragment shader by location if both shaders are SPIR-V or WGSL, and else by name.
    pub vertices: Vertices<'a>,
    /// With none, only depth and stencil values are written.
    pub fragment: Option<Arc<Instance<'a>>>,
    /// With none, the vertices are taken in order.
    pub indices: Option<Indices<'a>>,
    /// The first vertex or index, and how many.
    pub elements: [u32; 2],
    /// The first instance, and how many.
    pub instances: [u32; 2],
    /// What `gl_DrawID` reads.
    pub number: u32,
    /// The fixed-function state.
    pub state: State,
    /// Has the number of samples that pass the tests added to it.
    pub samples_passed: Option<Arc<AtomicU64>>,
    /// Has the nanoseconds that all threads spend on the draw added to it.
    pub time_spent: Option<Arc<AtomicU64>>,
}

impl<'a> Draw<'a> {
    /// One instance of the first `count` vertices.
    pub fn new(
        vertices: Vertices<'a>,
        fragment: Option<Arc<Instance<'a>>>,
        count: u32,
        state: State,
    ) -> Self {
        Self {
            vertices,
            fragment,
            indices: None,
            elements: [0, count],
            instances: [0, 1],
            number: 0,
            state,
            samples_passed: None,
            time_spent: None,
        }
    }

    pub(super) fn vertex_shader(&self) -> Option<&Instance<'a>> {
        match &self.vertices {
            Vertices::Shader(shader, _) => Some(shader),
            Vertices::Shaded(_) => None,
        }
    }

    pub(super) fn shaders(&self) -> impl Iterator<Item = &Instance<'a>> {
        self.vertex_shader()
            .into_iter()
            .chain(self.fragment.as_deref())
    }

    pub(super) fn begin_printing(&mut self) {
        if let Vertices::Shader(shader, _) = &mut self.vertices {
            Arc::make_mut(shader).begin_printing();
        }
        self.fragment
            .iter_mut()
            .for_each(|shader| Arc::make_mut(shader).begin_printing());
    }

    /// Does some of the draw's work.
    pub(super) fn timed<T>(&self, work: impl FnOnce() -> T) -> T {
        let start = self
            .time_spent
            .as_ref()
            .and_then(|_| shadelane_ir::launch::now());
        let result = work();
        if let (Some(total), Some(start)) = (&self.time_spent, start) {
            total.fetch_add(
                start.elapsed().as_nanos() as u64,
                std::sync::atomic::Ordering::Relaxed,
            );
        }
        result
    }
}
