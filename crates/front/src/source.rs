//! All the text of a program, in one space of offsets that a [`Span`] indexes.

use std::sync::OnceLock;

pub use shadelane_ir::Span;

use crate::limits;

/// A file of a [`SourceMap`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FileId(pub(crate) u32);

/// Who wrote a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    User,
    /// Declarations that a convention such as Shadertoy's supplies.
    Prelude,
}

/// A file, an include or a prelude.
#[derive(Clone, Debug)]
pub struct File {
    pub name: String,
    pub origin: Origin,
    pub span: Span,
    line_starts: OnceLock<Vec<u32>>,
}

/// A place as an editor shows it. Both numbers count from 1, the column in characters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Location {
    pub file: FileId,
    pub line: u32,
    pub column: u32,
}

/// The files of a program, end to end. Offset 0 lies in none, so the default span is no place.
#[derive(Clone, Debug, Default)]
pub struct SourceMap {
    text: String,
    files: Vec<File>,
}

impl SourceMap {
    /// Adds a file, less its byte-order mark and with every line ending as `\n`.
    pub fn add(&mut self, name: &str, text: &str, origin: Origin) -> Result<FileId, String> {
        if self.text.len() + text.len() > limits::SOURCE_BYTES {
            let limit = limits::SOURCE_BYTES >> 20;
            return Err(format!(
                "`{name}` takes the source past the limit of {limit} MiB"
            ));
        }
        let text = text.strip_prefix('\u{feff}').unwrap_or(text);
        self.text.reserve(text.len() + 1);
        self.text.push('\n');
        let start = self.text.len() as u32;
        if text.contains('\r') {
            self.text += &text.replace("\r\n", "\n").replace('\r', "\n");
        } else {
            self.text += text;
        }
        let end = self.text.len() as u32;
        self.files.push(File {
            name: name.to_owned(),
            origin,
            span: Span { start, end },
            line_starts: OnceLock::new(),
        });
        Ok(FileId(self.files.len() as u32 - 1))
    }

    /// In the order that they were added.
    pub fn files(&self) -> impl Iterator<Item = FileId> + use<> {
        (0..self.files.len() as u32).map(FileId)
    }

    pub fn file(&self, id: FileId) -> &File {
        &self.files[id.0 as usize]
    }

    pub fn text(&self, span: Span) -> &str {
        let range = span.start as usize..span.end as usize;
        self.text.get(range).unwrap_or_default()
    }

    /// The file in which a span starts.
    pub fn file_of(&self, span: Span) -> Option<FileId> {
        let starts_before = |file: &File| file.span.start <= span.start;
        let index = self.files.partition_point(starts_before).checked_sub(1)?;
        Some(FileId(index as u32))
    }

    /// Whether a span starts in text that the user wrote.
    pub fn is_users(&self, span: Span) -> bool {
        let file = self.file_of(span);
        file.is_some_and(|file| self.file(file).origin == Origin::User)
    }

    /// The line on which a span starts, counting from 1 in its own file, or 0 for no place.
    pub fn line(&self, span: Span) -> u32 {
        self.file_of(span).map_or(0, |file| {
            let starts = self.line_starts(file);
            starts.partition_point(|&start| start <= span.start) as u32
        })
    }

    /// Where a span starts.
    pub fn locate(&self, span: Span) -> Option<Location> {
        let file = self.file_of(span)?;
        let line = self.line(span);
        let before = Span {
            start: self.line_span(file, line).start,
            end: span.start,
        };
        let column = self.text(before).chars().count() as u32 + 1;
        Some(Location { file, line, column })
    }

    /// A line of a file, counting from 1, without its ending.
    pub fn line_span(&self, file: FileId, line: u32) -> Span {
        let starts = self.line_starts(file);
        let file_end = self.file(file).span.end;
        let start = starts.get((line as usize).saturating_sub(1));
        Span {
            start: start.copied().unwrap_or(file_end),
            end: starts.get(line as usize).map_or(file_end, |next| next - 1),
        }
    }

    fn line_starts(&self, id: FileId) -> &[u32] {
        let file = self.file(id);
        file.line_starts.get_or_init(|| {
            let endings = self.text(file.span).match_indices('\n');
            let after_endings = endings.map(|(index, _)| index as u32 + 1);
            let starts = std::iter::once(0).chain(after_endings);
            starts.map(|offset| file.span.start + offset).collect()
        })
    }
}

/// The least span that holds both.
pub fn join(a: Span, b: Span) -> Span {
    Span {
        start: a.start.min(b.start),
        end: a.end.max(b.end),
    }
}
