//! Memory for pictures and buffers.

use std::ops::{Deref, DerefMut};

use memmap2::MmapMut;

use crate::{Error, Result};

const HUGE_PAGE: usize = 2 << 20;

/// Zeroed words that start on a page, so that no whole vector straddles two cache lines.
#[derive(Debug)]
pub struct Memory {
    pages: MmapMut,
    bytes: usize,
}

impl Memory {
    /// So many words of zero.
    pub fn zeroed(words: usize) -> Result<Self> {
        let bytes = words * 4;
        let mapped = match bytes < HUGE_PAGE / 2 {
            true => bytes,
            false => bytes.next_multiple_of(HUGE_PAGE),
        };
        let pages = MmapMut::map_anon(mapped)
            .map_err(|_| Error::invalid(format_args!("there is no memory for {bytes} bytes")))?;
        // Faulting in small pages takes longer than most shaders do. It is only a hint.
        #[cfg(target_os = "linux")]
        let _ = pages.advise(memmap2::Advice::HugePage);
        Ok(Self { pages, bytes })
    }

    /// The words as bytes.
    pub fn bytes(&self) -> &[u8] {
        &self.pages[..self.bytes]
    }

    /// The same, to write.
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        &mut self.pages[..self.bytes]
    }
}

impl Deref for Memory {
    type Target = [u32];

    fn deref(&self) -> &[u32] {
        bytemuck::cast_slice(self.bytes())
    }
}

impl DerefMut for Memory {
    fn deref_mut(&mut self) -> &mut [u32] {
        bytemuck::cast_slice_mut(self.bytes_mut())
    }
}
