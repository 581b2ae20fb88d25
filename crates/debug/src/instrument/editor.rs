//! What the tools share: ways to add memories, inputs and calls to a finished module.

use shadelane_ir::interface::{BlockKind, BufferBlock};
use shadelane_ir::{
    Builder, Call, Callee, Function, FunctionId, Input, Inst, Memory, MemoryId, Module, Node, Op,
    Region, Space, Span, Stage, Table, Type, Value,
};

pub(super) type Insts = Table<Value, Inst>;

/// Gives `edit` each node in program order, a construct after those inside it. It pushes what is to
/// stand in the node's place.
pub(super) fn rewrite(
    function: &mut Function,
    mut edit: impl FnMut(&mut Insts, Node, &mut Vec<Node>),
) {
    fn region(
        this: &mut Region,
        insts: &mut Insts,
        edit: &mut impl FnMut(&mut Insts, Node, &mut Vec<Node>),
    ) {
        for mut node in std::mem::take(&mut this.nodes) {
            for inner in node.regions_mut() {
                region(inner, insts, edit);
            }
            edit(insts, node, &mut this.nodes);
        }
    }
    region(&mut function.body, &mut function.insts, &mut edit);
}

pub(super) fn constant(insts: &mut Insts, ty: Type, bits: u32) -> Value {
    insts.push(Inst::new(Op::Const, ty, bits, &[]))
}

pub(super) fn placeholder(insts: &mut Insts, ty: Type) -> Value {
    insts.push(Inst::new(Op::Param, ty, 0, &[]))
}

/// A bool becomes all ones or all zeros.
pub(super) fn as_word(insts: &mut Insts, value: Value, out: &mut Vec<Node>) -> Value {
    if insts[value].ty == Type::Word {
        return value;
    }
    let [ones, zero] = [u32::MAX, 0].map(|bits| constant(insts, Type::Word, bits));
    let word = insts.push(Inst::new(Op::Select, Type::Word, 0, &[value, ones, zero]));
    out.push(Node::Inst(word));
    word
}

pub(super) fn call(function: FunctionId, args: &[Value], results: &[Value]) -> Node {
    Node::Call(Box::new(Call {
        callee: Callee::Function(function),
        args: args.to_vec(),
        results: results.to_vec(),
        span: Span::default(),
    }))
}

/// Adds the block that the caller binds.
pub(super) fn add_block(module: &mut Module) -> MemoryId {
    let space = Space::Buffer { writable: true };
    let memory = module.memories.push(Memory::new(super::BLOCK, space, 0));
    module.interface.blocks.push(BufferBlock {
        name: super::BLOCK.to_owned(),
        kind: BlockKind::Storage,
        set: 0,
        binding: None,
        element: 0,
        memory,
        len: 0,
        fields: Vec::new(),
        last_array: None,
    });
    memory
}

/// Adds words of which each invocation has its own, and which start as zero.
pub(super) fn add_variable(module: &mut Module, name: &str, len: u32) -> MemoryId {
    module.memories.push(Memory::new(name, Space::Private, len))
}

/// Whether a module is run by itself, or is evaluated by another effect.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// It runs once for each pixel or invocation.
    Root,
    /// It knows no pixel but the point that it is evaluated at, and a filter or blender not even that.
    Child,
    /// It runs for one pixel, whose z counts the events of its trace so far.
    Timed,
}

/// Runs `start` before the shader, with the invocation's x, y and z. A pixel's are those of the
/// shader's own coordinates.
pub(super) fn at_start(
    module: &mut Module,
    role: Role,
    start: impl FnOnce(&mut Builder, [Value; 3]),
) {
    let mut code = Builder::new("instrumented");
    let args: Vec<_> = (module.inputs.iter().map(|_| code.param(Type::Word))).collect();
    let mut input = |input| match (role, module.inputs.iter().position(|&own| own == input)) {
        (_, Some(place)) => args[place],
        (Role::Child, None) => code.word(0),
        (Role::Root | Role::Timed, None) => {
            module.inputs.push(input);
            code.param(Type::Word)
        }
    };
    let id = match module.stage {
        Stage::Compute { .. } => [0, 1, 2].map(|axis| input(Input::GlobalId(axis))),
        Stage::Vertex => [
            input(Input::VertexId),
            input(Input::InstanceId),
            code.word(0),
        ],
        _ => {
            let centre = [0, 1].map(|axis| input(Input::FragCoord(axis)));
            let [x, y] = centre.map(|coordinate| code.op(Op::FToU, &[coordinate]));
            [x, y, code.word(0)]
        }
    };
    start(&mut code, id);
    let results = code.call(
        Callee::Function(module.entry),
        &args,
        &module.entry().results,
    );
    module.entry = module.functions.push(code.finish(&results));
}

/// Shorthand for code whose operands are partly constants.
pub(super) trait Shorthand {
    fn with(&mut self, op: Op, a: Value, b: u32) -> Value;
    fn load_at(&mut self, memory: MemoryId, index: u32) -> Value;
    fn store_at(&mut self, memory: MemoryId, index: u32, value: Value);
    /// Stores `values` one after another, from `start` on.
    fn store_all(&mut self, memory: MemoryId, start: Value, values: &[Value]);
    fn when(&mut self, condition: Value, body: impl FnOnce(&mut Self));
}

impl Shorthand for Builder {
    fn with(&mut self, op: Op, a: Value, b: u32) -> Value {
        let b = self.word(b);
        self.op(op, &[a, b])
    }

    fn load_at(&mut self, memory: MemoryId, index: u32) -> Value {
        let index = self.word(index);
        self.load(Type::Word, memory, index)
    }

    fn store_at(&mut self, memory: MemoryId, index: u32, value: Value) {
        let index = self.word(index);
        self.store(memory, index, value);
    }

    fn store_all(&mut self, memory: MemoryId, start: Value, values: &[Value]) {
        for (offset, &value) in (0..).zip(values) {
            let index = self.with(Op::IAdd, start, offset);
            self.store(memory, index, value);
        }
    }

    fn when(&mut self, condition: Value, body: impl FnOnce(&mut Self)) {
        self.begin_if(condition);
        body(self);
        self.end_if(&[]);
    }
}
