//! What the shared stages must know of an instruction set.

use shadelane_lanes::Machine;

use crate::machine::Instruction;
use crate::tuning::Tuning;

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
