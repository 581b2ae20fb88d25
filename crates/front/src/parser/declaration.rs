//! Declarations.

use super::{Failed, Parsed, Parser};
use crate::ast::{
    BaseType, Block, Declaration, Declarator, Dimension, ExprId, Function, Identifier, Qualifier,
    TypeName, Variables,
};
use crate::limits;
use crate::names::Name;
use crate::source::Span;
use crate::token::{Token, TokenKind};
use crate::words::{Keyword, Modifier, Word};

impl Parser<'_> {
    /// Whether a statement is a declaration: a qualifier, or a word, brackets and another word.
    pub(super) fn starts_declaration(&mut self) -> bool {
        match self.word() {
            Some(Word::Modifier(_) | Word::Keyword(Keyword::Struct | Keyword::Precision)) => true,
            Some(Word::Name | Word::Type(_)) => {
                let (mut distance, mut brackets) = (1, 0);
                loop {
                    match self.ahead(distance).kind {
                        TokenKind::LeftBracket => brackets += 1,
                        TokenKind::RightBracket if brackets > 0 => brackets -= 1,
                        TokenKind::Semicolon if brackets == 0 => {
                            return !self.dialect.is_sksl() && self.word() != Some(Word::Name);
                        }
                        TokenKind::Semicolon | TokenKind::End => return false,
                        kind if brackets == 0 => return kind == TokenKind::Identifier,
                        _ => {}
                    }
                    distance += 1;
                }
            }
            _ => false,
        }
    }

    pub(super) fn declaration(&mut self) -> Parsed<Declaration> {
        let start = self.peek().span;
        if self.eat_keyword(Keyword::Precision) {
            return self.default_precision();
        }
        let qualifiers = self.qualifiers()?;
        if !qualifiers.is_empty() && !self.dialect.is_sksl() {
            match (self.word(), self.ahead(1).kind) {
                _ if self.eat(TokenKind::Semicolon) => {
                    return Ok(Declaration::Defaults(qualifiers, self.since(start)));
                }
                (Some(Word::Name), TokenKind::LeftBrace) => {
                    return self.interface_block(qualifiers);
                }
                (Some(Word::Name), TokenKind::Semicolon | TokenKind::Comma) => {
                    let names = self.separated(Self::identifier)?;
                    self.expect_semicolon()?;
                    return Ok(Declaration::Requalify(qualifiers, names));
                }
                _ => {}
            }
        }
        let ty = self.type_name()?;
        if self.ahead(1).kind == TokenKind::LeftParen {
            return self.function(qualifiers, ty, start);
        }
        let is_definition = matches!(ty.base, BaseType::Struct(..));
        let may_be_bare = is_definition || !self.dialect.is_sksl();
        // The grammar lets a list of declarators start with none.
        let has_gap = !self.dialect.is_sksl() && self.eat(TokenKind::Comma);
        let is_bare = self.sees(TokenKind::Semicolon)
            || is_definition && self.peek().starts_line && self.starts_declaration();
        let declarators = match may_be_bare && is_bare && !has_gap {
            true => Vec::new(),
            false => self.separated(Self::initialized_declarator)?,
        };
        self.expect_semicolon()?;
        Ok(Declaration::Variables(Variables {
            qualifiers,
            ty,
            declarators,
            span: self.since(start),
        }))
    }

    /// One or more items with commas between them.
    fn separated<T>(&mut self, item: fn(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(TokenKind::Comma) {
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn default_precision(&mut self) -> Parsed<Declaration> {
        let Some(Word::Modifier(Modifier::Precision(precision))) = self.word() else {
            self.expected("`lowp`, `mediump` or `highp`");
            return Err(Failed);
        };
        self.advance();
        let ty = self.type_name()?;
        self.expect_semicolon()?;
        Ok(Declaration::Precision(precision, ty))
    }

    fn qualifiers(&mut self) -> Parsed<Vec<Qualifier>> {
        let mut qualifiers = Vec::new();
        while let Some(Word::Modifier(modifier)) = self.word() {
            let Token {
                name, span: start, ..
            } = self.advance();
            let mut layout = Vec::new();
            if modifier == Modifier::Layout {
                self.expect(TokenKind::LeftParen)?;
                layout = self.separated(Self::layout_item)?;
                self.expect(TokenKind::RightParen)?;
            }
            let span = self.since(start);
            qualifiers.push(Qualifier {
                modifier,
                name,
                span,
                layout,
            });
        }
        Ok(qualifiers)
    }

    fn layout_item(&mut self) -> Parsed<(Identifier, Option<ExprId>)> {
        let Token { name, span, .. } = self.peek();
        if !self.eat(TokenKind::Identifier) {
            self.expected("a layout qualifier");
            return Err(Failed);
        }
        let value = match self.eat(TokenKind::Equal) {
            true => Some(self.assignment()?),
            false => None,
        };
        Ok((Identifier { name, span }, value))
    }

    fn type_name(&mut self) -> Parsed<TypeName> {
        let start = self.peek().span;
        let base = match self.word() {
            Some(Word::Keyword(Keyword::Struct)) => self.struct_definition()?,
            Some(Word::Name) => BaseType::Named(self.advance().name),
            Some(Word::Type(ty)) => {
                self.advance();
                BaseType::Builtin(ty)
            }
            _ => {
                self.expected("a type");
                return Err(Failed);
            }
        };
        Ok(TypeName {
            base,
            span: self.since(start),
            dimensions: self.dimensions()?,
        })
    }

    fn struct_definition(&mut self) -> Parsed<BaseType> {
        let span = self.advance().span;
        let identifier = match self.sees(TokenKind::LeftBrace) && !self.dialect.is_sksl() {
            true => unnamed(span),
            false => self.identifier()?,
        };
        Ok(BaseType::Struct(identifier, self.members()?))
    }

    fn members(&mut self) -> Parsed<Vec<Variables>> {
        let opening = self.peek().span;
        self.expect(TokenKind::LeftBrace)?;
        if self.depth >= limits::NESTING / 4 {
            return Err(self.too_deep(limits::NESTING / 4));
        }
        self.deepen()?;
        let mut members = Vec::new();
        while !(self.is_done() || self.sees(TokenKind::RightBrace)) {
            let start = self.peek().span;
            members.push(Variables {
                qualifiers: self.qualifiers()?,
                ty: self.type_name()?,
                declarators: self.separated(Self::declarator)?,
                span: self.since(start),
            });
            self.expect_semicolon()?;
        }
        self.depth -= 1;
        self.close_brace(opening)?;
        Ok(members)
    }

    fn interface_block(&mut self, qualifiers: Vec<Qualifier>) -> Parsed<Declaration> {
        let identifier = self.identifier()?;
        let members = self.members()?;
        let instance = match self.sees(TokenKind::Semicolon) {
            true => None,
            false => Some(self.declarator()?),
        };
        self.expect_semicolon()?;
        Ok(Declaration::Block(Box::new(Block {
            qualifiers,
            identifier,
            members,
            instance,
        })))
    }

    fn dimensions(&mut self) -> Parsed<Vec<Dimension>> {
        let mut dimensions = Vec::new();
        while self.sees(TokenKind::LeftBracket) {
            let start = self.advance().span;
            let length = self.expression_before(TokenKind::RightBracket)?;
            let span = self.since(start);
            dimensions.push(Dimension { length, span });
        }
        Ok(dimensions)
    }

    fn declarator(&mut self) -> Parsed<Declarator> {
        Ok(Declarator {
            identifier: self.identifier()?,
            dimensions: self.dimensions()?,
            initializer: None,
        })
    }

    fn initialized_declarator(&mut self) -> Parsed<Declarator> {
        let mut declarator = self.declarator()?;
        if self.eat(TokenKind::Equal) {
            declarator.initializer = Some(self.initializer()?);
        }
        Ok(declarator)
    }

    pub(super) fn parameter(&mut self) -> Parsed<Variables> {
        let start = self.peek().span;
        let qualifiers = self.qualifiers()?;
        let ty = self.type_name()?;
        let declarator = match self.peek().kind {
            TokenKind::Comma | TokenKind::RightParen => Declarator {
                identifier: unnamed(ty.span),
                dimensions: Vec::new(),
                initializer: None,
            },
            _ => self.declarator()?,
        };
        Ok(Variables {
            qualifiers,
            ty,
            declarators: vec![declarator],
            span: self.since(start),
        })
    }

    fn function(
        &mut self,
        qualifiers: Vec<Qualifier>,
        result: TypeName,
        start: Span,
    ) -> Parsed<Declaration> {
        let identifier = self.identifier()?;
        self.expect(TokenKind::LeftParen)?;
        self.eat_lone_void();
        let parameters = match self.sees(TokenKind::RightParen) {
            true => Vec::new(),
            false => self.separated(Self::parameter)?,
        };
        self.expect(TokenKind::RightParen)?;
        let header = self.since(start);
        let body = if !self.sees(TokenKind::LeftBrace) {
            self.expect_semicolon()?;
            None
        } else if self.depth == 0 {
            Some(self.block()?)
        } else {
            let error = self
                .diagnostics
                .error(header, "a function cannot be defined inside another");
            error.help("a `}` may be missing before this");
            self.has_given_up = true;
            return Err(Failed);
        };
        Ok(Declaration::Function(Box::new(Function {
            qualifiers,
            result,
            identifier,
            parameters,
            header,
            body,
        })))
    }
}

fn unnamed(span: Span) -> Identifier {
    let name = Name::NONE;
    Identifier { name, span }
}
