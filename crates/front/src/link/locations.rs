//! Explicit locations, and the variables that they make overlap.

use rustc_hash::FxHashMap;
use shadelane_ir::interface::Interpolation;

use super::Program;
use crate::names::Name;
use crate::source::Span;
use crate::tree::{Flags, Qualifiers, Storage, Tree, Variable};
use crate::types::{Type, Types};
use crate::{Diagnostics, Stage, limits};

/// How many locations an input or output takes: one for each vector.
pub(crate) fn location_count(types: &Types, ty: Type) -> u32 {
    count_locations(types, ty, true)
}

fn count_locations(types: &Types, ty: Type, counts_columns: bool) -> u32 {
    let count = |ty| count_locations(types, ty, counts_columns);
    match ty {
        Type::Basic(basic) if counts_columns => basic.columns.into(),
        Type::Array(id) => count(types[id].element) * types[id].length.unwrap_or(1),
        Type::Struct(id) => types[id]
            .members
            .iter()
            .map(|member| count(member.ty))
            .sum(),
        _ => 1,
    }
}

/// A variable, or a block's member, that has a location.
struct Located<'a> {
    name: Name,
    span: Span,
    ty: Type,
    qualifiers: &'a Qualifiers,
    location: u32,
}

impl Located<'_> {
    /// The components that it takes of each of its locations, a bit each.
    fn components(&self, types: &Types) -> u32 {
        let rows = types
            .innermost(self.ty)
            .basic()
            .map_or(4, |basic| basic.rows);
        ((1 << rows) - 1) << self.qualifiers.layout.component.unwrap_or(0).min(4)
    }

    /// What all that share a location must have in common.
    fn nature(&self, types: &Types) -> (Option<bool>, Interpolation, Flags) {
        let scalar = types.innermost(self.ty).scalar();
        (
            scalar.map(|scalar| scalar.is_float()),
            self.qualifiers.interpolation.unwrap_or_default(),
            self.qualifiers.flags & (Flags::CENTROID | Flags::SAMPLE),
        )
    }
}

fn located_parts<'a>(tree: &'a Tree, variable: &'a Variable) -> Vec<Located<'a>> {
    let mut next = variable.qualifiers.layout.location;
    let mut locate = |name, span, ty, qualifiers: &'a Qualifiers| {
        let location = qualifiers.layout.location.or(next)?;
        next = Some(location.saturating_add(location_count(&tree.types, ty)));
        Some(Located {
            name,
            span,
            ty,
            qualifiers,
            location,
        })
    };
    match tree.types.as_struct(variable.ty) {
        Some(block) if block.is_block => {
            let members = block.members.iter();
            members
                .filter_map(|m| locate(m.name, m.span, m.ty, &m.qualifiers))
                .collect()
        }
        _ => Vec::from_iter(locate(
            variable.name,
            variable.span,
            variable.ty,
            &variable.qualifiers,
        )),
    }
}

pub(super) fn check_stage(tree: &Tree, program: &Program, diagnostics: &mut Diagnostics) {
    let with = |storage| {
        let globals = program.globals.iter().map(|&id| &tree[id]);
        globals.filter(move |variable| variable.qualifiers.storage == storage)
    };
    // Desktop GLSL lets attributes overlap.
    if program.stage() != Stage::Vertex || program.dialect.is_es() {
        check_varyings(tree, with(Storage::Input), diagnostics);
    }
    check_varyings(tree, with(Storage::Output), diagnostics);
    check_uniforms(tree, with(Storage::Uniform), diagnostics);
}

fn check_varyings<'a>(
    tree: &'a Tree,
    variables: impl Iterator<Item = &'a Variable>,
    diagnostics: &mut Diagnostics,
) {
    let types = &tree.types;
    let parts: Vec<_> = variables
        .flat_map(|variable| located_parts(tree, variable))
        .collect();
    let mut users = FxHashMap::<_, Vec<&Located>>::default();
    // Too many are refused later, whether or not they overlap.
    let mut budget = 0..limits::VARYING_SCALARS;
    for part in &parts {
        let index = part.qualifiers.layout.index.unwrap_or(0);
        let end = part.location.saturating_add(location_count(types, part.ty));
        for (location, _) in (part.location..end).zip(&mut budget) {
            let others = users.entry((location, index)).or_default();
            let clashes = |other: &&&Located| {
                other.components(types) & part.components(types) != 0
                    || other.nature(types) != part.nature(types)
            };
            if let Some(other) = others.iter().find(clashes) {
                report(
                    tree,
                    location,
                    (other.name, other.span),
                    (part.name, part.span),
                    diagnostics,
                );
                break;
            }
            others.push(part);
        }
    }
}

/// Each of `uniforms` has a name of its own.
pub(super) fn check_uniforms<'a>(
    tree: &Tree,
    uniforms: impl Iterator<Item = &'a Variable>,
    diagnostics: &mut Diagnostics,
) {
    let located =
        uniforms.filter_map(|uniform| Some((uniform.qualifiers.layout.location?, uniform)));
    let mut located: Vec<_> = located.collect();
    located.sort_by_key(|&(location, _)| location);
    for (&(start, first), &(next, second)) in located.iter().zip(located.iter().skip(1)) {
        if next - start < count_locations(&tree.types, first.ty, false) {
            report(
                tree,
                next,
                (first.name, first.span),
                (second.name, second.span),
                diagnostics,
            );
        }
    }
}

fn report(
    tree: &Tree,
    location: u32,
    first: (Name, Span),
    second: (Name, Span),
    diagnostics: &mut Diagnostics,
) {
    let (a, b) = (&tree[first.0], &tree[second.0]);
    let message = format!("`{b}` cannot share location {location} with `{a}`");
    diagnostics
        .error(second.1, message)
        .note(first.1, "which is declared here");
}
