//! What a compiled shader costs, for people and as JSON.

use std::collections::BTreeMap;
use std::fmt;

use indexmap::IndexMap;
use serde::{Serialize, Serializer};
use shadelane_ir::Span;

use crate::LoopCount;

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

/// Sums charges by line, in source order.
pub fn cost_by_line(charges: &[Charge], locate: impl Fn(Span) -> Option<Line>) -> Vec<LineCost> {
    let mut units: IndexMap<&'static str, f64> = IndexMap::new();
    let mut by_span: BTreeMap<Span, Vec<&Charge>> = BTreeMap::new();
    for charge in charges {
        units.insert(charge.unit, 0.0);
        by_span.entry(charge.span).or_default().push(charge);
    }
    let mut lines = BTreeMap::new();
    for (span, charges) in by_span {
        let place = (span != Span::default()).then(|| locate(span)).flatten();
        let sums = lines.entry(place.unwrap_or_default());
        let sums = sums.or_insert_with(|| units.clone());
        charges.iter().for_each(|c| sums[c.unit] += c.amount);
    }
    let figures = |sums: IndexMap<&'static str, f64>| {
        let add = |all: Program, (unit, sum)| all.with(unit, sum, Better::Neither);
        sums.into_iter().fold(Program::default(), add).stats
    };
    let lines = lines.into_iter().map(|(place, sums)| LineCost {
        place,
        cost: figures(sums),
    });
    lines.collect()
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
    pub loops: Vec<LoopLine>,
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
                writeln!(f, "  {name:<20}{:>10}", short(figure.value))?;
            }
            if let Some(bound) = program.bound {
                writeln!(f, "  {:<20}{bound:>10}", "bound by")?;
            }
        }
        self.loops.iter().try_for_each(|own| writeln!(f, "{own}"))?;
        let Some(first) = self.lines.first() else {
            return Ok(());
        };
        let width = |unit: &str| unit.len().max(7) + 2;
        writeln!(f)?;
        for unit in first.cost.keys() {
            write!(f, "{unit:>0$}", width(unit))?;
        }
        writeln!(f, "  line")?;
        for LineCost { place, cost } in &self.lines {
            for (unit, figure) in cost {
                write!(f, "{:>1$}", short(figure.value), width(unit))?;
            }
            let (line, text) = (place.line, place.text.trim());
            match line {
                0 => writeln!(f, "        (inputs, outputs and moves)")?,
                _ if place.file == self.file => writeln!(f, "  {line:>4}  {text}")?,
                _ => writeln!(f, "  {}:{line}  {text}", place.file)?,
            }
        }
        Ok(())
    }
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
        let lines = cost_by_line(&charges, |span| {
            Some(Line {
                line: span.start / 10,
                ..Line::default()
            })
        });
        let row = |l: &LineCost| (l.place.line, l.cost["a"].value, l.cost["b"].value);
        let rows: Vec<_> = lines.iter().map(row).collect();
        assert_eq!(rows, [(1, 0.0, 1.5), (2, 3.0, 0.0)]);
    }
}
