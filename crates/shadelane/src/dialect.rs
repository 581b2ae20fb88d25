//! Languages, kinds and versions as users name them.

use std::path::Path;

use crate::{CompileOptions, Error, Kind, Language, Version};

const KINDS: [(&str, Language, Kind); 6] = [
    ("shader", Language::Sksl, Kind::Shader),
    ("color_filter", Language::Sksl, Kind::ColorFilter),
    ("blender", Language::Sksl, Kind::Blender),
    ("vertex", Language::Glsl, Kind::Vertex),
    ("fragment", Language::Glsl, Kind::Fragment),
    ("compute", Language::Glsl, Kind::Compute),
];

const SKSL: &str = "sksl agsl rts rtcf rtb skrp";
/// The extensions of GLSL that tell no stage, and may follow one that does.
const GLSL: &str = "glsl essl glsles glslinc";
const STAGES: [(Kind, &str); 3] = [
    (Kind::Vertex, "vert vertex vs vsh vshader vp vrt glslv"),
    (
        Kind::Fragment,
        "frag fragment fs fsh fshader fp frg glslf psh",
    ),
    (Kind::Compute, "comp compute cs csh cshader cp glslc"),
];
const LACKING: [(&str, &str); 6] = [
    ("geometry", "geom geometry geo gs gsh gshader glslg"),
    ("tessellation", "tesc tese tcs tes"),
    ("mesh and task", "mesh task"),
    ("ray tracing", "rgen rint rahit rchit rmiss rcall"),
    ("HLSL", "hlsl"),
    ("Metal", "metal"),
];

/// A file's last extension, and the one that may tell its stage.
fn extensions(path: &Path) -> (String, String) {
    let of = |path: &Path| {
        let extension = path.extension().unwrap_or_default();
        extension.to_string_lossy().to_ascii_lowercase()
    };
    let outer = of(path);
    match GLSL.split(' ').any(|own| own == outer) {
        true => (outer, of(&path.with_extension(""))),
        false => (outer.clone(), outer),
    }
}

/// How a source is to be read. Its own code decides what is left open.
///
/// ```
/// use shadelane::{Dialect, Kind};
///
/// let dialect = Dialect::of_file("blur.frag".as_ref()).unwrap().with_version("300es")?;
/// assert_eq!(dialect.options().stage, Some(Kind::Fragment));
/// assert!(dialect.with_kind("blender").is_err());
/// # Ok::<(), shadelane::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dialect {
    language: Language,
    kind: Option<Kind>,
    version: Option<Version>,
}

impl Dialect {
    /// The names that [`Dialect::of_language`] takes.
    pub const LANGUAGES: [&str; 5] = ["sksl", "agsl", "glsl", "wgsl", "spirv"];

    /// The names that [`Dialect::with_kind`] takes.
    pub fn kinds() -> [&'static str; 6] {
        KINDS.map(|(name, ..)| name)
    }

    /// What a file's name stands for, if it is a shader's: `blur.frag`, `blur.fs` or `blur.frag.glsl`.
    pub fn of_file(path: &Path) -> Option<Self> {
        let (outer, stage) = extensions(path);
        let is_in = |list: &str, extension: &str| list.split(' ').any(|own| own == extension);
        if is_in(SKSL, &outer) {
            return Some(Language::Sksl.into());
        }
        match &*outer {
            "spv" => return Some(Language::SpirV.into()),
            "wgsl" => return Some(Language::Wgsl.into()),
            _ => {}
        }
        let kind = STAGES.iter().find(|own| is_in(own.1, &stage));
        (kind.is_some() || is_in(GLSL, &outer)).then_some(Self {
            kind: kind.map(|own| own.0),
            ..Language::Glsl.into()
        })
    }

    /// Refuses a file whose name tells of a stage or a language that Shadelane lacks.
    pub fn check_file(path: &Path) -> Result<(), Error> {
        let (_, stage) = extensions(path);
        let mut lacking = LACKING.iter();
        match lacking.find(|own| own.1.split(' ').any(|own| own == stage)) {
            Some((what, _)) => Err(Error::Input(format!(
                "{}: {what} shaders are not supported",
                path.display()
            ))),
            None => Ok(()),
        }
    }

    /// The language of this name. A file of that language keeps the kind that its extension tells.
    pub fn of_language(name: &str, path: Option<&Path>) -> Option<Self> {
        let language = match name {
            "sksl" | "agsl" => Language::Sksl,
            "glsl" => Language::Glsl,
            "wgsl" => Language::Wgsl,
            "spirv" => Language::SpirV,
            _ => return None,
        };
        let implied = path.and_then(Self::of_file);
        Some(
            implied
                .filter(|own| own.language == language)
                .unwrap_or(language.into()),
        )
    }

    /// Sets the kind of program, such as `color_filter` or `compute`.
    pub fn with_kind(self, name: &str) -> Result<Self, Error> {
        let kinds = || {
            KINDS
                .iter()
                .filter(|kind| (kind.1 == Language::Sksl) == (self.language == Language::Sksl))
        };
        let Some(&(.., kind)) = kinds().find(|kind| kind.0 == name) else {
            let names = Vec::from_iter(kinds().map(|kind| kind.0)).join(", ");
            let message = format!("the language has no kind `{name}`; it has {names}");
            return Err(Error::Input(message));
        };
        let kind = Some(kind);
        Ok(Self { kind, ..self })
    }

    /// Sets the version of a source with no `#version`, such as `300es`.
    pub fn with_version(self, name: &str) -> Result<Self, Error> {
        let unknown = || Error::Input(format!("the language has no version `{name}`"));
        let version = Some(Version::parse(self.language, name).ok_or_else(unknown)?);
        Ok(Self { version, ..self })
    }

    /// The language that it is a dialect of.
    pub fn language(self) -> Language {
        self.language
    }

    /// The options that read a source this way.
    pub fn options(self) -> CompileOptions<'static> {
        CompileOptions {
            language: self.language,
            stage: self.kind,
            version: self.version,
            ..CompileOptions::default()
        }
    }
}

impl From<Language> for Dialect {
    fn from(language: Language) -> Self {
        Self {
            language,
            kind: None,
            version: None,
        }
    }
}
