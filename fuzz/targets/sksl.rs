#![no_main]

use shadelane::Shader;

libfuzzer_sys::fuzz_target!(|text: &str| {
    shadelane_fuzz::exercise(Shader::sksl(text), text.len());
});
