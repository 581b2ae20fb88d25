//! From source text to a shader that can run.

use std::sync::Arc;

use shadelane_front::{self as front, Outcome};
use shadelane_ir::float_mode::with_default_float_mode;
use shadelane_ir::interface::Interface;
use shadelane_ir::{Module, Span, Stage};
use shadelane_runtime::{Instance, Program};

use crate::{CompileOptions, Diagnostics, Dialect, Language, Source, reader};

/// A compiled shader of any stage. Clones share it, and the machine code made for it.
#[derive(Clone, Debug)]
pub struct Shader {
    program: Arc<Program>,
    warnings: Diagnostics,
}

impl Shader {
    /// Compiles an SkSL or AGSL shader, colour filter or blender.
    pub fn sksl(text: &str) -> Result<Self, Diagnostics> {
        Self::from_text(text, Language::Sksl)
    }

    /// Compiles GLSL. Its stage follows from what it uses.
    pub fn glsl(text: &str) -> Result<Self, Diagnostics> {
        Self::from_text(text, Language::Glsl)
    }

    /// Compiles WGSL that has one fragment or compute entry point.
    pub fn wgsl(text: &str) -> Result<Self, Diagnostics> {
        Self::from_text(text, Language::Wgsl)
    }

    /// Compiles the bytes of a SPIR-V module that has one entry point.
    pub fn spirv(bytes: &[u8]) -> Result<Self, Diagnostics> {
        Self::compile(
            &[Source::spirv("shader", bytes)],
            &Dialect::from(Language::SpirV).options(),
        )
    }

    /// Compiles the units of one stage, and links them.
    pub fn compile(units: &[Source], options: &CompileOptions) -> Result<Self, Diagnostics> {
        let (module, diagnostics) = run_front_end(|| reader::compile(units, options));
        match module {
            Some(module) => Self::new(module, diagnostics),
            None => Err(diagnostics),
        }
    }

    /// Compiles a GLSL vertex shader and fragment shader, and checks that they fit each other.
    pub fn link(
        vertex: &[Source],
        fragment: &[Source],
        options: &CompileOptions,
    ) -> Result<[Self; 2], Diagnostics> {
        match run_front_end(|| front::link(vertex, fragment, options)) {
            (Some([vertex, fragment]), warnings) => Ok([
                Self::new(vertex, warnings.clone())?,
                Self::new(fragment, warnings)?,
            ]),
            (None, errors) => Err(errors),
        }
    }

    /// Reads a numbered raster pipeline listing: Skia's, or one from [`crate::Listing::skrp`].
    #[cfg(feature = "skrp")]
    pub fn from_listing(listing: Source) -> Result<Self, Diagnostics> {
        let mut sources = front::SourceMap::default();
        let file = sources.add(listing.name, listing.text, front::source::Origin::User);
        let file = file.map_err(|message| front::Diagnostic::error(Default::default(), message));
        let module = file.and_then(|file| {
            shadelane_skrp::read(listing.text).map_err(|error| {
                front::Diagnostic::error(sources.line_span(file, error.line), error.message)
            })
        });
        let diagnostics = |list| Diagnostics {
            sources: Arc::new(sources),
            list,
        };
        match module {
            Ok(module) => Self::new(module, diagnostics(Vec::new())),
            Err(error) => Err(diagnostics(vec![error])),
        }
    }

    /// A set of inputs for this shader, with nothing set yet.
    pub fn instance<'a>(&self) -> Instance<'a> {
        Instance::new(Arc::clone(&self.program))
    }

    /// The uniforms, blocks, textures, children and varyings that it declares.
    pub fn interface(&self) -> &Interface {
        &self.module().interface
    }

    /// The kind of shader.
    pub fn stage(&self) -> Stage {
        self.module().stage
    }

    /// What the compiler warned of.
    pub fn warnings(&self) -> &Diagnostics {
        &self.warnings
    }

    pub(crate) fn module(&self) -> &Module {
        self.program.module()
    }

    fn from_text(text: &str, language: Language) -> Result<Self, Diagnostics> {
        let options = Dialect::from(language).options();
        Self::compile(&[Source::new("shader", text)], &options)
    }

    pub(crate) fn new(
        mut module: Module,
        mut diagnostics: Diagnostics,
    ) -> Result<Self, Diagnostics> {
        front::hosts::find_supplied_uniforms(&mut module.interface);
        shadelane_opt::settle(&mut module);
        if let Err(too_large) = shadelane_opt::check_size(&module) {
            let error = front::Diagnostic::error(Span::default(), too_large.to_string());
            diagnostics.list.push(error);
            return Err(diagnostics);
        }
        Ok(Self::from_settled(module, diagnostics))
    }

    pub(crate) fn from_settled(module: Module, warnings: Diagnostics) -> Self {
        let program = Arc::new(Program::new(module));
        Self { program, warnings }
    }
}

/// What [`check`] found.
#[derive(Clone, Debug)]
pub struct Checked {
    /// `None` if there is an error.
    pub interface: Option<Interface>,
    /// The errors and warnings.
    pub diagnostics: Diagnostics,
}

/// Checks a shader without making code for it.
///
/// ```
/// use shadelane::{CompileOptions, Source};
///
/// let source = Source::new("red.sksl", "half4 main(float2 xy) {\n    return red;\n}");
/// let checked = shadelane::check(&[source], &CompileOptions::default());
/// assert!(checked.interface.is_none());
/// assert_eq!(checked.diagnostics.iter().next().unwrap().line, 2);
/// ```
pub fn check(units: &[Source], options: &CompileOptions) -> Checked {
    let (interface, diagnostics) = run_front_end(|| reader::check(units, options));
    Checked {
        interface,
        diagnostics,
    }
}

pub(crate) fn run_front_end<T>(front_end: impl FnOnce() -> Outcome<T>) -> (Option<T>, Diagnostics) {
    let outcome = with_default_float_mode(front_end);
    let diagnostics = Diagnostics {
        sources: Arc::new(outcome.sources),
        list: outcome.diagnostics,
    };
    (outcome.value, diagnostics)
}
