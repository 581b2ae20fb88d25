#![no_main]

use shadelane::Shader;

libfuzzer_sys::fuzz_target!(|module: &[u8]| {
    shadelane_fuzz::exercise(Shader::spirv(module), module.len() / 4);
});
