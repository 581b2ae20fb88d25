#![no_main]

use shadelane::{CompileOptions, Included, Language, Shader, Source};

// What follows a form feed is the text of every included file.
libfuzzer_sys::fuzz_target!(|text: &str| {
    let (main, included) = text.split_once('\x0c').unwrap_or((text, ""));
    let include = |name: &str, _: &str| {
        let (name, text) = (name.to_owned(), included.to_owned());
        Ok(Included { name, text })
    };
    let options = CompileOptions {
        language: Language::Glsl,
        include: Some(&include),
        ..CompileOptions::default()
    };
    let compiled = Shader::compile(&[Source::new("main", main)], &options);
    shadelane_fuzz::exercise(compiled, text.len());
});
