//! `noperspective` varyings. The GPU interpolates only with perspective, which divides each
//! vertex's value by its w and the sum by the interpolated 1 / w. Two products undo that.

use shadelane_ir::interface::{Interpolation, Varying};
use shadelane_ir::{Exit, Input, Inst, Module, Node, Op, Output, Stage, Type};

fn is_linear(varyings: &[Varying], word: u32) -> bool {
    let mut linear =
        (varyings.iter()).filter(|own| own.interpolation == Interpolation::NoPerspective);
    linear.any(|own| own.field.words().any(|own| own == word))
}

pub fn undo_perspective(module: &mut Module) {
    let (interface, function) = (&module.interface, &mut module.functions[module.entry]);
    let product = |a, b| Inst::new(Op::FMul, Type::Word, 0, &[a, b]);
    let param = Inst::new(Op::Param, Type::Word, 0, &[]);
    match (module.stage, &mut function.body.exit) {
        (Stage::Vertex, Exit::Yield(results)) => {
            let w = (module.outputs.iter()).position(|&output| output == Output::Position(3));
            for (index, output) in module.outputs.iter().enumerate() {
                if let (&Output::Varying(word), Some(w)) = (output, w)
                    && is_linear(&interface.outputs, word)
                {
                    results[index] = function.insts.push(product(results[index], results[w]));
                    function.body.nodes.push(Node::Inst(results[index]));
                }
            }
        }
        (Stage::Fragment, _) => {
            for index in 0..module.inputs.len() {
                if !matches!(module.inputs[index], Input::Varying(word) if is_linear(&interface.inputs, word))
                {
                    continue;
                }
                let inverse_w =
                    (module.inputs.iter()).position(|&input| input == Input::FragCoord(3));
                let inverse_w = inverse_w.unwrap_or_else(|| {
                    module.inputs.push(Input::FragCoord(3));
                    function.params.push(function.insts.push(param));
                    module.inputs.len() - 1
                });
                let loaded = function.insts.push(param);
                let used = std::mem::replace(&mut function.params[index], loaded);
                function.insts[used] = product(loaded, function.params[inverse_w]);
                function.body.nodes.insert(0, Node::Inst(used));
            }
        }
        _ => {}
    }
}
