//! Declarations of variables.

use smallvec::SmallVec;

use super::Checker;
use super::qualifier::{Site, Written};
use super::scope::Symbol;

use crate::ast::{self, BaseType, Identifier};
use crate::source::Span;
use crate::tree::{
    ExprId, ExprKind, Flags, Item, Qualifiers, StmtKind, Storage, Variable, VariableId,
};
use crate::types::Type;
use crate::{features, limits, specialization};

impl Checker<'_> {
    pub(super) fn variables(&mut self, variables: &ast::Variables) -> StmtKind {
        let site = self.variable_site();
        let mut written = self.qualifiers(&variables.qualifiers, site);
        self.check_storage_word(&written, variables.span);
        let mut base = self.type_name(&variables.ty);
        let precision = written.qualifiers.precision;
        if !variables.declarators.is_empty() || precision.is_some() {
            (base, written.qualifiers.precision) =
                self.apply_precision(base, precision, variables.ty.span);
        }
        if variables.declarators.is_empty() {
            self.check_layout(&written, site, written.qualifiers.storage, base);
            if base == Type::AtomicCounter {
                self.place_counters(&mut written.qualifiers.layout, 0, variables.span);
            } else if self.dialect.is_es() && self.contents(base).has_unsized_array {
                self.error(variables.span, "an array needs a length");
            }
        }
        let mut declared = SmallVec::<[VariableId; 4]>::new();
        for declarator in &variables.declarators {
            let ty = self.declared_type(base, declarator);
            declared.extend(self.declarator(declarator, &written, site, ty));
            written.qualifiers.layout.offset = None;
        }
        let declared = self.tree.variable_lists.add(declared);
        match (&variables.ty.base, self.tree.types.innermost(base)) {
            (BaseType::Struct(..), Type::Struct(id)) => StmtKind::Struct(id, declared),
            _ if declared.is_empty() => StmtKind::Empty,
            _ => StmtKind::Declare(declared),
        }
    }

    /// Declares one variable, and gives it if the declaration has to run.
    fn declarator(
        &mut self,
        declarator: &ast::Declarator,
        written: &Written,
        site: Site,
        ty: Type,
    ) -> Option<VariableId> {
        let identifier @ Identifier { name, span } = declarator.identifier;
        if site == Site::Global
            && self.tree[name].starts_with("gl_")
            && declarator.initializer.is_none()
        {
            self.redeclare_builtin(identifier, written, ty);
            return None;
        }
        let mut variable = Variable::new(name, span, ty, written.qualifiers);
        self.check_layout(written, site, variable.qualifiers.storage, ty);
        self.check_storage(&variable.qualifiers, ty, span);
        match declarator.initializer {
            Some(initializer) => self.initialize(&mut variable, initializer),
            None => self.check_uninitialized(&mut variable),
        }
        if self.tree.types.innermost(variable.ty) == Type::AtomicCounter {
            self.check_lengths(variable.ty, false, span);
            let count = self.tree.types.scalars(variable.ty);
            self.place_counters(&mut variable.qualifiers.layout, count, span);
        }
        if let Some(earlier) = self.unsized_twin(&variable) {
            return self.redeclare(earlier, variable);
        }
        self.count_scalars(&variable, span);
        let id = self.tree.variables.push(variable);
        if site == Site::Global {
            self.unit.globals.push(id);
            self.unit.items.push(Item::Variable(id));
        }
        self.declare(identifier, Symbol::Variable(id));
        Some(id)
    }

    fn check_uninitialized(&mut self, variable: &mut Variable) {
        if variable.qualifiers.flags.has(Flags::CONST) {
            self.error(variable.span, "a constant needs a value");
            variable.ty = Type::Error;
        } else if !self.check_lengths(
            variable.ty,
            self.has(features::IMPLICIT_ARRAY_SIZE),
            variable.span,
        ) {
            variable.ty = Type::Error;
        }
    }

    /// Whether an array has all its lengths, or perhaps all but the outermost.
    pub(super) fn check_lengths(&mut self, ty: Type, may_omit_first: bool, span: Span) -> bool {
        let array = self.tree.types.as_array(ty).filter(|_| may_omit_first);
        let lacks_one = self
            .contents(array.map_or(ty, |array| array.element))
            .has_unsized_array;
        if lacks_one {
            self.error(span, "this array needs a length");
        }
        !lacks_one
    }

    fn initialize(&mut self, variable: &mut Variable, written: ast::ExprId) {
        let value = self.initializer(written, variable.ty);
        let span = self.span(value);
        variable.ty = self.complete(variable.ty, self.ty(value));
        let value = self.coerce(value, variable.ty);
        let Qualifiers {
            storage,
            flags,
            layout,
            ..
        } = variable.qualifiers;
        let is_const = flags.has(Flags::CONST);
        if self.is_poison(value) {
            if is_const || self.contents(variable.ty).has_unsized_array {
                variable.ty = Type::Error;
            }
            return;
        }
        self.check_copy(variable.ty, "initialisers for arrays", span);
        let must_be_constant = match storage {
            Storage::Local => is_const && !self.has(features::PACK_420),
            Storage::Global if self.dialect.is_lenient => false,
            Storage::Global if self.dialect.is_shadertoy => is_const,
            Storage::Global => is_const || !self.has(features::VARYING_GLOBAL_INITIALIZERS),
            Storage::Uniform if self.dialect.has_host_defaults => true,
            Storage::Uniform => {
                let instead = "set its value from the application";
                self.require_or(
                    features::UNIFORM_INITIALIZERS,
                    "initialisers for uniforms",
                    span,
                    instead,
                )
            }
            _ => {
                self.error(
                    span,
                    "an input, output or `shared` variable cannot have an initialiser",
                );
                false
            }
        };
        let scalar = variable
            .ty
            .basic()
            .filter(|ty| ty.is_scalar())
            .map(|ty| ty.scalar);
        self.has_specialization_constants |= layout.constant_id.is_some();
        let given = layout.constant_id.zip(scalar).and_then(|(id, scalar)| {
            let name = &self.tree.names[variable.name];
            match self.options.overrides.iter().rfind(|own| own.0 == name) {
                Some(&(_, number)) => Some(specialization::words_of_number(scalar, number)),
                None => Some(specialization::words(scalar, self.specialized(id)?, None)),
            }
        });
        let value = given.map_or(value, |words| self.literal(variable.ty, &words, span));
        variable.initializer = Some(value);
        variable.value = self.tree[value].value.filter(|_| is_const);
        if must_be_constant && self.tree[value].value.is_none() {
            self.not_constant(value, storage);
            if is_const {
                variable.ty = Type::Error;
            }
        }
    }

    #[cold]
    fn not_constant(&mut self, value: ExprId, storage: Storage) {
        let is_call = matches!(self.tree[value].kind, ExprKind::Call(..));
        let message = match is_call {
            true => "this must be a constant, and a call of your own function is not one",
            false => "this must be a constant",
        };
        self.error(self.span(value), message).help(match storage {
            Storage::Local => "remove `const`",
            Storage::Global => "declare a plain global, and give it its value in `main`",
            _ => "set its value from the application",
        });
    }

    /// The array with no length that a declaration in the same scope declares again.
    fn unsized_twin(&self, variable: &Variable) -> Option<VariableId> {
        let array = self.tree.types.as_array(variable.ty)?;
        let Symbol::Variable(id) = self.scopes.find_here(variable.name)?.symbol else {
            return None;
        };
        let earlier = self.tree.types.as_array(self.tree[id].ty)?;
        let is_alike = earlier.element == array.element
            && self.tree[id].qualifiers.storage == variable.qualifiers.storage;
        (earlier.length.is_none() && is_alike).then_some(id)
    }

    fn redeclare(&mut self, earlier: VariableId, variable: Variable) -> Option<VariableId> {
        let Variable {
            name,
            span,
            ty,
            initializer,
            ..
        } = variable;
        self.resize(earlier, ty, span);
        if self.scopes.is_global() || initializer.is_none() {
            self.tree.variables[earlier].initializer = initializer;
            return None;
        }
        // The initialiser runs here and replaces every element, so this is a new variable.
        let id = self.tree.variables.push(variable);
        self.scopes
            .bind(Identifier { name, span }, Symbol::Variable(id));
        Some(id)
    }

    /// Gives an array that had no length the type of a later declaration.
    pub(super) fn resize(&mut self, id: VariableId, ty: Type, span: Span) {
        let length = self.tree.types.as_array(ty).and_then(|array| array.length);
        if let (Some(length), Some(&index)) = (length, self.highest_indices.get(&(id, None)))
            && index >= length
        {
            self.error(
                span,
                format!("this array has already been used with index {index}"),
            );
        }
        self.tree.variables[id].ty = ty;
    }

    /// Holds SkSL's globals, and each function's locals, to Skia's limit.
    pub(super) fn count_scalars(&mut self, variable: &Variable, span: Span) {
        if !self.is_sksl() {
            return;
        }
        let (total, what) = match self.scopes.is_global() {
            true => (&mut self.global_scalars, "the globals"),
            false => (&mut self.body.scalars, "this function's variables"),
        };
        let limit = limits::sksl::SCALARS;
        let was_within = *total < limit;
        *total = total.saturating_add(self.tree.types.scalars(variable.ty));
        if was_within && *total >= limit {
            let name = &self.tree[variable.name];
            self.error(
                span,
                format!("with `{name}`, {what} have {limit} scalars or more"),
            );
        }
    }
}
