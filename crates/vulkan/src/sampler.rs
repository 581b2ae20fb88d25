//! Samplers.

use ash::vk;
use shadelane::raster::{MAX_EXTENT, SamplerState};
use shadelane::{Filter, Sampler, Wrap};

use crate::abi::{Allocator, Handle, Outcome};
use crate::fixed_function::compare;

pub fn filter(filter: vk::Filter) -> Filter {
    if filter == vk::Filter::NEAREST {
        Filter::Nearest
    } else {
        Filter::Linear
    }
}

fn wrap(mode: vk::SamplerAddressMode) -> Wrap {
    match mode {
        vk::SamplerAddressMode::REPEAT => Wrap::Repeat,
        vk::SamplerAddressMode::MIRRORED_REPEAT => Wrap::Mirror,
        vk::SamplerAddressMode::CLAMP_TO_BORDER => Wrap::Decal,
        _ => Wrap::Clamp,
    }
}

fn border(color: vk::BorderColor) -> [u32; 4] {
    let one = 1f32.to_bits();
    match color {
        vk::BorderColor::FLOAT_OPAQUE_BLACK => [0, 0, 0, one],
        vk::BorderColor::INT_OPAQUE_BLACK => [0, 0, 0, 1],
        vk::BorderColor::FLOAT_OPAQUE_WHITE => [one; 4],
        vk::BorderColor::INT_OPAQUE_WHITE => [1; 4],
        _ => [0; 4],
    }
}

/// What cannot matter is left out, since each distinct sampler is compiled into its own kernels.
pub fn create(
    _: vk::Device,
    info: &vk::SamplerCreateInfo,
    _: Allocator,
    sampler: &mut vk::Sampler,
) -> Outcome {
    let wrap = [
        info.address_mode_u,
        info.address_mode_v,
        info.address_mode_w,
    ]
    .map(wrap);
    let between = if info.mipmap_mode == vk::SamplerMipmapMode::NEAREST {
        Filter::Nearest
    } else {
        Filter::Linear
    };
    let changes_detail =
        info.mip_lod_bias != 0.0 || info.min_lod > 0.0 || info.max_lod < MAX_EXTENT.ilog2() as f32;
    *sampler = Handle::new(SamplerState {
        sampler: Sampler {
            magnify: filter(info.mag_filter),
            minify: filter(info.min_filter),
            mipmap: (info.max_lod > 0.0).then_some(between),
            wrap,
            compare: if info.compare_enable == vk::TRUE {
                compare(info.compare_op)
            } else {
                Default::default()
            },
        },
        detail: changes_detail
            .then_some([info.mip_lod_bias, info.min_lod, info.max_lod].map(f32::to_bits)),
        border: wrap
            .contains(&Wrap::Decal)
            .then_some(border(info.border_color)),
        is_unnormalized: info.unnormalized_coordinates == vk::TRUE,
        is_snapped: true,
    });
    Ok(())
}
