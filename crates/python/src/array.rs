//! The memory of NumPy arrays, borrowed through the buffer protocol.

#![expect(unsafe_code, reason = "the buffer protocol gives a bare pointer")]

use std::slice;
use std::sync::atomic::AtomicU32;

use pyo3::buffer::PyUntypedBuffer;
use pyo3::prelude::*;
use shadelane::media::{self, Picture};
use shadelane::{Buffer, Error, Format, Layout, Target};

use crate::errors::InputError;

/// Aligned words: all of an array, or a picture's rows with the gaps between them.
pub struct Array {
    buffer: PyUntypedBuffer,
    len: usize,
}

/// Whether a shader can use an array where it lies.
#[pyfunction]
pub fn is_borrowable(array: &Bound<PyAny>) -> PyResult<bool> {
    Ok(word_count(&PyUntypedBuffer::get(array)?).is_some())
}

fn word_count(buffer: &PyUntypedBuffer) -> Option<usize> {
    let bytes = match (buffer.shape(), buffer.strides()) {
        _ if buffer.is_c_contiguous() => buffer.len_bytes(),
        (&[height, width, channels], &[row, pixel, channel]) if buffer.suboffsets().is_none() => {
            let (item, row) = (buffer.item_size(), usize::try_from(row).ok()?);
            let is_packed = channels == 1 || channel == item as isize;
            let is_packed = is_packed && pixel == (item * channels) as isize;
            let used = width * channels * item;
            if !is_packed || row < used || !row.is_multiple_of(item * channels) {
                return None;
            }
            height.checked_sub(1)? * row + used
        }
        _ => return None,
    };
    let is_aligned = buffer.buf_ptr().cast::<u32>().is_aligned();
    (bytes == 0 || is_aligned && bytes.is_multiple_of(4)).then_some(bytes / 4)
}

impl Array {
    pub fn new(array: &Bound<PyAny>) -> PyResult<Self> {
        let buffer = PyUntypedBuffer::get(array)?;
        let len = word_count(&buffer);
        let len =
            len.ok_or_else(|| InputError::new_err("the array is not whole, aligned words"))?;
        Ok(Self { buffer, len })
    }

    /// The caller must not let a shader write to the same memory while this is held.
    pub fn words(&self) -> &[u32] {
        if self.len == 0 {
            return &[];
        }
        // SAFETY: `word_count` found this many aligned words at the pointer, and the exporter keeps
        // them until `buffer` is dropped. As with NumPy's own loops, it is for Python's threads not
        // to change an array that another is using.
        unsafe { slice::from_raw_parts(self.buffer.buf_ptr().cast(), self.len) }
    }

    /// Atomic, so that arrays that overlap may be bound together.
    fn shared_words(&self) -> &[AtomicU32] {
        match self.len {
            0 => &[],
            // SAFETY: as in `words`, and `AtomicU32` is laid out as `u32`. The two callers let nothing
            // store to a read-only array.
            len => unsafe { slice::from_raw_parts(self.buffer.buf_ptr().cast(), len) },
        }
    }

    pub fn writable_words(&self) -> Option<&[AtomicU32]> {
        (!self.buffer.readonly()).then(|| self.shared_words())
    }

    /// A read-only array may be a view of one that the shader writes, so it is shared too, unless
    /// the shader would write to it. The library then refuses it.
    pub fn buffer(&self, is_written: impl FnOnce() -> bool) -> Buffer<'_> {
        match self.buffer.readonly() && is_written() {
            true => Buffer::new(self.words()),
            false => Buffer::shared(self.shared_words()),
        }
    }

    /// A copy of a picture with no gaps between its rows.
    pub fn picture(&self) -> media::Result<Picture> {
        Picture::from_bytes(bytemuck::cast_slice(self.words()), self.layout()?)
    }

    pub fn target(&self, layout: Layout) -> Result<Target<'_>, Error> {
        let read_only = || Error::Input("the array to draw in is read-only".to_owned());
        Target::shared(self.writable_words().ok_or_else(read_only)?, layout)
    }

    /// The array as rows, columns and channels, or as layers of those.
    pub fn layout(&self) -> Result<Layout, Error> {
        let (buffer, unfit) = (&self.buffer, || {
            Error::Input("the array is no picture".into())
        });
        let (layers, [height, width, channels]) = match *buffer.shape() {
            [height, width, channels] => (1, [height, width, channels]),
            [layers, height, width, channels] => (layers, [height, width, channels]),
            _ => return Err(unfit()),
        };
        let format = match (buffer.item_size(), channels) {
            (1, 4) => Format::Rgba8,
            (2, 4) if buffer.format().to_bytes().ends_with(b"e") => Format::Rgba16Float,
            (2, 4) => Format::Rgba16,
            (4, 4) => Format::Rgba32,
            (4, 1) => Format::R32,
            _ => return Err(unfit()),
        };
        let stride = match buffer.is_c_contiguous() {
            true => width,
            false => buffer.strides()[0] as usize / (format.words() * 4),
        };
        let side = |len: usize| u32::try_from(len).unwrap_or(u32::MAX);
        let layout = Layout::new(format, side(width), side(height));
        Ok(layout.with_layers(side(layers)).with_stride(side(stride)))
    }
}
