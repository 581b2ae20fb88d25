//! The most that a program may ask of the front end.

/// Bytes of source, over all files.
pub const SOURCE_BYTES: usize = 16 << 20;

/// The depth of the tree, statements and expressions together. It bounds every recursion.
pub const NESTING: u32 = 256;

/// Scalars in one type.
pub const TYPE_SCALARS: u32 = 1 << 24;

/// How deep structs and arrays may lie within each other.
pub const TYPE_NESTING: u32 = 32;

/// Scalars in the values of all constant expressions together.
pub const CONSTANT_SCALARS: usize = 1 << 24;

/// Errors reported in one run.
pub const ERRORS: usize = 100;
