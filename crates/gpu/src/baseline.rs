//! Compares reports with those of an earlier run, so that CI can catch a shader that got slower.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::Deserialize;

use crate::report::{Better, Report, short};

#[derive(Deserialize)]
struct StoredProgram {
    stats: BTreeMap<String, f64>,
}

#[derive(Deserialize)]
struct StoredReport {
    file: String,
    target: String,
    programs: BTreeMap<String, StoredProgram>,
}

/// The reports of an earlier run, by target and file.
pub struct Baseline(BTreeMap<(String, String), StoredReport>);

/// A figure that differs from the baseline's.
#[derive(Clone, Debug, PartialEq)]
pub struct Change {
    pub file: String,
    pub program: &'static str,
    pub figure: &'static str,
    pub old: f64,
    pub new: f64,
    pub is_regression: bool,
}

/// How a run differs from its [`Baseline`].
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Comparison {
    pub changes: Vec<Change>,
    /// The files that the baseline lacks.
    pub added: Vec<String>,
    /// How many files both have.
    pub compared: usize,
}

impl Baseline {
    /// Reads what [`Report::to_json`] wrote for any number of files.
    pub fn parse(json: &str) -> Result<Self, serde_json::Error> {
        let json = json.trim_start_matches('\u{feff}');
        let reports = serde_json::Deserializer::from_str(json).into_iter::<StoredReport>();
        let keyed = |report: StoredReport| ((report.target.clone(), report.file.clone()), report);
        let reports: Result<_, _> = reports.map(|report| report.map(keyed)).collect();
        reports.map(Self)
    }

    pub fn compare(&self, reports: &[Report]) -> Comparison {
        let mut comparison = Comparison::default();
        for report in reports {
            let Some(stored) = self.0.get(&(report.target.into(), report.file.clone())) else {
                comparison.added.push(report.file.clone());
                continue;
            };
            comparison.compared += 1;
            for (&program, figures) in &report.programs {
                for (&figure, new) in &figures.stats {
                    let old = match stored.programs.get(program) {
                        Some(stored) => stored.stats.get(figure).copied(),
                        // A program that is new costs more than none did.
                        None => Some(0.0),
                    };
                    let Some(old) = old.filter(|old| (old - new.value).abs() > 1e-7) else {
                        continue;
                    };
                    comparison.changes.push(Change {
                        file: report.file.clone(),
                        program,
                        figure,
                        old,
                        new: new.value,
                        is_regression: match new.better {
                            Better::Lower => new.value > old,
                            Better::Higher => new.value < old,
                            Better::Neither => false,
                        },
                    });
                }
            }
        }
        comparison
    }
}

impl Comparison {
    /// How many files got worse.
    pub fn regressions(&self) -> usize {
        let worse = self.changes.iter().filter(|change| change.is_regression);
        BTreeSet::from_iter(worse.map(|change| &change.file)).len()
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for change in &self.changes {
            let (old, new) = (short(change.old), short(change.new));
            let (file, program, figure) = (&change.file, change.program, change.figure);
            write!(f, "{file} ({program}): {figure} {old} -> {new}")?;
            if change.old != 0.0 {
                write!(f, " ({:+.1}%)", (change.new / change.old - 1.0) * 100.0)?;
            }
            let verdict = if change.is_regression { "  worse" } else { "" };
            writeln!(f, "{verdict}")?;
        }
        for file in &self.added {
            writeln!(f, "{file}: not in the baseline")?;
        }
        let changed = BTreeSet::from_iter(self.changes.iter().map(|change| &change.file)).len();
        let (compared, worse) = (self.compared, self.regressions());
        writeln!(f, "{compared} compared, {changed} changed, {worse} worse")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::Program;

    fn report(file: &str, cycles: f64, threads: u32, inst: u32) -> Report {
        let main = Program::default()
            .with("cycles", cycles, Better::Lower)
            .with("threads", threads, Better::Higher)
            .with("inst", inst, Better::Neither);
        Report {
            file: file.into(),
            target: "chip",
            programs: [("main", main)].into(),
            ..Report::default()
        }
    }

    #[test]
    fn only_a_cost_that_got_worse_is_a_regression() {
        let stored = [report("a", 1.0 / 3.0, 2, 9), report("b", 2.0, 2, 9)];
        let baseline = Baseline::parse(&stored.each_ref().map(Report::to_json).join("\r\n"));
        let baseline = baseline.unwrap();
        assert_eq!(baseline.compare(&stored).changes, []);
        let worse = |report| baseline.compare(&[report]).regressions();
        assert_eq!(worse(report("b", 1.5, 2, 12)), 0);
        assert_eq!(worse(report("b", 2.5, 2, 9)), 1);
        assert_eq!(worse(report("b", 2.0, 1, 9)), 1);
        assert_eq!(baseline.compare(&[report("c", 9.0, 1, 9)]).added, ["c"]);
    }
}
