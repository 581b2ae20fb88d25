//! Where a program expects its inputs, and where it leaves its outputs.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use shadelane_gpu::{Defaults, Port};

/// What a driver must know to run a program.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Interface {
    /// The first vector of each in constant buffer 0. Each array element and matrix column takes
    /// a vector.
    pub uniforms: IndexMap<String, u32>,
    /// Sampler `n` reads resource `18 + n`.
    pub samplers: IndexMap<String, u8>,
    /// The constant buffer of each uniform block, by its binding, or by its name if it has none.
    pub blocks: IndexMap<String, u8>,
    /// The register that holds each input at the start.
    pub inputs: BTreeMap<Port, u8>,
    /// A vertex shader's `PARAM` for each location. A colour's `PIXEL` is its location.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outputs: Option<BTreeMap<Port, u32>>,
    #[serde(flatten)]
    pub defaults: Defaults,
}
