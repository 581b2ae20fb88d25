//! Godot's files, which hold a stage after each marker such as `#[compute]`.

use crate::Stage;
use crate::hosts::table::SECTIONS;
use crate::state::Front;
use crate::token::{Token, TokenKind};

impl Front<'_> {
    /// Keeps only the section of the stage that is wanted, or of the likeliest, and says which.
    pub(crate) fn keep_section(
        &mut self,
        tokens: &mut Vec<Token>,
        wanted: Option<Stage>,
    ) -> Option<Stage> {
        use TokenKind::*;
        const MARKER: [TokenKind; 4] = [Hash, LeftBracket, Identifier, RightBracket];
        let is_marker = |run: &[Token]| run.iter().map(|token| token.kind).eq(MARKER);
        if !tokens.get(..MARKER.len()).is_some_and(is_marker) {
            return wanted;
        }
        let runs = tokens.windows(MARKER.len()).enumerate();
        let starts = Vec::from_iter(runs.filter(|(_, run)| is_marker(run)).map(|(at, _)| at));
        let mut sections = SECTIONS
            .iter()
            .filter(|own| wanted.is_none_or(|stage| stage == own.1));
        let found = sections.find_map(|&(name, stage)| {
            let is_named = |&start: &usize| self.tree.names[tokens[start + 2].name] == *name;
            Some((starts.iter().position(is_named)?, stage))
        });
        let last = tokens.len() - 1;
        let Some((index, stage)) = found else {
            self.diagnostics
                .error(tokens[2].span, "the file has no section for this stage");
            tokens.drain(..last);
            return wanted;
        };
        tokens.drain(*starts.get(index + 1).unwrap_or(&last)..last);
        tokens.drain(..starts[index] + MARKER.len());
        Some(stage)
    }
}
