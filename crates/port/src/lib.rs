//! Rewrites a GLSL fragment shader as SkSL of version 100, which is also Android's AGSL.
//!
//! It prints the front end's typed tree, so names, functions and comments stay as they were
//! written. What version 100 lacks is spelled out in what it has. The result then goes through the
//! SkSL checker, and each of its lines knows the line it came from: whatever is still wrong is
//! reported in the original.

mod array;
mod budget;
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
mod range;
mod relay;
mod statement;
mod switch;
mod text;
mod texture;
mod trips;
mod walk;

use shadelane_front::source::Span;
use shadelane_front::{
    self as front, Diagnostic, Diagnostics, Language, Options, Outcome, Severity, Source,
    SourceMap, Stage, Typed,
};

use porter::{Keep, Plan, Porter};
use text::Lines;

/// What a port is for. The default suits a phone.
#[derive(Clone, Copy, Debug, Default)]
pub struct PortOptions {
    /// Gives `sin`, `pow` and their like as accurate functions, since those of Skia's CPU back end
    /// are rough. On a GPU they cost far more than the built-in ones.
    pub accurate_maths: bool,
    /// Ignores the limit on unrolled size that Skia had until 2024.
    pub any_size: bool,
}

/// A port that has yet to be checked.
struct Draft {
    lines: Lines,
    diagnostics: Diagnostics,
}

/// Ports a shader. There is no text if any part that it uses cannot be ported.
pub fn to_sksl(source: Source, options: &Options, port: PortOptions) -> Outcome<String> {
    let Outcome {
        sources,
        mut diagnostics,
        value,
    } = front::typed(source, options);
    let value = value.and_then(|typed| {
        let draft = best_draft(&typed, &sources, port);
        let text = (!draft.diagnostics.has_errors()).then(|| draft.lines.to_string());
        diagnostics.extend(draft.diagnostics.into_sorted());
        text
    });
    Outcome {
        sources,
        diagnostics,
        value,
    }
}

fn best_draft(typed: &Typed, sources: &SourceMap, options: PortOptions) -> Draft {
    let unit = &typed.tree.units[0];
    let (Some(main), Stage::Fragment) = (unit.main, unit.dialect.stage) else {
        let problem = match unit.dialect.version.language() {
            Language::Sksl => "this is SkSL already",
            _ => "only a fragment shader can be ported: SkSL has no other stage",
        };
        let (lines, mut diagnostics) = (Lines::default(), Diagnostics::default());
        diagnostics.error(Span::default(), problem);
        return Draft { lines, diagnostics };
    };
    let trips = trips::count(&typed.tree, main);
    let draft = |keep, pass_limit| {
        let plan = Plan {
            options,
            trips: &trips,
            keep,
            pass_limit,
        };
        Porter::new(typed, sources, plan).port(main)
    };
    let mut keep = Keep::Everything;
    let mut first = checked(draft(keep, loops::MOST_PASSES), Severity::Error);
    if first.diagnostics.has_errors() {
        keep = Keep::WhatIsUsed;
        first = checked(draft(keep, loops::MOST_PASSES), Severity::Error);
    }
    if first.diagnostics.has_errors() || options.any_size {
        return first;
    }
    let fitted = budget::fit(first, |passes| draft(keep, passes));
    checked(fitted, Severity::Warning)
}

/// Holds a port to Skia's rules, and reports what it finds of one severity.
fn checked(mut draft: Draft, severity: Severity) -> Draft {
    if draft.diagnostics.has_errors() {
        return draft;
    }
    let text = draft.lines.to_string();
    let checked = front::check(&[Source::new("port", &text)], &Options::default());
    let lead = match severity {
        Severity::Error => "this cannot be ported",
        Severity::Warning => "in the port of this",
    };
    for found in checked
        .diagnostics
        .iter()
        .filter(|d| d.severity == severity)
    {
        let origin = draft.lines.origin(checked.sources.line(found.span));
        draft.diagnostics.push(Diagnostic {
            severity,
            ..Diagnostic::error(origin, format!("{lead}: {}", found.message))
        });
    }
    draft
}
