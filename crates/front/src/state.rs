//! What every step of one compilation reads and adds to.

use crate::hosts::Convention;
use crate::macro_uses::MacroUses;
use crate::source::{Origin, Span};
use crate::token::Token;
use crate::tree::Tree;
use crate::{Diagnostic, Diagnostics, Options, SourceMap, Version, lexer};

/// One compilation.
pub(crate) struct Front<'a> {
    pub options: &'a Options<'a>,
    pub sources: SourceMap,
    pub diagnostics: Diagnostics,
    pub tree: Tree,
    pub macro_uses: MacroUses,
    /// Takes the place of whatever version the source or the options name.
    pub trial_version: Option<Version>,
    /// The name of each macro that was defined, if an editor wants to know. Errors then stop nothing.
    pub macro_names: Option<Vec<Span>>,
    /// That of a host whose header the source has included.
    pub included_convention: Option<Convention>,
}

impl<'a> Front<'a> {
    pub fn new(options: &'a Options<'a>) -> Self {
        Front {
            options,
            sources: SourceMap::default(),
            diagnostics: Diagnostics::default(),
            tree: Tree::default(),
            macro_uses: MacroUses::default(),
            trial_version: None,
            macro_names: None,
            included_convention: None,
        }
    }

    pub fn report<T>(&mut self, result: Result<T, Box<Diagnostic>>) -> Option<T> {
        result.map_err(|error| self.diagnostics.push(*error)).ok()
    }

    /// Adds a file to the source map, and gives its tokens.
    pub fn read(&mut self, name: &str, text: &str, origin: Origin) -> Option<Vec<Token>> {
        let file = (self.sources.add(name, text, origin))
            .map_err(|message| Box::new(Diagnostic::error(Default::default(), message)));
        let file = self.report(file)?;
        let (names, language) = (&mut self.tree.names, self.options.language);
        Some(lexer::lex_file(
            &self.sources,
            file,
            language,
            names,
            &mut self.diagnostics,
        ))
    }
}
