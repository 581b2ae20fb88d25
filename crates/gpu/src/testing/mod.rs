//! Test support: workloads whose results are known, from the corpus or the reference interpreter.

pub mod corpus;
mod oracle;
mod totals;

use std::collections::BTreeMap;
use std::io::Write;
use std::ops::Range;

use serde::Deserialize;

pub use oracle::{expect, random_workload};
pub use totals::Totals;

use crate::{Port, Results, Workload};

/// Prints past the test harness's capture, so that a plain `cargo test` shows it.
fn announce(text: &str) {
    _ = writeln!(std::io::stderr().lock(), "{text}");
}

/// The first `count` seeds, or those that `SHADELANE_SEEDS=0..2000` asks for.
pub fn seeds(count: u64) -> Range<u64> {
    let Ok(text) = std::env::var("SHADELANE_SEEDS") else {
        return 0..count;
    };
    let (first, end) = text.split_once("..").expect("a range such as 0..100");
    let [first, end] = [first, end].map(|number| number.parse().expect("a number"));
    first..end
}

/// A float passes if `|got - want| <= rel * max(floor, |want|)`. Any NaN equals any other.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
pub struct Tolerance {
    pub rel: f32,
    pub floor: f32,
}

/// Words that a run must give.
#[derive(Clone, Debug, PartialEq)]
pub struct Expected<T> {
    pub is_float: bool,
    pub words: T,
}

/// A workload, and what it must give.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TestSet {
    pub workload: Workload,
    /// For each invocation; `None` if it is discarded.
    pub outputs: BTreeMap<Port, Expected<Vec<Option<Vec<u32>>>>>,
    /// Every storage buffer after the run.
    pub buffers: BTreeMap<u32, Expected<Vec<u32>>>,
    pub tolerance: Tolerance,
}

impl TestSet {
    /// Names the first word of `results` that is wrong.
    pub fn check(&self, results: &Results) -> Result<(), String> {
        for (port, expected) in &self.outputs {
            for (invocation, want) in expected.words.iter().enumerate() {
                let place = format!("output {port} of invocation {invocation}");
                let got = results.outputs.get(port);
                match (got.and_then(|all| *all.get(invocation)?), want) {
                    (Some(got), Some(want)) => self.compare(&place, expected, &got, want)?,
                    (None, None) => {}
                    (None, Some(_)) => return Err(format!("{place} is missing")),
                    (Some(_), None) => return Err(format!("{place} should be discarded")),
                }
            }
        }
        for (binding, expected) in &self.buffers {
            let got = results.buffers.get(binding).map_or(&[][..], Vec::as_slice);
            self.compare(&format!("buffer {binding}"), expected, got, &expected.words)?;
        }
        Ok(())
    }

    fn compare<T>(
        &self,
        place: &str,
        &Expected { is_float, .. }: &Expected<T>,
        got: &[u32],
        want: &[u32],
    ) -> Result<(), String> {
        if got.len() < want.len() {
            return Err(format!("{place} is too short"));
        }
        let Tolerance { rel, floor } = self.tolerance;
        for (index, (&got, &want)) in got.iter().zip(want).enumerate() {
            let (a, b) = (f32::from_bits(got), f32::from_bits(want));
            let is_near = b.is_finite() && (a - b).abs() <= rel * floor.max(b.abs());
            if got != want && !(is_float && (is_near || a.is_nan() && b.is_nan())) {
                return Err(format!(
                    "{place}, word {index}: got {got:#010x} ({a:?}), want {want:#010x} ({b:?})"
                ));
            }
        }
        Ok(())
    }
}
