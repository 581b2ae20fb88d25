//! Pixel formats inside a kernel.
//!
//! Unpacking gives *raw* channels, which are filtered as they are and scaled once at the end.

use shadelane_ir::interface::ScalarKind;
use shadelane_ir::{MemoryId, Op, Value};

use super::code::Code;
use crate::Format;

/// Added to a float from 0 to 2^23, it leaves the nearest integer in the low bits.
const ROUNDER: f32 = 8_388_608.0;

/// Converts between one format's words and a shader's channels.
#[derive(Clone, Copy)]
pub struct Codec<'c> {
    pub code: &'c Code,
    pub format: Format,
    /// The type of the channels in the shader.
    pub kind: ScalarKind,
    /// Whether small integers stand for floats from -1 to 1, and not from 0.
    pub is_snorm: bool,
}

impl<'c> Codec<'c> {
    pub fn new(code: &'c Code, format: Format, kind: ScalarKind) -> Self {
        Self {
            code,
            format,
            kind,
            is_snorm: false,
        }
    }

    /// The width of a channel that is stored as a small integer.
    fn integer_bits(&self) -> Option<u32> {
        match self.format {
            Format::Rgba8 => Some(8),
            Format::Rgba16 => Some(16),
            Format::Rgba16Float | Format::Rgba32 | Format::R32 => None,
        }
    }

    /// The words of the pixel that starts at `index`.
    pub fn load(&self, memory: MemoryId, index: Value) -> Vec<Value> {
        let c = self.code;
        let words = 0..self.format.words() as u32;
        words.map(|i| c.load(memory, c.offset(index, i))).collect()
    }

    /// The raw channels of a pixel: one for [`Format::R32`], and otherwise four.
    pub fn unpack(&self, words: &[Value]) -> Vec<Value> {
        let c = self.code;
        let Some(bits) = self.integer_bits() else {
            return match self.format {
                Format::Rgba16Float => (words.iter())
                    .flat_map(|&word| [word, c.ushr(word, 16)])
                    .map(|half| c.op(Op::HalfToF, &[half]))
                    .collect(),
                _ => words.to_vec(),
            };
        };
        let channel = |channel: u32| {
            let (word, shift) = (words[(channel * bits / 32) as usize], channel * bits % 32);
            let mask = (1 << bits) - 1;
            let signed = || c.sshr(c.shl(word, 32 - bits - shift), 32 - bits);
            match self.kind {
                ScalarKind::Int => signed(),
                ScalarKind::Float if self.is_snorm => c.float_of(signed()),
                ScalarKind::Uint | ScalarKind::Bool => c.and(c.ushr(word, shift), mask),
                ScalarKind::Float if shift + bits == 32 => c.float_of(c.ushr(word, shift)),
                // Left where it is, since `normalize` can undo a power of two for free.
                ScalarKind::Float => c.float_of(c.and(word, mask << shift)),
            }
        };
        (0..4).map(channel).collect()
    }

    /// The shader's four channels, from raw ones.
    pub fn normalize(&self, raw: &[Value]) -> Vec<Value> {
        let c = self.code;
        if self.format == Format::R32 {
            return vec![raw[0], c.constant(0), c.constant(0), self.one()];
        }
        let (Some(bits), ScalarKind::Float) = (self.integer_bits(), self.kind) else {
            return raw.to_vec();
        };
        let scale = |(&raw, channel): (&Value, u32)| {
            if self.is_snorm {
                return from_snorm(c, raw, bits);
            }
            let shift = channel * bits % 32 % (32 - bits);
            c.fmul(raw, 1.0 / (((1u32 << bits) - 1) << shift) as f32)
        };
        raw.iter().zip(0..).map(scale).collect()
    }

    pub fn one(&self) -> Value {
        one(self.code, self.kind)
    }

    /// Writes four channels to the pixel that starts at `index`.
    pub fn store(&self, memory: MemoryId, index: Value, channels: &[Value]) {
        let c = self.code;
        for (word, offset) in self.pack(channels).into_iter().zip(0..) {
            c.store(memory, c.offset(index, offset), word);
        }
    }

    fn pack(&self, channels: &[Value]) -> Vec<Value> {
        let c = self.code;
        if self.format == Format::Rgba16Float {
            let half = |value| c.op(Op::FToHalf, &[value]);
            let pair = |pair: &[Value]| c.or(half(pair[0]), c.shl(half(pair[1]), 16));
            return channels.chunks(2).map(pair).collect();
        }
        let Some(bits) = self.integer_bits() else {
            let word = |&value| match self.kind {
                ScalarKind::Float => c.op(Op::FloatBits, &[value]),
                _ => value,
            };
            return channels[..self.format.words()].iter().map(word).collect();
        };
        let fields: Vec<_> = channels.iter().map(|&v| self.quantize(v, bits)).collect();
        let word = |fields: &[Value]| {
            // The shifts push the rounder's own bits out of all but the first field.
            let first = c.and(fields[0], (1 << bits) - 1);
            let rest = fields.iter().zip(0..).skip(1);
            rest.fold(first, |word, (&field, i)| {
                c.or(word, c.shl(field, i * bits))
            })
        };
        fields.chunks(32 / bits as usize).map(word).collect()
    }

    /// The nearest value of a channel, in the low `bits`. The top byte may hold anything.
    fn quantize(&self, value: Value, bits: u32) -> Value {
        let (c, most) = (self.code, (1u32 << bits) - 1);
        match self.kind {
            ScalarKind::Float if self.is_snorm => c.and(c.int_of(to_snorm(c, value, bits)), most),
            ScalarKind::Float => biased_unorm(c, value, bits),
            ScalarKind::Uint | ScalarKind::Bool => c.op(Op::UMin, &[value, c.constant(most)]),
            ScalarKind::Int => c.and(to_signed(c, value, bits), most),
        }
    }
}

/// The nearest level of a channel from 0 to 1, plus [`ROUNDER`].
fn biased_unorm(c: &Code, value: Value, bits: u32) -> Value {
    c.fma(c.clamp(value, 0.0, 1.0), ((1 << bits) - 1) as f32, ROUNDER)
}

/// The nearest level of a channel from 0 to 1, as a float.
pub fn to_unorm(c: &Code, value: Value, bits: u32) -> Value {
    c.fsub(biased_unorm(c, value, bits), ROUNDER)
}

pub fn from_unorm(c: &Code, level: Value, bits: u32) -> Value {
    c.fmul(level, 1.0 / ((1 << bits) - 1) as f32)
}

/// The nearest level of a channel from -1 to 1, as a float. A NaN's is 0.
pub fn to_snorm(c: &Code, value: Value, bits: u32) -> Value {
    let (most, rounder) = (((1 << (bits - 1)) - 1) as f32, 1.5 * ROUNDER);
    let clamped = c.select(c.feq(value, value), c.clamp(value, -1.0, 1.0), 0.0);
    c.fsub(c.fma(clamped, most, rounder), rounder)
}

/// The two lowest levels are both -1.
pub fn from_snorm(c: &Code, level: Value, bits: u32) -> Value {
    c.fmax(from_unorm(c, level, bits - 1), -1.0)
}

/// The nearest signed integer of so many bits.
pub fn to_signed(c: &Code, value: Value, bits: u32) -> Value {
    let most = (1u32 << (bits - 1)) - 1;
    let value = c.op(Op::SMin, &[value, c.constant(most)]);
    c.op(Op::SMax, &[value, c.constant(!most)])
}

/// The alpha of a format that has none.
pub fn one(code: &Code, kind: ScalarKind) -> Value {
    match kind {
        ScalarKind::Float => code.constant(1.0),
        _ => code.constant(1),
    }
}
