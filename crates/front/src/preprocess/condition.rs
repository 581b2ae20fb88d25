//! The integer expressions of `#if` and `#line`.

use super::expand::Item;
use super::{Preprocessor, Step};
use crate::names::Names;
use crate::source::Span;
use crate::token::{Token, TokenKind};
use crate::tree::BinaryOp;
use crate::{lexer, limits};

type Parsed = Result<i64, (Span, String)>;

struct Parser<'a> {
    rest: &'a [Item],
    names: &'a Names,
    /// Where an error at the end of the line is shown.
    last: Span,
    /// GLSL ES gives no value to a name that is not a macro.
    is_strict: bool,
    /// Whether the result of the part being read can matter.
    is_needed: bool,
    depth: usize,
}

impl Preprocessor<'_, '_> {
    pub(super) fn condition(&mut self, span: Span, line: &[Token]) -> Step<bool> {
        Ok(self
            .values(span, line, 1)?
            .first()
            .is_some_and(|&value| value != 0))
    }

    /// Expands a line, and evaluates from one to `most` expressions. Gives none after an error.
    pub(super) fn values(&mut self, span: Span, line: &[Token], most: usize) -> Step<Vec<i64>> {
        self.is_in_condition = true;
        let items = self.expand_alone(line.iter().copied().map(Item::from).collect(), span)?;
        self.is_in_condition = false;
        let mut parser = Parser {
            rest: &items,
            names: &self.front.tree.names,
            last: line.last().map_or(span, |token| token.span),
            is_strict: self.dialect.is_es(),
            is_needed: true,
            depth: 0,
        };
        Ok(parser.all(most).unwrap_or_else(|(span, message)| {
            self.front.diagnostics.error(span, message);
            Vec::new()
        }))
    }
}

/// Gives `None` for a division by zero.
fn apply(op: BinaryOp, a: i64, b: i64) -> Option<i64> {
    use BinaryOp::*;
    Some(match op {
        Divide | Remainder if b == 0 => return None,
        Multiply => a.wrapping_mul(b),
        Divide => a.wrapping_div(b),
        Remainder => a.wrapping_rem(b),
        Add => a.wrapping_add(b),
        Subtract => a.wrapping_sub(b),
        ShiftLeft => a.wrapping_shl(b as u32),
        ShiftRight => a.wrapping_shr(b as u32),
        Less => (a < b).into(),
        LessEqual => (a <= b).into(),
        Greater => (a > b).into(),
        GreaterEqual => (a >= b).into(),
        Equal => (a == b).into(),
        NotEqual => (a != b).into(),
        BitAnd => a & b,
        BitXor => a ^ b,
        BitOr => a | b,
        And => (a != 0 && b != 0).into(),
        Xor => ((a != 0) != (b != 0)).into(),
        Or => (a != 0 || b != 0).into(),
    })
}

impl Parser<'_> {
    fn all(&mut self, most: usize) -> Result<Vec<i64>, (Span, String)> {
        let mut values = vec![self.binary(1)?];
        while let Some(next) = self.rest.first() {
            if values.len() == most {
                return Err((
                    next.token.span,
                    "expected an operator, or the end of the line".into(),
                ));
            }
            values.push(self.binary(1)?);
        }
        Ok(values)
    }

    fn binary(&mut self, lowest: u8) -> Parsed {
        let mut left = self.unary()?;
        while let Some(&Item { token, .. }) = self.rest.first()
            && let Some(op) = token.kind.binary_op()
            && op.precedence() >= lowest
        {
            self.rest = &self.rest[1..];
            let was_needed = self.is_needed;
            self.is_needed &= match op {
                BinaryOp::And => left != 0,
                BinaryOp::Or => left == 0,
                _ => true,
            };
            let right = self.binary(op.precedence() + 1)?;
            self.is_needed = was_needed;
            left = match apply(op, left, right) {
                None if was_needed => return Err((token.span, "division by zero".into())),
                value => value.unwrap_or(0),
            };
        }
        Ok(left)
    }

    fn unary(&mut self) -> Parsed {
        let Some(&Item { token, .. }) = self.rest.split_off_first() else {
            return Err((
                self.last,
                "expected an integer before the end of the line".into(),
            ));
        };
        if self.depth == limits::PREPROCESSOR_NESTING {
            let limit = limits::PREPROCESSOR_NESTING;
            return Err((
                token.span,
                format!("this expression is more than {limit} deep"),
            ));
        }
        self.depth += 1;
        let text = &self.names[token.name];
        let fault = |message: String| (token.span, message);
        let value = match token.kind {
            TokenKind::Plus => self.unary()?,
            TokenKind::Minus => self.unary()?.wrapping_neg(),
            TokenKind::Tilde => !self.unary()?,
            TokenKind::Bang => (self.unary()? == 0).into(),
            TokenKind::LeftParen => {
                let value = self.binary(1)?;
                let close = self.rest.split_off_first();
                let close = close.filter(|close| close.token.kind == TokenKind::RightParen);
                close
                    .map(|_| value)
                    .ok_or_else(|| fault("this `(` has no `)`".into()))?
            }
            TokenKind::Number => match lexer::integer_value(text) {
                Ok(value) => value.cast_signed(),
                Err(_) => return Err(fault(format!("`{text}` is not an integer"))),
            },
            TokenKind::Identifier if self.is_strict && self.is_needed => {
                return Err(fault(format!(
                    "`{text}` is not a macro; test it with `defined` first"
                )));
            }
            TokenKind::Identifier => 0,
            _ => return Err(fault("expected an integer".into())),
        };
        self.depth -= 1;
        Ok(value)
    }
}
