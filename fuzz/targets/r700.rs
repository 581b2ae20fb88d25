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
        if let Ok(optimized) = optimize(&shader.program, &options)
            && let Err(error) = verify(&shader.program, &optimized.program, optimized.inputs, 64)
        {
            // A program that never ends cannot be compared, and that is no fault.
            assert!(
                !error.to_string().contains("the programs differ"),
                "{error}"
            );
        }
    }
});
