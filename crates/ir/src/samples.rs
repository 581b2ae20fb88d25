//! Where a pixel's samples are.

use crate::{Builder, Op, Value};

/// The x and y of each of four samples, in sixteenths of a pixel from its top left.
pub const FOUR: [[u32; 2]; 4] = [[6, 2], [14, 6], [2, 10], [10, 14]];
/// The same for a pixel's only sample.
pub const CENTRE: [u32; 2] = [8, 8];

/// The x and y of a sample, from 0 to 1, in a pixel that has `count` of them: 1 or 4.
pub fn position(builder: &mut Builder, count: Value, sample: Value) -> [Value; 2] {
    [0, 1].map(|axis| {
        let digits = FOUR
            .iter()
            .rev()
            .fold(0, |digits, own| digits << 8 | own[axis]);
        let [digits, one, three, mask, centre] =
            [digits, 1, 3, 0xff, CENTRE[axis]].map(|bits| builder.word(bits));
        let shift = builder.op(Op::Shl, &[sample, three]);
        let shifted = builder.op(Op::UShr, &[digits, shift]);
        let (own, is_alone) = (
            builder.op(Op::And, &[shifted, mask]),
            builder.op(Op::IEq, &[count, one]),
        );
        let sixteenths = builder.op(Op::Select, &[is_alone, centre, own]);
        let factors = [
            builder.op(Op::SToF, &[sixteenths]),
            builder.float(1.0 / 16.0),
        ];
        builder.op(Op::FMul, &factors)
    })
}
