//! Rewrites of one instruction into something simpler with the same bits, NaN payloads aside.
//!
//! A constant is always the second operand of an op that commutes. No rule gives worse code than
//! it matched.

mod float;
mod integer;
mod logic;

use shadelane_ir::{Inst, Op, Space, Type, Value};

use crate::Emitter;

impl Emitter<'_> {
    pub(crate) fn fold(&mut self, inst: &Inst) -> Option<Value> {
        if inst.op.names_memory() {
            return self.fold_memory(inst);
        }
        if inst.args().iter().all(|&arg| self.known(arg).is_some()) {
            let args = inst.operands.map(|arg| self.definition(arg).imm);
            let bits = match inst.op {
                Op::Any | Op::FirstLane | Op::OneLane | Op::Permute => Some(args[0]),
                op => op.evaluate(args),
            };
            return bits.map(|bits| self.constant(inst.ty, bits));
        }
        match inst.op {
            Op::Select => self.fold_select(inst),
            Op::Permute => self.known(inst.operands[0]).map(|_| inst.operands[0]),
            _ if inst.ty == Type::Bool => self.fold_logic(inst),
            _ => self.fold_float(inst).or_else(|| self.fold_integer(inst)),
        }
    }

    fn fold_memory(&mut self, inst: &Inst) -> Option<Value> {
        let memory = &self.memories()[inst.memory()];
        let bits = match (inst.op, &memory.space) {
            (Op::Length, _) => memory.fixed_len()?,
            (Op::Load | Op::LoadOne, Space::Constant(words)) => {
                let index = self.known(inst.operands[0])?;
                words.get(index as usize).copied().unwrap_or(0)
            }
            _ => return None,
        };
        Some(self.word(bits))
    }

    /// The operands of `value`, if `op` defines it.
    #[inline]
    pub fn operands_of(&self, value: Value, op: Op) -> Option<[Value; 4]> {
        let inst = self.definition(value);
        (inst.op == op).then_some(inst.operands)
    }

    /// The first operand of `value`, if `op` defines it.
    #[inline]
    fn operand_of(&self, value: Value, op: Op) -> Option<Value> {
        self.operands_of(value, op).map(|operands| operands[0])
    }
}
