//! The slots and constants that stages name, as text both ways.

/// No stage has a longer list.
const MAX_LIST: u32 = 32;
/// The name of every temporary. Its number stands in for a component.
pub(crate) const TEMPORARY: &str = "$";

/// One scalar that a stage reads or writes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Operand {
    Constant(u32),
    /// A variable, uniform or temporary, and one of its components.
    Slot(String, u32),
}

/// `size` gives how many components a name has. A name by itself stands for them all.
pub(crate) fn list_text(
    list: &[Operand],
    width: Option<usize>,
    size: impl Fn(&str) -> u32,
) -> String {
    let is_repeated = width.is_some() && list.len() > 1 && list.iter().all(|item| *item == list[0]);
    let list = if is_repeated { &list[..1] } else { list };
    let follows = |a: &Operand, b: &Operand| match (a, b) {
        (Operand::Slot(a, at), Operand::Slot(b, next)) => a == b && *next == at + 1,
        _ => false,
    };
    let run_text = |run: &[Operand]| {
        let (name, first) = match &run[0] {
            Operand::Constant(bits) => return constant_text(*bits),
            Operand::Slot(name, first) => (name, *first),
        };
        let len = run.len() as u32;
        let is_alone = width == Some(run.len()) || (len == 1 && !is_repeated);
        let range = match len {
            1 => first.to_string(),
            _ => format!("{first}..{}", first + len - 1),
        };
        match name.as_str() {
            TEMPORARY => format!("{TEMPORARY}{range}"),
            _ if is_alone && first == 0 && size(name) == len => name.clone(),
            _ => format!("{name}({range})"),
        }
    };
    let runs: Vec<_> = list.chunk_by(follows).map(run_text).collect();
    match &runs[..] {
        [only] => only.clone(),
        _ => format!("{{{}}}", runs.join(", ")),
    }
}

fn constant_text(bits: u32) -> String {
    let float = f32::from_bits(bits);
    match bits {
        0 => "0".to_owned(),
        u32::MAX => format!("0x{bits:08X}"),
        _ if float.is_normal() || float.is_infinite() => format!("0x{bits:08X} ({float:?})"),
        _ => format!("0x{bits:08X} ({})", bits as i32),
    }
}

/// A list of `width` scalars, or of any number. One scalar by itself is repeated to fill it.
pub(crate) fn parse_list(text: &str, width: Option<usize>) -> Result<Vec<Operand>, String> {
    let inner = text
        .strip_prefix('{')
        .and_then(|rest| rest.strip_suffix('}'));
    let items: Vec<_> = inner.unwrap_or(text).split_terminator(", ").collect();
    let whole = match (items.len(), width) {
        (1, Some(width)) => width as u32,
        _ => 1,
    };
    let mut list = Vec::new();
    for item in items.into_iter().take(MAX_LIST as usize + 1) {
        let scalars = parse_item(item, whole);
        list.extend(scalars.ok_or_else(|| format!("`{item}` is not a slot or a constant"))?);
    }
    match width {
        Some(width) if list.len() == 1 => Ok(vec![list.remove(0); width]),
        Some(width) if list.len() != width => Err(format!("`{text}` is not {width} slots")),
        _ => Ok(list),
    }
}

/// A name by itself has `whole` components.
fn parse_item(text: &str, whole: u32) -> Option<Vec<Operand>> {
    if text.starts_with(|first: char| first.is_ascii_digit()) {
        // What follows in brackets only helps a reader.
        let number = text
            .strip_suffix(')')
            .and_then(|rest| rest.split_once(" ("));
        let bits = parse_bits(number.map_or(text, |(number, _)| number))?;
        return Some(vec![Operand::Constant(bits)]);
    }
    let part = text
        .strip_suffix(')')
        .and_then(|rest| rest.rsplit_once('('));
    let (name, range) = match (text.strip_prefix(TEMPORARY), part) {
        (Some(range), _) => (TEMPORARY, Some(range)),
        (None, Some((name, range))) => (name, Some(range)),
        (None, None) => (text, None),
    };
    let (first, last): (u32, u32) = match range {
        None => (0, whole - 1),
        Some(range) => {
            let (first, last) = range.split_once("..").unwrap_or((range, range));
            (first.parse().ok()?, last.parse().ok()?)
        }
    };
    let is_name = |letter: char| letter.is_alphanumeric() || "_.[] ".contains(letter);
    let is_spaced = name.contains(' ') && !name.starts_with('[');
    let is_valid =
        name == TEMPORARY || (!name.is_empty() && name.chars().all(is_name) && !is_spaced);
    let slots = (first..=last).map(|component| Operand::Slot(name.to_owned(), component));
    (is_valid && last.checked_sub(first)? < MAX_LIST).then(|| slots.collect())
}

pub(crate) fn parse_bits(text: &str) -> Option<u32> {
    match text {
        "0" => Some(0),
        _ => u32::from_str_radix(text.strip_prefix("0x")?, 16).ok(),
    }
}

/// Tells apart the things that share a name: `x`, `x₂`, `x₃` and so on.
pub(crate) fn numbered(name: &str, index: u32) -> String {
    const SUBSCRIPTS: [char; 10] = ['₀', '₁', '₂', '₃', '₄', '₅', '₆', '₇', '₈', '₉'];
    let digits = (index + 1).to_string();
    let subscript = digits
        .bytes()
        .map(|digit| SUBSCRIPTS[usize::from(digit - b'0')]);
    name.chars()
        .chain(subscript.filter(|_| index > 0))
        .collect()
}
