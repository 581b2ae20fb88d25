//! What a caller may choose about a compilation.

use shadelane_ir as ir;

use crate::{Language, Stage, Version};

/// The text of one compilation unit, and the name that messages give it.
#[derive(Clone, Copy, Debug)]
pub struct Source<'a> {
    pub name: &'a str,
    pub text: &'a str,
    /// A SPIR-V module, which has no text.
    pub binary: &'a [u8],
}

impl<'a> Source<'a> {
    pub fn new(name: &'a str, text: &'a str) -> Self {
        Self {
            name,
            text,
            binary: &[],
        }
    }

    /// The bytes of a `.spv` file, for [`Language::SpirV`].
    pub fn spirv(name: &'a str, binary: &'a [u8]) -> Self {
        Self {
            name,
            text: "",
            binary,
        }
    }
}

/// The file that an `#include` names. Files with one name must have one text.
#[derive(Clone, Debug)]
pub struct Included {
    pub name: String,
    pub text: String,
}

/// Finds an included file from the name as written and the name of the file that includes it, or
/// says why it cannot.
pub type Include<'a> = &'a dyn Fn(&str, &str) -> Result<Included, String>;

/// How to read and lower a program.
#[derive(Clone, Copy, Default)]
pub struct Options<'a> {
    pub language: Language,
    /// By default, the signature of an SkSL `main` decides, and the built-in names that GLSL uses.
    pub stage: Option<Stage>,
    /// For a source with no `#version`.
    pub version: Option<Version>,
    /// Makes [`check`](crate::check) take each unit alone, with no need for a `main`.
    pub library: bool,
    /// Emits trace markers and their tables.
    pub trace: bool,
    /// Rounds `half`, `mediump` and `lowp` floats to 16 bits, as a phone's GPU may.
    pub half: bool,
    /// Leaves indices unclamped and arrays uninitialised, as GLSL lets a GPU do.
    pub unchecked: bool,
    /// A function to run in place of `main`. Its arguments are `Input::Varying`s, and its result
    /// and then its `out` arguments are `Output::Varying`s. `f(vec2, int)` picks an overload.
    pub entry: Option<&'a str>,
    pub include: Option<Include<'a>>,
    /// Read before each unit, as a Shadertoy's Common tab is.
    pub preludes: &'a [Source<'a>],
    /// Leaves a Shadertoy's alpha as it is, as in a buffer pass. Otherwise it is 1.
    pub keeps_alpha: bool,
    /// Macros, as names and replacements.
    pub defines: &'a [(&'a str, &'a str)],
    /// The bits of specialisation constants, by `constant_id`. In SPIR-V, one of 64 bits may be
    /// given twice: its low word, and then its high one.
    pub specialization: &'a [(u32, u32)],
    /// The values of WGSL's overrides and SPIR-V's specialisation constants, by name.
    pub overrides: &'a [(&'a str, f64)],
    /// Which entry point of a SPIR-V or WGSL module to run, where it has several of its stage.
    /// In a Shadertoy it may be `mainSound` or `mainCubemap`.
    pub entry_point: Option<&'a str>,
    /// For SPIR-V: the set, binding and length of arrays of descriptors that declare no length.
    pub descriptor_counts: &'a [[u32; 3]],
}

impl Version {
    /// Reads a version such as `100`, `330` or `300es`, if the language has it.
    pub fn parse(language: Language, text: &str) -> Option<Version> {
        let digits = text.strip_suffix("es").map(str::trim_end);
        let number = digits.unwrap_or(text).parse().ok()?;
        let is_desktop = number % 10 == 0 && matches!(number, 110..=150 | 330 | 400..=460);
        match (language, number, digits.is_some()) {
            (Language::Sksl, 100 | 300, false) => Some(Version::Sksl(number)),
            (Language::Glsl, 100 | 300 | 310 | 320, _) => Some(Version::Es(number)),
            (Language::Glsl, _, false) if is_desktop => Some(Version::Desktop(number)),
            _ => None,
        }
    }
}

impl Stage {
    pub(crate) fn to_ir(self, local_size: [u32; 3]) -> ir::Stage {
        match self {
            Stage::Shader => ir::Stage::Shader,
            Stage::ColorFilter => ir::Stage::ColorFilter,
            Stage::Blender => ir::Stage::Blender,
            Stage::Vertex => ir::Stage::Vertex,
            Stage::Fragment => ir::Stage::Fragment,
            Stage::Compute => ir::Stage::Compute { local_size },
        }
    }
}
