//! Compares reports with those of an earlier run, so that CI can catch a shader that got slower.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::Deserialize;

use crate::report::{Better, Figure, LOOPS, Program, Report, UNKNOWN_LOOPS, WEIGHTED, short};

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

/// The reports of an earlier run, by target and the file's name.
pub struct Baseline(BTreeMap<(String, String), Vec<StoredReport>>);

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
    /// What limits the comparison, such as a loop whose count is unknown.
    pub notes: Vec<String>,
}

impl Baseline {
    /// Reads what [`Report::to_json`] wrote for any number of files.
    pub fn parse(json: &str) -> Result<Self, serde_json::Error> {
        let json = json.trim_start_matches('\u{feff}');
        let reports = serde_json::Deserializer::from_str(json).into_iter::<StoredReport>();
        let mut by_name = BTreeMap::<_, Vec<_>>::new();
        for report in reports {
            let report = report?;
            let name = parts(&report.file).pop().unwrap_or_default().to_owned();
            by_name
                .entry((report.target.clone(), name))
                .or_default()
                .push(report);
        }
        Ok(Self(by_name))
    }

    pub fn compare(&self, reports: &[Report]) -> Comparison {
        let mut comparison = Comparison::default();
        let files: BTreeSet<_> = reports.iter().map(|report| parts(&report.file)).collect();
        for report in reports {
            let Some(stored) = self.find(report, &files) else {
                comparison.added.push(report.file.clone());
                continue;
            };
            comparison.compared += 1;
            let file = &report.file;
            if parts(&stored.file) != parts(file) {
                (comparison.notes).push(format!("{file}: compared with {}", stored.file));
            }
            let unknown = report.loops.iter().filter(|own| own.iterations.is_none());
            comparison.notes.extend(unknown.map(ToString::to_string));
            for (&name, program) in &report.programs {
                comparison.add(file, name, program, stored.programs.get(name));
            }
        }
        comparison
    }

    /// The report with this one's path, however it is spelled. Failing that, the one whose path ends
    /// most like it, as when a baseline was made in another folder, unless that is for one of `files`.
    fn find(&self, report: &Report, files: &BTreeSet<Vec<&str>>) -> Option<&StoredReport> {
        let wanted = parts(&report.file);
        let key = (report.target.to_owned(), wanted.last()?.to_string());
        let namesakes = self.0.get(&key)?.iter().map(|own| (parts(&own.file), own));
        if let Some((_, same)) = namesakes.clone().rfind(|(path, _)| *path == wanted) {
            return Some(same);
        }
        let likeness = |path: &[&str]| {
            let pairs = path.iter().rev().zip(wanted.iter().rev());
            pairs.take_while(|(a, b)| a == b).count()
        };
        let free = namesakes.filter(|(path, _)| !files.contains(path));
        let mut ranked: Vec<_> = free.map(|(path, own)| (likeness(&path), own)).collect();
        ranked.sort_by_key(|(likeness, _)| *likeness);
        match ranked[..] {
            [.., (second, _), (best, _)] if second == best => None,
            _ => Some(ranked.last()?.1),
        }
    }
}

/// A path's folders and name, with `.` and `..` worked out.
fn parts(path: &str) -> Vec<&str> {
    let mut parts = Vec::new();
    for part in path.split(['/', '\\']) {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|&last| last != "..") => _ = parts.pop(),
            _ => parts.push(part),
        }
    }
    parts
}

impl StoredProgram {
    fn loops(&self) -> Option<f64> {
        // R700's figures once lacked it. A loop there takes two entries of the stack.
        let has_room = self.stats.get("stack").is_none_or(|&stack| stack >= 2.0);
        (self.stats.get(LOOPS).copied()).or((!has_room).then_some(0.0))
    }

    /// A baseline may have no weighted figures. With no loops, they are the static ones.
    fn figure(&self, name: &str) -> Option<f64> {
        let implied = || match name {
            _ if self.loops() != Some(0.0) => None,
            LOOPS | UNKNOWN_LOOPS => Some(0.0),
            _ => self.stats.get(name.strip_prefix(WEIGHTED)?).copied(),
        };
        self.stats.get(name).copied().or_else(implied)
    }
}

impl Comparison {
    fn add(&mut self, file: &str, name: &'static str, new: &Program, old: Option<&StoredProgram>) {
        // A program that is new costs more than none did.
        let old_figure = |figure: &str| old.map_or(Some(0.0), |old| old.figure(figure));
        let has_fewer_loops =
            (new.stats.get(LOOPS)).is_some_and(|new| Some(new.value) < old_figure(LOOPS));
        let is_weighted = old_figure(UNKNOWN_LOOPS).is_some();
        if !is_weighted && new.stats.contains_key(UNKNOWN_LOOPS) {
            self.notes.push(format!(
                "{file} ({name}): the baseline counts each loop once, so loops are not weighed; \
                 make it again with --json"
            ));
        }
        for (&figure, &Figure { value, better }) in &new.stats {
            let Some(old) = old_figure(figure).filter(|old| (old - value).abs() > 1e-7) else {
                continue;
            };
            // Unrolling a loop spends code and registers to save time, which the weighted ones show.
            let is_static = !figure.starts_with(WEIGHTED) && figure != UNKNOWN_LOOPS;
            let has_twin = new.stats.contains_key(&*format!("{WEIGHTED}{figure}"));
            let is_regression = match better {
                _ if is_weighted && is_static && (has_twin || has_fewer_loops) => false,
                Better::Lower => value > old,
                Better::Higher => value < old,
                Better::Neither => false,
            };
            self.changes.push(Change {
                file: file.to_owned(),
                program: name,
                figure,
                old,
                new: value,
                is_regression,
            });
        }
    }

    /// Whether some file was compared, and none got worse.
    pub fn passes(&self) -> bool {
        self.compared > 0 && self.regressions() == 0
    }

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
        self.notes
            .iter()
            .try_for_each(|note| writeln!(f, "{note}"))?;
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
