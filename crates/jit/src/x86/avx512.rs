//! Sixteen lanes with AVX-512. `zmm31`, `k0` and `k7` are the encoder's own.

use shadelane_ir::Op;
use shadelane_lanes::Machine;

use super::assembler::{Address, Assembler, Gate, Opcode, RAX, RSI, RSP, Rm, Width};
use super::vector::*;
use super::{SCALAR_REGISTERS, Vectors, shared_constraints};
use crate::machine::{Action, Class, Instruction, Place};
use crate::target::{Constraints, Target};
use crate::tuning;

pub(crate) static TARGET: Target = Target {
    lanes: Machine {
        width: 16,
        native: Some(&tuning::AVX512.lanes),
        has_exponent_ops: true,
        whole_ops: &[Op::HalfToF, Op::FToHalf, Op::RoundHalf],
    },
    registers: [0x7FFF_FFFF, 0b0111_1110, SCALAR_REGISTERS],
    gang_register: RSI,
    tuning: &tuning::AVX512,
    has_mask_registers: true,
    has_broadcast_operands: true,
    has_plain_extrema: true,
    needs_quiet_operands: true,
    updates_memory: true,
    constraints,
};

pub(crate) fn is_available() -> bool {
    #[cfg(target_arch = "x86_64")]
    return is_x86_feature_detected!("avx512f")
        && is_x86_feature_detected!("avx512dq")
        && is_x86_feature_detected!("avx512bw")
        && is_x86_feature_detected!("bmi1")
        && is_x86_feature_detected!("bmi2");
    #[cfg(not(target_arch = "x86_64"))]
    false
}

const TEMPORARY: u8 = Width::Zmm.temporary();
/// `k0` cannot gate an instruction.
const GATE: u8 = 7;

const VMOVSS_STORE: Opcode = Opcode::new(0xF3_000F_11);
const VPBROADCASTD_SCALAR: Opcode = Opcode::new(0x66_0F38_7C);
const VBLENDMPS: Opcode = Opcode::new(0x66_0F38_65);
const VRANGEPS: Opcode = Opcode::new(0x66_0F3A_50);
const VGETMANTPS: Opcode = Opcode::new(0x66_0F3A_26);
const VCVTTPS2UDQ: Opcode = Opcode::new(0x00_000F_78);
const VPMOVDW: Opcode = Opcode::new(0xF3_0F38_33);
const VPERMT2D: Opcode = Opcode::new(0x66_0F38_7E);
const VPERMI2D: Opcode = Opcode::new(0x66_0F38_76);
const VPGATHERDQ: Opcode = VPGATHERDD.wide();
const KMOVW: Opcode = Opcode::new(0x00_000F_90);
const KMOVW_STORE: Opcode = Opcode::new(0x00_000F_91);
const KMOVW_IN: Opcode = Opcode::new(0x00_000F_92);
const KMOVW_OUT: Opcode = Opcode::new(0x00_000F_93);
const KANDW: Opcode = Opcode::new(0x00_000F_41);
const KANDNW: Opcode = Opcode::new(0x00_000F_42);
const KNOTW: Opcode = Opcode::new(0x00_000F_44);
const KORW: Opcode = Opcode::new(0x00_000F_45);
const KXNORW: Opcode = Opcode::new(0x00_000F_46);
const KXORW: Opcode = Opcode::new(0x00_000F_47);
const KORTESTW: Opcode = Opcode::new(0x00_000F_98);

/// The sizes of an instruction on the lowest lane.
const LOW_LANE: (u8, u32) = (0, 2);

fn constraints(instruction: &Instruction) -> Constraints {
    let plain = Constraints::PLAIN;
    let binary = |op: Op| match op {
        Op::Permute => plain.memory(0b01),
        _ if op.commutes() => plain.memory(0b11),
        _ => plain.memory(0b10),
    };
    match instruction.action {
        Action::Vector(Op::UMulHigh | Op::FToS) | Action::Gather => plain.overwrites(0),
        Action::LoadPairs => plain.overwrites(0),
        Action::Unzip => plain.memory(0b10).overwrites(0),
        Action::Vector(Op::FNeg | Op::FAbs | Op::FToU | Op::Shl | Op::SShr | Op::UShr) => plain,
        Action::Vector(Op::HalfToF | Op::FToHalf | Op::RoundHalf) => plain,
        Action::Vector(Op::Select) | Action::Keep => plain.memory(0b10),
        Action::Vector(op) if op.arity() == 1 => plain.memory(0b1),
        Action::Vector(op) => binary(op),
        Action::Merged(op) => {
            let memory = binary(op).memory | 0b1000;
            plain.memory(memory).overwrites(0b1000)
        }
        Action::Fma { .. } if instruction.count == 4 => plain.memory(0b111).overwrites(0b100),
        Action::Fma { .. } => Constraints {
            memory_limit: 2,
            ..plain.memory(0b111).overwrites(0b111)
        },
        Action::PseudoMin | Action::PseudoMax => plain.memory(0b10),
        Action::Compare { .. } => plain.memory(0b11),
        Action::Shift(_) => plain.memory(0b1),
        Action::LoadWindow => plain.memory(0b10).overwrites(0),
        _ => shared_constraints(instruction).unwrap_or(plain),
    }
}

pub(crate) struct Avx512;

impl Vectors for Avx512 {
    const WIDTH: Width = Width::Zmm;
    const PRESERVED_SIZE: i32 = 32 * 64;

    fn load(asm: &mut Assembler, class: Class, to: u8, from: Place) {
        match (class, from) {
            (Class::Vector, _) => asm.load_vector(Gate::All, to, from),
            (_, Place::Constant(0)) => asm.vex(KXORW, true, to, 0, Rm::Register(0)),
            (_, Place::Constant(_)) => asm.vex(KXNORW, true, to, 0, Rm::Register(0)),
            _ => {
                let from = asm.word(from);
                asm.vex(KMOVW, false, to, 0, from);
            }
        }
    }

    fn store(asm: &mut Assembler, class: Class, place: Place, from: u8) {
        let to = asm.word(place);
        match (class, place) {
            (Class::Mask, _) => asm.vex(KMOVW_STORE, false, from, 0, to),
            (_, Place::Splat(_)) => {
                asm.evex_sized(VMOVSS_STORE, Gate::All, [from, 0], to, LOW_LANE)
            }
            _ => asm.evex(VMOVUPS_STORE, Gate::All, from, 0, to),
        }
    }

    fn preserve(asm: &mut Assembler, restores: bool) {
        let (vector, mask) = if restores {
            (VMOVUPS, KMOVW)
        } else {
            (VMOVUPS_STORE, KMOVW_STORE)
        };
        let at = |offset: u32| Rm::Memory(Address::at(RSP, offset as i32));
        for register in 0..TEMPORARY {
            asm.evex(
                vector,
                Gate::All,
                register,
                0,
                at(64 + 64 * u32::from(register)),
            );
        }
        for register in 1..GATE {
            asm.vex(mask, false, register, 0, at(8 * u32::from(register)));
        }
    }

    fn test_masks(asm: &mut Assembler, masks: &[Place]) {
        let last = Rm::Register(masks[masks.len() - 1].register());
        asm.vex(KORTESTW, false, masks[0].register(), 0, last);
    }

    fn lane_bits(asm: &mut Assembler, to: u8, mask: u8) {
        asm.vex(KMOVW_OUT, false, to, 0, Rm::Register(mask));
    }

    fn instruction(asm: &mut Assembler, action: Action, to: u8, operands: &[Place], imm: u32) {
        let a = operands[0];
        let gate = |index: usize, gate: fn(u8) -> Gate| {
            operands
                .get(index)
                .map_or(Gate::All, |&mask| gate(mask.register()))
        };
        match action {
            Action::Vector(op) => asm.vector_op(op, to, operands),
            Action::Merged(op) => {
                asm.load_vector(Gate::All, to, operands[3]);
                asm.binary_op(op, gate(2, Gate::Merge), to, a, operands[1]);
            }
            Action::Keep => asm.load_vector(gate(0, Gate::Zero), to, operands[1]),
            Action::Compare { op, negated } => {
                asm.compare_lanes(op, negated, gate(2, Gate::Merge), to, [a, operands[1]]);
            }
            Action::Logic(op) => asm.mask_op(op, to, operands),
            Action::AndNot => asm.masks(KANDNW, to, a.register(), operands[1].register()),
            Action::Broadcast => match a {
                Place::Register(a) => {
                    asm.evex(VPBROADCASTD_SCALAR, Gate::All, to, 0, Rm::Register(a))
                }
                _ => asm.broadcast_word(Gate::All, to, a),
            },
            Action::FlagToMask => {
                asm.load_scalar(RAX, a);
                asm.legacy(false, &[0xF7], 3, Rm::Register(RAX));
                asm.vex(KMOVW_IN, false, to, 0, Rm::Register(RAX));
            }
            Action::LoadRow => {
                let row = Rm::Memory(asm.element(a, operands[1], imm));
                asm.evex(VMOVUPS, gate(2, Gate::Zero), to, 0, row);
            }
            Action::StoreRow => {
                let row = Rm::Memory(asm.element(a, operands[1], imm));
                asm.evex(
                    VMOVUPS_STORE,
                    gate(3, Gate::Merge),
                    operands[2].register(),
                    0,
                    row,
                );
            }
            Action::LoadWindow => {
                let low = asm.element(a, operands[1], imm);
                let high = Address {
                    offset: low.offset + 64,
                    ..low
                };
                asm.evex(VMOVUPS, Gate::All, to, 0, Rm::Memory(low));
                asm.evex(
                    VPERMT2D,
                    Gate::All,
                    to,
                    operands[2].register(),
                    Rm::Memory(high),
                );
            }
            Action::Gather => {
                Self::load(asm, Class::Mask, GATE, operands[2]);
                asm.load_vector(Gate::All, to, Place::Constant(0));
                let words =
                    Rm::Memory(Address::at(a.register(), 0).indexed(operands[1].register()));
                asm.on_words(VPGATHERDD, Gate::Merge(GATE), to, 0, words);
            }
            Action::LoadPairs => asm.gather_pairs(to, a.register(), operands[1].register(), imm),
            Action::Unzip => asm.unzip(to, a, operands[1], imm),
            _ => asm.plain_instruction(action, to, operands, imm),
        }
    }
}

impl Assembler {
    fn vector_op(&mut self, op: Op, to: u8, operands: &[Place]) {
        let (all, a, b) = (Gate::All, operands[0], operands[operands.len() - 1]);
        let temporary = Place::Register(TEMPORARY);
        match op {
            Op::Select => self.three(VBLENDMPS, Gate::Merge(a.register()), to, b, operands[1]),
            Op::FMin | Op::FMax => {
                let (a, b) = if matches!(a, Place::Register(_)) {
                    (a, b)
                } else {
                    (b, a)
                };
                self.three(VRANGEPS, all, to, a, b);
                self.bytes(&[0b0100 | u8::from(op == Op::FMax)]);
            }
            Op::Mantissa => {
                self.two(VGETMANTPS, all, to, a);
                self.bytes(&[0b1011]);
            }
            Op::FToS => {
                // The instruction gives the lowest integer for NaN and for all that overflows.
                self.compare_lanes(Op::FEq, false, all, GATE, [a, a]);
                self.two(VCVTTPS2DQ, Gate::Zero(GATE), to, a);
                let limit = Place::Constant(2_147_483_648f32.to_bits());
                self.compare_lanes(Op::FLe, false, all, GATE, [limit, a]);
                self.load_vector(Gate::Merge(GATE), to, Place::Constant(i32::MAX as u32));
            }
            Op::FToU => {
                self.three(VMAXPS, all, TEMPORARY, a, Place::Constant(0));
                self.two(VCVTTPS2UDQ, all, to, temporary);
            }
            Op::HalfToF => {
                self.two(VPMOVDW, all, a.register(), Place::Register(to));
                self.two(VCVTPH2PS, all, to, Place::Register(to));
            }
            Op::FToHalf => {
                self.compare_lanes(Op::FNe, false, all, GATE, [a, a]);
                self.narrow_to_halves(to, a);
                self.two(VPMOVZXWD, all, to, Place::Register(to));
                self.load_vector(Gate::Merge(GATE), to, HALF_NAN);
            }
            Op::UMulHigh => self.high_product(to, a, b),
            _ => self.plain_op(op, to, a, b),
        }
    }

    fn high_product(&mut self, to: u8, a: Place, b: Place) {
        self.long_products(to, a, b);
        let even = self.word(Place::Constant(0x5555));
        self.vex(KMOVW, false, GATE, 0, even);
        self.odd_lanes(Gate::Merge(GATE), to, Place::Register(TEMPORARY));
    }

    fn gather_pairs(&mut self, to: u8, pointer: u8, mut indices: u8, half: u32) {
        if half == 1 {
            self.evex(
                VEXTRACTF64X4,
                Gate::All,
                indices,
                0,
                Rm::Register(TEMPORARY),
            );
            self.bytes(&[1]);
            indices = TEMPORARY;
        }
        self.masks(KXNORW, GATE, 0, 0);
        self.load_vector(Gate::All, to, Place::Constant(0));
        let pairs = Rm::Memory(Address::at(pointer, 0).indexed(indices));
        self.on_words(VPGATHERDQ, Gate::Merge(GATE), to, 0, pairs);
    }

    fn unzip(&mut self, to: u8, a: Place, b: Place, word: u32) {
        let picks: [u32; 16] = std::array::from_fn(|lane| 2 * lane as u32 + word);
        let picks = Rm::Memory(self.constant(&picks, 16));
        self.evex(VMOVUPS, Gate::All, to, 0, picks);
        self.three(VPERMI2D, Gate::All, to, a, b);
    }

    fn masks(&mut self, opcode: Opcode, to: u8, a: u8, b: u8) {
        self.vex(opcode, true, to, a, Rm::Register(b));
    }

    fn mask_op(&mut self, op: Op, to: u8, operands: &[Place]) {
        let mask = |index: usize| operands[index].register();
        match op {
            Op::BAnd => self.masks(KANDW, to, mask(0), mask(1)),
            Op::BOr => self.masks(KORW, to, mask(0), mask(1)),
            Op::BXor => self.masks(KXORW, to, mask(0), mask(1)),
            Op::BNot => self.vex(KNOTW, false, to, 0, Rm::Register(mask(0))),
            _ => {
                self.masks(KANDW, GATE, mask(0), mask(1));
                self.masks(KANDNW, to, mask(0), mask(2));
                self.masks(KORW, to, to, GATE);
            }
        }
    }
}
