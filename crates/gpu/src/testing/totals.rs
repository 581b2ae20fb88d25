//! Adds up what the programs of a corpus cost, by who made them.

use indexmap::IndexMap;

use super::announce;

/// A table with a row for each maker and a column for each figure.
pub struct Totals {
    columns: &'static [&'static str],
    /// How many cases each row has, and their sums.
    rows: IndexMap<&'static str, (u32, Vec<f64>)>,
}

impl Totals {
    pub fn new(columns: &'static [&'static str]) -> Self {
        let rows = IndexMap::new();
        Self { columns, rows }
    }

    /// Adds one case to a row, and prints its figures for `--nocapture`.
    pub fn add(&mut self, case: &str, row: &'static str, figure: impl Fn(&str) -> f64) {
        let figures: Vec<f64> = self.columns.iter().map(|name| figure(name)).collect();
        println!("{case:24}{row:14}{}", cells(&figures));
        let empty = (0, vec![0.0; figures.len()]);
        let (cases, sums) = self.rows.entry(row).or_insert(empty);
        *cases += 1;
        for (sum, figure) in sums.iter_mut().zip(figures) {
            *sum += figure;
        }
    }

    pub fn get(&self, row: &str, column: &str) -> f64 {
        let column = self.columns.iter().position(|&name| name == column);
        self.rows[row].1[column.expect("the table has this column")]
    }

    pub fn print(&self, title: &str) {
        let mut text = format!("\n{title:16}cases");
        text.extend(self.columns.iter().map(|name| format!("{name:>14}")));
        for (row, (cases, sums)) in &self.rows {
            text += &format!("\n{row:16}{cases:5}{}", cells(sums));
        }
        announce(&text);
    }
}

fn cells(figures: &[f64]) -> String {
    figures.iter().map(|sum| format!("{sum:14.0}")).collect()
}
