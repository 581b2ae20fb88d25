//! Reads numbered lines as stages.

use crate::ReadError;
use crate::forms::{FORMS, Form, Hole, Kind};
use crate::operand::{Operand, parse_list};

/// The most stages that a listing may have.
const MAX_STAGES: usize = 200_000;

pub(crate) struct Parsed<'a> {
    pub line: u32,
    pub kind: Kind,
    pub operands: Vec<Vec<Operand>>,
    pub texts: Vec<&'a str>,
    /// The index of the stage that a branch goes to. It may be just past the last.
    pub target: usize,
}

pub(crate) fn stages<'a>(
    lines: impl Iterator<Item = (u32, &'a str)>,
) -> Result<Vec<Parsed<'a>>, ReadError> {
    let mut stages = Vec::new();
    for (line, text) in lines.filter(|(_, text)| !text.trim().is_empty()) {
        let parsed = stage(line, text.trim(), stages.len() + 1);
        stages.push(parsed.map_err(|message| ReadError { line, message })?);
    }
    match stages.iter().find(|stage| stage.target > stages.len()) {
        Some(stage) => Err(ReadError {
            line: stage.line,
            message: "this branch goes past the end of the listing".to_owned(),
        }),
        None => Ok(stages),
    }
}

fn stage(line: u32, text: &str, number: usize) -> Result<Parsed<'_>, String> {
    if number > MAX_STAGES {
        return Err(format!(
            "the listing passes the limit of {MAX_STAGES} stages"
        ));
    }
    let rest = text.strip_prefix(&format!("{number}. "));
    let rest = rest.ok_or_else(|| format!("expected a stage that starts with `{number}.`"))?;
    let (name, description) = rest.trim_start().split_once(' ').unwrap_or((rest, ""));
    let (description, mut forms) = (description.trim(), FORMS.named(name).peekable());
    forms
        .peek()
        .ok_or_else(|| format!("`{name}` is not a known stage"))?;
    let found = forms.find_map(|(form, width)| Some((form, split(form, width, description)?)));
    let (form, fillings) = found.ok_or_else(|| format!("`{name}` cannot be `{description}`"))?;
    let mut parsed = Parsed {
        line,
        kind: form.kind,
        operands: Vec::new(),
        texts: Vec::new(),
        target: 0,
    };
    for (hole, text) in fillings {
        match hole {
            Hole::Slots(width) => parsed.operands.push(parse_list(text, width)?),
            Hole::Text => parsed.texts.push(text),
        }
    }
    if let Kind::Branch(_) = form.kind {
        let target = branch_target(parsed.texts[0], number);
        parsed.target = target.ok_or("this branch's offset and `#` line do not name one stage")?;
    }
    Ok(parsed)
}

/// The text in each of a form's holes, if the description has its shape.
fn split<'a>(form: &Form, width: usize, description: &'a str) -> Option<Vec<(Hole, &'a str)>> {
    let (start, holes) = form.pieces(width);
    let mut rest = description.strip_prefix(start)?;
    let mut fillings = Vec::new();
    for (index, &(hole, after)) in holes.iter().enumerate() {
        let end = match index + 1 == holes.len() {
            true => rest.strip_suffix(after)?.len(),
            false => {
                let list_end = rest.find('}').filter(|_| rest.starts_with('{'));
                let from = list_end.unwrap_or(0);
                from + rest[from..].find(after)?
            }
        };
        fillings.push((hole, &rest[..end]));
        rest = &rest[end + after.len()..];
    }
    rest.is_empty().then_some(fillings)
}

/// Reads `+5 (#70)` or `-27 (label 2 at #7)`.
fn branch_target(text: &str, number: usize) -> Option<usize> {
    let (offset, rest) = text.split_once(' ')?;
    let place: usize = rest.strip_suffix(')')?.rsplit_once('#')?.1.parse().ok()?;
    let agrees = number.checked_add_signed(offset.parse().ok()?) == Some(place);
    place.checked_sub(1).filter(|_| agrees)
}
