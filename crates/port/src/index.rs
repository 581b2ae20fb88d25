//! Indices. Version 100 takes only those that are made of constants and loop indices, so any other
//! becomes a loop over the elements.

use shadelane_front::tree::{ExprId, ExprKind, UnaryOp};
use shadelane_front::types::{Scalar, Type};

use crate::array::Stored;
use crate::porter::Porter;
use crate::text::{Code, binding, emit, open};
use crate::walk;

impl Porter<'_> {
    /// Whether version 100 takes an expression as an index.
    fn is_fixed_index(&self, id: ExprId) -> bool {
        let tree = self.tree;
        let operands_are = || (tree.operands(id).iter()).all(|&o| self.is_fixed_index(o));
        tree[id].value.is_some()
            || match tree[id].kind {
                ExprKind::Variable(variable) => self.body.is_loop_index(variable),
                ExprKind::Unary(UnaryOp::Negate, _) => operands_are(),
                ExprKind::Binary(op, a, b) => self.helper_for(op, a, b).is_none() && operands_are(),
                ExprKind::Construct(_) => tree[id].ty == Type::INT && operands_are(),
                _ => false,
            }
    }

    pub fn element(&mut self, whole: ExprId, index: ExprId) -> Code {
        let (ty, code) = (self.tree[whole].ty, self.expression(whole));
        if self.is_color_array(whole) && self.tree.constant(index) == Some(&[0]) {
            return code;
        }
        if let Some(slot) = self.body.slots.get(&index) {
            return code.suffix(format_args!("[{slot}]"));
        }
        if self.is_fixed_index(index) {
            return code.suffix(format_args!("[{}]", self.expression(index)));
        }
        let (length, element) = self.elements(ty);
        let (element, all) = (self.type_name(element), self.declaration(ty, "values"));
        let header = format!("{element} glsl_element(int index, {all})");
        let lines = self.capture(self.tree[index].span, |this| {
            this.out.open(&header);
            emit!(this.out, "{element} found = values[0];");
            open!(this.out, "for (int i = 1; i < {length}; i++)");
            this.out.line("if (i <= index) found = values[i];");
            this.out.close();
            this.out.line("return found;");
            this.out.close();
        });
        self.own_helpers.insert(header, lines);
        let mut name = "glsl_element".to_owned();
        if code.to_string().contains(&name) || !self.later_calls(&[index, whole]).is_empty() {
            name = self.relay(&name, self.elements(ty).1, &[("", Type::INT), ("", ty)]);
        }
        Code::call(&name, [self.expression(index), code])
    }

    /// What each index in a place applies to, and the index, where it still needs a loop.
    fn free_indices(&self, place: ExprId) -> Vec<(ExprId, ExprId)> {
        let indices = self
            .tree
            .path(place)
            .filter_map(|id| match self.tree[id].kind {
                ExprKind::Index(whole, index) => Some((whole, index)),
                _ => None,
            });
        let is_bound = |index| self.is_fixed_index(index) || self.body.slots.contains_key(&index);
        indices.filter(|&(_, index)| !is_bound(index)).collect()
    }

    /// An expression that is stored to.
    pub fn place(&mut self, id: ExprId) -> Code {
        if let Some(&(_, index)) = self.free_indices(id).first() {
            let what = "a store through a computed index, within a larger expression,";
            let help = "make the store a statement of its own";
            return self.refuse(self.tree[index].span, what, help);
        }
        self.expression(id)
    }

    pub fn place_has_effects(&self, place: ExprId) -> bool {
        self.tree.path(place).any(|id| match self.tree[id].kind {
            ExprKind::Index(_, index) if !self.body.slots.contains_key(&index) => {
                walk::may_have_effects(self.tree, index)
            }
            _ => false,
        })
    }

    /// An expression that stands as a statement. If it stores through a computed index, it goes
    /// into a loop that runs it for the one element.
    pub fn effect(&mut self, id: ExprId) {
        let tree = self.tree;
        let mut places = walk::targets(tree, id);
        match tree[id].kind {
            ExprKind::Sequence(a, b) => return [a, b].into_iter().for_each(|id| self.effect(id)),
            ExprKind::Select(condition, a, b) if tree[id].ty == Type::Void => {
                let condition = self.whole_expression(condition);
                open!(self.out, "if ({condition})");
                self.effect(a);
                self.out.reopen("else");
                self.effect(b);
                return self.out.close();
            }
            ExprKind::Assign(_, _, value) => places.extend(walk::targets(tree, value)),
            _ => {}
        }
        let free = places
            .iter()
            .flat_map(|&p| self.free_indices(p).into_iter().rev());
        let free: Vec<_> = free.collect();
        let early = self.value_to_run_first(id).filter(|_| !free.is_empty());
        let may_change = early.is_some_and(|value| walk::may_have_effects(tree, value));
        let settle = |&(_, index): &(_, ExprId)| self.settled(index, may_change);
        let wanted: Vec<_> = free.iter().map(settle).collect();
        if let Some(value) = early {
            let (name, code) = (self.names.fresh("stored"), self.whole_expression(value));
            let declaration = self.declaration(tree[value].ty, &name);
            emit!(
                self.out,
                "{declaration} = {};",
                code.within(binding::ASSIGN)
            );
            self.body.copies.insert(value, name);
        }
        for (&(whole, index), wanted) in free.iter().zip(wanted) {
            let slot = self.open_loop_over(tree[whole].ty);
            emit!(self.out, "if ({slot} != {wanted}) continue;");
            self.body.slots.insert(index, slot);
        }
        match tree[id].kind {
            ExprKind::Assign(None, target, value) if self.holds_array(tree[target].ty) => {
                let place = self.place(target);
                let whole = tree.root(target);
                let reads_target = |id| whole.is_some() && tree.variable(id) == whole;
                let stored = match tree[value].kind {
                    ExprKind::Construct(_) if walk::within(tree, [value]).any(reads_target) => {
                        self.body.root = Some(id);
                        Stored::Copy(self.temporary(value))
                    }
                    _ => Stored::Expression(value),
                };
                self.store(place, tree[target].ty, stored);
            }
            _ => {
                self.body.statement = Some(id);
                let code = self.whole_expression(id);
                emit!(self.out, "{code};");
            }
        }
        for (_, index) in free {
            self.body.slots.remove(&index);
            self.out.line("break;");
            self.out.close();
        }
    }

    /// The right side of a store, if it is worth a variable and can go ahead of the loop over the
    /// elements. Within the loop it would count once for each towards Skia's limit on size.
    fn value_to_run_first(&self, store: ExprId) -> Option<ExprId> {
        let tree = self.tree;
        let ExprKind::Assign(_, _, value) = tree[store].kind else {
            return None;
        };
        let is_brief = tree[value].value.is_some() || tree.variable(value).is_some();
        (!is_brief && !self.holds_array(tree[value].ty) && walk::targets(tree, value).is_empty())
            .then_some(value)
    }

    /// The name of a variable that holds an index.
    fn settled(&mut self, index: ExprId, may_change: bool) -> String {
        let code = self.whole_expression(index).within(binding::ASSIGN);
        let is_int = self.scalar(index) == Some(Scalar::Int);
        if self.tree.variable(index).is_some() && is_int && !may_change {
            return code;
        }
        let name = self.names.fresh("index");
        emit!(self.out, "int {name} = {code};");
        name
    }
}
