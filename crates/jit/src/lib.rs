//! Compiles a [kernel](shadelane_ir::launch) to machine code, and runs it.
//!
//! The stages are `select` (lane form to a machine layer that all targets share, with the vectors
//! of a step interleaved), `allocate` (registers and spill slots) and `emit`, which drives one
//! target's encoder. Every encoder builds on every host.

mod aarch64;
mod allocate;
mod check;
mod emit;
mod float_mode;
mod frame;
mod machine;
mod mapping;
mod run;
mod select;
mod target;
mod x86;

use shadelane_ir::Module;
use shadelane_lanes::{Lowered, Shape, Storage};
use shadelane_opt::Passes;

pub use float_mode::with_default_float_mode;
pub use run::Executable;
pub use shadelane_lanes::Error;
pub use target::Isa;

/// Machine code for one kernel, for any target.
pub struct Program {
    isa: Isa,
    assembly: emit::Assembly,
    frame: frame::Frame,
    storage: Storage,
    shape: Shape,
}

/// Optimises and compiles a settled kernel.
pub fn compile(kernel: Module, isa: Isa, passes: &mut Passes) -> Result<Program, Error> {
    let target = isa.target();
    let lowered: Lowered = shadelane_lanes::lower(kernel, &target.lanes, passes)?;
    let mut frame = frame::Frame::new(&lowered);
    let code = select::select(&lowered, target, &mut frame);
    passes.record("select", &code);
    let allocation = allocate::allocate(&code, target, &mut frame);
    if cfg!(debug_assertions)
        && let Err(fault) = check::check(&code, &allocation, target)
    {
        panic!("register allocation went wrong: {fault}\n{code}");
    }
    Ok(Program {
        isa,
        assembly: isa.assemble(&code, &allocation),
        frame,
        storage: Storage::new(&lowered),
        shape: lowered.shape,
    })
}

impl Program {
    /// The instructions, as bytes.
    pub fn code(&self) -> &[u8] {
        &self.assembly.code
    }

    /// The assembly, as text.
    pub fn listing(&self) -> String {
        let (Shape { vectors, width, .. }, [columns, rows]) = (self.shape, self.shape.grain());
        let heading = format!(
            "; {}: {vectors} x {width} lanes a step, over {columns} x {rows} invocations; {} bytes\n",
            self.isa.name(),
            self.code().len(),
        );
        heading + &self.isa.disassemble(&self.assembly)
    }

    /// Maps the code so that it can run. Fails if this CPU lacks the instructions, or the system
    /// refuses executable memory.
    pub fn load(self) -> std::io::Result<Executable> {
        Executable::new(self)
    }
}
