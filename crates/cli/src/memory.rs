//! Memory for pictures and buffers.

use std::ops::{Deref, DerefMut, Range};

use anyhow::{Result, anyhow};

/// Words in a cache line.
const LINE: usize = 16;

/// Zeroed words that start on a cache line, so that no whole vector straddles two.
pub struct Memory {
    padded: Vec<u32>,
    words: Range<usize>,
}

impl Memory {
    pub fn zeroed(len: usize) -> Result<Self> {
        let padded: Vec<u32> = bytemuck::try_zeroed_vec(len + LINE)
            .map_err(|()| anyhow!("there is no memory for {} bytes", len as u64 * 4))?;
        let start = (padded.as_ptr().addr() / 4).wrapping_neg() % LINE;
        let words = start..start + len;
        Ok(Self { padded, words })
    }

    pub fn bytes(&self) -> &[u8] {
        bytemuck::cast_slice(self)
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        bytemuck::cast_slice_mut(self)
    }
}

impl Deref for Memory {
    type Target = [u32];

    fn deref(&self) -> &[u32] {
        &self.padded[self.words.clone()]
    }
}

impl DerefMut for Memory {
    fn deref_mut(&mut self) -> &mut [u32] {
        &mut self.padded[self.words.clone()]
    }
}
