//! What keeps a GPU from testing a fragment's depth before it runs the shader.

use std::fmt;

use serde::Serialize;
use shadelane_ir::{Callee, Module, Node, Op, Output, Space, Span, Stage};

/// Why some of the work on depth comes after the shader.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum LateDepth {
    WritesDepth,
    WritesMemory,
    Discards,
}

impl fmt::Display for LateDepth {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::WritesDepth => "writing gl_FragDepth turns off the early depth test",
            Self::WritesMemory => "writing a buffer or an image turns off the early depth test, unless the shader has `layout(early_fragment_tests) in;`",
            Self::Discards => "`discard` turns off the early depth write, so what is behind may be shaded too",
        })
    }
}

/// Each cause, with its place where that is known.
pub fn late_depth(module: &Module) -> Vec<(Span, LateDepth)> {
    if module.stage != Stage::Fragment || module.interface.early_fragment_tests {
        return Vec::new();
    }
    let mut causes = Vec::from_iter(
        module
            .outputs
            .contains(&Output::Depth)
            .then_some((Span::default(), LateDepth::WritesDepth)),
    );
    for function in module.functions.iter() {
        function.body.walk(&mut |node| match node {
            Node::Inst(value) => {
                let inst = &function.insts[*value];
                let is_store = matches!(inst.op, Op::Store | Op::Atomic);
                if inst.op == Op::Discard {
                    causes.push((inst.span, LateDepth::Discards));
                } else if is_store && matches!(module.memories[inst.memory()].space, Space::Buffer { .. }) {
                    causes.push((inst.span, LateDepth::WritesMemory));
                }
            }
            Node::Call(call) if matches!(call.callee, Callee::Texture(op) if op.action.has_effect()) => {
                causes.push((call.span, LateDepth::WritesMemory));
            }
            _ => {}
        });
    }
    causes
}
