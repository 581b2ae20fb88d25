//! Writes a [`Lookup`]: a table for the block of cells around the step, or else the plain code.

use shadelane_ir::math::ROUNDER;
use shadelane_ir::{Op, Type, Value};

use super::{ACTIVE, Masker};
use crate::cells::Lookup;

/// Where each lane's cell is in the table.
struct Block {
    /// Each key, and what it is in each of the table's lanes.
    keys: Vec<(Value, Value)>,
    index: Value,
    /// Whether every active lane's cell is in the block.
    holds_all: Value,
}

impl Masker<'_, '_> {
    pub(super) fn look_up(&mut self, lookup: &Lookup) {
        let is_uniform = |value: &Value| self.uniformity.is_uniform(*value);
        let mut keys = lookup.keys.clone();
        keys.retain(|key| !is_uniform(key));
        let results = if keys.is_empty() || !lookup.uniforms.iter().all(is_uniform) {
            self.compute(&[], &lookup.own_steps, &lookup.results)
        } else {
            self.out.flush_stores();
            let block = self.block_around(&keys);
            self.out.begin_if(block.holds_all);
            let tables = self.compute(&block.keys, &lookup.steps, &lookup.results);
            let pick = |table| match self.out.definition(table).ty {
                Type::Bool => self.out.permute_mask(table, block.index),
                _ => self.out.op(Op::Permute, &[table, block.index]),
            };
            let picked: Vec<Value> = tables.into_iter().map(pick).collect();
            self.out.begin_else(&picked);
            let computed = self.compute(&[], &lookup.own_steps, &lookup.results);
            self.out.end_if(&computed)
        };
        self.bind(&lookup.results, &results);
    }

    /// Writes `steps` with some values replaced, and leaves no trace of either in the value map.
    fn compute(
        &mut self,
        replaced: &[(Value, Value)],
        steps: &[Value],
        results: &[Value],
    ) -> Vec<Value> {
        let touched = replaced.iter().map(|(old, _)| old).chain(steps);
        let before: Vec<_> = touched.map(|&old| (old, self.values[old])).collect();
        for &(old, new) in replaced {
            self.values[old] = new;
        }
        for &step in steps {
            self.values[step] = self.inst(step);
        }
        let results = self.map(results);
        for (old, new) in before {
            self.values[old] = new;
        }
        results
    }

    /// Shares a vector's lanes among the keys, with the middle of the step in the middle.
    ///
    /// The arithmetic only has to be right most of the time, since each lane checks what it finds.
    fn block_around(&mut self, keys: &[Value]) -> Block {
        let out = &mut *self.out;
        let [vector, lane] = out.shape.middle();
        let (lane, mut start) = (out.word(lane), out.float(ROUNDER));
        let (mut bits_left, mut stride) = (out.shape.width.ilog2(), 1);
        let mut axes = Vec::new();
        for (place, &key) in keys.iter().enumerate() {
            let bits = bits_left.div_ceil((keys.len() - place) as u32);
            let (rounding, side) = (&self.function.insts[key], 1u32 << bits);
            let middle = out.op_with(
                Op::OneLane,
                vector,
                &[self.values[rounding.operands[0]], lane],
            );
            let reach = out.float((side - 1) as f32 / 2.0);
            let corner = out.op(Op::FSub, &[middle, reach]);
            let first = out.op(rounding.op, &[corner]);

            let offset = out.by(Op::UDiv, out.lane, stride);
            let offset = out.by(Op::URem, offset, side);
            let offset = out.op(Op::SToF, &[offset]);
            let [forwards, backwards] = [1.0, -1.0].map(|sign| out.float(sign * stride as f32));
            start = out.op(Op::Fma, &[first, backwards, start]);
            axes.push((key, out.op(Op::FAdd, &[first, offset]), forwards));
            (bits_left, stride) = (bits_left - bits, stride * side);
        }

        let index = axes.iter().fold(start, |index, &(key, _, stride)| {
            out.op(Op::Fma, &[self.values[key], stride, index])
        });
        let active = self.state[ACTIVE];
        let hits = axes.iter().fold(active, |hits, &(key, listed, _)| {
            let found = out.op(Op::Permute, &[listed, index]);
            let is_right = out.op(Op::IEq, &[found, self.values[key]]);
            out.and(hits, is_right)
        });
        let misses = out.op(Op::BXor, &[active, hits]);
        Block {
            keys: axes.iter().map(|&(key, listed, _)| (key, listed)).collect(),
            index,
            holds_all: out.none(misses),
        }
    }
}
