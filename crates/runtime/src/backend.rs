//! The engines that can run a kernel.

use std::fmt;
use std::str::FromStr;
use std::sync::atomic::{AtomicBool, Ordering};

use shadelane_ir::Module;
use shadelane_ir::launch::Kernel;
use shadelane_ir::reference::Reference;
use shadelane_jit::Isa;
use shadelane_lanes::check_scratch;
use shadelane_opt::Passes;
use shadelane_pipeline::Simd;

use crate::Error;
use crate::budget::Budget;

/// Set once the system has refused to run generated code, as iOS and hardened servers do.
static JIT_IS_REFUSED: AtomicBool = AtomicBool::new(false);

/// What runs a shader. All give the same bits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Backend {
    /// The fastest that this machine has.
    #[default]
    Auto,
    /// Machine code for these vector instructions.
    Jit(Isa),
    /// The raster pipeline: a SIMD interpreter, which needs no executable memory.
    Pipeline,
    /// The interpreter that defines what a shader means. It is slow.
    Reference,
}

impl Backend {
    /// Every back end, whether or not this machine can run it.
    pub fn all() -> impl Iterator<Item = Backend> {
        let jits = Isa::ALL.iter().copied().map(Backend::Jit);
        [Backend::Auto]
            .into_iter()
            .chain(jits)
            .chain([Backend::Pipeline, Backend::Reference])
    }

    /// Whether this machine's CPU can run it.
    pub fn is_available(self) -> bool {
        match self {
            Backend::Jit(isa) => isa.is_available(),
            Backend::Auto | Backend::Pipeline | Backend::Reference => true,
        }
    }

    /// The back end that this one stands for on this machine; never [`Backend::Auto`].
    pub fn resolve(self) -> Backend {
        match self {
            Backend::Auto if JIT_IS_REFUSED.load(Ordering::Relaxed) => Backend::Pipeline,
            Backend::Auto => Isa::detect().map_or(Backend::Pipeline, Backend::Jit),
            chosen => chosen,
        }
    }

    /// What `--backend` calls it, and what it parses from.
    pub fn name(self) -> &'static str {
        match self {
            Backend::Auto => "auto",
            Backend::Jit(isa) => isa.name(),
            Backend::Pipeline => "pipeline",
            Backend::Reference => "reference",
        }
    }

    pub(crate) fn compile(
        self,
        kernel: Module,
        first_shape: usize,
        budget: &Budget,
    ) -> Result<Box<dyn Kernel>, Error> {
        let passes = &mut Passes::watched_by(budget.watch);
        let failure = |error| match error {
            shadelane_lanes::Error::Stopped(why) => budget.error(why),
            other => Error::backend(other),
        };
        match self {
            Backend::Auto => self.resolve().compile(kernel, first_shape, budget),
            Backend::Jit(isa) => {
                let program = shadelane_jit::compile_for_tuning(kernel, isa, first_shape, passes);
                let loaded = program.map_err(failure)?.load();
                if loaded.is_err() && isa.is_available() {
                    JIT_IS_REFUSED.store(true, Ordering::Relaxed);
                }
                let refusal = |why| Error::Backend(format!("{self} code cannot run here: {why}"));
                Ok(Box::new(loaded.map_err(refusal)?))
            }
            Backend::Pipeline => {
                let program = shadelane_pipeline::compile(kernel, Simd::widest(), passes);
                Ok(Box::new(program.map_err(failure)?))
            }
            Backend::Reference => {
                shadelane_opt::check_size(&kernel).map_err(Error::backend)?;
                let reference = Reference::new(kernel);
                check_scratch(reference.scratch_words()).map_err(Error::backend)?;
                Ok(Box::new(reference))
            }
        }
    }
}

impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for Backend {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        Self::all().find(|b| b.name() == name).ok_or_else(|| {
            let names: Vec<_> = Self::all().map(Self::name).collect();
            Error::Backend(format!("the back ends are {}", names.join(", ")))
        })
    }
}
