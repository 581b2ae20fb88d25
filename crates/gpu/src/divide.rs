//! Signed division, for chips that each have their own best way to divide sizes.

use shadelane_ir::math::Arithmetic;
use shadelane_ir::{Op, Value};

/// `SDiv` or `SRem`. `divide` gives the quotient and the remainder of two unsigned numbers.
pub fn signed_division<A: Arithmetic<Value = Value>>(
    arithmetic: &mut A,
    op: Op,
    operands: [Value; 2],
    divide: impl FnOnce(&mut A, [Value; 2]) -> [Value; 2],
) -> Value {
    let sizes = operands.map(|operand| arithmetic.op(Op::IAbs, &[operand]));
    let [quotient, remainder] = divide(arithmetic, sizes);
    let (size, sign) = match op {
        Op::SRem => (remainder, operands[0]),
        _ => (quotient, arithmetic.op(Op::Xor, &operands)),
    };
    let zero = arithmetic.word(0);
    let is_negative = arithmetic.op(Op::SLt, &[sign, zero]);
    let negated = arithmetic.op(Op::ISub, &[zero, size]);
    arithmetic.op(Op::Select, &[is_negative, negated, size])
}
