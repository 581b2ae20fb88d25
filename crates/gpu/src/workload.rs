//! What a simulator is given and what it gives back, by the names and numbers in the source.
//!
//! Where a value lies in the machine is each back end's own business: its interface says.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::Texture;

/// An input or output of a vertex or fragment shader. As text it is the location or GLSL's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Port {
    Position,
    PointSize,
    FragCoord,
    FrontFacing,
    PointCoord,
    Depth,
    Location(u32),
}

const BUILT_IN_PORTS: [(Port, &str); 6] = [
    (Port::Position, "gl_Position"),
    (Port::PointSize, "gl_PointSize"),
    (Port::FragCoord, "gl_FragCoord"),
    (Port::FrontFacing, "gl_FrontFacing"),
    (Port::PointCoord, "gl_PointCoord"),
    (Port::Depth, "gl_FragDepth"),
];

impl fmt::Display for Port {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Port::Location(location) = self {
            return write!(f, "{location}");
        }
        let mut names = BUILT_IN_PORTS.iter().filter(|(port, _)| port == self);
        names.try_for_each(|(_, name)| f.write_str(name))
    }
}

impl FromStr for Port {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let built_in = BUILT_IN_PORTS.iter().find(|(_, name)| *name == text);
        let port = built_in.map(|&(port, _)| port);
        port.or_else(|| text.parse().ok().map(Port::Location))
            .ok_or_else(|| format!("`{text}` is neither a location nor a built-in variable"))
    }
}

impl Serialize for Port {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Port {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        text.parse().map_err(serde::de::Error::custom)
    }
}

/// The value of a uniform outside any block.
#[derive(Clone, Debug, PartialEq)]
pub struct UniformValue {
    /// By array element, then column, then row, with no padding. `true` is all ones.
    pub words: Vec<u32>,
    /// The components of a vector, or of a matrix's column.
    pub rows: usize,
}

/// A storage image, with 32 bits in each channel.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Image {
    /// Its sides and then any layers, as `imageSize` gives them. The rest are 1.
    pub size: [u32; 3],
    /// Whether it has one side, so that any layers are its rows.
    pub is_line: bool,
    /// Four for each texel, by layer and then row.
    pub words: Vec<u32>,
}

/// One draw or dispatch.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Workload {
    pub uniforms: BTreeMap<String, UniformValue>,
    /// Uniform blocks, by binding.
    pub blocks: BTreeMap<u32, Vec<u32>>,
    /// Storage buffers, by binding.
    pub buffers: BTreeMap<u32, Vec<u32>>,
    /// By the sampler's name.
    pub textures: BTreeMap<String, Texture>,
    /// By name.
    pub images: BTreeMap<String, Image>,
    /// How many vertices or pixels there are. Each four pixels are a quad, by rows.
    pub invocations: usize,
    /// Attributes or interpolated values, for each invocation. Missing components are (0, 0, 0, 1).
    pub inputs: BTreeMap<u32, Vec<Vec<u32>>>,
    /// The work groups of a dispatch.
    pub groups: [u32; 3],
    pub local_size: [u32; 3],
}

impl Workload {
    /// The input at `location` for one invocation, filled up to four components.
    pub fn input(&self, location: u32, invocation: usize) -> [u32; 4] {
        let mut words = [0, 0, 0, 1f32.to_bits()];
        let given = self.inputs.get(&location).and_then(|i| i.get(invocation));
        for (word, given) in words.iter_mut().zip(given.into_iter().flatten()) {
            *word = *given;
        }
        words
    }

    /// The pixel that an invocation shades. The quads lie side by side.
    pub fn pixel(invocation: usize) -> [u32; 2] {
        let index = invocation as u32;
        [index / 4 * 2 + index % 2, index / 2 % 2]
    }

    /// `gl_FragCoord` of an invocation.
    pub fn frag_coord(invocation: usize) -> [f32; 4] {
        let [x, y] = Self::pixel(invocation);
        [x as f32 + 0.5, y as f32 + 0.5, 0.5, 1.0]
    }
}

/// What a [`Workload`] gave.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Results {
    /// For each invocation; `None` if it was discarded. A position is in clip space.
    pub outputs: BTreeMap<Port, Vec<Option<[u32; 4]>>>,
    /// Storage buffers, by binding.
    pub buffers: BTreeMap<u32, Vec<u32>>,
    /// By name.
    pub images: BTreeMap<String, Image>,
}

impl Results {
    /// Records an output of one of `workload`'s invocations.
    pub fn set(&mut self, workload: &Workload, port: Port, invocation: usize, words: [u32; 4]) {
        let all = self.outputs.entry(port);
        let all = all.or_insert_with(|| vec![None; workload.invocations]);
        if let Some(output) = all.get_mut(invocation) {
            *output = Some(words);
        }
    }
}
