//! What the arithmetic instructions compute.
//!
//! Each is turned into a closure over a whole warp once, before the run. The tables are modelled
//! by the exact function, since their low bits are not known.

use std::f64::consts::PI;

use half::f16;
use shadelane_gpu::cube_coordinates;
use shadelane_ir::Op;

use super::operand::{Reading, extend, half_to_float};
use super::{Lanes, WARP};
use crate::isa::{Flag, Mark, Opcode, Operation};

pub type Function = Box<dyn Fn(&[Lanes; 4]) -> Lanes>;

const SIGN: u32 = 0x8000_0000;

fn words(f: impl Fn([u32; 4]) -> u32 + 'static) -> Function {
    Box::new(move |sources| {
        let mut result = [0; WARP];
        for (lane, result) in result.iter_mut().enumerate() {
            let [a, b, c, d] = sources;
            *result = f([a[lane], b[lane], c[lane], d[lane]]);
        }
        result
    })
}

/// Applies `f` to each field of `bits` bits, and packs the low bits of its results.
fn fields(bits: u32, f: impl Fn([u32; 4]) -> u32 + 'static) -> Function {
    if bits == 32 {
        return words(f);
    }
    let mask = (1 << bits) - 1;
    words(move |sources| {
        let field = |shift| (f(sources.map(|word| word >> shift & mask)) & mask) << shift;
        (0..32).step_by(bits as usize).map(field).sum()
    })
}

/// The width of the lanes that its type names, and whether they are signed.
pub fn lane_type(operation: &Operation) -> (u32, bool) {
    use Flag::*;
    let is = |types: &[Flag]| operation.flags.find(types).is_some();
    let bits = match () {
        _ if is(&[V4i8, V4s8, V4u8]) => 8,
        _ if is(&[V2f16, V2i16, V2s16, V2u16, F16, I16, S16, U16]) => 16,
        _ => 32,
    };
    (bits, is(&[S32, V2s16, V4s8, S16, Sext]))
}

fn is_float(operation: &Operation) -> bool {
    let floats = [Flag::F32, Flag::V2f16, Flag::F16];
    operation.flags.find(&floats).is_some()
}

/// How the marks of source `index` are meant.
pub fn reading(operation: &Operation, index: usize) -> Reading {
    use Opcode::*;
    let (bits, signed) = lane_type(operation);
    match operation.opcode {
        Cubeface1 | CubeSsel | CubeTsel | V2f32ToV2f16 | Atest => Reading::Float,
        FmaRscale if index == 3 => Reading::Integer { signed },
        _ if is_float(operation) && bits == 32 => Reading::Float,
        _ if is_float(operation) => Reading::Halves,
        _ => Reading::Integer { signed },
    }
}

fn to_float(bits: u32, word: u32) -> f32 {
    match bits {
        32 => f32::from_bits(word),
        _ => half_to_float(word),
    }
}

fn to_half(value: f32) -> u32 {
    f16::from_f32(value).to_bits().into()
}

fn min(a: f32, b: f32) -> f32 {
    binary(Op::FMin, a, b)
}

fn max(a: f32, b: f32) -> f32 {
    binary(Op::FMax, a, b)
}

fn binary(op: Op, a: f32, b: f32) -> f32 {
    let result = op.evaluate_simple([a.to_bits(), b.to_bits(), 0, 0]);
    f32::from_bits(result.unwrap_or_default())
}

fn clamp(operation: &Operation) -> impl Fn(f32) -> f32 + Copy + use<> {
    let clamps = [Flag::Clamp0Inf, Flag::ClampM11, Flag::Clamp01];
    let range = operation.flags.find(&clamps).map(|clamp| match clamp {
        Flag::Clamp0Inf => (0.0, f32::INFINITY),
        Flag::ClampM11 => (-1.0, 1.0),
        _ => (0.0, 1.0),
    });
    move |value| range.map_or(value, |(low, high)| min(max(value, low), high))
}

/// An operation on 32-bit floats, or on each of two 16-bit ones, with its clamp.
fn floats(operation: &Operation, f: impl Fn([f32; 4]) -> f32 + 'static) -> Function {
    let clamp = clamp(operation);
    match lane_type(operation).0 {
        32 => words(move |sources| clamp(f(sources.map(f32::from_bits))).to_bits()),
        _ => fields(16, move |sources| {
            to_half(clamp(f(sources.map(half_to_float))))
        }),
    }
}

fn rounding(operation: &Operation) -> Option<Flag> {
    use Flag::*;
    operation.flags.find(&[Rtp, Rtn, Rtz, Rtna, Rto])
}

fn round_to_integer(operation: &Operation) -> fn(f32) -> f32 {
    match rounding(operation) {
        Some(Flag::Rtp) => f32::ceil,
        Some(Flag::Rtn) => f32::floor,
        Some(Flag::Rtz) => f32::trunc,
        Some(_) => f32::round,
        None => f32::round_ties_even,
    }
}

/// Its comparison, on two lanes of its type.
pub fn comparison(operation: &Operation) -> impl Fn(u32, u32) -> bool + Copy + use<> {
    use Flag::*;
    let test = operation.flags.find(&[Eq, Ne, Gt, Ge, Lt, Le]);
    let ((bits, signed), is_float) = (lane_type(operation), is_float(operation));
    let value = move |word| match is_float {
        true => f64::from(to_float(bits, word)),
        false => extend(word, bits, signed) as f64,
    };
    move |a, b| {
        let (a, b) = (value(a), value(b));
        match test {
            Some(Eq) => a == b,
            Some(Ne) => a != b,
            Some(Gt) => a > b,
            Some(Ge) => a >= b,
            Some(Lt) => a < b,
            Some(Le) => a <= b,
            _ => (a - b).abs() > 0.0,
        }
    }
}

fn scale(value: f64, exponent: i64) -> f32 {
    (value * 2f64.powi(exponent.clamp(-500, 500) as i32)) as f32
}

/// Splits `x` into `m * 2^e` with `|m|` from `low` up to twice that.
fn split(x: f32, low: f32) -> (f32, i32) {
    if x == 0.0 || !x.is_finite() {
        return (x, 0);
    }
    let exponent = ((f64::from(x.abs()) / f64::from(low)).to_bits() >> 52) as i32 - 1023;
    (scale(x.into(), -i64::from(exponent)), exponent)
}

/// `None` for an instruction that is not simulated.
pub fn function(operation: &Operation) -> Option<Function> {
    let unknown = [
        Flag::Total,
        Flag::Scale16,
        Flag::Left,
        Flag::Sqrt,
        Flag::Offset,
        Flag::C,
    ];
    if operation.flags.find(&unknown).is_some() || operation.has(Flag::InverseC) {
        return None;
    }
    conversion(operation)
        .or_else(|| float_function(operation))
        .or_else(|| choice(operation))
        .or_else(|| integer_function(operation))
}

fn float_function(operation: &Operation) -> Option<Function> {
    use Opcode::*;
    let (bits, _) = lane_type(operation);
    let clamp = clamp(operation);
    let float = f32::from_bits;
    let keeps_nan = operation.has(Flag::NanPropagate);
    let pick = move |pick: fn(f32, f32) -> f32| {
        move |[a, b, ..]: [f32; 4]| match keeps_nan && (a.is_nan() || b.is_nan()) {
            true => f32::NAN,
            false => pick(a, b),
        }
    };
    let low = if operation.has(Flag::Log) { 0.75 } else { 0.5 };
    let angle = |word: u32| f64::from(word & 63) * PI / 32.0;
    Some(match operation.opcode {
        Fround => {
            let round = round_to_integer(operation);
            floats(operation, move |[a, ..]| round(a))
        }
        _ if rounding(operation).is_some() => return None,
        Fma => floats(operation, |[a, b, c, _]| a.mul_add(b, c)),
        Fadd => floats(operation, |[a, b, ..]| a + b),
        Fmin => floats(operation, pick(min)),
        Fmax => floats(operation, pick(max)),
        Frcp => floats(operation, |[a, ..]| a.recip()),
        Frsq => floats(operation, |[a, ..]| f64::from(a).sqrt().recip() as f32),
        Frexpm => floats(operation, move |[a, ..]| split(a, low).0),
        Frexpe if !operation.marks[0].has(Mark::Neg) => {
            fields(bits, move |[a, ..]| split(to_float(bits, a), low).1 as u32)
        }
        Ldexp if bits == 16 => fields(16, |[a, n, ..]| {
            to_half(scale(half_to_float(a).into(), extend(n, 16, true)))
        }),
        _ if bits != 32 => return None,
        Ldexp => words(move |[a, n, ..]| scale(float(a).into(), (n as i32).into()).to_bits()),
        FmaRscale => words(move |[a, b, c, n]| {
            let sum = f64::from(float(a)) * f64::from(float(b)) + f64::from(float(c));
            clamp(scale(sum, (n as i32).into())).to_bits()
        }),
        FaddRscale => words(move |[a, b, n, _]| {
            let sum = f64::from(float(a)) + f64::from(float(b));
            clamp(scale(sum, (n as i32).into())).to_bits()
        }),
        FaddLscale => floats(operation, |[a, x, ..]| a + split(x, 0.75).0),
        Flogd => floats(operation, |[x, ..]| match f64::from(split(x, 0.75).0) {
            1.0 | f64::INFINITY => std::f32::consts::LOG2_E,
            m => (m.log2() / (m - 1.0)) as f32,
        }),
        // The second source is the first before it became an integer, and covers what did not fit.
        Fexp => words(move |[fixed, wide, ..]| {
            let fits = float(wide).abs() < SIGN as f32;
            let power = if fits {
                f64::from(fixed as i32)
            } else {
                f64::from(float(wide)) * 2.0
            };
            ((power / f64::from(1 << 24)).exp2() as f32).to_bits()
        }),
        FsinTable => words(move |[a, ..]| table_entry(angle(a).sin())),
        FcosTable => words(move |[a, ..]| table_entry(angle(a).cos())),
        Cubeface1 => floats(operation, |[x, y, z, _]| {
            cube_coordinates([x, y, z]).major.abs()
        }),
        CubeSsel => words(|[z, x, face, _]| match face >> 29 {
            0 => z ^ SIGN,
            1 => z,
            5 => x ^ SIGN,
            _ => x,
        }),
        CubeTsel => words(|[y, z, face, _]| match face >> 29 {
            2 => z,
            3 => z ^ SIGN,
            _ => y ^ SIGN,
        }),
        _ => return None,
    })
}

/// Whole turns are exactly 0 in the table, which they are not in `f64`.
fn table_entry(value: f64) -> u32 {
    (((value * 1e12).round() / 1e12) as f32).to_bits()
}

fn conversion(operation: &Operation) -> Option<Function> {
    use Opcode::*;
    let round = round_to_integer(operation);
    let clamp = clamp(operation);
    let float = f32::from_bits;
    let to_word = |bits, signed| words(move |[a, ..]| extend(a, bits, signed) as u32);
    let to_float = |bits, signed| words(move |[a, ..]| (extend(a, bits, signed) as f32).to_bits());
    let to_halves =
        |bits, signed| fields(16, move |[a, ..]| to_half(extend(a, bits, signed) as f32));
    Some(match operation.opcode {
        F32ToS32 => words(move |[a, ..]| round(float(a)) as i32 as u32),
        F32ToU32 => words(move |[a, ..]| round(float(a)) as u32),
        F16ToS32 => words(move |[a, ..]| round(half_to_float(a)) as i32 as u32),
        F16ToU32 => words(move |[a, ..]| round(half_to_float(a)) as u32),
        V2f16ToV2s16 => fields(16, move |[a, ..]| round(half_to_float(a)) as i16 as u32),
        V2f16ToV2u16 => fields(16, move |[a, ..]| (round(half_to_float(a)) as u16).into()),
        _ if rounding(operation).is_some() => return None,
        F16ToF32 => words(|[a, ..]| half_to_float(a).to_bits()),
        V2f32ToV2f16 => {
            words(move |[a, b, ..]| to_half(clamp(float(a))) | to_half(clamp(float(b))) << 16)
        }
        S32ToF32 => to_float(32, true),
        U32ToF32 => to_float(32, false),
        S16ToF32 => to_float(16, true),
        U16ToF32 => to_float(16, false),
        S8ToF32 => to_float(8, true),
        U8ToF32 => to_float(8, false),
        S16ToS32 => to_word(16, true),
        U16ToU32 => to_word(16, false),
        S8ToS32 => to_word(8, true),
        U8ToU32 => to_word(8, false),
        V2s16ToV2f16 => to_halves(16, true),
        V2u16ToV2f16 => to_halves(16, false),
        V2s8ToV2f16 => to_halves(8, true),
        V2u8ToV2f16 => to_halves(8, false),
        V2s8ToV2s16 => fields(16, |[a, ..]| extend(a, 8, true) as u32),
        V2u8ToV2u16 => fields(16, |[a, ..]| a & 255),
        _ => return None,
    })
}

/// Comparisons, selections and moves.
fn choice(operation: &Operation) -> Option<Function> {
    use Opcode::*;
    let (bits, _) = lane_type(operation);
    let test = comparison(operation);
    let either = |condition: bool, a: u32, b: u32| if condition { a } else { b };
    Some(match operation.opcode {
        Fcmp | Icmp => {
            let truth = match operation.flags.find(&[Flag::M1, Flag::F1]) {
                Some(Flag::M1) => u32::MAX,
                Some(_) => either(bits == 32, 1f32.to_bits(), to_half(1.0)),
                None => 1,
            };
            fields(bits, move |[a, b, ..]| either(test(a, b), truth, 0))
        }
        Csel => fields(bits, move |[a, b, c, d]| either(test(a, b), c, d)),
        Mux => match operation.flags.find(&[Flag::Bit, Flag::Neg, Flag::FpZero]) {
            Some(Flag::Bit) => words(|[a, b, c, _]| a & c | b & !c),
            Some(Flag::Neg) => fields(bits, move |[a, b, c, _]| either(c >> (bits - 1) != 0, a, b)),
            Some(_) => fields(bits, move |[a, b, c, _]| {
                either(to_float(bits, c) == 0.0, a, b)
            }),
            None => fields(bits, move |[a, b, c, _]| either(c == 0, a, b)),
        },
        Mov | Swz | DtselImm => words(|[a, ..]| a),
        Mkvec if bits == 16 => words(|[a, b, ..]| a & 0xffff | b << 16),
        Mkvec => words(|sources| u32::from_le_bytes(sources.map(|word| word as u8))),
        _ => return None,
    })
}

fn integer_function(operation: &Operation) -> Option<Function> {
    use Opcode::*;
    let (bits, signed) = lane_type(operation);
    let wide = move |word| extend(word, bits, signed);
    let saturates = operation.has(Flag::Sat);
    let low = if signed { -1i64 << (bits - 1) } else { 0 };
    let narrow = move |value: i64| match saturates {
        true => value.clamp(low, low + (1 << bits) - 1) as u32,
        false => value as u32,
    };
    let invert = if operation.has(Flag::Not) {
        u32::MAX
    } else {
        0
    };
    let shift = |shift: fn(u32, u32) -> u32, combine: fn(u32, u32) -> u32| {
        fields(bits, move |[a, b, n, _]| {
            combine(shift(a, n % bits), b) ^ invert
        })
    };
    let (left, right) = (u32::wrapping_shl, u32::wrapping_shr);
    Some(match operation.opcode {
        Iadd => fields(bits, move |[a, b, ..]| narrow(wide(a) + wide(b))),
        Isub => fields(bits, move |[a, b, ..]| narrow(wide(a) - wide(b))),
        Iaddc => words(|[a, b, carry, _]| a.wrapping_add(b).wrapping_add(carry & 1)),
        Isubb => words(|[a, b, borrow, _]| a.wrapping_sub(b).wrapping_sub(borrow & 1)),
        Hadd => {
            let up = i64::from(operation.has(Flag::Rtp));
            fields(bits, move |[a, b, ..]| {
                ((wide(a) + wide(b) + up) >> 1) as u32
            })
        }
        Iabs => fields(bits, move |[a, ..]| wide(a).unsigned_abs() as u32),
        Imul => fields(bits, |[a, b, ..]| a.wrapping_mul(b)),
        LshiftAnd => shift(left, |a, b| a & b),
        LshiftOr => shift(left, |a, b| a | b),
        LshiftXor => shift(left, |a, b| a ^ b),
        RshiftAnd => shift(right, |a, b| a & b),
        RshiftOr => shift(right, |a, b| a | b),
        RshiftXor => shift(right, |a, b| a ^ b),
        Arshift => fields(bits, move |[a, _, n, _]| {
            (extend(a, bits, true) >> (n % bits)) as u32
        }),
        Bitrev => words(|[a, ..]| a.reverse_bits()),
        Popcount => words(|[a, ..]| a.count_ones()),
        Clz if !operation.has(Flag::Mask) => {
            fields(bits, move |[a, ..]| a.leading_zeros() - (32 - bits))
        }
        _ => return None,
    })
}
