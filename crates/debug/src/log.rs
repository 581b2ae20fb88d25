//! A trace as text to read from top to bottom.

use std::fmt::{self, Display, Formatter};

use crate::variable::value_text;
use crate::{Event, Trace};

/// Calls that are deeper than this are indented no further.
const MAX_INDENT: usize = 32;

impl Trace {
    /// Each line that ran, each call, and each value that was written.
    pub fn log(&self) -> impl Display {
        Log(self)
    }
}

struct Log<'a>(&'a Trace);

impl Display for Log<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let trace = self.0;
        let events = &trace.events[..trace.discard.unwrap_or(trace.events.len())];
        let is_next_component = |a: &Event, b: &Event| match (*a, *b) {
            (Event::Write { slot: a, .. }, Event::Write { slot: b, .. }) => {
                b == a + 1 && trace.slots[b as usize].component > 0
            }
            _ => false,
        };
        let mut depth = 0;
        for run in events.chunk_by(is_next_component) {
            depth -= usize::from(matches!(run[0], Event::Exit(_)));
            let indent = format_args!("{:1$}", "", 2 * depth.min(MAX_INDENT));
            let function = |number: u32| &trace.functions[number as usize];
            match run[0] {
                Event::Line(line) => {
                    let text = trace.line(line).unwrap_or_default().trim();
                    writeln!(f, "{indent}line {line}: {text}")?;
                }
                Event::Write { slot, .. } => {
                    let margin = if depth > 0 { "    " } else { "" };
                    writeln!(f, "{indent}{margin}{}", self.assignment(slot, run))?;
                }
                Event::Enter(number) => writeln!(f, "{indent}enter {}", function(number))?,
                Event::Exit(number) => writeln!(f, "{indent}exit {}", function(number))?,
                Event::Scope(_) => {}
            }
            depth += usize::from(matches!(run[0], Event::Enter(_)));
        }
        if trace.is_discarded() {
            writeln!(f, "discarded")?;
        }
        Ok(())
    }
}

impl Log<'_> {
    /// Writes to neighbouring components of one scalar, vector or matrix.
    fn assignment(&self, first: u32, writes: &[Event]) -> String {
        let slot = &self.0.slots[first as usize];
        let bits: Vec<_> = writes.iter().map(|w| w.numbers()[2] as u32).collect();
        let (start, rows) = (usize::from(slot.component), usize::from(slot.rows));
        let end = start + bits.len();
        let is_whole = bits.len() == usize::from(slot.columns) * rows;
        let part = match "xyzw".get(start..end) {
            _ if is_whole => String::new(),
            Some(components) if rows == 1 => format!(".{components}"),
            _ if bits.len() == 1 => format!("[{}][{}]", start / rows, start % rows),
            _ if bits.len() == rows && start % rows == 0 => format!("[{}]", start / rows),
            _ => format!("({start}..{})", end - 1),
        };
        let value = value_text(slot.kind, if is_whole { slot.rows } else { 1 }, &bits);
        format!("{}{part} = {value}", slot.name)
    }
}
