//! Every built-in function that takes no texture. The oldest form of a name comes first.

use std::f32::consts::PI;

use shadelane_ir::interface::ScalarKind;
use shadelane_ir::{AtomicOp, Op, Value};
use smallvec::smallvec;

use super::bits::{self, Packing};
use super::patterns::*;
use super::row::Body::{Atomic, Counter, Each, Effect, Pair, Whole};
use super::row::{Body, CounterOp, Pattern, Row, Size, row};
use super::{common, geometry};
use crate::dialect::Extension::*;
use crate::dialect::{NEVER, Since};
use crate::features::{ATOMIC_COUNTERS, COMPUTE, GPU_SHADER5, MEMORY_SCOPES, MODERN, PER_SAMPLE};
use crate::operators::BinaryOp;
use crate::scalar::{Math, Operand, Scalars, by_kind, compare_each};
use crate::types::Scalar::{Bool, Float, Half, Int, Uint};

const ALWAYS: Since = Since::ALWAYS;
const V120: Since = Since::glsl(120, 300).sksl(300);
const V130: Since = MODERN.sksl(300);
const INVERSE: Since = Since::glsl(140, 300).sksl(100);
const DETERMINANT: Since = Since::glsl(150, 300).sksl(300);
const BIT_CASTS: Since = Since::glsl(330, 300)
    .sksl(300)
    .or(&[ShaderBitEncoding, GpuShader5]);
const BIT_FIELDS: Since = Since::glsl(400, 310).or(&[GpuShader5]);
const INTEGER_MIX: Since = Since::glsl(450, 310).or(&[ShaderIntegerMix]);
const PACK_UNORM: Since = Since::glsl(400, 300)
    .sksl(300)
    .or(&[ShadingLanguagePacking, GpuShader5]);
const PACK_HALVES: Since = Since::glsl(420, 300).or(&[ShadingLanguagePacking]);
const PACK_BYTES: Since = Since::glsl(400, 310).or(&[ShadingLanguagePacking, GpuShader5]);
const DERIVATIVES: Since = Since::glsl(110, 300).sksl(300).or(&[EsStandardDerivatives]);
const FINE: Since = Since::glsl(450, NEVER).or(&[DerivativeControl]);
const NOISE: Since = Since::glsl(110, NEVER);
const ATOMICS: Since = Since::glsl(430, 310).or(&[ShaderStorageBufferObject, ComputeShader]);
const COUNTER_OPS: Since = Since::glsl(460, NEVER).or(&[AtomicCounterOps]);
const FENCE: Since = Since::glsl(420, 310).or(&[ShaderImageLoadStore, ComputeShader]);

/// A function of floats that is one op.
const fn simple(name: &'static str, since: Since, op: Op) -> Row {
    row(name, T, &[T], since, Body::Op(op))
}

/// A comparison of each component of two vectors.
macro_rules! relation {
    ($name:literal, $op:ident, $scalars:expr) => {{
        let body = Whole(|m, args| compare_each(m, BinaryOp::$op, &args[0], &args[1]));
        row($name, BOOLS, &[VECTOR, VECTOR], ALWAYS, body).of($scalars)
    }};
}

const fn atomic(name: &'static str, op: AtomicOp) -> Row {
    let parameters: &[Pattern] = match op {
        AtomicOp::CompareSwap => &[MEMORY, T1, T1],
        _ => &[MEMORY, T1],
    };
    row(name, T1, parameters, ATOMICS, Atomic(op)).of(INTEGERS)
}

const fn counter(name: &'static str, op: AtomicOp) -> Row {
    let parameters: &[Pattern] = match op {
        AtomicOp::CompareSwap => &[COUNTER, UINT, UINT],
        _ => &[COUNTER, UINT],
    };
    row(
        name,
        UINT,
        parameters,
        COUNTER_OPS,
        Counter(CounterOp::Apply(op)),
    )
}

fn min(m: &mut Math, kind: ScalarKind, [a, b, ..]: [Value; 4]) -> Value {
    m.op(by_kind(kind, [Op::FMin, Op::SMin, Op::UMin]), &[a, b])
}

fn max(m: &mut Math, kind: ScalarKind, [a, b, ..]: [Value; 4]) -> Value {
    m.op(by_kind(kind, [Op::FMax, Op::SMax, Op::UMax]), &[a, b])
}

fn clamp(m: &mut Math, kind: ScalarKind, mut args: [Value; 4]) -> Value {
    args[1] = max(m, kind, args);
    args.rotate_left(1);
    min(m, kind, args)
}

fn choose(m: &mut Math, _: ScalarKind, [a, b, takes_b, _]: [Value; 4]) -> Value {
    m.select(takes_b, b, a)
}

fn first(_: &mut Math, args: &[Operand]) -> Scalars {
    args[0].values.clone()
}

/// GLSL 4.40 defined the noise functions as zero, which is what drivers had always given.
fn zeros<const COUNT: usize>(m: &mut Math, _: &[Operand]) -> Scalars {
    smallvec![m.float(0.0); COUNT]
}

fn wide_product(m: &mut Math, kind: ScalarKind, [a, b, ..]: [Value; 4]) -> [Value; 2] {
    let high = by_kind(kind, [Op::SMulHigh, Op::SMulHigh, Op::UMulHigh]);
    [high, Op::IMul].map(|op| m.op(op, &[a, b]))
}

fn interpolate_at_offset(m: &mut Math, args: &[Operand]) -> Scalars {
    let component = |&centre: &Value| {
        let slopes = [Op::Ddx, Op::Ddy].into_iter().zip(&args[1].values);
        slopes.fold(centre, |sum, (op, &distance)| {
            let slope = m.op(op, &[centre]);
            m.fma(slope, distance, sum)
        })
    };
    args[0].values.iter().map(component).collect()
}

/// The pair of functions between a vector and a word.
macro_rules! pack {
    ($name:literal, $vector:ident, $since:ident, $packing:ident) => {
        row(
            $name,
            UINT,
            &[$vector],
            $since,
            Whole(|m, a| bits::pack(m, Packing::$packing, &a[0].values)),
        )
    };
}

macro_rules! unpack {
    ($name:literal, $count:literal, $since:ident, $packing:ident) => {{
        let body = Whole(|m, args| bits::unpack(m, Packing::$packing, args[0].at(0), $count));
        row(
            $name,
            Pattern::new(Size::Fixed($count)),
            &[UINT],
            $since,
            body,
        )
    }};
}

/// A body that passes the named components to a function.
macro_rules! each {
    ($function:path: $($arg:ident)*) => {
        Each(|m, _, [$($arg,)* ..]| $function(m, $($arg),*))
    };
}

#[rustfmt::skip]
pub(super) static ROWS: &[Row] = &[
    row("radians", T, &[T], ALWAYS, Each(|m, _, x| m.with_float(Op::FMul, x[0], PI / 180.0))),
    row("degrees", T, &[T], ALWAYS, Each(|m, _, x| m.with_float(Op::FMul, x[0], 57.29578))),
    simple("sin", ALWAYS, Op::Sin),
    simple("cos", ALWAYS, Op::Cos),
    simple("tan", ALWAYS, Op::Tan),
    simple("asin", ALWAYS, Op::Asin),
    simple("acos", ALWAYS, Op::Acos),
    simple("atan", ALWAYS, Op::Atan),
    row("atan", T, &[T, T], ALWAYS, Body::Op(Op::Atan2)),
    simple("sinh", V130, Op::Sinh),
    simple("cosh", V130, Op::Cosh),
    simple("tanh", V130, Op::Tanh),
    simple("asinh", V130, Op::Asinh),
    simple("acosh", V130, Op::Acosh),
    simple("atanh", V130, Op::Atanh),

    row("pow", T, &[T, T], ALWAYS, Body::Op(Op::Pow)),
    simple("exp", ALWAYS, Op::Exp),
    simple("log", ALWAYS, Op::Log),
    simple("exp2", ALWAYS, Op::Exp2),
    simple("log2", ALWAYS, Op::Log2),
    simple("sqrt", ALWAYS, Op::Sqrt),
    simple("inversesqrt", ALWAYS, Op::InverseSqrt),

    simple("abs", ALWAYS, Op::FAbs),
    simple("abs", V130, Op::IAbs).of(&[Int]),
    row("sign", T, &[T], ALWAYS, each!(common::sign: x)),
    row("sign", T, &[T], V130, each!(common::integer_sign: x)).of(&[Int]),
    simple("floor", ALWAYS, Op::Floor),
    simple("ceil", ALWAYS, Op::Ceil),
    simple("trunc", V130, Op::Trunc),
    simple("round", V130, Op::RoundEven),
    simple("roundEven", V130, Op::RoundEven),
    simple("fract", ALWAYS, Op::Fract),
    row("mod", T, &[T, T_OR_1], ALWAYS, each!(common::modulo: x y)),
    row("modf", T, &[T, OUT], V130, Pair(|m, _, x| common::modf(m, x[0]))),
    row("min", T, &[T, T_OR_1], ALWAYS, Each(min)),
    row("min", T, &[T, T_OR_1], V130, Each(min)).of(INTEGERS),
    row("max", T, &[T, T_OR_1], ALWAYS, Each(max)),
    row("max", T, &[T, T_OR_1], V130, Each(max)).of(INTEGERS),
    row("clamp", T, &[T, T_OR_1, T_OR_1], ALWAYS, Each(clamp)),
    row("clamp", T, &[T, T_OR_1, T_OR_1], V130, Each(clamp)).of(INTEGERS),
    row("saturate", T, &[T], Since::SKSL, Each(|m, _, x| m.clamp(x[0], 0.0, 1.0))),
    row("mix", T, &[T, T, T_OR_1], ALWAYS, each!(common::mix: a b t)),
    row("mix", T, &[T, T, BOOLS], V130, Each(choose)),
    row("mix", T, &[T, T, BOOLS], INTEGER_MIX.sksl(300), Each(choose)).of(&[Int, Uint, Bool]),
    row("step", T, &[T_OR_1, T], ALWAYS, each!(common::step: edge x)),
    row("smoothstep", T, &[T_OR_1, T_OR_1, T], ALWAYS, each!(common::smoothstep: low high x)),
    row("isnan", BOOLS, &[T], V130, Each(|m, _, x| m.op(Op::FNe, &[x[0], x[0]]))),
    row("isinf", BOOLS, &[T], V130, each!(common::is_infinite: x)),
    row("floatBitsToInt", INTS, &[T], BIT_CASTS, Body::Op(Op::FloatBits)),
    row("floatBitsToUint", UINTS, &[T], BIT_CASTS, Body::Op(Op::FloatBits)),
    row("intBitsToFloat", T.of(Float), &[T], BIT_CASTS, Whole(first)).of(&[Int]),
    row("uintBitsToFloat", T.of(Float), &[T], BIT_CASTS, Whole(first)).of(&[Uint]),
    row("fma", T, &[T, T, T], GPU_SHADER5, Body::Op(Op::Fma)),
    row("frexp", T, &[T, OUT.of(Int)], BIT_FIELDS, Pair(|m, _, x| common::frexp(m, x[0]))),
    row("ldexp", T, &[T, INTS], BIT_FIELDS, each!(common::ldexp: x power)),

    pack!("packUnorm2x16", T2, PACK_UNORM, Unorm),
    pack!("packSnorm2x16", T2, PACK_HALVES, Snorm),
    pack!("packHalf2x16", T2, PACK_HALVES, Half),
    pack!("packUnorm4x8", T4, PACK_BYTES, Unorm),
    pack!("packSnorm4x8", T4, PACK_BYTES, Snorm),
    unpack!("unpackUnorm2x16", 2, PACK_UNORM, Unorm),
    unpack!("unpackSnorm2x16", 2, PACK_HALVES, Snorm),
    unpack!("unpackHalf2x16", 2, PACK_HALVES, Half),
    unpack!("unpackUnorm4x8", 4, PACK_BYTES, Unorm),
    unpack!("unpackSnorm4x8", 4, PACK_BYTES, Snorm),

    row("length", T1, &[T], ALWAYS, Whole(|m, a| smallvec![geometry::length(m, &a[0].values)])),
    row("distance", T1, &[T, T], ALWAYS, Whole(geometry::distance)),
    row("dot", T1, &[T, T], ALWAYS, Whole(|m, a| smallvec![m.dot(&a[0].values, &a[1].values)])),
    row("cross", T3, &[T3, T3], ALWAYS, Whole(geometry::cross)),
    row("normalize", T, &[T], ALWAYS, Whole(geometry::normalize)),
    row("faceforward", T, &[T, T, T], ALWAYS, Whole(geometry::faceforward)),
    row("reflect", T, &[T, T], ALWAYS, Whole(geometry::reflect)),
    row("refract", T, &[T, T, T1], ALWAYS, Whole(geometry::refract)),

    row("matrixCompMult", MATRIX, &[MATRIX, MATRIX], ALWAYS, Body::Op(Op::FMul)),
    row("outerProduct", OUTER, &[VECTOR, OTHER_VECTOR], V120, Whole(geometry::outer_product)),
    row("transpose", TRANSPOSED, &[MATRIX], V120, Whole(geometry::transpose)),
    row("determinant", T1, &[SQUARE], DETERMINANT, Whole(geometry::determinant)),
    row("inverse", SQUARE, &[SQUARE], INVERSE, Whole(geometry::inverse)),

    relation!("lessThan", Less, NUMBERS),
    relation!("lessThanEqual", LessEqual, NUMBERS),
    relation!("greaterThan", Greater, NUMBERS),
    relation!("greaterThanEqual", GreaterEqual, NUMBERS),
    relation!("equal", Equal, ANY_KIND),
    relation!("notEqual", NotEqual, ANY_KIND),
    row("any", T1, &[VECTOR], ALWAYS, Whole(|m, a| smallvec![m.reduce(Op::BOr, &a[0].values)]))
        .of(&[Bool]),
    row("all", T1, &[VECTOR], ALWAYS, Whole(|m, a| smallvec![m.reduce(Op::BAnd, &a[0].values)]))
        .of(&[Bool]),
    row("not", VECTOR, &[VECTOR], ALWAYS, Body::Op(Op::BNot)).of(&[Bool]),

    row("uaddCarry", T, &[T, T, OUT], BIT_FIELDS, Pair(bits::add_with_carry)).of(&[Uint]),
    row("usubBorrow", T, &[T, T, OUT], BIT_FIELDS, Pair(bits::subtract_with_borrow)).of(&[Uint]),
    row("umulExtended", VOID, &[T, T, OUT, OUT], BIT_FIELDS, Pair(wide_product)).of(&[Uint]),
    row("imulExtended", VOID, &[T, T, OUT, OUT], BIT_FIELDS, Pair(wide_product)).of(&[Int]),
    row("bitfieldExtract", T, &[T, INT, INT], BIT_FIELDS, Each(bits::extract)).of(INTEGERS),
    row("bitfieldInsert", T, &[T, T, INT, INT], BIT_FIELDS, Each(|m, _, x| bits::insert(m, x)))
        .of(INTEGERS),
    simple("bitfieldReverse", BIT_FIELDS, Op::ReverseBits).of(INTEGERS),
    row("bitCount", INTS, &[T], BIT_FIELDS, Body::Op(Op::CountOnes)).of(INTEGERS),
    row("findLSB", INTS, &[T], BIT_FIELDS, each!(bits::lowest_bit: x)).of(INTEGERS),
    row("findMSB", INTS, &[T], BIT_FIELDS, Each(|m, kind, x| bits::highest_bit(m, kind, x[0])))
        .of(INTEGERS),

    simple("dFdx", DERIVATIVES, Op::Ddx).in_quads(),
    simple("dFdy", DERIVATIVES, Op::Ddy).in_quads(),
    row("fwidth", T, &[T], DERIVATIVES, each!(common::fwidth: x)).in_quads(),
    simple("dFdxFine", FINE, Op::Ddx).in_quads(),
    simple("dFdyFine", FINE, Op::Ddy).in_quads(),
    row("fwidthFine", T, &[T], FINE, each!(common::fwidth: x)).in_quads(),
    simple("dFdxCoarse", FINE, Op::Ddx).in_quads(),
    simple("dFdyCoarse", FINE, Op::Ddy).in_quads(),
    row("fwidthCoarse", T, &[T], FINE, each!(common::fwidth: x)).in_quads(),
    // A pixel has one sample, at its centre.
    row("interpolateAtCentroid", T, &[T], PER_SAMPLE, Whole(first)).in_quads(),
    row("interpolateAtSample", T, &[T, INT], PER_SAMPLE, Whole(first)).in_quads(),
    row("interpolateAtOffset", T, &[T, T2], PER_SAMPLE, Whole(interpolate_at_offset)).in_quads(),

    row("noise1", T1, &[T], NOISE, Whole(zeros::<1>)).never_constant(),
    row("noise2", T2, &[T], NOISE, Whole(zeros::<2>)).never_constant(),
    row("noise3", T3, &[T], NOISE, Whole(zeros::<3>)).never_constant(),
    row("noise4", T4, &[T], NOISE, Whole(zeros::<4>)).never_constant(),

    row("unpremul", T4, &[T4], Since::SKSL, Whole(geometry::unpremultiply)).never_constant(),
    row("toLinearSrgb", T3, &[T3], Since::SKSL, each!(common::srgb_to_linear: x))
        .of(&[Half]).never_constant(),
    row("fromLinearSrgb", T3, &[T3], Since::SKSL, each!(common::linear_to_srgb: x))
        .of(&[Half]).never_constant(),

    row("atomicCounter", UINT, &[COUNTER], ATOMIC_COUNTERS, Counter(CounterOp::Read)),
    row("atomicCounterIncrement", UINT, &[COUNTER], ATOMIC_COUNTERS, Counter(CounterOp::Increment)),
    row("atomicCounterDecrement", UINT, &[COUNTER], ATOMIC_COUNTERS, Counter(CounterOp::Decrement)),
    counter("atomicCounterAdd", AtomicOp::Add),
    row("atomicCounterSubtract", UINT, &[COUNTER, UINT], COUNTER_OPS, Counter(CounterOp::Subtract)),
    counter("atomicCounterMin", AtomicOp::UMin),
    counter("atomicCounterMax", AtomicOp::UMax),
    counter("atomicCounterAnd", AtomicOp::And),
    counter("atomicCounterOr", AtomicOp::Or),
    counter("atomicCounterXor", AtomicOp::Xor),
    counter("atomicCounterExchange", AtomicOp::Swap),
    counter("atomicCounterCompSwap", AtomicOp::CompareSwap),
    atomic("atomicAdd", AtomicOp::Add),
    atomic("atomicMin", AtomicOp::SMin),
    atomic("atomicMax", AtomicOp::SMax),
    atomic("atomicAnd", AtomicOp::And),
    atomic("atomicOr", AtomicOp::Or),
    atomic("atomicXor", AtomicOp::Xor),
    atomic("atomicExchange", AtomicOp::Swap),
    atomic("atomicCompSwap", AtomicOp::CompareSwap),

    row("barrier", VOID, &[], COMPUTE, Effect(Op::Barrier)).only(in_compute),
    row("controlBarrier", VOID, &[INT; 4], MEMORY_SCOPES, Effect(Op::Barrier)).only(in_compute),
    row("memoryBarrier", VOID, &[INT; 3], MEMORY_SCOPES, Effect(Op::Fence)),
    row("memoryBarrier", VOID, &[], FENCE, Effect(Op::Fence)),
    row("memoryBarrierAtomicCounter", VOID, &[], COMPUTE, Effect(Op::Fence)),
    row("memoryBarrierBuffer", VOID, &[], COMPUTE, Effect(Op::Fence)),
    row("memoryBarrierImage", VOID, &[], COMPUTE, Effect(Op::Fence)),
    row("memoryBarrierShared", VOID, &[], COMPUTE, Effect(Op::Fence)).only(in_compute),
    row("groupMemoryBarrier", VOID, &[], COMPUTE, Effect(Op::Fence)).only(in_compute),
];
