//! What an editor asks about a source, which may have errors.
//!
//! A word is resolved by its spelling and its place, and the tree only settles members and overloads.
//! So it works in macros, in skipped branches and in statements that did not parse.

mod completion;
mod symbols;

use std::sync::OnceLock;

use crate::names::Names;
use crate::source::{FileId, Origin, Span};
use crate::token::{Token, TokenKind};
use crate::tree::{ExprKind, Tree};
use crate::types::Type;
use crate::{
    Diagnostic, Diagnostics, Dialect, Language, Options, Source, SourceMap, builtin, check,
    compile, lexer,
};
pub use completion::Completion;
pub use symbols::{Kind, Symbol};

/// A checked source, with its includes.
pub struct Analysis {
    pub sources: SourceMap,
    /// In source order.
    pub diagnostics: Vec<Diagnostic>,
    pub symbols: Vec<Symbol>,
    tree: Tree,
    language: Language,
    /// Those of each file, once a question has needed them.
    tokens: Vec<OnceLock<Vec<Token>>>,
}

impl Analysis {
    pub fn new(unit: Source, options: &Options) -> Self {
        let outcome = compile::survey(unit, options);
        let (tree, macros) = outcome.value.unwrap_or_default();
        let symbols = symbols::list(&tree, &macros, &outcome.sources, options.language);
        Self {
            tokens: outcome.sources.files().map(|_| OnceLock::new()).collect(),
            sources: outcome.sources,
            diagnostics: outcome.diagnostics,
            symbols,
            tree,
            language: options.language,
        }
    }

    fn dialect(&self) -> Dialect {
        self.tree
            .units
            .first()
            .map_or(Dialect::lenient(crate::Stage::Fragment), |unit| {
                unit.dialect
            })
    }

    fn tokens(&self, file: FileId) -> &[Token] {
        self.tokens[file.0 as usize].get_or_init(|| {
            lexer::lex_file(
                &self.sources,
                file,
                self.language,
                &mut Names::default(),
                &mut Diagnostics::default(),
            )
        })
    }

    /// The word at an offset or just before it, and whether it follows a dot.
    fn word_at(&self, offset: u32) -> Option<(Span, bool)> {
        let tokens = self.tokens(self.sources.file_of(Span {
            start: offset,
            end: offset,
        })?);
        let is_there = |own: &Token| {
            own.kind == TokenKind::Identifier && (own.span.start..=own.span.end).contains(&offset)
        };
        let at = tokens.iter().position(is_there)?;
        Some((
            tokens[at].span,
            at > 0 && tokens[at - 1].kind == TokenKind::Dot,
        ))
    }

    /// The symbol that is named at an offset.
    pub fn symbol_at(&self, offset: u32) -> Option<&Symbol> {
        let (word, is_member) = self.word_at(offset)?;
        self.resolver(self.sources.text(word))(word, is_member)
    }

    /// Says what each word of one spelling stands for.
    fn resolver<'a>(&'a self, name: &str) -> impl Fn(Span, bool) -> Option<&'a Symbol> + use<'a> {
        let named = Vec::from_iter(self.symbols.iter().filter(|own| own.name == name));
        let (tree, spelled) = (&self.tree, self.tree.names.find(name));
        // Where a member's name ends or a call starts, and where that is declared.
        let uses = tree.exprs.iter().filter_map(|expr| match expr.kind {
            ExprKind::Member(base, member) => {
                let member = tree
                    .types
                    .as_struct(tree[base].ty)?
                    .members
                    .get(member as usize)?;
                (Some(member.name) == spelled).then_some((expr.span.end, member.span))
            }
            ExprKind::Call(id, _) => {
                (Some(tree[id].name) == spelled).then_some((expr.span.start, tree[id].span))
            }
            _ => None,
        });
        let uses = rustc_hash::FxHashMap::from_iter(uses);
        move |word, is_member| {
            let declared = uses.get(if is_member { &word.end } else { &word.start });
            let exact = named
                .iter()
                .find(|own| own.span == word)
                .or_else(|| named.iter().find(|own| Some(&own.span) == declared));
            let fits = |own: &&&Symbol| {
                if is_member {
                    own.kind == Kind::Member
                } else {
                    own.is_visible_at(word.start)
                }
            };
            let innermost = named
                .iter()
                .filter(fits)
                .rev()
                .max_by_key(|own| own.scope.map(|scope| scope.start));
            exact.or(innermost).copied()
        }
    }

    /// Every word that names a symbol, in the files that the user wrote.
    pub fn references(&self, symbol: &Symbol) -> Vec<Span> {
        let (resolve, mut found) = (self.resolver(&symbol.name), Vec::new());
        for file in self
            .sources
            .files()
            .filter(|&own| self.sources.file(own).origin == Origin::User)
        {
            let mut is_member = false;
            for token in self.tokens(file) {
                let is_named = token.kind == TokenKind::Identifier
                    && self.sources.text(token.span) == symbol.name;
                if is_named
                    && resolve(token.span, is_member).is_some_and(|own| own.span == symbol.span)
                {
                    found.push(token.span);
                }
                is_member = token.kind == TokenKind::Dot;
            }
        }
        found
    }

    /// The word at an offset, and its declaration, its type or its signatures, as code.
    pub fn hover(&self, offset: u32) -> Option<(Span, String)> {
        let (word, is_member) = self.word_at(offset)?;
        let name = self.sources.text(word);
        let mut exprs = self.tree.exprs.iter().filter(|own| own.ty != Type::Error);
        if is_member
            && let Some(swizzle) = exprs
                .clone()
                .find(|own| own.span.end == word.end && matches!(own.kind, ExprKind::Swizzle(..)))
        {
            return Some((word, format!("{} {name}", self.spell(swizzle.ty))));
        }
        let call = exprs.find_map(|own| match own.kind {
            ExprKind::Builtin(_, arguments) if own.span.start == word.start => {
                Some((own.ty, arguments))
            }
            _ => None,
        });
        if let Some((result, arguments)) = call.filter(|_| builtin::exists(name, &self.dialect())) {
            let types = Vec::from_iter(
                self.tree[arguments]
                    .iter()
                    .map(|&id| self.spell(self.tree[id].ty)),
            );
            return Some((
                word,
                format!("{} {name}({})", self.spell(result), types.join(", ")),
            ));
        }
        if let Some(symbol) = self.resolver(name)(word, is_member) {
            return Some((word, symbol.declaration.clone()));
        }
        let dialect = self.dialect();
        let variable = check::builtin_variables(&dialect).find(|own| own.0 == name);
        let text = variable.map_or_else(
            || builtin::signatures(name, &dialect, &[]).join("\n"),
            |(_, ty)| format!("{ty} {name}"),
        );
        (!text.is_empty()).then_some((word, text))
    }

    fn spell(&self, ty: Type) -> String {
        self.tree.type_name(ty, self.language)
    }
}
