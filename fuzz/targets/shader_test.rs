#![no_main]

use shadelane::Backend;

libfuzzer_sys::fuzz_target!(|text: &str| {
    _ = shadelane::shader_test::run("test", text, &shadelane_fuzz::briefly(Backend::Auto));
});
