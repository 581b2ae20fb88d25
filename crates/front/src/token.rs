//! Tokens, as the lexer, the preprocessor and the parser pass them.

use crate::names::{Name, Names};
use crate::source::Span;
use crate::tree::BinaryOp;

/// A word, number or sign of the source. Keywords are identifiers until they reach the parser.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Token {
    pub kind: TokenKind,
    /// The spelling, for every kind that is not punctuation.
    pub name: Name,
    pub span: Span,
    /// Whether it is the first of its line, once continued lines are joined.
    pub starts_line: bool,
    /// Whether white space or a comment comes straight before it.
    pub follows_space: bool,
}

impl Token {
    pub fn spelling<'a>(&self, names: &'a Names) -> &'a str {
        match self.kind.spelling() {
            "" => &names[self.name],
            punctuation => punctuation,
        }
    }
}

macro_rules! token_kinds {
    ($($name:ident $spelling:literal,)*) => {
        /// What a [`Token`] is.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum TokenKind {
            Identifier,
            /// Anything that starts like a number. The parser reads its value.
            Number,
            /// Text in double quotes, as `#include` takes. Its name keeps the quotes.
            Quoted,
            /// A character that is in neither language. It is an error only if it is parsed.
            Stray,
            End,
            $($name,)*
        }

        impl TokenKind {
            /// The text of punctuation, and nothing for the other kinds.
            pub fn spelling(self) -> &'static str {
                match self {
                    $(TokenKind::$name => $spelling,)*
                    _ => "",
                }
            }

            /// The punctuation that is spelled exactly so.
            #[inline]
            pub fn punctuation(spelling: &str) -> Option<TokenKind> {
                match spelling {
                    $($spelling => Some(TokenKind::$name),)*
                    _ => None,
                }
            }
        }
    };
}

token_kinds! {
    LeftParen "(",
    RightParen ")",
    LeftBracket "[",
    RightBracket "]",
    LeftBrace "{",
    RightBrace "}",
    Dot ".",
    Comma ",",
    Semicolon ";",
    Colon ":",
    Question "?",
    Hash "#",
    HashHash "##",
    Plus "+",
    Minus "-",
    Star "*",
    Slash "/",
    Percent "%",
    PlusPlus "++",
    MinusMinus "--",
    Bang "!",
    Tilde "~",
    Ampersand "&",
    Bar "|",
    Caret "^",
    AmpersandAmpersand "&&",
    BarBar "||",
    CaretCaret "^^",
    ShiftLeft "<<",
    ShiftRight ">>",
    Less "<",
    LessEqual "<=",
    Greater ">",
    GreaterEqual ">=",
    EqualEqual "==",
    BangEqual "!=",
    Equal "=",
    PlusEqual "+=",
    MinusEqual "-=",
    StarEqual "*=",
    SlashEqual "/=",
    PercentEqual "%=",
    AmpersandEqual "&=",
    BarEqual "|=",
    CaretEqual "^=",
    ShiftLeftEqual "<<=",
    ShiftRightEqual ">>=",
}

impl TokenKind {
    pub fn binary_op(self) -> Option<BinaryOp> {
        Some(match self {
            TokenKind::Star => BinaryOp::Multiply,
            TokenKind::Slash => BinaryOp::Divide,
            TokenKind::Percent => BinaryOp::Remainder,
            TokenKind::Plus => BinaryOp::Add,
            TokenKind::Minus => BinaryOp::Subtract,
            TokenKind::ShiftLeft => BinaryOp::ShiftLeft,
            TokenKind::ShiftRight => BinaryOp::ShiftRight,
            TokenKind::Less => BinaryOp::Less,
            TokenKind::LessEqual => BinaryOp::LessEqual,
            TokenKind::Greater => BinaryOp::Greater,
            TokenKind::GreaterEqual => BinaryOp::GreaterEqual,
            TokenKind::EqualEqual => BinaryOp::Equal,
            TokenKind::BangEqual => BinaryOp::NotEqual,
            TokenKind::Ampersand => BinaryOp::BitAnd,
            TokenKind::Caret => BinaryOp::BitXor,
            TokenKind::Bar => BinaryOp::BitOr,
            TokenKind::AmpersandAmpersand => BinaryOp::And,
            TokenKind::CaretCaret => BinaryOp::Xor,
            TokenKind::BarBar => BinaryOp::Or,
            _ => return None,
        })
    }

    /// If the token assigns, the operator that it applies first.
    pub fn assignment_op(self) -> Option<Option<BinaryOp>> {
        Some(Some(match self {
            TokenKind::Equal => return Some(None),
            TokenKind::PlusEqual => BinaryOp::Add,
            TokenKind::MinusEqual => BinaryOp::Subtract,
            TokenKind::StarEqual => BinaryOp::Multiply,
            TokenKind::SlashEqual => BinaryOp::Divide,
            TokenKind::PercentEqual => BinaryOp::Remainder,
            TokenKind::AmpersandEqual => BinaryOp::BitAnd,
            TokenKind::BarEqual => BinaryOp::BitOr,
            TokenKind::CaretEqual => BinaryOp::BitXor,
            TokenKind::ShiftLeftEqual => BinaryOp::ShiftLeft,
            TokenKind::ShiftRightEqual => BinaryOp::ShiftRight,
            _ => return None,
        }))
    }
}
