//! The optional features that the device has.

use std::ffi::c_void;
use std::mem::offset_of;

use ash::vk::{self, TaggedStructure};

use crate::abi;

/// One structure of features: how many flags it has, and the places of those that are set.
struct Features {
    kind: vk::StructureType,
    count: usize,
    supported: &'static [usize],
}

/// The place of a flag, counted from the structure's first.
macro_rules! place {
    ($ty:ident, $($field:ident).+) => {
        (offset_of!(vk::$ty, $($field).+) - size_of::<vk::BaseOutStructure>()) / 4
    };
}

/// Each row is a structure, its number of flags, and the flags that are set.
macro_rules! table {
    ($($ty:ident $count:literal [$($($field:ident).+),*];)*) => {
        &[$(Features {
            kind: <vk::$ty as TaggedStructure>::STRUCTURE_TYPE,
            count: $count,
            supported: &[$(place!($ty, $($field).+)),*],
        }),*]
    };
}

const TABLE: &[Features] = table! {
    PhysicalDeviceFeatures2 55 [
        features.robust_buffer_access,
        features.full_draw_index_uint32,
        features.image_cube_array,
        features.independent_blend,
        features.sample_rate_shading,
        features.multi_draw_indirect,
        features.draw_indirect_first_instance,
        features.depth_clamp,
        features.depth_bias_clamp,
        features.wide_lines,
        features.large_points,
        features.texture_compression_bc,
        features.occlusion_query_precise,
        features.vertex_pipeline_stores_and_atomics,
        features.fragment_stores_and_atomics,
        features.shader_storage_image_extended_formats,
        features.shader_storage_image_read_without_format,
        features.shader_storage_image_write_without_format,
        features.shader_uniform_buffer_array_dynamic_indexing,
        features.shader_sampled_image_array_dynamic_indexing,
        features.shader_storage_buffer_array_dynamic_indexing,
        features.shader_storage_image_array_dynamic_indexing,
        features.shader_int64,
        features.shader_int16,
        features.inherited_queries
    ];
    PhysicalDeviceVulkan11Features 12 [
        storage_buffer16_bit_access,
        uniform_and_storage_buffer16_bit_access,
        storage_push_constant16,
        multiview,
        shader_draw_parameters
    ];
    PhysicalDeviceVulkan12Features 47 [
        draw_indirect_count,
        storage_buffer8_bit_access,
        uniform_and_storage_buffer8_bit_access,
        storage_push_constant8,
        shader_float16,
        shader_int8,
        shader_uniform_buffer_array_non_uniform_indexing,
        shader_sampled_image_array_non_uniform_indexing,
        shader_storage_buffer_array_non_uniform_indexing,
        shader_storage_image_array_non_uniform_indexing,
        descriptor_binding_partially_bound,
        runtime_descriptor_array,
        scalar_block_layout,
        imageless_framebuffer,
        uniform_buffer_standard_layout,
        shader_subgroup_extended_types,
        separate_depth_stencil_layouts,
        host_query_reset,
        timeline_semaphore,
        subgroup_broadcast_dynamic_id
    ];
    PhysicalDevice16BitStorageFeatures 4 [
        storage_buffer16_bit_access,
        uniform_and_storage_buffer16_bit_access,
        storage_push_constant16
    ];
    PhysicalDevice8BitStorageFeatures 3 [
        storage_buffer8_bit_access,
        uniform_and_storage_buffer8_bit_access,
        storage_push_constant8
    ];
    PhysicalDeviceDescriptorIndexingFeatures 20 [
        shader_uniform_buffer_array_non_uniform_indexing,
        shader_sampled_image_array_non_uniform_indexing,
        shader_storage_buffer_array_non_uniform_indexing,
        shader_storage_image_array_non_uniform_indexing,
        descriptor_binding_partially_bound,
        runtime_descriptor_array
    ];
    PhysicalDeviceBufferDeviceAddressFeatures 3 [];
    PhysicalDeviceDynamicRenderingFeatures 1 [dynamic_rendering];
    PhysicalDeviceHostQueryResetFeatures 1 [host_query_reset];
    PhysicalDeviceImagelessFramebufferFeatures 1 [imageless_framebuffer];
    PhysicalDeviceImageRobustnessFeatures 1 [robust_image_access];
    PhysicalDeviceMultiviewFeatures 3 [multiview];
    PhysicalDeviceProtectedMemoryFeatures 1 [];
    PhysicalDeviceRobustness2FeaturesEXT 3 [robust_buffer_access2, robust_image_access2];
    PhysicalDeviceSamplerYcbcrConversionFeatures 1 [];
    PhysicalDeviceScalarBlockLayoutFeatures 1 [scalar_block_layout];
    PhysicalDeviceSeparateDepthStencilLayoutsFeatures 1 [separate_depth_stencil_layouts];
    PhysicalDeviceShaderAtomicInt64Features 2 [];
    PhysicalDeviceShaderDemoteToHelperInvocationFeatures 1 [shader_demote_to_helper_invocation];
    PhysicalDeviceShaderDrawParametersFeatures 1 [shader_draw_parameters];
    PhysicalDeviceShaderFloat16Int8Features 2 [shader_float16, shader_int8];
    PhysicalDeviceShaderSubgroupExtendedTypesFeatures 1 [shader_subgroup_extended_types];
    PhysicalDeviceShaderTerminateInvocationFeatures 1 [shader_terminate_invocation];
    PhysicalDeviceSynchronization2Features 1 [synchronization2];
    PhysicalDeviceTimelineSemaphoreFeatures 1 [timeline_semaphore];
    PhysicalDeviceUniformBufferStandardLayoutFeatures 1 [uniform_buffer_standard_layout];
    PhysicalDeviceVariablePointersFeatures 2 [];
    PhysicalDeviceVulkanMemoryModelFeatures 3 [];
    PhysicalDeviceZeroInitializeWorkgroupMemoryFeatures 1 [shader_zero_initialize_workgroup_memory];
};

/// Each flag of each structure in a chain that is known here, and whether it is supported.
fn flags<'a>(first: *const c_void) -> impl Iterator<Item = (&'a mut vk::Bool32, bool)> {
    let known = abi::chain(first)
        .filter_map(|(kind, address)| Some((TABLE.iter().find(|own| own.kind == kind)?, address)));
    known.flat_map(|(own, address)| {
        let flags = abi::flags(address, own.count).iter_mut().enumerate();
        flags.map(|(place, flag)| (flag, own.supported.contains(&place)))
    })
}

pub fn features2(_: vk::PhysicalDevice, features: &mut vk::PhysicalDeviceFeatures2) {
    flags(std::ptr::from_mut(features).cast())
        .for_each(|(flag, is_supported)| *flag = is_supported.into());
}

pub fn features(device: vk::PhysicalDevice, features: &mut vk::PhysicalDeviceFeatures) {
    let mut all = vk::PhysicalDeviceFeatures2::default();
    features2(device, &mut all);
    *features = all.features;
}

/// Whether the device has all that is asked for.
pub fn has_features(info: &vk::DeviceCreateInfo) -> bool {
    let mut first = vk::PhysicalDeviceFeatures2 {
        p_next: info.p_next.cast_mut(),
        features: abi::optional(info.p_enabled_features)
            .copied()
            .unwrap_or_default(),
        ..Default::default()
    };
    flags(std::ptr::from_mut(&mut first).cast())
        .all(|(flag, is_supported)| is_supported || *flag == vk::FALSE)
}
