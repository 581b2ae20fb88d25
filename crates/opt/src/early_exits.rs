//! Rewrites `if c { break L }; rest`, at the top of block `L`, as `if c {} else { rest }`.
//!
//! That is how an early `return` or a `continue` arrives. As plain `if`s they can become selects,
//! and a block that loses all its breaks goes away.

use shadelane_ir::{Block, Exit, Function, Inst, Node, Op, Region, Table, Value};

/// Each rewrite nests one level deeper, so a long run of exits stays as it is.
const MAX_EXITS: usize = 6;
/// Blocks deeper than this are left alone, which bounds the nesting that the pass adds.
const MAX_DEPTH: usize = 32;

pub(crate) fn nest(function: &mut Function) {
    visit(&mut function.body, &mut function.insts, 0);
}

fn visit(region: &mut Region, insts: &mut Table<Value, Inst>, depth: usize) {
    for node in region.nodes.iter_mut().filter(|_| depth < MAX_DEPTH) {
        if let Node::Block(block) = node {
            nest_block(block, insts);
        }
        node.regions_mut()
            .for_each(|inner| visit(inner, insts, depth + 1));
    }
}

fn nest_block(block: &mut Block, insts: &mut Table<Value, Inst>) {
    let label = block.label;
    let leaves = |region: &Region| matches!(region.exit, Exit::Break(to, _) if to == label);
    let is_early_exit = |node: &Node| match node {
        Node::If(node) => leaves(&node.then) && node.otherwise == Region::default(),
        _ => false,
    };
    let yield_instead = |region: &mut Region| {
        if leaves(region) {
            region.exit = Exit::Yield(region.exit.args().to_vec());
        }
    };
    let body = &mut block.body;
    if body.nodes.iter().filter(|node| is_early_exit(node)).count() > MAX_EXITS {
        return;
    }
    yield_instead(body);
    while let Some(at) = body.nodes.iter().rposition(is_early_exit) {
        let rest = body.nodes.split_off(at + 1);
        let Node::If(node) = &mut body.nodes[at] else {
            unreachable!("an early exit is an `if`");
        };
        let fresh = |&result: &Value| insts.push(Inst::new(Op::Param, insts[result].ty, 0, &[]));
        node.results = block.results.iter().map(fresh).collect();
        yield_instead(&mut node.then);
        node.otherwise = Region {
            nodes: rest,
            exit: std::mem::replace(&mut body.exit, Exit::Yield(node.results.clone())),
        };
    }
}
