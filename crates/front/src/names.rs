//! Interned spellings.

use std::ops::Index;
use std::sync::Arc;

use rustc_hash::FxHashMap;

/// A spelling in [`Names`]. Numbers are dense, so a vector can map names to anything.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Name(pub u32);

impl Name {
    /// The empty spelling, which is the name of what has none.
    pub const NONE: Name = Name(0);

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// Every identifier and number of a program, each stored once.
#[derive(Clone, Debug)]
pub struct Names {
    spellings: Vec<Arc<str>>,
    names: FxHashMap<Arc<str>, Name>,
}

impl Default for Names {
    fn default() -> Self {
        const USUAL_COUNT: usize = 200;
        let mut names = Self {
            spellings: Vec::with_capacity(USUAL_COUNT),
            names: FxHashMap::with_capacity_and_hasher(USUAL_COUNT, Default::default()),
        };
        names.intern("");
        names
    }
}

impl Names {
    pub fn intern(&mut self, spelling: &str) -> Name {
        self.find(spelling).unwrap_or_else(|| {
            let name = Name(self.spellings.len() as u32);
            let spelling = Arc::<str>::from(spelling);
            self.spellings.push(spelling.clone());
            self.names.insert(spelling, name);
            name
        })
    }

    pub fn find(&self, spelling: &str) -> Option<Name> {
        self.names.get(spelling).copied()
    }

    /// One more than the highest name's number.
    pub fn count(&self) -> usize {
        self.spellings.len()
    }
}

impl Index<Name> for Names {
    type Output = str;

    fn index(&self, name: Name) -> &str {
        &self.spellings[name.index()]
    }
}
