//! The answer to each question of an editor's.

use lsp_types::{
    CompletionItem, CompletionItemKind, DocumentSymbol, Hover, HoverContents, Location,
    MarkupContent, MarkupKind, SymbolInformation, SymbolKind, TextDocumentPositionParams, Url,
};
use shadelane::analysis::{Analysis, Completion, Kind, Span, Symbol};

use super::places::{name_of, offset, range};
use super::workspace::{Workspace, files_named};

fn kinds(kind: Kind) -> (SymbolKind, CompletionItemKind) {
    match kind {
        Kind::Variable => (SymbolKind::VARIABLE, CompletionItemKind::VARIABLE),
        Kind::Constant | Kind::Macro => (SymbolKind::CONSTANT, CompletionItemKind::CONSTANT),
        Kind::Function => (SymbolKind::FUNCTION, CompletionItemKind::FUNCTION),
        Kind::Struct => (SymbolKind::STRUCT, CompletionItemKind::STRUCT),
        Kind::Member => (SymbolKind::FIELD, CompletionItemKind::FIELD),
        Kind::Keyword => (SymbolKind::KEY, CompletionItemKind::KEYWORD),
    }
}

impl Workspace<'_> {
    /// Each analysis that has a place, and the offset that it has there.
    fn at(&self, place: &TextDocumentPositionParams) -> Vec<(&Analysis, u32)> {
        let (name, mut found) = (name_of(&place.text_document.uri), Vec::new());
        for analysis in self.analyses() {
            for file in files_named(analysis, &name) {
                let (sources, whole) = (&analysis.sources, analysis.sources.file(file).span);
                let at = offset(sources, file, place.position);
                // An effect in a host's file has only blanks before it, and nothing after it.
                let has_begun = !sources
                    .text(Span {
                        end: (at + 1).min(whole.end),
                        ..whole
                    })
                    .trim_start()
                    .is_empty();
                if has_begun
                    && sources.line(Span { start: at, end: at })
                        == place.position.line.saturating_add(1)
                {
                    found.push((analysis, at));
                }
            }
        }
        found
    }

    pub fn hover(&self, place: &TextDocumentPositionParams) -> Option<Hover> {
        self.at(place).into_iter().find_map(|(analysis, at)| {
            let (span, code) = analysis.hover(at)?;
            let value = format!("```glsl\n{}\n```", code.replace('`', "'"));
            let contents = HoverContents::Markup(MarkupContent {
                kind: MarkupKind::Markdown,
                value,
            });
            Some(Hover {
                contents,
                range: Some(range(&analysis.sources, span)),
            })
        })
    }

    pub fn definition(&self, place: &TextDocumentPositionParams) -> Option<Location> {
        self.at(place)
            .into_iter()
            .find_map(|(analysis, at)| self.location(analysis, analysis.symbol_at(at)?.span))
    }

    /// In every open program that has the same declaration.
    pub fn references(
        &self,
        place: &TextDocumentPositionParams,
        with_declaration: bool,
    ) -> Option<Vec<Location>> {
        let (owner, wanted) = self
            .at(place)
            .into_iter()
            .find_map(|(analysis, at)| Some((analysis, analysis.symbol_at(at)?)))?;
        let (declared, mut found) = (self.location(owner, wanted.span), Vec::new());
        for analysis in self
            .analyses()
            .filter(|own| declared.is_some() || std::ptr::eq(*own, owner))
        {
            let is_same = |own: &&Symbol| {
                own.name == wanted.name && self.location(analysis, own.span) == declared
            };
            let spans = analysis
                .symbols
                .iter()
                .find(is_same)
                .map_or(Vec::new(), |own| analysis.references(own));
            found.extend(
                spans
                    .into_iter()
                    .filter_map(|span| self.location(analysis, span)),
            );
        }
        found.sort_by(|a, b| (&a.uri, a.range.start).cmp(&(&b.uri, b.range.start)));
        found.dedup();
        found.retain(|own| with_declaration || Some(own) != declared.as_ref());
        Some(found)
    }

    pub fn completions(&self, place: &TextDocumentPositionParams) -> Option<Vec<CompletionItem>> {
        let (analysis, at) = *self.at(place).first()?;
        let item = |Completion { word, kind, detail }| CompletionItem {
            label: word,
            kind: Some(kinds(kind).1),
            detail: Some(detail).filter(|own| !own.is_empty()),
            ..CompletionItem::default()
        };
        Some(analysis.completions(at).into_iter().map(item).collect())
    }

    /// What is declared outside functions, once each.
    fn globals(
        &self,
        is_wanted: impl Fn(&Analysis, &Symbol) -> bool,
    ) -> Vec<(Location, &Analysis, &Symbol)> {
        let symbols = self
            .analyses()
            .flat_map(|analysis| analysis.symbols.iter().map(move |own| (analysis, own)));
        let wanted =
            symbols.filter(|(analysis, own)| own.scope.is_none() && is_wanted(analysis, own));
        let mut all = Vec::from_iter(wanted.filter_map(|(analysis, own)| {
            Some((self.location(analysis, own.span)?, analysis, own))
        }));
        all.sort_by(|a, b| (&a.0.uri, a.0.range.start).cmp(&(&b.0.uri, b.0.range.start)));
        all.dedup_by(|a, b| a.0 == b.0);
        all
    }

    #[expect(
        deprecated,
        reason = "the protocol's type has a field that it no longer uses"
    )]
    pub fn outline(&self, uri: &Url) -> Vec<DocumentSymbol> {
        let name = name_of(uri);
        let is_here = |analysis: &Analysis, own: &Symbol| {
            analysis
                .sources
                .file_of(own.span)
                .is_some_and(|file| analysis.sources.file(file).name == name)
        };
        let mut outline: Vec<DocumentSymbol> = Vec::new();
        for (place, analysis, symbol) in self.globals(is_here) {
            let own = DocumentSymbol {
                name: symbol.name.clone(),
                detail: Some(symbol.declaration.clone()).filter(|_| symbol.kind != Kind::Struct),
                kind: kinds(symbol.kind).0,
                tags: None,
                deprecated: None,
                range: range(&analysis.sources, symbol.extent),
                selection_range: place.range,
                children: None,
            };
            match outline
                .last_mut()
                .filter(|last| last.kind == SymbolKind::STRUCT && last.range.end >= own.range.end)
            {
                Some(owner) => owner.children.get_or_insert_default().push(own),
                None => outline.push(own),
            }
        }
        outline
    }

    #[expect(
        deprecated,
        reason = "the protocol's type has a field that it no longer uses"
    )]
    pub fn search(&self, query: &str) -> Vec<SymbolInformation> {
        let query = query.to_lowercase();
        let found = self
            .globals(|_, own| own.name.to_lowercase().contains(&query))
            .into_iter();
        let describe = |(location, _, own): (Location, _, &Symbol)| SymbolInformation {
            name: own.name.clone(),
            kind: kinds(own.kind).0,
            tags: None,
            deprecated: None,
            location,
            container_name: None,
        };
        found.map(describe).collect()
    }
}
