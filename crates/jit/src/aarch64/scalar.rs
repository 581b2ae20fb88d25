//! Integer instructions on general registers. A word's upper 32 bits are always 0.

use shadelane_ir::Op;

use super::assembler::*;
use crate::frame;
use crate::machine::Place;

pub(super) const SUB: u32 = 0x4B00_0000;
/// Makes an addition or subtraction set the flags.
pub(super) const SETS_FLAGS: u32 = 1 << 29;
const UMULL: u32 = 0x9BA0_7C00;
const RBIT: u32 = 0x5AC0_0000;
const CLZ: u32 = 0x5AC0_1000;
/// Adds the 64-bit product of two words to a pointer.
const UMADDL: u32 = 0x9BA0_0000;
const HIGH_HALF: u32 = 0xD360_FC00;
const CSEL: u32 = 0x1A80_0000;
const CSINC: u32 = 0x1A80_0400;

/// The condition under which an integer comparison holds.
pub(super) fn condition(op: Op) -> Condition {
    match op {
        Op::IEq => Condition::EQUAL,
        Op::INe => Condition::NOT_EQUAL,
        Op::SLt => Condition::LESS,
        Op::SLe => Condition::LESS_OR_EQUAL,
        Op::ULt => Condition::BELOW,
        Op::ULe => Condition::BELOW_OR_EQUAL,
        _ => unreachable!("{op:?} does not compare integers"),
    }
}

fn opcode(op: Op) -> u32 {
    match op {
        Op::IAdd => ADD,
        Op::ISub => SUB,
        Op::IMul => 0x1B00_7C00,
        Op::And | Op::BAnd => 0x0A00_0000,
        Op::Or | Op::BOr => ORR,
        Op::Xor | Op::BXor => 0x4A00_0000,
        Op::Shl => 0x1AC0_2000,
        Op::UShr => 0x1AC0_2400,
        Op::SShr => 0x1AC0_2800,
        _ => unreachable!("{op:?} has no scalar form"),
    }
}

impl Assembler {
    /// Copies a word or a pointer, and leaves the flags alone.
    pub(super) fn load_scalar(&mut self, to: u8, from: Place) {
        match from {
            Place::Register(from) => self.copy(to, from),
            Place::Constant(bits) => self.set(to, bits),
            _ => self.access(Direction::Load, Unit::Pointer, to, slot(from)),
        }
    }

    /// The register of a scalar, which is `spare` unless it had one.
    pub(super) fn fetch(&mut self, place: Place, spare: u8) -> u8 {
        if let Place::Register(register) = place {
            return register;
        }
        self.load_scalar(spare, place);
        spare
    }

    /// An addition or subtraction, by the opcode of its form on registers.
    pub(super) fn add(&mut self, opcode: u32, to: u8, a: u8, b: Place) {
        if let Place::Constant(small @ ..IMMEDIATE_END) = b {
            return self.with_immediate(opcode ^ ADD ^ ADD_IMMEDIATE, to, a, small);
        }
        let b = self.fetch(b, SECOND);
        self.three(opcode, to, a, b);
    }

    pub(super) fn compare(&mut self, a: Place, b: Place) {
        let a = self.fetch(a, FIRST);
        self.add(SUB | SETS_FLAGS, ZERO, a, b);
    }

    pub(super) fn set_if(&mut self, condition: Condition, to: u8) {
        self.three(CSINC | condition.negated_if(true).0 << 12, to, ZERO, ZERO);
    }

    fn choose(&mut self, condition: Condition, to: u8, a: u8, otherwise: u8) {
        self.three(WIDE | CSEL | condition.0 << 12, to, a, otherwise);
    }

    pub(super) fn scalar(&mut self, op: Op, to: u8, operands: &[Place]) {
        if op == Op::Select {
            self.compare(operands[0], Place::Constant(0));
        }
        let [.., a, b] = *operands else {
            unreachable!("{op:?} has two operands or three");
        };
        let a = self.fetch(a, FIRST);
        if let Op::IAdd | Op::ISub = op {
            return self.add(opcode(op), to, a, b);
        }
        let b = self.fetch(b, SECOND);
        let keeps = match op {
            Op::Select => return self.choose(Condition::NOT_EQUAL, to, a, b),
            Op::UMulHigh => {
                self.three(UMULL, to, a, b);
                return self.two(HIGH_HALF, to, to);
            }
            Op::SMin | Op::SMax => Condition::LESS.negated_if(op == Op::SMax),
            Op::UMin | Op::UMax => Condition::BELOW.negated_if(op == Op::UMax),
            _ => return self.three(opcode(op), to, a, b),
        };
        self.three(SUB | SETS_FLAGS, ZERO, a, b);
        self.choose(keeps, to, a, b);
    }

    /// Points at the frame of the first gang of `set`, and puts its index in `to`.
    pub(super) fn enter_gang(&mut self, to: u8, set: u8, frame_size: u32) {
        self.two(RBIT, to, set);
        self.two(CLZ, to, to);
        self.set(FIRST, frame_size);
        self.load_scalar(GANG, Place::Frame(frame::GANGS));
        self.three(UMADDL | u32::from(GANG) << 10, GANG, to, FIRST);
    }

    pub(super) fn clear_lowest_bit(&mut self, to: u8, from: u8) {
        self.add(SUB, FIRST, from, Place::Constant(1));
        self.three(opcode(Op::And), to, from, FIRST);
    }

    /// Puts the address of word `start + step` from `pointer` in [`ADDRESS`]. `start` is signed.
    pub(super) fn element(&mut self, pointer: u8, start: Place, step: u32) {
        let bytes = |words: u32| Place::Constant(words * 4);
        if let Place::Constant(start @ ..0x100_0000) = start {
            return self.add(WIDE | ADD, ADDRESS, pointer, bytes(start + step));
        }
        let start = self.fetch(start, FIRST);
        self.three(ADD_ELEMENT, ADDRESS, pointer, start);
        if step != 0 {
            self.add(WIDE | ADD, ADDRESS, ADDRESS, bytes(step));
        }
    }

    /// Like `element`, for a `LoadOne`. The address is that of a zero if its check fails.
    pub(super) fn checked_element(&mut self, pointer: u8, operands: &[Place], step: u32) {
        let [index, len] = *operands else {
            return self.element(pointer, operands[0], step);
        };
        self.compare(index, len);
        self.element(pointer, index, step);
        self.with_immediate(WIDE | ADD_IMMEDIATE, FIRST, FRAME, frame::ZERO);
        self.choose(Condition::BELOW, ADDRESS, ADDRESS, FIRST);
    }
}
