//! What a storage image's format qualifier does to a texel, however wide its memory is.

use shadelane_ir::interface::ScalarKind;
use shadelane_ir::{Op, Value};

use super::code::Code;
use super::pixel;
use crate::Format;

const EXPONENT_BITS: u32 = 0x7F80_0000;
/// The bits of 2^-14, below which a float of five exponent bits is a denormal.
const LEAST_SMALL_NORMAL: u32 = (127 - 14) << 23;

#[derive(Clone, Copy, PartialEq)]
enum Encoding {
    Unorm,
    Snorm,
    Float,
    Int,
    Uint,
}

/// A format qualifier, such as `rg16_snorm`.
#[derive(Clone, Copy)]
pub struct ImageFormat {
    /// Of each channel; 0 for one that it lacks.
    bits: [u32; 4],
    encoding: Encoding,
}

impl ImageFormat {
    pub fn parse(name: &str) -> Option<Self> {
        let (bits, suffix) = match name.strip_prefix("rgb10_a2") {
            Some(suffix) => ([10, 10, 10, 2], suffix),
            None if name == "r11f_g11f_b10f" => ([11, 11, 10, 0], "f"),
            None => {
                let channels = name.find(|letter: char| letter.is_ascii_digit())?;
                let suffix = name[channels..].trim_start_matches(|c: char| c.is_ascii_digit());
                let each = name[channels..name.len() - suffix.len()].parse().ok()?;
                let bits = std::array::from_fn(|index| if index < channels { each } else { 0 });
                (bits, suffix)
            }
        };
        let encoding = match suffix {
            "" => Encoding::Unorm,
            "_snorm" => Encoding::Snorm,
            "f" => Encoding::Float,
            "i" => Encoding::Int,
            "ui" => Encoding::Uint,
            _ => return None,
        };
        Some(Self { bits, encoding })
    }

    pub fn is_snorm(self) -> bool {
        self.encoding == Encoding::Snorm
    }

    /// The nearest texel that the format holds, with (0, 0, 1) in the channels that it lacks.
    ///
    /// Memory of the format's own width does the same by itself, so that takes no code here.
    pub fn narrow(self, c: &Code, texel: &[Value], kind: ScalarKind, memory: Format) -> Vec<Value> {
        let memory_bits = match (memory, self.encoding == Encoding::Float) {
            (Format::Rgba8, false) => 8,
            (Format::Rgba16, false) | (Format::Rgba16Float, true) => 16,
            _ => 32,
        };
        let channel = |(index, (&value, bits))| match bits {
            0 if index == 3 => pixel::one(c, kind),
            0 => c.constant(0),
            _ if bits == memory_bits || bits == 32 => value,
            _ => self.narrow_channel(c, value, bits),
        };
        let channels = texel.iter().zip(self.bits).enumerate();
        channels.map(channel).collect()
    }

    fn narrow_channel(self, c: &Code, value: Value, bits: u32) -> Value {
        match self.encoding {
            Encoding::Unorm => pixel::from_unorm(c, pixel::to_unorm(c, value, bits), bits),
            Encoding::Snorm => pixel::from_snorm(c, pixel::to_snorm(c, value, bits), bits),
            Encoding::Uint => c.umin(value, (1 << bits) - 1),
            Encoding::Int => pixel::to_signed(c, value, bits),
            Encoding::Float if bits == 16 => c.op(Op::HalfToF, &[c.op(Op::FToHalf, &[value])]),
            Encoding::Float => unsigned_float(c, value, bits - 5),
        }
    }
}

/// Rounds to a float with no sign and five bits of exponent. A finite value stays finite.
fn unsigned_float(c: &Code, value: Value, fraction_bits: u32) -> Value {
    let most = ((1 << 16) - (1 << (15 - fraction_bits))) as f32;
    let clamped = c.clamp(value, 0.0, most);
    // Adding this pushes the bits that the format lacks off the end.
    let scale = c.umax(c.and(clamped, EXPONENT_BITS), LEAST_SMALL_NORMAL);
    let rounder = c.iadd(scale, (23 - fraction_bits) << 23);
    let rounded = c.fsub(c.fadd(clamped, rounder), rounder);
    c.select(c.flt(value, f32::INFINITY), rounded, value)
}
