//! What each name means at the point being checked.

use super::Checker;
use crate::ast::Identifier;
use crate::builtin;
use crate::dialect::{Dialect, Version};
use crate::names::Name;
use crate::source::Span;
use crate::tree::{Precision, VariableId};
use crate::types::Type;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Symbol {
    Variable(VariableId),
    /// A member of a block that has no instance name.
    Member(VariableId, u32),
    Type(Type),
    Function,
    /// The name of a block, which only the application uses.
    Block,
}

#[derive(Clone, Copy)]
pub(super) struct Binding {
    pub name: Name,
    pub symbol: Symbol,
    pub span: Span,
    /// The binding that this one hides.
    hidden: Option<u32>,
}

/// Nested scopes, as one stack of bindings.
pub(super) struct Scopes {
    innermost: Vec<Option<u32>>,
    bindings: Vec<Binding>,
    /// For each type that has a default precision: its scope's depth and the precision, by age.
    precisions: Vec<(Type, Vec<(usize, Precision)>)>,
    /// Where in `bindings` each open scope starts.
    starts: Vec<usize>,
}

impl Scopes {
    pub fn new(names: usize) -> Self {
        Self {
            innermost: vec![None; names],
            bindings: Vec::with_capacity(32),
            precisions: Vec::new(),
            starts: Vec::new(),
        }
    }

    pub fn open(&mut self) {
        self.starts.push(self.bindings.len());
    }

    pub fn close(&mut self) {
        let depth = self.starts.len();
        let start = self.starts.pop().unwrap_or_default();
        for binding in self.bindings.drain(start..).rev() {
            self.innermost[binding.name.index()] = binding.hidden;
        }
        for (_, defaults) in &mut self.precisions {
            defaults.pop_if(|default| default.0 == depth);
        }
    }

    pub fn is_global(&self) -> bool {
        self.starts.is_empty()
    }

    fn position(&self, name: Name) -> Option<usize> {
        Some((*self.innermost.get(name.index())?)? as usize)
    }

    pub fn find(&self, name: Name) -> Option<Symbol> {
        Some(self.bindings[self.position(name)?].symbol)
    }

    /// The binding of a name in the innermost scope.
    pub fn find_here(&self, name: Name) -> Option<Binding> {
        let position = self.position(name)?;
        let start = self.starts.last().copied().unwrap_or_default();
        (position >= start).then(|| self.bindings[position])
    }

    pub fn bindings(&self) -> &[Binding] {
        &self.bindings
    }

    pub fn bind(&mut self, Identifier { name, span }: Identifier, symbol: Symbol) {
        let hidden = self.innermost[name.index()].replace(self.bindings.len() as u32);
        self.bindings.push(Binding {
            name,
            symbol,
            span,
            hidden,
        });
    }

    pub fn precision(&self, ty: Type) -> Option<Precision> {
        let (_, defaults) = self.precisions.iter().find(|entry| entry.0 == ty)?;
        defaults.last().map(|default| default.1)
    }

    pub fn set_precision(&mut self, ty: Type, precision: Precision) {
        let depth = self.starts.len();
        match self.precisions.iter_mut().find(|entry| entry.0 == ty) {
            Some((_, defaults)) => {
                defaults.pop_if(|default| default.0 == depth);
                defaults.push((depth, precision));
            }
            None => self.precisions.push((ty, vec![(depth, precision)])),
        }
    }
}

impl Checker<'_> {
    /// Binds a name in the innermost scope, unless that has it already.
    pub(super) fn declare(&mut self, identifier: Identifier, symbol: Symbol) {
        let Identifier { name, span } = identifier;
        if name == Name::NONE {
            return;
        }
        self.check_name(identifier);
        let spelling = &self.tree.names[name];
        let is_global = self.scopes.is_global();
        let is_global_type = is_global && matches!(symbol, Symbol::Type(_));
        let function = self
            .overloads
            .get(&name)
            .filter(|_| is_global_type)
            .map(|ids| self.tree[ids[0]].span);
        let earlier = self
            .scopes
            .find_here(name)
            .map(|binding| binding.span)
            .or(function);
        if let Some(earlier) = earlier {
            let message = format!("`{spelling}` is declared twice in one scope");
            self.error(span, message)
                .note(earlier, "first declared here");
            self.skipped_names.insert(name);
            // What follows in a function was written for the new variable.
            if !is_global {
                self.scopes.bind(identifier, symbol);
            }
            return;
        }
        let is_sksl_global = self.is_sksl() && is_global && symbol != Symbol::Function;
        if is_sksl_global && builtin::exists(spelling, &self.widest_sksl()) {
            let message = format!("`{spelling}` is the name of a built-in function");
            self.error(span, message).help("choose another name");
        }
        self.scopes.bind(identifier, symbol);
    }

    pub(super) fn check_name(&mut self, Identifier { name, span }: Identifier) {
        let spelling = &self.tree.names[name];
        if spelling.starts_with("gl_") {
            let message = format!("`{spelling}`: names that start with `gl_` are reserved");
            self.error(span, message);
        }
    }

    /// Skia declares every built-in function under both versions.
    pub(super) fn widest_sksl(&self) -> Dialect {
        Dialect::new(Version::Sksl(300), self.dialect.stage)
    }

    /// Whether a variable and a function may have the same name.
    pub(super) fn functions_have_own_names(&self) -> bool {
        self.dialect.version == Version::Desktop(110) || self.dialect.is_lenient
    }

    /// Whether declaring a function hides every built-in function of its name.
    pub(super) fn own_functions_hide_builtins(&self) -> bool {
        matches!(self.dialect.version, Version::Desktop(..130))
    }

    /// Whether a list of `what` may be this long. If not, reports it.
    pub(super) fn check_count(
        &mut self,
        count: usize,
        limit: usize,
        what: &str,
        span: Span,
    ) -> bool {
        if count > limit {
            self.error(span, format!("there are more than {limit} {what}"));
        }
        count <= limit
    }
}
