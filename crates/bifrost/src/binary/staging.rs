//! The registers through which a clause's message passes its data.

use super::{Clause, FAU_BLEND_DESCRIPTORS, Operand, Tuple};
use crate::isa::{Flag, Opcode, Operation, Unit};

/// The third source of `TEXC`, for one texture.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TextureDescriptor {
    pub texture: u32,
    /// `SAMPLE` or `FETCH`.
    pub action: u32,
    pub has_offset: bool,
    pub compares: bool,
    pub is_array: bool,
    /// 0 for a cube.
    pub dimensions: u32,
    /// One of the `LEVEL_` constants for a sample, and of the `FETCH_` constants for a fetch.
    pub mode: u32,
    /// One of the `FORMAT_` constants.
    pub format: u32,
    /// A bit for each channel that it writes.
    pub channels: u32,
}

impl TextureDescriptor {
    pub const FETCH: u32 = 6;
    pub const SAMPLE: u32 = 7;
    pub const LEVEL_EXPLICIT: u32 = 4;
    pub const LEVEL_BIAS: u32 = 5;
    pub const LEVEL_ZERO: u32 = 6;
    pub const LEVEL_COMPUTED: u32 = 7;
    pub const FETCH_TEXEL: u32 = 1;
    /// The other channels follow.
    pub const FETCH_GATHER_RED: u32 = 4;
    pub const FORMAT_F16: u32 = 0;
    pub const FORMAT_F32: u32 = 4;
    pub const FORMAT_U32: u32 = 14;
    pub const FORMAT_S32: u32 = 15;
    /// The texture and the sampler are both named by the descriptor, in separate fields.
    const IMMEDIATE: u32 = 1 << 11;
    /// One index of the descriptor names both.
    const SHARED_INDEX: u32 = 0b1100;

    /// `None` if an index comes from a register, or for two textures.
    pub fn decode(bits: u32) -> Option<Self> {
        let field = |start: u32, width: u32| bits >> start & ((1 << width) - 1);
        (bits & Self::IMMEDIATE != 0 || field(0, 4) == Self::SHARED_INDEX).then_some(Self {
            texture: field(4, 7),
            action: field(12, 3),
            has_offset: field(15, 1) != 0,
            compares: field(16, 1) != 0,
            is_array: field(17, 1) != 0,
            dimensions: field(18, 2),
            mode: field(20, 3),
            format: field(24, 4),
            channels: field(28, 4),
        })
    }

    pub fn encode(&self) -> u32 {
        let sampler = match self.texture {
            index @ 0..16 => index | Self::IMMEDIATE,
            _ => Self::SHARED_INDEX,
        };
        let fields = [
            (4, self.texture),
            (12, self.action),
            (15, self.has_offset.into()),
            (16, self.compares.into()),
            (17, self.is_array.into()),
            (18, self.dimensions),
            (20, self.mode),
            (24, self.format),
            (28, self.channels),
        ];
        let place = |bits, &(start, value): &(u32, u32)| bits | value << start;
        fields.iter().fold(sampler, place)
    }

    /// Whether it reads each of these staging words: z, level, depth to compare, layer, offset.
    pub fn inputs(&self) -> [bool; 5] {
        let names_level = matches!(self.mode, Self::LEVEL_EXPLICIT | Self::LEVEL_BIAS);
        let has_level = self.action == Self::FETCH || names_level;
        [
            self.dimensions == 3,
            has_level,
            self.compares,
            self.is_array,
            self.has_offset,
        ]
    }

    pub fn is_half(&self) -> bool {
        matches!(self.format, 0..4 | 12 | 13)
    }

    pub fn result_words(&self) -> u32 {
        self.channels
            .count_ones()
            .div_ceil(1 + u32::from(self.is_half()))
    }
}

/// The third source of a `TEXC` that samples two 2D textures at one point.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DualTexture {
    pub samples: [TextureDescriptor; 2],
    /// Where the second result goes.
    pub second_register: u8,
}

impl DualTexture {
    const TAG: u32 = 0b0100;

    pub fn decode(bits: u32) -> Option<Self> {
        let field = |start: u32, width: u32| bits >> start & ((1 << width) - 1);
        let sample = |texture, format| TextureDescriptor {
            texture: field(texture, 2),
            action: TextureDescriptor::SAMPLE,
            dimensions: 2,
            mode: TextureDescriptor::LEVEL_COMPUTED,
            format: field(format, 3),
            channels: field(format + 3, 4),
            ..TextureDescriptor::default()
        };
        (bits & 0xc0c == Self::TAG).then(|| Self {
            samples: [sample(4, 25), sample(8, 18)],
            second_register: field(12, 6) as u8,
        })
    }
}

/// A bit for each register that a message reads, and for each that it writes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Staging {
    pub reads: u64,
    pub writes: u64,
    /// Those of `writes` that take the second result of a [`DualTexture`].
    pub second_result: u64,
}

fn registers(first: u8, count: u32) -> Result<u64, String> {
    let set = ((1u128 << count) - 1) << first;
    u64::try_from(set).map_err(|_| format!("{count} staging registers from r{first} pass r63"))
}

/// How many words its components take in registers.
fn vector_words(operation: &Operation, components: u32) -> u32 {
    match operation
        .flags
        .find(&[Flag::F16, Flag::S16, Flag::U16, Flag::F64, Flag::I64])
    {
        Some(Flag::F64 | Flag::I64) => components * 2,
        Some(_) => components.div_ceil(2),
        None => components,
    }
}

impl Clause {
    /// The render target that a tuple's `BLEND` names.
    pub fn blend_target(tuple: &Tuple) -> Option<u8> {
        let is_blend = tuple.instruction(Unit::Add).opcode() == Opcode::Blend;
        let target = tuple.fau.checked_sub(FAU_BLEND_DESCRIPTORS);
        target.filter(|&target| is_blend && target < 8)
    }

    /// The descriptor of a tuple's `TEXC`, if it is a constant.
    pub fn texture_descriptor(&self, tuple: &Tuple) -> Option<u32> {
        match self.operands(tuple, Unit::Add).nth(2) {
            Some(Operand::Constant(bits)) => Some(bits),
            _ => None,
        }
    }

    /// The staging registers of its message. The code does not say how many `BLEND` reads.
    pub fn staging(&self, blend_words: u32) -> Result<Staging, String> {
        use Opcode::*;
        let Some(tuple) = self.message_tuple().map(|index| &self.tuples[index]) else {
            return Ok(Staging::default());
        };
        let operation = &tuple.instruction(Unit::Add).operation;
        let words = operation.access_bits().div_ceil(32);
        let mut second_result = 0;
        let (reads, writes) = match operation.opcode {
            Load => (0, words.max(1 + u32::from(operation.has(Flag::D0)))),
            Store => (words, 0),
            Axchg => (words, words),
            Acmpxchg => (2 * words, words),
            Acmpstore => (2 * words, 0),
            AtomCx => {
                let fma = &tuple.instruction(Unit::Fma).operation;
                let words = fma.access_bits() / 32;
                let reads = matches!(fma.opcode, AtomC | AtomCReturn);
                let writes = matches!(fma.opcode, AtomCReturn | AtomC1Return);
                (u32::from(reads) * words, u32::from(writes) * 2 * words)
            }
            StCvt | StTile => (operation.components(), 0),
            Blend => (blend_words, 0),
            Atest | ZsEmit => (0, 1),
            LdGclk => (0, 2),
            LeaAttr | LeaAttrImm | LeaAttrTex | LeaTex | LeaTexImm => (0, 3),
            Texs2d | TexsCube | VarTex => (0, vector_words(operation, 4)),
            Texc => {
                let bits = self.texture_descriptor(tuple);
                if let Some(dual) = bits.and_then(DualTexture::decode) {
                    let [first, second] = dual.samples.map(|sample| sample.result_words());
                    second_result = registers(dual.second_register, second)?;
                    (0, first)
                } else {
                    let single = bits.and_then(TextureDescriptor::decode);
                    let single =
                        single.ok_or("only a texture named by a constant is understood")?;
                    let inputs = single.inputs().map(u32::from);
                    (inputs.iter().sum(), single.result_words())
                }
            }
            Barrier | Doorbell | Eureka | Kaboom => (0, 0),
            _ => (0, vector_words(operation, operation.components())),
        };
        let first = self.header.staging_register;
        Ok(Staging {
            reads: registers(first, reads)?,
            writes: registers(first, writes)? | second_result,
            second_result,
        })
    }
}
