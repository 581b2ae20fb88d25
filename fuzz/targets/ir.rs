#![no_main]

use shadelane_ir::text::parse;
use shadelane_ir::verify;
use shadelane_opt::{Options, Passes, check_size, optimize, settle};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Ok(mut module) = parse(text) else { return };
    if verify(&module).is_err() || check_size(&module).is_err() {
        return;
    }
    let printed = module.to_string();
    parse(&printed).expect("what is printed can be read");
    settle(&mut module);
    _ = optimize(&mut module, &Options::default(), &mut Passes::default());
});
