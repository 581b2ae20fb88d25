//! A shader's module, and the kernels compiled from it.

use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use shadelane_ir::float_mode::with_default_float_mode;
use shadelane_ir::interface::Interface;
use shadelane_ir::{Callee, MemoryId, Module, Node, Op, Stage, Table, TextureId};

use crate::budget::Budget;
use crate::kernel::{self, Launch, Shape};
use crate::schedule::Compiled;
use crate::{Backend, Error};

/// How many kernels a program keeps. Past it, the one unused for longest is dropped.
const CACHED_KERNELS: usize = 32;

/// A settled module of any stage. Any number of threads may run it at once.
pub struct Program {
    /// Tells programs apart in a cache, without keeping them alive.
    pub(crate) id: u64,
    module: Module,
    pub(crate) usage: Usage,
    first_shape: usize,
    /// The most recently used comes first.
    cache: Mutex<Vec<Cached>>,
}

struct Cached {
    backend: Backend,
    shapes: Vec<Shape>,
    kernel: Arc<Compiled>,
}

/// What the code does with the memories and textures that it declares.
pub(crate) struct Usage {
    pub memories: Table<MemoryId, Access>,
    pub textures: Table<TextureId, Access>,
    pub discards: bool,
    /// Whether it writes a buffer or an image.
    pub has_side_effects: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Access {
    Unused,
    Read,
    Written,
}

impl Program {
    /// A program with no kernels yet.
    pub fn new(module: Module) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        Self {
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
            usage: Usage::of(&module),
            module,
            first_shape: 0,
            cache: Mutex::default(),
        }
    }

    /// Makes the JIT start each kernel in the shape of this rank, counted round its list. Any of
    /// them may win when they are timed, so tests must reach them all.
    pub fn starting_in_shape(self, rank: usize) -> Self {
        Self {
            first_shape: rank,
            ..self
        }
    }

    /// The module that its kernels are made from.
    pub fn module(&self) -> &Module {
        &self.module
    }

    pub(crate) fn interface(&self) -> &Interface {
        &self.module.interface
    }

    pub(crate) fn stage(&self) -> Stage {
        self.module.stage
    }

    /// The kernel for a launch of this program. Threads that need a new one wait for one compile.
    pub(crate) fn kernel(
        &self,
        launch: &mut Launch,
        backend: Backend,
        budget: &Budget,
    ) -> Result<Arc<Compiled>, Error> {
        launch.describe_overlaps();
        let chosen = backend.resolve();
        match self.kernel_for(launch, chosen, budget) {
            // A JIT that the system refuses is no longer what `Auto` stands for.
            Err(_) if backend.resolve() != chosen => {
                self.kernel_for(launch, backend.resolve(), budget)
            }
            kernel => kernel,
        }
    }

    fn kernel_for(
        &self,
        launch: &Launch,
        backend: Backend,
        budget: &Budget,
    ) -> Result<Arc<Compiled>, Error> {
        let mut cache = self.cache.lock().unwrap_or_else(PoisonError::into_inner);
        let fits = |cached: &Cached| cached.backend == backend && cached.shapes == *launch.shapes;
        if let Some(place) = cache.iter().position(fits) {
            cache[..=place].rotate_right(1);
        } else {
            let module = with_default_float_mode(|| kernel::build(launch));
            let local_size = module.local_size();
            let code =
                with_default_float_mode(|| backend.compile(module, self.first_shape, budget))?;
            let cached = Cached {
                backend,
                shapes: launch.shapes.to_vec(),
                kernel: Arc::new(Compiled::new(code, local_size)),
            };
            cache.truncate(CACHED_KERNELS - 1);
            cache.insert(0, cached);
        }
        Ok(Arc::clone(&cache[0].kernel))
    }
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Program");
        fields.field("stage", &self.stage()).finish_non_exhaustive()
    }
}

impl Usage {
    fn of(module: &Module) -> Self {
        let mut memories = Table::filled(Access::Unused, module.memories.len());
        let mut textures = Table::filled(Access::Unused, module.interface.textures.len());
        let note = |access: &mut Access, writes: bool| {
            *access = (*access).max(if writes {
                Access::Written
            } else {
                Access::Read
            });
        };
        for function in module.functions.iter() {
            function.body.walk(&mut |node| match node {
                Node::Inst(value) => {
                    let inst = &function.insts[*value];
                    if inst.op.names_memory() {
                        note(&mut memories[inst.memory()], inst.op.has_effect());
                    }
                }
                Node::Call(call) => {
                    if let Callee::Texture(op) = call.callee {
                        note(&mut textures[op.texture], op.action.has_effect());
                    }
                }
                _ => {}
            });
        }
        let blocks = module
            .interface
            .blocks
            .iter()
            .map(|block| &memories[block.memory]);
        Self {
            has_side_effects: blocks
                .chain(textures.iter())
                .any(|&access| access == Access::Written),
            discards: module.has_inst(|inst| inst.op == Op::Discard),
            memories,
            textures,
        }
    }
}
