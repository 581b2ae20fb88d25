//! Errors and warnings, and how they look in a terminal.

use annotate_snippets::{Annotation, AnnotationKind, Group, Level, Renderer, Snippet};

use crate::limits;
use crate::source::{SourceMap, Span};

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
        group = group.elements(snippet(sources, self.span, AnnotationKind::Primary, None));
        for (span, text) in &self.notes {
            group = match snippet(sources, *span, AnnotationKind::Context, Some(text)) {
                Some(snippet) => group.element(snippet),
                None => group,
            };
        }
        group = group.elements(self.help.iter().map(|help| Level::HELP.message(help)));
        let renderer = if in_color {
            Renderer::styled()
        } else {
            Renderer::plain()
        };
        renderer.render(&[group])
    }
}

/// The first line of a span, marked.
fn snippet<'a>(
    sources: &'a SourceMap,
    span: Span,
    kind: AnnotationKind,
    label: Option<&'a str>,
) -> Option<Snippet<'a, Annotation<'a>>> {
    let location = sources.locate(span)?;
    let line = sources.line_span(location.file, location.line);
    let offset = |at: u32| (at.clamp(line.start, line.end) - line.start) as usize;
    let annotation = kind.span(offset(span.start)..offset(span.end));
    let snippet = Snippet::source(sources.text(line))
        .path(&sources.file(location.file).name)
        .line_start(location.line as usize);
    Some(snippet.annotation(annotation.label(label)))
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
