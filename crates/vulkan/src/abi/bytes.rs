//! Device memory as bytes. What lies outside a buffer is left out.
//!
//! The application and the queue share this memory, and Vulkan makes the application keep them apart.

use shadelane::Buffer;

/// The address of `len` bytes at `offset`, if the buffer has them all.
fn locate(buffer: &Buffer, offset: usize, len: usize) -> Option<*mut u8> {
    let words = buffer.atomics()?;
    let start = words.as_ptr().cast::<u8>().cast_mut();
    (offset.checked_add(len)? <= size_of_val(words)).then(|| start.wrapping_add(offset))
}

pub fn read_bytes(buffer: &Buffer, offset: usize, bytes: &mut [u8]) {
    if let Some(from) = locate(buffer, offset, bytes.len()) {
        // SAFETY: the bytes are within the buffer, and `bytes` is not.
        unsafe { from.copy_to_nonoverlapping(bytes.as_mut_ptr(), bytes.len()) }
    }
}

pub fn write_bytes(buffer: &Buffer, offset: usize, bytes: &[u8]) {
    if let Some(to) = locate(buffer, offset, bytes.len()) {
        // SAFETY: the bytes are within the buffer, whose atomics may change while they are shared.
        unsafe { to.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) }
    }
}

/// Each side is a buffer and an offset.
pub fn copy_bytes(from: (&Buffer, usize), to: (&Buffer, usize), len: usize) {
    if let (Some(from), Some(to)) = (locate(from.0, from.1, len), locate(to.0, to.1, len)) {
        // SAFETY: as for `write_bytes`, on both sides. They may overlap.
        unsafe { to.copy_from(from, len) }
    }
}
