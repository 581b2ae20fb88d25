//! Errors and warnings, and how they look in a terminal.

use annotate_snippets::{AnnotationKind, Element, Group, Level, Origin, Renderer, Snippet};

use crate::limits;
use crate::source::{Location, SourceMap, Span, join};

/// Whether a [`Diagnostic`] stops the compilation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    Error,
    Warning,
}

/// Something wrong with a program, and where.
#[derive(Clone, Debug, PartialEq)]
pub struct Diagnostic {
    pub severity: Severity,
    /// The default span if the fault has no one place.
    pub span: Span,
    pub message: String,
    /// Other places that bear on it, such as an earlier declaration.
    pub notes: Vec<(Span, String)>,
    /// How to put it right.
    pub help: Option<String>,
}

impl Diagnostic {
    pub fn error(span: Span, message: impl Into<String>) -> Self {
        Self {
            severity: Severity::Error,
            span,
            message: message.into(),
            notes: Vec::new(),
            help: None,
        }
    }

    pub fn warning(span: Span, message: impl Into<String>) -> Self {
        Self {
            severity: Severity::Warning,
            ..Self::error(span, message)
        }
    }

    pub fn note(&mut self, span: Span, text: impl Into<String>) -> &mut Self {
        self.notes.push((span, text.into()));
        self
    }

    pub fn help(&mut self, text: impl Into<String>) -> &mut Self {
        self.help = Some(text.into());
        self
    }

    /// The message over the source line and its carets, with no final newline.
    pub fn render(&self, sources: &SourceMap, in_color: bool) -> String {
        let level = match self.severity {
            Severity::Error => Level::ERROR,
            Severity::Warning => Level::WARNING,
        };
        let mut group = Group::with_title(level.primary_title(&self.message));
        group = group.elements(self.snippets(sources));
        group = group.elements(self.help.iter().map(|help| Level::HELP.message(help)));
        let renderer = if in_color {
            Renderer::styled()
        } else {
            Renderer::plain()
        };
        renderer.render(&[group])
    }

    /// The fault with the notes that lie near it, and then each other note apart.
    fn snippets<'a>(&'a self, sources: &'a SourceMap) -> Vec<Element<'a>> {
        const NEAR_LINES: u32 = 40;
        let mark = |span, label| {
            Some(Mark {
                span,
                location: sources.locate(span)?,
                label,
            })
        };
        let notes = self
            .notes
            .iter()
            .filter_map(|(span, text)| mark(*span, Some(text.as_str())));
        let mut groups: Vec<Vec<Mark>> = Vec::new();
        for mark in mark(self.span, None).into_iter().chain(notes) {
            let is_near = |group: &&mut Vec<Mark>| {
                let first = group[0].location;
                first.file == mark.location.file
                    && first.line.abs_diff(mark.location.line) <= NEAR_LINES
            };
            match groups.iter_mut().find(is_near) {
                Some(group) => group.push(mark),
                None => groups.push(vec![mark]),
            }
        }
        groups.iter().map(|marks| snippet(sources, marks)).collect()
    }
}

/// A place to underline. The fault itself has no label.
struct Mark<'a> {
    span: Span,
    location: Location,
    label: Option<&'a str>,
}

/// The lines of one or more marks in one file. Each is underlined on its first line only.
fn snippet<'a>(sources: &'a SourceMap, marks: &[Mark<'a>]) -> Element<'a> {
    // Each error would lay all of it out again.
    const MOST_QUOTED_BYTES: u32 = 1 << 16;
    let Location { file, line, column } = marks[0].location;
    let line_of = |mark: &Mark| sources.line_span(file, mark.location.line);
    let lines = marks.iter().map(line_of).fold(line_of(&marks[0]), join);
    if lines.end - lines.start > MOST_QUOTED_BYTES {
        let origin = Origin::path(&sources.file(file).name).line(line as usize);
        return origin.char_column(column as usize).into();
    }
    let annotation = |mark: &Mark<'a>| {
        let offset = |at: u32| (at.min(line_of(mark).end) - lines.start) as usize;
        let kind = mark
            .label
            .map_or(AnnotationKind::Primary, |_| AnnotationKind::Context);
        kind.span(offset(mark.span.start)..offset(mark.span.end))
            .label(mark.label)
    };
    Snippet::source(sources.text(lines))
        .path(&sources.file(file).name)
        .line_start(sources.line(lines) as usize)
        .annotations(marks.iter().map(annotation))
        .into()
}

/// The diagnostics of one run. Past [`limits::ERRORS`] of one severity, the rest are dropped.
#[derive(Clone, Debug, Default)]
pub struct Diagnostics {
    kept: Vec<Diagnostic>,
    dropped: Option<Diagnostic>,
    errors: usize,
    warnings: usize,
}

impl Diagnostics {
    /// Records a diagnostic, and lends it back for its notes and help.
    pub fn push(&mut self, diagnostic: Diagnostic) -> &mut Diagnostic {
        let count = match diagnostic.severity {
            Severity::Error => &mut self.errors,
            Severity::Warning => &mut self.warnings,
        };
        *count += 1;
        if *count > limits::ERRORS {
            return self.dropped.insert(diagnostic);
        }
        let index = self.kept.len();
        self.kept.push(diagnostic);
        &mut self.kept[index]
    }

    #[cold]
    pub fn error(&mut self, span: Span, message: impl Into<String>) -> &mut Diagnostic {
        self.push(Diagnostic::error(span, message))
    }

    #[cold]
    pub fn warning(&mut self, span: Span, message: impl Into<String>) -> &mut Diagnostic {
        self.push(Diagnostic::warning(span, message))
    }

    /// The error that comes first in the source.
    pub fn first_error_mut(&mut self) -> Option<&mut Diagnostic> {
        let errors = (self.kept.iter_mut()).filter(|own| own.severity == Severity::Error);
        errors.min_by_key(|error| error.span.start.wrapping_sub(1))
    }

    pub fn error_count(&self) -> usize {
        self.errors
    }

    pub fn has_errors(&self) -> bool {
        self.errors > 0
    }

    /// Whether further errors would be dropped, so that looking for them is no use.
    pub fn is_full(&self) -> bool {
        self.errors >= limits::ERRORS
    }

    /// The diagnostics in source order, with those that have no place last, and no repeats.
    pub fn into_sorted(mut self) -> Vec<Diagnostic> {
        let place = |diagnostic: &Diagnostic| diagnostic.span.start.wrapping_sub(1);
        self.kept.sort_by_key(place);
        self.kept.dedup();
        self.kept
    }
}

/// "1 part", or "2 parts".
pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// "did you mean ...?", if one of the candidates is within a slip or two of `spelling`.
pub(crate) fn did_you_mean<'a>(
    spelling: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Option<String> {
    const LONGEST: usize = 64;
    let slips = (spelling.len() <= LONGEST).then_some((spelling.len() / 3).min(3))?;
    let lower_case = spelling.to_ascii_lowercase();
    let distance = |other: &str| strsim::osa_distance(&lower_case, &other.to_ascii_lowercase());
    let (_, best) = candidates
        .into_iter()
        .filter(|candidate| candidate.len().abs_diff(spelling.len()) <= slips)
        .map(|candidate| (distance(candidate), candidate))
        .filter(|&(distance, candidate)| distance <= slips && candidate != spelling)
        .min_by_key(|&(distance, _)| distance)?;
    Some(format!("did you mean `{best}`?"))
}
