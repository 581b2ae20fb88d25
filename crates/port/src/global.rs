//! Uniforms, the other variables at file scope, and the names of all variables.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use shadelane_front::source::Span;
use shadelane_front::tree::{BuiltinVariable, Storage, VariableId};
use shadelane_front::types::{Scalar, Type};

use crate::array::Stored;
use crate::function::Body;
use crate::porter::Porter;
use crate::text::{Code, Lines, emit};
use crate::texture::is_plain_picture;

#[derive(Default)]
pub struct Globals {
    /// Each variable that the port has named so far.
    names: FxHashMap<VariableId, String>,
    wanted: Vec<VariableId>,
    declarations: FxHashMap<VariableId, Lines>,
    /// What must run first, since a global's own initialiser has to be a constant.
    pub setup: BTreeMap<VariableId, Lines>,
    /// The declarations that the original does not have.
    pub added_uniforms: Lines,
    pub added: Lines,
    /// An expression for the size of each sampler's picture.
    pub picture_sizes: BTreeMap<VariableId, String>,
    /// What to set each uniform to that had a default.
    pub defaults: BTreeMap<VariableId, String>,
    pub discard_flag: Option<String>,
}

impl Globals {
    pub fn name(&self, id: VariableId) -> Option<&str> {
        self.names.get(&id).map(String::as_str)
    }
}

impl Porter<'_> {
    pub fn is_uniform(&self, id: VariableId) -> bool {
        self.tree[id].qualifiers.storage == Storage::Uniform
    }

    pub fn find_global(&self, name: &str) -> Option<VariableId> {
        let mut globals = self.tree.units[0].globals.iter().copied();
        globals.find(|&id| &self.tree[self.tree[id].name] == name)
    }

    /// The name of a variable. Naming a global asks for it to be ported.
    pub fn variable_name(&mut self, id: VariableId) -> String {
        if let Some(name) = self.globals.name(id) {
            return name.to_owned();
        }
        let variable = &self.tree[id];
        let name = match (variable.builtin, variable.qualifiers.storage) {
            (Some(BuiltinVariable::FragCoord), _) => "glsl_FragCoord".to_owned(),
            (_, Storage::Output) if !self.sources.is_users(variable.span) => {
                self.names.fresh("glsl_FragColor")
            }
            (_, storage) if storage.is_in_function() => self.names.keep(variable.name),
            _ => self.names.keep_unless_builtin(variable.name),
        };
        if !variable.qualifiers.storage.is_in_function() {
            self.globals.wanted.push(id);
        }
        self.globals.names.insert(id, name.clone());
        name
    }

    /// Gives a local variable a name that no other has.
    pub fn rename(&mut self, id: VariableId) {
        let stem = self.names.keep(self.tree[id].name);
        self.globals.names.insert(id, self.names.fresh(&stem));
    }

    pub fn read_variable(&mut self, id: VariableId, span: Span) -> Code {
        use BuiltinVariable::*;
        let variable = &self.tree[id];
        let storage = variable.qualifiers.storage;
        match variable.builtin {
            None | Some(FragCoord | FragColor | FragData) => {}
            Some(FrontFacing) => return Code::atom("true"),
            Some(Plain) if storage == Storage::Input => {}
            Some(_) => {
                let what = format!("`{}`", &self.tree[variable.name]);
                return self.refuse(
                    span,
                    what,
                    "an SkSL shader has only a position and a colour",
                );
            }
        }
        let name = Code::atom(self.variable_name(id));
        match storage == Storage::Uniform && variable.ty.scalar() == Some(Scalar::Bool) {
            true => Code::call(&self.type_name(variable.ty), [name]),
            false => name,
        }
    }

    /// The user's uniforms stay whether or not they are read, so that the same inputs fit.
    pub fn keep_uniforms(&mut self) {
        for &id in &self.tree.units[0].globals {
            let variable = &self.tree[id];
            let is_expected =
                self.sources.is_users(variable.span) || &self.tree[variable.name] == "iTime";
            if self.is_uniform(id) && is_expected && self.uniform_type(id).is_some() {
                self.variable_name(id);
            }
        }
        while self.port_next_global() {}
    }

    /// A `float2` from the first of these uniforms that holds a size, or from a new one.
    pub fn size_uniform(&mut self, names: &[&str]) -> String {
        for name in names {
            let Some(id) = self.find_global(name).filter(|&id| self.is_uniform(id)) else {
                continue;
            };
            for (rows, suffix) in [(2, ""), (3, ".xy")] {
                if self.tree[id].ty == Type::vector(Scalar::Float, rows) {
                    return self.variable_name(id) + suffix;
                }
            }
        }
        let name = self.names.fresh(names[0]);
        emit!(self.globals.added_uniforms, "uniform float2 {name};");
        name
    }

    pub fn discard_flag(&mut self) -> String {
        let flag = self.globals.discard_flag.get_or_insert_with(|| {
            let name = self.names.fresh("isDiscarded");
            emit!(self.globals.added, "bool {name} = false;");
            name
        });
        flag.clone()
    }

    /// Ports one of the globals that have been asked for, if any is left.
    pub fn port_next_global(&mut self) -> bool {
        let Some(id) = self.globals.wanted.pop() else {
            return false;
        };
        self.body = Body::default();
        let variable = &self.tree[id];
        let lines = self.capture(variable.span, |this| match variable.qualifiers.storage {
            Storage::Uniform | Storage::Buffer => this.uniform(id),
            _ => this.global(id),
        });
        match variable.builtin {
            Some(_) => self.globals.added.append(lines),
            None => _ = self.globals.declarations.insert(id, lines),
        }
        true
    }

    pub fn write_global(&mut self, id: VariableId, out: &mut Lines) {
        let (tree, variable) = (self.tree, &self.tree[id]);
        if let Some(lines) = self.globals.declarations.remove(&id) {
            let last = variable
                .initializer
                .map_or(variable.span, |id| tree[id].span);
            self.comments.lead(0, variable.span, out);
            out.append(lines);
            self.comments.trail(last, out);
        }
    }

    /// The type that a uniform has in SkSL, if it can have one.
    fn uniform_type(&self, id: VariableId) -> Option<Type> {
        let ty = self.tree[id].ty;
        match (ty, self.tree.types.innermost(ty).basic()) {
            (Type::Texture(texture), _) => is_plain_picture(texture).then_some(ty),
            (Type::Basic(basic), _) if basic.scalar == Scalar::Bool => Some(basic.of(Scalar::Int)),
            (_, Some(basic)) if basic.is_matrix() => (basic.columns == basic.rows).then_some(ty),
            (_, Some(basic)) => (basic.scalar != Scalar::Bool).then_some(ty),
            _ => None,
        }
    }

    fn uniform(&mut self, id: VariableId) {
        let (variable, name) = (&self.tree[id], self.variable_name(id));
        let declaration = match self.uniform_type(id) {
            Some(Type::Texture(_)) => format!("shader {name}"),
            Some(ty) => self.declaration(ty, &name),
            None => {
                let help = "SkSL's uniforms are numbers, vectors, square matrices, arrays of \
                            those, and 2D pictures";
                self.refuse(variable.span, "a uniform or buffer of this type", help);
                return;
            }
        };
        emit!(self.out, "uniform {declaration};");
        let original = &self.tree[variable.name];
        if name != original {
            let message = format!("SkSL needs the word `{original}`, so this uniform is `{name}`");
            self.warn(variable.span, message, "set it by its new name");
        }
        let default = variable.initializer.and_then(|id| self.tree.constant(id));
        if let Some(words) = default.filter(|words| words.iter().any(|&word| word != 0)) {
            let value = match self.holds_array(variable.ty) {
                true => "its elements".to_owned(),
                false => self.value(variable.ty, words).to_string(),
            };
            self.globals
                .defaults
                .insert(id, format!("{name} to {value}"));
            let message = format!("a uniform has no default in SkSL, so `{name}` must be set");
            self.warn(variable.span, message, format!("set it to {value}"));
        }
    }

    fn global(&mut self, id: VariableId) {
        let (tree, variable) = (self.tree, &self.tree[id]);
        let ty = match variable.builtin {
            Some(BuiltinVariable::FragData) => tree.types.innermost(variable.ty),
            _ => variable.ty,
        };
        let is_input = variable.qualifiers.storage == Storage::Input;
        let is_constant = variable
            .initializer
            .is_none_or(|id| tree[id].value.is_some());
        let starts_again = variable.is_written && self.derivatives.are_named;
        if is_constant && ty == variable.ty && !(is_input || starts_again || self.holds_array(ty)) {
            return self.declare(id);
        }
        let name = self.variable_name(id);
        let declaration = self.declaration(ty, &name);
        emit!(self.out, "{declaration};");
        if !is_input {
            let stored = variable
                .initializer
                .map_or(Stored::Zero, Stored::Expression);
            let lines = self.capture(variable.span, |this| {
                this.store(Code::atom(name), ty, stored)
            });
            self.globals.setup.insert(id, lines);
        }
    }
}
