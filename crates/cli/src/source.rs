//! Shader files: their language, their text and their includes.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use clap::ValueEnum;
use shadelane::debug::Debugger;
use shadelane::files::{Includes, implied_by, read_text};
use shadelane::project::{LoadError, Project};
use shadelane::{Checked, CompileOptions, Diagnostics, Kind, Language, Shader, Source, Version};

use crate::console::Usage;
use crate::numbers::{Named, Numbers};

#[derive(Clone, Copy, ValueEnum)]
enum LanguageName {
    #[value(alias = "agsl")]
    Sksl,
    Glsl,
}

#[derive(Clone, Copy, ValueEnum)]
#[value(rename_all = "snake_case")]
enum KindName {
    Shader,
    ColorFilter,
    Blender,
    Vertex,
    Fragment,
    Compute,
}

#[derive(clap::Args, Default)]
#[command(next_help_heading = "Source")]
pub struct SourceArguments {
    /// The language, if the file's extension does not tell it
    #[arg(long, value_name = "NAME")]
    lang: Option<LanguageName>,

    /// The version of a file with no #version: 100 or 300 for SkSL; 100, 110, 300es, ... for GLSL
    #[arg(long, value_name = "VERSION")]
    std: Option<String>,

    /// The kind of program [default: from the extension or the code]
    #[arg(long)]
    kind: Option<KindName>,

    /// Define a GLSL macro
    #[arg(short = 'D', long = "define", value_name = "NAME[=TEXT]")]
    defines: Vec<String>,

    /// A folder that #include may read, besides the shader's own
    #[arg(short = 'I', long = "include", value_name = "FOLDER")]
    folders: Vec<PathBuf>,

    /// Set a specialisation constant; write a float with its point
    #[arg(long = "constant", value_name = "ID=VALUE", value_parser = constant)]
    constants: Vec<(u32, u32)>,

    /// Round half and mediump arithmetic to 16 bits, as a phone's GPU may
    #[arg(long)]
    half: bool,
}

fn constant(text: &str) -> Result<(u32, u32), String> {
    let Named::<Numbers> { name, value } = text.parse()?;
    let id = name.parse().map_err(|_| "the id must be a whole number")?;
    match value.0[..] {
        [number] if text.contains('.') => Ok((id, (number as f32).to_bits())),
        [number] => Ok((id, number as i64 as u32)),
        _ => Err("expected one value".to_owned()),
    }
}

/// A shader's text, and how to read it.
pub struct SourceFile<'a> {
    path: &'a Path,
    text: String,
    arguments: &'a SourceArguments,
    language: Language,
    kind: Option<Kind>,
    version: Option<Version>,
}

impl SourceArguments {
    /// Those of them that also hold for a child effect.
    pub fn for_child(&self) -> Self {
        Self {
            half: self.half,
            ..Self::default()
        }
    }

    /// Reads and compiles a multipass Shadertoy.
    pub fn project(&self, path: &Path) -> Result<Project> {
        let options = SourceFile {
            path,
            text: String::new(),
            arguments: self,
            language: Language::Glsl,
            kind: None,
            version: None,
        };
        match options.with_options(false, |_, options| Project::load(path, options)) {
            Err(LoadError::Compile(diagnostics)) => Err(diagnostics.into()),
            loaded => Ok(loaded?),
        }
    }

    pub fn read<'a>(&'a self, path: &'a Path) -> Result<SourceFile<'a>> {
        let (name, implied) = (path.display(), implied_by(path));
        let extension = path.extension().and_then(|extension| extension.to_str());
        if let Some("geom" | "tesc" | "tese") = extension {
            bail!("{name}: geometry and tessellation shaders are not supported");
        }
        let language = match (self.lang, implied) {
            (Some(LanguageName::Sksl), _) => Language::Sksl,
            (Some(LanguageName::Glsl), _) => Language::Glsl,
            (None, Some((language, _))) => language,
            (None, None) => bail!(Usage(format!(
                "the extension of {name} does not tell its language; add --lang sksl or --lang glsl"
            ))),
        };
        let kind = match self.kind.map(KindName::meaning) {
            Some((own, kind)) if own == language => Some(kind),
            Some(_) => bail!(Usage(format!(
                "that --kind is not of the language of {name}"
            ))),
            None => implied.filter(|i| i.0 == language).and_then(|i| i.1),
        };
        let version = self.std.as_ref().map(|std| {
            let unknown = || {
                Usage(format!(
                    "--std {std} is no version of the language of {name}"
                ))
            };
            Version::parse(language, std).ok_or_else(unknown)
        });
        Ok(SourceFile {
            version: version.transpose()?,
            text: read_text(path)?,
            path,
            arguments: self,
            language,
            kind,
        })
    }
}

impl KindName {
    fn meaning(self) -> (Language, Kind) {
        match self {
            KindName::Shader => (Language::Sksl, Kind::Shader),
            KindName::ColorFilter => (Language::Sksl, Kind::ColorFilter),
            KindName::Blender => (Language::Sksl, Kind::Blender),
            KindName::Vertex => (Language::Glsl, Kind::Vertex),
            KindName::Fragment => (Language::Glsl, Kind::Fragment),
            KindName::Compute => (Language::Glsl, Kind::Compute),
        }
    }
}

impl SourceFile<'_> {
    pub fn compile(&self) -> Result<Shader> {
        Ok(match self.is_listing() {
            true => self.read_listing(),
            false => self.with_options(false, Shader::compile),
        }?)
    }

    fn read_listing(&self) -> Result<Shader, Diagnostics> {
        Shader::from_listing(Source::new(&self.path.to_string_lossy(), &self.text))
    }

    fn is_listing(&self) -> bool {
        (self.path.extension()).is_some_and(|extension| extension.eq_ignore_ascii_case("skrp"))
    }

    pub fn debugger(&self) -> Result<Debugger> {
        if self.is_listing() {
            bail!("this needs the shader's source, and not a listing");
        }
        Ok(self.with_options(false, Debugger::compile)?)
    }

    /// A `library` needs no `main`.
    pub fn check(&self, library: bool) -> Checked {
        if !self.is_listing() {
            return self.with_options(library, shadelane::check);
        }
        let (interface, diagnostics) = match self.read_listing() {
            Ok(shader) => (Some(shader.interface().clone()), shader.warnings().clone()),
            Err(errors) => (None, errors),
        };
        Checked {
            interface,
            diagnostics,
        }
    }

    /// Gives `work` the source and the options that the library takes.
    pub fn with_options<T>(
        &self,
        library: bool,
        work: impl FnOnce(&[Source], &CompileOptions) -> T,
    ) -> T {
        let includes = Includes {
            shader: Some(self.path),
            folders: &self.arguments.folders,
        };
        let include = |wanted: &str, includer: &str| {
            let found = includes.find(wanted, includer);
            found.map_err(|why| format!("{why}; -I adds a folder"))
        };
        let defines: Vec<_> = (self.arguments.defines.iter())
            .map(|define| define.split_once('=').unwrap_or((define, "1")))
            .collect();
        let options = CompileOptions {
            language: self.language,
            stage: self.kind,
            version: self.version,
            library,
            half: self.arguments.half,
            include: Some(&include),
            defines: &defines,
            specialization: &self.arguments.constants,
            ..CompileOptions::default()
        };
        let name = self.path.to_string_lossy();
        work(&[Source::new(&name, &self.text)], &options)
    }
}
