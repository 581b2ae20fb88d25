//! A whole program: its functions, its memories, and what its entry point takes and gives.

use rustc_hash::FxHashSet;

use crate::interface::{BlockKind, BufferBlock, Interface, Uniform};
use crate::subgroup::IN_QUADS;
use crate::{
    AtomicOp, DebugInfo, Function, FunctionId, Inst, Memory, MemoryId, Op, Space, Span, Stage,
    Table,
};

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
    pub jobs: Jobs,
}

/// What a kernel's jobs are like, which decides how its lanes are laid out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Jobs {
    #[default]
    Any,
    /// As wide as one quad.
    Strips,
    /// Small boxes, of any width.
    Patches,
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
        self.has_inst(|inst| {
            matches!(inst.op, Op::Ddx | Op::Ddy | Op::Discard)
                || inst.op.is_subgroup_op() && inst.imm & IN_QUADS != 0
        })
    }

    /// Whether the invocations of a work group must run together.
    pub fn needs_groups(&self) -> bool {
        self.has_inst(|inst| {
            inst.op.names_memory() && self.memories[inst.memory()].space == Space::Shared
                || inst.op == Op::Barrier
                || inst.op.is_subgroup_op() && inst.imm & IN_QUADS == 0
        })
    }

    /// The first thing that it uses and that only the CPU back ends have, with its place.
    pub fn cpu_only_feature(&self) -> Option<(Span, &'static str)> {
        let mut found = None;
        for function in self.functions.iter() {
            function.walk_insts(|_, inst| {
                let is_print = |block: &BufferBlock| {
                    block.kind == BlockKind::Prints && block.memory == inst.memory()
                };
                let feature = match inst.op {
                    op if op.is_subgroup_op() => "subgroups",
                    Op::Atomic if inst.atomic == AtomicOp::Insert => "stores of 8 or 16 bits",
                    Op::Atomic if self.interface.blocks.iter().any(is_print) => "printing",
                    _ => return,
                };
                found.get_or_insert((inst.span, feature));
            });
        }
        let of_input = |input: &Input| match input {
            Input::BaseVertex | Input::BaseInstance | Input::DrawIndex => Some("draw parameters"),
            Input::ViewIndex => Some("multiview"),
            Input::SampleId | Input::SamplePosition(_) | Input::SampleMask | Input::SampleCount => {
                Some("multisampling")
            }
            _ => None,
        };
        let has_samples = self.outputs.contains(&Output::SampleMask)
            || self.interface.textures.iter().any(|own| own.is_multisample);
        let is_sized = |own: &Uniform| own.field.bits != 32;
        let feature = self
            .inputs
            .iter()
            .find_map(of_input)
            .or(has_samples.then_some("multisampling"));
        let feature = feature.or(self
            .interface
            .uniforms
            .iter()
            .any(is_sized)
            .then_some("loose uniforms of 8, 16 or 64 bits"));
        found.or(feature.map(|feature| (Span::default(), feature)))
    }

    /// Makes blocks with one binding writable if any of them is, since they are one buffer.
    pub fn share_writability(&mut self) {
        let key =
            |block: &BufferBlock| Some((block.kind, block.set, block.binding?, block.element));
        let blocks = self.interface.blocks.iter();
        let written = blocks
            .clone()
            .filter(|block| !self.memories[block.memory].is_read_only());
        let written: FxHashSet<_> = written.filter_map(key).collect();
        for block in blocks.filter(|block| key(block).is_some_and(|key| written.contains(&key))) {
            self.memories[block.memory].space = Space::Buffer { writable: true };
        }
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
    BaseVertex,
    BaseInstance,
    DrawIndex,
    ViewIndex,
    /// A shader that takes this runs once for each sample.
    SampleId,
    /// Where in its pixel the shader runs, from 0 to 1: the centre, unless it runs for a sample.
    SamplePosition(u32),
    /// The samples that the invocation covers, a bit each.
    SampleMask,
    /// How many samples a pixel has.
    SampleCount,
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
    SampleMask,
    Position(u32),
    PointSize,
    /// A word of the interface's outputs.
    Varying(u32),
}
