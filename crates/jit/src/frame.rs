//! The layout of the one block of memory that compiled code works in.
//!
//! Spills go here and not on the stack, so no shader can overflow that, and no target needs stack
//! probes. Offsets are in bytes from the frame's start, which is aligned to [`ALIGNMENT`].

use shadelane_ir::MemoryId;
use shadelane_lanes::Lowered;

/// Also the size of the widest vector.
pub(crate) const ALIGNMENT: u32 = 64;

/// The work left until the host is called: an `i32`.
pub(crate) const FUEL: u32 = 0;
/// What the host is asked for: [`POLL`], or an [`atomic_request`].
pub(crate) const REQUEST: u32 = 4;
/// The host's `extern "C" fn(frame) -> u32`, with the System V convention on x86. If it gives
/// anything but 0, the kernel returns at once.
pub(crate) const HOST: u32 = 8;
/// The host's own state.
pub(crate) const HOST_STATE: u32 = 16;
/// The lanes of an atomic request, a bit each.
pub(crate) const LANE_BITS: u32 = 24;
/// Always 0.
pub(crate) const ZERO: u32 = 28;
/// The job's six words.
pub(crate) const JOB: u32 = 32;
/// The address of the gangs' own frames, which follow this one.
pub(crate) const GANGS: u32 = 56;
/// The vector 0, 1, 2 and so on.
pub(crate) const LANE_INDICES: u32 = 64;
/// Three vectors for work on single lanes. An atomic request has its indices, values and expected
/// values here, and gets the old values back in the second.
pub(crate) const LANES: [u32; 3] = [128, 192, 256];
/// Where the memory table starts.
const TABLE: u32 = 320;

/// The request that only asks whether to go on.
pub(crate) const POLL: u32 = u32::MAX;

pub(crate) fn atomic_request(op: shadelane_ir::AtomicOp, memory: u32) -> u32 {
    memory << 4 | op as u32
}

/// The part of the layout that depends on the kernel.
pub(crate) struct Frame {
    /// The memories that the code names. Each has an entry in the table: its address, then its
    /// length in words, eight bytes each.
    pub memories: Vec<MemoryId>,
    pub job: MemoryId,
    /// The length of each memory that the kernel owns, by id.
    pub lens: Vec<u32>,
    pub is_constant: Vec<bool>,
    pub size: u32,
    /// How many gangs have frames, and the size of each.
    pub gangs: u32,
    pub gang_size: u32,
}

impl Frame {
    pub(crate) fn new(kernel: &Lowered) -> Self {
        let memories = &kernel.module.memories;
        Self {
            memories: Vec::new(),
            job: kernel.job,
            lens: memories.iter().map(|memory| memory.len).collect(),
            is_constant: memories
                .iter()
                .map(|memory| memory.is_read_only())
                .collect(),
            size: TABLE,
            gangs: 0,
            gang_size: 0,
        }
    }

    /// Where the table's entry number `index` is.
    pub(crate) fn entry(index: usize) -> u32 {
        TABLE + 16 * index as u32
    }

    /// Gives a memory an entry. All entries must be added before any slot.
    pub(crate) fn add_memory(&mut self, memory: MemoryId) -> u32 {
        self.memories.push(memory);
        self.add_slot(16)
    }

    /// Whether the kernel may write the memory whose entry is at this offset.
    pub(crate) fn is_writable(&self, entry: u32) -> bool {
        !self.is_constant[self.memories[(entry - TABLE) as usize / 16].index()]
    }

    /// An odd number of cache lines keeps one slot of every gang from falling in the same set.
    pub(crate) fn add_gangs(&mut self, gangs: u32, size: u32) {
        self.gangs = gangs;
        self.gang_size = (size.div_ceil(ALIGNMENT) | 1) * ALIGNMENT;
    }

    /// Where the gangs' frames start.
    pub(crate) fn gangs_offset(&self) -> usize {
        self.size.next_multiple_of(ALIGNMENT) as usize
    }

    /// The bytes of all the frames.
    pub(crate) fn whole_size(&self) -> usize {
        self.gangs_offset() + self.gangs as usize * self.gang_size as usize
    }

    /// Makes room for `size` bytes, a power of two, aligned to that.
    pub(crate) fn add_slot(&mut self, size: u32) -> u32 {
        let offset = self.size.next_multiple_of(size);
        self.size = offset + size;
        offset
    }
}
