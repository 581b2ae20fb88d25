#![no_main]

use shadelane::{Shader, Source};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let read = Shader::from_listing(Source::new("listing", text));
    shadelane_fuzz::exercise(read, text.len());
});
