//! Skia's trace format, both ways.

use serde::{Deserialize, Serialize};
use shadelane_ir::TraceSlot;
use shadelane_ir::interface::ScalarKind;

use crate::{Event, MAX_EVENTS, Trace, TraceError};

/// The longest file that is read as a trace.
pub const MAX_JSON_BYTES: usize = 256 << 20;

const VERSION: &str = "20220209";
/// In the order of their numbers.
const KINDS: [ScalarKind; 4] = [
    ScalarKind::Float,
    ScalarKind::Int,
    ScalarKind::Uint,
    ScalarKind::Bool,
];

#[derive(Serialize, Deserialize)]
struct File {
    version: String,
    source: Vec<String>,
    slots: Vec<Slot>,
    functions: Vec<Function>,
    trace: Vec<Numbers>,
    /// Our additions, which Skia's reader passes over.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    discard: Option<usize>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    files: Vec<(String, u32)>,
}

#[derive(Serialize, Deserialize)]
struct Slot {
    name: String,
    columns: u8,
    rows: u8,
    index: u8,
    #[serde(rename = "groupIdx", default, skip_serializing_if = "Option::is_none")]
    place: Option<u32>,
    kind: usize,
    #[serde(default)]
    line: i32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    retval: Option<i32>,
}

#[derive(Serialize, Deserialize)]
struct Function {
    name: String,
}

/// An event, whose trailing zeros are left out.
#[derive(Deserialize)]
#[serde(expecting = "an event: a list of one to three integers")]
struct Numbers(i32, #[serde(default)] i32, #[serde(default)] i32);

impl Serialize for Numbers {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let numbers = [self.0, self.1, self.2];
        let last = numbers.iter().rposition(|&number| number != 0);
        numbers[..=last.unwrap_or(0)].serialize(serializer)
    }
}

impl Trace {
    /// The trace as Skia writes one, which its own viewer can open.
    pub fn to_json(&self) -> String {
        let slots = self.slots.iter().map(|slot| Slot {
            name: slot.name.clone(),
            columns: slot.columns,
            rows: slot.rows,
            index: slot.component,
            place: Some(slot.place).filter(|&place| place != u32::from(slot.component)),
            kind: KINDS.iter().take_while(|&&kind| kind != slot.kind).count(),
            line: slot.line as i32,
            retval: slot.is_return_value.then_some(1),
        });
        let events = self.events.iter().map(|event| event.numbers());
        let functions = self.functions.iter().cloned();
        let file = File {
            version: VERSION.to_owned(),
            source: self.source.clone(),
            files: if self.files.len() > 1 {
                self.files.clone()
            } else {
                Vec::new()
            },
            slots: slots.collect(),
            functions: functions.map(|name| Function { name }).collect(),
            trace: events.map(|[kind, a, b]| Numbers(kind, a, b)).collect(),
            discard: self.discard,
        };
        serde_json::to_string(&file).expect("it has no maps")
    }

    /// Reads a trace that Shadelane or Skia wrote.
    pub fn from_json(text: &str) -> Result<Self, TraceError> {
        if text.len() > MAX_JSON_BYTES {
            return Err(TraceError::TooLong);
        }
        let file = serde_json::from_str(text.trim_start_matches('\u{feff}'));
        let file: File = file.map_err(|error| TraceError::Damaged(error.to_string()))?;
        if file.trace.len() > MAX_EVENTS {
            return Err(TraceError::TooLong);
        }
        file.into_trace().map_err(TraceError::Damaged)
    }
}

impl File {
    fn into_trace(self) -> Result<Trace, String> {
        if self.version != VERSION {
            return Err(format!(
                "its version is {:?}, not {VERSION:?}",
                self.version
            ));
        }
        let slots = self.slots.into_iter().enumerate().map(|(index, slot)| {
            let kind = KINDS.get(slot.kind);
            Ok(TraceSlot {
                kind: *kind.ok_or_else(|| format!("slot {index} is of no known kind"))?,
                name: slot.name,
                columns: slot.columns,
                rows: slot.rows,
                component: slot.index,
                place: slot.place.unwrap_or(slot.index.into()),
                line: slot.line.max(0) as u32,
                is_return_value: slot.retval.is_some_and(|number| number >= 0),
            })
        });
        let events = self.trace.into_iter().enumerate();
        let events = events.map(|(index, Numbers(kind, a, b))| {
            Event::from_numbers([kind, a, b])
                .ok_or_else(|| format!("event {index} is of no known kind"))
        });
        let trace = Trace {
            source: self.source,
            files: self.files,
            slots: slots.collect::<Result<_, String>>()?,
            functions: self.functions.into_iter().map(|f| f.name).collect(),
            events: events.collect::<Result<_, _>>()?,
            discard: self.discard,
        };
        trace.check().map(|()| trace)
    }
}
