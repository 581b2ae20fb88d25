//! The rule that a fragment shader gives its colours in only one of three ways.

use crate::Diagnostics;
use crate::tree::BuiltinVariable::{FragColor, FragData};
use crate::tree::{Storage, Tree, VariableId};

/// Holds the globals of one unit to it, or those of several that are linked.
pub(crate) fn check_colors(tree: &Tree, globals: &[VariableId], diagnostics: &mut Diagnostics) {
    let mut colors = globals.iter().copied().filter(|&id| {
        let variable = &tree[id];
        let is_color = matches!(variable.builtin, None | Some(FragColor | FragData));
        is_color && variable.qualifiers.storage == Storage::Output && variable.is_written
    });
    if let Some(first) = colors.next()
        && let Some(other) = colors.find(|&id| tree[id].builtin != tree[first].builtin)
    {
        let [a, b] = [first, other].map(|id| &tree[tree[id].name]);
        let message = format!("a shader cannot write both `{a}` and `{b}`");
        diagnostics.error(tree.first_mention(other), message);
    }
}
