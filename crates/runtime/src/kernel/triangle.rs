//! The entry point that runs a fragment shader over one triangle.
//!
//! The caller works out which pixels of each row are covered, and the planes to interpolate by.

use shadelane_ir::interface::Interpolation;
use shadelane_ir::{Input, Op, Output, Value};

use super::Entry;
use super::picture::{self, Pixel, locate};
use crate::Format;

/// The pixel that planes are measured from. Its y is also that of the first span.
pub const ANCHOR: u32 = picture::PARAMETERS;
pub const IS_FRONT_FACING: u32 = ANCHOR + 2;
/// Planes, each a value at the anchor and its steps in x and y: the weight of each vertex over its
/// w, and then the window depth.
pub const PLANES: u32 = IS_FRONT_FACING + 1;
/// The w of the second and third vertices.
pub const W: u32 = PLANES + 12;
/// For each input of the shader: its value at the first vertex, and how the other two differ.
pub const VARYINGS: u32 = W + 2;

pub(super) fn build(entry: &mut Entry, format: Format) {
    let shader = entry.shader;
    let pixel = Pixel::new(entry, VARYINGS + 3 * shader.inputs.len() as u32, format);
    let spans = entry.buffer("spans", false);
    let main = entry.linker.shader();
    let needs_helpers = entry.linker.needs_quads();

    let c = &entry.code;
    let parameter = |word: u32| c.load(pixel.parameters, word);
    let [x, y] = [0, 1].map(|axis| c.isub(pixel.position[axis], parameter(ANCHOR + axis as u32)));
    let [start, len] = [0, 1].map(|word| c.load(spans, c.offset(c.scaled(y, 2), word)));
    let is_covered = c.ult(c.isub(pixel.position[0], start), len);

    let draw = || {
        let (x, y) = (c.float_of(x), c.float_of(y));
        let combine = |words: u32, [a, b]: [Value; 2]| {
            let part = c.fma(parameter(words + 2), b, parameter(words));
            c.fma(parameter(words + 1), a, part)
        };
        let [first, second, third, depth] = [0, 1, 2, 3].map(|i| combine(PLANES + 3 * i, [x, y]));
        let inverse_w = c.fadd(c.fadd(first, second), third);
        let smooth = [second, third].map(|weight| c.fdiv(weight, inverse_w));
        let linear = [
            c.fmul(second, parameter(W)),
            c.fmul(third, parameter(W + 1)),
        ];
        let input = |(&input, index): (&Input, u32)| match input {
            Input::FragCoord(axis @ (0 | 1)) => pixel.coordinate(c, shader, axis),
            Input::FragCoord(2) => depth,
            Input::FragCoord(_) => inverse_w,
            Input::FrontFacing => parameter(IS_FRONT_FACING),
            Input::IsHelper => c.select(is_covered, 0u32, 1u32),
            Input::Varying(word) => {
                let (inputs, words) = (&shader.interface.inputs, VARYINGS + 3 * index);
                match locate(inputs, word).map(|(variable, _)| inputs[variable].interpolation) {
                    Some(Interpolation::Smooth) => combine(words, smooth),
                    Some(Interpolation::NoPerspective) => combine(words, linear),
                    Some(Interpolation::Flat) | None => parameter(words),
                }
            }
            _ => c.constant(0),
        };
        let args: Vec<_> = shader.inputs.iter().zip(0..).map(input).collect();
        let results = c.call(main, &args, shader.outputs.len());
        if (0..4).any(|channel| shader.outputs.contains(&Output::Color(channel))) {
            pixel.store(c, shader, &Pixel::color(c, shader, &results));
        }
    };
    if needs_helpers {
        c.when(c.not(is_covered), || _ = c.op(Op::Discard, &[]));
        draw();
    } else {
        c.when(is_covered, draw);
    }
}
