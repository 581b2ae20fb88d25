//! Joins calls to definitions, and finds the entry point.

use rustc_hash::FxHashMap;

use super::Entry;
use super::agree::same_type;
use crate::source::Span;
use crate::tree::{Function, FunctionId, Storage, Tree, Unit, VariableId};
use crate::types::{Scalar, Type};
use crate::{Diagnostics, Dialect, Language, features};

/// The definition of each function that its own unit only declares.
pub(super) fn find_definitions(
    tree: &Tree,
    units: &[Unit],
    dialect: &Dialect,
    diagnostics: &mut Diagnostics,
) -> FxHashMap<FunctionId, FunctionId> {
    let all = || units.iter().flat_map(|unit| unit.functions.iter().copied());
    let signature = |id| tree.signature(id, Language::Glsl);
    let mut by_signature = FxHashMap::default();
    let mut by_name = FxHashMap::<_, Vec<_>>::default();
    for id in all().filter(|&id| tree[id].body.is_some()) {
        by_name.entry(tree[id].name).or_default().push(id);
        if let Some(other) = by_signature.insert(signature(id), id) {
            let message = format!("`{}` is defined in two units", &tree[tree[id].name]);
            diagnostics
                .error(tree[id].span, message)
                .note(tree[other].span, "the other definition");
        }
    }
    let mut definitions = FxHashMap::default();
    for id in all().filter(|&id| tree[id].body.is_none()) {
        let Some(&definition) = by_signature.get(&signature(id)) else {
            let overloads = by_name.get(&tree[id].name).map_or(&[][..], Vec::as_slice);
            definitions
                .extend(closest(tree, &tree[id], overloads, dialect).map(|found| (id, found)));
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

/// Drivers join a prototype with no definition of its own to the one overload that takes its
/// arguments with the fewest conversions.
fn closest(
    tree: &Tree,
    prototype: &Function,
    overloads: &[FunctionId],
    dialect: &Dialect,
) -> Option<FunctionId> {
    let converts = |from: Type, to: Type| {
        let is_allowed = match (from.scalar()?, to.scalar()?) {
            (Scalar::Int | Scalar::Uint, Scalar::Float) => dialect.has(features::INT_TO_FLOAT),
            (Scalar::Int, Scalar::Uint) => dialect.has(features::INT_TO_UINT),
            _ => false,
        };
        (is_allowed && from.basic()?.has_shape_of(to.basic()?)).then_some(1)
    };
    let cost = |(&from, &to): (&VariableId, &VariableId)| {
        let (from, to) = (&tree[from], &tree[to]);
        match from.qualifiers.storage {
            storage if storage != to.qualifiers.storage => None,
            _ if same_type(tree, from.ty, to.ty) => Some(0),
            Storage::InParameter => converts(from.ty, to.ty),
            _ => None,
        }
    };
    let total = |&id: &FunctionId| {
        let (given, taken) = (&tree[prototype.parameters], &tree[tree[id].parameters]);
        let may_fit =
            given.len() == taken.len() && same_type(tree, prototype.result, tree[id].result);
        let costs = may_fit.then(|| given.iter().zip(taken).map(cost))?;
        Some((costs.sum::<Option<u32>>()?, id))
    };
    let mut ranked: Vec<_> = overloads.iter().filter_map(total).collect();
    ranked.sort();
    match ranked[..] {
        [(best, _), (next, _), ..] if best == next => None,
        _ => ranked.first().map(|&(_, id)| id),
    }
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
            let error = diagnostics.error(Span::default(), "the program has no `main`");
            error.help(match units[0].dialect.version.language() {
                Language::Sksl if tree.names.find("mainImage").is_some() => {
                    "a Shadertoy is GLSL, which `shadelane port` rewrites as SkSL"
                }
                Language::Sksl => "define `half4 main(float2 coord)`",
                _ => "define `void main()`, or `void mainImage(out vec4 color, vec2 coord)`",
            });
        }
        return main.map(Entry::Main);
    };
    let all = units.iter().flat_map(|unit| unit.functions.iter().copied());
    let signature = |id| tree.signature(id, units[0].dialect.version.language());
    let unspaced = |text: &str| text.replace(' ', "");
    let is_named = |&id: &FunctionId| {
        &tree[tree[id].name] == name || unspaced(&signature(id)) == unspaced(name)
    };
    let mut named = all.filter(|&id| tree[id].body.is_some()).filter(is_named);
    let is_opaque = |&id: &VariableId| tree.types.contents(tree[id].ty).has_opaque;
    let (span, fault) = match (named.next(), named.next()) {
        (None, _) => (Span::default(), "is not defined"),
        (Some(first), Some(second)) => {
            let message = format!("the entry point `{name}` is overloaded");
            let help = format!("name one with its types, as in `{}`", signature(first));
            diagnostics.error(tree[second].span, message).help(help);
            return None;
        }
        (Some(id), _) if tree[tree[id].parameters].iter().any(is_opaque) => {
            (tree[id].span, "takes a sampler, an image or a counter")
        }
        (Some(id), _) => return Some(Entry::Function(id)),
    };
    diagnostics.error(span, format!("the entry point `{name}` {fault}"));
    None
}
