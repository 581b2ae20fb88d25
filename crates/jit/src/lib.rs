//! Compiles a [kernel](shadelane_ir::launch) to machine code, and runs it.
//!
//! The stages are `select` (lane form to a machine layer that all targets share, with the vectors
//! of a gang interleaved), `gangs` (loop fission), `allocate` (registers and spill slots) and
//! `emit`, which drives one target's encoder. Every encoder builds on every host.
//!
//! As a kernel runs, `autotune` looks for its fastest shape, and `speculation` picks its form.

mod aarch64;
mod allocate;
mod autotune;
mod check;
mod emit;
mod frame;
mod gangs;
mod isa;
mod live_ranges;
mod machine;
mod mapping;
mod run;
mod select;
mod speculation;
mod target;
mod tuning;
mod x86;

use shadelane_ir::Module;
use shadelane_lanes::{Optimized, Shape, Storage};
use shadelane_opt::Passes;

use machine::Class;

pub use autotune::{Tuned, Untuned, compile_for_tuning};
pub use isa::Isa;
pub use run::Executable;
pub use shadelane_lanes::Error;

/// Machine code for one kernel, for any target.
pub struct Program {
    isa: Isa,
    assembly: emit::Assembly,
    /// A faster form, which is right unless it raises the flag for invalid operations.
    speculative: Option<emit::Assembly>,
    frame: frame::Frame,
    storage: Storage,
    shape: Shape,
}

/// Optimises a settled kernel, and compiles it in its likeliest shape.
pub fn compile(kernel: Module, isa: Isa, passes: &mut Passes) -> Result<Program, Error> {
    let kernel = Optimized::new(kernel, isa.machine(), passes)?;
    kernel.in_shape_or_smallest(kernel.shapes()[0], |shape| {
        compile_in_shape(&kernel, shape, isa, passes)
    })
}

/// Compiles a kernel that was optimised for [`Isa::machine`], in one of its shapes.
pub fn compile_in_shape(
    kernel: &Optimized,
    shape: Shape,
    isa: Isa,
    passes: &mut Passes,
) -> Result<Program, Error> {
    let target = isa.target();
    assert_eq!(
        shape.width, target.lanes.width,
        "the shape is for another target"
    );
    let lowered = kernel.lower(shape, passes)?;
    let mut frame = frame::Frame::new(&lowered);
    let mut code = select::select(&lowered, target, &mut frame)
        .ok_or(Error::TooManyInstructions(shape.most_instructions()))?;
    passes.record("select", &code);
    passes.check()?;
    let mut target = *target;
    if shape.gangs > 1 {
        code = gangs::fission(code, &shape, &target, &mut frame);
        passes.record("fission", &code);
        target.registers[Class::Scalar as usize] &= !(1 << target.gang_register);
    }
    passes.check()?;
    let target = &target;
    let allocation = allocate::allocate(&code, target, &mut frame);
    if cfg!(debug_assertions)
        && let Err(fault) = check::check(&code, &allocation, target)
    {
        panic!("register allocation went wrong: {fault}\n{code}");
    }
    passes.check()?;
    Ok(Program {
        isa,
        assembly: isa.assemble(&code, &allocation),
        speculative: (kernel.is_repeatable())
            .then(|| isa.assemble_speculative(&code, &allocation))
            .flatten(),
        frame,
        storage: Storage::new(&lowered),
        shape,
    })
}

impl Program {
    /// The form that a job tries first.
    fn usual(&self) -> &emit::Assembly {
        self.speculative.as_ref().unwrap_or(&self.assembly)
    }

    /// The instructions, as bytes.
    pub fn code(&self) -> &[u8] {
        &self.usual().code
    }

    /// The assembly, as text.
    pub fn listing(&self) -> String {
        let [columns, rows] = self.shape.grain();
        let Shape {
            gangs,
            vectors,
            width,
            ..
        } = self.shape;
        let heading = format!(
            "; {}: {gangs} x {vectors} x {width} lanes a step, over {columns} x {rows} invocations; {} bytes\n",
            self.isa.name(),
            self.code().len(),
        );
        let caveat = match self.speculative {
            Some(_) => "; speculative: a job that meets a NaN runs again, in an exact form\n",
            None => "",
        };
        heading + caveat + &self.isa.disassemble(self.usual())
    }

    /// Maps the code so that it can run. Fails if this CPU lacks the instructions, or the system
    /// refuses executable memory.
    pub fn load(self) -> std::io::Result<Executable> {
        Executable::new(self)
    }
}
