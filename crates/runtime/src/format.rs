//! Pixel formats, and their conversion outside kernels.

use shadelane_ir::Op;

/// How one pixel is stored. Channels are in the order red, green, blue, alpha.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Format {
    /// Four bytes, where 255 is 1.
    #[default]
    Rgba8,
    /// Four `u16`, where 65535 is 1.
    Rgba16,
    /// Four 16-bit floats.
    Rgba16Float,
    /// Four `f32`; for an integer sampler or image, four 32-bit integers.
    Rgba32,
    /// One `f32` or 32-bit integer, which reads as (r, 0, 0, 1).
    R32,
}

impl Format {
    /// The size of a pixel in 32-bit words.
    pub fn words(self) -> usize {
        match self {
            Format::Rgba8 | Format::R32 => 1,
            Format::Rgba16 | Format::Rgba16Float => 2,
            Format::Rgba32 => 4,
        }
    }

    /// The colour of the pixel whose words `word` gives.
    #[inline]
    pub fn decode(self, word: impl Fn(u32) -> u32) -> [f32; 4] {
        let halves = || [0, 1, 2, 3].map(|i| word(i / 2) >> (i % 2 * 16) & 0xffff);
        match self {
            Format::Rgba8 => word(0).to_le_bytes().map(|byte| f32::from(byte) / 255.0),
            Format::Rgba16 => halves().map(|half| half as f32 / 65535.0),
            Format::Rgba16Float => halves().map(|half| f32::from_bits(apply(Op::HalfToF, half))),
            Format::Rgba32 => [0, 1, 2, 3].map(|i| f32::from_bits(word(i))),
            Format::R32 => [f32::from_bits(word(0)), 0.0, 0.0, 1.0],
        }
    }

    /// The pixel nearest to `color`, in the first [`Format::words`] words.
    #[inline]
    pub fn encode(self, color: [f32; 4]) -> [u32; 4] {
        let pairs = |[r, g, b, a]: [u32; 4]| [r | g << 16, b | a << 16, 0, 0];
        match self {
            Format::Rgba8 => {
                let bytes = color.map(|c| (c * 255.0 + 0.5) as u8);
                [u32::from_le_bytes(bytes), 0, 0, 0]
            }
            Format::Rgba16 => pairs(color.map(|c| u32::from((c * 65535.0 + 0.5) as u16))),
            Format::Rgba16Float => pairs(color.map(|c| apply(Op::FToHalf, c.to_bits()))),
            Format::Rgba32 | Format::R32 => color.map(f32::to_bits),
        }
    }
}

fn apply(op: Op, word: u32) -> u32 {
    op.evaluate([word, 0, 0, 0]).expect("a pure op")
}
