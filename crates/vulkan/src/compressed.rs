//! The BC formats.

use ash::vk;
use bytemuck::cast_slice_mut;
use shadelane::raster::{Encoding, TexelFormat};

#[derive(Clone, Copy)]
pub enum Compression {
    Bc1 { is_opaque: bool },
    Bc2,
    Bc3,
    Bc4 { is_signed: bool },
    Bc5 { is_signed: bool },
    Bc6 { is_signed: bool },
    Bc7,
}

impl Compression {
    /// Also gives the format of its decoded texels.
    pub fn of(format: vk::Format) -> Option<(Self, TexelFormat)> {
        // They come in pairs, of which the second is sRGB or signed.
        let number = format
            .as_raw()
            .checked_sub(vk::Format::BC1_RGB_UNORM_BLOCK.as_raw())
            .filter(|&own| own >= 0)?;
        let is_signed = number % 2 == 1;
        let bytes = TexelFormat::even(
            4,
            8,
            if is_signed {
                Encoding::Srgb
            } else {
                Encoding::Unorm
            },
        );
        Some(match number / 2 {
            0 | 1 => (
                Self::Bc1 {
                    is_opaque: number < 2,
                },
                bytes,
            ),
            2 => (Self::Bc2, bytes),
            3 => (Self::Bc3, bytes),
            4 => (
                Self::Bc4 { is_signed },
                TexelFormat::even(1, 32, Encoding::Float),
            ),
            5 => (
                Self::Bc5 { is_signed },
                TexelFormat::even(2, 32, Encoding::Float),
            ),
            6 => (
                Self::Bc6 { is_signed },
                TexelFormat::even(3, 16, Encoding::Float),
            ),
            7 => (Self::Bc7, bytes),
            _ => return None,
        })
    }

    pub fn block_words(self) -> usize {
        if matches!(self, Self::Bc1 { .. } | Self::Bc4 { .. }) {
            2
        } else {
            4
        }
    }

    /// The sixteen texels of a block, by rows with no gaps.
    pub fn decode(self, block: &[u8]) -> [u32; 32] {
        let mut words = [0; 32];
        match self {
            Self::Bc1 { is_opaque } => {
                bcdec_rs::bc1(block, cast_slice_mut(&mut words), 16);
                words
                    .iter_mut()
                    .filter(|_| is_opaque)
                    .for_each(|texel| *texel |= 0xff00_0000);
            }
            Self::Bc2 => bcdec_rs::bc2(block, cast_slice_mut(&mut words), 16),
            Self::Bc3 => bcdec_rs::bc3(block, cast_slice_mut(&mut words), 16),
            Self::Bc4 { is_signed } => {
                bcdec_rs::bc4_float(block, cast_slice_mut(&mut words), 4, is_signed)
            }
            Self::Bc5 { is_signed } => {
                bcdec_rs::bc5_float(block, cast_slice_mut(&mut words), 8, is_signed)
            }
            Self::Bc6 { is_signed } => {
                let mut halves = [[0u16; 3]; 16];
                bcdec_rs::bc6h_half(block, halves.as_flattened_mut(), 12, is_signed);
                words = bytemuck::cast(halves.map(|[red, green, blue]| [red, green, blue, 0]));
            }
            Self::Bc7 => bcdec_rs::bc7(block, cast_slice_mut(&mut words), 16),
        }
        words
    }
}
