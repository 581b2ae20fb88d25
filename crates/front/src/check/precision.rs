//! GLSL ES's precisions, of declarations and of expressions.

use shadelane_ir::interface::{Dimension, ScalarKind};

use super::Checker;
use crate::source::Span;
use crate::tree::{BinaryOp, ExprId, ExprKind, List, Precision};
use crate::types::{Scalar, Texture, Type};
use crate::{Stage, ast};

impl Checker<'_> {
    /// Desktop GLSL reads the qualifiers, and gives them no meaning.
    fn heeds_precision(&self) -> bool {
        self.dialect.is_es() || self.dialect.is_lenient
    }

    /// The type whose default precision a type has, if it has precision at all.
    fn precision_class(&self, ty: Type) -> Option<Type> {
        match self.tree.types.innermost(ty) {
            Type::Basic(basic) if basic.scalar.bits() != 32 => None,
            Type::Basic(basic) if basic.scalar.is_float() => Some(Type::FLOAT),
            Type::Basic(basic) if basic.scalar.is_integer() => Some(Type::INT),
            ty @ (Type::Texture(_) | Type::Sampler | Type::AtomicCounter) => Some(ty),
            _ => None,
        }
    }

    /// `precision mediump float;`
    pub(super) fn default_precision(&mut self, precision: Precision, name: &ast::TypeName) {
        let ty = self.type_name(name);
        if self.precision_class(ty) == Some(ty) {
            self.check_precision(ty, precision, name.span);
            self.scopes.set_precision(ty, precision);
        } else if ty != Type::Error {
            let message = "only `float`, `int` and opaque types have a default precision";
            self.error(name.span, message);
        }
    }

    fn check_precision(&mut self, class: Type, precision: Precision, span: Span) {
        if class == Type::AtomicCounter && precision != Precision::High && self.dialect.is_es() {
            self.error(span, "an atomic counter is always `highp`");
        }
    }

    /// The type and precision of what is declared with a type and perhaps a precision.
    pub(super) fn apply_precision(
        &mut self,
        ty: Type,
        written: Option<Precision>,
        span: Span,
    ) -> (Type, Option<Precision>) {
        let is_narrow = self
            .tree
            .types
            .innermost(ty)
            .scalar()
            .is_some_and(Scalar::is_narrow);
        let Some(class) = self.precision_class(ty).filter(|_| !is_narrow) else {
            if written.is_some() && ty != Type::Error {
                self.error(span, format!("`{}` takes no precision", self.spell(ty)));
            }
            return (ty, is_narrow.then_some(Precision::Medium));
        };
        match written {
            Some(Precision::High) | None if self.is_sksl() => (ty, Some(Precision::High)),
            Some(_) if self.is_sksl() => (self.narrowed(ty), Some(Precision::Medium)),
            _ if !self.heeds_precision() => (ty, None),
            Some(precision) => {
                self.check_precision(class, precision, span);
                (ty, written)
            }
            None => (ty, Some(self.default_for(class, span))),
        }
    }

    fn narrowed(&mut self, ty: Type) -> Type {
        match ty {
            Type::Array(id) => {
                let element = self.narrowed(self.tree[id].element);
                self.tree.types.array_of(element, self.tree[id].length)
            }
            Type::Basic(basic) => basic.of(match basic.scalar.kind() {
                ScalarKind::Float => Scalar::Half,
                ScalarKind::Int => Scalar::Short,
                _ => Scalar::Ushort,
            }),
            _ => ty,
        }
    }

    fn default_for(&mut self, class: Type, span: Span) -> Precision {
        if let Some(precision) = self.scopes.precision(class) {
            return precision;
        }
        let is_fragment = self.dialect.stage == Stage::Fragment;
        match class {
            _ if self.dialect.is_lenient => return Precision::High,
            Type::INT if is_fragment => return Precision::Medium,
            Type::FLOAT if is_fragment => {}
            Type::Texture(texture) => {
                if [Dimension::D2, Dimension::Cube]
                    .map(Texture::sampler)
                    .contains(&texture)
                {
                    return Precision::Low;
                }
            }
            _ => return Precision::High,
        }
        let name = self.spell(class);
        let error = self.error(span, format!("`{name}` has no default precision here"));
        error.help(format!("put `precision highp {name};` before this"));
        self.scopes.set_precision(class, Precision::High);
        Precision::High
    }

    /// The precision of an expression: mostly the highest of its operands'.
    pub(super) fn precision_of(&self, kind: ExprKind, ty: Type) -> Option<Precision> {
        if self.is_sksl() {
            let is_narrow = ty.scalar()?.is_narrow();
            return Some(if is_narrow {
                Precision::Medium
            } else {
                Precision::High
            });
        }
        if !self.heeds_precision() || ty.scalar() == Some(Scalar::Bool) {
            return None;
        }
        let of = |id: ExprId| self.tree[id].precision;
        let highest = |list: List<ExprId>| self.tree[list].iter().filter_map(|&id| of(id)).max();
        match kind {
            ExprKind::Literal | ExprKind::Eval(..) | ExprKind::Print(..) => None,
            ExprKind::Length(_) => Some(Precision::High),
            ExprKind::Variable(id) => self.tree[id].precision(),
            ExprKind::Member(base, member) => self.member_of(base, member).qualifiers.precision,
            ExprKind::Call(id, _) => self.tree[id].result_qualifiers.precision,
            ExprKind::Index(a, _)
            | ExprKind::Swizzle(a, _)
            | ExprKind::Unary(_, a)
            | ExprKind::Convert(a)
            | ExprKind::Assign(_, a, _)
            | ExprKind::Sequence(_, a)
            | ExprKind::Binary(BinaryOp::ShiftLeft | BinaryOp::ShiftRight, a, _) => of(a),
            ExprKind::Binary(_, a, b) | ExprKind::Select(_, a, b) => of(a).max(of(b)),
            ExprKind::Construct(arguments) => highest(arguments),
            ExprKind::Builtin(builtin, _) if is_always_high(builtin.name()) => {
                Some(Precision::High)
            }
            ExprKind::Builtin(_, arguments) => match self.tree[arguments] {
                [first, ..] if self.ty(first).is_opaque() => of(first),
                _ => highest(arguments),
            },
        }
    }
}

/// Whether a built-in function gives sizes or exact bits.
fn is_always_high(name: &str) -> bool {
    let parts = [
        "Size",
        "BitsTo",
        "pack",
        "frexp",
        "ldexp",
        "tomic",
        "bitfieldReverse",
        "uadd",
        "usub",
    ];
    parts.iter().any(|part| name.contains(part))
}
