//! Links a vertex stage with a fragment stage.

use rustc_hash::FxHashMap;

use super::agree::{self, Difference, differs};
use super::{Program, check_versions, key, locations};
use crate::dialect::{NEVER, Since};
use crate::source::Span;
use crate::tree::{BuiltinVariable, Flags, Qualifiers, Storage, Tree, Variable, VariableId};
use crate::types::Member;
use crate::{Diagnostics, Dialect, Version};

pub(crate) fn join_stages(
    tree: &mut Tree,
    vertex: &Program,
    fragment: &mut Program,
    diagnostics: &mut Diagnostics,
) {
    let versions = [vertex.dialect.version, fragment.dialect.version];
    check_versions(versions[0], versions[1], diagnostics);
    let mut dialect = match versions[0].number() > versions[1].number() {
        true => vertex.dialect,
        false => fragment.dialect,
    };
    dialect.has_invariant_outputs = vertex.dialect.has_invariant_outputs;
    join_uniforms(tree, [vertex, fragment], &dialect, diagnostics);
    join_varyings(tree, vertex, fragment, &dialect, diagnostics);

    let position = vertex.builtin(tree, BuiltinVariable::Position);
    if matches!(vertex.dialect.version, Version::Desktop(..140))
        && !position.is_some_and(|p| p.is_written)
    {
        diagnostics.error(
            Span::default(),
            "the vertex shader never writes `gl_Position`",
        );
    }
    if dialect.version == Version::Es(100) && !dialect.has_invariant_outputs {
        check_invariant_builtins(tree, vertex, fragment, diagnostics);
    }
}

fn join_uniforms(
    tree: &mut Tree,
    stages: [&Program; 2],
    dialect: &Dialect,
    diagnostics: &mut Diagnostics,
) {
    let mut firsts = FxHashMap::default();
    let mut distinct = Vec::new();
    for &id in stages.iter().flat_map(|stage| &stage.globals) {
        if !matches!(
            tree[id].qualifiers.storage,
            Storage::Uniform | Storage::Buffer
        ) {
            continue;
        }
        let first = *firsts.entry(key(tree, &tree[id])).or_insert(id);
        if first == id {
            distinct.push(id);
        } else {
            agree::merge(tree, first, id, dialect, diagnostics);
        }
    }
    locations::check_uniforms(tree, distinct.iter().map(|&id| &tree[id]), diagnostics);
}

/// How an input finds its output.
#[derive(PartialEq, Eq, Hash)]
enum Port {
    Location(u32, u32),
    Name(crate::names::Name, bool),
}

/// By name, and then by location if it has one.
fn ports(tree: &Tree, variable: &Variable) -> impl DoubleEndedIterator<Item = Port> {
    let (name, block) = key(tree, variable);
    let layout = variable.qualifiers.layout;
    let location = layout
        .location
        .map(|at| Port::Location(at, layout.component.unwrap_or(0)));
    std::iter::once(Port::Name(name, block.is_some())).chain(location)
}

fn join_varyings(
    tree: &Tree,
    vertex: &Program,
    fragment: &mut Program,
    dialect: &Dialect,
    diagnostics: &mut Diagnostics,
) {
    let is_own = |id: VariableId, storage| {
        tree[id].qualifiers.storage == storage && tree[id].builtin.is_none()
    };
    let mut outputs = FxHashMap::default();
    for &id in vertex
        .globals
        .iter()
        .filter(|&&id| is_own(id, Storage::Output))
    {
        outputs.extend(ports(tree, &tree[id]).map(|port| (port, id)));
    }
    for &id in fragment
        .globals
        .iter()
        .filter(|&&id| is_own(id, Storage::Input))
    {
        let input = &tree[id];
        let name = &tree[key(tree, input).0];
        let Some(&feeder) = ports(tree, input)
            .next_back()
            .and_then(|port| outputs.get(&port))
        else {
            if input.is_read {
                diagnostics.error(
                    input.span,
                    format!("the vertex shader has no output for `{name}`"),
                );
            }
            continue;
        };
        let output = &tree[feeder];
        if let Some(difference) = varying_difference(tree, output, input, dialect) {
            agree::report(tree, output, input, &difference, diagnostics);
        } else if input.is_read
            && !output.is_written
            && matches!(dialect.version, Version::Desktop(..130))
        {
            diagnostics.error(
                input.span,
                format!("the vertex shader never writes `{name}`"),
            );
        }
        fragment.fed_by.insert(id, feeder);
    }
}

fn varying_difference(
    tree: &Tree,
    output: &Variable,
    input: &Variable,
    dialect: &Dialect,
) -> Difference {
    let invariance_must_match =
        !dialect.has(Since::glsl(420, 300)) && !dialect.has_invariant_outputs;
    let qualifier_difference = |a: &Qualifiers, b: &Qualifiers| {
        let flag_differs = |flag| a.flags.has(flag) != b.flags.has(flag);
        let interpolation_differs =
            a.interpolation.unwrap_or_default() != b.interpolation.unwrap_or_default();
        differs(flag_differs(Flags::SAMPLE), "`sample`")
            .or_else(|| {
                differs(
                    flag_differs(Flags::INVARIANT) && invariance_must_match,
                    "`invariant`",
                )
            })
            .or_else(|| {
                differs(
                    interpolation_differs && !dialect.has(Since::glsl(440, NEVER)),
                    "interpolation",
                )
            })
    };
    let member_difference = |(a, b): (&Member, &Member)| {
        let place = |q: &Qualifiers| (q.layout.location, q.layout.component.unwrap_or(0));
        let (a, b) = (&a.qualifiers, &b.qualifiers);
        let centroid_differs = a.flags.has(Flags::CENTROID) != b.flags.has(Flags::CENTROID);
        differs(place(a) != place(b), "the location of a member")
            .or_else(|| {
                differs(
                    centroid_differs && !dialect.has(Since::glsl(430, 310)),
                    "`centroid`",
                )
            })
            .or_else(|| qualifier_difference(a, b))
    };
    // Blocks that meet at a location need not have one name.
    let has_same_members = |(a, b)| agree::same_members(tree, a, b);
    let blocks_fit = !output.ty.is_array()
        && !input.ty.is_array()
        && agree::blocks(tree, output.ty, input.ty).is_some_and(has_same_members);
    let structs_fit = agree::blocks(tree, output.ty, input.ty).is_none()
        && input.qualifiers.layout.location.is_some()
        && agree::same_shape(tree, output.ty, input.ty);
    agree::type_difference(tree, output.ty, input.ty)
        .filter(|_| !blocks_fit && !structs_fit)
        .or_else(|| match agree::blocks(tree, output.ty, input.ty) {
            Some((a, b)) => a.members.iter().zip(&b.members).find_map(member_difference),
            None => qualifier_difference(&output.qualifiers, &input.qualifiers),
        })
}

/// In GLSL ES 1.00, a built-in input is invariant only if what it comes from is.
fn check_invariant_builtins(
    tree: &Tree,
    vertex: &Program,
    fragment: &Program,
    diagnostics: &mut Diagnostics,
) {
    use BuiltinVariable::*;
    let is_invariant = |variable: &&Variable| variable.qualifiers.flags.has(Flags::INVARIANT);
    for (input, output, name) in [
        (FragCoord, Position, "gl_Position"),
        (PointCoord, PointSize, "gl_PointSize"),
    ] {
        if let Some(input) = fragment.builtin(tree, input).filter(is_invariant)
            && vertex.builtin(tree, output).filter(is_invariant).is_none()
        {
            let message = format!(
                "`{}` can be invariant only if `{name}` is",
                &tree[input.name]
            );
            diagnostics.error(input.span, message);
        }
    }
}
