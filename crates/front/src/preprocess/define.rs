//! The definitions of macros, and the macros that the language defines.

use std::cell::Cell;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::Preprocessor;
use crate::Version;
use crate::dialect::Extension;
use crate::names::Name;
use crate::source::Span;
use crate::token::{Token, TokenKind};

pub(super) struct Macro {
    pub span: Span,
    /// `None` if it takes no parentheses.
    pub parameters: Option<Vec<Name>>,
    /// Each token, and the parameter that it names.
    pub body: Vec<(Token, Option<usize>)>,
    pub is_expanding: Cell<bool>,
}

impl Macro {
    fn is_same_as(&self, other: &Macro) -> bool {
        let key = |(token, _): &(Token, _)| (token.kind, token.name);
        let spacing = |(token, _): &(Token, _)| token.follows_space;
        let (mine, theirs) = (self.body.iter(), other.body.iter());
        self.parameters == other.parameters
            && mine.clone().map(key).eq(theirs.clone().map(key))
            && mine.skip(1).map(spacing).eq(theirs.skip(1).map(spacing))
    }
}

impl Preprocessor<'_, '_> {
    pub(super) fn lookup(&self, name: Name) -> Option<&Rc<Macro>> {
        self.macros.get(name.index())?.as_ref()
    }

    pub(super) fn is_defined(&self, token: &Token) -> bool {
        self.lookup(token.name).is_some() || self.predefined(token).is_some()
    }

    /// The value of a macro that the language defines.
    pub(super) fn predefined(&self, token: &Token) -> Option<i64> {
        let text = self.text(token.name);
        if !text.starts_with(['G', '_']) {
            return None;
        }
        let (dialect, file) = (&self.dialect, self.files.last()?);
        let holds = match text {
            "__LINE__" => {
                return Some(i64::from(self.front.sources.line(token.span)) + file.line_shift);
            }
            "__FILE__" => return Some(file.number),
            "__VERSION__" if dialect.is_lenient => return Some(110),
            "__VERSION__" => return Some(dialect.version.number().into()),
            "GL_ES" => dialect.is_es(),
            "GL_FRAGMENT_PRECISION_HIGH" => !matches!(dialect.version, Version::Desktop(..130)),
            "GL_core_profile" if dialect.is_lenient => false,
            "GL_core_profile" => matches!(dialect.version, Version::Desktop(150..)),
            "GL_compatibility_profile" => dialect.is_compatibility,
            _ => Extension::from_name(text)?.is_offered(dialect.version),
        };
        holds.then_some(1)
    }

    /// The name that `#define` or `#undef` is given, if it may have it.
    fn changeable_name(&mut self, directive: Span, line: &[Token]) -> Option<Token> {
        let Some(name) = line
            .first()
            .filter(|name| name.kind == TokenKind::Identifier)
        else {
            self.error(
                line.first().map_or(directive, |token| token.span),
                "expected a macro's name",
            );
            return None;
        };
        let text = self.text(name.name);
        let is_reserved = text.starts_with("GL_") && !self.dialect.is_lenient;
        if is_reserved || text == "defined" || self.predefined(name).is_some() {
            let message = format!("the macro name `{text}` is reserved");
            self.error(name.span, message);
            return None;
        }
        Some(*name)
    }

    pub(super) fn undefine(&mut self, directive: Span, line: &[Token]) {
        if let Some(name) = self.changeable_name(directive, line) {
            self.expect_end(&line[1..]);
            self.macros.get_mut(name.name.index()).map(Option::take);
        }
    }

    pub(super) fn define(&mut self, directive: Span, line: &[Token]) -> Option<()> {
        let name = self.changeable_name(directive, line)?;
        let (mut parameters, mut body) = (None, &line[1..]);
        if let Some(open) = body
            .first()
            .filter(|t| t.kind == TokenKind::LeftParen && !t.follows_space)
        {
            let (names, rest) = self.parameters(open.span, &body[1..])?;
            (parameters, body) = (Some(names), rest);
        }
        let mut positions = FxHashMap::default();
        for (position, &parameter) in parameters.iter().flatten().enumerate() {
            if positions.insert(parameter, position).is_some() {
                let message = format!("two parameters are named `{}`", self.text(parameter));
                self.error(name.span, message);
            }
        }
        let mut ends = body.first().into_iter().chain(body.last());
        if let Some(paste) = ends.find(|token| token.kind == TokenKind::HashHash) {
            self.error(paste.span, "`##` needs a token on each side");
            return None;
        }
        if let Some(last) = body.last().filter(|last| self.spelling(last) == "\\") {
            self.error(
                last.span,
                "a `\\` continues its line only if nothing follows, not even a space",
            );
        }
        let with_position = |&token: &Token| (token, positions.get(&token.name).copied());
        let definition = Macro {
            span: name.span,
            parameters,
            body: body.iter().map(with_position).collect(),
            is_expanding: Cell::new(false),
        };
        if let Some(old) = self
            .lookup(name.name)
            .filter(|old| !old.is_same_as(&definition))
        {
            let (old, text) = (old.span, self.text(name.name));
            let message = format!("the macro `{text}` is defined again, differently");
            let error = self.front.diagnostics.error(name.span, message);
            error
                .note(old, "the first definition")
                .help("`#undef` it first");
        }
        self.front
            .macro_names
            .iter_mut()
            .for_each(|all| all.push(name.span));
        let index = name.name.index();
        self.macros.resize(self.macros.len().max(index + 1), None);
        self.macros[index] = Some(Rc::new(definition));
        Some(())
    }

    /// Reads a list of parameters up to its `)`, and gives what follows it too.
    fn parameters<'t>(
        &mut self,
        open: Span,
        mut rest: &'t [Token],
    ) -> Option<(Vec<Name>, &'t [Token])> {
        use TokenKind::*;
        let mut names = Vec::new();
        loop {
            match rest {
                [close, body @ ..] if close.kind == RightParen && names.is_empty() => {
                    return Some((names, body));
                }
                [name, next, after @ ..]
                    if name.kind == Identifier && matches!(next.kind, Comma | RightParen) =>
                {
                    names.push(name.name);
                    if next.kind == RightParen {
                        return Some((names, after));
                    }
                    rest = after;
                }
                _ => {
                    let span = rest.first().map_or(open, |token| token.span);
                    self.error(span, "expected a parameter's name, and then `,` or `)`");
                    return None;
                }
            }
        }
    }
}
