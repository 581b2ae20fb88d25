//! The device's name and limits.

use ash::vk;
use shadelane::raster::{MAX_EXTENT, MAX_TARGETS, MAX_WIDTH, SUBGROUP_SIZE, SUBPIXEL_BITS};

use crate::abi::{self, Handle};
use crate::image::{MAX_LAYERS, MAX_VOLUME_SIDE, SAMPLE_COUNTS};
use crate::memory::{ALIGNMENT, MAX_ALLOCATION};

pub const MAX_SETS: usize = 8;
pub const MAX_PUSH_CONSTANT_WORDS: usize = 64;
pub const MAX_VERTEX_BUFFERS: usize = 32;
pub const CACHE_ID: [u8; 16] = *b"Shadelane caches";
/// For each kind, in a stage or in a set. It is the longest array that a shader may index.
const DESCRIPTORS: u32 = 1024;

fn limits() -> vk::PhysicalDeviceLimits {
    vk::PhysicalDeviceLimits {
        max_image_dimension1_d: MAX_EXTENT,
        max_image_dimension2_d: MAX_EXTENT,
        max_image_dimension3_d: MAX_VOLUME_SIDE,
        max_image_dimension_cube: MAX_EXTENT,
        max_image_array_layers: MAX_LAYERS,
        max_texel_buffer_elements: 1 << 27,
        max_uniform_buffer_range: 1 << 20,
        max_storage_buffer_range: 1 << 30,
        max_push_constants_size: 4 * MAX_PUSH_CONSTANT_WORDS as u32,
        max_memory_allocation_count: u32::MAX,
        max_sampler_allocation_count: 1 << 20,
        buffer_image_granularity: 1,
        max_bound_descriptor_sets: MAX_SETS as u32,
        max_per_stage_descriptor_samplers: DESCRIPTORS,
        max_per_stage_descriptor_uniform_buffers: DESCRIPTORS,
        max_per_stage_descriptor_storage_buffers: DESCRIPTORS,
        max_per_stage_descriptor_sampled_images: DESCRIPTORS,
        max_per_stage_descriptor_storage_images: DESCRIPTORS,
        max_per_stage_descriptor_input_attachments: DESCRIPTORS,
        max_per_stage_resources: 8 * DESCRIPTORS,
        max_descriptor_set_samplers: 4 * DESCRIPTORS,
        max_descriptor_set_uniform_buffers: 4 * DESCRIPTORS,
        max_descriptor_set_uniform_buffers_dynamic: DESCRIPTORS,
        max_descriptor_set_storage_buffers: 4 * DESCRIPTORS,
        max_descriptor_set_storage_buffers_dynamic: DESCRIPTORS,
        max_descriptor_set_sampled_images: 4 * DESCRIPTORS,
        max_descriptor_set_storage_images: 4 * DESCRIPTORS,
        max_descriptor_set_input_attachments: DESCRIPTORS,
        max_vertex_input_attributes: 32,
        max_vertex_input_bindings: MAX_VERTEX_BUFFERS as u32,
        max_vertex_input_attribute_offset: 2047,
        max_vertex_input_binding_stride: 2048,
        max_vertex_output_components: 128,
        max_fragment_input_components: 128,
        max_fragment_output_attachments: MAX_TARGETS as u32,
        max_fragment_combined_output_resources: 2 * DESCRIPTORS + MAX_TARGETS as u32,
        max_compute_shared_memory_size: 1 << 16,
        max_compute_work_group_count: [65535; 3],
        max_compute_work_group_invocations: 1024,
        max_compute_work_group_size: [1024; 3],
        sub_pixel_precision_bits: SUBPIXEL_BITS,
        sub_texel_precision_bits: 8,
        mipmap_precision_bits: 8,
        max_draw_indexed_index_value: u32::MAX,
        max_draw_indirect_count: u32::MAX,
        max_sampler_lod_bias: 16.0,
        max_sampler_anisotropy: 1.0,
        max_viewports: 1,
        max_viewport_dimensions: [MAX_EXTENT; 2],
        viewport_bounds_range: [-2.0, 2.0].map(|sign| sign * MAX_EXTENT as f32),
        min_memory_map_alignment: ALIGNMENT as usize,
        min_texel_buffer_offset_alignment: 16,
        min_uniform_buffer_offset_alignment: 16,
        min_storage_buffer_offset_alignment: 16,
        min_texel_offset: -32,
        max_texel_offset: 31,
        min_texel_gather_offset: -32,
        max_texel_gather_offset: 31,
        min_interpolation_offset: -0.5,
        max_interpolation_offset: 0.5,
        sub_pixel_interpolation_offset_bits: SUBPIXEL_BITS,
        max_framebuffer_width: MAX_EXTENT,
        max_framebuffer_height: MAX_EXTENT,
        max_framebuffer_layers: MAX_LAYERS,
        framebuffer_color_sample_counts: SAMPLE_COUNTS,
        framebuffer_depth_sample_counts: SAMPLE_COUNTS,
        framebuffer_stencil_sample_counts: SAMPLE_COUNTS,
        framebuffer_no_attachments_sample_counts: SAMPLE_COUNTS,
        max_color_attachments: MAX_TARGETS as u32,
        sampled_image_color_sample_counts: SAMPLE_COUNTS,
        sampled_image_integer_sample_counts: SAMPLE_COUNTS,
        sampled_image_depth_sample_counts: SAMPLE_COUNTS,
        sampled_image_stencil_sample_counts: SAMPLE_COUNTS,
        storage_image_sample_counts: vk::SampleCountFlags::TYPE_1,
        max_sample_mask_words: 1,
        timestamp_compute_and_graphics: vk::TRUE,
        timestamp_period: 1.0,
        discrete_queue_priorities: 2,
        point_size_range: [1.0, MAX_WIDTH],
        line_width_range: [1.0, MAX_WIDTH],
        point_size_granularity: 1.0 / 128.0,
        line_width_granularity: 1.0 / 128.0,
        strict_lines: vk::TRUE,
        standard_sample_locations: vk::TRUE,
        optimal_buffer_copy_offset_alignment: 4,
        optimal_buffer_copy_row_pitch_alignment: 4,
        non_coherent_atom_size: ALIGNMENT,
        ..Default::default()
    }
}

pub fn properties(device: vk::PhysicalDevice, properties: &mut vk::PhysicalDeviceProperties) {
    let [major, minor, patch] = [
        env!("CARGO_PKG_VERSION_MAJOR"),
        env!("CARGO_PKG_VERSION_MINOR"),
        env!("CARGO_PKG_VERSION_PATCH"),
    ]
    .map(|part| part.parse().unwrap_or(0));
    *properties = vk::PhysicalDeviceProperties {
        api_version: device.get().api_version,
        driver_version: vk::make_api_version(0, major, minor, patch),
        device_type: vk::PhysicalDeviceType::CPU,
        device_name: abi::name("Shadelane"),
        pipeline_cache_uuid: CACHE_ID,
        limits: limits(),
        ..Default::default()
    };
}

/// Sets fields in each of some structures that the chain has. Their other fields are zero.
macro_rules! fill {
    ($next:expr, [$($ty:ident),+] $fields:tt) => {
        $(fill!(@one $next, $ty $fields);)+
    };
    (@one $next:expr, $ty:ident { $($field:ident: $value:expr),* $(,)? }) => {
        if let Some(own) = abi::find_mut::<vk::$ty>($next) {
            $(own.$field = $value;)*
        }
    };
}

/// Zeroes each of some structures that the chain has.
macro_rules! reset {
    ($next:expr, $($ty:ident),+) => {$(
        if let Some(own) = abi::find_mut::<vk::$ty>($next) {
            *own = vk::$ty { p_next: own.p_next, ..Default::default() };
        }
    )+};
}

pub fn properties2(device: vk::PhysicalDevice, all: &mut vk::PhysicalDeviceProperties2) {
    use vk::SubgroupFeatureFlags as Ops;
    properties(device, &mut all.properties);
    let next = all.p_next;
    let stages = vk::ShaderStageFlags::COMPUTE | vk::ShaderStageFlags::FRAGMENT;
    let operations = Ops::BASIC
        | Ops::VOTE
        | Ops::ARITHMETIC
        | Ops::BALLOT
        | Ops::SHUFFLE
        | Ops::SHUFFLE_RELATIVE
        | Ops::CLUSTERED
        | Ops::QUAD;
    reset!(
        next,
        PhysicalDeviceVulkan11Properties,
        PhysicalDeviceVulkan12Properties,
        PhysicalDeviceDescriptorIndexingProperties,
        PhysicalDeviceDriverProperties,
        PhysicalDeviceFloatControlsProperties,
        PhysicalDeviceIDProperties,
        PhysicalDevicePointClippingProperties,
        PhysicalDeviceProtectedMemoryProperties,
        PhysicalDeviceSamplerFilterMinmaxProperties,
        PhysicalDeviceSubgroupProperties
    );
    fill!(next, [PhysicalDeviceVulkan11Properties, PhysicalDeviceIDProperties] {
        device_uuid: *b"Shadelane device",
        driver_uuid: *b"Shadelane driver",
    });
    fill!(next, [PhysicalDeviceVulkan11Properties] {
        subgroup_size: SUBGROUP_SIZE,
        subgroup_supported_stages: stages,
        subgroup_supported_operations: operations,
    });
    fill!(next, [PhysicalDeviceSubgroupProperties] {
        subgroup_size: SUBGROUP_SIZE,
        supported_stages: stages,
        supported_operations: operations,
    });
    fill!(next, [PhysicalDeviceVulkan11Properties, PhysicalDeviceMultiviewProperties] {
        max_multiview_view_count: 32,
        max_multiview_instance_index: u32::MAX,
    });
    fill!(next, [PhysicalDeviceVulkan11Properties, PhysicalDeviceMaintenance3Properties] {
        max_per_set_descriptors: 32 * DESCRIPTORS,
        max_memory_allocation_size: MAX_ALLOCATION,
    });
    fill!(next, [PhysicalDeviceVulkan12Properties, PhysicalDeviceDriverProperties] {
        driver_name: abi::name("Shadelane"),
        driver_info: abi::name(env!("CARGO_PKG_VERSION")),
    });
    fill!(next, [PhysicalDeviceVulkan12Properties, PhysicalDeviceFloatControlsProperties] {
        denorm_behavior_independence: vk::ShaderFloatControlsIndependence::NONE,
        rounding_mode_independence: vk::ShaderFloatControlsIndependence::NONE,
        shader_signed_zero_inf_nan_preserve_float16: vk::TRUE,
        shader_signed_zero_inf_nan_preserve_float32: vk::TRUE,
        shader_denorm_preserve_float16: vk::TRUE,
        shader_denorm_preserve_float32: vk::TRUE,
        shader_rounding_mode_rte_float16: vk::TRUE,
        shader_rounding_mode_rte_float32: vk::TRUE,
    });
    fill!(next, [PhysicalDeviceVulkan12Properties, PhysicalDeviceDepthStencilResolveProperties] {
        supported_depth_resolve_modes: vk::ResolveModeFlags::SAMPLE_ZERO,
        supported_stencil_resolve_modes: vk::ResolveModeFlags::SAMPLE_ZERO,
        independent_resolve_none: vk::TRUE,
        independent_resolve: vk::TRUE,
    });
    fill!(next, [PhysicalDeviceVulkan12Properties, PhysicalDeviceTimelineSemaphoreProperties] {
        max_timeline_semaphore_value_difference: u64::MAX,
    });
    // These count all descriptors, and not only those that are updated after binding.
    let limits = limits();
    fill!(next, [PhysicalDeviceVulkan12Properties, PhysicalDeviceDescriptorIndexingProperties] {
        max_per_stage_descriptor_update_after_bind_samplers:
            limits.max_per_stage_descriptor_samplers,
        max_per_stage_descriptor_update_after_bind_uniform_buffers:
            limits.max_per_stage_descriptor_uniform_buffers,
        max_per_stage_descriptor_update_after_bind_storage_buffers:
            limits.max_per_stage_descriptor_storage_buffers,
        max_per_stage_descriptor_update_after_bind_sampled_images:
            limits.max_per_stage_descriptor_sampled_images,
        max_per_stage_descriptor_update_after_bind_storage_images:
            limits.max_per_stage_descriptor_storage_images,
        max_per_stage_descriptor_update_after_bind_input_attachments:
            limits.max_per_stage_descriptor_input_attachments,
        max_per_stage_update_after_bind_resources:
            limits.max_per_stage_resources,
        max_descriptor_set_update_after_bind_samplers:
            limits.max_descriptor_set_samplers,
        max_descriptor_set_update_after_bind_uniform_buffers:
            limits.max_descriptor_set_uniform_buffers,
        max_descriptor_set_update_after_bind_storage_buffers:
            limits.max_descriptor_set_storage_buffers,
        max_descriptor_set_update_after_bind_sampled_images:
            limits.max_descriptor_set_sampled_images,
        max_descriptor_set_update_after_bind_storage_images:
            limits.max_descriptor_set_storage_images,
        max_descriptor_set_update_after_bind_input_attachments:
            limits.max_descriptor_set_input_attachments,
        max_descriptor_set_update_after_bind_uniform_buffers_dynamic:
            limits.max_descriptor_set_uniform_buffers_dynamic,
        max_descriptor_set_update_after_bind_storage_buffers_dynamic:
            limits.max_descriptor_set_storage_buffers_dynamic,
    });
    fill!(next, [PhysicalDeviceVulkan12Properties] {
        framebuffer_integer_color_sample_counts: SAMPLE_COUNTS,
    });
    fill!(next, [PhysicalDeviceRobustness2PropertiesEXT] {
        robust_storage_buffer_access_size_alignment: 4,
        robust_uniform_buffer_access_size_alignment: 4,
    });
}
