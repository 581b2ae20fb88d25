//! A graphics pipeline's state, in the rasteriser's terms. Its tables are in the order of Vulkan's numbers.

use ash::vk::{self, DynamicState as Dynamic};
use shadelane::raster::{
    BlendOp, ColorWrite, DepthBias, Equation, Factor, State, Stencil, StencilOp, Term, TexelFormat,
    Topology, Viewport,
};
use shadelane::{Compare, Rect};

use crate::abi::{self, Handle, Outcome};
use crate::format::Format;

/// An attribute, before a buffer is bound to it.
pub struct VertexInput {
    pub location: u32,
    pub binding: usize,
    pub format: TexelFormat,
    pub offset: u32,
    pub stride: u32,
    pub is_instanced: bool,
}

pub struct FixedFunction {
    pub inputs: Vec<VertexInput>,
    pub discards_all: bool,
    pub samples: u32,
    state: State,
    dynamic: Vec<Dynamic>,
}

pub fn compare(op: vk::CompareOp) -> Compare {
    use Compare::*;
    [
        Never,
        Less,
        Equal,
        LessOrEqual,
        Greater,
        NotEqual,
        GreaterOrEqual,
        Always,
    ][op.as_raw() as usize]
}

pub fn viewport(own: &vk::Viewport) -> Viewport {
    Viewport {
        origin: [own.x, own.y],
        size: [own.width, own.height],
        depths: [own.min_depth, own.max_depth],
    }
}

pub fn rect(vk::Rect2D { offset, extent }: vk::Rect2D) -> Rect {
    Rect::new(
        offset.x.max(0) as u32,
        offset.y.max(0) as u32,
        extent.width,
        extent.height,
    )
}

fn stencil(face: vk::StencilOpState) -> Stencil {
    use StencilOp::*;
    let ops = [
        Keep,
        Zero,
        Replace,
        IncrementAndClamp,
        DecrementAndClamp,
        Invert,
        IncrementAndWrap,
        DecrementAndWrap,
    ];
    let op = |op: vk::StencilOp| ops[op.as_raw() as usize];
    Stencil {
        compare: compare(face.compare_op),
        fail: op(face.fail_op),
        depth_fail: op(face.depth_fail_op),
        pass: op(face.pass_op),
        reference: face.reference as u8,
        compare_mask: face.compare_mask as u8,
        write_mask: face.write_mask as u8,
    }
}

fn equation(source: vk::BlendFactor, destination: vk::BlendFactor, op: vk::BlendOp) -> Equation {
    use {BlendOp::*, Term::*};
    let terms = [
        Zero,
        Source,
        Destination,
        SourceAlpha,
        DestinationAlpha,
        Constant,
        ConstantAlpha,
        SourceAlphaSaturate,
    ];
    let factor = |factor: vk::BlendFactor| match factor.as_raw() as usize {
        number if number % 2 == 0 => Factor::Of(terms[number / 2]),
        number => Factor::OneMinus(terms[number / 2]),
    };
    Equation {
        source: factor(source),
        destination: factor(destination),
        op: [Add, Subtract, ReverseSubtract, Min, Max][op.as_raw() as usize],
    }
}

fn color_write(own: &vk::PipelineColorBlendAttachmentState) -> ColorWrite {
    ColorWrite {
        channels: [0, 1, 2, 3].map(|channel| own.color_write_mask.as_raw() >> channel & 1 == 1),
        blend: (own.blend_enable == vk::TRUE).then(|| {
            [
                equation(
                    own.src_color_blend_factor,
                    own.dst_color_blend_factor,
                    own.color_blend_op,
                ),
                equation(
                    own.src_alpha_blend_factor,
                    own.dst_alpha_blend_factor,
                    own.alpha_blend_op,
                ),
            ]
        }),
    }
}

fn vertex_inputs(info: &vk::PipelineVertexInputStateCreateInfo) -> Outcome<Vec<VertexInput>> {
    let bindings = abi::list(
        info.p_vertex_binding_descriptions,
        info.vertex_binding_description_count,
    );
    let input = |own: &vk::VertexInputAttributeDescription| {
        let binding = bindings
            .iter()
            .find(|binding| binding.binding == own.binding)
            .ok_or(vk::Result::ERROR_UNKNOWN)?;
        Ok(VertexInput {
            location: own.location,
            binding: own.binding as usize,
            format: Format::of(own.format)?.texels(0),
            offset: own.offset,
            stride: binding.stride,
            is_instanced: binding.input_rate == vk::VertexInputRate::INSTANCE,
        })
    };
    abi::list(
        info.p_vertex_attribute_descriptions,
        info.vertex_attribute_description_count,
    )
    .iter()
    .map(input)
    .collect()
}

/// Whether a pipeline has colour attachments, and whether it has a depth or stencil one. The
/// pointers to the state of those that it lacks may be anything.
fn attachments(info: &vk::GraphicsPipelineCreateInfo) -> [bool; 2] {
    match (
        info.render_pass.try_get(),
        abi::find::<vk::PipelineRenderingCreateInfo>(info.p_next),
    ) {
        (Some(pass), _) => pass.attachments_of(info.subpass),
        (None, Some(own)) => {
            let formats = [own.depth_attachment_format, own.stencil_attachment_format];
            [
                own.color_attachment_count > 0,
                formats != [vk::Format::UNDEFINED; 2],
            ]
        }
        (None, None) => [false; 2],
    }
}

impl FixedFunction {
    pub fn new(info: &vk::GraphicsPipelineCreateInfo) -> Outcome<Self> {
        use Topology::*;
        let (assembly, raster) = abi::optional(info.p_input_assembly_state)
            .zip(abi::optional(info.p_rasterization_state))
            .ok_or(vk::Result::ERROR_UNKNOWN)?;
        let dynamic = abi::optional(info.p_dynamic_state)
            .map(|own| abi::list(own.p_dynamic_states, own.dynamic_state_count));
        let bias = DepthBias {
            constant: raster.depth_bias_constant_factor,
            slope: raster.depth_bias_slope_factor,
            clamp: raster.depth_bias_clamp,
        };
        let mut own = Self {
            inputs: abi::optional(info.p_vertex_input_state)
                .map(vertex_inputs)
                .transpose()?
                .unwrap_or_default(),
            discards_all: raster.rasterizer_discard_enable == vk::TRUE,
            samples: 1,
            dynamic: dynamic.unwrap_or_default().to_vec(),
            state: State {
                topology: [
                    Points,
                    Lines,
                    LineStrip,
                    Triangles,
                    TriangleStrip,
                    TriangleFan,
                ][assembly.topology.as_raw() as usize],
                restarts: assembly.primitive_restart_enable == vk::TRUE,
                clamps_depth: raster.depth_clamp_enable == vk::TRUE,
                is_clockwise_front: raster.front_face == vk::FrontFace::CLOCKWISE,
                culls: [vk::CullModeFlags::FRONT, vk::CullModeFlags::BACK]
                    .map(|face| raster.cull_mode.contains(face)),
                line_width: raster.line_width,
                depth_bias: (raster.depth_bias_enable == vk::TRUE).then_some(bias),
                ..State::new([0; 2])
            },
        };
        if !own.discards_all {
            own.read_fragment_state(info);
        }
        Ok(own)
    }

    fn read_fragment_state(&mut self, info: &vk::GraphicsPipelineCreateInfo) {
        let (state, [has_colors, has_depth]) = (&mut self.state, attachments(info));
        if let Some(own) = abi::optional(info.p_viewport_state) {
            if !self.dynamic.contains(&Dynamic::VIEWPORT) {
                state.viewport = abi::optional(own.p_viewports)
                    .map(viewport)
                    .unwrap_or_default();
            }
            if !self.dynamic.contains(&Dynamic::SCISSOR) {
                state.scissor = abi::optional(own.p_scissors)
                    .copied()
                    .map_or(state.scissor, rect);
            }
        }
        if let Some(own) = abi::optional(info.p_multisample_state) {
            self.samples = own.rasterization_samples.as_raw();
            let least_invocations = own.min_sample_shading * self.samples as f32;
            state.shades_samples = own.sample_shading_enable == vk::TRUE && least_invocations > 1.0;
            state.sample_mask = abi::optional(own.p_sample_mask)
                .copied()
                .unwrap_or(u32::MAX);
            state.alpha_to_coverage = own.alpha_to_coverage_enable == vk::TRUE;
        }
        if has_depth && let Some(own) = abi::optional(info.p_depth_stencil_state) {
            state.depth_test =
                (own.depth_test_enable == vk::TRUE).then(|| compare(own.depth_compare_op));
            state.writes_depth = own.depth_write_enable == vk::TRUE;
            state.stencil =
                (own.stencil_test_enable == vk::TRUE).then(|| [own.front, own.back].map(stencil));
        }
        if has_colors && let Some(own) = abi::optional(info.p_color_blend_state) {
            state.blend_constant = own.blend_constants;
            for (write, own) in state
                .writes
                .iter_mut()
                .zip(abi::list(own.p_attachments, own.attachment_count))
            {
                *write = color_write(own);
            }
        }
    }

    /// The state of a draw, given what commands have set.
    pub fn state(&self, set: &DynamicState) -> State {
        let mut state = self.state;
        for &part in &self.dynamic {
            let faces = state.stencil.iter_mut().flatten().zip(&set.stencil);
            match part {
                Dynamic::VIEWPORT => state.viewport = set.viewport,
                Dynamic::SCISSOR => state.scissor = rect(set.scissor),
                Dynamic::LINE_WIDTH => state.line_width = set.line_width,
                Dynamic::DEPTH_BIAS => {
                    state.depth_bias = state.depth_bias.and(Some(set.depth_bias))
                }
                Dynamic::BLEND_CONSTANTS => state.blend_constant = set.blend_constant,
                Dynamic::STENCIL_COMPARE_MASK => {
                    faces.for_each(|(face, set)| face.compare_mask = set.compare_mask)
                }
                Dynamic::STENCIL_WRITE_MASK => {
                    faces.for_each(|(face, set)| face.write_mask = set.write_mask)
                }
                Dynamic::STENCIL_REFERENCE => {
                    faces.for_each(|(face, set)| face.reference = set.reference)
                }
                _ => {}
            }
        }
        if self.discards_all {
            state.scissor = Rect::new(0, 0, 0, 0);
        }
        state
    }
}

/// What commands have set, for the pipelines that leave it to them.
#[derive(Default)]
pub struct DynamicState {
    pub viewport: Viewport,
    pub scissor: vk::Rect2D,
    pub line_width: f32,
    pub depth_bias: DepthBias,
    pub blend_constant: [f32; 4],
    pub stencil: [Stencil; 2],
}
