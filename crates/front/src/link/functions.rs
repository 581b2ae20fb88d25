//! Joins calls to definitions, and finds the entry point.

use rustc_hash::FxHashMap;
use shadelane_ir::Table;

use super::agree::same_type;
use super::{Entry, Program};
use crate::source::Span;
use crate::tree::{Function, FunctionId, Tree, Unit, VariableId};
use crate::{Diagnostics, Language};

/// The definition of each function that its own unit only declares.
pub(super) fn find_definitions(
    tree: &Tree,
    units: &[Unit],
    diagnostics: &mut Diagnostics,
) -> FxHashMap<FunctionId, FunctionId> {
    let all = || units.iter().flat_map(|unit| unit.functions.iter().copied());
    let signature = |function: &Function| {
        let spell = |&id: &VariableId| tree.type_name(tree[id].ty, Language::Glsl);
        (
            function.name,
            Vec::from_iter(tree[function.parameters].iter().map(spell)),
        )
    };
    let mut by_signature = FxHashMap::default();
    for id in all().filter(|&id| tree[id].body.is_some()) {
        if let Some(other) = by_signature.insert(signature(&tree[id]), id) {
            let message = format!("`{}` is defined in two units", &tree[tree[id].name]);
            diagnostics
                .error(tree[id].span, message)
                .note(tree[other].span, "the other definition");
        }
    }
    let mut definitions = FxHashMap::default();
    for id in all().filter(|&id| tree[id].body.is_none()) {
        let Some(&definition) = by_signature.get(&signature(&tree[id])) else {
            continue;
        };
        if !fits(tree, &tree[id], &tree[definition]) {
            let message = format!(
                "`{}` is declared differently in two units",
                &tree[tree[id].name]
            );
            diagnostics
                .error(tree[id].span, message)
                .note(tree[definition].span, "the definition");
        }
        definitions.insert(id, definition);
    }
    definitions
}

fn fits(tree: &Tree, a: &Function, b: &Function) -> bool {
    let is_alike = |(&a, &b): (&VariableId, &VariableId)| {
        let (a, b) = (&tree[a], &tree[b]);
        a.qualifiers.storage == b.qualifiers.storage && same_type(tree, a.ty, b.ty)
    };
    let mut parameters = tree[a.parameters].iter().zip(&tree[b.parameters]);
    same_type(tree, a.result, b.result) && parameters.all(is_alike)
}

pub(super) fn find_entry(
    tree: &Tree,
    units: &[Unit],
    name: Option<&str>,
    diagnostics: &mut Diagnostics,
) -> Option<Entry> {
    let Some(name) = name else {
        let main = units.iter().find_map(|unit| unit.main);
        if main.is_none() {
            diagnostics.error(Span::default(), "the program has no `main`");
        }
        return main.map(Entry::Main);
    };
    let all = units.iter().flat_map(|unit| unit.functions.iter().copied());
    let mut named = all.filter(|&id| &tree[tree[id].name] == name && tree[id].body.is_some());
    let is_opaque = |&id: &VariableId| tree.types.contents(tree[id].ty).has_opaque;
    let (span, fault) = match (named.next(), named.next()) {
        (None, _) => (Span::default(), "is not defined"),
        (_, Some(second)) => (tree[second].span, "is overloaded"),
        (Some(id), _) if tree[tree[id].parameters].iter().any(is_opaque) => {
            (tree[id].span, "takes a sampler, an image or a counter")
        }
        (Some(id), _) => return Some(Entry::Function(id)),
    };
    diagnostics.error(span, format!("the entry point `{name}` {fault}"));
    None
}

#[derive(Clone, Copy, PartialEq)]
enum Visit {
    NotYet,
    Open,
    Done,
}

/// Checks that all the entry point reaches is defined, and that nothing reaches itself.
pub(super) fn check_calls(tree: &Tree, program: &Program, diagnostics: &mut Diagnostics) {
    let Some(Entry::Main(entry) | Entry::Function(entry)) = program.entry else {
        return;
    };
    let mut visits = Table::<FunctionId, _>::filled(Visit::NotYet, tree.functions.len());
    let mut roots = vec![entry];
    // A global's initialiser may call anything, so a cycle across units is refused wherever it is.
    roots.extend(program.definitions.values());
    for root in roots {
        let mut path = vec![(root, tree[root].calls.iter())];
        while let Some((caller, calls)) = path.last_mut() {
            visits[*caller] = Visit::Open;
            let Some(&(callee, span)) = calls.next() else {
                visits[*caller] = Visit::Done;
                path.pop();
                continue;
            };
            let callee = program.function(callee);
            let name = &tree[tree[callee].name];
            match visits[callee] {
                Visit::NotYet if tree[callee].body.is_none() && root == entry => {
                    visits[callee] = Visit::Done;
                    let error = diagnostics.error(span, format!("`{name}` is never defined"));
                    error.note(tree[callee].span, "it is declared here");
                }
                Visit::NotYet => path.push((callee, tree[callee].calls.iter())),
                Visit::Open => drop(diagnostics.error(span, format!("`{name}` calls itself"))),
                Visit::Done => {}
            }
        }
    }
}
