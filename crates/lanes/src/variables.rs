//! Loads and stores of the variables that stayed in memory. Each element is a row of all the lanes.

use shadelane_ir::{Inst, Memory, Op, Type, Value};

use crate::writer::Writer;

/// The longest variable that is indexed by selects when lanes disagree on the index.
const MAX_SELECTED_LEN: u32 = 8;

impl Writer<'_> {
    pub(crate) fn access_variable(
        &mut self,
        mut inst: Inst,
        variable: &Memory,
        active: Value,
    ) -> Value {
        if (inst.op, variable.ty) == (Op::Store, Type::Bool) {
            inst.operands[1] = self.mask_to_word(inst.operands[1]);
        }
        let word = self.access_words(&inst, variable.len, active);
        match inst.ty {
            Type::Bool => self.by(Op::INe, word, 0),
            _ => word,
        }
    }

    fn access_words(&mut self, inst: &Inst, len: u32, active: Value) -> Value {
        let (memory, [index, value, ..]) = (inst.memory().0, inst.operands);
        let is_load = inst.op == Op::Load;
        let own = self.by(Op::IMul, self.vector, self.shape.width);
        let start_of = |this: &mut Self, element| {
            let row = this.by(Op::IMul, element, this.shape.group_lanes());
            this.add(row, own)
        };
        let access = |this: &mut Self, [load, store]: [Op; 2], place, mask| match is_load {
            true => this.op_with(load, memory, &[place, mask]),
            false => {
                let mask = this.and(active, mask);
                this.op_with(store, memory, &[place, value, mask])
            }
        };
        let is_in_range = self.by(Op::ULt, index, len);
        if self.is_scalar(index) {
            let start = start_of(self, index);
            access(self, [Op::LoadRow, Op::StoreRow], start, is_in_range)
        } else if len > MAX_SELECTED_LEN {
            let start = start_of(self, index);
            let word = self.add(start, self.lane);
            access(self, [Op::Gather, Op::Scatter], word, is_in_range)
        } else {
            (0..len).fold(self.word(0), |others, element| {
                let is_chosen = self.by(Op::IEq, index, element);
                let element = self.word(element);
                let start = start_of(self, element);
                let word = access(self, [Op::LoadRow, Op::StoreRow], start, is_chosen);
                if is_load {
                    self.op(Op::Or, &[others, word])
                } else {
                    word
                }
            })
        }
    }
}
