//! The values of numbers.

use std::num::IntErrorKind;

use shadelane_ir::Op;

use super::Parser;
use crate::ast::ExprKind;
use crate::source::Span;
use crate::token::Token;
use crate::types::Scalar;
use crate::{Version, features, lexer};

impl Parser<'_> {
    pub(super) fn number(&mut self, token: Token) -> ExprKind {
        let spelling = &self.names[token.name];
        let is_hexadecimal = matches!(spelling.as_bytes(), [b'0', b'x' | b'X', ..]);
        let literal = if !is_hexadecimal && spelling.contains(['.', 'e', 'E']) {
            self.float(spelling, token.span)
        } else {
            self.integer(spelling, token.span)
        };
        literal.unwrap_or_else(|problem| {
            let message = format!("`{spelling}` {problem}");
            self.diagnostics.error(token.span, message);
            ExprKind::Error
        })
    }

    fn float(&mut self, spelling: &str, span: Span) -> Result<ExprKind, &'static str> {
        if spelling.ends_with("lf") || spelling.ends_with("LF") {
            return Err("is a double, and 64-bit floats are not supported");
        }
        let half = spelling.strip_suffix("hf").or(spelling.strip_suffix("HF"));
        if let Some(digits) = half.filter(|_| self.dialect.has(features::SIZED_TYPES)) {
            let value: f32 = digits.parse().map_err(|_| "is not a number")?;
            let rounded = Op::RoundHalf.evaluate([value.to_bits(), 0, 0, 0]);
            return Ok(ExprKind::Literal(
                Scalar::Float16,
                [rounded.expect("the op is pure"), 0],
            ));
        }
        let digits = spelling.strip_suffix(['f', 'F']).unwrap_or(spelling);
        let value: f32 = digits.parse().map_err(|_| "is not a number")?;
        if digits.len() < spelling.len() && !self.dialect.has(features::FLOAT_SUFFIX) {
            let message = format!("{} does not have the suffix `f`", self.dialect.version);
            // Drivers let it pass, and shaders have come to rely on that.
            let diagnostic = match self.dialect.version {
                Version::Sksl(_) => self.diagnostics.error(span, message),
                _ => self.diagnostics.warning(span, message),
            };
            diagnostic.help(format!("write `{digits}`"));
        }
        if value.is_infinite() && self.dialect.is_sksl() {
            return Err("is too large for a float");
        }
        Ok(ExprKind::Literal(Scalar::Float, [value.to_bits(), 0]))
    }

    fn integer(&mut self, spelling: &str, span: Span) -> Result<ExprKind, &'static str> {
        const TOO_LARGE: &str = "does not fit in 32 bits";
        if let Some(literal) =
            sized_integer(spelling).filter(|_| self.dialect.has(features::SIZED_TYPES))
        {
            return literal;
        }
        let unsuffixed = spelling.strip_suffix(['u', 'U']);
        let digits = unsuffixed.unwrap_or(spelling);
        let value = lexer::integer_value(spelling).map_err(|error| match error.kind() {
            IntErrorKind::PosOverflow => TOO_LARGE,
            _ if digits.bytes().all(|digit| digit.is_ascii_digit()) => {
                "starts with 0, and so must be octal"
            }
            _ => "is not a number",
        })?;
        // Early versions of GLSL leave the width of an integer open.
        let has_fixed_width = self.dialect.is_sksl() || self.dialect.has(features::MODERN);
        if value > u32::MAX.into() && has_fixed_width {
            return Err(TOO_LARGE);
        }
        // In SkSL an integer takes the type that its place needs, whatever its suffix.
        if unsuffixed.is_none() || self.dialect.is_sksl() {
            return Ok(ExprKind::Literal(Scalar::Int, [value as u32, 0]));
        }
        Ok(
            match self.require(features::UNSIGNED, "unsigned numbers", span) {
                true => ExprKind::Literal(Scalar::Uint, [value as u32, 0]),
                false => ExprKind::Error,
            },
        )
    }
}

/// An integer with the suffix of 16 or 64 bits.
fn sized_integer(spelling: &str) -> Option<Result<ExprKind, &'static str>> {
    let digits = spelling.strip_suffix(['l', 'L', 's', 'S'])?;
    let scalar = match (spelling.ends_with(['l', 'L']), digits.ends_with(['u', 'U'])) {
        (true, true) => Scalar::Uint64,
        (true, false) => Scalar::Int64,
        (false, true) => Scalar::Uint16,
        (false, false) => Scalar::Int16,
    };
    let value = lexer::integer_value(digits).ok();
    let value = value.filter(|&value| scalar.is_wide() || value <= u16::MAX.into());
    let words = value.map(|value| match scalar {
        Scalar::Int16 => [value as i16 as u32, 0],
        _ => [value as u32, (value >> 32) as u32],
    });
    Some(
        words
            .map(|words| ExprKind::Literal(scalar, words))
            .ok_or("is not a number of its width"),
    )
}
