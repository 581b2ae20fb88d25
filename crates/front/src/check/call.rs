//! Calls of functions, methods and constructors.

use super::Checker;
use super::expression::Arguments;
use super::place::Access;
use crate::Stage;
use crate::ast::{self, Identifier};
use crate::builtin::{Mode, Overload};
use crate::source::Span;
use crate::tree::{BinaryOp, ExprId, ExprKind, Flags, FunctionId, List, Storage};
use crate::types::{Scalar, Type};

impl Checker<'_> {
    pub(super) fn call(&mut self, callee: ast::ExprId, arguments: Arguments, span: Span) -> ExprId {
        let has_poison = arguments.iter().any(|&id| self.is_poison(id));
        self.body.has_errors |= has_poison;
        if let Some(ty) = self.expression_as_type(callee) {
            return match has_poison {
                true => self.poison(span),
                false => self.construct(ty, arguments, span),
            };
        }
        let callee = self.ast.exprs[callee];
        match callee.kind {
            ast::ExprKind::Name(name) => {
                let callee = Identifier {
                    name,
                    span: callee.span,
                };
                self.call_name(callee, arguments, span)
            }
            ast::ExprKind::Member(base, method) => {
                let base = self.expression(base);
                match has_poison || self.is_poison(base) {
                    true => self.poison(span),
                    false => self.call_method(base, method, arguments, span),
                }
            }
            _ => self.fail(callee.span, "this is not a function"),
        }
    }

    /// `debugPrintfEXT("...", ...)`, if the call is that.
    pub(super) fn print(
        &mut self,
        callee: ast::ExprId,
        arguments: List<ast::ExprId>,
        span: Span,
    ) -> Option<ExprId> {
        let (&first, rest) = self.ast.lists[arguments].split_first()?;
        let (ast::ExprKind::Name(name), ast::ExprKind::Quoted(format)) =
            (self.ast.exprs[callee].kind, self.ast.exprs[first].kind)
        else {
            return None;
        };
        if &self.tree[name] != "debugPrintfEXT" {
            return None;
        }
        let values: Arguments = rest.iter().map(|&id| self.expression(id)).collect();
        let is_printable = |id| self.ty(id).basic().is_some_and(|basic| !basic.is_matrix());
        Some(match values.iter().find(|&&id| !is_printable(id)) {
            Some(&id) if self.is_poison(id) => id,
            Some(&id) => self.fail(self.span(id), "only scalars and vectors can be printed"),
            None => {
                let list = self.list(&values);
                self.add(ExprKind::Print(format, list), Type::Void, span)
            }
        })
    }

    fn call_method(
        &mut self,
        base: ExprId,
        method: Identifier,
        mut arguments: Arguments,
        span: Span,
    ) -> ExprId {
        let (position, color) = (
            Type::vector(Scalar::Float, 2),
            Type::vector(Scalar::Half, 4),
        );
        let (child, stage) = match (&self.tree[method.name], self.tree[base].kind, self.ty(base)) {
            ("length", ..) if arguments.is_empty() => return self.length(base, span),
            ("eval", ExprKind::Variable(child), Type::Child(stage)) => (child, stage),
            (name, _, ty) => {
                let message = format!("`{}` has no method `{name}` to call so", self.spell(ty));
                let help = matches!(ty, Type::Child(_)).then(|| "write `.eval(...)`".to_owned());
                self.error(method.span, message).help = help;
                return self.poison(span);
            }
        };
        let parameters: &[Type] = match stage {
            Stage::Blender => &[color, color],
            Stage::ColorFilter => &[color],
            _ => &[position],
        };
        if arguments.len() != parameters.len() {
            let wanted: Vec<_> = parameters.iter().map(|&ty| self.spell(ty)).collect();
            let child = self.spell_type_of(base);
            return self.fail(
                span,
                format!("a `{child}` is called as `eval({})`", wanted.join(", ")),
            );
        }
        for (argument, &ty) in arguments.iter_mut().zip(parameters) {
            *argument = self.coerce(*argument, ty);
        }
        let list = self.list(&arguments);
        self.add(ExprKind::Eval(child, list), color, span)
    }

    pub(super) fn call_function(
        &mut self,
        id: FunctionId,
        mut arguments: Arguments,
        span: Span,
    ) -> ExprId {
        if self.is_sksl() && &self.tree[self.tree[id].name] == "main" {
            return self.fail(span, "`main` cannot be called");
        }
        for (index, argument) in arguments.iter_mut().enumerate() {
            let parameter = &self.tree[self.tree[self.tree[id].parameters][index]];
            let (ty, qualifiers) = (parameter.ty, parameter.qualifiers);
            match qualifiers.storage {
                Storage::OutParameter => _ = self.store_to(*argument, Access::Write),
                Storage::InOutParameter => _ = self.store_to(*argument, Access::Update),
                _ => *argument = self.convert(*argument, ty),
            }
            if matches!(ty, Type::Texture(_)) {
                if matches!(self.tree[*argument].kind, ExprKind::Construct(_)) {
                    self.error(
                        self.span(*argument),
                        "a texture and a sampler are combined only where they are used",
                    )
                    .help("pass them as two arguments");
                }
                let kept = qualifiers.flags | Flags::RESTRICT;
                if self.memory_flags(*argument).without(kept) != Flags::NONE {
                    let message = "the parameter lacks a memory qualifier that this image has";
                    self.error(self.span(*argument), message);
                }
            }
        }
        self.body.calls.push((id, span));
        let list = self.list(&arguments);
        self.add(ExprKind::Call(id, list), self.tree[id].result, span)
    }

    fn memory_flags(&self, id: ExprId) -> Flags {
        self.tree
            .path(id)
            .fold(Flags::NONE, |all, part| all | self.flags(part))
            & Flags::MEMORY
    }

    pub(super) fn call_builtin(
        &mut self,
        overload: &Overload,
        mut arguments: Arguments,
        span: Span,
    ) -> ExprId {
        let name = overload.builtin.name();
        for (argument, parameter) in arguments.iter_mut().zip(&overload.parameters) {
            let span = self.span(*argument);
            match parameter.mode {
                Mode::In => *argument = self.convert(*argument, parameter.ty),
                Mode::Out => _ = self.store_to(*argument, Access::Write),
                Mode::Constant => {
                    *argument = self.convert(*argument, parameter.ty);
                    if self.tree[*argument].value.is_none() {
                        self.error(span, format!("`{name}` needs a constant here"));
                    }
                }
                Mode::Memory => match self.storage(*argument) {
                    Some(Storage::Buffer | Storage::Shared) => {
                        _ = self.store_to(*argument, Access::Update)
                    }
                    _ => {
                        _ = self.error(
                            span,
                            format!("`{name}` needs a `buffer` or `shared` variable"),
                        )
                    }
                },
            }
        }
        if arguments.iter().any(|&id| self.is_poison(id)) {
            return self.poison(span);
        }
        self.check_builtin_call(name, &arguments, span);
        let list = self.list(&arguments);
        self.add(
            ExprKind::Builtin(overload.builtin, list),
            overload.result,
            span,
        )
    }

    /// The rules of particular functions that their signatures do not show.
    fn check_builtin_call(&mut self, name: &str, arguments: &[ExprId], span: Span) {
        let Some(&first) = arguments.first() else {
            return;
        };
        let (forbidden, what) = match name {
            "imageLoad" => (Flags::WRITE_ONLY, "`writeonly`"),
            "imageStore" => (Flags::READ_ONLY, "`readonly`"),
            _ if name.starts_with("imageAtomic") => (
                Flags::READ_ONLY | Flags::WRITE_ONLY,
                "`readonly` or `writeonly`",
            ),
            _ if name.starts_with("interpolateAt")
                && self.storage(first) != Some(Storage::Input) =>
            {
                self.error(span, format!("`{name}` needs an input of the shader"));
                return;
            }
            _ => return,
        };
        let format = self
            .tree
            .root(first)
            .and_then(|image| self.tree[image].qualifiers.layout.format);
        if name.starts_with("imageAtomic")
            && format.is_some_and(|format| !self.tree[format].starts_with("r32"))
        {
            self.error(
                span,
                format!("`{name}` needs an image of format `r32i` or `r32ui`"),
            );
        } else if self.memory_flags(first).has(forbidden) {
            self.error(
                span,
                format!("`{name}` cannot take an image that is {what}"),
            );
        }
    }

    /// `ftransform()`, spelled out.
    pub(super) fn fixed_transform(&mut self, span: Span) -> ExprId {
        let [matrix, vertex] = ["gl_ModelViewProjectionMatrix", "gl_Vertex"].map(|spelling| {
            let name = self.tree.names.intern(spelling);
            self.name(Identifier { name, span })
        });
        self.binary(BinaryOp::Multiply, matrix, vertex, span)
    }
}
