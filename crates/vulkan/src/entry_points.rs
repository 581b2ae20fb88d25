//! Every command, by name.
//!
//! A function may leave out the last parameters of its command, if it has no use for them.

use std::ffi::{c_char, c_void};

use ash::vk;

use crate::abi::{self, Command, Function, Outcome, destroy};
use crate::commands::{self, blit, draw, state, transfer};
use crate::device::{self, create_default};
use crate::window::{self, surface};
use crate::{
    descriptor, format, image, memory, physical, pipeline, query, queue, render_pass, sampler, sync,
};

pub fn find(name: &str) -> Function {
    // An extension's command is the same as the one that it became.
    match name
        .strip_prefix("vk")?
        .trim_end_matches("KHR")
        .trim_end_matches("EXT")
    {
        "GetInstanceProcAddr" => instance_entry_point.entry_point(),
        "GetDeviceProcAddr" => device::entry_point.entry_point(),
        "EnumerateInstanceVersion" => device::version.entry_point(),
        "EnumerateInstanceExtensionProperties" => physical::instance_extensions.entry_point(),
        "CreateInstance" => device::create_instance.entry_point(),
        "DestroyInstance" => device::destroy_instance.entry_point(),
        "EnumeratePhysicalDevices" => device::physical_devices.entry_point(),
        "EnumeratePhysicalDeviceGroups" => device::physical_device_groups.entry_point(),
        "EnumerateDeviceExtensionProperties" => physical::device_extensions.entry_point(),
        "GetPhysicalDeviceFeatures" => physical::features.entry_point(),
        "GetPhysicalDeviceFeatures2" => physical::features2.entry_point(),
        "GetPhysicalDeviceProperties" => physical::properties.entry_point(),
        "GetPhysicalDeviceProperties2" => physical::properties2.entry_point(),
        "GetPhysicalDeviceQueueFamilyProperties" => physical::queue_families.entry_point(),
        "GetPhysicalDeviceQueueFamilyProperties2" => physical::queue_families2.entry_point(),
        "GetPhysicalDeviceMemoryProperties" => physical::memory.entry_point(),
        "GetPhysicalDeviceMemoryProperties2" => physical::memory2.entry_point(),
        "GetPhysicalDeviceFormatProperties" => format::properties.entry_point(),
        "GetPhysicalDeviceFormatProperties2" => format::properties2.entry_point(),
        "GetPhysicalDeviceImageFormatProperties" => image::format_properties.entry_point(),
        "GetPhysicalDeviceImageFormatProperties2" => image::format_properties2.entry_point(),
        "GetPhysicalDeviceExternalBufferProperties"
        | "GetPhysicalDeviceExternalFenceProperties"
        | "GetPhysicalDeviceExternalSemaphoreProperties" => physical::external.entry_point(),
        "GetPhysicalDeviceSparseImageFormatProperties" => no_sparse_formats.entry_point(),
        "GetPhysicalDeviceSparseImageFormatProperties2"
        | "GetImageSparseMemoryRequirements"
        | "GetImageSparseMemoryRequirements2" => no_sparse_parts.entry_point(),
        "CreateDevice" => device::create.entry_point(),
        "DestroyDevice" => device::destroy.entry_point(),
        "GetDeviceQueue" => device::queue.entry_point(),
        "GetDeviceQueue2" => device::queue2.entry_point(),
        "GetDeviceGroupPeerMemoryFeatures" => peer_memory.entry_point(),
        "DeviceWaitIdle" => queue::wait_for_device.entry_point(),
        "QueueWaitIdle" => queue::wait_idle.entry_point(),
        "QueueSubmit" => queue::submit.entry_point(),
        "QueueSubmit2" => queue::submit2.entry_point(),
        "AllocateMemory" => memory::allocate.entry_point(),
        "FreeMemory" => destroy::<vk::DeviceMemory>.entry_point(),
        "MapMemory" => memory::map.entry_point(),
        "GetDeviceMemoryCommitment" => memory::commitment.entry_point(),
        "CreateBuffer" => memory::create_buffer.entry_point(),
        "GetBufferMemoryRequirements" => memory::buffer_requirements.entry_point(),
        "GetBufferMemoryRequirements2" => memory::buffer_requirements2.entry_point(),
        "BindBufferMemory" => memory::bind_buffer.entry_point(),
        "BindBufferMemory2" => memory::bind_buffers.entry_point(),
        "CreateBufferView" => memory::create_buffer_view.entry_point(),
        "CreateImage" => image::create.entry_point(),
        "GetImageMemoryRequirements" => image::requirements.entry_point(),
        "GetImageMemoryRequirements2" => image::requirements2.entry_point(),
        "GetImageSubresourceLayout" => image::subresource_layout.entry_point(),
        "BindImageMemory" => image::bind.entry_point(),
        "BindImageMemory2" => image::bind_several.entry_point(),
        "CreateImageView" => image::create_view.entry_point(),
        "CreateSampler" => sampler::create.entry_point(),
        "CreateDescriptorSetLayout" => descriptor::create_layout.entry_point(),
        "GetDescriptorSetLayoutSupport" => descriptor::layout_support.entry_point(),
        "CreateDescriptorPool" => create_default::<vk::DescriptorPool>.entry_point(),
        "ResetDescriptorPool" => descriptor::reset_pool.entry_point(),
        "AllocateDescriptorSets" => descriptor::allocate.entry_point(),
        "FreeDescriptorSets" => descriptor::free.entry_point(),
        "UpdateDescriptorSets" => descriptor::update.entry_point(),
        "CreateDescriptorUpdateTemplate" => descriptor::create_template.entry_point(),
        "UpdateDescriptorSetWithTemplate" => descriptor::update_with_template.entry_point(),
        "CreateShaderModule" => pipeline::create_module.entry_point(),
        "CreatePipelineLayout" => pipeline::create_layout.entry_point(),
        "CreatePipelineCache" => create_default::<vk::PipelineCache>.entry_point(),
        "GetPipelineCacheData" => pipeline::cache_data.entry_point(),
        "CreateComputePipelines" => pipeline::create::<vk::ComputePipelineCreateInfo>.entry_point(),
        "CreateGraphicsPipelines" => {
            pipeline::create::<vk::GraphicsPipelineCreateInfo>.entry_point()
        }
        "SetDebugUtilsObjectName" => pipeline::set_name.entry_point(),
        "CreateRenderPass" => render_pass::create.entry_point(),
        "CreateRenderPass2" => render_pass::create2.entry_point(),
        "GetRenderAreaGranularity" => render_pass::granularity.entry_point(),
        "CreateFramebuffer" => render_pass::create_framebuffer.entry_point(),
        "CreateFence" => sync::create_fence.entry_point(),
        "ResetFences" => sync::reset_fences.entry_point(),
        "GetFenceStatus" => sync::fence_status.entry_point(),
        "WaitForFences" => sync::wait_for_fences.entry_point(),
        "CreateEvent" => create_default::<vk::Event>.entry_point(),
        "GetEventStatus" => sync::event_status.entry_point(),
        "SetEvent" => sync::set_event::<1>.entry_point(),
        "ResetEvent" => sync::set_event::<0>.entry_point(),
        "CreateSemaphore" => sync::create_semaphore.entry_point(),
        "GetSemaphoreCounterValue" => sync::semaphore_value.entry_point(),
        "SignalSemaphore" => sync::signal_semaphore.entry_point(),
        "WaitSemaphores" => sync::wait_for_semaphores.entry_point(),
        "CreateQueryPool" => query::create_pool.entry_point(),
        "ResetQueryPool" => query::reset_on_host.entry_point(),
        "GetQueryPoolResults" => query::results.entry_point(),
        "CreateCommandPool" => create_default::<vk::CommandPool>.entry_point(),
        "ResetCommandPool" => commands::reset_pool.entry_point(),
        "AllocateCommandBuffers" => commands::allocate.entry_point(),
        "FreeCommandBuffers" => commands::free.entry_point(),
        "BeginCommandBuffer" | "ResetCommandBuffer" => commands::reset.entry_point(),
        "CmdExecuteCommands" => commands::execute.entry_point(),
        "CmdPipelineBarrier" | "CmdPipelineBarrier2" => commands::barrier.entry_point(),
        "CmdSetEvent" | "CmdSetEvent2" => commands::set_event::<1>.entry_point(),
        "CmdResetEvent" | "CmdResetEvent2" => commands::set_event::<0>.entry_point(),
        "CmdWaitEvents" | "CmdWaitEvents2" => commands::wait_for_events.entry_point(),
        "CmdBeginRenderPass" | "CmdBeginRenderPass2" => commands::begin_render_pass.entry_point(),
        "CmdBeginRendering" => commands::begin_rendering.entry_point(),
        "CmdNextSubpass" | "CmdNextSubpass2" | "CmdEndRenderPass" | "CmdEndRenderPass2"
        | "CmdEndRendering" => commands::end_subpass.entry_point(),
        "CmdClearAttachments" => commands::clear_attachments.entry_point(),
        "CmdBindPipeline" => state::bind_pipeline.entry_point(),
        "CmdBindDescriptorSets" => state::bind_sets.entry_point(),
        "CmdPushConstants" => state::push_constants.entry_point(),
        "CmdBindVertexBuffers" => state::bind_vertex_buffers.entry_point(),
        "CmdBindIndexBuffer" => state::bind_index_buffer.entry_point(),
        "CmdSetViewport" => state::set_viewport.entry_point(),
        "CmdSetScissor" => state::set_scissor.entry_point(),
        "CmdSetLineWidth" => state::set_line_width.entry_point(),
        "CmdSetDepthBias" => state::set_depth_bias.entry_point(),
        "CmdSetBlendConstants" => state::set_blend_constants.entry_point(),
        "CmdSetStencilCompareMask" => state::set_stencil_compare_mask.entry_point(),
        "CmdSetStencilWriteMask" => state::set_stencil_write_mask.entry_point(),
        "CmdSetStencilReference" => state::set_stencil_reference.entry_point(),
        "CmdDispatch" => draw::dispatch.entry_point(),
        "CmdDispatchBase" => draw::dispatch_from.entry_point(),
        "CmdDispatchIndirect" => draw::dispatch_indirect.entry_point(),
        "CmdDraw" => draw::draw.entry_point(),
        "CmdDrawIndexed" => draw::draw_indexed.entry_point(),
        "CmdDrawIndirect" => draw::draw_indirect::<false>.entry_point(),
        "CmdDrawIndexedIndirect" => draw::draw_indirect::<true>.entry_point(),
        "CmdDrawIndirectCount" => draw::draw_counted::<false>.entry_point(),
        "CmdDrawIndexedIndirectCount" => draw::draw_counted::<true>.entry_point(),
        "CmdCopyBuffer" => transfer::copy_buffer.entry_point(),
        "CmdCopyImage" => transfer::copy_image.entry_point(),
        "CmdCopyBufferToImage" => transfer::copy_buffer_to_image.entry_point(),
        "CmdCopyImageToBuffer" => transfer::copy_image_to_buffer.entry_point(),
        "CmdUpdateBuffer" => transfer::update_buffer.entry_point(),
        "CmdFillBuffer" => transfer::fill_buffer.entry_point(),
        "CmdClearColorImage" => transfer::clear_color.entry_point(),
        "CmdClearDepthStencilImage" => transfer::clear_depth_stencil.entry_point(),
        "CmdBlitImage" => blit::blit.entry_point(),
        "CmdResolveImage" => blit::resolve.entry_point(),
        "CmdResetQueryPool" => query::reset.entry_point(),
        "CmdBeginQuery" => query::begin.entry_point(),
        "CmdEndQuery" => query::end.entry_point(),
        "CmdWriteTimestamp" => query::write_timestamp::<vk::PipelineStageFlags>.entry_point(),
        "CmdWriteTimestamp2" => query::write_timestamp::<vk::PipelineStageFlags2>.entry_point(),
        "CmdCopyQueryPoolResults" => query::copy_results.entry_point(),
        "CreateHeadlessSurface" => surface::create_headless.entry_point(),
        "CreateXcbSurface" => surface::create_xcb.entry_point(),
        "CreateXlibSurface" => surface::create_xlib.entry_point(),
        "DestroySurface" => destroy::<vk::SurfaceKHR>.entry_point(),
        "GetPhysicalDeviceSurfaceSupport" => surface::support.entry_point(),
        "GetPhysicalDeviceXcbPresentationSupport" => surface::xcb_support.entry_point(),
        "GetPhysicalDeviceXlibPresentationSupport" => surface::xlib_support.entry_point(),
        "GetPhysicalDeviceSurfaceCapabilities" => surface::capabilities.entry_point(),
        "GetPhysicalDeviceSurfaceCapabilities2" => surface::capabilities2.entry_point(),
        "GetPhysicalDeviceSurfaceFormats" => surface::formats.entry_point(),
        "GetPhysicalDeviceSurfaceFormats2" => surface::formats2.entry_point(),
        "GetPhysicalDeviceSurfacePresentModes" => surface::present_modes.entry_point(),
        "GetPhysicalDevicePresentRectangles" => surface::present_rectangles.entry_point(),
        "GetDeviceGroupPresentCapabilities" => surface::group_capabilities.entry_point(),
        "GetDeviceGroupSurfacePresentModes" => surface::group_present_modes.entry_point(),
        "CreateSwapchain" => window::create.entry_point(),
        "DestroySwapchain" => window::destroy.entry_point(),
        "GetSwapchainImages" => window::images.entry_point(),
        "AcquireNextImage" => window::acquire.entry_point(),
        "AcquireNextImage2" => window::acquire2.entry_point(),
        "QueuePresent" => window::present.entry_point(),
        "DestroyBuffer" => destroy::<vk::Buffer>.entry_point(),
        "DestroyBufferView" => destroy::<vk::BufferView>.entry_point(),
        "DestroyImage" => destroy::<vk::Image>.entry_point(),
        "DestroyImageView" => destroy::<vk::ImageView>.entry_point(),
        "DestroySampler" => destroy::<vk::Sampler>.entry_point(),
        "DestroyDescriptorSetLayout" => destroy::<vk::DescriptorSetLayout>.entry_point(),
        "DestroyDescriptorPool" => destroy::<vk::DescriptorPool>.entry_point(),
        "DestroyDescriptorUpdateTemplate" => destroy::<vk::DescriptorUpdateTemplate>.entry_point(),
        "DestroyShaderModule" => destroy::<vk::ShaderModule>.entry_point(),
        "DestroyPipelineLayout" => destroy::<vk::PipelineLayout>.entry_point(),
        "DestroyPipelineCache" => destroy::<vk::PipelineCache>.entry_point(),
        "DestroyPipeline" => destroy::<vk::Pipeline>.entry_point(),
        "DestroyRenderPass" => destroy::<vk::RenderPass>.entry_point(),
        "DestroyFramebuffer" => destroy::<vk::Framebuffer>.entry_point(),
        "DestroyFence" => destroy::<vk::Fence>.entry_point(),
        "DestroyEvent" => destroy::<vk::Event>.entry_point(),
        "DestroySemaphore" => destroy::<vk::Semaphore>.entry_point(),
        "DestroyQueryPool" => destroy::<vk::QueryPool>.entry_point(),
        "DestroyCommandPool" => destroy::<vk::CommandPool>.entry_point(),
        "EndCommandBuffer"
        | "FlushMappedMemoryRanges"
        | "InvalidateMappedMemoryRanges"
        | "MergePipelineCaches" => succeed.entry_point(),
        "UnmapMemory"
        | "TrimCommandPool"
        | "CmdSetDeviceMask"
        | "CmdSetDepthBounds"
        | "DestroySamplerYcbcrConversion" => do_nothing.entry_point(),
        "QueueBindSparse" | "CreateSamplerYcbcrConversion" => refuse.entry_point(),
        "GetBufferDeviceAddress"
        | "GetBufferOpaqueCaptureAddress"
        | "GetDeviceMemoryOpaqueCaptureAddress" => no_address.entry_point(),
        _ => None,
    }
}

fn instance_entry_point(_: vk::Instance, name: *const c_char) -> Function {
    find(&abi::text(name))
}

/// Memory is always mapped and coherent, and there is one device.
fn do_nothing(_: *const c_void) {}

fn succeed(_: *const c_void) -> Outcome {
    Ok(())
}

fn peer_memory(
    _: vk::Device,
    _heap: u32,
    _local: u32,
    _remote: u32,
    features: &mut vk::PeerMemoryFeatureFlags,
) {
    *features = vk::PeerMemoryFeatureFlags::COPY_DST;
}

// The commands of features that the device lacks must exist all the same.

fn refuse(_: *const c_void) -> Outcome {
    Err(vk::Result::ERROR_FEATURE_NOT_PRESENT)
}

fn no_address(_: vk::Device) -> u64 {
    0
}

fn no_sparse_parts(_: *const c_void, _: *const c_void, count: &mut u32) {
    *count = 0;
}

fn no_sparse_formats(
    _: vk::PhysicalDevice,
    _: vk::Format,
    _: vk::ImageType,
    _: vk::SampleCountFlags,
    _: vk::ImageUsageFlags,
    _: vk::ImageTiling,
    count: &mut u32,
) {
    *count = 0;
}
