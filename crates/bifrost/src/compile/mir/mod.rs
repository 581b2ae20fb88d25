//! Machine IR: the hardware's instructions in basic blocks, on any number of registers.
//!
//! There are no phis. Each edge into a join copies its values to words of that join's own, and the
//! join copies them out again. So no edge ever needs a block, and coalescing removes the copies.

mod print;

use shadelane_ir::Span;
use smallvec::SmallVec;

use crate::isa::{Flag, Opcode, Operation};
use crate::validate::BLEND_SCRATCH;

pub const REGISTERS: u32 = 64;
/// The most words that one message moves, and so the most that must lie side by side.
pub const MAX_VECTOR: u32 = 4;

/// A register of 32 bits. The first [`REGISTERS`] are the hardware's own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Word(pub u32);

impl Word {
    pub fn index(self) -> usize {
        self.0 as usize
    }

    pub fn is_physical(self) -> bool {
        self.0 < REGISTERS
    }
}

/// Words that lie side by side.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Vector {
    pub first: Word,
    pub len: u32,
}

impl Vector {
    pub fn new(first: Word, len: u32) -> Self {
        Self { first, len }
    }

    pub fn word(self, index: u32) -> Word {
        Word(self.first.0 + index)
    }

    pub fn words(self) -> impl DoubleEndedIterator<Item = Word> + Clone {
        (0..self.len).map(move |index| self.word(index))
    }
}

/// A word of a UBO that is pushed into FAU.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Uniform {
    pub ubo: u32,
    pub offset: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Arg {
    Word(Word),
    Constant(u32),
    Uniform(Uniform),
    /// A word of a FAU index below 32.
    Special {
        index: u8,
        high: bool,
    },
    /// The address that the block's branch leads to.
    Target,
    /// The result of the FMA half of a pair.
    Partner,
}

/// What one unit does in one tuple.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Action {
    pub operation: Operation,
    /// The sources, and then anything else that the tuple must select from FAU.
    pub args: SmallVec<[Arg; 4]>,
    pub dest: Option<Word>,
    /// Whether any result will do when an operand is NaN.
    pub ignores_nan: bool,
}

impl Action {
    pub fn new(operation: Operation, args: &[Arg], dest: Option<Word>) -> Self {
        Self {
            operation,
            args: args.into(),
            dest,
            ignores_nan: false,
        }
    }

    pub fn words(&self) -> impl Iterator<Item = Word> {
        self.args.iter().filter_map(|arg| match arg {
            Arg::Word(word) => Some(*word),
            _ => None,
        })
    }
}

/// The operation that moves so many words to or from a segment of memory.
pub fn access(opcode: Opcode, words: u32, segment: Option<Flag>) -> Operation {
    let size = [Flag::I32, Flag::I64, Flag::I96, Flag::I128][words as usize - 1];
    Operation::new(opcode, &Vec::from_iter([size].into_iter().chain(segment)))
}

/// Sets of kinds of state outside the registers. What writes one is ordered with all that touch it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Effect {
    pub reads: u8,
    pub writes: u8,
}

impl Effect {
    pub const BUFFERS: u8 = 1;
    pub const SHARED: u8 = 2;
    pub const ARRAYS: u8 = 4;
    pub const SPILLS: u8 = 8;
    /// Whether the pixel is discarded, and what it has sent to the frame buffer.
    pub const PIXEL: u8 = 16;
    /// Each output has its own place, so stores to them need no order.
    pub const OUTPUTS: u8 = 32;

    pub fn reading(reads: u8) -> Self {
        Self { reads, writes: 0 }
    }

    pub fn writing(writes: u8) -> Self {
        Self { reads: 0, writes }
    }
}

#[derive(Clone, Debug)]
pub struct Inst {
    pub action: Action,
    /// The FMA half, of an operation that takes both units.
    pub partner: Option<Action>,
    /// The staging registers that a message reads, and those that it writes.
    pub staged: Vector,
    pub results: Vector,
    pub effect: Effect,
    pub span: Span,
}

impl Inst {
    pub fn new(action: Action, span: Span) -> Self {
        Self {
            action,
            partner: None,
            staged: Vector::default(),
            results: Vector::default(),
            effect: Effect::default(),
            span,
        }
    }

    pub fn mov(dest: Word, source: Arg, span: Span) -> Self {
        let operation = Operation::new(Opcode::Mov, &[Flag::I32]);
        Self::new(Action::new(operation, &[source], Some(dest)), span)
    }

    pub fn opcode(&self) -> Opcode {
        self.action.operation.opcode
    }

    /// The destination and source of a copy between words.
    pub fn as_copy(&self) -> Option<(Word, Word)> {
        match (self.opcode(), &self.action.args[..]) {
            (Opcode::Mov, &[Arg::Word(source)]) => Some((self.action.dest?, source)),
            _ => None,
        }
    }

    pub fn actions(&self) -> impl Iterator<Item = &Action> {
        self.partner.iter().chain([&self.action])
    }

    pub fn uses(&self) -> impl Iterator<Item = Word> {
        self.actions()
            .flat_map(Action::words)
            .chain(self.staged.words())
    }

    /// The words that it overwrites other than through a port.
    pub fn clobbers(&self) -> Vector {
        match self.opcode() {
            Opcode::Blend => Vector::new(Word(0), BLEND_SCRATCH.into()),
            _ => self.results,
        }
    }

    pub fn defs(&self) -> impl Iterator<Item = Word> {
        self.actions()
            .filter_map(|action| action.dest)
            .chain(self.clobbers().words())
    }

    /// `new` must keep the words of a vector side by side.
    pub fn rename(&mut self, new: impl Fn(Word) -> Word) {
        for action in self.partner.iter_mut().chain([&mut self.action]) {
            action.dest = action.dest.map(&new);
            for arg in &mut action.args {
                if let Arg::Word(word) = arg {
                    *word = new(*word);
                }
            }
        }
        for vector in [&mut self.staged, &mut self.results] {
            if vector.len > 0 {
                vector.first = new(vector.first);
            }
        }
    }
}

/// Where control goes after a block. The numbers are blocks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Exit {
    #[default]
    End,
    /// The last instruction is a jump only once the blocks are laid out.
    Goto(usize),
    /// The last instruction is a conditional branch.
    Branch { taken: usize, other: usize },
}

impl Exit {
    pub fn successors(self) -> SmallVec<[usize; 2]> {
        match self {
            Exit::End => SmallVec::new(),
            Exit::Goto(next) => [next][..].into(),
            Exit::Branch { taken, other } => [other, taken].into(),
        }
    }

    pub fn map(self, new: impl Fn(usize) -> usize) -> Self {
        match self {
            Exit::End => Exit::End,
            Exit::Goto(next) => Exit::Goto(new(next)),
            Exit::Branch { taken, other } => Exit::Branch {
                taken: new(taken),
                other: new(other),
            },
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Block {
    pub insts: Vec<Inst>,
    pub exit: Exit,
    /// How many loops it is in.
    pub depth: u32,
    /// The loop that it runs as often as.
    pub within: Option<shadelane_ir::Label>,
}

impl Block {
    /// A guess at how often it runs.
    pub fn weight(&self) -> f64 {
        8f64.powi(self.depth.min(6) as i32)
    }

    pub fn ends_in_branch(&self) -> bool {
        self.insts
            .last()
            .is_some_and(|inst| inst.opcode().is_branch())
    }
}

/// One program. Block 0 is its start, and the order of the blocks is that of the binary.
#[derive(Clone, Debug)]
pub struct Code {
    pub blocks: Vec<Block>,
    /// For each word, the vector that it is part of.
    vectors: Vec<Vector>,
}

impl Default for Code {
    fn default() -> Self {
        Self {
            blocks: Vec::new(),
            vectors: vec![Vector::new(Word(0), REGISTERS); REGISTERS as usize],
        }
    }
}

impl Code {
    pub fn new_vector(&mut self, len: u32) -> Vector {
        let vector = Vector::new(Word(self.vectors.len() as u32), len);
        self.vectors.extend((0..len).map(|_| vector));
        vector
    }

    pub fn new_word(&mut self) -> Word {
        self.new_vector(1).first
    }

    pub fn word_count(&self) -> usize {
        self.vectors.len()
    }

    pub fn vector_of(&self, word: Word) -> Vector {
        self.vectors[word.index()]
    }

    /// Every vector but the hardware's registers.
    pub fn vectors(&self) -> impl Iterator<Item = Vector> {
        let all = self.vectors.iter().enumerate().skip(REGISTERS as usize);
        all.filter_map(|(index, &vector)| (vector.first.index() == index).then_some(vector))
    }

    pub fn insts(&self) -> impl Iterator<Item = &Inst> {
        self.blocks.iter().flat_map(|block| &block.insts)
    }
}
