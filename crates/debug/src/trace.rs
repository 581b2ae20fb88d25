//! One invocation's run, as plain data.

use std::fmt;
use std::path::Path;

use shadelane_ir::TraceSlot;

/// The most events that a trace may have.
pub const MAX_EVENTS: usize = 4_000_000;
/// The most parts that the path of a slot, such as `a[1].f`, may have.
const MAX_PATH_PARTS: usize = 512;

/// One step of a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    /// A statement on this line is about to run. Lines count from 1.
    Line(u32),
    /// A slot gets these bits.
    Write {
        /// Its place in [`Trace::slots`].
        slot: u32,
        /// The new value, of the slot's type.
        bits: u32,
    },
    /// The function at this place in [`Trace::functions`] is called.
    Enter(u32),
    /// That function returns.
    Exit(u32),
    /// The depth of scopes changes by this much.
    Scope(i32),
}

impl Event {
    /// The kind and the two numbers that Skia's format gives an event.
    pub(crate) fn numbers(self) -> [i32; 3] {
        match self {
            Event::Line(line) => [0, line as i32, 0],
            Event::Write { slot, bits } => [1, slot as i32, bits as i32],
            Event::Enter(function) => [2, function as i32, 0],
            Event::Exit(function) => [3, function as i32, 0],
            Event::Scope(change) => [4, change, 0],
        }
    }

    pub(crate) fn from_numbers([kind, first, second]: [i32; 3]) -> Option<Self> {
        let (slot, bits) = (first as u32, second as u32);
        Some(match kind {
            0 => Event::Line(first as u32),
            1 => Event::Write { slot, bits },
            2 => Event::Enter(first as u32),
            3 => Event::Exit(first as u32),
            4 => Event::Scope(first),
            _ => return None,
        })
    }
}

/// The lines, calls and values of one pixel or invocation. Its events are known to make sense.
#[derive(Clone, Debug, PartialEq)]
pub struct Trace {
    pub(crate) source: Vec<String>,
    /// The name of each file, and how many lines come before it. A trace of Skia's has none.
    pub(crate) files: Vec<(String, u32)>,
    pub(crate) slots: Vec<TraceSlot>,
    pub(crate) functions: Vec<String>,
    pub(crate) events: Vec<Event>,
    /// How many events came before a `discard`. The rest only close the scopes and calls.
    pub(crate) discard: Option<usize>,
}

/// Why there is no trace.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TraceError {
    /// It has more than [`MAX_EVENTS`] events.
    TooLong,
    /// It cannot be read, or makes no sense, for this reason.
    Damaged(String),
}

impl fmt::Display for TraceError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            TraceError::TooLong => write!(
                f,
                "the trace passes the limit of {MAX_EVENTS} events; a loop may be endless"
            ),
            TraceError::Damaged(why) => write!(f, "the trace is damaged: {why}"),
        }
    }
}

impl std::error::Error for TraceError {}

impl Trace {
    /// The program's lines. Those of included files follow the main file's.
    pub fn source(&self) -> &[String] {
        &self.source
    }

    /// The text of a line, counting from 1.
    pub fn line(&self, line: u32) -> Option<&str> {
        let index = (line as usize).checked_sub(1)?;
        self.source.get(index).map(String::as_str)
    }

    /// Says which lines are of which file: each name, and how many lines come before it.
    pub fn with_files(self, files: Vec<(String, u32)>) -> Self {
        Self { files, ..self }
    }

    /// The file that a line is of, which is empty if that is not known, and its number there.
    pub fn locate(&self, line: u32) -> (&str, u32) {
        let file = self.files.iter().rfind(|own| own.1 < line);
        file.map_or(("", line), |(name, before)| (name, line - before))
    }

    /// The line that is this one of a file, which may be named by its ending.
    pub fn line_of(&self, file: &str, line: u32) -> Option<u32> {
        let exact = self.files.iter().find(|own| own.0 == file);

        let (name, before) =
            exact.or_else(|| self.files.iter().find(|own| is_named(&own.0, file)))?;
        before
            .checked_add(line)
            .filter(|&joined| self.locate(joined).0 == name && self.line(joined).is_some())
    }

    /// As in `line 12`, or outside the first file `noise.glsl:3`.
    pub fn place(&self, line: u32) -> String {
        match self.locate(line) {
            (_, own) if own == line => format!("line {line}"),
            (file, own) => format!(
                "{}:{own}",
                Path::new(file).file_name().unwrap_or_default().display()
            ),
        }
    }

    /// The name of the function at this place in [`Trace::functions`].
    pub fn function_name(&self, function: u32) -> &str {
        let header = self.functions[function as usize]
            .split('(')
            .next()
            .unwrap_or_default();
        header.rsplit(' ').next().unwrap_or(header)
    }

    /// One for each scalar of each variable.
    pub fn slots(&self) -> &[TraceSlot] {
        &self.slots
    }

    /// Each function's declaration.
    pub fn functions(&self) -> &[String] {
        &self.functions
    }

    /// What happened, in order.
    pub fn events(&self) -> &[Event] {
        &self.events
    }

    /// Whether the run ended at a `discard`.
    pub fn is_discarded(&self) -> bool {
        self.discard.is_some()
    }

    pub(crate) fn check(&self) -> Result<(), String> {
        for (index, slot) in self.slots.iter().enumerate() {
            check_slot(slot, self.slots[..index].last())
                .map_err(|why| format!("slot {index} {why}"))?;
        }
        let mut calls = Vec::new();
        for (index, &event) in self.events.iter().enumerate() {
            (self.check_event(event, &mut calls)).map_err(|why| format!("event {index} {why}"))?;
        }
        match self.discard {
            Some(at) if at > self.events.len() => Err("the discard is past the end".to_owned()),
            _ => Ok(()),
        }
    }

    fn check_event(&self, event: Event, calls: &mut Vec<u32>) -> Result<(), String> {
        let lacks =
            |what, number: u32| Err(format!("names {what} {}, which is missing", number as i32));
        match event {
            Event::Line(line) if self.line(line).is_none() => return lacks("line", line),
            Event::Write { slot, .. } if slot as usize >= self.slots.len() => {
                return lacks("slot", slot);
            }
            Event::Enter(function) if function as usize >= self.functions.len() => {
                return lacks("function", function);
            }
            Event::Enter(function) => calls.push(function),
            Event::Exit(function) if calls.pop() != Some(function) => {
                return Err(format!("leaves function {function}, which is not running"));
            }
            _ => {}
        }
        Ok(())
    }
}

/// Whether a source's name ends in this file's, or is that of this pass of a project.
pub fn is_named(name: &str, file: &str) -> bool {
    Path::new(name).ends_with(file) || name.ends_with(&format!("({file})"))
}

fn check_slot(slot: &TraceSlot, previous: Option<&TraceSlot>) -> Result<(), &'static str> {
    let follows = |count: u32, of: fn(&TraceSlot) -> u32| {
        count == 0 || previous.is_some_and(|previous| of(previous) == count - 1)
    };
    if !(1..=4).contains(&slot.columns) || !(1..=4).contains(&slot.rows) {
        Err("needs 1 to 4 columns and rows")
    } else if slot.component >= slot.columns * slot.rows {
        Err("has an index past its size")
    } else if u32::from(slot.component) > slot.place
        || !follows(slot.place, |slot| slot.place)
        || !follows(slot.component.into(), |slot| slot.component.into())
    {
        Err("does not follow the rest of its variable")
    } else if slot.name.matches(['.', '[']).count() > MAX_PATH_PARTS {
        Err("is nested too deeply")
    } else {
        Ok(())
    }
}
