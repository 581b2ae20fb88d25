//! Writes the loads of one [record](crate::records) together.

use shadelane_ir::{Node, Op, Value};

use super::{ACTIVE, Masker};
use crate::records;

impl Masker<'_, '_> {
    /// Writes the first node, if it loads a member of a record, and the other members' loads too.
    pub(super) fn load_record(&mut self, nodes: &[Node]) -> bool {
        let Node::Inst(value) = nodes[0] else {
            return false;
        };
        let load = &self.function.insts[value];
        if load.op != Op::Load || self.uniformity.is_uniform(value) {
            return false;
        }
        if let Some(place) = self.preloaded.iter().position(|&early| early == value) {
            self.preloaded.swap_remove(place);
            return true;
        }
        let (memory, index) = (load.memory(), self.values[load.operands[0]]);
        if self.kernel.memories[memory].is_variable() {
            return false;
        }
        let members = records::members(self.function, value, &nodes[1..]);
        let Some(words) = (self.out).load_members(memory, index, &members, self.state[ACTIVE])
        else {
            return false;
        };
        let loads: Vec<Value> = members.into_iter().flatten().collect();
        self.bind(&loads, &words);
        self.preloaded.extend(&loads[1..]);
        true
    }
}
