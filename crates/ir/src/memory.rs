//! Variables, uniforms and buffers.

use crate::Type;

/// An array of scalars.
#[derive(Clone, Debug, PartialEq)]
pub struct Memory {
    pub name: String,
    pub space: Space,
    /// `Bool` only for a local or private memory of length 1.
    pub ty: Type,
    /// The length, if the space is one whose length the program fixes. Otherwise 0.
    pub len: u32,
}

/// Who owns a memory, and who may write it.
#[derive(Clone, Debug, PartialEq)]
pub enum Space {
    /// A variable of one function, which writes each element before it reads it.
    Local,
    /// A global variable. Each invocation has its own, which starts as zero.
    Private,
    /// One for each work group, which starts as zero.
    Shared,
    Constant(Vec<u32>),
    /// Read-only words from the caller, at least `len` of them.
    Uniform,
    /// Words from the caller, of any length. If it is not writable, nothing changes it in a run.
    Buffer {
        writable: bool,
    },
}

impl Memory {
    pub fn new(name: impl Into<String>, space: Space, len: u32) -> Self {
        Self {
            name: name.into(),
            space,
            ty: Type::Word,
            len,
        }
    }

    /// Whether each invocation has its own.
    pub fn is_variable(&self) -> bool {
        matches!(self.space, Space::Local | Space::Private)
    }

    /// Whether the caller supplies the words.
    pub fn is_bound(&self) -> bool {
        matches!(self.space, Space::Uniform | Space::Buffer { .. })
    }

    /// Whether it is the same from the start of a run to the end.
    pub fn is_read_only(&self) -> bool {
        matches!(
            self.space,
            Space::Constant(_) | Space::Uniform | Space::Buffer { writable: false }
        )
    }

    /// The length, if it is known before the run.
    pub fn fixed_len(&self) -> Option<u32> {
        (!matches!(self.space, Space::Buffer { .. })).then_some(self.len)
    }
}
