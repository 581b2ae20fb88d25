//! A whole program: its functions, its memories, and what its entry point takes and gives.

use crate::interface::Interface;
use crate::{DebugInfo, Function, FunctionId, Inst, Memory, MemoryId, Op, Space, Stage, Table};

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
