//! The rules that Skia alone has.

mod loops;
mod returns;

use super::Checker;
use crate::dialect::Version;
use crate::source::Span;
use crate::tree::{BinaryOp, ExprId, ExprKind, Flags, Function, FunctionId, StmtId, Storage};
use crate::types::{Scalar, Type};
use crate::{Diagnostic, Stage, older_skia};

fn is_color(ty: Type) -> bool {
    ty == Type::vector(Scalar::Half, 4) || ty == Type::vector(Scalar::Float, 4)
}

impl Checker<'_> {
    pub(super) fn check_sksl_main(&mut self, main: &Function) {
        let parameters = self.tree[main.parameters].iter().map(|&id| &self.tree[id]);
        let are_plain = parameters.clone().all(|parameter| {
            let qualifiers = parameter.qualifiers;
            qualifiers.storage == Storage::InParameter && qualifiers.flags == Flags::NONE
        });
        let stage = match parameters.map(|parameter| parameter.ty).collect::<Vec<_>>()[..] {
            [position] if position == Type::vector(Scalar::Float, 2) => Some(Stage::Shader),
            [color] if is_color(color) => Some(Stage::ColorFilter),
            [source, destination] if is_color(source) && is_color(destination) => {
                Some(Stage::Blender)
            }
            _ => None,
        };
        if let Some(stage) = stage.filter(|_| self.options.infer_stage) {
            self.dialect.stage = stage;
            self.options.infer_stage = false;
        }
        let returns_color = is_color(main.result) || main.result == Type::Error;
        if stage != Some(self.dialect.stage) || !are_plain || !returns_color {
            self.error(
                main.header,
                match self.dialect.stage {
                    Stage::ColorFilter => {
                        "a colour filter's entry point is `half4 main(half4 color)`"
                    }
                    Stage::Blender => {
                        "a blender's entry point is `half4 main(half4 src, half4 dst)`"
                    }
                    _ => "a shader's entry point is `half4 main(float2 coord)`",
                },
            );
        } else if self.dialect.stage == Stage::ColorFilter
            && self.raises_version
            && self.dialect.version == Version::Sksl(300)
        {
            self.error(
                main.header,
                "Skia takes no colour filter with `#version 300`",
            );
        }
    }

    pub(super) fn check_sksl_body(&mut self, id: FunctionId, body: StmtId, must_return: bool) {
        if must_return && !self.always_returns(body) {
            let (span, name) = (self.tree[body].span, &self.tree[self.tree[id].name]);
            let end = Span {
                start: span.end - 1,
                ..span
            };
            let message = format!("`{name}` can end without returning a value");
            self.error(span, message)
                .note(end, "add a `return` before this");
        }
        for &parameter in &self.tree[self.tree[id].parameters] {
            let parameter = &self.tree[parameter];
            if parameter.qualifiers.storage == Storage::OutParameter && !parameter.is_written {
                let message = format!(
                    "the `out` parameter `{}` is never written",
                    &self.tree[parameter.name]
                );
                self.late_errors
                    .push(Diagnostic::error(parameter.span, message));
            }
        }
    }

    /// Notes a constant that is needed at once, if an older Skia cannot work it out.
    pub(super) fn note_unfolded(&mut self, id: ExprId) {
        if self.is_sksl() {
            (self.unit.older_skia_refusals).extend(older_skia::unfolded(self.tree, id));
        }
    }

    /// Notes what an older Skia refuses in a second declaration of a function.
    pub(super) fn note_redeclaration(
        &mut self,
        earlier: FunctionId,
        again: &Function,
        defines: bool,
    ) {
        let (tree, earlier) = (&*self.tree, &self.tree[earlier]);
        let names = |of: &Function| tree[of.parameters].iter().map(|&id| tree[id].name);
        let (what, instead) = if earlier.body.is_some() {
            ("a prototype after the definition", "delete it")
        } else if defines && names(earlier).ne(names(again)) {
            (
                "parameters whose names are not the prototype's",
                "give both the same names",
            )
        } else {
            return;
        };
        let warning = older_skia::refusal(again.header, what, instead);
        self.unit.older_skia_refusals.push(warning);
    }

    /// What Skia's constant folder refuses.
    pub(super) fn check_sksl_operands(
        &mut self,
        op: BinaryOp,
        left: ExprId,
        right: ExprId,
        span: Span,
    ) {
        match op {
            BinaryOp::Divide | BinaryOp::Remainder if self.has_constant_zero(right) => {
                self.error(span, "this divides by zero");
            }
            BinaryOp::ShiftLeft | BinaryOp::ShiftRight => {
                let count = self.integer(left).and(self.integer(right));
                if count.is_some_and(|count| !(0..32).contains(&count)) {
                    self.error(span, "a shift must be by 0 to 31 bits");
                }
            }
            _ => {}
        }
    }

    fn has_constant_zero(&self, id: ExprId) -> bool {
        match self.tree[id].kind {
            ExprKind::Construct(parts) if self.tree[id].value.is_none() => self.tree[parts]
                .iter()
                .any(|&part| self.has_constant_zero(part)),
            _ => (0..)
                .map_while(|index| self.number(id, index))
                .any(|value| value == 0.0),
        }
    }
}
