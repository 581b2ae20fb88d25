//! Keeps small arrays in registers even where they are indexed at run time.
//!
//! The registers cannot be indexed, so an access becomes a select for each element. For a few
//! elements that is cheaper than a message to the thread's memory, which takes a clause.

use shadelane_ir::{Inst, Module, Op, Space, Type, Value};
use shadelane_opt::{Emitter, Lowering, Options, rewrite};

const MAX_ELEMENTS: u32 = 4;

/// Makes every index into a small array a constant, and says whether any was not.
pub fn index_by_selects(module: &mut Module) -> bool {
    let mut selects = Selects { changed: false };
    if module.has_inst(|inst| inst.op == Op::Load) {
        let options = Options {
            hoist: false,
            select_cost: 0,
            ..Options::default()
        };
        rewrite(module, &options.rolled(), &mut selects);
    }
    selects.changed
}

struct Selects {
    changed: bool,
}

impl Lowering for Selects {
    fn inst(&mut self, emitter: &mut Emitter<'_>, inst: &Inst) -> Option<Value> {
        let [index, value, ..] = inst.operands;
        let is_indexed = matches!(inst.op, Op::Load | Op::Store) && emitter.known(index).is_none();
        let memory = is_indexed.then(|| &emitter.memories()[inst.memory()])?;
        let is_own = memory.is_variable() || matches!(memory.space, Space::Constant(_));
        if !is_own || memory.len > MAX_ELEMENTS || memory.ty != Type::Word {
            return None;
        }
        self.changed = true;
        let mut result = None;
        for element in 0..memory.len {
            let element = emitter.word(element);
            let is_meant = emitter.op(Op::IEq, &[index, element]);
            let held = emitter.op_with(Op::Load, inst.imm, &[element]);
            result = Some(match inst.op {
                Op::Load => emitter.op(Op::Select, &[is_meant, held, result.unwrap_or(held)]),
                _ => {
                    let new = emitter.op(Op::Select, &[is_meant, value, held]);
                    emitter.op_with(Op::Store, inst.imm, &[element, new])
                }
            });
        }
        result
    }
}
