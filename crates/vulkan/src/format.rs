//! The formats, and what each can be used for.

use ash::vk::{self, FormatFeatureFlags as Uses};
use shadelane::interface::ScalarKind;
use shadelane::raster::{Encoding, TexelFormat};

use crate::compressed::Compression;

/// How an image holds a format: in one plane, or in two that follow each other.
#[derive(Clone, Copy)]
pub enum Format {
    Color(TexelFormat),
    Depth(TexelFormat),
    Stencil,
    DepthStencil(TexelFormat),
    /// The blocks, and then their texels, which are decoded whenever the blocks are written.
    Compressed(Compression, TexelFormat),
}

pub const STENCIL: TexelFormat = TexelFormat::new([8, 0, 0, 0], Encoding::Uint);

const RGBA: [usize; 4] = [0, 1, 2, 3];
const BGRA: [usize; 4] = [2, 1, 0, 3];

/// Vulkan numbers the encodings of one layout in a row. `None` is a scaled one.
const SMALL: &[Option<Encoding>] = {
    use Encoding::*;
    &[
        Some(Unorm),
        Some(Snorm),
        None,
        None,
        Some(Uint),
        Some(Int),
        Some(Srgb),
    ]
};
const HALF: &[Option<Encoding>] = {
    use Encoding::*;
    &[
        Some(Unorm),
        Some(Snorm),
        None,
        None,
        Some(Uint),
        Some(Int),
        Some(Float),
    ]
};
const WORD: &[Option<Encoding>] = &[
    Some(Encoding::Uint),
    Some(Encoding::Int),
    Some(Encoding::Float),
];
const UNORM: &[Option<Encoding>] = &[Some(Encoding::Unorm)];
const PACKED: &[Option<Encoding>] = SMALL.split_at(6).0;

/// The first format of a row, its channels' widths, their order from the lowest bit, and the row.
type Row = (vk::Format, [u8; 4], [usize; 4], &'static [Option<Encoding>]);

#[rustfmt::skip]
const COLORS: &[Row] = &[
    (vk::Format::R4G4B4A4_UNORM_PACK16, [4, 4, 4, 4], [3, 2, 1, 0], UNORM),
    (vk::Format::B4G4R4A4_UNORM_PACK16, [4, 4, 4, 4], [3, 0, 1, 2], UNORM),
    (vk::Format::R5G6B5_UNORM_PACK16, [5, 6, 5, 0], BGRA, UNORM),
    (vk::Format::B5G6R5_UNORM_PACK16, [5, 6, 5, 0], RGBA, UNORM),
    (vk::Format::R5G5B5A1_UNORM_PACK16, [5, 5, 5, 1], [3, 2, 1, 0], UNORM),
    (vk::Format::A1R5G5B5_UNORM_PACK16, [5, 5, 5, 1], BGRA, UNORM),
    (vk::Format::R8_UNORM, [8, 0, 0, 0], RGBA, SMALL),
    (vk::Format::R8G8_UNORM, [8, 8, 0, 0], RGBA, SMALL),
    (vk::Format::R8G8B8_UNORM, [8, 8, 8, 0], RGBA, PACKED),
    (vk::Format::R8G8B8A8_UNORM, [8; 4], RGBA, SMALL),
    (vk::Format::B8G8R8A8_UNORM, [8; 4], BGRA, SMALL),
    (vk::Format::A8B8G8R8_UNORM_PACK32, [8; 4], RGBA, SMALL),
    (vk::Format::A2R10G10B10_UNORM_PACK32, [10, 10, 10, 2], BGRA, PACKED),
    (vk::Format::A2B10G10R10_UNORM_PACK32, [10, 10, 10, 2], RGBA, PACKED),
    (vk::Format::R16_UNORM, [16, 0, 0, 0], RGBA, HALF),
    (vk::Format::R16G16_UNORM, [16, 16, 0, 0], RGBA, HALF),
    (vk::Format::R16G16B16_UNORM, [16, 16, 16, 0], RGBA, HALF),
    (vk::Format::R16G16B16A16_UNORM, [16; 4], RGBA, HALF),
    (vk::Format::R32_UINT, [32, 0, 0, 0], RGBA, WORD),
    (vk::Format::R32G32_UINT, [32, 32, 0, 0], RGBA, WORD),
    (vk::Format::R32G32B32_UINT, [32, 32, 32, 0], RGBA, WORD),
    (vk::Format::R32G32B32A32_UINT, [32; 4], RGBA, WORD),
    (vk::Format::B10G11R11_UFLOAT_PACK32, [11, 11, 10, 0], RGBA, &[Some(Encoding::Float)]),
    (vk::Format::E5B9G9R9_UFLOAT_PACK32, [9, 9, 9, 0], RGBA, &[Some(Encoding::SharedExponent)]),
];

impl Format {
    pub fn find(format: vk::Format) -> Option<Self> {
        let float = TexelFormat::even(1, 32, Encoding::Float);
        let color = |&(first, widths, order, encodings): &Row| {
            let encoding =
                encodings.get(usize::try_from(format.as_raw() - first.as_raw()).ok()?)?;
            Some(Self::Color(
                TexelFormat::new(widths, (*encoding)?).in_order(order),
            ))
        };
        match format {
            vk::Format::D16_UNORM => Some(Self::Depth(TexelFormat::even(1, 16, Encoding::Unorm))),
            vk::Format::D32_SFLOAT => Some(Self::Depth(float)),
            vk::Format::S8_UINT => Some(Self::Stencil),
            vk::Format::D32_SFLOAT_S8_UINT => Some(Self::DepthStencil(float)),
            _ => COLORS
                .iter()
                .find_map(color)
                .or(Compression::of(format).map(|(own, texels)| Self::Compressed(own, texels))),
        }
    }

    pub fn of(format: vk::Format) -> Result<Self, vk::Result> {
        Self::find(format).ok_or(vk::Result::ERROR_FORMAT_NOT_SUPPORTED)
    }

    pub fn planes(self) -> usize {
        1 + usize::from(matches!(self, Self::DepthStencil(_) | Self::Compressed(..)))
    }

    pub fn texels(self, plane: usize) -> TexelFormat {
        match (self, plane) {
            (Self::Compressed(compression, _), 0) => {
                TexelFormat::even(compression.block_words(), 32, Encoding::Uint)
            }
            (Self::Stencil, _) | (Self::DepthStencil(_), 1) => STENCIL,
            (
                Self::Color(own)
                | Self::Depth(own)
                | Self::DepthStencil(own)
                | Self::Compressed(_, own),
                _,
            ) => own,
        }
    }

    /// The side of what one texel of a plane stands for.
    pub fn block_side(self, plane: usize) -> u32 {
        if matches!((self, plane), (Self::Compressed(..), 0)) {
            4
        } else {
            1
        }
    }

    /// The plane that is copied or drawn to for one aspect, if the format has it.
    pub fn plane(self, aspect: vk::ImageAspectFlags) -> Option<usize> {
        use vk::ImageAspectFlags as Aspect;
        match (self, aspect) {
            (Self::Color(_) | Self::Compressed(..), Aspect::COLOR) => Some(0),
            (Self::Depth(_) | Self::DepthStencil(_), Aspect::DEPTH)
            | (Self::Stencil, Aspect::STENCIL) => Some(0),
            (Self::DepthStencil(_), Aspect::STENCIL) => Some(1),
            _ => None,
        }
    }

    /// Each of these aspects that the format has, and its plane.
    pub fn aspects(
        self,
        mask: vk::ImageAspectFlags,
    ) -> impl Iterator<Item = (vk::ImageAspectFlags, usize)> {
        let all = [
            vk::ImageAspectFlags::COLOR,
            vk::ImageAspectFlags::DEPTH,
            vk::ImageAspectFlags::STENCIL,
        ];
        all.into_iter()
            .filter_map(move |aspect| Some((aspect, self.plane(aspect & mask)?)))
    }

    /// The plane that a shader reads.
    pub fn sampled_plane(self, mask: vk::ImageAspectFlags) -> usize {
        match self {
            Self::Compressed(..) => 1,
            _ => self.aspects(mask).next().map_or(0, |(_, plane)| plane),
        }
    }

    /// The texel that one aspect is cleared to.
    pub fn clear_texel(self, aspect: vk::ImageAspectFlags, bits: [u32; 4]) -> [u32; 4] {
        match aspect {
            vk::ImageAspectFlags::STENCIL => [bits[1] & 0xff; 4],
            vk::ImageAspectFlags::DEPTH => self
                .texels(0)
                .encode([f32::from_bits(bits[0]).abs().to_bits(); 4]),
            _ => self.texels(0).encode(bits),
        }
    }

    fn properties(self) -> vk::FormatProperties {
        let when = |holds: bool, uses: Uses| if holds { uses } else { Uses::empty() };
        let texels = self.texels(self.sampled_plane(vk::ImageAspectFlags::DEPTH));
        let is_float = texels.kind() == ScalarKind::Float;
        let read = Uses::SAMPLED_IMAGE
            | Uses::BLIT_SRC
            | Uses::TRANSFER_SRC
            | Uses::TRANSFER_DST
            | when(is_float, Uses::SAMPLED_IMAGE_FILTER_LINEAR);
        let optimal = |optimal_tiling_features| vk::FormatProperties {
            optimal_tiling_features,
            ..Default::default()
        };
        match self {
            Self::Compressed(..) => return optimal(read),
            Self::Depth(_) | Self::Stencil | Self::DepthStencil(_) => {
                return optimal(read | Uses::BLIT_DST | Uses::DEPTH_STENCIL_ATTACHMENT);
            }
            Self::Color(_) => {}
        }
        let (is_image, is_written) = (
            texels.bytes().is_power_of_two(),
            texels.encoding != Encoding::SharedExponent,
        );
        let is_plain = is_written && texels.encoding != Encoding::Srgb && texels.widths[0] >= 8;
        let is_atomic = !is_float && texels.widths == [32, 0, 0, 0];
        let image = read
            | when(is_written, Uses::COLOR_ATTACHMENT | Uses::BLIT_DST)
            | when(is_written && is_float, Uses::COLOR_ATTACHMENT_BLEND)
            | when(is_plain, Uses::STORAGE_IMAGE)
            | when(is_atomic, Uses::STORAGE_IMAGE_ATOMIC);
        vk::FormatProperties {
            // A texel of an image has whole words, which a linear one could not hide.
            linear_tiling_features: when(is_image && texels.bytes() >= 4, image),
            optimal_tiling_features: when(is_image, image),
            buffer_features: when(is_plain, Uses::VERTEX_BUFFER)
                | when(
                    is_plain && is_image,
                    Uses::UNIFORM_TEXEL_BUFFER | Uses::STORAGE_TEXEL_BUFFER,
                )
                | when(is_atomic, Uses::STORAGE_TEXEL_BUFFER_ATOMIC),
        }
    }
}

pub fn properties(
    _: vk::PhysicalDevice,
    format: vk::Format,
    properties: &mut vk::FormatProperties,
) {
    *properties = Format::find(format)
        .map(Format::properties)
        .unwrap_or_default();
}

pub fn properties2(
    device: vk::PhysicalDevice,
    format: vk::Format,
    all: &mut vk::FormatProperties2,
) {
    properties(device, format, &mut all.format_properties);
}
