//! Where the memories that a lowered kernel owns are kept.

use shadelane_ir::launch::Words;
use shadelane_ir::{Memory, MemoryId, Module, Space, Table};

use crate::profile::used_memories;
use crate::{Error, Lowered, Shape};

/// The most words of arrays and shared memory that one thread may need.
pub const MAX_SCRATCH_WORDS: u64 = 1 << 26;

/// Refuses more than [`MAX_SCRATCH_WORDS`].
pub fn check_scratch(words: u64) -> Result<(), Error> {
    match words {
        ..=MAX_SCRATCH_WORDS => Ok(()),
        _ => Err(Error::TooMuchMemory(words)),
    }
}

/// The kernel's memories, with each variable's element repeated for every lane.
pub(crate) fn widen_variables(
    module: &Module,
    shape: &Shape,
) -> Result<Table<MemoryId, Memory>, Error> {
    let used = used_memories(module);
    let mut total = 0;
    let memories = module.memories.entries().map(|(id, memory)| {
        let copies = match memory.space {
            Space::Local | Space::Private => shape.group_lanes(),
            Space::Shared => 1,
            _ => return memory.clone(),
        };
        let (name, len) = match used[id] {
            true => (
                memory.name.as_str(),
                u64::from(memory.len) * u64::from(copies),
            ),
            false => ("", 0),
        };
        total += len;
        Memory::new(name, Space::Shared, len as u32)
    });
    let memories = memories.collect();
    check_scratch(total).map(|()| memories)
}

/// The layout of a lowered kernel's own memories, in words.
///
/// A window may reach two vectors past either end of one, so both arenas are padded by that much.
pub struct Storage {
    /// Where each shared memory starts in the scratch arena, and each constant one in `constants`.
    pub offsets: Table<MemoryId, u32>,
    /// The size of the arena that each thread needs. It need not be cleared.
    pub scratch_len: usize,
    pub constants: Vec<u32>,
    /// The memories that the caller binds, with the fewest words each may have and whether the
    /// kernel may write it.
    pub bound: Vec<(MemoryId, u32, bool)>,
}

impl Storage {
    pub fn new(kernel: &Lowered) -> Self {
        let width = kernel.shape.width as usize;
        let used = used_memories(&kernel.module);
        let mut storage = Self {
            offsets: Table::filled(0, used.len()),
            scratch_len: 2 * width,
            constants: vec![0; 2 * width],
            bound: Vec::new(),
        };
        for (id, memory) in kernel.module.memories.entries().filter(|(id, _)| used[*id]) {
            match &memory.space {
                Space::Constant(words) => {
                    storage.offsets[id] = storage.constants.len() as u32;
                    storage.constants.extend(words);
                }
                _ if id == kernel.job => {}
                _ if memory.is_bound() => {
                    let least = memory.fixed_len().unwrap_or(0);
                    storage.bound.push((id, least, !memory.is_read_only()));
                }
                _ => {
                    storage.offsets[id] = storage.scratch_len as u32;
                    storage.scratch_len += (memory.len as usize).next_multiple_of(width);
                }
            }
        }
        storage.scratch_len += 2 * width;
        storage.constants.extend(std::iter::repeat_n(0, 2 * width));
        storage
    }

    /// Panics unless `bindings` are what [`shadelane_ir::launch::Kernel::run`] asks for.
    pub fn check(&self, bindings: &[Words<'_>]) {
        for &(id, least, is_written) in &self.bound {
            let words = bindings[id.index()];
            assert!(words.len() >= least as usize, "{id} is too short");
            assert!(
                !is_written || matches!(words, Words::Writable(_)),
                "{id} is read-only"
            );
        }
    }
}
