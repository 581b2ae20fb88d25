//! What a warp's messages have not yet done. It is kept for each thread, since threads diverge.

use rustc_hash::FxHashMap;

use super::{LaneSet, Lanes, WARP, lanes_of};

const SLOTS: usize = 8;

/// A word of a message's result, which reaches its register only with the wait for its slot.
struct Withheld {
    slot: u8,
    lanes: LaneSet,
    register: u8,
    words: Lanes,
}

/// A bit for each slot with a load of some word in flight, and for each with a store.
#[derive(Clone, Copy, Default)]
struct InFlight {
    loads: u8,
    stores: u8,
}

#[derive(Default)]
pub struct Scoreboard {
    withheld: Vec<Withheld>,
    /// For each slot and thread, the staging registers that have still to be read.
    unread: [[u64; WARP]; SLOTS],
    any_unread: u64,
    /// By thread and the address of the word.
    accesses: FxHashMap<(usize, u64), InFlight>,
}

impl Scoreboard {
    /// Says why a clause may not yet read and write these registers.
    pub fn check(&self, lanes: LaneSet, reads: u64, writes: u64) -> Result<(), String> {
        for result in &self.withheld {
            let Withheld { slot, register, .. } = *result;
            if result.lanes & lanes != 0 && (reads | writes) >> register & 1 != 0 {
                return Err(format!(
                    "r{register} is used before the wait for slot {slot}"
                ));
            }
        }
        if writes & self.any_unread == 0 {
            return Ok(());
        }
        for (slot, unread) in self.unread.iter().enumerate() {
            if let Some(clash) = lanes_of(lanes)
                .map(|l| unread[l] & writes)
                .find(|&c| c != 0)
            {
                let register = clash.trailing_zeros();
                return Err(format!(
                    "r{register} is overwritten before the message in slot {slot} has read it"
                ));
            }
        }
        Ok(())
    }

    pub fn withhold(&mut self, slot: u8, lanes: LaneSet, register: u8, words: Lanes) {
        self.withheld.push(Withheld {
            slot,
            lanes,
            register,
            words,
        });
    }

    pub fn start_reading(&mut self, slot: u8, lanes: LaneSet, registers: u64) {
        for lane in lanes_of(lanes) {
            self.unread[slot as usize][lane] |= registers;
        }
        self.any_unread |= registers;
    }

    /// Records an access to memory, unless it could overtake an earlier one that it depends on.
    pub fn access(
        &mut self,
        slot: u8,
        lane: usize,
        address: u64,
        stores: bool,
    ) -> Result<(), String> {
        let word = self.accesses.entry((lane, address / 4)).or_default();
        let earlier = word.stores | if stores { word.loads } else { 0 };
        if earlier != 0 {
            let slot = earlier.trailing_zeros();
            return Err(format!(
                "it depends on an access in slot {slot}, with no wait between"
            ));
        }
        *(if stores {
            &mut word.stores
        } else {
            &mut word.loads
        }) |= 1 << slot;
        Ok(())
    }

    pub fn has_accesses(&self, lanes: LaneSet) -> bool {
        self.accesses.keys().any(|(lane, _)| lanes >> lane & 1 != 0)
    }

    /// Lets the messages in the set of `slots` read their staging registers.
    pub fn finish_reading(&mut self, slots: u8, lanes: LaneSet) {
        for slot in lanes_of(slots) {
            lanes_of(lanes).for_each(|lane| self.unread[slot][lane] = 0);
        }
        self.any_unread = self
            .unread
            .as_flattened()
            .iter()
            .fold(0, |all, set| all | set);
    }

    /// Finishes the messages in the set of `slots`.
    pub fn wait(&mut self, slots: u8, lanes: LaneSet, registers: &mut [Lanes]) {
        self.finish_reading(slots, lanes);
        self.withheld.retain_mut(|result| {
            if slots >> result.slot & 1 != 0 {
                for lane in lanes_of(result.lanes & lanes) {
                    registers[result.register as usize][lane] = result.words[lane];
                }
                result.lanes &= !lanes;
            }
            result.lanes != 0
        });
        self.accesses.retain(|(lane, _), word| {
            if lanes >> lane & 1 != 0 {
                word.loads &= !slots;
                word.stores &= !slots;
            }
            word.loads | word.stores != 0
        });
    }
}
