//! The most that a program may ask of the front end.

/// Bytes of source, over all files.
pub const SOURCE_BYTES: usize = 16 << 20;

/// The depth of statements, and that of an expression as written. It bounds every recursion.
pub const NESTING: u32 = 256;

/// Scalars in one type.
pub const TYPE_SCALARS: u32 = 1 << 24;

/// How deep structs and arrays may lie within each other.
pub const TYPE_NESTING: u32 = 32;

/// Scalars in the values of all constant expressions together.
pub const CONSTANT_SCALARS: usize = 1 << 22;

/// The members of a struct or block, and the parameters of a function.
pub const MEMBERS: usize = 1024;

/// Functions of one name.
pub const OVERLOADS: usize = 256;

/// Invocations in a work group.
pub const WORK_GROUP: u32 = shadelane_ir::contract::MAX_WORK_GROUP;

/// Errors reported in one run.
pub const ERRORS: usize = 100;

/// Tokens that macros and includes may produce, in one unit.
pub const EXPANDED_TOKENS: usize = 1 << 21;

/// How deep includes, macro arguments and the parts of an `#if` may each lie.
pub const PREPROCESSOR_NESTING: usize = 128;

/// Instructions in a module, before any inlining.
pub const INSTRUCTIONS: usize = 1 << 21;

/// Scalars in the variables that each invocation has, over all functions.
pub const VARIABLE_SCALARS: u64 = 1 << 18;

/// Scalars in the variables of a work group.
pub const SHARED_SCALARS: u64 = 1 << 18;

/// Scalars in the uniforms outside blocks.
pub const UNIFORM_SCALARS: u32 = 1 << 20;

/// Scalars in the inputs of a stage, and in its outputs.
pub const VARYING_SCALARS: u32 = 1 << 12;

/// Uniforms, textures, blocks and their members, once arrays of structs are spelled out.
pub const INTERFACE_ENTRIES: usize = 1 << 16;

/// The words of a block, leaving out a last array of no fixed length.
pub const BLOCK_WORDS: u32 = 1 << 28;

/// The length of an array of samplers or blocks that declares none, and has variable indices.
pub const OPEN_RESOURCES: u32 = 32;

/// The colours that a fragment shader writes.
pub const RENDER_TARGETS: u32 = 8;

/// Skia's own limits, to which SkSL is held as well.
pub mod sksl {
    /// Statements, brackets and operators within each other or in a row.
    pub const NESTING: u32 = 50;

    /// One more than the scalars in a type, in all globals, or in all the locals of a function.
    pub const SCALARS: u32 = 100_000;

    /// One more than the passes through a version-100 loop.
    pub const ITERATIONS: u32 = 100_000;

    /// The nodes of `main`, unrolled and inlined, that Skia took until 2024.
    pub const UNROLLED_NODES: u64 = 100_000;

    /// Structs within each other.
    pub const STRUCT_NESTING: u32 = 8;

    /// Functions in a chain of calls to ones that are defined later.
    pub const CALL_DEPTH: usize = 50;
}
