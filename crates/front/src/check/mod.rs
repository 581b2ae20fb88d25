//! The type checker.

use crate::token::Token;
use crate::tree::Tree;
use crate::{Diagnostics, Dialect, SourceMap};

/// How to check a unit.
pub struct Options<'a> {
    pub infer_stage: bool,
    pub specialization: &'a [(u32, u32)],
}

pub fn check_unit(
    _: &mut Tree,
    _: &[Token],
    _: Dialect,
    _: Options,
    _: &SourceMap,
    diagnostics: &mut Diagnostics,
) {
    diagnostics.error(Default::default(), "there is no type checker yet");
}
