//! Types as they are written: names and array lengths.

use shadelane_ir::interface::ScalarKind;

use super::Checker;
use super::scope::Symbol;
use super::suggest::Role;
use crate::ast::{self, BaseType, Dimension, Identifier};
use crate::source::Span;
use crate::types::Type;
use crate::words::late_type;
use crate::{features, limits};

impl Checker<'_> {
    pub(super) fn type_name(&mut self, name: &ast::TypeName) -> Type {
        let span = name.span;
        let base = match &name.base {
            BaseType::Builtin(ty) => self.builtin_type(*ty, span),
            &BaseType::Named(name) => self.named_type(Identifier { name, span }),
            BaseType::Struct(identifier, members) => self.define_struct(*identifier, members, span),
        };
        if let Some(first) = name
            .dimensions
            .first()
            .filter(|_| !self.has(features::ARRAY_TYPES))
        {
            let message = format!(
                "{} puts an array's length after its name",
                self.dialect.version
            );
            self.diagnostics.warning(first.span, message);
        }
        self.with_dimensions(base, &name.dimensions)
    }

    /// The parser lets through the types that only SkSL's later version has.
    fn builtin_type(&mut self, ty: Type, span: Span) -> Type {
        match ty.basic().filter(|_| self.is_sksl()) {
            Some(basic) if basic.scalar.kind() == ScalarKind::Uint => {
                self.require_or(
                    features::UNSIGNED,
                    "unsigned types",
                    span,
                    "use `int` or `float`",
                );
            }
            Some(basic) if basic.is_matrix() && basic.columns != basic.rows => {
                let instead = "use the next larger square matrix, or a vector for each column";
                self.require_or(
                    features::NON_SQUARE_MATRICES,
                    "non-square matrices",
                    span,
                    instead,
                );
            }
            _ => {}
        }
        ty
    }

    fn named_type(&mut self, identifier: Identifier) -> Type {
        match self.scopes.find(identifier.name) {
            Some(Symbol::Type(ty)) => return ty,
            Some(_) => {
                let message = format!("`{}` is not a type here", &self.tree[identifier.name]);
                self.error(identifier.span, message);
            }
            None => match self.builtin_struct(identifier) {
                Some(ty) => return ty,
                None => match late_type(&self.tree[identifier.name]).filter(|_| !self.is_sksl()) {
                    Some((ty, since)) => {
                        let what = format!("`{}`", &self.tree[identifier.name]);
                        self.require(since, &what, identifier.span);
                        return ty;
                    }
                    None => self.unknown(identifier, Role::Type),
                },
            },
        }
        Type::Error
    }

    /// The type that the start of a constructor names, such as `float[2]`.
    pub(super) fn expression_as_type(&mut self, mut id: ast::ExprId) -> Option<Type> {
        let mut dimensions = Vec::new();
        let base = loop {
            let ast::Expr { kind, span, .. } = self.ast.exprs[id];
            match kind {
                ast::ExprKind::Type(ty) => break self.builtin_type(ty, span),
                ast::ExprKind::Name(name) => match self.scopes.find(name) {
                    Some(Symbol::Type(ty)) => break ty,
                    None => match late_type(&self.tree[name])? {
                        (ty @ Type::Basic(_), since) if self.has(since) => break ty,
                        _ => return None,
                    },
                    _ => return None,
                },
                ast::ExprKind::Index(element, length) => {
                    dimensions.push(Dimension { length, span });
                    id = element;
                }
                _ => return None,
            }
        };
        dimensions.reverse();
        Some(self.with_dimensions(base, &dimensions))
    }

    /// An array of `element`, with the outermost dimension first.
    pub(super) fn with_dimensions(&mut self, element: Type, dimensions: &[Dimension]) -> Type {
        dimensions
            .iter()
            .rev()
            .fold(element, |element, &Dimension { length, span }| {
                let length = match length {
                    Some(length) => self.array_length(length).map(Some),
                    None if self.is_sksl() => {
                        self.error(span, "an array needs a length")
                            .help("write it between the brackets");
                        None
                    }
                    None => Some(None),
                };
                length.map_or(Type::Error, |length| self.array_of(element, length, span))
            })
    }

    pub(super) fn array_of(&mut self, element: Type, length: Option<u32>, span: Span) -> Type {
        match element {
            Type::Error => return Type::Error,
            Type::Void | Type::Child(_) => {
                self.error(
                    span,
                    format!("there are no arrays of `{}`", self.spell(element)),
                );
                return Type::Error;
            }
            Type::Array(_) => {
                let instead = "use one dimension, and index it with `row * width + column`";
                if !self.require_or(
                    features::ARRAYS_OF_ARRAYS,
                    "arrays of arrays",
                    span,
                    instead,
                ) {
                    return Type::Error;
                }
            }
            _ => {}
        }
        let ty = self.tree.types.array_of(element, length);
        self.within_limits(ty, span)
    }

    fn array_length(&mut self, written: ast::ExprId) -> Option<u32> {
        let id = self.expression(written);
        self.note_unfolded(id);
        let span = self.span(id);
        let is_sequence = match self.ast.exprs[written].kind {
            ast::ExprKind::Sequence(first, _) => {
                self.has(features::ARRAY_VALUES) || self.ast.exprs[first].span.start == span.start
            }
            _ => false,
        };
        let problem = match self.integer(id).filter(|_| !is_sequence) {
            Some(length @ 1..) => return Some(u32::try_from(length).unwrap_or(u32::MAX)),
            // The defaults of constants that the host always sets need not make sense.
            Some(0) if self.has_specialization_constants => return Some(1),
            _ if self.is_poison(id) => return None,
            Some(_) => "an array's length must be above zero",
            None => "an array's length must be a constant integer",
        };
        self.error(span, problem);
        None
    }

    /// The type, unless it is too large or too deep.
    pub(super) fn within_limits(&mut self, ty: Type, span: Span) -> Type {
        let (scalars, nesting) = match self.is_sksl() {
            true => (limits::sksl::SCALARS - 1, limits::sksl::STRUCT_NESTING),
            false => (limits::TYPE_SCALARS, limits::TYPE_NESTING),
        };
        let contents = self.contents(ty);
        let problem = if contents.scalars > scalars {
            format!("has more than {scalars} scalars")
        } else if contents.struct_depth > nesting || contents.depth > limits::TYPE_NESTING {
            format!("is nested more than {nesting} deep")
        } else {
            return ty;
        };
        self.error(span, format!("`{}` {problem}", self.spell(ty)));
        Type::Error
    }

    /// The type of a variable, member or parameter.
    pub(super) fn declared_type(&mut self, base: Type, declarator: &ast::Declarator) -> Type {
        let ty = self.with_dimensions(base, &declarator.dimensions);
        if ty == Type::Void {
            self.error(declarator.identifier.span, "only a function can be `void`");
            return Type::Error;
        }
        ty
    }
}
