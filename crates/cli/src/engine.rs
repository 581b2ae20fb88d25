//! The options that say where a shader runs.

use std::time::{Duration, Instant};

use anyhow::Result;
use shadelane::{Backend, RunOptions};

#[derive(clap::Args)]
#[command(next_help_heading = "Running")]
pub struct EngineArguments {
    /// What runs the shader: auto, avx512, avx2, neon, pipeline or reference. All give the same bits
    #[arg(long, value_name = "NAME", default_value = "auto")]
    backend: Backend,

    /// How many threads to use [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,

    /// Give up on a run that takes longer; `inf` for never [default: 60]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    time_limit: Option<Duration>,
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    match text.parse::<f64>() {
        Ok(seconds) if seconds > 0.0 => {
            Ok(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX))
        }
        _ => Err("expected a number above 0"),
    }
}

impl EngineArguments {
    /// Sizes the thread pool, so it must be called once, before any parallel work.
    pub fn start(&self) -> Result<RunOptions<'static>> {
        let threads = self.threads.map_or(0, usize::from);
        if threads > 0 {
            let pool = rayon::ThreadPoolBuilder::new();
            pool.num_threads(threads).build_global()?;
        }
        let defaults = RunOptions::default();
        Ok(RunOptions {
            backend: self.backend,
            threads,
            time_limit: self.time_limit.unwrap_or(defaults.time_limit),
            ..defaults
        })
    }
}

/// The shortest time that `work` takes, over as many runs as fit in `period`, and at least one.
pub fn fastest(period: Duration, mut work: impl FnMut() -> Result<()>) -> Result<Duration> {
    let (start, mut best) = (Instant::now(), Duration::MAX);
    loop {
        let before = Instant::now();
        work()?;
        best = best.min(before.elapsed());
        if start.elapsed() >= period {
            return Ok(best);
        }
    }
}
