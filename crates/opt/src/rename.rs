//! Gives a copy of some code values and labels of its own.

use rustc_hash::FxHashMap;
use shadelane_ir::{Exit, Function, Label, Node, Region, Value};

pub(crate) struct Renamer<'a> {
    function: &'a mut Function,
    /// What stands for each value. Any other stays as it is.
    values: FxHashMap<Value, Value>,
    labels: FxHashMap<Label, Label>,
}

impl<'a> Renamer<'a> {
    pub(crate) fn new(function: &'a mut Function, values: FxHashMap<Value, Value>) -> Self {
        Self {
            function,
            values,
            labels: FxHashMap::default(),
        }
    }

    pub(crate) fn region(&mut self, region: &mut Region) {
        region.nodes.iter_mut().for_each(|node| self.node(node));
        if let Exit::Break(label, _) = &mut region.exit {
            *label = self.labels.get(label).copied().unwrap_or(*label);
        }
        if let Exit::Yield(args) | Exit::Break(_, args) = &mut region.exit {
            self.read(args);
        }
    }

    pub(crate) fn node(&mut self, node: &mut Node) {
        match node {
            Node::Inst(value) => self.define(std::slice::from_mut(value)),
            Node::Call(node) => {
                self.read(&mut node.args);
                self.define(&mut node.results);
            }
            Node::If(node) => {
                self.read(std::slice::from_mut(&mut node.condition));
                self.region(&mut node.then);
                self.region(&mut node.otherwise);
                self.define(&mut node.results);
            }
            Node::Block(node) => {
                self.open(&mut node.label);
                self.region(&mut node.body);
                self.define(&mut node.results);
            }
            Node::Loop(node) => {
                self.read(&mut node.initial);
                self.open(&mut node.label);
                self.define(&mut node.params);
                self.region(&mut node.body);
                self.define(&mut node.results);
            }
        }
    }

    fn read(&self, values: &mut [Value]) {
        for value in values {
            *value = self.values.get(value).copied().unwrap_or(*value);
        }
    }

    fn define(&mut self, values: &mut [Value]) {
        for value in values {
            let mut inst = self.function.insts[*value];
            self.read(inst.args_mut());
            let copy = self.function.insts.push(inst);
            self.values.insert(std::mem::replace(value, copy), copy);
        }
    }

    fn open(&mut self, label: &mut Label) {
        let fresh = Label(self.function.label_count);
        self.function.label_count += 1;
        self.labels.insert(std::mem::replace(label, fresh), fresh);
    }
}
