//! Tokens, as the lexer, the preprocessor and the parser pass them.

use crate::names::Name;
use crate::source::Span;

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
