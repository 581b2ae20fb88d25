//! The operators of both languages.

/// An operator with one operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnaryOp {
    Plus,
    Negate,
    Not,
    Complement,
    PreIncrement,
    PreDecrement,
    PostIncrement,
    PostDecrement,
}

impl UnaryOp {
    pub fn spelling(self) -> &'static str {
        match self {
            UnaryOp::Plus => "+",
            UnaryOp::Negate => "-",
            UnaryOp::Not => "!",
            UnaryOp::Complement => "~",
            UnaryOp::PreIncrement | UnaryOp::PostIncrement => "++",
            UnaryOp::PreDecrement | UnaryOp::PostDecrement => "--",
        }
    }

    /// Whether it stores to its operand.
    pub fn writes(self) -> bool {
        matches!(self.spelling(), "++" | "--")
    }
}

macro_rules! binary_ops {
    ($($name:ident $spelling:literal $precedence:literal,)*) => {
        /// An operator with two operands. `And` and `Or` run the right one only if they need it.
        /// `Equal` and `NotEqual` compare whole values of one type, and give one bool.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum BinaryOp {
            $($name,)*
        }

        impl BinaryOp {
            pub fn spelling(self) -> &'static str {
                match self {
                    $(BinaryOp::$name => $spelling,)*
                }
            }

            /// The higher, the tighter it binds. The lowest is 1.
            pub fn precedence(self) -> u8 {
                match self {
                    $(BinaryOp::$name => $precedence,)*
                }
            }
        }
    };
}

binary_ops! {
    Multiply "*" 11,
    Divide "/" 11,
    Remainder "%" 11,
    Add "+" 10,
    Subtract "-" 10,
    ShiftLeft "<<" 9,
    ShiftRight ">>" 9,
    Less "<" 8,
    LessEqual "<=" 8,
    Greater ">" 8,
    GreaterEqual ">=" 8,
    Equal "==" 7,
    NotEqual "!=" 7,
    BitAnd "&" 6,
    BitXor "^" 5,
    BitOr "|" 4,
    And "&&" 3,
    Xor "^^" 2,
    Or "||" 1,
}
