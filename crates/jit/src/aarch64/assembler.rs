//! The words of AArch64 instructions: operands, addresses and jumps.

use crate::emit::{Assembly, ConstantPool};
use crate::machine::Place;

/// The encoder's own general registers: two for operands, and one for addresses.
pub(super) const FIRST: u8 = 16;
pub(super) const SECOND: u8 = 15;
pub(super) const ADDRESS: u8 = 17;
/// Points at the current gang's frame, where a step has several.
pub(super) const GANG: u8 = 14;
pub(super) const FRAME: u8 = 19;
pub(super) const CONSTANTS: u8 = 20;
pub(super) const LINK: u8 = 30;
/// The zero register; in an address or beside an immediate, the stack pointer.
pub(super) const ZERO: u8 = 31;
pub(super) const STACK: u8 = 31;

/// Makes an instruction on general registers work on 64 bits.
pub(super) const WIDE: u32 = 1 << 31;
pub(super) const ADD: u32 = 0x0B00_0000;
pub(super) const ORR: u32 = 0x2A00_0000;
pub(super) const ADD_IMMEDIATE: u32 = 0x1100_0000;
pub(super) const SUB_IMMEDIATE: u32 = 0x5100_0000;
/// The immediates of those two are below this.
pub(super) const IMMEDIATE_END: u32 = 1 << 12;
/// A pointer plus four times a signed word.
pub(super) const ADD_ELEMENT: u32 = 0x8B20_C800;
const MOVZ: u32 = 0x5280_0000;
const MOVN: u32 = 0x1280_0000;
const MOVK_HIGH: u32 = 0x72A0_0000;
const B: u32 = 0x1400_0000;
const BL: u32 = 0x9400_0000;
const B_IF: u32 = 0x5400_0000;

/// How far a conditional branch reaches, in bytes.
pub(super) const SHORT_REACH: usize = 1 << 20;

/// The size of a load or store, and the kind of register.
#[derive(Clone, Copy)]
pub(super) enum Unit {
    Word,
    Pointer,
    /// The low half of a vector register.
    Double,
    Vector,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Direction {
    Store = 0,
    Load = 1 << 22,
}

#[derive(Clone, Copy)]
pub(super) struct Condition(pub u32);

impl Condition {
    pub(super) const EQUAL: Self = Self(0x0);
    pub(super) const NOT_EQUAL: Self = Self(0x1);
    pub(super) const BELOW: Self = Self(0x3);
    pub(super) const NEGATIVE: Self = Self(0x4);
    pub(super) const BELOW_OR_EQUAL: Self = Self(0x9);
    pub(super) const LESS: Self = Self(0xB);
    pub(super) const LESS_OR_EQUAL: Self = Self(0xD);

    pub(super) fn negated_if(self, negated: bool) -> Self {
        Self(self.0 ^ u32::from(negated))
    }
}

/// The base register and offset of a place in a frame.
pub(super) fn slot(place: Place) -> (u8, u32) {
    match place {
        Place::Frame(offset) | Place::Splat(offset) => (FRAME, offset),
        Place::Gang(offset) => (GANG, offset),
        _ => unreachable!("{place:?} is not a slot"),
    }
}

pub(super) struct Assembler {
    words: Vec<u32>,
    pub constants: ConstantPool,
    labels: Vec<u32>,
    /// The place of each branch, and its label.
    jumps: Vec<(u32, u32)>,
    /// Whether the code may be longer than [`SHORT_REACH`].
    is_long: bool,
}

impl Assembler {
    pub(super) fn new(labels: usize, instructions: usize, is_long: bool) -> Self {
        Self {
            words: Vec::with_capacity(instructions * 2 + 256),
            constants: ConstantPool::default(),
            labels: vec![0; labels],
            jumps: Vec::new(),
            is_long,
        }
    }

    pub(super) fn finish(mut self) -> Assembly {
        for (place, label) in self.jumps {
            let distance = self.labels[label as usize].wrapping_sub(place);
            let word = &mut self.words[place as usize];
            *word |= match *word {
                B | BL => distance % (1 << 26),
                _ => (distance % (1 << 19)) << 5,
            };
        }
        Assembly {
            code: self.words.iter().flat_map(|w| w.to_le_bytes()).collect(),
            constants: self.constants.words,
        }
    }

    #[inline]
    pub(super) fn word(&mut self, word: u32) {
        self.words.push(word);
    }

    #[inline]
    pub(super) fn two(&mut self, opcode: u32, to: u8, a: u8) {
        self.word(opcode | u32::from(a) << 5 | u32::from(to));
    }

    #[inline]
    pub(super) fn three(&mut self, opcode: u32, to: u8, a: u8, b: u8) {
        self.two(opcode | u32::from(b) << 16, to, a);
    }

    pub(super) fn with_immediate(&mut self, opcode: u32, to: u8, a: u8, immediate: u32) {
        debug_assert!(immediate < IMMEDIATE_END);
        self.two(opcode | immediate << 10, to, a);
    }

    pub(super) fn set(&mut self, to: u8, bits: u32) {
        let (low, high) = (bits & 0xFFFF, bits >> 16);
        if high == 0xFFFF {
            return self.two(MOVN | !bits << 5, to, 0);
        }
        self.two(MOVZ | low << 5, to, 0);
        if high != 0 {
            self.two(MOVK_HIGH | high << 5, to, 0);
        }
    }

    /// Copies a word or a pointer.
    pub(super) fn copy(&mut self, to: u8, from: u8) {
        if to != from {
            self.three(WIDE | ORR, to, ZERO, from);
        }
    }

    /// A load or store at a multiple of its size from `base`. One that is far off uses [`ADDRESS`].
    pub(super) fn access(&mut self, direction: Direction, unit: Unit, register: u8, at: (u8, u32)) {
        const SCALED_OFFSET: u32 = 0x0100_0000;
        const REGISTER_OFFSET: u32 = 0x0020_6800;
        let (opcode, size) = match unit {
            Unit::Word => (0xB800_0000, 4),
            Unit::Pointer => (0xF800_0000, 8),
            Unit::Double => (0xFC00_0000, 8),
            Unit::Vector => (0x3C80_0000, 16),
        };
        let (opcode, (base, offset)) = (opcode | direction as u32, at);
        debug_assert!(offset.is_multiple_of(size));
        if offset / size < IMMEDIATE_END {
            self.with_immediate(opcode | SCALED_OFFSET, register, base, offset / size);
        } else {
            self.set(ADDRESS, offset);
            self.three(opcode | REGISTER_OFFSET, register, base, ADDRESS);
        }
    }

    pub(super) fn new_label(&mut self) -> u32 {
        self.labels.push(0);
        self.labels.len() as u32 - 1
    }

    pub(super) fn bind(&mut self, label: u32) {
        self.labels[label as usize] = self.words.len() as u32;
    }

    fn relative(&mut self, opcode: u32, label: u32) {
        self.jumps.push((self.words.len() as u32, label));
        self.word(opcode);
    }

    pub(super) fn jump(&mut self, label: u32) {
        self.relative(B, label);
    }

    pub(super) fn call(&mut self, label: u32) {
        self.relative(BL, label);
    }

    pub(super) fn jump_if(&mut self, condition: Condition, label: u32) {
        if self.is_long {
            self.word(B_IF | 2 << 5 | condition.negated_if(true).0);
            self.jump(label);
        } else {
            self.relative(B_IF | condition.0, label);
        }
    }
}
