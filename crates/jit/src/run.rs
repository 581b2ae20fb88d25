//! Calls compiled code. This is the only place where the JIT's output is trusted.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::io;
use std::sync::Arc;

use shadelane_ir::float_mode::{clear_invalid, has_raised_invalid};
use shadelane_ir::launch::{Job, Kernel, Stopped, Watch, Words};
use shadelane_ir::{AtomicOp, MemoryId};
use shadelane_lanes::{Atomics, job_words};

use crate::Program;
use crate::emit::Assembly;
use crate::frame::{self, ALIGNMENT, Frame};
use crate::mapping::{Mapping, synchronize_fetch};
use crate::speculation::Backoff;

/// The work between two looks at the watch: about a quarter of a millisecond.
const FUEL: u32 = 1 << 19;
const WORDS_PER_LINE: usize = ALIGNMENT as usize / 4;
/// A thread keeps its arena between runs unless it has more words than this.
const KEPT_WORDS: usize = 1 << 20;

#[cfg(target_arch = "x86_64")]
type Entry = unsafe extern "sysv64" fn(*mut u32, *const u8);
#[cfg(not(target_arch = "x86_64"))]
type Entry = unsafe extern "C" fn(*mut u32, *const u8);

thread_local! {
    /// The frame, then the scratch memories.
    static ARENA: Cell<Vec<u32>> = const { Cell::new(Vec::new()) };
}

/// A kernel in executable memory. Like Rust code, it expects the default floating-point mode.
pub struct Executable {
    program: Program,
    memory: Mapping,
    exact: Form,
    speculative: Option<Form>,
    backoff: Arc<Backoff>,
}

/// Where one form of the code is in the mapping, and where its constants are.
#[derive(Clone, Copy)]
struct Form {
    code: usize,
    constants: usize,
}

impl Form {
    fn append(assembly: &Assembly, bytes: &mut Vec<u8>) -> Self {
        let mut append = |part: &[u8]| {
            bytes.resize(bytes.len().next_multiple_of(ALIGNMENT as usize), 0);
            bytes.extend_from_slice(part);
            bytes.len() - part.len()
        };
        let constants = assembly
            .constants
            .iter()
            .flat_map(|word| word.to_le_bytes());
        Self {
            code: append(&assembly.code),
            constants: append(&Vec::from_iter(constants)),
        }
    }
}

/// What the host needs to serve a running kernel.
struct Host<'a> {
    program: &'a Program,
    bindings: &'a [Words<'a>],
    watch: &'a Watch<'a>,
    scratch: *mut u32,
    is_speculating: bool,
    outcome: Result<(), Stopped>,
}

impl Executable {
    pub(crate) fn new(program: Program) -> io::Result<Self> {
        if !program.isa.is_available() {
            let message = format!("this CPU does not have {}", program.isa.name());
            return Err(io::Error::new(io::ErrorKind::Unsupported, message));
        }
        let mut bytes = Vec::new();
        let speculative = program.speculative.as_ref();
        Ok(Self {
            speculative: speculative.map(|assembly| Form::append(assembly, &mut bytes)),
            exact: Form::append(&program.assembly, &mut bytes),
            memory: Mapping::new(&bytes)?,
            backoff: Arc::default(),
            program,
        })
    }

    pub(crate) fn program(&self) -> &Program {
        &self.program
    }

    /// For another shape of the same kernel, which meets the same NaNs.
    pub(crate) fn sharing_backoff(mut self, other: &Self) -> Self {
        self.backoff = Arc::clone(&other.backoff);
        self
    }

    /// The address and length of a memory that the code names.
    fn locate(&self, id: MemoryId, frame: *mut u32, host: &Host) -> (*const u32, usize) {
        let Program {
            storage,
            frame: layout,
            ..
        } = &self.program;
        let (offset, len) = (
            storage.offsets[id] as usize,
            layout.lens[id.index()] as usize,
        );
        match offset {
            _ if id == layout.job => (frame.wrapping_byte_add(frame::JOB as usize), len),
            0 => match host.bindings[id.index()] {
                words @ Words::ReadOnly(slice) => (slice.as_ptr(), words.len()),
                words @ Words::Writable(slice) => (slice.as_ptr().cast(), words.len()),
            },
            _ if layout.is_constant[id.index()] => (storage.constants[offset..].as_ptr(), len),
            _ => (host.scratch.wrapping_add(offset), len),
        }
    }

    /// Fills in the frame's fixed part and its table of memories.
    ///
    /// # Safety
    ///
    /// `frame` must be aligned, with room for the program's frame.
    unsafe fn prepare(&self, frame: *mut u32, job: [u32; 6], host: *mut Host) {
        let at = |offset: u32| frame.wrapping_byte_add(offset as usize);
        // SAFETY: each offset is inside the frame, and aligned for what is written there.
        unsafe {
            at(frame::FUEL).write(FUEL);
            at(frame::ZERO).write(0);
            at(frame::JOB).cast::<[u32; 6]>().write(job);
            at(frame::HOST)
                .cast::<*const ()>()
                .write(serve as *const ());
            at(frame::HOST_STATE).cast::<*mut Host>().write(host);
            let gangs = frame.wrapping_byte_add(self.program.frame.gangs_offset());
            at(frame::GANGS).cast::<*mut u32>().write(gangs);
            let indices: [u32; WORDS_PER_LINE] = std::array::from_fn(|lane| lane as u32);
            at(frame::LANE_INDICES)
                .cast::<[u32; WORDS_PER_LINE]>()
                .write(indices);
            for (index, &id) in self.program.frame.memories.iter().enumerate() {
                let (address, len) = self.locate(id, frame, &*host);
                at(Frame::entry(index)).cast::<*const u32>().write(address);
                at(Frame::entry(index) + 8).cast::<u64>().write(len as u64);
            }
        }
    }

    fn call(
        &self,
        form: Form,
        job: [u32; 6],
        bindings: &[Words<'_>],
        watch: &Watch<'_>,
    ) -> Result<(), Stopped> {
        let program = &self.program;
        let frame_words = program.frame.whole_size() / 4;
        let words = frame_words + program.storage.scratch_len + WORDS_PER_LINE;
        let mut arena = ARENA.take();
        if arena.len() < words {
            arena = vec![0; words];
        }
        let start = arena.as_mut_ptr();
        let frame = start.wrapping_add(start.align_offset(ALIGNMENT as usize));
        let mut host = Host {
            program,
            bindings,
            watch,
            scratch: frame.wrapping_add(frame_words),
            is_speculating: form.code != self.exact.code,
            outcome: Ok(()),
        };
        synchronize_fetch();
        // SAFETY: the arena holds the aligned frame and the scratch memories. The mapping holds
        // code that this CPU runs, which follows `Entry`'s convention. That code checks each access
        // against the lengths in the frame or the fixed ones, which `run` has vouched for, and
        // writes only to the arena and to memories that are bound as atomics.
        unsafe {
            self.prepare(frame, job, &raw mut host);
            let entry = std::mem::transmute::<*const u8, Entry>(self.memory.start().add(form.code));
            entry(frame, self.memory.start().add(form.constants));
        }
        if arena.len() <= KEPT_WORDS {
            ARENA.set(arena);
        }
        host.outcome
    }
}

impl Kernel for Executable {
    fn run(&self, job: &Job, bindings: &[Words<'_>], watch: &Watch<'_>) -> Result<(), Stopped> {
        let Some(job) = job_words(job) else {
            return Ok(());
        };
        let storage = &self.program.storage;
        storage.check(bindings);
        if let Some(form) = self.speculative
            && self.backoff.allows_try()
        {
            clear_invalid();
            self.call(form, job, bindings, watch)?;
            let has_failed = has_raised_invalid();
            self.backoff.record(has_failed);
            if !has_failed {
                return Ok(());
            }
        }
        self.call(self.exact, job, bindings, watch)
    }

    fn grain(&self) -> [u32; 2] {
        self.program.shape.grain()
    }
}

#[cfg(target_arch = "x86_64")]
unsafe extern "sysv64" fn serve(frame: *mut u32) -> u32 {
    // SAFETY: only compiled code calls this, with its own frame.
    unsafe { answer(frame) }
}

#[cfg(not(target_arch = "x86_64"))]
unsafe extern "C" fn serve(frame: *mut u32) -> u32 {
    // SAFETY: only compiled code calls this, with its own frame.
    unsafe { answer(frame) }
}

/// Does what a kernel asks, and gives 1 if it must stop.
///
/// # Safety
///
/// `frame` must be that of a kernel that is waiting for the answer.
unsafe fn answer(frame: *mut u32) -> u32 {
    let at = |offset: u32| frame.wrapping_byte_add(offset as usize);
    let lanes = |index: usize| at(frame::LANES[index]).cast::<[u32; WORDS_PER_LINE]>();
    // SAFETY: `prepare` filled the frame, and nothing else touches it or the host while the kernel
    // waits. The three vectors of lanes do not overlap.
    unsafe {
        let host = &mut *at(frame::HOST_STATE).cast::<*mut Host>().read();
        match at(frame::REQUEST).read() {
            frame::POLL => {
                at(frame::FUEL).write(FUEL);
                host.outcome = host.watch.check();
            }
            request => {
                let (op, id) = (AtomicOp::ALL[request as usize % 16], MemoryId(request >> 4));
                let request = Atomics {
                    op,
                    lanes: at(frame::LANE_BITS).read().into(),
                    indices: &*lanes(0),
                    values: &mut *lanes(1),
                    expected: &*lanes(2),
                };
                match host.program.storage.offsets[id] as usize {
                    0 => request.on_buffer(host.bindings[id.index()]),
                    offset => {
                        let len = host.program.frame.lens[id.index()] as usize;
                        request.on_own(std::slice::from_raw_parts_mut(
                            host.scratch.add(offset),
                            len,
                        ));
                    }
                }
            }
        }
        u32::from(host.outcome.is_err() || (host.is_speculating && has_raised_invalid()))
    }
}
