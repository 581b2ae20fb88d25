//! Images, and views of them.
//!
//! An image is its planes, a plane its levels, a level its layers or slices, and a layer its samples.
//! Rows have no gaps, so every image is linear, but for a texel having at least a word.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use ash::vk;
use shadelane::raster::{BoundTexture, MAX_EXTENT, Surface, Swizzle, TexelFormat, ViewLayout};

use crate::abi::{self, Allocator, Handle, Outcome};
use crate::format::{self, Format};
use crate::memory::{self, ALIGNMENT, MAX_ALLOCATION, Words};

pub const MAX_LAYERS: u32 = 2048;
pub const MAX_VOLUME_SIDE: u32 = 2048;
pub const SAMPLE_COUNTS: vk::SampleCountFlags = vk::SampleCountFlags::from_raw(1 | 4);

/// One level of one plane.
#[derive(Clone, Copy)]
pub struct Level {
    /// Its first word.
    pub start: u32,
    /// The width, the height, and the layers or slices.
    pub size: [u32; 3],
    /// The words from one texel, row and layer to the next.
    pub strides: [u32; 3],
}

pub struct Image {
    pub format: Format,
    pub samples: u32,
    pub is_volume: bool,
    planes: Vec<Vec<Level>>,
    pub bytes: u64,
    pub memory: OnceLock<Words>,
}

impl Image {
    pub fn new(info: &vk::ImageCreateInfo) -> Outcome<Self> {
        let (format, samples) = (Format::of(info.format)?, info.samples.as_raw());
        let vk::Extent3D {
            width,
            height,
            depth,
        } = info.extent;
        let mut end = 0u64;
        let mut level = |plane: usize, number: u32| {
            let [width, height, depth] = [width, height, depth].map(|side| (side >> number).max(1));
            let (side, texel) = (format.block_side(plane), format.texels(plane).words());
            let size = [
                width.div_ceil(side),
                height.div_ceil(side),
                depth * info.array_layers,
            ];
            let layer = [size[0], size[1], texel, samples]
                .map(u64::from)
                .iter()
                .product::<u64>();
            let start = end.next_multiple_of(ALIGNMENT / 4);
            end = start + layer * u64::from(size[2]);
            Level {
                start: start as u32,
                size,
                strides: [texel, size[0] * texel, layer as u32],
            }
        };
        let planes = (0..format.planes()).map(|plane| {
            (0..info.mip_levels)
                .map(|number| level(plane, number))
                .collect()
        });
        let planes = planes.collect();
        if 4 * end > MAX_ALLOCATION {
            return Err(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY);
        }
        Ok(Self {
            format,
            samples,
            is_volume: info.image_type == vk::ImageType::TYPE_3D,
            planes,
            bytes: 4 * end,
            memory: OnceLock::new(),
        })
    }

    pub fn words(&self) -> &Words {
        self.memory.get().expect("the image is bound to memory")
    }

    pub fn level(&self, plane: usize, number: u32) -> Level {
        self.planes[plane][number as usize]
    }

    /// The levels of a range, whose count may be `REMAINING_MIP_LEVELS`.
    pub fn levels(&self, range: &vk::ImageSubresourceRange) -> Range<u32> {
        let end = range.base_mip_level.saturating_add(range.level_count);
        range.base_mip_level..end.min(self.planes[0].len() as u32)
    }

    /// One layer or slice, for the rasteriser.
    pub fn surface(
        &self,
        plane: usize,
        level: u32,
        layer: u32,
        format: TexelFormat,
    ) -> Surface<'static> {
        let Level {
            start,
            size: [width, height, _],
            strides,
        } = self.level(plane, level);
        Surface {
            origin: start + layer * strides[2],
            ..Surface::new(self.words().clone(), format, [width, height])
        }
    }

    /// Some levels and layers, for a shader. A volume's slices shrink with its levels.
    pub fn texture(
        &self,
        plane: usize,
        levels: Range<u32>,
        layers: Range<u32>,
        format: TexelFormat,
        swizzle: [Swizzle; 4],
    ) -> BoundTexture<'static> {
        let [width, height, count] = self.level(plane, levels.start).size;
        let start = |level: Level| level.start + layers.start * level.strides[2];
        let layout = ViewLayout {
            format,
            swizzle,
            size: [width, height, layers.end.min(count) - layers.start],
            samples: self.samples,
            starts: &Vec::from_iter(levels.map(|number| start(self.level(plane, number)))),
        };
        BoundTexture::view(self.words().clone(), &layout)
    }
}

pub fn create(
    _: vk::Device,
    info: &vk::ImageCreateInfo,
    _: Allocator,
    image: &mut vk::Image,
) -> Outcome {
    *image = Handle::new(Image::new(info)?);
    Ok(())
}

pub fn requirements(_: vk::Device, image: vk::Image, needs: &mut vk::MemoryRequirements) {
    *needs = memory::requirements(image.get().bytes);
}

pub fn requirements2(
    _: vk::Device,
    info: &vk::ImageMemoryRequirementsInfo2,
    needs: &mut vk::MemoryRequirements2,
) {
    memory::put_requirements(info.image.get().bytes, needs);
}

pub fn bind(_: vk::Device, image: vk::Image, memory: vk::DeviceMemory, offset: u64) -> Outcome {
    let image = image.get();
    image
        .memory
        .get_or_init(|| memory.get().part(offset, image.bytes));
    Ok(())
}

pub fn bind_several(
    device: vk::Device,
    count: u32,
    infos: *const vk::BindImageMemoryInfo,
) -> Outcome {
    for info in abi::list(infos, count) {
        match abi::find::<vk::BindImageMemorySwapchainInfoKHR>(info.p_next) {
            Some(own) => {
                _ = info
                    .image
                    .get()
                    .memory
                    .set(own.swapchain.get().image(own.image_index).words().clone())
            }
            None => bind(device, info.image, info.memory, info.memory_offset)?,
        }
    }
    Ok(())
}

pub fn subresource_layout(
    _: vk::Device,
    image: vk::Image,
    part: &vk::ImageSubresource,
    layout: &mut vk::SubresourceLayout,
) {
    let (image, bytes) = (image.get(), |words: u32| 4 * u64::from(words));
    let Level {
        start,
        size,
        strides: [_, row, layer],
    } = image.level(0, part.mip_level);
    *layout = vk::SubresourceLayout {
        offset: bytes(start + part.array_layer * layer),
        size: bytes(if image.is_volume {
            layer * size[2]
        } else {
            layer
        }),
        row_pitch: bytes(row),
        array_pitch: bytes(layer),
        depth_pitch: bytes(layer),
    };
}

pub fn format_properties(
    device: vk::PhysicalDevice,
    format: vk::Format,
    ty: vk::ImageType,
    tiling: vk::ImageTiling,
    usage: vk::ImageUsageFlags,
    flags: vk::ImageCreateFlags,
    limits: &mut vk::ImageFormatProperties,
) -> Outcome {
    use vk::{FormatFeatureFlags as Uses, ImageCreateFlags as Flags, ImageUsageFlags as Usage};
    let mut all = Default::default();
    format::properties(device, format, &mut all);
    let is_linear = tiling == vk::ImageTiling::LINEAR;
    let uses = if is_linear {
        all.linear_tiling_features
    } else {
        all.optimal_tiling_features
    };
    let attachment = Uses::COLOR_ATTACHMENT | Uses::DEPTH_STENCIL_ATTACHMENT;
    let needs = [
        (Usage::STORAGE, Uses::STORAGE_IMAGE),
        (Usage::COLOR_ATTACHMENT, Uses::COLOR_ATTACHMENT),
        (
            Usage::DEPTH_STENCIL_ATTACHMENT,
            Uses::DEPTH_STENCIL_ATTACHMENT,
        ),
        (Usage::INPUT_ATTACHMENT, attachment),
    ];
    let lacks_a_use = needs
        .iter()
        .any(|&(own, need)| usage.contains(own) && !uses.intersects(need));
    let known = Flags::MUTABLE_FORMAT
        | Flags::CUBE_COMPATIBLE
        | Flags::ALIAS
        | Flags::TYPE_2D_ARRAY_COMPATIBLE
        | Flags::EXTENDED_USAGE;
    *limits = Default::default();
    if uses.is_empty()
        || !known.contains(flags)
        || lacks_a_use && !flags.contains(Flags::EXTENDED_USAGE)
    {
        return Err(vk::Result::ERROR_FORMAT_NOT_SUPPORTED);
    }
    let ([width, height, depth], max_array_layers) = match ty {
        vk::ImageType::TYPE_1D => ([MAX_EXTENT, 1, 1], MAX_LAYERS),
        vk::ImageType::TYPE_2D => ([MAX_EXTENT, MAX_EXTENT, 1], MAX_LAYERS),
        _ => ([MAX_VOLUME_SIDE; 3], 1),
    };
    let has_samples = ty == vk::ImageType::TYPE_2D
        && uses.intersects(attachment)
        && !(is_linear || flags.contains(Flags::CUBE_COMPATIBLE) || usage.contains(Usage::STORAGE));
    *limits = vk::ImageFormatProperties {
        max_extent: vk::Extent3D {
            width,
            height,
            depth,
        },
        max_mip_levels: width.ilog2() + 1,
        max_array_layers,
        sample_counts: if has_samples {
            SAMPLE_COUNTS
        } else {
            vk::SampleCountFlags::TYPE_1
        },
        max_resource_size: MAX_ALLOCATION,
    };
    Ok(())
}

pub fn format_properties2(
    device: vk::PhysicalDevice,
    info: &vk::PhysicalDeviceImageFormatInfo2,
    all: &mut vk::ImageFormatProperties2,
) -> Outcome {
    let external = abi::find::<vk::PhysicalDeviceExternalImageFormatInfo>(info.p_next);
    if external.is_some_and(|own| !own.handle_type.is_empty()) {
        return Err(vk::Result::ERROR_FORMAT_NOT_SUPPORTED);
    }
    format_properties(
        device,
        info.format,
        info.ty,
        info.tiling,
        info.usage,
        info.flags,
        &mut all.image_format_properties,
    )
}

pub struct View {
    pub image: Arc<Image>,
    pub format: Format,
    level: u32,
    first_layer: u32,
    pub texture: Arc<BoundTexture<'static>>,
}

impl View {
    /// One aspect of one of its layers, if it has that aspect.
    pub fn surface(&self, aspect: vk::ImageAspectFlags, layer: u32) -> Option<Surface<'static>> {
        let plane = self.format.plane(aspect)?;
        Some(self.image.surface(
            plane,
            self.level,
            self.first_layer + layer,
            self.format.texels(plane),
        ))
    }
}

pub fn create_view(
    _: vk::Device,
    info: &vk::ImageViewCreateInfo,
    _: Allocator,
    view: &mut vk::ImageView,
) -> Outcome {
    let (image, format, range) = (
        info.image.share(),
        Format::of(info.format)?,
        &info.subresource_range,
    );
    let vk::ComponentMapping { r, g, b, a } = info.components;
    let swizzle = [(r, 0), (g, 1), (b, 2), (a, 3)].map(|(swizzle, own)| match swizzle {
        vk::ComponentSwizzle::IDENTITY => Swizzle::Channel(own),
        vk::ComponentSwizzle::ZERO => Swizzle::Zero,
        vk::ComponentSwizzle::ONE => Swizzle::One,
        other => Swizzle::Channel((other.as_raw() - vk::ComponentSwizzle::R.as_raw()) as u8),
    });
    let layers = match info.view_type {
        vk::ImageViewType::TYPE_3D => 0..u32::MAX,
        _ => range.base_array_layer..range.base_array_layer.saturating_add(range.layer_count),
    };
    let (plane, first_layer) = (format.sampled_plane(range.aspect_mask), layers.start);
    let texture = Arc::new(image.texture(
        plane,
        image.levels(range),
        layers,
        format.texels(plane),
        swizzle,
    ));
    *view = Handle::new(View {
        image,
        format,
        level: range.base_mip_level,
        first_layer,
        texture,
    });
    Ok(())
}
