//! The spelling of each small enum, which printers and parsers share.

use crate::{AtomicOp, Input, Level, Output, Precision, Space, Stage, TextureAction, Type};

/// Each name, and how to make its variant from the number that may follow the name.
pub type Names<T> = [(&'static str, fn(u32) -> T)];

pub const INPUTS: &Names<Input> = &[
    ("frag_coord", Input::FragCoord),
    ("front_facing", |_| Input::FrontFacing),
    ("is_helper", |_| Input::IsHelper),
    ("point_coord", Input::PointCoord),
    ("source", Input::Source),
    ("destination", Input::Destination),
    ("vertex_id", |_| Input::VertexId),
    ("instance_id", |_| Input::InstanceId),
    ("base_vertex", |_| Input::BaseVertex),
    ("base_instance", |_| Input::BaseInstance),
    ("draw_index", |_| Input::DrawIndex),
    ("view_index", |_| Input::ViewIndex),
    ("sample_id", |_| Input::SampleId),
    ("sample_position", Input::SamplePosition),
    ("sample_mask", |_| Input::SampleMask),
    ("sample_count", |_| Input::SampleCount),
    ("global_id", Input::GlobalId),
    ("local_id", Input::LocalId),
    ("group_id", Input::GroupId),
    ("group_count", Input::GroupCount),
    ("varying", Input::Varying),
];

pub const OUTPUTS: &Names<Output> = &[
    ("color", Output::Color),
    ("depth", |_| Output::Depth),
    ("sample_mask", |_| Output::SampleMask),
    ("position", Output::Position),
    ("point_size", |_| Output::PointSize),
    ("varying", Output::Varying),
];

/// The compute stage has its size too, and is handled apart.
pub const STAGES: &Names<Stage> = &[
    ("shader", |_| Stage::Shader),
    ("color_filter", |_| Stage::ColorFilter),
    ("blender", |_| Stage::Blender),
    ("vertex", |_| Stage::Vertex),
    ("fragment", |_| Stage::Fragment),
];

/// A constant memory has its words too, and is handled apart.
pub const SPACES: &Names<Space> = &[
    ("local", |_| Space::Local),
    ("private", |_| Space::Private),
    ("shared", |_| Space::Shared),
    ("uniform", |_| Space::Uniform),
    ("readonly", |_| Space::Buffer { writable: false }),
    ("writable", |_| Space::Buffer { writable: true }),
];

pub const TYPES: &Names<Type> = &[("word", |_| Type::Word), ("bool", |_| Type::Bool)];

pub const PRECISIONS: &Names<Precision> = &[
    ("half", |_| Precision::Half),
    ("precise", |_| Precision::Precise),
];

pub const ATOMICS: &Names<AtomicOp> = &[
    ("add", |_| AtomicOp::Add),
    ("smin", |_| AtomicOp::SMin),
    ("smax", |_| AtomicOp::SMax),
    ("umin", |_| AtomicOp::UMin),
    ("umax", |_| AtomicOp::UMax),
    ("and", |_| AtomicOp::And),
    ("or", |_| AtomicOp::Or),
    ("xor", |_| AtomicOp::Xor),
    ("swap", |_| AtomicOp::Swap),
    ("compare_swap", |_| AtomicOp::CompareSwap),
    ("insert", |_| AtomicOp::Insert),
];

/// An atomic action goes by the name of its op.
pub const ACTIONS: &Names<TextureAction> = &[
    ("sample", |_| TextureAction::Sample),
    ("fetch", |_| TextureAction::Fetch),
    ("gather", |channel| TextureAction::Gather(channel as u8 % 4)),
    ("size", |_| TextureAction::Size),
    ("levels", |_| TextureAction::Levels),
    ("query_level", |_| TextureAction::QueryLevel),
    ("write", |_| TextureAction::Write),
];

pub const LEVELS: &Names<Level> = &[
    ("base", |_| Level::Base),
    ("implicit", |_| Level::Implicit),
    ("bias", |_| Level::Bias),
    ("explicit", |_| Level::Explicit),
    ("gradients", |_| Level::Gradients),
];

/// Spells `item`, which holds `number` if it holds one at all.
pub fn spell<T: PartialEq>(names: &Names<T>, item: &T, number: u32) -> String {
    let row = names.iter().find(|(_, make)| make(number) == *item);
    match row.expect("every variant has a name") {
        (name, make) if make(0) == make(1) => (*name).to_owned(),
        (name, _) => format!("{name}.{number}"),
    }
}

pub fn read<T>(names: &Names<T>, word: &str) -> Option<T> {
    let (word, number) = word.split_once('.').unwrap_or((word, "0"));
    let (_, make) = names.iter().find(|(name, _)| *name == word)?;
    number.parse().ok().map(make)
}

pub fn input_number(input: Input) -> u32 {
    use Input::*;
    match input {
        FragCoord(n) | PointCoord(n) | Source(n) | Destination(n) | Varying(n) => n,
        GlobalId(n) | LocalId(n) | GroupId(n) | GroupCount(n) | SamplePosition(n) => n,
        FrontFacing | IsHelper | VertexId | InstanceId => 0,
        BaseVertex | BaseInstance | DrawIndex | ViewIndex => 0,
        SampleId | SampleMask | SampleCount => 0,
    }
}

pub fn output_number(output: Output) -> u32 {
    match output {
        Output::Color(n) | Output::Position(n) | Output::Varying(n) => n,
        Output::Depth | Output::PointSize | Output::SampleMask => 0,
    }
}
