//! Gives values slots, so that two share one only if they are never live together.
//!
//! Structured code laid out in a line jumps backwards only to the top of a loop. So a value is live
//! from its definition to its last use, or to the end of any loop that it was carried into.

use shadelane_ir::{Table, Value};
use smallvec::SmallVec;

/// How many of the values that one is copied to or from are asked for their slot.
const MAX_HINTS: usize = 6;

/// Where each value of a function is defined and used, told in program order.
pub struct Timeline {
    now: u32,
    births: Table<Value, u32>,
    deaths: Table<Value, u32>,
    order: Vec<Value>,
    partners: Table<Value, SmallVec<[Value; 2]>>,
    /// When each open loop began, and the older values that it reads.
    loops: Vec<(u32, Vec<Value>)>,
}

/// The slots of one class.
#[derive(Clone, Default)]
struct Pool {
    is_free: Vec<bool>,
    /// The latest comes last. It may also list slots that have been taken since.
    freed: Vec<u32>,
}

/// Each value's number within its class, and how many slots each class needs.
pub struct Assignment {
    pub numbers: Table<Value, Option<u32>>,
    pub counts: Vec<u32>,
}

impl Timeline {
    pub fn new(values: usize) -> Self {
        Self {
            now: 0,
            births: Table::filled(u32::MAX, values),
            deaths: Table::filled(0, values),
            order: Vec::new(),
            partners: Table::filled(SmallVec::new(), values),
            loops: Vec::new(),
        }
    }

    /// Values that were never defined, such as constants, are passed over.
    pub fn read(&mut self, values: &[Value]) {
        self.now += 1;
        for &value in values {
            self.deaths[value] = self.now;
            let born = self.births[value];
            let entered = self.loops.partition_point(|&(start, _)| start <= born);
            if let Some((_, carried)) = self.loops.get_mut(entered) {
                carried.push(value);
            }
        }
    }

    /// The values are live together, even if nothing reads them.
    pub fn define(&mut self, values: &[Value]) {
        self.now += 1;
        for &value in values {
            (self.births[value], self.deaths[value]) = (self.now, self.now);
            self.order.push(value);
        }
    }

    /// Reads `from`, and notes that each would like the slot of its partner in `to`.
    pub fn copy(&mut self, from: &[Value], to: &[Value]) {
        self.read(from);
        for (&from, &to) in from.iter().zip(to) {
            self.partners[from].push(to);
            self.partners[to].push(from);
        }
    }

    pub fn begin_loop(&mut self) {
        self.now += 1;
        self.loops.push((self.now, Vec::new()));
    }

    pub fn end_loop(&mut self) {
        self.now += 1;
        let (_, carried) = self.loops.pop().expect("a loop is open");
        for value in carried {
            self.deaths[value] = self.now;
        }
    }

    /// The values that `value` is copied to or from, the latest first.
    pub fn partners(&self, value: Value) -> impl Iterator<Item = Value> {
        self.partners[value].iter().rev().take(MAX_HINTS).copied()
    }

    /// Values of different classes never share a slot.
    pub fn assign(&self, classes: usize, class_of: impl Fn(Value) -> usize) -> Assignment {
        let mut dying = self.order.clone();
        dying.sort_by_key(|&value| self.deaths[value]);
        let mut dying = dying.into_iter().peekable();
        let mut pools = vec![Pool::default(); classes];
        let mut numbers = Table::filled(None, self.births.len());
        for &value in &self.order {
            while let Some(dead) = dying.next_if(|&dead| self.deaths[dead] < self.births[value]) {
                pools[class_of(dead)].free(numbers[dead].expect("it was defined earlier"));
            }
            let class = class_of(value);
            let further = self.partners(value).flat_map(|near| self.partners(near));
            let hints = self.partners(value).chain(further);
            let hints = hints.filter(|&other| class_of(other) == class);
            numbers[value] = Some(pools[class].take(hints.filter_map(|other| numbers[other])));
        }
        let counts = pools.iter().map(|pool| pool.is_free.len() as u32).collect();
        Assignment { numbers, counts }
    }
}

impl Pool {
    fn free(&mut self, slot: u32) {
        self.is_free[slot as usize] = true;
        self.freed.push(slot);
    }

    /// With no free hint it takes the slot freed last, which is likely to be in the cache.
    fn take(&mut self, hints: impl Iterator<Item = u32>) -> u32 {
        let mut candidates = hints.chain(std::iter::from_fn(|| self.freed.pop()));
        let free = candidates.find(|&slot| self.is_free[slot as usize]);
        let slot = free.unwrap_or_else(|| {
            self.is_free.push(true);
            self.is_free.len() as u32 - 1
        });
        self.is_free[slot as usize] = false;
        slot
    }
}

/// One copy of several that happen at once.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Move<S> {
    pub to: S,
    pub from: S,
}

/// Orders copies so that none overwrites what a later one reads. A cycle goes through `spare`.
pub fn sequence<S>(moves: impl Iterator<Item = Move<S>>, spare: S) -> Vec<Move<S>>
where
    S: Copy + Eq + std::hash::Hash,
{
    let moves: Vec<_> = moves.filter(|step| step.to != step.from).collect();
    let mut sources = rustc_hash::FxHashMap::default();
    let mut readers = rustc_hash::FxHashMap::<S, u32>::default();
    for step in &moves {
        sources.insert(step.to, step.from);
        *readers.entry(step.from).or_default() += 1;
    }
    let mut ordered = Vec::with_capacity(moves.len());
    for &Move { mut to, .. } in &moves {
        while readers.get(&to).is_none_or(|&count| count == 0)
            && let Some(from) = sources.remove(&to)
        {
            ordered.push(Move { to, from });
            readers.entry(from).and_modify(|count| *count -= 1);
            to = from;
        }
    }
    for &Move { to: first, .. } in &moves {
        if sources.contains_key(&first) {
            let (to, from) = (spare, first);
            ordered.push(Move { to, from });
        }
        let mut to = first;
        while let Some(from) = sources.remove(&to) {
            let from = if from == first { spare } else { from };
            ordered.push(Move { to, from });
            to = from;
        }
    }
    ordered
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sequenced_copies_act_as_if_at_once() {
        const SLOTS: usize = 5;
        for choice in 0..SLOTS.pow(SLOTS as u32) {
            let source = |to: usize| choice / SLOTS.pow(to as u32) % SLOTS;
            let moves = (0..SLOTS).map(|to| Move {
                to,
                from: source(to),
            });
            let mut held: Vec<_> = (0..=SLOTS).collect();
            for Move { to, from } in sequence(moves, SLOTS) {
                held[to] = held[from];
            }
            assert!((0..SLOTS).all(|to| held[to] == source(to)), "{choice}");
        }
    }
}
