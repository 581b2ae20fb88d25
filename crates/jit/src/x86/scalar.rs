//! Integer instructions on general registers. A word's upper 32 bits are always 0.

use shadelane_ir::{AtomicOp, Op};

use super::assembler::{Address, Assembler, Condition, GANG_BIAS, Opcode, RAX, RCX, RSI, Rm};
use crate::frame;
use crate::machine::Place;
use crate::target::Constraints;

/// The number of an arithmetic instruction among the eight that share a layout.
#[derive(Clone, Copy)]
pub(super) enum Alu {
    Add = 0,
    Or = 1,
    And = 4,
    Sub = 5,
    Xor = 6,
    Cmp = 7,
}

pub(super) fn constraints(op: Op) -> Constraints {
    let plain = Constraints::PLAIN;
    match op {
        Op::Select => plain.memory(0b100).overwrites(0b100),
        Op::UMulHigh | Op::Shl | Op::SShr | Op::UShr => plain.memory(0b10),
        _ if op.commutes() => plain.memory(0b11).overwrites(0b11),
        _ => plain.memory(0b11).overwrites(0b01),
    }
}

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

impl Assembler {
    /// A word as a register or memory operand.
    pub(super) fn word(&mut self, place: Place) -> Rm {
        match place {
            Place::Register(register) => Rm::Register(register),
            Place::Frame(offset) | Place::Splat(offset) => Rm::Memory(Address::frame(offset)),
            Place::Gang(offset) => Rm::Memory(Address::at(RSI, offset as i32 - GANG_BIAS)),
            Place::Constant(bits) => Rm::Memory(self.constant(&[bits], 1)),
        }
    }

    /// Copies a word or a pointer, and leaves the flags alone.
    pub(super) fn load_scalar(&mut self, to: u8, from: Place) {
        match from {
            Place::Register(from) if from == to => {}
            Place::Constant(bits) => {
                self.short(0xB8, to);
                self.bytes(&bits.to_le_bytes());
            }
            _ => {
                let from = self.word(from);
                self.legacy(true, &[0x8B], to, from);
            }
        }
    }

    pub(super) fn alu_constant(&mut self, wide: bool, alu: Alu, to: Rm, constant: i32) {
        let (opcode, len) = if i8::try_from(constant).is_ok() {
            (0x83, 1)
        } else {
            (0x81, 4)
        };
        self.legacy(wide, &[opcode], alu as u8, to);
        self.bytes(&constant.to_le_bytes()[..len]);
    }

    pub(super) fn alu(&mut self, alu: Alu, to: u8, operand: Place) {
        if let Place::Constant(bits) = operand {
            return self.alu_constant(false, alu, Rm::Register(to), bits as i32);
        }
        let operand = self.word(operand);
        self.legacy(false, &[(alu as u8) << 3 | 3], to, operand);
    }

    pub(super) fn store_constant(&mut self, to: Address, bits: u32) {
        self.legacy(false, &[0xC7], 0, Rm::Memory(to));
        self.bytes(&bits.to_le_bytes());
    }

    pub(super) fn compare(&mut self, a: Place, b: Place) {
        match (a, b) {
            (Place::Register(a), _) => self.alu(Alu::Cmp, a, b),
            (_, Place::Register(b)) => {
                let a = self.word(a);
                self.legacy(false, &[0x39], b, a);
            }
            _ => {
                self.load_scalar(RAX, a);
                self.alu(Alu::Cmp, RAX, b);
            }
        }
    }

    pub(super) fn set_if(&mut self, condition: Condition, to: u8) {
        self.legacy(false, &[0x0F, 0x90 | condition.0], 0, Rm::Register(RAX));
        self.legacy(false, &[0x0F, 0xB6], to, Rm::Register(RAX));
    }

    fn move_if(&mut self, condition: Condition, to: u8, from: Place) {
        let from = self.word(from);
        self.legacy(false, &[0x0F, 0x40 | condition.0], to, from);
    }

    pub(super) fn scalar(&mut self, op: Op, to: u8, operands: &[Place]) {
        let (mut a, mut b) = (operands[0], operands[1]);
        if op.commutes() && b == Place::Register(to) {
            (a, b) = (b, a);
        }
        match (op, a, b) {
            (Op::Select, ..) => {
                self.compare(a, Place::Constant(0));
                self.load_scalar(to, operands[2]);
                self.move_if(Condition::NOT_EQUAL, to, b);
            }
            (Op::UMulHigh, ..) => {
                self.load_scalar(RAX, b);
                self.legacy(true, &[0x0F, 0xAF], RAX, Rm::Register(a.register()));
                self.legacy(true, &[0xC1], 5, Rm::Register(RAX));
                self.bytes(&[32]);
                self.load_scalar(to, Place::Register(RAX));
            }
            (Op::Shl | Op::SShr | Op::UShr, ..) => self.shift(op, to, a.register(), b),
            (Op::IAdd, Place::Register(a), Place::Constant(step)) => {
                self.legacy(false, &[0x8D], to, Rm::Memory(Address::at(a, step as i32)));
            }
            _ => {
                self.load_scalar(to, a);
                self.update(op, to, b);
            }
        }
    }

    fn shift(&mut self, op: Op, to: u8, a: u8, count: Place) {
        let (number, opcode) = match op {
            Op::Shl => (4, 0x66_0F38_F7),
            Op::UShr => (5, 0xF2_0F38_F7),
            _ => (7, 0xF3_0F38_F7),
        };
        if let Place::Constant(count) = count {
            self.load_scalar(to, Place::Register(a));
            self.legacy(false, &[0xC1], number, Rm::Register(to));
            self.bytes(&[count as u8]);
        } else {
            let register = if let Place::Register(own) = count {
                own
            } else {
                RCX
            };
            self.load_scalar(register, count);
            self.vex(Opcode::new(opcode), false, to, register, Rm::Register(a));
        }
    }

    /// `to = to op operand`.
    fn update(&mut self, op: Op, to: u8, operand: Place) {
        let keeps = match op {
            Op::IAdd => return self.alu(Alu::Add, to, operand),
            Op::ISub => return self.alu(Alu::Sub, to, operand),
            Op::And | Op::BAnd => return self.alu(Alu::And, to, operand),
            Op::Or | Op::BOr => return self.alu(Alu::Or, to, operand),
            Op::Xor | Op::BXor => return self.alu(Alu::Xor, to, operand),
            Op::IMul => {
                let operand = self.word(operand);
                return self.legacy(false, &[0x0F, 0xAF], to, operand);
            }
            Op::SMin | Op::SMax => Condition::LESS.negated_if(op == Op::SMax),
            Op::UMin | Op::UMax => Condition::BELOW.negated_if(op == Op::UMax),
            _ => unreachable!("{op:?} has no scalar form"),
        };
        self.alu(Alu::Cmp, to, operand);
        self.move_if(keeps.negated_if(true), to, operand);
    }

    /// Applies an atomic op with no lock. It may change the register of the operand.
    pub(super) fn update_word(&mut self, op: AtomicOp, word: Rm, operand: u8) {
        let keeps_word = match op {
            AtomicOp::Add | AtomicOp::And | AtomicOp::Or | AtomicOp::Xor => {
                let alu = match op {
                    AtomicOp::Add => Alu::Add,
                    AtomicOp::And => Alu::And,
                    AtomicOp::Or => Alu::Or,
                    _ => Alu::Xor,
                };
                return self.legacy(false, &[(alu as u8) << 3 | 1], operand, word);
            }
            AtomicOp::SMin | AtomicOp::SMax => {
                Some(Condition::LESS.negated_if(op == AtomicOp::SMin))
            }
            AtomicOp::UMin | AtomicOp::UMax => {
                Some(Condition::BELOW.negated_if(op == AtomicOp::UMin))
            }
            AtomicOp::Swap => None,
            AtomicOp::CompareSwap | AtomicOp::Insert => unreachable!("the host does these"),
        };
        if let Some(condition) = keeps_word {
            self.legacy(false, &[(Alu::Cmp as u8) << 3 | 3], operand, word);
            self.legacy(false, &[0x0F, 0x40 | condition.0], operand, word);
        }
        self.legacy(false, &[0x89], operand, word);
    }

    /// Points at the frame of the first gang of `set`, and puts its index in `to`.
    pub(super) fn enter_gang(&mut self, to: u8, set: u8, frame_size: u32) {
        self.trailing_zeros(to, set);
        self.legacy(true, &[0x69], RSI, Rm::Register(to));
        self.bytes(&frame_size.to_le_bytes());
        self.legacy(true, &[0x03], RSI, Rm::Memory(Address::frame(frame::GANGS)));
    }

    pub(super) fn trailing_zeros(&mut self, to: u8, from: u8) {
        self.bytes(&[0xF3]);
        self.legacy(false, &[0x0F, 0xBC], to, Rm::Register(from));
    }

    /// Sets the zero flag if no bit is left.
    pub(super) fn clear_lowest_bit(&mut self, to: u8, from: u8) {
        self.vex(Opcode::new(0x00_0F38_F3), false, 1, to, Rm::Register(from));
        self.tested = Some((to, self.len()));
    }

    /// The address of word `start + step` from `pointer`, where `start` is signed. It uses `rax`.
    pub(super) fn element(&mut self, pointer: Place, start: Place, step: u32) -> Address {
        let address = Address::at(pointer.register(), step as i32 * 4);
        if let Place::Constant(start @ ..0x100_0000) = start {
            return Address::at(address.base, address.offset + start as i32 * 4);
        }
        let start = self.word(start);
        self.legacy(true, &[0x63], RAX, start);
        address.indexed(RAX)
    }

    /// The address that a `LoadOne` reads, which is that of a zero if its check fails.
    pub(super) fn checked_element(&mut self, operands: &[Place], step: u32) -> Address {
        let address = self.element(operands[0], operands[1], step);
        let Some(&len) = operands.get(2) else {
            return address;
        };
        self.legacy(true, &[0x8D], RCX, Rm::Memory(address));
        self.compare(operands[1], len);
        self.legacy(true, &[0x8D], RAX, Rm::Memory(Address::frame(frame::ZERO)));
        self.legacy(
            true,
            &[0x0F, 0x40 | Condition::BELOW.0],
            RAX,
            Rm::Register(RCX),
        );
        Address::at(RAX, 0)
    }
}
