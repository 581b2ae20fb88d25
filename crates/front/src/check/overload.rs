//! The choice among the functions of one name, and the errors when none will do.

use smallvec::SmallVec;

use super::Checker;
use super::construct::count;
use super::convert::Cost;
use super::expression::Arguments;
use super::scope::Symbol;
use super::suggest::Role;
use crate::ast::Identifier;
use crate::builtin::{self, Mode, Overload};
use crate::source::Span;
use crate::tree::{ExprId, FunctionId, Storage};
use crate::types::Type;
use crate::{Dialect, Version, features};

/// A function that can take the arguments, and what converting each one costs.
struct Match<T> {
    function: T,
    costs: SmallVec<[Cost; 6]>,
}

impl<T> Match<T> {
    fn total(&self) -> Cost {
        self.costs.iter().copied().fold(Cost::FREE, Cost::plus)
    }

    fn beats(&self, other: &Self) -> bool {
        self.costs != other.costs && self.costs.iter().zip(&other.costs).all(|(a, b)| a <= b)
    }
}

impl Checker<'_> {
    pub(super) fn call_name(
        &mut self,
        callee: Identifier,
        arguments: Arguments,
        span: Span,
    ) -> ExprId {
        let spelling = &self.tree.names[callee.name];
        if let Some(Symbol::Variable(_) | Symbol::Member(..)) = self.scopes.find(callee.name)
            && !self.functions_have_own_names()
        {
            return self.fail(
                callee.span,
                format!("`{spelling}` is a variable here, not a function"),
            );
        }
        let declared = self.overloads.get(&callee.name).map_or(&[][..], |ids| ids);
        let matches = declared
            .iter()
            .filter_map(|&id| self.match_function(id, &arguments));
        let matches: SmallVec<[_; 2]> = matches.collect();
        let cheapest = matches.iter().min_by_key(|one| one.total());
        if let Some(exact) = cheapest.filter(|one| one.total() == Cost::FREE) {
            return self.call_function(exact.function, arguments, span);
        }

        let types: SmallVec<[Type; 6]> = arguments.iter().map(|&id| self.ty(id)).collect();
        self.candidates.clear();
        let dialect = overloads_of(spelling, self.dialect);
        if declared.is_empty() || !self.own_functions_hide_builtins() {
            builtin::overloads(spelling, &dialect, &types, &mut self.candidates);
        }
        let builtins = self
            .candidates
            .iter()
            .filter_map(|one| self.match_builtin(one, &arguments));
        let builtin = builtins.min_by_key(Match::total);
        if let Some(builtin) =
            builtin.filter(|one| cheapest.is_none_or(|own| one.total() < own.total()))
        {
            let overload = builtin.function.clone();

            return self.call_builtin(&overload, arguments, span);
        }
        let Some(cheapest) = cheapest else {
            return self.call_unmatched(callee, arguments, span);
        };
        let others = matches
            .iter()
            .filter(|other| other.function != cheapest.function);
        let is_ranked = self.has(features::INT_TO_UINT);
        let rival = others
            .filter(|_| !self.is_sksl())
            .find(|other| !(is_ranked && cheapest.beats(other)));
        if let Some(rival) = rival {
            let message = format!("this call of `{spelling}` could mean more than one overload");
            let spans = [cheapest, rival].map(|one| self.tree[one.function].header);
            self.error(span, message)
                .note(spans[0], "this one")
                .note(spans[1], "or this one");
            return self.poison(span);
        }
        self.call_function(cheapest.function, arguments, span)
    }

    fn argument_cost(&self, argument: ExprId, ty: Type, storage: Storage) -> Option<Cost> {
        let given = self.ty(argument);
        match storage {
            Storage::InParameter => self.cost(argument, ty),
            Storage::OutParameter if !self.is_sksl() => self.type_cost(ty, given),
            _ => (given == ty).then_some(Cost::FREE),
        }
    }

    fn match_function(
        &self,
        function: FunctionId,
        arguments: &[ExprId],
    ) -> Option<Match<FunctionId>> {
        let parameters = &self.tree[self.tree[function].parameters];
        if parameters.len() != arguments.len() {
            return None;
        }
        let costs = parameters
            .iter()
            .zip(arguments)
            .map(|(&parameter, &argument)| {
                let parameter = &self.tree[parameter];
                self.argument_cost(argument, parameter.ty, parameter.qualifiers.storage)
            });
        let costs = costs.collect::<Option<_>>()?;
        Some(Match { function, costs })
    }

    fn match_builtin<'a>(
        &self,
        function: &'a Overload,
        arguments: &[ExprId],
    ) -> Option<Match<&'a Overload>> {
        let costs = function
            .parameters
            .iter()
            .zip(arguments)
            .map(|(parameter, &argument)| {
                let storage = match parameter.mode {
                    Mode::In | Mode::Constant => Storage::InParameter,
                    Mode::Out => Storage::OutParameter,
                    Mode::Memory => Storage::InOutParameter,
                };
                self.argument_cost(argument, parameter.ty, storage)
            });
        let costs = costs.collect::<Option<_>>()?;
        Some(Match { function, costs })
    }

    /// A call that no function in the tables or the source takes.
    #[cold]
    fn call_unmatched(&mut self, callee: Identifier, arguments: Arguments, span: Span) -> ExprId {
        let spelling = &self.tree.names[callee.name];
        if spelling == "ftransform" && arguments.is_empty() && self.dialect.has_compatibility() {
            return self.fixed_transform(span);
        }
        self.body.has_errors = true;
        let declared = self
            .overloads
            .get(&callee.name)
            .cloned()
            .unwrap_or_default();
        let is_hidden = !declared.is_empty() && self.own_functions_hide_builtins();
        let is_builtin = builtin::exists(spelling, &self.dialect) && !is_hidden;
        if declared.is_empty() && !is_builtin {
            self.unknown(callee, Role::Function);
        } else if arguments.iter().any(|&id| self.is_poison(id))
            || self.skipped_names.contains(&callee.name)
        {
            // The cause has been reported.
        } else if let ([only], false) = (&declared[..], is_builtin) {
            self.explain_arguments(*only, &arguments, span);
        } else {
            let types: Vec<_> = arguments.iter().map(|&id| self.ty(id)).collect();
            let given: Vec<_> = types.iter().map(|&ty| self.spell(ty)).collect();
            let message = format!("no overload of `{spelling}` takes `({})`", given.join(", "));
            let mut forms: Vec<_> = declared
                .iter()
                .take(8)
                .map(|&id| self.signature(id))
                .collect();
            if is_builtin {
                forms.extend(builtin::signatures(spelling, &self.dialect, &types));
            }
            let help =
                (!forms.is_empty()).then(|| format!("there is {}", forms.join("\n     and ")));
            self.error(span, message).help = help;
        }
        self.poison(span)
    }

    /// Says why the only function of its name does not take the arguments.
    fn explain_arguments(&mut self, id: FunctionId, arguments: &[ExprId], span: Span) {
        let function = &self.tree[id];
        let (parameters, header) = (self.tree[function.parameters].to_vec(), function.header);
        if parameters.len() != arguments.len() {
            let (name, wanted) = (
                &self.tree[function.name],
                count(parameters.len(), "argument"),
            );
            let message = format!("`{name}` takes {wanted}, but has {}", arguments.len());
            self.error(span, message).note(header, "declared here");
            return;
        }
        for (&parameter, &argument) in parameters.iter().zip(arguments) {
            let (ty, storage) = (
                self.tree[parameter].ty,
                self.tree[parameter].qualifiers.storage,
            );
            if self.argument_cost(argument, ty, storage).is_some() {
                continue;
            }
            if storage == Storage::InParameter {
                self.mismatch(argument, ty);
            } else {
                let message = format!(
                    "this is written to, so it must be a `{}` variable",
                    self.spell(ty)
                );
                self.error(self.span(argument), message);
            }
        }
    }

    /// A function's name and the types of its parameters.
    fn signature(&self, id: FunctionId) -> String {
        let parameters = self.tree[self.tree[id].parameters].iter();
        let types: Vec<_> = parameters
            .map(|&one| self.spell(self.tree[one].ty))
            .collect();
        format!("{}({})", &self.tree[self.tree[id].name], types.join(", "))
    }
}

/// The dialect whose overloads of a built-in function a dialect has.
///
/// Drivers take these functions of integers in GLSL 1.10, where such a call has no other meaning.
fn overloads_of(name: &str, mut dialect: Dialect) -> Dialect {
    let is_integral = matches!(name, "abs" | "sign" | "min" | "max" | "clamp");
    if is_integral && dialect.version == Version::Desktop(110) {
        dialect.version = Version::Desktop(130);
    }
    dialect
}
