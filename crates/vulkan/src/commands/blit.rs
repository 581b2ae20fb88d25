//! Blits, which are dispatches of a shader, and resolves, which are passes with no draws.

use std::sync::LazyLock;

use ash::vk;
use shadelane::interface::ScalarKind;
use shadelane::raster::{Attachment, BoundTexture, Descriptors, Pass, SamplerState, Slot, Swizzle};
use shadelane::{Rect, Sampler, Shader, Wrap};

use super::draw::explain;
use super::record_fallible;
use crate::abi::{self, Handle};
use crate::image::Image;
use crate::memory::Words;
use crate::sampler;
use crate::settings::SETTINGS;

/// Layers are the slices of a volume here. `PREFIX` makes the types those of floats or of integers.
const SHADER: &str = "#version 450
    layout(local_size_x = 1) in;
    layout(binding = 0) uniform PREFIXsampler3D source;
    layout(binding = 1) writeonly uniform PREFIXimage3D target;
    uniform vec3 start, scale;
    uniform ivec3 first;
    void main() {
        vec3 centre = vec3(gl_GlobalInvocationID) + 0.5;
        imageStore(target, first + ivec3(gl_GlobalInvocationID), textureLod(source, start + scale * centre, 0.0));
    }";

static SHADERS: LazyLock<[Shader; 3]> = LazyLock::new(|| {
    ["", "i", "u"]
        .map(|prefix| Shader::glsl(&SHADER.replace("PREFIX", prefix)).expect("the shader is valid"))
});

/// The source, then the target.
struct Operands([BoundTexture<'static>; 2]);

impl Descriptors<'static> for Operands {
    fn buffer(&self, _: Slot) -> Option<Words> {
        None
    }

    fn texture(&self, [_, binding, _]: Slot) -> Option<BoundTexture<'static>> {
        self.0.get(binding as usize).cloned()
    }

    fn sampler(&self, _: Slot) -> Option<SamplerState> {
        None
    }
}

/// One side of a blit: its level as a volume, and its two corners there.
fn side(
    image: &Image,
    aspect: vk::ImageAspectFlags,
    part: &vk::ImageSubresourceLayers,
    corners: [vk::Offset3D; 2],
) -> (BoundTexture<'static>, [[i32; 3]; 2]) {
    let (plane, level) = (image.format.sampled_plane(aspect), part.mip_level);
    let texture = image.texture(
        plane,
        level..level + 1,
        0..u32::MAX,
        image.format.texels(plane),
        Swizzle::IDENTITY,
    );
    let layers = [
        part.base_array_layer,
        part.base_array_layer + part.layer_count,
    ];
    (
        texture,
        [0, 1].map(|end| {
            [
                corners[end].x,
                corners[end].y,
                if image.is_volume {
                    corners[end].z
                } else {
                    layers[end] as i32
                },
            ]
        }),
    )
}

#[expect(clippy::too_many_arguments, reason = "the command has them")]
pub fn blit(
    commands: vk::CommandBuffer,
    from: vk::Image,
    _: vk::ImageLayout,
    to: vk::Image,
    _: vk::ImageLayout,
    count: u32,
    regions: *const vk::ImageBlit,
    filter: vk::Filter,
) {
    let (from, to) = (from.get(), to.get());
    let state = SamplerState {
        is_unnormalized: true,
        ..Sampler::new(sampler::filter(filter), Wrap::Clamp).into()
    };
    for region in abi::list(regions, count) {
        for (aspect, plane) in to.format.aspects(region.dst_subresource.aspect_mask) {
            let (source, [a, b]) = side(from, aspect, &region.src_subresource, region.src_offsets);
            let (target, [c, d]) = side(to, aspect, &region.dst_subresource, region.dst_offsets);
            let first = [0, 1, 2].map(|axis| c[axis].min(d[axis]));
            let scale =
                [0, 1, 2].map(|axis| (b[axis] - a[axis]) as f32 / (d[axis] - c[axis]) as f32);
            let start =
                [0, 1, 2].map(|axis| if c[axis] <= d[axis] { a[axis] } else { b[axis] } as f32);
            let uniforms = [
                start.map(f32::to_bits),
                scale.map(f32::to_bits),
                first.map(i32::cast_unsigned),
            ];
            let mut instance = match to.format.texels(plane).kind() {
                ScalarKind::Float => SHADERS[0].instance(),
                ScalarKind::Int => SHADERS[1].instance(),
                _ => SHADERS[2].instance(),
            };
            instance.set_descriptors(
                &Operands([source.sampled_with(state), target]),
                uniforms.as_flattened(),
            );
            let size = [0, 1, 2].map(|axis| c[axis].abs_diff(d[axis]));
            record_fallible(commands, move |_| {
                instance
                    .dispatch(size, &SETTINGS.run)
                    .map_err(|error| explain("a blit", error))
            });
        }
    }
}

pub fn resolve(
    commands: vk::CommandBuffer,
    from: vk::Image,
    _: vk::ImageLayout,
    to: vk::Image,
    _: vk::ImageLayout,
    count: u32,
    regions: *const vk::ImageResolve,
) {
    let surface =
        |image: vk::Image, part: &vk::ImageSubresourceLayers, offset: vk::Offset3D, layer: u32| {
            let (image, layer) = (image.get(), part.base_array_layer + offset.z as u32 + layer);
            let mut surface = image.surface(0, part.mip_level, layer, image.format.texels(0));
            surface.origin +=
                offset.x as u32 * surface.format.words() + offset.y as u32 * surface.row_stride;
            surface
        };
    for region in abi::list(regions, count) {
        for layer in 0..region.src_subresource.layer_count {
            let attachment = Attachment {
                resolve: Some(surface(
                    to,
                    &region.dst_subresource,
                    region.dst_offset,
                    layer,
                )),
                ..surface(from, &region.src_subresource, region.src_offset, layer).into()
            };
            let pass = Pass {
                samples: from.get().samples,
                colors: vec![Some(attachment)],
                ..Pass::new(Rect::new(0, 0, region.extent.width, region.extent.height))
            };
            record_fallible(commands, move |executor| {
                executor
                    .rasterizer
                    .draw(&pass, &[], &SETTINGS.run)
                    .map_err(|error| explain("a resolve", error))
            });
        }
    }
}
