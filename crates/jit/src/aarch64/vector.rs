//! Instructions on four lanes. A mask is a vector.

use shadelane_ir::Op;

use super::assembler::*;
use super::scalar::{SETS_FLAGS, SUB};
use crate::frame;
use crate::machine::{Action, Place};

/// The encoder's own vector registers.
pub(super) const TEMPORARY: u8 = 31;
pub(super) const SPARE: u8 = 30;

pub(super) const LD1R: u32 = 0x4D40_C800;
const FMLA: u32 = 0x4E20_CC00;
const FMLS: u32 = 0x4EA0_CC00;
const FCMGT: u32 = 0x6EA0_E400;
const NEG: u32 = 0x6EA0_B800;
const BIC: u32 = 0x4E60_1C00;
const ORN: u32 = 0x4EE0_1C00;
const BSL: u32 = 0x6E60_1C00;
const BIT: u32 = 0x6EA0_1C00;
const BIF: u32 = 0x6EE0_1C00;
const SSHL: u32 = 0x4EA0_4400;
const USHL: u32 = 0x6EA0_4400;
const UMULL: u32 = 0x2EA0_C000;
const UMULL2: u32 = 0x6EA0_C000;
const UZP1: u32 = 0x4E80_1800;
const UZP2: u32 = 0x4E80_5800;
const TBL: u32 = 0x4E00_0000;
/// The same, from a table of two registers.
const TBL_OF_TWO: u32 = 0x4E00_2000;
const LD1_TWO: u32 = 0x4C40_A800;
const ST1_HALF: u32 = 0x0D00_8400;
const UMAXP: u32 = 0x6EA0_A400;
const UMINP: u32 = 0x6EA0_AC00;
const ADDV: u32 = 0x4EB1_B800;
const DUP: u32 = 0x4E04_0C00;
/// These three move lane 0, the same with its sign extended, and lanes 0 and 1.
const UMOV: u32 = 0x0E04_3C00;
const SMOV: u32 = 0x4E04_2C00;
const FMOV_LOW_HALF: u32 = 0x9E66_0000;
const MOVI_BYTES: u32 = 0x4F00_E400;
const MOVI: u32 = 0x4F00_0400;
const MVNI: u32 = 0x6F00_0400;
const ST1_LANE: u32 = 0x0D00_8000;
/// Skips the next two instructions if a register is negative.
const SKIP_TWO_IF_NEGATIVE: u32 = 0xB7F8_0060;

/// The opcode of an op that is one instruction.
fn opcode(op: Op) -> u32 {
    match op {
        Op::FAdd => 0x4E20_D400,
        Op::FSub => 0x4EA0_D400,
        Op::FMul => 0x6E20_DC00,
        Op::FDiv => 0x6E20_FC00,
        Op::FMin => 0x4EA0_C400,
        Op::FMax => 0x4E20_C400,
        Op::FNeg => 0x6EA0_F800,
        Op::FAbs => 0x4EA0_F800,
        Op::Sqrt => 0x6EA1_F800,
        Op::RoundEven => 0x4E21_8800,
        Op::Floor => 0x4E21_9800,
        Op::Ceil => 0x4EA1_8800,
        Op::Trunc => 0x4EA1_9800,
        Op::SToF => 0x4E21_D800,
        Op::UToF => 0x6E21_D800,
        Op::FToS | Op::FToSInRange => 0x4EA1_B800,
        Op::FToU => 0x6EA1_B800,
        Op::IAdd => 0x4EA0_8400,
        Op::ISub => 0x6EA0_8400,
        Op::IMul => 0x4EA0_9C00,
        Op::IAbs => 0x4EA0_B800,
        Op::SMin => 0x4EA0_6C00,
        Op::SMax => 0x4EA0_6400,
        Op::UMin => 0x6EA0_6C00,
        Op::UMax => 0x6EA0_6400,
        Op::And | Op::BAnd => 0x4E20_1C00,
        Op::Or | Op::BOr => 0x4EA0_1C00,
        Op::Xor | Op::BXor => 0x6E20_1C00,
        Op::BNot => 0x6E20_5800,
        // The comparisons are "greater", so they take their operands swapped.
        Op::FEq => 0x4E20_E400,
        Op::FLt => FCMGT,
        Op::FLe => 0x6E20_E400,
        Op::IEq => 0x6EA0_8C00,
        Op::SLt => 0x4EA0_3400,
        Op::SLe => 0x4EA0_3C00,
        Op::ULt => 0x6EA0_3400,
        Op::ULe => 0x6EA0_3C00,
        _ => unreachable!("{op:?} is not one instruction"),
    }
}

impl Assembler {
    pub(super) fn load_vector(&mut self, to: u8, from: Place) {
        match from {
            Place::Register(from) if from == to => {}
            Place::Register(from) => self.three(opcode(Op::Or), to, from, from),
            Place::Constant(bits) => self.splat(to, bits),
            _ => self.access(Direction::Load, Unit::Vector, to, slot(from)),
        }
    }

    /// Uses an immediate where the bits are one byte repeated, or one byte among zeros or ones.
    fn splat(&mut self, to: u8, bits: u32) {
        let one_byte = |opcode: u32, bits: u32| {
            let place = bits.trailing_zeros() / 8 % 4;
            let byte = bits >> (8 * place);
            (byte < 256).then_some((opcode | place << 13, byte))
        };
        let repeated = (bits == bits.rotate_left(8)).then_some((MOVI_BYTES, bits & 0xFF));
        match repeated.or(one_byte(MOVI, bits)).or(one_byte(MVNI, !bits)) {
            Some((opcode, byte)) => self.three(opcode, to, byte as u8 % 32, byte as u8 / 32),
            None => self.load_pattern(to, [bits; 4]),
        }
    }

    fn load_pattern(&mut self, to: u8, pattern: [u32; 4]) {
        let offset = self.constants.offset(&pattern, 4);
        self.access(Direction::Load, Unit::Vector, to, (CONSTANTS, offset));
    }

    /// An action that touches no memory.
    pub(super) fn compute(&mut self, action: Action, to: u8, [a, b, c]: [u8; 3], imm: u32) {
        match action {
            Action::Vector(op) | Action::Logic(op) => self.vector_op(op, to, [a, b, c]),
            Action::Keep => self.three(opcode(Op::And), to, a, b),
            Action::AndNot => self.three(BIC, to, b, a),
            Action::Fma {
                negates_product,
                negates_addend,
            } => {
                let spoils_a_factor = [a, b].contains(&to) && (to != c || negates_addend);
                let sum = if spoils_a_factor { TEMPORARY } else { to };
                match negates_addend {
                    true => self.two(opcode(Op::FNeg), sum, c),
                    false => self.load_vector(sum, Place::Register(c)),
                }
                self.three(if negates_product { FMLS } else { FMLA }, sum, a, b);
                self.load_vector(to, Place::Register(sum));
            }
            Action::PseudoMin | Action::PseudoMax => {
                let mask = if [a, b].contains(&to) { TEMPORARY } else { to };
                let (high, low) = if action == Action::PseudoMax {
                    (a, b)
                } else {
                    (b, a)
                };
                self.three(FCMGT, mask, high, low);
                self.select(to, mask, a, b);
            }
            Action::Shift(op) => self.shift_lanes(op, to, a, imm),
            Action::Byte => {
                self.shift_lanes(Op::Shl, to, a, 24 - imm);
                self.shift_lanes(Op::UShr, to, to, 24);
            }
            Action::Compare { op, negated } => self.compare_lanes(op, negated, to, a, b),
            Action::Unzip => self.three([UZP1, UZP2][imm as usize], to, a, b),
            Action::Broadcast => self.two(DUP, to, a),
            Action::FirstLane => self.two(UMOV, to, a),
            Action::FlagToMask => {
                self.three(SUB, FIRST, ZERO, a);
                self.two(DUP, to, FIRST);
            }
            _ => unreachable!("{action:?} is not a vector instruction"),
        }
    }

    fn vector_op(&mut self, op: Op, to: u8, [a, b, c]: [u8; 3]) {
        match op {
            Op::Select => self.select(to, a, b, c),
            Op::Shl | Op::SShr | Op::UShr => {
                self.with_constant(Op::And, b, 31);
                if op != Op::Shl {
                    self.two(NEG, TEMPORARY, TEMPORARY);
                }
                self.three(if op == Op::SShr { SSHL } else { USHL }, to, a, TEMPORARY);
            }
            Op::UMulHigh => {
                self.three(UMULL, TEMPORARY, a, b);
                self.three(UMULL2, to, a, b);
                self.three(UZP2, to, TEMPORARY, to);
            }
            Op::Permute => {
                self.byte_indices(TEMPORARY, b, 4);
                self.three(TBL, to, a, TEMPORARY);
            }
            _ if op.arity() == 1 => self.two(opcode(op), to, a),
            _ => self.three(opcode(op), to, a, b),
        }
    }

    /// A table lookup wants the number of each byte. `lanes` count modulo `len`.
    fn byte_indices(&mut self, to: u8, lanes: u8, len: u32) {
        self.with_constant(Op::And, lanes, len - 1);
        self.with_constant(Op::IMul, TEMPORARY, 0x0404_0404);
        self.splat(SPARE, 0x0302_0100);
        self.three(opcode(Op::Or), to, TEMPORARY, SPARE);
    }

    /// Picks from the two vectors at [`ADDRESS`].
    pub(super) fn load_window(&mut self, to: u8, offsets: u8) {
        self.byte_indices(to, offsets, 8);
        self.two(LD1_TWO, SPARE, ADDRESS);
        self.three(TBL_OF_TWO, to, SPARE, to);
    }

    /// Loads or stores two lanes, the lower or the upper.
    pub(super) fn half(&mut self, direction: Direction, register: u8, half: u32, address: u8) {
        self.two(ST1_HALF | direction as u32 | half << 30, register, address);
    }

    pub(super) fn load_pairs(&mut self, to: u8, pointer: u8, indices: u8, half: u32) {
        self.splat(to, 0);
        for place in 0..2 {
            self.two(SMOV | (2 * half + place) << 19, FIRST, indices);
            self.three(ADD_ELEMENT, FIRST, pointer, FIRST);
            self.half(Direction::Load, to, place, FIRST);
        }
    }

    /// Puts `a op bits` in the temporary.
    fn with_constant(&mut self, op: Op, a: u8, bits: u32) {
        self.splat(SPARE, bits);
        self.three(opcode(op), TEMPORARY, a, SPARE);
    }

    fn select(&mut self, to: u8, mask: u8, a: u8, otherwise: u8) {
        if to == otherwise {
            self.three(BIT, to, a, mask);
        } else if to == a {
            self.three(BIF, to, otherwise, mask);
        } else {
            self.load_vector(to, Place::Register(mask));
            self.three(BSL, to, a, otherwise);
        }
    }

    fn shift_lanes(&mut self, op: Op, to: u8, a: u8, count: u32) {
        let (opcode, field) = match op {
            Op::Shl => (0x4F00_5400, 32 + count),
            Op::SShr => (0x4F00_0400, 64 - count),
            _ => (0x6F00_0400, 64 - count),
        };
        self.two(opcode | field << 16, to, a);
    }

    fn compare_lanes(&mut self, op: Op, negated: bool, to: u8, a: u8, b: u8) {
        match (op, negated) {
            (Op::FNe, _) => self.compare_lanes(Op::FEq, !negated, to, a, b),
            (Op::INe, _) => self.compare_lanes(Op::IEq, !negated, to, a, b),
            (_, false) => self.three(opcode(op), to, b, a),
            (Op::SLt, _) => self.three(opcode(Op::SLe), to, a, b),
            (Op::SLe, _) => self.three(opcode(Op::SLt), to, a, b),
            (Op::ULt, _) => self.three(opcode(Op::ULe), to, a, b),
            (Op::ULe, _) => self.three(opcode(Op::ULt), to, a, b),
            _ => {
                self.three(opcode(op), to, b, a);
                self.two(opcode(Op::BNot), to, to);
            }
        }
    }

    /// Sets the flags to "equal" if no lane of either mask is set.
    pub(super) fn test_none(&mut self, mut mask: u8, other: u8) {
        if mask != other {
            self.three(opcode(Op::Or), TEMPORARY, mask, other);
            mask = TEMPORARY;
        }
        self.three(UMAXP, TEMPORARY, mask, mask);
        self.two(FMOV_LOW_HALF, FIRST, TEMPORARY);
        self.add(WIDE | SUB | SETS_FLAGS, ZERO, FIRST, Place::Constant(0));
    }

    /// Sets the flags to "equal" if every lane is set.
    pub(super) fn test_all(&mut self, mask: u8) {
        self.three(UMINP, TEMPORARY, mask, mask);
        self.two(FMOV_LOW_HALF, FIRST, TEMPORARY);
        self.add(WIDE | ADD | SETS_FLAGS, ZERO, FIRST, Place::Constant(1));
    }

    /// Puts a bit for each lane of `mask` in a general register.
    pub(super) fn lane_bits(&mut self, to: u8, mask: u8) {
        self.load_pattern(TEMPORARY, [1, 2, 4, 8]);
        self.three(opcode(Op::And), TEMPORARY, TEMPORARY, mask);
        self.two(ADDV, TEMPORARY, TEMPORARY);
        self.two(UMOV, to, TEMPORARY);
    }

    /// A gather or a scatter. With no indices, the words are consecutive.
    pub(super) fn each_lane(&mut self, access: LaneAccess, pointer: u8, indices: Option<u8>) {
        let indices = indices.unwrap_or_else(|| {
            self.load_vector(TEMPORARY, Place::Frame(frame::LANE_INDICES));
            TEMPORARY
        });
        // An index in range is never negative, so that can mark the lanes to skip.
        self.three(ORN, TEMPORARY, indices, access.mask);
        if access.direction == Direction::Load {
            self.splat(access.register, 0);
        }
        for lane in 0..4 {
            let opcode = ST1_LANE | access.direction as u32 | (lane / 2) << 30 | (lane % 2) << 12;
            self.two(SMOV | lane << 19, FIRST, TEMPORARY);
            self.two(SKIP_TWO_IF_NEGATIVE, FIRST, 0);
            self.three(ADD_ELEMENT, FIRST, pointer, FIRST);
            self.two(opcode, access.register, FIRST);
        }
    }
}

/// A load or store of the lanes of a mask.
#[derive(Clone, Copy)]
pub(super) struct LaneAccess {
    pub direction: Direction,
    pub register: u8,
    pub mask: u8,
}
