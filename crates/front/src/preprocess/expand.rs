//! The expansion of macros.

use std::rc::Rc;

use super::define::Macro;
use super::{Preprocessor, Step};
use crate::diagnostic::count;
use crate::names::Name;
use crate::source::Span;
use crate::token::{Token, TokenKind};
use crate::{Version, lexer};

/// A token on its way through.
#[derive(Clone, Copy)]
pub(super) struct Item {
    pub token: Token,
    /// Whether it named a macro within that macro's own replacement.
    is_final: bool,
}

impl From<Token> for Item {
    fn from(token: Token) -> Self {
        let is_final = false;
        Self { token, is_final }
    }
}

/// Tokens to read before the file.
pub(super) struct Replacement {
    items: std::vec::IntoIter<Item>,
    /// `None` for a list that is expanded alone, so that reading stops at its end.
    of: Option<Rc<Macro>>,
}

impl Preprocessor<'_, '_> {
    fn next_unexpanded(&mut self) -> Step<Option<Item>> {
        if let Some(item) = self.put_back.take() {
            return Ok(Some(item));
        }
        while let Some(replacement) = self.replacements.last_mut() {
            if let Some(mut item) = replacement.items.next() {
                let named = self.lookup(item.token.name);
                item.is_final |= named.is_some_and(|named| named.is_expanding.get());
                return Ok(Some(item));
            }
            let Some(finished) = &replacement.of else {
                return Ok(None);
            };
            finished.is_expanding.set(false);
            self.replacements.pop();
        }
        Ok(self.next_from_file()?.map(Item::from))
    }

    pub(super) fn next_expanded(&mut self) -> Step<Option<Item>> {
        while let Some(item) = self.next_unexpanded()? {
            let token = item.token;
            if token.kind != TokenKind::Identifier || item.is_final {
                return Ok(Some(item));
            }
            let Some(definition) = self.lookup(token.name).cloned() else {
                let value = match self.is_in_condition && self.text(token.name) == "defined" {
                    true => Some(self.defined(token.span)?.into()),
                    false => self.predefined(&token),
                };
                return Ok(Some(value.map_or(item, |value| self.number(token, value))));
            };
            let mut arguments = Vec::new();
            if let Some(parameters) = &definition.parameters {
                self.put_back = self.next_unexpanded()?;
                if self
                    .put_back
                    .take_if(|next| next.token.kind == TokenKind::LeftParen)
                    .is_none()
                {
                    return Ok(Some(item));
                }
                match self.arguments(token, parameters.len())? {
                    Some(given) => arguments = given,
                    None => continue,
                }
            }
            let items = self.substitute(&definition, &arguments, token.span)?;
            self.front.macro_uses.add(token.span, definition.span);
            definition.is_expanding.set(true);
            self.replacements.push(Replacement {
                items: items.into_iter(),
                of: Some(definition),
            });
        }
        Ok(None)
    }

    /// Expands a list with nothing after it.
    pub(super) fn expand_alone(&mut self, items: Vec<Item>, span: Span) -> Step<Vec<Item>> {
        self.check_depth(self.depth, span, "the arguments of macros")?;
        self.depth += 1;
        let mut expanded = Vec::with_capacity(items.len());
        let items = items.into_iter();
        self.replacements.push(Replacement { items, of: None });
        while let Some(item) = self.next_expanded()? {
            expanded.push(item);
        }
        self.replacements.pop();
        self.depth -= 1;
        Ok(expanded)
    }

    fn number(&mut self, at: Token, value: i64) -> Item {
        let name = self.front.tree.names.intern(&value.to_string());
        let kind = TokenKind::Number;
        Token { kind, name, ..at }.into()
    }

    /// Reads what follows `defined`.
    fn defined(&mut self, span: Span) -> Step<bool> {
        let is = |item: Option<Item>, kind| item.is_some_and(|item| item.token.kind == kind);
        let mut name = self.next_unexpanded()?;
        let mut is_closed = true;
        if is(name, TokenKind::LeftParen) {
            name = self.next_unexpanded()?;
            is_closed = is(self.next_unexpanded()?, TokenKind::RightParen);
        }
        if !is_closed || !is(name, TokenKind::Identifier) {
            self.error(span, "`defined` takes one macro's name");
        }
        Ok(name.is_some_and(|name| self.is_defined(&name.token)))
    }

    /// Reads the arguments after a `(`. Gives `None`, and reports it, if they do not fit.
    fn arguments(&mut self, name: Token, wanted: usize) -> Step<Option<Vec<Vec<Item>>>> {
        let (mut arguments, mut current) = (Vec::with_capacity(wanted), Vec::new());
        let mut open = 0usize;
        loop {
            let Some(item) = self.next_unexpanded()? else {
                let message = format!("the arguments of `{}` never end", self.text(name.name));
                self.error(name.span, message);
                return Ok(None);
            };
            match item.token.kind {
                TokenKind::RightParen if open == 0 => break,
                TokenKind::Comma if open == 0 => {
                    arguments.push(std::mem::take(&mut current));
                    continue;
                }
                TokenKind::RightParen => open -= 1,
                TokenKind::LeftParen => open += 1,
                _ => {}
            }
            current.push(item);
        }
        if wanted > 0 || !arguments.is_empty() || !current.is_empty() {
            arguments.push(current);
        }
        if arguments.len() != wanted {
            let (text, given) = (self.text(name.name), arguments.len());
            let wanted = count(wanted, "argument");
            let message = format!("the macro `{text}` takes {wanted}, not {given}");
            self.error(name.span, message);
            return Ok(None);
        }
        Ok(Some(arguments))
    }

    /// A macro's body with its arguments in place. Its own tokens get the span of its use.
    fn substitute(
        &mut self,
        definition: &Macro,
        arguments: &[Vec<Item>],
        span: Span,
    ) -> Step<Vec<Item>> {
        let body = &definition.body;
        self.charge(body.len() + 1, span)?;
        let is_paste = |at: usize| {
            body.get(at)
                .is_some_and(|t| t.0.kind == TokenKind::HashHash)
        };
        let mut expanded: Vec<Option<Vec<Item>>> = vec![None; arguments.len()];
        let mut items: Vec<Item> = Vec::with_capacity(body.len());
        // An empty argument leaves nothing to paste to.
        let mut has_left = false;
        for (at, &(token, parameter)) in body.iter().enumerate() {
            if is_paste(at) {
                continue;
            }
            let follows_paste = is_paste(at.wrapping_sub(1));
            let own = [Item::from(Token { span, ..token })];
            let mut part = match parameter {
                None => &own[..],
                Some(index) if follows_paste || is_paste(at + 1) => &arguments[index],
                Some(index) => match &mut expanded[index] {
                    Some(known) => known,
                    unknown => {
                        self.charge(arguments[index].len(), span)?;
                        unknown.insert(self.expand_alone(arguments[index].clone(), span)?)
                    }
                },
            };
            self.charge(parameter.map_or(0, |_| part.len()), span)?;
            let pastes = follows_paste && has_left;
            has_left = pastes || !part.is_empty();
            if pastes && let (Some(left), Some(right)) = (items.last_mut(), part.split_off_first())
            {
                *left = self.paste(left.token, right.token, span)?.into();
            }
            items.extend(part);
        }
        Ok(items)
    }

    fn paste(&mut self, left: Token, right: Token, span: Span) -> Step<Token> {
        let text = [self.spelling(&left), self.spelling(&right)].concat();
        // Pasting can double a word's length at each step.
        self.charge(text.len(), span)?;
        if self.dialect.version == Version::Es(100) {
            self.error(span, "GLSL ES 1.00 has no `##`");
        }
        let Some(kind) = lexer::single_token(&text) else {
            self.error(span, format!("`##` gives `{text}`, which is not one token"));
            return Ok(left);
        };
        let name = match kind.spelling() {
            "" => self.front.tree.names.intern(&text),
            _ => Name::NONE,
        };
        Ok(Token {
            kind,
            name,
            span,
            ..left
        })
    }
}
