//! The stages that load and store. Every index is checked here again, so none of this is unsafe.

use std::cell::Cell;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use shadelane_ir::launch::Words;
use shadelane_ir::{MemoryId, Op, Space, Table};
use shadelane_lanes::{Atomics, Lowered, Storage};

use crate::lanes::works;
use crate::simd::{Routine, Simd, Work};
use crate::stage::{Action, CHUNK_LANES, Chunk, Machine, Row, Stage};

/// Where a kernel's memories are.
pub(crate) struct Memories {
    storage: Storage,
    homes: Table<MemoryId, Home>,
}

enum Home {
    Job,
    Bound,
    Constant(Range<usize>),
    Scratch(Range<usize>),
}

/// The words of a kernel's memories during one run.
pub(crate) struct OpenMemories<'a> {
    memories: &'a Memories,
    job: [u32; 6],
    bindings: &'a [Words<'a>],
    scratch: &'a mut [u32],
}

/// A memory that may be written.
enum Destination<'a> {
    Own(&'a mut [u32]),
    Bound(Words<'a>),
}

impl Memories {
    pub fn new(kernel: &Lowered) -> Self {
        let storage = Storage::new(kernel);
        let homes = kernel.module.memories.entries().map(|(id, memory)| {
            let start = storage.offsets[id] as usize;
            let range = start..start + memory.len as usize;
            match memory.space {
                _ if id == kernel.job => Home::Job,
                _ if memory.is_bound() => Home::Bound,
                Space::Constant(_) => Home::Constant(range),
                _ => Home::Scratch(range),
            }
        });
        let homes = homes.collect();
        Self { storage, homes }
    }

    pub fn open<'a>(
        &'a self,
        job: [u32; 6],
        bindings: &'a [Words],
        scratch: &'a mut Vec<u32>,
    ) -> OpenMemories<'a> {
        self.storage.check(bindings);
        scratch.resize(scratch.len().max(self.storage.scratch_len), 0);
        OpenMemories {
            memories: self,
            job,
            bindings,
            scratch,
        }
    }
}

impl OpenMemories<'_> {
    #[inline(always)]
    fn source(&self, stage: &Stage) -> Words<'_> {
        let id = MemoryId(stage.imm);
        Words::ReadOnly(match &self.memories.homes[id] {
            Home::Bound => return self.bindings[id.index()],
            Home::Job => &self.job,
            Home::Constant(range) => &self.memories.storage.constants[range.clone()],
            Home::Scratch(range) => &self.scratch[range.clone()],
        })
    }

    #[inline(always)]
    fn destination(&mut self, stage: &Stage) -> Destination<'_> {
        let id = MemoryId(stage.imm);
        match &self.memories.homes[id] {
            Home::Scratch(range) => Destination::Own(&mut self.scratch[range.clone()]),
            _ => Destination::Bound(self.bindings[id.index()]),
        }
    }
}

/// One chunk of a slot.
type Cells<'a> = &'a [Cell<u32>; CHUNK_LANES];

/// The word that each lane of a chunk goes to.
#[derive(Clone, Copy)]
enum Indices<'a> {
    From(u32),
    Each(Cells<'a>),
}

impl<'a> Indices<'a> {
    /// Most gathers and scatters turn out to be of consecutive words, which is far cheaper.
    #[inline(always)]
    fn of(indices: Cells<'a>, mask: Cells) -> Self {
        // If the compiler saw that lane 0 cannot stray, it would test the other 15 one by one.
        let start = std::hint::black_box(indices[0].get());
        let stray = |lane: usize| indices[lane].get().wrapping_sub(lane as u32) ^ start;
        match Chunk::from_fn(|lane| stray(lane) & mask[lane].get()).any() {
            true => Indices::Each(indices),
            false => Indices::From(start),
        }
    }

    #[inline(always)]
    fn get(self, lane: usize) -> u32 {
        match self {
            Indices::From(start) => start.wrapping_add(lane as u32),
            Indices::Each(indices) => indices[lane].get(),
        }
    }

    /// The words, if they are consecutive and all among the first `len`.
    #[inline(always)]
    fn window(self, len: usize) -> Option<Range<usize>> {
        match self {
            Indices::From(start) if len.saturating_sub(start as usize) >= CHUNK_LANES => {
                Some(start as usize..start as usize + CHUNK_LANES)
            }
            _ => None,
        }
    }
}

#[inline(always)]
fn load(source: Words, indices: Indices, mask: Cells, result: Cells) {
    match (source, indices.window(source.len())) {
        (Words::ReadOnly(words), Some(window)) => {
            let words = &words[window];
            Chunk::from_fn(|lane| words[lane] & mask[lane].get()).write_to(result);
        }
        (Words::Writable(words), Some(window)) => {
            for ((word, mask), result) in words[window].iter().zip(mask).zip(result) {
                result.set(word.load(Relaxed) & mask.get());
            }
        }
        (_, None) => load_each(source, indices, mask, result),
    }
}

/// Loads a whole batch's words from `start` on, and says so, if they are read-only and all there.
#[inline(always)]
fn load_batch(source: Words, start: u32, stage: &Stage, mask: Row, result: Row) -> bool {
    let Words::ReadOnly(words) = source else {
        return false;
    };
    let rest = words.get(start as usize..);
    let Some(words) = rest.and_then(|rest| rest.get(..stage.lanes())) else {
        return false;
    };
    for (at, words) in stage.chunks().zip(words.as_chunks::<CHUNK_LANES>().0) {
        let mask = mask.get(at);
        result.set(at, Chunk::from_fn(|lane| words[lane] & mask.0[lane]));
    }
    true
}

/// Kept apart, like [`Destination::store_each`], so that the caller's chunks stay in vectors.
#[inline(never)]
fn load_each(source: Words, indices: Indices, mask: Cells, result: Cells) {
    for lane in 0..CHUNK_LANES {
        let mask = mask[lane].get();
        result[lane].set(source.load(indices.get(lane) & mask) & mask);
    }
}

impl Destination<'_> {
    #[inline(always)]
    fn store(&mut self, indices: Indices, values: Cells, mask: Cells) {
        match self {
            Destination::Own(words) => {
                if let Some(window) = indices.window(words.len()) {
                    let words = &mut words[window];
                    let merged = Chunk::from_fn(|lane| {
                        values[lane].get() & mask[lane].get() | words[lane] & !mask[lane].get()
                    });
                    return words.copy_from_slice(&merged.0);
                }
            }
            Destination::Bound(Words::Writable(words)) => {
                let has_gaps = Chunk::from_fn(|lane| !mask[lane].get()).any();
                if let Some(window) = indices.window(words.len()).filter(|_| !has_gaps) {
                    for (word, value) in words[window].iter().zip(values) {
                        word.store(value.get(), Relaxed);
                    }
                    return;
                }
            }
            Destination::Bound(Words::ReadOnly(_)) => {}
        }
        self.store_each(indices, values, mask);
    }

    #[inline(never)]
    fn store_each(&mut self, indices: Indices, values: Cells, mask: Cells) {
        if !Chunk::from_fn(|lane| mask[lane].get()).any() {
            return;
        }
        for lane in (0..CHUNK_LANES).filter(|&lane| mask[lane].get() != 0) {
            let (index, value) = (indices.get(lane), values[lane].get());
            match self {
                Destination::Bound(words) => words.store(index, value),
                Destination::Own(words) => {
                    if let Some(word) = words.get_mut(index as usize) {
                        *word = value;
                    }
                }
            }
        }
    }
}

works! {
    Action::Op(Op::Length) => Length(stage, machine) {
        machine.broadcast(stage, machine.memories.source(stage).len() as u32);
        false
    }

    Action::Op(Op::LoadOne) => LoadOne(stage, machine) {
        let [index, len] = machine.operands(stage);
        let word = machine.memories.source(stage).load(index.scalar());
        machine.broadcast(stage, if index.scalar() < len.scalar() { word } else { 0 });
        false
    }

    Action::Op(Op::LoadRow) => LoadRow(stage, machine) {
        let ([start, mask], result) = (machine.operands(stage), machine.row(stage.result));
        let (source, start) = (machine.memories.source(stage), start.scalar());
        if load_batch(source, start, stage, mask, result) {
            return false;
        }
        for at in stage.chunks() {
            let indices = Indices::From(start.wrapping_add(at as u32));
            load(source, indices, mask.cells(at), result.cells(at));
        }
        false
    }

    Action::Op(Op::Gather) => Gather(stage, machine) {
        let ([indices, mask], result) = (machine.operands(stage), machine.row(stage.result));
        let source = machine.memories.source(stage);
        let is_row = indices.counts_up(stage.lanes());
        if is_row && load_batch(source, indices.scalar(), stage, mask, result) {
            return false;
        }
        for at in stage.chunks() {
            let mask = mask.cells(at);
            load(source, Indices::of(indices.cells(at), mask), mask, result.cells(at));
        }
        false
    }

    Action::Op(Op::StoreRow) => StoreRow(stage, machine) {
        let [start, values, mask] = machine.operands(stage);
        let (mut destination, start) = (machine.memories.destination(stage), start.scalar());
        for at in stage.chunks() {
            let indices = Indices::From(start.wrapping_add(at as u32));
            destination.store(indices, values.cells(at), mask.cells(at));
        }
        false
    }

    Action::Op(Op::Scatter) => Scatter(stage, machine) {
        let [indices, values, mask] = machine.operands(stage);
        let mut destination = machine.memories.destination(stage);
        for at in stage.chunks() {
            let mask = mask.cells(at);
            destination.store(Indices::of(indices.cells(at), mask), values.cells(at), mask);
        }
        false
    }

    Action::Op(Op::AtomicLanes) => AtomicLanes(stage, machine) {
        let [indices, values, expected, mask] = machine.operands(stage);
        let result = machine.row(stage.result);
        for at in stage.chunks() {
            let (mask, mut values) = (mask.get(at), values.get(at));
            let bits = (0..CHUNK_LANES).map(|lane| u64::from(mask.0[lane] & 1) << lane);
            let atomics = Atomics {
                op: stage.atomic,
                lanes: bits.sum(),
                indices: &indices.get(at).0,
                values: &mut values.0,
                expected: &expected.get(at).0,
            };
            match machine.memories.destination(stage) {
                Destination::Own(words) => atomics.on_own(words),
                Destination::Bound(words) => atomics.on_buffer(words),
            }
            result.set(at, values);
        }
        false
    }
}
