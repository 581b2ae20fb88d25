//! One front end for SkSL and GLSL. What differs between them is data: a [`Dialect`].
//!
//! Text in a [`SourceMap`] becomes tokens, then a syntax tree, then the typed [`tree`], which
//! keeps the program as it was written, and at last IR.

pub mod builtin;
pub mod diagnostic;
pub mod dialect;
pub mod fold;
pub mod lexer;
pub mod limits;
pub mod names;
mod scalar;
pub mod source;
pub mod token;
pub mod tree;
pub mod types;

pub use diagnostic::{Diagnostic, Diagnostics, Severity};
pub use dialect::{Dialect, Language, Stage, Version};
pub use source::SourceMap;
