//! Whole arrays, which version 100 cannot construct or copy.

use shadelane_front::tree::{ExprId, ExprKind, Storage};
use shadelane_front::types::Type;

use crate::porter::Porter;
use crate::text::{Code, binding, emit, open};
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
            return emit!(self.out, "{place} = {value};");
        }
        match (stored, tree.types.as_array(ty)) {
            (Stored::Expression(id), _) => match (tree[id].kind, tree.constant(id)) {
                (ExprKind::Construct(values), _) => {
                    for ((suffix, ty), &value) in self.parts(ty).into_iter().zip(&tree[values]) {
                        self.store(place.clone().suffix(suffix), ty, Stored::Expression(value));
                    }
                }
                (ExprKind::Call(function, arguments), _) => {
                    let arguments = &tree[arguments];
                    let call =
                        self.as_whole(id, |this| this.call(id, function, arguments, Some(place)));
                    emit!(self.out, "{call};");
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
    pub fn elements(&self, ty: Type) -> (u32, Type) {
        let array = self.tree.types.indexed(ty);
        array.map_or((1, ty), |array| (array.length.unwrap_or(1), array.element))
    }

    fn length(&self, ty: Type) -> u32 {
        self.elements(ty).0
    }

    pub fn open_loop_over(&mut self, ty: Type) -> String {
        let (slot, length) = (self.names.fresh("slot"), self.length(ty));
        open!(
            self.out,
            "for (int {slot} = 0; {slot} < {length}; {slot}++)"
        );
        slot
    }

    /// Builds an array in a variable of its own, ahead of the statement that needs it.
    pub fn temporary(&mut self, id: ExprId) -> Code {
        let (tree, root) = (self.tree, self.body.root);
        let earlier = || walk::within(tree, root.map_or(Vec::new(), |r| tree.operands(r)));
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
        emit!(self.out, "{declaration};");
        self.store(Code::atom(&name), tree[id].ty, Stored::Expression(id));
        self.body.root = root;
        Code::atom(name)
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
