//! The directives and headers that hosts add to GLSL.

use super::{Preprocessor, Step, Stopped};
use crate::hosts::CHANNELS;
use crate::hosts::table::{CHANNEL_DIRECTIVE, HEADERS, KEYBOARD, UNIFORM_TYPES, VARIANT_DIRECTIVE};
use crate::source::Origin;
use crate::token::{Token, TokenKind};

impl Preprocessor<'_, '_> {
    /// Runs a directive if some host has it, and says whether one does.
    pub(super) fn host_directive(&mut self, word: &Token, rest: &[Token]) -> Step<bool> {
        match self.spelling(word) {
            VARIANT_DIRECTIVE => {}
            "iUniform" => self.uniform_directive(word, rest),
            "iKeyboard" => {
                let letters = ('A'..='Z').chain('0'..='9');
                let keys =
                    letters.map(|key| format!("const int Key_{key} = {};\n", u32::from(key)));
                self.open_prelude("<keyboard>", &(keys.collect::<String>() + KEYBOARD))?;
            }
            name if name
                .strip_prefix(CHANNEL_DIRECTIVE)
                .is_some_and(|n| n.parse::<u8>().is_ok()) =>
            {
                let binds = rest
                    .first()
                    .is_some_and(|own| own.kind == TokenKind::Quoted);
                if binds && !CHANNELS.contains(&name) {
                    let name = name.to_owned();
                    self.open_prelude(
                        &format!("<{name}>"),
                        &format!("uniform highp sampler2D {name};"),
                    )?;
                }
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// Includes a host's own header, and says whether `name` is one.
    pub(super) fn host_header(&mut self, name: &str) -> Step<bool> {
        let Some(header) = HEADERS.iter().find(|header| header.name == name) else {
            return Ok(false);
        };
        self.front.included_convention = Some(header.convention);
        self.open_prelude(header.name, header.text).map(|()| true)
    }

    fn open_prelude(&mut self, name: &str, text: &str) -> Step {
        if self.read_once.insert(name.to_owned()) {
            let tokens = self
                .front
                .read(name, text, Origin::Prelude)
                .ok_or(Stopped)?;
            self.open(tokens[..tokens.len() - 1].into());
        }
        Ok(())
    }

    /// `#iUniform float gain = 0.5 in { 0.0, 1.0 } step 0.1`. With no value, the range's start is it.
    fn uniform_directive(&mut self, word: &Token, rest: &[Token]) {
        use TokenKind::*;
        let mut rest = rest.to_vec();
        for token in rest.iter_mut().filter(|token| token.kind == Identifier) {
            if let Some((_, ty)) = UNIFORM_TYPES
                .iter()
                .find(|own| own.0 == self.text(token.name))
            {
                token.name = self.front.tree.names.intern(ty);
            }
        }
        let [ty, name, rest @ ..] = &rest[..] else {
            return self.error(
                word.span,
                "expected a type and a name, as in `#iUniform float gain = 0.5`",
            );
        };
        let end = rest
            .iter()
            .position(|own| matches!(self.spelling(own), "in" | "step" | ";"));
        let (value, range) = rest.split_at(end.unwrap_or(rest.len()));
        let mut depth = 0;
        let is_in_first = |token: &&Token| {
            depth += i32::from(token.kind == LeftParen) - i32::from(token.kind == RightParen);
            depth > 0 || token.kind != Comma
        };
        let value: Vec<_> = match (value, range) {
            ([_, value @ ..], _) => value.to_vec(),
            (_, [_, brace, range @ ..]) if brace.kind == LeftBrace => {
                range.iter().take_while(is_in_first).copied().collect()
            }
            _ => Vec::new(),
        };
        let sign = |kind| Token {
            kind,
            name: crate::names::Name::NONE,
            starts_line: false,
            ..*name
        };
        let uniform = Token {
            name: self.front.tree.names.intern("uniform"),
            ..*word
        };
        let mut declaration = vec![uniform, *ty, *name];
        if !value.is_empty() {
            declaration.extend(
                [
                    &[sign(Equal), *ty, sign(LeftParen)],
                    &value[..],
                    &[sign(RightParen)],
                ]
                .concat(),
            );
        }
        declaration.push(sign(Semicolon));
        self.dialect.has_host_defaults = true;
        self.open(declaration.into());
    }
}
