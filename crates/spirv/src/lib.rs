//! Reads SPIR-V 1.0 to 1.6, in the Vulkan environment, into IR.
//!
//! A module need not have been validated: whatever would make bad IR is an error that names the
//! instruction. Merge instructions give the structure that the IR wants. Operators and the functions
//! of `GLSL.std.450` are the front end's own, so they give the bits that GLSL does.

mod annotations;
mod binary;
mod entry_points;
mod flow;
mod guards;
mod lower;
mod scopes;
mod types;
mod usage;
#[cfg(feature = "wgsl")]
pub mod wgsl;

use shadelane_front::source::Span;
use shadelane_front::{Diagnostic, Options, Outcome, Source, SourceMap};
use shadelane_ir::Module;

use binary::Binary;
use entry_points::Choice;

/// Lowers the entry point that `options` pick, or else the only one that could be run alone.
pub fn compile(source: &Source, options: &Options) -> Outcome<Module> {
    read(source, options, Choice::One)
}

/// Lowers every entry point that `options` allow, and gives the likeliest to be run.
pub fn check(source: &Source, options: &Options) -> Outcome<Module> {
    read(source, options, Choice::All)
}

fn read(source: &Source, options: &Options, choice: Choice) -> Outcome<Module> {
    let refuse = |why| {
        failure(
            SourceMap::default(),
            Span::default(),
            format!("{}: {why}", source.name),
        )
    };
    let words = match binary::words(source.binary) {
        Ok(words) => words,
        Err(why) => return refuse(why),
    };
    let read = Binary::parse(&words).and_then(|binary| {
        let entries = entry_points::list(&binary)?;
        let chosen = entry_points::choose(entries, options, choice)?;
        Ok((binary, chosen))
    });
    let (binary, chosen) = match read {
        Ok(read) => read,
        Err(why) => return refuse(why),
    };
    let mut outcomes = chosen
        .iter()
        .map(|entry| lower::lower(&binary, entry, source.name, options));
    let first = outcomes.next().expect("one entry point or more was chosen");
    match first.value {
        Some(_) => outcomes
            .find(|outcome| outcome.value.is_none())
            .unwrap_or(first),
        None => first,
    }
}

fn failure(sources: SourceMap, span: Span, message: String) -> Outcome<Module> {
    Outcome {
        sources,
        diagnostics: vec![Diagnostic::error(span, message)],
        value: None,
    }
}
