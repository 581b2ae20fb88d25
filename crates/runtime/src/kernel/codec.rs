//! Texels to a shader's channels, and back.
//!
//! Unpacking gives *raw* channels, which are filtered as they are and scaled once at the end.

use shadelane_ir::interface::ScalarKind;
use shadelane_ir::{AtomicOp, MemoryId, Op, Value};

use super::code::Code;
use super::srgb;
use crate::{Encoding, TexelFormat};

/// Added to a float from 0 to 2^23, it leaves the nearest integer in the low bits.
const ROUNDER: f32 = 8_388_608.0;
const EXPONENT_BITS: u32 = 0x7F80_0000;
/// The bits of 2^-14, below which a float of five exponent bits is a denormal.
const LEAST_SMALL_NORMAL: u32 = (127 - 14) << 23;

/// Converts between one format's words and a shader's channels.
#[derive(Clone, Copy)]
pub struct Codec<'c> {
    pub code: &'c Code,
    pub format: TexelFormat,
}

/// One channel of a format.
#[derive(Clone, Copy)]
struct Channel {
    word: usize,
    shift: u32,
    width: u32,
    encoding: Encoding,
}

impl Channel {
    fn most(self) -> u32 {
        u32::MAX >> (32 - self.width)
    }

    /// How far up a raw `Unorm` channel is left, since scaling undoes a power of two for free.
    fn raw_shift(self) -> u32 {
        if self.shift + self.width == 32 {
            0
        } else {
            self.shift
        }
    }
}

impl<'c> Codec<'c> {
    pub fn new(code: &'c Code, format: TexelFormat) -> Self {
        Self { code, format }
    }

    fn channels(&self) -> impl Iterator<Item = Channel> {
        let format = self.format;
        (0..4)
            .filter(move |&index| format.widths[index] > 0)
            .map(move |index| Channel {
                word: usize::from(format.starts[index] / 32),
                shift: u32::from(format.starts[index] % 32),
                width: format.widths[index].into(),
                encoding: match format.encoding {
                    Encoding::Srgb if index == 3 => Encoding::Unorm,
                    encoding => encoding,
                },
            })
    }

    /// The words of the texel that starts at `index`.
    pub fn load(&self, memory: MemoryId, index: Value) -> Vec<Value> {
        let c = self.code;
        (0..self.format.words())
            .map(|word| c.load(memory, c.offset(index, word)))
            .collect()
    }

    /// The words of the texel that starts at any byte.
    pub fn load_at_byte(&self, memory: MemoryId, byte: Value) -> Vec<Value> {
        let c = self.code;
        let (index, shift) = (c.ushr(byte, 2), c.shl(c.and(byte, 3), 3));
        let word = |word| {
            let [low, high] = [word, word + 1].map(|word| c.load(memory, c.offset(index, word)));
            // In two steps, since a shift by 32 is one by 0.
            c.or(c.ushr(low, shift), c.shl(c.shl(high, 1), c.isub(31, shift)))
        };
        (0..self.format.words()).map(word).collect()
    }

    /// The raw value of each channel that the format has.
    pub fn unpack(&self, words: &[Value]) -> Vec<Value> {
        self.channels()
            .map(|channel| self.raw(words[channel.word], channel))
            .collect()
    }

    fn raw(&self, word: Value, channel: Channel) -> Value {
        let (c, Channel { shift, width, .. }) = (self.code, channel);
        let unsigned = || c.and(c.ushr(word, shift), channel.most());
        let signed = || c.sshr(c.shl(word, 32 - width - shift), 32 - width);
        match channel.encoding {
            _ if width == 32 => word,
            Encoding::Int => signed(),
            Encoding::Uint => unsigned(),
            Encoding::Snorm => c.fmax(c.float_of(signed()), -((channel.most() / 2) as f32)),
            Encoding::Unorm if shift + width == 32 => c.float_of(c.ushr(word, shift)),
            Encoding::Unorm => c.float_of(c.and(word, channel.most() << shift)),
            Encoding::Srgb => srgb::to_linear(c, c.float_of(unsigned())),
            Encoding::Float if width == 16 => c.op(Op::HalfToF, &[c.ushr(word, shift)]),
            Encoding::Float => c.op(Op::HalfToF, &[c.shl(unsigned(), 15 - width)]),
            Encoding::SharedExponent => {
                let scale = c.shl(c.iadd(c.ushr(word, 27), 127 - 15 - width), 23);
                c.fmul(c.float_of(unsigned()), scale)
            }
        }
    }

    /// The shader's four channels, from raw ones. Those that the format lacks are (0, 0, 1).
    pub fn normalize(&self, raw: &[Value]) -> Vec<Value> {
        let c = self.code;
        let scale = |(channel, &raw): (Channel, &Value)| match channel.encoding {
            Encoding::Unorm => c.fmul(raw, 1.0 / (channel.most() << channel.raw_shift()) as f32),
            Encoding::Snorm => c.fmul(raw, 1.0 / (channel.most() / 2) as f32),
            _ => raw,
        };
        let mut channels: Vec<_> = self.channels().zip(raw).map(scale).collect();
        let lacking = [
            c.constant(0),
            c.constant(0),
            c.constant(0),
            one(c, self.format.kind()),
        ];
        channels.extend(&lacking[channels.len()..]);
        channels
    }

    pub fn decode(&self, words: &[Value]) -> Vec<Value> {
        self.normalize(&self.unpack(words))
    }

    /// Writes four channels to the texel that starts at `index`.
    pub fn store(&self, memory: MemoryId, index: Value, channels: &[Value]) {
        let c = self.code;
        for (word, offset) in self.pack(channels).into_iter().zip(0..) {
            c.store(memory, c.offset(index, offset), word);
        }
    }

    /// Writes a texel that shares its word with others.
    pub fn store_at_byte(&self, memory: MemoryId, byte: Value, channels: &[Value]) {
        let c = self.code;
        let (shift, mask) = (c.shl(c.and(byte, 3), 3), self.format.mask([true; 4])[0]);
        let args = [
            c.ushr(byte, 2),
            c.shl(self.pack(channels)[0], shift),
            c.shl(mask, shift),
        ];
        c.builder().atomic(AtomicOp::Insert, memory, args);
    }

    /// The words of the texel nearest to four channels.
    pub fn pack(&self, channels: &[Value]) -> Vec<Value> {
        let c = self.code;
        let mut words = vec![None; self.format.words() as usize];
        for (channel, &value) in self.channels().zip(channels) {
            let mut field = self.quantize(value, channel);
            // A longer shift pushes the rounder's own bits out.
            if channel.shift < 8 && matches!(channel.encoding, Encoding::Unorm | Encoding::Srgb) {
                field = c.and(field, channel.most());
            }
            let (word, field) = (
                &mut words[channel.word],
                c.scaled(field, 1 << channel.shift),
            );
            *word = Some(word.map_or(field, |word| c.or(word, field)));
        }
        words.into_iter().flatten().collect()
    }

    /// The nearest value of a channel, in the low bits. The top byte may hold the rounder's.
    fn quantize(&self, value: Value, channel: Channel) -> Value {
        let (c, most) = (self.code, channel.most());
        match (channel.encoding, channel.width) {
            (Encoding::Float, 32) => c.op(Op::FloatBits, &[value]),
            (_, 32) => value,
            (Encoding::Unorm, _) => c.fma(c.clamp(value, 0.0, 1.0), most as f32, ROUNDER),
            (Encoding::Srgb, _) => c.fma(srgb::from_linear(c, value), most as f32, ROUNDER),
            (Encoding::Snorm, _) => {
                let clamped = c.select(c.feq(value, value), c.clamp(value, -1.0, 1.0), 0.0);
                c.and(c.fma(clamped, (most / 2) as f32, 1.5 * ROUNDER), most)
            }
            (Encoding::Uint, _) => c.umin(value, most),
            (Encoding::Int, _) => {
                let value = c.op(Op::SMin, &[value, c.constant(most / 2)]);
                c.and(c.op(Op::SMax, &[value, c.constant(!(most / 2))]), most)
            }
            (Encoding::Float, 16) => c.op(Op::FToHalf, &[value]),
            (Encoding::Float, width) => {
                let half = c.op(Op::FToHalf, &[unsigned_float(c, value, width - 5)]);
                c.and(c.ushr(half, 15 - width), most)
            }
            (Encoding::SharedExponent, _) => c.constant(0),
        }
    }

    /// The nearest texel that a narrower format holds. It takes no code where the two agree.
    pub fn narrow(&self, texel: &[Value], to: TexelFormat) -> Vec<Value> {
        let (narrow, wide) = (Codec::new(self.code, to), self.format);
        let rounded = narrow.decode(&narrow.pack(texel));
        let channel = |index: usize| match to.widths[index] {
            32 => texel[index],
            width @ 1.. if (width, to.encoding) == (wide.widths[index], wide.encoding) => {
                texel[index]
            }
            _ => rounded[index],
        };
        (0..4).map(channel).collect()
    }
}

impl TexelFormat {
    /// The words of the texel nearest to four channels, which are the bits of floats or integers.
    pub fn encode(self, channels: [u32; 4]) -> [u32; 4] {
        let c = Code::new("");
        let words = Codec::new(&c, self).pack(&channels.map(|bits| c.constant(bits)));
        let words = c.evaluate(&words);
        std::array::from_fn(|index| words.get(index).copied().unwrap_or(0))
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

/// The alpha of a format that has none.
pub fn one(code: &Code, kind: ScalarKind) -> Value {
    match kind {
        ScalarKind::Float => code.constant(1.0),
        _ => code.constant(1),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn decode(format: TexelFormat, word: u32) -> [u32; 4] {
        let c = Code::new("");
        let channels = Codec::new(&c, format).decode(&[c.constant(word)]);
        c.evaluate(&channels).try_into().unwrap()
    }

    #[test]
    fn every_level_comes_back_from_its_value() {
        let formats = [
            TexelFormat::even(4, 8, Encoding::Srgb).in_order([2, 1, 0, 3]),
            TexelFormat::new([10, 10, 10, 2], Encoding::Unorm),
            TexelFormat::new([5, 6, 5, 0], Encoding::Unorm).in_order([2, 1, 0, 3]),
            TexelFormat::even(2, 8, Encoding::Int),
        ];
        for format in formats {
            for step in 0..1024u32 {
                let word = step.wrapping_mul(0x0130_1D01) & format.mask([true; 4])[0];
                assert_eq!(format.encode(decode(format, word))[0], word, "{format:?}");
            }
        }
    }

    #[test]
    fn the_top_level_is_one() {
        for width in [1, 2, 4, 5, 6, 8, 10, 16] {
            let format = TexelFormat::even(2, width, Encoding::Unorm);
            assert_eq!(
                decode(format, u32::MAX)[..2],
                [1f32.to_bits(); 2],
                "{width} bits"
            );
        }
    }

    #[test]
    fn srgb_follows_its_curve() {
        for level in 0..=255 {
            let found = f32::from_bits(decode(TexelFormat::even(4, 8, Encoding::Srgb), level)[0]);
            let share = f64::from(level) / 255.0;
            let exact = if share <= 0.04045 {
                share / 12.92
            } else {
                ((share + 0.055) / 1.055).powf(2.4)
            };
            assert!(
                (f64::from(found) - exact).abs() <= exact * 4e-4,
                "level {level}"
            );
            assert_eq!(found == 1.0, level == 255);
        }
    }
}
