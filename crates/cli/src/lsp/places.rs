//! Between the compiler's offsets and the protocol's lines and UTF-16 columns.

use std::path::{Path, PathBuf};

use lsp_types::{Position, Range, Url};
use shadelane::analysis::{FileId, SourceMap, Span};

/// The one name that a document has, however its address is spelled.
pub fn name_of(uri: &Url) -> String {
    let path = uri
        .to_file_path()
        .unwrap_or_else(|()| PathBuf::from(uri.as_str()));
    canonical(&path)
}

pub fn canonical(path: &Path) -> String {
    path.canonicalize()
        .as_deref()
        .unwrap_or(path)
        .to_string_lossy()
        .into_owned()
}

pub fn offset(sources: &SourceMap, file: FileId, position: Position) -> u32 {
    let line = sources.line_span(file, position.line.saturating_add(1));
    let mut units = 0;
    let mut letters = sources.text(line).char_indices();
    let found = letters.find(|(_, letter)| {
        units += letter.len_utf16() as u32;
        units > position.character
    });
    found.map_or(line.end, |(at, _)| line.start + at as u32)
}

pub fn range(sources: &SourceMap, span: Span) -> Range {
    let Some(file) = sources.file_of(span) else {
        return Range::default();
    };
    let position = |offset: u32| {
        let end = offset.min(sources.file(file).span.end);
        let line = sources.line(Span { start: end, end });
        let before = sources.text(Span {
            start: sources.line_span(file, line).start,
            end,
        });
        let units = if before.is_ascii() {
            before.len()
        } else {
            before.encode_utf16().count()
        };
        Position::new(line - 1, units as u32)
    };
    Range::new(position(span.start), position(span.end))
}
