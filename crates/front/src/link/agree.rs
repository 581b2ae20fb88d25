//! Whether two declarations of one global agree.

use super::key;
use crate::names::Name;
use crate::tree::{Flags, Layout, MatrixOrder, Qualifiers, Storage, Tree, Variable, VariableId};
use crate::types::{Member, Struct, Type};
use crate::{Diagnostics, Dialect, Language, Version};

/// What two declarations differ in, to finish "… differ in".
pub(super) type Difference = Option<String>;

pub(super) fn differs(condition: bool, what: &str) -> Difference {
    condition.then(|| what.to_owned())
}

/// Structs of different units are the same if their names and members are.
pub(super) fn same_type(tree: &Tree, a: Type, b: Type) -> bool {
    match (a, b) {
        _ if a == b => true,
        (Type::Array(a), Type::Array(b)) => {
            tree[a].length == tree[b].length && same_type(tree, tree[a].element, tree[b].element)
        }
        (Type::Struct(a), Type::Struct(b)) => {
            tree[a].name == tree[b].name && same_members(tree, &tree[a], &tree[b])
        }
        _ => false,
    }
}

pub(super) fn same_members(tree: &Tree, a: &Struct, b: &Struct) -> bool {
    let is_same = |(a, b): (&Member, &Member)| a.name == b.name && same_type(tree, a.ty, b.ty);
    a.members.len() == b.members.len() && a.members.iter().zip(&b.members).all(is_same)
}

/// As [`same_type`], but structs may have different names.
pub(super) fn same_shape(tree: &Tree, a: Type, b: Type) -> bool {
    match (a, b) {
        (Type::Array(a), Type::Array(b)) => {
            tree[a].length == tree[b].length && same_shape(tree, tree[a].element, tree[b].element)
        }
        (Type::Struct(a), Type::Struct(b)) => {
            let (a, b) = (&tree[a].members, &tree[b].members);
            let is_same =
                |(a, b): (&Member, &Member)| a.name == b.name && same_shape(tree, a.ty, b.ty);
            a.len() == b.len() && a.iter().zip(b).all(is_same)
        }
        _ => a == b,
    }
}

pub(super) fn type_difference(tree: &Tree, a: Type, b: Type) -> Difference {
    let spell = |ty| tree.type_name(ty, Language::Glsl);
    (!same_type(tree, a, b)).then(|| match (spell(a), spell(b)) {
        (a, b) if a == b => "their members".to_owned(),
        (a, b) => format!("type, `{a}` and `{b}`"),
    })
}

/// The two blocks, if these are the types of blocks or of arrays of them.
pub(super) fn blocks(tree: &Tree, a: Type, b: Type) -> Option<(&Struct, &Struct)> {
    let block = |ty| {
        tree.types
            .as_struct(tree.types.innermost(ty))
            .filter(|s| s.is_block)
    };
    block(a).zip(block(b))
}

pub(super) fn report(
    tree: &Tree,
    a: &Variable,
    b: &Variable,
    difference: &str,
    diagnostics: &mut Diagnostics,
) {
    let name = &tree[key(tree, b).0];
    let message = format!("the declarations of `{name}` differ in {difference}");
    diagnostics
        .error(b.span, message)
        .note(a.span, "the other declaration");
}

/// Gives each of two declarations all that the other says, if they agree.
pub(super) fn merge(
    tree: &mut Tree,
    first: VariableId,
    other: VariableId,
    dialect: &Dialect,
    diagnostics: &mut Diagnostics,
) {
    let (a, b) = (tree[first].clone(), tree[other].clone());
    if let Some(difference) = difference(tree, &a, &b, dialect) {
        return report(tree, &a, &b, &difference, diagnostics);
    }
    let ty = joint_type(tree, &a, &b).unwrap_or(a.ty);
    absorb(&mut tree.variables[first], &b, ty);
    absorb(&mut tree.variables[other], &a, ty);
}

fn absorb(a: &mut Variable, b: &Variable, ty: Type) {
    a.ty = ty;
    a.is_implicitly_sized &= b.is_implicitly_sized;
    a.is_read |= b.is_read;
    a.is_written |= b.is_written;
    a.initializer = a.initializer.or(b.initializer);
    a.qualifiers.flags |= b.qualifiers.flags;
    let (mine, theirs) = (&mut a.qualifiers.layout, b.qualifiers.layout);
    mine.location = mine.location.or(theirs.location);
    mine.component = mine.component.or(theirs.component);
    mine.binding = mine.binding.or(theirs.binding);
}

/// The type that serves both. An array with no declared length takes any that is long enough.
fn joint_type(tree: &Tree, a: &Variable, b: &Variable) -> Option<Type> {
    let (Type::Array(x), Type::Array(y)) = (a.ty, b.ty) else {
        return same_type(tree, a.ty, b.ty).then_some(a.ty);
    };
    let (shorter, longer) = if tree[x].length <= tree[y].length {
        (a, b)
    } else {
        (b, a)
    };
    let fits = shorter.is_implicitly_sized || tree[x].length == tree[y].length;
    (fits && same_type(tree, tree[x].element, tree[y].element)).then_some(longer.ty)
}

fn difference(tree: &Tree, a: &Variable, b: &Variable, dialect: &Dialect) -> Difference {
    if joint_type(tree, a, b).is_none() {
        return type_difference(tree, a.ty, b.ty);
    }
    if a.builtin.is_some() {
        let depths = (a.qualifiers.layout.depth, b.qualifiers.layout.depth);
        return differs(conflict(depths.0, depths.1), "layout");
    }
    let (x, y) = (&a.qualifiers, &b.qualifiers);
    let compared = Flags::CONST | Flags::INVARIANT | Flags::CENTROID | Flags::SAMPLE;
    // GLSL ES 1.00 lets the precision of a uniform differ where a stage does not use it.
    let has_precision =
        dialect.is_es() && (dialect.version != Version::Es(100) || a.is_read && b.is_read);
    differs(
        x.storage != y.storage || x.flags & compared != y.flags & compared,
        "qualifiers",
    )
    .or_else(|| differs(has_precision && x.precision != y.precision, "precision"))
    .or_else(|| layout_difference(&x.layout, &y.layout))
    .or_else(|| initializer_difference(tree, a, b))
    .or_else(|| block_difference(tree, a, b, dialect))
}

fn conflict<T: PartialEq>(a: Option<T>, b: Option<T>) -> bool {
    matches!((a, b), (Some(a), Some(b)) if a != b)
}

fn layout_difference(a: &Layout, b: &Layout) -> Difference {
    let components = |layout: &Layout| layout.location.map(|_| layout.component.unwrap_or(0));
    differs(conflict(a.location, b.location), "location")
        .or_else(|| differs(conflict(components(a), components(b)), "component"))
        .or_else(|| differs(conflict(a.binding, b.binding), "binding"))
        .or_else(|| differs(conflict(a.offset, b.offset), "offset"))
        .or_else(|| differs(a.format != b.format, "format"))
}

/// Two initialisers must be equal constants.
fn initializer_difference(tree: &Tree, a: &Variable, b: &Variable) -> Difference {
    let (a, b) = (tree.constant(a.initializer?), tree.constant(b.initializer?));
    differs(a.is_none() || a != b, "initialiser")
}

fn block_difference(tree: &Tree, a: &Variable, b: &Variable, dialect: &Dialect) -> Difference {
    let (x, y) = blocks(tree, a.ty, b.ty)?;
    let is_varying = matches!(a.qualifiers.storage, Storage::Input | Storage::Output);
    let names_differ = match is_varying {
        true => a.name != b.name,
        false => (a.name == Name::NONE) != (b.name == Name::NONE),
    };
    let member_difference = |(x, y): (&Member, &Member)| {
        let has_matrix = tree.types.contents(x.ty).has_matrix;
        let essence = |q: &Qualifiers| {
            let is_row_major = q.layout.matrix_order == Some(MatrixOrder::RowMajor);
            (
                q.flags & (Flags::MEMORY | Flags::CENTROID | Flags::SAMPLE),
                q.interpolation.unwrap_or_default(),
                has_matrix && is_row_major,
                [
                    q.layout.location,
                    q.layout.component,
                    q.layout.offset,
                    q.layout.align,
                ],
                q.precision.filter(|_| dialect.is_es()),
            )
        };
        let differs = essence(&x.qualifiers) != essence(&y.qualifiers);
        differs.then(|| format!("the qualifiers of `{}`", &tree[x.name]))
    };
    differs(names_differ, "the name of the instance")
        .or_else(|| {
            differs(
                a.qualifiers.layout.packing != b.qualifiers.layout.packing,
                "layout",
            )
        })
        .or_else(|| x.members.iter().zip(&y.members).find_map(member_difference))
}
