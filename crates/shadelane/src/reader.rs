//! Gives a source to the front end of its language.

use shadelane_front::{self as front, Outcome};
use shadelane_ir::Module;
use shadelane_ir::interface::Interface;

use crate::{CompileOptions, Language, Source};

#[derive(Clone, Copy)]
enum Purpose {
    Compiling,
    Checking,
}

pub fn compile(units: &[Source], options: &CompileOptions) -> Outcome<Module> {
    match options.language {
        Language::Sksl | Language::Glsl => front::compile(units, options),
        Language::SpirV | Language::Wgsl => read_module(units, options, Purpose::Compiling),
    }
}

pub fn check(units: &[Source], options: &CompileOptions) -> Outcome<Interface> {
    if matches!(options.language, Language::Sksl | Language::Glsl) {
        return front::check(units, options);
    }
    let Outcome {
        sources,
        diagnostics,
        value,
    } = read_module(units, options, Purpose::Checking);
    Outcome {
        sources,
        diagnostics,
        value: value.map(|module| module.interface),
    }
}

#[cfg_attr(
    not(feature = "spirv"),
    expect(unused_variables, reason = "there is no reader")
)]
fn read_module(units: &[Source], options: &CompileOptions, purpose: Purpose) -> Outcome<Module> {
    #[cfg(feature = "spirv")]
    let reader = match purpose {
        Purpose::Compiling => shadelane_spirv::compile,
        Purpose::Checking => shadelane_spirv::check,
    };
    let refusal = match (options.language, units) {
        _ if options.entry.is_some() => "only a function of SkSL or GLSL can be called by itself",
        #[cfg(feature = "spirv")]
        (Language::SpirV, [source]) => return reader(source, options),
        #[cfg(feature = "wgsl")]
        (Language::Wgsl, [source]) => return shadelane_spirv::wgsl::read(source, options, reader),
        (_, [_]) => "this build lacks the language: turn on the feature `spirv` or `wgsl`",
        _ => "a SPIR-V or WGSL module is one source",
    };
    Outcome {
        sources: front::SourceMap::default(),
        diagnostics: vec![front::Diagnostic::error(Default::default(), refusal)],
        value: None,
    }
}
