//! The entry point that runs a shader over arrays of inputs.
//!
//! Each output variable is an array of its own, and they follow each other in one buffer. A fragment
//! shader runs on two rows, so that each four invocations are a quad.

use shadelane_ir::interface::{ScalarKind, Varying};
use shadelane_ir::{Input, Module, Op, Output, Stage};

use super::codec;
use super::picture::{locate, lone_sample};
use super::{Entry, Shape};

pub const COUNT: u32 = 0;
pub const FIRST_VERTEX: u32 = 1;
pub const INSTANCE: u32 = 2;
pub const PARAMETERS: u32 = 3;

/// The input array that stands for the built-in variable.
const FRAG_COORD: &str = "gl_FragCoord";

/// An output variable.
pub struct Port<'m> {
    pub name: &'m str,
    pub kind: ScalarKind,
    pub scalars: Vec<Output>,
}

/// The name and number of scalars of each array that a shader may be given.
pub fn input_ports(shader: &Module) -> impl Iterator<Item = (&str, u32)> + Clone {
    let fields = shader.interface.inputs.iter().map(|input| &input.field);
    let coordinate = (shader.stage == Stage::Fragment).then_some((FRAG_COORD, 4));
    let declared = fields.map(|field| (field.name.as_str(), field.scalar_count()));
    declared.chain(coordinate)
}

pub fn output_ports(shader: &Module) -> Vec<Port<'_>> {
    let declared = shader.interface.outputs.iter().map(|output: &Varying| {
        let scalar = |word| match shader.outputs.contains(&Output::Color(word)) {
            true => Output::Color(word),
            false => Output::Varying(word),
        };
        Port {
            name: &output.field.name,
            kind: output.field.kind,
            scalars: output.field.words().map(scalar).collect(),
        }
    });
    let mut ports: Vec<_> = declared.collect();
    let built_in = [
        ("gl_Position", [0, 1, 2, 3].map(Output::Position).to_vec()),
        ("gl_PointSize", vec![Output::PointSize]),
        ("gl_FragColor", [0, 1, 2, 3].map(Output::Color).to_vec()),
        ("gl_FragDepth", vec![Output::Depth]),
    ];
    for (name, scalars) in built_in {
        let is_declared = ports.iter().any(|port| port.scalars.contains(&scalars[0]));
        if shader.outputs.contains(&scalars[0]) && !is_declared {
            let kind = ScalarKind::Float;
            ports.push(Port {
                name,
                kind,
                scalars,
            });
        }
    }
    ports
}

pub(super) fn build(entry: &mut Entry) {
    let shader = entry.shader;
    let [x, y] = entry.position();
    let parameters = entry.parameters(PARAMETERS);
    let [results_memory, kept] = ["outputs", "kept"].map(|name| entry.buffer(name, true));
    let arrays: Vec<_> = input_ports(shader)
        .map(|(name, _)| match entry.linker.next_shape() {
            Shape::Array(words) => (entry.buffer(name, false), words),
            other => unreachable!("{other:?} is not an array"),
        })
        .collect();
    let main = entry.linker.shader();

    let c = &entry.code;
    let index = match shader.stage {
        Stage::Fragment => c.iadd(c.iadd(x, c.and(x, !1)), c.shl(y, 1)),
        _ => x,
    };
    let element = |array: usize, scalar: u32, kind: ScalarKind| match arrays[array] {
        (memory, words) if scalar < words => {
            c.load(memory, c.offset(c.scaled(index, words), scalar))
        }
        _ if scalar == 3 => codec::one(c, kind),
        _ => c.constant(0),
    };
    let input = |&input: &Input| match input {
        Input::Varying(word) => match locate(&shader.interface.inputs, word) {
            Some((array, scalar)) => {
                element(array, scalar, shader.interface.inputs[array].field.kind)
            }
            None => c.constant(0),
        },
        Input::FragCoord(axis) => element(arrays.len() - 1, axis, ScalarKind::Float),
        Input::VertexId => c.iadd(index, c.load(parameters, FIRST_VERTEX)),
        Input::InstanceId => c.load(parameters, INSTANCE),
        other => lone_sample(c, other),
    };
    let args: Vec<_> = shader.inputs.iter().map(input).collect();
    let results = c.call(main, &args, shader.outputs.len());

    let mut earlier = 0;
    for port in output_ports(shader) {
        let len = port.scalars.len() as u32;
        let array = c.imul(c.load(parameters, COUNT), earlier);
        let start = c.iadd(array, c.scaled(index, len));
        for (scalar, offset) in port.scalars.iter().zip(0..) {
            let Some(place) = shader.outputs.iter().position(|output| output == scalar) else {
                continue;
            };
            let word = match port.kind {
                ScalarKind::Float => c.op(Op::FloatBits, &[results[place]]),
                _ => results[place],
            };
            c.store(results_memory, c.offset(start, offset), word);
        }
        earlier += len;
    }
    if shader.stage == Stage::Fragment {
        c.store(kept, index, c.constant(1));
    }
}
