//! Names the host that a faulty source was written for.

use super::table::FOREIGN;
use crate::source::{FileId, Span};
use crate::state::Front;
use crate::{Diagnostic, Diagnostics};

impl Front<'_> {
    /// Puts an error that names the host before the first one, and drops those that follow.
    pub(crate) fn blame_foreign_host(&mut self, file: FileId) -> bool {
        let whole = self.sources.file(file).span;
        let text = self.sources.text(whole);
        let is_there = |phrase: &&str| {
            let mut defined = self.options.defines.iter();
            text.contains(phrase)
                || defined.any(|own| phrase.strip_prefix("define ") == Some(own.0))
        };
        let mut hosts = FOREIGN.iter();
        let Some(host) =
            hosts.find(|host| host.marks.iter().any(is_there) && !host.unless.iter().any(is_there))
        else {
            return false;
        };
        let start = Span {
            end: whole.start,
            ..whole
        };
        let message = format!(
            "this is {}, which Shadelane does not run as it is",
            host.kind
        );
        let first = self.diagnostics.first_error_mut().cloned();
        self.diagnostics = Diagnostics::default();
        self.diagnostics
            .push(Diagnostic::error(start, message))
            .help(host.way_out);
        if let Some(first) = first {
            self.diagnostics.push(first);
        }
        true
    }
}
