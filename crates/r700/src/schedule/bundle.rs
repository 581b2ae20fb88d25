//! A group that is being filled: its slots, read ports, literals and cached constants.

use smallvec::SmallVec;

use crate::isa::ports::{self, CONSTANT_PORTS, Ports, Read};
use crate::isa::{LINE_VECTORS, Lock, Slots, TRANS};

/// The lines of the constant cache that a clause reads, in order.
#[derive(Clone, Debug, Default)]
pub(super) struct Lines(SmallVec<[(u8, u8); 6]>);

impl Lines {
    fn add(&mut self, (buffer, half): (u8, u16)) {
        let line = (buffer, (u32::from(half / 2) / LINE_VECTORS) as u8);
        if let Err(at) = self.0.binary_search(&line) {
            self.0.insert(at, line);
        }
    }

    /// Two windows that hold them all.
    pub fn locks(&self) -> Option<[Lock; 2]> {
        let (mut locks, mut count) = ([Lock::default(); 2], 0usize);
        for &(buffer, line) in &self.0 {
            let last = locks[count.saturating_sub(1)];
            if (last.buffer, last.line.checked_add(1), last.mode) == (buffer, Some(line), 1) {
                locks[count - 1].mode = 2;
            } else {
                let mode = 1;
                *locks.get_mut(count)? = Lock { buffer, line, mode };
                count += 1;
            }
        }
        Some(locks)
    }
}

/// What stands in a slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Item {
    Node(usize),
    /// A `MOVA_INT` of this value.
    Address(usize),
}

/// An instruction as the group sees it.
#[derive(Clone, Copy)]
pub(super) struct Entry {
    pub item: Item,
    pub slots: Slots,
    /// A bit for each channel that it may write.
    pub channels: u8,
    /// The class that it writes, whose members need different channels.
    pub class: Option<usize>,
    /// For each of its slots.
    pub reads: [[Read; 3]; 4],
}

impl Entry {
    fn width(&self) -> usize {
        if self.slots == Slots::Four { 4 } else { 1 }
    }
}

/// Why an instruction does not fit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Refusal {
    Group,
    /// No group of this clause will take it.
    Clause,
}

#[derive(Default)]
pub(super) struct Bundle {
    pub entries: SmallVec<[Entry; 5]>,
    /// Which entry stands in t.
    pub trans: Option<usize>,
    /// The bank swizzle of each slot of each entry, one after another.
    pub swizzles: [u8; 5],
    /// Those of the whole clause.
    pub lines: Lines,
    width: usize,
    halves: SmallVec<[(u8, u16); 4]>,
    literals: SmallVec<[u32; 8]>,
}

/// The bank swizzles of a vector slot that differ, by which of its sources need a port.
const USEFUL_SWIZZLES: [&[u8]; 8] = {
    const ALL: &[u8] = &[0, 1, 2, 3, 4, 5];
    [&[0], &[0, 2, 4], &[0, 1, 3], ALL, &[0, 1, 2], ALL, ALL, ALL]
};

impl Bundle {
    /// Starts the next group of the clause.
    pub fn clear(&mut self) {
        self.entries.clear();
        self.halves.clear();
        self.literals.clear();
        (self.trans, self.width) = (None, 0);
    }

    pub fn is_full(&self) -> bool {
        self.width == 5
    }

    /// Its length in 64-bit slots.
    pub fn size(&self) -> usize {
        self.width + self.literals.len().div_ceil(2)
    }

    pub fn reads_all(&self, halves: &[(u8, u16)]) -> bool {
        halves.iter().all(|half| self.halves.contains(half))
    }

    /// A quick test that lets through all that [`Bundle::add`] would take.
    pub fn may_take(&self, slots: Slots, halves: &[(u8, u16)]) -> bool {
        let new_halves = halves.iter().filter(|half| !self.halves.contains(half));
        let has = |wanted| self.entries.iter().any(|entry| entry.slots == wanted);
        self.halves.len() + new_halves.count() <= CONSTANT_PORTS
            && match slots {
                Slots::Four => self.width <= 1,
                Slots::Trans => self.width < 5 && !has(Slots::Trans),
                Slots::Any | Slots::Vector => self.width < 5,
            }
    }

    /// Adds an instruction if the group can then still be encoded in `room` slots.
    pub fn add(
        &mut self,
        entry: Entry,
        halves: &[(u8, u16)],
        literals: &[u32],
        room: usize,
    ) -> Result<(), Refusal> {
        let new_literals = literals.iter().filter(|bits| !self.literals.contains(bits));
        let literal_count = self.literals.len() + new_literals.count();
        if !self.may_take(entry.slots, halves) || literal_count > 4 {
            return Err(Refusal::Group);
        }
        let lines = (!self.reads_all(halves)).then(|| {
            let mut lines = self.lines.clone();
            halves.iter().for_each(|&half| lines.add(half));
            lines
        });
        let size = self.width + entry.width() + literal_count.div_ceil(2);
        if size > room || lines.as_ref().is_some_and(|lines| lines.locks().is_none()) {
            return Err(Refusal::Clause);
        }
        self.entries.push(entry);
        if !self.arrange(self.width + entry.width()) {
            self.entries.pop();
            return Err(Refusal::Group);
        }
        self.width += entry.width();
        if let Some(lines) = lines {
            self.lines = lines;
        }
        for half in halves {
            if !self.halves.contains(half) {
                self.halves.push(*half);
            }
        }
        for bits in literals {
            if !self.literals.contains(bits) {
                self.literals.push(*bits);
            }
        }
        Ok(())
    }

    /// Finds the entry for t, if any, with which both the channels and the ports work out.
    fn arrange(&mut self, width: usize) -> bool {
        if self.overloads_a_channel() {
            return false;
        }
        let entries = &self.entries[..];
        let with_slots = |slots| {
            let indices = (0..entries.len()).rev();
            indices.filter(move |&index| entries[index].slots == slots)
        };
        let mut choices: SmallVec<[_; 6]> = with_slots(Slots::Trans).map(Some).collect();
        if choices.is_empty() {
            choices.extend((width < 5).then_some(None));
            choices.extend(with_slots(Slots::Any).map(Some));
        }
        for trans in choices {
            let mut lanes: SmallVec<[_; 5]> = SmallVec::new();
            for (index, entry) in self.entries.iter().enumerate() {
                let slot = if trans == Some(index) { TRANS } else { 0 };
                lanes.extend(
                    entry.reads[..entry.width()]
                        .iter()
                        .map(|reads| (slot, reads)),
                );
            }
            let mut swizzles = [0; 5];
            if self.channels(trans, &[[0, 1, 2, 3]; 5]).is_some()
                && find_swizzles(&lanes, Ports::default(), &mut swizzles)
            {
                (self.trans, self.swizzles) = (trans, swizzles);
                return true;
            }
        }
        false
    }

    /// Whether more registers of one channel are read than there are cycles.
    fn overloads_a_channel(&self) -> bool {
        let (mut seen, mut counts) = ([[0; 3]; 4], [0; 4]);
        for entry in &self.entries {
            for read in entry.reads[..entry.width()].as_flattened() {
                if let Read::Register { register, channel } = *read {
                    let (seen, count) =
                        (&mut seen[channel as usize], &mut counts[channel as usize]);
                    if !seen[..*count].contains(&register) {
                        let Some(free) = seen.get_mut(*count) else {
                            return true;
                        };
                        (*free, *count) = (register, *count + 1);
                    }
                }
            }
        }
        false
    }

    /// The channel that each entry writes, each as early in its `preferences` as the rest allow.
    pub fn channels(&self, trans: Option<usize>, preferences: &[[u8; 4]; 5]) -> Option<[u8; 5]> {
        let mut chosen = [0; 5];
        self.choose_channels(0, 0, trans, preferences, &mut chosen)
            .then_some(chosen)
    }

    fn choose_channels(
        &self,
        index: usize,
        taken: u8,
        trans: Option<usize>,
        preferences: &[[u8; 4]; 5],
        chosen: &mut [u8; 5],
    ) -> bool {
        let among = |index: usize, allowed: u8| {
            preferences[index]
                .into_iter()
                .filter(move |channel| allowed >> channel & 1 == 1)
        };
        let Some(entry) = self.entries.get(index) else {
            let Some(trans) = trans else {
                return true;
            };
            // The slot is not encoded, so an op that could run elsewhere gets to t only by
            // naming a channel whose slot is taken.
            let entry = &self.entries[trans];
            let mut allowed = entry.channels & if entry.slots == Slots::Any { taken } else { 15 };
            for (index, other) in self.entries.iter().enumerate() {
                if index != trans && entry.class.is_some() && other.class == entry.class {
                    allowed &= !(1 << chosen[index]);
                }
            }
            let channel = among(trans, allowed).next();
            return channel.map(|channel| chosen[trans] = channel).is_some();
        };
        if trans == Some(index) {
            return self.choose_channels(index + 1, taken, trans, preferences, chosen);
        }
        let is_wide = entry.slots == Slots::Four;
        let free = if is_wide && taken != 0 { 0 } else { !taken };
        among(index, entry.channels & free).any(|channel| {
            chosen[index] = channel;
            let taken = if is_wide { 15 } else { taken | 1 << channel };
            self.choose_channels(index + 1, taken, trans, preferences, chosen)
        })
    }
}

fn find_swizzles(lanes: &[(usize, &[Read; 3])], ports: Ports, swizzles: &mut [u8]) -> bool {
    let Some((&(slot, reads), rest)) = lanes.split_first() else {
        return true;
    };
    let needs_port = |source: usize| usize::from(matches!(reads[source], Read::Register { .. }));
    let codes = match slot {
        TRANS => &[0, 1, 2, 3],
        _ => USEFUL_SWIZZLES[needs_port(0) | needs_port(1) << 1 | needs_port(2) << 2],
    };
    codes.iter().any(|&code| {
        let mut ports = ports;
        swizzles[0] = code;
        ports
            .take(slot, reads, ports::swizzles(slot)[usize::from(code)])
            .is_ok()
            && find_swizzles(rest, ports, &mut swizzles[1..])
    })
}
