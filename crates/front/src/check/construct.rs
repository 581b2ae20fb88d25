//! Constructors, and initialisers in braces.

use super::Checker;
use super::expression::Arguments;
use crate::diagnostic::count;
use crate::source::Span;
use crate::tree::{ExprId, ExprKind};
use crate::types::{Basic, Struct, Texture, Type};
use crate::{ast, features};

impl Checker<'_> {
    /// `ty(arguments)`, where no argument is poison.
    pub(super) fn construct(&mut self, ty: Type, arguments: Arguments, span: Span) -> ExprId {
        match ty {
            Type::Error => self.poison(span),
            Type::Basic(basic) => self.construct_basic(basic, &arguments, span),
            Type::Array(_) => {
                let instead = "declare the array, and then set its elements one by one";
                if !self.require_or(features::ARRAY_VALUES, "array constructors", span, instead) {
                    return self.poison(span);
                }
                self.construct_aggregate(ty, arguments, span)
            }
            Type::Struct(_) => self.construct_aggregate(ty, arguments, span),
            Type::Texture(texture) if !texture.is_image && self.has(features::VULKAN) => {
                self.combine(texture, &arguments, span)
            }
            _ => self.fail(span, format!("`{}` has no constructor", self.spell(ty))),
        }
    }

    /// `sampler2D(texture, sampler)`.
    fn combine(&mut self, combined: Texture, arguments: &[ExprId], span: Span) -> ExprId {
        let ty = Type::Texture(combined);
        let separate = Type::Texture(Texture {
            is_separate: true,
            is_shadow: false,
            ..combined
        });
        if !arguments
            .iter()
            .map(|&id| self.ty(id))
            .eq([separate, Type::Sampler])
        {
            let (whole, part) = (self.spell(ty), self.spell(separate));
            return self.fail(
                span,
                format!("`{whole}` is made from a `{part}` and a `sampler`"),
            );
        }
        let list = self.list(arguments);
        self.add(ExprKind::Construct(list), ty, span)
    }

    fn construct_aggregate(&mut self, ty: Type, arguments: Arguments, span: Span) -> ExprId {
        match arguments[..] {
            [whole] if self.is_sksl() && self.cost(whole, ty).is_some() => whole,
            _ => self.construct_from_parts(ty, arguments, span),
        }
    }

    fn construct_basic(&mut self, basic: Basic, arguments: &[ExprId], span: Span) -> ExprId {
        let ty = Type::Basic(basic);
        let (mut given, mut last, mut has_matrix) = (0, 0, false);
        for &argument in arguments {
            let Some(part) = self.ty(argument).basic() else {
                let (whole, part) = (self.spell(ty), self.spell_type_of(argument));
                return self.fail(
                    self.span(argument),
                    format!("`{whole}` cannot be made from `{part}`"),
                );
            };
            if !self.check_range(argument, basic.scalar) {
                return self.poison(span);
            }
            (given, last) = (given + part.count(), part.count());
            has_matrix |= part.is_matrix();
        }
        let (wanted, is_alone) = (basic.count(), arguments.len() == 1);
        // GLSL drops what is left of the last argument, and SkSL does not.
        let spare = if self.is_sksl() {
            0
        } else {
            last.saturating_sub(1)
        };
        if has_matrix && basic.is_matrix() && is_alone {
            self.require(
                features::MATRIX_FROM_MATRIX,
                "matrices made from matrices",
                span,
            );
        } else if has_matrix && !is_alone && (basic.is_matrix() || self.is_sksl()) {
            return self.fail(
                span,
                "a matrix must be the only argument of this constructor",
            );
        } else if given != 1 && !(wanted..=wanted + spare).contains(&given) {
            let message = format!(
                "`{}` takes {}, but has {given}",
                self.spell(ty),
                count(wanted as usize, "scalar")
            );
            let help = is_alone.then(|| self.help_to_convert(arguments[0], ty));
            self.error(span, message).help = help.flatten();
            return self.poison(span);
        }
        // An SkSL literal may be too large for the `int` that it would otherwise pass through.
        let settle = |&id: &ExprId| match basic.scalar.is_float() && self.is_untyped(id) {
            true => self.convert_scalars(id, basic.scalar),
            false => id,
        };
        let arguments: Arguments = arguments.iter().map(settle).collect();
        let list = self.list(&arguments);
        self.add(ExprKind::Construct(list), ty, span)
    }

    /// The type of part `index` of an array, struct, matrix or vector, and how many it has.
    fn part(&self, ty: Type, index: usize) -> Option<(Type, Option<usize>)> {
        if let Some(Struct { members, .. }) = self.tree.types.as_struct(ty) {
            let member = members.get(index).map_or(Type::Error, |member| member.ty);
            return Some((member, Some(members.len())));
        }
        let array = self.tree.types.indexed(ty)?;
        Some((array.element, array.length.map(|length| length as usize)))
    }

    /// Makes a value from one argument for each element, member, column or component.
    fn construct_from_parts(&mut self, mut ty: Type, mut parts: Arguments, span: Span) -> ExprId {
        if self.contents(ty).has_opaque {
            return self.fail(span, format!("`{}` has no constructor", self.spell(ty)));
        }
        if let (Some(array), Some(&first)) = (self.tree.types.as_array(ty), parts.first()) {
            let element = self.complete(array.element, self.ty(first));
            ty = self.array_of(element, array.length.or(Some(parts.len() as u32)), span);
        }
        let Some((_, wanted)) = self.part(ty, 0) else {
            return self.poison(span);
        };
        if wanted != Some(parts.len()) {
            let wanted = wanted.map_or("at least one part".to_owned(), |wanted| {
                count(wanted, "part")
            });
            return self.fail(
                span,
                format!(
                    "`{}` takes {wanted}, but has {}",
                    self.spell(ty),
                    parts.len()
                ),
            );
        }
        for (index, part) in parts.iter_mut().enumerate() {
            let wanted = self.part(ty, index).map_or(Type::Error, |part| part.0);
            *part = self.coerce(*part, wanted);
        }
        if parts.iter().any(|&part| self.is_poison(part)) {
            return self.poison(span);
        }
        let list = self.list(&parts);
        self.add(ExprKind::Construct(list), ty, span)
    }

    /// A type with the lengths that it leaves out taken from `model`.
    pub(super) fn complete(&mut self, ty: Type, model: Type) -> Type {
        match (
            self.tree.types.as_array(ty),
            self.tree.types.as_array(model),
        ) {
            (Some(array), Some(model)) if self.contents(ty).has_unsized_array => {
                let element = self.complete(array.element, model.element);
                self.tree
                    .types
                    .array_of(element, array.length.or(model.length))
            }
            _ => ty,
        }
    }

    /// An expression, or braces that stand for a constructor of `ty`. It is not yet converted.
    pub(super) fn initializer(&mut self, id: ast::ExprId, ty: Type) -> ExprId {
        let ast::Expr { kind, span, .. } = self.ast.exprs[id];
        let ast::ExprKind::Braces(items) = kind else {
            return self.expression(id);
        };
        let mut parts = Arguments::new();
        for (index, &item) in self.ast.lists[items].iter().enumerate() {
            let part = match self.part(ty, index) {
                Some((part, _)) => part,
                None if ty == Type::Error => ty,
                None => {
                    return self.fail(
                        span,
                        format!("braces cannot initialise `{}`", self.spell(ty)),
                    );
                }
            };
            parts.push(self.initializer(item, part));
        }
        let has_count = self
            .part(ty, 0)
            .is_some_and(|part| part.1.is_none_or(|n| n == parts.len()));
        if has_count && parts.iter().any(|&part| self.is_poison(part)) {
            return self.poison(span);
        }
        self.construct_from_parts(ty, parts, span)
    }
}
