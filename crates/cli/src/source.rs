//! Shader files: their language, their text and their includes.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use anyhow::{Result, bail, ensure};
use shadelane::debug::Debugger;
use shadelane::embedded::{self, Effect};
use shadelane::files::{Includes, folder_of, read_binary, read_text};
use shadelane::media::is_standard_stream;
use shadelane::project::{self, LoadError, Project, Sources};
use shadelane::{Checked, CompileOptions, Diagnostics, Dialect, Kind, Language, Shader, Source};

use crate::console::Usage;
use crate::numbers::{Named, Numbers};

#[derive(clap::Args, Default)]
#[command(next_help_heading = "Source")]
pub struct SourceArguments {
    /// The language, if the file's extension does not tell it
    #[arg(long, value_name = "NAME", value_parser = Dialect::LANGUAGES)]
    lang: Option<String>,

    /// The version of a file with no #version: 100 or 300 for SkSL; 100, 110, 300es, ... for GLSL
    #[arg(long, value_name = "VERSION")]
    std: Option<String>,

    /// The kind of program [default: from the extension or the code]
    #[arg(long, value_parser = Dialect::kinds())]
    kind: Option<String>,

    /// Define a GLSL macro
    #[arg(short = 'D', long = "define", value_name = "NAME[=TEXT]")]
    defines: Vec<String>,

    /// A folder that #include may read, besides the shader's own
    #[arg(short = 'I', long = "include", value_name = "FOLDER")]
    folders: Vec<PathBuf>,

    /// Set a specialisation constant or an override, by number or name; by number, write a float
    /// with its point
    #[arg(long = "constant", value_name = "ID=VALUE", value_parser = constant)]
    constants: Vec<Constant>,
    /// The entry point of a SPIR-V or WGSL module that has several
    #[arg(long, value_name = "NAME")]
    entry: Option<String>,

    /// One pass of a project, such as buffer_a, sound, or a cube's face as cube_a:2 [default: image]
    #[arg(long, value_name = "NAME")]
    pub pass: Option<String>,

    /// Round half and mediump arithmetic to 16 bits, as a phone's GPU may
    #[arg(long)]
    half: bool,
}

#[derive(Clone)]
enum Constant {
    /// With the bits of its value.
    Numbered(u32, u32),
    Named(String, f64),
}

fn constant(text: &str) -> Result<Constant, String> {
    let Named::<Numbers> { name, value } = text.parse()?;
    let [number] = value.0[..] else {
        return Err("expected one value".to_owned());
    };
    Ok(match name.parse() {
        Ok(id) if text.contains('.') => Constant::Numbered(id, (number as f32).to_bits()),
        Ok(id) => Constant::Numbered(id, number as i64 as u32),
        Err(_) => Constant::Named(name, number),
    })
}

/// A shader's text, and how to read it.
#[derive(Clone)]
pub struct SourceFile<'a> {
    path: &'a Path,
    text: String,
    binary: Vec<u8>,
    arguments: &'a SourceArguments,
    dialect: Dialect,
    /// Its passes, if it is a project's file or one was asked for.
    project: Option<Sources>,
    pass: Option<String>,
    /// For an effect in a host's string, the other strings that it has.
    preludes: Vec<String>,
    /// Each file that an `#include` has asked for, and its text if it was found.
    included: Arc<Mutex<BTreeMap<String, Option<String>>>>,
}

impl SourceArguments {
    /// Those of them that also hold for a child effect.
    pub fn for_child(&self) -> Self {
        Self {
            half: self.half,
            ..Self::default()
        }
    }

    pub fn read<'a>(&'a self, path: &'a Path) -> Result<SourceFile<'a>> {
        let dialect = self.dialect(path)?;
        match dialect.language() {
            Language::SpirV => Ok(SourceFile {
                binary: read_binary(path)?,
                ..self.with_text(path, String::new())?
            }),
            _ => self.with_text(path, read_text(path)?),
        }
    }

    /// The file at `path`, if this were its text.
    pub fn with_text<'a>(&'a self, path: &'a Path, text: String) -> Result<SourceFile<'a>> {
        let dialect = match self.dialect(path) {
            Err(_) if self.lang.is_none() && is_standard_stream(path) => {
                let language = if embedded::has_sksl_main(&text) {
                    "sksl"
                } else {
                    "glsl"
                };
                Self {
                    lang: Some(language.to_owned()),
                    kind: self.kind.clone(),
                    std: self.std.clone(),
                    ..Self::default()
                }
                .dialect(path)?
            }
            dialect => dialect?,
        };
        ensure!(
            self.pass.is_none() || dialect.language() == Language::Glsl,
            Usage("--pass is for a project, or GLSL with buffers".to_owned())
        );
        let has_passes = project::is_project(path) && self.lang.is_none() || self.pass.is_some();
        let project = has_passes
            .then(|| Sources::from_text(&text, path))
            .transpose()?;
        let file = SourceFile {
            project,
            ..self.with_dialect(path, text, dialect)
        };
        file.of_pass(self.pass.as_deref())
    }

    /// Whether a file is read for the effects in its strings.
    pub fn is_host(&self, path: &Path) -> bool {
        self.lang.is_none() && embedded::is_host(path)
    }

    pub fn with_effect<'a>(&'a self, path: &'a Path, effect: Effect) -> Result<SourceFile<'a>> {
        let dialect = Dialect::from(Language::Sksl);
        let dialect = self
            .std
            .as_ref()
            .map_or(Ok(dialect), |version| dialect.with_version(version))?;
        Ok(SourceFile {
            preludes: effect.preludes,
            ..self.with_dialect(path, effect.text, dialect)
        })
    }

    pub fn with_dialect<'a>(
        &'a self,
        path: &'a Path,
        text: String,
        dialect: Dialect,
    ) -> SourceFile<'a> {
        SourceFile {
            path,
            text,
            binary: Vec::new(),
            arguments: self,
            dialect,
            project: None,
            pass: None,
            preludes: Vec::new(),
            included: Arc::default(),
        }
    }

    fn dialect(&self, path: &Path) -> Result<Dialect> {
        if self.lang.is_none() && self.kind.is_none() {
            Dialect::check_file(path)?;
        }
        let name = path.display();
        let dialect = match &self.lang {
            Some(language) => Dialect::of_language(language, Some(path)),
            None if project::is_project(path) => Some(Language::Glsl.into()),
            None => Dialect::of_file(path),
        };
        let mut dialect = dialect.ok_or_else(|| {
            Usage(format!(
                "the extension of {name} does not tell its language; add --lang sksl, glsl, wgsl or spirv"
            ))
        })?;
        let usage = |error| Usage(format!("for {name}: {error}"));
        if let Some(kind) = &self.kind {
            dialect = dialect.with_kind(kind).map_err(usage)?;
        }
        if let Some(version) = &self.std {
            dialect = dialect.with_version(version).map_err(usage)?;
        }
        Ok(dialect)
    }
}

impl SourceFile<'_> {
    /// The same file, as one pass of its project or by default as the image.
    pub fn of_pass(mut self, pass: Option<&str>) -> Result<Self> {
        if self.project.is_none() && pass.is_some() {
            self.project = Some(Sources::from_text(&self.text, self.path)?);
        }
        if let Some(project) = &self.project {
            project.with_pass(pass, &CompileOptions::default(), |_, _| ())?;
        }
        Ok(Self {
            pass: pass.map(str::to_owned),
            ..self
        })
    }

    /// Its passes, if it is a project or its host would make it one. The caller `binds` some samplers.
    pub fn passes(&self, binds: impl Fn(&str) -> bool) -> Result<Option<Sources>> {
        let options = self.dialect.options();
        let may_be_wired = options.language == Language::Glsl
            && options.stage.is_none_or(|stage| stage == Kind::Fragment);
        Ok(match &self.project {
            None if may_be_wired && Sources::is_wired(&self.text, binds) => {
                Some(Sources::from_text(&self.text, self.path)?)
            }
            project => project.clone(),
        })
    }

    /// The file as each of its passes, or as the one that was asked for.
    pub fn each_pass(&self) -> Result<Vec<Self>> {
        match self.passes(|_| false)?.filter(|_| self.pass.is_none()) {
            Some(sources) => {
                let whole = Self {
                    project: Some(sources.clone()),
                    ..self.clone()
                };
                sources
                    .passes()
                    .map(|name| whole.clone().of_pass(Some(name)))
                    .collect()
            }
            None => Ok(vec![self.clone()]),
        }
    }

    /// Each file that compiling it has asked for so far, and its text if it was found.
    pub fn included(&self) -> BTreeMap<String, Option<String>> {
        self.included.lock().expect("no holder panics").clone()
    }

    pub fn pass(&self) -> Option<&str> {
        self.pass.as_deref()
    }

    pub fn compile_project(&self, sources: Sources) -> Result<Project> {
        match self.with_own_options(false, |_, options| Project::compile(sources, options)) {
            Err(LoadError::Compile(diagnostics)) => Err(diagnostics.into()),
            compiled => Ok(compiled?),
        }
    }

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
        shadelane::files::has_extension(self.path, "skrp")
    }

    pub fn debugger(&self) -> Result<Debugger> {
        if self.is_listing() {
            bail!("this needs the shader's source, and not a listing");
        }
        Ok(self.with_options(false, Debugger::compile)?)
    }

    /// The name and a debugger of each pass, but for a sound among others.
    pub fn debuggers(passes: &[Self]) -> Result<Vec<(&str, Debugger)>> {
        let drawn = passes
            .iter()
            .filter(|own| own.pass() != Some("sound") || passes.len() == 1);
        drawn
            .map(|own| Ok((own.pass().unwrap_or("image"), own.debugger()?)))
            .collect()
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
        self.with_own_options(library, |units, options| match &self.project {
            Some(project) => project
                .with_pass(self.pass(), options, work)
                .expect("it was found when the file was read"),
            None => work(units, options),
        })
    }

    fn with_own_options<T>(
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
            let beside = || {
                folder_of(includer.as_ref())
                    .join(wanted)
                    .to_string_lossy()
                    .into_owned()
            };
            let (name, text) = found
                .clone()
                .map_or_else(|_| (beside(), None), |own| (own.name, Some(own.text)));
            self.included
                .lock()
                .expect("no holder panics")
                .insert(name, text);
            found.map_err(|why| format!("{why}; -I adds a folder"))
        };
        let defines: Vec<_> = (self.arguments.defines.iter())
            .map(|define| define.split_once('=').unwrap_or((define, "1")))
            .collect();
        let (mut numbered, mut named) = (Vec::new(), Vec::new());
        for constant in &self.arguments.constants {
            match constant {
                Constant::Numbered(id, bits) => numbered.push((*id, *bits)),
                Constant::Named(name, value) => named.push((name.as_str(), *value)),
            }
        }
        let name = self.path.to_string_lossy();
        let preludes = Vec::from_iter(self.preludes.iter().map(|text| Source::new(&name, text)));
        let options = CompileOptions {
            library,
            preludes: &preludes,
            half: self.arguments.half,
            include: Some(&include),
            defines: &defines,
            specialization: &numbered,
            overrides: &named,
            entry_point: self.arguments.entry.as_deref(),
            ..self.dialect.options()
        };
        work(
            &[Source {
                name: &name,
                text: &self.text,
                binary: &self.binary,
            }],
            &options,
        )
    }
}
