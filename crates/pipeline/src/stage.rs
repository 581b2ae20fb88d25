//! A stage, and the state that it works on.

use std::cell::Cell;
use std::fmt;

use shadelane_ir::launch::{Stopped, Watch};
use shadelane_ir::{AtomicOp, Op, Type};

use crate::memory::OpenMemories;
use crate::pairs::Pair;
use crate::simd::Routine;

pub(crate) const CHUNK_LANES: usize = 16;
/// The most lanes in a batch: a power of two.
pub(crate) const MAX_LANES: usize = 256;
/// The first lane of the last chunk, which also has every bit that the others' do.
const LAST_CHUNK: usize = MAX_LANES - CHUNK_LANES;
/// A target past every stage.
pub(crate) const END: u32 = u32::MAX;
/// The work between two looks at the watch: about a quarter of a millisecond.
pub(crate) const FUEL: u32 = 1 << 19;

/// The lanes that a routine handles at a time: a cache line, and the widest vector.
#[derive(Clone, Copy)]
pub(crate) struct Chunk(pub [u32; CHUNK_LANES]);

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
    pub fn write_to(self, cells: &[Cell<u32>; CHUNK_LANES]) {
        for (cell, &word) in cells.iter().zip(&self.0) {
            cell.set(word);
        }
    }

    #[inline(always)]
    pub fn any(self) -> bool {
        self.0.iter().fold(0, |all, word| all | word) != 0
    }
}

/// Where a value is kept. A uniform value has one chunk, which stands for all of a batch's.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) struct Slot {
    pub first: u32,
    /// Applied to a chunk's first lane. It is 0 for a uniform value.
    lane_mask: u32,
}

impl Slot {
    pub fn new(first_chunk: u32, is_wide: bool) -> Self {
        Self {
            first: first_chunk * CHUNK_LANES as u32,
            lane_mask: if is_wide { LAST_CHUNK as u32 } else { 0 },
        }
    }

    pub fn is_wide(self) -> bool {
        self.lane_mask != 0
    }
}

/// What a stage does.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Action {
    Op(Op),
    Pair(Pair),
    Copy,
    Jump,
    BranchIf,
    BranchUnless,
}

pub(crate) struct Stage {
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
    pub fn lanes(&self) -> usize {
        usize::from(self.chunks) * CHUNK_LANES
    }

    /// The first lane of each chunk.
    #[inline(always)]
    pub fn chunks(&self) -> impl Iterator<Item = usize> {
        (0..usize::from(self.chunks)).map(|index| index * CHUNK_LANES)
    }

    pub fn describe(&self, f: &mut fmt::Formatter<'_>, constants: &[u32]) -> fmt::Result {
        let name = |slot: Slot| {
            let number = slot.first as usize / CHUNK_LANES;
            match constants.get(number) {
                Some(bits) => format!("{bits:#x}"),
                None => format!("{}{number}", if slot.is_wide() { '$' } else { 'u' }),
            }
        };
        let (result, first, target) = (name(self.result), name(self.args[0]), self.target);
        let (op, inner, arity) = match self.action {
            Action::Op(op) => (op, None, op.arity()),
            Action::Pair(pair) => (pair.second, Some(pair.first), pair.arity()),
            Action::Copy => return write!(f, "{result} = {first}"),
            Action::Jump if target == END => return f.write_str("stop"),
            Action::Jump => return write!(f, "jump {target}"),
            Action::BranchIf => return write!(f, "jump {target} if {first}"),
            Action::BranchUnless => return write!(f, "jump {target} unless {first}"),
        };
        if op.result_type() != Some(Type::Void) {
            write!(f, "{result} = ")?;
        }
        if let Some(inner) = inner {
            write!(f, "{}+", inner.name())?;
        }
        f.write_str(op.name())?;
        if op.names_memory() {
            write!(f, " m{}", self.imm)?;
        }
        (self.args[..arity].iter()).try_for_each(|&arg| write!(f, " {}", name(arg)))
    }
}

/// The words of one slot. They are cells, since a result may have an operand's slot.
///
/// A chunk goes by its first lane. Masking that keeps it in range with no test.
#[derive(Clone, Copy)]
pub(crate) struct Row<'a> {
    words: &'a [Cell<u32>; MAX_LANES],
    lane_mask: usize,
}

impl<'a> Row<'a> {
    #[inline(always)]
    pub fn cells(self, at: usize) -> &'a [Cell<u32>; CHUNK_LANES] {
        let cells = self.words[at & self.lane_mask & LAST_CHUNK..].first_chunk();
        cells.expect("a row is whole chunks")
    }

    #[inline(always)]
    pub fn get(self, at: usize) -> Chunk {
        let cells = self.cells(at);
        Chunk::from_fn(|lane| cells[lane].get())
    }

    #[inline(always)]
    pub fn set(self, at: usize, chunk: Chunk) {
        chunk.write_to(self.cells(at));
    }

    /// Whether it is wide, and each of its first `lanes` holds one more than the lane before.
    #[inline(always)]
    pub fn counts_up(self, lanes: usize) -> bool {
        let (words, start) = (&self.words[..lanes], self.scalar());
        let stray = |lane: usize| words[lane].get().wrapping_sub(lane as u32) ^ start;
        self.lane_mask != 0
            && stray(lanes - 1) == 0
            && (0..lanes).fold(0, |all, lane| all | stray(lane)) == 0
    }

    /// The word in lane 0.
    #[inline(always)]
    pub fn scalar(self) -> u32 {
        self.words[0].get()
    }
}

pub(crate) struct Machine<'a> {
    slots: &'a [Cell<u32>],
    pub memories: OpenMemories<'a>,
    pub watch: &'a Watch<'a>,
    pub fuel: u32,
    pub outcome: Result<(), Stopped>,
}

impl<'a> Machine<'a> {
    pub fn new(slots: &'a mut [u32], memories: OpenMemories<'a>, watch: &'a Watch) -> Self {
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
        let first = slot.first as usize;
        let words = self.slots.get(first..first + MAX_LANES);
        Row {
            words: (words.and_then(<[_]>::as_array)).expect("the slots are padded"),
            lane_mask: slot.lane_mask as usize,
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
        for at in stage.chunks() {
            result.set(at, Chunk::splat(word));
        }
    }
}
