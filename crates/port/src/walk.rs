//! Questions about parts of the typed tree.

use shadelane_front::tree::{ExprId, ExprKind, StmtId, StmtKind, Storage, Tree, VariableId};

/// Some expressions and all those within them.
pub fn within(
    tree: &Tree,
    roots: impl IntoIterator<Item = ExprId>,
) -> impl Iterator<Item = ExprId> {
    let mut pending: Vec<_> = roots.into_iter().collect();
    std::iter::from_fn(move || {
        let id = pending.pop()?;
        pending.extend(tree.operands(id));
        Some(id)
    })
}

/// A statement and all those within it.
pub fn statements(tree: &Tree, root: StmtId) -> impl Iterator<Item = StmtId> {
    let mut pending = vec![root];
    std::iter::from_fn(move || {
        let id = pending.pop()?;
        match tree[id].kind {
            StmtKind::Block(list) => pending.extend(&tree[list]),
            StmtKind::If {
                then, otherwise, ..
            } => pending.extend(otherwise.into_iter().chain([then])),
            StmtKind::For { start, body, .. } => pending.extend(start.into_iter().chain([body])),
            StmtKind::While { body, .. } | StmtKind::DoWhile { body, .. } => pending.push(body),
            StmtKind::Switch(_, cases) => {
                pending.extend(tree[cases].iter().flat_map(|case| &tree[case.body]));
            }
            _ => {}
        }
        Some(id)
    })
}

/// Every expression in a statement, at any depth.
pub fn expressions(tree: &Tree, root: StmtId) -> impl Iterator<Item = ExprId> {
    let own = |id: StmtId| match tree[id].kind {
        StmtKind::Expr(only)
        | StmtKind::Switch(only, _)
        | StmtKind::Return(Some(only))
        | StmtKind::If {
            condition: only, ..
        }
        | StmtKind::While {
            condition: only, ..
        }
        | StmtKind::DoWhile {
            condition: only, ..
        } => vec![only],
        StmtKind::For {
            condition, step, ..
        } => condition.into_iter().chain(step).collect(),
        _ => tree
            .declared(id)
            .iter()
            .filter_map(|&variable| tree[variable].initializer)
            .collect(),
    };
    within(tree, statements(tree, root).flat_map(own))
}

/// The places to which this one expression stores, leaving its operands aside.
pub fn targets(tree: &Tree, id: ExprId) -> Vec<ExprId> {
    let arguments_where = |list: &[ExprId], is_written: &dyn Fn(usize) -> bool| {
        let written = (0..list.len()).filter(|&at| is_written(at));
        written.map(|at| list[at]).collect()
    };
    match tree[id].kind {
        ExprKind::Assign(_, target, _) => vec![target],
        ExprKind::Unary(op, target) if op.writes() => vec![target],
        ExprKind::Builtin(builtin, list) => arguments_where(&tree[list], &|at| builtin.writes(at)),
        ExprKind::Call(function, list) => arguments_where(&tree[list], &|at| {
            let parameter = tree[tree[function].parameters][at];
            tree[parameter].qualifiers.storage != Storage::InParameter
        }),
        _ => Vec::new(),
    }
}

/// The variables to which some expressions store.
pub fn written(tree: &Tree, all: impl Iterator<Item = ExprId>) -> impl Iterator<Item = VariableId> {
    let places = all.flat_map(|id| targets(tree, id));
    places.filter_map(|place| tree.root(place))
}

/// Whether running an expression twice could differ from running it once.
pub fn may_have_effects(tree: &Tree, root: ExprId) -> bool {
    within(tree, [root])
        .any(|id| matches!(tree[id].kind, ExprKind::Call(..)) || !targets(tree, id).is_empty())
}

pub fn builtin_name(tree: &Tree, id: ExprId) -> Option<&'static str> {
    match tree[id].kind {
        ExprKind::Builtin(builtin, _) => Some(builtin.name()),
        _ => None,
    }
}

/// The statements of a body, whether or not it has braces.
pub fn body<'a>(tree: &'a Tree, id: &'a StmtId) -> &'a [StmtId] {
    match tree[*id].kind {
        StmtKind::Block(list) => &tree[list],
        _ => std::slice::from_ref(id),
    }
}
