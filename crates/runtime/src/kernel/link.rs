//! Gathers a shader, its child effects and its texture accesses into one module.

use rustc_hash::FxHashMap;
use shadelane_ir::subgroup::IN_QUADS;
use shadelane_ir::{
    Call, Callee, Function, FunctionId, Jobs, Level, Memory, MemoryId, Module, Node, SamplerId,
    Space, Stage, Table, TextureAction, TextureId, TextureOp,
};

use super::filter::Source;
use super::{Launch, Shape, child, texture};
use crate::Program;
use crate::program::Access;
use crate::texture::{TextureShape, descriptor};

/// Takes a launch's shapes, programs and words in order, and adds the code for each.
pub struct Linker<'a> {
    kernel: Module,
    shapes: std::slice::Iter<'a, Shape>,
    programs: std::slice::Iter<'a, &'a Program>,
    /// The memories that the launch has words for, and that are not yet declared.
    slots: std::ops::Range<usize>,
}

impl<'a> Linker<'a> {
    pub fn new(launch: &'a Launch) -> Self {
        let blank = Memory::new("", Space::Uniform, 0);
        Self {
            kernel: Module {
                memories: Table::filled(blank, launch.words.len()),
                jobs: launch.jobs(),
                ..Module::default()
            },
            shapes: launch.shapes.iter(),
            programs: launch.programs.iter(),
            slots: 0..launch.words.len(),
        }
    }

    pub fn finish(self) -> Module {
        debug_assert!(self.slots.is_empty() && !self.has_shapes());
        self.kernel
    }

    /// Whether the code so far takes a derivative or discards.
    pub fn needs_quads(&self) -> bool {
        self.kernel.needs_quads()
    }

    pub fn has_shapes(&self) -> bool {
        self.shapes.len() > 0
    }

    pub fn next_shape(&mut self) -> Shape {
        *self.shapes.next().expect("the launch has another shape")
    }

    /// Declares the memory for the launch's next words.
    pub fn bind(&mut self, name: &str, space: Space, len: u32) -> MemoryId {
        let id = MemoryId::from(self.slots.next().expect("the launch has more words"));
        self.kernel.memories[id] = Memory::new(name, space, len);
        id
    }

    /// Adds the shader that the launch runs, and gives its entry point.
    pub fn shader(&mut self) -> FunctionId {
        self.next_shape();
        self.program().0
    }

    /// Adds a function that evaluates the next paint, as a child of this stage.
    pub fn paint(&mut self, name: &str, stage: Stage) -> FunctionId {
        let function = match self.next_shape() {
            Shape::Unbound => child::unbound(name, stage),
            Shape::Color => child::color(name, self.bind(name, Space::Uniform, 4)),
            Shape::Texture(shape) => child::image(name, self.source(name, shape, false)),
            Shape::Effect(_) => {
                let (entry, globals) = self.program();
                let globals = globals.iter().map(|&id| (id, &self.kernel.memories[id]));
                child::effect(name, stage, entry, globals)
            }
            other => unreachable!("{other:?} is not a paint"),
        };
        self.kernel.functions.push(function)
    }

    fn source(&mut self, name: &str, shape: TextureShape, writable: bool) -> Source {
        Source {
            shape,
            descriptor: self.bind(&format!("{name}.layout"), Space::Uniform, descriptor::LEN),
            texels: self.bind(name, Space::Buffer { writable }, 0),
            is_on_grid: self.kernel.jobs != Jobs::Strips,
        }
    }

    /// Adds the next program, and gives its entry point and its global variables.
    fn program(&mut self) -> (FunctionId, Vec<MemoryId>) {
        let program = *self
            .programs
            .next()
            .expect("the launch has another program");
        let module = program.module();
        let interface = &module.interface;
        let memories = self.memories(program);
        let sources: Table<TextureId, _> = (interface.textures.entries())
            .map(|(id, declared)| match self.next_shape() {
                Shape::Texture(shape) => {
                    let writable = program.usage.textures[id] == Access::Written;
                    Some(self.source(&declared.name, shape, writable))
                }
                _ => None,
            })
            .collect();
        let samplers: Table<SamplerId, _> = (interface.samplers.iter())
            .map(|_| match self.next_shape() {
                Shape::Sampler(state) => Some(state),
                _ => None,
            })
            .collect();
        let children: Vec<_> = (interface.children.iter())
            .map(|child| self.paint(&child.name, child.stage))
            .collect();

        let first = self.kernel.functions.len();
        let moved = |id: FunctionId| FunctionId::from(first + id.index());
        let mut accesses = Vec::new();
        let mut access_ids = FxHashMap::default();
        for original in module.functions.iter() {
            let mut function = original.clone();
            for inst in function.insts.iter_mut() {
                if inst.op.names_memory() {
                    inst.imm = memories[inst.memory()].0;
                } else if inst.op.is_subgroup_op() && module.stage == Stage::Fragment {
                    inst.imm |= IN_QUADS;
                }
            }
            function.body.walk_mut(&mut |node| {
                let Node::Call(call) = node else { return };
                call.callee = Callee::Function(match call.callee {
                    Callee::Function(id) => moved(id),
                    Callee::Child(id) => children[id.index()],
                    Callee::Texture(op) => {
                        let op = simplify_level(op, call, original, module);
                        *access_ids.entry(op).or_insert_with(|| {
                            let (declared, mut source) =
                                (&interface.textures[op.texture], sources[op.texture]);
                            if let (Some(source), Some(state)) =
                                (&mut source, op.sampler.and_then(|id| samplers[id]))
                            {
                                source.shape = source.shape.sampled_with(state);
                            }
                            accesses.push(texture::access(op, call, declared, source));
                            FunctionId::from(first + module.functions.len() + accesses.len() - 1)
                        })
                    }
                });
            });
            self.kernel.functions.push(function);
        }
        for access in accesses {
            self.kernel.functions.push(access);
        }

        let globals = module.memories.entries();
        let globals = globals.filter(|(_, memory)| memory.space == Space::Private);
        let globals = globals.map(|(id, _)| memories[id]).collect();
        (moved(module.entry), globals)
    }

    /// Declares a program's memories, and gives the id of each in the kernel.
    fn memories(&mut self, program: &Program) -> Table<MemoryId, MemoryId> {
        let (module, interface) = (program.module(), program.interface());
        let mut ids = Table::filled(None, module.memories.len());
        let len = interface.uniform_memory.map(|id| module.memories[id].len);
        let uniforms = self.bind("uniforms", Space::Uniform, len.unwrap_or(0));
        if let Some(id) = interface.uniform_memory {
            ids[id] = Some(uniforms);
        }
        for block in &interface.blocks {
            // Loads from a buffer that nothing writes can be hoisted and shared.
            let writable = program.usage.memories[block.memory] == Access::Written;
            ids[block.memory] = Some(self.bind(&block.name, Space::Buffer { writable }, 0));
        }
        let memories = module.memories.entries().map(|(id, memory)| {
            ids[id].unwrap_or_else(|| self.kernel.memories.push(memory.clone()))
        });
        memories.collect()
    }
}

/// Turns an access to the constant level 0, or to an implicit level outside a fragment shader, into
/// one of the base level, whose size is uniform.
fn simplify_level(op: TextureOp, call: &mut Call, caller: &Function, module: &Module) -> TextureOp {
    let base = TextureOp {
        level: Level::Base,
        ..op
    };
    match op.level {
        Level::Implicit if module.stage != Stage::Fragment => base,
        Level::Explicit => {
            let declared = &module.interface.textures[op.texture];
            let place = match op.action {
                TextureAction::Size => 0,
                _ => {
                    let layer = usize::from(declared.is_array);
                    declared.dimension.coordinates() + layer + usize::from(op.compares)
                }
            };
            if caller.constant(call.args[place]) != Some(0) {
                return op;
            }
            call.args.remove(place);
            base
        }
        _ => op,
    }
}
