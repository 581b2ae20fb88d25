//! A whole program: its functions, its memories, and what its entry point takes and gives.

use crate::interface::Interface;
use crate::{DebugInfo, Function, FunctionId, Inst, MemoryId, Op, Table, Type};

/// One stage of a shader, linked.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Module {
    pub stage: Stage,
    pub functions: Table<FunctionId, Function>,
    pub entry: FunctionId,
    /// What each parameter of the entry point is. All are words; a flag is 0 or 1.
    pub inputs: Vec<Input>,
    /// What each result of the entry point is.
    pub outputs: Vec<Output>,
    pub memories: Table<MemoryId, Memory>,
    pub interface: Interface,
    pub debug: DebugInfo,
}

impl Module {
    pub fn entry(&self) -> &Function {
        &self.functions[self.entry]
    }

    /// Whether any function has an instruction that passes `test`.
    pub fn has_inst(&self, test: impl Fn(&Inst) -> bool) -> bool {
        let mut found = false;
        for function in self.functions.iter() {
            function.walk_insts(|_, inst| found |= test(inst));
        }
        found
    }

    /// Whether invocations must run in quads.
    pub fn needs_quads(&self) -> bool {
        self.has_inst(|inst| matches!(inst.op, Op::Ddx | Op::Ddy | Op::Discard))
    }

    /// Whether the invocations of a work group must run together.
    pub fn needs_groups(&self) -> bool {
        self.has_inst(|inst| {
            inst.op.names_memory() && self.memories[inst.memory()].space == Space::Shared
                || inst.op == Op::Barrier
        })
    }

    /// The size of a work group. It is 1 for the stages that have none.
    pub fn local_size(&self) -> [u32; 3] {
        match self.stage {
            Stage::Compute { local_size } => local_size,
            _ => [1; 3],
        }
    }
}

/// What kind of program a module is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Stage {
    /// An SkSL shader: `FragCoord` 0 and 1 in, with y down.
    #[default]
    Shader,
    /// An SkSL colour filter: `Source` in.
    ColorFilter,
    /// An SkSL blender: `Source` and `Destination` in.
    Blender,
    Vertex,
    Fragment,
    Compute {
        local_size: [u32; 3],
    },
}

/// A parameter of the entry point. The number is a component unless it says otherwise.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Input {
    FragCoord(u32),
    FrontFacing,
    /// Whether the pixel lies outside its triangle, and runs only to give derivatives.
    IsHelper,
    PointCoord(u32),
    Source(u32),
    Destination(u32),
    VertexId,
    InstanceId,
    GlobalId(u32),
    LocalId(u32),
    GroupId(u32),
    GroupCount(u32),
    /// A word of the interface's inputs: an attribute or an interpolated value.
    Varying(u32),
}

/// A result of the entry point. The number is a component unless it says otherwise.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Output {
    /// Four times the render target, plus the channel.
    Color(u32),
    Depth,
    Position(u32),
    PointSize,
    /// A word of the interface's outputs.
    Varying(u32),
}

/// An array of scalars.
#[derive(Clone, Debug, PartialEq)]
pub struct Memory {
    pub name: String,
    pub space: Space,
    /// `Bool` only for a local or private memory of length 1.
    pub ty: Type,
    /// The length, if the space is one whose length the program fixes. Otherwise 0.
    pub len: u32,
}

/// Who owns a memory, and who may write it.
#[derive(Clone, Debug, PartialEq)]
pub enum Space {
    /// A variable of one function, which writes each element before it reads it.
    Local,
    /// A global variable. Each invocation has its own, which starts as zero.
    Private,
    /// One for each work group, which starts as zero.
    Shared,
    Constant(Vec<u32>),
    /// Read-only words from the caller, at least `len` of them.
    Uniform,
    /// Words from the caller, of any length. If it is not writable, nothing changes it in a run.
    Buffer {
        writable: bool,
    },
}

impl Memory {
    pub fn new(name: impl Into<String>, space: Space, len: u32) -> Self {
        Self {
            name: name.into(),
            space,
            ty: Type::Word,
            len,
        }
    }

    /// Whether each invocation has its own.
    pub fn is_variable(&self) -> bool {
        matches!(self.space, Space::Local | Space::Private)
    }

    /// Whether the caller supplies the words.
    pub fn is_bound(&self) -> bool {
        matches!(self.space, Space::Uniform | Space::Buffer { .. })
    }

    /// Whether it is the same from the start of a run to the end.
    pub fn is_read_only(&self) -> bool {
        matches!(
            self.space,
            Space::Constant(_) | Space::Uniform | Space::Buffer { writable: false }
        )
    }

    /// The length, if it is known before the run.
    pub fn fixed_len(&self) -> Option<u32> {
        (!matches!(self.space, Space::Buffer { .. })).then_some(self.len)
    }
}
