//! The bytes of x86-64 instructions: prefixes, operands and jumps.

use crate::emit::{Assembly, ConstantPool};

pub(super) const RAX: u8 = 0;
pub(super) const RCX: u8 = 1;
pub(super) const RDX: u8 = 2;
/// Points into the frame.
pub(super) const RBX: u8 = 3;
pub(super) const RSP: u8 = 4;
/// Points into the constants.
pub(super) const RBP: u8 = 5;
/// Points into the current gang's frame, where a step has several.
pub(super) const RSI: u8 = 6;
pub(super) const RDI: u8 = 7;

/// How far into their blocks the base registers point, since short offsets are signed.
pub(super) const FRAME_BIAS: i32 = 448;
pub(super) const GANG_BIAS: i32 = 128;
pub(super) const CONSTANT_BIAS: i32 = 512;

/// The operand that may be in memory.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Rm {
    Register(u8),
    Memory(Address),
    /// One word for every lane. Only with EVEX.
    Broadcast(Address),
}

/// `base + index * 4 + offset`. A gather's index is a vector register.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Address {
    pub base: u8,
    pub index: Option<u8>,
    pub offset: i32,
}

impl Address {
    pub(super) fn at(base: u8, offset: i32) -> Self {
        let index = None;
        Self {
            base,
            index,
            offset,
        }
    }

    pub(super) fn frame(offset: u32) -> Self {
        Self::at(RBX, offset as i32 - FRAME_BIAS)
    }

    pub(super) fn indexed(self, index: u8) -> Self {
        let index = Some(index);
        Self { index, ..self }
    }
}

/// A VEX or EVEX opcode, as the manuals write it.
#[derive(Clone, Copy)]
pub(super) struct Opcode {
    /// 0, or 1, 2 and 3 for `66`, `F3` and `F2`.
    prefix: u8,
    /// 1, 2 and 3 for `0F`, `0F38` and `0F3A`.
    map: u8,
    pub byte: u8,
    wide: bool,
}

impl Opcode {
    /// From digits such as `0x66_0F38_B8`: the prefix, the map and the opcode.
    pub(super) const fn new(digits: u32) -> Self {
        let prefix = match digits >> 24 {
            0x00 => 0,
            0x66 => 1,
            0xF3 => 2,
            _ => 3,
        };
        let map = match digits >> 8 & 0xff {
            0x38 => 2,
            0x3A => 3,
            _ => 1,
        };
        Self {
            prefix,
            map,
            byte: digits as u8,
            wide: false,
        }
    }

    /// With the W bit set.
    pub(super) const fn wide(self) -> Self {
        Self { wide: true, ..self }
    }
}

/// The mask register that gates an EVEX instruction, and what becomes of the other lanes.
#[derive(Clone, Copy)]
pub(super) enum Gate {
    All,
    Merge(u8),
    Zero(u8),
}

/// The low four bits of `jcc`, `setcc` and `cmovcc`.
#[derive(Clone, Copy)]
pub(super) struct Condition(pub u8);

impl Condition {
    pub(super) const BELOW: Self = Self(0x2);
    pub(super) const EQUAL: Self = Self(0x4);
    pub(super) const NOT_EQUAL: Self = Self(0x5);
    pub(super) const BELOW_OR_EQUAL: Self = Self(0x6);
    pub(super) const SIGN: Self = Self(0x8);
    pub(super) const LESS: Self = Self(0xC);
    pub(super) const LESS_OR_EQUAL: Self = Self(0xE);

    pub(super) fn negated_if(self, negated: bool) -> Self {
        Self(self.0 ^ u8::from(negated))
    }
}

pub(crate) struct Assembler {
    pub(super) width: Width,
    /// Whether the code may be wrong wherever it raises the flag for invalid operations.
    pub(super) speculates: bool,
    code: Vec<u8>,
    constants: ConstantPool,
    labels: Vec<u32>,
    /// The end of each 32-bit jump offset, and its label.
    jumps: Vec<(u32, u32)>,
    /// A register, and where the instruction ends that set the zero flag by its value.
    pub(super) tested: Option<(u8, usize)>,
}

impl Assembler {
    pub(super) fn new(width: Width, labels: usize, instructions: usize) -> Self {
        Self {
            width,
            speculates: false,
            code: Vec::with_capacity(instructions * 10 + 1024),
            constants: ConstantPool::default(),
            labels: vec![0; labels],
            jumps: Vec::new(),
            tested: None,
        }
    }

    pub(super) fn finish(mut self) -> Assembly {
        for (end, label) in self.jumps {
            let offset = self.labels[label as usize].wrapping_sub(end);
            self.code[end as usize - 4..end as usize].copy_from_slice(&offset.to_le_bytes());
        }
        Assembly {
            code: self.code,
            constants: self.constants.words,
        }
    }

    #[inline]
    pub(super) fn bytes(&mut self, bytes: &[u8]) {
        self.code.extend_from_slice(bytes);
    }

    pub(super) fn len(&self) -> usize {
        self.code.len()
    }

    /// The address of `len` constant words that repeat `pattern`.
    pub(super) fn constant(&mut self, pattern: &[u32], len: u32) -> Address {
        Address::at(
            RBP,
            self.constants.offset(pattern, len) as i32 - CONSTANT_BIAS,
        )
    }

    pub(super) fn new_label(&mut self) -> u32 {
        self.labels.push(0);
        self.labels.len() as u32 - 1
    }

    pub(super) fn bind(&mut self, label: u32) {
        self.tested = None;
        self.labels[label as usize] = self.code.len() as u32;
    }

    /// Pads with long no-ops to a multiple of 32 bytes.
    pub(super) fn align(&mut self) {
        const NOP: [u8; 3] = [0x0F, 0x1F, 0x00];
        while let gap @ 1.. = self.code.len().wrapping_neg() % 32 {
            match gap {
                8.. => self.bytes(&[0x0F, 0x1F, 0x84, 0, 0, 0, 0, 0]),
                3.. => self.bytes(&NOP),
                _ => self.bytes(&[0x90]),
            }
        }
    }

    fn relative(&mut self, opcode: &[u8], label: u32) {
        self.bytes(opcode);
        self.bytes(&[0; 4]);
        self.jumps.push((self.code.len() as u32, label));
    }

    pub(super) fn jump(&mut self, label: u32) {
        self.relative(&[0xE9], label);
    }

    pub(super) fn call(&mut self, label: u32) {
        self.relative(&[0xE8], label);
    }

    pub(super) fn jump_if(&mut self, condition: Condition, label: u32) {
        self.relative(&[0x0F, 0x80 | condition.0], label);
    }

    /// The ModRM byte and what follows it. A one-byte offset counts in units of `1 << shift`.
    #[inline]
    fn operands(&mut self, register: u8, rm: Rm, shift: u32) {
        let register = (register & 7) << 3;
        let Address {
            base,
            index,
            offset,
        } = match rm {
            Rm::Register(other) => return self.code.push(0xC0 | register | other & 7),
            Rm::Memory(address) | Rm::Broadcast(address) => address,
        };
        let short = i8::try_from(offset >> shift)
            .ok()
            .filter(|_| offset.trailing_zeros() >= shift);
        let mode = match short {
            Some(0) if base & 7 != RBP => 0x00,
            Some(_) => 0x40,
            None => 0x80,
        };
        match index {
            Some(index) => self.bytes(&[mode | register | 4, 0x80 | (index & 7) << 3 | base & 7]),
            None if base & 7 == RSP => self.bytes(&[mode | register | 4, 0x24]),
            None => self.code.push(mode | register | base & 7),
        }
        match (mode, short) {
            (0x00, _) => {}
            (_, Some(short)) => self.code.push(short as u8),
            _ => self.bytes(&offset.to_le_bytes()),
        }
    }

    /// The R, X and B bits that extend the three register fields.
    #[inline]
    fn extensions(register: u8, rm: Rm) -> u8 {
        let (index, base) = match rm {
            Rm::Register(other) => (other >> 1, other),
            Rm::Memory(a) | Rm::Broadcast(a) => (a.index.unwrap_or(0), a.base),
        };
        (register & 8) >> 1 | (index & 8) >> 2 | (base & 8) >> 3
    }

    /// An instruction with no VEX prefix, on 32 bits or, if `wide`, on 64.
    #[inline]
    pub(super) fn legacy(&mut self, wide: bool, opcode: &[u8], register: u8, rm: Rm) {
        let rex = u8::from(wide) << 3 | Self::extensions(register, rm);
        if rex != 0 {
            self.code.push(0x40 | rex);
        }
        self.bytes(opcode);
        self.operands(register, rm, 0);
    }

    /// An instruction whose register is in the low bits of its opcode.
    pub(super) fn short(&mut self, opcode: u8, register: u8) {
        if register >= 8 {
            self.code.push(0x41);
        }
        self.code.push(opcode | register & 7);
    }

    /// A VEX instruction. `long` is its L bit, and `second` is 0 where it has no such operand.
    #[inline]
    pub(super) fn vex(&mut self, opcode: Opcode, long: bool, register: u8, second: u8, rm: Rm) {
        let extensions = Self::extensions(register, rm);
        let last = (!second & 15) << 3 | u8::from(long) << 2 | opcode.prefix;
        if extensions & 3 == 0 && opcode.map == 1 && !opcode.wide {
            self.bytes(&[0xC5, (!extensions & 4) << 5 | last, opcode.byte]);
        } else {
            let last = u8::from(opcode.wide) << 7 | last;
            self.bytes(&[0xC4, !extensions << 5 | opcode.map, last, opcode.byte]);
        }
        self.operands(register, rm, 0);
    }

    /// An EVEX instruction on whole 512-bit vectors.
    #[inline]
    pub(super) fn evex(&mut self, opcode: Opcode, gate: Gate, register: u8, second: u8, rm: Rm) {
        let shift = if matches!(rm, Rm::Broadcast(_)) { 2 } else { 6 };
        self.evex_sized(opcode, gate, [register, second], rm, (2, shift));
    }

    /// An EVEX instruction. The sizes are its L'L bits, and the log of its memory operand's bytes.
    #[inline]
    pub(super) fn evex_sized(
        &mut self,
        opcode: Opcode,
        gate: Gate,
        [register, second]: [u8; 2],
        rm: Rm,
        (length, shift): (u8, u32),
    ) {
        let gate = match gate {
            Gate::All => 0,
            Gate::Merge(mask) => mask,
            Gate::Zero(mask) => 0x80 | mask,
        };
        // A gather's index keeps its fifth bit where the second operand would.
        let high = match rm {
            Rm::Memory(Address {
                index: Some(index @ 16..),
                ..
            }) => index,
            _ => second,
        };
        let broadcast = u8::from(matches!(rm, Rm::Broadcast(_)));
        self.bytes(&[
            0x62,
            !Self::extensions(register, rm) << 5 | !register & 16 | opcode.map,
            u8::from(opcode.wide) << 7 | (!second & 15) << 3 | 4 | opcode.prefix,
            gate | length << 5 | broadcast << 4 | (!high & 16) >> 1,
            opcode.byte,
        ]);
        self.operands(register, rm, shift);
    }
}

/// The size of a vector register.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Width {
    Ymm,
    Zmm,
}

impl Width {
    /// The last register, which is the encoder's own.
    pub(super) const fn temporary(self) -> u8 {
        match self {
            Width::Ymm => 15,
            Width::Zmm => 31,
        }
    }

    pub(super) fn lanes(self) -> u32 {
        match self {
            Width::Ymm => 8,
            Width::Zmm => 16,
        }
    }
}
