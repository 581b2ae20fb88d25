//! The entry point that runs a vertex shader on a list of vertices.
//!
//! It takes a row of vertex indices and then a row of instance indices, and gives a row for each
//! scalar that it exports. All rows have one length.

use shadelane_ir::{Input, Op, Value};

use super::codec::{self, Codec};
use super::picture::locate;
use super::{Entry, Shape};
use crate::TexelFormat;

pub const ROW_LEN: u32 = 0;
pub const BASE_VERTEX: u32 = 1;
pub const BASE_INSTANCE: u32 = 2;
pub const DRAW_INDEX: u32 = 3;
pub const VIEW: u32 = 4;
/// The offset and the stride of each attribute: in words if it is aligned, and else in bytes.
pub const ATTRIBUTES: u32 = 5;
/// The parameters, the indices and the exports come before the attributes' buffers.
pub const OWN_MEMORIES: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AttributeShape {
    pub location: u32,
    pub format: TexelFormat,
    pub is_instanced: bool,
    /// Whether every value starts a word.
    pub is_aligned: bool,
}

pub(super) fn build(entry: &mut Entry, attributes: u32, exports: u32) {
    let shader = entry.shader;
    let x = entry.input(Input::GlobalId(0));
    let parameters = entry.parameters(ATTRIBUTES + 2 * attributes);
    let (indices, rows) = (
        entry.buffer("indices", false),
        entry.buffer("exports", true),
    );
    let attributes: Vec<_> = (0..attributes)
        .map(|_| match entry.linker.next_shape() {
            Shape::Attribute(shape) => (shape, entry.buffer("attribute", false)),
            other => unreachable!("{other:?} is not an attribute"),
        })
        .collect();
    let exports: Vec<_> = (0..exports)
        .map(|_| match entry.linker.next_shape() {
            Shape::Export(output) => output,
            other => unreachable!("{other:?} is not an export"),
        })
        .collect();
    let main = entry.linker.shader();

    let c = &entry.code;
    let parameter = |word: u32| c.load(parameters, word);
    let in_row = |row: u32| c.iadd(c.imul(parameter(ROW_LEN), row), x);
    let [vertex, instance] = [0, 1].map(|row| c.load(indices, in_row(row)));
    let fetch = |(&(shape, memory), number): (&(AttributeShape, _), u32)| {
        let [offset, stride] = [0, 1].map(|word| parameter(ATTRIBUTES + 2 * number + word));
        let element = if shape.is_instanced { instance } else { vertex };
        let (codec, start) = (
            Codec::new(c, shape.format),
            c.iadd(offset, c.imul(element, stride)),
        );
        let words = match shape.is_aligned {
            true => codec.load(memory, start),
            false => codec.load_at_byte(memory, start),
        };
        (shape.location, codec.decode(&words))
    };
    let fetched: Vec<(u32, Vec<Value>)> = attributes.iter().zip(0..).map(fetch).collect();
    let inputs = &shader.interface.inputs;
    let input = |&input: &Input| match input {
        Input::Varying(word) => match (
            fetched.iter().find(|own| own.0 == word / 4),
            locate(inputs, word),
        ) {
            (Some((_, channels)), _) => channels[word as usize % 4],
            (None, Some((variable, 3))) => codec::one(c, inputs[variable].field.kind),
            _ => c.constant(0),
        },
        Input::VertexId => vertex,
        Input::InstanceId => instance,
        Input::BaseVertex => parameter(BASE_VERTEX),
        Input::BaseInstance => parameter(BASE_INSTANCE),
        Input::DrawIndex => parameter(DRAW_INDEX),
        Input::ViewIndex => parameter(VIEW),
        _ => c.constant(0),
    };
    let args: Vec<_> = shader.inputs.iter().map(input).collect();
    let results = c.call(main, &args, shader.outputs.len());
    for (export, row) in exports.into_iter().zip(0..) {
        let place = shader
            .outputs
            .iter()
            .position(|&output| Some(output) == export.output);
        let value = place.map_or(c.constant(0), |place| results[place]);
        let word = if export.is_float {
            c.op(Op::FloatBits, &[value])
        } else {
            value
        };
        c.store(rows, in_row(row), word);
    }
}

/// What one row of the results holds: zeros, if the shader has no such output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Export {
    pub output: Option<shadelane_ir::Output>,
    /// Whether its NaNs must be given one pattern, since their bits could be seen.
    pub is_float: bool,
}
