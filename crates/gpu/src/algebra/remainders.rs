//! Keeps remainders whole, such as `x - 289 * floor(x / 289)`.
//!
//! Their two sides are large and cancel exactly, which is why people write them. Regrouped with a
//! later sum or product, they would give a result with only the precision of `x`.

use shadelane_ir::{Function, Inst, Op, Precision, Value};

/// How many ops may lie between a rounding and either end of the remainder.
const DEPTH: u32 = 2;

/// Marks each remainder as `precise`.
pub fn protect(function: &mut Function) {
    let mut remainders = Vec::new();
    function.walk_insts(|value, inst| {
        if is_remainder(function, inst) {
            remainders.push(value);
        }
    });
    for value in remainders {
        function.insts[value].precision = Precision::Precise;
    }
}

fn is_remainder(function: &Function, sum: &Inst) -> bool {
    let [a, b, c, _] = sum.operands;
    let is_whole_part = |part, of| is_multiple_of_rounded(function, part, of, DEPTH);
    match sum.op {
        Op::FAdd | Op::FSub => is_whole_part(a, b) || is_whole_part(b, a),
        Op::Fma => is_whole_part(a, c) || is_whole_part(b, c),
        _ => false,
    }
}

fn is_multiple_of_rounded(function: &Function, value: Value, x: Value, depth: u32) -> bool {
    let inst = &function.insts[value];
    let mut args = inst.args().iter();
    match inst.op {
        Op::Floor | Op::Ceil | Op::Trunc | Op::RoundEven => {
            args.any(|&arg| is_scaled(function, arg, x, DEPTH))
        }
        Op::FMul | Op::FNeg if depth > 0 => {
            args.any(|&arg| is_multiple_of_rounded(function, arg, x, depth - 1))
        }
        _ => false,
    }
}

/// Whether `value` is `x`, perhaps scaled and shifted.
fn is_scaled(function: &Function, value: Value, x: Value, depth: u32) -> bool {
    let inst = &function.insts[value];
    let is_linear = matches!(inst.op, Op::FMul | Op::FDiv | Op::Fma | Op::FAdd | Op::FSub);
    let is_of_x = |&arg: &Value| is_scaled(function, arg, x, depth - 1);
    value == x || (is_linear && depth > 0 && inst.args().iter().any(is_of_x))
}
