//! The built-in inputs that follow from others.

use shadelane_ir::{Builder, Input, Op, Value, subgroup};
use smallvec::smallvec;

use super::{Math, Scalars};
use crate::operators::BinaryOp;

/// An input that is computed, and not passed in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Derived {
    LocalIndex,
    SubgroupSize,
    SubgroupLane,
    SubgroupId,
    SubgroupCount,
    /// Four words, with a bit for each lane that compares so with this one.
    LaneMask(BinaryOp),
}

impl Derived {
    /// `input` gives a parameter of the entry point.
    pub fn compute(
        self,
        builder: &mut Builder,
        local_size: [u32; 3],
        input: &mut dyn FnMut(&mut Builder, Input) -> Value,
    ) -> Scalars {
        smallvec![match self {
            Derived::LocalIndex => {
                let [x, y, z] = [0, 1, 2].map(|axis| input(builder, Input::LocalId(axis)));
                let m = &mut Math::Emit(builder);
                [(local_size[1], y), (local_size[0], x)].into_iter().fold(
                    z,
                    |outer, (size, inner)| {
                        let start = m.with_word(Op::IMul, outer, size);
                        m.op(Op::IAdd, &[start, inner])
                    },
                )
            }
            Derived::SubgroupSize => builder.word(subgroup::SIZE),
            Derived::SubgroupLane => builder.op(Op::SubgroupLane, &[]),
            Derived::SubgroupId => {
                let index = Derived::LocalIndex.compute(builder, local_size, input)[0];
                Math::Emit(builder).with_word(Op::UDiv, index, subgroup::SIZE)
            }
            Derived::SubgroupCount =>
                builder.word(local_size.iter().product::<u32>().div_ceil(subgroup::SIZE)),
            Derived::LaneMask(op) => {
                let m = &mut Math::Emit(builder);
                let zero = m.word(0);
                return smallvec![lane_mask(m, op), zero, zero, zero];
            }
        }]
    }
}

/// A bit for each lane that compares so with this one.
pub(crate) fn lane_mask(m: &mut Math, op: BinaryOp) -> Value {
    let all = (1 << subgroup::SIZE) - 1;
    let (pattern, flipped) = match op {
        BinaryOp::GreaterEqual => (all, 0),
        BinaryOp::Greater => (all - 1, 0),
        BinaryOp::Less => (all, all),
        BinaryOp::LessEqual => (all - 1, all),
        _ => (1, 0),
    };
    let (pattern, lane) = (m.word(pattern), m.op(Op::SubgroupLane, &[]));
    let shifted = m.op(Op::Shl, &[pattern, lane]);
    let within = m.with_word(Op::And, shifted, all);
    m.with_word(Op::Xor, within, flipped)
}
