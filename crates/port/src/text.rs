//! The text of the port: expressions that know when they need brackets, and indented lines.

use std::fmt::{self, Display};

use shadelane_front::source::Span;
use shadelane_front::tree::BinaryOp;

/// How tightly the forms other than binary operators bind. Those lie between `SELECT` and `PREFIX`.
pub mod binding {
    pub const SEQUENCE: u8 = 0;
    pub const ASSIGN: u8 = 1;
    pub const SELECT: u8 = 2;
    pub const PREFIX: u8 = 14;
    pub const POSTFIX: u8 = 15;
}

/// Skia's parser counts each operator in a row towards its depth limit, until a bracket closes.
const OPERATORS_IN_A_ROW: u8 = 16;
const LINE_WIDTH: usize = 100;
const INDENT: usize = 4;

/// An expression.
#[derive(Clone)]
pub struct Code {
    text: String,
    binding: u8,
    operators_in_a_row: u8,
}

impl Code {
    pub fn new(binding: u8, text: String) -> Self {
        Self {
            text,
            binding,
            operators_in_a_row: 0,
        }
    }

    /// What needs no brackets anywhere.
    pub fn atom(text: impl Into<String>) -> Self {
        Self::new(binding::POSTFIX, text.into())
    }

    pub fn call(name: &str, arguments: impl IntoIterator<Item = Code>) -> Self {
        let arguments = arguments.into_iter().map(|a| a.within(binding::ASSIGN));
        Self::atom(format!("{name}({})", list(arguments)))
    }

    pub fn prefix(operator: &str, operand: Code) -> Self {
        let operand = operand.within(binding::POSTFIX);
        Self::new(binding::PREFIX, format!("{operator}{operand}"))
    }

    pub fn sequence(first: Code, second: Code) -> Self {
        Self::new(binding::SEQUENCE, format!("{first}, {second}"))
    }

    pub fn suffix(self, suffix: impl Display) -> Self {
        Self::atom(format!("{}{suffix}", self.within(binding::POSTFIX)))
    }

    pub fn binary(op: BinaryOp, left: Code, right: Code) -> Self {
        let binding = binding::SELECT + op.precedence();
        let goes_on = left.binding == binding && left.operators_in_a_row < OPERATORS_IN_A_ROW;
        let operators_in_a_row = 1 + if goes_on { left.operators_in_a_row } else { 0 };
        let left = left.within(binding + u8::from(!goes_on));
        Self {
            text: format!("{left} {} {}", op.spelling(), right.within(binding + 1)),
            binding,
            operators_in_a_row,
        }
    }

    /// The name before each opening bracket.
    pub fn callees(&self) -> impl Iterator<Item = &str> {
        let is_apart = |letter: char| !(letter.is_ascii_alphanumeric() || letter == '_');
        let befores = self.text.rsplit('(').skip(1);
        befores.filter_map(move |before| before.rsplit(is_apart).next())
    }

    /// Its text for a place that binds this tightly.
    pub fn within(self, binding: u8) -> String {
        match self.binding < binding {
            true => format!("({})", self.text),
            false => self.text,
        }
    }
}

impl Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

pub fn list(items: impl IntoIterator<Item = String>) -> String {
    items.into_iter().collect::<Vec<_>>().join(", ")
}

#[derive(Clone)]
struct Line {
    indent: usize,
    text: String,
    origin: Span,
}

/// Lines of the port, each with the place in the original that it came from.
#[derive(Clone, Default)]
pub struct Lines {
    lines: Vec<Line>,
    indent: usize,
    /// Where the next lines come from.
    pub origin: Span,
}

/// [`Lines::line`], with the arguments of `format!`.
macro_rules! emit {
    ($lines:expr, $($format:tt)*) => {
        $lines.line(format_args!($($format)*))
    };
}

/// [`Lines::open`], with the arguments of `format!`.
macro_rules! open {
    ($lines:expr, $($format:tt)*) => {
        $lines.open(format_args!($($format)*))
    };
}

pub(crate) use {emit, open};

impl Lines {
    /// Adds a line of code, in several if it is long.
    pub fn line(&mut self, text: impl Display) {
        let text = text.to_string();
        let (mut rest, mut indent) = (text.as_str(), self.indent);
        while let Some(at) = best_break(rest, LINE_WIDTH.saturating_sub(indent).max(40)) {
            self.push(indent, &rest[..at]);
            (rest, indent) = (&rest[at + 1..], self.indent + 2 * INDENT);
        }
        self.push(indent, rest);
    }

    /// Adds text that is laid out already.
    pub fn verbatim(&mut self, text: &str) {
        text.lines().for_each(|line| self.push(self.indent, line));
    }

    /// Puts a comment at the end of the last line.
    pub fn annotate(&mut self, comment: &str) {
        match self.lines.last_mut() {
            Some(last) => last.text.extend(["  ", comment]),
            None => self.verbatim(comment),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.lines.is_empty()
    }

    pub fn blank(&mut self) {
        let needs_one = |last: &Line| !last.text.is_empty() && !last.text.ends_with('{');
        if self.lines.last().is_some_and(needs_one) {
            self.push(0, "");
        }
    }

    pub fn open(&mut self, header: impl Display) {
        self.line(format!("{header} {{").trim_start());
        self.indent += INDENT;
    }

    pub fn indent(&mut self) {
        self.indent += INDENT;
    }

    pub fn outdent(&mut self) {
        self.indent -= INDENT;
    }

    /// Closes a block and opens the next on the same line.
    pub fn reopen(&mut self, header: impl Display) {
        self.indent -= INDENT;
        self.open(format_args!("}} {header}"));
    }

    pub fn close(&mut self) {
        self.close_with("}");
    }

    pub fn close_with(&mut self, text: &str) {
        self.lines.pop_if(|last| last.text.is_empty());
        self.indent -= INDENT;
        self.line(text);
    }

    pub fn append(&mut self, other: Lines) {
        let indented = other.lines.into_iter().map(|line| Line {
            indent: line.indent + self.indent,
            ..line
        });
        self.lines.extend(indented);
    }

    /// Appends lines that stand apart.
    pub fn paragraph(&mut self, other: Lines) {
        self.blank();
        self.append(other);
        self.blank();
    }

    /// Puts a qualifier before the header of each function whose name passes a test.
    pub fn qualify_functions(&mut self, qualifier: &str, test: impl Fn(&str) -> bool) {
        for line in self.lines.iter_mut().filter(|line| line.indent == 0) {
            if let Some((start, _)) = line.text.split_once('(')
                && let Some((result, name)) = start.split_once(' ')
                && result.starts_with(|letter: char| letter.is_ascii_alphabetic() || letter == '_')
                && test(name)
            {
                line.text.insert_str(0, qualifier);
            }
        }
    }

    /// Where a line came from, counting from 1.
    pub fn origin(&self, number: u32) -> Span {
        let line = self.lines.get((number as usize).wrapping_sub(1));
        line.map_or(Span::default(), |line| line.origin)
    }

    fn push(&mut self, indent: usize, text: &str) {
        self.lines.push(Line {
            indent,
            text: text.trim_end().to_owned(),
            origin: self.origin,
        });
    }
}

impl Display for Lines {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.lines.iter().try_for_each(|line| {
            let indent = if line.text.is_empty() { 0 } else { line.indent };
            writeln!(f, "{:indent$}{}", "", line.text)
        })
    }
}

/// The space at which to break a line that is too long: within the fewest brackets, and late.
fn best_break(text: &str, width: usize) -> Option<usize> {
    if text.len() <= width {
        return None;
    }
    let (mut depth, mut best) = (0, None);
    for (at, around) in text.as_bytes().windows(3).take(width).enumerate() {
        match around {
            [_, b'(' | b'[', _] => depth += 2,
            [_, b')' | b']', _] => depth -= 2,
            [before, b' ', after] if at > width / 3 => {
                let cost = match (before, after) {
                    (b',', _) | (_, b'+' | b'-' | b'?' | b':' | b'&' | b'|') => depth,
                    (_, b'*' | b'/') => depth + 1,
                    _ => continue,
                };
                if best.is_none_or(|(least, _)| cost <= least) {
                    best = Some((cost, at + 1));
                }
            }
            _ => {}
        }
    }
    best.map(|(_, at)| at)
}
