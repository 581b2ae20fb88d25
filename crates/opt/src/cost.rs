//! Rough costs, in simple instructions, for deciding what is worth a branch or a copy.

use shadelane_ir::{Function, Node, Op, Region};

/// About how many simple instructions an op takes.
pub fn op_cost(op: Op) -> u32 {
    use Op::*;
    match op {
        Const | Param | FNeg | BNot => 0,
        Fract | FloatBits | FToS | FToU | UMulHigh | Load | Store | Ddx | Ddy => 2,
        FMinNsz | FMaxNsz | PseudoMin | PseudoMax => 1,

        FDiv | Sqrt | Shuffle => 4,
        Combine => 10,
        InverseSqrt | SMulHigh | HalfToF | LeadingZeros => 8,
        Sin | Cos | Exp | Exp2 | Log | Log2 | CountOnes | FToHalf => 13,
        Tan | Asin | Acos | Atan | Atan2 | Atomic | SDiv | UDiv | SRem | URem => 20,
        _ if op.is_composite() => 28,
        _ => 1,
    }
}

/// The cost of running everything in a region once.
pub fn region_cost(function: &Function, region: &Region) -> u32 {
    let mut cost = 0u32;
    region.walk(&mut |node| {
        cost = cost.saturating_add(match node {
            Node::Inst(value) => op_cost(function.insts[*value].op),
            Node::Call(_) => 20,
            _ => 2,
        });
    });
    cost
}
