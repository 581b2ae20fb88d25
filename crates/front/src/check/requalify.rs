//! Declarations that add a qualifier to variables that exist.

use super::Checker;
use super::qualifier::Site;
use super::scope::Symbol;
use super::suggest::Role;
use crate::ast::{self, Identifier};
use crate::tree::{BuiltinVariable, Flags};
use crate::types::Type;

impl Checker<'_> {
    /// `invariant a, b;` or `precise a;`
    pub(super) fn requalify(&mut self, list: &[ast::Qualifier], names: &[Identifier]) {
        let site = self.variable_site();
        let written = self.qualifiers(list, site);
        let flags = written.qualifiers.flags;
        if list.len() > 2
            || written.storage.is_some()
            || !flags.has(Flags::INVARIANT | Flags::PRECISE)
        {
            self.error(names[0].span, "a type is missing before this name");
            return;
        }
        for &identifier in names {
            let symbol = self
                .scopes
                .find_here(identifier.name)
                .map(|binding| binding.symbol);
            let builtin = self
                .builtin_variable(identifier)
                .filter(|_| site == Site::Global);
            let (id, member) = match symbol.or(builtin.map(Symbol::Variable)) {
                Some(Symbol::Variable(id)) => (id, None),
                Some(Symbol::Member(id, member)) => (id, Some(member)),
                None if self.scopes.find(identifier.name).is_none() => {
                    self.unknown(identifier, Role::Value);
                    continue;
                }
                _ => {
                    self.error(identifier.span, "this is not a variable of this scope");
                    continue;
                }
            };
            let variable = &self.tree[id];
            let is_fixed = variable.builtin == Some(BuiltinVariable::FrontFacing);
            if flags.has(Flags::INVARIANT)
                && (is_fixed || !self.may_be_invariant(variable.qualifiers.storage))
            {
                self.error(identifier.span, "only an output can be `invariant`");
            } else if variable.is_read && member.is_none() {
                self.error(
                    identifier.span,
                    "this must come before the variable is used",
                );
            }
            match (member, self.tree[id].ty) {
                (Some(member), Type::Struct(block)) => {
                    self.tree.types.member_qualifiers(block, member).flags |= flags
                }
                _ => self.tree.variables[id].qualifiers.flags |= flags,
            }
        }
    }
}
