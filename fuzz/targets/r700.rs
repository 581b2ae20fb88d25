#![no_main]

use shadelane_r700::{Options, optimize, read, verify};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let options = Options {
        effort: 0,
        ..Options::default()
    };
    for shader in read(bytes).unwrap_or_default() {
        shader.to_string();
        shader.stats();
        if let Ok(optimized) = optimize(&shader.program, &options) {
            _ = verify(&shader.program, &optimized.program, optimized.inputs, 64);
        }
    }
});
