//! A trace as text to read from top to bottom.

use std::fmt::{self, Display, Formatter};

use crate::variable::value_text;
use crate::{Event, Trace};

/// Calls that are deeper than this are indented no further.
const MAX_INDENT: usize = 32;

impl Trace {
    /// Each line that ran, each call, and each value that was written.
    pub fn log(&self) -> impl Display {
        self.log_of(Focus::default())
    }

    /// As [`Trace::log`], with only what is in focus.
    pub fn log_of<'a>(&'a self, focus: Focus<'a>) -> impl Display {
        Log(self, focus)
    }
}

/// A part of a trace. An empty list holds to nothing.
#[derive(Clone, Copy, Debug, Default)]
pub struct Focus<'a> {
    /// Only the lines of the functions of these names, and the results of their calls.
    pub functions: &'a [String],
    /// Only the writes to these variables or members, under the lines that made them.
    pub variables: &'a [String],
}

impl Focus<'_> {
    /// Whether a slot of this name is in it.
    pub fn has_slot(&self, name: &str) -> bool {
        let mut rests = self
            .variables
            .iter()
            .filter_map(|own| name.strip_prefix(own.as_str()));
        self.variables.is_empty()
            || rests.any(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
    }
}

struct Log<'a>(&'a Trace, Focus<'a>);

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
        let (focus, is_whole) = (self.1, self.1.variables.is_empty());
        // For each call: whether it is in focus, and its line, while that is yet to be printed.
        let mut calls = vec![(focus.functions.is_empty(), None)];
        let mut depth = 0;
        for run in events.chunk_by(is_next_component) {
            if let Event::Enter(number) = run[0] {
                let is_named = focus
                    .functions
                    .iter()
                    .any(|own| own == trace.function_name(number));
                calls.push((is_named || focus.functions.is_empty(), None));
            }
            let top = calls.len() - 1;
            let is_in_focus = calls[top].0;
            let has_heading = is_in_focus && is_whole;
            depth -= usize::from(has_heading && matches!(run[0], Event::Exit(_)));
            let indent = format_args!("{:1$}", "", 2 * depth.min(MAX_INDENT));
            let function = |number: u32| &trace.functions[number as usize];
            let heading = |line: u32| {
                format!(
                    "{indent}{}: {}",
                    trace.place(line),
                    trace.line(line).unwrap_or_default().trim()
                )
            };
            match run[0] {
                Event::Line(line) if has_heading => writeln!(f, "{}", heading(line))?,
                Event::Line(line) => calls[top].1 = Some(line),
                Event::Write { slot: number, .. } => {
                    let slot = &trace.slots[number as usize];
                    let is_for_caller = slot.is_return_value && top > 0 && calls[top - 1].0;
                    if (is_in_focus || is_for_caller) && focus.has_slot(&slot.name) {
                        if let Some(line) = calls[top].1.take().filter(|_| !is_whole) {
                            writeln!(f, "{}", heading(line))?;
                        }
                        let margin = if depth > 0 || !is_whole { "    " } else { "" };
                        writeln!(f, "{indent}{margin}{}", self.assignment(number, run))?;
                    }
                }
                Event::Enter(number) if has_heading => {
                    writeln!(f, "{indent}enter {}", function(number))?
                }
                Event::Exit(number) if has_heading => {
                    writeln!(f, "{indent}exit {}", function(number))?
                }
                _ => {}
            }
            depth += usize::from(has_heading && matches!(run[0], Event::Enter(_)));
            calls.truncate(top + usize::from(!matches!(run[0], Event::Exit(_))));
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
