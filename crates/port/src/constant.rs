//! Constants. One stays as it was written if Skia can fold it, and otherwise becomes its value.

use shadelane_front::tree::{ExprId, ExprKind, UnaryOp};
use shadelane_front::types::{Scalar, Type};

use crate::builtin::is_shared_function;
use crate::expression::operator_helper;
use crate::porter::Porter;
use crate::text::{Code, binding};
use crate::walk;

impl Porter<'_> {
    /// The value of a constant that cannot stay as it was written.
    pub fn folded(&mut self, id: ExprId) -> Option<Code> {
        let (tree, ty) = (self.tree, self.tree[id].ty);
        let words = tree.constant(id).filter(|_| !self.holds_array(ty))?;
        let is_number = match tree[id].kind {
            ExprKind::Convert(operand) => matches!(tree[operand].kind, ExprKind::Literal),
            kind => matches!(kind, ExprKind::Literal),
        };
        let stays = !is_number && walk::within(tree, [id]).all(|part| self.skia_folds(part));
        (!stays).then(|| self.value(ty, words))
    }

    fn skia_folds(&self, id: ExprId) -> bool {
        let (tree, scalar) = (self.tree, self.scalar(id));
        let operands = tree.operands(id);
        let all_are = |wanted| operands.iter().all(|&o| self.scalar(o) == Some(wanted));
        let is_finite = |words: &[u32]| {
            scalar != Some(Scalar::Float) || words.iter().all(|&w| f32::from_bits(w).is_finite())
        };
        let is_unsigned = |&id: &ExprId| self.scalar(id) == Some(Scalar::Uint);
        let has_unsigned = is_unsigned(&id) || operands.iter().any(is_unsigned);
        tree.constant(id).is_some_and(is_finite)
            && match tree[id].kind {
                // The lowest `int` cannot be written as a number, and so cannot be negated.
                ExprKind::Literal => {
                    scalar == Some(Scalar::Float)
                        || tree.constant(id) != Some(&[i32::MIN.cast_unsigned()])
                }
                ExprKind::Variable(variable) => {
                    tree[variable].builtin.is_none() && !self.holds_array(tree[id].ty)
                }
                _ if has_unsigned => false,
                ExprKind::Swizzle(..) | ExprKind::Convert(_) | ExprKind::Construct(_) => true,
                ExprKind::Unary(op, _) => op != UnaryOp::Complement,
                ExprKind::Binary(op, ..) => operator_helper(op, false).is_none(),
                ExprKind::Builtin(builtin, _) => {
                    is_shared_function(builtin.name()) && all_are(Scalar::Float)
                }
                _ => false,
            }
    }

    /// A constant that holds no array, from its scalars.
    pub fn value(&mut self, ty: Type, mut words: &[u32]) -> Code {
        let types = &self.tree.types;
        let parts: Vec<_> = match ty {
            Type::Basic(basic) if basic.is_scalar() => return number(basic.scalar, words[0]),
            Type::Basic(basic) => {
                let is_flat = |word| words.iter().all(|&other| other == word);
                if is_flat(if basic.is_vector() { words[0] } else { 0 }) {
                    words = &words[..1];
                }
                words.iter().map(|&w| number(basic.scalar, w)).collect()
            }
            _ => (types.as_struct(ty).iter().flat_map(|whole| &whole.members))
                .map(|member| {
                    let own;
                    (own, words) = words.split_at(types.scalars(member.ty) as usize);
                    self.value(member.ty, own)
                })
                .collect(),
        };
        Code::call(&self.type_name(ty), parts)
    }

    pub fn zero(&mut self, ty: Type) -> Code {
        self.value(ty, &vec![0; self.tree.types.scalars(ty) as usize])
    }

    /// The components of a float constant.
    pub fn floats(&self, id: ExprId) -> Option<impl Iterator<Item = f32> + use<'_>> {
        let words = self.tree.constant(id)?.iter();
        (self.scalar(id)? == Scalar::Float).then(|| words.map(|&word| f32::from_bits(word)))
    }
}

fn number(scalar: Scalar, word: u32) -> Code {
    // SkSL cannot spell an infinity or a NaN, and an older Skia refuses a denormal.
    const LARGEST: f32 = 3.402823e38;
    let float = f32::from_bits(word);
    let text = match scalar {
        Scalar::Bool => (word != 0).to_string(),
        Scalar::Float if float.is_nan() || float.is_subnormal() => "0.0".to_owned(),
        Scalar::Float => format!("{:?}", float.clamp(-LARGEST, LARGEST)),
        _ if word as i32 == i32::MIN => format!("({} - 1)", i32::MIN + 1),
        _ => (word as i32).to_string(),
    };
    Code::new(binding::PREFIX + u8::from(!text.starts_with('-')), text)
}
