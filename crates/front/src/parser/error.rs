//! What a syntax error says, and where parsing goes on after it.

use super::Parser;
use crate::Diagnostic;
use crate::token::TokenKind;
use crate::words::{self, Keyword, Word};

impl Parser<'_> {
    /// Reports that the next token is not what the grammar needs.
    #[cold]
    pub(super) fn expected(&mut self, what: &str) -> &mut Diagnostic {
        let token = self.peek();
        let spelling = token.spelling(self.names);
        let mut help = None;
        let message = match (token.kind, self.word()) {
            (TokenKind::End, _) => format!("expected {what}, but the source ends"),
            (TokenKind::Stray, _) => {
                let character = spelling.chars().next().unwrap_or_default();
                help = help_with_stray(character).map(str::to_owned);
                // In UTF-16 every other byte is one.
                self.has_given_up |= character == '\0';
                let code = u32::from(character);
                format!("unexpected character `{spelling}` (U+{code:04X})")
            }
            (_, Some(Word::Reserved)) => {
                help = self.help_with_reserved(spelling);
                format!("`{spelling}` is reserved in {}", self.dialect.version)
            }
            (_, Some(Word::Unsupported(what))) => format!("{what} (`{spelling}`): not supported"),
            (_, Some(Word::Type(_))) => format!("expected {what}, found the type `{spelling}`"),
            (_, Some(Word::Keyword(_) | Word::Modifier(_))) => {
                format!("expected {what}, found the keyword `{spelling}`")
            }
            _ => format!("expected {what}, found `{spelling}`"),
        };
        let error = self.diagnostics.error(token.span, message);
        error.help = help;
        error
    }

    fn help_with_reserved(&self, spelling: &str) -> Option<String> {
        let help = match spelling {
            "attribute" | "varying" if !self.dialect.is_sksl() => "write `in` or `out`",
            _ if !self.dialect.is_sksl() => {
                return self.dialect.how_to_get(words::meaning(spelling)?.1);
            }
            "static" => "remove this word",
            "attribute" | "varying" => "an effect has only uniforms, and the parameter of `main`",
            "precision" => "remove this line, and write `half` where low precision will do",
            "gl_FragCoord" => "the position is the parameter of `half4 main(float2 coord)`",
            "gl_FragColor" => "return the colour from `half4 main(float2 coord)`",
            "sampler2D" | "texture2D" => {
                "declare `uniform shader image;` and call `image.eval(coord)`, in pixels"
            }
            _ => return None,
        };
        Some(help.to_owned())
    }

    /// Skips the statement or declaration at `start`, which has an error at the next token.
    pub(super) fn recover(&mut self, start: usize, depth: u32) {
        let failed_at = self.at;
        (self.at, self.depth) = (start, depth);
        self.pending.clear();
        let mut semicolons_to_pass = 0;
        let mut braces = 0;
        while !self.is_done() {
            if self.sees(TokenKind::RightBrace) && braces == 0 && depth > 0 {
                return;
            }
            if self.sees_keyword(Keyword::For) && braces == 0 {
                semicolons_to_pass = 2;
            }
            let token = self.advance();
            match token.kind {
                TokenKind::Identifier => self.ast.skipped_names.push(token.name),
                TokenKind::LeftBrace => (braces, semicolons_to_pass) = (braces + 1, 0),
                TokenKind::RightBrace => braces -= i32::from(braces > 0),
                _ => {}
            }
            let is_end = match token.kind {
                TokenKind::Semicolon if semicolons_to_pass > 0 => {
                    semicolons_to_pass -= 1;
                    false
                }
                TokenKind::Semicolon => true,
                TokenKind::RightBrace => self.peek().starts_line || self.starts_declaration(),
                _ => false,
            };
            if is_end && braces == 0 && self.at > failed_at && !self.sees_keyword(Keyword::Else) {
                return;
            }
        }
    }
}

fn help_with_stray(character: char) -> Option<&'static str> {
    Some(match character {
        '\0' => "save the file as UTF-8",
        '\u{200b}'..='\u{200d}' | '\u{feff}' => "it is invisible: delete it",
        '\u{2010}'..='\u{2015}' | '\u{2212}' => "write a plain `-`",
        _ if character.is_whitespace() => "write a plain space",
        _ => return None,
    })
}
