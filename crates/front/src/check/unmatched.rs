//! The errors for a call that no function takes.

use super::Checker;
use super::expression::Arguments;
use super::suggest::Role;
use crate::ast::Identifier;
use crate::diagnostic::count;
use crate::names::Name;
use crate::source::Span;
use crate::tree::{ExprId, FunctionId, Storage};
use crate::types::Scalar;
use crate::{Dialect, builtin, features};

/// How many of the source's own overloads an error lists.
const MOST_LISTED: usize = 8;

impl Checker<'_> {
    #[cold]
    pub(super) fn call_unmatched(
        &mut self,
        callee: Identifier,
        arguments: Arguments,
        span: Span,
    ) -> ExprId {
        if self.reshape_channel(callee.name, &arguments) {
            return self.call_name(callee, arguments, span);
        }
        self.body.has_errors = true;
        let declared = self
            .overloads
            .get(&callee.name)
            .cloned()
            .unwrap_or_default();
        let is_hidden = !declared.is_empty() && self.own_functions_hide_builtins();
        let is_builtin = builtin::exists(&self.tree[callee.name], &self.dialect) && !is_hidden;
        let is_explained = arguments.iter().any(|&id| self.is_poison(id))
            || self.skipped_names.contains(&callee.name);
        match (&declared[..], is_builtin) {
            ([], false) => self.unknown(callee, Role::Function),
            _ if is_explained => {}
            (&[only], false) => self.explain_arguments(only, &arguments, span),
            (_, true) if self.explain_later_overload(callee.name, &arguments, span) => {}
            _ => self.list_overloads(callee.name, &declared, is_builtin, &arguments, span),
        }
        self.poison(span)
    }

    fn spell_types_of(&self, arguments: &[ExprId]) -> String {
        let types: Vec<_> = arguments.iter().map(|&id| self.spell_type_of(id)).collect();
        types.join(", ")
    }

    /// Reports it, if a later version's form of a built-in function takes the arguments.
    fn explain_later_overload(&mut self, callee: Name, arguments: &[ExprId], span: Span) -> bool {
        let widest = match self.is_sksl() {
            true => self.widest_sksl(),
            false => Dialect::lenient(self.dialect.stage),
        };
        let found = self.builtin_in(&widest, callee, arguments);
        let Some(builtin) = found.filter(|builtin| !self.has(builtin.since())) else {
            return false;
        };
        let has = |test: fn(Scalar) -> bool| {
            arguments
                .iter()
                .any(|&id| self.ty(id).scalar().is_some_and(test))
        };
        let instead = if has(|scalar| scalar == Scalar::Bool) {
            Some("convert the condition to floats, or use `?:`")
        } else {
            has(Scalar::is_integer)
                .then_some("convert the arguments to floats, and the result back")
        };
        let what = format!("`{}({})`", builtin.name(), self.spell_types_of(arguments));
        let error = features::missing(&self.dialect, builtin.since(), &what, span, instead);
        self.diagnostics.push(error);
        true
    }

    fn list_overloads(
        &mut self,
        callee: Name,
        declared: &[FunctionId],
        is_builtin: bool,
        arguments: &[ExprId],
        span: Span,
    ) {
        let (name, language) = (&self.tree[callee], self.dialect.version.language());
        let own = declared.iter().take(MOST_LISTED);
        let mut forms: Vec<_> = own.map(|&id| self.tree.signature(id, language)).collect();
        if is_builtin {
            let types: Vec<_> = arguments.iter().map(|&id| self.ty(id)).collect();
            forms.extend(builtin::signatures(name, &self.dialect, &types));
        }
        let given = self.spell_types_of(arguments);
        let message = format!("no overload of `{name}` takes `({given})`");
        let help = (!forms.is_empty()).then(|| format!("there is {}", forms.join("\n     and ")));
        self.error(span, message).help = help;
    }

    /// Says why the only function of its name does not take the arguments.
    fn explain_arguments(&mut self, id: FunctionId, arguments: &[ExprId], span: Span) {
        let function = &self.tree[id];
        let (parameters, header) = (self.tree[function.parameters].to_vec(), function.header);
        if parameters.len() != arguments.len() {
            let name = &self.tree[function.name];
            let wanted = count(parameters.len(), "argument");
            let message = format!("`{name}` takes {wanted}, but has {}", arguments.len());
            self.error(span, message).note(header, "declared here");
            return;
        }
        for (&parameter, &argument) in parameters.iter().zip(arguments) {
            let parameter = &self.tree[parameter];
            let (ty, storage, declared) =
                (parameter.ty, parameter.qualifiers.storage, parameter.span);
            if self.argument_cost(argument, ty, storage).is_some() {
                continue;
            }
            let error = if storage == Storage::InParameter {
                self.report_mismatch(argument, ty)
            } else {
                let ty = self.spell(ty);
                let message = format!("this is written to, so it must be a `{ty}` variable");
                self.error(self.span(argument), message)
            };
            error.note(declared, "for this parameter");
        }
    }
}
