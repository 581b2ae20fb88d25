//! What may be stored to.

use super::Checker;
use crate::source::Span;
use crate::tree::{ExprId, ExprKind, Flags, Lane, Storage, Swizzle, UnaryOp, VariableId};
use crate::types::Type;

/// What a store does with the old value.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Access {
    Write,
    Update,
}

impl Checker<'_> {
    /// Whether an expression is a place that may be written. If not, reports why.
    pub(super) fn store_to(&mut self, target: ExprId, access: Access) -> bool {
        let span = self.span(target);
        let mut place = target;
        loop {
            if self.is_sksl() {
                self.simplify_place(place);
            }
            if access == Access::Write {
                self.unread.push(place);
            }
            self.stored_to.insert(place);
            place = match self.tree[place].kind {
                ExprKind::Variable(id) => return self.store_to_variable(id, span),
                _ if self.is_poison(place) => {
                    self.body.has_errors = true;
                    return false;
                }
                ExprKind::Member(..) if self.flags(place).has(Flags::READ_ONLY) => {
                    self.error(span, "this is `readonly`");
                    return false;
                }
                ExprKind::Swizzle(_, swizzle) if !is_writable(swizzle) => {
                    let message = "a swizzle that is written must name each component only once";
                    self.error(span, message);
                    return false;
                }
                ExprKind::Member(base, _)
                | ExprKind::Index(base, _)
                | ExprKind::Swizzle(base, _) => base,
                _ => {
                    self.error(span, "this is not a variable, and cannot be written");
                    return false;
                }
            };
        }
    }

    /// Skia simplifies an expression before it asks whether that is a place.
    fn simplify_place(&mut self, place: ExprId) {
        loop {
            self.tree.exprs[place].kind = match self.tree[place].kind {
                ExprKind::Unary(UnaryOp::Plus, operand) => self.tree[operand].kind,
                ExprKind::Select(condition, then, otherwise) => match self.truth(condition) {
                    Some(truth) => self.tree[if truth { then } else { otherwise }].kind,
                    None => return,
                },
                ExprKind::Swizzle(base, mut outer) => {
                    let ExprKind::Swizzle(vector, inner) = self.tree[base].kind else {
                        return;
                    };
                    for lane in &mut outer.lanes[..outer.len.into()] {
                        if let Lane::Component(component) = *lane {
                            *lane = inner.lanes[usize::from(component)];
                        }
                    }
                    ExprKind::Swizzle(vector, outer)
                }
                _ => return,
            };
        }
    }

    fn store_to_variable(&mut self, id: VariableId, span: Span) -> bool {
        let variable = &mut self.tree.variables[id];
        variable.is_written = true;
        let (what, help) = match variable.qualifiers.storage {
            _ if variable.ty == Type::Error => return false,
            _ if variable.qualifiers.flags.has(Flags::CONST) => {
                ("a constant", "remove its `const`")
            }
            Storage::Uniform => ("a uniform", "copy it to a local variable first"),
            Storage::Input => ("an input", "copy it to a local variable first"),
            _ => {
                self.body.note_write(id, span);
                return true;
            }
        };
        let declared = variable.span;
        let error = self.error(span, format!("{what} cannot be written"));
        error.note(declared, "declared here").help(help);
        false
    }

    pub(super) fn storage(&self, id: ExprId) -> Option<Storage> {
        Some(self.tree[self.tree.root(id)?].qualifiers.storage)
    }

    /// The flags of the variable or member that an expression names.
    pub(super) fn flags(&self, id: ExprId) -> Flags {
        match self.tree[id].kind {
            ExprKind::Variable(variable) => self.tree[variable].qualifiers.flags,
            ExprKind::Member(base, member) => self.member_of(base, member).qualifiers.flags,
            _ => Flags::NONE,
        }
    }
}

fn is_writable(swizzle: Swizzle) -> bool {
    let lanes = swizzle.lanes();
    let is_new = |(index, lane): (usize, &Lane)| {
        matches!(lane, Lane::Component(_)) && !lanes[..index].contains(lane)
    };
    lanes.iter().enumerate().all(is_new)
}
