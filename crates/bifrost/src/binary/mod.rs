//! Programs as the GPU reads them: clauses of tuples, packed in quadwords of 128 bits.

mod header;
mod layout;
mod listing;
mod registers;
mod staging;

pub use header::{Flow, Header};
pub use layout::{constant_is_packed, constant_room};
pub use registers::{Part, Write};
pub use staging::{DualTexture, Staging, TextureDescriptor};

use crate::isa::{Instruction, Opcode, Source, Unit};
use crate::{Error, Place};

pub const MAX_TUPLES: usize = 8;
/// The limit on a clause's tuples and constants together.
pub const MAX_TUPLES_AND_CONSTANTS: usize = 13;
/// The GPU reads this many quadwords from the start of the last clause.
const PREFETCHED_QUADWORDS: usize = 8;

/// The FAU index of uniform pair 0. "Fast access uniforms" are the 64 bits that a tuple may read
/// from outside the registers.
pub const FAU_UNIFORMS: u8 = 0x80;
pub const FAU_LANE_ID: u8 = 1;
pub const FAU_ALPHA_TEST: u8 = 5;
pub const FAU_BLEND_DESCRIPTORS: u8 = 8;
/// The high nibble of the FAU index of each of a clause's constants.
pub const FAU_CONSTANTS: [u8; 6] = [4, 5, 6, 7, 2, 3];

/// Two instructions that issue together.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tuple {
    /// By unit.
    pub instructions: [Instruction; 2],
    /// The register that each port reads.
    pub reads: [Option<u8>; 3],
    /// Where each unit's result goes, besides the passthrough.
    pub writes: [Option<Write>; 2],
    pub fau: u8,
}

impl Tuple {
    pub fn instruction(&self, unit: Unit) -> &Instruction {
        &self.instructions[unit as usize]
    }

    /// A bit for each register that a port reads.
    pub fn read_set(&self) -> u64 {
        self.reads.iter().flatten().fold(0, |set, r| set | 1 << r)
    }

    pub fn write_set(&self) -> u64 {
        let writes = self.writes.iter().flatten();
        writes.fold(0, |set, write| set | 1 << write.register)
    }

    /// The number of the constant that it selects.
    pub fn constant(&self) -> Option<usize> {
        FAU_CONSTANTS.iter().position(|&n| n == self.fau >> 4)
    }
}

/// Which words of a constant have the address of its clause added.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Relative {
    #[default]
    Neither,
    /// Both, as one number.
    Whole,
    High,
    /// Both, as two numbers.
    Each,
}

/// 64 bits in a clause. The low four come from the FAU index of the tuple that reads them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Constant {
    pub bits: u64,
    pub relative: Relative,
}

/// Tuples that run without interruption.
#[derive(Clone, Debug, PartialEq)]
pub struct Clause {
    pub header: Header,
    pub tuples: Vec<Tuple>,
    /// Every constant that its quadwords have room for.
    pub constants: Vec<Constant>,
}

/// What a [`Source`] stands for in its tuple.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    Register(u8),
    /// A port that is off, or a constant that the clause lacks.
    Missing,
    /// The FMA unit's own zero.
    Zero,
    /// `t`
    ThisFma,
    /// `t0` or `t1`
    Previous(Unit),
    /// A pushed word.
    Uniform(u8),
    Constant(u32),
    /// The low or high word of the address so many bytes from the start of the clause.
    Address {
        offset: i64,
        high: bool,
    },
    /// The low or high word of a FAU index below 32.
    Special {
        index: u8,
        high: bool,
    },
}

/// Where a clause's branch leads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    /// The clause of that index.
    Clause(usize),
    /// Address 0, which ends the thread.
    End,
}

impl Clause {
    pub fn operand(&self, tuple: &Tuple, unit: Unit, source: Source) -> Operand {
        match source {
            Source::Port0 | Source::Port1 | Source::Port2 => {
                tuple.reads[source as usize].map_or(Operand::Missing, Operand::Register)
            }
            Source::Stage if unit == Unit::Fma => Operand::Zero,
            Source::Stage => Operand::ThisFma,
            Source::FauLow | Source::FauHigh => self.fau_word(tuple, source == Source::FauHigh),
            Source::PreviousFma => Operand::Previous(Unit::Fma),
            Source::PreviousAdd => Operand::Previous(Unit::Add),
        }
    }

    /// The operands of one of a tuple's instructions.
    pub fn operands(&self, tuple: &Tuple, unit: Unit) -> impl Iterator<Item = Operand> {
        let sources = tuple.instruction(unit).sources().iter();
        sources.map(move |&source| self.operand(tuple, unit, source))
    }

    fn fau_word(&self, tuple: &Tuple, high: bool) -> Operand {
        let index = tuple.fau;
        if index >= FAU_UNIFORMS {
            return Operand::Uniform((index - FAU_UNIFORMS) * 2 + u8::from(high));
        }
        let Some(number) = tuple.constant() else {
            return Operand::Special { index, high };
        };
        let Some(constant) = self.constants.get(number) else {
            return Operand::Missing;
        };
        let bits = constant.bits | u64::from(index & 15);
        let word = (bits >> (32 * u32::from(high))) as u32;
        // The top four bits of an offset are not part of it.
        let (offset, high) = match (constant.relative, high) {
            (Relative::Neither, _) | (Relative::High, false) => return Operand::Constant(word),
            (Relative::Whole, _) => ((bits << 4) as i64 >> 4, high),
            _ => (i64::from((word << 4) as i32 >> 4), false),
        };
        Operand::Address { offset, high }
    }

    pub fn last_tuple(&self) -> &Tuple {
        self.tuples.last().expect("a clause has a tuple")
    }

    /// The operand that says where the clause's branch leads, if it has one.
    pub fn branch_address(&self) -> Option<Operand> {
        let last = self.last_tuple();
        let is_branch = last.instruction(Unit::Add).opcode().is_branch();
        self.operands(last, Unit::Add).last().filter(|_| is_branch)
    }

    /// Whether the next clause in memory can follow it.
    pub fn falls_through(&self) -> bool {
        let last = self.last_tuple().instruction(Unit::Add);
        self.header.flow != Flow::End && last.opcode() != Opcode::Jump
    }

    /// The index of the tuple that sends its message.
    pub fn message_tuple(&self) -> Option<usize> {
        let sends = |tuple: &Tuple| tuple.instruction(Unit::Add).operation.message().is_some();
        self.tuples.iter().position(sends)
    }
}

/// One entry point's code.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Program {
    /// The byte of the binary at which it starts.
    pub offset: usize,
    clauses: Vec<Clause>,
    /// The quadword at which each clause starts.
    starts: Vec<usize>,
}

impl Program {
    pub fn new(offset: usize, clauses: Vec<Clause>) -> Self {
        let starts = clauses.iter().scan(0, |next, clause| {
            let start = *next;
            *next += clause.quadwords();
            Some(start)
        });
        Self {
            offset,
            starts: starts.collect(),
            clauses,
        }
    }

    pub fn clauses(&self) -> &[Clause] {
        &self.clauses
    }

    pub fn place(&self, clause: usize) -> Place {
        Place {
            program: self.offset,
            clause: self.starts[clause],
            tuple: None,
        }
    }

    /// Its size, with the padding that the prefetcher needs.
    pub fn quadwords(&self) -> usize {
        let last = self.starts.last();
        last.map_or(0, |start| start + PREFETCHED_QUADWORDS)
    }

    /// Where the branch of a clause leads, if it has one.
    pub fn target(&self, clause: usize) -> Result<Option<Target>, Error> {
        let target = match self.clauses[clause].branch_address() {
            None => return Ok(None),
            Some(Operand::Special { index: 0, .. } | Operand::Constant(0)) => Some(Target::End),
            Some(Operand::Address { offset, .. }) if offset % 16 == 0 => {
                let start = self.starts[clause].checked_add_signed(offset as isize / 16);
                let found = start.and_then(|start| self.starts.binary_search(&start).ok());
                found.map(Target::Clause)
            }
            Some(_) => None,
        };
        let message = "the branch does not lead to the start of a clause";
        let error = || self.place(clause).error(message);
        target.map(Some).ok_or_else(error)
    }

    /// The clauses that can follow one: the next, and then its branch's target.
    pub fn successors(&self, clause: usize) -> Result<Vec<usize>, Error> {
        let next = self.clauses[clause].falls_through().then_some(clause + 1);
        let target = match self.target(clause)? {
            Some(Target::Clause(target)) => Some(target),
            _ => None,
        };
        Ok(next.into_iter().chain(target).collect())
    }

    /// Reads the program that starts at quadword `first`.
    fn decode(quadwords: &[u128], first: usize) -> Result<Self, Error> {
        let (mut clauses, mut start, mut farthest_target) = (Vec::new(), 0, 0);
        while quadwords.get(first + start).is_some_and(|&q| q != 0) {
            let place = Place {
                program: first * 16,
                clause: start,
                tuple: None,
            };
            let clause = Clause::decode(&quadwords[first + start..], place)?;
            if let Some(Operand::Address { offset, .. }) = clause.branch_address() {
                farthest_target = farthest_target.max(start as i64 + offset / 16);
            }
            let (size, flow) = (clause.quadwords(), clause.header.flow);
            start += size;
            clauses.push(clause);
            // A last clause this long needs no padding, so the next program may follow at once.
            if size >= PREFETCHED_QUADWORDS && flow == Flow::End && farthest_target < start as i64 {
                break;
            }
        }
        Ok(Self::new(first * 16, clauses))
    }
}

/// The programs of a shader: one, or for a vertex shader often two. `Display` is the listing.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Binary {
    pub programs: Vec<Program>,
    /// In bytes, with the padding.
    pub size: usize,
}

impl Binary {
    pub fn decode(bytes: &[u8]) -> Result<Self, Error> {
        // Every program has zeros, in its padding if nowhere else.
        if bytes.len() >= 16 && !bytes.contains(&0) && str::from_utf8(bytes).is_ok() {
            return Err(Place::default().error("the file is text, and not a raw binary"));
        }
        let (quadwords, rest) = bytes.as_chunks();
        let end = Place {
            clause: quadwords.len(),
            ..Place::default()
        };
        if !rest.is_empty() {
            return Err(end.error("the file ends inside a quadword of 16 bytes"));
        }
        let quadwords: Vec<u128> = quadwords.iter().map(|&q| u128::from_le_bytes(q)).collect();
        let (mut programs, mut next) = (Vec::new(), 0);
        while let Some(padding) = quadwords[next..].iter().position(|&q| q != 0) {
            let program = Program::decode(&quadwords, next + padding)?;
            next += padding + program.clauses.iter().map(Clause::quadwords).sum::<usize>();
            programs.push(program);
        }
        if programs.is_empty() {
            return Err(Place::default().error("the file holds no clause"));
        }
        let size = bytes.len();
        Ok(Self { programs, size })
    }

    pub fn encode(&self) -> Result<Vec<u8>, Error> {
        let mut bytes = Vec::with_capacity(self.size);
        for program in &self.programs {
            bytes.resize(program.offset, 0);
            for (index, clause) in program.clauses.iter().enumerate() {
                let quadwords = clause.encode(program.place(index))?;
                bytes.extend(quadwords.iter().flat_map(|q| q.to_le_bytes()));
            }
        }
        bytes.resize(self.size.max(bytes.len()), 0);
        Ok(bytes)
    }

    /// Adds a program after the others' padding.
    pub fn push(&mut self, clauses: Vec<Clause>) {
        let program = Program::new(self.size, clauses);
        self.size += program.quadwords() * 16;
        self.programs.push(program);
    }
}
