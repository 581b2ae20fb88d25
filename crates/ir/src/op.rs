//! Every operation, one row each: its name, types, traits and meaning.

use crate::math;

/// The bits of `true`. `false` is 0.
pub const TRUE: u32 = u32::MAX;

/// The `Inst::imm` of an [`Op::AnyNearby`] that is seldom true.
pub const SELDOM: u32 = 1;

/// The first two operands may be swapped.
const COMMUTES: u8 = 1;
/// Must run, in order, even if its result is unused.
const EFFECT: u8 = 2;
/// `Inst::imm` names a memory.
const MEMORY: u8 = 4;
/// The result depends on where the op stands, so it cannot be moved or shared.
const PINNED: u8 = 8;
/// [`math::expand`] writes it in simpler ops.
const COMPOSITE: u8 = 16;
/// Exists only once control flow has become masks.
const LANES: u8 = 32;
/// The result is a float that was computed, so it is never a signalling NaN.
const ARITHMETIC: u8 = 64;
/// A marker for the debugger.
const TRACE: u8 = 128;

/// The Rust types that a row's evaluator may use.
trait Scalar {
    fn from_word(word: u32) -> Self;
    fn into_word(self) -> u32;
}

macro_rules! scalars {
    ($($ty:ty: $word:ident => $from:expr, $value:ident => $into:expr;)*) => {$(
        impl Scalar for $ty {
            #[inline(always)]
            fn from_word($word: u32) -> Self {
                $from
            }

            #[inline(always)]
            fn into_word(self) -> u32 {
                let $value = self;
                $into
            }
        }
    )*};
}

scalars! {
    u32: word => word, value => value;
    i32: word => word as i32, value => value as u32;
    f32: word => f32::from_bits(word), value => value.to_bits();
    bool: word => word != 0, value => if value { TRUE } else { 0 };
}

/// The bits of either type.
#[expect(non_camel_case_types, reason = "it stands among the primitive types")]
type any = u32;

#[rustfmt::skip]
macro_rules! ir_type {
    (bool) => { Some(Type::Bool) };
    (any) => { None };
    (void) => { Some(Type::Void) };
    ($word:ident) => { Some(Type::Word) };
}

macro_rules! evaluator {
    ($args:ident ($($arg:ident: $ty:ident),*) -> $result:ident) => { None };
    ($args:ident ($($arg:ident: $ty:ident),*) -> $result:ident = $body:expr) => {{
        let [$($arg,)* ..] = $args;
        $(let $arg = <$ty>::from_word($arg);)*
        Some(<$result>::into_word($body))
    }};
}

struct Row {
    name: &'static str,
    args: &'static [Option<Type>],
    result: Option<Type>,
    traits: u8,
}

macro_rules! ops {
    ($(
        $(#[$doc:meta])*
        $op:ident $name:literal ($($arg:ident: $ty:ident),*) -> $result:ident
        [$($traits:ident)|*] $(= $body:expr)?;
    )*) => {
        /// An operation on scalars.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[repr(u8)]
        pub enum Op {
            $($(#[$doc])* $op,)*
        }

        static ROWS: &[Row] = &[$(Row {
            name: $name,
            args: &[$(ir_type!($ty)),*],
            result: ir_type!($result),
            traits: 0 $(| $traits)*,
        }),*];

        impl Op {
            pub const ALL: &[Op] = &[$(Op::$op),*];

            /// Evaluates an op that is not composite. Inlined, so that a constant `self` folds.
            #[inline(always)]
            pub fn evaluate_simple(self, args: [u32; 4]) -> Option<u32> {
                match self {
                    $(Op::$op => evaluator!(args ($($arg: $ty),*) -> $result $(= $body)?),)*
                }
            }
        }
    };
}

ops! {
    /// The bits in `Inst::imm`.
    Const "const" () -> any [];
    /// A value that a function, construct or call defines.
    Param "param" () -> any [PINNED];
    Select "select" (c: bool, a: any, b: any) -> any [] = if c { a } else { b };

    BAnd "band" (a: bool, b: bool) -> bool [COMMUTES] = a & b;
    BOr "bor" (a: bool, b: bool) -> bool [COMMUTES] = a | b;
    BXor "bxor" (a: bool, b: bool) -> bool [COMMUTES] = a ^ b;
    BNot "bnot" (a: bool) -> bool [] = !a;

    /// True where `a` is. A vector back end makes it true for all that step with such an invocation,
    /// so a branch on it needs no masks. Both arms must give the same where `a` is false.
    AnyNearby "any_nearby" (a: bool) -> bool [] = a;



    FAdd "fadd" (a: f32, b: f32) -> f32 [COMMUTES | ARITHMETIC] = a + b;
    FSub "fsub" (a: f32, b: f32) -> f32 [ARITHMETIC] = a - b;
    FMul "fmul" (a: f32, b: f32) -> f32 [COMMUTES | ARITHMETIC] = a * b;
    FDiv "fdiv" (a: f32, b: f32) -> f32 [ARITHMETIC] = a / b;
    /// `a * b + c`, rounded once.
    Fma "fma" (a: f32, b: f32, c: f32) -> f32 [COMMUTES | ARITHMETIC] = fused(a, b, c);
    FNeg "fneg" (a: f32) -> f32 [] = -a;
    FAbs "fabs" (a: f32) -> f32 [] = a.abs();
    /// The operand that is not NaN, if there is one; -0 is below +0.
    FMin "fmin" (a: f32, b: f32) -> f32 [COMMUTES] = if b.is_nan() || below(a, b) { a } else { b };
    /// The operand that is not NaN, if there is one; +0 is above -0.
    FMax "fmax" (a: f32, b: f32) -> f32 [COMMUTES] = if b.is_nan() || below(b, a) { a } else { b };
    Sqrt "sqrt" (a: f32) -> f32 [ARITHMETIC] = a.sqrt();
    Floor "floor" (a: f32) -> f32 [ARITHMETIC] = a.floor();
    Ceil "ceil" (a: f32) -> f32 [ARITHMETIC] = a.ceil();
    Trunc "trunc" (a: f32) -> f32 [ARITHMETIC] = a.trunc();
    RoundEven "round" (a: f32) -> f32 [ARITHMETIC] = a.round_ties_even();
    FEq "feq" (a: f32, b: f32) -> bool [COMMUTES] = a == b;
    /// True if either operand is NaN.
    FNe "fne" (a: f32, b: f32) -> bool [COMMUTES] = a != b;
    FLt "flt" (a: f32, b: f32) -> bool [] = a < b;
    FLe "fle" (a: f32, b: f32) -> bool [] = a <= b;

    IAdd "iadd" (a: u32, b: u32) -> u32 [COMMUTES] = a.wrapping_add(b);
    ISub "isub" (a: u32, b: u32) -> u32 [] = a.wrapping_sub(b);
    IMul "imul" (a: u32, b: u32) -> u32 [COMMUTES] = a.wrapping_mul(b);
    UMulHigh "umulhigh" (a: u32, b: u32) -> u32 [COMMUTES] = ((a as u64 * b as u64) >> 32) as u32;
    IAbs "iabs" (a: i32) -> i32 [] = a.wrapping_abs();
    SMin "smin" (a: i32, b: i32) -> i32 [COMMUTES] = a.min(b);
    SMax "smax" (a: i32, b: i32) -> i32 [COMMUTES] = a.max(b);
    UMin "umin" (a: u32, b: u32) -> u32 [COMMUTES] = a.min(b);
    UMax "umax" (a: u32, b: u32) -> u32 [COMMUTES] = a.max(b);
    And "and" (a: u32, b: u32) -> u32 [COMMUTES] = a & b;
    Or "or" (a: u32, b: u32) -> u32 [COMMUTES] = a | b;
    Xor "xor" (a: u32, b: u32) -> u32 [COMMUTES] = a ^ b;
    /// Like the other shifts, it uses the low five bits of the count.
    Shl "shl" (a: u32, count: u32) -> u32 [] = a.wrapping_shl(count);
    SShr "sshr" (a: i32, count: u32) -> i32 [] = a.wrapping_shr(count);
    UShr "ushr" (a: u32, count: u32) -> u32 [] = a.wrapping_shr(count);
    IEq "ieq" (a: u32, b: u32) -> bool [COMMUTES] = a == b;
    INe "ine" (a: u32, b: u32) -> bool [COMMUTES] = a != b;
    SLt "slt" (a: i32, b: i32) -> bool [] = a < b;
    SLe "sle" (a: i32, b: i32) -> bool [] = a <= b;
    ULt "ult" (a: u32, b: u32) -> bool [] = a < b;
    ULe "ule" (a: u32, b: u32) -> bool [] = a <= b;

    SToF "stof" (a: i32) -> f32 [ARITHMETIC] = a as f32;
    UToF "utof" (a: u32) -> f32 [ARITHMETIC] = a as f32;
    /// Truncates and saturates; NaN gives 0.
    FToS "ftos" (a: f32) -> i32 [] = a as i32;
    /// Truncates and saturates; NaN gives 0.
    FToU "ftou" (a: f32) -> u32 [] = a as u32;
    /// [`Op::FToS`] of an operand that is known to fit. Back ends differ on any other.
    FToSInRange "ftos_in_range" (a: f32) -> i32 [] = a as i32;

    /// `a * 2^n`, rounded once. `a` is NaN or within [0.5, 2], and `n` is whole, from -152 to 160.
    Scale "scale" (a: f32, n: f32) -> f32 [ARITHMETIC] = (a as f64 * power_of_two(n)) as f32;
    /// `floor(log2(|a|))` as a float: -inf for 0, and +inf for an infinity.
    Exponent "exponent" (a: f32) -> f32 [ARITHMETIC] = exponent(a);
    /// `a` times the power of two that puts it in [0.75, 1.5). It is ±1 for ±0, 1 for +inf, and
    /// NaN for anything negative.
    Mantissa "mantissa" (a: f32) -> f32 [ARITHMETIC] = mantissa(a);

    /// A float's bits, with every NaN as one pattern.
    FloatBits "float_bits" (a: f32) -> u32 [COMPOSITE];
    /// `FMin` with no signed zeros: of two zeros, it gives the second.
    FMinNsz "fmin_nsz" (a: f32, b: f32) -> f32 [COMPOSITE];
    FMaxNsz "fmax_nsz" (a: f32, b: f32) -> f32 [COMPOSITE];
    /// `a` if it is less than `b`, and otherwise `b`, as x86's `minps` gives.
    PseudoMin "pmin" (a: f32, b: f32) -> f32 [COMPOSITE];
    PseudoMax "pmax" (a: f32, b: f32) -> f32 [COMPOSITE];
    Fract "fract" (a: f32) -> f32 [COMPOSITE | ARITHMETIC];
    InverseSqrt "inversesqrt" (a: f32) -> f32 [COMPOSITE | ARITHMETIC];
    Sin "sin" (a: f32) -> f32 [COMPOSITE | ARITHMETIC];
    Cos "cos" (a: f32) -> f32 [COMPOSITE | ARITHMETIC];
    Tan "tan" (a: f32) -> f32 [COMPOSITE | ARITHMETIC];
    Asin "asin" (a: f32) -> f32 [COMPOSITE | ARITHMETIC];
    Acos "acos" (a: f32) -> f32 [COMPOSITE | ARITHMETIC];
    Atan "atan" (a: f32) -> f32 [COMPOSITE | ARITHMETIC];
    Atan2 "atan2" (y: f32, x: f32) -> f32 [COMPOSITE | ARITHMETIC];
    Sinh "sinh" (a: f32) -> f32 [COMPOSITE | ARITHMETIC];
    Cosh "cosh" (a: f32) -> f32 [COMPOSITE | ARITHMETIC];
    Tanh "tanh" (a: f32) -> f32 [COMPOSITE | ARITHMETIC];
    Asinh "asinh" (a: f32) -> f32 [COMPOSITE | ARITHMETIC];
    Acosh "acosh" (a: f32) -> f32 [COMPOSITE | ARITHMETIC];
    Atanh "atanh" (a: f32) -> f32 [COMPOSITE | ARITHMETIC];
    Exp "exp" (a: f32) -> f32 [COMPOSITE | ARITHMETIC];
    Exp2 "exp2" (a: f32) -> f32 [COMPOSITE | ARITHMETIC];
    Log "log" (a: f32) -> f32 [COMPOSITE | ARITHMETIC];
    Log2 "log2" (a: f32) -> f32 [COMPOSITE | ARITHMETIC];
    /// As C's `pow`: a negative base is fine with a whole exponent.
    Pow "pow" (base: f32, exponent: f32) -> f32 [COMPOSITE];
    /// The nearest 16-bit float, in the low half of the word.
    FToHalf "ftohalf" (a: f32) -> u32 [COMPOSITE];
    /// Reads the low half of the word as a 16-bit float.
    HalfToF "halftof" (a: u32) -> f32 [COMPOSITE];
    /// The nearest value that a 16-bit float can hold, or an infinity.
    RoundHalf "round_half" (a: f32) -> f32 [COMPOSITE];
    /// Truncates. Like the unsigned form, it gives 0 for a divisor of 0.
    SDiv "sdiv" (a: i32, b: i32) -> i32 [COMPOSITE] = if b == 0 { 0 } else { a.wrapping_div(b) };
    UDiv "udiv" (a: u32, b: u32) -> u32 [COMPOSITE] = a.checked_div(b).unwrap_or(0);
    /// `a - a / b * b`.
    SRem "srem" (a: i32, b: i32) -> i32 [COMPOSITE] = if b == 0 { a } else { a.wrapping_rem(b) };
    URem "urem" (a: u32, b: u32) -> u32 [COMPOSITE] = a.checked_rem(b).unwrap_or(a);
    SMulHigh "smulhigh" (a: i32, b: i32) -> i32 [COMMUTES | COMPOSITE]
        = ((a as i64 * b as i64) >> 32) as i32;
    CountOnes "count_ones" (a: u32) -> u32 [COMPOSITE] = a.count_ones();
    LeadingZeros "leading_zeros" (a: u32) -> u32 [COMPOSITE] = a.leading_zeros();
    ReverseBits "reverse_bits" (a: u32) -> u32 [COMPOSITE] = a.reverse_bits();

    /// A target's own pure instruction, which `Inst::imm` names. The shared passes move, share and
    /// remove it, and only that target can evaluate it.
    Native1 "native1" (a: u32) -> u32 [];
    Native2 "native2" (a: u32, b: u32) -> u32 [];
    Native3 "native3" (a: u32, b: u32, c: u32) -> u32 [];
    Native4 "native4" (a: u32, b: u32, c: u32, d: u32) -> u32 [];
    /// A target's own comparison.
    NativeTest "native_test" (a: u32, b: u32) -> bool [];

    /// The right pixel's value less the left's, in this row of the quad; 0 if one is inactive.
    Ddx "ddx" (a: f32) -> f32 [PINNED | ARITHMETIC];
    /// The odd row's value less the even row's, in this column of the quad; 0 if one is inactive.
    Ddy "ddy" (a: f32) -> f32 [PINNED | ARITHMETIC];
    /// The invocation's place in its [subgroup](crate::subgroup).
    SubgroupLane "subgroup_lane" () -> u32 [PINNED];
    /// The value in a lane of the subgroup, counted modulo its size; 0 if that one is inactive.
    Shuffle "shuffle" (a: u32, lane: u32) -> u32 [PINNED];
    /// Combines the subgroup's values, as the [`Combination`](crate::subgroup::Combination) in
    /// `Inst::imm` says.
    Combine "combine" (a: u32) -> u32 [PINNED];
    /// Makes the pixel a helper, which stores nothing. A quad of helpers stops.
    Discard "discard" () -> void [EFFECT | PINNED];
    /// Waits for the work group.
    Barrier "barrier" () -> void [EFFECT | PINNED];
    /// Orders this invocation's memory accesses as others see them.
    Fence "fence" () -> void [EFFECT | PINNED];

    /// How many words a memory has.
    Length "length" () -> u32 [MEMORY];
    Load "load" (index: u32) -> any [MEMORY | PINNED];
    Store "store" (index: u32, value: any) -> void [MEMORY | EFFECT | PINNED];
    /// Applies `Inst::atomic` and gives the old word. Only a compare-and-swap and an insert read `expected`.
    Atomic "atomic" (index: u32, value: u32, expected: u32) -> u32 [MEMORY | EFFECT | PINNED];

    /// Execution reaches source line `Inst::imm`.
    TraceLine "trace_line" () -> void [TRACE | EFFECT | PINNED];
    /// Trace slot `Inst::imm + offset` gets `value`.
    TraceWrite "trace_write" (offset: u32, value: any) -> void [TRACE | EFFECT | PINNED];
    /// Function `Inst::imm` of the debug information starts.
    TraceEnter "trace_enter" () -> void [TRACE | EFFECT | PINNED];
    TraceExit "trace_exit" () -> void [TRACE | EFFECT | PINNED];
    /// The scope depth changes by `Inst::imm`, which is signed.
    TraceScope "trace_scope" () -> void [TRACE | EFFECT | PINNED];
    /// One scalar of the next site's operands or result.
    TraceValue "trace_value" (value: any) -> void [TRACE | EFFECT | PINNED];
    /// Execution passes site `Inst::imm` of the debug information.
    TraceSite "trace_site" () -> void [TRACE | EFFECT | PINNED];

    /// The lane's place in its vector.
    LaneIndex "lane_index" () -> u32 [LANES];
    /// The vector's place among those that step together.
    VectorIndex "vector_index" () -> u32 [LANES];
    /// The gang's place in its step. A gang is the vectors that step together.
    GangIndex "gang_index" () -> u32 [LANES];
    /// Whether any lane of any vector that steps together is true.
    Any "any" (mask: bool) -> bool [LANES];
    /// The value in lane 0 of this vector.
    FirstLane "first_lane" (a: u32) -> u32 [LANES];
    /// The value in one lane of vector `Inst::imm` of the step, for all its vectors. If that one's
    /// gang is elsewhere, another stands in.
    OneLane "one_lane" (a: u32, lane: u32) -> u32 [LANES];
    /// The value in another lane of this vector, whose index is taken modulo the width.
    Permute "permute" (a: u32, lane: u32) -> u32 [LANES];
    /// The value in the vector of this gang whose number differs by the bits of `Inst::imm`.
    OtherVector "other_vector" (a: u32) -> u32 [LANES];
    /// A load at an index that is the same across the vector, or 0 unless it is below `len`.
    /// A `len` of all ones says that the index is known to be in range.
    LoadOne "load_one" (index: u32, len: u32) -> u32 [LANES | MEMORY | PINNED];
    /// Lane `i` loads word `start + i`, or gets 0 where masked off. `start` is signed.
    LoadRow "load_row" (start: u32, mask: bool) -> u32 [LANES | MEMORY | PINNED];
    /// Each lane loads `start + offset % (2 * width)`. That whole window is in range.
    LoadWindow "load_window" (start: u32, offset: u32) -> u32 [LANES | MEMORY | PINNED];
    /// Each lane loads at its own index, or gets 0 where masked off.
    Gather "gather" (index: u32, mask: bool) -> u32 [LANES | MEMORY | PINNED];
    /// For half of the lanes, the word at the lane's index and the next, which are both in range.
    /// `half` is a constant, 0 or 1. The words are in the target's own order.
    LoadPairs "load_pairs" (index: u32, half: u32) -> u32 [LANES | MEMORY | PINNED];
    /// Each lane's first word, or with an `Inst::imm` of 1 its second, from both halves' pairs.
    Unzip "unzip" (first_half: u32, second_half: u32) -> u32 [LANES];
    StoreRow "store_row" (start: u32, value: u32, mask: bool) -> void
        [LANES | MEMORY | EFFECT | PINNED];
    /// Stores one half of the lanes, from `start` on. `half` is a constant, 0 or 1.
    StoreHalf "store_half" (start: u32, value: u32, half: u32) -> void
        [LANES | MEMORY | EFFECT | PINNED];
    /// Of lanes with one index, the last wins.
    Scatter "scatter" (index: u32, value: u32, mask: bool) -> void
        [LANES | MEMORY | EFFECT | PINNED];
    /// [`Op::Atomic`] for each lane of the mask in turn. The others get anything.
    AtomicLanes "atomic_lanes" (index: u32, value: u32, expected: u32, mask: bool) -> u32
        [LANES | MEMORY | EFFECT | PINNED];
    /// A hint that the word at this index, which may be anything, will soon be wanted.
    Prefetch "prefetch" (index: u32) -> void [LANES | MEMORY | EFFECT | PINNED];
    /// A hint that the arm of an `if` that holds it is seldom taken.
    Rare "rare" () -> void [LANES | EFFECT | PINNED];
    /// Counts `Inst::imm` units of work, and now and then asks whether to stop.
    Poll "poll" () -> void [LANES | EFFECT | PINNED];
}

/// Whether `a` is before `b` in the order that puts -0 before +0. False if either is NaN.
#[inline]
fn below(a: f32, b: f32) -> bool {
    a < b || (a == b && a.is_sign_negative())
}

#[inline]
fn power_of_two(n: f32) -> f64 {
    f64::from_bits((((n as i64).clamp(-1000, 1000) + 1023) as u64) << 52)
}

#[inline]
fn exponent(a: f32) -> f32 {
    match a {
        0.0 => f32::NEG_INFINITY,
        _ if !a.is_finite() => a.abs(),
        // Every finite float, denormals too, is a normal double.
        _ => (((a.abs() as f64).to_bits() >> 52) as i32 - 1023) as f32,
    }
}

#[inline]
fn mantissa(a: f32) -> f32 {
    if a.is_nan() || a < 0.0 {
        return f32::NAN;
    }
    if a == 0.0 || a.is_infinite() {
        return 1f32.copysign(a);
    }
    let scaled = (a as f64 * power_of_two(-exponent(a))) as f32;
    if scaled < 1.5 { scaled } else { scaled * 0.5 }
}

impl Op {
    #[inline]
    const fn row(self) -> &'static Row {
        &ROWS[self as usize]
    }

    #[inline]
    const fn has(self, traits: u8) -> bool {
        self.row().traits & traits != 0
    }

    pub fn name(self) -> &'static str {
        self.row().name
    }

    pub fn from_name(name: &str) -> Option<Op> {
        Op::ALL.iter().copied().find(|op| op.name() == name)
    }

    #[inline]
    pub const fn arity(self) -> usize {
        self.row().args.len()
    }

    /// The operands' types; `None` stands for either type.
    pub fn arg_types(self) -> &'static [Option<Type>] {
        self.row().args
    }

    /// The result's type, or `None` if it follows the operands or the memory.
    #[inline]
    pub fn result_type(self) -> Option<Type> {
        self.row().result
    }

    /// The result for these operands, if it depends on nothing else.
    pub fn evaluate(self, args: [u32; 4]) -> Option<u32> {
        let simple = self.evaluate_simple(args);
        simple.or_else(|| math::evaluate(self, args))
    }

    /// Whether the first two operands may be swapped.
    #[inline]
    pub fn commutes(self) -> bool {
        self.has(COMMUTES)
    }

    /// Whether it must run even if its result is unused.
    #[inline]
    pub fn has_effect(self) -> bool {
        self.has(EFFECT)
    }

    /// Whether it may be moved, shared or run speculatively.
    #[inline]
    pub fn is_pure(self) -> bool {
        !self.has(PINNED)
    }

    /// Whether `Inst::imm` names a memory.
    #[inline]
    pub fn names_memory(self) -> bool {
        self.has(MEMORY)
    }

    /// Whether [`math::expand`] writes it in simpler ops.
    #[inline]
    pub const fn is_composite(self) -> bool {
        self.has(COMPOSITE)
    }

    /// Whether it exists only once control flow has become masks.
    #[inline]
    pub fn is_lane_op(self) -> bool {
        self.has(LANES)
    }

    /// Whether the result is a computed float, and so never a signalling NaN.
    #[inline]
    pub fn is_arithmetic(self) -> bool {
        self.has(ARITHMETIC)
    }

    /// Whether it depends on the invocation's subgroup.
    pub fn is_subgroup_op(self) -> bool {
        matches!(self, Op::SubgroupLane | Op::Shuffle | Op::Combine)
    }

    /// Whether it is a marker for the debugger.
    #[inline]
    pub fn is_trace(self) -> bool {
        self.has(TRACE)
    }
}

/// What an atomic op does to the word in memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum AtomicOp {
    #[default]
    Add,
    SMin,
    SMax,
    UMin,
    UMax,
    And,
    Or,
    Xor,
    Swap,
    CompareSwap,
    /// Replaces the bits that `expected` has. It is how 8 and 16 bits are stored, and what it gives
    /// is not to be read.
    Insert,
}

impl AtomicOp {
    pub const ALL: [AtomicOp; 11] = {
        use AtomicOp::*;
        [
            Add,
            SMin,
            SMax,
            UMin,
            UMax,
            And,
            Or,
            Xor,
            Swap,
            CompareSwap,
            Insert,
        ]
    };

    /// The word that replaces `old`.
    #[inline]
    pub fn apply(self, old: u32, value: u32, expected: u32) -> u32 {
        match self {
            AtomicOp::Add => old.wrapping_add(value),
            AtomicOp::SMin => (old as i32).min(value as i32) as u32,
            AtomicOp::SMax => (old as i32).max(value as i32) as u32,
            AtomicOp::UMin => old.min(value),
            AtomicOp::UMax => old.max(value),
            AtomicOp::And => old & value,
            AtomicOp::Or => old | value,
            AtomicOp::Xor => old ^ value,
            AtomicOp::Swap => value,
            AtomicOp::Insert => old & !expected | value & expected,
            AtomicOp::CompareSwap if old == expected => value,
            AtomicOp::CompareSwap => old,
        }
    }
}

/// `a * b + c`, rounded once. MinGW's C library, which `mul_add` calls there, rounds twice.
#[inline(always)]
fn fused(a: f32, b: f32, c: f32) -> f32 {
    #[cfg(all(windows, target_env = "gnu"))]
    return libm::fmaf(a, b, c);
    #[cfg(not(all(windows, target_env = "gnu")))]
    a.mul_add(b, c)
}

/// What a value holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    /// The type of an instruction that has no result.
    Void,
    Bool,
    /// 32 bits: a float, or a signed or unsigned integer.
    Word,
}
