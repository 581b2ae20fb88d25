//! The words that the instruction table may use, spelled as there but for case and underscores.

use std::marker::PhantomData;

/// One of the enums here.
pub trait Word: Copy + Into<usize> + 'static {
    const ALL: &[(Self, &str)];
}

macro_rules! words {
    ($(#[$doc:meta])* $name:ident: $($word:ident)*) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $name {
            $($word,)*
        }

        impl Word for $name {
            const ALL: &[(Self, &str)] = &[$((Self::$word, stringify!($word)),)*];
        }

        impl From<$name> for usize {
            fn from(word: $name) -> usize {
                word as usize
            }
        }
    };
}

words! {
    /// What an instruction does: its mnemonic, up to the first dot.
    Opcode:
    // Float arithmetic
    Fma FmaRscale Fadd FaddRscale FaddLscale Fmin Fmax Fround FmulCslice FmulSlice Quiet Ldexp
    Logb Ilogb Frexpe Frexpm VnAsst1 VnAsst2
    // Tables and approximations
    Frcp FrcpApprox Frsq FrsqApprox Fexp FexpTable Flogd FlogTable FsinTable FcosTable
    FsincosOffset FatanAssist FatanTable Fpclass FpowScApply FpowScDet FrcbrtApproxA
    FrcbrtApproxB FrcbrtApproxC
    // Integer arithmetic
    Iadd Isub Iaddc Isubb Hadd Iabs Imul Imuld Idp Shaddxl Shaddxh SegAdd SegSub
    // Shifts and bits
    LshiftAnd LshiftOr LshiftXor RshiftAnd RshiftOr RshiftXor Arshift LshiftDouble RshiftDouble
    ArshiftDouble FlshiftDouble FrshiftDouble LrotDouble RrotDouble ShiftDouble Bitrev Clz
    Popcount
    // Comparing and selecting
    Fcmp Icmp Icmpf Icmpi Icmpm Csel Mux
    // Conversions
    F16ToF32 F16ToS32 F16ToU32 F32ToS32 F32ToU32 S16ToF32 S16ToS32 S32ToF32 S8ToF32 S8ToS32
    U16ToF32 U16ToU32 U32ToF32 U8ToF32 U8ToU32 V2f16ToV2s16 V2f16ToV2u16 V2f32ToV2f16
    V2s16ToV2f16 V2s8ToV2f16 V2s8ToV2s16 V2u16ToV2f16 V2u8ToV2f16 V2u8ToV2u16
    // Moves
    Nop Mov ImovFma Mkvec Swz Clper ClperOld Wmask
    // Control
    Branch Branchz Branchc BranchDiverg BranchNoDiverg BranchLowbits Jump JumpEx Discard Barrier
    Doorbell Eureka Kaboom
    // Memory
    Load Store LdCvt StCvt LdGclk DtselImm
    // Atomics
    AtomC AtomC1 AtomCReturn AtomC1Return AtomCx AtomPre AtomPost Axchg Acmpxchg Acmpstore
    // Attributes and varyings
    LdAttr LdAttrImm LdAttrTex LeaAttr LeaAttrImm LeaAttrTex LeaTex LeaTexImm LdVar LdVarImm
    LdVarFlat LdVarFlatImm LdVarSpecial
    // Textures
    Texs2d TexsCube Texc VarTex Cubeface1 Cubeface2 CubeSsel CubeTsel
    // The frame buffer
    Atest ZsEmit Blend LdTile StTile
}

words! {
    /// A suffix of a mnemonic: its type, or a modifier.
    Flag:
    Aadd Aadds Aaddu Aand Accumulate Adec Ainc All And Any Aor Aor1 Asmax Asmax1 Asmin
    Attribute1 Attribute2 Aumax Aumax1 Aumin Auto Axor B1 B2 B3 Base2 Bit C Call Center Centroid
    Clamp01 Clamp0Inf ClampM11 Clobber ComputedLod Conditional CycleCounter D0 Divzero Eq Even
    Explicit F1 F16 F32 F64 Flat FpZero FragW FragZ Ge Gt Gtlt H H0 H1 High I1 I128 I16 I24 I32
    I48 I64 I8 I96 Inf Inf0 Infn InverseC L Le Left Log Low Lt M1 Mask N NanPropagate Natural Ne
    Neg Not Nz Offset Or Point Pos Pow Pown Powr PreserveNull Red Replace Retrieve Return Rootn
    Rtn Rtna Rto Rtp Rtz S16 S32 Sample Sat Scale Scale16 Sext Shift Skip Small Smax Smin Sqrt
    Stencil Store Stream Subgroup16 Subgroup2 Subgroup4 Subgroup8 SystemTimestamp Tl Total U16
    U32 U4 U6 U64 Ubo Umax V2 V2f1 V2f16 V2i1 V2i16 V2inf V2infn V2s16 V2smax V2smin V2u16 V3 V4
    V4i8 V4s8 V4smax V4smin V4u8 Vary W0 W1 Wls Xor Z Zero Zext
}

words! {
    /// A suffix of a source. Digits pick bytes or halves, from the lowest lane up.
    Mark:
    Abs B0 B00 B0000 B0011 B01 B0101 B02 B03 B1 B10 B1032 B11 B1111 B12 B13 B2 B20 B21 B22 B2222
    B2233 B23 B2323 B3 B30 B31 B32 B3210 B33 B3333 Bytes2 H0 H00 H1 H10 H11 Neg Not Sext Zext
}

/// A set of words, in `N` times 64 bits.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Set<W, const N: usize>([u64; N], PhantomData<W>);

pub type Flags = Set<Flag, 3>;
pub type Marks = Set<Mark, 1>;

impl<W: Word, const N: usize> Set<W, N> {
    pub fn of(words: &[W]) -> Self {
        let add = |set: Self, &word: &W| set.with(word);
        words.iter().fold(Self::default(), add)
    }

    pub fn has(self, word: W) -> bool {
        self.0[word.into() / 64] >> (word.into() % 64) & 1 != 0
    }

    pub fn is_empty(self) -> bool {
        self.0 == [0; N]
    }

    pub fn toggled(mut self, word: W) -> Self {
        self.0[word.into() / 64] ^= 1 << (word.into() % 64);
        self
    }

    pub fn with(mut self, word: W) -> Self {
        self.0[word.into() / 64] |= 1 << (word.into() % 64);
        self
    }

    pub fn without(self, word: W) -> Self {
        self.with(word).toggled(word)
    }

    /// The first of `words` that it has.
    pub fn find(self, words: &[W]) -> Option<W> {
        words.iter().copied().find(|&word| self.has(word))
    }

    /// Its words, each with its name in Rust.
    pub fn iter(self) -> impl Iterator<Item = (W, &'static str)> {
        W::ALL.iter().copied().filter(move |&(w, _)| self.has(w))
    }
}

impl<W, const N: usize> Default for Set<W, N> {
    fn default() -> Self {
        Self([0; N], PhantomData)
    }
}

/// Writes each word as a suffix.
impl<W: Word, const N: usize> std::fmt::Debug for Set<W, N> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.iter()
            .try_for_each(|(_, name)| write!(f, ".{}", name.to_lowercase()))
    }
}
