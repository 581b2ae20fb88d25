//! The open documents, and what is known of each.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use anyhow::Result;
use lsp_types::{
    Diagnostic, DiagnosticRelatedInformation, DiagnosticSeverity, Location,
    PublishDiagnosticsParams, Url,
};
use shadelane::analysis::{Analysis, FileId, Origin, Span};
use shadelane::files::has_extension;
use shadelane::project::Sources;
use shadelane::{CompileOptions, Dialect, Included, Language, Severity, Source, embedded};

use super::places::{canonical, name_of, range};
use crate::source::SourceArguments;

pub struct Workspace<'a> {
    arguments: &'a SourceArguments,
    /// By name.
    documents: BTreeMap<String, Document>,
    /// What each file was last said to have.
    published: BTreeMap<Url, Vec<Diagnostic>>,
    /// The documents that have changed since then.
    changed: BTreeSet<String>,
}

struct Document {
    uri: Url,
    language: String,
    text: String,
    /// One for each effect or pass. `None` after a change.
    analyses: Option<Vec<Analysis>>,
}

/// The files of an analysis that have this name.
pub fn files_named<'a>(analysis: &'a Analysis, name: &'a str) -> impl Iterator<Item = FileId> + 'a {
    analysis
        .sources
        .files()
        .filter(move |&file| analysis.sources.file(file).name == name)
}

impl<'a> Workspace<'a> {
    pub fn new(arguments: &'a SourceArguments) -> Self {
        Self {
            arguments,
            documents: BTreeMap::new(),
            published: BTreeMap::new(),
            changed: BTreeSet::new(),
        }
    }

    pub fn open(&mut self, uri: Url, language: String, text: String) {
        let name = name_of(&uri);
        self.documents.insert(
            name.clone(),
            Document {
                uri,
                language,
                text,
                analyses: None,
            },
        );
        self.forget(name);
    }

    pub fn change(&mut self, uri: &Url, text: String) {
        let name = name_of(uri);
        if let Some(document) = self.documents.get_mut(&name) {
            (document.text, document.analyses) = (text, None);
            self.forget(name);
        }
    }

    pub fn close(&mut self, uri: &Url) {
        self.documents.remove(&name_of(uri));
        self.forget(name_of(uri));
    }

    /// Files may have changed on disk.
    pub fn forget_all(&mut self) {
        self.documents
            .values_mut()
            .for_each(|document| document.analyses = None);
        self.changed.insert(String::new());
    }

    /// Drops what was worked out from a file.
    fn forget(&mut self, name: String) {
        for document in self.documents.values_mut() {
            document.analyses.take_if(|all| {
                all.iter()
                    .any(|own| files_named(own, &name).next().is_some())
            });
        }
        self.changed.insert(name);
    }

    pub fn analyze(&mut self) {
        let stale = self.documents.iter().filter(|own| own.1.analyses.is_none());
        for name in Vec::from_iter(stale.map(|own| own.0.clone())) {
            let analyses = self.analyses_of(&name).unwrap_or_default();
            self.documents
                .entry(name)
                .and_modify(|document| document.analyses = Some(analyses));
        }
    }

    fn analyses_of(&self, name: &str) -> Result<Vec<Analysis>> {
        let (document, path) = (&self.documents[name], Path::new(name));
        let analyze =
            |units: &[Source], options: &CompileOptions| self.with_open_texts(units[0], options);
        if self.arguments.is_host(path) {
            let effects = embedded::effects(path, &document.text)
                .into_iter()
                .map(|effect| {
                    let is_whole = effect.unknown_line.is_none();
                    let mut analysis = self
                        .arguments
                        .with_effect(path, effect)?
                        .with_options(true, analyze);
                    analysis.diagnostics.retain(|_| is_whole);
                    Ok(analysis)
                });
            return effects.collect();
        }
        if let Some((project, passes)) = project_of(path) {
            let files = passes
                .iter()
                .map(|pass| self.arguments.read(&project)?.of_pass(Some(pass)));
            return files
                .map(|file| Ok(file?.with_options(true, analyze)))
                .collect();
        }
        let by_editor = Dialect::of_language(&document.language, None)
            .filter(|_| Dialect::of_file(path).is_none());
        let file = match by_editor {
            Some(dialect) => self
                .arguments
                .with_dialect(path, document.text.clone(), dialect),
            None => self.arguments.with_text(path, document.text.clone())?,
        };
        let is_read = |language| {
            matches!(language, Language::Sksl | Language::Glsl)
                && Dialect::of_file(path).or(by_editor).is_some()
        };
        Ok(Vec::from_iter(file.with_options(true, |units, options| {
            is_read(options.language).then(|| analyze(units, options))
        })))
    }

    /// Analyses a unit with what the editor has of each file, in place of what is saved.
    fn with_open_texts(&self, unit: Source, options: &CompileOptions) -> Analysis {
        let open_text = |name: &str| {
            self.documents
                .get(name)
                .map(|own| &own.text)
                .filter(|_| !self.arguments.is_host(name.as_ref()))
        };
        let include = |wanted: &str, includer: &str| {
            let found = options.include.ok_or("this source has no folder")?(wanted, includer)?;
            Ok(Included {
                text: open_text(&found.name).cloned().unwrap_or(found.text),
                name: found.name,
            })
        };
        let saved = Vec::from_iter(options.preludes.iter().chain([&unit]));
        let names = Vec::from_iter(saved.iter().map(|own| canonical(own.name.as_ref())));
        let sources = saved
            .iter()
            .zip(&names)
            .map(|(own, name)| Source::new(name, open_text(name).map_or(own.text, |text| text)));
        let sources = Vec::from_iter(sources);
        let (unit, preludes) = sources.split_last().expect("it has the unit");
        Analysis::new(
            *unit,
            &CompileOptions {
                include: Some(&include),
                preludes,
                ..*options
            },
        )
    }

    /// A document that another includes is known through that one, which may declare what it needs.
    pub fn analyses(&self) -> impl Iterator<Item = &Analysis> {
        let includes = |owner: &Document, name: &str| {
            owner
                .analyses
                .iter()
                .flatten()
                .any(|own| files_named(own, name).next().is_some())
        };
        let is_part = move |name: &String, own: &Document| {
            self.documents.iter().any(|(other_name, other)| {
                other_name != name && includes(other, name) && !includes(own, other_name)
            })
        };
        let wholes = self
            .documents
            .iter()
            .filter(move |(name, own)| !is_part(name, own));
        wholes.flat_map(|(_, document)| document.analyses.iter().flatten())
    }

    /// `None` for what no file holds, such as a host's declarations.
    pub fn location(&self, analysis: &Analysis, span: Span) -> Option<Location> {
        let file = analysis.sources.file(analysis.sources.file_of(span)?);
        let open = self.documents.get(&file.name).map(|own| own.uri.clone());
        let uri = open
            .or_else(|| Url::from_file_path(&file.name).ok())
            .filter(|_| file.origin == Origin::User)?;
        Some(Location::new(uri, range(&analysis.sources, span)))
    }

    /// The diagnostics of each file that has changed, or whose diagnostics have.
    pub fn news(&mut self) -> Vec<PublishDiagnosticsParams> {
        if self.changed.is_empty() {
            return Vec::new();
        }
        self.analyze();
        let known = self
            .published
            .keys()
            .chain(self.documents.values().map(|own| &own.uri));
        let mut all = BTreeMap::from_iter(known.map(|uri| (uri.clone(), Vec::new())));
        for analysis in self.analyses() {
            let first = analysis
                .sources
                .files()
                .next()
                .map(|file| analysis.sources.file(file).span.start);
            let top = first.and_then(|start| self.location(analysis, Span { start, end: start }));
            for own in &analysis.diagnostics {
                let Some(place) = self.location(analysis, own.span).or(top.clone()) else {
                    continue;
                };
                let notes = own.notes.iter().filter_map(|(span, message)| {
                    Some(DiagnosticRelatedInformation {
                        location: self.location(analysis, *span)?,
                        message: message.clone(),
                    })
                });
                let diagnostic = Diagnostic {
                    range: place.range,
                    severity: Some(if own.severity == Severity::Error {
                        DiagnosticSeverity::ERROR
                    } else {
                        DiagnosticSeverity::WARNING
                    }),
                    source: Some("shadelane".to_owned()),
                    message: own
                        .help
                        .iter()
                        .fold(own.message.clone(), |text, help| format!("{text}\n{help}")),
                    related_information: Some(notes.collect()),
                    ..Diagnostic::default()
                };
                let list = all.entry(place.uri).or_default();
                if !list.contains(&diagnostic) {
                    list.push(diagnostic);
                }
            }
        }
        let changed = std::mem::take(&mut self.changed);
        let news = all.iter().filter(|(uri, list)| {
            self.published.get(uri) != Some(list) || changed.contains(&name_of(uri))
        });
        let news = news
            .map(|(uri, list)| PublishDiagnosticsParams::new(uri.clone(), list.clone(), None))
            .collect();
        self.published = all;
        news
    }
}

/// A project file, in a source's folder or the one above, that has that source; and the passes that do.
fn project_of(path: &Path) -> Option<(std::path::PathBuf, Vec<String>)> {
    let folders = path.ancestors().skip(1).take(2);
    let files = folders
        .filter_map(|folder| fs::read_dir(folder).ok())
        .flatten()
        .flatten()
        .map(|entry| entry.path());
    files
        .filter(|file| has_extension(file, "toml"))
        .find_map(|file| {
            let sources = Sources::load(&file).ok()?;
            let has_it = |units: &[Source], options: &CompileOptions| {
                units
                    .iter()
                    .chain(options.preludes)
                    .any(|own| Path::new(&canonical(own.name.as_ref())) == path)
            };
            let passes = sources.passes().filter(|&pass| {
                sources
                    .with_pass(Some(pass), &CompileOptions::default(), has_it)
                    .unwrap_or(false)
            });
            let passes = Vec::from_iter(passes.map(str::to_owned));
            (!passes.is_empty()).then_some((file, passes))
        })
}
