//! The compiler's errors and warnings, together with the source that they point into.

use std::fmt;
use std::sync::Arc;

use shadelane_front::{self as front, Severity, SourceMap};

/// What the compiler said of a shader, in source order. It displays as rustc's messages do.
#[derive(Clone)]
pub struct Diagnostics {
    pub(crate) sources: Arc<SourceMap>,
    pub(crate) list: Vec<front::Diagnostic>,
}

/// One error or warning.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Diagnostic<'a> {
    /// An error stops the compile, and a warning does not.
    pub severity: Severity,
    /// Empty if the fault has no one place. Then the line and column are 0.
    pub file: &'a str,
    /// From 1.
    pub line: u32,
    /// From 1, in characters.
    pub column: u32,
    /// What is wrong, on one line.
    pub message: &'a str,
    /// How to put it right.
    pub help: Option<&'a str>,
}

impl Diagnostic<'_> {
    /// `error` or `warning`.
    pub fn severity_name(&self) -> &'static str {
        match self.severity {
            Severity::Error => "error",
            Severity::Warning => "warning",
        }
    }
}

impl Diagnostics {
    /// Each error and warning.
    pub fn iter(&self) -> impl Iterator<Item = Diagnostic<'_>> {
        self.list.iter().map(|diagnostic| {
            let place = self.sources.locate(diagnostic.span);
            Diagnostic {
                severity: diagnostic.severity,
                file: place.map_or("", |place| &self.sources.file(place.file).name),
                line: place.map_or(0, |place| place.line),
                column: place.map_or(0, |place| place.column),
                message: &diagnostic.message,
                help: diagnostic.help.as_deref(),
            }
        })
    }

    /// Whether there is no error and no warning.
    pub fn is_empty(&self) -> bool {
        self.list.is_empty()
    }

    /// Each message over its source line, with a terminal's colour codes if `in_color`.
    pub fn render(&self, in_color: bool) -> String {
        let rendered = self.list.iter().map(|d| d.render(&self.sources, in_color));
        rendered.collect::<Vec<_>>().join("\n\n")
    }
}

impl fmt::Display for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.render(false))
    }
}

/// The same as `Display`, since `unwrap` and a failed `main` print this form.
impl fmt::Debug for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Diagnostics {}
