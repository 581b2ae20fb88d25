//! Splits a vertex shader in two where the GPU allows that, so that culled vertices cost less.

use shadelane_ir::{Exit, Module, Output, Stage};

/// Which of a shader's outputs a program gives.
#[derive(Clone, Copy, PartialEq)]
pub enum Part {
    Whole,
    /// The position of a vertex, for which the GPU hands it an address.
    Position,
    /// The rest, which it runs only for vertices that are not culled.
    Varyings,
}

/// A module for each program of the binary. Each still has the others' code, which is dead.
pub fn parts(module: &Module) -> Vec<(Part, Module)> {
    let has_effects = module.has_inst(|inst| {
        inst.op.has_effect() && inst.op.names_memory() && module.memories[inst.memory()].is_bound()
    });
    if module.stage != Stage::Vertex || has_effects || module.outputs.contains(&Output::PointSize) {
        return vec![(Part::Whole, module.clone())];
    }
    let is_position = |output: &Output| matches!(output, Output::Position(_));
    let mut parts = vec![(Part::Position, with_outputs(module, is_position))];
    if !module.outputs.iter().all(is_position) {
        let varyings = with_outputs(module, |output| !is_position(output));
        parts.push((Part::Varyings, varyings));
    }
    parts
}

fn with_outputs(module: &Module, is_kept: impl Fn(&Output) -> bool) -> Module {
    let is_kept: Vec<bool> = module.outputs.iter().map(is_kept).collect();
    let mut module = module.clone();
    keep(&mut module.outputs, &is_kept);
    let entry = &mut module.functions[module.entry];
    keep(&mut entry.results, &is_kept);
    if let Exit::Yield(results) = &mut entry.body.exit {
        keep(results, &is_kept);
    }
    module
}

fn keep<T>(items: &mut Vec<T>, is_kept: &[bool]) {
    let mut is_kept = is_kept.iter();
    items.retain(|_| is_kept.next() == Some(&true));
}
