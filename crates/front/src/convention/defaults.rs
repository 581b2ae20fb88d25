//! The defaults that a gl-transition gives its uniforms in comments.
//!
//! ```glsl
//! uniform float size; // = 0.2
//! uniform vec2 from /* = vec2(1.0) */, to, via; // = vec2(0.0, 0.5)
//! ```
//!
//! A comment after a name is for that name, and the first one after the `;` for all the others.

use crate::source::Span;
use crate::state::Front;
use crate::token::{Token, TokenKind};
use crate::{Diagnostics, Language, lexer};

impl Front<'_> {
    /// Makes each such default an initialiser.
    pub(super) fn with_commented_defaults(&mut self, tokens: &[Token]) -> Vec<Token> {
        use TokenKind::*;
        let uniform = self.tree.names.find("uniform");
        let mut all = Vec::with_capacity(tokens.len());
        for statement in tokens.split_inclusive(|token| token.kind == Semicolon) {
            let start = (statement.iter()).position(|token| Some(token.name) == uniform);
            let (before, declaration) = statement.split_at(start.unwrap_or(statement.len()));
            all.extend(before);
            let words = declaration.iter().take_while(|t| t.kind == Identifier);
            let (&[_, .., ty, _], Some(last)) = (&declaration[..words.count()], declaration.last())
            else {
                all.extend(declaration);
                continue;
            };
            let shared = self.comments_after(last.span).into_iter().take(1);
            let shared = Vec::from_iter(shared);
            let is_sampler = self.tree.names[ty.name].contains("sampler");
            let mut depth = 0;
            for (index, &token) in declaration.iter().enumerate() {
                all.push(token);
                depth += i32::from(matches!(token.kind, LeftParen | LeftBrace | LeftBracket));
                depth -= i32::from(matches!(token.kind, RightParen | RightBrace | RightBracket));
                let kinds = [index.wrapping_sub(1), index, index + 1]
                    .map(|at| declaration.get(at).map_or(End, |token| token.kind));
                if let ([Identifier | Comma, Identifier, Comma | Semicolon], 0) = (kinds, depth)
                    && !is_sampler
                {
                    let mut comments = self
                        .comments_after(token.span)
                        .into_iter()
                        .chain(shared.clone());
                    let value = comments.find_map(|comment| self.default_in(comment, ty));
                    all.extend(value.into_iter().flatten());
                }
            }
        }
        all
    }

    /// The insides of the comments between a token and the next.
    fn comments_after(&self, token: Span) -> Vec<Span> {
        let file = self.sources.file_of(token);
        let end = file.map_or(token.end, |file| self.sources.file(file).span.end);
        let start = token.end;
        let mut rest = self.sources.text(Span { start, end });
        let mut comments = Vec::new();
        loop {
            rest = rest.trim_start();
            let ending = match rest.get(..2) {
                Some("//") => "\n",
                Some("/*") => "*/",
                _ => return comments,
            };
            let start = end - rest.len() as u32 + 2;
            let inside;
            (inside, rest) = rest[2..].split_once(ending).unwrap_or((&rest[2..], ""));
            let end = start + inside.len() as u32;
            comments.push(Span { start, end });
        }
    }

    /// `= ty(value)`, if a comment starts with `=` and a number, a bool or a constructor.
    fn default_in(&mut self, comment: Span, ty: Token) -> Option<Vec<Token>> {
        use TokenKind::*;
        let (names, ignored) = (&mut self.tree.names, &mut Diagnostics::default());
        let text = self.sources.text(comment);
        let tokens = lexer::lex(text, comment.start, Language::Glsl, names, ignored);
        let kinds: Vec<_> = tokens.iter().map(|token| token.kind).collect();
        let len = match kinds[..] {
            [Equal, Number, ..] => 2,
            [Equal, Minus | Plus, Number, ..] => 3,
            [Equal, Identifier, LeftParen, ..] => {
                let mut depth = 0;
                let closes = |kind: &TokenKind| {
                    depth += i32::from(*kind == LeftParen) - i32::from(*kind == RightParen);
                    depth == 0
                };
                3 + kinds[2..].iter().position(closes)?
            }
            [Equal, Identifier, ..] if matches!(&names[tokens[1].name], "true" | "false") => 2,
            _ => return None,
        };
        let equal = tokens[0];
        let [open, close] = [LeftParen, RightParen].map(|kind| Token { kind, ..equal });
        Some([&[equal, ty, open], &tokens[1..len], &[close]].concat())
    }
}
