//! Instructions with several results: fetches, gradients and `CUBE`.

use shadelane_ir::{self as ir, Call, Callee, Op, Span, Value};

use super::Selector;
use crate::isa::{AluOp, FIRST_TEXTURE, Fetch, FetchOp};
use crate::machine::{Inst, Kind, Src};

/// What makes two instructions of a run the same.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct Key(Option<AluOp>, Vec<Fetch>, Vec<Src>);

impl Key {
    pub fn of(inst: &Inst) -> Self {
        let span = Span::default();
        let steps = match &inst.kind {
            Kind::Fetch(steps) => steps.iter().map(|&step| Fetch { span, ..step }).collect(),
            _ => Vec::new(),
        };
        Key(inst.op(), steps, inst.sources.to_vec())
    }
}

impl Selector<'_> {
    /// The place in the run of an instruction, which is made if the run has none like it.
    pub(super) fn share(&mut self, key: Key, make: impl FnOnce(&mut Self) -> Inst) -> usize {
        if let Some(&at) = self.run.shared.get(&key) {
            return at;
        }
        let inst = make(self);
        let at = self.push(inst);
        self.run.shared.insert(key, at);
        at
    }

    /// Makes `value` one result of the instruction at `at`.
    fn take_result(&mut self, value: Value, at: usize, result: usize) {
        self.regs[value] = *self.run.insts[at].results[result].get_or_insert(value.index());
        self.run.defined_at.insert(value, at);
    }

    fn fetch(&mut self, steps: Vec<Fetch>, sources: &[Src]) -> usize {
        let inst = Inst::new(Kind::Fetch(steps), sources, None);
        self.share(Key::of(&inst), |_| inst)
    }

    pub(super) fn call(&mut self, call: &Call) {
        let Callee::Texture(texture) = call.callee else {
            unreachable!("only fetches are left after lowering");
        };
        self.span = call.span;
        let sources: Vec<Src> = call.args.iter().map(|&arg| self.plain(arg)).collect();
        let at = self.fetch(self.unit.fetches.0[texture.texture].clone(), &sources);
        for (index, &result) in call.results.iter().enumerate() {
            self.take_result(result, at, index);
        }
    }

    /// A constant at a known place comes through the cache, and any other by a fetch.
    pub(super) fn constant(
        &mut self,
        value: Value,
        inst: &ir::Inst,
        buffer: u8,
        channel: u8,
    ) -> Option<Inst> {
        let cached = self.plain(value);
        if cached.reg().is_none() {
            return Some(Inst::copy(value.index(), cached));
        }
        let zero = Src::bits(0);
        let sources = [self.plain(inst.operands[0]), zero, zero, zero];
        let at = self.fetch(vec![Fetch::of_constants(buffer)], &sources);
        self.take_result(value, at, channel.into());
        None
    }

    /// One fetch takes up to four derivatives, if their operands are ready for it.
    pub(super) fn gradient(&mut self, value: Value, inst: &ir::Inst) {
        let (operand, axis) = (inst.operands[0], usize::from(inst.op == Op::Ddy));
        let ready = self.run.defined_at.get(&operand);
        let has_room = |&(at, taken): &(usize, usize)| taken < 4 && ready.is_none_or(|&r| r < at);
        let (at, channel) = self.run.gradients[axis]
            .filter(has_room)
            .unwrap_or_else(|| {
                let fetch = Fetch {
                    op: [FetchOp::GetGradientsH, FetchOp::GetGradientsV][axis],
                    resource: FIRST_TEXTURE,
                    normalized: [true; 4],
                    ..Fetch::default()
                };
                let inst = Inst::new(Kind::Fetch(vec![fetch]), &[Src::bits(0); 4], None);
                (self.push(inst), 0)
            });
        self.run.insts[at].sources[channel] = self.plain(operand);
        self.run.gradients[axis] = Some((at, channel + 1));
        self.take_result(value, at, channel);
    }

    pub(super) fn cube(&mut self, value: Value, inst: &ir::Inst, result: u8) {
        let [x, y, z] = [0, 1, 2].map(|axis| self.modified(inst.operands[axis]));
        let mut cube = Inst::alu(AluOp::CubeFace, &[z, y, z, x, x, z, y, z], None);
        let at = self.share(Key::of(&cube), |selector| {
            selector.fit_constants(&mut cube);
            cube
        });
        self.take_result(value, at, result.into());
        self.code.pins[self.regs[value]].channel = Some(result);
    }
}
