//! The shapes of a Shadertoy's channels. The site declares each for what is bound to it, which a
//! pasted source does not say, so its first use decides.

use shadelane_ir::interface::Dimension;

use super::Checker;
use crate::names::Name;
use crate::tree::{ExprId, VariableId};
use crate::types::{Texture, Type};

fn sampler(dimension: Dimension) -> Type {
    Type::Texture(Texture::sampler(dimension))
}

impl Checker<'_> {
    /// Makes a channel among the arguments a cube or a volume, if the function then takes them.
    pub(super) fn reshape_channel(&mut self, callee: Name, arguments: &[ExprId]) -> bool {
        let open = |&argument: &ExprId| Some((argument, self.open_channel(argument)?));
        let Some((argument, channel)) = arguments.iter().find_map(open) else {
            return false;
        };
        // The last is the shape that it had.
        [Dimension::Cube, Dimension::D3, Dimension::D2]
            .map(sampler)
            .into_iter()
            .any(|ty| {
                self.tree.variables[channel].ty = ty;
                self.tree.exprs[argument].ty = ty;
                self.takes(callee, arguments)
            })
    }

    /// The sampler that an expression names, if a convention declared it and this is its first use.
    fn open_channel(&self, id: ExprId) -> Option<VariableId> {
        self.tree.variable(id).filter(|&variable| {
            let variable = &self.tree[variable];
            variable.ty == sampler(Dimension::D2)
                && variable.first_use == Some(id)
                && !self.options.sources.is_users(variable.span)
        })
    }
}
