//! The x86-64 encoder: what its vector instruction sets share.
//!
//! `rbx` points into the frame and `rbp` into the constants. `rax`, `rcx` and `rdx` are the
//! encoder's own.
#![allow(
    clippy::unusual_byte_groupings,
    reason = "opcodes are grouped as prefix, map and byte"
)]

mod assembler;
pub(crate) mod avx2;
pub(crate) mod avx512;
mod listing;
mod scalar;
mod vector;

use std::marker::PhantomData;

use shadelane_ir::{AtomicOp, Op};

use assembler::Width;
use assembler::{Address, Assembler, Condition, Rm};
use assembler::{CONSTANT_BIAS, FRAME_BIAS, GANG_BIAS, RAX, RBP, RBX, RCX, RDI, RDX, RSI, RSP};
use scalar::Alu;

use crate::emit::{Assembly, Encoder};
use crate::frame;
use crate::machine::{Action, Class, Code, Instruction, Place, Test};
use crate::target::Constraints;
pub(crate) use listing::listing;

/// `rsi`, `rdi` and `r8` to `r15`.
const SCALAR_REGISTERS: u32 = 0xFFC0;
const CALLEE_SAVED: [u8; 6] = [RBX, RBP, 12, 13, 14, 15];
const CALLER_SAVED: [u8; 6] = [RSI, RDI, 8, 9, 10, 11];

const VZEROUPPER: [u8; 3] = [0xC5, 0xF8, 0x77];
const RET: [u8; 1] = [0xC3];

/// One vector instruction set.
pub(crate) trait Vectors {
    const WIDTH: Width;
    /// The stack that `preserve` needs, in bytes: a multiple of 16.
    const PRESERVED_SIZE: i32;

    fn load(asm: &mut Assembler, class: Class, register: u8, from: Place);

    fn store(asm: &mut Assembler, class: Class, to: Place, register: u8);

    /// Saves every vector and mask register at the top of the stack, or restores them.
    fn preserve(asm: &mut Assembler, restores: bool);

    /// Sets the zero flag if no lane of any of `masks` is set.
    fn test_masks(asm: &mut Assembler, masks: &[Place]);

    /// Puts a bit for each lane of `mask` in a general register.
    fn lane_bits(asm: &mut Assembler, register: u8, mask: u8);

    /// Any action that [`X86`] does not do itself.
    fn instruction(asm: &mut Assembler, action: Action, result: u8, operands: &[Place], imm: u32);
}

/// The constraints of the actions that are alike for every vector instruction set.
fn shared_constraints(instruction: &Instruction) -> Option<Constraints> {
    let plain = Constraints::PLAIN;
    let unlimited = Constraints {
        memory_limit: 2,
        ..plain
    };
    Some(match instruction.action {
        Action::Scalar(op) => scalar::constraints(op),
        Action::Flag(Test::Compare { .. }) | Action::Branch(Test::Compare { .. }) => {
            unlimited.memory(0b11)
        }
        Action::LoadOne(_) => unlimited.memory(0b110),
        Action::LoadRow | Action::StoreRow | Action::Prefetch => plain.memory(0b10),
        Action::StoreHalf { .. } => plain.memory(0b10),
        Action::FirstLane | Action::Broadcast | Action::FlagToMask => plain.memory(0b1),
        Action::Scatter | Action::ScatterUpdate(_) | Action::Atomic(_) => plain,
        Action::Jump | Action::Poll | Action::Fence => plain,
        _ => return None,
    })
}

pub(crate) struct X86<V> {
    asm: Assembler,
    /// The routine that calls the host, and the epilogue.
    host: u32,
    exit: u32,
    /// The label that each poll goes to when the fuel runs out, and the one it comes back to.
    polls: Vec<(u32, u32)>,
    vectors: PhantomData<V>,
}

impl<V: Vectors> X86<V> {
    pub(crate) fn new(code: &Code) -> Self {
        let mut asm = Assembler::new(V::WIDTH, code.labels.len(), code.instructions.len());
        CALLEE_SAVED
            .iter()
            .for_each(|&saved| asm.short(0x50, saved));
        asm.legacy(true, &[0x8D], RBX, Rm::Memory(Address::at(RDI, FRAME_BIAS)));
        asm.legacy(
            true,
            &[0x8D],
            RBP,
            Rm::Memory(Address::at(RSI, CONSTANT_BIAS)),
        );
        let gangs = Rm::Memory(Address::frame(frame::GANGS));
        asm.alu_constant(true, Alu::Add, gangs, GANG_BIAS);
        Self {
            host: asm.new_label(),
            exit: asm.new_label(),
            asm,
            polls: Vec::new(),
            vectors: PhantomData,
        }
    }

    pub(crate) fn speculating(mut self) -> Self {
        self.asm.speculates = true;
        self
    }

    /// Sets the flags for a test, and gives the condition under which it passes.
    fn test(&mut self, test: Test, operands: &[Place]) -> Condition {
        match test {
            Test::Compare { op, negated } => {
                let is_known = matches!(
                    (op, operands),
                    (Op::IEq, &[Place::Register(a), Place::Constant(0)])
                        if self.asm.tested == Some((a, self.asm.len()))
                );
                if !is_known {
                    self.asm.compare(operands[0], operands[1]);
                }
                scalar::condition(op).negated_if(negated)
            }
            Test::Any { negated } => {
                V::test_masks(&mut self.asm, operands);
                Condition::NOT_EQUAL.negated_if(negated)
            }
        }
    }

    /// Puts a mask's bits in `rax`, and if there are any, `vectors` in the frame's lanes.
    fn spread_out(&mut self, vectors: &[Place], mask: Place, if_none: u32) {
        V::lane_bits(&mut self.asm, RAX, mask.register());
        self.asm.legacy(false, &[0x85], RAX, Rm::Register(RAX));
        self.asm.jump_if(Condition::EQUAL, if_none);
        for (&vector, offset) in vectors.iter().zip(frame::LANES) {
            V::store(
                &mut self.asm,
                Class::Vector,
                Place::Frame(offset),
                vector.register(),
            );
        }
    }

    /// Updates lane by lane, which is faster than the scatter instruction wherever few are active.
    fn scatter(&mut self, op: AtomicOp, operands: &[Place]) {
        let (again, done) = (self.asm.new_label(), self.asm.new_label());
        self.spread_out(&operands[1..3], operands[3], done);
        let lane = |vector: usize| Rm::Memory(Address::frame(frame::LANES[vector]).indexed(RCX));
        let word = Address::at(operands[0].register(), 0).indexed(RCX);
        let asm = &mut self.asm;
        asm.bind(again);
        asm.trailing_zeros(RCX, RAX);
        asm.legacy(false, &[0x8B], RDX, lane(1));
        asm.legacy(false, &[0x8B], RCX, lane(0));
        asm.update_word(op, Rm::Memory(word), RDX);
        asm.clear_lowest_bit(RAX, RAX);
        asm.jump_if(Condition::NOT_EQUAL, again);
        asm.bind(done);
    }

    fn atomic(&mut self, request: u32, result: u8, operands: &[Place]) {
        let done = self.asm.new_label();
        self.spread_out(&operands[..3], operands[3], done);
        self.asm.legacy(
            false,
            &[0x89],
            RAX,
            Rm::Memory(Address::frame(frame::LANE_BITS)),
        );
        self.call_host(request);
        self.asm.bind(done);
        V::load(
            &mut self.asm,
            Class::Vector,
            result,
            Place::Frame(frame::LANES[1]),
        );
    }

    fn call_host(&mut self, request: u32) {
        self.asm
            .store_constant(Address::frame(frame::REQUEST), request);
        self.asm.call(self.host);
    }

    /// Calls the host with every allocated register kept, and leaves the kernel if it says so.
    fn host_routine(&mut self) {
        let (asm, stack) = (&mut self.asm, Rm::Register(RSP));
        // Two return addresses and twelve registers are on the stack, so it is aligned.
        asm.bind(self.host);
        CALLER_SAVED
            .iter()
            .for_each(|&saved| asm.short(0x50, saved));
        asm.alu_constant(true, Alu::Sub, stack, V::PRESERVED_SIZE);
        V::preserve(asm, false);
        asm.bytes(&VZEROUPPER);
        asm.legacy(true, &[0x8D], RDI, Rm::Memory(Address::frame(0)));
        asm.legacy(false, &[0xFF], 2, Rm::Memory(Address::frame(frame::HOST)));
        V::preserve(asm, true);
        asm.alu_constant(true, Alu::Add, stack, V::PRESERVED_SIZE);
        CALLER_SAVED
            .iter()
            .rev()
            .for_each(|&saved| asm.short(0x58, saved));
        let stop = asm.new_label();
        asm.legacy(false, &[0x85], RAX, Rm::Register(RAX));
        asm.jump_if(Condition::NOT_EQUAL, stop);
        asm.bytes(&RET);
        asm.bind(stop);
        asm.short(0x58, RAX);
        asm.jump(self.exit);
    }
}

impl<V: Vectors> Encoder for X86<V> {
    const SCRATCH: [u8; 3] = [V::WIDTH.temporary(), 0, RDX];

    fn new_label(&mut self) -> u32 {
        self.asm.new_label()
    }

    fn bind(&mut self, label: u32, starts_loop: bool) {
        if starts_loop {
            self.asm.align();
        }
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
            _ => V::load(&mut self.asm, class, register, from),
        }
    }

    fn store(&mut self, class: Class, to: Place, register: u8) {
        if class != Class::Scalar {
            return V::store(&mut self.asm, class, to, register);
        }
        let to = self.asm.word(to);
        self.asm.legacy(true, &[0x89], register, to);
    }

    fn instruction(&mut self, action: Action, result: u8, operands: &[Place], imm: u32) {
        match action {
            Action::Scalar(op) => self.asm.scalar(op, result, operands),
            Action::Flag(test) => {
                let condition = self.test(test, operands);
                self.asm.set_if(condition, result);
            }
            Action::LoadOne(Class::Scalar) => {
                let address = self.asm.checked_element(operands, imm);
                self.asm.legacy(false, &[0x8B], result, Rm::Memory(address));
            }
            Action::FirstLane if !matches!(operands[0], Place::Register(_)) => {
                let word = self.asm.word(operands[0]);
                self.asm.legacy(false, &[0x8B], result, word);
            }
            Action::Prefetch => {
                let word = self.asm.element(operands[0], operands[1], imm);
                self.asm.legacy(false, &[0x0F, 0x18], 1, Rm::Memory(word));
            }
            Action::EnterGang => self.asm.enter_gang(result, operands[0].register(), imm),
            Action::ClearLowestBit => self.asm.clear_lowest_bit(result, operands[0].register()),
            Action::Scatter => self.scatter(AtomicOp::Swap, operands),
            Action::ScatterUpdate(op) => self.scatter(op, operands),
            Action::Atomic(op) => self.atomic(frame::atomic_request(op, imm), result, operands),
            // x86 keeps loads and stores in the order that shaders can ask for.
            Action::Fence => {}
            Action::Poll => {
                let (slow, back) = (self.asm.new_label(), self.asm.new_label());
                let fuel = Rm::Memory(Address::frame(frame::FUEL));
                self.asm
                    .alu_constant(false, Alu::Sub, fuel, imm.min(1 << 30) as i32);
                self.asm.jump_if(Condition::SIGN, slow);
                self.asm.bind(back);
                self.polls.push((slow, back));
            }
            _ => V::instruction(&mut self.asm, action, result, operands, imm),
        }
    }

    fn epilogue(&mut self) {
        let asm = &mut self.asm;
        asm.bind(self.exit);
        asm.bytes(&VZEROUPPER);
        CALLEE_SAVED
            .iter()
            .rev()
            .for_each(|&saved| asm.short(0x58, saved));
        asm.bytes(&RET);
    }

    fn finish(mut self) -> Assembly {
        for (slow, back) in std::mem::take(&mut self.polls) {
            self.asm.bind(slow);
            self.call_host(frame::POLL);
            self.asm.jump(back);
        }
        self.host_routine();
        self.asm.finish()
    }
}
