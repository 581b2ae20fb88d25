//! The instruction sets, and what the shared stages must know of each.

use shadelane_lanes::Machine;

use crate::allocate::Allocation;
use crate::emit::{Assembly, emit};
use crate::machine::{Code, Instruction};
use crate::tuning::Tuning;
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

#[derive(Clone, Copy)]
pub(crate) struct Target {
    pub lanes: Machine,
    /// The registers to allocate, as a bit set for each class. The rest are the encoder's.
    pub registers: [u32; 3],
    /// The scalar register that points at the current gang's frame, where a step has several.
    pub gang_register: u8,
    pub tuning: &'static Tuning,
    /// Whether masks have their own registers, which can gate any vector instruction.
    /// Otherwise a mask is a vector with all bits of each true lane set.
    pub has_mask_registers: bool,
    /// Whether one word in memory can stand for a whole vector operand.
    pub has_broadcast_operands: bool,
    /// Whether [`Action::PseudoMin`](crate::machine::Action::PseudoMin) and its twin are one instruction each.
    pub has_plain_extrema: bool,
    /// Whether `FMin` and `FMax` are only right once signalling NaNs are made quiet.
    pub needs_quiet_operands: bool,
    /// Whether the encoder has [`crate::machine::Action::ScatterUpdate`].
    pub updates_memory: bool,
    pub constraints: fn(&Instruction) -> Constraints,
}

/// What an instruction allows of its operands. Bit `i` of a set stands for operand `i`.
#[derive(Clone, Copy)]
pub(crate) struct Constraints {
    /// The operands that may be in the frame, or constants.
    pub memory: u8,
    /// How many of those may be so at once.
    pub memory_limit: u8,
    /// The operands whose register the result may take, if this is their last use.
    pub reusable: u8,
    /// Whether taking one saves a move.
    pub is_destructive: bool,
}

impl Constraints {
    /// Registers only, and all are read before the result is written.
    pub(crate) const PLAIN: Self = Self {
        memory: 0,
        memory_limit: 1,
        reusable: u8::MAX,
        is_destructive: false,
    };

    pub(crate) const fn memory(self, memory: u8) -> Self {
        Self { memory, ..self }
    }

    /// The result starts as a copy of one of these operands, and shares with no other.
    pub(crate) const fn overwrites(self, reusable: u8) -> Self {
        Self {
            reusable,
            is_destructive: true,
            ..self
        }
    }
}
