//! Scalar replacement: turns each variable that is only indexed by constants into SSA values.
//!
//! Control flow is structured, so no dominance frontiers are needed. A construct gets one more
//! result, and a loop one more parameter, for each element that is written inside it.

use std::ops::Range;

use rustc_hash::FxHashMap;
use shadelane_ir::{
    Exit, Function, Inst, Label, Memory, MemoryId, Node, Op, Region, Space, Table, Type, Value,
};

/// Each branch inside a block or loop may carry each of its results. Where there are more than this
/// many of both, the variables stay in memory, so that the code does not grow with their product.
const CROWD: usize = 128;

/// Which variables may be promoted.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Scope {
    Locals,
    /// Globals too, which needs the function to be the whole program.
    All,
}

/// One element of a variable.
struct Slot {
    memory: MemoryId,
    ty: Type,
    is_local: bool,
    /// From its first access to just after its last, counted in accesses.
    lifetime: Range<usize>,
    zero: Value,
    current: Value,
    /// The last construct that listed it.
    listed_by: usize,
}

#[derive(Clone, Copy)]
struct Access {
    slot: usize,
    is_store: bool,
}

/// The pass's tables, kept so that one allocation serves a module's functions.
#[derive(Default)]
pub(crate) struct Promoter {
    /// What is known of each memory that the function names: whether it can be promoted.
    promotable: FxHashMap<MemoryId, bool>,
    slots: Vec<Slot>,
    /// The accesses to promote, in program order.
    accesses: Vec<Access>,
    /// The accesses inside each construct, in program order.
    constructs: Vec<Range<usize>>,
    /// The blocks and loops with a crowd of branches inside.
    branchy: Vec<usize>,
    branches: usize,
    next_access: usize,
    next_construct: usize,
    is_promoted: Table<Value, bool>,
    replacements: Table<Value, Value>,
    /// The slots that each open block or loop gives as results.
    targets: Vec<(Label, Vec<usize>)>,
    insts: Table<Value, Inst>,
}

impl Promoter {
    /// Says whether anything was promoted.
    pub(crate) fn promote(
        &mut self,
        function: &mut Function,
        memories: &Table<MemoryId, Memory>,
        scope: Scope,
    ) -> bool {
        if !self.choose(function, memories, scope) {
            return false;
        }
        self.insts = std::mem::take(&mut function.insts);
        self.survey_all(&function.body, memories);
        if self.drop_crowds() {
            self.survey_all(&function.body, memories);
        }
        let zeros = [Type::Word, Type::Bool].map(|ty| Inst::new(Op::Const, ty, 0, &[]));
        let [word, bool] = zeros.map(|zero| self.insts.push(zero));
        for slot in &mut self.slots {
            slot.zero = if slot.ty == Type::Bool { bool } else { word };
            slot.current = slot.zero;
        }
        self.replacements = self.insts.ids().collect();
        self.region(&mut function.body, &[]);
        function.insts = std::mem::take(&mut self.insts);
        true
    }

    fn survey_all(&mut self, body: &Region, memories: &Table<MemoryId, Memory>) {
        self.slots.clear();
        self.accesses.clear();
        self.constructs.clear();
        self.branchy.clear();
        (self.next_access, self.next_construct) = (0, 0);
        self.is_promoted = Table::filled(false, self.insts.len());
        self.survey(body, memories, &mut FxHashMap::default());
    }

    /// Says whether any construct had a crowd of branches, which calls for a new survey.
    fn drop_crowds(&mut self) -> bool {
        for construct in self.branchy.clone() {
            let written = self.written_by(construct);
            if written.len() > CROWD {
                let memories = written.iter().map(|&slot| (self.slots[slot].memory, false));
                self.promotable.extend(memories);
            }
        }
        !self.branchy.is_empty()
    }

    fn choose(&mut self, function: &Function, all: &Table<MemoryId, Memory>, scope: Scope) -> bool {
        self.promotable.clear();
        function.walk_insts(|_, inst| {
            if !inst.op.names_memory() {
                return;
            }
            let memory = &all[inst.memory()];
            if memory.space == Space::Local || (memory.is_variable() && scope == Scope::All) {
                let is_fixed = matches!(inst.op, Op::Load | Op::Store)
                    && (function.constant(inst.operands[0])).is_some_and(|i| i < memory.len);
                *self.promotable.entry(inst.memory()).or_insert(true) &= is_fixed;
            }
        });
        self.promotable.values().any(|&is_fixed| is_fixed)
    }

    fn survey(
        &mut self,
        region: &Region,
        memories: &Table<MemoryId, Memory>,
        numbers: &mut FxHashMap<(MemoryId, u32), usize>,
    ) {
        for node in &region.nodes {
            let start = self.accesses.len();
            let Node::Inst(value) = *node else {
                let construct = self.constructs.len();
                self.constructs.push(start..start);
                self.branches += usize::from(!matches!(node, Node::Call(_)));
                let branches_before = self.branches;
                node.regions()
                    .for_each(|inner| self.survey(inner, memories, numbers));
                self.constructs[construct].end = self.accesses.len();
                if self.branches - branches_before > CROWD && !matches!(node, Node::If(_)) {
                    self.branchy.push(construct);
                }
                continue;
            };
            let inst = &self.insts[value];
            if !inst.op.names_memory() || self.promotable.get(&inst.memory()) != Some(&true) {
                continue;
            }
            let element = (inst.memory(), self.insts[inst.operands[0]].imm);
            let slot = *numbers.entry(element).or_insert_with(|| {
                let memory = &memories[inst.memory()];
                self.slots.push(Slot {
                    memory: inst.memory(),
                    ty: memory.ty,
                    is_local: memory.space == Space::Local,
                    lifetime: start..start,
                    zero: Value(0),
                    current: Value(0),
                    listed_by: usize::MAX,
                });
                self.slots.len() - 1
            });
            self.slots[slot].lifetime.end = start + 1;
            let is_store = inst.op == Op::Store;
            self.accesses.push(Access { slot, is_store });
            self.is_promoted[value] = true;
        }
    }

    /// The slots that a construct writes, leaving out locals that live only inside it.
    fn written_by(&mut self, construct: usize) -> Vec<usize> {
        let inside = self.constructs[construct].clone();
        let mut written = Vec::new();
        for access in self.accesses[inside.clone()].iter().filter(|a| a.is_store) {
            let slot = &mut self.slots[access.slot];
            let escapes = slot.lifetime.start < inside.start || slot.lifetime.end > inside.end;
            if (escapes || !slot.is_local) && slot.listed_by != construct {
                slot.listed_by = construct;
                written.push(access.slot);
            }
        }
        written
    }

    fn replace(&self, values: &mut [Value]) {
        for value in values {
            *value = self.replacements[*value];
        }
    }

    fn current<'a>(&'a self, slots: &'a [usize]) -> impl Iterator<Item = Value> + 'a {
        slots.iter().map(|&slot| self.slots[slot].current)
    }

    /// Gives each slot a new parameter or result, and adds it to `list`.
    fn redefine(&mut self, slots: &[usize], list: &mut Vec<Value>) {
        for &slot in slots {
            let slot = &mut self.slots[slot];
            slot.current = self.insts.push(Inst::new(Op::Param, slot.ty, 0, &[]));
            list.push(slot.current);
        }
    }

    fn region(&mut self, region: &mut Region, yielded: &[usize]) {
        region.nodes.retain_mut(|node| match node {
            Node::Inst(value) => self.inst(*value),
            _ => {
                self.construct(node);
                true
            }
        });
        let (args, slots) = match &mut region.exit {
            Exit::Yield(args) => (args, yielded),
            Exit::Break(label, args) => {
                let target = self.targets.iter().rfind(|(open, _)| open == label);
                (args, &target.expect("a break has a target").1[..])
            }
            Exit::Unreachable => return,
        };
        self.replace(args);
        args.extend(self.current(slots));
    }

    /// Says whether the instruction stays.
    fn inst(&mut self, value: Value) -> bool {
        let mut inst = self.insts[value];
        self.replace(inst.args_mut());
        if !self.is_promoted[value] {
            self.insts[value] = inst;
            return true;
        }
        let access = self.accesses[self.next_access];
        self.next_access += 1;
        let slot = &mut self.slots[access.slot];
        if access.is_store {
            slot.current = inst.operands[1];
        } else {
            self.replacements[value] = slot.current;
        }
        false
    }

    fn construct(&mut self, node: &mut Node) {
        let written = self.written_by(self.next_construct);
        self.next_construct += 1;
        match node {
            Node::Inst(_) => unreachable!("an instruction is not a construct"),
            Node::Call(call) => self.replace(&mut call.args),
            Node::If(node) => {
                node.condition = self.replacements[node.condition];
                let before: Vec<Value> = self.current(&written).collect();
                let first_access = self.next_access;
                self.region(&mut node.then, &written);
                self.forget_since(first_access);
                for (&slot, value) in written.iter().zip(before) {
                    self.slots[slot].current = value;
                }
                self.region(&mut node.otherwise, &written);
                self.redefine(&written, &mut node.results);
            }
            Node::Block(node) => {
                self.target(node.label, &mut node.body, &written);
                self.redefine(&written, &mut node.results);
            }
            Node::Loop(node) => {
                self.replace(&mut node.initial);
                node.initial.extend(self.current(&written));
                self.redefine(&written, &mut node.params);
                self.target(node.label, &mut node.body, &written);
                self.redefine(&written, &mut node.results);
            }
        }
    }

    /// Takes back the values of the slots that were first accessed from `first_access` on. A local
    /// that lives only inside an `if` may be in both arms, as when each calls the same function.
    fn forget_since(&mut self, first_access: usize) {
        for access in &self.accesses[first_access..self.next_access] {
            let slot = &mut self.slots[access.slot];
            if slot.lifetime.start >= first_access {
                slot.current = slot.zero;
            }
        }
    }

    fn target(&mut self, label: Label, body: &mut Region, written: &[usize]) {
        self.targets.push((label, written.to_vec()));
        self.region(body, written);
        self.targets.pop();
    }
}
