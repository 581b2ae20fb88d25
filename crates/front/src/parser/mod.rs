//! Tokens to a syntax tree, by recursive descent.
//!
//! After a syntax error it skips the statement or declaration and goes on, so there is always a
//! tree. It counts nesting exactly as Skia does, since SkSL has a low limit on that.

mod declaration;
mod error;
mod expression;
mod number;
mod statement;

use crate::ast::{Ast, ExprId, Identifier};
use crate::dialect::{Dialect, Since, Version};
use crate::names::Names;
use crate::source::{Span, join};
use crate::token::{Token, TokenKind};
use crate::words::{self, Keyword, Modifier, Word};
use crate::{Diagnostics, features, limits};

/// Parses tokens of which the last is [`TokenKind::End`]. SkSL's `#version` changes the dialect.
pub fn parse(
    tokens: &[Token],
    dialect: &mut Dialect,
    names: &Names,
    diagnostics: &mut Diagnostics,
) -> Ast {
    let mut parser = Parser {
        tokens,
        at: 0,
        dialect: *dialect,
        names,
        words: vec![None; names.count()],
        diagnostics,
        ast: Ast::default(),
        pending: Vec::new(),
        depth: 0,
        has_given_up: tokens.is_empty(),
    };
    parser.ast.exprs.reserve(tokens.len() / 2);
    parser.unit();
    *dialect = parser.dialect;
    parser.ast
}

/// A syntax error that has been reported.
struct Failed;

type Parsed<T> = Result<T, Failed>;

struct Parser<'a> {
    tokens: &'a [Token],
    at: usize,
    dialect: Dialect,
    names: &'a Names,
    /// What each name means, found when it is first met.
    words: Vec<Option<Word>>,
    diagnostics: &'a mut Diagnostics,
    ast: Ast,
    /// The items of the lists that are still being read, innermost last.
    pending: Vec<ExprId>,
    depth: u32,
    has_given_up: bool,
}

impl Parser<'_> {
    fn unit(&mut self) {
        while !self.is_done() {
            let start = self.at;
            if self.dialect.is_sksl() && self.sees(TokenKind::Hash) {
                self.directive();
            } else if self.sees(TokenKind::Semicolon) {
                if self.dialect.is_sksl() {
                    self.expected("a declaration").help("remove this `;`");
                }
                self.advance();
            } else if self.sees(TokenKind::RightBrace) {
                let brace = self.advance().span;
                self.diagnostics.error(brace, "this `}` closes nothing");
            } else {
                match self.declaration() {
                    Ok(declaration) => self.ast.declarations.push(declaration),
                    Err(Failed) => self.recover(start, 0),
                }
            }
        }
    }

    /// A line of SkSL that starts with `#`.
    fn directive(&mut self) {
        let rest = &self.tokens[self.at + 1..];
        let line = &rest[..rest.iter().take_while(|token| !token.starts_line).count()];
        let span = join(self.peek().span, self.tokens[self.at + line.len()].span);
        let words: Vec<_> = line.iter().map(|token| &self.names[token.name]).collect();
        match words[..] {
            ["version", "100"] if self.at == 0 => self.dialect.version = Version::Sksl(100),
            ["version", "300"] if self.at == 0 => self.dialect.version = Version::Sksl(300),
            ["version", ..] => {
                let message = "only `#version 100` or `#version 300` may come, and only first";
                self.diagnostics.error(span, message);
            }
            _ => {
                let error = self.diagnostics.error(span, "SkSL has no preprocessor");
                if words.first() == Some(&"define") {
                    error
                        .help("use a constant, such as `const float PI = 3.14159;`, or a function");
                }
                let names = line.iter().map(|token| token.name);
                self.ast.skipped_names.extend(names);
            }
        }
        self.at += 1 + line.len();
    }

    fn is_done(&self) -> bool {
        self.has_given_up || self.diagnostics.is_full() || self.sees(TokenKind::End)
    }

    fn peek(&self) -> Token {
        self.tokens[self.at]
    }

    fn ahead(&self, distance: usize) -> Token {
        self.tokens[(self.at + distance).min(self.tokens.len() - 1)]
    }

    fn sees(&self, kind: TokenKind) -> bool {
        self.peek().kind == kind
    }

    fn advance(&mut self) -> Token {
        let token = self.peek();
        self.at = (self.at + 1).min(self.tokens.len() - 1);
        token
    }

    fn eat(&mut self, kind: TokenKind) -> bool {
        let is_there = self.sees(kind);
        if is_there {
            self.advance();
        }
        is_there
    }

    fn expect(&mut self, kind: TokenKind) -> Parsed<()> {
        if self.eat(kind) {
            return Ok(());
        }
        self.expected(&format!("`{}`", kind.spelling()));
        Err(Failed)
    }

    /// The `;` after a statement. One that is missing at the end of a line is taken as read.
    fn expect_semicolon(&mut self) -> Parsed<()> {
        if self.eat(TokenKind::Semicolon) {
            return Ok(());
        }
        let ends_line = self.peek().starts_line || self.sees(TokenKind::RightBrace);
        let end = self.previous().end;
        let error = self.expected("`;`");
        if !ends_line {
            return Err(Failed);
        }
        error.note(Span { start: end, end }, "add `;` here");
        Ok(())
    }

    fn previous(&self) -> Span {
        self.tokens[self.at.saturating_sub(1)].span
    }

    /// From `start` to the last token read.
    fn since(&self, start: Span) -> Span {
        join(start, self.previous())
    }

    /// What the next token means, if it is a word.
    fn word(&mut self) -> Option<Word> {
        self.word_ahead(0)
    }

    fn word_ahead(&mut self, distance: usize) -> Option<Word> {
        let token = self.ahead(distance);
        if token.kind != TokenKind::Identifier {
            return None;
        }
        let classify = || words::classify(&self.names[token.name], &self.dialect);
        let word = *self.words[token.name.index()].get_or_insert_with(classify);
        // With no version, a word that a late version took is a name wherever it can be one.
        let next = self.ahead(distance + 1).kind;
        let is_name = self.dialect.frees_late_words()
            && match word {
                Word::Modifier(Modifier::Layout) => next != TokenKind::LeftParen,
                Word::Modifier(Modifier::Flag(_) | Modifier::Interpolation(_))
                | Word::Modifier(Modifier::Shared | Modifier::Buffer)
                | Word::Unsupported(_) => next != TokenKind::Identifier,
                _ => false,
            };
        Some(if is_name { Word::Name } else { word })
    }

    fn sees_keyword(&mut self, keyword: Keyword) -> bool {
        self.word() == Some(Word::Keyword(keyword))
    }

    fn eat_keyword(&mut self, keyword: Keyword) -> bool {
        self.sees_keyword(keyword) && self.eat(TokenKind::Identifier)
    }

    fn identifier(&mut self) -> Parsed<Identifier> {
        match self.word() {
            Some(Word::Name) => {}
            // Taking it as a name from here on spares an error at each use.
            Some(Word::Reserved) if self.ahead(1).kind != TokenKind::Identifier => {
                self.expected("a name").help("choose another name");
                let name = self.peek().name;
                self.words[name.index()] = Some(Word::Name);
            }
            _ => {
                self.expected("a name");
                return Err(Failed);
            }
        }
        let Token { name, span, .. } = self.advance();
        Ok(Identifier { name, span })
    }

    fn require(&mut self, feature: Since, what: &str, span: Span) -> bool {
        features::require(&self.dialect, feature, what, span, self.diagnostics)
    }

    /// Goes one level deeper. The caller puts `depth` back.
    fn deepen(&mut self) -> Parsed<()> {
        self.depth += 1;
        let limit = match self.dialect.is_sksl() {
            true => limits::sksl::NESTING,
            false => limits::NESTING,
        };
        if self.depth > limit {
            return Err(self.too_deep(limit));
        }
        Ok(())
    }

    #[cold]
    fn too_deep(&mut self, limit: u32) -> Failed {
        let message = format!("this is nested more than {limit} deep");
        self.diagnostics.error(self.previous(), message).help(
            "each operator in a row and each `else if` counts: \
             split it up with variables or functions",
        );
        self.has_given_up = true;
        Failed
    }
}
