//! Ways to get from source text to numbers or to messages.

use shadelane_front::{Language, Options, Outcome, Severity, Source, compile};
use shadelane_ir::launch::{Watch, Words};
use shadelane_ir::{Module, reference, verify};

pub fn glsl() -> Options<'static> {
    Options {
        language: Language::Glsl,
        ..Options::default()
    }
}

/// Options that make the function `test` the entry point.
pub fn testing(language: Language) -> Options<'static> {
    Options {
        language,
        entry: Some("test"),
        ..Options::default()
    }
}

pub fn accepted<T>(outcome: Outcome<T>) -> T {
    let render = |error: &shadelane_front::Diagnostic| error.render(&outcome.sources, false);
    let messages: Vec<_> = outcome.diagnostics.iter().map(render).collect();
    outcome
        .value
        .unwrap_or_else(|| panic!("refused:\n{}", messages.join("\n")))
}

/// The first error, after its line.
pub fn refusal<T>(outcome: Outcome<T>) -> String {
    assert!(outcome.value.is_none(), "accepted");
    let error = outcome
        .diagnostics
        .iter()
        .find(|d| d.severity == Severity::Error)
        .unwrap();
    format!("{}: {}", outcome.sources.line(error.span), error.message)
}

pub fn attempt(text: &str, options: &Options) -> Outcome<Module> {
    compile(&[Source::new("test", text)], options)
}

#[track_caller]
pub fn assert_refused(text: &str, options: &Options, wanted: &str) {
    let message = refusal(attempt(text, options));
    assert!(message.contains(wanted), "`{message}` lacks `{wanted}`");
}

pub fn settled(mut module: Module) -> Module {
    verify(&module).unwrap();
    shadelane_opt::settle(&mut module);
    module
}

pub fn module(text: &str, options: &Options) -> Module {
    settled(accepted(attempt(text, options)))
}

pub fn invoke(module: &Module, inputs: &[u32], bindings: &[Words]) -> Vec<u32> {
    let outputs = reference::invoke(module, &[inputs.to_vec()], bindings, &Watch::default());
    outputs.unwrap().remove(0).expect("not discarded")
}

pub fn bits(values: &[f32]) -> Vec<u32> {
    values.iter().map(|value| value.to_bits()).collect()
}

pub fn floats(module: &Module, inputs: &[f32]) -> Vec<f32> {
    let outputs = invoke(module, &bits(inputs), &[]);
    outputs.into_iter().map(f32::from_bits).collect()
}

/// The value of `r` after `body`, where `one` is 1 but no constant.
pub fn value_in(language: Language, globals: &str, body: &str) -> f32 {
    let text = format!("{globals}\nfloat test(float one) {{ {body}\nreturn r; }}");
    floats(&module(&text, &testing(language)), &[1.0])[0]
}

pub fn value(globals: &str, body: &str) -> f32 {
    value_in(Language::Glsl, globals, body)
}

/// As [`value`], where the program is right in both languages.
pub fn value_in_both(globals: &str, body: &str) -> f32 {
    let in_sksl = value_in(Language::Sksl, &format!("#version 300\n{globals}"), body);
    assert_eq!(in_sksl, value(globals, body), "SkSL against GLSL");
    in_sksl
}
