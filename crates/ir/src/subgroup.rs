//! Subgroups: runs of [`SIZE`] invocations that can read each other's values.
//!
//! A work group is cut into subgroups in the order of its local indices. In a fragment shader a
//! subgroup is one quad, and its other lanes are inactive. The size is the same on every back end,
//! and so is the order in which floats are added.

use crate::Op;

/// The lanes of a subgroup.
pub const SIZE: u32 = 16;

/// In the `Inst::imm` of a subgroup op, it says that each quad is a subgroup.
pub const IN_QUADS: u32 = 1 << 16;

/// The ops that can combine lanes, each with the value that changes no other.
const COMBINERS: [(Op, u32); 13] = [
    (Op::IAdd, 0),
    (Op::IMul, 1),
    (Op::SMin, i32::MAX as u32),
    (Op::SMax, i32::MIN as u32),
    (Op::UMin, u32::MAX),
    (Op::UMax, 0),
    (Op::And, u32::MAX),
    (Op::Or, 0),
    (Op::Xor, 0),
    (Op::FAdd, 0),
    (Op::FMul, 1f32.to_bits()),
    (Op::FMin, f32::INFINITY.to_bits()),
    (Op::FMax, f32::NEG_INFINITY.to_bits()),
];

/// Whose values an [`Op::Combine`] takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// Those of the aligned run of this many lanes, which is a power of two. Neighbours are
    /// combined first, then neighbouring pairs, and so on.
    Cluster(u32),
    /// Those up to this lane. Each lane takes in the lane 1 before, then 2, 4 and 8.
    Inclusive,
    /// Those before this lane: what the lane before gets from `Inclusive`.
    Exclusive,
}

/// What an [`Op::Combine`] does. Inactive lanes count as `identity`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Combination {
    pub op: Op,
    pub identity: u32,
    pub scope: Scope,
}

impl Combination {
    /// The `Inst::imm` for an associative op.
    pub fn encode(op: Op, scope: Scope) -> u32 {
        let index = COMBINERS.iter().position(|own| own.0 == op);
        let scope = match scope {
            Scope::Cluster(size) => size.clamp(1, SIZE).ilog2(),
            Scope::Inclusive => 5,
            Scope::Exclusive => 6,
        };
        index.expect("the op is associative") as u32 | scope << 8
    }

    pub fn decode(imm: u32) -> Self {
        let (op, identity) = COMBINERS[(imm & 0xff) as usize % COMBINERS.len()];
        let scope = match imm >> 8 & 7 {
            log @ ..5 => Scope::Cluster(1 << log),
            5 => Scope::Inclusive,
            _ => Scope::Exclusive,
        };
        Self {
            op,
            identity,
            scope,
        }
    }

    /// The result in each lane, from the value in each active one.
    pub fn evaluate(self, values: [Option<u32>; SIZE as usize]) -> [u32; SIZE as usize] {
        let apply = |a, b| self.op.evaluate([a, b, 0, 0]).expect("the op is pure");
        let mut lanes = values.map(|value| value.unwrap_or(self.identity));
        let reach = match self.scope {
            Scope::Cluster(size) => size,
            _ => SIZE,
        };
        for step in (0..reach.ilog2()).map(|log| 1 << log) {
            lanes = std::array::from_fn(|lane| match self.scope {
                Scope::Cluster(_) => apply(lanes[lane], lanes[lane ^ step]),
                _ if lane < step => lanes[lane],
                _ => apply(lanes[lane], lanes[lane - step]),
            });
        }
        if self.scope == Scope::Exclusive {
            lanes.rotate_right(1);
            lanes[0] = self.identity;
        }
        lanes
    }
}
