//! Numbers the registers of a schedule. Channels are settled, so each is packed on its own, but
//! for the classes that tie several together.

use std::ops::Range;

use super::bundle::Item;
use super::graph::Graph;
use super::list::Schedule;
use crate::isa::{GENERAL_REGISTERS, REGISTERS};

#[derive(Clone, Default)]
pub(super) struct Allocation {
    /// The register of each class, and the first of each array.
    pub classes: Vec<u8>,
    pub arrays: Vec<u8>,
    pub registers: u32,
    /// For how many ticks the channels of the highest register are busy, in all.
    pub top_use: u32,
}

/// A channel, and the ticks during which it must hold something.
type Claim = (u8, Range<u32>);

/// A bit for each tick of each channel of each register.
struct Occupancy {
    bits: Vec<u64>,
    /// The words of one channel.
    stride: usize,
    /// One more than the highest general register in use.
    registers: usize,
}

/// The words that hold a range of ticks, each with its share of them.
fn masks(ticks: &Range<u32>) -> impl Iterator<Item = (usize, u64)> + use<> {
    let (first, last) = (ticks.start, ticks.end - 1);
    (first / 64..=last / 64).map(move |word| {
        let from = u64::MAX << first.saturating_sub(word * 64);
        let to = u64::MAX >> (word * 64 + 63).saturating_sub(last);
        (word as usize, from & to)
    })
}

impl Occupancy {
    fn row(&self, register: usize, channel: u8) -> Range<usize> {
        let start = (register * 4 + usize::from(channel)) * self.stride;
        start..start + self.stride
    }

    fn is_free(&self, register: usize, claims: &[Claim]) -> bool {
        claims.iter().all(|(channel, ticks)| {
            let row = &self.bits[self.row(register, *channel)];
            masks(ticks).all(|(word, mask)| row[word] & mask == 0)
        })
    }

    fn take(&mut self, register: usize, claims: &[Claim]) {
        for (channel, ticks) in claims {
            let start = self.row(register, *channel).start;
            masks(ticks).for_each(|(word, mask)| self.bits[start + word] |= mask);
        }
        if register < GENERAL_REGISTERS {
            self.registers = self.registers.max(register + 1);
        }
    }

    /// How long a channel stays free after a claim, up to a word's worth of ticks.
    fn slack(&self, register: usize, (channel, ticks): &Claim) -> u32 {
        let (row, word) = (
            &self.bits[self.row(register, *channel)],
            ticks.end as usize / 64,
        );
        let ahead = u128::from(row[word]) | u128::from(row[word + 1]) << 64;
        (ahead >> (ticks.end % 64)).trailing_zeros().min(64)
    }

    fn lowest_free(&self, claims: &[Claim]) -> Option<usize> {
        (0..GENERAL_REGISTERS).find(|&register| self.is_free(register, claims))
    }

    /// The tightest gap among the temporaries and the registers that are paid for already.
    fn tightest_free(&self, claims: &[Claim]) -> Option<usize> {
        let candidates = (GENERAL_REGISTERS..REGISTERS).chain(0..self.registers);
        let free = candidates.filter(|&register| self.is_free(register, claims));
        free.min_by_key(|&register| self.slack(register, &claims[0]))
    }
}

/// The kinds of class, from the one with the least freedom.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Freedom {
    Input(u8),
    Tied,
    General,
    WithinClause,
}

/// The ticks from the first access of each array to its last, and the whole of any loop between.
fn array_claims(graph: &Graph, schedule: &Schedule) -> Vec<Option<Range<u32>>> {
    let mut claims: Vec<Option<Range<u32>>> = vec![None; graph.code.arrays.len()];
    for clause in schedule
        .clauses
        .iter()
        .filter(|_| !graph.code.arrays.is_empty())
    {
        let blocks = &schedule.block_ticks[graph.blocks[clause.block].repeats_with.clone()];
        for placed in &schedule.placed[clause.placed.clone()] {
            let Item::Node(id) = placed.item else {
                continue;
            };
            if let Some(element) = graph.nodes[id].inst.element() {
                let ticks = match blocks {
                    [first, .., last] => first.start..last.end,
                    _ => placed.tick..placed.tick + 2,
                };
                let claim = claims[element.array].get_or_insert(ticks.clone());
                *claim = claim.start.min(ticks.start)..claim.end.max(ticks.end);
            }
        }
    }
    claims
}

/// Gives `None` if the chip has too few registers.
pub(super) fn allocate(graph: &Graph, schedule: &Schedule) -> Option<Allocation> {
    let mut claims: Vec<Claim> = Vec::with_capacity(graph.values.len());
    let mut order = Vec::with_capacity(graph.classes.len());
    for (class, members) in graph.classes.iter().enumerate() {
        let (first, mut outlives_clause) = (claims.len(), false);
        for &reg in members {
            for life in graph.values_of[reg]
                .iter()
                .map(|&value| schedule.lives[value])
            {
                if life.held_until > life.written {
                    claims.push((
                        schedule.channels[reg],
                        life.written + 1..life.held_until + 1,
                    ));
                    outlives_clause |= life.outlives_clause;
                }
            }
        }
        let input = members
            .iter()
            .find_map(|&reg| graph.code.pins[reg].register);
        let freedom = match input {
            Some(register) => Freedom::Input(register),
            None if members.len() > 1 => Freedom::Tied,
            None if outlives_clause => Freedom::General,
            None => Freedom::WithinClause,
        };
        if let Some(start) = claims[first..].iter().map(|claim| claim.1.start).min() {
            order.push((freedom, start, class, first, claims.len()));
        }
    }
    order.sort_unstable();

    let stride = schedule
        .block_ticks
        .last()
        .map_or(0, |ticks| ticks.end as usize)
        / 64
        + 3;
    let mut occupancy = Occupancy {
        bits: vec![0; REGISTERS * 4 * stride],
        stride,
        registers: 1,
    };
    let mut classes = vec![0; graph.classes.len()];
    let mut arrays = None;
    for (freedom, _, class, first, end) in order {
        if freedom >= Freedom::Tied && arrays.is_none() {
            arrays = Some(place_arrays(graph, schedule, &mut occupancy)?);
        }
        let claims = &claims[first..end];
        let register = match freedom {
            Freedom::Input(register) => Some(register.into()),
            Freedom::WithinClause => occupancy.tightest_free(claims),
            _ => None,
        };
        let register = register.or_else(|| occupancy.lowest_free(claims))?;
        occupancy.take(register, claims);
        classes[class] = register as u8;
    }
    let arrays = arrays.or_else(|| place_arrays(graph, schedule, &mut occupancy))?;
    let top = &occupancy.bits[occupancy.row(occupancy.registers - 1, 0).start..][..4 * stride];
    Some(Allocation {
        classes,
        arrays,
        registers: occupancy.registers as u32,
        top_use: top.iter().map(|word| word.count_ones()).sum(),
    })
}

fn place_arrays(graph: &Graph, schedule: &Schedule, occupancy: &mut Occupancy) -> Option<Vec<u8>> {
    let arrays = graph.code.arrays.iter().zip(array_claims(graph, schedule));
    let firsts = arrays.map(|(array, ticks)| {
        let Some(ticks) = ticks else { return Some(0) };
        let (claim, len) = ([(array.channel, ticks)], usize::from(array.len));
        let fits = |&first: &usize| (first..first + len).all(|at| occupancy.is_free(at, &claim));
        let first = (0..=GENERAL_REGISTERS - len).find(fits)?;
        for register in first..first + len {
            occupancy.take(register, &claim);
        }
        Some(first as u8)
    });
    firsts.collect()
}
