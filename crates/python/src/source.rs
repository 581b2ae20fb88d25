//! Source text, and how to read it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use pyo3::prelude::*;
use shadelane::files::{self, Includes};
use shadelane::project::{self, Sources};
use shadelane::{
    CompileOptions, Dialect, Included, Language, PortOptions, Shader, Source, debug, gpu,
    port_to_sksl_with,
};

use crate::debugging::Debugger;
use crate::errors::{InputError, Row, compile_error, rows, run_error};
use crate::program::Program;
use crate::running::detached;

/// The name and text of each included file, by the name as written and that of its includer.
type IncludedFiles = HashMap<(String, String), (String, String)>;

/// The fields of `shadelane._source.Recipe`.
#[derive(FromPyObject)]
struct Recipe {
    text: String,
    binary: Vec<u8>,
    entry: Option<String>,
    overrides: Vec<(String, f64)>,
    name: String,
    path: Option<PathBuf>,
    language: Option<String>,
    kind: Option<String>,
    std: Option<String>,
    defines: Vec<(String, String)>,
    constants: Vec<(u32, u32)>,
    folders: Vec<PathBuf>,
    half: bool,
    pass_name: Option<String>,
    included: Vec<((String, String), (String, String))>,
}

/// A shader's text, and how to read it.
#[pyclass(frozen)]
pub struct SourceText {
    recipe: Recipe,
    dialect: Dialect,
    /// If the shader is a pass of a project.
    project: Option<Sources>,
    /// Each file is read once, so later compiles and other processes see the same text.
    included: Mutex<IncludedFiles>,
}

fn dialect(language: Option<&str>, path: Option<&Path>) -> Option<Dialect> {
    match language {
        Some(language) => Dialect::of_language(language, path),
        None if path.is_some_and(project::is_project) => Some(Language::Glsl.into()),
        None => path.and_then(Dialect::of_file),
    }
}

#[pymethods]
impl SourceText {
    #[new]
    fn new(mut recipe: Recipe) -> PyResult<Self> {
        let path = recipe.path.as_deref();
        if let (Some(path), None, None) = (path, &recipe.language, &recipe.kind) {
            Dialect::check_file(path).map_err(run_error)?;
        }
        let dialect = dialect(recipe.language.as_deref(), path);
        let unknown =
            || InputError::new_err("give language=\"sksl\", \"glsl\", \"wgsl\" or \"spirv\"");
        let mut dialect = dialect.ok_or_else(unknown)?;
        if let Some(kind) = &recipe.kind {
            dialect = dialect.with_kind(kind).map_err(run_error)?;
        }
        if let Some(version) = &recipe.std {
            dialect = dialect.with_version(version).map_err(run_error)?;
        }
        let has_passes = |path: &&Path| {
            recipe.pass_name.is_some() || recipe.language.is_none() && project::is_project(path)
        };
        let project = path
            .filter(has_passes)
            .map(|path| Sources::from_text(&recipe.text, path));
        let project = project
            .transpose()
            .map_err(|error| InputError::new_err(error.to_string()))?;
        if let Some(project) = &project {
            project
                .with_pass(recipe.pass_name.as_deref(), &dialect.options(), |_, _| ())
                .map_err(run_error)?;
        }
        Ok(Self {
            project,
            included: Mutex::new(recipe.included.drain(..).collect()),
            recipe,
            dialect,
        })
    }

    /// A file's text, or its bytes if it is SPIR-V.
    #[staticmethod]
    fn read(path: PathBuf, language: Option<&str>) -> PyResult<(String, Vec<u8>)> {
        Ok(
            match dialect(language, Some(&path)).map(Dialect::language) {
                Some(Language::SpirV) => (String::new(), files::read_binary(&path)?),
                _ => (files::read_text(&path)?, Vec::new()),
            },
        )
    }

    /// Compiles `main`, or else the function `entry`.
    fn compile(&self, py: Python, entry: Option<&str>) -> PyResult<Program> {
        let compiled = py.detach(|| {
            self.with_options(false, |units, options| match entry {
                Some(name) => Shader::function(units, options, name),
                None => Shader::compile(units, options),
            })
        });
        compiled.map(Program).map_err(compile_error)
    }

    /// Checks a source that needs no `main`, and gives its warnings.
    fn check_library(&self, py: Python) -> PyResult<Vec<Row>> {
        let checked = py.detach(|| self.with_options(true, shadelane::check));
        match checked.interface {
            Some(_) => Ok(rows(&checked.diagnostics)),
            None => Err(compile_error(checked.diagnostics)),
        }
    }

    fn debugger(&self, py: Python) -> PyResult<Debugger> {
        let compiled = py.detach(|| self.with_options(false, debug::Debugger::compile));
        compiled.map(Debugger).map_err(compile_error)
    }

    /// The SkSL, and its warnings.
    fn port(
        &self,
        py: Python,
        accurate_maths: bool,
        any_size: bool,
    ) -> PyResult<(String, Vec<Row>)> {
        let options = PortOptions {
            accurate_maths,
            any_size,
        };
        let port = |units: &[Source], source: &CompileOptions| {
            port_to_sksl_with(units[0], source, options)
        };
        let ported = py
            .detach(|| self.with_options(false, port))
            .map_err(compile_error)?;
        Ok((ported.text, rows(&ported.warnings)))
    }

    /// The report for a GPU, as JSON.
    fn cost(&self, py: Python, target: &str) -> PyResult<String> {
        let mut targets = [gpu::Target::Bifrost, gpu::Target::R700].into_iter();
        let target = targets.find(|own| own.name() == target);
        let target = target.ok_or_else(|| InputError::new_err("the GPUs are bifrost and r700"))?;
        let compile = |units: &[Source], options: &CompileOptions| {
            gpu::compile(units, options, target, &gpu::Options::default())
        };
        let compiled = detached(py, || self.with_options(false, compile))?;
        let report = compiled.map_err(compile_error)?.report;
        Ok(serde_json::to_string(&report).expect("its keys are strings"))
    }

    fn included(&self) -> IncludedFiles {
        self.included.lock().expect("no holder panics").clone()
    }
}

impl SourceText {
    fn with_options<T>(
        &self,
        library: bool,
        work: impl FnOnce(&[Source], &CompileOptions) -> T,
    ) -> T {
        let recipe = &self.recipe;
        let include = |wanted: &str, includer: &str| self.include(wanted, includer);
        let defines: Vec<_> = (recipe.defines.iter())
            .map(|(name, text)| (&**name, &**text))
            .collect();
        let overrides: Vec<_> = recipe
            .overrides
            .iter()
            .map(|(name, value)| (&**name, *value))
            .collect();
        let options = CompileOptions {
            overrides: &overrides,
            entry_point: recipe.entry.as_deref(),
            half: recipe.half,
            library,
            include: Some(&include),
            defines: &defines,
            specialization: &recipe.constants,
            ..self.dialect.options()
        };
        match &self.project {
            Some(project) => project
                .with_pass(recipe.pass_name.as_deref(), &options, work)
                .expect("it was found at the start"),
            None => work(
                &[Source {
                    name: &recipe.name,
                    text: &recipe.text,
                    binary: &recipe.binary,
                }],
                &options,
            ),
        }
    }

    fn include(&self, wanted: &str, includer: &str) -> Result<Included, String> {
        let mut known = self.included.lock().expect("no holder panics");
        let key = (wanted.to_owned(), includer.to_owned());
        if let Some((name, text)) = known.get(&key).cloned() {
            return Ok(Included { name, text });
        }
        let includes = Includes {
            shader: self.recipe.path.as_deref(),
            folders: &self.recipe.folders,
        };
        let found = includes.find(wanted, includer)?;
        known.insert(key, (found.name.clone(), found.text.clone()));
        Ok(found)
    }
}
