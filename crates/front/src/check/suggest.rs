//! Errors for names that are not known, with what may have been meant.

use super::habit::habit;
use super::scope::Symbol;
use super::{Checker, builtin_variable};
use crate::ast::{Declaration, Identifier};
use crate::diagnostic::did_you_mean;
use crate::names::Name;
use crate::source::Span;

use crate::{Diagnostic, builtin, features, words};

/// What an unknown name was used as.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Value,
    Function,
    Type,
}

const COMMON_TYPES: &str = "void bool int uint float half vec2 vec3 vec4 ivec2 ivec3 ivec4 uvec2 \
    uvec3 uvec4 bvec2 bvec3 bvec4 mat2 mat3 mat4 float2 float3 float4 half2 half3 half4 int2 int3 \
    int4 float2x2 float3x3 float4x4 shader colorFilter blender sampler2D sampler3D samplerCube \
    image2D";

impl Checker<'_> {
    /// Reports a name the first time that it is met.
    #[cold]
    pub(super) fn unknown(&mut self, Identifier { name, span }: Identifier, role: Role) {
        if self.diagnostics.is_full() || !self.skipped_names.insert(name) {
            return;
        }
        let spelling = &self.tree.names[name];
        let since = builtin::since(spelling).filter(|_| role == Role::Function);
        let since = since.or_else(|| Some(words::meaning(spelling)?.1));
        let habit = habit(spelling, &self.dialect);
        let elsewhere = self.declared_elsewhere(name, role);
        if let Some(since) = since.filter(|_| elsewhere.is_none())
            && !self.has(since)
            && self.dialect.how_to_get(since).is_some()
        {
            let what = format!("`{spelling}`");
            let error = features::missing(&self.dialect, since, &what, span, habit.as_deref());
            self.diagnostics.push(error);
            return;
        }
        let what = match role {
            Role::Value => "variable",
            Role::Function => "function",
            Role::Type => "type",
        };
        let mut error = Diagnostic::error(span, format!("unknown {what} `{spelling}`"));
        match elsewhere {
            Some((declared, note, help)) => _ = error.note(declared, note).help(help),
            None => {
                error.help = habit
                    .or_else(|| self.out_of_place(spelling))
                    .or_else(|| did_you_mean(spelling, self.known(role)));
            }
        }
        self.diagnostics.push(error);
    }

    /// A declaration of the name that does not reach this far, with a note on it and the remedy.
    fn declared_elsewhere(
        &self,
        name: Name,
        role: Role,
    ) -> Option<(Span, &'static str, &'static str)> {
        const TOO_LATE: &str = "it is declared only here";
        let first_local = self.body.first_variable.unwrap_or(usize::MAX);
        let mut locals = self.tree.variables.iter().skip(first_local);
        if let Some(local) = locals.find(|local| local.name == name && role == Role::Value) {
            return Some((
                local.span,
                "the scope of this one has ended",
                "declare it outside that block or loop",
            ));
        }
        self.ast
            .declarations
            .iter()
            .find_map(|declaration| match (declaration, role) {
                (Declaration::Function(function), Role::Function)
                    if function.identifier.name == name =>
                {
                    let help = "move it above its first use, or put a prototype there";
                    Some((function.identifier.span, TOO_LATE, help))
                }
                (Declaration::Variables(variables), Role::Value) => {
                    let mut identifiers = variables.declarators.iter().map(|one| one.identifier);
                    let found = identifiers.find(|one| one.name == name)?;
                    Some((found.span, TOO_LATE, "move it above its first use"))
                }
                _ => None,
            })
    }

    /// Why a name that the language has cannot be used here.
    fn out_of_place(&self, spelling: &str) -> Option<String> {
        let is_builtin = builtin::since(spelling).is_some_and(|since| self.has(since))
            || builtin_variable::names().any(|name| name == spelling);
        let stage = format!("{:?}", self.dialect.stage).to_lowercase();
        let version = self.dialect.version;
        is_builtin.then(|| format!("a {stage} shader in {version} does not have this built-in"))
    }

    /// The names that would do in a role.
    fn known(&self, role: Role) -> Vec<&str> {
        const NEAREST: usize = 1000;
        let fits = |symbol| match symbol {
            Symbol::Variable(_) | Symbol::Member(..) => role == Role::Value,
            Symbol::Type(_) => role != Role::Value,
            Symbol::Function | Symbol::Block => false,
        };
        let bindings = self.scopes.bindings().iter().rev().take(NEAREST);
        let declared = bindings.filter(|binding| fits(binding.symbol));
        let mut known: Vec<_> = declared.map(|binding| &self.tree[binding.name]).collect();
        if role == Role::Function {
            let functions = self.unit.functions.iter().rev().take(NEAREST);
            known.extend(functions.map(|&id| &self.tree[self.tree[id].name]));
            builtin::names(&self.dialect).for_each(|name| known.push(name));
        }
        if role != Role::Value {
            let is_type = |name: &&str| words::is_type(name, &self.dialect);
            known.extend(COMMON_TYPES.split(' ').filter(is_type));
        } else if !self.is_sksl() {
            builtin_variable::names().for_each(|name| known.push(name));
        }
        known
    }
}

pub(crate) fn common_types(dialect: &crate::Dialect) -> impl Iterator<Item = &'static str> {
    COMMON_TYPES
        .split_whitespace()
        .filter(|name| words::is_type(name, dialect))
}

/// The name and the type of each.
pub(crate) fn builtin_variables(
    dialect: &crate::Dialect,
) -> impl Iterator<Item = (&'static str, &'static str)> {
    let rows = super::builtin_table::VARIABLES
        .iter()
        .filter(|row| row.is_in(dialect));
    rows.flat_map(|row| row.names.split_whitespace().map(|name| (name, row.ty)))
}
