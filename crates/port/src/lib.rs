//! Rewrites a GLSL fragment shader as SkSL of version 100, which is also Android's AGSL.
//!
//! It prints the front end's typed tree, so names, functions and comments stay as they were
//! written. What version 100 lacks is spelled out in what it has. The result then goes through the
//! SkSL checker, and each of its lines knows the line it came from: whatever is still wrong is
//! reported in the original.

mod array;
mod builtin;
mod comments;
mod constant;
mod derivative;
mod division;
mod entry;
mod expression;
mod function;
mod global;
mod hash;
mod helpers;
mod index;
mod loops;
mod names;
mod order;
mod overlap;
mod porter;
mod relay;
mod statement;
mod switch;
mod text;
mod texture;
mod walk;

use shadelane_front::source::Span;
use shadelane_front::{
    self as front, Diagnostic, Diagnostics, Language, Options, Outcome, Severity, Source,
    SourceMap, Stage, Typed,
};

use porter::{Keep, Porter};
use text::Lines;

/// Ports a shader. There is no text if any part that it uses cannot be ported.
pub fn to_sksl(source: Source, options: &Options) -> Outcome<String> {
    let Outcome {
        sources,
        mut diagnostics,
        value,
    } = front::typed(source, options);
    let value = value.and_then(|typed| {
        let (mut text, mut found) = attempt(&typed, &sources, Keep::Everything);
        if found.has_errors() {
            (text, found) = attempt(&typed, &sources, Keep::WhatIsUsed);
        }
        let text = (!found.has_errors()).then_some(text);
        diagnostics.extend(found.into_sorted());
        text
    });
    Outcome {
        sources,
        diagnostics,
        value,
    }
}

fn attempt(typed: &Typed, sources: &SourceMap, keep: Keep) -> (String, Diagnostics) {
    let unit = &typed.tree.units[0];
    let (Some(main), Stage::Fragment) = (unit.main, unit.dialect.stage) else {
        let problem = match unit.dialect.version.language() {
            Language::Sksl => "this is SkSL already",
            Language::Glsl => "only a fragment shader can be ported: SkSL has no other stage",
        };
        let mut diagnostics = Diagnostics::default();
        diagnostics.error(Span::default(), problem);
        return (String::new(), diagnostics);
    };
    let (lines, mut diagnostics) = Porter::new(typed, sources).port(main, keep);
    let text = lines.to_string();
    if !diagnostics.has_errors() {
        check(&text, &lines, &mut diagnostics);
    }
    (text, diagnostics)
}

/// Holds the port to Skia's rules.
fn check(text: &str, lines: &Lines, diagnostics: &mut Diagnostics) {
    let checked = front::check(&[Source::new("port", text)], &Options::default());
    let is_error = |found: &&Diagnostic| found.severity == Severity::Error;
    for error in checked.diagnostics.iter().filter(is_error) {
        let origin = lines.origin(checked.sources.line(error.span));
        diagnostics.error(origin, format!("this cannot be ported: {}", error.message));
    }
}
