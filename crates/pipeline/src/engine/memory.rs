//! The stages that load and store. Every index is checked here again, so none of this is unsafe.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use shadelane_ir::launch::Words;
use shadelane_ir::{MemoryId, Op, Space, Table};
use shadelane_lanes::{Atomics, Lowered, Storage};

use super::lanes::works;
use super::simd::{Routine, Simd, Work};
use super::stage::{Action, CHUNK_LANES, Chunk, Machine, Stage};

/// Where a kernel's memories are.
pub(super) struct Memories {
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
pub(super) struct OpenMemories<'a> {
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

#[inline(always)]
fn consecutive(start: u32) -> Chunk {
    Chunk::from_fn(|lane| start.wrapping_add(lane as u32))
}

/// The first index, if each active lane's is as far beyond it as the lane is.
#[inline(always)]
fn row_start(indices: Chunk, mask: Chunk) -> Option<u32> {
    let expected = consecutive(indices.0[0]);
    let strays = Chunk::from_fn(|lane| (indices.0[lane] ^ expected.0[lane]) & mask.0[lane]);
    (!strays.any()).then_some(indices.0[0])
}

#[inline(always)]
fn window<T>(words: &[T], start: u32) -> Option<&[T; CHUNK_LANES]> {
    words.get(start as usize..)?.first_chunk()
}

#[inline(always)]
fn load_row(source: Words, start: u32, mask: Chunk) -> Chunk {
    let whole = match source {
        Words::ReadOnly(words) => window(words, start).map(|words| Chunk(*words)),
        Words::Writable(words) => {
            window(words, start).map(|words| Chunk::from_fn(|lane| words[lane].load(Relaxed)))
        }
    };
    match whole {
        Some(words) => Chunk::from_fn(|lane| words.0[lane] & mask.0[lane]),
        None => gather(source, consecutive(start), mask),
    }
}

#[inline(always)]
fn gather(source: Words, indices: Chunk, mask: Chunk) -> Chunk {
    let indices = Chunk::from_fn(|lane| indices.0[lane] & mask.0[lane]);
    let words = match source {
        _ if !mask.any() => mask,
        Words::ReadOnly(words) => {
            Chunk::from_fn(|lane| words.get(indices.0[lane] as usize).map_or(0, |&word| word))
        }
        Words::Writable(_) => Chunk::from_fn(|lane| source.load(indices.0[lane])),
    };
    Chunk::from_fn(|lane| words.0[lane] & mask.0[lane])
}

impl Destination<'_> {
    #[inline(always)]
    fn store_row(&mut self, start: u32, values: Chunk, mask: Chunk) {
        match self {
            Destination::Own(words) => {
                let rest = words.get_mut(start as usize..);
                if let Some(words) = rest.and_then(<[u32]>::first_chunk_mut::<CHUNK_LANES>) {
                    let merged =
                        |lane: usize| values.0[lane] & mask.0[lane] | words[lane] & !mask.0[lane];
                    return *words = Chunk::from_fn(merged).0;
                }
            }
            Destination::Bound(Words::Writable(words)) => {
                let has_gaps = Chunk::from_fn(|lane| !mask.0[lane]).any();
                if let Some(words) = window(words, start).filter(|_| !has_gaps) {
                    for (word, value) in words.iter().zip(values.0) {
                        word.store(value, Relaxed);
                    }
                    return;
                }
            }
            Destination::Bound(Words::ReadOnly(_)) => {}
        }
        self.scatter(consecutive(start), values, mask);
    }

    #[inline(always)]
    fn scatter(&mut self, indices: Chunk, values: Chunk, mask: Chunk) {
        if !mask.any() {
            return;
        }
        for lane in (0..CHUNK_LANES).filter(|&lane| mask.0[lane] != 0) {
            let (index, value) = (indices.0[lane], values.0[lane]);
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

/// Where chunk `index` of a row starts.
#[inline(always)]
fn advanced(start: u32, index: usize) -> u32 {
    start.wrapping_add((index * CHUNK_LANES) as u32)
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
        for index in stage.chunks() {
            result.set(index, load_row(source, advanced(start, index), mask.get(index)));
        }
        false
    }

    Action::Op(Op::Gather) => Gather(stage, machine) {
        let ([indices, mask], result) = (machine.operands(stage), machine.row(stage.result));
        let source = machine.memories.source(stage);
        for index in stage.chunks() {
            let (indices, mask) = (indices.get(index), mask.get(index));
            let words = match row_start(indices, mask) {
                Some(start) => load_row(source, start, mask),
                None => gather(source, indices, mask),
            };
            result.set(index, words);
        }
        false
    }

    Action::Op(Op::StoreRow) => StoreRow(stage, machine) {
        let [start, values, mask] = machine.operands(stage);
        let (mut destination, start) = (machine.memories.destination(stage), start.scalar());
        for index in stage.chunks() {
            destination.store_row(advanced(start, index), values.get(index), mask.get(index));
        }
        false
    }

    Action::Op(Op::Scatter) => Scatter(stage, machine) {
        let [indices, values, mask] = machine.operands(stage);
        let mut destination = machine.memories.destination(stage);
        for index in stage.chunks() {
            let (indices, values, mask) = (indices.get(index), values.get(index), mask.get(index));
            match row_start(indices, mask) {
                Some(start) => destination.store_row(start, values, mask),
                None => destination.scatter(indices, values, mask),
            }
        }
        false
    }

    Action::Op(Op::AtomicLanes) => AtomicLanes(stage, machine) {
        let [indices, values, expected, mask] = machine.operands(stage);
        let result = machine.row(stage.result);
        for index in stage.chunks() {
            let (mask, mut values) = (mask.get(index), values.get(index));
            let bits = (0..CHUNK_LANES).map(|lane| u64::from(mask.0[lane] & 1) << lane);
            let atomics = Atomics {
                op: stage.atomic,
                lanes: bits.sum(),
                indices: &indices.get(index).0,
                values: &mut values.0,
                expected: &expected.get(index).0,
            };
            match machine.memories.destination(stage) {
                Destination::Own(words) => atomics.on_own(words),
                Destination::Bound(words) => atomics.on_buffer(words),
            }
            result.set(index, values);
        }
        false
    }
}
