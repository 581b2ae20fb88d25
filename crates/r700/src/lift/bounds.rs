//! The values that an index can have.

use shadelane_ir::{Function, Op, Value};

/// How many definitions are looked through.
const DEPTH: u32 = 6;

/// The least and the most that a signed word can be.
#[derive(Clone, Copy)]
pub(super) struct Bounds {
    pub least: i64,
    pub most: i64,
}

impl Bounds {
    const ANY: Self = Self {
        least: i32::MIN as i64,
        most: i32::MAX as i64,
    };

    pub fn of(function: &Function, value: Value) -> Self {
        Self::within(function, value, DEPTH)
    }

    /// What may wrap round can be anything.
    fn new(least: i64, most: i64) -> Self {
        let wraps = least < Self::ANY.least || most > Self::ANY.most;
        if wraps {
            Self::ANY
        } else {
            Self { least, most }
        }
    }

    fn times(self, factor: i64) -> Self {
        let [a, b] = [self.least, self.most].map(|end| end * factor);
        Self::new(a.min(b), a.max(b))
    }

    fn within(function: &Function, value: Value, depth: u32) -> Self {
        if let Some(bits) = function.constant(value) {
            let value = bits.cast_signed().into();
            return Self::new(value, value);
        }
        let inst = &function.insts[value];
        let (&[.., a, b], Some(depth)) = (inst.args(), depth.checked_sub(1)) else {
            return Self::ANY;
        };
        let count = function.constant(b).filter(|&count| count < 32);
        let [a, b] = [a, b].map(|operand| Self::within(function, operand, depth));
        match (inst.op, count) {
            (Op::SMin, _) => Self::new(a.least.min(b.least), a.most.min(b.most)),
            (Op::SMax, _) => Self::new(a.least.max(b.least), a.most.max(b.most)),
            (Op::Select, _) => Self::new(a.least.min(b.least), a.most.max(b.most)),
            (Op::And | Op::UMin, _) => {
                let natural = [a, b].into_iter().filter(|side| side.least >= 0);
                let most = natural.map(|side| side.most).min();
                most.map_or(Self::ANY, |most| Self::new(0, most))
            }
            (Op::IAdd, _) => Self::new(a.least + b.least, a.most + b.most),
            (Op::ISub, _) => Self::new(a.least - b.most, a.most - b.least),
            (Op::IMul, _) if b.least == b.most => a.times(b.most),
            (Op::IMul, _) if a.least == a.most => b.times(a.most),
            (Op::Shl, Some(count)) => a.times(1 << count),
            (Op::UShr, Some(count)) => Self::new(0, (u32::MAX >> count).into()),
            _ => Self::ANY,
        }
    }
}
