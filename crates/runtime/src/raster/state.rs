//! The fixed-function state of a draw. Its meanings are Vulkan's.

use super::MAX_EXTENT;
use crate::{Compare, Rect};

/// The most colour attachments in a pass.
pub const MAX_TARGETS: usize = 8;
/// The largest point, and the widest line.
pub const MAX_WIDTH: f32 = 256.0;

/// How vertices make primitives. The first vertex of each gives its flat outputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names are the field's own")]
pub enum Topology {
    Points,
    Lines,
    LineStrip,
    Triangles,
    TriangleStrip,
    TriangleFan,
}

/// Maps clip space to pixels. A negative height turns the picture over.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Viewport {
    /// Where x and y of -1 land.
    pub origin: [f32; 2],
    /// The width and the height.
    pub size: [f32; 2],
    /// The depths of the near and the far plane.
    pub depths: [f32; 2],
}

impl Viewport {
    /// The least x and y of the pixels whose centres are in it, and those just past the greatest.
    pub(super) fn pixels(&self) -> [i32; 4] {
        let ([x, y], [width, height]) = (self.origin, self.size);
        let sides = [
            x + width.min(0.0),
            y + height.min(0.0),
            x + width.max(0.0),
            y + height.max(0.0),
        ];
        sides.map(|side| ((side - 0.5).ceil() as u32).min(MAX_EXTENT) as i32)
    }
}

/// What is added to a triangle's depth.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct DepthBias {
    /// In the smallest steps of the depth attachment.
    pub constant: f32,
    /// Times the triangle's steepest slope.
    pub slope: f32,
    /// The limit on the sum, unless it is 0.
    pub clamp: f32,
}

/// What becomes of a stencil value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names are the field's own")]
pub enum StencilOp {
    #[default]
    Keep,
    Zero,
    Replace,
    IncrementAndClamp,
    DecrementAndClamp,
    Invert,
    IncrementAndWrap,
    DecrementAndWrap,
}

/// The stencil test for the primitives that face one way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stencil {
    /// The reference is on its left.
    pub compare: Compare,
    /// Where the stencil test fails.
    pub fail: StencilOp,
    /// Where only the depth test does.
    pub depth_fail: StencilOp,
    /// Where both pass.
    pub pass: StencilOp,
    /// What is compared, and what [`StencilOp::Replace`] writes.
    pub reference: u8,
    /// The bits that are compared.
    pub compare_mask: u8,
    /// The bits that may change.
    pub write_mask: u8,
}

/// What a blend's [`Factor`] is made from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names are the field's own")]
pub enum Term {
    Zero,
    Source,
    Destination,
    SourceAlpha,
    DestinationAlpha,
    Constant,
    ConstantAlpha,
    SourceAlphaSaturate,
}

/// What a colour is multiplied by in a blend.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Factor {
    /// The term itself.
    Of(Term),
    /// One, less the term.
    OneMinus(Term),
}

/// How the source and the destination are combined. The last two take no factors.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names are the field's own")]
pub enum BlendOp {
    Add,
    Subtract,
    ReverseSubtract,
    Min,
    Max,
}

/// The blend of colours, or of alphas.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Equation {
    /// For what the shader gave.
    pub source: Factor,
    /// For what the attachment holds.
    pub destination: Factor,
    /// What joins the two products.
    pub op: BlendOp,
}

/// How a draw writes one colour attachment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ColorWrite {
    /// Whether each of red, green, blue and alpha is written.
    pub channels: [bool; 4],
    /// For the colour, and for the alpha.
    pub blend: Option<[Equation; 2]>,
}

/// All that decides a draw besides its shaders and their inputs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct State {
    /// How vertices make primitives.
    pub topology: Topology,
    /// Whether an index of all ones starts a new strip or fan.
    pub restarts: bool,
    /// Maps clip space to pixels.
    pub viewport: Viewport,
    /// No pixel outside it is drawn.
    pub scissor: Rect,
    /// Whether the near plane is at a z of -w, as in OpenGL, and not of 0.
    pub is_depth_signed: bool,
    /// Whether depths are clamped to the viewport's, in place of clipping at the near and far planes.
    pub clamps_depth: bool,
    /// Whether front faces turn clockwise, seen with y down.
    pub is_clockwise_front: bool,
    /// Whether front faces are culled, and whether back faces are.
    pub culls: [bool; 2],
    /// In pixels.
    pub line_width: f32,
    /// What is added to a triangle's depth.
    pub depth_bias: Option<DepthBias>,
    /// The fragment's depth is on its left. With no test, no depth is written either.
    pub depth_test: Option<Compare>,
    /// Whether a fragment that passes writes its depth.
    pub writes_depth: bool,
    /// For front faces, and for back faces.
    pub stencil: Option<[Stencil; 2]>,
    /// The samples that may be covered, a bit each.
    pub sample_mask: u32,
    /// Whether the fragment shader runs for each sample even if it does not ask to.
    pub shades_samples: bool,
    /// Whether the first output's alpha decides how many samples are covered.
    pub alpha_to_coverage: bool,
    /// For each colour attachment.
    pub writes: [ColorWrite; MAX_TARGETS],
    /// What [`Term::Constant`] stands for.
    pub blend_constant: [f32; 4],
}

impl State {
    /// The [pixels](Viewport::pixels) of the viewport that are also in the scissor and in `area`.
    pub(super) fn drawn_pixels(&self, area: Rect) -> [i32; 4] {
        let [mut left, mut top, mut right, mut bottom] =
            self.viewport.pixels().map(i32::cast_unsigned);
        for Rect {
            x,
            y,
            width,
            height,
        } in [area, self.scissor]
        {
            (left, right) = (left.max(x), right.min(x.saturating_add(width)));
            (top, bottom) = (top.max(y), bottom.min(y.saturating_add(height)));
        }
        [left.min(right), top.min(bottom), right, bottom].map(u32::cast_signed)
    }

    /// As [`State::new`], with OpenGL's clip space and front faces.
    pub fn opengl(size: [u32; 2]) -> Self {
        Self {
            is_depth_signed: true,
            is_clockwise_front: true,
            ..Self::new(size)
        }
    }

    /// Triangles over a whole picture of this size, with no culling, tests or blending.
    pub fn new(size: [u32; 2]) -> Self {
        Self {
            topology: Topology::Triangles,
            restarts: false,
            viewport: Viewport {
                origin: [0.0; 2],
                size: size.map(|side| side as f32),
                depths: [0.0, 1.0],
            },
            scissor: Rect::new(0, 0, u32::MAX, u32::MAX),
            is_depth_signed: false,
            clamps_depth: false,
            is_clockwise_front: false,
            culls: [false; 2],
            line_width: 1.0,
            depth_bias: None,
            depth_test: None,
            writes_depth: false,
            stencil: None,
            sample_mask: u32::MAX,
            shades_samples: false,
            alpha_to_coverage: false,
            writes: [ColorWrite {
                channels: [true; 4],
                blend: None,
            }; MAX_TARGETS],
            blend_constant: [0.0; 4],
        }
    }
}
