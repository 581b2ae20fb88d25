//! What the one physical device says of itself.

mod features;
mod properties;

use std::ffi::c_char;

use ash::vk;

pub use features::{features, features2, has_features};
pub use properties::{
    CACHE_ID, MAX_PUSH_CONSTANT_WORDS, MAX_SETS, MAX_VERTEX_BUFFERS, properties, properties2,
};

use crate::abi::{self, Outcome};

pub const API_VERSION: u32 = vk::make_api_version(0, 1, 2, vk::HEADER_VERSION);

pub struct PhysicalDevice {
    api_version: u32,
}

impl PhysicalDevice {
    /// wgpu hides a device whose `conformanceVersion` is zero, as it must be here. Vulkan 1.1 has no
    /// such field, so wgpu is offered that, and finds the rest as extensions.
    pub fn new(info: &vk::InstanceCreateInfo) -> Self {
        let engine = abi::optional(info.p_application_info).map(|own| abi::text(own.p_engine_name));
        let is_wgpu = engine.is_some_and(|name| name == "wgpu-hal");
        Self {
            api_version: if is_wgpu {
                vk::make_api_version(0, 1, 1, vk::HEADER_VERSION)
            } else {
                API_VERSION
            },
        }
    }
}

/// Names, and their revisions.
const INSTANCE_EXTENSIONS: &[(&str, u32)] = &[
    ("VK_KHR_device_group_creation", 1),
    ("VK_KHR_external_fence_capabilities", 1),
    ("VK_KHR_external_memory_capabilities", 1),
    ("VK_KHR_external_semaphore_capabilities", 1),
    ("VK_KHR_get_physical_device_properties2", 2),
    ("VK_KHR_get_surface_capabilities2", 1),
    ("VK_KHR_surface", 25),
    ("VK_KHR_xcb_surface", 6),
    ("VK_KHR_xlib_surface", 6),
    ("VK_EXT_headless_surface", 1),
];

const DEVICE_EXTENSIONS: &[(&str, u32)] = &[
    ("VK_KHR_16bit_storage", 1),
    ("VK_KHR_8bit_storage", 1),
    ("VK_KHR_bind_memory2", 1),
    ("VK_KHR_create_renderpass2", 1),
    ("VK_KHR_dedicated_allocation", 3),
    ("VK_KHR_depth_stencil_resolve", 1),
    ("VK_KHR_descriptor_update_template", 1),
    ("VK_KHR_draw_indirect_count", 1),
    ("VK_KHR_dynamic_rendering", 1),
    ("VK_KHR_get_memory_requirements2", 1),
    ("VK_KHR_image_format_list", 1),
    ("VK_KHR_imageless_framebuffer", 1),
    ("VK_KHR_maintenance1", 2),
    ("VK_KHR_maintenance2", 1),
    ("VK_KHR_maintenance3", 1),
    ("VK_KHR_multiview", 1),
    ("VK_KHR_relaxed_block_layout", 1),
    ("VK_KHR_separate_depth_stencil_layouts", 1),
    ("VK_KHR_shader_draw_parameters", 1),
    ("VK_KHR_shader_float16_int8", 1),
    ("VK_KHR_shader_float_controls", 4),
    ("VK_KHR_shader_non_semantic_info", 1),
    ("VK_KHR_shader_subgroup_extended_types", 1),
    ("VK_KHR_shader_terminate_invocation", 1),
    ("VK_KHR_spirv_1_4", 1),
    ("VK_KHR_storage_buffer_storage_class", 1),
    ("VK_KHR_swapchain", 70),
    ("VK_KHR_swapchain_mutable_format", 1),
    ("VK_KHR_synchronization2", 1),
    ("VK_KHR_timeline_semaphore", 2),
    ("VK_KHR_uniform_buffer_standard_layout", 1),
    ("VK_KHR_zero_initialize_workgroup_memory", 1),
    ("VK_EXT_host_query_reset", 1),
    ("VK_EXT_image_robustness", 1),
    ("VK_EXT_robustness2", 1),
    ("VK_EXT_scalar_block_layout", 1),
    ("VK_EXT_separate_stencil_usage", 1),
    ("VK_EXT_shader_demote_to_helper_invocation", 1),
];

pub fn has_extension(name: &str) -> bool {
    DEVICE_EXTENSIONS.iter().any(|own| own.0 == name)
}

fn list_extensions(
    count: &mut u32,
    first: *mut vk::ExtensionProperties,
    all: &[(&str, u32)],
) -> Outcome {
    abi::enumerate_with(count, first, all, |place, &(name, spec_version)| {
        *place = vk::ExtensionProperties {
            extension_name: abi::name(name),
            spec_version,
        };
    })
}

pub fn instance_extensions(
    _layer: *const c_char,
    count: &mut u32,
    first: *mut vk::ExtensionProperties,
) -> Outcome {
    list_extensions(count, first, INSTANCE_EXTENSIONS)
}

pub fn device_extensions(
    _: vk::PhysicalDevice,
    _layer: *const c_char,
    count: &mut u32,
    first: *mut vk::ExtensionProperties,
) -> Outcome {
    list_extensions(count, first, DEVICE_EXTENSIONS)
}

fn queue_family() -> vk::QueueFamilyProperties {
    vk::QueueFamilyProperties {
        queue_flags: vk::QueueFlags::GRAPHICS | vk::QueueFlags::COMPUTE | vk::QueueFlags::TRANSFER,
        queue_count: 1,
        timestamp_valid_bits: 64,
        min_image_transfer_granularity: vk::Extent3D {
            width: 1,
            height: 1,
            depth: 1,
        },
    }
}

pub fn queue_families(
    _: vk::PhysicalDevice,
    count: &mut u32,
    first: *mut vk::QueueFamilyProperties,
) {
    _ = abi::enumerate(count, first, &[queue_family()]);
}

pub fn queue_families2(
    _: vk::PhysicalDevice,
    count: &mut u32,
    first: *mut vk::QueueFamilyProperties2,
) {
    _ = abi::enumerate_with(count, first, &[queue_family()], |place, &own| {
        place.queue_family_properties = own
    });
}

pub fn memory(_: vk::PhysicalDevice, memory: &mut vk::PhysicalDeviceMemoryProperties) {
    use vk::MemoryPropertyFlags as Flags;
    *memory = vk::PhysicalDeviceMemoryProperties {
        memory_type_count: 1,
        memory_heap_count: 1,
        ..Default::default()
    };
    memory.memory_types[0].property_flags =
        Flags::DEVICE_LOCAL | Flags::HOST_VISIBLE | Flags::HOST_COHERENT | Flags::HOST_CACHED;
    memory.memory_heaps[0] = vk::MemoryHeap {
        size: abi::total_memory(),
        flags: vk::MemoryHeapFlags::DEVICE_LOCAL,
    };
}

pub fn memory2(device: vk::PhysicalDevice, properties: &mut vk::PhysicalDeviceMemoryProperties2) {
    memory(device, &mut properties.memory_properties);
}

/// Nothing can be shared with another process. The answers for buffers, fences and semaphores have
/// one layout.
pub fn external(
    _: vk::PhysicalDevice,
    _: &vk::BaseInStructure,
    properties: &mut vk::ExternalBufferProperties,
) {
    properties.external_memory_properties = Default::default();
}
