//! Compiles shaders for GPUs, and reports what they cost there.
//!
//! ```
//! use shadelane::gpu::{self, Target};
//! use shadelane::{CompileOptions, Source};
//!
//! let source = Source::new("tint.sksl", "uniform half4 tint; half4 main(half4 c) { return c * tint; }");
//! let options = CompileOptions::default();
//! let compiled = gpu::compile(&[source], &options, Target::R700, &gpu::Options::default())?;
//! assert_eq!(compiled.report.programs["main"].stats["alu_groups"].value, 1.0);
//! assert_eq!(compiled.report.interface["uniforms"]["tint"], 0);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod simulate;

use std::collections::BTreeSet;

use shadelane_bifrost as bifrost;
use shadelane_front::{self as front, SourceMap};
use shadelane_gpu::LoopCount;
use shadelane_gpu::report::{
    Charge, LateDepthLine, Line, LoopLine, Report, cost_by_function, cost_by_line,
};
use shadelane_ir::{Function, Module, Span};
use shadelane_r700 as r700;

pub use shadelane_gpu::{baseline, report};
pub use simulate::simulate_dispatch;

use crate::shader::run_front_end;
use crate::{CompileOptions, Diagnostics, Source, reader};

/// A family of GPUs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Target {
    /// AMD's R700, as in the RV710.
    R700,
    /// Arm's Mali Bifrost, as in the Mali-G52.
    Bifrost,
}

impl Target {
    /// As `--target` spells it.
    pub fn name(self) -> &'static str {
        match self {
            Target::R700 => "r700",
            Target::Bifrost => "bifrost",
        }
    }
}

/// How to compile for a GPU.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Whether to fill [`Compiled::passes`].
    pub dump_passes: bool,
    /// How long R700's scheduler searches, if not for as long as [`r700::Options`](crate::r700::Options) says.
    pub effort: Option<u32>,
}

/// A shader as a GPU runs it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Compiled {
    /// What a driver uploads.
    pub bytes: Vec<u8>,
    /// The disassembly of those bytes.
    pub listing: String,
    /// Its cost, and its interface.
    pub report: Report,
    /// If they were asked for: each pass's name, and the program after it.
    pub passes: Vec<(&'static str, String)>,
    /// What the front end warned of.
    pub warnings: Diagnostics,
}

/// What a back end gives. Its report has no file or lines yet.
struct Code {
    bytes: Vec<u8>,
    listing: String,
    report: Report,
    charges: Vec<Charge>,
    loops: Vec<LoopCount>,
    passes: Vec<(&'static str, String)>,
}

/// Compiles the units of one stage. As GLSL allows a GPU, indices are not checked.
pub fn compile(
    units: &[Source],
    source_options: &CompileOptions,
    target: Target,
    options: &Options,
) -> Result<Compiled, Diagnostics> {
    let unchecked = CompileOptions {
        unchecked: true,
        ..*source_options
    };
    let (module, mut diagnostics) = run_front_end(|| reader::compile(units, &unchecked));
    let Some(mut module) = module else {
        return Err(diagnostics);
    };
    let (functions, causes) = (
        function_extents(&module),
        shadelane_gpu::late_depth(&module),
    );
    shadelane_opt::settle(&mut module);
    let code = match target {
        Target::R700 => for_r700(&module, options),
        Target::Bifrost => for_bifrost(&module, options),
    };
    let file = units.first().map_or("", |unit| unit.name);
    let code = match code {
        Ok(code) => code,
        Err((span, mut message)) => {
            if diagnostics.sources.locate(span).is_none() {
                message = format!("{file}: {message}");
            }
            diagnostics
                .list
                .push(front::Diagnostic::error(span, message));
            return Err(diagnostics);
        }
    };
    let loops = code.loops.iter().map(|own| LoopLine {
        place: line_of(&diagnostics.sources, own.span).unwrap_or_else(|| Line {
            file: file.to_owned(),
            ..Line::default()
        }),
        iterations: own.iterations,
    });
    let mut loops: Vec<_> = loops.collect();
    loops.sort_by(|a, b| a.place.cmp(&b.place));
    loops.dedup();
    let late_depth = causes.into_iter().map(|(span, cause)| LateDepthLine {
        place: line_of(&diagnostics.sources, span).unwrap_or_default(),
        cause,
    });
    let time_units: &[_] = match target {
        Target::R700 => &["groups", "fetch"],
        Target::Bifrost => &bifrost::UNITS,
    };
    let function_of = |span: Span| {
        let around = functions
            .iter()
            .filter(|own| (own.0.start..=own.0.end).contains(&span.start));
        around
            .min_by_key(|own| own.0.end - own.0.start)
            .map(|own| own.1.clone())
    };
    let report = Report {
        loops,
        late_depth: BTreeSet::from_iter(late_depth).into_iter().collect(),
        functions: cost_by_function(&code.charges, time_units, function_of),
        file: file.to_owned(),
        target: target.name(),
        lines: cost_by_line(&code.charges, time_units, |span| {
            line_of(&diagnostics.sources, span)
        }),
        ..code.report
    };
    Ok(Compiled {
        bytes: code.bytes,
        listing: code.listing,
        report,
        passes: code.passes,
        warnings: diagnostics,
    })
}

/// The text that each function's code came from, and its name.
fn function_extents(module: &Module) -> Vec<(Span, String)> {
    let extent = |function: &Function| {
        let mut spans = Vec::new();
        function.walk_insts(|_, inst| {
            spans.extend(Some(inst.span).filter(|&own| own != Span::default()))
        });
        Some((
            spans.into_iter().reduce(front::source::join)?,
            function.name.clone(),
        ))
    };
    module.functions.iter().filter_map(extent).collect()
}

fn line_of(sources: &SourceMap, span: Span) -> Option<Line> {
    let place = sources.locate(span)?;
    Some(Line {
        file: sources.file(place.file).name.clone(),
        line: place.line,
        text: sources
            .text(sources.line_span(place.file, place.line))
            .to_owned(),
    })
}

fn for_bifrost(module: &Module, options: &Options) -> Result<Code, (Span, String)> {
    let mut passes = match options.dump_passes {
        true => shadelane_opt::Passes::recording(),
        false => shadelane_opt::Passes::default(),
    };
    let compiled = bifrost::compile(module, &mut passes).map_err(|error| match error {
        bifrost::Error::Unsupported(span, message) => (span, message),
        _ => (Span::default(), error.to_string()),
    })?;
    let programs = compiled.stats.iter();
    Ok(Code {
        listing: compiled.binary.to_string(),
        report: Report {
            programs: programs
                .map(|(name, stats)| (*name, stats.report()))
                .collect(),
            interface: serde_json::to_value(compiled.interface).expect("its keys are strings"),
            ..Report::default()
        },
        bytes: compiled.bytes,
        loops: (compiled.stats.iter())
            .flat_map(|(_, stats)| stats.loop_counts.clone())
            .collect(),
        charges: compiled.charges,
        passes: passes.dumps().to_vec(),
    })
}

fn for_r700(module: &Module, options: &Options) -> Result<Code, (Span, String)> {
    let default = r700::Options::default();
    let options = r700::Options {
        effort: options.effort.unwrap_or(default.effort),
        dump_passes: options.dump_passes,
        ..default
    };
    let compiled = r700::compile(module, &options).map_err(|error| match error.place {
        r700::Place::Source(span) => (span, error.message),
        _ => (Span::default(), error.to_string()),
    })?;
    Ok(Code {
        bytes: compiled.program.to_bytes(),
        report: Report {
            programs: [("main", compiled.report())].into(),
            interface: serde_json::to_value(&compiled.interface).expect("its keys are strings"),
            ..Report::default()
        },
        charges: compiled.charges(),
        loops: compiled.loops,
        listing: r700::Shader::from(compiled.program).to_string(),
        passes: compiled.dumps,
    })
}
