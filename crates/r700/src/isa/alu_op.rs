//! Every ALU opcode, one row each: its name, code, sources, slots and meaning.

use std::f64::consts::TAU;

use shadelane_gpu::cube_coordinates;
use shadelane_ir::{Op, TRUE};

/// Where in a group an op may stand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slots {
    Any,
    Vector,
    Trans,
    /// It takes x, y, z and w together.
    Four,
}

/// How a [`Test`] compares.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Condition {
    Equal,
    NotEqual,
    Greater,
    GreaterEqual,
}

/// What a [`Test`] takes its operands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Domain {
    Float,
    Signed,
    Unsigned,
}

/// A comparison of two words.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Test(pub Condition, pub Domain);

impl Test {
    pub fn passes(self, a: u32, b: u32) -> bool {
        let order = match self.1 {
            Domain::Float => float(a).partial_cmp(&float(b)),
            Domain::Signed => Some((a as i32).cmp(&(b as i32))),
            Domain::Unsigned => Some(a.cmp(&b)),
        };
        match self.0 {
            Condition::Equal => order.is_some_and(|order| order.is_eq()),
            Condition::NotEqual => order.is_none_or(|order| order.is_ne()),
            Condition::Greater => order.is_some_and(|order| order.is_gt()),
            Condition::GreaterEqual => order.is_some_and(|order| order.is_ge()),
        }
    }
}

/// What an op does.
#[derive(Clone, Copy, Debug)]
pub enum Meaning {
    /// A function of floats, which flushes denormals on the way in and out.
    Real(fn(f32, f32) -> f32),
    /// A function of bits that has no op in the IR.
    Bits(fn(u32) -> u32),
    /// Exactly an op of the IR.
    Shared(Op),
    Move,
    /// The named multiply, rounded, then an add, then a scale.
    MulAdd(AluOp, f32),
    /// 1.0 or 0.0.
    Set(Test),
    /// All ones or 0.
    Mask(Test),
    /// The second source if the first passes against 0, else the third.
    Choose(Test),
    Predicate(Test),
    Kill(Test),
    /// The sum of the named multiply over the four slots.
    Dot(AluOp),
    Max4,
    Cube,
    /// Loads the address register.
    Address(fn(u32) -> i32),
    Nothing,
    /// It can be listed and validated, but not run.
    Unmodelled,
}

struct Row {
    name: &'static str,
    code: u32,
    sources: usize,
    slots: Slots,
    meaning: Meaning,
}

macro_rules! alu_ops {
    ($($op:ident $name:literal $code:literal $sources:literal $slots:ident $meaning:expr;)*) => {
        /// An ALU opcode.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        pub enum AluOp {
            #[default]
            $($op,)*
        }

        static ROWS: &[Row] = {
            use {Condition::*, Domain::*, Meaning::*};
            &[$(Row {
                name: $name,
                code: $code,
                sources: $sources,
                slots: Slots::$slots,
                meaning: $meaning,
            }),*]
        };

        impl AluOp {
            pub const ALL: &[AluOp] = &[$(AluOp::$op),*];
        }
    };
}

alu_ops! {
    Nop "ALU_NOP" 0x1a 0 Any Nothing;
    Mov "MOV" 0x19 1 Any Move;
    Add "ADD" 0x00 2 Any Real(|a, b| a + b);
    Mul "MUL" 0x01 2 Any Real(|a, b| if a == 0.0 || b == 0.0 { 0.0 } else { a * b });
    MulIeee "MUL_IEEE" 0x02 2 Any Real(|a, b| a * b);
    Max "MAX" 0x03 2 Any Real(|a, b| if a >= b { a } else { b });
    Min "MIN" 0x04 2 Any Real(|a, b| if a < b { a } else { b });
    MaxDx10 "MAX_DX10" 0x05 2 Any Real(|a, b| shared_float(Op::FMax, a, b));
    MinDx10 "MIN_DX10" 0x06 2 Any Real(|a, b| shared_float(Op::FMin, a, b));
    Fract "FRACT" 0x10 1 Any Real(|a, _| a - a.floor());
    Trunc "TRUNC" 0x11 1 Any Real(|a, _| a.trunc());
    Ceil "CEIL" 0x12 1 Any Real(|a, _| a.ceil());
    Rndne "RNDNE" 0x13 1 Any Real(|a, _| a.round_ties_even());
    Floor "FLOOR" 0x14 1 Any Real(|a, _| a.floor());

    SetE "SETE" 0x08 2 Any Set(Test(Equal, Float));
    SetGt "SETGT" 0x09 2 Any Set(Test(Greater, Float));
    SetGe "SETGE" 0x0a 2 Any Set(Test(GreaterEqual, Float));
    SetNe "SETNE" 0x0b 2 Any Set(Test(NotEqual, Float));
    SetEDx10 "SETE_DX10" 0x0c 2 Any Mask(Test(Equal, Float));
    SetGtDx10 "SETGT_DX10" 0x0d 2 Any Mask(Test(Greater, Float));
    SetGeDx10 "SETGE_DX10" 0x0e 2 Any Mask(Test(GreaterEqual, Float));
    SetNeDx10 "SETNE_DX10" 0x0f 2 Any Mask(Test(NotEqual, Float));
    SetEInt "SETE_INT" 0x3a 2 Any Mask(Test(Equal, Signed));
    SetGtInt "SETGT_INT" 0x3b 2 Any Mask(Test(Greater, Signed));
    SetGeInt "SETGE_INT" 0x3c 2 Any Mask(Test(GreaterEqual, Signed));
    SetNeInt "SETNE_INT" 0x3d 2 Any Mask(Test(NotEqual, Signed));
    SetGtUint "SETGT_UINT" 0x3e 2 Any Mask(Test(Greater, Unsigned));
    SetGeUint "SETGE_UINT" 0x3f 2 Any Mask(Test(GreaterEqual, Unsigned));

    PredSetE "PRED_SETE" 0x20 2 Any Predicate(Test(Equal, Float));
    PredSetGt "PRED_SETGT" 0x21 2 Any Predicate(Test(Greater, Float));
    PredSetGe "PRED_SETGE" 0x22 2 Any Predicate(Test(GreaterEqual, Float));
    PredSetNe "PRED_SETNE" 0x23 2 Any Predicate(Test(NotEqual, Float));
    PredSetEInt "PRED_SETE_INT" 0x42 2 Any Predicate(Test(Equal, Signed));
    PredSetGtInt "PRED_SETGT_INT" 0x43 2 Any Predicate(Test(Greater, Signed));
    PredSetGeInt "PRED_SETGE_INT" 0x44 2 Any Predicate(Test(GreaterEqual, Signed));
    PredSetNeInt "PRED_SETNE_INT" 0x45 2 Any Predicate(Test(NotEqual, Signed));
    PredSetGtUint "PRED_SETGT_UINT" 0x1e 2 Any Predicate(Test(Greater, Unsigned));
    PredSetGeUint "PRED_SETGE_UINT" 0x1f 2 Any Predicate(Test(GreaterEqual, Unsigned));

    KillE "KILLE" 0x2c 2 Any Kill(Test(Equal, Float));
    KillGt "KILLGT" 0x2d 2 Any Kill(Test(Greater, Float));
    KillGe "KILLGE" 0x2e 2 Any Kill(Test(GreaterEqual, Float));
    KillNe "KILLNE" 0x2f 2 Any Kill(Test(NotEqual, Float));
    KillEInt "KILLE_INT" 0x46 2 Any Kill(Test(Equal, Signed));
    KillGtInt "KILLGT_INT" 0x47 2 Any Kill(Test(Greater, Signed));
    KillGeInt "KILLGE_INT" 0x48 2 Any Kill(Test(GreaterEqual, Signed));
    KillNeInt "KILLNE_INT" 0x49 2 Any Kill(Test(NotEqual, Signed));
    KillGtUint "KILLGT_UINT" 0x40 2 Any Kill(Test(Greater, Unsigned));
    KillGeUint "KILLGE_UINT" 0x41 2 Any Kill(Test(GreaterEqual, Unsigned));

    AndInt "AND_INT" 0x30 2 Any Shared(Op::And);
    OrInt "OR_INT" 0x31 2 Any Shared(Op::Or);
    XorInt "XOR_INT" 0x32 2 Any Shared(Op::Xor);
    NotInt "NOT_INT" 0x33 1 Any Bits(|a| !a);
    AddInt "ADD_INT" 0x34 2 Any Shared(Op::IAdd);
    SubInt "SUB_INT" 0x35 2 Any Shared(Op::ISub);
    MaxInt "MAX_INT" 0x36 2 Any Shared(Op::SMax);
    MinInt "MIN_INT" 0x37 2 Any Shared(Op::SMin);
    MaxUint "MAX_UINT" 0x38 2 Any Shared(Op::UMax);
    MinUint "MIN_UINT" 0x39 2 Any Shared(Op::UMin);
    AshrInt "ASHR_INT" 0x70 2 Any Shared(Op::SShr);
    LshrInt "LSHR_INT" 0x71 2 Any Shared(Op::UShr);
    LshlInt "LSHL_INT" 0x72 2 Any Shared(Op::Shl);

    MovaInt "MOVA_INT" 0x18 1 Vector Address(|a| a as i32);
    Mova "MOVA" 0x15 1 Vector Address(|a| (float(a) + 0.5).floor() as i32);
    MovaFloor "MOVA_FLOOR" 0x16 1 Vector Address(|a| float(a).floor() as i32);

    Dot4 "DOT4" 0x50 2 Four Dot(AluOp::Mul);
    Dot4Ieee "DOT4_IEEE" 0x51 2 Four Dot(AluOp::MulIeee);
    CubeFace "CUBE" 0x52 2 Four Cube;
    MaxOfFour "MAX4" 0x53 1 Four Max4;

    Exp "EXP_IEEE" 0x61 1 Trans Real(|a, _| f64::from(a).exp2() as f32);
    LogClamped "LOG_CLAMPED" 0x62 1 Trans Real(|a, _| clamped(log2(a)));
    Log "LOG_IEEE" 0x63 1 Trans Real(|a, _| log2(a));
    RecipClamped "RECIP_CLAMPED" 0x64 1 Trans Real(|a, _| clamped(a.recip()));
    RecipFf "RECIP_FF" 0x65 1 Trans Real(|a, _| zeroed(a.recip()));
    Recip "RECIP_IEEE" 0x66 1 Trans Real(|a, _| a.recip());
    RecipSqrtClamped "RECIPSQRT_CLAMPED" 0x67 1 Trans Real(|a, _| clamped(inverse_sqrt(a)));
    RecipSqrtFf "RECIPSQRT_FF" 0x68 1 Trans Real(|a, _| zeroed(inverse_sqrt(a)));
    RecipSqrt "RECIPSQRT_IEEE" 0x69 1 Trans Real(|a, _| inverse_sqrt(a));
    Sqrt "SQRT_IEEE" 0x6a 1 Trans Real(|a, _| a.sqrt());
    Sin "SIN" 0x6e 1 Trans Real(|a, _| radians(a).sin() as f32);
    Cos "COS" 0x6f 1 Trans Real(|a, _| radians(a).cos() as f32);
    FltToInt "FLT_TO_INT" 0x6b 1 Trans Shared(Op::FToS);
    FltToUint "FLT_TO_UINT" 0x79 1 Trans Shared(Op::FToU);
    IntToFlt "INT_TO_FLT" 0x6c 1 Trans Shared(Op::SToF);
    UintToFlt "UINT_TO_FLT" 0x6d 1 Trans Shared(Op::UToF);
    MulloUint "MULLO_UINT" 0x75 2 Trans Shared(Op::IMul);
    MulloInt "MULLO_INT" 0x73 2 Trans Shared(Op::IMul);
    MulhiUint "MULHI_UINT" 0x76 2 Trans Shared(Op::UMulHigh);
    MulhiInt "MULHI_INT" 0x74 2 Trans Shared(Op::SMulHigh);
    RecipUint "RECIP_UINT" 0x78 1 Trans Bits(unsigned_reciprocal);

    Muladd "MULADD" 0x10 3 Any MulAdd(AluOp::Mul, 1.0);
    MuladdM2 "MULADD_M2" 0x11 3 Any MulAdd(AluOp::Mul, 2.0);
    MuladdM4 "MULADD_M4" 0x12 3 Any MulAdd(AluOp::Mul, 4.0);
    MuladdD2 "MULADD_D2" 0x13 3 Any MulAdd(AluOp::Mul, 0.5);
    MuladdIeee "MULADD_IEEE" 0x14 3 Any MulAdd(AluOp::MulIeee, 1.0);
    MuladdIeeeM2 "MULADD_IEEE_M2" 0x15 3 Any MulAdd(AluOp::MulIeee, 2.0);
    MuladdIeeeM4 "MULADD_IEEE_M4" 0x16 3 Any MulAdd(AluOp::MulIeee, 4.0);
    MuladdIeeeD2 "MULADD_IEEE_D2" 0x17 3 Any MulAdd(AluOp::MulIeee, 0.5);
    CndE "CNDE" 0x18 3 Any Choose(Test(Equal, Float));
    CndGt "CNDGT" 0x19 3 Any Choose(Test(Greater, Float));
    CndGe "CNDGE" 0x1a 3 Any Choose(Test(GreaterEqual, Float));
    CndEInt "CNDE_INT" 0x1c 3 Any Choose(Test(Equal, Signed));
    CndGtInt "CNDGT_INT" 0x1d 3 Any Choose(Test(Greater, Signed));
    CndGeInt "CNDGE_INT" 0x1e 3 Any Choose(Test(GreaterEqual, Signed));

    RecipInt "RECIP_INT" 0x77 1 Trans Unmodelled;
    MulLit "MUL_LIT" 0x0c 3 Trans Unmodelled;
    MulLitM2 "MUL_LIT_M2" 0x0d 3 Any Unmodelled;
    MulLitM4 "MUL_LIT_M4" 0x0e 3 Any Unmodelled;
    MulLitD2 "MUL_LIT_D2" 0x0f 3 Any Unmodelled;
    PredSetInv "PRED_SET_INV" 0x24 1 Any Unmodelled;
    PredSetPop "PRED_SET_POP" 0x25 2 Any Unmodelled;
    PredSetClr "PRED_SET_CLR" 0x26 0 Any Unmodelled;
    PredSetRestore "PRED_SET_RESTORE" 0x27 1 Any Unmodelled;
    PredSetEPush "PRED_SETE_PUSH" 0x28 2 Any Unmodelled;
    PredSetGtPush "PRED_SETGT_PUSH" 0x29 2 Any Unmodelled;
    PredSetGePush "PRED_SETGE_PUSH" 0x2a 2 Any Unmodelled;
    PredSetNePush "PRED_SETNE_PUSH" 0x2b 2 Any Unmodelled;
    PredSetEPushInt "PRED_SETE_PUSH_INT" 0x4a 2 Any Unmodelled;
    PredSetGtPushInt "PRED_SETGT_PUSH_INT" 0x4b 2 Any Unmodelled;
    PredSetGePushInt "PRED_SETGE_PUSH_INT" 0x4c 2 Any Unmodelled;
    PredSetNePushInt "PRED_SETNE_PUSH_INT" 0x4d 2 Any Unmodelled;
    PredSetLtPushInt "PRED_SETLT_PUSH_INT" 0x4e 2 Any Unmodelled;
    PredSetLePushInt "PRED_SETLE_PUSH_INT" 0x4f 2 Any Unmodelled;
    PredSetGt64 "PRED_SETGT_64" 0x7c 2 Vector Unmodelled;
    PredSetE64 "PRED_SETE_64" 0x7d 2 Vector Unmodelled;
    PredSetGe64 "PRED_SETGE_64" 0x7e 2 Vector Unmodelled;
    Frexp64 "FREXP_64" 0x07 1 Vector Unmodelled;
    Ldexp64 "LDEXP_64" 0x7a 2 Vector Unmodelled;
    Fract64 "FRACT_64" 0x7b 1 Vector Unmodelled;
    Add64 "ADD_64" 0x17 2 Vector Unmodelled;
    Mul64 "MUL_64" 0x1b 2 Vector Unmodelled;
    Flt64ToFlt32 "FLT64_TO_FLT32" 0x1c 1 Vector Unmodelled;
    Flt32ToFlt64 "FLT32_TO_FLT64" 0x1d 1 Vector Unmodelled;
    Muladd64 "MULADD_64" 0x08 3 Vector Unmodelled;
    Muladd64M2 "MULADD_64_M2" 0x09 3 Vector Unmodelled;
    Muladd64M4 "MULADD_64_M4" 0x0a 3 Vector Unmodelled;
    Muladd64D2 "MULADD_64_D2" 0x0b 3 Vector Unmodelled;
}

pub(crate) const SIGN: u32 = 1 << 31;
pub(crate) const ONE: u32 = 1f32.to_bits();

fn flushed(bits: u32) -> u32 {
    if f32::from_bits(bits).is_subnormal() {
        bits & SIGN
    } else {
        bits
    }
}

/// A word as the float units read it.
pub(crate) fn float(bits: u32) -> f32 {
    f32::from_bits(flushed(bits))
}

/// A float as the float units write it. Every NaN is one pattern, so that hosts agree.
pub(crate) fn word(value: f32) -> u32 {
    flushed(if value.is_nan() { f32::NAN } else { value }.to_bits())
}

/// The clamp modifier, which takes NaN to 0.
pub(crate) fn saturate(bits: u32) -> u32 {
    let value = float(bits);
    word(if value > 0.0 { value.min(1.0) } else { 0.0 })
}

fn shared_float(op: Op, a: f32, b: f32) -> f32 {
    let bits = op.evaluate([a.to_bits(), b.to_bits(), 0, 0]);
    bits.map_or(f32::NAN, f32::from_bits)
}

fn log2(a: f32) -> f32 {
    f64::from(a).log2() as f32
}

fn inverse_sqrt(a: f32) -> f32 {
    f64::from(a).sqrt().recip() as f32
}

fn clamped(a: f32) -> f32 {
    a.clamp(f32::MIN, f32::MAX)
}

fn zeroed(a: f32) -> f32 {
    if a.is_infinite() { 0f32.copysign(a) } else { a }
}

/// The chip defines no result outside half a turn, so NaN shows up a missing range reduction.
fn radians(turns: f32) -> f64 {
    if turns.abs() <= 0.5 {
        f64::from(turns) * TAU
    } else {
        f64::NAN
    }
}

fn unsigned_reciprocal(a: u32) -> u32 {
    let quotient = (1u64 << 32).checked_div(u64::from(a));
    quotient.map_or(u32::MAX, |q| u32::try_from(q).unwrap_or(u32::MAX))
}

impl AluOp {
    fn row(self) -> &'static Row {
        &ROWS[self as usize]
    }

    pub fn name(self) -> &'static str {
        self.row().name
    }

    pub fn sources(self) -> usize {
        self.row().sources
    }

    pub fn slots(self) -> Slots {
        self.row().slots
    }

    pub fn meaning(self) -> Meaning {
        self.row().meaning
    }

    pub(super) fn code(self) -> u32 {
        self.row().code
    }

    /// The two encodings number their opcodes separately.
    pub(super) fn from_code(code: u32, three_sources: bool) -> Option<AluOp> {
        let mut ops = AluOp::ALL.iter().copied();
        ops.find(|op| op.code() == code && (op.sources() == 3) == three_sources)
    }

    /// The first op whose meaning is wanted.
    pub(crate) fn meaning_is(wanted: impl Fn(Meaning) -> bool) -> Option<AluOp> {
        AluOp::ALL.iter().copied().find(|op| wanted(op.meaning()))
    }

    pub fn is_predicate(self) -> bool {
        self.name().starts_with("PRED_SET")
    }

    pub fn is_kill(self) -> bool {
        matches!(self.meaning(), Meaning::Kill(_))
    }

    pub fn loads_address(self) -> bool {
        matches!(self.meaning(), Meaning::Address(_))
    }

    /// The result of an op that stands in one slot, before any output modifier.
    pub fn evaluate(self, [a, b, c]: [u32; 3]) -> Option<u32> {
        let one_if = |passes: bool| word(if passes { 1.0 } else { 0.0 });
        Some(match self.meaning() {
            Meaning::Real(function) => word(function(float(a), float(b))),
            Meaning::Bits(function) => function(a),
            Meaning::Shared(op) => op.evaluate([a, b, 0, 0])?,
            Meaning::Move => a,
            Meaning::MulAdd(multiply, scale) => {
                let sum = AluOp::Add.evaluate([multiply.evaluate([a, b, 0])?, c, 0])?;
                word(float(sum) * scale)
            }
            Meaning::Set(test) | Meaning::Kill(test) => one_if(test.passes(a, b)),
            Meaning::Predicate(test) => one_if(!test.passes(a, b)),
            Meaning::Mask(test) if test.passes(a, b) => TRUE,
            Meaning::Mask(_) | Meaning::Nothing => 0,
            Meaning::Choose(test) if test.passes(a, 0) => b,
            Meaning::Choose(_) => c,
            Meaning::Address(function) => function(a) as u32,
            Meaning::Dot(_) | Meaning::Max4 | Meaning::Cube | Meaning::Unmodelled => return None,
        })
    }

    /// The results of an op that takes four slots, from the sources of each.
    pub fn evaluate_four(self, sources: [[u32; 3]; 4]) -> Option<[u32; 4]> {
        let reduce = |op: AluOp, [first, rest @ ..]: [u32; 4]| {
            let mut rest = rest.into_iter();
            let total = rest.try_fold(first, |total, next| op.evaluate([total, next, 0]))?;
            Some([total; 4])
        };
        match self.meaning() {
            Meaning::Dot(multiply) => {
                let [x, y, z, w] = sources.map(|lane| multiply.evaluate(lane));
                reduce(AluOp::Add, [x?, y?, z?, w?])
            }
            Meaning::Max4 => reduce(AluOp::Max, sources.map(|lane| lane[0])),
            Meaning::Cube => {
                let hit = cube_coordinates([2, 3, 0].map(|slot| float(sources[slot][0])));
                Some([hit.t, hit.s, 2.0 * hit.major, hit.face as f32].map(word))
            }
            _ => None,
        }
    }
}
