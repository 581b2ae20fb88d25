//! Leads from an error in a macro's expansion, which is shown at its use, to its definition.

use rustc_hash::FxHashMap;

use crate::Diagnostic;
use crate::source::Span;

/// The offset of each use of a macro, and the name in its definition.
#[derive(Default)]
pub(crate) struct MacroUses(Vec<(u32, Span)>);

impl MacroUses {
    /// The macros within a macro have the place of its use, and are left out.
    pub(crate) fn add(&mut self, at: Span, definition: Span) {
        if self.0.last().is_none_or(|&(last, _)| last != at.start) {
            self.0.push((at.start, definition));
        }
    }

    /// Adds a note to each diagnostic that starts in a macro.
    pub fn annotate(&self, diagnostics: &mut [Diagnostic]) {
        if diagnostics.is_empty() {
            return;
        }
        // Backwards, so that the first macro at a place stays.
        let definitions: FxHashMap<_, _> = self.0.iter().copied().rev().collect();
        for diagnostic in diagnostics {
            if let Some(&definition) = definitions.get(&diagnostic.span.start) {
                diagnostic.note(definition, "in the expansion of this macro");
            }
        }
    }
}
