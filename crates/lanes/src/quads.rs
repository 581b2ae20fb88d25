//! What needs a pixel's neighbours: derivatives, and knowing when a whole quad is discarded.

use shadelane_ir::{Op, Value};

use crate::writer::Writer;

impl Writer<'_> {
    /// `active` is `None` where quads are known to be whole.
    pub(crate) fn derivative(&mut self, op: Op, value: Value, active: Option<Value>) -> Value {
        let step = if op == Op::Ddx { 1 } else { self.shape.columns };
        let lanes = [
            self.by(Op::Or, self.lane, step),
            self.by(Op::And, self.lane, !step),
        ];
        let ends = lanes.map(|lane| self.op(Op::Permute, &[value, lane]));
        let slope = self.op(Op::FSub, &ends);
        let Some(active) = active else {
            return slope;
        };
        let has_neighbour = self.neighbour(active, step);
        let zero = self.word(0);
        self.select(has_neighbour, slope, zero)
    }

    /// The lanes whose quad has any lane of `mask`.
    pub(crate) fn whole_quads(&mut self, mask: Value) -> Value {
        [1, self.shape.columns]
            .into_iter()
            .fold(mask, |mask, step| {
                let other = self.neighbour(mask, step);
                self.or(mask, other)
            })
    }

    fn neighbour(&mut self, mask: Value, step: u32) -> Value {
        let other = self.by(Op::Xor, self.lane, step);
        self.permute_mask(mask, other)
    }
}
