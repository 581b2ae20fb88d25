//! Arrays. Version 100 cannot construct or copy one, and takes only indices that are made of
//! constants and loop indices.

use shadelane_front::tree::{ExprId, ExprKind, Storage, UnaryOp};
use shadelane_front::types::{Scalar, Type};

use crate::porter::Porter;
use crate::text::{Code, binding};
use crate::walk;

/// What goes into a place.
#[derive(Clone)]
pub enum Stored<'a> {
    Zero,
    Constant(&'a [u32]),
    Expression(ExprId),
    Copy(Code),
}

impl<'a> Porter<'a> {
    /// Writes the statements that fill a place, part by part if it holds an array.
    pub fn store(&mut self, place: Code, ty: Type, stored: Stored<'a>) {
        let tree = self.tree;
        if !self.holds_array(ty) {
            let value = match stored {
                Stored::Zero => self.zero(ty),
                Stored::Constant(words) => self.value(ty, words),
                Stored::Expression(id) => self.whole_expression(id),
                Stored::Copy(code) => code,
            };
            let value = value.within(binding::ASSIGN);
            return self.out.line(format_args!("{place} = {value};"));
        }
        match (stored, tree.types.as_array(ty)) {
            (Stored::Expression(id), _) => match (tree[id].kind, tree.constant(id)) {
                (ExprKind::Construct(values), _) => {
                    for ((suffix, ty), &value) in self.parts(ty).into_iter().zip(&tree[values]) {
                        self.store(place.clone().suffix(suffix), ty, Stored::Expression(value));
                    }
                }
                (ExprKind::Call(function, arguments), _) => {
                    self.body.root = Some(id);
                    let call = self.call(id, function, &tree[arguments], Some(place));
                    self.out.line(format_args!("{call};"));
                }
                (_, Some(words)) => self.store(place, ty, Stored::Constant(words)),
                _ if walk::may_have_effects(tree, id) => {
                    let help = "give the array a variable, in a statement of its own";
                    self.refuse(tree[id].span, "an array expression with side effects", help);
                }
                _ => {
                    let source = self.whole_expression(id);
                    self.store(place, ty, Stored::Copy(source));
                }
            },
            (Stored::Constant(mut words), _) => {
                for (suffix, ty) in self.parts(ty) {
                    let own;
                    (own, words) = words.split_at(tree.types.scalars(ty) as usize);
                    self.store(place.clone().suffix(suffix), ty, Stored::Constant(own));
                }
            }
            (stored, Some(array)) => {
                let suffix = format!("[{}]", self.open_loop_over(ty));
                self.store(place.suffix(&suffix), array.element, stored.part(&suffix));
                self.out.close();
            }
            (stored, None) => {
                for (suffix, ty) in self.parts(ty) {
                    self.store(place.clone().suffix(&suffix), ty, stored.part(&suffix));
                }
            }
        }
    }

    /// How to name each element or member, and its type.
    fn parts(&mut self, ty: Type) -> Vec<(String, Type)> {
        let types = &self.tree.types;
        if let Some(array) = types.as_array(ty) {
            let element = |index| (format!("[{index}]"), array.element);
            return (0..self.length(ty)).map(element).collect();
        }
        let members = types.as_struct(ty).into_iter().flat_map(|s| &s.members);
        (members.map(|member| (format!(".{}", self.names.keep(member.name)), member.ty))).collect()
    }

    /// How many things an index chooses from, and their type.
    fn elements(&self, ty: Type) -> (u32, Type) {
        match (self.tree.types.as_array(ty), ty.basic()) {
            (Some(array), _) => (array.length.unwrap_or(1), array.element),
            (_, Some(m)) if m.is_matrix() => (m.columns.into(), Type::vector(m.scalar, m.rows)),
            (_, Some(vector)) => (vector.rows.into(), Type::vector(vector.scalar, 1)),
            _ => (1, ty),
        }
    }

    fn length(&self, ty: Type) -> u32 {
        self.elements(ty).0
    }

    fn open_loop_over(&mut self, ty: Type) -> String {
        let (slot, length) = (self.names.fresh("slot"), self.length(ty));
        (self.out).open(format_args!(
            "for (int {slot} = 0; {slot} < {length}; {slot}++)"
        ));
        slot
    }

    /// Builds an array in a variable of its own, ahead of the statement that needs it.
    pub fn temporary(&mut self, id: ExprId) -> Code {
        let (tree, root) = (self.tree, self.body.root);
        let earlier = || walk::within(tree, root.map_or(Vec::new(), |r| walk::operands(tree, r)));
        let written: Vec<_> = walk::written(tree, earlier()).collect();
        let is_stable = |part: ExprId| match tree[part].kind {
            ExprKind::Variable(variable) => {
                let is_shared = tree[variable].qualifiers.storage == Storage::Global;
                !(written.contains(&variable) || is_shared && tree[variable].is_written)
            }
            _ => walk::targets(tree, part).is_empty(),
        };
        if !walk::within(tree, [id]).all(is_stable) {
            let help = "give the array a variable, in a statement of its own";
            return self.refuse(tree[id].span, "an array in the midst of side effects", help);
        }
        let name = self.names.fresh("values");
        let declaration = self.declaration(tree[id].ty, &name);
        self.out.line(format_args!("{declaration};"));
        self.store(Code::atom(&name), tree[id].ty, Stored::Expression(id));
        self.body.root = root;
        Code::atom(name)
    }

    /// Whether version 100 takes an expression as an index.
    fn is_fixed_index(&self, id: ExprId) -> bool {
        let tree = self.tree;
        let operands_are = || (walk::operands(tree, id).iter()).all(|&o| self.is_fixed_index(o));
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
            this.out.line(format_args!("{element} found = values[0];"));
            (this.out).open(format_args!("for (int i = 1; i < {length}; i++)"));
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
        let indices = walk::path(self.tree, place).filter_map(|id| match self.tree[id].kind {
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
        walk::path(self.tree, place).any(|id| match self.tree[id].kind {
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
            ExprKind::Assign(_, _, value) => places.extend(walk::targets(tree, value)),
            _ => {}
        }
        let free = places
            .iter()
            .flat_map(|&p| self.free_indices(p).into_iter().rev());
        let free: Vec<_> = free.collect();
        let wanted: Vec<_> = free.iter().map(|&(_, index)| self.settled(index)).collect();
        for (&(whole, index), wanted) in free.iter().zip(wanted) {
            let slot = self.open_loop_over(tree[whole].ty);
            (self.out).line(format_args!("if ({slot} != {wanted}) continue;"));
            self.body.slots.insert(index, slot);
        }
        match tree[id].kind {
            ExprKind::Assign(None, target, value) if self.holds_array(tree[target].ty) => {
                let place = self.place(target);
                let whole = walk::path(tree, target)
                    .last()
                    .and_then(|id| walk::variable(tree, id));
                let reads_target = |id| whole.is_some() && walk::variable(tree, id) == whole;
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
                let code = self.whole_expression(id);
                self.out.line(format_args!("{code};"));
            }
        }
        for (_, index) in free {
            self.body.slots.remove(&index);
            self.out.line("break;");
            self.out.close();
        }
    }

    /// The name of a variable that holds an index.
    fn settled(&mut self, index: ExprId) -> String {
        let code = self.whole_expression(index).within(binding::ASSIGN);
        if walk::variable(self.tree, index).is_some() && self.scalar(index) == Some(Scalar::Int) {
            return code;
        }
        let name = self.names.fresh("index");
        self.out.line(format_args!("int {name} = {code};"));
        name
    }
}

impl Stored<'_> {
    fn part(&self, suffix: &str) -> Self {
        match self {
            Stored::Copy(whole) => Stored::Copy(whole.clone().suffix(suffix)),
            other => other.clone(),
        }
    }
}
