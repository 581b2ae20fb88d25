//! The type checker: a syntax tree to the typed tree, under the rules of a dialect.
//!
//! What is wrong is reported once and then has [`Type::Error`], which every rule lets pass.

mod access;
mod block;
mod builtin_table;
mod builtin_variable;
mod call;
mod channel;
mod colors;
mod constant;
mod construct;
mod convert;
mod defaults;
mod expression;
mod finish;
mod function;
mod habit;
mod interface;
mod layout;
mod layout_rules;
mod operator;
mod overload;
mod place;
mod precision;
mod qualifier;
mod requalify;
mod scope;
mod sksl;
mod statement;
mod structure;
mod suggest;
mod type_name;
mod unmatched;
mod variable;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ast::{self, Ast};
use crate::builtin::Overload;
use crate::dialect::{Dialect, Since, Stage};
use crate::names::Name;
use crate::source::Span;
use crate::token::Token;
use crate::tree::{ExprId, FunctionId, List, StmtKind, Tree, Unit, VariableId};
use crate::types::{Contents, Type};
use crate::{Diagnostic, Diagnostics, SourceMap, features, parser};

pub(crate) use colors::check_colors;
pub(crate) use suggest::{builtin_variables, common_types};

/// What the caller decides about a unit.
#[derive(Clone, Copy, Debug)]
pub struct Options<'a> {
    /// Whether the signature of an SkSL `main` may change the dialect's stage.
    pub infer_stage: bool,
    /// The bits of each specialisation constant that is set, by its `constant_id`.
    pub specialization: &'a [(u32, u32)],
    /// The values of those that are set by name.
    pub overrides: &'a [(&'a str, f64)],
    pub sources: &'a SourceMap,
}

/// Parses and checks tokens, of which the last is the end, and adds them to the tree as a unit.
pub fn check_unit(
    tree: &mut Tree,
    tokens: &[Token],
    mut dialect: Dialect,
    options: Options,
    diagnostics: &mut Diagnostics,
) {
    let (given_version, earlier_errors) = (dialect.version, diagnostics.error_count());
    let ast = parser::parse(tokens, &mut dialect, &tree.names, diagnostics);
    tree.exprs.reserve(ast.exprs.len());
    let mut checker = Checker {
        start: finish::Start {
            exprs: tree.exprs.len(),
            variables: tree.variables.len(),
            errors: earlier_errors,
        },
        scopes: scope::Scopes::new(tree.names.count()),
        tree,
        ast: &ast,
        dialect,
        raises_version: dialect.version != given_version,
        options,
        diagnostics,
        unit: Unit {
            dialect,
            items: Vec::new(),
            globals: Vec::new(),
            functions: Vec::new(),
            main: None,
            local_size: None,
            link_errors: Vec::new(),
            loop_iterations: Vec::new(),
            older_skia_refusals: Vec::new(),
        },
        overloads: FxHashMap::default(),
        skipped_names: ast.skipped_names.iter().copied().collect(),
        builtin_variables: FxHashMap::default(),
        interface: interface::State::default(),
        body: function::Body::default(),
        highest_indices: FxHashMap::default(),
        unread: Vec::new(),
        stored_to: FxHashSet::default(),
        has_specialization_constants: false,
        late_errors: Vec::new(),
        folded_scalars: 0,
        global_scalars: 0,
        candidates: Vec::new(),
        words: Vec::new(),
    };
    if dialect.stage == Stage::Compute {
        checker.require(features::COMPUTE, "compute shaders", Span::default());
    }
    for declaration in &ast.declarations {
        checker.declaration(declaration);
    }
    checker.finish();
}

struct Checker<'a> {
    tree: &'a mut Tree,
    ast: &'a Ast,
    dialect: Dialect,
    /// Whether SkSL's `#version` asked for more than the caller did.
    raises_version: bool,
    options: Options<'a>,
    diagnostics: &'a mut Diagnostics,
    start: finish::Start,
    unit: Unit,
    scopes: scope::Scopes,
    overloads: FxHashMap<Name, Vec<FunctionId>>,
    /// Names that a declaration with an error may have been meant to declare.
    skipped_names: FxHashSet<Name>,
    builtin_variables: FxHashMap<Name, VariableId>,
    interface: interface::State,
    body: function::Body,
    /// For each variable or block member that has no length yet.
    highest_indices: FxHashMap<(VariableId, Option<u32>), u32>,
    /// The expressions that name a place without reading it.
    unread: Vec<ExprId>,
    /// Those that name a place to store to. glslang lets `|=` update one that is `writeonly`.
    stored_to: FxHashSet<ExprId>,
    has_specialization_constants: bool,
    /// What Skia reports only of a program that has no other error.
    late_errors: Vec<Diagnostic>,
    folded_scalars: usize,
    global_scalars: u32,
    /// Room that each call and each constant uses again.
    candidates: Vec<Overload>,
    words: Vec<u32>,
}

impl Checker<'_> {
    /// Checks a declaration, and gives what it runs if it is in a function.
    fn declaration(&mut self, declaration: &ast::Declaration) -> StmtKind {
        if self.diagnostics.is_full() {
            return StmtKind::Empty;
        }
        match declaration {
            ast::Declaration::Variables(variables) => return self.variables(variables),
            ast::Declaration::Function(function) => self.function(function),
            ast::Declaration::Block(block) => self.interface_block(block),
            ast::Declaration::Precision(precision, ty) => self.default_precision(*precision, ty),
            ast::Declaration::Defaults(qualifiers, span) => self.defaults(qualifiers, *span),
            ast::Declaration::Requalify(qualifiers, names) => self.requalify(qualifiers, names),
        }
        StmtKind::Empty
    }

    fn is_sksl(&self) -> bool {
        self.dialect.is_sksl()
    }

    fn has(&self, feature: Since) -> bool {
        self.dialect.has(feature)
    }

    fn require(&mut self, feature: Since, what: &str, span: Span) -> bool {
        features::require(&self.dialect, feature, what, span, self.diagnostics)
    }

    /// As [`Self::require`], with a way to do without the feature.
    fn require_or(&mut self, feature: Since, what: &str, span: Span, instead: &str) -> bool {
        let has_it = self.has(feature);
        if !has_it {
            let error = features::missing(&self.dialect, feature, what, span, Some(instead));
            self.diagnostics.push(error);
        }
        has_it
    }

    fn error(&mut self, span: Span, message: impl Into<String>) -> &mut Diagnostic {
        self.diagnostics.error(span, message)
    }

    /// Reports an error, and gives an expression to stand for what had it.
    fn fail(&mut self, span: Span, message: impl Into<String>) -> ExprId {
        self.error(span, message);
        self.poison(span)
    }

    fn spell(&self, ty: Type) -> String {
        self.tree.type_name(ty, self.dialect.version.language())
    }

    fn spell_type_of(&self, id: ExprId) -> String {
        self.spell(self.ty(id))
    }

    fn ty(&self, id: ExprId) -> Type {
        self.tree[id].ty
    }

    fn span(&self, id: ExprId) -> Span {
        self.tree[id].span
    }

    fn is_poison(&self, id: ExprId) -> bool {
        self.ty(id) == Type::Error
    }

    fn contents(&self, ty: Type) -> Contents {
        self.tree.types.contents(ty)
    }

    fn list(&mut self, ids: &[ExprId]) -> List<ExprId> {
        self.tree.expr_lists.add(ids.iter().copied())
    }
}
