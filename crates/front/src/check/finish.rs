//! What can be settled only when a whole unit has been seen.

use super::{Checker, builtin_table, check_colors};
use crate::source::Span;
use crate::tree::{ExprId, ExprKind, Flags, Item, Storage, VariableId};
use crate::types::Type;
use crate::{Stage, limits, recursion};

/// How much there was before the unit.
pub(super) struct Start {
    pub exprs: usize,
    pub variables: usize,
    pub errors: usize,
}

impl Checker<'_> {
    pub(super) fn finish(mut self) {
        for id in (self.start.variables..self.tree.variables.len()).map(VariableId::from) {
            self.tree.variables[id].is_read = false;
            if self.contents(self.tree[id].ty).has_unsized_array || self.tree[id].builtin.is_some()
            {
                self.settle_lengths(id);
            }
        }
        self.settle_uses();
        if self.dialect.stage == Stage::Fragment {
            check_colors(self.tree, &self.unit.globals, self.diagnostics);
        }
        if self.diagnostics.error_count() == self.start.errors {
            for error in std::mem::take(&mut self.late_errors) {
                self.diagnostics.push(error);
            }
            if self.is_sksl() {
                self.check_definitions();
            }
            self.check_recursion();
        }
        self.unit.dialect = self.dialect;
        self.tree.units.push(self.unit);
    }

    /// An array type with the length that its uses call for, if it had none.
    fn sized_by_uses(&mut self, ty: Type, key: (VariableId, Option<u32>), span: Span) -> Type {
        let Some(array) = self
            .tree
            .types
            .as_array(ty)
            .filter(|array| array.length.is_none())
        else {
            return ty;
        };
        let highest = self.highest_indices.get(&key).copied().unwrap_or(0);
        self.array_of(array.element, Some(highest.saturating_add(1)), span)
    }

    fn settle_lengths(&mut self, id: VariableId) {
        let (declared, span) = (self.tree[id].ty, self.tree[id].span);
        let ty = self.sized_by_uses(declared, (id, None), span);
        let variable = &mut self.tree.variables[id];
        (variable.ty, variable.is_implicitly_sized) = (ty, ty != declared);
        let (is_builtin, storage, name) = (
            variable.builtin.is_some(),
            variable.qualifiers.storage,
            variable.name,
        );

        let (array, limit) = (self.tree.types.as_array(ty), builtin_table::ARRAY_LENGTH);
        if is_builtin && array.is_some_and(|array| array.length > Some(limit)) {
            self.error(
                self.tree.first_mention(id),
                format!("`{}` has at most {limit} elements", &self.tree[name]),
            );
        }
        let block = self.tree.types.as_struct(self.tree.types.innermost(ty));
        if let Some(block) = block.filter(|block| block.is_block && storage != Storage::Buffer) {
            let members: Vec<_> = block
                .members
                .iter()
                .map(|member| (member.ty, member.span))
                .collect();
            let sized = |(index, (ty, span))| self.sized_by_uses(ty, (id, Some(index)), span);
            let types: Vec<_> = (0..).zip(members).map(sized).collect();
            self.tree.types.set_member_types(ty, &types);
            self.within_limits(ty, span);
        }
    }

    /// Marks the variables that are read, and gives expressions the final types of arrays.
    fn settle_uses(&mut self) {
        let start = self.start.exprs;
        let mut is_read = vec![true; self.tree.exprs.len() - start];
        for &id in &self.unread {
            is_read[usize::from(id) - start] = false;
        }
        for (id, is_read) in (start..).map(ExprId::from).zip(is_read) {
            match self.tree[id].kind {
                ExprKind::Variable(variable) => {
                    let variable = &mut self.tree.variables[variable];
                    variable.is_read |= is_read;
                    self.tree.exprs[id].ty = variable.ty;
                }
                ExprKind::Member(base, member) if !self.is_poison(base) => {
                    self.tree.exprs[id].ty = self.member_of(base, member).ty;
                    if is_read
                        && !self.stored_to.contains(&id)
                        && self.flags(id).has(Flags::WRITE_ONLY)
                    {
                        self.error(self.span(id), "this is `writeonly`, and cannot be read");
                    }
                }
                _ => {}
            }
        }
    }

    /// SkSL has one unit, so whatever it calls must be defined there.
    fn check_definitions(&mut self) {
        for &caller in &self.unit.functions {
            for &(callee, span) in &self.tree[caller].calls {
                let callee = &self.tree[callee];
                if callee.body.is_none() {
                    let message =
                        format!("`{}` is called, but has no body", &self.tree[callee.name]);
                    self.diagnostics
                        .error(span, message)
                        .note(callee.header, "declared here");
                }
            }
        }
    }

    fn check_recursion(&mut self) {
        let defined = self.unit.items.iter().filter_map(|item| match *item {
            Item::Function(id) => Some(id),
            _ => None,
        });
        let longest = self.is_sksl().then_some(limits::sksl::CALL_DEPTH);
        recursion::check(self.tree, defined, |id| id, longest, self.diagnostics);
    }
}
