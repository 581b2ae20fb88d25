//! The largest unsigned value that an op can give, which removes clamps and bounds checks.

use shadelane_ir::{Inst, Op, subgroup};

/// All ones from the top set bit down.
pub(crate) fn fill_below(bound: u32) -> u32 {
    u32::MAX.checked_shr(bound.leading_zeros()).unwrap_or(0)
}

/// `bounds` are those of the operands, and `constant` the second operand's bits if it has any.
pub(crate) fn upper_bound(inst: &Inst, bounds: [u32; 4], constant: Option<u32>) -> u32 {
    let [a, b, c, _] = bounds;
    match (inst.op, constant) {
        (Op::IAdd, _) => a.saturating_add(b),
        (Op::IMul, _) => a.saturating_mul(b),
        (Op::Shl, Some(count)) => a.saturating_mul(1 << (count % 32)),
        (Op::UShr, Some(count)) => a >> (count % 32),
        (Op::UDiv, Some(divisor @ 1..)) => a / divisor,
        (Op::URem, Some(divisor @ 1..)) => a.min(divisor - 1),
        (Op::UShr | Op::UDiv | Op::URem | Op::FirstLane | Op::Permute, _) => a,
        (Op::OtherVector | Op::Shuffle, _) => a,
        (Op::SubgroupLane, _) => subgroup::SIZE - 1,
        (Op::UMulHigh, _) => ((u64::from(a) * u64::from(b)) >> 32) as u32,
        (Op::And | Op::UMin, _) => a.min(b),
        (Op::Or | Op::Xor, _) => fill_below(a | b),
        (Op::SMax, _) if a.min(b) <= i32::MAX as u32 => a.max(b).min(i32::MAX as u32),
        (Op::UMax, _) => a.max(b),
        (Op::Select, _) => b.max(c),
        (Op::CountOnes | Op::LeadingZeros, _) => 32,
        (Op::FToHalf, _) => 0xffff,
        (Op::Length, _) => i32::MAX as u32,
        _ => u32::MAX,
    }
}
