//! Gives a shader's inputs their registers, and its outputs their exports.

use std::collections::{BTreeMap, BTreeSet};

use shadelane_gpu::{Port, Slot, slots};
use shadelane_ir::{Builder, Callee, Input, Module, Op, Output, Span, Stage, Type};

use super::lacks;
use crate::isa::{DEPTH, ExportKind, POSITION};
use crate::unit::{Home, Target};
use crate::{Error, Interface};

/// The most attributes, and the most varyings.
const MAX_VECTORS: usize = 32;
const RENDER_TARGETS: u32 = 8;

/// Wraps the entry point in one that takes its inputs as the chip gives them: `gl_FragCoord.w` as
/// w and not its reciprocal, and the facing as a float's sign.
pub(super) fn adapt_inputs(module: &mut Module) {
    let mut builder = Builder::new("main");
    let arguments = module.inputs.iter().map(|input| {
        let given = builder.param(Type::Word);
        let [zero, one, unit] = [0, 1, 1f32.to_bits()].map(|bits| builder.word(bits));
        match input {
            Input::FragCoord(3) => builder.op(Op::FDiv, &[unit, given]),
            Input::FrontFacing => {
                let is_front = builder.op(Op::FLt, &[zero, given]);
                builder.op(Op::Select, &[is_front, one, zero])
            }
            _ => given,
        }
    });
    let arguments: Vec<_> = arguments.collect();
    let results = builder.call(
        Callee::Function(module.entry),
        &arguments,
        &module.entry().results,
    );
    module.entry = module.functions.push(builder.finish(&results));
}

/// The location and component of each word of some varyings.
fn locations(slots: &[Slot]) -> BTreeMap<u32, (u32, u8)> {
    let words = |slot: &Slot| {
        let location = slot.location;
        slot.words
            .clone()
            .into_iter()
            .zip(0..)
            .map(move |(word, at)| (word, (location, at)))
    };
    slots.iter().flat_map(words).collect()
}

/// Packs the inputs that are read into the first registers, by location.
pub(super) fn place_inputs(module: &Module, interface: &mut Interface) -> Result<Vec<Home>, Error> {
    let locations = locations(&slots(&module.interface.inputs));
    let source = |input: &Input| match *input {
        Input::Varying(word) => {
            let (location, channel) = locations.get(&word).copied().unwrap_or_default();
            (Some(Port::Location(location)), channel)
        }
        Input::FragCoord(axis) => (Some(Port::FragCoord), axis as u8),
        Input::PointCoord(axis) => (Some(Port::PointCoord), axis as u8),
        Input::FrontFacing => (Some(Port::FrontFacing), 0),
        Input::InstanceId => (None, 3),
        _ => (None, 0),
    };
    let (function, uses) = (module.entry(), module.entry().use_counts());
    let read = module
        .inputs
        .iter()
        .zip(&function.params)
        .filter(|&(_, &param)| uses[param] > 0);
    let ports: BTreeSet<Port> = read.filter_map(|(input, _)| source(input).0).collect();
    if ports.len() > MAX_VECTORS {
        return Err(lacks(
            Span::default(),
            "room for more than 32 input vectors",
        ));
    }
    // A vertex has its numbers in R0.
    let first = u8::from(module.stage == Stage::Vertex);
    interface.inputs = ports.into_iter().zip(first..).collect();
    let home = |input| {
        let (port, channel) = source(input);
        let register = port.and_then(|port| interface.inputs.get(&port).copied());
        let register = register.unwrap_or(0);
        Home { register, channel }
    };
    Ok(module.inputs.iter().map(home).collect())
}

pub(super) fn place_outputs(
    module: &Module,
    interface: &mut Interface,
) -> Result<Vec<Target>, Error> {
    let is_vertex = module.stage == Stage::Vertex;
    let locations = locations(&slots(&module.interface.outputs));
    let written = module.outputs.iter().filter_map(|output| match output {
        Output::Varying(word) => Some(Port::Location(locations.get(word)?.0)),
        _ => None,
    });
    let written: BTreeSet<Port> = written.collect();
    if written.len() > MAX_VECTORS {
        return Err(lacks(
            Span::default(),
            "room for more than 32 output vectors",
        ));
    }
    let parameters: BTreeMap<Port, u32> = written.into_iter().zip(0..).collect();

    let mut targets: BTreeMap<(ExportKind, u32), [Option<usize>; 4]> = BTreeMap::new();
    for (result, &output) in module.outputs.iter().enumerate() {
        let (kind, index, channel) = match output {
            Output::Position(axis) => (ExportKind::Position, POSITION, axis),
            Output::PointSize => (ExportKind::Position, POSITION + 1, 0),
            Output::SampleMask => return Err(lacks(Span::default(), "sample masks")),
            Output::Depth => (ExportKind::Pixel, DEPTH, 0),
            Output::Color(word) if word / 4 < RENDER_TARGETS => {
                (ExportKind::Pixel, word / 4, word % 4)
            }
            Output::Color(_) => {
                return Err(lacks(
                    Span::default(),
                    "room for more than 8 render targets",
                ));
            }
            Output::Varying(word) => {
                let Some(&(location, channel)) = locations.get(&word) else {
                    continue;
                };
                (
                    ExportKind::Parameter,
                    parameters[&Port::Location(location)],
                    channel.into(),
                )
            }
        };
        targets.entry((kind, index)).or_default()[channel as usize] = Some(result);
    }
    // The chip waits for these, even if they are empty.
    let required: &[_] = match is_vertex {
        true => &[(ExportKind::Position, POSITION), (ExportKind::Parameter, 0)],
        false if targets.keys().any(|&(_, index)| index != DEPTH) => &[],
        false => &[(ExportKind::Pixel, 0)],
    };
    for &target in required {
        targets.entry(target).or_default();
    }
    interface.outputs = is_vertex.then_some(parameters);
    let targets = targets.into_iter();
    Ok(targets
        .map(|((kind, index), results)| Target {
            kind,
            index,
            results,
        })
        .collect())
}
