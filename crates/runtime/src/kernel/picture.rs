//! The entry point that runs a shader at each pixel of a picture.

use shadelane_ir::interface::{ScalarKind, Varying};
use shadelane_ir::{Input, MemoryId, Module, Output, Stage, Value};

use super::Entry;
use super::code::Code;
use super::codec::{self, Codec};
use crate::Format;

/// The word where pixel (0, 0) would be. It wraps around if that is outside the buffer.
pub const ORIGIN: u32 = 0;
/// Signed words from one row to the next.
pub const ROW_STRIDE: u32 = 1;
/// The whole picture's width and height, as floats.
pub const SIZE: u32 = 2;
/// Where in each pixel the shader runs, as floats.
pub const POINT: u32 = 4;
pub const PARAMETERS: u32 = 6;

/// What decides the code around the shader.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Form {
    pub format: Format,
    pub unpremultiplies: bool,
    /// Otherwise it runs at [`POINT`]. A constant lets neighbouring texels be loaded together.
    pub is_centred: bool,
}

/// The pixel that an invocation draws.
struct Pixel {
    pub position: [Value; 2],
    pub parameters: MemoryId,
    target: MemoryId,
    form: Form,
}

impl Pixel {
    /// Takes a launch's first words: `len` parameters, which start with those above, and the target.
    pub fn new(entry: &mut Entry, len: u32, form: Form) -> Self {
        Self {
            position: entry.position(),
            parameters: entry.parameters(len),
            target: entry.buffer("target", true),
            form,
        }
    }

    pub fn centre(&self, c: &Code, axis: u32) -> Value {
        let within = match self.form.is_centred {
            true => c.constant(0.5),
            false => c.load(self.parameters, POINT + axis),
        };
        c.fadd(c.float_of(self.position[axis as usize]), within)
    }

    /// The x or y of `gl_FragCoord`.
    pub fn coordinate(&self, c: &Code, shader: &Module, axis: u32) -> Value {
        let centre = self.centre(c, axis);
        match axis == 1 && shader.interface.origin_upper_left && !shader.interface.is_y_down {
            true => c.fsub(c.load(self.parameters, SIZE + 1), centre),
            false => centre,
        }
    }

    /// The first colour among a shader's results. Channels that it lacks are (0, 0, 0, 1).
    pub fn color(c: &Code, shader: &Module, results: &[Value]) -> Vec<Value> {
        let channel = |channel| {
            let place = (shader.outputs.iter()).position(|&o| o == Output::Color(channel));
            place.map(|place| results[place]).unwrap_or(match channel {
                3 => codec::one(c, color_kind(shader)),
                _ => c.constant(0),
            })
        };
        (0..4).map(channel).collect()
    }

    pub fn store(&self, c: &Code, shader: &Module, color: &[Value]) {
        let [x, y] = self.position;
        let [origin, stride] = [ORIGIN, ROW_STRIDE].map(|word| c.load(self.parameters, word));
        let row = c.iadd(origin, c.imul(y, stride));
        let index = c.iadd(row, c.scaled(x, self.form.format.words() as u32));
        let codec = Codec::new(c, self.form.format.texels(color_kind(shader)));
        codec.store(self.target, index, color);
    }
}

pub fn color_kind(shader: &Module) -> ScalarKind {
    let mut colors = shader.interface.outputs.iter().map(|output| &output.field);
    let first = colors.find(|field| field.offset < 4);
    first.map_or(ScalarKind::Float, |field| field.kind)
}

/// The variable that holds a word, by its place in the list, and which of its scalars that is.
pub fn locate(variables: &[Varying], word: u32) -> Option<(usize, u32)> {
    variables.iter().enumerate().find_map(|(index, variable)| {
        let scalar = variable.field.words().position(|own| own == word)?;
        Some((index, scalar as u32))
    })
}

pub(super) fn build(entry: &mut Entry, form: Form) {
    let pixel = Pixel::new(entry, PARAMETERS, form);
    let (shader, main) = (entry.shader, entry.linker.shader());
    let operand_names: &[_] = match shader.stage {
        Stage::ColorFilter => &["source"],
        Stage::Blender => &["source", "destination"],
        _ => &[],
    };
    let c = &entry.code;
    let xy = [0, 1].map(|axis| pixel.coordinate(c, shader, axis));
    let operands: Vec<_> = (operand_names.iter())
        .map(|name| c.call(entry.linker.paint(name, Stage::Shader), &xy, 4))
        .collect();
    let input = |&input: &Input| match input {
        Input::FragCoord(axis @ (0 | 1)) => xy[axis as usize],
        Input::FragCoord(2) => c.constant(0.5),
        Input::FragCoord(_) => c.constant(1.0),
        Input::Source(channel) => operands[0][channel as usize],
        Input::Destination(channel) => operands[1][channel as usize],
        Input::Varying(word) => full_screen_varying(c, &pixel, shader, word),
        other => lone_sample(c, other),
    };
    let args: Vec<_> = shader.inputs.iter().map(input).collect();
    let results = c.call(main, &args, shader.outputs.len());
    let mut color = Pixel::color(c, shader, &results);
    if form.unpremultiplies {
        unpremultiply(c, &mut color, form.format);
    }
    pixel.store(c, shader, &color);
}

/// An input that the caller has no value for, in a pixel of one sample.
pub(super) fn lone_sample(c: &Code, input: Input) -> Value {
    match input {
        Input::FrontFacing | Input::SampleMask | Input::SampleCount => c.constant(1),
        Input::SamplePosition(_) => c.constant(0.5),
        _ => c.constant(0),
    }
}

/// What a varying holds with no vertex shader: white for a colour, and otherwise the texture
/// coordinates (u, v, 0, 1) of a rectangle that fills the picture.
fn full_screen_varying(c: &Code, pixel: &Pixel, shader: &Module, word: u32) -> Value {
    let Some((index, scalar)) = locate(&shader.interface.inputs, word) else {
        return c.constant(0);
    };
    let field = &shader.interface.inputs[index].field;
    let is_color = field.rows > 2 && field.name.to_lowercase().contains("colo");
    match scalar % field.rows {
        _ if field.kind != ScalarKind::Float || field.rows == 1 => c.constant(0),
        _ if is_color => c.constant(1.0),
        axis @ (0 | 1) => c.fdiv(pixel.centre(c, axis), c.load(pixel.parameters, SIZE + axis)),
        2 => c.constant(0.0),
        _ => c.constant(1.0),
    }
}

/// Most pixels are opaque, so the division has a branch of its own.
fn unpremultiply(c: &Code, color: &mut [Value], format: Format) {
    let (rgb, alpha) = (&color[..3], color[3]);
    let (is_translucent, is_visible) = match format {
        Format::Rgba8 | Format::Rgba16 => (c.flt(alpha, 1.0), c.flt(0.0, alpha)),
        _ => (c.fne(alpha, 1.0), c.fne(alpha, 0.0)),
    };
    let divided = || {
        let scale = c.select(is_visible, c.fdiv(1.0, alpha), 0.0);
        rgb.iter().map(|&channel| c.fmul(channel, scale)).collect()
    };
    let straight = c.choose(is_translucent, divided, || rgb.to_vec());
    color[..3].copy_from_slice(&straight);
}
