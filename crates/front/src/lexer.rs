//! Text to tokens.

use std::borrow::Cow;
use std::num::ParseIntError;

use crate::names::{Name, Names};
use crate::source::{FileId, SourceMap, Span};
use crate::token::{Token, TokenKind};
use crate::{Diagnostics, Language};

/// The tokens of a file, of which the last is [`TokenKind::End`].
pub fn lex_file(
    sources: &SourceMap,
    file: FileId,
    language: Language,
    names: &mut Names,
    diagnostics: &mut Diagnostics,
) -> Vec<Token> {
    let span = sources.file(file).span;
    lex(sources.text(span), span.start, language, names, diagnostics)
}

/// The tokens of text that starts at offset `base`, of which the last is [`TokenKind::End`].
pub fn lex(
    text: &str,
    base: u32,
    language: Language,
    names: &mut Names,
    diagnostics: &mut Diagnostics,
) -> Vec<Token> {
    let (text, splices) = match language {
        Language::Glsl if text.contains("\\\n") => join_lines(text),
        _ => (Cow::Borrowed(text), Vec::new()),
    };
    let span = |start: usize, end: usize| {
        let original = |at: usize, removed: usize| base + (at + 2 * removed) as u32;
        let start = original(start, splices.partition_point(|&splice| splice <= start));
        let end = original(end, splices.partition_point(|&splice| splice < end)).max(start);
        Span { start, end }
    };
    let mut tokens = Vec::with_capacity(text.len() / 3 + 1);
    let (mut at, mut starts_line, mut follows_space) = (0, true, false);
    while at < text.len() {
        let start = at;
        let (piece, length) = scan(&text[at..]);
        at += length;
        match piece {
            Piece::Space => follows_space = true,
            Piece::Newline => (starts_line, follows_space) = (true, true),
            Piece::OpenComment => {
                diagnostics.error(span(start, start + 2), "this comment never ends");
            }
            Piece::Token(kind) => {
                let name = match kind.spelling() {
                    "" => names.intern(&text[start..at]),
                    _ => Name::NONE,
                };
                tokens.push(Token {
                    kind,
                    name,
                    span: span(start, at),
                    starts_line,
                    follows_space,
                });
                (starts_line, follows_space) = (false, false);
            }
        }
    }
    let end = tokens.last().map_or(base, |token| token.span.end);
    tokens.push(Token {
        kind: TokenKind::End,
        name: Name::NONE,
        span: Span { start: end, end },
        starts_line: true,
        follows_space,
    });
    tokens
}

/// The kind of `text`, if it is exactly one token.
pub fn single_token(text: &str) -> Option<TokenKind> {
    match (!text.is_empty()).then(|| scan(text))? {
        (Piece::Token(kind), length) if length == text.len() => Some(kind),
        _ => None,
    }
}

/// The text without its backslash-newline pairs, and the places in it where they were.
fn join_lines(text: &str) -> (Cow<'_, str>, Vec<usize>) {
    let mut joined = String::with_capacity(text.len());
    let mut splices = Vec::new();
    for part in text.split("\\\n") {
        joined += part;
        splices.push(joined.len());
    }
    splices.pop();
    (Cow::Owned(joined), splices)
}

enum Piece {
    /// Blanks, or a comment.
    Space,
    Newline,
    OpenComment,
    Token(TokenKind),
}

/// What text that is not empty starts with, and its length.
#[inline]
fn scan(text: &str) -> (Piece, usize) {
    let bytes = text.as_bytes();
    let run = |test: fn(&u8) -> bool| bytes.iter().take_while(|byte| test(byte)).count();
    match bytes {
        [b'\n', ..] => (Piece::Newline, 1),
        [first, ..] if is_blank(first) => (Piece::Space, run(is_blank)),
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => {
            (Piece::Token(TokenKind::Number), number_length(bytes))
        }
        [first, ..] if is_word(first) => (Piece::Token(TokenKind::Identifier), run(is_word)),
        [b'/', b'/', ..] => (Piece::Space, text.find('\n').unwrap_or(text.len())),
        [b'/', b'*', ..] => match text[2..].find("*/") {
            Some(inside) => (Piece::Space, inside + 4),
            None => (Piece::OpenComment, text.len()),
        },
        [b'"', rest @ ..] => match rest.iter().position(|byte| b"\"\n".contains(byte)) {
            Some(inside) if rest[inside] == b'"' => (Piece::Token(TokenKind::Quoted), inside + 2),
            _ => (Piece::Token(TokenKind::Stray), 1),
        },
        _ => {
            let longest = (1..=3)
                .map_while(|length| Some((TokenKind::punctuation(text.get(..length)?)?, length)))
                .last();
            let stray = || (TokenKind::Stray, text.ceil_char_boundary(1));
            let (kind, length) = longest.unwrap_or_else(stray);
            (Piece::Token(kind), length)
        }
    }
}

fn is_blank(byte: &u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\r' | 0x0b | 0x0c)
}

fn is_word(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || *byte == b'_'
}

/// Digits, at most one point, an exponent, and any letters that stick to them.
fn number_length(bytes: &[u8]) -> usize {
    let is_hexadecimal = matches!(bytes, [b'0', b'x' | b'X', ..]);
    let mut may_take_point = !is_hexadecimal;
    let mut length = 0;
    loop {
        match &bytes[length..] {
            [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] if !is_hexadecimal => {
                may_take_point = false;
                length += 2;
            }
            [b'.', ..] if may_take_point => may_take_point = false,
            [byte, ..] if is_word(byte) => may_take_point &= byte.is_ascii_digit(),
            _ => return length,
        }
        length += 1;
    }
}

/// The value of a decimal, octal or hexadecimal integer, which may end in `u`.
pub fn integer_value(spelling: &str) -> Result<u64, ParseIntError> {
    let digits = spelling.strip_suffix(['u', 'U']).unwrap_or(spelling);
    match digits.as_bytes() {
        [b'0', b'x' | b'X', ..] => u64::from_str_radix(&digits[2..], 16),
        [b'0', ..] => u64::from_str_radix(digits, 8),
        _ => digits.parse(),
    }
}
