//! Source text to a module or a binary. The name's extension gives the language and the stage.

use std::time::{Duration, Instant};

use shadelane_bifrost::{Compiled, Error, Run, simulate};
use shadelane_front::{Language, Options, Source, Stage};
use shadelane_gpu::Workload;
use shadelane_ir::Module;
use shadelane_ir::launch::Watch;
use shadelane_opt::Passes;

pub fn settled(name: &str, text: &str) -> Module {
    let (language, stage) = match name.rsplit('.').next() {
        Some("vert") => (Language::Glsl, Some(Stage::Vertex)),
        Some("frag") => (Language::Glsl, Some(Stage::Fragment)),
        Some("comp") => (Language::Glsl, Some(Stage::Compute)),
        _ => (Language::Sksl, None),
    };
    let options = Options {
        language,
        stage,
        unchecked: true,
        ..Options::default()
    };
    let outcome = shadelane_front::compile(&[Source::new(name, text)], &options);
    let mut module = outcome
        .value
        .unwrap_or_else(|| panic!("{name}: {:?}", outcome.diagnostics));
    shadelane_opt::settle(&mut module);
    module
}

pub fn compile(name: &str, text: &str) -> Result<Compiled, String> {
    let compiled = shadelane_bifrost::compile(&settled(name, text), &mut Passes::default());
    compiled.map_err(|error| error.to_string())
}

pub fn run(compiled: &Compiled, workload: &Workload) -> Result<Run, Error> {
    let watch = Watch {
        deadline: Some(Instant::now() + Duration::from_secs(60)),
        cancelled: None,
    };
    simulate(&compiled.bytes, &compiled.interface, workload, &watch)
}
