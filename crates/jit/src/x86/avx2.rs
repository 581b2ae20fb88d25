//! Eight lanes with AVX2 and FMA. A mask is a vector. `ymm15` is the encoder's own.

use shadelane_ir::Op;
use shadelane_lanes::Machine;

use super::assembler::{
    Address, Assembler, Condition, Gate, Opcode, RAX, RCX, RSI, RSP, Rm, Width,
};
use super::scalar::Alu;
use super::vector::*;
use super::{SCALAR_REGISTERS, Vectors, shared_constraints};
use crate::frame;
use crate::machine::{Action, Class, Instruction, Place};
use crate::target::{Constraints, Target};
use crate::tuning;

pub(crate) static TARGET: Target = Target {
    lanes: Machine {
        width: 8,
        native: Some(&tuning::AVX2.lanes),
        has_exponent_ops: false,
        whole_ops: &[
            Op::FMinNsz,
            Op::FMaxNsz,
            Op::PseudoMin,
            Op::PseudoMax,
            Op::HalfToF,
            Op::FToHalf,
            Op::RoundHalf,
        ],
    },
    registers: [0x7FFF, 0, SCALAR_REGISTERS],
    gang_register: RSI,
    tuning: &tuning::AVX2,
    has_mask_registers: false,
    has_broadcast_operands: false,
    has_plain_extrema: true,
    needs_quiet_operands: false,
    updates_memory: true,
    constraints,
};

pub(crate) fn is_available() -> bool {
    #[cfg(target_arch = "x86_64")]
    return is_x86_feature_detected!("avx2")
        && is_x86_feature_detected!("fma")
        && is_x86_feature_detected!("f16c")
        && is_x86_feature_detected!("bmi1")
        && is_x86_feature_detected!("bmi2");
    #[cfg(not(target_arch = "x86_64"))]
    false
}

const TEMPORARY: u8 = Width::Ymm.temporary();
const IN_TEMPORARY: Place = Place::Register(TEMPORARY);
const ALL_ONES: Place = Place::Constant(u32::MAX);
const VECTOR_BYTES: i32 = 32;

const VMOVD_IN: Opcode = Opcode::new(0x66_000F_6E);
const VMOVMSKPS: Opcode = Opcode::new(0x00_000F_50);
const VTESTPS: Opcode = Opcode::new(0x66_0F38_0E);
const VMASKMOVPS: Opcode = Opcode::new(0x66_0F38_2C);
const VMASKMOVPS_STORE: Opcode = Opcode::new(0x66_0F38_2E);
const VBLENDVPS: Opcode = Opcode::new(0x66_0F3A_4A);
const VPBLENDD: Opcode = Opcode::new(0x66_0F3A_02);
const VBROADCASTSD: Opcode = Opcode::new(0x66_0F38_19);
const VSHUFPS: Opcode = Opcode::new(0x00_000F_C6);
const VPERMQ: Opcode = Opcode::new(0x66_0F3A_00).wide();
const VPANDN: Opcode = Opcode::new(0x66_000F_DF);
const VPCMPEQD: Opcode = Opcode::new(0x66_000F_76);
const VPCMPGTD: Opcode = Opcode::new(0x66_000F_66);

fn constraints(instruction: &Instruction) -> Constraints {
    let plain = Constraints::PLAIN;
    let apart = plain.overwrites(0);
    match instruction.action {
        Action::Vector(Op::UMulHigh | Op::FToS | Op::FToU) | Action::Gather => apart,
        Action::Vector(Op::FMin | Op::FMax) => apart,
        Action::Vector(Op::HalfToF | Op::FToHalf | Op::RoundHalf) => plain,
        Action::Vector(Op::FNeg | Op::FAbs | Op::UToF | Op::Shl | Op::SShr | Op::UShr) => plain,
        Action::Vector(Op::Select) | Action::Logic(Op::Select) => plain.memory(0b10),
        Action::Vector(Op::Permute) => plain.memory(0b1),
        Action::Vector(op) if op.commutes() || op.arity() == 1 => plain.memory(0b11),
        Action::Logic(Op::BNot) => plain,
        Action::Logic(_) | Action::Keep | Action::Compare { .. } => plain.memory(0b11),
        Action::Vector(_) | Action::PseudoMin | Action::PseudoMax => plain.memory(0b10),
        Action::AndNot | Action::LoadWindow | Action::LoadPairs | Action::Unzip => {
            plain.memory(0b10)
        }
        Action::Fma { .. } => Constraints {
            memory_limit: 2,
            ..plain.memory(0b111).overwrites(0b111)
        },
        _ => shared_constraints(instruction).unwrap_or(plain),
    }
}

/// Whether an instruction has a shorter form for [speculation](crate::speculation).
pub(crate) fn can_speculate(instruction: &Instruction) -> bool {
    use Op::*;
    matches!(
        instruction.action,
        Action::Vector(FMin | FMax | FMinNsz | FMaxNsz | FToS)
    )
}

pub(crate) struct Avx2;

impl Vectors for Avx2 {
    const WIDTH: Width = Width::Ymm;
    const PRESERVED_SIZE: i32 = TEMPORARY as i32 * VECTOR_BYTES;

    fn load(asm: &mut Assembler, _: Class, to: u8, from: Place) {
        asm.load_vector(Gate::All, to, from);
    }

    fn store(asm: &mut Assembler, _: Class, place: Place, from: u8) {
        asm.two(VMOVUPS_STORE, Gate::All, from, place);
    }

    fn preserve(asm: &mut Assembler, restores: bool) {
        let opcode = if restores { VMOVUPS } else { VMOVUPS_STORE };
        for register in 0..TEMPORARY {
            let slot = Address::at(RSP, VECTOR_BYTES * i32::from(register));
            asm.vex(opcode, true, register, 0, Rm::Memory(slot));
        }
    }

    fn test_masks(asm: &mut Assembler, masks: &[Place]) {
        let mask = match *masks {
            [a, b] => Ymm(asm).op(Op::Or, TEMPORARY, a, b),
            _ => masks[0],
        };
        asm.two(VTESTPS, Gate::All, mask.register(), mask);
    }

    fn lane_bits(asm: &mut Assembler, to: u8, mask: u8) {
        asm.vex(VMOVMSKPS, true, to, 0, Rm::Register(mask));
    }

    fn instruction(asm: &mut Assembler, action: Action, to: u8, operands: &[Place], imm: u32) {
        Ymm(asm).instruction(action, to, operands, imm);
    }
}

/// The sequences that are AVX2's own. Each step gives the place of its result.
struct Ymm<'a>(&'a mut Assembler);

impl Ymm<'_> {
    fn instruction(&mut self, action: Action, to: u8, operands: &[Place], imm: u32) {
        let (a, b) = (operands[0], operands[operands.len().min(2) - 1]);
        match action {
            Action::Vector(Op::Select) | Action::Logic(Op::Select) => {
                self.select(to, a, b, operands[2])
            }
            Action::Vector(op @ (Op::FMin | Op::FMax)) => self.extremum(op, to, a, b),
            Action::Vector(Op::FMinNsz) => self.extremum_of_numbers(VMINPS, to, a, b),
            Action::Vector(Op::FMaxNsz) => self.extremum_of_numbers(VMAXPS, to, a, b),
            Action::Vector(Op::FToS) if self.0.speculates => self.unary(Op::FToSInRange, to, a),
            Action::Vector(Op::FToS) => self.float_to_signed(to, a),
            Action::Vector(Op::FToU) => self.float_to_unsigned(to, a),
            Action::Vector(Op::UToF) => self.unsigned_to_float(to, a),
            Action::Vector(Op::UMulHigh) => self.high_product(to, a, b),
            Action::Vector(Op::HalfToF) => self.half_to_float(to, a),
            Action::Vector(Op::FToHalf) => self.float_to_half(to, a),
            Action::Vector(op) => self.op(op, to, a, b),
            Action::Keep | Action::Logic(Op::BAnd) => self.op(Op::And, to, a, b),
            Action::Logic(Op::BOr) => self.op(Op::Or, to, a, b),
            Action::Logic(Op::BXor) => self.op(Op::Xor, to, a, b),
            Action::Logic(_) => self.op(Op::Xor, to, a, ALL_ONES),
            Action::AndNot => self.apply(VPANDN, to, a, b),
            Action::Compare { op, negated } => self.compare(op, negated, to, a, b),
            Action::Unzip => {
                self.apply(VSHUFPS, to, a, b);
                self.0
                    .bytes(&[[0b10_00_10_00, 0b11_01_11_01][imm as usize]]);
                Place::Register(to)
            }
            Action::Broadcast => self.broadcast(to, a),
            Action::FlagToMask => {
                self.0.load_scalar(RAX, a);
                self.0.legacy(false, &[0xF7], 3, Rm::Register(RAX));
                self.broadcast(to, Place::Register(RAX))
            }
            _ => {
                self.access(action, to, operands, imm);
                Place::Register(to)
            }
        };
    }

    fn apply(&mut self, opcode: Opcode, to: u8, a: Place, b: Place) -> Place {
        self.0.three(opcode, Gate::All, to, a, b);
        Place::Register(to)
    }

    fn op(&mut self, op: Op, to: u8, a: Place, b: Place) -> Place {
        self.0.plain_op(op, to, a, b);
        Place::Register(to)
    }

    fn unary(&mut self, op: Op, to: u8, a: Place) -> Place {
        self.op(op, to, a, a)
    }

    /// Only the top bit of each lane of `mask` counts, and only `a` may be in memory.
    fn select(&mut self, to: u8, mask: Place, a: Place, otherwise: Place) -> Place {
        self.apply(VBLENDVPS, to, otherwise, a);
        self.0.bytes(&[mask.register() << 4]);
        Place::Register(to)
    }

    fn broadcast(&mut self, to: u8, scalar: Place) -> Place {
        match scalar {
            Place::Register(scalar) => {
                self.0.vex(VMOVD_IN, false, to, 0, Rm::Register(scalar));
                self.0.vex(VBROADCASTSS, true, to, 0, Rm::Register(to));
            }
            _ => self.0.broadcast_word(Gate::All, to, scalar),
        }
        Place::Register(to)
    }

    /// The instruction gives `b` for a NaN and for two zeros, where `a` may be the right one.
    fn extremum(&mut self, op: Op, to: u8, a: Place, b: Place) -> Place {
        let (opcode, negative_if_a_wins, join_signs) = match op {
            Op::FMin => (VMINPS, a, Op::Or),
            _ => (VMAXPS, b, Op::And),
        };
        if self.0.speculates {
            let swapped = self.apply(opcode, TEMPORARY, b, a);
            let plain = self.apply(opcode, to, a, b);
            return self.op(join_signs, to, plain, swapped);
        }
        let is_tie = self.compare(Op::FEq, false, to, a, b);
        let b_is_nan = self.compare(Op::FNe, false, TEMPORARY, b, b);
        let takes_a = self.select(TEMPORARY, is_tie, negative_if_a_wins, b_is_nan);
        let plain = self.apply(opcode, to, a, b);
        self.select(to, takes_a, a, plain)
    }

    /// Loads a vector into the temporary, unless it has a register.
    fn in_register(&mut self, vector: Place) -> Place {
        if let Place::Register(_) = vector {
            return vector;
        }
        self.0.load_vector(Gate::All, TEMPORARY, vector);
        IN_TEMPORARY
    }

    /// Puts `a` in the place of a `b` that is NaN. Only `b` may be in memory.
    fn extremum_of_numbers(&mut self, opcode: Opcode, to: u8, a: Place, mut b: Place) -> Place {
        if !self.0.speculates {
            let loaded = self.in_register(b);
            let is_number = self.compare(Op::FEq, false, TEMPORARY, loaded, loaded);
            b = self.select(TEMPORARY, is_number, b, a);
        }
        self.apply(opcode, to, a, b)
    }

    /// The instruction gives the lowest integer for NaN and for all that overflows.
    fn float_to_signed(&mut self, to: u8, a: Place) -> Place {
        let whole = self.unary(Op::FToSInRange, to, a);
        let is_too_large = self.compare(Op::FLe, false, TEMPORARY, power_of_two(31), a);
        let whole = self.op(Op::Xor, to, whole, is_too_large);
        let is_number = self.compare(Op::FEq, false, TEMPORARY, a, a);
        self.op(Op::And, to, whole, is_number)
    }

    fn float_to_unsigned(&mut self, to: u8, a: Place) -> Place {
        let size = self.apply(VMAXPS, TEMPORARY, a, Place::Constant(0));
        let small = self.unary(Op::FToSInRange, to, size);
        let excess = self.op(Op::FSub, TEMPORARY, size, power_of_two(31));
        let excess = self.unary(Op::FToSInRange, TEMPORARY, excess);
        // Where the first conversion overflowed, it gave just the top bit.
        let large = self.op(Op::Or, TEMPORARY, excess, small);
        let whole = self.select(to, small, large, small);
        let is_too_large = self.compare(Op::FLe, false, TEMPORARY, power_of_two(32), a);
        self.op(Op::Or, to, whole, is_too_large)
    }

    /// Each half converts exactly, so only their sum rounds.
    fn unsigned_to_float(&mut self, to: u8, a: Place) -> Place {
        self.0.shift_lanes(Op::UShr, TEMPORARY, a, 16);
        let low = self.op(Op::And, to, a, Place::Constant(0xFFFF));
        let high = self.unary(Op::SToF, TEMPORARY, IN_TEMPORARY);
        let low = self.unary(Op::SToF, to, low);
        self.0.fused(0, to, [high, power_of_two(16), low]);
        low
    }

    fn half_to_float(&mut self, to: u8, a: Place) -> Place {
        let low_halves = Rm::Memory(self.0.constant(&[0x0504_0100, 0x0D0C_0908], 8));
        self.0.vex(VPSHUFB, true, to, a.register(), low_halves);
        self.0.two(VPERMQ, Gate::All, to, Place::Register(to));
        self.0.bytes(&[0b10_00]);
        self.0.two(VCVTPH2PS, Gate::All, to, Place::Register(to));
        Place::Register(to)
    }

    fn float_to_half(&mut self, to: u8, a: Place) -> Place {
        let is_nan = self.compare(Op::FNe, false, TEMPORARY, a, a);
        self.0.narrow_to_halves(to, a);
        self.0.two(VPMOVZXWD, Gate::All, to, Place::Register(to));
        self.select(to, is_nan, HALF_NAN, Place::Register(to))
    }

    fn high_product(&mut self, to: u8, a: Place, b: Place) -> Place {
        self.0.long_products(to, a, b);
        self.0.odd_lanes(Gate::All, TEMPORARY, IN_TEMPORARY);
        let halves = self.apply(VPBLENDD, to, IN_TEMPORARY, Place::Register(to));
        self.0.bytes(&[0b1010_1010]);
        halves
    }

    /// Either operand may be in memory.
    fn compare(&mut self, op: Op, negated: bool, to: u8, a: Place, b: Place) -> Place {
        let in_register = |place| matches!(place, Place::Register(_));
        let (near, far) = if in_register(a) { (a, b) } else { (b, a) };
        let (mask, is_inverse) = match op {
            Op::IEq | Op::INe => (self.apply(VPCMPEQD, to, near, far), op == Op::INe),
            Op::SLt | Op::SLe | Op::ULt | Op::ULe => {
                let is_signed = matches!(op, Op::SLt | Op::SLe);
                let is_strict = matches!(op, Op::SLt | Op::ULt) != negated;
                let (a, b) = if negated { (b, a) } else { (a, b) };
                return self.order(is_signed, is_strict, to, a, b);
            }
            _ => {
                self.0.compare_lanes(op, negated, Gate::All, to, [a, b]);
                return Place::Register(to);
            }
        };
        match is_inverse != negated {
            true => self.op(Op::Xor, to, mask, ALL_ONES),
            false => mask,
        }
    }

    /// `a < b` if it is strict, else `a <= b`. There are instructions only for `==` and signed `>`.
    fn order(&mut self, is_signed: bool, is_strict: bool, to: u8, a: Place, b: Place) -> Place {
        if is_strict != is_signed {
            let step = if is_strict { u32::MAX } else { 1 };
            let moved = |bits: u32, step: u32| {
                let next = bits.wrapping_add(step);
                let key = |bits: u32| bits ^ u32::from(is_signed) << 31;
                (key(bits).abs_diff(key(next)) == 1).then_some(Place::Constant(next))
            };
            // A constant can take up the difference between the two tests, unless it would wrap.
            let pair = match (a, b) {
                (_, Place::Constant(b)) => moved(b, step).map(|b| (a, b)),
                (Place::Constant(a), _) => moved(a, step.wrapping_neg()).map(|a| (a, b)),
                _ => None,
            };
            if let Some((a, b)) = pair {
                return self.order(is_signed, !is_strict, to, a, b);
            }
            let inverse = self.order(is_signed, !is_strict, to, b, a);
            return self.op(Op::Xor, to, inverse, ALL_ONES);
        }
        match (is_signed, b) {
            (true, Place::Register(_)) => self.apply(VPCMPGTD, to, b, a),
            (true, _) => {
                self.0.load_vector(Gate::All, TEMPORARY, b);
                self.apply(VPCMPGTD, to, IN_TEMPORARY, a)
            }
            (false, _) => {
                let least = self.op(Op::UMin, TEMPORARY, a, b);
                self.apply(VPCMPEQD, to, least, a)
            }
        }
    }

    fn access(&mut self, action: Action, to: u8, operands: &[Place], imm: u32) {
        match (action, operands) {
            (Action::LoadRow, &[pointer, start, ref mask @ ..]) => {
                let row = Rm::Memory(self.0.element(pointer, start, imm));
                match *mask {
                    [mask] => self.0.vex(VMASKMOVPS, true, to, mask.register(), row),
                    _ => self.0.vex(VMOVUPS, true, to, 0, row),
                }
            }
            (Action::StoreRow, &[pointer, start, value, ref mask @ ..]) => {
                let row = Rm::Memory(self.0.element(pointer, start, imm));
                match *mask {
                    [mask] => self.store_masked(row, value.register(), mask.register()),
                    _ => self.0.vex(VMOVUPS_STORE, true, value.register(), 0, row),
                }
            }
            (Action::LoadWindow, &[pointer, start, offsets]) => {
                let low = self.0.element(pointer, start, imm);
                self.load_window(to, low, offsets);
            }
            (Action::LoadPairs, &[pointer, indices]) => {
                self.load_pairs(to, pointer.register(), indices, imm as i32);
            }
            (Action::Gather, &[pointer, indices, mask]) => {
                let words = Address::at(pointer.register(), 0).indexed(indices.register());
                self.0.load_vector(Gate::All, TEMPORARY, mask);
                self.0.load_vector(Gate::All, to, Place::Constant(0));
                (self.0).vex(VPGATHERDD, true, to, TEMPORARY, Rm::Memory(words));
            }
            _ => self.0.plain_instruction(action, to, operands, imm),
        }
    }

    /// Four plain loads, which AMD's CPUs do in a third of a gather's time.
    fn load_pairs(&mut self, to: u8, pointer: u8, mut indices: Place, half: i32) {
        if let Place::Register(_) | Place::Constant(_) = indices {
            let register = self.in_register(indices).register();
            indices = Place::Frame(frame::LANES[0]);
            Avx2::store(self.0, Class::Vector, indices, register);
        }
        let Rm::Memory(first) = self.0.word(indices) else {
            unreachable!("the indices are in memory");
        };
        // `vshufps` works within each 128 bits.
        for (place, lane) in [0, 1, 4, 5].into_iter().enumerate() {
            let index = Address::at(first.base, first.offset + 4 * (lane + 2 * half));
            self.0.legacy(false, &[0x8B], RAX, Rm::Memory(index));
            let pair = Rm::Memory(Address::at(pointer, 0).indexed(RAX));
            if place == 0 {
                self.0.vex(VBROADCASTSD, true, to, 0, pair);
                continue;
            }
            self.0.vex(VBROADCASTSD, true, TEMPORARY, 0, pair);
            self.apply(VPBLENDD, to, Place::Register(to), IN_TEMPORARY);
            self.0.bytes(&[0b11 << (2 * place)]);
        }
    }

    /// A masked store takes tens of cycles on AMD's CPUs, so it is kept for a mask that is mixed.
    fn store_masked(&mut self, row: Rm, value: u8, mask: u8) {
        let asm = &mut *self.0;
        let (partial, done) = (asm.new_label(), asm.new_label());
        Avx2::lane_bits(asm, RCX, mask);
        asm.alu_constant(false, Alu::Cmp, Rm::Register(RCX), 0xFF);
        asm.jump_if(Condition::NOT_EQUAL, partial);
        asm.vex(VMOVUPS_STORE, true, value, 0, row);
        asm.jump(done);
        asm.bind(partial);
        asm.legacy(false, &[0x85], RCX, Rm::Register(RCX));
        asm.jump_if(Condition::EQUAL, done);
        asm.vex(VMASKMOVPS_STORE, true, value, mask, row);
        asm.bind(done);
    }

    /// Permutes each half. One waits in the frame, since the choice between them needs a register.
    fn load_window(&mut self, to: u8, low: Address, offsets: Place) {
        let (permute, aside) = (opcode(Op::Permute), Place::Frame(frame::LANES[0]));
        let high = Address {
            offset: low.offset + VECTOR_BYTES,
            ..low
        };
        (self.0).vex(
            permute,
            true,
            TEMPORARY,
            offsets.register(),
            Rm::Memory(high),
        );
        Avx2::store(self.0, Class::Vector, aside, TEMPORARY);
        self.0.shift_lanes(Op::Shl, TEMPORARY, offsets, 28);
        (self.0).vex(permute, true, to, offsets.register(), Rm::Memory(low));
        self.select(to, IN_TEMPORARY, aside, Place::Register(to));
    }
}

fn power_of_two(exponent: u32) -> Place {
    Place::Constant((127 + exponent) << 23)
}
