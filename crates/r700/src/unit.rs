//! A shader in the IR, in ops that the chip has, with where its inputs and outputs go.
//!
//! Both the lifter and the compiler's lowering make one, and from there they share every step.

use shadelane_ir::{Callee, Level, Module, Table, TextureAction, TextureId, TextureOp};
use shadelane_opt::{Options, Passes, optimize, remove_dead_code, rewrite};

use crate::Error;
use crate::isa::{ExportKind, Fetch};
use crate::native::name_natives;
use crate::peephole::Peepholes;

/// A module that has one function, and whose only memories are arrays of registers.
#[derive(Clone, Debug)]
pub(crate) struct Unit {
    pub module: Module,
    /// Where each parameter is at the start.
    pub inputs: Vec<Home>,
    pub exports: Vec<Target>,
    pub fetches: Fetches,
    pub calls_fetch_shader: bool,
    /// Whether it is lifted bytecode, all of whose behaviour must stay.
    pub is_exact: bool,
    /// The program after each step so far, if that is wanted.
    pub dumps: Option<Dumps>,
}

/// The name of each pass, and the program after it.
pub type Dumps = Vec<(&'static str, String)>;

/// Runs shared passes, and adds what they dump to `dumps`.
pub(crate) fn with_passes<R>(dumps: &mut Option<Dumps>, run: impl FnOnce(&mut Passes) -> R) -> R {
    let mut passes = dumps
        .as_ref()
        .map_or_else(Passes::default, |_| Passes::recording());
    let result = run(&mut passes);
    if let Some(dumps) = dumps {
        dumps.extend(
            passes
                .dumps()
                .iter()
                .map(|(name, text)| (*name, name_natives(text))),
        );
    }
    result
}

impl Unit {
    pub fn run(&mut self, name: &'static str, pass: impl FnOnce(&mut Module)) {
        with_passes(&mut self.dumps, |passes| {
            passes.run(name, &mut self.module, pass)
        });
    }

    /// Runs the shared optimiser.
    pub fn optimize(&mut self, options: &Options) -> Result<(), Error> {
        let optimized = |passes: &mut Passes| optimize(&mut self.module, options, passes);
        Ok(with_passes(&mut self.dumps, optimized)?)
    }

    /// Runs the peepholes, with value numbering and code motion, and removes what they leave dead.
    pub fn simplify(&mut self, options: &Options) {
        self.run("peepholes", |module| {
            rewrite(module, options, &mut Peepholes);
            remove_dead_code(&mut module.functions[module.entry]);
        });
    }
}

/// A channel of a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Home {
    pub register: u8,
    pub channel: u8,
}

/// An export.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Target {
    pub kind: ExportKind,
    pub index: u32,
    /// The result of the function that each channel gets.
    pub results: [Option<usize>; 4],
}

/// What each texture call runs: a fetch, after those that set its gradients.
///
/// A call has four operands for each, and four results. Registers and swizzles are not set yet,
/// but for the source selectors that are masked.
#[derive(Clone, Debug, Default)]
pub(crate) struct Fetches(pub Table<TextureId, Vec<Fetch>>);

impl Fetches {
    pub fn callee(&mut self, steps: Vec<Fetch>) -> Callee {
        let reads_quad = steps.iter().any(|step| step.op.reads_quad());
        Callee::Texture(TextureOp {
            sampler: None,
            texture: self.0.push(steps),
            action: TextureAction::Sample,
            level: if reads_quad {
                Level::Implicit
            } else {
                Level::Base
            },
            compares: false,
            offset: false,
        })
    }
}
