//! Expressions, by precedence climbing.

use shadelane_ir::TRUE;

use super::{Failed, Parsed, Parser};
use crate::ast::{Expr, ExprId, ExprKind, Identifier};
use crate::source::Span;
use crate::token::{Token, TokenKind};
use crate::tree::{List, UnaryOp};
use crate::types::{Scalar, Type};
use crate::words::{Keyword, Word};
use crate::{features, limits};

impl Parser<'_> {
    pub(super) fn expression(&mut self) -> Parsed<ExprId> {
        let depth = self.depth;
        let mut left = self.assignment()?;
        while self.eat(TokenKind::Comma) {
            self.deepen()?;
            let right = self.assignment()?;
            left = self.extend(left, ExprKind::Sequence(left, right))?;
        }
        self.depth = depth;
        Ok(left)
    }

    pub(super) fn initializer(&mut self) -> Parsed<ExprId> {
        if !self.sees(TokenKind::LeftBrace) {
            return self.assignment();
        }
        let start = self.advance().span;
        self.deepen()?;
        let first = self.pending.len();
        loop {
            let item = self.initializer()?;
            self.pending.push(item);
            if !self.eat(TokenKind::Comma) || self.sees(TokenKind::RightBrace) {
                break;
            }
        }
        self.expect(TokenKind::RightBrace)?;
        self.depth -= 1;
        let items = self.ast.lists.add(self.pending.drain(first..));
        if self.dialect.has(features::PACK_420) {
            return self.add(ExprKind::Braces(items), start);
        }
        let (what, instead) = (
            "initialisers in braces",
            "call a constructor, or set the parts one by one",
        );
        let error = features::missing(
            &self.dialect,
            features::PACK_420,
            what,
            start,
            Some(instead),
        );
        self.diagnostics.push(error);
        self.add(ExprKind::Error, start)
    }

    /// An expression with no comma outside brackets.
    pub(super) fn assignment(&mut self) -> Parsed<ExprId> {
        let left = self.binary(1)?;
        let depth = self.depth;
        let kind = if self.eat(TokenKind::Question) {
            self.deepen()?;
            let then = self.expression()?;
            self.expect(TokenKind::Colon)?;
            ExprKind::Select(left, then, self.assignment()?)
        } else if let Some(op) = self.peek().kind.assignment_op() {
            self.advance();
            self.deepen()?;
            ExprKind::Assign(op, left, self.assignment()?)
        } else {
            return Ok(left);
        };
        self.depth = depth;
        self.extend(left, kind)
    }

    fn binary(&mut self, least_precedence: u8) -> Parsed<ExprId> {
        let depth = self.depth;
        let mut left = self.unary()?;
        let mut precedence = 0;
        while let Some(op) = self.peek().kind.binary_op()
            && op.precedence() >= least_precedence
        {
            if op.precedence() != precedence {
                (precedence, self.depth) = (op.precedence(), depth);
            }
            self.advance();
            self.deepen()?;
            let right = self.binary(precedence + 1)?;
            left = self.extend(left, ExprKind::Binary(op, left, right))?;
        }
        self.depth = depth;
        Ok(left)
    }

    fn unary(&mut self) -> Parsed<ExprId> {
        let op = match self.peek().kind {
            TokenKind::Plus => UnaryOp::Plus,
            TokenKind::Minus => UnaryOp::Negate,
            TokenKind::Bang => UnaryOp::Not,
            TokenKind::Tilde => UnaryOp::Complement,
            TokenKind::PlusPlus => UnaryOp::PreIncrement,
            TokenKind::MinusMinus => UnaryOp::PreDecrement,
            _ => return self.postfix(),
        };
        let start = self.advance().span;
        self.deepen()?;
        let operand = self.unary()?;
        self.depth -= 1;
        self.add(ExprKind::Unary(op, operand), start)
    }

    fn postfix(&mut self) -> Parsed<ExprId> {
        let depth = self.depth;
        let mut base = self.primary()?;
        while self.sees_suffix() {
            self.deepen()?;
            self.deepen()?;
            let kind = self.suffix(base)?;
            self.depth -= 1;
            base = self.extend(base, kind)?;
        }
        self.depth = depth;
        Ok(base)
    }

    fn sees_suffix(&self) -> bool {
        let token = self.peek();
        match token.kind {
            TokenKind::Dot | TokenKind::LeftBracket | TokenKind::LeftParen => true,
            TokenKind::PlusPlus | TokenKind::MinusMinus => true,
            // A swizzle such as `.0x` looks like a number.
            TokenKind::Number => self.dialect.is_sksl() && self.names[token.name].starts_with('.'),
            _ => false,
        }
    }

    fn suffix(&mut self, base: ExprId) -> Parsed<ExprKind> {
        let Token {
            kind, name, span, ..
        } = self.advance();
        Ok(match kind {
            TokenKind::PlusPlus => ExprKind::Unary(UnaryOp::PostIncrement, base),
            TokenKind::MinusMinus => ExprKind::Unary(UnaryOp::PostDecrement, base),
            TokenKind::Number => ExprKind::Member(base, Identifier { name, span }),
            TokenKind::Dot => ExprKind::Member(base, self.identifier()?),
            TokenKind::LeftBracket => {
                ExprKind::Index(base, self.expression_before(TokenKind::RightBracket)?)
            }
            _ => ExprKind::Call(base, self.arguments()?),
        })
    }

    /// An expression, if there is one, and then `end`.
    pub(super) fn expression_before(&mut self, end: TokenKind) -> Parsed<Option<ExprId>> {
        if self.eat(end) {
            return Ok(None);
        }
        let expression = self.expression()?;
        self.expect(end)?;
        Ok(Some(expression))
    }

    fn arguments(&mut self) -> Parsed<List<ExprId>> {
        if !self.dialect.is_sksl() {
            self.eat_lone_void();
        }
        let first = self.pending.len();
        let mut has_more = !self.sees(TokenKind::RightParen);
        while has_more {
            let argument = self.assignment()?;
            self.pending.push(argument);
            has_more = self.eat(TokenKind::Comma);
        }
        self.expect(TokenKind::RightParen)?;
        Ok(self.ast.lists.add(self.pending.drain(first..)))
    }

    /// The `void` of `f(void)`.
    pub(super) fn eat_lone_void(&mut self) {
        if self.ahead(1).kind == TokenKind::RightParen
            && self.word() == Some(Word::Type(Type::Void))
        {
            self.advance();
        }
    }

    fn primary(&mut self) -> Parsed<ExprId> {
        let token = self.peek();
        let kind = match (token.kind, self.word()) {
            (TokenKind::Number, _) => self.number(token),
            (TokenKind::Quoted, _) if self.dialect.has(features::PRINTING) => {
                ExprKind::Quoted(token.name)
            }
            (TokenKind::LeftParen, _) => return self.parenthesized(),
            (_, Some(Word::Name)) => ExprKind::Name(token.name),
            (_, Some(Word::Type(ty))) => ExprKind::Type(ty),
            (_, Some(Word::Keyword(Keyword::True))) => ExprKind::Literal(Scalar::Bool, [TRUE, 0]),
            (_, Some(Word::Keyword(Keyword::False))) => ExprKind::Literal(Scalar::Bool, [0; 2]),
            _ => {
                self.expected("an expression");
                return Err(Failed);
            }
        };
        self.advance();
        self.add(kind, token.span)
    }

    fn parenthesized(&mut self) -> Parsed<ExprId> {
        let start = self.advance().span;
        self.deepen()?;
        let inner = self.expression()?;
        self.expect(TokenKind::RightParen)?;
        self.depth -= 1;
        let span = self.since(start);
        if matches!(self.ast.exprs[inner].kind, ExprKind::Type(_)) {
            let error = self.diagnostics.error(span, "there are no casts");
            error.help("call the type's constructor, as in `float(x)`");
            return Err(Failed);
        }
        self.ast.exprs[inner].span = span;
        Ok(inner)
    }

    /// Adds an expression that starts with `first` and ends at the last token read.
    fn extend(&mut self, first: ExprId, kind: ExprKind) -> Parsed<ExprId> {
        self.add(kind, self.ast.exprs[first].span)
    }

    fn add(&mut self, kind: ExprKind, start: Span) -> Parsed<ExprId> {
        let height = |id: ExprId| self.ast.exprs[id].height;
        let highest = |list| self.ast.lists[list].iter().copied().map(height).max();
        let height = 1 + match kind {
            ExprKind::Error | ExprKind::Quoted(_) => 0,
            ExprKind::Literal(..) | ExprKind::Name(_) | ExprKind::Type(_) => 0,
            ExprKind::Member(a, _) | ExprKind::Unary(_, a) | ExprKind::Index(a, None) => height(a),
            ExprKind::Index(a, Some(b))
            | ExprKind::Binary(_, a, b)
            | ExprKind::Assign(_, a, b)
            | ExprKind::Sequence(a, b) => height(a).max(height(b)),
            ExprKind::Select(a, b, c) => height(a).max(height(b)).max(height(c)),
            ExprKind::Call(callee, list) => highest(list).unwrap_or(0).max(height(callee)),
            ExprKind::Braces(list) => highest(list).unwrap_or(0),
        };
        if height > limits::NESTING {
            return Err(self.too_deep(limits::NESTING));
        }
        let span = self.since(start);
        Ok(self.ast.exprs.push(Expr { kind, span, height }))
    }
}
