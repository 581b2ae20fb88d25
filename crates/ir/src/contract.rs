//! Checks that a module from outside the compiler is one that a back end may be given.

use crate::{Callee, Function, Input, Module, Node, Op, Stage};

/// The most invocations in a work group.
pub const MAX_WORK_GROUP: u32 = 1024;

/// Checks that a verified module has none of the ops that only back ends make.
pub fn check_unlowered(module: &Module) -> Result<(), String> {
    use Op::*;
    refuse_ops(module, "belongs to a back end", |op| {
        op.is_lane_op() || matches!(op, Native1 | Native2 | Native3 | Native4 | NativeTest)
    })
}

/// Checks that a verified module is a [kernel](crate::launch).
pub fn check_kernel(module: &Module) -> Result<(), String> {
    check_unlowered(module)?;
    refuse_ops(module, "is for the debugger", Op::is_trace)?;
    let Stage::Compute { local_size } = module.stage else {
        return Err("a kernel must be of the compute stage".to_owned());
    };
    let size = local_size.into_iter().try_fold(1, u32::checked_mul);
    if !size.is_some_and(|size| (1..=MAX_WORK_GROUP).contains(&size)) {
        return Err(format!(
            "a work group must have 1 to {MAX_WORK_GROUP} invocations, and not {local_size:?}"
        ));
    }
    let is_id = |input: &Input| {
        matches!(
            input,
            Input::GlobalId(_) | Input::LocalId(_) | Input::GroupId(_)
        )
    };
    if !module.inputs.iter().all(is_id) || !module.outputs.is_empty() {
        return Err(
            "a kernel takes only global_id, local_id and group_id, and has no outputs".to_owned(),
        );
    }
    if module.needs_quads() && (module.needs_groups() || size != Some(1)) {
        return Err("a kernel with derivatives or `discard` cannot have work groups".to_owned());
    }
    refuse(module, |_, node| match node {
        Node::Call(call) if !matches!(call.callee, Callee::Function(_)) => {
            Some("a kernel cannot call a texture or a child".to_owned())
        }
        _ => None,
    })
}

fn refuse_ops(module: &Module, why: &str, is_refused: impl Fn(Op) -> bool) -> Result<(), String> {
    refuse(module, |function, node| match *node {
        Node::Inst(value) if is_refused(function.insts[value].op) => {
            Some(format!("`{}` {why}", function.insts[value].op.name()))
        }
        _ => None,
    })
}

/// The first complaint about any node, with its function.
fn refuse(
    module: &Module,
    complaint: impl Fn(&Function, &Node) -> Option<String>,
) -> Result<(), String> {
    for (id, function) in module.functions.entries() {
        let mut first = None;
        function.body.walk(&mut |node| {
            first = first.take().or_else(|| complaint(function, node));
        });
        if let Some(message) = first {
            return Err(format!("in {id} {:?}: {message}", function.name));
        }
    }
    Ok(())
}
