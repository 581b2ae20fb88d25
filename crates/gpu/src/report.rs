//! What a compiled shader costs, for people and as JSON.

use std::collections::BTreeMap;
use std::fmt;

use indexmap::IndexMap;
use serde::{Serialize, Serializer};
use shadelane_ir::Span;

use crate::{LateDepth, LoopCount};

/// Starts the name of a figure that counts the code in each loop as often as it runs.
pub(crate) const WEIGHTED: &str = "weighted_";
pub(crate) const LOOPS: &str = "loops";
pub(crate) const UNKNOWN_LOOPS: &str = "unknown_loops";

/// Which way a figure may not move without failing a comparison with a baseline.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Better {
    Lower,
    Higher,
    /// It explains a cost and is not one itself.
    Neither,
}

/// One number of a [`Program`]. In JSON it is the number alone.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Figure {
    pub value: f64,
    pub better: Better,
}

impl Serialize for Figure {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.value.fract() == 0.0 {
            true => serializer.serialize_i64(self.value as i64),
            false => serializer.serialize_f64(self.value),
        }
    }
}

/// The figures of one program of a binary.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Program {
    pub stats: IndexMap<&'static str, Figure>,
    /// The unit that limits its speed, where the target has a model of that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bound: Option<&'static str>,
}

impl Program {
    /// Adds a figure. It is kept to six decimals, so that it comes back from JSON unchanged.
    pub fn with(mut self, name: &'static str, value: impl Into<f64>, better: Better) -> Self {
        let value = (value.into() * 1e6).round() / 1e6;
        self.stats.insert(name, Figure { value, better });
        self
    }

    /// Adds what the cheapest and the costliest path take.
    pub fn with_paths(self, names: [&'static str; 2], costs: [f64; 2]) -> Self {
        self.with(names[0], costs[0], Better::Neither)
            .with(names[1], costs[1], Better::Neither)
    }

    /// Adds how many loops have no known count, and so are weighted as if they ran once.
    pub fn with_unknown_loops(self, loops: &[LoopCount]) -> Self {
        let unknown = loops.iter().filter(|own| own.iterations.is_none());
        self.with(UNKNOWN_LOOPS, unknown.count() as u32, Better::Lower)
    }
}

/// Some of a program's cost, and the source that caused it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Charge {
    pub span: Span,
    /// What is counted, such as `inst`.
    pub unit: &'static str,
    pub amount: f64,
}

/// A line of the source.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Line {
    pub file: String,
    /// From 1. Line 0 stands for code that no line asked for.
    pub line: u32,
    #[serde(skip)]
    pub text: String,
}

/// What one line costs.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct LineCost {
    #[serde(flatten)]
    pub place: Line,
    pub cost: IndexMap<&'static str, Figure>,
    /// Its share of the whole cost.
    pub percent: f64,
}

/// What one function's own lines cost, in all its calls.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct FunctionCost {
    /// Empty for code that no line asked for.
    pub name: String,
    pub cost: IndexMap<&'static str, Figure>,
    pub percent: f64,
}

/// A line that delays the work on depth.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct LateDepthLine {
    #[serde(flatten)]
    pub place: Line,
    pub cause: LateDepth,
}

/// A loop of the compiled code. One that was unrolled is none.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct LoopLine {
    #[serde(flatten)]
    pub place: Line,
    /// The most that it runs, as a mean over its entries. `None` if its counters do not tell.
    pub iterations: Option<f64>,
}

impl fmt::Display for LoopLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}: ", self.place.file, self.place.line)?;
        match self.iterations {
            Some(count) => write!(f, "a loop of {} iterations", short(count)),
            None => f.write_str("a loop whose count is unknown, so its cost is for one iteration"),
        }
    }
}

/// Sums charges by their owners, the costliest first. Each has its percentage of all `time_units`.
fn cost_by<K: Ord + Default>(
    charges: &[Charge],
    time_units: &[&str],
    owner: impl Fn(Span) -> Option<K>,
) -> Vec<(K, IndexMap<&'static str, Figure>, f64)> {
    let mut units: IndexMap<&'static str, f64> = IndexMap::new();
    let mut by_span: BTreeMap<Span, Vec<&Charge>> = BTreeMap::new();
    for charge in charges {
        units.insert(charge.unit, 0.0);
        by_span.entry(charge.span).or_default().push(charge);
    }
    let mut owners = BTreeMap::new();
    for (span, charges) in by_span {
        let owner = (span != Span::default()).then(|| owner(span)).flatten();
        let sums = owners
            .entry(owner.unwrap_or_default())
            .or_insert_with(|| units.clone());
        charges.iter().for_each(|c| sums[c.unit] += c.amount);
    }
    let time = |sums: &IndexMap<_, f64>| {
        time_units
            .iter()
            .filter_map(|unit| sums.get(unit))
            .sum::<f64>()
    };
    let whole = owners
        .values()
        .map(time)
        .sum::<f64>()
        .max(f64::MIN_POSITIVE);
    let row = |(owner, sums)| {
        let percent = (time(&sums) / whole * 1e4).round() / 100.0;
        let add = |all: Program, (unit, sum)| all.with(unit, sum, Better::Neither);
        (
            owner,
            sums.into_iter().fold(Program::default(), add).stats,
            percent,
        )
    };
    let mut rows = Vec::from_iter(owners.into_iter().map(row));
    rows.sort_by(|a, b| b.2.total_cmp(&a.2));
    rows
}

/// The costliest first, by the sum of `time_units`.
pub fn cost_by_line(
    charges: &[Charge],
    time_units: &[&str],
    locate: impl Fn(Span) -> Option<Line>,
) -> Vec<LineCost> {
    let rows = cost_by(charges, time_units, locate).into_iter();
    rows.map(|(place, cost, percent)| LineCost {
        place,
        cost,
        percent,
    })
    .collect()
}

/// As [`cost_by_line`].
pub fn cost_by_function(
    charges: &[Charge],
    time_units: &[&str],
    locate: impl Fn(Span) -> Option<String>,
) -> Vec<FunctionCost> {
    let rows = cost_by(charges, time_units, locate).into_iter();
    rows.map(|(name, cost, percent)| FunctionCost {
        name,
        cost,
        percent,
    })
    .collect()
}

/// The cost and interface of one file. `Display` writes the costs for people.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Report {
    pub file: String,
    pub target: &'static str,
    /// `main`, and any other programs of the binary.
    pub programs: IndexMap<&'static str, Program>,
    #[serde(skip_serializing_if = "serde_json::Value::is_null")]
    pub interface: serde_json::Value,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub lines: Vec<LineCost>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub functions: Vec<FunctionCost>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub loops: Vec<LoopLine>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub late_depth: Vec<LateDepthLine>,
}

impl Report {
    /// One line of JSON. A baseline is any number of these.
    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("a report has only string keys")
    }
}

/// A number with no more decimals than it needs, and at most two.
pub(crate) fn short(value: f64) -> String {
    ((value * 100.0).round() / 100.0).to_string()
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (name, program) in &self.programs {
            writeln!(f, "{} ({}, {name})", self.file, self.target)?;
            for (&name, figure) in &program.stats {
                writeln!(f, "  {name:<26}{:>10}", short(figure.value))?;
            }
            if let Some(bound) = program.bound {
                writeln!(f, "  {:<26}{bound:>10}", "bound by")?;
            }
        }
        self.loops.iter().try_for_each(|own| writeln!(f, "{own}"))?;
        for LateDepthLine { place, cause } in &self.late_depth {
            match place.line {
                0 => writeln!(f, "{}: {cause}", self.file)?,
                line => writeln!(f, "{}:{line}: {cause}", place.file)?,
            }
        }
        const UNOWNED: &str = "(inputs, outputs and moves)";
        let functions = self.functions.iter().map(|own| {
            (
                own.percent,
                &own.cost,
                if own.name.is_empty() {
                    UNOWNED.to_owned()
                } else {
                    own.name.clone()
                },
            )
        });
        write_table(f, "function", functions.collect())?;
        let lines = self.lines.iter().map(
            |LineCost {
                 place,
                 cost,
                 percent,
             }| {
                let (line, text) = (place.line, place.text.trim());
                let label = match line {
                    0 => format!("      {UNOWNED}"),
                    _ if place.file == self.file => format!("{line:>4}  {text}"),
                    _ => format!("{}:{line}  {text}", place.file),
                };
                (*percent, cost, label)
            },
        );
        write_table(f, "line", lines.collect())
    }
}

fn write_table(
    f: &mut fmt::Formatter<'_>,
    heading: &str,
    rows: Vec<(f64, &IndexMap<&str, Figure>, String)>,
) -> fmt::Result {
    let Some((_, units, _)) = rows.first() else {
        return Ok(());
    };
    let width = |unit: &str| unit.len().max(7) + 2;
    write!(f, "\n{:>8}", "share")?;
    units
        .keys()
        .try_for_each(|unit| write!(f, "{unit:>0$}", width(unit)))?;
    writeln!(f, "  {heading}")?;
    for (percent, cost, label) in rows {
        write!(f, "{percent:>7.1}%")?;
        cost.iter()
            .try_for_each(|(unit, figure)| write!(f, "{:>1$}", short(figure.value), width(unit)))?;
        writeln!(f, "  {label}")?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn charges_are_summed_by_line() {
        let charge = |start, unit| Charge {
            span: Span { start, end: start },
            unit,
            amount: 1.5,
        };
        let charges = [charge(21, "a"), charge(11, "b"), charge(22, "a")];
        let lines = cost_by_line(&charges, &["a", "b"], |span| {
            Some(Line {
                line: span.start / 10,
                ..Line::default()
            })
        });
        let row = |l: &LineCost| (l.place.line, l.cost["a"].value, l.cost["b"].value);
        let rows: Vec<_> = lines.iter().map(row).collect();
        assert_eq!(rows, [(2, 3.0, 0.0), (1, 0.0, 1.5)]);
        assert_eq!(lines[0].percent, 66.67);
    }
}
