//! The caller's memory, as the 32-bit words that kernels read and write.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicU32;

use bytemuck::Pod;
use shadelane_ir::launch::Words;

use crate::Error;

/// Words for a shader: borrowed with no copy, or owned.
#[derive(Clone, Debug)]
pub struct Buffer<'a>(Storage<'a>);

#[derive(Clone, Debug)]
enum Storage<'a> {
    Borrowed(Words<'a>),
    Owned(Arc<Vec<u32>>),
    /// Some of the words that clones share.
    OwnedWritable(Arc<Box<[AtomicU32]>>, Range<usize>),
}

impl<'a> Buffer<'a> {
    /// Data that a shader only reads. It is copied only if it is not whole, aligned words.
    pub fn new<T: Pod>(data: &'a [T]) -> Self {
        match bytemuck::try_cast_slice(data) {
            Ok(words) => Self(Storage::Borrowed(Words::ReadOnly(words))),
            Err(_) => Self::owned(bytemuck::pod_collect_to_vec(data)),
        }
    }

    /// Data that a shader may write. It must be whole words, aligned to four bytes.
    pub fn writable<T: Pod>(data: &'a mut [T]) -> Result<Self, Error> {
        as_atomic(data).map(Self::shared)
    }

    /// Data that a shader may write while others hold it too. Bindings that overlap are one memory.
    pub fn shared(words: &'a [AtomicU32]) -> Self {
        Self(Storage::Borrowed(Words::Writable(words)))
    }

    /// Data that a shader only reads, and that need not outlive anything.
    pub fn owned(words: Vec<u32>) -> Self {
        Self(Storage::Owned(Arc::new(words)))
    }

    /// Data that a shader may write, and that need not outlive anything. Clones share it, so keep
    /// one to read the results with [`Buffer::to_vec`].
    pub fn owned_writable<T: Pod>(data: &[T]) -> Self {
        let words = bytemuck::pod_collect_to_vec(data).into_iter();
        Self::of_box(words.map(AtomicU32::new).collect())
    }

    /// As [`Buffer::owned_writable`], with so many words of zero, if there is the memory.
    pub fn zeroed(words: usize) -> Option<Self> {
        bytemuck::try_zeroed_slice_box(words).ok().map(Self::of_box)
    }

    fn of_box(words: Box<[AtomicU32]>) -> Self {
        let all = 0..words.len();
        Self(Storage::OwnedWritable(Arc::new(words), all))
    }

    /// As many of these words as it has. It shares them, unless it is read-only and owned.
    pub fn part(&self, words: Range<usize>) -> Self {
        let end = words.end.min(self.words().len());
        let part = words.start.min(end)..end;
        Self(match &self.0 {
            Storage::Borrowed(Words::ReadOnly(words)) => {
                Storage::Borrowed(Words::ReadOnly(&words[part]))
            }
            Storage::Borrowed(Words::Writable(words)) => {
                Storage::Borrowed(Words::Writable(&words[part]))
            }
            Storage::Owned(words) => Storage::Owned(Arc::new(words[part].to_vec())),
            Storage::OwnedWritable(words, own) => {
                Storage::OwnedWritable(words.clone(), own.start + part.start..own.start + part.end)
            }
        })
    }

    /// A copy of what it now holds.
    pub fn to_vec<T: Pod>(&self) -> Vec<T> {
        let words = self.words();
        let copy = Vec::from_iter((0..words.len() as u32).map(|index| words.load(index)));
        bytemuck::try_cast_vec(copy).unwrap_or_else(|(_, copy)| bytemuck::pod_collect_to_vec(&copy))
    }

    /// Its words, to read and change in place, if a shader may write them.
    pub fn atomics(&self) -> Option<&[AtomicU32]> {
        match self.words() {
            Words::Writable(words) => Some(words),
            Words::ReadOnly(_) => None,
        }
    }

    pub(crate) fn words(&self) -> Words<'_> {
        match &self.0 {
            Storage::Borrowed(words) => *words,
            Storage::Owned(words) => Words::ReadOnly(words),
            Storage::OwnedWritable(words, part) => Words::Writable(&words[part.clone()]),
        }
    }

    pub(crate) fn is_writable(&self) -> bool {
        self.atomics().is_some()
    }

    /// The words of this buffer's own copy, which is made on first use.
    pub(crate) fn make_mut(&mut self) -> &mut [u32] {
        if !matches!(self.0, Storage::Owned(_)) {
            *self = Self::owned(self.to_vec());
        }
        match &mut self.0 {
            Storage::Owned(words) => Arc::make_mut(words).as_mut_slice(),
            _ => unreachable!("the words were just copied"),
        }
    }
}

/// Lets many threads write to one slice.
#[expect(unsafe_code, reason = "`AtomicU32::from_mut_slice` is not stable")]
pub(crate) fn as_atomic<T: Pod>(data: &mut [T]) -> Result<&[AtomicU32], Error> {
    const { assert!(align_of::<AtomicU32>() == align_of::<u32>()) };
    if size_of_val(data) == 0 {
        return Ok(&[]);
    }
    let words: &mut [u32] = bytemuck::try_cast_slice_mut(data).map_err(|_| {
        let rule = "memory that a shader writes must be whole 32-bit words, aligned to four bytes";
        Error::Input(rule.to_owned())
    })?;
    // SAFETY: `AtomicU32` has the size and, as asserted, the alignment of `u32`. The exclusive
    // borrow lasts as long as the result, so nothing else can touch the words.
    Ok(unsafe { &*(std::ptr::from_mut(words) as *const [AtomicU32]) })
}

/// Copies words out of memory that threads share, as many as both sides have.
#[expect(unsafe_code, reason = "atomic loads are not done a vector at a time")]
pub(crate) fn read_words(shared: &[AtomicU32], own: &mut [u32]) {
    // SAFETY: both sides have that many words, and `own` is borrowed exclusively. Callers take
    // only words that no other thread of theirs writes meanwhile.
    unsafe {
        own.as_mut_ptr()
            .copy_from_nonoverlapping(shared.as_ptr().cast(), shared.len().min(own.len()))
    }
}

/// The reverse of [`read_words`].
#[expect(unsafe_code, reason = "atomic stores are not done a vector at a time")]
pub(crate) fn write_words(own: &[u32], shared: &[AtomicU32]) {
    // SAFETY: as for `read_words`. Atomics may change while they are shared.
    unsafe {
        own.as_ptr().copy_to_nonoverlapping(
            shared.as_ptr().cast_mut().cast(),
            shared.len().min(own.len()),
        )
    }
}

/// The words of both slices as one, if `second` starts within `first`.
#[expect(unsafe_code, reason = "no safe function joins two slices")]
pub(crate) fn union<'a>(
    first: &'a [AtomicU32],
    second: &'a [AtomicU32],
) -> Option<&'a [AtomicU32]> {
    let (ours, theirs) = (first.as_ptr_range(), second.as_ptr_range());
    if !ours.contains(&theirs.start) {
        return None;
    }
    let [start, _] = [ours.start, theirs.start].map(|start| start.expose_provenance());
    let len = (ours.end.max(theirs.end).addr() - start) / size_of::<AtomicU32>();
    // SAFETY: the slices overlap, so they lie in one allocation. Between them they borrow each of
    // these words for `'a`, as atomics.
    Some(unsafe { std::slice::from_raw_parts(std::ptr::with_exposed_provenance(start), len) })
}
