//! Changes a function in place, for passes that need to see a value's uses as well as its operands.

use shadelane_ir::{Function, Inst, Node, Op, Region, Span, Table, Type, Value};

use crate::native::Native;

/// Adds instructions ahead of the one that is being visited. Nothing is folded or shared.
pub(crate) struct Editor {
    pub insts: Table<Value, Inst>,
    nodes: Vec<Node>,
    span: Span,
}

/// What becomes of the instruction that was visited.
pub(crate) enum Edit {
    Keep,
    Remove,
    /// Its uses get this value, once the next rewrite has folded the stand-in away.
    Replace(Value),
}

/// Visits every instruction in order.
pub(crate) fn edit(function: &mut Function, mut visit: impl FnMut(&mut Editor, Value) -> Edit) {
    let mut editor = Editor {
        insts: std::mem::take(&mut function.insts),
        nodes: Vec::new(),
        span: Span::default(),
    };
    editor.region(&mut function.body, &mut visit);
    function.insts = editor.insts;
}

impl Editor {
    fn region(&mut self, region: &mut Region, visit: &mut impl FnMut(&mut Editor, Value) -> Edit) {
        let outer = std::mem::take(&mut self.nodes);
        for mut node in std::mem::take(&mut region.nodes) {
            if let Node::Inst(value) = node {
                self.span = self.insts[value].span;
                match visit(self, value) {
                    Edit::Keep => {}
                    Edit::Remove => continue,
                    Edit::Replace(new) => {
                        self.insts[value] = Inst::new(Op::Or, Type::Word, 0, &[new, new]);
                    }
                }
            }
            for inner in node.regions_mut() {
                self.region(inner, visit);
            }
            self.nodes.push(node);
        }
        region.nodes = std::mem::replace(&mut self.nodes, outer);
    }

    pub fn known(&self, value: Value) -> Option<u32> {
        let inst = &self.insts[value];
        (inst.op == Op::Const).then_some(inst.imm)
    }

    pub fn word(&mut self, bits: u32) -> Value {
        self.insts.push(Inst::new(Op::Const, Type::Word, bits, &[]))
    }

    pub fn op_with(&mut self, op: Op, imm: u32, args: &[Value]) -> Value {
        let ty = op.result_type().unwrap_or(Type::Word);
        let span = self.span;
        let value = self.insts.push(Inst {
            span,
            ..Inst::new(op, ty, imm, args)
        });
        self.nodes.push(Node::Inst(value));
        value
    }

    pub fn op(&mut self, op: Op, args: &[Value]) -> Value {
        self.op_with(op, 0, args)
    }

    pub fn op_constant(&mut self, op: Op, a: Value, b: u32) -> Value {
        let b = self.word(b);
        self.op(op, &[a, b])
    }

    pub fn native(&mut self, native: Native, args: &[Value]) -> Value {
        self.op_with(native.op(), native.imm(), args)
    }
}
