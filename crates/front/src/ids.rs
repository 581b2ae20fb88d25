//! The indices into the tables of a checked program.

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub u32);

        impl From<usize> for $name {
            fn from(index: usize) -> Self {
                Self(index as u32)
            }
        }

        impl From<$name> for usize {
            fn from(id: $name) -> usize {
                id.0 as usize
            }
        }
    )*};
}

ids! {
    /// An expression.
    ExprId
    /// A statement.
    StmtId
    /// A global, local or parameter.
    VariableId
    /// One overload of a function, in one unit.
    FunctionId
    /// An array type.
    ArrayId
    /// A struct or block type.
    StructId
}
