//! Cuts a job into tiles, and hands them to threads as those become free.

use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};

use shadelane_ir::float_mode::with_default_float_mode;
use shadelane_ir::launch::{Job, Kernel, Words, now};

use crate::Error;
use crate::budget::Budget;

/// Work that takes less than this many nanoseconds is not worth waking a thread for.
const WORTH_SHARING: f32 = 60_000.0;
/// A job with more invocations is shared whatever its last run took, since a uniform may have made
/// it dearer.
const ALWAYS_SHARED: u64 = 1 << 17;
/// A tile should take this many nanoseconds or more, to pay for the kernel's start.
const TILE_NANOSECONDS: f32 = 10_000.0;
/// More tiles leave less time idle at the end.
const TILES_PER_THREAD: u64 = 32;
/// Tiles are made of these where they can be. Work that follows one coordinate is then shared well,
/// whichever way a kernel walks.
const BLOCK: [u32; 2] = [128, 32];
/// Kernels walk down narrow columns of a tile, so a wide one must be low to stay in the cache.
const BAND_HEIGHT: u64 = 32;
const BAND_AREA: u64 = 1 << 15;

/// A kernel, and what its last run cost.
pub(crate) struct Compiled {
    kernel: Box<dyn Kernel>,
    local_size: [u32; 3],
    /// The bits of the nanoseconds that an invocation took; infinite before the first run.
    cost: AtomicU32,
}

impl Compiled {
    pub fn new(kernel: Box<dyn Kernel>, local_size: [u32; 3]) -> Self {
        Self {
            kernel,
            local_size,
            cost: AtomicU32::new(f32::INFINITY.to_bits()),
        }
    }

    /// What the sides of a tile of about this volume should be multiples of.
    fn grain(&self, job: &Job, volume: u64) -> [u32; 3] {
        let [mut x, mut y] = self.kernel.grain();
        let [width, height] = BLOCK;
        if job.y.len() >= height as usize && volume >= u64::from(width * height) {
            (x, y) = (
                least_common_multiple(x, width),
                least_common_multiple(y, height),
            );
        }
        [0, 1, 2].map(|axis| least_common_multiple([x, y, 1][axis], self.local_size[axis]))
    }

    /// Runs a job on this thread, which must be in the default floating-point mode.
    pub fn run_here(&self, job: &Job, words: &[Words], budget: &Budget) -> Result<(), Error> {
        let done = self.kernel.run_and_tune(job, words, &budget.watch);
        done.map_err(|why| budget.error(why))
    }

    /// Runs each invocation of `job` once. A small job allocates nothing.
    pub fn run(&self, job: &Job, words: &[Words], budget: &Budget) -> Result<(), Error> {
        let total = volume(job);
        if total == 0 {
            return Ok(());
        }
        let cost = f32::from_bits(self.cost.load(Ordering::Relaxed));
        let is_quick = total < ALWAYS_SHARED && total as f32 * cost < WORTH_SHARING;
        let is_small = budget.is_small || is_quick;
        let threads = match budget.threads {
            _ if is_small => 1,
            0 => rayon::current_num_threads(),
            threads => threads,
        };
        let tile_volume = match threads {
            1 => total,
            _ => {
                let share = total / (threads as u64).saturating_mul(TILES_PER_THREAD);
                let worthwhile = (TILE_NANOSECONDS / cost) as u64;
                share.max(worthwhile.min(total / threads as u64 / 2))
            }
        };
        let tiles = Tiles::new(job, self.grain(job, tile_volume), tile_volume);

        let next = AtomicU64::new(0);
        let stopped = OnceLock::new();
        let work = || {
            let mut done = 0;
            while let Some(tile) = tiles.get(next.fetch_add(1, Ordering::Relaxed)) {
                let watch = &budget.watch;
                let run = |()| match is_small {
                    true => self.kernel.run(&tile, words, watch),
                    false => self.kernel.run_and_tune(&tile, words, watch),
                };
                if let Err(why) = watch.check().and_then(run) {
                    stopped.get_or_init(|| why);
                    break;
                }
                done += volume(&tile);
            }
            done
        };
        let timed_work = || {
            if let (Some(start), done @ 1..) = (now(), with_default_float_mode(work)) {
                let cost = start.elapsed().as_nanos() as f32 / done as f32;
                self.cost.store(cost.to_bits(), Ordering::Relaxed);
            }
        };
        match tiles.count().min(threads as u64) {
            1 => timed_work(),
            threads => rayon::in_place_scope(|scope| {
                for _ in 1..threads.min(rayon::current_num_threads() as u64 + 1) {
                    scope.spawn(|_| _ = with_default_float_mode(work));
                }
                timed_work();
            }),
        }
        stopped.get().map_or(Ok(()), |&why| Err(budget.error(why)))
    }
}

fn volume(job: &Job) -> u64 {
    let sides = [&job.x, &job.y, &job.z].map(|side| side.len() as u64);
    sides.into_iter().fold(1, u64::saturating_mul)
}

fn least_common_multiple(a: u32, b: u32) -> u32 {
    let (mut divisor, mut rest) = (a, b);
    while rest != 0 {
        (divisor, rest) = (rest, divisor % rest);
    }
    a / divisor * b
}

/// A grid over a job, whose inner lines lie on multiples of the grain.
struct Tiles([Cuts; 3]);

struct Cuts {
    range: Range<u32>,
    origin: u64,
    step: u64,
    count: u64,
}

impl Tiles {
    /// Tiles of about `volume` invocations, which take whole rows first, and then whole planes.
    fn new(job: &Job, grain: [u32; 3], volume: u64) -> Self {
        let [_, grain_y, grain_z] = grain.map(u64::from);
        let x = Cuts::new(&job.x, grain[0], volume / (grain_y * grain_z));
        let rows = (volume / (x.span() * grain_z)).min(BAND_HEIGHT.max(BAND_AREA / x.span()));
        let y = Cuts::new(&job.y, grain[1], rows);
        let planes = match x.count * y.count {
            1 => volume / (x.span() * y.span()),
            _ => 1,
        };
        Self([x, y, Cuts::new(&job.z, grain[2], planes)])
    }

    fn count(&self) -> u64 {
        let counts = self.0.iter().map(|cuts| cuts.count);
        counts.fold(1, u64::saturating_mul)
    }

    fn get(&self, index: u64) -> Option<Job> {
        let [x, y, z] = &self.0;
        let (row, plane) = (index / x.count, index / x.count / y.count);
        (plane < z.count).then(|| Job {
            x: x.piece(index % x.count),
            y: y.piece(row % y.count),
            z: z.piece(plane),
        })
    }
}

impl Cuts {
    /// Pieces of at most `wanted`, or of one grain.
    fn new(range: &Range<u32>, grain: u32, wanted: u64) -> Self {
        let origin = u64::from(range.start - range.start % grain);
        let (whole, grain) = (u64::from(range.end) - origin, u64::from(grain));
        let step = match wanted >= range.len() as u64 {
            true => whole,
            false => (wanted / grain).max(1) * grain,
        };
        Self {
            range: range.clone(),
            origin,
            step,
            count: whole.div_ceil(step),
        }
    }

    fn span(&self) -> u64 {
        self.step.min(self.range.len() as u64)
    }

    fn piece(&self, index: u64) -> Range<u32> {
        let (start, end) = (u64::from(self.range.start), u64::from(self.range.end));
        let line = |index: u64| (self.origin + index * self.step).clamp(start, end) as u32;
        line(index)..line(index + 1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tiles_cover_a_job_once_and_meet_on_the_grain() {
        let (x, y, z) = (5..203, 3..77, 0..4);
        let job = Job { x, y, z };
        for wanted in [0, 1, 50, 700, 5000, 30_000, 1 << 20] {
            let tiles = Tiles::new(&job, [16, 2, 2], wanted);
            let mut seen = std::collections::HashSet::new();
            for tile in (0..).map_while(|index| tiles.get(index)) {
                assert!(tile.x.start == 5 || tile.x.start % 16 == 0);
                assert!(tile.y.start == 3 || tile.y.start % 2 == 0);
                assert!(tile.z.start % 2 == 0);
                for z in tile.z {
                    for y in tile.y.clone() {
                        assert!(tile.x.clone().all(|x| seen.insert([x, y, z])));
                    }
                }
            }
            assert_eq!(seen.len() as u64, volume(&job));
        }
    }
}
