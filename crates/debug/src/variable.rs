//! Groups slots into the vectors, matrices, arrays and structs that they came from.

use std::ops::Range;

use shadelane_ir::interface::ScalarKind;
use shadelane_ir::{SiteType, TraceSlot};

/// How many members the text of an array or struct shows.
const SHOWN_MEMBERS: usize = 32;

/// A variable, or a part of one, at one moment.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Variable {
    /// The whole path, such as `lights[1].color`.
    pub name: String,
    /// Such as `0.5`, `(1.0, 0.0)`, `[1, 2]` or `{size: 2.0, on: true}`. A matrix goes by columns.
    pub value: String,
    /// The scalars of a scalar, vector or matrix. An array or struct has members in their place.
    pub bits: Vec<u32>,
    /// The type of those scalars. A vector has one row.
    pub ty: Option<SiteType>,
    /// The elements of an array, or the members of a struct.
    pub members: Vec<Variable>,
    /// Whether the last command wrote any of it.
    pub is_changed: bool,
}

impl Variable {
    /// This variable or the member of it that has this path.
    pub fn find(&self, path: &str) -> Option<&Variable> {
        if self.name == path {
            return Some(self);
        }
        let members = self.members.iter().filter(|_| path.starts_with(&self.name));
        members.into_iter().find_map(|member| member.find(path))
    }
}

/// The slots of the variable that starts at `first`.
pub(crate) fn extent(slots: &[TraceSlot], first: usize) -> Range<usize> {
    let rest = slots[first + 1..].iter().take_while(|slot| slot.place > 0);
    first..first + 1 + rest.count()
}

/// Where the part of a path that follows `start` ends.
fn part_end(path: &str, start: usize) -> usize {
    let mut after = path.char_indices().skip_while(|&(at, _)| at <= start);
    let next = after.find(|&(_, character)| matches!(character, '.' | '['));
    next.map_or(path.len(), |(at, _)| at)
}

/// The name of the variable that a slot is part of. A function's result is `[name].result`.
pub(crate) fn root_name(slot: &TraceSlot) -> &str {
    let end = part_end(&slot.name, 0);
    match slot.name.starts_with('[') {
        true => &slot.name[..part_end(&slot.name, end)],
        false => &slot.name[..end],
    }
}

/// The variable `name`, from its slots. `state` gives one's bits, and whether they are new.
pub(crate) fn assemble(
    name: &str,
    slots: &[TraceSlot],
    range: Range<usize>,
    state: &dyn Fn(usize) -> (u32, bool),
) -> Variable {
    let first = &slots[range.start];
    let mut variable = Variable {
        name: name.to_owned(),
        value: String::new(),
        bits: Vec::new(),
        ty: None,
        members: Vec::new(),
        is_changed: range.clone().any(|slot| state(slot).1),
    };
    if first.name == name {
        variable.ty = Some(SiteType {
            kind: first.kind,
            columns: first.columns,
            rows: first.rows,
        });
        variable.bits = range.map(|slot| state(slot).0).collect();
        variable.value = value_text(first.kind, first.rows, &variable.bits);
        return variable;
    }
    let path = |slot: &'_ TraceSlot| part_end(&slot.name, name.len());
    let mut start = range.start;
    for member in slots[range].chunk_by(|a, b| a.name[..path(a)] == b.name[..path(b)]) {
        let name = &member[0].name[..path(&member[0])];
        (variable.members).push(assemble(name, slots, start..start + member.len(), state));
        start += member.len();
    }
    variable.value = members_text(name, &variable.members);
    variable
}

fn members_text(owner: &str, members: &[Variable]) -> String {
    let field = |member: &Variable| {
        let name = member.name.strip_prefix(owner)?.strip_prefix('.')?;
        Some(format!("{name}: {}", member.value))
    };
    let text = |member| field(member).unwrap_or_else(|| member.value.clone());
    let mut parts: Vec<_> = members.iter().take(SHOWN_MEMBERS).map(text).collect();
    if members.len() > SHOWN_MEMBERS {
        parts.push(format!("and {} more", members.len() - SHOWN_MEMBERS));
    }
    match field(&members[0]) {
        Some(_) => format!("{{{}}}", parts.join(", ")),
        None => format!("[{}]", parts.join(", ")),
    }
}

/// A scalar, a vector, or a matrix whose columns have this many rows. A float has just enough
/// digits to give its bits back.
pub fn value_text(kind: ScalarKind, rows: u8, bits: &[u32]) -> String {
    let parts: Vec<_> = match (bits, rows) {
        (&[bits], _) => {
            return match kind {
                ScalarKind::Float => format!("{:?}", f32::from_bits(bits)),
                ScalarKind::Int => (bits as i32).to_string(),
                ScalarKind::Uint => bits.to_string(),
                ScalarKind::Bool => (bits != 0).to_string(),
            };
        }
        _ => (bits.chunks(rows.into()))
            .map(|part| value_text(kind, 1, part))
            .collect(),
    };
    format!("({})", parts.join(", "))
}
