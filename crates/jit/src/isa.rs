//! The instruction sets, and the encoder of each.

use shadelane_lanes::Machine;

use crate::allocate::Allocation;
use crate::emit::{Assembly, emit};
use crate::machine::Code;
use crate::target::Target;
use crate::{aarch64, x86};

/// An instruction set that kernels compile to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Isa {
    /// x86-64 with AVX-512 F, DQ and BW, and BMI2.
    Avx512,
    /// x86-64 with AVX2, FMA and BMI2.
    Avx2,
    /// AArch64 with NEON.
    Neon,
}

impl Isa {
    /// Best first.
    pub const ALL: [Isa; 3] = [Isa::Avx512, Isa::Avx2, Isa::Neon];

    /// The best that this CPU runs.
    pub fn detect() -> Option<Isa> {
        Isa::ALL.into_iter().find(|isa| isa.is_available())
    }

    /// Whether this CPU runs it.
    pub fn is_available(self) -> bool {
        match self {
            Isa::Avx512 => x86::avx512::is_available(),
            Isa::Avx2 => x86::avx2::is_available(),
            Isa::Neon => aarch64::is_available(),
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Isa::Avx512 => "avx512",
            Isa::Avx2 => "avx2",
            Isa::Neon => "neon",
        }
    }

    /// What lowering needs to know of it.
    pub fn machine(self) -> &'static Machine {
        &self.target().lanes
    }

    pub(crate) fn target(self) -> &'static Target {
        match self {
            Isa::Avx512 => &x86::avx512::TARGET,
            Isa::Avx2 => &x86::avx2::TARGET,
            Isa::Neon => &aarch64::TARGET,
        }
    }

    pub(crate) fn assemble(self, code: &Code, allocation: &Allocation) -> Assembly {
        match self {
            Isa::Avx512 => emit(code, allocation, x86::X86::<x86::avx512::Avx512>::new(code)),
            Isa::Avx2 => emit(code, allocation, x86::X86::<x86::avx2::Avx2>::new(code)),
            Isa::Neon => aarch64::assemble(code, allocation),
        }
    }

    /// The code's form for [speculation](crate::speculation), if that is any shorter.
    pub(crate) fn assemble_speculative(
        self,
        code: &Code,
        allocation: &Allocation,
    ) -> Option<Assembly> {
        let gains = self == Isa::Avx2 && code.instructions.iter().any(x86::avx2::can_speculate);
        let encoder = || x86::X86::<x86::avx2::Avx2>::new(code).speculating();
        gains.then(|| emit(code, allocation, encoder()))
    }

    pub(crate) fn disassemble(self, assembly: &Assembly) -> String {
        match self {
            Isa::Avx512 | Isa::Avx2 => x86::listing(assembly),
            Isa::Neon => aarch64::listing(assembly),
        }
    }
}
