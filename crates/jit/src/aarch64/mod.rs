//! The AArch64 encoder: four lanes with NEON.
//!
//! `x19` points at the frame and `x20` at the constants. `x15` to `x17`, `v30` and `v31` are the
//! encoder's own. `x18` is left alone, since Apple and Windows reserve it.

mod assembler;
mod listing;
mod scalar;
mod vector;

use shadelane_ir::Op;
use shadelane_lanes::Machine;

use crate::allocate::Allocation;
use crate::emit::{Assembly, Encoder, emit};
use crate::frame;
use crate::machine::{Action, Class, Code, Instruction, Place, Test};
use crate::target::{Constraints, Target};
use crate::tuning;
use assembler::Direction::{Load, Store};
use assembler::*;
pub(crate) use listing::listing;
use scalar::{SETS_FLAGS, SUB};
use vector::{LD1R, LaneAccess, SPARE, TEMPORARY};

pub(crate) static TARGET: Target = Target {
    lanes: Machine {
        width: 4,
        native: Some(&tuning::NEON.lanes),
        has_exponent_ops: false,
        whole_ops: &[],
    },
    registers: [(1 << SPARE) - 1, 0, (1 << SECOND) - 1],
    gang_register: GANG,
    tuning: &tuning::NEON,
    has_mask_registers: false,
    has_broadcast_operands: false,
    has_plain_extrema: false,
    needs_quiet_operands: true,
    updates_memory: false,
    constraints,
};

pub(crate) fn is_available() -> bool {
    cfg!(all(
        target_arch = "aarch64",
        target_feature = "neon",
        target_endian = "little"
    ))
}

const BLR: u32 = 0xD63F_0000;
const RET: u32 = 0xD65F_03C0;
const PRFM_FOR_LOAD: u32 = 0xF980_0000;
const DMB_ISH: u32 = 0xD503_3BBF;

fn constraints(instruction: &Instruction) -> Constraints {
    let plain = Constraints::PLAIN;
    // The encoder fetches these scalars itself, so a constant takes no register.
    let fetching = |memory| Constraints {
        memory_limit: 3,
        ..plain.memory(memory)
    };
    match instruction.action {
        Action::Scalar(_) => fetching(0b111),
        Action::Flag(Test::Compare { .. }) | Action::Branch(Test::Compare { .. }) => fetching(0b11),
        Action::LoadOne(_) => fetching(0b110),
        Action::LoadRow | Action::StoreRow | Action::StoreHalf { .. } => fetching(0b10),
        Action::LoadWindow | Action::Prefetch => fetching(0b10),
        Action::LoadPairs => plain.overwrites(0),
        Action::Fma { .. } => plain.overwrites(0b100),
        Action::Vector(Op::Select) | Action::Logic(Op::Select) => plain.overwrites(0b111),
        _ => plain,
    }
}

pub(crate) fn assemble(code: &Code, allocation: &Allocation) -> Assembly {
    let short = emit(code, allocation, Neon::new(code, false));
    match short.code.len() < SHORT_REACH {
        true => short,
        false => emit(code, allocation, Neon::new(code, true)),
    }
}

/// Work that is rarely needed, and so is written after all the rest.
enum Detour {
    /// The fuel has run out.
    Poll,
    /// Only some lanes of a row are active. Its address is in [`ADDRESS`].
    PartialRow(LaneAccess),
}

struct Neon {
    asm: Assembler,
    /// The routine that calls the host, and the epilogue.
    host: u32,
    exit: u32,
    /// Each with its own label, and the one it goes back to.
    detours: Vec<(Detour, u32, u32)>,
}

impl Neon {
    fn new(code: &Code, is_long: bool) -> Self {
        let mut asm = Assembler::new(code.labels.len(), code.instructions.len(), is_long);
        callee_saved(&mut asm, Store);
        asm.copy(FRAME, 0);
        asm.copy(CONSTANTS, 1);
        Self {
            host: asm.new_label(),
            exit: asm.new_label(),
            asm,
            detours: Vec::new(),
        }
    }

    /// Sets the flags for a test, and gives the condition under which it passes.
    fn test(&mut self, test: Test, operands: &[Place]) -> Condition {
        let (first, last) = (operands[0], operands[operands.len() - 1]);
        match test {
            Test::Compare { op, negated } => {
                self.asm.compare(first, last);
                scalar::condition(op).negated_if(negated)
            }
            Test::Any { negated } => {
                self.asm.test_none(first.register(), last.register());
                Condition::NOT_EQUAL.negated_if(negated)
            }
        }
    }

    /// Goes out of line if `condition` holds. Gives the label to come back to.
    fn detour_if(&mut self, condition: Condition, detour: Detour) -> u32 {
        let (label, back) = (self.asm.new_label(), self.asm.new_label());
        self.asm.jump_if(condition, label);
        self.detours.push((detour, label, back));
        back
    }

    /// Loads or stores the row at [`ADDRESS`].
    fn row(&mut self, direction: Direction, register: u8, mask: Option<&Place>) {
        let back = mask.map(|mask| {
            let access = LaneAccess {
                direction,
                register,
                mask: mask.register(),
            };
            self.asm.test_all(access.mask);
            self.detour_if(Condition::NOT_EQUAL, Detour::PartialRow(access))
        });
        (self.asm).access(direction, Unit::Vector, register, (ADDRESS, 0));
        back.inspect(|&back| self.asm.bind(back));
    }

    fn scattered(&mut self, direction: Direction, register: u8, operands: &[Place]) {
        let access = LaneAccess {
            direction,
            register,
            mask: operands[operands.len() - 1].register(),
        };
        let (pointer, indices) = (operands[0].register(), operands[1].register());
        self.asm.each_lane(access, pointer, Some(indices));
    }

    fn atomic(&mut self, request: u32, result: u8, operands: &[Place]) {
        let asm = &mut self.asm;
        let done = asm.new_label();
        asm.lane_bits(FIRST, operands[3].register());
        asm.compare(Place::Register(FIRST), Place::Constant(0));
        asm.jump_if(Condition::EQUAL, done);
        asm.access(Store, Unit::Word, FIRST, (FRAME, frame::LANE_BITS));
        for (vector, offset) in operands.iter().zip(frame::LANES) {
            asm.access(Store, Unit::Vector, vector.register(), (FRAME, offset));
        }
        self.call_host(request);
        self.asm.bind(done);
        self.asm.load_vector(result, Place::Frame(frame::LANES[1]));
    }

    fn poll(&mut self, work: u32) {
        let (asm, fuel) = (&mut self.asm, (FRAME, frame::FUEL));
        asm.access(Load, Unit::Word, FIRST, fuel);
        asm.add(
            SUB | SETS_FLAGS,
            FIRST,
            FIRST,
            Place::Constant(work.min(1 << 30)),
        );
        asm.access(Store, Unit::Word, FIRST, fuel);
        let back = self.detour_if(Condition::NEGATIVE, Detour::Poll);
        self.asm.bind(back);
    }

    fn call_host(&mut self, request: u32) {
        self.asm.set(FIRST, request);
        (self.asm).access(Store, Unit::Word, FIRST, (FRAME, frame::REQUEST));
        self.asm.call(self.host);
    }

    /// Calls the host with every allocated register kept, and leaves the kernel if it says so.
    fn host_routine(&mut self) {
        let vectors = (0..SPARE).map(|register| (Unit::Vector, register));
        let scalars = (0..SECOND).chain([LINK]).map(|r| (Unit::Pointer, r));
        let kept: Vec<_> = vectors.chain(scalars).collect();
        let asm = &mut self.asm;
        asm.bind(self.host);
        on_stack(asm, Store, &kept);
        asm.copy(0, FRAME);
        asm.access(Load, Unit::Pointer, FIRST, (FRAME, frame::HOST));
        asm.two(BLR, 0, FIRST);
        asm.compare(Place::Register(0), Place::Constant(0));
        on_stack(asm, Load, &kept);
        asm.jump_if(Condition::NOT_EQUAL, self.exit);
        asm.word(RET);
    }
}

/// Pushes registers or pops them, and leaves the flags alone. Each takes 16 bytes.
fn on_stack(asm: &mut Assembler, direction: Direction, registers: &[(Unit, u8)]) {
    let size = 16 * registers.len() as u32;
    if direction == Store {
        asm.with_immediate(WIDE | SUB_IMMEDIATE, STACK, STACK, size);
    }
    for (slot, &(unit, register)) in (0..).zip(registers) {
        asm.access(direction, unit, register, (STACK, 16 * slot));
    }
    if direction == Load {
        asm.with_immediate(WIDE | ADD_IMMEDIATE, STACK, STACK, size);
    }
}

/// Pushes or pops the registers that we use and the caller may rely on.
fn callee_saved(asm: &mut Assembler, direction: Direction) {
    let scalars = [FRAME, CONSTANTS, LINK].map(|register| (Unit::Pointer, register));
    let doubles = (8..16).map(|register| (Unit::Double, register));
    on_stack(asm, direction, &doubles.chain(scalars).collect::<Vec<_>>());
}

impl Encoder for Neon {
    const SCRATCH: [u8; 3] = [TEMPORARY, 0, FIRST];

    fn new_label(&mut self) -> u32 {
        self.asm.new_label()
    }

    fn bind(&mut self, label: u32, _: bool) {
        self.asm.bind(label);
    }

    fn jump(&mut self, label: u32) {
        self.asm.jump(label);
    }

    fn branch(&mut self, test: Test, operands: &[Place], label: u32) {
        let condition = self.test(test, operands);
        self.asm.jump_if(condition, label);
    }

    fn load(&mut self, class: Class, register: u8, from: Place) {
        match class {
            Class::Scalar => self.asm.load_scalar(register, from),
            _ => self.asm.load_vector(register, from),
        }
    }

    fn store(&mut self, class: Class, to: Place, register: u8) {
        let unit = match class {
            Class::Scalar => Unit::Pointer,
            _ => Unit::Vector,
        };
        self.asm.access(Store, unit, register, slot(to));
    }

    fn instruction(&mut self, action: Action, result: u8, operands: &[Place], imm: u32) {
        let register = |index: usize| operands.get(index).map_or(0, |place| place.register());
        match action {
            Action::Scalar(op) => self.asm.scalar(op, result, operands),
            Action::Flag(test) => {
                let condition = self.test(test, operands);
                self.asm.set_if(condition, result);
            }
            Action::LoadOne(class) => {
                self.asm.checked_element(register(0), &operands[1..], imm);
                match class {
                    Class::Scalar => self.asm.access(Load, Unit::Word, result, (ADDRESS, 0)),
                    _ => self.asm.two(LD1R, result, ADDRESS),
                }
            }
            Action::LoadRow => {
                self.asm.element(register(0), operands[1], imm);
                self.row(Load, result, operands.get(2));
            }
            Action::StoreRow => {
                self.asm.element(register(0), operands[1], imm);
                self.row(Store, register(2), operands.get(3));
            }
            Action::StoreHalf { is_upper } => {
                self.asm.element(register(0), operands[1], imm);
                self.asm.half(Store, register(2), is_upper.into(), ADDRESS);
            }
            Action::Prefetch => {
                self.asm.element(register(0), operands[1], imm);
                self.asm.two(PRFM_FOR_LOAD, 0, ADDRESS);
            }
            Action::LoadWindow => {
                self.asm.element(register(0), operands[1], imm);
                self.asm.load_window(result, register(2));
            }
            Action::LoadPairs => self.asm.load_pairs(result, register(0), register(1), imm),
            Action::Gather => self.scattered(Load, result, operands),
            Action::Scatter => self.scattered(Store, register(2), operands),
            Action::Atomic(op) => self.atomic(frame::atomic_request(op, imm), result, operands),
            Action::EnterGang => self.asm.enter_gang(result, register(0), imm),
            Action::ClearLowestBit => self.asm.clear_lowest_bit(result, register(0)),
            Action::Fence => self.asm.word(DMB_ISH),
            Action::Poll => self.poll(imm),
            _ => self
                .asm
                .compute(action, result, [0, 1, 2].map(register), imm),
        }
    }

    fn epilogue(&mut self) {
        let asm = &mut self.asm;
        asm.bind(self.exit);
        callee_saved(asm, Load);
        asm.word(RET);
    }

    fn finish(mut self) -> Assembly {
        for (detour, label, back) in std::mem::take(&mut self.detours) {
            self.asm.bind(label);
            match detour {
                Detour::Poll => self.call_host(frame::POLL),
                Detour::PartialRow(access) => self.asm.each_lane(access, ADDRESS, None),
            }
            self.asm.jump(back);
        }
        self.host_routine();
        self.asm.finish()
    }
}
