//! The vector instructions that AVX2 and AVX-512 both have, at either width.

use shadelane_ir::Op;

use super::assembler::{Assembler, Gate, Opcode, Rm, Width};
use crate::machine::{Action, Place};

pub(super) const VMOVUPS: Opcode = Opcode::new(0x00_000F_10);
pub(super) const VMOVUPS_STORE: Opcode = Opcode::new(0x00_000F_11);
pub(super) const VBROADCASTSS: Opcode = Opcode::new(0x66_0F38_18);
pub(super) const VMINPS: Opcode = Opcode::new(0x00_000F_5D);
pub(super) const VMAXPS: Opcode = Opcode::new(0x00_000F_5F);
const VCMPPS: Opcode = Opcode::new(0x00_000F_C2);
pub(super) const VCVTTPS2DQ: Opcode = Opcode::new(0xF3_000F_5B);
pub(super) const VPGATHERDD: Opcode = Opcode::new(0x66_0F38_90);
const VPCMPD: Opcode = Opcode::new(0x66_0F3A_1F);
const VPCMPUD: Opcode = Opcode::new(0x66_0F3A_1E);
const VMOVD_OUT: Opcode = Opcode::new(0x66_000F_7E);
/// With EVEX, it is called `vrndscaleps`.
const VROUNDPS: Opcode = Opcode::new(0x66_0F3A_08);
const VPMULUDQ: Opcode = Opcode::new(0x66_000F_F4).wide();
const VPSHUFD: Opcode = Opcode::new(0x66_000F_70);
pub(super) const VPSHUFB: Opcode = Opcode::new(0x66_0F38_00);
const VEXTRACTF128: Opcode = Opcode::new(0x66_0F3A_19);
pub(super) const VEXTRACTF64X4: Opcode = Opcode::new(0x66_0F3A_1B).wide();
pub(super) const VCVTPH2PS: Opcode = Opcode::new(0x66_0F38_13);
const VCVTPS2PH: Opcode = Opcode::new(0x66_0F3A_1D);
pub(super) const VPMOVZXWD: Opcode = Opcode::new(0x66_0F38_33);
/// The one NaN that a conversion to 16 bits gives.
pub(super) const HALF_NAN: Place = Place::Constant(0x7E00);
const VPSHIFTD: Opcode = Opcode::new(0x66_000F_72);

/// The opcode of an op that is one instruction with no immediate.
pub(super) fn opcode(op: Op) -> Opcode {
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

impl Assembler {
    /// An instruction on whole vectors. Only AVX-512 has gates.
    #[inline]
    pub(super) fn on_vectors(&mut self, opcode: Opcode, gate: Gate, to: u8, a: u8, b: Rm) {
        match self.width {
            Width::Ymm => self.vex(opcode, true, to, a, b),
            Width::Zmm => self.evex(opcode, gate, to, a, b),
        }
    }

    /// An instruction that gives a whole vector, and whose memory operand is single words.
    pub(super) fn on_words(&mut self, opcode: Opcode, gate: Gate, to: u8, a: u8, b: Rm) {
        match self.width {
            Width::Ymm => self.vex(opcode, true, to, a, b),
            Width::Zmm => self.evex_sized(opcode, gate, [to, a], b, (2, 2)),
        }
    }

    #[inline]
    fn lanes(&mut self, place: Place) -> Rm {
        if let (Width::Ymm, Place::Constant(bits)) = (self.width, place) {
            return Rm::Memory(self.constant(&[bits], self.width.lanes()));
        }
        match (place, self.word(place)) {
            (Place::Splat(_) | Place::Constant(_), Rm::Memory(word)) => Rm::Broadcast(word),
            (_, whole) => whole,
        }
    }

    pub(super) fn load_vector(&mut self, gate: Gate, to: u8, from: Place) {
        match (gate, from) {
            (Gate::All, Place::Register(from)) if from == to => {}
            (Gate::All, Place::Constant(0)) => {
                self.on_vectors(opcode(Op::Xor), gate, to, to, Rm::Register(to));
            }
            (_, Place::Splat(_) | Place::Constant(_)) => self.broadcast_word(gate, to, from),
            _ => self.two(VMOVUPS, gate, to, from),
        }
    }

    /// Copies a word in memory to every lane.
    pub(super) fn broadcast_word(&mut self, gate: Gate, to: u8, from: Place) {
        let word = self.word(from);
        self.on_words(VBROADCASTSS, gate, to, 0, word);
    }

    #[inline]
    pub(super) fn two(&mut self, opcode: Opcode, gate: Gate, to: u8, a: Place) {
        let a = self.lanes(a);
        self.on_vectors(opcode, gate, to, 0, a);
    }

    /// `a` must be a register.
    #[inline]
    pub(super) fn three(&mut self, opcode: Opcode, gate: Gate, to: u8, a: Place, b: Place) {
        let b = self.lanes(b);
        self.on_vectors(opcode, gate, to, a.register(), b);
    }

    #[inline]
    pub(super) fn binary_op(&mut self, op: Op, gate: Gate, to: u8, a: Place, b: Place) {
        match op == Op::Permute || !matches!(a, Place::Register(_)) {
            true => self.three(opcode(op), gate, to, b, a),
            false => self.three(opcode(op), gate, to, a, b),
        }
    }

    /// The actions that are written alike at both widths.
    pub(super) fn plain_instruction(
        &mut self,
        action: Action,
        to: u8,
        operands: &[Place],
        imm: u32,
    ) {
        let (all, a) = (Gate::All, operands[0]);
        match action {
            Action::Fma {
                negates_product,
                negates_addend,
            } => {
                let kind = 4 * u8::from(negates_product) + 2 * u8::from(negates_addend);
                let Some(&mask) = operands.get(3) else {
                    return self.fused(kind, to, [a, operands[1], operands[2]]);
                };
                let (a, b) = match a {
                    Place::Register(_) => (a, operands[1]),
                    _ => (operands[1], a),
                };
                let opcode = Opcode::new(0x66_0F38_B8 + u32::from(kind));
                self.load_vector(all, to, operands[2]);
                self.three(opcode, Gate::Merge(mask.register()), to, a, b);
            }
            Action::PseudoMin => self.three(VMINPS, all, to, a, operands[1]),
            Action::PseudoMax => self.three(VMAXPS, all, to, a, operands[1]),
            Action::Shift(op) => self.shift_lanes(op, to, a, imm as u8),
            Action::Byte => {
                let picks = [0, 4, 8, 12].map(|lane| 0x8080_8000 | (lane + imm / 8));
                let picks = Rm::Memory(self.constant(&picks, self.width.lanes()));
                self.on_vectors(VPSHUFB, all, to, a.register(), picks);
            }
            Action::FirstLane => match a.register() {
                low @ ..16 => self.vex(VMOVD_OUT, false, low, 0, Rm::Register(to)),
                high => self.evex_sized(VMOVD_OUT, all, [high, 0], Rm::Register(to), (0, 2)),
            },
            Action::StoreHalf { is_upper } => {
                let (half, value) = (
                    Rm::Memory(self.element(a, operands[1], imm)),
                    operands[2].register(),
                );
                match (self.width, is_upper) {
                    (Width::Ymm, false) => return self.vex(VMOVUPS_STORE, false, value, 0, half),
                    (Width::Ymm, true) => self.vex(VEXTRACTF128, true, value, 0, half),
                    (Width::Zmm, _) => {
                        self.evex_sized(VEXTRACTF64X4, all, [value, 0], half, (2, 5))
                    }
                }
                self.bytes(&[is_upper.into()]);
            }
            Action::LoadOne(_) => {
                let word = Rm::Memory(self.checked_element(operands, imm));
                self.on_words(VBROADCASTSS, all, to, 0, word);
            }
            _ => unreachable!("{action:?} is not a vector instruction"),
        }
    }

    /// The ops that are written alike at both widths.
    pub(super) fn plain_op(&mut self, op: Op, to: u8, a: Place, b: Place) {
        let (all, temporary) = (Gate::All, self.width.temporary());
        match op {
            Op::FNeg => self.binary_op(Op::Xor, all, to, a, Place::Constant(1 << 31)),
            Op::FAbs => self.binary_op(Op::And, all, to, a, Place::Constant(u32::MAX >> 1)),
            Op::RoundEven | Op::Floor | Op::Ceil | Op::Trunc => {
                let modes = [Op::RoundEven, Op::Floor, Op::Ceil, Op::Trunc];
                let mode = modes.iter().position(|&mode| mode == op).unwrap_or(0);
                self.two(VROUNDPS, all, to, a);
                self.bytes(&[0b1000 | mode as u8]);
            }
            Op::Shl | Op::SShr | Op::UShr => {
                self.binary_op(Op::And, all, temporary, b, Place::Constant(31));
                self.binary_op(op, all, to, a, Place::Register(temporary));
            }
            Op::RoundHalf => {
                self.narrow_to_halves(to, a);
                self.two(VCVTPH2PS, all, to, Place::Register(to));
            }
            _ if op.arity() == 1 => self.two(opcode(op), all, to, a),
            _ => self.binary_op(op, all, to, a, b),
        }
    }

    /// Rounds floats to 16 bits, which lie side by side in the lower half of `to`.
    pub(super) fn narrow_to_halves(&mut self, to: u8, a: Place) {
        const TO_NEAREST: u8 = 0;
        self.two(VCVTPS2PH, Gate::All, a.register(), Place::Register(to));
        self.bytes(&[TO_NEAREST]);
    }

    pub(super) fn shift_lanes(&mut self, op: Op, to: u8, a: Place, count: u8) {
        let number = match op {
            Op::UShr => 2,
            Op::SShr => 4,
            _ => 6,
        };
        self.three(VPSHIFTD, Gate::All, number, Place::Register(to), a);
        self.bytes(&[count]);
    }

    /// Copies each odd lane over the even one before it.
    pub(super) fn odd_lanes(&mut self, gate: Gate, to: u8, from: Place) {
        self.two(VPSHUFD, gate, to, from);
        self.bytes(&[0b11_11_01_01]);
    }

    /// Puts the 64-bit products of the odd lanes in `to`, and of the even ones in the temporary.
    pub(super) fn long_products(&mut self, to: u8, a: Place, b: Place) {
        let (all, temporary) = (Gate::All, self.width.temporary());
        self.odd_lanes(all, to, a);
        self.odd_lanes(all, temporary, b);
        self.on_vectors(VPMULUDQ, all, to, to, Rm::Register(temporary));
        self.three(VPMULUDQ, all, temporary, a, b);
    }

    /// AVX2 compares only floats in this way.
    pub(super) fn compare_lanes(
        &mut self,
        op: Op,
        negated: bool,
        gate: Gate,
        to: u8,
        [a, b]: [Place; 2],
    ) {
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

    /// `kind` is added to the opcode of a plain fused multiply-add.
    pub(super) fn fused(&mut self, kind: u8, to: u8, mut operands: [Place; 3]) {
        let result = Place::Register(to);
        let is_memory = |place: &Place| !matches!(place, Place::Register(_));
        // The result starts as one of the operands: for free, if that has to be loaded anyway.
        let first = operands.iter().position(|&place| place == result);
        let first = first.or(operands.iter().position(is_memory)).unwrap_or(2);
        self.load_vector(Gate::All, to, operands[first]);
        operands[first] = result;
        if operands.iter().filter(|place| is_memory(place)).count() == 2 {
            let spare = (first + 1) % 3;
            self.load_vector(Gate::All, self.width.temporary(), operands[spare]);
            operands[spare] = Place::Register(self.width.temporary());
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
}
