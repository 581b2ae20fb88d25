//! Declarations and definitions of functions.

use smallvec::SmallVec;

use super::Checker;
use super::qualifier::Site;
use super::scope::Symbol;
use crate::ast::{self, BaseType, Identifier};
use crate::dialect::{Since, Version};
use crate::source::Span;
use crate::tree::{
    Flags, Function, FunctionId, Item, Qualifiers, StmtKind, Storage, Variable, VariableId,
};
use crate::types::Type;
use crate::{builtin, features, limits};

/// What is known of the function being checked.
#[derive(Default)]
pub(super) struct Body {
    pub result: Option<Type>,
    /// The number of its first local.
    pub first_variable: Option<usize>,
    pub calls: Vec<(FunctionId, Span)>,
    pub has_return: bool,
    /// Whether an error may have hidden a `return` or a store.
    pub has_errors: bool,
    pub scalars: u32,
    /// The loops and switches around the statement being checked, innermost last.
    pub targets: Vec<Target>,
    /// The index of each version-100 loop around it, and where its body first writes that.
    pub loop_indices: Vec<(VariableId, Option<Span>)>,
}

/// What a `break` leaves.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Target {
    Loop,
    Switch,
}

impl Body {
    pub fn note_write(&mut self, variable: VariableId, span: Span) {
        if let Some((_, write)) = self
            .loop_indices
            .iter_mut()
            .find(|entry| entry.0 == variable)
        {
            write.get_or_insert(span);
        }
    }
}

type Parameters = SmallVec<[VariableId; 6]>;

impl Checker<'_> {
    pub(super) fn function(&mut self, written: &ast::Function) {
        let identifier @ Identifier { name, span } = written.identifier;
        if !self.scopes.is_global() && !self.functions_have_own_names() {
            self.error(span, "a function must be declared outside all others");
        }
        if !self.check_count(
            written.parameters.len(),
            limits::MEMBERS,
            "parameters",
            span,
        ) {
            return;
        }
        let (result, result_qualifiers) = self.result(written);
        let parameters: Parameters = written
            .parameters
            .iter()
            .map(|one| self.parameter(one))
            .collect();
        let function = Function {
            name,
            span,
            header: written.header,
            result,
            result_qualifiers,
            parameters: self.tree.variable_lists.add(parameters.iter().copied()),
            body: None,
            calls: Vec::new(),
        };
        let types: SmallVec<[Type; 6]> = parameters.iter().map(|&id| self.tree[id].ty).collect();
        let is_main = &self.tree[name] == "main";
        if types.contains(&Type::Error) {
            self.skipped_names.insert(name);
        } else if is_main {
            self.check_main(&function);
        } else {
            self.check_against_builtins(identifier, &types);
        }
        let id = self.overload(function, written);
        match &written.body {
            Some((statements, span)) => {
                self.function_body(id, &parameters, statements, *span);
                self.unit.items.push(Item::Function(id));
                self.unit.main = self.unit.main.or(is_main.then_some(id));
            }
            None => self.unit.items.push(Item::Prototype(id)),
        }
    }

    fn result(&mut self, written: &ast::Function) -> (Type, Qualifiers) {
        let mut qualifiers = self
            .qualifiers(&written.qualifiers, Site::Result)
            .qualifiers;
        let span = written.result.span;
        let mut ty = self.signature_type(&written.result);
        (ty, qualifiers.precision) = self.apply_precision(ty, qualifiers.precision, span);
        let contents = self.contents(ty);
        let instead = "pass the array as an `out` parameter";
        if contents.has_opaque || contents.has_unsized_array || ty.is_array() && self.is_sksl() {
            let message = format!("a function cannot return `{}`", self.spell(ty));
            self.error(span, message).help = ty.is_array().then(|| instead.to_owned());
            ty = Type::Error;
        } else if self.counts_as_array(ty) {
            self.require_or(
                features::ARRAY_VALUES,
                "functions that return arrays",
                span,
                instead,
            );
        }
        (ty, qualifiers)
    }

    fn signature_type(&mut self, name: &ast::TypeName) -> Type {
        let may_define = matches!(self.dialect.version, Version::Desktop(_) | Version::Es(100));
        if matches!(name.base, BaseType::Struct(..)) && !may_define {
            self.error(
                name.span,
                "a struct cannot be defined in a function's signature",
            );
        }
        self.type_name(name)
    }

    fn parameter(&mut self, written: &ast::Variables) -> VariableId {
        let declarator = &written.declarators[0];
        let Identifier { name, span } = declarator.identifier;
        let mut qualifiers = self
            .qualifiers(&written.qualifiers, Site::Parameter)
            .qualifiers;
        let mut ty = self.signature_type(&written.ty);
        (ty, qualifiers.precision) =
            self.apply_precision(ty, qualifiers.precision, written.ty.span);
        ty = self.declared_type(ty, declarator);
        if !self.check_lengths(ty, false, span) {
            ty = Type::Error;
        }
        self.check_storage(&qualifiers, ty, span);
        if qualifiers.storage != Storage::InParameter {
            if qualifiers.flags.has(Flags::CONST) && !self.is_sksl() {
                self.error(written.span, "an `out` parameter cannot be `const`");
            } else if ty.is_array() {
                self.require(
                    Since::glsl(120, 100).sksl(100),
                    "arrays as `out` parameters",
                    span,
                );
            }
        }
        self.tree
            .variables
            .push(Variable::new(name, span, ty, qualifiers))
    }

    fn check_main(&mut self, main: &Function) {
        if self.is_sksl() {
            self.check_sksl_main(main);
        } else if !matches!(main.result, Type::Void | Type::Error) || !main.parameters.is_empty() {
            self.error(main.header, "this must be `void main()`");
        }
    }

    fn check_against_builtins(&mut self, Identifier { name, span }: Identifier, types: &[Type]) {
        let spelling = &self.tree.names[name];
        let is_taken = match self.dialect.version {
            _ if self.dialect.is_shadertoy => false,
            Version::Desktop(_) => false,
            Version::Es(300..) => builtin::exists(spelling, &self.dialect),
            Version::Es(_) | Version::Sksl(_) => {
                let dialect = if self.is_sksl() {
                    self.widest_sksl()
                } else {
                    self.dialect
                };
                self.candidates.clear();
                builtin::overloads(spelling, &dialect, types, &mut self.candidates);
                let mut candidates = self.candidates.iter();
                candidates.any(|one| {
                    one.parameters
                        .iter()
                        .map(|parameter| &parameter.ty)
                        .eq(types)
                })
            }
        };
        if is_taken {
            let message =
                format!("`{spelling}` is a built-in function, and cannot be defined again");
            self.error(span, message).help("choose another name");
        }
    }

    /// The function that a declaration means: an earlier one with its parameters, or a new one.
    fn overload(&mut self, function: Function, written: &ast::Function) -> FunctionId {
        let types = |function: &Function| {
            self.tree[function.parameters]
                .iter()
                .map(|&id| self.tree[id].ty)
        };
        let overloads = self
            .overloads
            .get(&function.name)
            .map_or(&[][..], |ids| ids);
        let is_same = |id: &FunctionId| types(&self.tree[*id]).eq(types(&function));
        let (earlier, count) = (overloads.iter().copied().find(is_same), overloads.len());
        let Some(id) = earlier.filter(|_| !types(&function).any(|ty| ty == Type::Error)) else {
            let is_type = matches!(self.scopes.find(function.name), Some(Symbol::Type(_)));
            if count == 0 && (is_type || !self.functions_have_own_names()) {
                self.declare(written.identifier, Symbol::Function);
            } else {
                self.check_name(written.identifier);
            }
            let id = self.tree.functions.push(function);
            self.unit.functions.push(id);
            if self.check_count(
                count + 1,
                limits::OVERLOADS,
                "overloads",
                written.identifier.span,
            ) {
                self.overloads
                    .entry(written.identifier.name)
                    .or_default()
                    .push(id);
            }
            return id;
        };
        if self.is_sksl() {
            self.note_redeclaration(id, &function, written.body.is_some());
        }
        let earlier = &self.tree[id];
        let qualifiers = |&id: &VariableId| {
            let Qualifiers { storage, flags, .. } = self.tree[id].qualifiers;
            (storage, flags)
        };
        let [old, new] =
            [earlier, &function].map(|one| self.tree[one.parameters].iter().map(qualifiers));
        let [old_result, new_result] = [earlier.result_qualifiers, function.result_qualifiers];
        let is_late_es = matches!(self.dialect.version, Version::Es(300..));
        let results = [earlier.result, function.result];
        let (span, problem) = match &written.body {
            _ if results[0] != results[1] && !results.contains(&Type::Error) => {
                (function.header, "was declared with another result")
            }
            _ if old_result.flags != new_result.flags && self.is_sksl() => {
                (function.header, "was declared with other qualifiers")
            }
            _ if old_result.precision != new_result.precision && is_late_es => {
                (function.header, "was declared with another precision")
            }
            _ if old.ne(new) => (
                function.header,
                "was declared with other qualifiers on its parameters",
            ),
            Some((_, body)) if earlier.body.is_some() => (*body, "has a second body here"),
            None if self.dialect.version == Version::Es(100) && earlier.body.is_none() => {
                (function.header, "has a second prototype here")
            }
            Some(_) => {
                self.tree.functions[id] = function;
                return id;
            }
            None => return id,
        };
        let (message, header) = (
            format!("`{}` {problem}", &self.tree[function.name]),
            earlier.header,
        );
        self.error(span, message)
            .note(header, "first declared here");
        self.tree.functions.push(function)
    }

    fn function_body(
        &mut self,
        id: FunctionId,
        parameters: &[VariableId],
        statements: &[ast::Stmt],
        span: Span,
    ) {
        let result = self.tree[id].result;
        let body = Body {
            result: Some(result),
            first_variable: Some(self.tree.variables.len()),
            ..Body::default()
        };
        let outside = std::mem::replace(&mut self.body, body);
        self.scopes.open();
        for &parameter in parameters {
            let variable = self.tree[parameter].clone();
            self.count_scalars(&variable, span);
            let Variable { name, span, .. } = variable;
            self.declare(Identifier { name, span }, Symbol::Variable(parameter));
        }
        let statements = self.body_statements(statements);
        self.scopes.close();
        let block = self.add_statement(StmtKind::Block(statements), span);
        let body = std::mem::replace(&mut self.body, outside);
        let function = &mut self.tree.functions[id];
        (function.body, function.calls) = (Some(block), body.calls);
        if body.has_errors {
            return;
        }
        let must_return = !matches!(result, Type::Void | Type::Error);
        if self.is_sksl() {
            self.check_sksl_body(id, block, must_return);
        } else if must_return && !body.has_return && !self.dialect.is_lenient {
            let message = format!(
                "this function must return `{}`, and has no `return`",
                self.spell(result)
            );
            self.error(self.tree[id].span, message);
        }
    }
}
