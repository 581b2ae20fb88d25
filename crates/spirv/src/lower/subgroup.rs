//! The instructions on subgroups, as calls of GLSL's functions.

use shadelane_front::scalar::Scalars;
use shadelane_front::types::Scalar;
use shadelane_ir::interface::ScalarKind::{Bool, Float, Int, Uint};
use spirv::{GroupOperation, Op};

use super::Reader;
use crate::binary::{Instruction, Result};

/// GLSL's names for a reduction, the two scans and a clustered reduction, as SPIR-V numbers them.
macro_rules! forms {
    ($name:literal) => {
        &[
            concat!("subgroup", $name),
            concat!("subgroupInclusive", $name),
            concat!("subgroupExclusive", $name),
            concat!("subgroupClustered", $name),
        ]
    };
}

const BIT_COUNTS: &[&str] = &[
    "subgroupBallotBitCount",
    "subgroupBallotInclusiveBitCount",
    "subgroupBallotExclusiveBitCount",
];
const SWAPS: [&str; 3] = [
    "subgroupQuadSwapHorizontal",
    "subgroupQuadSwapVertical",
    "subgroupQuadSwapDiagonal",
];

impl Reader<'_> {
    /// The result of an instruction on a subgroup, if it is one.
    pub(super) fn subgroup_op(&mut self, instruction: &Instruction) -> Result<Option<Scalars>> {
        let (names, kind): (&[&'static str], _) = match instruction.op {
            Op::GroupNonUniformElect => (&["subgroupElect"], None),
            Op::GroupNonUniformAll => (&["subgroupAll"], None),
            Op::GroupNonUniformAny => (&["subgroupAny"], None),
            Op::GroupNonUniformAllEqual => (&["subgroupAllEqual"], None),
            Op::GroupNonUniformBroadcast | Op::GroupNonUniformShuffle => {
                (&["subgroupShuffle"], None)
            }
            Op::GroupNonUniformBroadcastFirst => (&["subgroupBroadcastFirst"], None),
            Op::GroupNonUniformBallot => (&["subgroupBallot"], None),
            Op::GroupNonUniformInverseBallot => (&["subgroupInverseBallot"], None),
            Op::GroupNonUniformBallotBitExtract => (&["subgroupBallotBitExtract"], None),
            Op::GroupNonUniformBallotFindLSB => (&["subgroupBallotFindLSB"], None),
            Op::GroupNonUniformBallotFindMSB => (&["subgroupBallotFindMSB"], None),
            Op::GroupNonUniformShuffleXor => (&["subgroupShuffleXor"], None),
            Op::GroupNonUniformShuffleUp => (&["subgroupShuffleUp"], None),
            Op::GroupNonUniformShuffleDown => (&["subgroupShuffleDown"], None),
            Op::GroupNonUniformQuadBroadcast => (&["subgroupQuadBroadcast"], None),
            Op::GroupNonUniformQuadSwap => {
                let [.., value, direction] = instruction.take::<5>()?;
                let name = SWAPS
                    .get(self.constant_integer(direction)? as usize)
                    .ok_or("it has no such direction")?;
                let args = [self.operand(value)?];
                return self.builtin_result(instruction, name, &args).map(Some);
            }
            Op::GroupNonUniformBallotBitCount => (BIT_COUNTS, Some(Uint)),
            Op::GroupNonUniformIAdd => (forms!("Add"), Some(Uint)),
            Op::GroupNonUniformFAdd => (forms!("Add"), Some(Float)),
            Op::GroupNonUniformIMul => (forms!("Mul"), Some(Uint)),
            Op::GroupNonUniformFMul => (forms!("Mul"), Some(Float)),
            Op::GroupNonUniformSMin => (forms!("Min"), Some(Int)),
            Op::GroupNonUniformUMin => (forms!("Min"), Some(Uint)),
            Op::GroupNonUniformFMin => (forms!("Min"), Some(Float)),
            Op::GroupNonUniformSMax => (forms!("Max"), Some(Int)),
            Op::GroupNonUniformUMax => (forms!("Max"), Some(Uint)),
            Op::GroupNonUniformFMax => (forms!("Max"), Some(Float)),
            Op::GroupNonUniformBitwiseAnd => (forms!("And"), Some(Uint)),
            Op::GroupNonUniformBitwiseOr => (forms!("Or"), Some(Uint)),
            Op::GroupNonUniformBitwiseXor => (forms!("Xor"), Some(Uint)),
            Op::GroupNonUniformLogicalAnd => (forms!("And"), Some(Bool)),
            Op::GroupNonUniformLogicalOr => (forms!("Or"), Some(Bool)),
            Op::GroupNonUniformLogicalXor => (forms!("Xor"), Some(Bool)),
            _ => return Ok(None),
        };
        // Those that have a kind also have a group operation before their operands.
        let (form, ids) = match kind {
            Some(_) => (instruction.take::<4>()?[3], instruction.from(4)),
            None => (GroupOperation::Reduce as u32, instruction.from(3)),
        };
        let name = names
            .get(form as usize)
            .ok_or("that group operation is not supported")?;
        let mut args = Vec::new();
        for &id in ids {
            args.push(match kind {
                _ if !args.is_empty() => self.integer_as(id, Scalar::Uint)?,
                Some(kind) => self.operand_as(id, kind)?,
                None => self.operand(id)?,
            });
        }
        self.builtin_result(instruction, name, &args).map(Some)
    }
}
