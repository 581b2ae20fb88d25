//! A compiled shader, and what it declares.

use pyo3::prelude::*;
use shadelane::interface::{self, ScalarKind};
use shadelane::media::{self, Number};
use shadelane::{Shader, Stage};

use crate::errors::{InputError, Row, rows, run_error};
use crate::padding::Padding;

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
}

/// A child, sampler, image or block.
#[pyclass(frozen, get_all)]
pub struct Resource {
    name: String,
    role: &'static str,
    binding: u32,
    is_written: bool,
    /// What it holds; `void` for a block whose members differ.
    scalar: &'static str,
    fields: Vec<Field>,
    /// Whether a block's layout has gaps.
    has_gaps: bool,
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

    fn takes_size_from(&self, size: [u32; 2]) -> bool {
        interface::Convention::of(self.0.interface()).takes_size_from(size)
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

    /// The blocks or the images that have a `binding` number.
    fn names_at(&self, role: &str, binding: u32) -> PyResult<Vec<String>> {
        let instance = self.0.instance();
        let names = match role {
            "block" => (instance.blocks(binding))
                .map(|all| all.iter().map(|own| own.name.clone()).collect()),
            _ => (instance.images(binding))
                .map(|all| all.iter().map(|own| own.name.clone()).collect()),
        };
        names.map_err(run_error)
    }

    /// How an array of this shape is spread over a block, if it has to be.
    fn padding(&self, block: &str, shape: Vec<u64>) -> Option<Padding> {
        media::Padding::of(self.0.instance().block(block).ok()?, &shape).map(Padding)
    }

    /// The type that numbers of NumPy's `dtype` become in a block. `None` if they are taken as bytes.
    fn scalar_in(&self, block: &str, dtype: &str) -> PyResult<Option<&'static str>> {
        let instance = self.0.instance();
        let declared = instance.block(block).map_err(run_error)?;
        let kind =
            Number::named(dtype).and_then(|own| own.map(|own| own.in_block(declared)).transpose());
        let refusal =
            |why| InputError::new_err(format!("the array for `{block}` does not fit: {why}"));
        Ok(kind.map_err(refusal)?.map(Number::name))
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
            has_gaps: false,
        };
        let children = (interface.children.iter()).map(|c| resource(&c.name, "child", None));
        let textures = interface.textures.iter().map(|texture| {
            let role = if texture.is_image { "image" } else { "sampler" };
            Resource {
                scalar: scalar_name(texture.kind),
                ..resource(&texture.name, role, texture.binding)
            }
        });
        let samplers = interface
            .samplers
            .iter()
            .map(|own| resource(&own.name, "separate sampler", own.binding));
        let blocks = interface
            .blocks
            .iter()
            .filter(|block| block.kind != interface::BlockKind::Prints);
        let blocks = blocks.map(|block| Resource {
            fields: block.fields.iter().map(Field::from).collect(),
            scalar: Number::of_block(block).map_or("void", Number::name),
            has_gaps: media::Padding::is_possible(block),
            ..resource(&block.name, "block", block.binding)
        });
        children
            .chain(textures)
            .chain(samplers)
            .chain(blocks)
            .collect()
    }
}
