//! Carries `precise` back from a variable to all that its function computes for it.

use rustc_hash::FxHashMap;
use shadelane_ir::{Exit, Function, Label, MemoryId, Node, Op, Precision, Value};

/// Something that values flow through.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Link {
    Value(Value),
    Memory(MemoryId),
    /// One of the values that breaks give to a block.
    Break(Label, usize),
    /// All the arguments of the call with this first result.
    Call(Value),
}

pub(super) fn spread(function: &mut Function, roots: Vec<Value>) {
    if roots.is_empty() {
        return;
    }
    let mut sources = sources(function);
    let mut pending: Vec<_> = roots.into_iter().map(Link::Value).collect();
    while let Some(link) = pending.pop() {
        pending.extend(sources.remove(&link).into_iter().flatten());
        if let Link::Value(value) = link
            && function.constant(value).is_none()
        {
            function.insts[value].precision = Precision::Precise;
        }
    }
}

/// What flows straight into each link.
fn sources(function: &Function) -> FxHashMap<Link, Vec<Link>> {
    let mut sources = FxHashMap::<_, Vec<_>>::default();
    let mut add = |to: Link, from: Link| sources.entry(to).or_default().push(from);
    function.body.walk(&mut |node| {
        let results = node.results().iter().map(|&value| Link::Value(value));
        let args = node
            .args(&function.insts)
            .iter()
            .map(|&value| Link::Value(value));
        match node {
            Node::Inst(value) => {
                let inst = &function.insts[*value];
                let to = match inst.op {
                    Op::Store => Link::Memory(inst.memory()),
                    _ => Link::Value(*value),
                };
                args.for_each(|from| add(to, from));
                if inst.op == Op::Load {
                    add(to, Link::Memory(inst.memory()));
                }
            }
            Node::Call(call) => {
                let all = Link::Call(call.results.first().copied().unwrap_or_default());
                args.for_each(|from| add(all, from));
                results.for_each(|to| add(to, all));
            }
            Node::Block(block) => {
                results
                    .enumerate()
                    .for_each(|(at, to)| add(to, Link::Break(block.label, at)));
            }
            _ => {}
        }
        for region in node.regions() {
            for (at, &from) in region.exit.args().iter().enumerate() {
                match (&region.exit, node.results().get(at)) {
                    (Exit::Break(label, _), _) => add(Link::Break(*label, at), Link::Value(from)),
                    (_, Some(&to)) => add(Link::Value(to), Link::Value(from)),
                    _ => {}
                }
            }
        }
    });
    sources
}
