//! The GPU does not clamp a point's size, so the shader must.

use shadelane_ir::{Exit, Inst, Module, Node, Op, Output, Type};

const LEAST: f32 = 1.0;

pub fn clamp_point_size(module: &mut Module) {
    let index = module
        .outputs
        .iter()
        .position(|&own| own == Output::PointSize);
    let function = &mut module.functions[module.entry];
    if let (Some(index), Exit::Yield(results)) = (index, &mut function.body.exit) {
        let least = function
            .insts
            .push(Inst::new(Op::Const, Type::Word, LEAST.to_bits(), &[]));
        let clamped = Inst::new(Op::FMax, Type::Word, 0, &[results[index], least]);
        results[index] = function.insts.push(clamped);
        function.body.nodes.push(Node::Inst(results[index]));
    }
}
