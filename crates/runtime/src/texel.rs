//! The one description of a texel, from which loads, stores, blending and clears are all made.

use shadelane_ir::interface::ScalarKind;

use crate::Format;

/// What the bits of a channel stand for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Encoding {
    /// From 0 to 1.
    Unorm,
    /// From -1 to 1.
    Snorm,
    /// As `Unorm`, with sRGB's curve on all but alpha.
    Srgb,
    /// A float of 32 or 16 bits, or one of 11 or 10 with no sign.
    Float,
    /// Mantissas, under one exponent in the top five bits. It is only read.
    SharedExponent,
    /// A signed integer.
    Int,
    /// An unsigned integer.
    Uint,
}

/// Where each channel of a texel is, and what it means.
///
/// In a picture, a texel of less than a word has a whole one to itself. In a buffer it does not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TexelFormat {
    /// The width of red, green, blue and alpha in bits; 0 for a channel that it lacks.
    pub widths: [u8; 4],
    /// The lowest bit of each. No channel spans two words.
    pub starts: [u8; 4],
    /// What the channels hold.
    pub encoding: Encoding,
}

impl TexelFormat {
    /// Channels that follow each other from the lowest bit, red first.
    pub const fn new(widths: [u8; 4], encoding: Encoding) -> Self {
        let [red, green, blue, _] = widths;
        Self {
            widths,
            starts: [0, red, red + green, red + green + blue],
            encoding,
        }
    }

    /// So many channels of one width.
    pub fn even(channels: usize, width: u8, encoding: Encoding) -> Self {
        Self::new(
            std::array::from_fn(|index| if index < channels { width } else { 0 }),
            encoding,
        )
    }

    /// The same channels, in this order from the lowest bit. Red is 0 and alpha is 3.
    pub fn in_order(mut self, order: [usize; 4]) -> Self {
        let mut start = 0;
        for channel in order {
            self.starts[channel] = start;
            start += self.widths[channel];
        }
        self
    }

    /// The format that a GLSL qualifier names, such as `rg16_snorm`.
    pub fn of_qualifier(name: &str) -> Option<Self> {
        let encoding = |suffix| match suffix {
            "" => Some(Encoding::Unorm),
            "_snorm" => Some(Encoding::Snorm),
            "f" => Some(Encoding::Float),
            "i" => Some(Encoding::Int),
            "ui" => Some(Encoding::Uint),
            _ => None,
        };
        Some(match name.strip_prefix("rgb10_a2") {
            Some(suffix) => Self::new([10, 10, 10, 2], encoding(suffix)?),
            None if name == "r11f_g11f_b10f" => Self::new([11, 11, 10, 0], Encoding::Float),
            None => {
                let channels = name.find(|letter: char| letter.is_ascii_digit())?;
                let suffix = name[channels..].trim_start_matches(|c: char| c.is_ascii_digit());
                let width = name[channels..name.len() - suffix.len()].parse().ok()?;
                Self::even(channels, width, encoding(suffix)?)
            }
        })
    }

    /// The size of a texel in a buffer.
    pub fn bytes(self) -> u32 {
        self.widths.map(u32::from).iter().sum::<u32>().div_ceil(8)
    }

    /// The size of a texel in a picture.
    pub fn words(self) -> u32 {
        self.bytes().div_ceil(4)
    }

    /// The type of its channels in a shader.
    pub fn kind(self) -> ScalarKind {
        match self.encoding {
            Encoding::Int => ScalarKind::Int,
            Encoding::Uint => ScalarKind::Uint,
            _ => ScalarKind::Float,
        }
    }

    /// Whether its channels are floats from 0 or -1 to 1.
    pub fn is_normalized(self) -> bool {
        matches!(
            self.encoding,
            Encoding::Unorm | Encoding::Snorm | Encoding::Srgb
        )
    }

    /// For each word of a texel, the bits that these channels have.
    pub fn mask(self, channels: [bool; 4]) -> [u32; 4] {
        let mut words = [0; 4];
        for channel in (0..4).filter(|&channel| channels[channel] && self.widths[channel] > 0) {
            let start = self.starts[channel];
            words[usize::from(start / 32)] |=
                u32::MAX >> (32 - self.widths[channel]) << (start % 32);
        }
        words
    }
}

impl Format {
    /// Its texels, as a shader whose channels are of this kind takes them.
    pub fn texels(self, kind: ScalarKind) -> TexelFormat {
        let (channels, width, of_floats) = match self {
            Format::Rgba8 => (4, 8, Encoding::Unorm),
            Format::Rgba16 => (4, 16, Encoding::Unorm),
            Format::Rgba16Float => return TexelFormat::even(4, 16, Encoding::Float),
            Format::Rgba32 => (4, 32, Encoding::Float),
            Format::R32 => (1, 32, Encoding::Float),
        };
        let encoding = match kind {
            ScalarKind::Float => of_floats,
            ScalarKind::Int => Encoding::Int,
            ScalarKind::Uint | ScalarKind::Bool => Encoding::Uint,
        };
        TexelFormat::even(channels, width, encoding)
    }
}
