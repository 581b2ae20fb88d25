//! One front end for SkSL and GLSL. What differs between them is data: a [`Dialect`].
//!
//! Text in a [`SourceMap`] becomes tokens, then a syntax tree, then the typed [`tree`], which
//! keeps the program as it was written, and at last IR.

pub mod analysis;
mod ast;
pub mod builtin;
mod check;
mod compile;
mod convention;
mod diagnostic;
mod dialect;
mod features;
mod fold;
pub mod hosts;
mod ids;
mod layout;
mod lexer;
pub mod limits;
mod link;
mod lower;
mod macro_uses;
pub mod names;
pub mod older_skia;
mod operators;
mod options;
mod other_version;
mod parser;
mod preprocess;
pub mod printing;
mod qualifiers;
mod recursion;
mod resources;
pub mod scalar;
pub mod source;
pub mod specialization;
mod state;
mod token;
pub mod tree;
pub mod types;
mod words;

pub use compile::{Outcome, Typed, check, compile, link, typed};
pub use diagnostic::{Diagnostic, Diagnostics, Severity};
pub use dialect::{Dialect, Language, Stage, Version};
pub use options::{Include, Included, Options, Source};
pub use source::SourceMap;
pub use words::is_name;
