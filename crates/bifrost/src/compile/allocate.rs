//! Chooses registers for a scheduled program, aiming for the set that runs two threads.

use super::fau::Pairing;
use super::liveness::Liveness;
use super::mir::{Code, REGISTERS, Vector, Word};
use super::schedule::Schedule;
use super::spill::Spills;
use crate::interface::TWO_THREAD_REGISTERS;

/// How often a vector that found no room is moved to the front, and all are placed again.
const RETRIES: usize = 8;
/// Scheduling and passthroughs can lower the pressure of unscheduled code by this much.
const SCHEDULING_RELIEF: u32 = 5;
/// Spilling gives up below this pressure, which any one instruction fits in.
const LOWEST_PRESSURE: u32 = 20;

/// A program with its tuples and registers chosen.
pub struct Allocated {
    pub code: Code,
    pub schedule: Schedule,
    /// The register of each word that needs one.
    registers: Vec<Option<u8>>,
    pub spills: Spills,
    /// The registers that it reads before it writes them.
    pub preloaded: Vec<u8>,
}

impl Allocated {
    pub fn register(&self, word: Word) -> Option<u8> {
        self.registers[word.index()]
    }

    /// A bit for each register of a vector.
    pub fn register_set(&self, vector: Vector) -> u64 {
        let registers = vector.words().filter_map(|word| self.register(word));
        registers.fold(0, |set, register| set | 1 << register)
    }
}

/// Schedules and allocates `code`, whose arrays take `local_bytes` of the thread's memory.
pub fn allocate(mut code: Code, local_bytes: u32, pairing: Pairing) -> Option<Allocated> {
    let mut spills = Spills::new(local_bytes);
    let mut found = attempt(&code, TWO_THREAD_REGISTERS, pairing);
    let mut limit = REGISTERS;
    loop {
        if let Some((schedule, liveness, registers)) =
            found.or_else(|| attempt(&code, u64::MAX, pairing))
        {
            let is_preloaded = |&register: &u8| liveness.is_live_at_start(Word(register.into()));
            return Some(Allocated {
                preloaded: (0..REGISTERS as u8).filter(is_preloaded).collect(),
                code,
                schedule,
                registers,
                spills,
            });
        }
        found = None;
        // Vectors leave gaps that no other fits, so the limit falls until all find room.
        loop {
            limit = limit
                .checked_sub(2 + (REGISTERS - limit) / 3)
                .filter(|&l| l >= LOWEST_PRESSURE)?;
            if spills.relieve(&mut code, limit) {
                break;
            }
        }
    }
}

fn attempt(
    code: &Code,
    allowed: u64,
    pairing: Pairing,
) -> Option<(Schedule, Liveness, Vec<Option<u8>>)> {
    let count = allowed.count_ones();
    if Liveness::of(code).peak() > count + SCHEDULING_RELIEF {
        return None;
    }
    // Vectors may find no room at the limit itself, so lower ones are tried too.
    for slack in [0, 3, 8] {
        let schedule = Schedule::new(code, (count - slack) as u16, pairing);
        let liveness = schedule.liveness(code);
        if liveness.peak() > count + 1 {
            break;
        }
        if let Some(registers) = color(code, &liveness, allowed) {
            return Some((schedule, liveness, registers));
        }
    }
    None
}

/// First fit, the longest vectors first and then in program order.
fn color(code: &Code, liveness: &Liveness, allowed: u64) -> Option<Vec<Option<u8>>> {
    let ranges = |word: Word| liveness.ranges[word.index()].iter();
    let points = |word: Word| ranges(word).map(|range| range.start as usize..range.end as usize);
    let start = |vector: &Vector| {
        vector
            .words()
            .flat_map(ranges)
            .map(|range| range.start)
            .min()
    };
    let mut vectors: Vec<Vector> = code
        .vectors()
        .filter(|vector| start(vector).is_some())
        .collect();
    vectors.sort_by_cached_key(|vector| (std::cmp::Reverse(vector.len), start(vector)));
    for _ in 0..=RETRIES {
        let mut registers = vec![None; code.word_count()];
        // For each point, a bit for each register that is not free.
        let mut taken = vec![!allowed; liveness.points()];
        let mut place = |vector: Vector, first: u32, taken: &mut [u64]| {
            for (word, register) in vector.words().zip(first..) {
                registers[word.index()] = Some(register as u8);
                for range in points(word) {
                    taken[range]
                        .iter_mut()
                        .for_each(|set| *set |= 1 << register)
                }
            }
        };
        place(code.vector_of(Word(0)), 0, &mut taken);
        let stuck = vectors.iter().position(|&vector| {
            let free = vector
                .words()
                .zip(0..)
                .fold(u64::MAX, |free, (word, lane)| {
                    let blocked = points(word)
                        .flat_map(|range| &taken[range])
                        .fold(0, |all, set| all | set);
                    free & !blocked >> lane
                });
            if free != 0 {
                place(vector, free.trailing_zeros(), &mut taken);
            }
            free == 0
        });
        match stuck {
            None => return Some(registers),
            Some(stuck) => vectors[..=stuck].rotate_right(1),
        }
    }
    None
}
