//! A stage, and the state that it works on.

use std::cell::Cell;
use std::fmt;

use shadelane_ir::launch::{Stopped, Watch};
use shadelane_ir::{AtomicOp, Op, Type};

use super::memory::OpenMemories;
use super::simd::Routine;

pub(super) const CHUNK_LANES: usize = 16;
/// The most chunks in a batch: a power of two.
pub(super) const MAX_CHUNKS: usize = 16;
/// The work between two looks at the watch: about a quarter of a millisecond.
pub(super) const FUEL: u32 = 1 << 19;

/// The lanes that a routine handles at a time: a cache line, and the widest vector.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub(super) struct Chunk(pub [u32; CHUNK_LANES]);

impl Chunk {
    #[inline(always)]
    pub fn splat(word: u32) -> Self {
        Self([word; CHUNK_LANES])
    }

    /// A plain loop, which the compiler makes into vector instructions.
    #[inline(always)]
    pub fn from_fn(mut word: impl FnMut(usize) -> u32) -> Self {
        let mut chunk = Self::splat(0);
        for lane in 0..CHUNK_LANES {
            chunk.0[lane] = word(lane);
        }
        chunk
    }

    #[inline(always)]
    pub fn any(self) -> bool {
        self.0.into_iter().fold(0, |all, word| all | word) != 0
    }
}

/// Where a value is kept. A uniform value has one chunk, which stands for all of a batch's.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct Slot {
    pub first: u32,
    pub is_wide: bool,
}

/// What a stage does.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Action {
    Op(Op),
    Copy,
    Jump,
    BranchIf,
    BranchUnless,
}

pub(super) struct Stage {
    pub routine: Routine,
    pub action: Action,
    pub result: Slot,
    pub args: [Slot; 4],
    /// How many chunks it works on.
    pub chunks: u8,
    pub atomic: AtomicOp,
    /// A memory, or an amount of work.
    pub imm: u32,
    /// The stage that comes next if the routine says to jump.
    pub target: u32,
}

impl Stage {
    #[inline(always)]
    pub fn chunks(&self) -> std::ops::Range<usize> {
        0..MAX_CHUNKS.min(self.chunks.into())
    }

    pub fn describe(&self, f: &mut fmt::Formatter<'_>, constants: &[u32]) -> fmt::Result {
        let name = |slot: Slot| match constants.get(slot.first as usize) {
            Some(bits) => format!("{bits:#x}"),
            None => format!("{}{}", if slot.is_wide { '$' } else { 'u' }, slot.first),
        };
        let (result, first, target) = (name(self.result), name(self.args[0]), self.target);
        let op = match self.action {
            Action::Op(op) => op,
            Action::Copy => return write!(f, "{result} = {first}"),
            Action::Jump => return write!(f, "jump {target}"),
            Action::BranchIf => return write!(f, "jump {target} if {first}"),
            Action::BranchUnless => return write!(f, "jump {target} unless {first}"),
        };
        if op.result_type() != Some(Type::Void) {
            write!(f, "{result} = ")?;
        }
        f.write_str(op.name())?;
        if op.names_memory() {
            write!(f, " m{}", self.imm)?;
        }
        (self.args[..op.arity()].iter()).try_for_each(|&arg| write!(f, " {}", name(arg)))
    }
}

/// The chunks of one slot. They are cells, since a result may have an operand's slot.
#[derive(Clone, Copy)]
pub(super) struct Row<'a> {
    chunks: &'a [Cell<Chunk>; MAX_CHUNKS],
    /// Turns every index into 0 for a uniform slot.
    index_mask: usize,
}

impl Row<'_> {
    #[inline(always)]
    pub fn get(self, index: usize) -> Chunk {
        self.chunks[index & self.index_mask].get()
    }

    #[inline(always)]
    pub fn set(self, index: usize, chunk: Chunk) {
        self.chunks[index].set(chunk);
    }

    /// The word in lane 0.
    #[inline(always)]
    pub fn scalar(self) -> u32 {
        self.get(0).0[0]
    }
}

pub(super) struct Machine<'a> {
    slots: &'a [Cell<Chunk>],
    pub memories: OpenMemories<'a>,
    pub watch: &'a Watch<'a>,
    pub fuel: u32,
    pub outcome: Result<(), Stopped>,
}

impl<'a> Machine<'a> {
    pub fn new(slots: &'a mut [Chunk], memories: OpenMemories<'a>, watch: &'a Watch) -> Self {
        Self {
            slots: Cell::from_mut(slots).as_slice_of_cells(),
            memories,
            watch,
            fuel: FUEL,
            outcome: Ok(()),
        }
    }

    #[inline(always)]
    pub fn row(&self, slot: Slot) -> Row<'a> {
        let chunks = self.slots[slot.first as usize..].first_chunk();
        Row {
            chunks: chunks.expect("the slots are padded"),
            index_mask: if slot.is_wide { MAX_CHUNKS - 1 } else { 0 },
        }
    }

    /// The first `N` operands.
    #[inline(always)]
    pub fn operands<const N: usize>(&self, stage: &Stage) -> [Row<'a>; N] {
        let mut rows = [self.row(stage.args[0]); N];
        for (row, &arg) in rows.iter_mut().zip(&stage.args) {
            *row = self.row(arg);
        }
        rows
    }

    /// Gives each lane of the stage's result the same word.
    #[inline(always)]
    pub fn broadcast(&self, stage: &Stage, word: u32) {
        let result = self.row(stage.result);
        for index in stage.chunks() {
            result.set(index, Chunk::splat(word));
        }
    }
}
