//! Statements.

use super::{Failed, Parsed, Parser};
use crate::ast::{Case, Condition, ExprId, For, Stmt, StmtKind};
use crate::features;
use crate::source::Span;
use crate::token::TokenKind;
use crate::words::{Keyword, Word};

impl Parser<'_> {
    /// Statements in braces.
    pub(super) fn block(&mut self) -> Parsed<(Vec<Stmt>, Span)> {
        let start = self.peek().span;
        self.expect(TokenKind::LeftBrace)?;
        self.deepen()?;
        let statements = self.statements(false);
        self.depth -= 1;
        self.close_brace(start)?;
        Ok((statements, self.since(start)))
    }

    pub(super) fn close_brace(&mut self, opening: Span) -> Parsed<()> {
        if self.eat(TokenKind::RightBrace) {
            return Ok(());
        }
        if !self.has_given_up {
            self.expected("`}`").note(opening, "to close this");
            self.has_given_up = self.sees(TokenKind::End);
        }
        Err(Failed)
    }

    /// Statements up to a closing brace, or in a `switch` up to the next label.
    fn statements(&mut self, is_in_switch: bool) -> Vec<Stmt> {
        let mut statements = Vec::new();
        while !(self.is_done() || self.sees(TokenKind::RightBrace)) {
            if is_in_switch && self.sees_label() {
                break;
            }
            let (start, depth) = (self.at, self.depth);
            statements.push(self.statement().unwrap_or_else(|Failed| {
                self.recover(start, depth);
                let (kind, span) = (StmtKind::Error, self.tokens[start].span);
                Stmt { kind, span }
            }));
        }
        statements
    }

    fn statement(&mut self) -> Parsed<Stmt> {
        self.skip_attributes()?;
        let start = self.peek().span;
        self.deepen()?;
        let kind = match self.word() {
            Some(Word::Keyword(Keyword::If)) => self.if_statement(),
            Some(Word::Keyword(Keyword::For)) => self.for_statement(),
            Some(Word::Keyword(Keyword::While)) => self.while_statement(),
            Some(Word::Keyword(Keyword::Do)) => self.do_statement(),
            Some(Word::Keyword(Keyword::Switch)) => self.switch_statement(),
            Some(Word::Keyword(Keyword::Break)) => self.jump(StmtKind::Break),
            Some(Word::Keyword(Keyword::Continue)) => self.jump(StmtKind::Continue),
            Some(Word::Keyword(Keyword::Discard)) => self.jump(StmtKind::Discard),
            Some(Word::Keyword(Keyword::Return)) => self.return_statement(),
            _ if self.sees(TokenKind::LeftBrace) => {
                self.block().map(|(body, _)| StmtKind::Block(body))
            }
            _ => self.simple_statement(),
        }?;
        self.depth -= 1;
        let span = self.since(start);
        Ok(Stmt { kind, span })
    }

    /// Hints such as `[[unroll]]`. The optimiser makes its own choices.
    fn skip_attributes(&mut self) -> Parsed<()> {
        while self.sees(TokenKind::LeftBracket) && self.ahead(1).kind == TokenKind::LeftBracket {
            let start = self.advance().span;
            self.advance();
            self.expression()?;
            self.expect(TokenKind::RightBracket)?;
            self.expect(TokenKind::RightBracket)?;
            self.require(features::ATTRIBUTES, "attributes", self.since(start));
        }
        Ok(())
    }

    /// What may start a `for`: a declaration, an expression, or nothing.
    fn simple_statement(&mut self) -> Parsed<StmtKind> {
        if self.eat(TokenKind::Semicolon) {
            return Ok(StmtKind::Empty);
        }
        if self.starts_declaration() {
            return Ok(StmtKind::Declaration(Box::new(self.declaration()?)));
        }
        let expression = self.expression()?;
        self.expect_semicolon()?;
        Ok(StmtKind::Expr(expression))
    }

    fn jump(&mut self, kind: StmtKind) -> Parsed<StmtKind> {
        self.advance();
        self.expect_semicolon()?;
        Ok(kind)
    }

    fn return_statement(&mut self) -> Parsed<StmtKind> {
        self.advance();
        let value = match self.sees(TokenKind::Semicolon) {
            true => None,
            false => Some(self.expression()?),
        };
        self.expect_semicolon()?;
        Ok(StmtKind::Return(value))
    }

    /// A keyword, and the expression in parentheses after it.
    fn header(&mut self) -> Parsed<ExprId> {
        self.advance();
        self.expect(TokenKind::LeftParen)?;
        let expression = self.expression()?;
        self.expect(TokenKind::RightParen)?;
        Ok(expression)
    }

    fn body(&mut self) -> Parsed<Box<Stmt>> {
        self.statement().map(Box::new)
    }

    fn if_statement(&mut self) -> Parsed<StmtKind> {
        let condition = self.header()?;
        let then = self.body()?;
        let otherwise = match self.eat_keyword(Keyword::Else) {
            true => Some(self.body()?),
            false => None,
        };
        Ok(StmtKind::If(condition, then, otherwise))
    }

    fn condition(&mut self) -> Parsed<Condition> {
        if self.dialect.is_sksl() || !self.starts_declaration() {
            return self.expression().map(Condition::Expr);
        }
        let mut variable = self.parameter()?;
        self.expect(TokenKind::Equal)?;
        variable.declarators[0].initializer = Some(self.initializer()?);
        Ok(Condition::Declaration(Box::new(variable)))
    }

    fn for_statement(&mut self) -> Parsed<StmtKind> {
        let keyword = self.advance().span;
        self.expect(TokenKind::LeftParen)?;
        let first = self.peek().span;
        let start = Stmt {
            kind: self.simple_statement()?,
            span: self.since(first),
        };
        let condition = match self.sees(TokenKind::Semicolon) {
            true => None,
            false => Some(self.condition()?),
        };
        self.expect(TokenKind::Semicolon)?;
        Ok(StmtKind::For(Box::new(For {
            start,
            condition,
            step: self.expression_before(TokenKind::RightParen)?,
            header: self.since(keyword),
            body: self.statement()?,
        })))
    }

    fn while_statement(&mut self) -> Parsed<StmtKind> {
        self.advance();
        self.expect(TokenKind::LeftParen)?;
        let condition = self.condition()?;
        self.expect(TokenKind::RightParen)?;
        Ok(StmtKind::While(condition, self.body()?))
    }

    fn do_statement(&mut self) -> Parsed<StmtKind> {
        self.advance();
        let body = self.body()?;
        if !self.sees_keyword(Keyword::While) {
            self.expected("`while`");
            return Err(Failed);
        }
        let condition = self.header()?;
        self.expect_semicolon()?;
        Ok(StmtKind::DoWhile(body, condition))
    }

    fn sees_label(&mut self) -> bool {
        self.sees_keyword(Keyword::Case) || self.sees_keyword(Keyword::Default)
    }

    fn switch_statement(&mut self) -> Parsed<StmtKind> {
        let selector = self.header()?;
        let opening = self.peek().span;
        self.expect(TokenKind::LeftBrace)?;
        let mut cases = Vec::new();
        while !(self.is_done() || self.sees(TokenKind::RightBrace)) {
            let start = self.peek().span;
            let label = if self.eat_keyword(Keyword::Case) {
                Some(self.expression()?)
            } else if self.eat_keyword(Keyword::Default) {
                None
            } else {
                self.expected("`case` or `default`");
                return Err(Failed);
            };
            self.expect(TokenKind::Colon)?;
            let span = self.since(start);
            let body = self.statements(true);
            cases.push(Case { label, span, body });
        }
        self.close_brace(opening)?;
        Ok(StmtKind::Switch(selector, cases))
    }
}
