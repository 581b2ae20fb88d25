//! `debugPrintfEXT`, as code that appends a record to a block.

use shadelane_ir::interface::{
    BlockKind, BufferBlock, Interface, Print, PrintArgument, ScalarKind,
};
use shadelane_ir::{
    AtomicOp, Builder, Input, Memory, MemoryId, Op, Space, Stage, Table, Type, Value,
};

use crate::scalar::{Math, Operand, convert};

/// The memories that a module needs in order to print.
#[derive(Clone, Copy)]
pub struct Printer {
    block: MemoryId,
    /// The x, y and z of the invocation.
    place: MemoryId,
}

impl Printer {
    pub fn new(memories: &mut Table<MemoryId, Memory>, interface: &mut Interface) -> Self {
        let name = "gl_Prints";
        let block = memories.push(Memory::new(name, Space::Buffer { writable: true }, 0));
        interface.blocks.push(BufferBlock {
            name: name.to_owned(),
            kind: BlockKind::Prints,
            set: 0,
            binding: None,
            element: 0,
            memory: block,
            len: 1,
            fields: Vec::new(),
            last_array: None,
        });
        let place = memories.push(Memory::new("invocation", Space::Private, 3));
        Self { block, place }
    }

    /// Notes which invocation this is, in the entry point.
    pub fn begin(
        self,
        builder: &mut Builder,
        stage: Stage,
        input: &mut dyn FnMut(&mut Builder, Input) -> Value,
    ) {
        for axis in 0..3 {
            let word = match (stage, axis) {
                (Stage::Compute { .. }, _) => input(builder, Input::GlobalId(axis)),
                (_, 2) => builder.word(0),
                (Stage::Vertex, 0) => input(builder, Input::VertexId),
                (Stage::Vertex, _) => input(builder, Input::InstanceId),
                _ => {
                    let centre = input(builder, Input::FragCoord(axis));
                    builder.op(Op::FToU, &[centre])
                }
            };
            let index = builder.word(axis);
            builder.store(self.place, index, word);
        }
    }

    pub fn print(
        self,
        builder: &mut Builder,
        interface: &mut Interface,
        format: String,
        arguments: &[Operand],
    ) {
        let mut words = vec![builder.word(interface.prints.len() as u32)];
        for axis in 0..3 {
            let index = builder.word(axis);
            words.push(builder.load(Type::Word, self.place, index));
        }
        for argument in arguments {
            let m = &mut Math::Emit(builder);
            words.extend(argument.values.iter().map(|&value| match argument.kind() {
                ScalarKind::Bool => convert(m, value, ScalarKind::Bool, ScalarKind::Uint),
                _ => value,
            }));
        }
        // The count stops growing once the block is full, so that it cannot wrap.
        let [zero, len] = [0, words.len() as u32].map(|bits| builder.word(bits));
        let used = builder.load(Type::Word, self.block, zero);
        let room = builder.op_with(Op::Length, self.block.0, &[]);
        let has_room = builder.op(Op::ULt, &[used, room]);
        builder.begin_if(has_room);
        let start = builder.atomic(AtomicOp::Add, self.block, [zero, len, zero]);
        for (word, offset) in words.into_iter().zip(1..) {
            let index = Math::Emit(builder).with_word(Op::IAdd, start, offset);
            builder.store(self.block, index, word);
        }
        builder.end_if(&[]);

        let describe = |argument: &Operand| PrintArgument {
            kind: argument.kind(),
            components: argument.ty.count(),
            is_wide: argument.ty.scalar.is_wide(),
        };
        let arguments = arguments.iter().map(describe).collect();
        interface.prints.push(Print { format, arguments });
    }
}
