//! A tuple reads 64 bits from outside the registers: two uniforms, two constants, or one special
//! value. This is what may share those, and how uniforms and constants then get their places.

use std::collections::{BTreeMap, BTreeSet};

use smallvec::SmallVec;

use super::mir::{Arg, Uniform};
use crate::binary::{
    Constant, MAX_TUPLES_AND_CONSTANTS, Relative, constant_is_packed, constant_room,
};

/// Which two uniforms may share a tuple. Every new pair takes room among the pushed words.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pairing {
    Any,
    /// Only those that one instruction reads.
    Needed,
    /// Only the halves of an aligned 8 bytes of a UBO.
    Neighbours,
}

/// What a tuple selects. A special value takes both places.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Fau(pub [Option<Arg>; 2]);

impl Fau {
    /// `None` if `arg` does not fit beside what is there.
    pub fn with(self, arg: Arg, pairing: Pairing) -> Option<Self> {
        let arg = match arg {
            Arg::Word(_) | Arg::Partner => return Some(self),
            Arg::Special { index, .. } => Arg::Special { index, high: false },
            _ => arg,
        };
        match self.0 {
            _ if self.0.contains(&Some(arg)) => Some(self),
            [None, _] => Some(Self([Some(arg), None])),
            [Some(first), None] => {
                let fits = match (first, arg) {
                    (Arg::Uniform(a), Arg::Uniform(b)) => {
                        pairing != Pairing::Neighbours || a.ubo == b.ubo && a.offset ^ b.offset == 4
                    }
                    (Arg::Constant(_) | Arg::Target, Arg::Constant(_) | Arg::Target) => true,
                    _ => false,
                };
                fits.then_some(Self([Some(first), Some(arg)]))
            }
            _ => None,
        }
    }

    /// What the two instructions of a tuple select together.
    pub fn merged(self, other: Self, pairing: Pairing) -> Option<Self> {
        let pairing = match pairing {
            Pairing::Needed => Pairing::Neighbours,
            _ => pairing,
        };
        let (more, fewer) = if other.0[1].is_some() {
            (other, self)
        } else {
            (self, other)
        };
        fewer
            .args()
            .try_fold(more, |fau, arg| fau.with(arg, pairing))
    }

    pub fn args(self) -> impl Iterator<Item = Arg> {
        self.0.into_iter().flatten()
    }

    /// Whether it needs one of the clause's constants. Zero alone has a FAU index of its own.
    pub fn needs_constant(self) -> bool {
        self.args()
            .any(|arg| matches!(arg, Arg::Constant(1..) | Arg::Target))
    }
}

/// The constants of one clause, two words each.
#[derive(Clone, Debug, Default)]
pub struct Pool {
    pairs: SmallVec<[[Arg; 2]; 6]>,
    /// The words that may lie beside any other.
    singles: SmallVec<[Arg; 8]>,
}

impl Pool {
    fn holds(&self, fau: Fau) -> bool {
        let is_in = |pair: &[Arg; 2]| fau.args().all(|arg| pair.contains(&arg));
        let is_single = |arg| fau.0[1].is_none() && self.singles.contains(&arg);
        !fau.needs_constant() || self.pairs.iter().any(is_in) || fau.args().any(is_single)
    }

    /// Whether a clause of so many tuples has room for these constants and `fau`'s.
    pub fn has_room(&self, fau: Fau, tuples: usize) -> bool {
        let mut words = 2 * self.pairs.len() + self.singles.len();
        if !self.holds(fau) {
            words += fau.args().filter(|arg| !self.singles.contains(arg)).count();
        }
        words.div_ceil(2) <= constant_room(tuples).min(MAX_TUPLES_AND_CONSTANTS - tuples)
    }

    pub fn add(&mut self, fau: Fau) {
        match fau.0 {
            _ if self.holds(fau) => {}
            [Some(a), Some(b)] => {
                self.singles.retain(|single| *single != a && *single != b);
                self.pairs.push([a, b]);
            }
            _ => self.singles.extend(fau.args()),
        }
    }

    /// Puts the constants in an order that a clause of so many tuples can encode, low word first.
    ///
    /// Two that share a quadword are relative or not by the difference of their top nibbles. Plain
    /// ones are right in one order or the other, and a branch's address has a top nibble to spare.
    pub fn arrange(&self, tuples: usize) -> Vec<([Arg; 2], Constant)> {
        let singles = self
            .singles
            .chunks(2)
            .map(|two| [two[0], two[two.len() - 1]]);
        let entries = self.pairs.iter().copied().chain(singles).map(|pair| {
            let pair = match pair {
                [Arg::Target, Arg::Target] => [Arg::Constant(0), Arg::Target],
                [Arg::Target, other] => [other, Arg::Target],
                _ => pair,
            };
            let [low, high] = pair.map(|arg| {
                if let Arg::Constant(bits) = arg {
                    bits
                } else {
                    0
                }
            });
            let constant = Constant {
                bits: u64::from(high) << 32 | u64::from(low & !15),
                relative: if pair[1] == Arg::Target {
                    Relative::High
                } else {
                    Relative::Neither
                },
            };
            (pair, constant)
        });
        let mut entries: Vec<_> = entries.collect();
        let is_relative = |entry: &(_, Constant)| entry.1.relative == Relative::High;
        let filler = |bits| {
            (
                [Arg::Partner; 2],
                Constant {
                    bits,
                    ..Constant::default()
                },
            )
        };
        entries.sort_by_key(is_relative);
        let packed = usize::from(constant_is_packed(tuples));
        let needs_plain_first = matches!(tuples, 5 | 8) && entries.iter().all(is_relative);
        if packed > entries.len() || needs_plain_first {
            entries.insert(0, filler(0));
        }
        if (entries.len() - packed) % 2 == 1 {
            entries.push(filler(entries[entries.len() - 1].1.bits));
        }
        for pair in entries[packed..].as_chunks_mut::<2>().0 {
            let difference = (pair[0].1.bits >> 60).wrapping_sub(pair[1].1.bits >> 60) % 16;
            if is_relative(&pair[1]) || !is_relative(&pair[0]) && (1..8).contains(&difference) {
                pair.swap(0, 1);
            }
            if is_relative(&pair[0]) {
                pair[0].1.bits |= ((pair[1].1.bits >> 60) + 4) << 60;
            }
        }
        entries
    }
}

/// The pushed words of a shader, in pairs.
#[derive(Default)]
pub struct PushTable {
    pub words: Vec<Uniform>,
    /// The pair that holds any two words, or any one word named twice.
    pairs: BTreeMap<[Uniform; 2], usize>,
}

fn uniforms(fau: Fau) -> Option<[Uniform; 2]> {
    match fau.0 {
        [Some(Arg::Uniform(a)), Some(Arg::Uniform(b))] => Some([a.min(b), a.max(b)]),
        [Some(Arg::Uniform(a)), _] => Some([a, a]),
        _ => None,
    }
}

impl PushTable {
    /// Makes room for what each tuple selects.
    pub fn new(selected: impl Iterator<Item = Fau>) -> Self {
        let wanted: BTreeSet<[Uniform; 2]> = selected.filter_map(uniforms).collect();
        let mut table = Self::default();
        for pair in wanted.iter().filter(|[a, b]| a != b) {
            table.push(pair);
        }
        let singles = wanted
            .iter()
            .filter(|pair| !table.pairs.contains_key(*pair));
        let singles: Vec<Uniform> = singles.map(|pair| pair[0]).collect();
        singles.chunks(2).for_each(|pair| table.push(pair));
        table
    }

    fn push(&mut self, pair: &[Uniform]) {
        let (a, b) = (pair[0], pair[pair.len() - 1]);
        for key in [[a, b], [a, a], [b, b]] {
            self.pairs.entry(key).or_insert(self.words.len() / 2);
        }
        self.words.extend(pair);
    }

    /// The number of the pair that a tuple selects, if it selects uniforms.
    pub fn pair_of(&self, fau: Fau) -> Option<usize> {
        uniforms(fau).map(|key| self.pairs[&key])
    }
}
