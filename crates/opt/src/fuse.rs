//! The choices that change bits, made once so that no later pass or back end can differ.

use shadelane_ir::{Function, Inst, Module, Node, Op, Precision, Region, Table, Type, Value};

use crate::liveness::{Liveness, Markers};

/// Fuses each product whose one use is an add or a subtract. Of two, the left is fused.
pub(crate) fn fuse_products(function: &mut Function) {
    if function.insts.iter().any(|inst| inst.op == Op::FMul) {
        let uses = live_uses(function);
        fuse_region(&mut function.body, &mut function.insts, &uses);
    }
}

/// Counts uses as if trace markers, and the code that only they need, were not there.
fn live_uses(function: &Function) -> Table<Value, u32> {
    let live = Liveness::new(function, Markers::Ignore);
    let mut uses = Table::filled(0, function.insts.len());
    let mut count = |value: Value| uses[value] += 1;
    for (value, inst) in function.insts.entries().filter(|(v, _)| live.values[*v]) {
        inst.args().iter().copied().for_each(&mut count);
        live.inflows.of(value).for_each(&mut count);
    }
    let mut constructs = live.constructs.iter();
    function.body.walk(&mut |node| {
        let is_needed = !matches!(node, Node::Inst(_)) && constructs.next() == Some(&true);
        if let (true, Node::Call(call)) = (is_needed, node) {
            call.args.iter().copied().for_each(&mut count);
        }
    });
    function.body.exit.args().iter().copied().for_each(count);
    uses
}

fn fuse_region(region: &mut Region, insts: &mut Table<Value, Inst>, uses: &Table<Value, u32>) {
    let mut nodes = Vec::with_capacity(region.nodes.len() + 8);
    for mut node in std::mem::take(&mut region.nodes) {
        match node {
            Node::Inst(value) if uses[value] > 0 => {
                nodes.extend(fuse(value, insts, uses).map(Node::Inst));
            }
            _ => node
                .regions_mut()
                .for_each(|inner| fuse_region(inner, insts, uses)),
        }
        nodes.push(node);
    }
    region.nodes = nodes;
}

/// Fuses a product into `value` if it can. Gives the negation that must come first, if any.
fn fuse(value: Value, insts: &mut Table<Value, Inst>, uses: &Table<Value, u32>) -> Option<Value> {
    let sum = insts[value];
    if !matches!(sum.op, Op::FAdd | Op::FSub) || sum.precision == Precision::Precise {
        return None;
    }
    let side = sum.args().iter().position(|&arg| {
        let product = &insts[arg];
        product.op == Op::FMul && product.precision != Precision::Precise && uses[arg] == 1
    })?;
    let product = insts[sum.operands[side]];
    let [a, b, ..] = product.operands;
    let mut operands = [a, b, sum.operands[1 - side], Value(0)];
    let precision = match product.precision {
        Precision::Half => sum.precision,
        wider => wider,
    };
    let negation = (sum.op == Op::FSub).then(|| {
        let negated = &mut operands[if side == 0 { 2 } else { 0 }];
        *negated = insts.push(Inst {
            precision,
            span: sum.span,
            ..Inst::new(Op::FNeg, Type::Word, 0, &[*negated])
        });
        *negated
    });
    insts[value] = Inst {
        op: Op::Fma,
        operands,
        precision,
        ..sum
    };
    negation
}

/// Lets a NaN keep its payload where it plainly was not computed, since people pack data in floats.
pub(crate) fn keep_given_bits(module: &mut Module) {
    let insts = || module.functions.iter().flat_map(|f| f.insts.iter());
    if !insts().any(|inst| inst.op == Op::FloatBits) {
        return;
    }
    let mut is_written = Table::filled(false, module.memories.len());
    for inst in insts().filter(|inst| inst.op.names_memory() && inst.op.has_effect()) {
        is_written[inst.memory()] = true;
    }
    for function in module.functions.iter_mut() {
        for value in function.insts.ids() {
            let inst = function.insts[value];
            let source = function.insts[inst.operands[0]];
            let is_given = match source.op {
                Op::Load => {
                    module.memories[source.memory()].is_bound() && !is_written[source.memory()]
                }
                Op::IAdd | Op::ISub | Op::IMul | Op::And | Op::Or | Op::Xor => true,
                Op::Shl | Op::SShr | Op::UShr => true,
                _ => false,
            };
            if inst.op == Op::FloatBits && is_given {
                let bits = inst.operands[0];
                function.insts[value] = Inst {
                    span: inst.span,
                    ..Inst::new(Op::Or, Type::Word, 0, &[bits, bits])
                };
            }
        }
    }
}
