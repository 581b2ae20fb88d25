//! Words against a page that faults when it is touched.
#![allow(unsafe_code)]

use memmap2::MmapMut;

/// A multiple of every system's page.
const PAGE: usize = 1 << 16;

/// The end of the words that touches a guard.
#[derive(Clone, Copy, Debug)]
pub enum Edge {
    First,
    Last,
}

pub struct Guarded {
    pages: MmapMut,
    start: usize,
    len: usize,
}

impl Guarded {
    pub fn new(words: &[u32], edge: Edge) -> Self {
        let mut pages = MmapMut::map_anon(3 * PAGE).unwrap();
        pages.fill(0xaa);
        for guard in [0, 2 * PAGE] {
            // SAFETY: the page is part of the mapping, and nothing refers to it from here on.
            let status = unsafe {
                libc::mprotect(pages.as_mut_ptr().add(guard).cast(), PAGE, libc::PROT_NONE)
            };
            assert_eq!(status, 0);
        }
        let len = size_of_val(words);
        let start = match edge {
            Edge::First => PAGE,
            Edge::Last => 2 * PAGE - len,
        };
        let mut guarded = Self { pages, start, len };
        guarded.words().copy_from_slice(words);
        guarded
    }

    pub fn words(&mut self) -> &mut [u32] {
        bytemuck::cast_slice_mut(&mut self.pages[self.start..][..self.len])
    }
}
