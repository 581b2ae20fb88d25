//! Carries values out of the regions that define them.
//!
//! In SPIR-V a value is visible wherever its definition dominates, such as after the loop that made
//! it. In the IR it ends with its region. Each such value goes through a variable, which the optimiser
//! then turns into results of the constructs between.

use rustc_hash::FxHashMap;
use shadelane_ir::{
    Exit, Function, Inst, Memory, MemoryId, Node, Op, Region, Space, Table, Type, Value,
};

pub fn close(function: &mut Function, memories: &mut Table<MemoryId, Memory>) {
    let constants = function.insts.iter().map(|inst| inst.op == Op::Const);
    let mut closer = Closer {
        is_visible: constants.collect(),
        insts: &mut function.insts,
        memories,
        homes: FxHashMap::default(),
    };
    closer.load_within(&mut function.body, &function.params);
    if !closer.homes.is_empty() {
        closer.store_within(&mut function.body, &[]);
    }
}

struct Closer<'a> {
    insts: &'a mut Table<Value, Inst>,
    memories: &'a mut Table<MemoryId, Memory>,
    is_visible: Table<Value, bool>,
    homes: FxHashMap<Value, MemoryId>,
}

/// The builder's first value is the word 0.
const ZERO: Value = Value(0);

impl Closer<'_> {
    /// Puts a load in the place of each operand that is out of sight.
    fn load_within(&mut self, region: &mut Region, params: &[Value]) {
        params
            .iter()
            .for_each(|&param| self.is_visible[param] = true);
        let mut nodes = Vec::with_capacity(region.nodes.len());
        for mut node in std::mem::take(&mut region.nodes) {
            match &mut node {
                Node::Inst(value) => {
                    let mut inst = self.insts[*value];
                    self.load(inst.args_mut(), &mut nodes);
                    self.insts[*value] = inst;
                }
                Node::Call(call) => self.load(&mut call.args, &mut nodes),
                Node::If(branch) => {
                    self.load(std::slice::from_mut(&mut branch.condition), &mut nodes);
                    self.load_within(&mut branch.then, &[]);
                    self.load_within(&mut branch.otherwise, &[]);
                }
                Node::Block(block) => self.load_within(&mut block.body, &[]),
                Node::Loop(repeat) => {
                    self.load(&mut repeat.initial, &mut nodes);
                    self.load_within(&mut repeat.body, &repeat.params);
                }
            }
            node.results()
                .iter()
                .for_each(|&result| self.is_visible[result] = true);
            nodes.push(node);
        }
        if let Exit::Yield(args) | Exit::Break(_, args) = &mut region.exit {
            self.load(args, &mut nodes);
        }
        for &value in nodes.iter().flat_map(Node::results).chain(params) {
            self.is_visible[value] = false;
        }
        region.nodes = nodes;
    }

    fn load(&mut self, values: &mut [Value], nodes: &mut Vec<Node>) {
        for value in values {
            if self.is_visible[*value] {
                continue;
            }
            let ty = self.insts[*value].ty;
            let variable = || {
                self.memories.push(Memory {
                    ty,
                    ..Memory::new("", Space::Local, 1)
                })
            };
            let memory = *self.homes.entry(*value).or_insert_with(variable);
            *value = self.insts.push(Inst::new(Op::Load, ty, memory.0, &[ZERO]));
            self.is_visible.push(true);
            nodes.push(Node::Inst(*value));
        }
    }

    /// Stores each value that has a variable, just after its definition.
    fn store_within(&mut self, region: &mut Region, params: &[Value]) {
        let mut nodes = self.stores(params);
        for mut node in std::mem::take(&mut region.nodes) {
            match &mut node {
                Node::Loop(repeat) => self.store_within(&mut repeat.body, &repeat.params),
                other => other
                    .regions_mut()
                    .for_each(|inner| self.store_within(inner, &[])),
            }
            let stores = self.stores(node.results());
            nodes.push(node);
            nodes.extend(stores);
        }
        region.nodes = nodes;
    }

    fn stores(&mut self, values: &[Value]) -> Vec<Node> {
        let store = |&value: &Value| {
            let inst = Inst::new(
                Op::Store,
                Type::Void,
                self.homes.get(&value)?.0,
                &[ZERO, value],
            );
            Some(Node::Inst(self.insts.push(inst)))
        };
        values.iter().filter_map(store).collect()
    }
}
