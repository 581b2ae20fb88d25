//! From GLSL to SkSL.

pub use shadelane_port::PortOptions;

use crate::shader::run_front_end;
use crate::{CompileOptions, Diagnostics, Source};

/// A shader in its new language.
#[derive(Clone, Debug)]
pub struct Ported {
    /// The SkSL source.
    pub text: String,
    /// The places in the original where the port may draw something else.
    pub warnings: Diagnostics,
}

/// Rewrites a GLSL fragment shader, Shadertoy or transition as SkSL of version 100.
///
/// ```
/// use shadelane::{CompileOptions, Language, Shader, Source};
///
/// let glsl = "void mainImage(out vec4 color, vec2 xy) { color = vec4(xy / iResolution.xy, 0, 1); }";
/// let options = CompileOptions { language: Language::Glsl, ..CompileOptions::default() };
/// let ported = shadelane::port_to_sksl(Source::new("ramp.glsl", glsl), &options)?;
/// Shader::sksl(&ported.text)?;
/// # Ok::<(), shadelane::Diagnostics>(())
/// ```
pub fn port_to_sksl(source: Source, options: &CompileOptions) -> Result<Ported, Diagnostics> {
    port_to_sksl_with(source, options, PortOptions::default())
}

/// As [`port_to_sksl`], for a Skia other than a phone's.
pub fn port_to_sksl_with(
    source: Source,
    options: &CompileOptions,
    port: PortOptions,
) -> Result<Ported, Diagnostics> {
    match run_front_end(|| shadelane_port::to_sksl(source, options, port)) {
        (Some(text), warnings) => Ok(Ported { text, warnings }),
        (None, errors) => Err(errors),
    }
}
