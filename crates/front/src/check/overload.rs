//! The choice among the functions of one name.

use smallvec::SmallVec;

use super::Checker;

use super::convert::Cost;
use super::expression::Arguments;
use super::scope::Symbol;

use crate::ast::Identifier;
use crate::builtin::{self, Builtin, Mode, Overload};
use crate::names::Name;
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
        if let Some(symbol @ (Symbol::Variable(_) | Symbol::Member(..))) =
            self.scopes.find(callee.name)
            && !self.functions_have_own_names()
        {
            let message = format!("`{spelling}` is a variable here, not a function");
            let is_child = match symbol {
                Symbol::Variable(id) => matches!(self.tree[id].ty, Type::Child(_)),
                _ => false,
            };
            let help = is_child.then(|| format!("write `{spelling}.eval(...)`"));
            self.error(callee.span, message).help = help;
            return self.poison(span);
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
            return match spelling {
                "ftransform" if arguments.is_empty() && self.dialect.has_compatibility() => {
                    self.fixed_transform(span)
                }
                _ => self.call_unmatched(callee, arguments, span),
            };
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

    /// Whether any function of this name takes the arguments.
    pub(super) fn takes(&self, callee: Name, arguments: &[ExprId]) -> bool {
        let mut declared = self.overloads.get(&callee).into_iter().flatten();
        declared.any(|&id| self.match_function(id, arguments).is_some())
            || self.builtin_in(&self.dialect, callee, arguments).is_some()
    }

    /// A built-in function of some dialect that takes the arguments.
    pub(super) fn builtin_in(
        &self,
        dialect: &Dialect,
        callee: Name,
        arguments: &[ExprId],
    ) -> Option<Builtin> {
        let types: Vec<_> = arguments.iter().map(|&id| self.ty(id)).collect();
        let mut candidates = Vec::new();
        builtin::overloads(&self.tree[callee], dialect, &types, &mut candidates);
        let fits = |candidate: &&Overload| self.match_builtin(candidate, arguments).is_some();
        candidates.iter().find(fits).map(|found| found.builtin)
    }

    pub(super) fn argument_cost(
        &self,
        argument: ExprId,
        ty: Type,
        storage: Storage,
    ) -> Option<Cost> {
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
}

/// The dialect whose overloads of a built-in function a dialect has.
///
/// Drivers take these functions of integers before GLSL 1.30 too.
fn overloads_of(name: &str, mut dialect: Dialect) -> Dialect {
    let is_integral = matches!(name, "abs" | "sign" | "min" | "max" | "clamp");
    if is_integral && matches!(dialect.version, Version::Desktop(..130)) {
        dialect.version = Version::Desktop(130);
    }
    dialect
}
