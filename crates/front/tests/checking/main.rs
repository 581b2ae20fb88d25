//! Holds the checker to the rules of each language, and to what its errors say.

mod messages;
mod older_skia;

use std::fs;
use std::path::Path;

use shadelane_front::{Language, Options, Outcome, Severity, Source, Stage, check};

fn outcome(name: &str, text: &str) -> Outcome<()> {
    let (language, stage) = match name.rsplit('.').next() {
        Some("vert") => (Language::Glsl, Some(Stage::Vertex)),
        Some("frag") => (Language::Glsl, Some(Stage::Fragment)),
        Some("comp") => (Language::Glsl, Some(Stage::Compute)),
        _ => (Language::Sksl, None),
    };
    let options = Options {
        language,
        stage,
        library: true,
        ..Options::default()
    };
    let outcome = check(&[Source::new(name, text)], &options);
    Outcome {
        value: outcome.value.map(drop),
        sources: outcome.sources,
        diagnostics: outcome.diagnostics,
    }
}

/// The line of each error, and its message with its help.
fn errors(name: &str, text: &str) -> Vec<(usize, String)> {
    let outcome = outcome(name, text);
    let diagnostics = outcome.diagnostics.iter();
    diagnostics
        .filter(|diagnostic| diagnostic.severity == Severity::Error)
        .map(|error| {
            let help = error.help.as_deref().unwrap_or_default();
            let line = outcome.sources.line(error.span) as usize;
            (line, format!("{}: {help}", error.message))
        })
        .collect()
}

/// How a file of `cases/` differs from its marks. A line that ends in `//~ words` must have
/// exactly one error, with those words, and no other line may have any.
fn differences(name: &str, text: &str) -> Vec<String> {
    let mut found = errors(name, text);
    let mut differences = Vec::new();
    for (number, line) in (1..).zip(text.lines()) {
        let Some((_, words)) = line.split_once("//~ ") else {
            continue;
        };
        let is_marked = |(at, message): &(usize, String)| *at == number && message.contains(words);
        match found.iter().position(is_marked) {
            Some(index) => drop(found.remove(index)),
            None => differences.push(format!("{name}:{number}: no error says: {words}")),
        }
    }
    let unmarked = found.iter();
    differences.extend(unmarked.map(|(line, message)| format!("{name}:{line}: {message}")));
    differences
}

fn cases() -> Vec<(String, String)> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/checking/cases");
    let read = |entry: std::io::Result<fs::DirEntry>| {
        let entry = entry.unwrap();
        let name = entry.file_name().into_string().unwrap();
        (name, fs::read_to_string(entry.path()).unwrap())
    };
    let cases: Vec<_> = fs::read_dir(folder).unwrap().map(read).collect();
    assert!(!cases.is_empty());
    cases
}

#[test]
fn each_marked_line_has_its_error_and_no_other_has_one() {
    let cases = cases();
    let all = cases
        .iter()
        .flat_map(|(name, text)| differences(name, text));
    let all: Vec<_> = all.collect();
    assert!(all.is_empty(), "\n{}", all.join("\n"));
}

#[test]
fn line_endings_and_a_byte_order_mark_change_nothing() {
    for (name, text) in cases() {
        let as_saved = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        assert_eq!(errors(&name, &as_saved), errors(&name, &text), "{name}");
    }
}

#[test]
fn a_source_cut_short_gives_errors_that_can_be_shown() {
    for (name, text) in cases() {
        for (end, _) in text.char_indices().step_by(97) {
            let outcome = outcome(&name, &text[..end]);
            let mut errors = outcome
                .diagnostics
                .iter()
                .filter(|one| one.severity == Severity::Error);
            let last = errors.next_back();
            assert_eq!(outcome.value.is_none(), last.is_some(), "{name} to {end}");
            if let Some(error) = last {
                assert!(error.render(&outcome.sources, false).starts_with("error: "));
            }
        }
    }
}
