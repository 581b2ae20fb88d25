//! Typed indices, and the vectors that they index.

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut, Index, IndexMut};

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident $prefix:literal)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub u32);

        impl $name {
            #[inline]
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl From<usize> for $name {
            #[inline]
            fn from(index: usize) -> Self {
                Self(index as u32)
            }
        }

        impl From<$name> for usize {
            #[inline]
            fn from(id: $name) -> usize {
                id.index()
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, concat!($prefix, "{}"), self.0)
            }
        }
    )*};
}

ids! {
    /// An instruction of a function, and the value that it defines.
    Value "%"
    /// A block or loop of a function.
    Label "L"
    /// A function of a module.
    FunctionId "f"
    /// A variable, buffer or other array of words.
    MemoryId "m"
    /// A sampler or storage image of the interface.
    TextureId "t"
    /// A separate sampler of the interface.
    SamplerId "s"
    /// A child effect of the interface.
    ChildId "c"
}

/// A vector that only its own kind of id can index.
#[derive(Clone, Debug, PartialEq)]
pub struct Table<Id, T> {
    items: Vec<T>,
    id: PhantomData<fn(Id)>,
}

impl<Id: From<usize>, T> Table<Id, T> {
    pub fn filled(item: T, len: usize) -> Self
    where
        T: Clone,
    {
        vec![item; len].into()
    }

    #[inline]
    pub fn push(&mut self, item: T) -> Id {
        self.items.push(item);
        Id::from(self.items.len() - 1)
    }

    pub fn ids(&self) -> impl DoubleEndedIterator<Item = Id> + use<Id, T> {
        (0..self.items.len()).map(Id::from)
    }

    pub fn entries(&self) -> impl DoubleEndedIterator<Item = (Id, &T)> {
        let entries = self.items.iter().enumerate();
        entries.map(|(index, item)| (Id::from(index), item))
    }

    pub fn reserve(&mut self, more: usize) {
        self.items.reserve(more);
    }
}

impl<Id, T> Default for Table<Id, T> {
    fn default() -> Self {
        Vec::new().into()
    }
}

impl<Id, T> From<Vec<T>> for Table<Id, T> {
    fn from(items: Vec<T>) -> Self {
        let id = PhantomData;
        Self { items, id }
    }
}

impl<Id, T> FromIterator<T> for Table<Id, T> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Vec::from_iter(items).into()
    }
}

impl<Id, T> Deref for Table<Id, T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        &self.items
    }
}

impl<Id, T> DerefMut for Table<Id, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.items
    }
}

impl<Id: Into<usize>, T> Index<Id> for Table<Id, T> {
    type Output = T;

    #[inline]
    fn index(&self, id: Id) -> &T {
        &self.items[id.into()]
    }
}

impl<Id: Into<usize>, T> IndexMut<Id> for Table<Id, T> {
    #[inline]
    fn index_mut(&mut self, id: Id) -> &mut T {
        &mut self.items[id.into()]
    }
}
