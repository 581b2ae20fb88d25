//! The comments and empty lines of the original, which the typed tree does not hold.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;
use shadelane_front::SourceMap;
use shadelane_front::older_skia::{comment_length, is_open_to_skia};
use shadelane_front::source::{FileId, Span};

use crate::text::Lines;

/// The comments that have not been written yet.
pub struct Comments<'a> {
    sources: &'a SourceMap,
    by_start: BTreeMap<u32, Span>,
    scanned: FxHashSet<FileId>,
}

impl<'a> Comments<'a> {
    pub fn new(sources: &'a SourceMap) -> Self {
        Self {
            sources,
            by_start: BTreeMap::new(),
            scanned: FxHashSet::default(),
        }
    }

    /// Writes the comments from offset `from` up to `next`, with the empty lines among them.
    pub fn lead(&mut self, from: u32, next: Span, out: &mut Lines) {
        for comment in self.take(from, next) {
            self.keep_gap(comment, out);
            let mut text = self.sources.text(comment).to_owned();
            if is_open_to_skia(&text) {
                text.insert(text.len() - 2, ' ');
            }
            let margin = self.before(comment).len();
            for line in text.lines() {
                let indent = line.len() - line.trim_ascii_start().len();
                match &line[indent.min(margin)..] {
                    "" => out.blank(),
                    line => out.verbatim(line),
                }
            }
        }
        self.keep_gap(next, out);
    }

    /// Writes the comment that ends the line of `last`, if nothing else comes between them.
    pub fn trail(&mut self, last: Span, out: &mut Lines) {
        let Some((_, &comment)) = self.by_start.range(last.end..).next() else {
            return;
        };
        let between = self.sources.text(Span {
            start: last.end,
            end: comment.start,
        });
        let text = self.sources.text(comment);
        if between.chars().all(|c| matches!(c, ' ' | '\t' | ';')) && text.starts_with("//") {
            self.by_start.remove(&comment.start);
            out.annotate(text);
        }
    }

    /// Removes the comments from offset `from` up to `next`, in the file of `next`.
    pub fn take(&mut self, from: u32, next: Span) -> Vec<Span> {
        let Some(file) = self.sources.file_of(next) else {
            return Vec::new();
        };
        let whole = self.sources.file(file).span;
        if self.scanned.insert(file) {
            self.scan(whole);
        }
        let range = from.max(whole.start).min(next.start)..next.start;
        let taken = self.by_start.extract_if(range, |_, _| true);
        taken.map(|(_, comment)| comment).collect()
    }

    fn scan(&mut self, file: Span) {
        let (text, mut at) = (self.sources.text(file), 0);
        while let Some(slash) = text[at..].find('/') {
            let (start, rest) = (at + slash, &text[at + slash..]);
            let length = comment_length(rest);
            at = start + length.unwrap_or(1);
            if length.is_some() {
                let [start, end] = [start, at].map(|offset| file.start + offset as u32);
                self.by_start.insert(start, Span { start, end });
            }
        }
    }

    /// The text of a span's line before it.
    fn before(&self, span: Span) -> &'a str {
        self.line_start(span, 0).map_or("", |start| {
            let end = span.start;
            self.sources.text(Span { start, end })
        })
    }

    fn line_start(&self, span: Span, lines_up: u32) -> Option<u32> {
        let line = self.sources.line(span).checked_sub(lines_up + 1)? + 1;
        let file = self.sources.file_of(span)?;
        Some(self.sources.line_span(file, line).start)
    }

    fn keep_gap(&self, next: Span, out: &mut Lines) {
        let Some(start) = self.line_start(next, 1) else {
            return;
        };
        let end = next.start;
        let before = self.sources.text(Span { start, end });
        if before.trim_end().is_empty() {
            out.blank();
        }
    }
}
