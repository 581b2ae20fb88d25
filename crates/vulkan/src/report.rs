//! What the driver tells the user: errors, a shader's faults, and the time by pipeline.

use std::fmt::Display;
use std::io::Write;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Once};
use std::time::Duration;

use parking_lot::Mutex;
use rustc_hash::FxHashSet;
use shadelane::Stage;
use shadelane::debug::{Fault, FaultLog};

use crate::abi;
use crate::settings::SETTINGS;

pub fn say(message: impl Display) {
    _ = writeln!(std::io::stderr(), "shadelane: {message}");
}

/// A pipeline's name, and what it has cost.
pub struct Account {
    number: u64,
    entry_points: String,
    /// What the application calls it.
    pub label: Mutex<String>,
    uses: AtomicU64,
    nanoseconds: AtomicU64,
}

static PROFILE: Mutex<Vec<Arc<Account>>> = Mutex::new(Vec::new());

impl Account {
    pub fn open(entry_points: String) -> Arc<Self> {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        Arc::new(Self {
            number: COUNT.fetch_add(1, Relaxed) + 1,
            entry_points,
            label: Mutex::default(),
            uses: AtomicU64::new(0),
            nanoseconds: AtomicU64::new(0),
        })
    }

    /// Counts one draw or dispatch.
    pub fn charge(self: &Arc<Self>, time: Duration) {
        static HOOK: Once = Once::new();
        if SETTINGS.profiles && self.uses.fetch_add(1, Relaxed) == 0 {
            HOOK.call_once(|| abi::at_exit(print_profile));
            PROFILE.lock().push(Arc::clone(self));
        }
        self.nanoseconds.fetch_add(time.as_nanos() as u64, Relaxed);
    }
}

impl Display for Account {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "pipeline {}", self.number)?;
        if let label @ [_, ..] = self.label.lock().as_bytes() {
            write!(f, " {:?}", String::from_utf8_lossy(label))?;
        }
        write!(f, " ({})", self.entry_points)
    }
}

extern "C" fn print_profile() {
    let mut accounts = Vec::from_iter(
        PROFILE
            .lock()
            .iter()
            .map(|own| (own.nanoseconds.load(Relaxed), Arc::clone(own))),
    );
    accounts.sort_by_key(|(time, _)| std::cmp::Reverse(*time));
    let total = accounts.iter().map(|(time, _)| time).sum::<u64>().max(1) as f64;
    let row = |(time, account): &(u64, Arc<Account>)| {
        let (milliseconds, share) = (*time as f64 / 1e6, *time as f64 / total * 100.0);
        format!(
            "\n{milliseconds:12.2} {share:5.1}% {:8}  {account}",
            account.uses.load(Relaxed)
        )
    };
    let rows = String::from_iter(accounts.iter().map(row));
    say(format_args!(
        "time by pipeline\n{:>12} {:>6} {:>8}{rows}",
        "ms", "share", "calls"
    ));
}

/// Tells each of a shader's faults once.
pub struct FaultReporter {
    log: FaultLog,
    stage: Stage,
    told: Mutex<FxHashSet<String>>,
}

impl FaultReporter {
    pub fn new(log: FaultLog, stage: Stage) -> Self {
        Self {
            log,
            stage,
            told: Mutex::default(),
        }
    }

    pub fn tell_new(&self, pipeline: &Account) {
        for fault in self.log.faults() {
            let Fault {
                file,
                line,
                column,
                expression,
                problem,
                example: [x, y, z],
                ..
            } = &fault;
            let file = if file.is_empty() { "shader" } else { file };
            let headline = format!("{file}:{line}:{column}: `{expression}` {problem}");
            if !self.told.lock().insert(headline.clone()) {
                continue;
            }
            let place = match self.stage {
                Stage::Vertex => format!("vertex {x} of instance {y}"),
                Stage::Fragment => format!("pixel {x},{y}"),
                _ => format!("invocation {x},{y},{z}"),
            };
            let (count, operands) = (fault.count, fault.operands.join(", "));
            say(format_args!(
                "{pipeline}: {headline}\n    {count} so far; one is {place}\n    operands: {operands}"
            ));
        }
    }
}
