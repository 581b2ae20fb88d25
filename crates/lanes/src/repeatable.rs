//! Whether a job can be run again, after a run that may have computed wrong floats.

use shadelane_ir::{Module, Node, Op, Region, Table, Value};

/// Whether a second run overwrites all that a first one wrote, and reads none of it.
///
/// So it is for a picture with no `discard`: where it stores follows from integers alone.
pub(crate) fn is_repeatable(kernel: &Module) -> bool {
    let function = kernel.entry();
    let constants = function.insts.iter().map(|inst| inst.op == Op::Const);
    let mut search = Search {
        kernel,
        is_certain: constants.collect(),
    };
    for &id in &function.params {
        search.is_certain[id] = true;
    }
    search.region(&function.body, true)
}

struct Search<'a> {
    kernel: &'a Module,
    /// The values that no float has a say in.
    is_certain: Table<Value, bool>,
}

impl Search<'_> {
    /// `is_certain` says that no float decides which invocations get here.
    fn region(&mut self, region: &Region, is_certain: bool) -> bool {
        region.nodes.iter().all(|node| match node {
            Node::Inst(value) => self.inst(*value, is_certain),
            Node::If(branch) => {
                let is_certain = is_certain && self.is_certain[branch.condition];
                node.regions().all(|arm| self.region(arm, is_certain))
            }
            _ => node.regions().all(|inner| self.region(inner, false)),
        })
    }

    fn inst(&mut self, value: Value, is_certain: bool) -> bool {
        use Op::*;
        let (inst, memories) = (&self.kernel.entry().insts[value], &self.kernel.memories);
        let is_exact = match inst.op {
            Load | Length => memories[inst.memory()].is_read_only() || inst.op == Length,
            IAdd | ISub | IMul | UDiv | URem | SDiv | SRem | UMin | SMin | SMax => true,
            And | Or | Xor | Shl | UShr | SShr | Select | BAnd | BOr | BNot => true,
            IEq | INe | SLt | SLe | ULt | ULe => true,
            _ => false,
        };
        self.is_certain[value] = is_exact && inst.args().iter().all(|&arg| self.is_certain[arg]);
        match inst.op {
            Discard => false,
            Load | Store | Atomic if !memories[inst.memory()].is_bound() => true,
            Load => memories[inst.memory()].is_read_only(),
            Store => is_certain && self.is_certain[inst.operands[0]],
            op => op != Atomic,
        }
    }
}
