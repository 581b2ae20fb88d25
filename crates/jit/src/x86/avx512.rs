//! Sixteen lanes with AVX-512. `zmm31`, `k0` and `k7` are the encoder's own.

use shadelane_ir::Op;
use shadelane_lanes::Machine;

use super::assembler::{Address, Assembler, Gate, Opcode, RAX, RSP, Rm};
use super::{SCALAR_REGISTERS, Vectors, register, shared_constraints};
use crate::machine::{Action, Class, Instruction, Place};
use crate::target::{Constraints, Target};

pub(crate) static TARGET: Target = Target {
    lanes: Machine {
        width: 16,
        max_vectors: 8,
        registers: 31,
        permutes: true,
    },
    registers: [0x7FFF_FFFF, 0b0111_1110, SCALAR_REGISTERS],
    has_mask_registers: true,
    has_broadcast_operands: true,
    needs_quiet_operands: true,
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

const TEMPORARY: u8 = 31;
/// `k0` cannot gate an instruction.
const GATE: u8 = 7;

const VMOVUPS: Opcode = Opcode::new(0x00_000F_10);
const VMOVUPS_STORE: Opcode = Opcode::new(0x00_000F_11);
const VMOVSS_STORE: Opcode = Opcode::new(0xF3_000F_11);
const VMOVD_OUT: Opcode = Opcode::new(0x66_000F_7E);
const VBROADCASTSS: Opcode = Opcode::new(0x66_0F38_18);
const VPBROADCASTD_SCALAR: Opcode = Opcode::new(0x66_0F38_7C);
const VBLENDMPS: Opcode = Opcode::new(0x66_0F38_65);
const VMINPS: Opcode = Opcode::new(0x00_000F_5D);
const VMAXPS: Opcode = Opcode::new(0x00_000F_5F);
const VRANGEPS: Opcode = Opcode::new(0x66_0F3A_50);
const VRNDSCALEPS: Opcode = Opcode::new(0x66_0F3A_08);
const VGETMANTPS: Opcode = Opcode::new(0x66_0F3A_26);
const VCMPPS: Opcode = Opcode::new(0x00_000F_C2);
const VPCMPD: Opcode = Opcode::new(0x66_0F3A_1F);
const VPCMPUD: Opcode = Opcode::new(0x66_0F3A_1E);
const VCVTTPS2DQ: Opcode = Opcode::new(0xF3_000F_5B);
const VCVTTPS2UDQ: Opcode = Opcode::new(0x00_000F_78);
const VPMULUDQ: Opcode = Opcode::new(0x66_000F_F4).wide();
const VPSHUFD: Opcode = Opcode::new(0x66_000F_70);
const VPSHUFB: Opcode = Opcode::new(0x66_0F38_00);
const VPSHIFTD: Opcode = Opcode::new(0x66_000F_72);
const VPERMT2D: Opcode = Opcode::new(0x66_0F38_7E);
const VPGATHERDD: Opcode = Opcode::new(0x66_0F38_90);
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

/// The sizes of an instruction on a whole vector whose memory operand is one word.
const ONE_WORD: (u8, u32) = (2, 2);
/// The sizes of an instruction on the lowest lane.
const LOW_LANE: (u8, u32) = (0, 2);

/// The opcode of an op that is one instruction with no immediate.
fn opcode(op: Op) -> Opcode {
    Opcode::new(match op {
        Op::FAdd => 0x00_000F_58,
        Op::FSub => 0x00_000F_5C,
        Op::FMul => 0x00_000F_59,
        Op::FDiv => 0x00_000F_5E,
        Op::Sqrt => 0x00_000F_51,
        Op::Scale => 0x66_0F38_2C,
        Op::Exponent => 0x66_0F38_42,
        Op::SToF => 0x00_000F_5B,
        Op::UToF => 0xF2_000F_7A,
        Op::FToSInRange => 0xF3_000F_5B,
        Op::IAdd => 0x66_000F_FE,
        Op::ISub => 0x66_000F_FA,
        Op::IMul => 0x66_0F38_40,
        Op::IAbs => 0x66_0F38_1E,
        Op::SMin => 0x66_0F38_39,
        Op::SMax => 0x66_0F38_3D,
        Op::UMin => 0x66_0F38_3B,
        Op::UMax => 0x66_0F38_3F,
        Op::And => 0x66_000F_DB,
        Op::Or => 0x66_000F_EB,
        Op::Xor => 0x66_000F_EF,
        Op::Shl => 0x66_0F38_47,
        Op::SShr => 0x66_0F38_46,
        Op::UShr => 0x66_0F38_45,
        Op::Permute => 0x66_0F38_36,
        _ => unreachable!("{op:?} is not one instruction"),
    })
}

fn constraints(instruction: &Instruction) -> Constraints {
    let plain = Constraints::PLAIN;
    let binary = |op: Op| match op {
        Op::Permute => plain.memory(0b01),
        _ if op.commutes() => plain.memory(0b11),
        _ => plain.memory(0b10),
    };
    match instruction.action {
        Action::Vector(Op::UMulHigh | Op::FToS) | Action::Gather => plain.overwrites(0),
        Action::Vector(Op::FNeg | Op::FAbs | Op::FToU | Op::Shl | Op::SShr | Op::UShr) => plain,
        Action::Vector(Op::Select) | Action::Keep => plain.memory(0b10),
        Action::Vector(op) if op.arity() == 1 => plain.memory(0b1),
        Action::Vector(op) => binary(op),
        Action::Merged(op) => {
            let memory = binary(op).memory | 0b1000;
            plain.memory(memory).overwrites(0b1000)
        }
        Action::Fma { .. } => Constraints {
            memory_limit: 2,
            ..plain.memory(0b111).overwrites(0b111)
        },
        Action::Lesser | Action::Greater => plain.memory(0b10),
        Action::Compare { .. } => plain.memory(0b11),
        Action::Shift(_) => plain.memory(0b1),
        Action::LoadWindow => plain.memory(0b10).overwrites(0),
        _ => shared_constraints(instruction).unwrap_or(plain),
    }
}

pub(crate) struct Avx512;

impl Vectors for Avx512 {
    const SCRATCH: [u8; 2] = [TEMPORARY, 0];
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
        let last = Rm::Register(register(masks[masks.len() - 1]));
        asm.vex(KORTESTW, false, register(masks[0]), 0, last);
    }

    fn lane_bits(asm: &mut Assembler, to: u8, mask: u8) {
        asm.vex(KMOVW_OUT, false, to, 0, Rm::Register(mask));
    }

    fn instruction(asm: &mut Assembler, action: Action, to: u8, operands: &[Place], imm: u32) {
        let a = operands[0];
        let gate = |index: usize, gate: fn(u8) -> Gate| {
            operands
                .get(index)
                .map_or(Gate::All, |&mask| gate(register(mask)))
        };
        match action {
            Action::Vector(op) => asm.vector_op(op, to, operands),
            Action::Merged(op) => {
                asm.load_vector(Gate::All, to, operands[3]);
                asm.binary_op(op, gate(2, Gate::Merge), to, a, operands[1]);
            }
            Action::Keep => asm.load_vector(gate(0, Gate::Zero), to, operands[1]),
            Action::Fma {
                negates_product,
                negates_addend,
            } => {
                let kind = 4 * u8::from(negates_product) + 2 * u8::from(negates_addend);
                asm.fused(kind, to, [a, operands[1], operands[2]]);
            }
            Action::Lesser => asm.three(VMINPS, Gate::All, to, a, operands[1]),
            Action::Greater => asm.three(VMAXPS, Gate::All, to, a, operands[1]),
            Action::Shift(op) => {
                let number = match op {
                    Op::UShr => 2,
                    Op::SShr => 4,
                    _ => 6,
                };
                asm.three(VPSHIFTD, Gate::All, number, Place::Register(to), a);
                asm.bytes(&[imm as u8]);
            }
            Action::Byte => {
                let picks = [0, 4, 8, 12].map(|lane| 0x8080_8000 | (lane + imm / 8));
                let picks = Rm::Memory(asm.constant(picks, 16));
                asm.evex(VPSHUFB, Gate::All, to, register(a), picks);
            }
            Action::Compare { op, negated } => {
                asm.compare_lanes(op, negated, gate(2, Gate::Merge), to, [a, operands[1]]);
            }
            Action::Logic(op) => asm.mask_op(op, to, operands),
            Action::AndNot => asm.masks(KANDNW, to, register(a), register(operands[1])),
            Action::Broadcast => match a {
                Place::Register(a) => {
                    asm.evex(VPBROADCASTD_SCALAR, Gate::All, to, 0, Rm::Register(a))
                }
                Place::Frame(offset) => asm.load_vector(Gate::All, to, Place::Splat(offset)),
                _ => asm.load_vector(Gate::All, to, a),
            },
            Action::FirstLane => {
                asm.evex_sized(
                    VMOVD_OUT,
                    Gate::All,
                    [register(a), 0],
                    Rm::Register(to),
                    LOW_LANE,
                );
            }
            Action::FlagToMask => {
                asm.load_scalar(RAX, a);
                asm.legacy(false, &[0xF7], 3, Rm::Register(RAX));
                asm.vex(KMOVW_IN, false, to, 0, Rm::Register(RAX));
            }
            Action::LoadOne(_) => {
                let word = Rm::Memory(asm.checked_element(operands, imm));
                asm.evex_sized(VBROADCASTSS, Gate::All, [to, 0], word, ONE_WORD);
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
                    register(operands[2]),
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
                    register(operands[2]),
                    Rm::Memory(high),
                );
            }
            Action::Gather => {
                Self::load(asm, Class::Mask, GATE, operands[2]);
                asm.load_vector(Gate::All, to, Place::Constant(0));
                let words = Rm::Memory(Address::at(register(a), 0).indexed(register(operands[1])));
                asm.evex_sized(VPGATHERDD, Gate::Merge(GATE), [to, 0], words, ONE_WORD);
            }
            _ => unreachable!("{action:?} is not a vector instruction"),
        }
    }
}

impl Assembler {
    #[inline]
    fn lanes(&mut self, place: Place) -> Rm {
        match (place, self.word(place)) {
            (Place::Splat(_) | Place::Constant(_), Rm::Memory(word)) => Rm::Broadcast(word),
            (_, whole) => whole,
        }
    }

    fn load_vector(&mut self, gate: Gate, to: u8, from: Place) {
        match (gate, from) {
            (Gate::All, Place::Register(from)) if from == to => {}
            (Gate::All, Place::Constant(0)) => {
                self.evex(opcode(Op::Xor), gate, to, to, Rm::Register(to))
            }
            _ => match self.lanes(from) {
                Rm::Broadcast(word) => {
                    self.evex_sized(VBROADCASTSS, gate, [to, 0], Rm::Memory(word), ONE_WORD);
                }
                whole => self.evex(VMOVUPS, gate, to, 0, whole),
            },
        }
    }

    #[inline]
    fn two(&mut self, opcode: Opcode, gate: Gate, to: u8, a: Place) {
        let a = self.lanes(a);
        self.evex(opcode, gate, to, 0, a);
    }

    /// `a` must be a register.
    #[inline]
    fn three(&mut self, opcode: Opcode, gate: Gate, to: u8, a: Place, b: Place) {
        let b = self.lanes(b);
        self.evex(opcode, gate, to, register(a), b);
    }

    #[inline]
    fn binary_op(&mut self, op: Op, gate: Gate, to: u8, a: Place, b: Place) {
        match op == Op::Permute || !matches!(a, Place::Register(_)) {
            true => self.three(opcode(op), gate, to, b, a),
            false => self.three(opcode(op), gate, to, a, b),
        }
    }

    fn vector_op(&mut self, op: Op, to: u8, operands: &[Place]) {
        let (all, a, b) = (Gate::All, operands[0], operands[operands.len() - 1]);
        let temporary = Place::Register(TEMPORARY);
        match op {
            Op::Select => self.three(VBLENDMPS, Gate::Merge(register(a)), to, b, operands[1]),
            Op::FNeg => self.binary_op(Op::Xor, all, to, a, Place::Constant(1 << 31)),
            Op::FAbs => self.binary_op(Op::And, all, to, a, Place::Constant(u32::MAX >> 1)),
            Op::FMin | Op::FMax => {
                let (a, b) = if matches!(a, Place::Register(_)) {
                    (a, b)
                } else {
                    (b, a)
                };
                self.three(VRANGEPS, all, to, a, b);
                self.bytes(&[0b0100 | u8::from(op == Op::FMax)]);
            }
            Op::RoundEven | Op::Floor | Op::Ceil | Op::Trunc => {
                let modes = [Op::RoundEven, Op::Floor, Op::Ceil, Op::Trunc];
                let mode = modes.iter().position(|&mode| mode == op).unwrap_or(0);
                self.two(VRNDSCALEPS, all, to, a);
                self.bytes(&[0b1000 | mode as u8]);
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
            Op::Shl | Op::SShr | Op::UShr => {
                self.binary_op(Op::And, all, TEMPORARY, b, Place::Constant(31));
                self.binary_op(op, all, to, a, temporary);
            }
            Op::UMulHigh => self.high_product(to, a, b),
            _ if op.arity() == 1 => self.two(opcode(op), all, to, a),
            _ => self.binary_op(op, all, to, a, b),
        }
    }

    /// Multiplies the odd lanes and the even lanes apart, into 64 bits each.
    fn high_product(&mut self, to: u8, a: Place, b: Place) {
        let (all, temporary) = (Gate::All, Place::Register(TEMPORARY));
        let odd_lanes = |asm: &mut Self, gate, to, from| {
            asm.two(VPSHUFD, gate, to, from);
            asm.bytes(&[0b11_11_01_01]);
        };
        odd_lanes(self, all, to, a);
        odd_lanes(self, all, TEMPORARY, b);
        self.three(VPMULUDQ, all, to, Place::Register(to), temporary);
        self.three(VPMULUDQ, all, TEMPORARY, a, b);
        let even = self.word(Place::Constant(0x5555));
        self.vex(KMOVW, false, GATE, 0, even);
        odd_lanes(self, Gate::Merge(GATE), to, temporary);
    }

    /// `kind` is added to the opcode of a plain fused multiply-add.
    fn fused(&mut self, kind: u8, to: u8, mut operands: [Place; 3]) {
        let result = Place::Register(to);
        let is_memory = |place: &Place| !matches!(place, Place::Register(_));
        // The result starts as one of the operands: for free, if that has to be loaded anyway.
        let first = operands.iter().position(|&place| place == result);
        let first = first.or(operands.iter().position(is_memory)).unwrap_or(2);
        self.load_vector(Gate::All, to, operands[first]);
        operands[first] = result;
        if operands.iter().filter(|place| is_memory(place)).count() == 2 {
            let spare = (first + 1) % 3;
            self.load_vector(Gate::All, TEMPORARY, operands[spare]);
            operands[spare] = Place::Register(TEMPORARY);
        }
        let [a, b, c] = operands;
        let factor = if first == 0 { b } else { a };
        let (order, second, third) = match first {
            2 if is_memory(&a) => (0xB8, b, a),
            2 => (0xB8, a, b),
            _ if is_memory(&factor) => (0x98, c, factor),
            _ => (0xA8, factor, c),
        };
        let opcode = Opcode::new(0x66_0F38_00 | u32::from(order + kind));
        self.three(opcode, Gate::All, to, second, third);
    }

    fn compare_lanes(&mut self, op: Op, negated: bool, gate: Gate, to: u8, [a, b]: [Place; 2]) {
        // Each predicate, and the one for swapped operands. Bit 2 negates any of them.
        let (opcode, predicate, swapped) = match op {
            Op::FEq => (VCMPPS, 0, 0),
            Op::FNe => (VCMPPS, 4, 4),
            Op::FLt => (VCMPPS, 1, 14),
            Op::FLe => (VCMPPS, 2, 13),
            Op::IEq => (VPCMPD, 0, 0),
            Op::INe => (VPCMPD, 4, 4),
            Op::SLt => (VPCMPD, 1, 6),
            Op::SLe => (VPCMPD, 2, 5),
            Op::ULt => (VPCMPUD, 1, 6),
            Op::ULe => (VPCMPUD, 2, 5),
            _ => unreachable!("{op:?} does not compare"),
        };
        let (a, b, predicate) = match a {
            Place::Register(_) => (a, b, predicate),
            _ => (b, a, swapped),
        };
        self.three(opcode, gate, to, a, b);
        self.bytes(&[predicate ^ (u8::from(negated) * 4)]);
    }

    fn masks(&mut self, opcode: Opcode, to: u8, a: u8, b: u8) {
        self.vex(opcode, true, to, a, Rm::Register(b));
    }

    fn mask_op(&mut self, op: Op, to: u8, operands: &[Place]) {
        let mask = |index: usize| register(operands[index]);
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
