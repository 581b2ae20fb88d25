//! The stages that work on each lane by itself.
//!
//! They are the IR's own evaluators and expansions in a loop, so they have those bits. Only the few
//! that would not become vector instructions are written another way.

use shadelane_ir::Op;
use shadelane_ir::math::{self, Arithmetic};

use crate::simd::{Routine, Simd, Work, truncate};
use crate::stage::{Chunk, Machine, Stage};

macro_rules! routines {
    (simple: [$($simple:ident)*] whole: [$($whole:ident)*]) => {
        /// The composite ops that are one stage, which keeps their steps in registers.
        pub(crate) const WHOLE_OPS: &[Op] = &[$(Op::$whole),*];

        pub(crate) fn routine(op: Op, simd: Simd) -> Option<Routine> {
            Some(match op {
                $(Op::$simple => simd.routine::<EachLane<{ Op::$simple as u8 }>>(),)*
                $(Op::$whole => simd.routine::<EachLane<{ Op::$whole as u8 }>>(),)*
                _ => return None,
            })
        }
    };
}

routines! {
    simple: [
        Select BAnd BOr BXor BNot
        FAdd FSub FMul FDiv Fma FNeg FAbs Sqrt Floor Ceil Trunc RoundEven
        FEq FNe FLt FLe IAdd ISub IMul UMulHigh IAbs SMin SMax UMin UMax And Or Xor Shl SShr UShr
        IEq INe SLt SLe ULt ULe SToF UToF FToS FToU FToSInRange
    ]
    whole: [Fract InverseSqrt Sin Cos Tan Asin Acos Atan Atan2 Exp Exp2 Log Log2 Pow RoundHalf]
}

struct EachLane<const OP: u8>;

impl<const OP: u8> Work for EachLane<OP> {
    #[inline(always)]
    fn run<const HAS_FMA: bool>(stage: &Stage, machine: &mut Machine) -> bool {
        let op = const { Op::ALL[OP as usize] };
        each_lane(
            stage,
            machine,
            const { Op::ALL[OP as usize].arity() },
            #[inline(always)]
            |[a, b, c, _]| {
                let (lane, args) = (&mut Lane::<HAS_FMA>, [a, b, c]);
                if const { Op::ALL[OP as usize].is_composite() } {
                    math::expand_without_exponent_ops(lane, op, &args).unwrap_or(0)
                } else {
                    lane.op(op, &args)
                }
            },
        )
    }
}

/// Gives each lane of the result what `compute` makes of the first `arity` operands there. The last
/// of them is repeated to make four.
#[inline(always)]
pub(crate) fn each_lane(
    stage: &Stage,
    machine: &Machine,
    arity: usize,
    compute: impl Fn([u32; 4]) -> u32,
) -> bool {
    let result = machine.row(stage.result);
    let a = machine.row(stage.args[0]);
    let b = machine.row(stage.args[1.min(arity - 1)]);
    let c = machine.row(stage.args[2.min(arity - 1)]);
    let d = machine.row(stage.args[arity - 1]);
    for at in stage.chunks() {
        let (a, b, c, d) = (a.get(at), b.get(at), c.get(at), d.get(at));
        let words = Chunk::from_fn(
            #[inline(always)]
            |lane| compute([a.0[lane], b.0[lane], c.0[lane], d.0[lane]]),
        );
        result.set(at, words);
    }
    false
}

/// Applies simple ops to one lane's words.
pub(crate) struct Lane<const HAS_FMA: bool>;

impl<const HAS_FMA: bool> Arithmetic for Lane<HAS_FMA> {
    type Value = u32;

    #[inline(always)]
    fn word(&mut self, bits: u32) -> u32 {
        bits
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn op(&mut self, op: Op, args: &[u32]) -> u32 {
        let last = args.len() - 1;
        let args = [args[0], args[last.min(1)], args[last], 0];
        let float = f32::from_bits;
        match op {
            // A mask is all ones or all zeros, and so needs no branch.
            Op::Select => args[0] & args[1] | !args[0] & args[2],
            Op::BAnd => args[0] & args[1],
            Op::BOr => args[0] | args[1],
            Op::BXor => args[0] ^ args[1],
            Op::BNot => !args[0],
            Op::Fma if !HAS_FMA => fma(float(args[0]), float(args[1]), float(args[2])).to_bits(),
            Op::FToSInRange => truncate(float(args[0])) as u32,
            Op::FToS => to_signed(float(args[0])) as u32,
            Op::FToU => to_unsigned(float(args[0])),
            _ => op.evaluate_simple(args).unwrap_or(0),
        }
    }

    #[inline(always)]
    fn known(&self, _: u32) -> Option<u32> {
        None
    }
}

const TWO_TO_31: f32 = (1u32 << 31) as f32;

#[inline(always)]
fn to_signed(value: f32) -> i32 {
    let whole = truncate(if value.is_nan() { 0.0 } else { value });
    if value >= TWO_TO_31 { i32::MAX } else { whole }
}

#[inline(always)]
fn to_unsigned(value: f32) -> u32 {
    let (low, high) = (to_signed(value), to_signed(value - TWO_TO_31));
    match value >= TWO_TO_31 {
        true => high as u32 | 1 << 31,
        false => low.max(0) as u32,
    }
}

/// `a * b + c` rounded once, with no call of the maths library.
///
/// The product is exact as a double. The sum is rounded to odd, which makes rounding it again
/// harmless (Boldo and Melquiond).
#[inline(always)]
fn fma(a: f32, b: f32, c: f32) -> f32 {
    let (product, addend) = (f64::from(a) * f64::from(b), f64::from(c));
    let sum = product + addend;
    let kept = sum - product;
    let error = (product - (sum - kept)) + (addend - kept);
    let is_inexact = error.abs() > 0.0;
    let is_past = is_inexact & ((error < 0.0) != (sum < 0.0));
    let truncated = sum.to_bits() - u64::from(is_past);
    f64::from_bits(truncated | u64::from(is_inexact)) as f32
}
