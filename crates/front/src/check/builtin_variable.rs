//! GLSL's built-in variables. Each is declared when a unit first names it.

use super::Checker;
use super::builtin_table::{CONSTANTS, Row, STRUCTS, VARIABLES};
use super::qualifier::Written;
use crate::ast::{self, Identifier};
use crate::source::Span;
use crate::tree::{BuiltinVariable, Flags, Precision, Qualifiers, Storage, Variable, VariableId};
use crate::types::{Member, Scalar, Struct, Type};
use crate::words::builtin_type;
use crate::{Stage, features};

/// The built-in variables of all dialects, leaving out the numbered and derived ones.
pub(super) fn names() -> impl Iterator<Item = &'static str> {
    let variables = VARIABLES.iter().flat_map(|row| row.names.split(' '));
    variables.chain(["gl_WorkGroupSize"])
}

const PER_VERTEX: &str = "gl_Position gl_PointSize gl_ClipDistance gl_ClipVertex gl_FrontColor \
    gl_BackColor gl_FrontSecondaryColor gl_BackSecondaryColor gl_TexCoord gl_FogFragCoord";

fn is_per_vertex(spelling: &str) -> bool {
    PER_VERTEX.split(' ').any(|name| name == spelling)
}

impl Checker<'_> {
    pub(super) fn builtin_variable(
        &mut self,
        Identifier { name, span }: Identifier,
    ) -> Option<VariableId> {
        if let Some(&id) = self.builtin_variables.get(&name) {
            return Some(id);
        }
        let spelling = &self.tree[name];
        if !spelling.starts_with("gl_")
            || self.interface.per_vertex.is_some() && is_per_vertex(spelling)
        {
            return None;
        }
        let mut variable = Variable::new(name, Span::default(), Type::Error, Qualifiers::default());
        variable.builtin = Some(BuiltinVariable::Plain);
        let is_here = |row: &&Row| {
            row.names.split(' ').any(|one| one == spelling) && row.is_in(&self.dialect)
        };
        if let Some(row) = VARIABLES.iter().find(is_here) {
            variable.ty = self.table_type(row.ty);
            variable.builtin = Some(row.meaning);
            variable.qualifiers.storage = row.storage;
            let is_high = self.has(features::MODERN) || row.meaning != BuiltinVariable::FragColor;
            let precision = if is_high {
                Precision::High
            } else {
                Precision::Medium
            };
            variable.qualifiers.precision = Some(precision).filter(|_| variable.ty != Type::BOOL);
        } else {
            let (scalar, words) = self.builtin_constant(spelling.to_owned().as_str(), span)?;
            variable.ty = Type::vector(scalar, words.len() as u8);
            variable.value = Some(self.tree.words.add(words));
            variable.qualifiers.storage = Storage::Global;
            variable.qualifiers.flags = Flags::CONST;
        }
        let id = self.tree.variables.push(variable);
        self.unit.globals.push(id);
        self.builtin_variables.insert(name, id);
        Some(id)
    }

    fn builtin_constant(&mut self, spelling: &str, span: Span) -> Option<(Scalar, Vec<u32>)> {
        if spelling == "gl_WorkGroupSize" && self.dialect.stage == Stage::Compute {
            if self.unit.local_size.is_none() {
                self.error(
                    span,
                    "`gl_WorkGroupSize` is used before `layout(local_size_x = ...) in;`",
                );
            }
            let size = self.unit.local_size.map_or([1; 3], |(size, _)| size);
            return Some((Scalar::Uint, size.to_vec()));
        }
        let name = spelling.strip_prefix("gl_")?;
        let (.., value) = CONSTANTS.iter().find(|(since, names, _)| {
            self.has(*since) && names.split(' ').any(|one| one == name)
        })?;
        Some((
            Scalar::Int,
            value.iter().map(|word| word.cast_unsigned()).collect(),
        ))
    }

    /// Reads a type as the table spells it, such as `vec4[8]` or `gl_FogParameters`.
    fn table_type(&mut self, spelling: &str) -> Type {
        if let Some((element, length)) = spelling
            .strip_suffix(']')
            .and_then(|rest| rest.split_once('['))
        {
            let element = self.table_type(element);
            return self.tree.types.array_of(element, length.parse().ok());
        }
        let Some((_, groups)) = STRUCTS.iter().find(|(name, _)| *name == spelling) else {
            return builtin_type(spelling).map_or(Type::Error, |(ty, _)| ty);
        };
        let name = self.tree.names.intern(spelling);
        if let Some(&ty) = self.interface.builtin_structs.get(&name) {
            return ty;
        }
        let mut members = Vec::new();
        for (ty, names) in *groups {
            let ty = self.table_type(ty);
            members.extend(names.split(' ').map(|name| Member {
                name: self.tree.names.intern(name),
                span: Span::default(),
                ty,
                qualifiers: Qualifiers::default(),
            }));
        }
        let ty = Type::Struct(self.tree.types.add_struct(Struct {
            name,
            span: Span::default(),
            members,
            is_block: false,
        }));
        self.interface.builtin_structs.insert(name, ty);
        ty
    }

    /// A struct type such as `gl_FogParameters`.
    pub(super) fn builtin_struct(&mut self, identifier: Identifier) -> Option<Type> {
        let (name, _) = STRUCTS
            .iter()
            .find(|(name, _)| *name == &self.tree[identifier.name])?;
        let is_used = |row: &Row| row.ty.starts_with(name) && row.is_in(&self.dialect);
        VARIABLES.iter().any(is_used).then(|| self.table_type(name))
    }

    /// A declaration at file scope whose name starts with `gl_`.
    pub(super) fn redeclare_builtin(
        &mut self,
        identifier: Identifier,
        written: &Written,
        ty: Type,
    ) {
        let Some(id) = self.builtin_variable(identifier) else {
            return self.check_name(identifier);
        };
        let (variable, new) = (&self.tree[id], written.qualifiers);
        let conventions = Flags::ORIGIN_UPPER_LEFT | Flags::PIXEL_CENTER_INTEGER;
        let is_unsized = self.contents(variable.ty).has_unsized_array;
        let is_allowed = match variable.builtin {
            _ if new.flags.has(conventions)
                && variable.builtin != Some(BuiltinVariable::FragCoord) =>
            {
                false
            }
            Some(BuiltinVariable::FragCoord) => self.has(features::COORDINATE_CONVENTIONS),
            Some(BuiltinVariable::FragDepth) => self.has(features::DEPTH_LAYOUTS),
            Some(BuiltinVariable::Position | BuiltinVariable::PointSize) => {
                self.has(features::VARYING_LOCATIONS)
            }
            Some(BuiltinVariable::Plain) => {
                is_unsized
                    || self.has(features::MODERN) && self.tree[identifier.name].ends_with("Color")
            }
            _ => false,
        };
        let old = variable.qualifiers;
        let was_redeclared = old.flags.has(Flags::REDECLARED);
        let differs = (old.flags & conventions, old.layout.depth)
            != (new.flags & conventions, new.layout.depth);
        let problem = if !is_allowed {
            "cannot be declared again like this"
        } else if new.storage != old.storage {
            "must keep its storage qualifier"
        } else if self.interface.per_vertex.is_some() {
            "was already declared in `gl_PerVertex`"
        } else if was_redeclared && differs {
            "was declared with another layout before"
        } else if variable.is_read
            && !was_redeclared
            && variable.builtin != Some(BuiltinVariable::Plain)
        {
            "must be declared before it is used"
        } else {
            self.check_storage(&new, ty, identifier.span);
            return self.amend_builtin(id, identifier.span, new, ty);
        };
        self.error(
            identifier.span,
            format!("`{}` {problem}", &self.tree[identifier.name]),
        );
    }

    fn amend_builtin(&mut self, id: VariableId, span: Span, new: Qualifiers, ty: Type) {
        let old = self.tree[id].ty;
        if self.complete(old, ty) != ty && ty != Type::Error {
            self.error(
                span,
                format!("this built-in variable has type `{}`", self.spell(old)),
            );
            return;
        }
        self.resize(id, ty, span);
        let variable = &mut self.tree.variables[id];
        variable.span = span;
        variable.qualifiers.flags |= new.flags | Flags::REDECLARED;
        variable.qualifiers.interpolation = new.interpolation;
        variable.qualifiers.layout.depth = new.layout.depth;
    }

    /// `out gl_PerVertex { ... };`
    pub(super) fn redeclare_per_vertex(&mut self, block: &ast::Block, members: &[Member]) {
        let span = block.identifier.span;
        let is_taken = |&id: &VariableId| {
            self.tree[id].is_read && is_per_vertex(&self.tree[self.tree[id].name])
        };
        if self.interface.per_vertex.is_some() || self.builtin_variables.values().any(is_taken) {
            self.error(
                span,
                "`gl_PerVertex` may be declared once, before any use of its members",
            );
        } else if let Some(instance) = &block.instance {
            self.error(
                instance.identifier.span,
                "`gl_PerVertex` takes no instance name here",
            );
        }
        for &Member {
            name,
            span,
            ty,
            qualifiers,
        } in members
        {
            match self.builtin_variable(Identifier { name, span }) {
                Some(id) if is_per_vertex(&self.tree[name]) => {
                    self.amend_builtin(id, span, qualifiers, ty)
                }
                _ => _ = self.error(span, "`gl_PerVertex` has no such member"),
            }
        }
        self.interface.per_vertex = Some(span);
    }
}
