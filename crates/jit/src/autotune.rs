//! Times a kernel's other shapes on real work, and keeps the fastest.
//!
//! Every shape gives the same bits, and no model tells their speed on an unknown CPU. So a kernel
//! starts in its likeliest shape, and earns a small share of the time that it runs for. That pays
//! to compile one challenger after another, and to run it beside the champion on jobs that have
//! just been done. A short job never earns a second compile.

use std::io;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant};

use shadelane_ir::launch::{Job, Kernel, Stopped, Watch, Words};
use shadelane_ir::{Module, Region};
use shadelane_lanes::{Optimized, Shape};
use shadelane_opt::Passes;

use crate::{Error, Executable, Isa, Program, compile_in_shape};

/// The search may take one part in so many of the time that the kernel runs: at first, and once it
/// draws the same pixels again, as an animation does.
const FIRST_SHARE: u64 = 256;
const LATER_SHARE: u64 = 8;
/// The least job that shows what a shape can do: a whole step of any shape fits in it.
const TRIAL_SIZE: [u32; 2] = [128, 32];
const TRIAL_AREA: usize = (TRIAL_SIZE[0] * TRIAL_SIZE[1]) as usize;
/// A job that takes longer is tried in part. One that takes less is tried more than once.
const TRIAL_TIME: Duration = Duration::from_micros(200);
const TRIALS: usize = 8;
/// A challenger must take less than this share of the champion's time.
const WINS_BELOW: f64 = 0.98;
/// It is given up if its first two trials are both over this.
const HOPELESS: f64 = 1.15;
/// A kernel that is nested deeper is not compiled again, since a worker's stack may be small.
const MAX_NESTING: u32 = 32;

/// A kernel that looks for its fastest shape as it runs.
pub struct Tuned {
    /// Each in turn, so that finding the latest takes no lock that threads would fight over.
    champions: Box<[OnceLock<Executable>]>,
    is_searching: AtomicBool,
    /// Where the first job started, and whether a later one has come back there.
    origin: OnceLock<[u32; 3]>,
    has_returned: AtomicBool,
    /// The nanoseconds that the search has earned.
    earned: AtomicU64,
    search: Mutex<Option<Search>>,
}

struct Search {
    kernel: Optimized,
    /// The shapes not yet tried, the likeliest first.
    untried: Vec<Shape>,
    challenger: Option<Executable>,
    /// The champion's and the challenger's seconds in each trial.
    trials: Vec<[f64; 2]>,
    compile_time: Duration,
    spent: Duration,
}

/// A kernel that is compiled in its likeliest shape, and not yet loaded.
pub struct Untuned {
    program: Program,
    search: Option<Search>,
}

/// Like [`compile`](crate::compile), but keeps what it takes to try other shapes.
///
/// The first `skipped` shapes go to the end of the list, so that tests can reach each.
pub fn compile_for_tuning(
    kernel: Module,
    isa: Isa,
    skipped: usize,
    passes: &mut Passes,
) -> Result<Untuned, Error> {
    let kernel = Optimized::new(kernel, isa.machine(), passes)?;
    let mut untried = kernel.shapes();
    let skipped = skipped % untried.len();
    untried.rotate_left(skipped);
    let (first, start) = (untried.remove(0), Instant::now());
    let program = kernel
        .in_shape_or_smallest(first, |shape| compile_in_shape(&kernel, shape, isa, passes))?;
    let can_search = !untried.is_empty()
        && kernel.is_repeatable()
        && !is_deeper(&kernel.module().entry().body, MAX_NESTING);
    let search = can_search.then(|| Search {
        kernel,
        untried,
        challenger: None,
        trials: Vec::new(),
        compile_time: start.elapsed(),
        spent: Duration::ZERO,
    });
    Ok(Untuned { program, search })
}

fn is_deeper(region: &Region, depth: u32) -> bool {
    let mut inner = region.nodes.iter().flat_map(|node| node.regions());
    inner.any(|inner| depth == 0 || is_deeper(inner, depth - 1))
}

impl Untuned {
    /// Fails as [`Program::load`] does.
    pub fn load(self) -> io::Result<Tuned> {
        let later = self
            .search
            .iter()
            .flat_map(|own| &own.untried)
            .map(|_| OnceLock::new());
        Ok(Tuned {
            champions: [self.program.load()?.into()]
                .into_iter()
                .chain(later)
                .collect(),
            is_searching: AtomicBool::new(self.search.is_some()),
            origin: OnceLock::new(),
            has_returned: AtomicBool::new(false),
            earned: AtomicU64::new(0),
            search: Mutex::new(self.search),
        })
    }
}

impl Tuned {
    /// Whether there are shapes still to try.
    pub fn is_searching(&self) -> bool {
        self.is_searching.load(Relaxed)
    }

    fn champion(&self) -> &Executable {
        self.champions
            .iter()
            .map_while(OnceLock::get)
            .last()
            .expect("there is a first")
    }

    /// Adds a job's share to what the search has earned, and gives the total.
    fn earn(&self, trial: &Trial) -> Duration {
        let Job { x, y, z } = trial.job;
        if self.origin.set([x.start, y.start, z.start]).is_err()
            && let Some(origin) = self.origin.get()
            && [x, y, z]
                .iter()
                .zip(origin)
                .all(|(range, at)| range.contains(at))
        {
            self.has_returned.store(true, Relaxed);
        }
        let share = if self.has_returned.load(Relaxed) {
            LATER_SHARE
        } else {
            FIRST_SHARE
        };
        let part = trial.took.as_nanos() as u64 / share;
        Duration::from_nanos(self.earned.fetch_add(part, Relaxed) + part)
    }

    /// Takes the search one step on, if it can afford to and no other thread is at it.
    fn search(&self, trial: &Trial) -> Result<(), Stopped> {
        let earned = self.earn(trial);
        let Ok(mut guard) = self.search.try_lock() else {
            return Ok(());
        };
        let Some(search) = guard.as_mut() else {
            return Ok(());
        };
        let price = match search.challenger {
            None => search.compile_time,
            Some(_) => Duration::ZERO,
        };
        if search.spent + price > earned {
            return Ok(());
        }
        let start = Instant::now();
        if let Some(winner) = search.step(self.champion(), trial)? {
            let vacant = self.champions.iter().find(|own| own.get().is_none());
            _ = vacant.expect("each shape has a place").set(winner);
        }
        search.spent += start.elapsed();
        if search.challenger.is_none() && search.untried.is_empty() {
            self.is_searching.store(false, Relaxed);
            *guard = None;
        }
        Ok(())
    }
}

impl Kernel for Tuned {
    fn run(&self, job: &Job, bindings: &[Words<'_>], watch: &Watch<'_>) -> Result<(), Stopped> {
        self.champion().run(job, bindings, watch)
    }

    fn run_and_tune(
        &self,
        job: &Job,
        bindings: &[Words<'_>],
        watch: &Watch<'_>,
    ) -> Result<(), Stopped> {
        let champion = self.champion();
        let is_telling = job.x.len().saturating_mul(job.y.len()) >= TRIAL_AREA * 3 / 4;
        if !(is_telling && self.is_searching()) {
            return champion.run(job, bindings, watch);
        }
        let start = Instant::now();
        champion.run(job, bindings, watch)?;
        self.search(&Trial {
            job,
            bindings,
            watch,
            took: start.elapsed(),
        })
    }

    fn grain(&self) -> [u32; 2] {
        self.champion().grain()
    }
}

/// A job that has been done, and so may be done again.
struct Trial<'a> {
    job: &'a Job,
    bindings: &'a [Words<'a>],
    watch: &'a Watch<'a>,
    took: Duration,
}

impl Trial<'_> {
    /// The best seconds of each kernel. `number` picks the part of a long job.
    fn time(&self, kernels: [&Executable; 2], number: usize) -> Result<[f64; 2], Stopped> {
        let mut job = self.job.clone();
        if self.took > TRIAL_TIME {
            let height = job
                .y
                .len()
                .min(TRIAL_AREA / job.x.len().min(TRIAL_SIZE[0] as usize));
            let width = (TRIAL_AREA / height).next_multiple_of(TRIAL_SIZE[0] as usize);
            job.x.start += (number * 5 % (job.x.len() / width).max(1) * width) as u32;
            job.x.end = job.x.end.min(job.x.start + width as u32);
            job.y.end = job.y.start + height as u32;
            job.z.end = job.z.start + 1;
        }
        let (start, mut best) = (Instant::now(), [f64::INFINITY; 2]);
        for _ in 0..3 {
            for side in [1, 0] {
                let start = Instant::now();
                kernels[side].run(&job, self.bindings, self.watch)?;
                best[side] = best[side].min(start.elapsed().as_secs_f64());
            }
            if start.elapsed() > 2 * TRIAL_TIME {
                break;
            }
        }
        Ok(best)
    }
}

impl Search {
    /// Compiles the next challenger, or gives it one trial. Gives it back if it has won.
    fn step(
        &mut self,
        champion: &Executable,
        trial: &Trial,
    ) -> Result<Option<Executable>, Stopped> {
        let Some(challenger) = &self.challenger else {
            self.challenger = self.compile_next(champion, trial.watch);
            return Ok(None);
        };
        self.trials
            .push(trial.time([champion, challenger], self.trials.len())?);
        let Some(has_won) = verdict(&mut self.trials) else {
            return Ok(None);
        };
        self.trials.clear();
        Ok(self.challenger.take().filter(|_| has_won))
    }

    /// Shapes that resemble the champion's go first, since the search may never earn the rest.
    fn compile_next(&mut self, champion: &Executable, watch: &Watch) -> Option<Executable> {
        let (best, mut shapes) = (champion.program(), self.untried.iter());
        let next = shapes.position(|shape| shape.resembles(&best.shape));
        let shape = self.untried.remove(next.unwrap_or(0));
        let program = compile_in_shape(
            &self.kernel,
            shape,
            best.isa,
            &mut Passes::watched_by(*watch),
        );
        Some(program.ok()?.load().ok()?.sharing_backoff(champion))
    }
}

/// Whether the challenger has won, once that is known. Its best and worst trials do not count, since
/// another process may have taken the CPU during either.
fn verdict(trials: &mut [[f64; 2]]) -> Option<bool> {
    let ratio = |&[champion, challenger]: &[f64; 2]| challenger / champion;
    if trials.len() >= 2 && trials.iter().all(|trial| ratio(trial) > HOPELESS) {
        return Some(false);
    }
    if trials.len() < TRIALS {
        return None;
    }
    trials.sort_by(|a, b| ratio(a).total_cmp(&ratio(b)));
    let total = |side: usize| trials[1..TRIALS - 1].iter().map(|trial| trial[side]).sum();
    Some(ratio(&[total(0), total(1)]) < WINS_BELOW)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_challenger_wins_on_its_total_without_the_extremes() {
        let mut trials = [[1.0, 0.9]; TRIALS];
        assert_eq!(verdict(&mut trials[1..]), None);
        trials[3] = [1.0, 50.0];
        assert_eq!(verdict(&mut trials), Some(true));

        let mut trials = [[1.0, 1.0]; TRIALS];
        trials[0] = [50.0, 1.0];
        assert_eq!(verdict(&mut trials), Some(false));
    }

    #[test]
    fn a_far_slower_challenger_is_given_up_early() {
        assert_eq!(verdict(&mut [[1.0, 1.5]]), None);
        assert_eq!(verdict(&mut [[1.0, 1.5], [1.0, 1.0]]), None);
        assert_eq!(verdict(&mut [[1.0, 1.5], [2.0, 2.6]]), Some(false));
    }
}
