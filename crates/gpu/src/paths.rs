//! The cheapest and the costliest way through a program, for one thread.

use std::ops::RangeInclusive;

use crate::Runs;

/// A clause, or a control-flow instruction. A program's loops are runs of these, each with a jump back.
#[derive(Clone, Debug)]
pub struct Step {
    /// Where it can go. With none, the thread ends.
    pub successors: Vec<usize>,
    pub runs: Runs,
}

/// The steps with each jump back replaced by the ways out of its loop.
pub struct Paths(Vec<Step>);

impl Paths {
    pub fn new(mut steps: Vec<Step>) -> Self {
        let mut ends: Vec<usize> = (0..steps.len()).collect();
        for (from, step) in steps.iter().enumerate() {
            step.successors
                .iter()
                .filter(|&&to| to < from)
                .for_each(|&to| ends[to] = from);
        }
        // An inner loop starts later, so it comes first.
        for (start, &end) in ends.iter().enumerate().rev() {
            if steps[end].successors.contains(&start) {
                unwind(&mut steps, start..=end);
            }
        }
        Self(steps)
    }

    /// The least and the most that the steps of any path add up to.
    pub fn extremes(&self, cost: impl Fn(usize) -> f64) -> [f64; 2] {
        let mut from = vec![[0.0; 2]; self.0.len() + 1];
        for (at, step) in self.0.iter().enumerate().rev() {
            let rests = step
                .successors
                .iter()
                .map(|&next| from[next.min(self.0.len())]);
            let [least, most] = rests
                .reduce(|a: [f64; 2], b| [a[0].min(b[0]), a[1].max(b[1])])
                .unwrap_or_default();
            from[at] = [
                least + cost(at) * step.runs.least,
                most + cost(at) * step.runs.most,
            ];
        }
        from[0]
    }
}

fn unwind(steps: &mut [Step], body: RangeInclusive<usize>) {
    let (start, end) = body.clone().into_inner();
    let mut exits = Vec::from_iter(
        steps[body.clone()]
            .iter()
            .flat_map(|step| &step.successors)
            .copied(),
    );
    exits.retain(|&to| to > end);
    exits.sort_unstable();
    exits.dedup();
    let outside = start
        .checked_sub(1)
        .map_or(1.0, |before| steps[before].runs.least);
    // A loop that surely repeats cannot be left before its body has run.
    let repeats = steps[start].runs.least > outside;
    for step in &mut steps[body] {
        if step.successors.contains(&start) {
            step.successors.retain(|&to| to != start);
            step.successors.extend(&exits);
        } else if repeats && step.successors.iter().any(|&to| to <= end) {
            step.successors.retain(|&to| to <= end);
        }
    }
}
