//! What the rules for tuples and clauses need to know about each instruction.

use super::{Flag, Form, Mark, Opcode, Operation, Source};

/// The unit that a message goes to. The number is its code in a clause's header.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Message {
    Varying = 1,
    Attribute = 2,
    Texture = 3,
    VaryingTexture = 4,
    Load = 5,
    Store = 6,
    Atomic = 7,
    Barrier = 8,
    Blend = 9,
    Tile = 10,
    DepthStencil = 12,
    AlphaTest = 13,
    Job = 14,
    /// Not a message: it marks a clause of 64-bit arithmetic.
    Wide = 15,
}

const MESSAGE_NAMES: [(Message, &str); 14] = [
    (Message::Varying, "vary"),
    (Message::Attribute, "attr"),
    (Message::Texture, "tex"),
    (Message::VaryingTexture, "vartex"),
    (Message::Load, "load"),
    (Message::Store, "store"),
    (Message::Atomic, "atomic"),
    (Message::Barrier, "barrier"),
    (Message::Blend, "blend"),
    (Message::Tile, "tile"),
    (Message::DepthStencil, "z_stencil"),
    (Message::AlphaTest, "atest"),
    (Message::Job, "job"),
    (Message::Wide, "64"),
];

impl Message {
    pub fn from_code(code: u8) -> Option<Self> {
        let mut messages = MESSAGE_NAMES.iter().map(|&(message, _)| message);
        messages.find(|&message| message as u8 == code)
    }

    pub fn name(self) -> &'static str {
        let named = MESSAGE_NAMES.iter().find(|(message, _)| *message == self);
        named.map_or("", |&(_, name)| name)
    }
}

impl Opcode {
    pub fn is_branch(self) -> bool {
        use Opcode::*;
        matches!(
            self,
            Branch | Branchz | Branchc | BranchDiverg | BranchNoDiverg | BranchLowbits | Jump
        )
    }

    /// Whether it is the FMA half of an atomic.
    pub fn starts_atomic(self) -> bool {
        use Opcode::*;
        matches!(self, AtomC | AtomC1 | AtomCReturn | AtomC1Return)
    }

    /// Whether it must stand in the last tuple of its clause.
    pub fn must_be_last(self) -> bool {
        use Opcode::*;
        self.is_branch() || matches!(self, JumpEx | Barrier | Blend)
    }

    /// Whether it reads a table, and so needs its sources before the FMA unit has finished.
    fn reads_table(self) -> bool {
        use Opcode::*;
        [
            Atest,
            FatanAssist,
            FatanTable,
            FcosTable,
            Fexp,
            FexpTable,
            FlogTable,
            Flogd,
            Fpclass,
            FpowScDet,
            FrcbrtApproxA,
            FrcbrtApproxB,
            FrcbrtApproxC,
            Frcp,
            FrcpApprox,
            Frsq,
            FrsqApprox,
            FsinTable,
            FsincosOffset,
        ]
        .contains(&self)
    }

    /// Whether the listing names the staging register.
    pub fn has_staging(self) -> bool {
        let message = Operation::new(self, &[]).message();
        !matches!(message, None | Some(Message::Barrier | Message::Job))
    }

    /// Whether, as a tuple's ADD instruction, it works only together with the FMA instruction.
    /// If so, whether `fma` is the right one.
    pub fn completes(self, fma: Opcode) -> Option<bool> {
        match self {
            Opcode::AtomCx => Some(fma.starts_atomic()),
            Opcode::Cubeface2 => Some(fma == Opcode::Cubeface1),
            Opcode::Shaddxh => Some(fma == Opcode::Shaddxl),
            Opcode::SegAdd | Opcode::SegSub => Some(fma == self),
            _ => None,
        }
    }
}

impl Operation {
    pub fn message(&self) -> Option<Message> {
        use Opcode::*;
        Some(match self.opcode {
            LdVarSpecial if self.has(Flag::FragZ) => Message::DepthStencil,
            LdVar | LdVarImm | LdVarFlat | LdVarFlatImm | LdVarSpecial => Message::Varying,
            Load if self.has(Flag::Ubo) => Message::Attribute,
            LdAttr | LdAttrImm | LdAttrTex | LdGclk => Message::Attribute,
            LeaAttr | LeaAttrImm | LeaAttrTex | LeaTex | LeaTexImm => Message::Attribute,
            Texs2d | TexsCube | Texc => Message::Texture,
            VarTex => Message::VaryingTexture,
            Load | LdCvt => Message::Load,
            Store | StCvt => Message::Store,
            AtomCx | Axchg | Acmpxchg | Acmpstore => Message::Atomic,
            Barrier => Message::Barrier,
            Blend => Message::Blend,
            LdTile | StTile => Message::Tile,
            ZsEmit => Message::DepthStencil,
            Atest => Message::AlphaTest,
            Doorbell | Eureka | Kaboom => Message::Job,
            _ => return None,
        })
    }

    /// Whether it takes a clause's one place for a message. `DISCARD` sends none, but the GPU can
    /// fault if it shares a clause with one.
    pub fn counts_as_message(&self) -> bool {
        self.opcode == Opcode::Discard || self.message().is_some()
    }

    /// How many components a varying, attribute or converted access has.
    pub fn components(&self) -> u32 {
        let sizes = [Flag::V2, Flag::V3, Flag::V4];
        let size = sizes.iter().position(|&size| self.has(size));
        size.map_or(1, |index| index as u32 + 2)
    }

    /// How many bits a load or store moves.
    pub fn access_bits(&self) -> u32 {
        use Flag::*;
        let sizes = [
            (I8, 8),
            (I16, 16),
            (I24, 24),
            (I48, 48),
            (I64, 64),
            (I96, 96),
            (I128, 128),
        ];
        let size = sizes.iter().find(|(flag, _)| self.has(*flag));
        size.map_or(32, |&(_, bits)| bits)
    }

    /// Whether source `index` of this operation, in `form`, may come from `source`. `Stage` is
    /// taken to mean `t` unless `is_fma`.
    pub fn may_read(&self, form: &Form, is_fma: bool, index: usize, source: Source) -> bool {
        let needs_port = index == 0 && matches!(self.opcode, Opcode::Atest);
        let allowed = match source {
            Source::Port0 | Source::Port1 | Source::Port2 => true,
            Source::Stage if !is_fma => !needs_port && self.may_read_own_fma(index),
            _ => !needs_port,
        };
        allowed && form.allows(index, source)
    }

    /// The FMA result comes too late in the cycle for tables, and for most picking of lanes.
    fn may_read_own_fma(&self, index: usize) -> bool {
        use Opcode::*;
        let marks = self.marks[index].without(Mark::Neg).without(Mark::Abs);
        let is_whole = marks.is_empty();
        match self.opcode {
            opcode if opcode.reads_table() => false,
            Blend | Texc | LdCvt | LdTile | StCvt | StTile => is_whole && index < 2,
            F16ToF32 | F16ToS32 | F16ToU32 | Mkvec => is_whole,
            S16ToF32 | S16ToS32 | U16ToF32 | U16ToU32 => is_whole,
            S8ToF32 | S8ToS32 | U8ToF32 | U8ToU32 => is_whole,
            V2s8ToV2f16 | V2s8ToV2s16 | V2u8ToV2f16 | V2u8ToV2u16 => marks.has(Mark::B02),
            Branch | Logb | Ilogb | Fadd | Fcmp | Frexpe | Frexpm | Fround => {
                is_whole || !self.has(Flag::F32)
            }
            Iadd | Isub => is_whole || index == 0 || marks.find(&[Mark::H00, Mark::H10]).is_some(),
            _ => true,
        }
    }
}
