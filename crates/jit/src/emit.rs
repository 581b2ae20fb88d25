//! Walks allocated code in its final order, and tells a target's encoder what to write.

use shadelane_ir::Op;
use smallvec::SmallVec;

use crate::allocate::{Allocation, Location, Move};
use crate::machine::{Action, Class, Code, Instruction, MAX_OPERANDS, Place, Test, Var};

/// The instructions in a loop that is worth aligning.
const TIGHT_LOOP: u32 = 24;

/// A kernel's bytes.
///
/// The code is an `extern "C" fn(frame: *mut u8, constants: *const u32)`, with the System V
/// convention on x86. It expects the default floating-point mode.
pub(crate) struct Assembly {
    pub code: Vec<u8>,
    /// Must be aligned like the frame.
    pub constants: Vec<u32>,
}

/// What a target implements. It writes its own prologue when it is made.
pub(crate) trait Encoder {
    /// The register of each class that is free between instructions, unless it holds a move.
    const SCRATCH: [u8; 3];

    /// A label beyond those of the code.
    fn new_label(&mut self) -> u32;

    fn bind(&mut self, label: u32, starts_loop: bool);

    fn jump(&mut self, label: u32);

    fn branch(&mut self, test: Test, operands: &[Place], label: u32);

    fn load(&mut self, class: Class, register: u8, from: Place);

    fn store(&mut self, class: Class, to: Place, register: u8);

    /// Anything but a label, a jump or a branch. `result` means nothing if there is none.
    fn instruction(&mut self, action: Action, result: u8, operands: &[Place], imm: u32);

    /// Returns to the caller.
    fn epilogue(&mut self);

    fn finish(self) -> Assembly;
}

pub(crate) fn emit<E: Encoder>(code: &Code, allocation: &Allocation, encoder: E) -> Assembly {
    let mut walker = Walker {
        code,
        allocation,
        encoder,
        detours: Vec::new(),
        pending_jump: None,
    };
    let mut is_cold = false;
    let mut cold = Vec::new();
    for (position, instruction) in code.instructions.iter().enumerate() {
        if instruction.action == Action::Label {
            is_cold = code.labels[instruction.imm as usize].is_cold;
        }
        match is_cold {
            true => cold.push(position),
            false => walker.instruction(position),
        }
    }
    walker.encoder.epilogue();
    cold.into_iter()
        .for_each(|position| walker.instruction(position));
    walker.flush_jump();
    for (label, edge) in std::mem::take(&mut walker.detours) {
        walker.encoder.bind(label, false);
        walker.take_edge(edge);
        walker.flush_jump();
    }
    walker.encoder.finish()
}

struct Walker<'a, E> {
    code: &'a Code,
    allocation: &'a Allocation,
    encoder: E,
    /// The branches whose edges have moves, which are made out of line.
    detours: Vec<(u32, usize)>,
    /// A jump that is left out if its label comes next.
    pending_jump: Option<u32>,
}

impl<E: Encoder> Walker<'_, E> {
    fn place(&self, class: Class, location: Location) -> Place {
        match location {
            Location::Register(register) => Place::Register(register),
            Location::Memory(var) => self.allocation.slots[var.index()].expect("it was spilled"),
            Location::Scratch => Place::Register(E::SCRATCH[class as usize]),
            Location::Spare => self.allocation.spare,
        }
    }

    fn flush_jump(&mut self) {
        if let Some(label) = self.pending_jump.take() {
            self.encoder.jump(label);
        }
    }

    fn take_edge(&mut self, edge: usize) {
        for &Move { class, to, from } in &self.allocation.edge_moves[edge] {
            match (self.place(class, to), self.place(class, from)) {
                (Place::Register(to), from) => self.encoder.load(class, to, from),
                (to, Place::Register(from)) => self.encoder.store(class, to, from),
                (to, from) => {
                    self.encoder.load(class, E::SCRATCH[class as usize], from);
                    self.encoder.store(class, to, E::SCRATCH[class as usize]);
                }
            }
        }
        self.pending_jump = Some(self.code.edges[edge].label);
    }

    /// Stores a value that was just defined, if it is ever spilled.
    #[inline]
    fn save(&mut self, var: Var, register: u8) {
        if let Some(&Some(slot)) = self.allocation.slots.get(var.index()) {
            self.encoder
                .store(self.code.vars[var.index()].class, slot, register);
        }
    }

    fn label(&mut self, label: u32) {
        self.pending_jump.take_if(|to| *to == label);
        self.flush_jump();
        let info = &self.code.labels[label as usize];
        // Only a short loop gains from alignment more than the padding costs on the way in.
        let is_tight = info
            .loop_end
            .is_some_and(|end| end - info.position < TIGHT_LOOP);
        self.encoder.bind(label, is_tight && !info.is_strip);
        for (&param, &location) in info
            .params
            .iter()
            .zip(&self.allocation.params[label as usize])
        {
            if let Location::Register(register) = location {
                self.save(param, register);
            }
        }
    }

    fn instruction(&mut self, position: usize) {
        let instruction = &self.code.instructions[position];
        let Instruction { action, imm, .. } = *instruction;
        if action == Action::Label {
            return self.label(imm);
        }
        self.flush_jump();
        let assignment = &self.allocation.assignments[position];
        let mut places = [Place::Constant(0); MAX_OPERANDS];
        for (index, &var) in instruction.operands().iter().enumerate() {
            let class = self.code.vars[var.index()].class;
            places[index] = self.place(class, assignment.operand(instruction, index));
            if let (1, Place::Register(register)) = (assignment.loads >> index & 1, places[index]) {
                self.encoder
                    .load(class, register, self.place(class, Location::Memory(var)));
            }
        }
        let operands = &places[..instruction.count as usize];
        match action {
            Action::Jump => self.take_edge(imm as usize),
            Action::Branch(test) => {
                let mut label = self.code.edges[imm as usize].label;
                if !self.allocation.edge_moves[imm as usize].is_empty() {
                    label = self.encoder.new_label();
                    self.detours.push((label, imm as usize));
                }
                self.encoder.branch(test, operands, label);
            }
            Action::Barrier => {}
            Action::StoreFrame | Action::StoreGang => {
                let to = match action {
                    Action::StoreFrame => Place::Frame(imm),
                    _ => Place::Gang(imm),
                };
                let class = self.code.class(instruction.operands[0]);
                self.encoder.store(class, to, operands[0].register());
            }
            _ => {
                let (encoder, to) = (&mut self.encoder, assignment.result);
                match action {
                    Action::LoadFrame => encoder.load(Class::Scalar, to, Place::Frame(imm)),
                    Action::Copy => {
                        encoder.load(self.code.class(instruction.result), to, operands[0]);
                    }
                    Action::OneLane => {
                        encoder.instruction(Action::Vector(Op::Permute), to, operands, 0);
                    }
                    _ => encoder.instruction(action, to, operands, imm),
                }
                self.save(instruction.result, assignment.result);
            }
        }
    }
}

/// The constants that instructions read from memory, each kept once.
#[derive(Default)]
pub(crate) struct ConstantPool {
    pub words: Vec<u32>,
    offsets: rustc_hash::FxHashMap<(SmallVec<[u32; 4]>, u32), u32>,
}

impl ConstantPool {
    /// The byte offset of `len` words, a power of two, that repeat `pattern`.
    pub(crate) fn offset(&mut self, pattern: &[u32], len: u32) -> u32 {
        *self
            .offsets
            .entry((pattern.into(), len))
            .or_insert_with(|| {
                let start = self.words.len().next_multiple_of(len as usize);
                self.words.resize(start, 0);
                self.words.extend(pattern.iter().cycle().take(len as usize));
                start as u32 * 4
            })
    }
}
