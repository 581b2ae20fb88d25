//! Subgroup ops, as permutes within a vector and exchanges between the vectors of a gang.
//!
//! With vectors of 8 lanes, a subgroup of 16 is two of them. A sum is then three permutes, by 1, 2
//! and 4, and one exchange with the other vector.

use shadelane_ir::subgroup::{Combination, IN_QUADS, SIZE, Scope};
use shadelane_ir::{Inst, Op, Value};

use crate::writer::Writer;

impl Writer<'_> {
    pub(crate) fn subgroup_op(&mut self, inst: &Inst, active: Value) -> Value {
        let mut subgroup = Subgroup {
            in_quads: inst.imm & IN_QUADS != 0,
            out: self,
        };
        let [value, source, ..] = inst.operands;
        match inst.op {
            Op::SubgroupLane => subgroup.lane(),
            Op::Shuffle => {
                let value = subgroup.or_else(active, value, 0);
                subgroup.shuffle(value, source, 0)
            }
            _ => subgroup.combine(Combination::decode(inst.imm), value, active),
        }
    }
}

struct Subgroup<'a, 'w> {
    out: &'a mut Writer<'w>,
    in_quads: bool,
}

impl Subgroup<'_, '_> {
    fn or_else(&mut self, mask: Value, value: Value, otherwise: u32) -> Value {
        let otherwise = self.out.word(otherwise);
        self.out.select(mask, value, otherwise)
    }

    fn lane(&mut self) -> Value {
        let out = &mut *self.out;
        if self.in_quads {
            let [x, y] = [out.column, out.row].map(|place| out.by(Op::And, place, 1));
            let row = out.by(Op::Shl, y, 1);
            return out.add(row, x);
        }
        let first = out.by(Op::IMul, out.vector, out.shape.width);
        let [first, lane] = [first, out.lane].map(|part| out.by(Op::And, part, SIZE - 1));
        out.add(first, lane)
    }

    /// The value in the lane whose number differs by these bits. A lane that a quad lacks has `absent`.
    fn exchange(&mut self, mut value: Value, mut bits: u32, absent: u32) -> Value {
        let (width, out) = (self.out.shape.width, &mut *self.out);
        if self.in_quads {
            if bits > 3 {
                return out.word(absent);
            }
            bits = bits % 2 + bits / 2 * out.shape.columns;
        }
        if bits >= width {
            value = out.op_with(Op::OtherVector, bits / width, &[value]);
        }
        if bits.is_multiple_of(width) {
            return value;
        }
        let source = out.by(Op::Xor, out.lane, bits % width);
        out.op(Op::Permute, &[value, source])
    }

    fn shuffle(&mut self, value: Value, source: Value, absent: u32) -> Value {
        let lane = self.lane();
        if let Some([a, b, ..]) = self.out.operands_of(source, Op::Xor)
            && let Some(bits) = self.out.known(b).filter(|_| a == lane)
        {
            return self.exchange(value, bits % SIZE, absent);
        }
        let (width, in_vector, out) = (self.out.shape.width, self.out.lane, &mut *self.out);
        let source = out.by(Op::And, source, SIZE - 1);
        let change = out.op(Op::Xor, &[source, lane]);
        if self.in_quads {
            let [across, down] = [1, 2].map(|bit| out.by(Op::And, change, bit));
            let down = out.by(Op::IMul, down, out.shape.columns / 2);
            let change = out.add(across, down);
            let place = out.op(Op::Xor, &[in_vector, change]);
            let (moved, exists) = (
                out.op(Op::Permute, &[value, place]),
                out.by(Op::ULt, source, 4),
            );
            return self.or_else(exists, moved, absent);
        }
        let place = match width {
            ..=SIZE => source,
            _ => out.op(Op::Xor, &[in_vector, change]),
        };
        let (own, vector) = (
            out.op(Op::Permute, &[value, place]),
            out.by(Op::UDiv, change, width),
        );
        (1..SIZE / width).fold(own, |found, bits| {
            let other = out.op_with(Op::OtherVector, bits, &[value]);
            let (moved, is_there) = (
                out.op(Op::Permute, &[other, place]),
                out.by(Op::IEq, vector, bits),
            );
            out.select(is_there, moved, found)
        })
    }

    /// The value `distance` lanes before, and whether there is such a lane.
    fn earlier(&mut self, value: Value, distance: u32) -> [Value; 2] {
        let lane = self.lane();
        let source = self.out.by(Op::ISub, lane, distance);
        let last_without = self.out.word(distance - 1);
        [
            self.shuffle(value, source, 0),
            self.out.op(Op::SLt, &[last_without, lane]),
        ]
    }

    fn combine(&mut self, combination: Combination, value: Value, active: Value) -> Value {
        let Combination {
            op,
            identity,
            scope,
        } = combination;
        let is_election = (op, scope) == (Op::UMin, Scope::Cluster(SIZE)) && value == self.lane();
        if is_election && self.out.known(active).is_some() {
            return self.out.word(0);
        }
        let mut value = self.or_else(active, value, identity);
        if let Scope::Cluster(size) = scope {
            for log in 0..size.ilog2() {
                let other = self.exchange(value, 1 << log, identity);
                value = self.out.op(op, &[value, other]);
            }
            return value;
        }
        for log in 0..SIZE.ilog2() {
            let [other, exists] = self.earlier(value, 1 << log);
            let combined = self.out.op(op, &[value, other]);
            value = self.out.select(exists, combined, value);
        }
        if scope == Scope::Inclusive {
            return value;
        }
        let [other, exists] = self.earlier(value, 1);
        self.or_else(exists, other, identity)
    }
}
