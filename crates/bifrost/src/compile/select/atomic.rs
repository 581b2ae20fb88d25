//! Atomics. All but the exchanges take both units of a tuple, and a third instruction after it.

use shadelane_ir::{AtomicOp, Inst, Value};

use super::Selector;
use super::emit::{Operand, action};
use crate::compile::mir::{self, Action, Arg, Effect, Vector, access};
use crate::isa::{Flag, Opcode};

impl Selector<'_> {
    pub(super) fn atomic(&mut self, inst: &Inst) -> Operand {
        let (row, offset) = self.locate(inst);
        let effect = Effect::writing(self.kind(row.segment));
        self.flush_stores(effect.writes);
        let (address, segment) = self.address(row, offset);
        self.atomic_at(address, segment, inst.atomic, &inst.operands[1..], effect)
    }

    /// `values` are the operand and, for a comparison, what is expected.
    pub(super) fn atomic_at(
        &mut self,
        mut address: [Operand; 2],
        segment: Option<Flag>,
        op: AtomicOp,
        values: &[Value],
        effect: Effect,
    ) -> Operand {
        let value = self.word(values[0]);
        let flag = match op {
            AtomicOp::Swap | AtomicOp::CompareSwap => {
                let expected = (op == AtomicOp::CompareSwap).then(|| self.word(values[1]));
                let opcode = if expected.is_some() {
                    Opcode::Acmpxchg
                } else {
                    Opcode::Axchg
                };
                let mut exchange = self.message(access(opcode, 1, segment), address, effect);
                exchange.staged = self
                    .out
                    .gather(&Vec::from_iter([value].into_iter().chain(expected)), 0);
                exchange.results = Vector::new(exchange.staged.first, 1);
                let old = exchange.results.first;
                self.out.push(exchange);
                return old.into();
            }
            AtomicOp::Insert => unreachable!("it is refused as a feature of the CPU alone"),
            AtomicOp::Add => Flag::Aadd,
            AtomicOp::SMin => Flag::Asmin,
            AtomicOp::SMax => Flag::Asmax,
            AtomicOp::UMin => Flag::Aumin,
            AtomicOp::UMax => Flag::Aumax,
            AtomicOp::And => Flag::Aand,
            AtomicOp::Or => Flag::Aor,
            AtomicOp::Xor => Flag::Axor,
        };
        if segment.is_some() {
            address = self.shared_address(address[0]);
        }
        if address.iter().any(|part| matches!(part.arg, Arg::Word(_))) {
            address = address.map(|part| self.out.register(part).into());
        }
        let [low, high] = address;
        let by_one = match (flag, value.arg) {
            (Flag::Aadd, Arg::Constant(1)) => Some(Flag::Ainc),
            (Flag::Aadd, Arg::Constant(u32::MAX)) => Some(Flag::Adec),
            _ => None,
        };
        let staged = self
            .out
            .gather(&[value][..usize::from(by_one.is_none())], 2);
        let (first_half, third) = match by_one {
            Some(by_one) => (
                action(Opcode::AtomC1Return, &[Flag::I32, by_one], &address),
                high,
            ),
            None => (
                action(
                    Opcode::AtomCReturn,
                    &[Flag::I32, flag],
                    &[low, high, staged.first.into()],
                ),
                staged.first.into(),
            ),
        };
        let results = Vector::new(staged.first, 2);
        self.out.push(mir::Inst {
            partner: Some(first_half),
            staged,
            results,
            effect,
            ..mir::Inst::new(
                action(Opcode::AtomCx, &[], &[low, high, third]),
                self.out.span,
            )
        });
        // A warp's atomics are combined, and this works out the one thread's old value.
        self.out.pure(
            Opcode::AtomPost,
            &[Flag::I32, flag],
            &[results.word(0).into(), results.word(1).into()],
        )
    }

    /// The global address of a byte of shared memory.
    fn shared_address(&mut self, offset: Operand) -> [Operand; 2] {
        let offset = self.out.register(offset);
        let words = [(); 2].map(|()| self.out.code.new_word());
        let half = |source: Operand, dest| Action {
            dest: Some(dest),
            ..action(Opcode::SegAdd, &[Flag::Wls], &[source])
        };
        self.out.push(mir::Inst {
            partner: Some(half(offset.into(), words[0])),
            ..mir::Inst::new(half(0.into(), words[1]), self.out.span)
        });
        words.map(Operand::from)
    }
}
