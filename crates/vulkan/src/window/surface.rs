//! Surfaces, and what they can do.

use std::ffi::c_void;

use ash::vk;
use shadelane::raster::MAX_EXTENT;

use super::x11::Window;
use crate::abi::{self, Allocator, Handle, Outcome};

pub fn create_headless(
    _: vk::Instance,
    _: &vk::HeadlessSurfaceCreateInfoEXT,
    _: Allocator,
    surface: &mut vk::SurfaceKHR,
) -> Outcome {
    *surface = Handle::new(None);
    Ok(())
}

pub fn create_xcb(
    _: vk::Instance,
    info: &vk::XcbSurfaceCreateInfoKHR,
    _: Allocator,
    surface: &mut vk::SurfaceKHR,
) -> Outcome {
    *surface = Handle::new(Some(Window::new(info.connection, info.window)?.into()));
    Ok(())
}

pub fn create_xlib(
    _: vk::Instance,
    info: &vk::XlibSurfaceCreateInfoKHR,
    _: Allocator,
    surface: &mut vk::SurfaceKHR,
) -> Outcome {
    *surface = Handle::new(Some(
        Window::new(abi::xcb_of_display(info.dpy), info.window as u32)?.into(),
    ));
    Ok(())
}

pub fn support(
    _: vk::PhysicalDevice,
    _family: u32,
    surface: vk::SurfaceKHR,
    is_supported: &mut vk::Bool32,
) -> Outcome {
    let geometry = surface.get().as_deref().map(Window::geometry).transpose()?;
    *is_supported = geometry
        .is_none_or(|(_, depth)| matches!(depth, 24 | 32))
        .into();
    Ok(())
}

pub fn xcb_support(_: vk::PhysicalDevice, _family: u32, connection: *mut c_void) -> vk::Bool32 {
    abi::xcb_connection(connection).is_some().into()
}

pub fn xlib_support(device: vk::PhysicalDevice, family: u32, display: *mut c_void) -> vk::Bool32 {
    xcb_support(device, family, abi::xcb_of_display(display))
}

pub fn capabilities(
    _: vk::PhysicalDevice,
    surface: vk::SurfaceKHR,
    capabilities: &mut vk::SurfaceCapabilitiesKHR,
) -> Outcome {
    use vk::ImageUsageFlags as Usage;
    let size = surface
        .get()
        .as_deref()
        .map(Window::geometry)
        .transpose()?
        .map(|(size, _)| size);
    let size_or = |side| {
        size.unwrap_or(vk::Extent2D {
            width: side,
            height: side,
        })
    };
    *capabilities = vk::SurfaceCapabilitiesKHR {
        min_image_count: 2,
        max_image_count: 0,
        current_extent: size_or(u32::MAX),
        min_image_extent: size_or(1),
        max_image_extent: size_or(MAX_EXTENT),
        max_image_array_layers: 1,
        supported_transforms: vk::SurfaceTransformFlagsKHR::IDENTITY,
        current_transform: vk::SurfaceTransformFlagsKHR::IDENTITY,
        supported_composite_alpha: vk::CompositeAlphaFlagsKHR::OPAQUE
            | vk::CompositeAlphaFlagsKHR::INHERIT,
        supported_usage_flags: Usage::COLOR_ATTACHMENT
            | Usage::INPUT_ATTACHMENT
            | Usage::SAMPLED
            | Usage::STORAGE
            | Usage::TRANSFER_SRC
            | Usage::TRANSFER_DST,
    };
    Ok(())
}

pub fn capabilities2(
    device: vk::PhysicalDevice,
    info: &vk::PhysicalDeviceSurfaceInfo2KHR,
    all: &mut vk::SurfaceCapabilities2KHR,
) -> Outcome {
    capabilities(device, info.surface, &mut all.surface_capabilities)
}

/// X11 takes these as they are.
fn all_formats() -> [vk::SurfaceFormatKHR; 2] {
    [vk::Format::B8G8R8A8_SRGB, vk::Format::B8G8R8A8_UNORM].map(|format| vk::SurfaceFormatKHR {
        format,
        color_space: vk::ColorSpaceKHR::SRGB_NONLINEAR,
    })
}

pub fn formats(
    _: vk::PhysicalDevice,
    _: vk::SurfaceKHR,
    count: &mut u32,
    first: *mut vk::SurfaceFormatKHR,
) -> Outcome {
    abi::enumerate(count, first, &all_formats())
}

pub fn formats2(
    _: vk::PhysicalDevice,
    _: &vk::PhysicalDeviceSurfaceInfo2KHR,
    count: &mut u32,
    first: *mut vk::SurfaceFormat2KHR,
) -> Outcome {
    abi::enumerate_with(count, first, &all_formats(), |place, &own| {
        place.surface_format = own
    })
}

/// Each shows an image as soon as it is drawn, and waits for no display.
pub fn present_modes(
    _: vk::PhysicalDevice,
    _: vk::SurfaceKHR,
    count: &mut u32,
    first: *mut vk::PresentModeKHR,
) -> Outcome {
    abi::enumerate(
        count,
        first,
        &[
            vk::PresentModeKHR::FIFO,
            vk::PresentModeKHR::MAILBOX,
            vk::PresentModeKHR::IMMEDIATE,
        ],
    )
}

pub fn present_rectangles(
    device: vk::PhysicalDevice,
    surface: vk::SurfaceKHR,
    count: &mut u32,
    first: *mut vk::Rect2D,
) -> Outcome {
    let mut own = Default::default();
    capabilities(device, surface, &mut own)?;
    abi::enumerate(count, first, &[own.max_image_extent.into()])
}

pub fn group_capabilities(
    _: vk::Device,
    capabilities: &mut vk::DeviceGroupPresentCapabilitiesKHR,
) -> Outcome {
    capabilities.present_mask = std::array::from_fn(|device| (device == 0).into());
    capabilities.modes = vk::DeviceGroupPresentModeFlagsKHR::LOCAL;
    Ok(())
}

pub fn group_present_modes(
    _: vk::Device,
    _: vk::SurfaceKHR,
    modes: &mut vk::DeviceGroupPresentModeFlagsKHR,
) -> Outcome {
    *modes = vk::DeviceGroupPresentModeFlagsKHR::LOCAL;
    Ok(())
}
