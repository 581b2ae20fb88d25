//! Source text, and what it compiles to.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Mutex;

use pyo3::prelude::*;
use shadelane::files::{self, Includes};
use shadelane::interface::{self, ScalarKind};
use shadelane::{CompileOptions, Included, Kind, Language, Shader, Source, Stage, Version};

use crate::errors::{InputError, Row, compile_error, rows};

/// The name and text of each included file, by the name as written and that of its includer.
type IncludedFiles = HashMap<(String, String), (String, String)>;

/// The fields of `shadelane._source.Recipe`.
#[derive(FromPyObject)]
struct Recipe {
    text: String,
    name: String,
    path: Option<PathBuf>,
    language: Option<String>,
    kind: Option<String>,
    std: Option<String>,
    defines: Vec<(String, String)>,
    constants: Vec<(u32, u32)>,
    folders: Vec<PathBuf>,
    included: Vec<((String, String), (String, String))>,
}

/// A shader's text, and how to read it.
#[pyclass(frozen)]
pub struct SourceText {
    recipe: Recipe,
    language: Language,
    kind: Option<Kind>,
    version: Option<Version>,
    /// Each file is read once, so later compiles and other processes see the same text.
    included: Mutex<IncludedFiles>,
}

const KINDS: [(&str, Kind); 6] = [
    ("shader", Kind::Shader),
    ("color_filter", Kind::ColorFilter),
    ("blender", Kind::Blender),
    ("vertex", Kind::Vertex),
    ("fragment", Kind::Fragment),
    ("compute", Kind::Compute),
];

#[pymethods]
impl SourceText {
    #[new]
    fn new(mut recipe: Recipe) -> PyResult<Self> {
        let implied = recipe.path.as_deref().and_then(files::implied_by);
        let language = match (recipe.language.as_deref(), implied) {
            (Some("sksl" | "agsl"), _) => Language::Sksl,
            (Some("glsl"), _) => Language::Glsl,
            (None, Some((language, _))) => language,
            _ => return Err(InputError::new_err("give language=\"sksl\" or \"glsl\"")),
        };
        let kind = match recipe.kind.as_deref() {
            None => implied.filter(|i| i.0 == language).and_then(|i| i.1),
            Some(name) => {
                let names = || KINDS.map(|kind| kind.0).join(", ");
                let unknown = || InputError::new_err(format!("the kinds are {}", names()));
                Some(KINDS.iter().find(|k| k.0 == name).ok_or_else(unknown)?.1)
            }
        };
        let version = recipe.std.as_ref().map(|std| {
            let unknown = || InputError::new_err(format!("the language has no version {std}"));
            Version::parse(language, std).ok_or_else(unknown)
        });
        Ok(Self {
            version: version.transpose()?,
            included: Mutex::new(recipe.included.drain(..).collect()),
            recipe,
            language,
            kind,
        })
    }

    #[staticmethod]
    fn read(path: PathBuf) -> PyResult<String> {
        Ok(files::read_text(&path)?)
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
        let options = CompileOptions {
            language: self.language,
            stage: self.kind,
            version: self.version,
            library,
            include: Some(&include),
            defines: &defines,
            specialization: &recipe.constants,
            ..CompileOptions::default()
        };
        work(&[Source::new(&recipe.name, &recipe.text)], &options)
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

/// A uniform, a block's member, a parameter or a result.
#[pyclass(frozen, get_all)]
#[derive(Clone)]
pub struct Field {
    name: String,
    type_name: String,
    /// The name of NumPy's type for its scalars.
    scalar: &'static str,
    columns: u32,
    rows: u32,
    array: Option<u32>,
    array_stride: u32,
}

/// A child, sampler, image or block.
#[pyclass(frozen, get_all)]
pub struct Resource {
    name: String,
    role: &'static str,
    binding: u32,
    is_written: bool,
    /// What a sampler or an image holds.
    scalar: &'static str,
    fields: Vec<Field>,
}

fn scalar_name(kind: ScalarKind) -> &'static str {
    match kind {
        ScalarKind::Float => "float32",
        ScalarKind::Int => "int32",
        ScalarKind::Uint => "uint32",
        ScalarKind::Bool => "bool",
    }
}

impl From<&interface::Field> for Field {
    fn from(field: &interface::Field) -> Self {
        Self {
            name: field.name.clone(),
            type_name: field.type_name.clone(),
            scalar: scalar_name(field.kind),
            columns: field.columns,
            rows: field.rows,
            array: field.array,
            array_stride: field.array_stride,
        }
    }
}

/// A compiled shader or function.
#[pyclass(frozen)]
pub struct Program(pub Shader);

#[pymethods]
impl Program {
    fn kind(&self) -> &'static str {
        match self.0.stage() {
            Stage::Shader => "shader",
            Stage::ColorFilter => "color_filter",
            Stage::Blender => "blender",
            Stage::Vertex => "vertex",
            Stage::Fragment => "fragment",
            Stage::Compute { .. } => "compute",
        }
    }

    fn local_size(&self) -> Option<(u32, u32, u32)> {
        match self.0.stage() {
            Stage::Compute { local_size } => Some(local_size.into()),
            _ => None,
        }
    }

    fn warnings(&self) -> Vec<Row> {
        rows(self.0.warnings())
    }

    /// The loose uniforms, and the members of uniform blocks.
    fn uniforms(&self) -> Vec<Field> {
        let interface = self.0.interface();
        let blocks = interface.blocks.iter();
        let blocks = blocks.filter(|block| block.kind == interface::BlockKind::Uniform);
        let loose = interface.uniforms.iter().map(|uniform| &uniform.field);
        let fields = loose.chain(blocks.flat_map(|block| &block.fields));
        fields.map(Field::from).collect()
    }

    /// A function's parameters, and its results.
    fn signature(&self) -> (Vec<Field>, Vec<Field>) {
        let interface = self.0.interface();
        let fields = |all: &[interface::Varying]| all.iter().map(|v| (&v.field).into()).collect();
        (fields(&interface.inputs), fields(&interface.outputs))
    }

    fn resources(&self) -> Vec<Resource> {
        let (interface, instance) = (self.0.interface(), self.0.instance());
        let written = instance.written();
        let resource = |name: &String, role, binding: Option<u32>| Resource {
            name: name.clone(),
            role,
            binding: binding.unwrap_or(0),
            is_written: written.contains(&name.as_str()),
            scalar: scalar_name(ScalarKind::Float),
            fields: Vec::new(),
        };
        let children = (interface.children.iter()).map(|c| resource(&c.name, "child", None));
        let textures = interface.textures.iter().map(|texture| {
            let role = if texture.is_image { "image" } else { "sampler" };
            Resource {
                scalar: scalar_name(texture.kind),
                ..resource(&texture.name, role, texture.binding)
            }
        });
        let blocks = interface.blocks.iter().map(|block| Resource {
            fields: block.fields.iter().map(Field::from).collect(),
            ..resource(&block.name, "block", block.binding)
        });
        children.chain(textures).chain(blocks).collect()
    }
}
