//! Everything that a source declares, and where each name can be seen.

use shadelane_ir::Table;

use crate::source::{Span, join};
use crate::tree::{Item, StmtKind, Storage, Tree, VariableId};
use crate::types::Type;
use crate::{Language, SourceMap};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Variable,
    Constant,
    Function,
    Struct,
    Member,
    Macro,
    Keyword,
}

#[derive(Clone, Debug)]
pub struct Symbol {
    pub name: String,
    pub kind: Kind,
    /// Of its name.
    pub span: Span,
    /// Of all of it.
    pub extent: Span,
    /// Such as `uniform float gain`.
    pub declaration: String,
    /// Where a local can be seen.
    pub scope: Option<Span>,
    pub(super) ty: Type,
}

impl Symbol {
    pub fn is_visible_at(&self, offset: u32) -> bool {
        self.kind != Kind::Member
            && self
                .scope
                .is_none_or(|scope| (scope.start..=scope.end).contains(&offset))
    }
}

fn on_one_line(text: &str) -> String {
    Vec::from_iter(text.split_whitespace()).join(" ")
}

/// Where the scope of each local and parameter ends.
fn scope_ends(tree: &Tree) -> Table<VariableId, Option<u32>> {
    let mut ends = Table::filled(None, tree.variables.len());
    for statement in tree.stmts.iter() {
        let (inner, own) = match statement.kind {
            StmtKind::Block(body) => (tree[body].to_vec(), None),
            StmtKind::For {
                start, declared, ..
            } => (Vec::from_iter(start), declared),
            StmtKind::While { declared, .. } => (Vec::new(), declared),
            StmtKind::Switch(_, cases) => (
                tree[cases]
                    .iter()
                    .flat_map(|case| &tree[case.body])
                    .copied()
                    .collect(),
                None,
            ),
            _ => continue,
        };
        for &id in inner.iter().flat_map(|&id| tree.declared(id)).chain(&own) {
            ends[id] = Some(statement.span.end);
        }
    }
    for function in tree.functions.iter() {
        let end = function
            .body
            .map_or(function.header.end, |body| tree[body].span.end);
        tree[function.parameters]
            .iter()
            .for_each(|&id| ends[id] = Some(end));
    }
    ends
}

pub(super) fn list(
    tree: &Tree,
    macros: &[Span],
    sources: &SourceMap,
    language: Language,
) -> Vec<Symbol> {
    let symbol = |name: &str, kind, span, declaration, ty| Symbol {
        name: name.to_owned(),
        kind,
        span,
        extent: span,
        declaration,
        scope: None,
        ty,
    };
    let typed = |ty, name| format!("{} {}", tree.type_name(ty, language), &tree[name]);
    let (mut all, ends) = (Vec::new(), scope_ends(tree));
    let mut structs = Vec::new();
    for (id, variable) in tree.variables.entries() {
        let storage = variable.qualifiers.storage;
        let prefix = match storage {
            _ if variable.value.is_some() => "const ",
            Storage::Uniform => "uniform ",
            Storage::Input => "in ",
            Storage::Output => "out ",
            _ => storage.parameter_prefix(),
        };
        let mut declaration = format!("{prefix}{}", typed(variable.ty, variable.name));
        if let Some(value) = variable
            .initializer
            .filter(|_| variable.value.is_some() && !variable.ty.is_array())
        {
            declaration += &format!(" = {}", on_one_line(sources.text(tree[value].span)));
        }
        let kind = if variable.value.is_some() {
            Kind::Constant
        } else {
            Kind::Variable
        };
        let scope = storage.is_in_function().then(|| Span {
            start: variable.span.start,
            end: ends[id].unwrap_or(variable.span.end),
        });
        all.push(Symbol {
            scope,
            ..symbol(
                &tree[variable.name],
                kind,
                variable.span,
                declaration,
                variable.ty,
            )
        });
        if let Type::Struct(id) = tree.types.innermost(variable.ty) {
            structs.push((id, tree[variable.name].is_empty() && tree[id].is_block));
        }
    }
    let items = tree.units.iter().flat_map(|unit| &unit.items);
    structs.extend(items.filter_map(|item| {
        if let Item::Struct(id) = *item {
            Some((id, false))
        } else {
            None
        }
    }));
    let mut seen = rustc_hash::FxHashSet::default();
    for (id, has_bare_members) in structs.into_iter().filter(|own| seen.insert(own.0)) {
        let (definition, kind) = (
            &tree[id],
            if has_bare_members {
                Kind::Variable
            } else {
                Kind::Member
            },
        );
        let members = Vec::from_iter(definition.members.iter().map(|own| {
            symbol(
                &tree[own.name],
                kind,
                own.span,
                typed(own.ty, own.name),
                own.ty,
            )
        }));
        let body = String::from_iter(
            members
                .iter()
                .map(|own| format!("    {};\n", own.declaration)),
        );
        let declaration = format!("struct {} {{\n{body}}}", &tree[definition.name]);
        let extent = members
            .iter()
            .fold(definition.span, |all, own| join(all, own.span));
        all.push(Symbol {
            extent,
            ..symbol(
                &tree[definition.name],
                Kind::Struct,
                definition.span,
                declaration,
                Type::Struct(id),
            )
        });
        all.extend(members);
    }
    for function in tree.functions.iter() {
        let extent = function.body.map_or(function.header, |body| {
            join(function.header, tree[body].span)
        });
        let declaration = on_one_line(sources.text(function.header));
        all.push(Symbol {
            extent: join(extent, function.span),
            ..symbol(
                &tree[function.name],
                Kind::Function,
                function.span,
                declaration,
                function.result,
            )
        });
    }
    for &span in macros {
        let Some(file) = sources.file_of(span) else {
            continue;
        };
        let line = sources.text(sources.line_span(file, sources.line(span)));
        all.push(symbol(
            sources.text(span),
            Kind::Macro,
            span,
            line.trim().to_owned(),
            Type::Error,
        ));
    }
    all.retain(|own| !own.name.is_empty());
    all
}
