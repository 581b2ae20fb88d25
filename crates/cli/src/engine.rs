//! The options that say where a shader runs.

use std::str::FromStr;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use shadelane::{Backend, RunOptions};

use crate::console::Usage;

#[derive(Clone, Copy)]
enum Engine {
    Cpu(Backend),
    BifrostSimulator,
}

impl FromStr for Engine {
    type Err = <Backend as FromStr>::Err;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        match name {
            "bifrost" => Ok(Self::BifrostSimulator),
            _ => name.parse().map(Self::Cpu),
        }
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Running")]
pub struct EngineArguments {
    /// What runs the shader: auto, avx512, avx2, neon, pipeline or reference. All give the same bits.
    /// `run` also takes bifrost, a simulator of that GPU
    #[arg(long, value_name = "NAME", default_value = "auto")]
    backend: Engine,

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
    pub fn simulates_bifrost(&self) -> bool {
        matches!(self.backend, Engine::BifrostSimulator)
    }

    pub fn time_limit(&self) -> Duration {
        self.time_limit.unwrap_or(RunOptions::default().time_limit)
    }

    fn cpu_backend(&self) -> Result<Backend> {
        let Engine::Cpu(backend) = self.backend else {
            bail!(Usage(
                "--backend bifrost is for `run`, without --find-nan".into()
            ));
        };
        Ok(backend)
    }

    /// What was given, as the Vulkan driver reads it from the environment.
    pub fn variables(&self) -> Result<impl Iterator<Item = (&'static str, String)>> {
        let backend = Some(self.cpu_backend()?).filter(|&own| own != Backend::Auto);
        let all = [
            ("SHADELANE_BACKEND", backend.map(|own| own.to_string())),
            ("SHADELANE_THREADS", self.threads.map(|own| own.to_string())),
            (
                "SHADELANE_TIME_LIMIT",
                self.time_limit.map(|own| own.as_secs_f64().to_string()),
            ),
        ];
        Ok(all
            .into_iter()
            .filter_map(|(name, value)| Some((name, value?))))
    }

    /// Sizes the thread pool, so it must be called once, before any parallel work.
    pub fn start(&self) -> Result<RunOptions<'static>> {
        let backend = self.cpu_backend()?;
        let threads = self.threads.map_or(0, usize::from);
        if threads > 0 {
            let pool = rayon::ThreadPoolBuilder::new();
            pool.num_threads(threads).build_global()?;
        }

        Ok(RunOptions {
            backend,
            threads,
            time_limit: self.time_limit(),
            ..RunOptions::default()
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
