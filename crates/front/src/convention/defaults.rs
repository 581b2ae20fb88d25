//! The defaults that a gl-transition gives its uniforms in comments.

use crate::compile::Front;
use crate::source::Span;
use crate::token::{Token, TokenKind};
use crate::{Diagnostics, Language, lexer};

impl Front<'_> {
    /// A transition gives a parameter's default in a comment: `uniform float size; // = 0.2`.
    pub(super) fn with_commented_defaults(&mut self, tokens: &[Token]) -> Vec<Token> {
        let uniform = self.tree.names.find("uniform");
        let mut all = Vec::with_capacity(tokens.len());
        for (index, &token) in tokens.iter().enumerate() {
            if token.kind == TokenKind::Semicolon
                && let Some([first, _, name]) = tokens[..index].last_chunk()
                && Some(first.name) == uniform
            {
                let next = tokens[index + 1];
                let file = self
                    .sources
                    .file_of(token.span)
                    .map(|id| self.sources.file(id));
                let end = match (next.kind, file) {
                    (TokenKind::End, Some(file)) => file.span.end,
                    _ => next.span.start,
                };
                all.extend(self.commented_default(Span {
                    start: name.span.end,
                    end,
                }));
            }
            all.push(token);
        }
        all
    }

    /// The `=` and the number, bool or constructor that the first comment in a span starts with.
    fn commented_default(&mut self, span: Span) -> Vec<Token> {
        let text = self.sources.text(span).lines().next().unwrap_or_default();
        let start = text.find('/').map_or(text.len(), |slash| slash + 2);
        let (comment, base) = (
            text.get(start..).unwrap_or_default(),
            span.start + start as u32,
        );
        let (names, ignored) = (&mut self.tree.names, &mut Diagnostics::default());
        let mut tokens = lexer::lex(comment, base, Language::Glsl, names, ignored);
        let kinds: Vec<_> = tokens.iter().map(|token| token.kind).collect();
        use TokenKind::*;
        tokens.truncate(match kinds[..] {
            [Equal, Number, ..] => 2,
            [Equal, Minus, Number, ..] => 3,
            [Equal, Identifier, LeftParen, ..] => kinds
                .iter()
                .position(|&kind| kind == RightParen)
                .map_or(0, |at| at + 1),
            [Equal, Identifier, ..] if matches!(&names[tokens[1].name], "true" | "false") => 2,
            _ => 0,
        });
        tokens
    }
}
